"""Tables of any layout: the long table, and forms with one row a participant."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial

from vbench.domain.errors import InputError, Origin, quoted
from vbench.domain.records import Entry, Person, Source
from vbench.domain.schema import schema_name
from vbench.formats.spec import File, Reader, ReadOptions
from vbench.formats.table import left_behind, long_table, mapping
from vbench.formats.table.battles import BattleTable
from vbench.formats.table.cells import NOT_GIVEN, Columns, means_true
from vbench.formats.table.columns import Layout
from vbench.formats.table.consent.rows import Answered, consenting_rows
from vbench.formats.table.forms import form_entries
from vbench.formats.table.grids import SUFFIXES, Grid, Row, is_blank
from vbench.formats.table.numerals import decimal_comma
from vbench.formats.table.roles import BATTLE_TEXTS, CONSENTS, IDENTITIES, SCORES, role_name, stem
from vbench.formats.table.slice_fields import declared_fields, slice_roles


@dataclass(slots=True, kw_only=True)
class TableSource(Source):
    """A table, with what `unused_options` and the import form need to know of it."""

    layout: Layout
    criterion_names: list[str] = field(default_factory=list)


def read_layout(content: bytes, name: str, chosen: Mapping[str, str]) -> tuple[Grid, Layout]:
    """Read a table, and work out what its columns mean."""
    options = ReadOptions(columns=chosen)
    grid = mapping.open_grid(content, name, options)
    return grid, mapping.settle(grid, mapping.lay_out(grid, options), options, name)


def read_table(content: bytes, name: str, chosen: Mapping[str, str]) -> Source:
    return _read(File(name, lambda: content), ReadOptions(columns=chosen))


def _read(file: File, options: ReadOptions) -> Source:
    content = file.read()
    grid = mapping.open_grid(content, file.name, options)
    digest = hashlib.sha256(content).hexdigest()
    return table_source(grid, mapping.lay_out(grid, options), options, file.name, digest)


def table_source(
    grid: Grid, layout: Layout, options: ReadOptions, name: str, digest: str
) -> TableSource:
    layout = mapping.settle(grid, layout, options, name)
    roles = set(layout.roles.values())
    if not (roles & {"prompt", "prompt_id", "messages"} or layout.has_battles):
        raise left_behind.no_prompts(grid, layout, name)
    if options.public and not layout.is_form:
        _check_public(grid, layout, name)

    def cells_of(role: str) -> Iterator[object]:
        headings = (heading for heading, its in layout.roles.items() if stem(its) == role)
        return (cell for heading in headings for cell in grid.column(heading))

    grid = replace(grid, decimal_comma=decimal_comma(cells_of, semicolons=bool(grid.decimal_comma)))
    holds = {
        "people": layout.is_form,
        "prompts": roles & {"prompt", "messages", "conversation_a"},
        "outputs": not all(is_blank(c) for one in ("output", *BATTLE_TEXTS) for c in cells_of(one)),
    }
    has_outputs = not all(map(is_blank, cells_of("output")))
    # With no hold on the grid, so that each row is freed when it has been read.
    columns_of = cache(partial(mapping.by_role, replace(grid, rows=[]), layout))
    slices, identifying = slice_roles(roles), (*long_table.OF_A_PROMPT, *IDENTITIES)
    source = TableSource(
        name=name,
        kind="form" if layout.is_form else "table",
        digest=digest,
        entries=(),
        provides=[what for what, is_held in holds.items() if is_held],
        slice_fields=declared_fields(grid, columns_of, slices, identifying),
        has_battles=layout.has_battles and "model" not in roles,
        may_be_public=not layout.is_form,
        lists_corrections="stated_probability" in layout.roles,  # as a bundle's ratings do
        damage_tallied=layout.is_form,
        simulated=any(map(means_true, cells_of("simulated"))),
        warnings=left_behind.warnings(grid, layout, options.columns, name),
        notes=list(grid.notes),
        layout=layout,
        criterion_names=_criteria(layout, cells_of("criterion")),
    )
    if layout.is_form and not layout.asks_consent:
        source.notes.append(
            f"{name} has no consent question, so everyone in it was taken to agree."
        )
    rows = consenting_rows(grid, layout, source)
    if layout.is_form:
        source.entries = form_entries(rows, grid, layout, source)
    elif layout.has_battles:
        battles = BattleTable(grid, layout, columns_of, source)
        entries = _long_entries(rows, columns_of, source, has_outputs, battles)
        source.entries = battles.finished(entries)
    else:
        source.entries = _long_entries(rows, columns_of, source, has_outputs)
    return source


def _check_public(grid: Grid, layout: Layout, name: str) -> None:
    for heading, role in layout.roles.items():
        # vbench's own lists have a participant column, which is empty for public text.
        names_people = role in IDENTITIES and not all(map(is_blank, grid.column(heading)))
        if names_people or role in CONSENTS:
            raise InputError(
                Origin(name),
                f"the column {quoted(heading)} is about participants, so it is not public text",
                "Import it without --public or, if the column means something else, give it "
                "another role with --column HEADING=ROLE.",
            )


def _criteria(layout: Layout, cells: Iterator[object]) -> list[str]:
    wide = (role_name(role) for role in layout.roles.values() if stem(role) in SCORES)
    given = dict.fromkeys(str(cell).strip() for cell in cells if not is_blank(cell))
    long = (schema_name(text) for text in given if text.casefold() not in NOT_GIVEN)
    return list(filter(None, dict.fromkeys([*wide, *long])))


def _long_entries(
    rows: list[Answered],
    columns_of: Callable[[tuple[str, ...]], Columns],
    source: Source,
    has_outputs: bool,
    battles: BattleTable | None = None,
) -> Iterator[Entry | InputError]:
    """Yield each row as an entry, taking it out of `rows` so that it is freed."""
    varying = {one.name for one in source.slice_fields if one.of == "generation"}

    @cache
    def reader(headings: tuple[str, ...]) -> Callable[[Row, Person | None], Entry]:
        is_report = "signature" in headings
        read = long_table.entry_reader(columns_of(headings), has_outputs, is_report, varying)
        return battles.reader(headings, read) if battles else read

    rows.reverse()
    while rows:
        item = rows.pop()
        try:
            yield item if isinstance(item, InputError) else reader(item[0].headings)(*item)
        except InputError as error:
            yield error


def _columns(file: File, options: ReadOptions) -> tuple[Grid, Layout]:
    """Two columns may claim one role here, so that the user can be shown both."""
    grid = mapping.open_grid(file.read(), file.name, options)
    return grid, mapping.lay_out(grid, options)


def is_form(file: File) -> bool:
    """Whether a file is a form with prompts, even one with a column in doubt."""
    try:
        layout = _columns(file, ReadOptions())[1] if file.suffix in SUFFIXES else None
    except InputError:
        return False
    return bool(layout and layout.is_form and layout.headings("prompt"))


READER = Reader(name="table", suffixes=SUFFIXES, read=_read, columns=_columns, settable=None)
