"""A view's failures by theme, and how far the themes still fit them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.data.themes import Themes
from vbench.analysis.estimation import observations
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.estimation.failure_shares import ModeShare, shares_of
from vbench.analysis.themes.discovery import made_from
from vbench.analysis.themes.evidence import Evidence, read_evidence
from vbench.analysis.view import View
from vbench.domain.display import Display
from vbench.domain.study import JudgeVersion
from vbench.domain.themes import NOT_YET_SORTED, UNSORTED, Theme, ThemeSet
from vbench.stats.clusters import Floats, Ints
from vbench.text.labels import counted, field_label, in_words, with_and
from vbench.text.locales import using_locale


def theme_source(view: View, wanted: str | None) -> str:
    """Choose whose failures to use. The judge stands in for a corrected score."""
    made = view.data.themes and view.data.themes.made
    if wanted is None and made and made.criterion == view.criterion.name:
        wanted = made.score
    return view.source("judge" if wanted == "corrected" else wanted)


def _names(themes: Themes) -> list[str]:
    return [*themes.names, UNSORTED, NOT_YET_SORTED]


def _counts(
    data: StudyData, source: str, judge: JudgeVersion | None, themes: Themes
) -> dict[str, Floats]:
    return observations.failures_by(data, source, judge, themes.places(data.cells), _names(themes))


def _most_typical_first(
    data: StudyData, source: str, judge: JudgeVersion | None, themes: Themes
) -> tuple[Ints, Any, Any]:
    """Give the failures' rows, and each one's place in the names and the edition that sorted it."""
    rows, members = np.flatnonzero(observations.passes(data, source, judge) == 0), themes.members
    sorted_rows = data.cells.rows_of(members["generation_id"])
    likeness = data.spread(sorted_rows, members["likeness"].fillna(0).to_numpy(np.float32), 0)
    rows = rows[np.argsort(-likeness[rows], kind="stable")]
    editions = data.spread(sorted_rows, members["edition"].to_numpy(np.int32), 0)
    return rows, themes.places(data.cells)[rows], editions[rows]


def _whose(made: ThemeSet, display: Display, *, with_criterion: bool) -> str:
    scorers = {"human": "people's ratings", "check": "fixed-answer checks"}
    on_it = f" on {in_words(made.criterion).lower()}" if with_criterion else ""
    return f"{scorers.get(made.score, display.version(made.judge))}{on_it}"


class ThemeSummary(NamedTuple):
    theme: Theme
    failures: int
    typical: Evidence | None
    label: str  # for that case


@dataclass(frozen=True, eq=False)
class SortedFailures:
    view: View
    source: str
    themes: Themes

    @cached_property
    def _own(self) -> tuple[Ints, Ints, Ints]:
        view, judge = self.view, self.view.judge_for(self.source)
        rows, places, editions = view.data.derived(
            _most_typical_first, self.source, judge, self.themes
        )
        kept = view.keeps_cell[view.data.cells.of_generation[rows]]
        return rows[kept], places[kept], editions[kept]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The failures in each theme, and then those that are unsorted, and not yet sorted."""
        names = _names(self.themes)
        return dict(
            zip(names, np.bincount(self._own[1], minlength=len(names)).tolist(), strict=True)
        )

    @cached_property
    def typical(self) -> dict[str, int]:
        """The row of each theme's most typical failure. If a model sorted them, it is any one."""
        rows, places, _ = self._own
        used = ((at, name) for at, name in enumerate(self.themes.names) if self.sizes[name])
        return {name: int(rows[np.argmax(places == at)]) for at, name in used}

    @property
    def left_over(self) -> dict[str, int]:
        return {name: self.sizes[name] for name in (UNSORTED, NOT_YET_SORTED) if self.sizes[name]}

    def summaries(self) -> list[ThemeSummary]:
        """List the themes in their own order, and read one failure of each."""
        view, rows = self.view, np.array(list(self.typical.values()), np.int64)
        with using_locale(view.settings.locale, required=False), view.data.store.reading() as db:
            cases = dict(zip(self.typical, read_evidence(view, rows, db), strict=True))
        label = "An example" if self.themes.sorters else "A typical case"
        return [
            ThemeSummary(one, self.sizes[one.name], cases.get(one.name), label)
            for one in self.themes.listed
        ]

    def shares(self, one: ModelEstimates) -> dict[str, ModeShare]:
        judge = one.view.judge_for(self.source)
        return shares_of(one, one.view.data.derived(_counts, self.source, judge, self.themes))

    def warnings(self) -> list[str]:
        """Say in what ways the themes are out of date, or were made from other failures."""
        made, now, found = self.themes.made, made_from(self.view, self.source), []
        if (made.criterion, made.score, made.judge) != (now.criterion, now.score, now.judge):
            differs = made.criterion != now.criterion
            then, here = (
                _whose(one, self.view.display, with_criterion=differs) for one in (made, now)
            )
            found.append(f"The themes were made from failures by {then}, but these are by {here}.")
        if made.filtered_by:
            fields = with_and([field_label(name).lower() for name in made.filtered_by])
            found.append(f"The themes were made from part of the study, filtered by {fields}.")
        _, places, editions = self._own
        waiting, remedy = self.sizes[NOT_YET_SORTED], "Have a model sort them."
        if not (made.proposed_by or self.themes.sorters):
            remedy = "Find the themes again, or have a model sort them."
        if waiting:
            found.append(
                f"{waiting:,} of {counted(len(places), 'failure')} here "
                f"{'has' if waiting == 1 else 'have'} not been sorted, so the themes' shares are "
                f"too low. {remedy}"
            )
        if older := np.count_nonzero((editions > 0) & (editions < made.edition)):
            found.append(
                f"A theme was added or described after {counted(int(older), 'failure')} here had "
                "been sorted. Only sorting them with a model takes that into account."
            )
        if made.is_erased:
            found.append(
                "The names and descriptions that a machine wrote were erased, since text that they "
                "came from was withdrawn or redacted. Rename the themes, or make them again."
            )
        return found
