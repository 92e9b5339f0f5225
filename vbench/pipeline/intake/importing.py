"""Importing parsed sources into a study, in one transaction: clean, merge, then store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

from vbench.domain.errors import InputError, Origin
from vbench.domain.records import MERGE_ORDER, Entry, Source, ToolLog
from vbench.domain.study import StudyRecord
from vbench.formats.bundle.reading import Bundle
from vbench.pipeline.checking import check_missing, key_warnings
from vbench.pipeline.intake import late_outputs, regrouping, system_prompts, voice
from vbench.pipeline.intake.cleaning import Cleaner
from vbench.pipeline.intake.counts import MergeCounts
from vbench.pipeline.intake.declarations import Declarations
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.labelling import label_changed
from vbench.pipeline.intake.merging import Merger
from vbench.pipeline.intake.restoring import restore
from vbench.pipeline.intake.study_setup import ImportOptions as ImportOptions
from vbench.pipeline.intake.study_setup import study_for
from vbench.pipeline.intake.summary import (
    ImportSummary,
    erasure_notes,
    intake_notes,
    intake_warnings,
)
from vbench.pipeline.intake.tool_logs import LogIntake
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.privacy import people
from vbench.store.privacy.export_folders import files_left
from vbench.store.results import checks, frames, result_cache
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.user_folder import LOCALES

_ENTRIES_AHEAD = 1_000


class _Intake:
    """One import. Each row is cleaned and merged into a buffer, which is then stored."""

    def __init__(
        self, store: Store, connection: Connection, study: StudyRecord, declarations: Declarations
    ) -> None:
        self._connection, self._study = connection, study
        self.declarations = declarations
        keyring = self._keyring = Keyring(store, connection, study)
        self.buffer = ImportBuffer(connection, study.id)
        self.cleaner = Cleaner(keyring, connection, study.id, self.buffer)
        self.admission = self.cleaner.admission
        self.merger = Merger(self.buffer, self.declarations, self.admission.exclusions.keys)
        self.inbox = voice.VoiceInbox(keyring, connection, study)
        self.lost_names: Counter[str] = Counter()  # stored rows that lost a name, by table
        self._words_before = {slot: self._own_words(slot) for slot in self.buffer.prompts.values()}
        self._names_at_first_row: int | None = None
        self.skipped: list[InputError] = []
        self.checked = 0
        self._people_before = self._participants()

    def _participants(self) -> set[str | None]:
        return {slot.record.participant for slot in self.buffer.prompts.values()} - {None}

    def _own_words(self, slot: PromptSlot) -> frozenset[str]:
        return self.admission.roster.own_words(slot.record.participant, slot.record.fingerprint)

    @property
    def has_erased(self) -> bool:
        return bool(self.lost_names or self.admission.exclusions.has_erased)

    def take(self, given: Entry, *, needs_cleaning: bool = True) -> None:
        entry = self.cleaner.clean(given) if needs_cleaning else given
        if entry is None:
            return
        if entry.voice:
            self.inbox.add(entry, entry.voice)
        else:
            self.merger.merge(entry)

    def _entries(self, source: Source) -> Iterator[Entry | InputError]:
        """Read a user's file to its end, since only that shows whose its system prompts are."""
        if not source.needs_cleaning:
            return iter(source.entries)
        entries = list(source.entries)
        system_prompts.move_to_prompts(entries, source, self.admission, self.buffer)
        if not isinstance(source, ToolLog):
            late_outputs.adopt_settings(entries, source, self.admission, self.buffer)
        entries.reverse()
        return (entries.pop() for _ in range(len(entries)))  # so that each is freed

    def _with_results_loaded(
        self, entries: Iterator[Entry | InputError]
    ) -> Iterator[Entry | InputError]:
        """Yield the entries, loading their prompts' stored results in batches on the way."""
        buffer = self.buffer
        while ahead := list(islice(entries, _ENTRIES_AHEAD)):
            prompts = [one.prompt for one in ahead if isinstance(one, Entry) and one.generation]
            by_key = map(buffer.prompts.get, {one.key or "" for one in prompts})
            texts = {one.text or "" for one in prompts if one.key is None}
            by_text = (slot for text in texts for slot in buffer.prompts_by_text.get(text, ()))
            buffer.load_results([*filter(None, by_key), *by_text])
            yield from ahead

    def take_all(self, source: Source, skip_bad_rows: bool) -> None:
        if self._names_at_first_row is None:
            self._names_at_first_row = len(self.admission.roster.names.new)
        entries = self._entries(source)
        self.declarations.start_source(source)
        self.cleaner.start_source(source)
        self.merger.start_source(source)
        log = LogIntake(source, self.buffer, self.declarations, self.cleaner, self.merger)
        for entry in self._with_results_loaded(entries):
            try:
                if isinstance(entry, InputError):
                    raise entry
                if isinstance(source, ToolLog):
                    log.take(entry)
                else:
                    self.take(entry, needs_cleaning=source.needs_cleaning)
            except InputError as error:
                if not skip_bad_rows:
                    fix = f"{error.fix} --skip-bad-rows leaves such rows out."
                    raise InputError(error.origin, error.cause, fix) from error
                self.skipped.append(error)

    def save(self) -> None:
        """Label and store what was merged, then erase what is now known to be private."""
        connection, study, admission = self._connection, self._study, self.admission
        self.merger.fields.finish()
        self.declarations.finish()
        studies.save_settings(connection, study.id, self.declarations.settings)
        admission.regroup()
        regrouping.share_particulars(self.buffer)
        added, before = self.merger.added, self._people_before
        known = {admission.moved.get(who or "", who) for who in before}
        added.participants = len(self._participants() - known)
        added.voice_notes = len(self.inbox.new)
        label_changed(self.buffer, study.settings)
        self.buffer.save()
        self._check()
        if self.inbox.new:
            people.add_voice_notes(connection, study.id, self.inbox.new.values())
            studies.update_study(connection, study.id)
        regrouping.reassign_voice_notes(connection, study, admission.roster)
        erased = admission.exclusions.erase(self.buffer)
        twins = set(regrouping.repeats(self.buffer, set(admission.moved.values()))) - set(erased)
        admission.exclusions.erase_prompts(list(twins))
        self._remove_new_names(twins.union(erased))
        admission.roster.save()

    def _remove_new_names(self, erased: set[PromptSlot]) -> None:
        """Search the texts that were stored or cleaned before a name was known."""
        roster, before = self.admission.roster, self._words_before
        full = [at for at, one in enumerate(roster.names.new) if one.kind == "full"]
        came_late = bool(full) and full[-1] >= (self._names_at_first_row or 0)
        missed = self.cleaner.missed
        slots = {
            slot: missed.get(slot, ())
            for slot in self.buffer.prompts.values()
            if slot not in erased
            and (
                came_late
                or slot in missed
                or (full and slot in before)
                or self._own_words(slot) != before.get(slot, frozenset())
            )
        }
        self.lost_names = regrouping.remove_names(
            self._connection, self._study, self._keyring, roster, slots, with_notes=bool(full)
        )

    def recordings(self) -> list[voice.Recording]:
        """The audio to transcribe, with each sender's primary language if a form gave it."""
        prompts = [slot.record for slot in self.buffer.prompts.values()]
        spoken = {one.participant: one.primary_language for one in prompts if one.primary_language}
        return [
            replace(one, language=one.participant and spoken.get(one.participant))
            for one in self.inbox.recordings.values()
        ]

    def _check(self) -> None:
        connection, merger = self._connection, self.merger
        prompts = self.buffer.prompts.values()
        keyed = [s.id for s in prompts if s.id and (s.record.answer or s.record.pattern)]
        unscrubbed = {slot.id: text for slot, text in merger.unscrubbed.items() if slot.id}
        self.checked = check_missing(connection, keyed, unscrubbed)
        overrides = {slot.id: result for slot, result in merger.overrides.items() if slot.id}
        stored = frames.check_details(connection, overrides)
        # An old file must not undo what a person has decided here.
        for generation_id in stored.loc[stored["by_person"], "generation_id"]:
            del overrides[generation_id]
        results = [(at, result, None) for at, result in overrides.items()]
        checks.add_results(connection, None, results)
        if self.checked or overrides:
            studies.update_study(connection, self._study.id)


def _merge_rank(source: Source) -> list[bool]:
    return [source.has_battles, *(what not in source.provides for what in MERGE_ORDER)]


def import_sources(
    store: Store, name: str, sources: Sequence[Source], options: ImportOptions
) -> ImportSummary:
    """Add sources to a study, which is made if it is new.

    A new name acts as a redaction, and a refusal as a withdrawal. The notes say what went.
    """
    summary = _import(store, name, sources, options)
    result_cache.save_if_large(store, summary.study.id)
    return summary


def _import(
    store: Store, name: str, sources: Sequence[Source], options: ImportOptions
) -> ImportSummary:
    intake: _Intake | None = None
    options = options.respelt()
    erasing = store.erasing(lambda: bool(intake and intake.has_erased))
    with ExitStack() as in_locale, erasing as connection:
        restored = MergeCounts()
        for bundle in {one.digest: one for one in sources if isinstance(one, Bundle)}.values():
            restored = restore(store, connection, name, bundle)
        before = studies.find_study(connection, name)
        options.on_study(connection, study_for(connection, name, sources, options).id)
        study = studies.get_study(connection, name)
        notes = list(dict.fromkeys(note for source in sources for note in source.notes))
        # If it had no scores, it may have taken the import's scale.
        marked = before if before and before.settings.scale == study.settings.scale else study
        if (former := marked.settings.pass_mark) != study.settings.pass_mark:
            notes.append(f"The pass mark was {former:g}, and is now changed.")
        declarations = Declarations(study, options, former)
        to_merge = [source for source in sources if not isinstance(source, Bundle)]
        if sources and not to_merge:  # merging would first load every prompt
            declarations.finish()
            study = studies.save_settings(connection, study.id, declarations.settings)
            notes += declarations.notes()
            warnings = [warning for source in sources for warning in source.warnings]
            return ImportSummary(study=study, added=restored, notes=notes, warnings=warnings)
        in_locale.enter_context(using_locale(study.settings.locale))
        notes += map(str, LOCALES.unread())
        intake = _Intake(store, connection, study, declarations)
        for source in to_merge:
            intake.admission.learn(source)
        intake.admission.regroup()
        for source in sorted(to_merge, key=_merge_rank):
            intake.take_all(source, options.skip_bad_rows)
        if intake.skipped and intake.merger.added == MergeCounts() and not intake.inbox.new:
            first = intake.skipped[0]
            raise InputError(
                first.origin, f"every row is bad, here because {first.cause}", first.fix
            )
        notes = list(dict.fromkeys([*notes, *(note for one in to_merge for note in one.notes)]))
        notes += intake_notes(intake.buffer)
        if any(source.needs_cleaning for source in sources):
            notes += key_warnings(
                s.record for s in intake.buffer.prompts.values() if s.id is None or s.changed
            )
        intake.save()
        notes += declarations.notes() + intake.merger.notes()
        warnings = intake_warnings(sources, intake.merger, intake.cleaner, declarations)
        notes += erasure_notes(
            intake.admission, to_merge, intake.lost_names if before else Counter()
        )
        if intake.checked:
            notes.append(f"Checked {counted(intake.checked, 'output')} against fixed answers.")
        study = studies.get_study(connection, name)
    if before and intake.has_erased:
        notes += files_left(store, study.name)
    recordings, roster = intake.recordings(), intake.admission.roster
    with using_locale(study.settings.locale):
        notes += voice.transcribe_all(
            store, study, recordings, options.voice_language, roster, options.on_transcribing
        )
    return ImportSummary(
        study=study,
        added=restored + intake.merger.added,
        skipped=intake.skipped,
        notes=notes,
        warnings=warnings,
        criteria=sorted(declarations.scored),
        is_public=bool(intake.cleaner.kept),
        removed=intake.cleaner.removed,
        waiting=len(voice.waiting_notes(store, study)),
        recordings=recordings,
    )


def confirm_voice_note(store: Store, study: StudyRecord, note: Any, text: str) -> None:
    """Make a prompt of a transcript, as a person has corrected it."""
    with using_locale(study.settings.locale), store.erasing() as connection:
        current = studies.study_with_id(connection, study.id)
        declarations = Declarations(current, ImportOptions(), current.settings.pass_mark)
        intake = _Intake(store, connection, current, declarations)
        intake.take(Entry(origin=Origin("the voice note"), prompt=voice.as_prompt(note, text)))
        intake.save()
        voice.close_note(connection, study, note.key, voice.CONFIRMED)
