"""Deciding who a row is from, and whether it may be in the study."""

import re
from collections import Counter
from contextlib import suppress
from itertools import chain

from vbench.domain.errors import VbenchError
from vbench.domain.records import Person, Prompt, Source, updated
from vbench.pipeline.intake.comparing import same_history
from vbench.pipeline.intake.exclusions import Exclusions
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.regrouping import is_sourced, reassign
from vbench.pipeline.intake.roster import DECLINED, LEFT_OUT, WITHDRAWN, Roster, as_letters
from vbench.store.database import Connection
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot
from vbench.text.personal import scrub

# Too few digits for a number. A large import has so many such ids that scrubbing them would show.
_PLAIN_ID = re.compile(r"[a-z_]{0,12}[0-9]{1,6}|battle-[a-p]{16}")


def is_a_contact(identifier: str) -> bool:
    """Whether an id is an address or a phone number, the only kinds of id that are replaced.

    Users join on their ids, and `qid0000012` has a voter ID's form.
    """
    if _PLAIN_ID.fullmatch(identifier):
        return False
    return bool({"email", "upi", "phone"} & set(scrub(identifier).kinds))


class Admission:
    def __init__(
        self, keyring: Keyring, connection: Connection, study_id: int, buffer: ImportBuffer
    ) -> None:
        self.roster = Roster(keyring, connection, study_id)
        self.exclusions = Exclusions(keyring, connection, study_id, self.roster)
        self.left_out: Counter[str] = Counter()  # rows, by the roster's reason
        self.moved: dict[str, str] = {}  # stored pseudonyms, with those that they have become
        self._keyring, self._buffer = keyring, buffer
        self._regroupings = self.roster.regroupings

    def learn(self, source: Source) -> None:
        """Note who a source names. Do so for all sources before admitting any row."""
        roster = self.roster
        for name in source.members:
            roster.names.add_full_name(name)
        for person in source.respondents:
            roster.add(person)
        for person in source.undecided:
            roster.add_undecided(person)
        roster.keep_out(list(map(roster.add, source.declined)), DECLINED)
        roster.keep_out(list(map(roster.add, source.left_out)), LEFT_OUT)
        self.exclusions.add_texts(*source.declined_texts)

    def regroup(self) -> None:
        """Give stored prompts their new participant, so that this import's rows find them."""
        if self._regroupings != self.roster.regroupings:
            self._regroupings = self.roster.regroupings
            self.moved |= reassign(self._buffer, self.roster)

    def study_key(self, key: str | None, *, is_public: bool = False) -> str | None:
        """Give the id by which the study knows the prompt that a file calls `key`."""
        buffer = self._buffer
        if not key or ((slot := buffer.prompts.get(key)) and slot.record.is_public):
            return key
        if is_a_contact(key):
            hidden = f"q-{as_letters(self._keyring.digest(key))}"
            if not is_public or hidden in buffer.prompts or hidden in self.exclusions.keys:
                key = hidden
        return buffer.renamed.get(key, key)

    def admit(self, prompt: Prompt, person: Person | None) -> Prompt | None:
        """Return the prompt with the study's ids and pseudonyms, or None if it must stay out."""
        participant, sender, is_public = prompt.participant, prompt.sender, bool(prompt.is_public)
        key = self.study_key(prompt.key, is_public=is_public)
        follows = self.study_key(prompt.follows, is_public=is_public)
        if who := self.roster.add(person) if person else sender or participant:
            self.regroup()
            participant = self.roster.participant(who)
            sender = who if person and person.may_be_known else sender
        prompt = updated(prompt, key=key, follows=follows, participant=participant, sender=sender)
        if reason := self._reason_out(prompt, who):
            self.left_out[reason] += 1
            return None
        return prompt

    def stored(self, prompt: Prompt) -> PromptSlot | None:
        """Find the prompt with this id or, failing that, one that was given with this very text."""
        buffer, text = self._buffer, prompt.text
        if prompt.key in buffer.prompts or not text:
            return buffer.prompts.get(prompt.key or "")
        twins = buffer.prompts_by_text.get(text, [])
        if buffer.prompts_by_fingerprint:
            with suppress(VbenchError):  # with no key, only a row that needs one is refused
                twins = buffer.prompts_by_fingerprint.get(self._keyring.digest(text), []) + twins
        twins = [
            slot
            for slot in twins
            if prompt.participant in (None, slot.record.participant) or not slot.record.participant
        ]
        if prompt.key or prompt.participant:  # a second prompt must not get its unscrubbed text
            twins = [slot for slot in twins if not slot.record.is_public]
        alike = [slot for slot in twins if same_history(slot.record.history, prompt.history)]
        twins = alike if alike or prompt.history else twins
        staying = (slot for slot in twins if not self.exclusions.reason(slot.record))
        return next(chain(staying, twins), None)

    def knows(self, prompt: Prompt) -> bool:
        """Whether the study has this prompt, or keeps it out."""
        return bool(self.stored(prompt)) or self.exclusions.has_words(prompt)

    def _reason_out(self, prompt: Prompt, who: str | None) -> str | None:
        roster, exclusions = self.roster, self.exclusions
        if reason := who and roster.reason_out(who):
            own_words = roster.own_words(prompt.participant, prompt.fingerprint)
            scrubbed = roster.names.remove(str(scrub(prompt.text or "").text), own_words)
            exclusions.add_texts(prompt.text, scrubbed)
            self._keep_key_out(prompt, scrubbed)
            return reason
        if prompt.key in exclusions.keys:
            return WITHDRAWN
        if who or (is_sourced(prompt) and not prompt.is_public):
            return None
        stored = self.stored(prompt)
        if (stored and stored.record.participant) or not exclusions.has_words(prompt):
            return None
        self._keep_key_out(prompt, prompt.text)
        return WITHDRAWN

    def _keep_key_out(self, prompt: Prompt, scrubbed: str | None) -> None:
        """Exclude its id, unless that is another's, so that rows without the text stay out too."""
        slot = self._buffer.prompts.get(prompt.key or "")
        stored = slot.record if slot else Prompt()
        if prompt.key and not stored.participant and stored.text in (None, prompt.text, scrubbed):
            self.exclusions.add_key(prompt.key)
