"""Finding themes with no model, and storing them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

from vbench.analysis.data.themes import Themes
from vbench.analysis.themes.discovery import discover, fitted_rows
from vbench.analysis.themes.evidence import outcome_rows, prompt_ids
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, quoted
from vbench.pipeline.engine.plan import FreePlan
from vbench.pipeline.engine.progress import Progress
from vbench.stats.clusters import Ints
from vbench.store import studies
from vbench.store.database import patiently
from vbench.store.results import themes
from vbench.text.labels import counted


class _Cancelled(Exception):
    pass


def failures_to_sort(view: View, source: str) -> Ints:
    if not len(rows := outcome_rows(view, source)):
        where = "that match these filters" if view.filters.active() else "to make themes of"
        cause = f"The study {quoted(view.data.study.name)} has no failures {where}"
        raise VbenchError(cause, "Widen any filters, or score the generations first.")
    return rows


def work_at_stake(stored: Themes | None) -> str:
    """Say what new themes would undo that is not free to make again, if anything."""
    if stored and stored.made.is_edited:
        return "The study's themes have been edited"
    if stored and (stored.made.proposed_by or stored.sorters):
        return "The study's themes were proposed or sorted by a model"
    return ""


def require_replaceable(view: View, *, may_replace: bool) -> None:
    if (at_stake := work_at_stake(view.data.themes)) and not may_replace:
        raise VbenchError(
            f"{at_stake}, and new ones would replace them", "Give --replace to go on."
        )


@dataclass(kw_only=True)
class FindingPlan(FreePlan):
    verb = "Read"
    noun = "failure"

    view: View
    source: str
    failures: int

    @property
    def total(self) -> int:
        return self.failures

    def summary(self) -> str:
        return f"{counted(self.total, 'failure')} to group, with no model and at no cost."

    def carry_out(self, progress: Progress, stop: Event, concurrency: int) -> None:
        def on_progress(done: int) -> None:
            progress.done, progress.activity = done, "sorting"
            if stop.is_set():
                raise _Cancelled

        progress.is_metered, progress.activity = False, "finding groups in a sample"
        try:
            found = discover(self.view, self.source, on_progress)
            progress.activity = "storing"
            patiently(partial(self._store, found), stop)
        except _Cancelled:
            progress.warn("The study's themes are as they were.")
            return
        finally:
            progress.done, progress.activity = 0, None  # none counts unless all are stored
        progress.done = self.total

    def _store(self, found: Themes) -> None:
        study, view = self.study, self.view
        with self.store.writing() as connection:
            # Text may have been erased, or the themes edited.
            before = view.data.themes and view.data.themes.made
            is_same = themes.theme_set(connection, study.id) == before
            if not is_same or studies.study_with_id(connection, study.id).epoch != study.epoch:
                cause = "The study changed while its themes were being found, so none was stored"
                raise VbenchError(cause, "Find them again.")
            sources = prompt_ids(view, fitted_rows(view, self.source))
            new = [replace(one, id=None) for one in found.listed]
            stored = themes.replace_set(connection, study.id, found.made, new, sources)
            ids = dict(zip((one.id for one in found.listed), stored, strict=True))
            columns = (found.members[name].tolist() for name in themes.MEMBER_COLUMNS[:3])
            rows = [
                {
                    "generation_id": at,
                    "theme_id": None if math.isnan(own) else ids[own],
                    "likeness": like,
                }
                for at, own, like in zip(*columns, strict=True)
            ]
            themes.set_members(connection, study.id, rows, model=None, edition=1)


def plan_finding(view: View, source: str, *, may_replace: bool = False) -> FindingPlan:
    require_replaceable(view, may_replace=may_replace)
    return FindingPlan(
        store=view.data.store,
        study=view.data.study,
        title="Finding themes",
        view=view,
        source=source,
        failures=len(failures_to_sort(view, source)),
    )
