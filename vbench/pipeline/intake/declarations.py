"""The criteria, failure modes and slice fields that an import adds to its study."""

from dataclasses import replace

from vbench.domain.errors import InputError, Origin, VbenchError, listing, quoted
from vbench.domain.records import Rating, Source, Verdict
from vbench.domain.schema import MOST_FAILURE_MODES, OVERALL, Criterion, FailureMode, SliceField
from vbench.domain.study import StudyRecord
from vbench.pipeline.intake.study_setup import ImportOptions, other_setting


class Declarations:
    """A study's settings, as they grow with the rows of one import."""

    def __init__(self, study: StudyRecord, options: ImportOptions, former_pass_mark: float) -> None:
        """`former_pass_mark` is the overall score's, before the options changed it."""
        self.settings = study.settings
        self._former_pass_mark = former_pass_mark
        self.scored: set[str] = set()  # the criteria on which the import has scores
        self.compared: set[str] = set()  # those on which it has preferences
        self._study, self._options = study, options
        self._scale = options.scale or study.settings.scale  # of scores that have no other
        self._defined: dict[str, Criterion] = {}  # by the import's formats
        self._criteria: dict[str, Criterion] = {}  # those that its rows name
        self._modes = {None, *study.settings.mode_names}

    def start_source(self, source: Source) -> None:
        for one in source.criteria:
            self._defined[one.name] = one
            if (scale := self.criterion(one.name).scale) != one.scale:
                raise VbenchError(
                    f"{source.name} scores {one.name} on {one.scale}, "
                    f"but the study {quoted(self._study.name)} on {scale}",
                    "Import it into a new study, and leave the scale to vbench.",
                )
        self.settings = self.settings.adding(
            [self.criterion(one.name) for one in source.criteria],
            source.failure_modes,
            source.slice_fields,
        )
        self._modes.update(self.settings.mode_names)

    def criterion(self, name: str) -> Criterion:
        """Give a criterion as the study has it, or will have it once a row scores it."""
        if name not in self._criteria:
            self._criteria[name] = self._criterion(name)
        return self._criteria[name]

    def _criterion(self, name: str) -> Criterion:
        options, settings = self._options, self.settings
        stored, defined = settings.all_criteria.get(name), self._defined.get(name)
        scale = options.criterion_scales.get(name)
        if not (scale or defined) and self._scale != settings.scale:
            scale = self._scale
        if stored and scale not in (None, stored.scale):
            what = "scale" if stored.is_overall else f"criterion {name} on"
            raise other_setting(self._study, what, stored.scale, scale)
        if (found := stored or defined) is None or scale not in (None, found.scale):
            scale = scale or settings.scale
            mark = settings.pass_mark if scale == settings.scale else scale.usual_pass_mark
            found = Criterion(name, scale, mark)
        # A criterion that shares the study's scale shares its pass mark, unless it was given one.
        has_own_mark = defined or (
            stored and stored.scale == settings.scale and stored.pass_mark != self._former_pass_mark
        )
        usual = options.pass_mark if found.scale == self._scale and not has_own_mark else None
        given = options.criterion_pass_marks.get(name, usual)
        return found if given is None else replace(found, pass_mark=given)

    def check(self, score: Verdict | Rating, origin: Origin) -> None:
        """Refuse a score that is off its scale, or whose failure mode is one too many."""
        criterion = self.criterion(score.criterion)
        if score.score not in criterion.scale:
            cause = f"score {score.score:g} is outside the scale {criterion.scale}"
            fix = "Correct it, or give a new study the right scale with --scale."
            if not criterion.is_overall:
                cause += f" of {criterion.name}"
                fix = (
                    f"Correct it, or give a new criterion its scale: --scale {criterion.name}=A-B."
                )
            raise InputError(origin, cause, fix)
        is_new = score.failure_mode not in self._modes
        if is_new and len(self.settings.failure_modes) >= MOST_FAILURE_MODES:
            raise VbenchError(
                f"{origin}: a study can have at most {MOST_FAILURE_MODES} failure modes",
                "Check that the column holds names of failure modes, and not free text.",
            )

    def add(self, score: Verdict | Rating) -> None:
        if score.criterion not in self.scored:
            self.scored.add(score.criterion)
            self.settings = self.settings.adding([self.criterion(score.criterion)])
        if score.failure_mode not in self._modes:
            self._modes.add(score.failure_mode)
            mode = FailureMode(str(score.failure_mode))
            self.settings = self.settings.adding(failure_modes=[mode])

    def add_compared(self, criterion: str) -> None:
        if criterion not in self.compared:
            self.compared.add(criterion)
            self.settings = self.settings.adding([self.criterion(criterion)])

    def set_field(self, field: SliceField) -> None:
        """Add a slice field, or change what it is a field of."""
        known = {one.name: one for one in self.settings.slice_fields} | {field.name: field}
        self.settings = replace(self.settings, slice_fields=tuple(known.values()))

    def finish(self) -> None:
        """Apply the options that no row has used, and refuse those that look like a slip."""
        options, before = self._options, self._study.settings
        if self._scale != before.scale and not self.scored:
            raise other_setting(self._study, "scale", before.scale, self._scale)
        named = dict.fromkeys([*options.criterion_scales, *options.criterion_pass_marks])
        unused = [name for name in named if name not in self.settings.all_criteria]
        unnamed = self.scored - named.keys() - before.all_criteria.keys()
        if unused and unnamed:
            raise VbenchError(
                f"A scale or pass mark is given for {quoted(unused[0])}, which no row scores",
                f"Spell it as the rows do: {listing(sorted(self.scored))}.",
            )
        settings = self.settings.adding([self.criterion(name) for name in named])
        criteria = (
            one if one.is_overall else self._criteria.get(one.name, one)
            for one in settings.criteria
        )
        self.settings = replace(settings, criteria=tuple(criteria))

    def notes(self) -> list[str]:
        """Say what the study has gained, and what has changed."""
        before, now = self._study.settings, self.settings
        criteria = before.all_criteria
        fields = {one.name for one in before.slice_fields}
        gained = {
            ("criterion", "criteria"): [
                f"{one.name} (scale {one.scale}, pass mark {one.pass_mark:g})"
                for one in now.criteria
                if one.name not in criteria
            ],
            ("failure mode", "failure modes"): now.mode_names[len(before.mode_names) :],
            ("slice field", "slice fields"): [
                f"{one.name} (of each {one.of})"
                for one in now.slice_fields
                if one.name not in fields
            ],
        }
        return [
            f"Added the {nouns[len(names) > 1]} {listing(names, 20)}."
            for nouns, names in gained.items()
            if names
        ] + [
            f"The pass mark of {name} was {old.pass_mark:g}, and is now {new:g}."
            for name, old in criteria.items()
            if name != OVERALL and (new := now.all_criteria[name].pass_mark) != old.pass_mark
        ]
