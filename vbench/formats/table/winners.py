"""The ways that files say which side won a battle."""

import re
from collections.abc import Iterable

from vbench.formats.table.cells import RowCells
from vbench.text.decoding import shown
from vbench.text.names import folded, squashed

ONE_HOT = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}  # Kaggle's columns
_SIDE = "(?:model|output|response|answer|assistant|option|system)"
# Bare numbers are left out: 1 is the first side in some files, and the second in others.
_SPELLINGS = {
    "a": re.compile(rf"{_SIDE}?a(?:wins|(?:is)?better)?|{_SIDE}1|first|left(?:vote)?"),
    "b": re.compile(rf"{_SIDE}?b(?:wins|(?:is)?better)?|{_SIDE}2|second|right(?:vote)?"),
    "tie": re.compile(
        r"tie(?:d|vote|inconsistent)?|(?:tie)?both(?:are)?(?:bad|good)(?:vote)?"
        r"|draw|equal|same|both|neither"
    ),
}
_COMPARISON = re.compile(r"\[*([ab]) ?(>>?|<<?|=) ?(?!\1)([ab])\]*")  # as in [[A>>B]]
_TRUTHS = {"true": 1.0, "false": 0.0}


def _spelt(text: str) -> str | None:
    if match := _COMPARISON.fullmatch(folded(text)):
        return {">": match[1], "<": match[3], "=": "tie"}[match[2][0]]
    if re.search("[<>=?]", text):
        return None
    word = squashed(text)
    return next((side for side, pattern in _SPELLINGS.items() if pattern.fullmatch(word)), None)


def _named(cells: RowCells) -> str | None:
    """The side whose model the winner's cell names."""
    winner = cells.name("winner")
    return next((side for side in "ab" if winner and winner == cells.name(f"model_{side}")), None)


def names_models(rows: Iterable[RowCells]) -> bool:
    """Whether a table's winners are models' names, which matters if a model is called A or B."""
    has_other_name = False
    for cells in rows:
        if text := cells.name("winner"):
            side, is_name = _spelt(text), _named(cells)
            if side in ("a", "b") and not is_name:
                return False
            has_other_name = has_other_name or bool(is_name and not side)
    return has_other_name


def _marked(cells: RowCells) -> str | None:
    given = {name: cells.name(name) for name in ONE_HOT if name in cells.values}
    if not any(given.values()):
        return None
    words = {name: folded(one or "") for name, one in given.items()}
    marks = {
        name: _TRUTHS[word] if word in _TRUTHS else cells.number(name, small=True) or 0
        for name, word in words.items()
    }
    won = [ONE_HOT[name] for name, mark in marks.items() if mark]
    if len(won) != 1 or sum(marks.values()) != 1:
        said = ", ".join(f"{name} is {shown(one or '')}" for name, one in given.items())
        raise cells.error(f"its winner is not known: {said}", "Give one of them 1, and the rest 0.")
    return won[0]


def winner(cells: RowCells, by_name: bool) -> str | None:
    """Read `a`, `b` or `tie`, or None from an empty cell."""
    if (text := cells.name("winner")) is None:
        return _marked(cells)
    if side := (by_name and _named(cells)) or _spelt(text) or _named(cells):
        return side
    raise cells.error(
        f"the winner {shown(text)} is not known",
        "Write a, b or tie, or the name of one of the row's two models.",
    )
