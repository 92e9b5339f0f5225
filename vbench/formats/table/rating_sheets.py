"""The headings of raters' offline sheets, and reading the sheets that come back."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from vbench.domain.errors import InputError, Origin, listing
from vbench.domain.schema import OVERALL, schema_name
from vbench.domain.study import StudySettings
from vbench.formats.table.cells import NOT_GIVEN, RowCells
from vbench.formats.table.grids import Row, read_grid
from vbench.text.anchors import USUAL_MODES, mode_labels, title
from vbench.text.decoding import shown
from vbench.text.names import squashed

CODE, PROMPT, OUTPUT, FAULT, NOTE = "Item code", "Prompt", "Output", "Fault", "Note"
BETTER = "Better"
_FIXED = {squashed(heading): heading for heading in (CODE, PROMPT, OUTPUT, FAULT, NOTE, BETTER)}
# No 0: other tools mean the first by it, and people mean a tie.
_SPELLINGS = {
    "a": ("a", "1", "first", "1st", "left", "a>b", "b<a"),
    "b": ("b", "2", "second", "2nd", "right", "b>a", "a<b"),
    "tie": (
        "tie",
        "t",
        "tied",
        "=",
        "==",
        "a=b",
        "b=a",
        "same",
        "equal",
        "draw",
        "both",
        "neither",
    ),
}
_WINNERS = {spelling: winner for winner, own in _SPELLINGS.items() for spelling in own}
_NO_VOTE = {*NOT_GIVEN, "-", "–", "—", "skip", "skipped"}
_AROUND_A_VOTE = re.compile(r"^(the )?(output|answer|response|option)?|(is )?better$")
_SCORE = re.compile(r"\W*score(\W*|\s*:.+)", re.I | re.S)


def score_heading(criterion: str) -> str:
    """Name a criterion's column. With its prefix, a criterion may be called `note` or `output`."""
    return "Score" if criterion == OVERALL else f"Score: {title(criterion)}"


@dataclass(frozen=True, slots=True)
class _Cell:
    origin: Origin
    address: str  # such as D3

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(self.origin, f"{cause} (cell {self.address})", fix)


@dataclass(frozen=True, slots=True)
class ScoreCell(_Cell):
    score: float


@dataclass(frozen=True, slots=True)
class VoteCell(_Cell):
    winner: str


@dataclass(frozen=True, slots=True)
class SheetRating:
    origin: Origin
    code: str
    scores: Mapping[str, ScoreCell]  # by criterion, without the empty cells
    failure_mode: str | None
    note: str | None
    vote: VoteCell | None = None


def _rows(content: bytes, name: str) -> Iterator[RowCells]:
    """Yield the rows, with the fixed headings spelt as we write them."""
    grid = read_grid(content, name, lambda h: squashed(h) in _FIXED or bool(_SCORE.fullmatch(h)))
    for row in grid.rows:
        if not isinstance(row, Row):
            raise row
        # Every column keeps its place, also one with no heading, so that errors can name a cell.
        headings = [_FIXED.get(squashed(h), h) or f"#{at}" for at, h in enumerate(row.headings)]
        if CODE not in headings or not (BETTER in headings or any(map(_SCORE.fullmatch, headings))):
            raise InputError(
                Origin(name),
                "it has no Item code and Score columns, or Item code and Better",
                "Give a sheet that vbench made, with its headings as they were.",
            )
        yield RowCells(row.origin, dict(zip(headings, row.values, strict=True)), grid.decimal_comma)


def is_sheet(content: bytes, name: str) -> bool:
    try:
        return next(_rows(content, name), None) is not None
    except InputError:
        return False


def _address(cells: RowCells, heading: str) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(list(cells.values).index(heading) + 1)}{cells.origin.row}"


def _scores(cells: RowCells, criteria: Mapping[str, str]) -> Iterator[tuple[str, ScoreCell]]:
    for heading in (h for h in cells.values if _SCORE.fullmatch(h) or schema_name(h) in criteria):
        address = _address(cells, heading)
        try:
            score = cells.number(heading, small=True)
        except InputError as error:
            raise cells.error(f"{error.cause} (cell {address})", error.fix) from error
        if score is not None:
            cell = ScoreCell(cells.origin, address, score)
            if schema_name(heading) not in criteria:
                fix = f"Use one of: {listing(map(score_heading, criteria.values()))}."
                raise cell.error(f"the heading {shown(heading)} names no criterion", fix)
            yield criteria[schema_name(heading)], cell


def _vote(cells: RowCells) -> VoteCell | None:
    """Read which output is better, however it is spaced, capitalised or numbered."""
    if not (written := cells.name(BETTER)) or written.casefold() in _NO_VOTE:
        return None
    text = unicodedata.normalize("NFKC", written).casefold().strip("\"'“”‘’() ").rstrip(".!")
    text = "".join(
        str(unicodedata.decimal(char, char))
        for char in _AROUND_A_VOTE.sub("", text)
        if not char.isspace() and unicodedata.category(char) != "Cf"
    )
    address = _address(cells, BETTER)
    if (winner := _WINNERS.get(text.removesuffix(".0"))) is None:
        cause = f"{shown(written)} does not say which is better (cell {address})"
        raise cells.error(cause, "Write A, B or tie, or leave the cell empty.")
    return VoteCell(cells.origin, address, winner)


def _fault(cells: RowCells, labels: Mapping[str, str]) -> str | None:
    """Read a failure mode by its name, its label, or its label while the study had the defaults."""
    if not (fault := cells.name(FAULT)):
        return None
    for spell in (schema_name, squashed):
        for name, label in labels.items():
            if spell(fault) in (spell(name), spell(label)):
                return name
    for name, label in USUAL_MODES.items():
        if name in labels and squashed(fault) == squashed(label):
            return name
    cause = f"the fault {shown(fault)} is not known (cell {_address(cells, FAULT)})"
    raise cells.error(cause, f"Use one of: {listing(labels.values(), 30)}.")


def _one_each(given: Iterator[tuple[str, ScoreCell]]) -> dict[str, ScoreCell]:
    scores: dict[str, ScoreCell] = {}
    for criterion, cell in given:
        if scores.setdefault(criterion, cell).score != cell.score:
            raise cell.error("its item has two different scores", "Keep one of them.")
    return scores


def _joined(rows: list[SheetRating]) -> SheetRating:
    """Make one mark from all the rows of an item."""
    votes = [row.vote for row in rows if row.vote]
    for cell in votes:
        if cell.winner != votes[0].winner:
            raise cell.error("its battle has two different votes", "Keep one of them.")
    return replace(
        next((row for row in rows if row.scores or row.vote), rows[0]),
        scores=_one_each(pair for row in rows for pair in row.scores.items()),
        failure_mode=next((row.failure_mode for row in rows if row.failure_mode), None),
        note=" ".join(dict.fromkeys(row.note for row in rows if row.note)) or None,
        vote=next(iter(votes), None),
    )


def read_sheet(content: bytes, name: str, settings: StudySettings) -> list[SheetRating]:
    """Read one mark for each item, and one for each row that has lost its code."""
    criteria = {schema_name(score_heading(one)): one for one in settings.all_criteria}
    labels = mode_labels(settings)
    items: dict[str | Origin, list[SheetRating]] = {}
    for cells in _rows(content, name):
        mark = SheetRating(
            origin=cells.origin,
            code=(cells.name(CODE) or "").lower(),
            scores=_one_each(_scores(cells, criteria)),
            failure_mode=_fault(cells, labels),
            note=cells.text(NOTE),
            vote=_vote(cells),
        )
        items.setdefault(mark.code or mark.origin, []).append(mark)
    return [_joined(rows) for rows in items.values()]
