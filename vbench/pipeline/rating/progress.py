"""How far a study's sample has been rated."""

from collections.abc import Collection, Sequence

from vbench.domain.errors import listing
from vbench.domain.schema import OVERALL
from vbench.domain.study import StudyRecord
from vbench.pipeline.rating.turns import TurnTable
from vbench.store.database import Store
from vbench.store.rating import battles, rounds
from vbench.store.rating.raters import Item
from vbench.text.anchors import title
from vbench.text.labels import counted


class Progress:
    """Counts of the ratings that the rounds ask for. One is in once it has all of its scores."""

    def __init__(self, store: Store, study: StudyRecord) -> None:
        with store.reading() as connection:
            self._table = TurnTable(connection, study.id)
            self._rounds = len(rounds.rounds_of(connection, study.id))
            self._battle_rounds = len(battles.rounds_of(connection, study.id))
        self._criteria = self._table.study.settings.all_criteria
        items = self._table.items.values()
        self._scored = [item for item in items if item.generation_b_id is None]
        self._battles = [item for item in items if item.generation_b_id is not None]

    @property
    def has_rounds(self) -> bool:
        return bool(self._rounds or self._battle_rounds)

    def _counts(self, items: Sequence[Item], criteria: Collection[str]) -> tuple[int, int]:
        """Count the ratings on these criteria that are in, and those that are wanted."""
        done = wanted = 0
        for item in items:
            given = [
                len(self._table.rated_by(item, c)) for c in item.probabilities if c in criteria
            ]
            if given:
                done, wanted = done + min(item.wanted, *given), wanted + item.wanted
        return done, wanted

    def summary(self, imported: int) -> str:
        """Say how many ratings and votes are in or, before any round, how many were imported."""
        if not self.has_rounds:
            besides = f" The study has {counted(imported, 'imported rating')}." if imported else ""
            return f"No sample has been drawn for rating yet.{besides}"
        told = []
        if self._rounds:
            drawn = counted(len({item.generation_id for item in self._scored}), "generation")
            told.append(self._how_far(self._scored, "rating", drawn, self._rounds))
        if self._battle_rounds:
            drawn = counted(len(self._battles), "battle")
            told.append(self._how_far(self._battles, "vote", drawn, self._battle_rounds))
        return " ".join(told)

    def _how_far(self, items: Sequence[Item], noun: str, drawn: str, n_rounds: int) -> str:
        done, wanted = self._counts(items, self._criteria)
        return (
            f"{done:,} of {counted(wanted, noun)} are in, for the {drawn} drawn in "
            f"{counted(n_rounds, 'round')}."
        )

    def by_criterion(self) -> list[str]:
        """Say how each criterion stands, and which no round asks for, if the study has several."""
        if len(self._criteria) == 1 or not self._rounds:
            return []
        counts = {name: self._counts(self._scored, [name]) for name in self._criteria}
        drawn = [f"{title(c)} {done:,} of {n:,}" for c, (done, n) in counts.items() if n]
        told = [f"By criterion: {', '.join(drawn)}."] if drawn else []
        if unasked := [title(c) for c, (_, n) in counts.items() if not n and c != OVERALL]:
            told.append(f"No round asks for {listing(unasked)}. To have that rated, draw another.")
        return told
