"""What to export when nothing is pinned: whatever the study has the data for."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.data import StudyData
from vbench.analysis.view import View, naming
from vbench.domain.errors import VbenchError
from vbench.domain.slices import FEW_SLICES
from vbench.domain.study import Filters
from vbench.reports.criteria.scores import shared_source
from vbench.reports.options import query_of
from vbench.reports.preferences.sources import best_source, has_battles, has_only_battles, sources
from vbench.reports.registry import REPORTS, run_report
from vbench.reports.rendering import RenderedItem, as_item, render

_FEW_MODELS = 8  # more have too many pairs for a table
_MOST_IN_A_MATRIX = 14  # models, for a page's width
# Each report, with its options and whether to show its chart, its table or both.
_Wanted = Iterator[tuple[str, dict[str, Any], str]]


def _of_battles(view: View) -> _Wanted:
    if not has_battles(view.data):
        return
    version = next(iter(pairwise_versions(view.data, None, None)), None)
    source, offered = best_source(view, version), sources(view)
    yield "elo", {"score": source}, "both"
    fought = battles(view, None)
    if len({*fought["model_a"].unique(), *fought["model_b"].unique()}) <= _MOST_IN_A_MATRIX:
        yield "wins", {"score": "judge" if source == "corrected" else source}, "chart"
    if view.data.generations["cost_usd"].notna().any():
        yield "elo-cost", {"score": source}, "chart"
    if len(offered) > 1 or not has_only_battles(view.data):
        yield "rankings", {}, "chart"
    if version:
        yield "preferences", {}, "both"
        for by in ("bucket", "language"):
            if 1 < len(view.slice_rows(fought, by)) <= FEW_SLICES:
                yield "preferences", {"by": by, **naming([version])}, "chart"
        yield "pairwise-biases", naming([version]), "both"


def _of_scores(view: View) -> _Wanted:
    data = view.data
    # No demographic field, and none of the user's: a slice could show what the bundle blanks.
    fields = [f for f in ("band", "bucket", "language") if 1 < len(data.values[f]) <= FEW_SLICES]
    if data.generations.empty:
        yield "coverage", {}, "both"
        return
    if has_only_battles(data):
        return
    source = view.best_source(None, None)
    yield "leaderboard", {"score": source}, "both"
    if len(data.models) <= _FEW_MODELS:
        yield "differences", {"score": source}, "table"
    if view.settings.criteria:
        yield "criteria", {"score": shared_source(view)}, "chart"
        yield "criteria-results", {"score": shared_source(view)}, "table"
        yield "kappas", {}, "table"
    for by in fields[:2]:
        yield "leaderboard", {"by": by, "score": view.best_source(None, by)}, "chart"
    if split := next((field for field in ("bucket", *fields) if field in fields), None):
        yield "results", {"by": split, "score": view.best_source(None, split)}, "table"
    yield "failures", {"score": source}, "chart"
    if view.has_checks:
        yield "forms", {}, "both"
        yield "consistency", {}, "chart"
    if data.generations["cost_usd"].notna().any():
        yield "frontier", {}, "both"
        if len(data.models) > 1:
            yield "routing", {}, "both"
    if view.judge and len(view.pairs(view.judge)):
        yield "agreement", {}, "both" if len(data.versions) > 1 else "table"
        for by in [field for field in ("bucket", "language") if field in fields]:
            yield "agreement", {"by": by, **naming([view.judge])}, "chart"
        yield "confusion", {}, "chart"
        siblings = [v for v in data.versions if v.judge == view.judge.judge and v != view.judge]
        if siblings:
            yield "versions", {"prompt": siblings[-1].prompt, "against": view.judge.prompt}, "table"


def usual_reports(view: View) -> set[str]:
    """Name the reports that the standing sections of the methods describe."""
    return {name for name, _, _ in _of_scores(view)}


def default_items(data: StudyData) -> Iterator[RenderedItem]:
    """Make the items on the criterion that `data` was loaded with."""
    ranked: dict[str, list[str]] = {}  # the leaderboard's order, which its heatmaps keep
    view = View(data, Filters(), data.default_judge)
    for name, options, shown in (*_of_scores(view), *_of_battles(view)):
        spec, options = REPORTS[name], options | {"criterion": data.criterion.name}
        with suppress(VbenchError):  # the study lacks what it needs
            taken = {option: value for option, value in options.items() if option in spec.fields}
            report = run_report(data, name, query_of(taken))
            detail = ranked if name in ("leaderboard", "criteria") else {}
            if name == "leaderboard" and not report.by:
                ranked = {"models": list(report.table["model"])}
            chart = spec.chart_for(report)
            if shown != "table" and chart and spec.charts[chart].can_draw(report):
                yield render(data, as_item(report, chart, **detail), report)
            if shown != "chart":
                yield render(data, as_item(report, None), report)
