"""A study's themes, and the failures in each. A study has one set, which a new one replaces."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any
from uuid import uuid4

import pandas as pd
from sqlalchemy import Connection, delete, select, update

from vbench.domain.config import Config
from vbench.domain.study import JudgeVersion
from vbench.domain.themes import NAMELESS, NO_THEME, ROLE, UNSORTED, Theme, ThemeSet, unused_name
from vbench.domain.themes import THEME as THEME_FIELD
from vbench.store import stored_filters, studies
from vbench.store.engine.calls import WITHOUT_TEXT, among, rows_among
from vbench.store.rows import add_row, add_rows, study_rows, update_row
from vbench.store.tables import (
    AUXILIARY,
    CALL,
    GENERATION,
    RATING,
    THEME,
    THEME_MEMBER,
    THEME_SET,
    THEME_SOURCE,
    VERDICT,
)

MEMBER_COLUMNS = ("generation_id", "theme_id", "likeness", "model", "edition")
_AS_THEY_ARE = (
    "criterion", "score", "proposed_by", "edition", "is_edited", "is_erased", "identity",
    "revision",
)  # fmt: skip
_AT_ONCE = 5000


def theme_set(connection: Connection, study_id: int) -> ThemeSet | None:
    row = connection.execute(select(THEME_SET).filter_by(study_id=study_id)).first()
    if row is None:
        return None
    return ThemeSet(
        judge=JudgeVersion(row.judge, row.judge_prompt) if row.judge else None,
        filtered_by=tuple(row.filtered_by),
        readers=tuple(Config(**one) for one in row.readers or ()),
        **{name: getattr(row, name) for name in _AS_THEY_ARE},
    )


def themes(connection: Connection, study_id: int) -> list[Theme]:
    rows = sorted(study_rows(connection, THEME, study_id), key=lambda row: row.place)
    found: list[Theme] = []
    for row in rows:
        # A redaction can make two names alike.
        name = unused_name(row.name, (one.name for one in found))
        derived = row.has_derived_name, row.has_derived_description
        found.append(Theme(name, row.description, *derived, row.id))
    return found


def members(connection: Connection, study_id: int) -> pd.DataFrame:
    query = select(*THEME_MEMBER.c[MEMBER_COLUMNS]).filter_by(study_id=study_id)
    frame = pd.DataFrame(connection.execute(query).all(), columns=list(MEMBER_COLUMNS))
    types: dict[str, Any] = {"theme_id": float, "likeness": float, "model": "category"}
    return frame.astype({"generation_id": "int64", "edition": "int32"} | types)


def calls_behind(connection: Connection, study_id: int) -> list[Any]:
    """List the `id` and `call_id` of each sorted generation that a call made."""
    query = select(*GENERATION.c["id", "call_id"]).join_from(THEME_MEMBER, GENERATION)
    own = THEME_MEMBER.c.study_id == study_id, GENERATION.c.call_id.is_not(None)
    return list(connection.execute(query.where(*own)))


def note_change(connection: Connection, study_id: int, **columns: object) -> None:
    changed = update(THEME_SET).filter_by(study_id=study_id)
    connection.execute(changed.values(revision=uuid4().hex, **columns))
    studies.note_additions(connection, study_id)


def note_reader(connection: Connection, study_id: int, reader: Config) -> None:
    """Keep a model's settings, so that a later run sends the text to the same server."""
    made = theme_set(connection, study_id)
    assert made
    readers = [*(one for one in made.readers if one.model != reader.model), reader]
    stored = [{"model": one.model, **one.settings} for one in readers]
    note_change(connection, study_id, readers=stored)


def clear(connection: Connection, study_id: int) -> None:
    for table in (THEME_MEMBER, THEME, THEME_SET):
        connection.execute(delete(table).filter_by(study_id=study_id))
    # Stored requests may still hold the words of these themes.
    connection.execute(update(THEME_SOURCE).filter_by(study_id=study_id).values(is_current=False))
    studies.note_additions(connection, study_id)


def replace_set(
    connection: Connection,
    study_id: int,
    made: ThemeSet,
    listed: Sequence[Theme],
    prompt_ids: Iterable[int],
) -> list[int]:
    """Store themes that were written from these prompts' text, and return their ids."""
    clear(connection, study_id)
    columns = {name: getattr(made, name) for name in _AS_THEY_ARE}
    add_row(
        connection,
        THEME_SET,
        study_id=study_id,
        judge=made.judge and made.judge.judge,
        judge_prompt=made.judge and made.judge.prompt,
        filtered_by=list(made.filtered_by),
        **columns | {"identity": uuid4().hex, "revision": uuid4().hex},
    )
    current = set(prompt_ids)
    earlier = {row.prompt_id for row in study_rows(connection, THEME_SOURCE, study_id)}
    connection.execute(delete(THEME_SOURCE).filter_by(study_id=study_id))
    sources = ({"prompt_id": at, "is_current": at in current} for at in sorted(current | earlier))
    add_rows(connection, THEME_SOURCE, sources, study_id=study_id)
    return [save_theme(connection, study_id, one, at) for at, one in enumerate(listed)]


def save_theme(connection: Connection, study_id: int, theme: Theme, place: int) -> int:
    columns = {name: value for name, value in asdict(theme).items() if name != "id"}
    if theme.id is None:
        return add_row(connection, THEME, study_id=study_id, place=place, **columns)
    update_row(connection, THEME, theme.id, place=place, **columns)
    return theme.id


def remove_theme(connection: Connection, theme_id: int, heir: int | None) -> None:
    """Delete a theme. Without an heir its failures are unsorted, and due to be sorted again."""
    moved = {"theme_id": heir} if heir else {"theme_id": None, "likeness": None, "edition": 0}
    connection.execute(update(THEME_MEMBER).filter_by(theme_id=theme_id).values(moved))
    connection.execute(delete(THEME).filter_by(id=theme_id))


def rename_in_filters(
    connection: Connection, study_id: int, names: Mapping[str, str | None]
) -> Counter[str]:
    """Have pins and saved views follow the themes that were renamed, merged or removed."""
    return stored_filters.follow(connection, study_id, THEME_FIELD, lambda old: names.get(old, old))


def drop_from_filters(connection: Connection, study_id: int) -> Counter[str]:
    """Take the names of themes that are gone out of pins and saved views."""
    known = {UNSORTED, NO_THEME, *(one.name for one in themes(connection, study_id))}
    return stored_filters.follow(
        connection, study_id, THEME_FIELD, lambda name: name if name in known else None
    )


def set_members(
    connection: Connection, study_id: int, rows: Sequence[dict[str, Any]], **shared: object
) -> None:
    """Put generations in themes, in place of any that they were in."""
    for start in range(0, len(rows), _AT_ONCE):
        batch = rows[start : start + _AT_ONCE]
        ids = [row["generation_id"] for row in batch]
        connection.execute(delete(THEME_MEMBER).where(THEME_MEMBER.c.generation_id.in_(ids)))
        add_rows(connection, THEME_MEMBER, batch, study_id=study_id, **shared)


def prompts_behind(connection: Connection, rows: Mapping[str, Collection[int]]) -> set[int]:
    """Find the prompts of those rows, by table, whose text themes are written from."""
    found = set(rows.get("prompt", ()))
    for table in (GENERATION, VERDICT, RATING):
        query = select(GENERATION.c.prompt_id).where(among(table.c.id))
        query = query if table is GENERATION else query.join_from(table, GENERATION)
        found.update(row[0] for row in rows_among(connection, query, rows.get(table.name, ())))
    return found


def erase_derived_text(connection: Connection, prompt_ids: Collection[int]) -> None:
    """Erase the names and descriptions that a machine wrote from any of these prompts' text.

    The failures stay sorted. Requests to sort them held those words, so they are blanked too.
    """
    query = select(THEME_SOURCE).where(among(THEME_SOURCE.c.prompt_id))
    sources = {(row.study_id, row.is_current) for row in rows_among(connection, query, prompt_ids)}
    for study_id, is_current in sources:
        payers = select(AUXILIARY.c.id).filter_by(study_id=study_id, role=ROLE)
        connection.execute(update(CALL).where(CALL.c.auxiliary_id.in_(payers)).values(WITHOUT_TEXT))
        connection.execute(delete(THEME_SOURCE).filter_by(study_id=study_id, is_current=is_current))
        listed = themes(connection, study_id) if is_current else []
        names = [one.name for one in listed]
        for place, one in enumerate(listed):
            if one.has_derived_name:
                names[place] = unused_name(f"{NAMELESS} {place + 1}", names)
            description = "" if one.has_derived_description else one.description
            save_theme(connection, study_id, Theme(names[place], description, id=one.id), place)
        renamed = {one.name: name for one, name in zip(listed, names, strict=True)}
        rename_in_filters(connection, study_id, renamed)
        if any(one.has_derived_name or one.has_derived_description for one in listed):
            note_change(connection, study_id, is_erased=True)
