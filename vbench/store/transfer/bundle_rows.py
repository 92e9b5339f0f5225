"""A whole study in bulk, out and in again, under the long table's column names.

Frames hold Python values, with None for a missing one. A foreign key is named after what it
refers to, as `prompt_row` is. It is a database id, which no file may hold. Of the other
columns, only those that the caller names as `wanted` are read.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pandas as pd
from sqlalchemy import Column, Connection, Table, func, select

from vbench.store import tables as t
from vbench.store.backends.bulk_insert import insert_columns
from vbench.store.engine.calls import WITHOUT_TEXT
from vbench.store.ownership import text_columns
from vbench.store.rows import Query, add_row

_MODEL_IDENTITY = ("returned_model", "system_fingerprint")  # what a provider says of its model
_PROMPT_NAMES = {
    "key": "prompt_id",
    "text": "prompt",
    "system_prompt": "prompt_system_prompt",  # a config's has the plain name
    "is_public": "public",
}
_GENERATION_NAMES = {"history": "generation_history", "fields": "generation_fields"}
_VERDICT_NAMES = {name: name for name in ("criterion", "failure_mode", "reasoning")}
_RATING_NAMES = {
    "criterion": "criterion",
    "rater": "rater",
    "note": "rater_note",
    "inclusion_probability": "stated_probability",
}
# Each table, the prefix that its columns have in a bundle, and those that are named otherwise.
_TABLES: dict[str, tuple[Table, str, dict[str, str]]] = {
    "prompts": (t.PROMPT, "", _PROMPT_NAMES),
    "generations": (t.GENERATION, "", _GENERATION_NAMES),
    "verdicts": (t.VERDICT, "judge_", _VERDICT_NAMES),
    "ratings": (t.RATING, "human_", _RATING_NAMES),
    "preferences": (t.PREFERENCE, "", {"cost_usd": "judge_cost_usd"}),
    "draws": (t.ITEM, "", {"probability": "draw_probability"}),
    "checks": (t.CHECK, "check_", {"result": "check"}),
    "annotations": (t.ANNOTATION, "annotation_", {"score": "own_score", "criterion": "criterion"}),
    "judge_failures": (t.JUDGE_FAILURE, "", {}),
    "calls": (t.CALL, "call_", {}),
}


def _columns(name: str, wanted: Collection[str]) -> dict[str, Column[Any]]:
    """Give a table's foreign keys and its wanted columns, by their names in a frame."""
    table, prefix, renamed = _TABLES[name]
    links = {f"{c.name.removesuffix('_id')}_row": c for c in table.c if c.foreign_keys}
    own = {renamed.get(c.name, prefix + c.name): c for c in table.c if not c.foreign_keys}
    return links | {outside: column for outside, column in own.items() if outside in wanted}


def free_texts(name: str, wanted: Collection[str]) -> list[str]:
    """List the columns of a bundle's table that hold free text."""
    texts = text_columns(_TABLES[name][0])
    return [outside for outside, column in _columns(name, wanted).items() if column.name in texts]


def _query(name: str, wanted: Collection[str], study_id: int) -> Query:
    table = _TABLES[name][0]
    columns: dict[str, Any] = _columns(name, wanted) | {"row": table.c.id}
    source: Any = table
    if "generation_row" in columns:
        is_its_own = t.GENERATION.c.id == table.c.generation_id
        source = table.join(t.GENERATION, is_its_own, isouter=table is t.CALL)
        columns["sample"] = t.GENERATION.c.sample
        for link in ("prompt", "config"):  # a call that made a generation has these itself
            own, inherited = columns.get(f"{link}_row"), t.GENERATION.c[f"{link}_id"]
            columns[f"{link}_row"] = inherited if own is None else func.coalesce(own, inherited)
    for side in "ab" if table is t.PREFERENCE else ():
        shown = t.GENERATION.alias(f"shown_{side}")
        source = source.join(shown, shown.c.id == table.c[f"generation_{side}_id"])
        columns |= {f"config_{side}_row": shown.c.config_id, f"sample_{side}": shown.c.sample}
        columns["prompt_row"] = shown.c.prompt_id
    if table in (t.VERDICT, t.PREFERENCE):
        source = source.outerjoin(t.CALL, t.CALL.c.id == table.c.call_id)
        columns |= {f"judge_{name}": t.CALL.c[name] for name in _MODEL_IDENTITY}
    query = select(*(column.label(outside) for outside, column in columns.items()))
    query = query.select_from(source).order_by(table.c.id)
    if table in (t.PROMPT, t.PREFERENCE):
        return query.where(table.c.study_id == study_id)
    configs = select(t.CONFIG.c.id).filter_by(study_id=study_id)
    versions = select(t.JUDGE_VERSION.c.id).filter_by(study_id=study_id)
    if table is t.CALL:  # those that this study paid for, whoever has their text now
        config, version = t.CALL.c["config_id", "judge_version_id"]
        return query.where(config.in_(configs) | version.in_(versions))
    query = query.where(columns["config_row"].in_(configs))
    if table in (t.VERDICT, t.JUDGE_FAILURE):
        every = table.alias()
        same = (every.c.get(name) for name in ("generation_id", "judge_version_id", "criterion"))
        newest = (
            select(func.max(every.c.id))
            .where(every.c.judge_version_id.in_(versions))
            .group_by(*(column for column in same if column is not None))
        )
        return query.where(table.c.id.in_(newest))
    return query.where(t.standing()) if table is t.RATING else query


def batches(
    connection: Connection,
    name: str,
    wanted: Collection[str],
    study_id: int,
    size: int,
    only: Collection[int] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield a table's rows, oldest first, with their ids as `row`, and no superseded verdict.

    `only` holds the ids to read, which must be few.
    """
    query = _query(name, wanted, study_id).execution_options(yield_per=size)
    if only is not None:
        query = query.where(_TABLES[name][0].c.id.in_(only))
    with connection.execute(query) as result:
        for rows in result.partitions():
            yield pd.DataFrame(list(map(tuple, rows)), columns=list(result.keys()), dtype=object)


def generation_fields(connection: Connection, study_id: int) -> Iterator[tuple[str, Any]]:
    """Yield the participant and the fields of each generation that has both."""
    columns = t.PROMPT.c.participant, t.GENERATION.c.fields
    query = select(*columns).join_from(t.GENERATION, t.PROMPT).filter_by(study_id=study_id)
    query = query.where(*(column.is_not(None) for column in columns))
    yield from connection.execute(query.execution_options(yield_per=10_000))


def judge_endpoints(connection: Connection, study_id: int) -> set[str]:
    query = select(t.CALL.c.endpoint).join(t.JUDGE_VERSION).filter_by(study_id=study_id)
    return {endpoint for endpoint in connection.scalars(query.distinct()) if endpoint}


def add_rows(connection: Connection, name: str, study_id: int, rows: pd.DataFrame) -> None:
    """Insert the rows in the order given, so that the database's ids keep it."""
    table = _TABLES[name][0]
    shared: dict[str, Any] = {"study_id": study_id, "created_at": t.now(), "is_removal": False}
    shared = {key: value for key, value in shared.items() if key in table.c}
    shared |= WITHOUT_TEXT if table is t.CALL else {}
    given = _columns(name, list(rows.columns))
    columns = {one.name: rows[key].tolist() for key, one in given.items() if key in rows}
    insert_columns(connection, table, columns | {k: [v] * len(rows) for k, v in shared.items()})


def prompt_rows(connection: Connection, study_id: int) -> dict[str, int]:
    query = select(t.PROMPT.c.key, t.PROMPT.c.id).filter_by(study_id=study_id)
    return {row.key: row.id for row in connection.execute(query)}


def generation_rows(connection: Connection, study_id: int) -> "pd.Series[int]":
    """Return the generations' ids, oldest first, by prompt, config and sample."""
    query = select(*t.GENERATION.c["id", "prompt_id", "config_id", "sample"]).join(t.CONFIG)
    rows = connection.execute(query.filter_by(study_id=study_id).order_by(t.GENERATION.c.id))
    columns = list(rows.keys())
    frame = pd.DataFrame(list(map(tuple, rows)), columns=columns, dtype="int64")
    return frame.set_index(columns[1:])["id"]


def add_snapshot(connection: Connection, identity: Iterable[str | None]) -> int:
    """Add a call that holds only what a judge's provider said of itself, in no study's spend."""
    said = dict(zip(_MODEL_IDENTITY, identity, strict=True))
    return add_row(connection, t.CALL, status="ok", created_at=t.now(), **WITHOUT_TEXT, **said)


def has_source(connection: Connection, study_id: int, digest: str) -> bool:
    query = select(t.SOURCE.c.id).filter_by(study_id=study_id, digest=digest)
    return connection.scalar(query) is not None


def add_source(connection: Connection, study_id: int, digest: str) -> None:
    add_row(connection, t.SOURCE, study_id=study_id, digest=digest, created_at=t.now())
