"""Which rater has which item, and on which criteria an item still needs a rating."""

import secrets
import time
from collections import Counter, defaultdict
from typing import Any

from vbench.domain.vocabulary import UNKNOWN
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.rating import battles, raters
from vbench.store.rating.raters import Item, ItemId, Rater

_HELD_SECONDS = 30 * 60  # then someone else may get an item that was left open


class TurnTable:
    """Who has, or has had, which item. A turn is open, sheet, rated, skipped or returned."""

    def __init__(self, connection: Connection, study_id: int) -> None:
        self._connection = connection
        self.study = studies.study_with_id(connection, study_id)
        self.raters = raters.find_raters(connection, study_id=study_id)
        self.items = raters.items(connection, study_id, self.study.settings.all_criteria)
        self.turns = raters.turns(connection, study_id)
        self._rated_by: dict[tuple[int, str], set[str | None]] = defaultdict(set)
        for generation_id, criterion, name in raters.rated(connection, study_id):
            self._rated_by[generation_id, criterion].add(name)
        self._voted_by: dict[tuple[int | None, str], set[str | None]] = defaultdict(set)
        for battle_id, criterion, name in battles.voters(connection, study_id):
            self._voted_by[battle_id, criterion].add(name)
        active = {rater.id for rater in self.raters if rater.token_hash}
        self._holders: dict[ItemId, dict[int, list[str]]] = defaultdict(dict)  # then by rater
        for turn in self.turns:
            is_fresh = turn.state == "open" and time.time() < turn.changed_at + _HELD_SECONDS
            if turn.rater_id in active and (is_fresh or turn.state == "sheet"):
                self._holders[self.item_of(turn).id][turn.rater_id] = list(self.scores(turn))

    def item_of(self, turn: Any) -> Item:
        return self.items[ItemId(turn.item_id, turn.battle_item_id)]

    def of(self, rater: Rater, *states: str) -> list[Any]:
        return [turn for turn in self.turns if turn.rater_id == rater.id and turn.state in states]

    def count(self, rater: Rater, state: str) -> int:
        return len(self.of(rater, state))

    def scores(self, turn: Any) -> dict[str, float | None]:
        """Give the criteria that a turn asks for, each with the rater's score so far."""
        every, own = self.item_of(turn).probabilities, turn.scores or {}
        return {name: own[name] for name in every if name in own} or dict.fromkeys(every)

    def rated_by(self, item: Item, criterion: str) -> set[str | None]:
        if item.generation_b_id is not None:
            return self._voted_by[item.id.battle_item_id, criterion]
        return self._rated_by[item.generation_id, criterion]

    def _could_rate(self, rater: Rater) -> list[tuple[Item, str]]:
        skipped = {self.item_of(turn).id for turn in self.of(rater, "skipped")}
        return [
            (item, criterion)
            for item in self.items.values()
            if (item.language or UNKNOWN) in rater.languages and item.id not in skipped
            for criterion in item.probabilities
            if rater.name not in self.rated_by(item, criterion)
        ]

    def open_to(self, rater: Rater) -> dict[ItemId, list[str]]:
        """Give the ids of the items that a rater may take, in order, with the criteria to ask."""
        found = defaultdict(list)
        for item, criterion in self._could_rate(rater):
            holders = self._holders[item.id]
            held = sum(criterion in asked for asked in holders.values())
            if rater.id not in holders and len(self.rated_by(item, criterion)) + held < item.wanted:
                found[item.id].append(criterion)
        return dict(found)

    def stuck(self) -> Counter[str]:
        """Count, by language, the ratings that no rater could give."""
        active = (rater for rater in self.raters if rater.token_hash)
        able = Counter((item.id, name) for one in active for item, name in self._could_rate(one))
        lacking: Counter[str] = Counter()
        for item in self.items.values():
            fewest = min(len(self.rated_by(item, c)) + able[item.id, c] for c in item.probabilities)
            lacking[item.language or UNKNOWN] += max(0, item.wanted - fewest)
        return +lacking

    def hand_out(self, rater: Rater, item_id: ItemId, criteria: list[str], state: str) -> None:
        """Give a rater a turn at an item. If they had one before, its code and draft stay."""
        for turn in self.turns:
            if turn.rater_id == rater.id and self.item_of(turn).id == item_id:
                draft = self.scores(turn)
                move(self._connection, turn, state, scores={c: draft.get(c) for c in criteria})
                return
        raters.add_turn(
            self._connection,
            **item_id._asdict(),
            rater_id=rater.id,
            code=f"r{secrets.token_hex(6)}",  # with a letter first, a spreadsheet keeps it as text
            state=state,
            changed_at=time.time(),
            scores=dict.fromkeys(criteria),
        )


def move(connection: Connection, turn: Any, state: str, **draft: object) -> None:
    raters.update_turn(connection, turn.id, state=state, changed_at=time.time(), **draft)
