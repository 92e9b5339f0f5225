"""Storing a rater's vote on a battle as a preference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from vbench.domain.vocabulary import WINNERS
from vbench.pipeline.rating.recording import is_same_note
from vbench.pipeline.rating.turns import TurnTable, move
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.rating import battles
from vbench.store.results import preferences
from vbench.store.results.preferences import StoredPreference


@dataclass(frozen=True, slots=True)
class Ballot:
    """One rater's votes on the battle of one turn. A `note` must be safe to store."""

    connection: Connection
    table: TurnTable
    turn: Any

    def _blank(self) -> StoredPreference:
        item = self.table.item_of(self.turn)
        assert item.generation_b_id is not None
        [(criterion, probability)] = item.probabilities.items()
        return StoredPreference(
            generation_a_id=item.generation_id,
            generation_b_id=item.generation_b_id,
            winner=None,
            criterion=criterion,
            rater=next(one.name for one in self.table.raters if one.id == self.turn.rater_id),
            inclusion_probability=probability,
        )

    def _history(self) -> list[Any]:
        blank, names = self._blank(), (*preferences.PAIR, "criterion", "rater")
        having = {name: getattr(blank, name) for name in names}
        return battles.votes(self.connection, self.table.study.id, **having)

    def _add(self, vote: StoredPreference) -> None:
        preferences.add(self.connection, self.table.study.id, [vote])
        studies.note_additions(self.connection, self.table.study.id)

    def standing(self) -> str | None:
        """Give the winner that counts, if there is one."""
        return next((vote.winner for vote in self._history()[-1:]), None)

    def is_outdated(self, winner: str, note: str | None) -> bool:
        """Tell whether the rater gave this vote before, and has changed or undone it since."""
        same = [_is_same(vote, winner, note) for vote in self._history()]
        return any(same) and not same[-1]

    def cast(self, winner: str, note: str | None) -> bool:
        """End the turn with this vote, and tell whether it is new."""
        blank = self._blank()
        is_new = not any(_is_same(vote, winner, note) for vote in self._history()[-1:])
        if is_new:
            self._add(replace(blank, winner=winner, reasoning=note))
        if is_new or self.turn.state != "rated":
            scores = {blank.criterion: WINNERS[winner]}
            move(self.connection, self.turn, "rated", scores=scores, note=note)
        return is_new

    def undo(self) -> None:
        self._add(self._blank())


def _is_same(stored: Any, winner: str, note: str | None) -> bool:
    return stored.winner == winner and is_same_note(stored.reasoning, note)


def named_votes(connection: Connection, study_id: int, criterion: str) -> list[Any]:
    """List the votes that count and that a newer row can replace, which needs a rater's name."""
    every = battles.votes(connection, study_id, criterion=criterion)
    newest = {(one.generation_a_id, one.generation_b_id, one.rater): one for one in every}
    return [one for one in newest.values() if one.winner and one.rater is not None]


def restate(
    connection: Connection, study_id: int, votes: Sequence[Any], chances: Mapping[int, float]
) -> None:
    """Store again the votes that have a new inclusion probability. `chances` is by their ids."""
    names = [one.name for one in fields(StoredPreference)]
    again = (
        replace(
            StoredPreference(**{name: getattr(vote, name) for name in names}),
            inclusion_probability=chances[vote.id],
        )
        for vote in votes
        if vote.id in chances
    )
    preferences.add(connection, study_id, again)
