"""Findings: where a model is worse than expected, what is hard for all, where the judge strays."""

from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.reports.findings.chart import evidence_chart, evidence_title
from vbench.reports.findings.outcomes import KINDS
from vbench.reports.findings.table import FindingsReport, findings, one_finding
from vbench.reports.findings.wording import plain_means, sentence
from vbench.reports.options import SCORE
from vbench.reports.spec import Chart, ReportSpec
from vbench.text.labels import counted


def summary(report: Report) -> str:
    """Give the strongest finding of each kind, or say that there is none."""
    assert isinstance(report, FindingsReport)
    first = {row["kind"]: row["finding"] for row in reversed(report.records)}
    sentences = [said for kind in KINDS if (said := (first | report.absent).get(kind))]
    if more := len(report.table) - len(first):
        sentences.append(f"The table has {counted(more, 'more finding')}.")
    return " ".join(sentences)


def _first_in_full(report: Report) -> str:
    assert isinstance(report, FindingsReport)
    return f"{sentence(report.found[0])} {plain_means(report.found[0])}"


def _procedure(_: View) -> str:
    return (
        "Each kind of finding is one search, by forward selection in a weighted regression. A "
        "weak model is compared with the others on the same prompts, a hard slice with the other "
        "prompts, and a judge's error with the answers that people scored alike. Tests are "
        "one-sided, and allow for skew and for the correlation within a question's forms, a "
        "conversation and a participant. The slice that explains most enters the regression, and "
        "one that the others explain is dropped. Benjamini and Hochberg's rule holds the false "
        "discovery rate. A size is the median of its likelihood given that it was selected."
    )


FINDINGS = ReportSpec(
    name="findings",
    title="Findings",
    table=findings,
    options=(SCORE,),
    columns={
        "name": Column("Slice"),
        "effect": Column("Size", "+z.2f"),
        "inside": Column("Here"),
    },
    finding=summary,
    charts={
        "finding": Chart(
            evidence_chart,
            "effect",
            evidence_title,
            key="The chart shows plain means, with 95% intervals that do not allow for selection.",
        ),
    },
    procedure=_procedure,
    needs="findings",
    size=_first_in_full,
    part=one_finding,
    in_summary=True,
    opens_with_finding=True,
)
