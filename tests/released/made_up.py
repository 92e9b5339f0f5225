"""A made-up study with criteria and context, and made-up models and people to work on it.

The requests of 0.2.0 are replayed on these rows and replies, so add to them and change none.
"""

import json
import re
from pathlib import Path
from zlib import crc32

import openpyxl
from loopback import verdict

PRICES = "".join(
    f'["openai/{name}"]\ninput_per_million = {price}\noutput_per_million = {4 * price}\n'
    for name, price in (("small", 0.1), ("large", 2), ("judge", 1), ("helper", 1))
)
DECLARED = [
    *("--task", "Answer a shop's customer in their own script."),
    *("--criterion", "fluency:0-2=Reads as a person would write it"),
    *("--anchor", "0=Broken", "--anchor", "2=Natural"),
    *("--failure-mode", "too_formal=Sounds like an office notice"),
]
PLACED = "Grade this {language} answer in the {app} app.\nAsked: {prompt}\nSaid: {output}\n{rubric}"
_SKILL = {"small": 2, "medium": 3, "large": 4}
_LEVEL = re.compile(r"स्तर (\d)")
_THEMES = {"Too vague": "It gives no figure.", "Wrong item": "It prices something else."}


def _lot(text, sides):
    return crc32(text.encode()) % sides


def _near(level, text):
    return min(5, max(1, level + (-1, 0, 0, 1)[_lot(text, 4)]))


def output(model, prompt):
    """An answer that states its own worth, which judges and people then see with some error."""
    level = _near(_SKILL.get(model, 3), model + prompt)
    more = " और कुछ चाहिए तो बताइए।" * _lot(prompt + model, 3)
    return (
        f"जी हाँ, यह सामान दुकान में है और इसका दाम {_lot(prompt + model, 90)} रुपये है। स्तर {level}।{more}"
    )


def score(who, text, low=1, high=5):
    levels = _LEVEL.findall(text) or [1]
    return low + (_near(int(levels[-1]), who + text) - 1) * (high - low) // 4


def winner(who, text):
    first, second = map(int, _LEVEL.findall(text)[-2:])
    gap = _near(first, who + text) - second
    return "a" if gap > 0 else "b" if gap < 0 else "tie"


def prompts(count):
    """Prompts with a field of their own. The first two are conversations."""
    rows = []
    for at in range(count):
        asked = (
            f"{at + 2} kilo chawal ka daam kya hai?" if at % 3 else f"{at + 2} किलो दाल कितने की है?"
        )
        row = {"prompt_id": f"q{at}", "app": ("sms", "web")[at % 2], "kind": "question"}
        row |= {"reference": f"इसका दाम {at + 40} रुपये है।", "rubric": "It must name a price."}
        if at < 2:
            turns = [("system", "You work in a shop."), ("user", "Namaste"), ("assistant", "नमस्ते!")]
            messages = [{"role": r, "content": c} for r, c in [*turns[at:], ("user", asked)]]
            rows.append(row | {"kind": "conversation", "messages": messages})
        else:
            rows.append(row | {"prompt": asked})
    return rows


def rated(count, models):
    """Those prompts with outputs and costs, and two people's ratings on each criterion."""
    return [
        row
        | {"model": model, "output": (said := output(model, row["prompt_id"]))}
        | {"cost_usd": _SKILL[model] ** 3 / 10_000, "rater": rater, "criterion": criterion}
        | {"human_score": (given := score(rater + criterion, said, *scale))}
        | ({"rater_note": "Daam saaf nahi hai"} if given < 3 and criterion == "overall" else {})
        for row in prompts(count)
        for model in models
        for rater in ("R1", "R2")
        for criterion, scale in (("overall", (1, 5)), ("fluency", (0, 2)))
    ]


def import_rows(run, rows, study):
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    Path("own.jsonl").write_text("".join(lines), encoding="utf-8")
    run("import", "own.jsonl", "--study", study, "--column=app=slice", "--column=kind=slice")


def rate_offline(run, study, rater, *flags):
    """Have a rater score and vote on all that a sheet holds."""
    languages = [f"--language={code}" for code in ("hi", "ur", "ta", "te", "kn", "en")]
    run("raters", "add", rater, "--study", study, *languages)
    run("raters", "sheet", rater, "--study", study, "--out", f"{rater}.xlsx", *flags)
    book = openpyxl.load_workbook(f"{rater}.xlsx")
    for sheet in book:
        headings = [cell.value or "" for cell in sheet[1]]
        for row in sheet.iter_rows(min_row=2):
            cells = dict(zip(headings, row, strict=True))
            said = " ".join(cells[h].value or "" for h in cells if h.startswith("Output"))
            for heading, cell in cells.items() if _LEVEL.search(said) else ():
                if heading == "Better":
                    cell.value = winner(rater, said)
                elif heading.startswith("Score") and cell.fill.fill_type is None:
                    cell.value = score(rater, said, *((0, 2) if "luency" in heading else (1, 5)))
    book.save(f"{rater}.xlsx")
    run("raters", "import", f"{rater}.xlsx", "--study", study)


def _texts(part):
    if isinstance(part, dict | list):
        inner = [part[key] for key in sorted(part)] if isinstance(part, dict) else part
        return "\n".join(map(_texts, inner))
    return part if isinstance(part, str) else ""


def reply(request):
    """What a model says to a request of any kind, which depends on the request alone."""
    model = request.get("model", "gemini")
    text = _texts([request.get(key) for key in ("system", "messages", "contents")])
    if "You improve the instructions" in text:
        return "```\nScore the level that the answer states.\n```"
    if "Propose the themes" in text:
        return json.dumps({"themes": [{"name": n, "description": d} for n, d in _THEMES.items()]})
    if "Choose the theme" in text:
        return json.dumps({"theme": _lot(text, 3)})
    if model == "helper":
        return f"What does item {_lot(text, 90)} cost?"
    if "N is A if" in text:
        return f"One is clearer. [[{winner(model, text).replace('tie', 'c').upper()}]]"
    if '"winner"' in text:
        return json.dumps({"reasoning": "One is clearer.", "winner": winner(model, text)})
    if "exactly this form" in text:
        return f"It names a price. [[{score(model, text)}]]"
    if scales := re.findall(r'"(\w+)", from (\d+) to (\d+)', text):
        scores = {name: score(name, text, int(low), int(high)) for name, low, high in scales}
        mode = "too_formal" if min(scores.values()) == 0 else "none"
        return json.dumps({"reasoning": "It is stiff.", "failure_mode": mode, "scores": scores})
    if '"failure_mode"' in text:
        return verdict(score(model, text))
    return output(model, text)
