"""Opening a table, and giving its columns their roles: the guess, then what the user said."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from vbench.domain.errors import InputError, Origin, quoted
from vbench.domain.schema import schema_name
from vbench.formats.spec import ReadOptions
from vbench.formats.table import columns, paths
from vbench.formats.table.cells import NOT_GIVEN, Columns
from vbench.formats.table.columns import Layout, is_known_heading
from vbench.formats.table.formula_escaping import is_marked, marking_column, unguarded
from vbench.formats.table.grids import Grid, Row, is_blank, places, read_grid
from vbench.formats.table.roles import (
    CONSENTS,
    FOLLOWS,
    IGNORED,
    OF_A_BATTLE,
    SCORES,
    SLICE,
    named_role,
    role_name,
    spelt_role,
    stem,
)
from vbench.formats.table.slice_fields import name_problem
from vbench.text.names import squashed

CONSTANT = "--set "  # how the heading of a column that `--set` gave starts
REPLACED = "replaced"  # the role of a column that `--set` overrules
_AS_A_RATERS = {
    "judge_score": "human_score",
    "failure_mode": "human_failure_mode",
    "reasoning": "rater_note",
}
_TRUTHS = {"true": 1, "false": 0}


def _unguard(grid: Grid) -> None:
    for headings, rows in grid.runs():
        if (at := marking_column(headings)) is not None:
            unmarked = tuple(map(unguarded, headings[:at] + headings[at + 1 :]))
            for row in rows:
                values = row.values[:at] + row.values[at + 1 :]
                row.values = tuple(map(unguarded, values)) if is_marked(row.values[at]) else values
                row.headings = unmarked


def open_grid(content: bytes, name: str, options: ReadOptions) -> Grid:
    named = [*options.columns, *(paths.dotted(one).partition(".")[0] for one in options.columns)]
    spellings = set(map(squashed, named))
    grid = read_grid(
        content,
        name,
        lambda text: is_known_heading(text) or squashed(text) in spellings,
        options.records,
    )
    _unguard(grid)
    if not grid.good_rows:
        empty = InputError(Origin(name), "the file has no rows", "Check that it was saved in full.")
        raise next((row for row in grid.rows if isinstance(row, InputError)), empty)
    return grid


def root_of(path: str, headings: Collection[str]) -> str | None:
    """The column that a path leads into."""
    if path in headings or "." not in paths.dotted(path):
        return None
    found = paths.first_key(headings, paths.dotted(path))
    return found[0] if found and found[1] else None


def _add_path(grid: Grid, path: str, root: str) -> None:
    """Make a column of a path, in the rows that have a value there."""
    _, rest = paths.first_key([root], paths.dotted(path)) or (root, "")
    place = cache(lambda headings: headings.index(root) if root in headings else None)

    def value(row: Row) -> Any:
        at = place(row.headings)
        return paths.MISSING if at is None else paths.value_at(row.values[at], rest)

    grid.add_column(path, value)


def _guess(grid: Grid, options: ReadOptions, roots: Collection[str]) -> Layout:
    headings = grid.headings()
    said = {heading: spelt_role(role) or role for heading, role in options.columns.items()}
    spellings = {
        squashed(heading): role for heading, role in said.items() if heading not in headings
    }
    own = {h: role for h in headings if (role := said.get(h) or spellings.get(squashed(h)))}
    # A file's `name` is no participant's, and `answer` is no fixed answer if `answer.text` is read.
    unguessed = {*grid.wrapper, *roots, grid.key} - set(own)
    examples = grid.examples()
    if unguessed - {None}:
        kept = ({h: c for h, c in row.cells.items() if h not in unguessed} for row in examples)
        examples = [Row(Origin(""), tuple(cells), tuple(cells.values())) for cells in kept]
    constants = {_role_by_name(column) or "" for column in options.constants}
    guess = columns.lay_out(examples, own, constants)
    roles = {heading: guess.roles.get(heading, IGNORED) for heading in headings}
    if guess.is_form:
        return Layout(True, roles)
    if {"signature", FOLLOWS} <= roles.keys() - own.keys():  # one of vbench's own reports
        roles[FOLLOWS] = FOLLOWS
    given = set(roles.values()) - {IGNORED}
    if grid.key in unguessed and grid.key and given and "prompt_id" not in given:
        roles[grid.key] = "prompt_id"
    if guess.has_battles and not {"model", "output"} & given:
        return Layout(False, roles)
    given |= constants
    scorers = (("judge", "judge_score"), ("rater", "human_score"))
    if score := next((role for who, role in scorers if who in given and role not in given), None):
        roles |= {h: score for h in guess.roles if squashed(h) == "score" and h not in own}
    return Layout(False, roles)


def lay_out(grid: Grid, options: ReadOptions) -> Layout:
    """Work out what the columns mean, and add to the grid those that are paths.

    One of the options' layouts that has the table's headings is used as it is.
    """
    headings = grid.headings()
    shown = (
        layout
        for layout in options.layouts
        if [heading for heading in layout.roles if not root_of(heading, headings)] == headings
    )
    layout = next(shown, None)
    wanted = [h for h, role in layout.roles.items() if role != IGNORED] if layout else []
    roots = {path: root_of(path, headings) for path in (wanted if layout else options.columns)}
    for path, root in roots.items():
        if root:
            _add_path(grid, path, root)
    if layout is None:
        found = set(grid.headings())
        return _guess(grid, options, [r for path, r in roots.items() if r and path in found])
    return replace(layout, roles={heading: layout.roles[heading] for heading in grid.headings()})


def by_role(grid: Grid, layout: Layout, headings: tuple[str, ...]) -> Columns:
    roles = {layout.roles.get(heading, IGNORED): at for heading, at in places(headings).items()}
    return Columns(roles, grid.decimal_comma)


def _role_by_name(column: str) -> str | None:
    role = spelt_role(column)
    return role if role and role not in (IGNORED, SLICE) else named_role(column)


def _named(heading: str, role: str) -> str:
    return f"{SLICE}:{schema_name(heading)}" if role == SLICE else role


def _constant_role(column: str, layout: Layout, chosen: Mapping[str, str]) -> str:
    """The role that `--set` gives a value to. It may name a role, or a column that has one."""
    said = {squashed(heading): spelt_role(role) for heading, role in chosen.items()}
    found = {squashed(heading): role for heading, role in layout.roles.items()}
    by_heading = [said.get(squashed(column)), found.get(squashed(column))]
    # `--column model=slice:family --set model=x` gives the model, and leaves the family alone.
    roles = [spelt_role(column), *by_heading, named_role(column)]
    role = next((one for one in roles if one not in (None, IGNORED, SLICE)), None)
    role = role or (SLICE if SLICE in by_heading else None)
    origin = Origin(f"--set {quoted(column)}")
    if role is None:
        fix = f"Name a column of the long table, or a slice as {SLICE}:{schema_name(column)}."
        raise InputError(origin, f"there is no column {quoted(column)}", fix)
    if role in CONSENTS:
        cause = "consent cannot be given for everyone at once"
        raise InputError(origin, cause, "Leave it to each row of the file.")
    return _named(column, role)


def settle(grid: Grid, layout: Layout, options: ReadOptions, name: str) -> Layout:
    """Name the slices, give every row the constants, and refuse what cannot be read."""
    roles = {heading: _named(heading, role) for heading, role in layout.roles.items()}
    has_results = bool({"output", *SCORES, "model"} & set(map(stem, roles.values())))
    constants = {
        _constant_role(column, layout, options.columns): value
        for column, value in options.constants.items()
    }
    for role, value in constants.items():
        if not value.strip():
            raise InputError(Origin(CONSTANT + role), "it has no value", "Give one after the =.")
        if role == "model" and not has_results and "output" not in constants:
            continue  # a file of prompts, beside one of that model's answers
        if role in OF_A_BATTLE and not layout.has_battles:
            continue
        roles = {heading: REPLACED if old == role else old for heading, old in roles.items()}
        roles[CONSTANT + role] = role
        grid.add_constant(CONSTANT + role, value)
    for heading, role in roles.items():
        if stem(role) == SLICE:
            _check_slice(grid, layout, heading, role, name)
        elif stem(role) in SCORES:
            _truths_as_scores(grid, heading)
    columns.check_claims(grid.examples(), replace(layout, roles=roles), name, (REPLACED,))
    return replace(layout, roles=roles | _raters_columns(grid, roles))


def _raters_columns(grid: Grid, roles: Mapping[str, str]) -> dict[str, str]:
    """Where judges and raters share a `score` column, move the raters' cells to their own.

    Returns the roles of the columns that this adds.
    """
    heading_of = {role: heading for heading, role in roles.items()}
    is_shared = squashed(heading_of.get("judge_score", "")) == "score"
    if not is_shared or "human_score" in heading_of or not {"judge", "rater"} <= heading_of.keys():
        return {}

    def taken(heading: str, row: Row) -> Any:
        cells = row.cells
        named = {
            who
            for who in ("judge", "rater")
            if not is_blank(cell := cells.get(heading_of[who]))
            and str(cell).strip().casefold() not in NOT_GIVEN
        }
        if heading not in cells or named != {"rater"}:
            return paths.MISSING
        at, old = row.headings.index(heading), row.values
        row.values = (*old[:at], None, *old[at + 1 :])
        return old[at]

    added = {}
    for role, raters in _AS_A_RATERS.items():
        if role in heading_of and raters not in heading_of:
            added[heading := f"{heading_of[role]} of a rater"] = raters
            grid.add_column(heading, partial(taken, heading_of[role]))
    found = grid.headings()
    return {heading: role for heading, role in added.items() if heading in found}


def _check_slice(grid: Grid, layout: Layout, heading: str, role: str, name: str) -> None:
    if problem := name_problem(role_name(role)):
        fix = f"To make {quoted(heading)} a slice, give it another name with the role slice:NAME."
        raise InputError(Origin(name), problem, fix)
    if layout.is_form and columns.identifies_people(heading, grid.examples()):
        cause = f"the column {quoted(heading)} says who people are, so it cannot be a slice"
        raise InputError(Origin(name), cause, "Leave it as a name, an e-mail address or a number.")


def _truths_as_scores(grid: Grid, heading: str) -> None:
    """Read a column of nothing but true and false as 1 and 0.

    It must have both, so that a scale with no 0 refuses it.
    """
    seen = set()
    for cell in grid.column(heading):
        if not is_blank(cell):
            if (truth := _TRUTHS.get(str(cell).strip().casefold())) is None:
                return
            seen.add(truth)
    for row in grid.good_rows if len(seen) == 2 else ():
        if heading in row.headings:
            at, old = row.headings.index(heading), row.values
            row.values = (*old[:at], _TRUTHS.get(str(old[at]).strip().casefold()), *old[at + 1 :])
