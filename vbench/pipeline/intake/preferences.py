"""Merging a battle's preference, which is a judge's or a person's."""

from collections import Counter
from dataclasses import replace
from itertools import product

from vbench.domain.errors import InputError, Origin, quoted
from vbench.domain.records import Entry, Preference
from vbench.domain.schema import OVERALL
from vbench.pipeline.intake.battle_sides import Side
from vbench.pipeline.intake.counts import MergeCounts
from vbench.pipeline.intake.declarations import Declarations
from vbench.store.transfer.import_buffer import GenerationSlot, ImportBuffer, PreferenceKey

_TELL_APART = (
    "If they measure different things, name those in a criterion column. If they are of separate "
    "outputs, give those in output_a and output_b, or number them in sample_a and sample_b."
)


class PreferenceMerger:
    def __init__(
        self, buffer: ImportBuffer, declarations: Declarations, added: MergeCounts
    ) -> None:
        self._buffer, self._declarations, self._added = buffer, declarations, added
        # These are about the source that is being read.
        self._rows: dict[PreferenceKey, tuple[str | None, Origin]] = {}
        self._unnamed: Counter[tuple[PreferenceKey, str | None]] = Counter()
        self._is_seen = False

    def start_source(self, is_seen: bool) -> None:
        self._is_seen = is_seen
        self._rows.clear()
        self._unnamed.clear()

    def is_on_other_samples(self, entry: Entry, first: Side, second: Side) -> bool:
        """Whether an earlier import of this file took the row, when another sample was first."""
        given, buffer = entry.preference, self._buffer
        if not (self._is_seen and given and first.slot and second.slot):
            return False
        _, *pairs = product([first.slot, *first.others], [second.slot, *second.others])
        keys = (PreferenceKey.of(*pair, given) for pair in pairs)
        return any(k in buffer.preferences or buffer.unnamed_votes[k, given.winner] for k in keys)

    def check(
        self, entry: Entry, first: GenerationSlot | None, second: GenerationSlot | None
    ) -> None:
        """Refuse a winner that contradicts the same judge's, or the same rater's in this file."""
        given = entry.preference
        if not (given and first and second):
            return
        key = PreferenceKey.of(first, second, given)
        winner, origin = self._rows.get(key, (None, None))
        if given.judge and (stored := self._buffer.preferences.get(key)):
            winner = stored.winner
        if winner in (None, given.winner):
            return
        if given.judge:
            who = f"{given.judge} with prompt {given.judge_prompt}"
            fix = "Otherwise name a new version in judge_prompt."
        else:
            who = f"the rater {quoted(given.rater)}"
            fix = "If one corrects the other, keep only that one."
        said = f"{who} already gave this battle the winner {winner}"
        said += "" if given.criterion == OVERALL else f" for {given.criterion}"
        said += f" in row {origin.row}" if origin and origin.row else ""
        raise InputError(entry.origin, f"{said}, not {given.winner}", f"{_TELL_APART} {fix}")

    def add(self, entry: Entry, first: GenerationSlot, second: GenerationSlot) -> bool:
        """Add the row's preference, and say whether it was new."""
        if (given := entry.preference) is None:
            return False
        self._declarations.add_compared(given.criterion)
        key = PreferenceKey.of(first, second, given)
        if given.judge or given.rater:
            self._rows.setdefault(key, (given.winner, entry.origin))
            new = self._named(given, self._buffer.preferences.get(key))
        else:  # two nameless votes for one side are two people
            alike = key, given.winner
            self._unnamed[alike] += 1
            new = given if self._unnamed[alike] > self._buffer.unnamed_votes[alike] else None
        if new:
            self._added.preferences += 1
            self._added.superseded_votes += key in self._buffer.preferences
            self._buffer.add_preference(key, new)
        return new is not None

    def _named(self, given: Preference, stored: Preference | None) -> Preference | None:
        """Return the preference to store, or None if the study has it."""
        if stored is None:
            return given
        if given.judge or self._is_seen:
            return None  # an old file must not undo a correction that came after it
        chance = given.inclusion_probability
        # A round may have raised the chance that the file states.
        if chance is None or (self._buffer.has_battle_rounds and stored.inclusion_probability):
            chance = stored.inclusion_probability
        is_repeat = (given.winner, chance) == (stored.winner, stored.inclusion_probability)
        return None if is_repeat else replace(given, inclusion_probability=chance)
