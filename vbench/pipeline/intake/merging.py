"""Merging a source's rows into a study: a row adds, fills gaps or repeats. It never overwrites."""

from dataclasses import replace
from itertools import count
from typing import Any

from vbench.domain.config import PROVIDER_SETTINGS, Config
from vbench.domain.errors import InputError, quoted
from vbench.domain.records import Entry, Fields, Generation, History, Prompt, Source, updated
from vbench.domain.vocabulary import PARTICULARS
from vbench.pipeline.intake import comparing
from vbench.pipeline.intake.battle_sides import Side, first_side, match_side
from vbench.pipeline.intake.comparing import differing_fields, same_history
from vbench.pipeline.intake.counts import MergeCounts
from vbench.pipeline.intake.declarations import Declarations
from vbench.pipeline.intake.late_outputs import is_from_battles, make_room
from vbench.pipeline.intake.preferences import PreferenceMerger
from vbench.pipeline.intake.redactions import REDACTED
from vbench.pipeline.intake.scores import ScoreMerger
from vbench.pipeline.intake.slice_fields import FieldPlacer
from vbench.store.transfer.import_buffer import GenerationSlot, ImportBuffer, PromptSlot
from vbench.text.labels import counted
from vbench.text.locales import load_locale
from vbench.text.names import folded

_FREE_LABELS = ("state", "age_band", "fluency")
_NUMBER_THEM = "If they are separate samples, number them in a sample column."
_Gaps = dict[str, Any]


def _who(given: Generation, prompt: PromptSlot) -> str:
    return f"{quoted(given.model)} on prompt {quoted(prompt.record.key)}"


def _is_blanked(history: History | None) -> bool:
    """Whether a withdrawal has taken all its words, so that any other would fit it."""
    return all(turn.content == REDACTED for turn in history or ())


def _has_instead(stored: Prompt | Generation, given: Prompt | Generation, clash: str) -> str:
    if clash == "history":
        return "another history"
    old, new = getattr(stored, clash), getattr(given, clash)
    if clash == "fields":
        clash = differing_fields(old, new)[0]
        old, new = dict(old)[clash], dict(new)[clash]
    return f"the {clash} {quoted(old)}, not {quoted(new)}"


class Merger:
    def __init__(self, buffer: ImportBuffer, declarations: Declarations, retired: set[str]) -> None:
        """`retired` are the ids of withdrawn prompts, which no new one may take."""
        self.added = MergeCounts()
        self.unscrubbed: dict[GenerationSlot, str] = {}
        self.overrides: dict[GenerationSlot, str] = {}
        self.fields = FieldPlacer(buffer, declarations)
        # What the rows named, new or not.
        self.prompts: set[PromptSlot] = set()
        self.has_generations = self.has_outputs = False
        self._scores = ScoreMerger(buffer, declarations, self.added)
        self._preferences = PreferenceMerger(buffer, declarations, self.added)
        self._guessed = 0  # battles that could mean another sample
        self._displaced = 0  # samples of battles that made way for another output
        self._configs: dict[str, set[Config]] = {}  # each model's, before this source's battles
        self._retired = retired
        self._keys = (f"q-{number:05}" for number in count(len(buffer.prompts) + 1))
        self._buffer = buffer
        self._locale = load_locale(declarations.settings.locale)
        self._spellings: dict[tuple[str, str], str] = {}
        for slot in buffer.prompts.values():
            slot.record = self._respelt(slot.record)
        # Outputs that only a blank cell beside a score vouches for. Real text replaces them.
        self._assumed_empty: set[GenerationSlot] = set()
        self._seen_source = False

    def start_source(self, source: Source) -> None:
        self._seen_source = self._buffer.note_source(source.digest)
        self._scores.start_source(source, self._seen_source)
        self._preferences.start_source(self._seen_source)
        self._configs.clear()
        self.fields.start_source(source)

    def notes(self) -> list[str]:
        guessed = (
            f"{counted(self._guessed, 'row')} of battles gave no text for a model with several "
            "samples, so its first was taken. To name another, add sample_a and sample_b."
        )
        displaced = (
            f"{counted(self._displaced, 'output')} differed from the one in the study's battles, "
            "which is kept as another sample."
        )
        own = ((guessed, self._guessed), (displaced, self._displaced))
        return self.fields.notes + [note for note, count in own if count]

    def merge(self, entry: Entry) -> None:
        """Check the whole row, then apply it, so that a bad row leaves nothing behind."""
        entry = updated(entry, prompt=self._respelt(entry.prompt))
        if entry.opponent:
            self._merge_battle(entry)
            return
        if (own := entry.generation) and own.fields:
            own = updated(own, fields=self._respelt_fields(own.fields))
            entry = updated(entry, generation=own)
        if has_fields := entry.prompt.fields or (entry.generation and entry.generation.fields):
            entry = self._with_fields_placed(entry)
        if entry.prompt.history:
            entry = self._with_history_placed(entry)
        prompt, prompt_gaps = self._match_prompt(entry)
        if prompt and self._buffer.has_preferences:
            entry = self._with_room(entry, prompt)
        generation, gaps = self._match_generation(entry, prompt)
        self._scores.check(entry, generation)

        is_new = prompt is None
        prompt = self._apply_prompt(entry, prompt, prompt_gaps)
        if entry.generation is not None:
            if generation is None:
                generation, is_new = self._add_generation(entry, entry.generation, prompt), True
            elif gaps:
                generation.record, generation.changed = replace(generation.record, **gaps), True
            if entry.generation.output:
                self._assumed_empty.discard(generation)
                generation.is_listed = True
            self.has_generations = True
            self.has_outputs = self.has_outputs or bool(generation.record.output)
            is_new |= self._scores.add(entry, generation)
            if entry.unscrubbed_output:
                self.unscrubbed[generation] = entry.unscrubbed_output
            if entry.check_override:
                self.overrides[generation] = entry.check_override
        if has_fields:
            self.fields.add(entry, generation)
        if not is_new:
            self._count_known_row(has_filled=bool(prompt_gaps or gaps))

    def _count_known_row(self, *, has_filled: bool) -> None:
        if has_filled:
            self.added.filled += 1
        else:
            self.added.repeats += 1

    def _apply_prompt(self, entry: Entry, prompt: PromptSlot | None, gaps: _Gaps) -> PromptSlot:
        if prompt is None:
            prompt = self._add_prompt(entry.prompt)
        elif gaps:
            removed = dict.fromkeys((prompt.record.removed or ()) + (entry.prompt.removed or ()))
            self._buffer.fill(prompt, removed=tuple(removed) or None, **gaps)
        self.prompts.add(prompt)
        # A prompt is a chat's only for as long as no form has it too.
        is_from_a_form = entry.person and not entry.prompt.sender and entry.generation is None
        if "participant" in gaps or (is_from_a_form and prompt.record.sender):
            prompt.update(sender=entry.prompt.sender)
        return prompt

    def _merge_battle(self, entry: Entry) -> None:
        entry = self._with_sides_placed(entry)
        prompt, prompt_gaps = self._match_prompt(entry)
        sides = [self._match_side(entry, given, prompt) for given in entry.generations]
        if self._preferences.is_on_other_samples(entry, *sides):
            self._count_known_row(has_filled=False)
            return
        self._preferences.check(entry, sides[0].slot, sides[1].slot)

        prompt = self._apply_prompt(entry, prompt, prompt_gaps)
        first, second = (
            self._apply_side(entry, side, prompt, unscrubbed)
            for side, unscrubbed in zip(
                sides, (entry.unscrubbed_output, entry.unscrubbed_opponent), strict=True
            )
        )
        if entry.prompt.fields:
            self.fields.add(entry, None)
        self._guessed += bool(sides[0].others or sides[1].others)
        if not self._preferences.add(entry, first, second) and all(side.slot for side in sides):
            self._count_known_row(has_filled=bool(prompt_gaps or sides[0].gaps or sides[1].gaps))

    def _match_side(self, entry: Entry, given: Generation, prompt: PromptSlot | None) -> Side:
        if given.model not in self._configs:
            self._configs[given.model] = set(self._buffer.configs(given.model))
        if prompt and (siblings := self._buffer.generations_of(prompt, given.model)):
            return match_side(siblings, given, entry.origin)
        return first_side(given, self._configs[given.model])

    def _with_room(self, entry: Entry, prompt: PromptSlot) -> Entry:
        """Let the samples that battles added make way for a row's own output."""
        given = entry.generation
        siblings = self._buffer.generations_of(prompt, given.model) if given else ()
        if not (given and given.output and any(map(is_from_battles, siblings))):
            return entry
        given, has_moved = make_room(siblings, given, self._buffer)
        self._displaced += has_moved
        return updated(entry, generation=given)

    def _with_sides_placed(self, entry: Entry) -> Entry:
        """Give both outputs of a battle the fields and history that the study keeps with those."""
        assert entry.generation and entry.opponent
        if entry.prompt.fields:
            second = self.fields.placed(replace(entry, generation=entry.opponent)).generation
            entry = updated(self.fields.placed(entry), opponent=second)
        history, slot = entry.prompt.history, self._buffer.prompts.get(entry.prompt.key or "")
        if not (history and slot) or same_history(slot.record.history, history):
            return entry
        if not (slot.record.follows or same_history(slot.record.history, history, but="assistant")):
            return entry
        first, second = (updated(one, history=one.history or history) for one in entry.generations)
        prompt = replace(entry.prompt, history=None)
        return replace(entry, prompt=prompt, generation=first, opponent=second)

    def _apply_side(
        self, entry: Entry, side: Side, prompt: PromptSlot, unscrubbed: str | None
    ) -> GenerationSlot:
        slot = side.slot or self._add_generation(entry, side.record, prompt)
        if side.gaps:
            slot.record, slot.changed = replace(slot.record, **side.gaps), True
        if unscrubbed:
            self.unscrubbed[slot] = unscrubbed
        self.has_generations = True
        self.has_outputs = self.has_outputs or bool(slot.record.output)
        return slot

    def _with_fields_placed(self, entry: Entry) -> Entry:
        """A field is not a prompt's if a further generation of that prompt has another value."""
        entry = self.fields.placed(entry)
        given, generation = entry.prompt, entry.generation
        if not (generation and given.fields):
            return entry
        slots = self._candidates(entry)
        if len(slots) != 1 or not (names := differing_fields(slots[0].record.fields, given.fields)):
            return entry
        if known := self._match_generation(entry, slots[0])[0] if given.key else None:
            is_new = not any(self.fields.has_value(known, name) for name in names)
        else:  # with no id, the same model's second answer may be to a second prompt
            siblings = [] if given.key else self._buffer.generations_of(slots[0], generation.model)
            is_new = not any(self.fields.has_value(one, n) for one in siblings for n in names)
        is_alike = not comparing.gaps(slots[0].record, replace(given, fields=None))[1]
        if is_new and is_alike and self.fields.move_to_generations(names):
            return self.fields.placed(entry)
        return entry

    def _with_history_placed(self, entry: Entry) -> Entry:
        """Under one id, a history that differs only in the earlier answers is that model's own."""
        given, generation = entry.prompt, entry.generation
        slot = self._buffer.prompts.get(given.key or "")
        if not (slot and generation) or same_history(slot.record.history, given.history):
            return entry
        follows = slot.record.follows  # then every model has its own history
        if not (follows or same_history(slot.record.history, given.history, but="assistant")):
            return entry
        own = replace(
            entry,
            prompt=replace(given, history=None),
            generation=replace(generation, history=generation.history or given.history),
        )
        return entry if "history" in self._match_generation(own, slot)[1] else own

    def _respelt(self, prompt: Prompt) -> Prompt:
        """Spell labels that differ only in case as the first of them was spelt."""
        for name in _FREE_LABELS:
            if value := getattr(prompt, name):
                if (name, value) not in self._spellings:
                    usual = self._locale.region(value) if name == "state" else value
                    first = self._spellings.setdefault((name, folded(usual)), usual)
                    self._spellings[name, value] = first
                if self._spellings[name, value] != value:
                    prompt = updated(prompt, **{name: self._spellings[name, value]})
        if prompt.fields:
            prompt = updated(prompt, fields=self._respelt_fields(prompt.fields))
        return prompt

    def _respelt_fields(self, fields: Fields) -> Fields:
        first = self._spellings.setdefault
        return tuple((name, first((name, folded(value)), value)) for name, value in fields)

    def _candidates(self, entry: Entry) -> list[PromptSlot]:
        """List the prompts that a row may mean, by its id or else by its text and history."""
        given = entry.prompt
        if given.key is not None:
            return [slot] if (slot := self._buffer.prompts.get(given.key)) else []
        twins = [
            slot
            for slot in self._buffer.prompts_by_text.get(given.text or "", ())
            if not (slot.record.participant if given.is_public else None)
            and not (given.participant and slot.record.is_public)
        ]
        found = [slot for slot in twins if slot.record.history == given.history] or [
            slot
            for slot in twins
            if same_history(slot.record.history, given.history)
            and (self._seen_source or not _is_blanked(slot.record.history))
        ]
        if found or not twins:
            return found
        if given.history:  # a file that was imported before may then have had its history unread
            return [slot for slot in twins if self._seen_source and not slot.record.history]
        return twins if entry.generation and not entry.generation.output else []

    def _match_prompt(self, entry: Entry) -> tuple[PromptSlot | None, _Gaps]:
        given = entry.prompt
        if given.key is not None:
            slot = self._buffer.prompts.get(given.key)
            if slot is None:
                return None, {}
            gaps, clash = comparing.gaps(slot.record, given)
            fix = "Correct one of them, or give a different prompt its own prompt_id."
            if given.participant and slot.record.is_public:
                cause = f"prompt {quoted(given.key)} is public text, and so has no participant"
                raise InputError(entry.origin, cause, fix)
            if clash == "fields":
                fix += (
                    " If the column means something else here, or differs between generations, "
                    "import all its files at once under another name, with the role slice:NAME."
                )
            if clash:
                has = _has_instead(slot.record, given, clash)
                raise InputError(entry.origin, f"prompt {quoted(given.key)} already has {has}", fix)
            return slot, gaps
        # Without an id, the same words from another participant or state are another prompt.
        compared = [(slot, *comparing.gaps(slot.record, given)) for slot in self._candidates(entry)]
        matches = [(slot, gaps) for slot, gaps, clash in compared if not clash]
        if not matches and entry.person and entry.generation is None:
            # They sent the form again, with other particulars.
            matches = [
                (slot, {})
                for slot, _, clash in compared
                if clash in PARTICULARS and slot.record.participant == given.participant
            ]
        if len(matches) > 1 and entry.generation is None:
            return matches[0][0], {}
        if len(matches) > 1:
            raise InputError(
                entry.origin,
                f"{len(matches)} prompts have the text {quoted(given.text)}",
                "Say which one is meant in a prompt_id column.",
            )
        return matches[0] if matches else (None, {})

    def _match_generation(
        self, entry: Entry, prompt: PromptSlot | None
    ) -> tuple[GenerationSlot | None, _Gaps]:
        given = entry.generation
        if given is None or prompt is None:
            return None, {}
        if not (siblings := self._buffer.generations_of(prompt, given.model)):
            return None, {}
        if given.output == "" and (entry.verdicts or entry.ratings):
            given = replace(given, output=None)
        any_temperature = given.temperature is None and not entry.states_temperature
        own_system = entry.prompt.system_prompt
        matches = [
            slot
            for slot in siblings
            if given.sample in (None, slot.record.sample)
            and (given.temperature == slot.record.temperature or any_temperature)
            and given.max_tokens in (None, slot.record.max_tokens)
            and given.system_prompt in (None, slot.record.system_prompt)
            and (
                given.system_prompt
                or not own_system
                or slot.record.system_prompt in (None, own_system)
            )
            and all(getattr(given, n) in (None, getattr(slot.record, n)) for n in PROVIDER_SETTINGS)
            and (given.config == slot.record.config or not entry.states_config)
        ]
        if len(matches) > 1:
            matches = self._narrowed(matches, given)
        if len(matches) > 1 and self._seen_source:  # battles have added samples since
            matches = [s for s in matches if not s.is_only_compared] or matches
        if not matches:
            return None, {}
        if len(matches) > 1:
            raise InputError(
                entry.origin,
                f"{_who(given, prompt)} has {len(matches)} generations that this row could mean",
                "Say which one in a sample, temperature, max_tokens or system_prompt column.",
            )
        slot = matches[0]
        assumed = given.output and slot in self._assumed_empty
        stored = replace(slot.record, output=None) if assumed else slot.record
        gaps, clash = comparing.gaps(stored, given)
        if clash and given.config != slot.record.config:
            return None, {}  # another answer, with the provider's default for some setting
        if clash:
            has = (
                _has_instead(stored, given, clash) if clash == "fields" else f"a different {clash}"
            )
            raise InputError(entry.origin, f"{_who(given, prompt)} already has {has}", _NUMBER_THEM)
        return slot, gaps

    @staticmethod
    def _narrowed(matches: list[GenerationSlot], given: Generation) -> list[GenerationSlot]:
        """Of several candidates, prefer the row's own settings, then its own output."""
        matches = [s for s in matches if s.record.temperature == given.temperature] or matches
        if given.output is not None or given.max_tokens is not None:  # else it could be any
            matches = [s for s in matches if s.record.config == given.config] or matches
        if given.output is None:
            return matches
        agreeing = [slot for slot in matches if not comparing.gaps(slot.record, given)[1]]
        other_config = matches[0].record.config != given.config
        return agreeing if agreeing or other_config else matches

    def _add_prompt(self, given: Prompt) -> PromptSlot:
        key = given.key
        if key is None:
            # Numbered, not hashed: a hash of the text would outlive a redaction of it.
            taken = self._buffer.prompts, self._retired, self._buffer.renamed
            key = next(key for key in self._keys if all(key not in keys for keys in taken))
        self.added.prompts += 1
        return self._buffer.add_prompt(PromptSlot(updated(given, key=key)))

    def _add_generation(
        self, entry: Entry, given: Generation, prompt: PromptSlot
    ) -> GenerationSlot:
        slot = GenerationSlot(prompt, updated(given, sample=given.sample or 0))
        if given.output == "" and (entry.verdicts or entry.ratings):
            self._assumed_empty.add(slot)
        self.added.generations += 1
        return self._buffer.add_generation(slot)
