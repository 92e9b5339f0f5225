"""What is good enough for the least money."""

from vbench.domain.report import Column, Report
from vbench.reports.frontier.answers import cheapest_good_enough
from vbench.reports.frontier.chart import frontier_chart
from vbench.reports.frontier.table import frontier
from vbench.reports.options import BY, METRIC, SCORE, Option
from vbench.reports.spec import Chart, ReportSpec


def _title(report: Report) -> str:
    metric = next(iter(report.table["metric"]), "quality")
    return f"{metric.capitalize()} against cost{{by}}"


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
    charts={"frontier": Chart(frontier_chart, "on_frontier", _title)},
    in_summary=True,
    opens_with_finding=True,
)
