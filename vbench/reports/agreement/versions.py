"""Did a judge's new instructions help? Two versions compared on the ratings that both judged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data import StudyData
from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings, unjudged_warnings
from vbench.analysis.warnings.fitted import fitting_warnings
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import Display
from vbench.domain.errors import VbenchError
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import HELD_OUT
from vbench.reports.agreement.charts import KAPPA_KEY, kappa_rows, slice_names
from vbench.reports.agreement.terms import BOOTSTRAP, USED, perfect_warnings
from vbench.reports.options import BY, PAIR
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.wording import KAPPA_MEANS, with_interval
from vbench.stats import bootstrap
from vbench.stats.clusters import Clusters, Ints
from vbench.stats.kappa import MIN_RATED, kappa_difference, quadratic_kappa
from vbench.stats.multiple import ALPHA, holm
from vbench.text.labels import counted, number

TOO_FEW = "too few"
NO_DIFFERENCE = "undecided"
_COUNTS = ("n_pairs", "n_prompts", "n_generations")
_MEASURED = (
    "kappa_a", "kappa_a_low", "kappa_a_high", "kappa_b", "kappa_b_low", "kappa_b_high",
    "difference", "low", "high", "p_value",
)  # fmt: skip
Pair = tuple[JudgeVersion, JudgeVersion]


def distinct(pair: Pair) -> Pair:
    if pair[0] == pair[1]:
        raise VbenchError(
            f"{pair[0]} cannot be compared with itself", "Choose two different versions."
        )
    return pair


def a_and_b(display: Display, pair: Sequence[JudgeVersion]) -> str:
    return f"A is {display.version(pair[0])} and B is {display.version(pair[1])}"


def judged_by_both(view: View, pair: Pair) -> pd.DataFrame:
    """Give the first version's pairs that have the second's score too, as `other`."""
    pairs = view.pairs(pair[0])
    other = view.data.judged(pair[1])[0][pairs["row"].to_numpy()]
    pairs = pairs.assign(other=other)
    return pairs[~np.isnan(other)] if np.isnan(other).any() else pairs


def versions(view: View, pair: Pair, by: str | None = None) -> Report:
    """One row for each slice, with each version's κ and their difference."""
    a, b = distinct(pair)
    paired, levels = judged_by_both(view, pair), kappa_levels(view.data, pair)
    both = [as_pairs(paired, levels, column) for column in ("judge", "other")]
    slices, generation = view.slice_rows(paired, by), paired["row"].to_numpy()
    counts, measured = [], []
    for rows in slices.values():
        sides = [side.take(rows) for side in both]
        kappa_a, kappa_b = (quadratic_kappa(side, view.seed) for side in sides)
        difference, p_value = kappa_difference(
            sides[0], sides[1], view.seed, targeted=view.data.has_targeted_ratings
        )
        estimates = [x for e in (kappa_a, kappa_b, difference) for x in (e.value, e.low, e.high)]
        counts.append((len(rows), difference.n, len(Clusters(generation[rows]))))
        measured.append((*estimates, p_value))
    # Whole columns, since the Judge page makes two of these tables for each change of a filter.
    n = dict(zip(_COUNTS, np.array(counts, np.int64).reshape(-1, len(_COUNTS)).T, strict=True))
    values = np.array(measured, np.float64).reshape(-1, len(_MEASURED)).T
    found = dict(zip(_MEASURED, values, strict=True))
    p_adjusted = holm(found["p_value"])
    better = list(map(better_of, n["n_generations"], p_adjusted, found["difference"]))
    table = pd.DataFrame(
        {"slice": list(slices), **n, **found, "p_adjusted": p_adjusted, "better": better}
        | {
            "judge": a.judge,
            "judge_prompt": a.prompt,
            "against_judge": b.judge,
            "against": b.prompt,
        }
    )
    adjusted = " With several slices, p is adjusted by Holm's method." if len(table) > 1 else ""
    report = view.report(
        table,
        used=view.with_slices(paired, [*USED, "other"], by),
        headline=("slice", "n_pairs", "kappa_a", "kappa_b", "difference", "p_adjusted", "better"),
        by=by,
        judges=[a, b],
        asked=naming([a]) | {"against_judge": b.judge, "against": b.prompt},
        ci=f"{BOOTSTRAP}-paired",
        method=(
            f"{a_and_b(view.display, pair)}. Quadratic κ with people is on the ratings that both "
            "judged, with paired 95% intervals from "
            f"{bootstrap.in_words(table['n_prompts'].max())}.{adjusted}"
        ),
        warnings=design_warnings(paired)
        + unjudged_warnings(view, paired)
        + fitting_warnings(view, pair, paired, by)
        + perfect_warnings(table, "kappa_a_low", "kappa_b_low"),
    )
    return stating_levels(view, report)


def on_held_out(view: View) -> View:
    filters = Filters.of(view.filters.active() | {"split": (HELD_OUT,)})
    return replace(view, filters=filters)


def better_of(generations: int, p_adjusted: float, difference: float) -> str:
    if generations < MIN_RATED:
        return TOO_FEW
    if not p_adjusted < ALPHA:
        return NO_DIFFERENCE
    return "A" if difference > 0 else "B"


def _differing(data: StudyData, a: JudgeVersion, b: JudgeVersion) -> tuple[Ints, Ints]:
    """The generations whose scores differ, in order; and how many in each cell both judged."""
    distance = np.abs(data.judged(a)[0] - data.judged(b)[0])
    rows = np.flatnonzero(distance > 0)
    unrated = ~np.isin(rows, data.rated.index)
    both = data.cells.totals(~np.isnan(distance)).astype(np.int64)
    return rows[np.lexsort((-distance[rows], unrated))], both


def moved_rows(view: View, pair: Pair) -> tuple[Ints, str]:
    """The generations that two versions scored differently: rated ones first, then by distance."""
    a, b = distinct(pair)
    every, both = view.data.derived(_differing, a, b)
    rows = view.kept(every)
    return rows, (
        f"{a_and_b(view.display, pair)}. They differ on {len(rows):,} of the {view.total(both):,} "
        "generations that both judged."
    )


def moved(view: View, pair: Pair) -> Report:
    """One row for each generation whose score differs between the two versions."""
    (rows, method), (a, b) = moved_rows(view, pair), pair
    columns = ("prompt_id", "model", "sample", "score_a", "score_b", "human_score", "split")
    table = view.columns(*columns[:3], *columns[5:], rows=rows).assign(
        score_a=view.data.judged(a)[0][rows], score_b=view.data.judged(b)[0][rows]
    )[list(columns)]
    return view.report(table, judges=[a, b], method=method)


def kappa_series(report: Report) -> list[Row]:
    """Give a row for each slice and version, as `kappa_rows` takes them."""
    return [
        row
        | {"series": str(version), "kappa_quadratic": row[column]}
        | {"low": row[f"{column}_low"], "high": row[f"{column}_high"]}
        for column, version in zip(("kappa_a", "kappa_b"), report.judges, strict=True)
        for row in report.records
    ]


def versions_chart(report: Report, context: ChartContext) -> go.Figure:
    rows = kappa_series(report)
    return kappa_rows(FigureBuilder(), rows, context.judges, slice_names(report, rows))


def better_version(versions: Report) -> str:
    """Say which version is better, from a report that is not split."""
    size = counted(versions.records[0]["n_pairs"], "rating")
    return which_is_better(versions, "rated generations", size)


def which_is_better(report: Report, evidence: str, size: str) -> str:
    row, (a, b) = report.records[0], map(report.display.version, report.judges)
    claim = {
        "A": f"{a} agrees with people better than {b}",
        "B": f"{a} agrees with people worse than {b}",
        TOO_FEW: (
            f"It takes {MIN_RATED} {evidence} to say whether {a} or {b} is better, and there are "
            "too few"
        ),
    }.get(row["better"], f"Any difference between {a} and {b} could be chance")
    first, second = (number(name, row[name]) for name in ("kappa_a", "kappa_b"))
    said = f"{claim}. Over {size}, their κ with people is {first} and {second} ({KAPPA_MEANS})"
    if pd.isna(row["difference"]):
        return f"{said}."
    return f"{said}, a difference of {with_interval(row, 'difference')}."


_CHART_TITLE = "Two judge versions' agreement with people{by}"
VERSIONS = ReportSpec(
    name="versions",
    title="Two judge versions compared{by}",
    table=versions,
    options=(PAIR, BY),
    columns={"kappa_a": Column("κ of A"), "kappa_b": Column("κ of B")},
    finding=better_version,
    charts={
        "versions": Chart(versions_chart, "n_pairs", _CHART_TITLE, narrow=True, key=f"{KAPPA_KEY}.")
    },
    key=lambda report: (
        f"{a_and_b(report.display, report.judges)}; κ is quadratic, with people's ratings, and a "
        "version is better only if the paired difference is beyond chance."
    ),
    needs="rated generations that both versions judged",
)
MOVED = ReportSpec(
    name="moved",
    title="Scores that moved",
    table=moved,
    options=(PAIR,),
    columns={"score_a": Column("Score A"), "score_b": Column("Score B")},
    needs="scores that differ",
    raw_rows=True,
)
