"""The user's own fields: their names, their values, and whether they are a prompt's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from vbench.domain.errors import InputError, quoted
from vbench.domain.records import Fields
from vbench.domain.schema import SliceField
from vbench.domain.vocabulary import BUILT_IN_FIELDS
from vbench.formats.table.cells import Columns, RowCells
from vbench.formats.table.grids import Grid, Row, is_blank
from vbench.formats.table.numerals import without_point
from vbench.formats.table.roles import OF_A_BATTLE, ROLES, SLICE, role_name, stem
from vbench.text.names import folded

# Beside the long table's columns, these are in reports' rows, where a slice field goes too.
_REPORT_COLUMNS = {
    "slice", "signature", "score", "low", "high", "n", "rank", "corrected", "accuracy", "kappa",
    "check", "script", "code_mix_ratio", "detected_language", "removed", "history", "follows",
}  # fmt: skip


def name_problem(name: str) -> str | None:
    """Say why a slice field cannot have this name, if it cannot."""
    if not name:
        return "a slice's name needs a letter or a digit"
    if name in BUILT_IN_FIELDS:
        return f"{quoted(name)} is already a slice field of every study"
    if (name in ROLES and name not in OF_A_BATTLE) or name in _REPORT_COLUMNS:
        return f"{quoted(name)} is already a column of vbench's reports"
    return None


def slice_roles(roles: Iterable[str]) -> list[str]:
    return sorted({role for role in roles if stem(role) == SLICE})


def _value(cells: RowCells, role: str) -> str | None:
    given = cells.values.get(role)
    if not isinstance(given, list):
        return without_point(cells.label(role))
    tags = (without_point(cells.with_values({role: one}).label(role)) for one in given)
    return ", ".join(sorted(filter(None, set(tags)))) or None


def fields(cells: RowCells, roles: Sequence[str]) -> Fields | None:
    values = ((role_name(role), _value(cells, role)) for role in roles)
    return tuple((name, value) for name, value in values if value) or None


@dataclass(slots=True)
class _Values:
    """What a table says of one field, prompt by prompt."""

    by_prompt: dict[object, str] = field(default_factory=dict)
    blank: set[object] = field(default_factory=set)  # prompts with a generation that has no value
    differs: bool = False
    is_on_prompts: bool = False  # a row with no model has a value

    def see(self, prompt: object, value: str) -> None:
        self.differs |= self.by_prompt.setdefault(prompt, value) != value

    @property
    def varies(self) -> bool:
        """Whether two generations of one prompt differ in it, if only by one being blank."""
        is_partial = not self.is_on_prompts and not self.blank.isdisjoint(self.by_prompt)
        return self.differs or is_partial


def declared_fields(
    grid: Grid,
    columns_of: Callable[[tuple[str, ...]], Columns],
    roles: Sequence[str],
    identifying: Sequence[str],
) -> tuple[SliceField, ...]:
    """Find which fields vary within a prompt. Without ids, `identifying` tells prompts apart."""

    def identity(cells: RowCells) -> object:
        given = ((role, str(cells.values[role]).strip()) for role in identifying if cells.has(role))
        return without_point(cells.name("prompt_id")) or tuple(given)

    found = {role_name(role): _Values() for role in roles}
    readers: dict[tuple[str, ...], tuple[Callable[[Row], object], Callable[[Row], Fields | None]]]
    readers = {}
    for headings, rows in grid.runs() if roles else ():
        columns = columns_of(headings)
        if headings not in readers:
            fields_of = columns.once(lambda cells: fields(cells, roles), *roles)
            readers[headings] = columns.once(identity, "prompt_id", *identifying), fields_of
        prompt_of, fields_of = readers[headings]
        model, text = columns.places.get("model"), columns.places.get("prompt")
        for row in rows:
            try:
                prompt, given = prompt_of(row), dict(fields_of(row) or ())
            except InputError:
                continue  # it is raised again when the row is read
            is_result = model is not None and not is_blank(row.values[model])
            for name, values in found.items():
                if name in given and is_result:
                    values.see(prompt, folded(given[name]))
                elif name in given:
                    values.is_on_prompts = True
                # A row that does not repeat its prompt's text need not repeat its fields either.
                elif is_result and (text is None or not is_blank(row.values[text])):
                    values.blank.add(prompt)
    return tuple(
        SliceField(name, "generation" if values.varies else "prompt")
        for name, values in found.items()
    )
