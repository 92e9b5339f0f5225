"""What intake would make of some prompts. Nothing is stored."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vbench.domain.errors import InputError
from vbench.domain.records import Entry, Prompt, Source
from vbench.domain.study import StudySettings
from vbench.domain.vocabulary import language_disagrees
from vbench.pipeline.intake.cleaning import Cleaner, CleanPrompt
from vbench.pipeline.intake.keyring import ThrowawayKeyring
from vbench.pipeline.intake.labelling import label, uses_our_buckets
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal import PersonalData, scrub
from vbench.text.personal.known_names import NAME

_LABELS = ("language", "script", "code_mix_ratio", "english_share", "band", "bucket")


@dataclass(frozen=True, slots=True)
class PromptPreview:
    row: dict[str, Any]
    found: tuple[PersonalData, ...]  # to show to the person who uploaded it


class Previews(list[PromptPreview]):
    """The prompts of some sources, with a count of the preferences that come with them."""

    preferences = 0

    @property
    def notes(self) -> list[str]:
        return [f"Found {counted(self.preferences, 'preference')}."] if self.preferences else []


def _distinct(sources: Sequence[Source], previews: Previews) -> list[tuple[Source, Entry]]:
    """The rows with a prompt's text, but only one of a prompt's several rows of results."""
    rows: dict[object, tuple[Source, Entry]] = {}
    for source in sources:
        for entry in source.entries:
            if isinstance(entry, InputError):
                raise entry
            previews.preferences += entry.preference is not None
            if entry.prompt.text:
                said = entry.prompt.text, entry.prompt.history, entry.person
                by_text = said if entry.generation else len(rows)
                rows.setdefault(entry.prompt.key or by_text, (source, entry))
    return list(rows.values())


def _cleaned(
    sources: Sequence[Source], settings: StudySettings, previews: Previews
) -> Iterator[tuple[Entry, CleanPrompt]]:
    """Run the import's own cleaner. It keeps its hashes in a store, so it gets an empty one."""
    with TemporaryDirectory() as folder:
        store = Store(Path(folder) / "preview.db")
        with store.writing() as connection:
            study = studies.create_study(connection, "preview", settings)
            keyring = ThrowawayKeyring(store, connection, study)
            cleaner = Cleaner(keyring, connection, study.id, ImportBuffer(connection, study.id))
            for source in sources:
                cleaner.admission.learn(source)
            for source, entry in _distinct(sources, previews):
                cleaner.start_source(source)
                if not source.needs_cleaning:
                    yield entry, CleanPrompt(entry.prompt, None, frozenset())
                elif clean := cleaner.clean_prompt(entry.prompt, entry.person):
                    yield entry, clean
        store.engine.dispose()  # Windows cannot delete a file that is open


def _names_lost(given: Entry, clean: CleanPrompt) -> list[PersonalData]:
    """Find the participants' names that it lost, beyond what the scrubber found."""
    before, after = scrub(given.prompt.text or "").text, clean.prompt.text or ""
    if before == after or not clean.prompt.removed:
        return []
    match = re.fullmatch("(.+?)".join(map(re.escape, after.split(NAME))), before, re.S)
    return [PersonalData("name", one) for one in (match.groups() if match else [""]) if one != NAME]


def _context(prompt: Prompt) -> dict[str, Any]:
    """What a prompt has beside its text, if anything."""
    found = {name: getattr(prompt, name) for name in ("system_prompt", "reference", "rubric")}
    found["history"] = [turn._asdict() for turn in prompt.history or ()]
    found["fields"] = dict(prompt.fields or ())
    return {name: value for name, value in found.items() if value}


def inspect_sources(sources: Sequence[Source], settings: StudySettings) -> Previews:
    """Clean and label the prompts as an import into a new study would, in input order."""
    with using_locale(settings.locale):
        return _inspected(sources, settings)


def _inspected(sources: Sequence[Source], settings: StudySettings) -> Previews:
    inspected = Previews()
    cleaned = list(_cleaned(sources, settings, inspected))
    slots = [PromptSlot(clean.prompt) for _, clean in cleaned]
    label(slots, settings, suggest=uses_our_buckets(slot.record for slot in slots))
    for slot, (given, clean) in zip(slots, cleaned, strict=True):
        labels = slot.labels
        disagrees = language_disagrees(slot.record.language, labels.detected_language)
        row = {
            "text": slot.record.text,
            "removed": list(slot.record.removed or ()),
            **{name: getattr(labels, name) for name in _LABELS},
            "detected_language": labels.detected_language,
            "language_confidence": labels.language_confidence,
            "language_disagrees": disagrees,
            "bucket_confidence": labels.bucket_confidence,
            **_context(slot.record),
        }
        inspected.append(PromptPreview(row, (*clean.lost, *_names_lost(given, clean))))
    return inspected
