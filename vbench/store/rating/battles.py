"""Rounds of battles, what each could have drawn, and the votes on what they drew."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sqlalchemy import Connection, delete, select

from vbench.store.results.frames import frame_of
from vbench.store.rows import add_row, add_rows, study_rows, update_row
from vbench.store.tables import BATTLE_CANDIDATE, BATTLE_ITEM, BATTLE_ROUND, PREFERENCE, TURN, now


def rounds_of(connection: Connection, study_id: int) -> list[Any]:
    """List the study's rounds of battles, oldest first."""
    return study_rows(connection, BATTLE_ROUND, study_id)


def add_round(
    connection: Connection,
    items: Iterable[dict[str, Any]],
    candidates: Iterable[dict[str, Any]],
    **columns: object,
) -> None:
    """Store a round. Raters get the items in the order given."""
    round_id = add_row(connection, BATTLE_ROUND, created_at=now(), **columns)
    add_rows(connection, BATTLE_ITEM, items, round_id=round_id)
    add_rows(connection, BATTLE_CANDIDATE, candidates, round_id=round_id)


def candidates(connection: Connection, round_id: int) -> pd.DataFrame:
    query = select(*BATTLE_CANDIDATE.c["generation_id", "rival_id"]).filter_by(round_id=round_id)
    return frame_of(connection, query)


def drawn(connection: Connection, study_id: int, criterion: str) -> pd.DataFrame:
    """Read the battles that were drawn on a criterion."""
    query = select(BATTLE_ITEM).join(BATTLE_ROUND).filter_by(study_id=study_id, criterion=criterion)
    return frame_of(connection, query)


def set_probability(connection: Connection, item_id: int, probability: float) -> None:
    update_row(connection, BATTLE_ITEM, item_id, probability=probability)


def votes(connection: Connection, study_id: int, **having: object) -> list[Any]:
    """List people's preferences, oldest first, with those that were replaced or undone."""
    query = select(PREFERENCE).filter_by(study_id=study_id, judge_version_id=None, **having)
    return list(connection.execute(query.order_by(PREFERENCE.c.id)))


def voters(connection: Connection, study_id: int) -> list[tuple[int, str, str | None]]:
    """List the item id, criterion and rater of each vote that counts on a drawn battle."""
    is_on_it = (
        PREFERENCE.c.generation_a_id == BATTLE_ITEM.c.generation_a_id,
        PREFERENCE.c.generation_b_id == BATTLE_ITEM.c.generation_b_id,
        PREFERENCE.c.criterion == BATTLE_ROUND.c.criterion,
        PREFERENCE.c.judge_version_id.is_(None),
    )
    query = select(BATTLE_ITEM.c.id, *PREFERENCE.c["criterion", "rater", "winner"])
    query = query.where(BATTLE_ITEM.c.round_id == BATTLE_ROUND.c.id, *is_on_it)
    query = query.where(BATTLE_ROUND.c.study_id == study_id).order_by(PREFERENCE.c.id)
    newest = {(row.id, row.criterion, row.rater): row.winner for row in connection.execute(query)}
    return [voter for voter, winner in newest.items() if winner]


def drop_rounds(connection: Connection, study_id: int, criterion: str) -> None:
    """Delete the rounds on a criterion, with their items and turns."""
    dropped = select(BATTLE_ROUND.c.id).filter_by(study_id=study_id, criterion=criterion)
    items = select(BATTLE_ITEM.c.id).where(BATTLE_ITEM.c.round_id.in_(dropped))
    connection.execute(delete(TURN).where(TURN.c.battle_item_id.in_(items)))
    for table in (BATTLE_ITEM, BATTLE_CANDIDATE):
        connection.execute(delete(table).where(table.c.round_id.in_(dropped)))
    connection.execute(delete(BATTLE_ROUND).filter_by(study_id=study_id, criterion=criterion))
