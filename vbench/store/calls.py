"""Model calls and the verdicts that they gave: the cache, and writing a run's results."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, insert, select

from vbench.domain.records import Verdict
from vbench.store.tables import CALL, JUDGE_FAILURE, VERDICT, now

_KEYS_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    key: str
    status: str
    request: dict[str, Any]
    reply: str | None = None
    error: str | None = None
    returned_model: str | None = None
    system_fingerprint: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_rate: float | None = None
    output_rate: float | None = None


@dataclass(frozen=True, slots=True)
class CachedVerdict:
    call_id: int
    score: float
    failure_mode: str | None
    reasoning: str | None
    cost_usd: float | None


def current_keys(connection: Connection, version_id: int) -> dict[int, str | None]:
    """For each judged generation, the key of the call behind its verdict, if a call was."""
    query = (
        select(VERDICT.c.generation_id, CALL.c.key)
        .outerjoin(CALL, CALL.c.id == VERDICT.c.call_id)
        .where(VERDICT.c.judge_version_id == version_id)
        .order_by(VERDICT.c.id)
    )
    return {generation_id: key for generation_id, key in connection.execute(query)}  # noqa: C416


def cached_verdicts(connection: Connection, keys: Iterable[str]) -> dict[str, CachedVerdict]:
    """Verdicts already paid for, in any study."""
    wanted = list(keys)
    columns = VERDICT.c["call_id", "score", "failure_mode", "reasoning", "cost_usd"]
    query = select(CALL.c.key, *columns).join(VERDICT, VERDICT.c.call_id == CALL.c.id)
    return {
        key: CachedVerdict(*rest)
        for at in range(0, len(wanted), _KEYS_AT_ONCE)
        for key, *rest in connection.execute(
            query.where(CALL.c.key.in_(wanted[at : at + _KEYS_AT_ONCE]))
        )
    }


def add_call(connection: Connection, call: Call, generation_id: int, version_id: int) -> int:
    row = asdict(call) | {
        "generation_id": generation_id,
        "judge_version_id": version_id,
        "created_at": now(),
    }
    return int(connection.execute(insert(CALL).returning(CALL.c.id), row).scalar_one())


def add_verdicts(
    connection: Connection,
    version_id: int,
    verdicts: Sequence[tuple[int, Verdict | CachedVerdict, int | None]],
) -> None:
    """Each comes with its generation's id and its call's."""
    rows = [
        {
            "generation_id": generation_id,
            "judge_version_id": version_id,
            "call_id": call_id,
            "score": verdict.score,
            "failure_mode": verdict.failure_mode,
            "reasoning": verdict.reasoning,
            "cost_usd": verdict.cost_usd,
        }
        for generation_id, verdict, call_id in verdicts
    ]
    connection.execute(insert(VERDICT), rows)


def add_failures(
    connection: Connection, version_id: int, generation_ids: Iterable[int], cause: str
) -> None:
    shared = {"judge_version_id": version_id, "cause": cause, "created_at": now()}
    rows = [shared | {"generation_id": generation_id} for generation_id in generation_ids]
    connection.execute(insert(JUDGE_FAILURE), rows)
