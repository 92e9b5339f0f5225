"""Keeping the prompts of people who withdrew or refused out of a study, whenever they come."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

from vbench.domain.errors import VbenchError
from vbench.domain.records import Prompt
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.redactions import REDACTED
from vbench.pipeline.intake.roster import WITHDRAWN, Roster
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.privacy import conversations, erasing, people
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot
from vbench.text.names import folded
from vbench.text.personal import scrub


class Exclusions:
    """The ids and keyed hashes of such prompts, by which a row with no participant is known."""

    def __init__(
        self, keyring: Keyring, connection: Connection, study_id: int, roster: Roster
    ) -> None:
        self._keyring, self._connection, self._study_id = keyring, connection, study_id
        self._roster = roster
        self.keys = people.withdrawn(connection, study_id, "prompt")
        self._texts = people.withdrawn(connection, study_id, "text")
        self.erased: Counter[tuple[str, str | None]] = Counter()  # by reason and participant
        self.stale = Counter[str]()  # pins and saved views that went with a tag or a theme
        self.quoting = 0  # other people's prompts, whose conversations lost turns
        self.has_erased = False

    def _digests(self, text: str | None) -> set[str]:
        """Its fingerprint, and a hash that ignores case and spacing."""
        if not text:
            return set()
        normalised = " ".join(folded(text).split())
        return {self._keyring.digest(text), self._keyring.digest(f"text {normalised}")}

    def add_texts(self, *texts: str | None, fingerprint: str | None = None) -> None:
        digests = {fingerprint} if fingerprint else set()
        new = digests.union(*map(self._digests, texts)) - self._texts
        people.add_withdrawn(self._connection, self._study_id, "text", sorted(new))
        self._texts |= new

    def add_key(self, key: str) -> None:
        if key not in self.keys:
            people.add_withdrawn(self._connection, self._study_id, "prompt", [key])
            self.keys.add(key)

    def has_text(self, text: str | None) -> bool:
        return bool(self._texts) and not self._texts.isdisjoint(self._digests(text))

    def has_words(self, prompt: Prompt) -> bool:
        """Whether it has such a text. A public one is also tried as it would be scrubbed."""
        if not (self._texts and prompt.text):
            return False
        return self.has_text(prompt.text) or (
            bool(prompt.is_public) and self.has_text(str(scrub(prompt.text).text))
        )

    def reason(self, prompt: Prompt) -> str | None:
        """Why its author is kept out, if they are. A stored voice note has an author too."""
        who = prompt.sender or prompt.participant
        return self._roster.reason_out(who) if who else None

    def erase(self, buffer: ImportBuffer) -> list[PromptSlot]:
        """Erase what the saved buffer holds of such people, and return those prompts."""
        slots = buffer.prompts.values()
        reasons = {slot: reason for slot in slots if (reason := self.reason(slot.record))}
        with suppress(VbenchError):  # with the key lost, a withdrawal must still erase
            for slot in reasons:
                self.add_texts(slot.record.text, fingerprint=slot.record.fingerprint)
            reasons |= dict.fromkeys(self._copies(buffer, set(reasons)), WITHDRAWN)
        reasons = dict.fromkeys(self._later_turns(buffer, reasons), WITHDRAWN) | reasons
        for slot, reason in reasons.items():
            self.erased[reason, slot.record.participant] += 1
        self.erase_prompts(list(reasons))
        self._erase_quotations(buffer, reasons)
        notes = people.voice_notes(self._connection, self._study_id)
        theirs = [note.id for note in notes if self.reason(note)]
        erasing.erase_voice_notes(self._connection, theirs)
        self.has_erased |= bool(theirs)
        if theirs:
            studies.update_study(self._connection, self._study_id)
        return list(reasons)

    def _later_turns(self, buffer: ImportBuffer, theirs: Iterable[PromptSlot]) -> list[PromptSlot]:
        """Prompts with no participant that go on with a conversation of theirs."""
        keys = self.keys | {slot.record.key or "" for slot in theirs}
        found = []
        for row in conversations.followers(self._connection, self._study_id, keys) if keys else ():
            if row.follows in keys and not row.participant:
                keys.add(row.key)
                found.append(buffer.prompts[row.key])
        return found

    def _erase_quotations(self, buffer: ImportBuffer, erased: Collection[PromptSlot]) -> None:
        if not (self.keys or self._texts):
            return
        texts = {slot.record.text for slot in erased}

        @cache
        def is_erased(text: str) -> bool:
            if any(slot not in erased for slot in buffer.prompts_by_text.get(text, ())):
                return False  # someone else sent it too
            with suppress(VbenchError):  # as above
                return text in texts or self.has_text(text)
            return False

        connection, study_id = self._connection, self._study_id
        self.quoting = conversations.erase_quotations(
            connection, study_id, self.keys, is_erased, REDACTED
        )
        if self.quoting:
            self.has_erased = True
            studies.update_study(connection, study_id)

    def _copies(self, buffer: ImportBuffer, theirs: set[PromptSlot]) -> list[PromptSlot]:
        """Prompts with no participant that have such an id or text, which nobody else sent."""
        found = []
        for slot in buffer.prompts.values() if self._texts or self.keys else ():
            prompt = slot.record
            if prompt.participant or (prompt.answer_source and not prompt.is_public):
                continue
            alike = set(buffer.prompts_by_text.get(prompt.text or "", ())) - theirs
            if any(other.record.participant for other in alike):
                continue
            mark = prompt.fingerprint
            if prompt.key in self.keys or (
                mark in self._texts if mark else self.has_text(prompt.text)
            ):
                found.append(slot)
        return found

    def erase_prompts(self, slots: list[PromptSlot]) -> None:
        if not slots:
            return
        self.has_erased = True
        erasing.erase_prompts(self._connection, [slot.id for slot in slots if slot.id])
        self.stale += erasing.erase_stale_names(self._connection, self._study_id)
        for slot in slots:
            for key in filter(None, (slot.record.key, slot.record.former_key)):
                self.add_key(key)
        for study in studies.all_studies(self._connection):  # one may have paid for these calls
            studies.update_study(self._connection, study.id)
