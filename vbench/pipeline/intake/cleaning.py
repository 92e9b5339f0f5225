"""Removing personal data from a row's texts. Nothing unscrubbed gets past this to be merged."""

import re
from dataclasses import dataclass, replace
from typing import Any

from vbench.domain.errors import VbenchError
from vbench.domain.records import Entry, Generation, Person, Prompt, Source, updated
from vbench.domain.vocabulary import PARTICULARS
from vbench.pipeline.intake.admission import Admission, is_a_contact
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.redactions import Redactions
from vbench.pipeline.intake.regrouping import is_sourced
from vbench.pipeline.intake.roster import as_letters
from vbench.pipeline.intake.row_texts import Removals, RowTexts
from vbench.store.database import Connection
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot
from vbench.text.personal import PLACEHOLDER, PersonalData, scrub

_LABELS = (*PARTICULARS, "language", "bucket")
_OF_A_KEY = ("answer", "pattern", "rivals", "answer_source")
_WITH_AN_ADDRESS = re.compile(r"arena_user_.*[.:]")  # Arena's raw logs name a voter by IP address


@dataclass(frozen=True, slots=True)
class CleanPrompt:
    """A prompt without its personal data, and what is needed to clean its results."""

    prompt: Prompt
    redaction_key: str | None  # the id under which its redactions are kept
    own_words: frozenset[str]
    lost: tuple[PersonalData, ...] = ()


class Cleaner:
    def __init__(
        self, keyring: Keyring, connection: Connection, study_id: int, buffer: ImportBuffer
    ) -> None:
        self.admission = Admission(keyring, connection, study_id, buffer)
        self.missed: dict[PromptSlot, tuple[PersonalData, ...]] = {}  # by an older scrubber
        self._keyring, self._buffer, self._roster = keyring, buffer, self.admission.roster
        self._redactions = Redactions(keyring, connection, study_id)
        self._removals = Removals(self._roster.names, self._redactions)
        self.removed = self._removals.counts
        self.kept = self.not_kept = 0  # rows of public sources
        self._lost: dict[str, tuple[PersonalData, ...]] = {}  # by scrubbed prompt, for its outputs
        # By the prompt and person as given, and by how often people have been regrouped.
        self._prompts: dict[tuple[Prompt, Person | None, int], CleanPrompt] = {}
        self._source: Source | None = None

    def start_source(self, source: Source) -> None:
        """Forget the prompts that are clean, since the last source may have added to them."""
        self._prompts.clear()
        self._source = source
        if source.is_public and (source.respondents or source.declined or source.undecided):
            raise _not_public(source)

    def clean(self, entry: Entry) -> Entry | None:
        """Return the row without its personal data, or None if it must be left out."""
        given = entry.prompt, entry.person, self._roster.regroupings
        clean = self._prompts.get(given)
        if clean is None:
            if (clean := self.clean_prompt(entry.prompt, entry.person)) is None:
                return None
            # With no id, whose redactions apply depends on the prompts merged so far.
            if entry.generation and (clean.prompt.key or not self._redactions.prompt_keys):
                self._prompts[given] = clean
        if clean.lost:
            self._lost[clean.prompt.key or clean.prompt.text or ""] = clean.lost
        if self._source and self._source.is_public:
            self.kept += bool(clean.prompt.is_public)
            self.not_kept += not clean.prompt.is_public
        return self._clean_results(entry, clean)

    def clean_prompt(self, given: Prompt, person: Person | None) -> CleanPrompt | None:
        if self._source and self._source.is_public:
            if person or given.participant:
                raise _not_public(self._source)
            given = replace(given, is_public=True)
        if (prompt := self.admission.admit(given, person)) is None:
            return None
        stored = self.admission.stored(prompt)
        if prompt.is_public and self._may_be_public(prompt, stored):
            key = prompt.key or self._redaction_key(prompt.text or "")
            text = prompt.text and self._redactions.apply(prompt.text, key)
            clean = CleanPrompt(updated(prompt, text=text), key, frozenset())
        else:
            labels = {name: self._removals.label(getattr(prompt, name)) for name in _LABELS}
            clean = self._scrubbed(updated(prompt, is_public=None, **labels), stored)
        return self._with_clean_context(clean, stored)

    def _may_be_public(self, prompt: Prompt, stored: PromptSlot | None) -> bool:
        """A prompt that is a participant's, or that has been scrubbed, stays so."""
        if stored is None or stored.record.is_public:
            return True
        old = stored.record
        if old.participant or prompt.key not in (None, old.key):
            return not old.participant
        self._buffer.load_results([stored])
        return not (old.removed or any(slot.record.output for slot in stored.all_generations()))

    def _scrubbed(self, prompt: Prompt, stored: PromptSlot | None) -> CleanPrompt:
        """Clean a prompt's text, also of what the turns before it give away."""
        raw, told = prompt.text, self._removals.found_in(prompt.system_prompt, prompt.history)
        if raw and stored and stored.record.is_public:
            old = stored.record
            if self._redactions.apply(raw, old.key).split() == (old.text or "").split():
                return CleanPrompt(updated(prompt, text=old.text), old.key, frozenset(), told)
        if not raw:
            return CleanPrompt(prompt, prompt.key, self._own_words(prompt, stored), told)
        scrubbed = scrub(raw, "", told) if told else scrub(raw)
        self._removals.count(raw, "", scrubbed)
        lost = tuple(dict.fromkeys((*told, *scrubbed.found))) if told else scrubbed.found
        if lost:
            prompt = replace(prompt, fingerprint=self._keyring.digest(raw))
        for item in lost:
            if item.kind == "name":  # an output that repeats it may come in another import
                self._roster.names.add_words(item.value, prompt.fingerprint)
        self._roster.recall_names(raw)
        own_words, text, kinds = self._own_words(prompt, stored), str(scrubbed.text), scrubbed.kinds
        if not is_sourced(prompt) and (left := self._removals.names(text, own_words)) != text:
            text, kinds = left, [*kinds, "name"]
            # With a placeholder it is from an export, and so not the text that was first given.
            if not PLACEHOLDER.search(raw):
                prompt = replace(prompt, fingerprint=self._keyring.digest(raw))
        key = prompt.key or self._redaction_key(text)
        every_kind = [*(prompt.removed or ()), *kinds, *(item.kind for item in told)]
        removed = tuple(dict.fromkeys(every_kind)) or None
        prompt = updated(prompt, text=self._redactions.apply(text, key), removed=removed)
        clean = CleanPrompt(prompt, key, own_words, lost)
        if stored and stored.record.text:
            return self._as_stored(clean, stored, raw, told)
        return clean

    def _with_clean_context(self, clean: CleanPrompt, stored: PromptSlot | None) -> CleanPrompt:
        """Clean what judges and raters see beside a prompt, and its slice fields."""
        prompt = clean.prompt
        given = prompt.system_prompt, prompt.history, prompt.reference, prompt.rubric, prompt.fields
        if not any(given):
            return clean
        texts = self._texts(clean, stored, clean.lost)
        prompt = replace(
            prompt,
            system_prompt=texts.alone(prompt.system_prompt),
            history=texts.history(prompt.history),
            reference=texts.reply(prompt.reference),
            rubric=texts.reply(prompt.rubric),
            fields=texts.fields(prompt.fields),
        )
        return replace(clean, prompt=prompt, lost=texts.lost)

    def _texts(
        self, clean: CleanPrompt, stored: PromptSlot | None, lost: tuple[PersonalData, ...]
    ) -> RowTexts:
        prompt = clean.prompt
        return RowTexts(
            self._removals,
            prompt=prompt.text or (stored and stored.record.text) or "",
            lost=lost,
            own_words=None if is_sourced(stored.record if stored else prompt) else clean.own_words,
            redaction_key=clean.redaction_key,
            is_public=bool(prompt.is_public),
        )

    def _own_words(self, prompt: Prompt, stored: PromptSlot | None) -> frozenset[str]:
        record = stored.record if stored else prompt
        return self._roster.own_words(
            prompt.participant or record.participant, record.fingerprint or prompt.fingerprint
        )

    def _redaction_key(self, text: str) -> str | None:
        """Find the stored prompt that this text becomes under that prompt's redactions."""
        for key in reversed(self._redactions.prompt_keys):
            slot = self._buffer.prompts.get(key)
            if slot and slot.record.text == self._redactions.apply(text, key):
                return key
        return None

    def _as_stored(
        self, clean: CleanPrompt, stored: PromptSlot, raw: str, told: tuple[PersonalData, ...]
    ) -> CleanPrompt:
        """Give a prompt the text that the study has of it, which may have lost more or less."""
        prompt, key, old = clean.prompt, clean.redaction_key, stored.record
        rescrubbed = scrub(old.text or "", "", told)
        if old.is_public:
            return clean
        if prompt.key == old.key:
            renewed = self._roster.names.remove(str(rescrubbed.text), clean.own_words)
            is_same = prompt.text in (old.text, renewed) or (
                old.fingerprint and old.fingerprint == self._keyring.digest(raw)
            )
            if not is_same:
                return clean
        elif prompt.has_own_key and old.participant and not old.has_own_key:
            # A table with ids of its own has a participant's prompt, which came without one.
            prompt = replace(prompt, participant=old.participant, sender=old.sender)
            self._buffer.load_results([stored])
            if not stored.generations and old.key not in self._redactions.prompt_keys:
                self._buffer.rename(stored, prompt.key or "")
        elif not prompt.key and old.key in self._redactions.prompt_keys:
            key = old.key
        if clean.lost and not is_sourced(old) and rescrubbed.found:
            self.missed[stored] = rescrubbed.found
        fingerprint = old.fingerprint or (prompt.fingerprint if told else None)
        prompt = updated(prompt, text=old.text, fingerprint=fingerprint, removed=old.removed)
        return replace(clean, prompt=prompt, redaction_key=key)

    def _clean_results(self, entry: Entry, clean: CleanPrompt) -> Entry:
        prompt, generation = clean.prompt, entry.generation
        stored = self._buffer.prompts.get(prompt.key or "")
        texts = self._texts(clean, stored, ())
        texts.lost = self._lost.get(prompt.key or texts.prompt, ())
        for name in _OF_A_KEY:
            given = getattr(prompt, name)
            # A bare number is a sum's answer, however much it looks like a phone number.
            if given and not (
                name in ("answer", "pattern") and given.isdecimal() and not texts.lost
            ):
                prompt = updated(prompt, **{name: texts.reply(given)})
        unscrubbed = unscrubbed_opponent = None
        opponent, preference = entry.opponent, entry.preference
        if generation:
            slots = [stored] if stored else self._buffer.prompts_by_text.get(texts.prompt, [])
            if not stored and (prompt.key or prompt.participant):  # this is a second prompt
                slots = [slot for slot in slots if not slot.record.is_public]
            # An output is cleaned alike in all its battles, whatever its opponent gives away.
            theirs = replace(texts) if opponent else texts
            generation, unscrubbed = self._clean_generation(generation, slots, clean, texts)
            if opponent:
                opponent, unscrubbed_opponent = self._clean_generation(
                    opponent, slots, clean, theirs
                )
                texts.lost = tuple(dict.fromkeys((*texts.lost, *theirs.lost)))
        if preference:
            reasoning, rater = texts.reply(preference.reasoning), self._rater(preference.rater)
            preference = updated(preference, reasoning=reasoning, rater=rater)
        verdicts = [updated(one, reasoning=texts.reply(one.reasoning)) for one in entry.verdicts]
        ratings = [
            updated(one, note=texts.reply(one.note), rater=self._rater(one.rater))
            for one in entry.ratings
        ]
        return updated(
            entry,
            prompt=prompt,
            generation=generation,
            verdicts=tuple(verdicts),
            ratings=tuple(ratings),
            opponent=opponent,
            preference=preference,
            unscrubbed_output=unscrubbed,
            unscrubbed_opponent=unscrubbed_opponent,
        )

    def _clean_generation(
        self, given: Generation, prompts: list[PromptSlot], clean: CleanPrompt, texts: RowTexts
    ) -> tuple[Generation, str | None]:
        """Return it cleaned, and its output as given if that held personal data.

        What vbench generated is stored as the model wrote it, and is kept so to match its row.
        """
        stored = [
            s.record for one in prompts for s in self._buffer.generations_of(one, given.model)
        ]
        changes: dict[str, Any] = {}
        if given.history:  # first, since the output may repeat what it gives away
            changes["history"] = texts.history(given.history)
        outputs, names = [record.output for record in stored], self._roster.names
        output, reasoning, unscrubbed = given.output, given.model_reasoning, None
        if output not in outputs:
            output = texts.reply(output)
            unscrubbed = given.output if output != given.output else None
            # A stored output may still have what only this import shows to be private.
            if outputs and (names.new or clean.lost or any(s.record.is_public for s in prompts)):
                for earlier in filter(None, outputs):
                    left = scrub(earlier, texts.prompt, texts.lost).text if texts.lost else earlier
                    if names.remove(str(left), clean.own_words) == output:
                        output = earlier
        if reasoning and all(reasoning != record.model_reasoning for record in stored):
            changes["model_reasoning"] = texts.reply(reasoning)
        system = given.system_prompt
        if system and not texts.is_public and all(system != one.system_prompt for one in stored):
            changes["system_prompt"] = self._removals.label(system)
        if given.fields:
            changes["fields"] = texts.fields(given.fields)
        return updated(given, output=output, **changes), unscrubbed

    def _rater(self, rater: str | None) -> str | None:
        if rater and (_WITH_AN_ADDRESS.match(rater) or is_a_contact(rater)):
            return f"R-{as_letters(self._keyring.digest(rater.casefold()))}"
        return rater


def _not_public(source: Source) -> VbenchError:
    return VbenchError(
        f"{source.name} names participants, so it cannot be kept as public text",
        "Import it without --public, and it will be scrubbed. If that column names no people, "
        "give it another role with --column.",
    )
