"""Raters, their turns at items, and the ratings that they give."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select

from vbench.domain.records import Rating
from vbench.domain.vocabulary import CODE_JUDGES
from vbench.store import tables as t
from vbench.store.results.frames import in_study
from vbench.store.rows import add_row, update_row

_SCORES_SEARCHED = 20_000


@dataclass(frozen=True, slots=True)
class Rater:
    id: int
    study_id: int
    name: str
    languages: list[str]
    token_hash: str | None  # None once revoked


class ItemId(NamedTuple):
    """How a turn names its item: by the first row of an item to score, or by a battle's row."""

    item_id: int | None = None
    battle_item_id: int | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """A generation that a round drew to be scored, or the two of a battle."""

    id: ItemId
    generation_id: int
    wanted: int
    language: str | None
    probabilities: dict[str, float]  # of being drawn by then, for each criterion that it asks for
    drawn_at: datetime
    generation_b_id: int | None = None  # in a battle, the one that is shown second


def find_raters(connection: Connection, **having: object) -> list[Rater]:
    rows = connection.execute(select(t.RATER).filter_by(**having).order_by(t.RATER.c.id))
    return [Rater(**row) for row in rows.mappings()]


def add_rater(connection: Connection, **columns: object) -> None:
    add_row(connection, t.RATER, **columns)


def update_rater(connection: Connection, rater_id: int, **columns: object) -> None:
    update_row(connection, t.RATER, rater_id, **columns)


def languages(connection: Connection, study_id: int) -> set[str | None]:
    query = select(t.PROMPT.c.language).filter_by(study_id=study_id).distinct()
    return set(connection.scalars(query))


def items(connection: Connection, study_id: int, criteria: Collection[str]) -> dict[ItemId, Item]:
    """Give the items by id, in the order of handing out. `criteria` orders what each asks for."""
    every = [*_to_score(connection, study_id, criteria), *_battles(connection, study_id)]
    return {item.id: item for item in sorted(every, key=lambda item: item.drawn_at)}


def _battles(connection: Connection, study_id: int) -> Iterator[Item]:
    item, of_round = t.BATTLE_ITEM, t.BATTLE_ROUND.c["criterion", "created_at"]
    first = t.GENERATION.c.id == item.c.generation_a_id
    query = select(item, *of_round, t.PROMPT.c.language).where(
        t.BATTLE_ROUND.c.study_id == study_id
    )
    query = query.select_from(item.join(t.BATTLE_ROUND).join(t.GENERATION, first).join(t.PROMPT))
    for row in connection.execute(query.order_by(item.c.id)):
        yield Item(
            ItemId(battle_item_id=row.id),
            row.generation_a_id,
            row.wanted,
            row.language,
            {row.criterion: row.probability},
            row.created_at,
            row.generation_b_id,
        )


def _to_score(connection: Connection, study_id: int, criteria: Collection[str]) -> Iterator[Item]:
    query = select(t.ITEM, t.ROUND.c.created_at, t.PROMPT.c.language)
    query = query.select_from(t.ITEM.join(t.ROUND).join(t.GENERATION).join(t.PROMPT))
    drawn: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for row in connection.execute(
        query.where(t.ROUND.c.study_id == study_id).order_by(t.ITEM.c.id)
    ):
        drawn[row.round_id, row.generation_id].append(row)
    for rows in drawn.values():
        first, own = rows[0], {row.criterion: row.probability for row in rows}
        asked = {name: own[name] for name in criteria if name in own}
        yield Item(
            ItemId(first.id),
            first.generation_id,
            first.wanted,
            first.language,
            asked,
            first.created_at,
        )


def rated(connection: Connection, study_id: int) -> list[Any]:
    """List the generation id, criterion and rater of each rating of a drawn generation."""
    drawn = select(t.ITEM.c.generation_id).join(t.ROUND).where(t.ROUND.c.study_id == study_id)
    query = select(*t.RATING.c["generation_id", "criterion", "rater"])
    return list(connection.execute(query.where(t.RATING.c.generation_id.in_(drawn), t.standing())))


def has_fractions(connection: Connection, study_id: int, criterion: str) -> bool:
    """Tell whether people or a model have scored a criterion between 0 and 1.

    The rules and chrF do not count, since they give fractions on a pass-or-fail scale too.
    """
    models = select(t.JUDGE_VERSION.c.id).filter_by(study_id=study_id)
    models = models.where(t.JUDGE_VERSION.c.judge.not_in(CODE_JUDGES))
    judged = select(t.VERDICT.c.score).where(t.VERDICT.c.judge_version_id.in_(models))
    given = select(t.RATING.c.score).where(in_study(t.RATING, study_id))
    for query in (judged, given):
        scores = query.filter_by(criterion=criterion).limit(_SCORES_SEARCHED).subquery()
        if connection.scalar(select(exists().where(scores.c.score > 0, scores.c.score < 1))):
            return True
    return False


def turns(connection: Connection, study_id: int) -> list[Any]:
    """List the study's turns, oldest change first."""
    query = select(t.TURN).join(t.RATER).where(t.RATER.c.study_id == study_id)
    return list(connection.execute(query.order_by(t.TURN.c.changed_at, t.TURN.c.id)))


def add_turn(connection: Connection, **columns: object) -> None:
    add_row(connection, t.TURN, **columns)


def update_turn(connection: Connection, turn_id: int, **columns: object) -> None:
    update_row(connection, t.TURN, turn_id, **columns)


def add_rating(connection: Connection, generation_id: int, rating: Rating) -> None:
    add_row(connection, t.RATING, generation_id=generation_id, **asdict(rating))


def ratings_by(connection: Connection, generation_id: int, rater: str | None) -> list[Any]:
    """List a rater's ratings of a generation, oldest first, without those that were undone."""
    query = select(t.RATING).filter_by(generation_id=generation_id, rater=rater).where(t.standing())
    return list(connection.execute(query.order_by(t.RATING.c.id)))


def history(connection: Connection, generation_id: int, rater: str | None) -> list[Any]:
    """List every rating that a rater gave a generation, even one that they undid or replaced."""
    query = select(t.RATING).filter_by(generation_id=generation_id, rater=rater)
    return list(connection.execute(query))


def retract(
    connection: Connection, generation_id: int, rater: str | None, criteria: Collection[str]
) -> None:
    for rating in ratings_by(connection, generation_id, rater):
        if rating.criterion in criteria:
            add_row(connection, t.RETRACTION, rating_id=rating.id)
