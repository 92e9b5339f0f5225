"""Two pairwise judge versions compared, on the battles that both judged."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.battles import battles, pairwise_versions, require_prompt_fields
from vbench.analysis.view import View, naming
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.errors import VbenchError
from vbench.domain.report import Column, Report
from vbench.reports.agreement.charts import kappa_rows, slice_names
from vbench.reports.agreement.terms import BOOTSTRAP, perfect_warnings
from vbench.reports.agreement.versions import (
    Pair,
    a_and_b,
    better_of,
    distinct,
    kappa_series,
    which_is_better,
)
from vbench.reports.options import BY, Option, Query
from vbench.reports.preferences.outcomes import signed, size_in_battles
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS
from vbench.stats import bootstrap
from vbench.stats.bootstrap import difference_p_value, estimate_of
from vbench.stats.multiple import holm
from vbench.stats.votes import kappa_draws
from vbench.text.labels import counted

_MEASURED = (
    "same", "consistency_a", "consistency_b", "kappa_a", "kappa_a_low", "kappa_a_high",
    "kappa_b", "kappa_b_low", "kappa_b_high", "difference", "low", "high", "p_value",
)  # fmt: skip
_COLUMNS = ("slice", "n_battles", "n_voted", "n_prompts", *_MEASURED)


def _consistency(both: pd.DataFrame, column: str) -> float:
    """Give the share of pairs with the same winner in both orders, among these battles."""
    swapped = both[column].reindex(both["swapped"]).to_numpy()
    is_twice = ~np.isnan(swapped)
    return float((both[column] == 1 - swapped)[is_twice].mean()) if is_twice.any() else np.nan


def _against_people(voted: pd.DataFrame, seed: int) -> dict[str, float | None]:
    if voted.empty:
        return {}
    weights = voted["weight"].to_numpy()
    sides, clusters = [voted[name].to_numpy() for name in ("judge", "other")], voted["family"]
    draws = kappa_draws(sides, voted["human"].to_numpy(), weights, clusters.to_numpy(), seed)
    size, gaps = clusters.nunique(), draws[:, 0] - draws[:, 1]
    return {
        **estimate_of(draws[:, 0], size).columns("kappa_a", "kappa_a_"),
        **estimate_of(draws[:, 1], size).columns("kappa_b", "kappa_b_"),
        **estimate_of(gaps, size).columns("difference"),
        "p_value": difference_p_value(gaps, size),
    }


def pair_versions(view: View, pair: Pair | None, by: str | None = None) -> Report:
    """One row for each slice, with each version's agreement with people.

    Compare two versions. `pair` is None in a study where no judge has preferences.
    """
    require_prompt_fields(view, by)
    if pair is None:
        return view.report(table_of([], _COLUMNS, _MEASURED), by=by, judges=[])
    a, b = distinct(pair)
    both = (
        battles(view, a).assign(other=battles(view, b)["judge"]).dropna(subset=["judge", "other"])
    )
    rows = []
    for value, places in view.slice_rows(both, by).items():
        own = both.iloc[places]
        voted = own[own["n_votes"] > 0]
        counts = {
            "n_battles": len(own),
            "n_voted": len(voted),
            "n_prompts": own["cluster"].nunique(),
        }
        shares = {
            "same": (own["judge"] == own["other"]).mean(),
            "consistency_a": _consistency(own, "judge"),
            "consistency_b": _consistency(own, "other"),
        }
        rows.append({"slice": value, **counts, **shares, **_against_people(voted, view.seed)})
    table = table_of(rows, _COLUMNS, _MEASURED)
    table["p_adjusted"] = holm(table["p_value"].to_numpy())
    table["better"] = list(
        map(better_of, table["n_voted"], table["p_adjusted"], table["difference"])
    )
    against = {"against_judge": b.judge, "against": b.prompt}
    used = both[["judge", "other", "human", "inclusion_probability", "row"]]
    used = used.assign(identity=view.data.cells.identities[both["row"].to_numpy()])
    of_people = (
        ("n_voted", "kappa_a", "kappa_b", "difference", "better") if table["n_voted"].any() else ()
    )
    return signed(
        view,
        table.assign(judge=a.judge, judge_prompt=a.prompt, **against),
        [view.with_slices(used, [name for name in used.columns if name != "row"], by)],
        headline=("slice", "n_battles", "same", "consistency_a", "consistency_b", *of_people),
        by=by,
        judges=[a, b],
        asked=naming([a]) | against,
        ci=f"{BOOTSTRAP}-paired",
        method=(
            f"{a_and_b(view.display, pair)}. They are compared on the battles that both judged. A "
            "version is consistent on a pair of answers if it names the same winner in both "
            "orders. κ with people's majority is unweighted, and has paired 95% intervals from "
            f"{bootstrap.in_words(max(table['n_prompts'], default=0))}."
        ),
        warnings=perfect_warnings(table, "kappa_a_low", "kappa_b_low"),
    )


def better_on_pairs(report: Report) -> str:
    """Say which version is better, from a report that is not split."""
    row, (a, b) = report.records[0], map(report.display.version, report.judges)
    if not row["n_voted"]:
        return (
            f"{a} and {b} choose alike in {row['same']:.0%} of "
            f"{counted(row['n_battles'], 'battle')}. Nobody has voted on those, so neither can be "
            "called better."
        )
    return which_is_better(report, "battles with votes", counted(row["n_voted"], "battle"))


def pair_versions_chart(report: Report, context: ChartContext) -> go.Figure:
    rows = [row | {"n_pairs": row["n_voted"]} for row in kappa_series(report)]
    palette = context.judges.including(map(str, report.judges))
    title = "Agreement with votes (κ), with 95% interval"
    return kappa_rows(FigureBuilder(), rows, palette, slice_names(report, rows), title=title)


def _two_versions(view: View, query: Query) -> Pair | None:
    if not (found := pairwise_versions(view.data, query.judge, query.prompt)):
        return None
    if not (query.against or query.against_judge):
        fix = "Name them with --judge M --prompt A --against B."
        raise VbenchError("This report compares two judge versions that have preferences", fix)
    judge = query.against_judge or found[0].judge
    return found[0], pairwise_versions(view.data, judge, query.against)[0]


PAIR_VERSIONS = ReportSpec(
    name="pairwise-versions",
    title="Two pairwise judge versions compared{by}",
    table=pair_versions,
    options=(Option("pair", _two_versions, ("against", "against_judge")), BY),
    columns={
        "n_battles": Column("Battles"),
        "n_voted": Column("With votes"),
        "same": Column("Same choice", ".1%"),
        "consistency_a": Column("Consistency of A", ".1%"),
        "consistency_b": Column("Consistency of B", ".1%"),
        "kappa_a": Column("κ of A"),
        "kappa_b": Column("κ of B"),
    },
    finding=better_on_pairs,
    charts={
        "versions": Chart(
            pair_versions_chart,
            "kappa_a",
            narrow=True,
            key=(
                f"Marks are unweighted κ with people's majority, where {KAPPA_MEANS}, and bars are "
                "95% intervals."
            ),
        )
    },
    key=lambda report: (
        f"{a_and_b(report.display, report.judges)}; consistency is the share of pairs of answers "
        "with the same winner in both orders."
    ),
    size=size_in_battles,
    needs="battles that both versions judged",
    one_judge=False,
)
