"""Changing what a study declares: its task, criteria, failure modes and slice fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import (
    DEFAULT_FAILURE_MODES,
    OVERALL,
    Criterion,
    FailureMode,
    schema_name,
)
from vbench.domain.study import StudyRecord, StudySettings
from vbench.formats.own_files.declarations import CriterionDeclaration, Declaration
from vbench.store import studies, usage
from vbench.store.database import Connection
from vbench.store.rating.rounds import stop_asking
from vbench.store.results import frames
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal import scrub


@dataclass(frozen=True, slots=True, kw_only=True)
class Changes:
    """What is not named here stays as it is."""

    task: str | None = None  # an empty one removes it
    criteria: Sequence[CriterionDeclaration] = ()
    failure_modes: Sequence[Declaration] = ()
    replaces_usual_modes: bool = False  # but for those that results use
    removed_criteria: Sequence[str] = ()
    removed_modes: Sequence[str] = ()
    removed_fields: Sequence[str] = ()


def declare(connection: Connection, study_id: int, changes: Changes) -> list[str]:
    """Store the changes, all or none, and return what to tell the user."""
    editor = _Editor(connection, studies.study_with_id(connection, study_id))
    for name in dict.fromkeys(changes.removed_criteria):
        editor.remove_criterion(name)
    for name in dict.fromkeys(changes.removed_modes):
        editor.remove_mode(name)
    for name in dict.fromkeys(changes.removed_fields):
        editor.remove_field(name)
    if changes.task is not None:
        editor.set_task(changes.task)
    # The overall score comes first, since a new criterion takes its scale.
    for criterion in sorted(changes.criteria, key=lambda one: one.name != OVERALL):
        editor.set_criterion(criterion)
    if changes.replaces_usual_modes:
        editor.remove_usual_modes(keep={mode.name for mode in changes.failure_modes})
    for mode in changes.failure_modes:
        editor.set_mode(mode)
    studies.save_settings(connection, study_id, editor.settings)
    return editor.notes


def would_invalidate(old: StudySettings, new: StudySettings) -> bool:
    """Tell whether a verdict that fits the old settings may not fit the new."""
    scales = [{(one.name, one.scale) for one in own.all_criteria.values()} for own in (old, new)]
    return not (scales[0] <= scales[1] and set(old.mode_names) <= set(new.mode_names))


def _with(named: Iterable[Any], one: Any) -> tuple[Any, ...]:
    """Put it in the place of the one with its name, or else last."""
    return tuple(({other.name: other for other in named} | {one.name: one}).values())


def _without(named: Iterable[Any], name: str) -> tuple[Any, ...]:
    return tuple(one for one in named if one.name != name)


class _Editor:
    def __init__(self, connection: Connection, study: StudyRecord) -> None:
        self._connection, self._study = connection, study
        self.settings = study.settings
        self.notes: list[str] = []

    def _scrubbed(self, text: str, what: str) -> str:
        """Remove personal data, since judges are sent this text."""
        with using_locale(self.settings.locale):
            scrubbed = scrub(text.replace("\r\n", "\n").strip())
        if scrubbed.found:
            placeholders = listing(f"<{kind.upper()}>" for kind in scrubbed.kinds)
            self.notes.append(
                f"{what} seemed to hold personal data, so judges and raters will read "
                f"{placeholders} there. If that changes its meaning, reword it."
            )
        return str(scrubbed.text)

    def _known(self, named: Iterable[Any], typed: str, noun: str) -> Any:
        by_name = {one.name: one for one in named}
        if (name := schema_name(typed)) not in by_name:
            raise VbenchError(
                f"The study {quoted(self._study.name)} has no {noun} {quoted(typed)} to remove",
                f"Use one of: {listing(by_name)}." if by_name else "It has none of its own.",
            )
        return by_name[name]

    def _results_with(self, column: str, name: str) -> str:
        found = usage.results_with(self._connection, self._study.id, column, name)
        return " and ".join(counted(count, noun) for noun, count in found.items() if count)

    def set_task(self, text: str) -> None:
        self.settings = replace(self.settings, task=self._scrubbed(text, "The task") or None)

    def set_criterion(self, given: CriterionDeclaration) -> None:
        settings, name = self.settings, given.name
        old = settings.all_criteria.get(name, Criterion(name, settings.scale, settings.pass_mark))
        scale, pass_mark = given.scale or old.scale, old.pass_mark
        if scale != old.scale:
            if scores := self._results_with("criterion", name):
                raise VbenchError(
                    f"The scale of {quoted(name)} cannot become {scale}, since {scores} scored it "
                    f"on {old.scale}",
                    "Declare a criterion with another name, or import into a new study.",
                )
            pass_mark = scale.usual_pass_mark
        description = old.description
        if given.description is not None:
            description = self._scrubbed(given.description, f"The description of {quoted(name)}")
        anchors = dict(old.anchors) | {
            level: self._scrubbed(text, f"The anchor for {level} of {quoted(name)}")
            for level, text in given.anchors.items()
        }
        new = Criterion(
            name,
            scale,
            pass_mark if given.pass_mark is None else given.pass_mark,
            description,
            tuple(sorted(pair for pair in anchors.items() if pair[1])),
        )
        criteria = _with(settings.criteria, new)
        if not new.is_overall:
            self.settings = replace(settings, criteria=criteria)
            return
        if not (new.description or new.anchors):
            criteria = _without(criteria, OVERALL)
        self.settings = replace(settings, scale=scale, pass_mark=new.pass_mark, criteria=criteria)

    def set_mode(self, given: Declaration) -> None:
        modes, name = self.settings.failure_modes, given.name
        described = {mode.name: mode.description for mode in (*DEFAULT_FAILURE_MODES, *modes)}
        description = described.get(name, "")
        if given.description is not None:
            description = self._scrubbed(given.description, f"The description of {quoted(name)}")
        mode = FailureMode(name, description)
        self.settings = replace(self.settings, failure_modes=_with(modes, mode))

    def remove_criterion(self, typed: str) -> None:
        if schema_name(typed) == OVERALL:
            raise VbenchError("Every study has the overall score", "Leave it unscored instead.")
        criteria = self.settings.criteria
        name = self._known(_without(criteria, OVERALL), typed, "criterion").name
        _refuse_if_used("criterion", name, self._results_with("criterion", name))
        if count := frames.count_preferences(self._connection, self._study.id, name):
            _refuse_if_used("criterion", name, counted(count, "preference"))
        stop_asking(self._connection, self._study.id, name)
        self.settings = replace(self.settings, criteria=_without(criteria, name))

    def remove_mode(self, typed: str) -> None:
        modes = self.settings.failure_modes
        name = self._known(modes, typed, "failure mode").name
        _refuse_if_used("failure mode", name, self._results_with("failure_mode", name))
        usage.clear_drafted_mode(self._connection, self._study.id, name)
        self.settings = replace(self.settings, failure_modes=_without(modes, name))

    def remove_usual_modes(self, keep: set[str]) -> None:
        for mode in self.settings.failure_modes:
            is_unwanted = mode in DEFAULT_FAILURE_MODES and mode.name not in keep
            if is_unwanted and not self._results_with("failure_mode", mode.name):
                self.remove_mode(mode.name)

    def remove_field(self, typed: str) -> None:
        fields = self.settings.slice_fields
        field = self._known(fields, typed, "slice field")
        if count := usage.rows_with_field(self._connection, self._study.id, field):
            _refuse_if_used("slice field", field.name, counted(count, field.of))
        self.settings = replace(self.settings, slice_fields=_without(fields, field.name))


def _refuse_if_used(noun: str, name: str, users: str) -> None:
    if users:
        raise VbenchError(
            f"The {noun} {quoted(name)} cannot be removed, since it is used by {users}",
            "Stored results are never changed. To do without it, import into a new study.",
        )
