"""A fixed form for a score at the end of a judge's prose, such as `[[7]]` or `[RESULT] 4`."""

import re
from functools import cache

from vbench.domain.errors import VbenchError, quoted

SCORE = "{score}"
_LONGEST = 60
# All of 4.5, 3-4 or 4/10, so that none of them is read as its first or last number.
_NUMBER = r"(?<![\d.])(?P<score>[-+]?\d++(?:(?:[.,]|[ \t]*[-–/][ \t]*)\d++)*)"
_CHOICE = r"\b(?P<score>[ABC]|(?i:tie))\b"


def checked(given: str, *, is_pairwise: bool = False) -> str:
    """Read a form that has `{score}`, or an example, whose first number or letter is the score."""
    form = " ".join(given.split())
    if SCORE not in form:
        form = re.sub(r"\b[ABC]\b" if is_pairwise else r"\d+", SCORE, form, count=1)
    if form.count(SCORE) != 1 or form == SCORE or len(form) > _LONGEST:
        examples = "[[A]] or [RESULT] B" if is_pairwise else "[[7]] or [RESULT] 4"
        fix = f"Give a short example with one score and some marks, such as {examples}."
        raise VbenchError(f"{quoted(given)} is not a form for a score", fix)
    return form


def shown(form: str, score: object = "N") -> str:
    return form.replace(SCORE, str(score))


@cache
def _pattern(form: str, score: str) -> re.Pattern[str]:
    def loosely(text: str) -> str:
        return r"\s*".join(map(re.escape, text.split()))

    before, _, after = form.partition(SCORE)
    return re.compile(r"\s*".join(filter(None, (loosely(before), score, loosely(after)))))


def matches(form: str, reply: str, *, is_pairwise: bool = False) -> list[re.Match[str]]:
    """Find each place where a reply has the form. Its number or letter is the group `score`."""
    return list(_pattern(form, _CHOICE if is_pairwise else _NUMBER).finditer(reply))
