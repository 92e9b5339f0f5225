"""A judge's scores of outputs before and after code spoilt them."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from vbench.store.rows import add_rows
from vbench.store.tables import SPOILT_SCORE


class SpoiltScore(NamedTuple):
    generation_id: int
    criterion: str
    fault: str
    original: float
    spoilt: float


def of_version(connection: Connection, version_id: int) -> list[SpoiltScore]:
    """Give the newest scores for each generation, criterion and fault."""
    query = select(*SPOILT_SCORE.c[SpoiltScore._fields]).filter_by(judge_version_id=version_id)
    rows = connection.execute(query.order_by(SPOILT_SCORE.c.id))
    return list({tuple(row[:3]): SpoiltScore(*row) for row in rows}.values())


def add(connection: Connection, version_id: int, scores: Iterable[SpoiltScore]) -> None:
    known = set(of_version(connection, version_id))
    rows = (one._asdict() for one in scores if one not in known)
    add_rows(connection, SPOILT_SCORE, rows, judge_version_id=version_id)
