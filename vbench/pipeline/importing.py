"""Importing sources into a study, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from vbench.domain.errors import InputError, VbenchError, quoted
from vbench.domain.records import Source
from vbench.domain.study import HeavyBand, Scale, Study, StudySettings
from vbench.pipeline.merging import Added, Merger
from vbench.pipeline.settings import set_pass_mark
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.ledger import Ledger
from vbench.text.labels import counted
from vbench.text.locales import load_locale


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportOptions:
    """None keeps what the study has or, for a new study, the default."""

    locale: str | None = None
    scale: Scale | None = None
    pass_mark: float | None = None
    heavy_band: HeavyBand | None = None
    skip_bad_rows: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Imported:
    study: Study
    added: Added
    skipped: list[InputError]
    notes: list[str]

    def summary(self) -> str:
        added, settings = self.added, self.study.settings
        kind = "simulated study" if settings.simulated else "study"
        sentences = [
            f"Added {counted(added.prompts, 'prompt')}, "
            f"{counted(added.generations, 'generation')}, {counted(added.verdicts, 'verdict')} "
            f"and {counted(added.ratings, 'rating')} to the {kind} {quoted(self.study.name)} "
            f"(scale {settings.scale}, pass mark {settings.pass_mark:g})."
        ]
        for count, noun, what in (
            (added.superseded, "rating", "replaced an earlier one by the same rater"),
            (added.filled, "row", "filled in missing values"),
            (added.repeats, "row", "held nothing new"),
        ):
            if count:
                sentences.append(f"{counted(count, noun)} {what}.")
        if self.skipped:
            sentences.append(f"Skipped {counted(len(self.skipped), 'bad row')}.")
        return " ".join(sentences)


def import_sources(
    store: Store, name: str, sources: Sequence[Source], options: ImportOptions
) -> Imported:
    with store.writing() as connection:
        study = _study_for(connection, name, sources, options)
        ledger = Ledger(connection, study.id)
        merger = Merger(ledger, study.settings)
        skipped: list[InputError] = []
        # Outputs first, so that scores which name no sample or temperature find their generation.
        for source in sorted(sources, key=lambda source: not source.has_outputs):
            skipped += _merge_source(merger, source, options.skip_bad_rows)
        if skipped and merger.added == Added():
            first = skipped[0]
            raise InputError(
                first.origin, f"every row is bad, here because {first.cause}", first.fix
            )
        merger.finish()
        study = studies.get_study(connection, name)
    notes = [note for source in sources for note in source.notes]
    textless = sum(slot.record.output is None for slot in ledger.generations)
    if 0 < textless < len(ledger.generations):
        notes.append(
            f"The study has {counted(textless, 'generation')} with no output, beside others that "
            "have one. If that is a surprise, check that the files agree on prompt_id, model, "
            "sample and temperature."
        )
    return Imported(study=study, added=merger.added, skipped=skipped, notes=notes)


def _merge_source(merger: Merger, source: Source, skip_bad_rows: bool) -> list[InputError]:
    merger.start_source(source.digest)
    bad = []
    for entry in source.entries:
        try:
            if isinstance(entry, InputError):
                raise entry
            merger.merge(entry)
        except InputError as error:
            if not skip_bad_rows:
                fix = f"{error.fix} --skip-bad-rows leaves such rows out."
                raise InputError(error.origin, error.cause, fix) from error
            bad.append(error)
    return bad


def _study_for(
    connection: Connection, name: str, sources: Sequence[Source], options: ImportOptions
) -> Study:
    fixed_scale = next((source.scale for source in sources if source.scale), None)
    credit = next((source.credit for source in sources if source.credit), None)
    study = studies.find_study(connection, name)
    if study is None:
        default = StudySettings()
        settings = StudySettings(
            locale=load_locale(options.locale or default.locale).code,
            scale=options.scale or fixed_scale or default.scale,
            pass_mark=default.pass_mark if options.pass_mark is None else options.pass_mark,
            heavy_band=options.heavy_band or default.heavy_band,
            simulated=any(source.simulated for source in sources),
            credit=credit,
        )
        study = studies.create_study(connection, name, settings)
    _check_fit(study, sources, options)
    if credit and not study.settings.credit:
        studies.update_study(connection, study.id, credit=credit)
    if options.pass_mark is not None and options.pass_mark != study.settings.pass_mark:
        set_pass_mark(connection, study, options.pass_mark)
    return study


def _check_fit(study: Study, sources: Sequence[Source], options: ImportOptions) -> None:
    settings, name = study.settings, quoted(study.name)
    another = "Import into a study with another name."
    for what, has, wanted in (
        ("locale", settings.locale, options.locale),
        ("scale", settings.scale, options.scale),
        ("heavy band", settings.heavy_band, options.heavy_band),
    ):
        if wanted not in (None, has):
            raise VbenchError(f"The study {name} has the {what} {has}, not {wanted}", another)
    for source in sources:
        if source.scale not in (None, settings.scale):
            raise VbenchError(
                f"{source.name} is scored on {source.scale}, "
                f"but the study {name} on {settings.scale}",
                "Import it into a new study, and leave the scale to vbench.",
            )
        if source.simulated != settings.simulated:
            kinds = ("simulated", "real") if source.simulated else ("real", "simulated")
            raise VbenchError(
                f"{source.name} holds {kinds[0]} data, but the study {name} is {kinds[1]}", another
            )
