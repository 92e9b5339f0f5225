"""What a judging run reads and writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select

from vbench.domain.records import Context, Verdict
from vbench.store.engine.calls import among, rows_among
from vbench.store.results.contexts import contexts
from vbench.store.rows import add_rows, update_row
from vbench.store.tables import (
    CALL,
    GENERATION,
    JUDGE_FAILURE,
    JUDGE_VERSION,
    PREFERENCE,
    PROMPT,
    VERDICT,
    now,
)
from vbench.text.reasoning import answer_of

StoredCase = tuple[str, str, Context]  # a prompt, its output and their context

_SCORED = ("criterion", "score", "failure_mode", "reasoning", "cost_usd")
_KEYS = (
    select(VERDICT.c.generation_id, CALL.c.key)
    .outerjoin(CALL, CALL.c.id == VERDICT.c.call_id)
    .where(among(VERDICT.c.generation_id), VERDICT.c.judge_version_id + 0 == bindparam("version"))
    .order_by(VERDICT.c.id)
)  # + 0, or SQLite would walk the index of the whole version
_OF_CALLS = select(VERDICT.c.call_id, *VERDICT.c[_SCORED]).where(among(VERDICT.c.call_id))
TEXTS = (
    select(GENERATION.c.id, PROMPT.c.text.label("prompt"), GENERATION.c.output)
    .join(PROMPT)
    .where(among(GENERATION.c.id))
)


def current_keys(
    connection: Connection,
    version_id: int,
    generation_ids: Collection[int],
    criterion: str | None = None,
) -> dict[int, str | None]:
    """Give the key of the call behind each judged generation's verdict, or None if it had none.

    Without a criterion, a verdict on any counts.
    """
    query = _KEYS.where(VERDICT.c.criterion == criterion) if criterion else _KEYS
    rows = rows_among(connection, query, generation_ids, version=version_id)
    return {row.generation_id: row.key or None for row in rows}  # a bundle's calls have no key


def without_request(connection: Connection, version_id: int) -> set[int]:
    """Find the generations whose newest verdict by a version came from no call of this store's."""
    judged = select(VERDICT.c.generation_id).filter_by(judge_version_id=version_id)
    keys = current_keys(connection, version_id, set(connection.scalars(judged)))
    return {at for at, key in keys.items() if key is None}


def has_any(connection: Connection, version_id: int) -> bool:
    """Tell whether a version has a verdict or a preference."""
    queries = (
        select(one.c.id).filter_by(judge_version_id=version_id) for one in (VERDICT, PREFERENCE)
    )
    return any(connection.scalar(query.limit(1)) is not None for query in queries)


def count(connection: Connection, version_id: int) -> int:
    """Count the generations that a version has judged, on any criterion."""
    judged = select(func.count(VERDICT.c.generation_id.distinct()))
    return connection.scalar(judged.where(VERDICT.c.judge_version_id == version_id)) or 0


def newest_limit(connection: Connection, version_id: int) -> int | None:
    """Find the token limit behind a version's newest verdict, if vbench asked for that."""
    own = select(CALL.c.request).join(VERDICT).where(VERDICT.c.judge_version_id == version_id)
    request = connection.scalar(own.order_by(VERDICT.c.id.desc()).limit(1))
    limit: int | None = (request or {}).get("max_tokens")
    return limit


def with_reference(connection: Connection, generation_ids: Collection[int]) -> list[int]:
    has_one = func.trim(PROMPT.c.reference) != ""
    query = select(GENERATION.c.id).join(PROMPT).where(among(GENERATION.c.id), has_one)
    return [row.id for row in rows_among(connection, query, generation_ids)]


def with_text(
    connection: Connection, generation_ids: Collection[int], *, needs_prompt: bool
) -> list[int]:
    query = select(GENERATION.c.id).where(among(GENERATION.c.id), GENERATION.c.output.is_not(None))
    if needs_prompt:
        query = query.join(PROMPT).where(PROMPT.c.text.is_not(None))
    return [row.id for row in rows_among(connection, query, generation_ids)]


def cases(connection: Connection, generation_ids: Collection[int]) -> dict[int, StoredCase]:
    """Give what a judge or a rater is shown, for the generations that have both texts.

    An output is without any reasoning that it holds before its answer.
    """
    around = contexts(connection, generation_ids)
    return {
        row.id: (row.prompt, answer_of(row.output), around[row.id])
        for row in rows_among(connection, TEXTS, generation_ids)
        if row.prompt is not None and row.output is not None
    }


def prompt_ids(connection: Connection, generation_ids: Collection[int]) -> dict[int, int]:
    """Give the id of each generation's prompt."""
    query = select(GENERATION.c.id, GENERATION.c.prompt_id).where(among(GENERATION.c.id))
    return {row.id: row.prompt_id for row in rows_among(connection, query, generation_ids)}


def of_calls(connection: Connection, call_ids: Collection[int]) -> dict[int, list[Any]]:
    """Give the verdicts that were read from each call, one for each criterion."""
    found: dict[int, dict[str, Any]] = defaultdict(dict)
    for row in rows_among(connection, _OF_CALLS, call_ids):
        found[row.call_id][row.criterion] = row
    return {call_id: list(rows.values()) for call_id, rows in found.items()}


def add_verdicts(
    connection: Connection, version_id: int, verdicts: Sequence[tuple[int, Verdict, int | None]]
) -> None:
    """Store verdicts, each given with its generation's id and its call's."""
    rows = [
        {name: getattr(verdict, name) for name in _SCORED}
        | {"generation_id": generation_id, "call_id": call_id}
        for generation_id, verdict, call_id in verdicts
    ]
    add_rows(connection, VERDICT, rows, judge_version_id=version_id)


def set_prompt_hash(connection: Connection, version_id: int, prompt_hash: str | None) -> None:
    update_row(connection, JUDGE_VERSION, version_id, prompt_hash=prompt_hash)


def add_failures(
    connection: Connection, version_id: int, generation_ids: Iterable[int], cause: str
) -> None:
    shared = {"judge_version_id": version_id, "cause": cause, "created_at": now()}
    rows = [shared | {"generation_id": generation_id} for generation_id in generation_ids]
    connection.execute(insert(JUDGE_FAILURE), rows)
