"""Fitting a table to a page, by wrapping and dividing it. Its type is never shrunk to fit."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd
import regex

from vbench.domain.presets import Preset, Width
from vbench.domain.report import Marked

GAP = 8  # points between columns
LEADING = 1.2
_NUMBER = regex.compile(r"[≈<+\-−$ ]*\d[^\p{L}]*(?:ms)?|–|unknown|undefined")
# In ems of 8-point Computer Modern, the widest type that papers use. Times is narrower.
_EMS = {
    **dict.fromkeys("il.,:;'![]|", 0.3),
    **dict.fromkeys(" fjI-", 0.35),
    **dict.fromkeys("rst()", 0.42),
    **dict.fromkeys("ce†", 0.47),
    **dict.fromkeys("bdhknpquvxy", 0.58),
    **dict.fromkeys("w_", 0.79),
    **dict.fromkeys("m%+−≈<>×@&#", 0.88),
    **dict.fromkeys("MW", 1.05),
}
_TIMES_NUMBERS, _TIMES_WORDS, _BOLD = 0.94, 0.88, 1.15
# The ways to narrow a table, mildest first: whether an interval goes under its value, and the ems
# at which text is wrapped.
_NARROWINGS = ((False, 24), (False, 16), (True, 24), (True, 16), (True, 11), (True, 9))

Lines = list[str]  # of one cell


@dataclass(frozen=True, slots=True)
class Block:
    """Some of a table's columns and rows, to be set as one grid."""

    headings: list[Lines]
    rows: list[list[Lines]]
    is_numeric: list[bool]

    @property
    def row_gap(self) -> float:
        """The lines between rows. Rows of several lines would run together without any."""
        return 0.25 if any(len(cell) > 1 for row in self.rows for cell in row) else 0

    @property
    def lines(self) -> float:
        """Its height in lines, with its rules."""
        text = sum(max(map(len, row)) for row in (self.headings, *self.rows))
        return 2 + text + self.row_gap * len(self.rows)


@dataclass(frozen=True, slots=True)
class TableLayout:
    width: Width
    points: int
    pages: list[list[Block]]


def is_numeric(texts: Sequence[str]) -> bool:
    return all(map(_NUMBER.fullmatch, texts))


def _ems(text: str) -> float:
    def of(char: str) -> float:
        kind = unicodedata.category(char)
        usual = 0.78 if kind == "Lu" else 0.53 if char.isascii() else 0.7
        return _EMS.get(char, 0 if kind in ("Mn", "Cf") else usual)

    return sum(map(of, text)) * (_BOLD if isinstance(text, Marked) else 1)


def _wrapped(text: str, most: float) -> Lines:
    """Wrap at spaces. A word that is too long is broken after a hyphen or a slash, or anywhere."""
    pieces = []
    for word in regex.findall(r"\S+ ?", " ".join(text.split())):
        for part in (
            regex.findall(r"[^/_-]*[/_-]+ ?|[^/_-]+", word) if _ems(word) > most else [word]
        ):
            pieces += regex.findall(r"\X", part) if _ems(part.rstrip()) > most else [part]
    lines = [""]
    for piece in pieces:
        if lines[-1] and _ems((lines[-1] + piece).rstrip()) > most:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


@dataclass(frozen=True, slots=True)
class _Column:
    heading: Lines
    cells: list[Lines]
    is_numeric: bool
    ems: float


def _column(heading: str, texts: Sequence[str], is_stacked: bool, most: float) -> _Column:
    if has_numbers := is_numeric(texts):
        cells = [
            regex.split(r" (?=\[)", one) if is_stacked and "[" in one else [one] for one in texts
        ]
    else:
        cells = [_wrapped(text, most) for text in texts]
    widest = max((_ems(line) for cell in cells for line in cell), default=0)
    words = (min(most, _ems(word)) for word in heading.split())
    # A heading gets about three lines.
    lines = _wrapped(heading, max(widest, *words, min(most, _ems(heading) / 2.4)) + 0.01)
    return _Column(lines, cells, has_numbers, max([widest, *map(_ems, lines)]))


def _bands(columns: list[_Column], room: float, points: int, is_serif: bool) -> list[list[_Column]]:
    """Divide the columns evenly among the fewest grids. Each repeats those that name the rows."""

    def fits(band: list[_Column]) -> bool:
        in_times = (one.ems * (_TIMES_NUMBERS if one.is_numeric else _TIMES_WORDS) for one in band)
        ems = sum(in_times) if is_serif else sum(one.ems for one in band)
        return ems * points + GAP * (len(band) - 1) <= room

    first = next((at for at, one in enumerate(columns) if not one.is_numeric), 0)
    end = next((at for at in range(first + 1, len(columns)) if columns[at].is_numeric), first + 1)
    for names, rest in ((columns[:at], columns[at:]) for at in range(end, -1, -1)):
        for size in (math.ceil(len(rest) / count) for count in range(1, len(rest) + 1)):
            bands = [names + rest[at : at + size] for at in range(0, len(rest), size)]
            if all(map(fits, bands)):
                return bands
    return [[one] for one in columns]


def _blocks(band: list[_Column], most_lines: float) -> Iterator[Block]:
    """Divide the rows evenly among the fewest pages."""
    headings, numeric = [one.heading for one in band], [one.is_numeric for one in band]
    rows = [list(row) for row in zip(*(one.cells for one in band), strict=True)]
    gap = Block(headings, rows, numeric).row_gap
    heights = [max(map(len, row)) + gap for row in rows]
    room = max(1, most_lines - Block(headings, [], numeric).lines)
    share = min(room, sum(heights) / math.ceil(sum(heights) / room or 1) + max(heights, default=0))
    start, used = 0, 0.0
    for at, height in enumerate(heights):
        if used and used + height > share:
            yield Block(headings, rows[start:at], numeric)
            start, used = at, 0
        used += height
    yield Block(headings, rows[start:], numeric)


def _pages(bands: list[list[_Column]], most_lines: float) -> list[list[Block]]:
    pages: list[list[Block]] = []
    for block in (block for band in bands for block in _blocks(band, most_lines)):
        if pages and sum(one.lines + 1 for one in pages[-1]) + block.lines <= most_lines:
            pages[-1].append(block)
        else:
            pages.append([block])
    return pages


def laid_out(cells: pd.DataFrame, preset: Preset, wanted: Width | None = None) -> TableLayout:
    """Find the mildest way in which the table fits. It gets one column if it fits as it is."""

    def columns(is_stacked: bool, most: float) -> list[_Column]:
        return [_column(name, cells[name].tolist(), is_stacked, most) for name in cells.columns]

    def bands(own: list[_Column], width: Width, points: int) -> list[list[_Column]]:
        return _bands(own, 72 * preset.inches(width), points, preset.is_serif)

    narrowed = [columns(*narrowing) for narrowing in _NARROWINGS]
    sizes = preset.points + 1, preset.points
    in_one = {"one": narrowed, None: narrowed[:1], "two": []}[wanted]
    ways: list[tuple[list[_Column], Width, int]] = [
        *((own, "one", points) for own, points in product(in_one, sizes)),
        *((own, "two", points) for own, points in product(narrowed, sizes)),
    ]
    whole = (way for way in ways if len(bands(*way)) == 1)
    own, width, points = next(whole, (narrowed[0], "two", preset.points))
    width = "one" if preset.column == preset.text_width else width
    most_lines = 72 * preset.tallest / (LEADING * points)
    return TableLayout(width, points, _pages(bands(own, width, points), most_lines))
