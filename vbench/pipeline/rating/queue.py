"""A rater's queue. Nothing that leaves this module names a model or holds a verdict."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from vbench.domain.errors import VbenchError, listing
from vbench.domain.records import Context
from vbench.domain.sides import Side, blind_sides
from vbench.domain.study import StudyRecord
from vbench.domain.vocabulary import WINNERS
from vbench.pipeline.rating import recording
from vbench.pipeline.rating.turns import TurnTable, move
from vbench.pipeline.rating.voting import Ballot
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.rating import raters
from vbench.store.rating.raters import Rater
from vbench.store.results import verdicts
from vbench.text.anchors import title

Scores = Mapping[str, float | None]  # by criterion
_VOTES = {"a": "your vote for A", "b": "your vote for B", "tie": "your tie"}


@dataclass(frozen=True, slots=True)
class Card:
    """What a rater is shown, with their own draft."""

    code: str
    prompt: str
    output: str
    context: Context
    scores: Scores  # every criterion to rate
    failure_mode: str | None = None
    note: str | None = None
    sides: tuple[Side, Side] | None = None  # of a battle, whose `context` is what they share


@dataclass(frozen=True, slots=True)
class RaterState:
    study: StudyRecord
    card: Card | None
    continuous: Collection[str]  # the criteria that take fractions
    rated: int
    skipped: int
    left: int
    last: str | None  # what undo would take back, in words


def cards(connection: Connection, table: TurnTable, turns: list[Any]) -> list[Card]:
    items = [table.item_of(turn) for turn in turns]
    ids = {one for item in items for one in (item.generation_id, item.generation_b_id) if one}
    cases, found = verdicts.cases(connection, ids), []
    for turn, item in zip(turns, items, strict=True):
        (prompt, output, context), sides = cases[item.generation_id], None
        if item.generation_b_id is not None:
            context, sides = blind_sides((output, context), cases[item.generation_b_id][1:])
        draft = table.scores(turn), turn.failure_mode, turn.note
        found.append(Card(turn.code, prompt, output, context, *draft, sides))
    return found


class Queue:
    """One rater's steps. Each is a transaction, and does nothing if its card has closed."""

    def __init__(self, store: Store, rater: Rater) -> None:
        self._store, self.rater = store, rater

    @contextmanager
    def _step(self) -> Iterator[tuple[Connection, TurnTable]]:
        with self._store.writing() as connection:
            table = TurnTable(connection, self.rater.study_id)
            if self.rater.token_hash is None or self.rater not in table.raters:
                raise VbenchError("This link no longer works", "Ask for a new one.")
            yield connection, table

    def _open(self, table: TurnTable, code: str) -> list[Any]:
        return [turn for turn in table.of(self.rater, "open") if turn.code == code]

    def state(self) -> RaterState:
        """Give the rater's progress with their open card, opening the next one if none is."""
        rater = self.rater
        with self._step() as (connection, table):
            if not table.of(rater, "open") and (waiting := table.open_to(rater)):
                table.hand_out(rater, *next(iter(waiting.items())), "open")
                table = TurnTable(connection, rater.study_id)
            opened, ended = table.of(rater, "open"), table.of(rater, "rated", "skipped")
            return RaterState(
                study=table.study,
                card=next(iter(cards(connection, table, opened[-1:])), None),
                continuous=recording.continuous_criteria(connection, table.study),
                rated=table.count(rater, "rated"),
                skipped=table.count(rater, "skipped"),
                left=len({table.item_of(turn).id for turn in opened} | set(table.open_to(rater))),
                last=self._in_words(connection, table, ended[-1]) if ended else None,
            )

    def _in_words(self, connection: Connection, table: TurnTable, turn: Any) -> str:
        """Say what the rater did with a turn that has ended."""
        if turn.state == "skipped":
            return "the skip"
        if turn.battle_item_id:
            return _VOTES.get(Ballot(connection, table, turn).standing() or "", "your vote")
        standing = raters.ratings_by(connection, table.item_of(turn).generation_id, self.rater.name)
        newest = {one.criterion: f"{one.score:g}" for one in standing}
        given = [newest[name] for name in table.scores(turn) if name in newest]
        return f"your {listing(given, 4)}" if given else "the skip"

    def draft(
        self, code: str, failure_mode: str | None, note: str | None, scores: Scores | None = None
    ) -> None:
        """Keep what is filled in so far. It does not count until the card is rated."""
        with self._step() as (connection, table):
            for turn in self._open(table, code):
                kept = {c: (scores or {}).get(c, old) for c, old in table.scores(turn).items()}
                safe = recording.safe_note(note, table.study.settings.locale)
                move(connection, turn, "open", failure_mode=failure_mode, note=safe, scores=kept)

    def rate(
        self,
        code: str,
        scores: Scores | float,
        failure_mode: str | None = None,
        note: str | None = None,
    ) -> None:
        """Store a score for each of a card's criteria. A number will do for a card that has one."""
        with self._step() as (connection, table):
            recording.check_mode(table.study.settings, failure_mode)
            for turn in self._open(table, code):
                if turn.battle_item_id:
                    raise VbenchError("A battle takes no score", "Choose A, B or a tie.")
                asked = list(table.scores(turn))
                named = scores if isinstance(scores, Mapping) else {asked[0]: scores}
                given = _checked(connection, table.study, {c: named.get(c) for c in asked})
                item = table.item_of(turn)
                safe = recording.safe_note(note, table.study.settings.locale)
                ratings = recording.ratings_of(self.rater, item, given, failure_mode, safe)
                recording.record(connection, table, turn, ratings)

    def vote(self, code: str, winner: str, note: str | None = None) -> None:
        """Store which side of a battle is better: `a`, `b`, or neither with `tie`."""
        if winner not in WINNERS:
            raise VbenchError("That is not a vote", "Choose A, B or a tie.")
        with self._step() as (connection, table):
            for turn in self._open(table, code):
                if not turn.battle_item_id:
                    raise VbenchError("This item has only one output", "Give it a score.")
                safe = recording.safe_note(note, table.study.settings.locale)
                Ballot(connection, table, turn).cast(winner, safe)

    def skip(self, code: str) -> None:
        with self._step() as (connection, table):
            for turn in self._open(table, code):
                move(connection, turn, "skipped")

    def undo(self) -> None:
        """Open the last card again, as it was filled in. Its ratings stay, and no longer count."""
        with self._step() as (connection, table):
            for turn in table.of(self.rater, "rated", "skipped")[-1:]:
                if turn.state == "rated" and turn.battle_item_id:
                    Ballot(connection, table, turn).undo()
                elif turn.state == "rated":
                    item, asked = table.item_of(turn), table.scores(turn)
                    raters.retract(connection, item.generation_id, self.rater.name, asked)
                    studies.note_additions(connection, self.rater.study_id)
                move(connection, turn, "open")

    def bring_back_skipped(self) -> None:
        with self._step() as (connection, table):
            for turn in table.of(self.rater, "skipped"):
                move(connection, turn, "returned")


def _checked(connection: Connection, study: StudyRecord, scores: Scores) -> dict[str, float]:
    given = {name: score for name, score in scores.items() if score is not None}
    if lacking := [title(name) for name in scores if name not in given]:
        fix = "Give every score, or skip this item."
        raise VbenchError(f"There is no score yet for {listing(lacking)}", fix)
    continuous = recording.continuous_criteria(connection, study)
    for name, score in given.items():
        recording.check_score(study.settings.all_criteria[name], score, continuous)
    return given
