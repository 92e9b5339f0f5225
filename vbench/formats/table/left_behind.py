"""What a table holds that an import does not read."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.formats.table import paths
from vbench.formats.table.columns import TIMESTAMP, Layout
from vbench.formats.table.grids import Grid, is_blank
from vbench.formats.table.json_records import row_paths
from vbench.formats.table.mapping import CONSTANT, REPLACED, root_of
from vbench.formats.table.roles import (
    CONSENTS,
    IDENTITIES,
    IGNORED,
    SLICE,
    WINNER_ROLES,
    role_name,
    stem,
)
from vbench.text.decoding import shown
from vbench.text.names import squashed

_ROWS_READ, _MOST_NESTED, _FEW = 200, 200, 8
_READ_ON_A_FORM = {
    *IDENTITIES, *CONSENTS, SLICE, REPLACED, "prompt", "state", "age_band", "fluency",
    "primary_language", "language", "band", "bucket", "reference", "rubric", "system_prompt",
    "simulated",
}  # fmt: skip
_NEEDS = {
    **dict.fromkeys(("judge", "judge_prompt", "failure_mode", "reasoning"), ("judge_score",)),
    **dict.fromkeys(("rater", "human_failure_mode", "rater_note"), ("human_score",)),
    "criterion": ("judge_score", "human_score"),
}
_OF_A_PREFERENCE = ("judge", "judge_prompt", "reasoning", "rater", "rater_note", "criterion")
_OF_ONE_OUTPUT = (
    "output", "sample", "model_reasoning", "input_tokens", "output_tokens", "reasoning_tokens",
    "latency_ms", "cost_usd", "cost_estimated", "returned_model", "finish_reason",
    "system_fingerprint", "check_override",
)  # fmt: skip


def nested_values(grid: Grid, heading: str, but: Collection[str] = ()) -> dict[str, Any]:
    """The paths into a column that its first rows have, each with a value that is there.

    Values that the paths in `but` reach are left out.
    """
    found: dict[str, Any] = {}
    first = {id(cell): cell for cell in islice(grid.column(heading), _ROWS_READ)}
    for cell in map(paths.structured, first.values()):
        from_the_end = [paths.value_at({heading: cell}, path) for path in but if ".-" in path]
        for path, value in paths.leaves(cell, heading):
            is_new = path != heading and path not in found and len(found) < _MOST_NESTED
            if is_new and not is_blank(value) and not any(value is one for one in from_the_end):
                found[path] = value
    return {p: value for p, value in found.items() if not any(paths.reaches(b, p) for b in but)}


def is_read(role: str, layout: Layout) -> bool:
    if layout.is_form:
        return stem(role) in _READ_ON_A_FORM
    if role in _OF_A_PREFERENCE and any(map(layout.headings, WINNER_ROLES)):
        return True
    if role in _OF_ONE_OUTPUT and layout.has_battles:
        return bool(layout.headings("model"))
    if stem(role) not in _NEEDS:
        return role != IGNORED
    needs, given = _NEEDS[stem(role)], set(layout.roles.values())
    if name := role_name(role):
        return f"{needs[0]}:{name}" in given
    return not set(needs).isdisjoint(given if role == "criterion" else map(stem, given))


def _repeats_the_id(grid: Grid, layout: Layout, heading: str) -> bool:
    ids = layout.headings("prompt_id")
    rows = (row.cells for row in grid.good_rows)
    return bool(ids) and all(str(row.get(heading)) == str(row.get(ids[0])) for row in rows)


def _unread(grid: Grid, layout: Layout, ignored: Collection[str]) -> Iterable[str]:
    """Name the columns, or the values inside those that hold a few or that a path goes into."""
    roles = layout.roles
    roots = {h: root_of(h, roles.keys() - {h}) for h in roles if "." in paths.dotted(h)}
    for heading, role in roles.items():
        is_known = squashed(heading) in ignored or heading.startswith(CONSTANT)
        if is_known or is_read(role, layout) or TIMESTAMP.match(heading):
            continue
        if role == IGNORED and _repeats_the_id(grid, layout, heading):
            continue
        taken = [paths.dotted(path) for path, root in roots.items() if root == heading]
        inside = nested_values(grid, heading) if taken or heading not in grid.wrapper else {}
        if taken and inside:
            yield from nested_values(grid, heading, but=taken)
        else:
            is_a_list = all(paths.is_index(path[len(heading) + 1 :]) for path in inside)
            yield from [heading] if is_a_list or len(inside) > _FEW else inside


def _rows_inside(grid: Grid, headings: Iterable[str]) -> str:
    first = grid.good_rows[0].cells
    inside = list(row_paths({h: first[h] for h in headings if h in first}))
    where = listing(map(quoted, inside), 4)
    return f" If the rows are in {where}, give that path with --records." if inside else ""


def warnings(grid: Grid, layout: Layout, chosen: Collection[str], name: str) -> list[str]:
    """Name what was not read. The user knows of the `chosen` columns that they had ignored."""
    ignored = {squashed(h) for h in layout.headings(IGNORED)} & set(map(squashed, chosen))
    found = list(grid.warnings)
    if unread := list(_unread(grid, layout, ignored)):
        entered = {
            root_of(path, layout.roles.keys() - {path}) for path in layout.roles if "." in path
        }
        whole = (h for h in layout.headings(IGNORED) if squashed(h) not in ignored)
        hint = _rows_inside(grid, (h for h in whole if h not in (*grid.wrapper, *entered)))
        found.append(
            f"{name}: these columns were not read: {listing((quoted(h) for h in unread), 20)}. "
            "To read one, import the file again and give it a role, or make it a slice to split "
            "reports by, with --column HEADING=slice."
            f"{hint}"
        )
    return found


def no_prompts(grid: Grid, layout: Layout, name: str) -> InputError:
    found = (heading for heading in layout.roles if not heading.startswith(CONSTANT))
    return InputError(
        Origin(name),
        f"there is no prompt or prompt_id column (found: {listing(map(shown, found), 12)})",
        "Name the columns in a header row, or say which is which with --column HEADING=prompt."
        + (_rows_inside(grid, layout.roles) or _rows_by_key(grid, name))
        + _paths_inside(grid, layout),
    )


def _rows_by_key(grid: Grid, name: str) -> str:
    is_one_object = len(grid.rows) == 1 and name.lower().endswith(".json")
    return (
        " If each of those is a row's id, give the path * with --records." if is_one_object else ""
    )


def _paths_inside(grid: Grid, layout: Layout) -> str:
    inside = (path for heading in layout.roles for path in nested_values(grid, heading))
    example = next(inside, None)
    return f" A heading may be a path, such as {shown(example, 60)}." if example else ""
