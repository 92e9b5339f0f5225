"""Finding the themes of a view's failures, with no model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.data.themes import Themes
from vbench.analysis.themes.evidence import Evidence, outcome_rows, read_evidence
from vbench.analysis.view import View
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.themes import Theme, ThemeSet, unused_name
from vbench.stats.clusters import Ints
from vbench.stats.topics import NO_GROUP
from vbench.text.locales import using_locale
from vbench.text.personal import scrub

_MOST_FAILURES, _MOST_PASSES = 4000, 1500  # that the groups are fitted to
_AT_ONCE = 5000


def made_from(view: View, source: str, proposed_by: str | None = None) -> ThemeSet:
    return ThemeSet(
        criterion=view.criterion.name,
        score=source,
        judge=view.judge if source == "judge" else None,
        filtered_by=tuple(view.filters.active()),
        proposed_by=proposed_by,
    )


def _sample(rows: Ints, size: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:size])


def fitted_rows(view: View, source: str) -> Ints:
    """Choose the failures that the groups are fitted to, and named from."""
    return _sample(outcome_rows(view, source), _MOST_FAILURES, view.seed)


def discover(
    view: View,
    source: str,
    on_progress: Callable[[int], None] = lambda _: None,
    edit: Callable[[Evidence], Evidence] = lambda one: one,
) -> Themes:
    """Fit groups to a sample of the failures, and then sort them all. The largest comes first.

    `on_progress` hears how many are sorted. `edit` lets a benchmark hide some evidence.
    """
    from vbench.analysis.themes.grouping import Grouping  # SciPy's statistics import slowly

    def read(rows: Ints) -> list[Evidence]:
        with view.data.store.reading() as connection:
            return list(map(edit, read_evidence(view, rows, connection)))

    rows, fitted = outcome_rows(view, source), fitted_rows(view, source)
    passes = _sample(outcome_rows(view, source, passing=True), _MOST_PASSES, view.seed)
    groups, likeness = np.full(len(rows), NO_GROUP), np.zeros(len(rows))
    listed: list[Theme] = []
    with using_locale(view.settings.locale, required=False):
        if len(rows):
            grouping = Grouping(sample := read(fitted), read(passes), view.seed)
        for start in range(0, len(rows), _AT_ONCE):
            on_progress(start)
            part = slice(start, start + _AT_ONCE)
            cases = sample if len(fitted) == len(rows) else read(rows[part])
            groups[part], likeness[part] = grouping.sort(cases)
        sizes = pd.Series(groups[groups != NO_GROUP]).value_counts().sort_index()
        for group in sizes.sort_values(ascending=False, kind="stable").index:
            one = grouping.theme(group)
            name = unused_name(str(scrub(one.name).text), (other.name for other in listed))
            listed.append(
                replace(one, name=name, description=str(scrub(one.description).text), id=group)
            )
    members = pd.DataFrame(
        {
            "generation_id": view.data.generations.index[rows],
            "theme_id": np.where(groups == NO_GROUP, np.nan, groups),
            "likeness": likeness,
            "model": None,
            "edition": 1,
        }
    )
    return Themes(made_from(view, source), listed, members, is_stored=False)


def _of_study(data: StudyData, source: str, judge: JudgeVersion | None, seed: int) -> Themes:
    return discover(View(data, Filters(), judge, seed), source)


def themes_of(view: View, source: str) -> Themes:
    """Give the study's stored themes or, if it has none, those of all its failures."""
    data = view.data.undivided or view.data
    return data.themes or data.derived(_of_study, source, view.judge, view.seed)
