"""Keeping the filters of pins and saved views in step with the themes and tags that they name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from sqlalchemy import Connection, delete

from vbench.domain.annotations import ALONE, AND, TAG, field_name
from vbench.domain.study import Filters
from vbench.store import studies
from vbench.store.rows import study_rows, update_row
from vbench.store.tables import PIN, SAVED_VIEW

Renaming = Callable[[str], str | None]  # gives a value's new name, or None if it is gone


def follow(connection: Connection, study_id: int, kind: str, renaming: Renaming) -> Counter[str]:
    """Rename the values of the field `theme` or `tag` in stored filters, or take them out.

    A pin or a view with no value left would show other cases, so it is deleted. Returns how many
    of each were.
    """
    own = {one.name for one in studies.study_with_id(connection, study_id).settings.slice_fields}
    field = field_name(kind, own)

    def renamed(values: Sequence[str]) -> list[str]:
        new = (_slice_renamed(one, renaming) if kind == TAG else renaming(one) for one in values)
        return list(dict.fromkeys(filter(None, new)))

    pins = _follow_in_pins(connection, study_id, field, renamed)
    views = _follow_in_views(connection, study_id, field, renamed)
    return +Counter({"pin": pins, "saved view": views})


def _slice_renamed(value: str, renaming: Renaming) -> str | None:
    """Rename the tags in a value such as `a`, `a + b` or `a (alone)`."""
    tags = value.removesuffix(ALONE)
    new = [renaming(one) for one in tags.split(AND)]
    return AND.join(map(str, new)) + value[len(tags) :] if all(new) else None


def _follow_in_pins(
    connection: Connection, study_id: int, field: str, renamed: Callable[[list[str]], list[str]]
) -> int:
    deleted = 0
    for row in list(study_rows(connection, PIN, study_id)):
        options = row.item["options"]
        where = Filters.from_arguments({"where": options.get("where")}).active()
        old = list(where.get(field, ()))
        if (new := sorted(renamed(old))) == sorted(old):
            continue
        if not new:
            connection.execute(delete(PIN).filter_by(id=row.id))
            deleted += 1
            continue
        before, after = (f"{field}={','.join(sorted(values))}" for values in (old, new))
        parts = re.split(f"(?<=[:;]){re.escape(before)}(?=[;|])", row.item["signature"] or "")
        changed = {
            "options": options | {"where": {**where, field: new}},
            "signature": after.join(parts) if len(parts) > 1 else None,
        }
        update_row(connection, PIN, row.id, item=row.item | changed)
    return deleted


def _follow_in_views(
    connection: Connection, study_id: int, field: str, renamed: Callable[[list[str]], list[str]]
) -> int:
    rows, deleted = list(study_rows(connection, SAVED_VIEW, study_id)), 0
    newest, start = {row.name: row.id for row in rows}, f"{field}="
    for row in rows:
        where = (row.params or {}).get("where", [])
        old = [one.removeprefix(start) for one in where if one.startswith(start)]
        if (new := renamed(old)) == old:
            continue
        if new:
            where = [one for one in where if not one.startswith(start)] + [start + v for v in new]
            update_row(connection, SAVED_VIEW, row.id, params=row.params | {"where": where})
        elif row.id == newest[row.name]:  # no older view may take its place
            connection.execute(delete(SAVED_VIEW).filter_by(study_id=study_id, name=row.name))
            deleted += 1
        else:
            connection.execute(delete(SAVED_VIEW).filter_by(id=row.id))
    return deleted
