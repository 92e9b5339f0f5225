"""Rounds of rating, and the generations that each one drew."""

from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from vbench.store.rating import battles
from vbench.store.rows import add_row, add_rows, study_rows
from vbench.store.tables import ITEM, ROUND, TURN, now


def rounds_of(connection: Connection, study_id: int) -> list[Any]:
    """List the study's rounds, oldest first."""
    return study_rows(connection, ROUND, study_id)


def add_round(connection: Connection, items: Iterable[dict[str, Any]], **columns: object) -> int:
    """Store a round and return its id. Raters get the items in the order given."""
    round_id = add_row(connection, ROUND, created_at=now(), **columns)
    add_rows(connection, ITEM, items, round_id=round_id)
    return round_id


def renumbered(
    target: dict[str, Any] | None, numbers: Callable[[list[Any]], Iterable[int | None]]
) -> dict[str, Any] | None:
    """Give a round's target with other numbers for its generations. One that has none is gone."""
    if target is None:
        return None
    tiers = [
        tier | {"generations": [new for new in numbers(tier["generations"]) if new is not None]}
        for tier in target["tiers"]
    ]
    return target | {"tiers": tiers}


def stop_asking(connection: Connection, study_id: int, criterion: str) -> None:
    """Take a criterion out of the rounds. Items that ask for nothing else go, with their turns."""
    battles.drop_rounds(connection, study_id, criterion)
    of_study = ITEM.c.round_id.in_(select(ROUND.c.id).filter_by(study_id=study_id))
    dropped = select(ITEM.c.id).where(of_study, ITEM.c.criterion == criterion)
    other = ITEM.alias()
    next_row = select(func.min(other.c.id)).where(
        ITEM.c.id == TURN.c.item_id,
        other.c.round_id == ITEM.c.round_id,
        other.c.generation_id == ITEM.c.generation_id,
        other.c.criterion != criterion,
    )
    on_dropped = TURN.c.item_id.in_(dropped)
    moved = func.coalesce(next_row.scalar_subquery(), TURN.c.item_id)
    connection.execute(update(TURN).where(on_dropped).values(item_id=moved))
    connection.execute(delete(TURN).where(on_dropped))
    connection.execute(delete(ITEM).where(ITEM.c.id.in_(dropped)))
