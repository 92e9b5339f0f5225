"""The only things that change stored results: withdrawal, redaction and deleting a study.

They reach whatever `tables.py` declares as owned, and as text.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import repeat
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, or_, select, update

from vbench.domain.annotations import TAG, UNTAGGED
from vbench.store import annotations, saved_views, stored_filters, studies
from vbench.store.engine import auxiliary
from vbench.store.engine.calls import PAYERS, WITHOUT_TEXT
from vbench.store.engine.liveness import holder_suffix
from vbench.store.ownership import (
    leads_to,
    owned_by,
    owner_columns,
    parent,
    refers_to,
    tables_under,
    text_columns,
)
from vbench.store.privacy import mode_names
from vbench.store.results import themes
from vbench.store.tables import (
    CALL,
    CLAIM,
    GENERATION,
    METADATA,
    PIN,
    PROMPT,
    QUOTATION,
    SAVED_VIEW,
    STUDY,
    VOICE_NOTE,
    call_results,
)

_AT_ONCE = 2000  # prompts; a query may name them several times
Change = Callable[[str], str]
ChangedRows = dict[str, list[int]]  # their ids, by table


def _batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[at : at + _AT_ONCE] for at in range(0, len(ids), _AT_ONCE))


def prompt_ids(connection: Connection, study_id: int) -> list[int]:
    return list(connection.scalars(select(PROMPT.c.id).filter_by(study_id=study_id)))


def _calls_used_by(prompts: Sequence[int]) -> ColumnElement[bool]:
    """Select the calls behind these prompts' results, whoever they were made for."""
    used = (select(t.c.call_id).where(owned_by(t, PROMPT, prompts)) for t in call_results())
    return or_(*(CALL.c.id.in_(ids) for ids in used))


def erase_voice_notes(connection: Connection, ids: Collection[int]) -> None:
    for table in reversed(tables_under(VOICE_NOTE) if ids else []):
        connection.execute(delete(table).where(owned_by(table, VOICE_NOTE, ids)))


def erase_prompts(connection: Connection, ids: Sequence[int]) -> None:
    """Delete prompts and all that came from them.

    Calls keep their cost and lose their text, since the money is spent all the same.
    """
    for prompts in _batches(ids):
        auxiliary.erase_quotations(connection, prompts)
        themes.erase_derived_text(connection, prompts)
        _detach_calls(connection, prompts)
        saved_views.erase_those_about(connection, prompts)
        for table in reversed(tables_under(PROMPT)):
            connection.execute(delete(table).where(owned_by(table, PROMPT, prompts)))


def erase_stale_names(
    connection: Connection, study_id: int, change: Change | None = None
) -> Counter[str]:
    """Take the tags and themes that the study no longer has out of its pins and saved views.

    They follow a tag that `change` has renamed. Returns how many had to be deleted.
    """
    rows = annotations.standing(connection, study_id)
    tags = {UNTAGGED, *(row.text for row in rows if row.kind == TAG)}

    def standing(tag: str) -> str | None:
        return next((one for one in (tag, change(tag) if change else tag) if one in tags), None)

    mode_names.note_machine_worded(connection, study_id)
    deleted = stored_filters.follow(connection, study_id, TAG, standing)
    return deleted + themes.drop_from_filters(connection, study_id)


def pins_with(connection: Connection, study_id: int, change: Change) -> int:
    return len(_rewrite_tables(connection, [PIN], study_id, change, True).get(PIN.name, ()))


def erase_study(connection: Connection, study_id: int) -> int:
    """Delete a study and all that it owns. Returns how many of its calls others still use.

    Those stay in the cache, and count in no study's spend.
    """
    erase_prompts(connection, prompt_ids(connection, study_id))
    its = or_(*(refers_to(link, STUDY, [study_id]) for link in PAYERS))
    kept = connection.scalar(select(func.count()).where(its, CALL.c.key != WITHOUT_TEXT["key"]))
    for link in PAYERS:
        paid = refers_to(link, STUDY, [study_id])
        connection.execute(update(CALL).where(paid).values({link: None}))
    unlinked = [link.is_(None) for link in CALL.c if link.foreign_keys]
    unused = [~exists().where(table.c.call_id == CALL.c.id) for table in call_results()]
    connection.execute(delete(CALL).where(CALL.c.key == WITHOUT_TEXT["key"], *unlinked, *unused))
    # A killed run leaves its claims, whose keys are hashes of text.
    connection.execute(delete(CLAIM).where(CLAIM.c.holder.endswith(holder_suffix(study_id))))
    for table in reversed(tables_under(STUDY)):
        if not leads_to(table, PROMPT):
            connection.execute(delete(table).where(owned_by(table, STUDY, [study_id])))
    for other in studies.all_studies(connection):  # some of these calls may have changed hands
        studies.update_study(connection, other.id)
    return kept or 0


def _detach_calls(connection: Connection, prompts: Sequence[int]) -> None:
    """Leave these prompts no call, and blank each one that answers nobody else."""
    # A copied study brings the calls that it had reused from others. They belong to no prompt.
    ownerless = select(CALL.c.id).where(*(link.is_(None) for link in owner_columns(CALL)))
    borrowed = connection.scalars(ownerless.where(_calls_used_by(prompts))).all()
    results = call_results()
    for table in results:
        theirs = owned_by(table, PROMPT, prompts), table.c.call_id.is_not(None)
        connection.execute(update(table).where(*theirs).values(call_id=None))
    judged = select(GENERATION.c.config_id).where(GENERATION.c.id == CALL.c.generation_id)
    connection.execute(
        update(CALL)
        .where(refers_to(CALL.c.generation_id, PROMPT, prompts), CALL.c.config_id.is_(None))
        .where(CALL.c.judge_version_id.is_not(None))  # else a deleted study paid for it
        .values(config_id=judged.scalar_subquery())
    )
    for link in owner_columns(CALL):
        own = update(CALL).where(refers_to(link, PROMPT, prompts))
        # A call that also answered someone else's identical text is now theirs alone.
        for other in (one for table in results for one in owner_columns(table)):
            if parent(other) is parent(link):
                heirs = select(func.min(other)).where(other.table.c.call_id == CALL.c.id)
                heir = heirs.scalar_subquery()
                connection.execute(own.where(heir.is_not(None)).values({link: heir}))
        connection.execute(own.values(WITHOUT_TEXT | {link.name: None}))
    unused = [~exists().where(table.c.call_id == CALL.c.id) for table in results]
    for ids in _batches(borrowed):
        connection.execute(update(CALL).where(CALL.c.id.in_(ids), *unused).values(WITHOUT_TEXT))


def blank_calls(connection: Connection, prompts: Sequence[int]) -> None:
    """Take the text out of every call behind these prompts' results, which stay."""
    theirs = owned_by(CALL, PROMPT, prompts) | _calls_used_by(prompts)
    connection.execute(update(CALL).where(theirs).values(WITHOUT_TEXT))


def rewrite_texts(
    connection: Connection,
    ids: Sequence[int],
    change: Change,
    *,
    dry_run: bool = False,
) -> ChangedRows:
    """Apply `change` to these prompts, and to every text that came from them."""
    changed: ChangedRows = defaultdict(list)
    for prompts in _batches(ids):
        for table in filter(text_columns, tables_under(PROMPT)):
            where = owned_by(table, PROMPT, prompts)
            if table is CALL:
                where |= _calls_used_by(prompts)
            for row_id, new in _changes(connection, table, where, change):
                changed[table.name].append(row_id)
                if table is CALL:  # its key is a hash of the old text, which would confirm a guess
                    new["key"] = uuid4().hex
                if not dry_run:
                    connection.execute(update(table).filter_by(id=row_id).values(new))
    if not dry_run:
        themes.erase_derived_text(connection, themes.prompts_behind(connection, changed))
    # Such a reply may translate or reword what was removed, which no rewriting would find.
    for rows in _batches([] if dry_run else changed.get(CALL.name, [])):
        reworded = CALL.c.id.in_(rows), exists().where(QUOTATION.c.call_id == CALL.c.id)
        connection.execute(update(CALL).where(*reworded).values(WITHOUT_TEXT))
    return dict(changed)


def rewrite_study_texts(
    connection: Connection, study_id: int, change: Change, *, dry_run: bool = False
) -> ChangedRows:
    """Apply `change` to the study's texts that belong to no prompt, such as transcripts."""
    tables = [one for one in tables_under(STUDY) if text_columns(one) and not leads_to(one, PROMPT)]
    return _rewrite_tables(connection, tables, study_id, change, dry_run)


def rewrite_saved_views(
    connection: Connection, study_id: int, change: Change, *, dry_run: bool = False
) -> ChangedRows:
    return _rewrite_tables(connection, [SAVED_VIEW], study_id, change, dry_run)


def _rewrite_tables(
    connection: Connection, tables: Sequence[Table], study_id: int, change: Change, dry_run: bool
) -> ChangedRows:
    changed: ChangedRows = defaultdict(list)
    for table in tables:
        where = owned_by(table, STUDY, [study_id])
        for row_id, new in _changes(connection, table, where, change):
            changed[table.name].append(row_id)
            if not dry_run:
                connection.execute(update(table).filter_by(id=row_id).values(new))
    return dict(changed)


def frozen_texts_with(connection: Connection, study_id: int, change: Change) -> list[str]:
    """Name the frozen texts that `change` would alter: the study's own, and the shared ones."""
    names = []
    for table in METADATA.tables.values():
        for column, role in text_columns(table, frozen=True).items():
            query = select(table).order_by(table.c.id)
            if leads_to(table, STUDY):
                query = query.where(owned_by(table, STUDY, [study_id]))
            for row in connection.execute(query).mappings():
                if _rewritten(row[column], change, role.keys) != row[column]:
                    names.append(str(role.noun).format(**row))
    return list(dict.fromkeys(names))


def row_nouns() -> dict[str, str]:
    """Say what a row is called when a redaction counts it, by table."""
    roles = ((t, role) for t in METADATA.tables.values() for role in text_columns(t).values())
    return {table.name: role.noun for table, role in roles if role.noun}


def _changes(
    connection: Connection, table: Table, where: ColumnElement[bool], change: Change
) -> list[tuple[int, dict[str, Any]]]:
    """Find the rows whose text `change` alters, each with the new values of its text columns."""
    roles, found = text_columns(table), []
    keys = [role.keys for role in roles.values()]
    for row_id, *old in connection.execute(select(*table.c["id", *roles]).where(where)):
        if (new := list(map(_rewritten, old, repeat(change), keys))) != old:
            found.append((row_id, dict(zip(roles, new, strict=True))))
    return found


def _rewritten(value: Any, change: Change, keys: Collection[str] | None) -> Any:
    """Change a text, or each text inside a JSON value."""
    if not value:
        return value
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_rewritten(part, change, keys) for part in value]
    if isinstance(value, dict):
        wanted = value.keys() & (keys or value)
        return value | {key: _rewritten(value[key], change, keys) for key in wanted}
    return value
