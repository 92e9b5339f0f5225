"""Findings: where a model is worse than expected, what is hard for all, where the judge strays."""

from vbench.analysis.view import View
from vbench.domain.report import Column, Report
from vbench.reports.findings.chart import evidence_chart, evidence_title
from vbench.reports.findings.outcomes import KINDS
from vbench.reports.findings.table import FindingsReport, findings, one_finding
from vbench.reports.findings.wording import sentence
from vbench.reports.options import SCORE
from vbench.reports.spec import Chart, ReportSpec
from vbench.text.labels import counted, span


def summary(report: Report) -> str:
    """Give the strongest finding of each kind, or say that there is none."""
    assert isinstance(report, FindingsReport)
    first = {one.kind: sentence(one) for one in reversed(report.found)}
    sentences = [said for kind in KINDS if (said := (first | report.absent).get(kind))]
    if more := len(report.table) - len(first):
        sentences.append(f"The table has {counted(more, 'more finding')}.")
    return " ".join(sentences)


def _size(report: Report) -> str:
    sizes = span(report.table["n"])
    return f"n = {sizes} prompts in {'each' if len(report.table) > 1 else 'the'} slice."


def _chart_key(report: Report) -> str:
    assert isinstance(report, FindingsReport)
    return (
        f"{sentence(report.found[0]).removesuffix('.')}; the marks are plain means, whose 95% "
        "intervals do not allow for the slice having been found by a search."
    )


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
            key=_chart_key,
        ),
    },
    procedure=_procedure,
    needs="findings",
    size=_size,
    key=(
        "A size is the gap from what was expected, and allows for the slice having been found by "
        "a search at a false discovery rate of 5%; Here and Elsewhere are plain means."
    ),
    part=one_finding,
    in_summary=True,
    opens_with_finding=True,
)
