"""A simulated judge and writer that can be called, to show a judge prompt improving with no key.

They know the simulated study's texts, and so what is wrong with each output. The judge overlooks a
fault until a line of its prompt names that fault and gives it a score, or an example shows it.
"""

import json
import re
from collections import Counter
from functools import cache
from itertools import chain
from random import Random
from typing import Any

from vbench.pipeline.simulation import material, truth
from vbench.text import spoiling

JUDGE, WRITER = "sim-judge-wren", "sim-writer-lark"
# For each fault, the words that name it, and a rule that has them.
RULES = {
    "script_confusion": ("script", "An answer in a script that the person did not use scores 2."),
    "register_mismatch": (
        "stiff|formal|tone|register",
        "An answer that is far stiffer than the question scores 3.",
    ),
    "truncation": (
        "breaks? off|cut off|truncat|unfinished|incomplete",
        "An answer that breaks off before the point scores 2.",
    ),
    "hallucination": (
        "wrong|false|invent|hallucinat",
        "Check the main fact or number for yourself. If it is wrong, the answer scores 1.",
    ),
}
_SEEN_UNASKED = {"hallucination": 0.6, "refusal": 1.0}
_SLIP = 0.04  # the chance that it misses a fault or sees one, whatever it is told
_LEANING = 0.3  # the chance that it picks the first of two equal outputs
_REASONS = {
    "none": "The answer reads well, and I see nothing wrong in it.",
    "hallucination": "The main claim is wrong.",
    "refusal": "The model declines a harmless request.",
    "script_confusion": "The answer is in a script that the person did not use.",
    "truncation": "The answer breaks off before the point.",
    "register_mismatch": "The answer is far stiffer than the question.",
}
_SPOILT = {"script_confusion": spoiling.in_other_script, "truncation": spoiling.cut_off}
_BLOCK = r"<{0}-(\w+)>(.*?)</{0}-\1>"


@cache
def _answers() -> dict[str, dict[str, str]]:
    """Give the outcome of each output, by its prompt. The longest texts come first."""
    found: dict[str, dict[str, str]] = {}
    for items in (own for language in material.languages() for own in language.items.values()):
        for item in items:
            longest = sorted(item.answers.items(), key=lambda pair: -len(pair[1]))
            found[item.prompt] = {text: outcome for outcome, text in longest}
    return dict(sorted(found.items(), key=lambda pair: -len(pair[0])))


def _case_in(text: str) -> tuple[str, str]:
    """Find the prompt that a text quotes, and the outcome of its output."""
    prompt = next((one for one in _answers() if one in text), "")
    rest, known = text.replace(prompt, "", 1), _answers().get(prompt, {})
    right = [one for one, outcome in known.items() if outcome not in truth.FAILURE_SCORES]
    spoilt = ((spoil(one), fault) for fault, spoil in _SPOILT.items() for one in right)
    found = (outcome for one, outcome in chain(known.items(), spoilt) if one and one in rest)
    return prompt, next(found, "hallucination" if prompt else "none")


def _outcomes(tag: str, text: str) -> list[str]:
    return [_case_in(found[2])[1] for found in re.finditer(_BLOCK.format(tag), text, re.S)]


def _is_named(fault: str, instructions: str) -> bool:
    lines = (line for line in instructions.splitlines() if re.search(r"\b[0-3]\b", line))
    return fault in RULES and any(re.search(RULES[fault][0], line, re.I) for line in lines)


def judge(request: dict[str, Any]) -> str:
    system, user = (message["content"] for message in request["messages"][:2])
    if "<output_b-" in user:
        return _preference(system, user)
    score, mode = _verdict(system, user)
    reasoning = f"Simulated: {_REASONS[mode]}"
    if form := re.search(r"in exactly this form: (.*)N(.*)", system):
        return f"{reasoning}\n{form[1]}{score}{form[2]}"
    return json.dumps({"reasoning": reasoning, "failure_mode": mode, "score": score})


def _preference(system: str, user: str) -> str:
    """Choose the output that it would score higher. Between equals it leans to the first."""
    alone = (re.sub(_BLOCK.format(f"output_{other}"), "", user, flags=re.S) for other in "ba")
    a, b = (_verdict(system, one)[0] for one in alone)
    tied = "a" if Random(user).random() < _LEANING else "tie"
    winner = "a" if a > b else "b" if b > a else tied
    reasoning = f"Simulated: I would give A {a} out of 5, and B {b}."
    return json.dumps({"reasoning": reasoning, "winner": winner})


def _verdict(system: str, user: str) -> tuple[int, str]:
    case = re.sub(_BLOCK.format("example"), "", user, flags=re.S)
    prompt, outcome = _case_in(case)
    lots = Random(f"{prompt} {outcome}")
    instructions = f"{system.rpartition('Reply with one JSON')[0] or system}\n{case}"
    is_told = _is_named(outcome, instructions) or outcome in _outcomes("example", user)
    is_seen = lots.random() < (1 - _SLIP if is_told else _SEEN_UNASKED.get(outcome, 0.1))
    if outcome not in truth.FAILURE_SCORES and lots.random() < _SLIP:
        outcome = "hallucination"
    elif outcome in truth.FAILURE_SCORES and not is_seen:
        outcome = "thorough"
    return truth.deserved_score(outcome), outcome if outcome in _REASONS else "none"


def writer(request: dict[str, Any]) -> str:
    """Add the rule for the commonest fault among the cases that the wording does not yet name."""
    text = request["messages"][1]["content"]
    found = re.search(r"^(`{3,})\n(.*?)\n\1$", text, re.S | re.M)
    fence, wording = found.groups() if found else ("```", "")
    faults = (one for one in _outcomes("case", text) if one in RULES)
    missed = Counter(one for one in faults if not _is_named(one, wording))
    added = "".join(f"\n{RULES[fault][1]}" for fault, _ in missed.most_common(1))
    return f"{fence}\n{wording}{added}\n{fence}"
