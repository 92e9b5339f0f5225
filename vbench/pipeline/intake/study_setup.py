"""An import's options, and making or finding the study that they and its sources describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from vbench.domain.errors import VbenchError, quoted
from vbench.domain.records import Source
from vbench.domain.schema import OVERALL, Scale, schema_name
from vbench.domain.study import HeavyBand, StudyRecord, StudySettings
from vbench.store import studies, usage
from vbench.store.database import Connection
from vbench.store.rating import rounds
from vbench.store.results import preferences
from vbench.text.amounts import AmountFormat
from vbench.text.locales import load_locale

_ANOTHER = "Import into a study with another name."


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportOptions:
    """None keeps what the study has or, for a new study, the default.

    `scale` and `pass_mark` also hold for each criterion of the import that has none of its own.
    """

    locale: str | None = None
    scale: Scale | None = None
    pass_mark: float | None = None
    criterion_scales: Mapping[str, Scale] = field(default_factory=dict)  # by the criterion's name
    criterion_pass_marks: Mapping[str, float] = field(default_factory=dict)
    heavy_band: HeavyBand | None = None
    skip_bad_rows: bool = False
    voice_language: str | None = None
    on_transcribing: Callable[[int, int], None] = lambda done, total: None
    # Is given the study's id before any row is read, to declare more in the same transaction.
    on_study: Callable[[Connection, int], None] = lambda connection, study_id: None

    def respelt(self) -> Self:
        """Spell the criteria's names as a study does."""
        scales = {schema_name(name): one for name, one in self.criterion_scales.items()}
        marks = {schema_name(name): one for name, one in self.criterion_pass_marks.items()}
        if "" in scales | marks:
            raise VbenchError("A scale or pass mark names no criterion", "Write as in fluency=1-3.")
        return replace(self, criterion_scales=scales, criterion_pass_marks=marks)


def other_setting(study: StudyRecord, what: str, has: object, wanted: object) -> VbenchError:
    return VbenchError(
        f"The study {quoted(study.name)} has the {what} {has}, not {wanted}", _ANOTHER
    )


def study_for(
    connection: Connection, name: str, sources: Sequence[Source], options: ImportOptions
) -> StudyRecord:
    """Find or make the study, and give it the import's credit and overall pass mark."""
    study = studies.find_study(connection, name) or studies.create_study(
        connection, name, _new_settings(sources, options)
    )
    if studies.is_empty(connection, study.id):
        study = studies.save_settings(connection, study.id, _adopted(study, sources, options))
    elif _has_only_battles(connection, study):  # which say nothing of a scale
        new = _adopted(study, sources, options)
        own = replace(study.settings, scale=new.scale, pass_mark=new.pass_mark)
        study = studies.save_settings(connection, study.id, own)
    _check_fit(study, sources, options)
    settings = study.settings
    credit = settings.credit or next((one.credit for one in sources if one.credit), None)
    # Beside another scale, the pass mark is that of the import's own criteria.
    usual = options.pass_mark if options.scale in (None, settings.scale) else None
    if (mark := options.criterion_pass_marks.get(OVERALL, usual)) is not None:
        settings = replace(settings, pass_mark=mark)
    return studies.save_settings(connection, study.id, replace(settings, credit=credit))


def _has_only_battles(connection: Connection, study: StudyRecord) -> bool:
    if not preferences.has_any(connection, study.id) or rounds.rounds_of(connection, study.id):
        return False
    return not any(usage.results_with(connection, study.id, "criterion", OVERALL).values())


def _new_settings(sources: Sequence[Source], options: ImportOptions) -> StudySettings:
    default = StudySettings()
    own_locale = next((source.locale for source in sources if source.locale), None)
    own_scale = next((source.scale for source in sources if source.scale), None)
    named_scale = options.criterion_scales.get(OVERALL)
    scale, mark = named_scale or options.scale or own_scale or default.scale, default.pass_mark
    if (named_scale or not options.scale) and not (scale.low + scale.high) / 2 < mark <= scale.high:
        mark = scale.usual_pass_mark
    if options.pass_mark is not None and options.scale in (None, scale):
        mark = options.pass_mark
    return StudySettings(
        locale=load_locale(options.locale or own_locale or default.locale).code,
        scale=scale,
        pass_mark=options.criterion_pass_marks.get(OVERALL, mark),
        heavy_band=options.heavy_band or default.heavy_band,
        simulated=any(source.simulated for source in sources),
    )


def _marks(locale: str) -> tuple[str, str]:
    amounts = load_locale(locale).additions.amounts or AmountFormat()
    return amounts.decimal, amounts.thousands


def _adopted(
    study: StudyRecord, sources: Sequence[Source], options: ImportOptions
) -> StudySettings:
    """Let an empty study take from its first import whatever was left at its default."""
    own, default = study.settings, StudySettings()
    is_open = (own.scale, own.pass_mark, own.criteria) == (default.scale, default.pass_mark, ())
    new = _new_settings(
        sources, options if is_open else replace(options, scale=None, pass_mark=None)
    )
    names = ("locale", "heavy_band", "simulated", *(("scale", "pass_mark") if is_open else ()))
    left = (name for name in names if getattr(own, name) == getattr(default, name))
    return replace(own, **{name: getattr(new, name) for name in left})


def _check_fit(study: StudyRecord, sources: Sequence[Source], options: ImportOptions) -> None:
    settings, name = study.settings, quoted(study.name)
    for what, has, wanted in (
        ("locale", settings.locale, options.locale),
        ("heavy band", settings.heavy_band, options.heavy_band),
    ):
        if wanted not in (None, has):
            raise other_setting(study, what, has, wanted)
    for source in sources:
        theirs = source.locale or settings.locale
        if theirs != settings.locale and _marks(theirs) != _marks(settings.locale):
            raise VbenchError(
                f"{source.name} writes numbers as the locale {source.locale} does, and the study "
                f"{name} would misread them as {settings.locale}",
                "Import it into a new study, and leave the locale to vbench.",
            )
        if source.scale not in (None, settings.scale):
            raise VbenchError(
                f"{source.name} is scored on {source.scale}, "
                f"but the study {name} on {settings.scale}",
                "Import it into a new study, and leave the scale to vbench.",
            )
        if source.simulated != settings.simulated:
            kinds = ("simulated", "real") if source.simulated else ("real", "simulated")
            raise VbenchError(
                f"{source.name} holds {kinds[0]} data, but the study {name} is {kinds[1]}", _ANOTHER
            )
