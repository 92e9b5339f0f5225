"""Writing a blind XLSX sheet for a rater who works offline."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import bidirectional, east_asian_width

from vbench.domain.records import Context, History
from vbench.domain.schema import DEFAULT_FAILURE_MODES, OVERALL, Criterion
from vbench.domain.sides import LETTERS, Side
from vbench.domain.study import StudySettings
from vbench.formats.table.rating_sheets import (
    BETTER,
    CODE,
    FAULT,
    NOTE,
    OUTPUT,
    PROMPT,
    score_heading,
)
from vbench.text.anchors import (
    AFTER_OUTPUT,
    BEFORE_PROMPT,
    anchors,
    mode_descriptions,
    mode_labels,
    title,
)

_RATE, _COMPARE, _CRITERION = "Rate", "Compare", "Compare on"
_OUTPUTS = [f"{OUTPUT} {letter}" for letter in LETTERS]
_HISTORIES = [f"{BEFORE_PROMPT['history']} {letter}" for letter in LETTERS]
_WIDTHS = {CODE: 16, PROMPT: 45, OUTPUT: 70, FAULT: 24, NOTE: 35, _CRITERION: 24}
_WIDTHS |= dict.fromkeys(_OUTPUTS, 55)
_VOTE = "Write A if Output A is better, B if Output B is, or Tie if neither is."
_CONTEXT_WIDTH, _GUIDE_WIDTH = 35, 100
_LINES_A_ROW, _LINE_POINTS = 20, 18  # Excel shows no more than 409 points of a row
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RIGHT_TO_LEFT: dict[str, Any] = {"readingOrder": 2, "horizontal": "right"}


@dataclass(frozen=True, slots=True)
class SheetItem:
    code: str
    prompt: str
    output: str
    context: Context = field(default_factory=Context)
    criteria: tuple[str, ...] = (OVERALL,)
    sides: tuple[Side, Side] | None = None  # of a battle, in place of `output`


class _Part(NamedTuple):
    """As much of a text as one cell shows."""

    lines: list[str]
    is_right_to_left: bool = False


def _width(text: str) -> float:
    """Estimate a width in digits, erring on the wide side."""
    return sum(
        2 if east_asian_width(char) in "WF" else 1.5 if char.isupper() or char > "\x7f" else 1
        for char in text
    )


def _lines(text: str, width: int) -> list[str]:
    """Break the text where a cell would wrap it. Joined, the lines are the text again."""
    lines, used = [""], 0.0
    for word in re.findall(rf"\S{{1,{width // 2}}}|\s", text):
        size = _width(word)
        if used + size > width or lines[-1].endswith("\n"):
            lines.append("")
            used = 0
        lines[-1] += word
        used += size
    return lines


def _parts(text: str, width: int, label: str = "") -> list[_Part]:
    """Divide a text among the rows that it needs. Its first letter sets its direction."""
    strong = (kind for kind in map(bidirectional, text) if kind in ("L", "R", "AL"))
    is_right_to_left = next(strong, "L") != "L"
    lines = _lines(_NOT_IN_XML.sub(" ", label + text), width)
    starts = range(0, len(lines), _LINES_A_ROW)
    return [_Part(lines[at : at + _LINES_A_ROW], is_right_to_left) for at in starts]


def _turns(history: History) -> list[_Part]:
    """Start a row for each earlier turn, so that it has its own direction."""
    return [
        part
        for role, content in history
        for part in _parts(content, _CONTEXT_WIDTH, f"[{title(role)}]\n")
    ]


def _texts(item: SheetItem) -> dict[str, list[_Part]]:
    """Give an item's texts by heading."""
    found = {PROMPT: _parts(item.prompt, _WIDTHS[PROMPT])}
    if item.sides:
        for side, output, history in zip(item.sides, _OUTPUTS, _HISTORIES, strict=True):
            found[output] = _parts(side.output, _WIDTHS[output])
            found[history] = _turns(side.history)
        if item.criteria != (OVERALL,):
            found[_CRITERION] = _parts(title(item.criteria[0]), _WIDTHS[_CRITERION])
    else:
        found[OUTPUT] = _parts(item.output, _WIDTHS[OUTPUT])
    for name, heading in (BEFORE_PROMPT | AFTER_OUTPUT).items():
        if name == "history":
            found[heading] = _turns(item.context.history)
        elif text := getattr(item.context, name):
            found[heading] = _parts(text, _CONTEXT_WIDTH)
    return {heading: parts for heading, parts in found.items() if parts}


def _put(sheet: Any, row: int, column: int, part: _Part) -> Any:
    from openpyxl.styles import Alignment

    cell = sheet.cell(row, column, "".join(part.lines))
    cell.data_type, cell.quotePrefix = "s", True  # never a formula
    direction = _RIGHT_TO_LEFT if part.is_right_to_left else {}
    cell.alignment = Alignment(wrap_text=True, vertical="top", **direction)
    height = sheet.row_dimensions[row].height or 0
    sheet.row_dimensions[row].height = max(height, 6 + _LINE_POINTS * len(part.lines))
    return cell


def _add_item(
    sheet: Any, first: int, columns: dict[str, int], code: str, texts: dict[str, list[_Part]]
) -> range:
    """Write an item on as many rows as show all of it, and return those rows."""
    from openpyxl.styles import Border, Font, borders

    rows = range(first, first + max(map(len, texts.values())))
    for row in rows:
        _put(sheet, row, columns[CODE], _Part([code]))
    for heading, parts in texts.items():
        for row, part in enumerate(parts, first):
            _put(sheet, row, columns[heading], part)
    for row in rows[len(texts[PROMPT]) :]:
        continued = _put(sheet, row, columns[PROMPT], _Part(["(continued)"]))
        continued.font = Font(italic=True, color="777777")
    for column in columns.values():
        sheet.cell(first, column).border = Border(top=borders.Side("thin"))
    return rows


def _explanation(criterion: Criterion) -> list[str]:
    levels = [f"{level}: {words}" for level, words in anchors(criterion).items()]
    return [criterion.description, *levels] if criterion.description else levels


def _score_rule(criterion: Criterion, is_continuous: bool) -> Any:
    from openpyxl.worksheet.datavalidation import DataValidation

    return DataValidation(
        type="decimal" if is_continuous else "whole",
        formula1=criterion.scale.low,
        formula2=criterion.scale.high,
        prompt=_NOT_IN_XML.sub(" ", "\n".join(_explanation(criterion)))[:255],
    )


def _fault_rule(book: Any, settings: StudySettings) -> Any:
    """Offer the failure modes. A study's own get a worksheet: a list in a rule must be short."""
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    labels, descriptions = mode_labels(settings).values(), mode_descriptions(settings)
    if settings.failure_modes == DEFAULT_FAILURE_MODES:
        return DataValidation(type="list", formula1=f'"{",".join(labels)}"')
    sheet = book.create_sheet("Faults")
    sheet.column_dimensions["A"].width = 3 + max(map(_width, labels))
    sheet.column_dimensions["B"].width = _GUIDE_WIDTH
    for row, label in enumerate(labels, 1):
        _put(sheet, row, 1, _Part([label])).font = Font(bold=True)
        description = _NOT_IN_XML.sub(" ", descriptions.get(label, ""))
        _put(sheet, row, 2, _Part(_lines(description, _GUIDE_WIDTH)))
    return DataValidation(
        type="list",
        formula1=f"Faults!$A$1:$A${len(labels)}",
        prompt="The worksheet Faults says what each one means." if descriptions else None,
    )


def _score_guide(
    criteria: Sequence[Criterion], continuous: Collection[str]
) -> Iterator[tuple[str, bool]]:
    """Yield the lines that say how to score, each with whether it is a heading."""
    is_one_score = [one.name for one in criteria] == [OVERALL]
    for one in criteria:
        kind = "number, such as 0.65," if one.name in continuous else "whole number"
        if not is_one_score:
            yield title(one.name), True
        yield f"Give each output a {kind} from {one.scale.low} to {one.scale.high}.", False
        yield from ((line, False) for line in _explanation(one) + ([] if is_one_score else [""]))
    empty = "score" if is_one_score else "scores"
    for line in (
        *([] if is_one_score else ["Score every criterion. A grey cell needs no score."]),
        f"The fault and the note are optional. To skip an item, leave its {empty} empty.",
        "A long item goes on in the next rows, with the same code. Score it on any one of them.",
    ):
        yield line, False


def _battle_guide(criteria: Sequence[Criterion]) -> Iterator[tuple[str, bool]]:
    yield f"Read both outputs, and fill in the column {BETTER}. {_VOTE}", False
    if any(not one.is_overall for one in criteria):
        yield f"Where the column {_CRITERION} names a criterion, compare them on that alone.", False
    for one in criteria:
        if one.description:
            yield f"{title(one.name)}: {one.description}", False
    yield f"The note is optional. To skip a pair, leave {BETTER} empty.", False
    yield (
        "A long pair goes on in the next rows, with the same code. Vote on any one of them.",
        False,
    )


def _add_guide(sheet: Any, lines: Sequence[tuple[str, bool]]) -> None:
    from openpyxl.styles import Font

    sheet.column_dimensions["A"].width = _GUIDE_WIDTH
    parts = ((part, is_bold) for line, is_bold in lines for part in _parts(line, _GUIDE_WIDTH))
    for row, (part, is_bold) in enumerate(parts, 1):
        _put(sheet, row, 1, part).font = Font(bold=is_bold)


def _add_table(
    sheet: Any, items: Sequence[SheetItem], shown: Sequence[str], asked: Sequence[str]
) -> tuple[dict[str, int], list[range]]:
    """Write the items, with those `shown` columns that any has. Returns columns and their rows."""
    from openpyxl.styles import Font

    texts = list(map(_texts, items))
    headings = [CODE, *(h for h in shown if any(h in own for own in texts)), *asked]
    columns = {heading: at for at, heading in enumerate(headings, 1)}
    sheet.freeze_panes = "A2"
    sheet.append(headings)
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        usual = 3 + _width(cell.value) if cell.value in asked else _CONTEXT_WIDTH
        sheet.column_dimensions[cell.column_letter].width = _WIDTHS.get(cell.value, usual)
    rows = [range(2)]
    for item, own in zip(items, texts, strict=True):
        rows.append(_add_item(sheet, rows[-1].stop, columns, item.code, own))
    return columns, rows[1:]


def _add_rule(sheet: Any, column: int, rule: Any, *, is_binding: bool = True) -> None:
    from openpyxl.utils import get_column_letter

    rule.allow_blank = rule.showInputMessage = True
    rule.showErrorMessage = is_binding
    letter = get_column_letter(column)
    rule.add(f"{letter}2:{letter}{max(2, sheet.max_row)}")
    sheet.add_data_validation(rule)


def _asked(items: Sequence[SheetItem], settings: StudySettings) -> list[Criterion]:
    names = {name for item in items for name in item.criteria}
    return [one for one in settings.all_criteria.values() if one.name in names]


def _add_scoring(
    sheet: Any, items: Sequence[SheetItem], settings: StudySettings, continuous: Collection[str]
) -> None:
    from openpyxl.styles import PatternFill

    scores = {score_heading(one.name): one for one in _asked(items, settings)}
    shown = (*BEFORE_PROMPT.values(), PROMPT, OUTPUT, *AFTER_OUTPUT.values())
    columns, spans = _add_table(sheet, items, shown, (*scores, FAULT, NOTE))
    for item, rows in zip(items, spans, strict=True):
        for heading in (h for h, one in scores.items() if one.name not in item.criteria):
            for row in rows:
                sheet.cell(row, columns[heading]).fill = PatternFill("solid", fgColor="CCCCCC")
    for heading, one in scores.items():
        _add_rule(sheet, columns[heading], _score_rule(one, one.name in continuous))
    _add_rule(sheet, columns[FAULT], _fault_rule(sheet.parent, settings))


def _add_battles(sheet: Any, items: Sequence[SheetItem]) -> None:
    from openpyxl.worksheet.datavalidation import DataValidation

    shown = (*BEFORE_PROMPT.values(), *_HISTORIES, PROMPT, *_OUTPUTS, *AFTER_OUTPUT.values())
    columns, _ = _add_table(sheet, items, (*shown, _CRITERION), (BETTER, NOTE))
    for row in range(2, sheet.max_row + 1):
        sheet.cell(row, columns[BETTER]).number_format = "@"  # so that = starts no formula
    rule = DataValidation(type="list", formula1='"A,B,Tie"', prompt=_VOTE)
    _add_rule(sheet, columns[BETTER], rule, is_binding=False)


def write_sheet(
    items: Sequence[SheetItem], settings: StudySettings, continuous: Collection[str] = ()
) -> bytes:
    """Write a worksheet of the items to score, one of the battles, and a guide to both."""
    from openpyxl import Workbook

    battles = [item for item in items if item.sides]
    scored = [item for item in items if not item.sides]
    book = Workbook()
    book.remove(book.worksheets[0])
    tables = [
        book.create_sheet(name) for name, own in ((_RATE, scored), (_COMPARE, battles)) if own
    ]
    lines = [("The task", True), (settings.task, False), ("", False)] if settings.task else []
    guide = book.create_sheet("How to rate")
    if scored and battles:
        lines += [(f"Fill in both worksheets, {_RATE} and {_COMPARE}.", True), ("", False)]
    if scored:
        _add_scoring(tables[0], scored, settings, continuous)
        lines += _score_guide(_asked(scored, settings), continuous)
    if battles:
        _add_battles(tables[-1], battles)
        lines += [("", False), (_COMPARE, True)] if scored else []
        lines += _battle_guide(_asked(battles, settings))
    _add_guide(guide, [*lines, ("Do not change the item codes.", False)])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
