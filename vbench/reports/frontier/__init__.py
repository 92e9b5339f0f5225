"""What is good enough for the least money."""

from vbench.domain.report import Column, Report
from vbench.reports.frontier.answers import cheapest_good_enough, target_in_words
from vbench.reports.frontier.chart import frontier_chart
from vbench.reports.frontier.table import frontier
from vbench.reports.options import BY, METRIC, SCORE, Option
from vbench.reports.spec import Chart, ReportSpec
from vbench.reports.wording import on_its_scale, passing


def _title(report: Report) -> str:
    metric = next(iter(report.table["metric"]), "quality")
    return f"{metric.capitalize()} against cost{{by}}"


def _measure(report: Report) -> str:
    if report.records[0]["metric"] == "accuracy":
        return f"Accuracy is the share of answers that {passing(report)}"
    return f"Scores are means {on_its_scale(report)}"


def _chart_key(report: Report) -> str:
    has_pick = report.table["is_cheapest"].any()
    ring = ", and the ring marks the cheapest that is good enough" if has_pick else ""
    return (
        f"{_measure(report)}; the dotted line joins the models that no other beats on both quality "
        f"and cost{ring}."
    )


def _key(report: Report) -> str:
    return (
        f"{_measure(report)}; good enough is {target_in_words(report.records[0], report.scale)}, "
        "and a model is on the frontier if no other beats it on both quality and "
        f"cost."
    )


FRONTIER = ReportSpec(
    name="frontier",
    title="The cost frontier{by}",
    table=frontier,
    options=(BY, SCORE, METRIC, Option("good_enough")),
    columns={
        "p_frontier": Column("Chance on frontier", "z.1%"),
        "p_good_enough": Column("Chance good enough", "z.1%"),
        "p_cheapest": Column("Chance cheapest to reach it", "z.1%"),
    },
    finding=cheapest_good_enough,
    charts={"frontier": Chart(frontier_chart, "on_frontier", _title, key=_chart_key)},
    key=_key,
    in_summary=True,
    opens_with_finding=True,
)
