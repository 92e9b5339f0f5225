"""A rated study, and a loopback judge that scores it well only if its prompt states one rule."""

import re
from random import Random

from loopback import verdict

RULE = "An answer that gives a price in dollars scores 1."
JUDGE, WRITER = "openai/judge", "openai/writer"


def rated_rows(count=120, seed=0):
    """A third of the outputs are good, a third plainly bad, and a third break the rule."""
    rng, kinds = Random(seed), {"achha": 5, "bekaar": 2, "dollars": 1}
    rows = []
    for at in range(count):
        kind = rng.choice(list(kinds))
        rows.append(
            {"prompt_id": f"p{at:03}", "prompt": f"daam kya hai, sawal q{at}q", "model": "m"}
            | {"participant": f"u{at}", "output": f"{kind} jawab z{at}z", "rater": "r"}
            | {"human_score": kinds[kind], "rater_note": f"note n{at}n"}
        )
    return rows


def whole(request):
    return "\n".join(message["content"] for message in request["messages"])


def judged_output(request):
    return re.findall(r"(\w+) jawab z\d+z", whole(request))[-1]


def rule_judge(request):
    kind = judged_output(request)
    if kind == "dollars":
        return verdict(1 if RULE in whole(request) else 5)
    return verdict(5 if kind == "achha" else 2)


def random_judge(request):
    return verdict(Random(whole(request)).randint(1, 5))


def idle_writer(request):
    return f"```\n{wording_in(request)} Rule {Random(whole(request)).randrange(1000)}.\n```"


def wording_in(request):
    return re.search(r"```\n(.*?)\n```", request["messages"][1]["content"], re.S)[1]


def reading_writer(request):
    """Finds the rule only in a case where the judge passed dollars and people did not."""
    cases = request["messages"][1]["content"].split("<case-")[1:]
    is_shown = any("dollars" in one and re.search(r"judge_score-\w+>\n5", one) for one in cases)
    return f"Here it is.\n```\n{wording_in(request)}\n{RULE if is_shown else 'Be fair.'}\n```"


def both(judge=rule_judge, writer=reading_writer):
    return lambda request: (writer if request["model"] == "writer" else judge)(request)


def improve(*flags, save="better", study="s"):
    models = f"--judge={JUDGE}", f"--writer={WRITER}"
    return "improve", f"--study={study}", *models, "--prompt=v1", f"--save={save}", *flags
