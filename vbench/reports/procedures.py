"""What a methods section says of a report, beyond the method that its caption has room for."""

from collections.abc import Callable, Iterable

from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.writeup import Section
from vbench.reports.compare.head_to_head import HEAD_TO_HEAD
from vbench.reports.findings import FINDINGS
from vbench.reports.themes import THEMES


def _findings(_: View) -> str:
    return (
        "Each kind of finding is one search, by forward selection in a weighted regression. A "
        "weak model is compared with the others on the same prompts, a hard slice with the other "
        "prompts, and a judge's error with the answers that people scored alike. Tests are "
        "one-sided, and allow for skew and for the correlation within a question's forms, a "
        "conversation and a participant. The slice that explains most enters the regression, and "
        "one that the others explain is dropped. Benjamini and Hochberg's rule holds the false "
        "discovery rate. A size is the median of its likelihood given that it was selected."
    )


def _themes(view: View) -> str:
    if view.data.themes and view.data.themes.made.proposed_by:
        return ""  # the report's method names the models
    return (
        "A failure's evidence is what code sees in it, and the words that are at least twice as "
        "common in comments on failures as in those on passes. Failures are clustered by "
        "non-negative matrix factorisation, fitted to at most 4,000 of them with 1 to 12 factors. "
        "A group counts if fits to random halves of the prompts find it again, with a mean "
        "Jaccard index of 0.6. A sign that is four times as common in failures as in passes, such "
        "as a loop, comes before the comments."
    )


def _head_to_head(view: View) -> str:
    return (
        "Two models are compared on the prompts that both answered. The shares of wins, ties and "
        "losses have Wilson's intervals, and the difference in mean score has a paired t test "
        f"that clusters by {view.data.unit}. Tags, stars, themes and fields with over 100 values "
        "are not searched for leads, and the size of a lead is not shrunk for being selected."
    )


_PROCEDURES: dict[str, Callable[[View], str]] = {
    FINDINGS.name: _findings,
    THEMES.name: _themes,
    HEAD_TO_HEAD.name: _head_to_head,
}


def procedures(view: View, reports: Iterable[Report]) -> list[Section]:
    """Write a section for each kind of report, with each of its methods once."""
    paragraphs: dict[str, list[str]] = {}
    for report in reports:
        more = _PROCEDURES.get(report.name, lambda _: "")
        paragraphs.setdefault(report.name, [more(view)]).append(report.method)
    return [
        Section(name.replace("-", " ").capitalize(), list(dict.fromkeys(filter(None, own))))
        for name, own in paragraphs.items()
        if any(own)
    ]
