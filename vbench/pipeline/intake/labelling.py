"""A prompt's language, band and bucket. A person's choice beats the file's, which beats a guess."""

from collections.abc import Iterable, Mapping, Sequence

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.records import Labels, Prompt
from vbench.domain.study import StudySettings
from vbench.domain.vocabulary import BUCKETS
from vbench.store import people, studies
from vbench.store.database import Store
from vbench.store.ledger import Ledger, PromptSlot
from vbench.text.bands import band_of
from vbench.text.buckets import suggest_buckets
from vbench.text.language_id import Hint, identify
from vbench.text.locales import load_locale
from vbench.text.personal import PLACEHOLDER
from vbench.text.scripts import code_mix_ratio, main_script


def uses_our_buckets(prompts: Iterable[Prompt]) -> bool:
    """A study with buckets of its own gets no suggestions from the six."""
    return all(prompt.bucket in (None, *BUCKETS) for prompt in prompts)


def label(slots: Sequence[PromptSlot], settings: StudySettings, *, suggest: bool) -> None:
    for slot in slots:
        slot.labels = _language_labels(slot.record, slot.chosen, settings)
    open_slots = [slot for slot in slots if suggest and slot.record.text and not slot.record.bucket]
    suggestions = suggest_buckets([slot.record.text or "" for slot in open_slots])
    for slot, suggestion in zip(open_slots, suggestions, strict=True):
        slot.labels.suggested_bucket, slot.labels.bucket_confidence = suggestion
    for slot in slots:
        slot.labels.bucket = (
            slot.chosen.get("bucket") or slot.record.bucket or slot.labels.suggested_bucket
        )


def _language_labels(prompt: Prompt, chosen: Mapping[str, str], settings: StudySettings) -> Labels:
    given = chosen.get("language") or prompt.language
    if not prompt.text:
        return Labels(language=given, band=prompt.band)
    text = PLACEHOLDER.sub(" ", prompt.text)  # <PHONE> is not something that they typed in Latin
    # Romanised Hindi and Urdu read alike, so stating either is no disagreement.
    hindustani = given if given in ("hi", "ur") else load_locale(settings.locale).hindustani
    detected = identify(text, Hint(hindustani, None if given else prompt.primary_language))
    ratio, language = code_mix_ratio(text), given or detected.language
    stated_band = (
        None if "language" in chosen and prompt.band in ("english", "romanised") else prompt.band
    )
    return Labels(
        language=language,
        band=stated_band or band_of(ratio, language, settings.heavy_band),
        script=main_script(text, settings.heavy_band),
        code_mix_ratio=ratio,
        english_share=detected.english_share,
        detected_language=detected.language,
        language_confidence=detected.confidence,
    )


def label_changed(ledger: Ledger, settings: StudySettings) -> None:
    slots = ledger.prompts.values()
    changed = [slot for slot in slots if slot.id is None or slot.changed]
    label(changed, settings, suggest=uses_our_buckets(slot.record for slot in slots))


def choose_labels(store: Store, study_name: str, field: str, values: Mapping[str, str]) -> None:
    """Record a person's `bucket` or `language` for some prompts, by prompt id."""
    with store.writing() as connection:
        study = studies.get_study(connection, study_name)
        ledger = Ledger(connection, study.id, with_results=False)
        rows = []
        for key, value in values.items():
            slot = ledger.prompts.get(key)
            if slot is None or slot.id is None:
                raise VbenchError(f"The prompt {quoted(key)} is gone", "Reload the page.")
            slot.chosen[field], slot.changed = value, True
            rows.append((slot.id, field, value))
        people.add_labels(connection, rows)
        label_changed(ledger, study.settings)
        ledger.save()
