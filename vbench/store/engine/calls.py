"""Model calls: the record of every request, and the cache of those that were answered."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, case, func, insert, select

from vbench.domain.vocabulary import CUT_OFF_REASONS
from vbench.store.tables import CALL, now

_AT_ONCE = 10_000
# What is left of a call whose text was withdrawn or never given. No request hashes to its key, so
# it can never answer from the cache.
WITHOUT_TEXT: dict[str, Any] = {
    "key": "",
    "request": {"messages": []},
    **dict.fromkeys(("reply", "model_reasoning", "error")),
}
PAYERS = CALL.c["config_id", "judge_version_id", "auxiliary_id"]  # each leads to a study
_NO_OWNER = {link.name: None for link in CALL.c if link.foreign_keys}


@dataclass(slots=True, kw_only=True)
class Call:
    """One request and what came of it. `CallRow` explains the fields."""

    key: str
    status: str
    request: dict[str, Any]
    endpoint: str | None = None
    reply: str | None = None
    model_reasoning: str | None = None
    error: str | None = None
    finish_reason: str | None = None
    returned_model: str | None = None
    system_fingerprint: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    cost_estimated: bool | None = None
    input_rate: float | None = None
    output_rate: float | None = None
    cached_rate: float | None = None
    hourly_rate: float | None = None


_FIELDS = [item.name for item in fields(Call)]
_ADD = insert(CALL).returning(CALL.c.id, CALL.c.key)


def among(column: Any) -> Any:
    """Make the condition that `rows_among` fills in. Queries are built once: a run repeats them."""
    return column.in_(bindparam("wanted", expanding=True))


def rows_among(
    connection: Connection, query: Select[*tuple[Any, ...]], values: Collection[Any], **more: Any
) -> Iterator[Row[Any]]:
    wanted = list(values)
    for at in range(0, len(wanted), _AT_ONCE):
        yield from connection.execute(query, {"wanted": wanted[at : at + _AT_ONCE], **more}).all()


def used_up(output: Any, finish_reason: Any) -> Any:
    """Whether an output was cut off before an answer: it is blank, or reasoning alone."""
    text = func.ltrim(func.rtrim(output, " \t\r\n"), " \t\r\n")
    unfinished = text.like("<think>%") & text.not_like("%</think>%")
    is_cut_off = func.lower(finish_reason).in_(CUT_OFF_REASONS)
    # In a case, so that the text of the other outputs is not read.
    no_answer = case((is_cut_off, (text == "") | unfinished | text.like("%</think>")))
    return no_answer.is_(True)


# 0.1.0 took a used-up limit for an answer, which no new study must get.
_ANSWERED = select(CALL.c.key, CALL.c.id).where(
    among(CALL.c.key), CALL.c.status == "ok", ~used_up(CALL.c.reply, CALL.c.finish_reason)
)


def answered(connection: Connection, keys: Collection[str]) -> dict[str, int]:
    """Return the ids of the calls already paid for, in any study."""
    return {row.key: row.id for row in rows_among(connection, _ANSWERED, keys)}


def tried(connection: Connection, keys: Collection[str]) -> set[str]:
    query = select(CALL.c.key).where(among(CALL.c.key))
    return {row.key for row in rows_among(connection, query, keys)}


class Outcome(NamedTuple):
    """What has come of one request, over all its attempts."""

    reply: str | None  # None until one was valid
    invalid: int  # attempts that got a reply of no use
    cost_usd: float | None  # None if that of any reply is unknown
    is_auxiliary: bool


def outcomes(connection: Connection, keys: Collection[str]) -> dict[str, Outcome]:
    """Say what has come of each request that got any reply."""
    columns = CALL.c["key", "status", "reply", "cost_usd", "auxiliary_id"]
    query = select(*columns).where(among(CALL.c.key), CALL.c.status.in_(("ok", "invalid")))
    found: dict[str, Outcome] = {}
    for row in rows_among(connection, query, keys):
        reply, invalid, cost, _ = found.get(row.key, Outcome(None, 0, 0.0, False))
        found[row.key] = Outcome(
            row.reply if row.status == "ok" else reply,
            invalid + (row.status == "invalid"),
            None if cost is None or row.cost_usd is None else cost + row.cost_usd,
            row.auxiliary_id is not None,
        )
    return found


def latest_bills(connection: Connection, most: int) -> list[Call]:
    """Return the newest calls that were billed by the token, without their replies."""
    query = select(*(CALL.c[name] for name in _FIELDS if name not in ("reply", "model_reasoning")))
    priced = query.where(CALL.c.hourly_rate.is_(None), CALL.c.cost_usd > 0)
    rows = connection.execute(priced.order_by(CALL.c.id.desc()).limit(most))
    return [Call(**row) for row in rows.mappings()]


def add_calls(
    connection: Connection, calls: Sequence[tuple[Call, dict[str, int]]]
) -> dict[int, str]:
    """Store calls, each with the ids of what it was made for, and return their keys by id."""
    at = now()
    rows = [
        {name: getattr(call, name) for name in _FIELDS} | _NO_OWNER | owner | {"created_at": at}
        for call, owner in calls
    ]
    return {row.id: row.key for row in connection.execute(_ADD, rows).all()} if rows else {}
