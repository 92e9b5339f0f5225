"""A judge's agreement with people on each criterion."""

from dataclasses import replace
from operator import itemgetter

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation.pairs import kappa_levels
from vbench.analysis.view import View
from vbench.charts.style import grouped
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.charts import against_threshold, threshold_key
from vbench.reports.agreement.terms import RATED
from vbench.reports.agreement.with_people import AGREEMENT, kappa_method
from vbench.reports.criteria.joining import each_criterion, joined
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.wording import KAPPA_MEANS, judge_of
from vbench.stats.kappa import HUNDREDTHS
from vbench.text.labels import in_words, slice_label, with_and

_HEADLINE = (
    "slice", "criterion", "scale", "judge", "judge_prompt", "n_pairs", "n_prompts",
    "kappa_quadratic", "trust", "more_ratings", "bias", "ac2",
)  # fmt: skip


def kappas(view: View, by: str | None = None, versions: list[JudgeVersion] | None = None) -> Report:
    """The rows of the agreement report, for every criterion."""
    views = each_criterion(view, versions)
    reports = {name: AGREEMENT.run(one, by, versions) for name, one in views.items()}
    fine = [
        in_words(name)
        for name, report in reports.items()
        if len(report.table) and kappa_levels(views[name].data, report.judges) == HUNDREDTHS
    ]
    empty = [in_words(name) for name, report in reports.items() if report.table.empty]
    lack = f"Agreement needs both verdicts and ratings, so there is no κ for {with_and(empty)}."
    report = joined(
        view,
        reports,
        versions,
        warnings=[lack] if 0 < len(empty) < len(reports) else [],
        headline=_HEADLINE,
        of_columns=next(iter(reports.values())).of_columns,
    )
    read_as = f" Fractional scores of {with_and(fine)} are read as 0-100." if fine else ""
    method = f"{kappa_method(report.table)} Each criterion has its own scale.{read_as}"
    return replace(report, method=method)


def kappas_chart(report: Report, context: ChartContext) -> go.Figure:
    def group(criterion: str, value: str) -> str:
        within = f"{slice_label(report, value)}: " if report.by else ""
        return within + in_words(criterion)

    groups = [group(row["criterion"], row["slice"]) for row in report.records]
    return against_threshold(report, context, groups)


def kappa_on_each(report: Report) -> str:
    """Give each criterion's κ, or with several judges its best, from a report that is not split."""
    rows = [row for row in report.records if pd.notna(row["kappa_quadratic"])]
    if not rows:
        return "No criterion has verdicts and ratings here whose agreement can be measured."
    judges = {judge_of(report, row) for row in rows}
    best = (
        max(own, key=itemgetter("kappa_quadratic")) for own in grouped(rows, "criterion").values()
    )
    values = [
        f"{row['kappa_quadratic']:z.2f} on {in_words(row['criterion'])}"
        + (f" ({judge_of(report, row)})" if len(judges) > 1 else "")
        for row in best
    ]
    whose = "best agreement of any judge" if len(judges) > 1 else f"agreement of {judges.pop()}"
    return f"The {whose} with people, κ, is {with_and(values)}. For κ, {KAPPA_MEANS}."


KAPPAS = ReportSpec(
    name="kappas",
    title="Agreement between judge and people on each criterion{by}",
    table=kappas,
    options=(BY, MATCHING),
    columns=AGREEMENT.columns,
    finding=kappa_on_each,
    charts={"kappas": Chart(kappas_chart, "n_pairs", narrow=True, key=threshold_key)},
    key=AGREEMENT.key,
    needs=RATED,
    one_judge=False,
    one_criterion=False,
)
