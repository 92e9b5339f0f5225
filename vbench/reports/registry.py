"""The list of reports, and running one by its name."""

import shlex
from dataclasses import fields, replace
from pkgutil import resolve_name
from typing import Any

from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.name_lookup import matching_versions, resolve_filters, resolve_judge
from vbench.analysis.view import View
from vbench.analysis.warnings.unscored import unscored_warnings
from vbench.domain.arguments import as_list
from vbench.domain.defaults import TRUST_THRESHOLD
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Report
from vbench.reports.options import FILTER_OPTIONS, Query
from vbench.reports.spec import ReportSpec

_SPECS = (
    "vbench.reports.generations:GENERATIONS",
    "vbench.reports.prompts:PROMPTS",
    "vbench.reports.glosses:GLOSSES",
    "vbench.reports.coverage:COVERAGE",
    "vbench.reports.leaderboard:LEADERBOARD",
    "vbench.reports.criteria.scores:CRITERIA",
    "vbench.reports.results:RESULTS",
    "vbench.reports.results:CRITERIA_RESULTS",
    "vbench.reports.differences:DIFFERENCES",
    "vbench.reports.compare.head_to_head:HEAD_TO_HEAD",
    "vbench.reports.compare.grid:GRID",
    "vbench.reports.failures:FAILURES",
    "vbench.reports.themes:THEMES",
    "vbench.reports.tags:TAGS",
    "vbench.reports.tags:ANNOTATIONS",
    "vbench.reports.findings:FINDINGS",
    "vbench.reports.frontier:FRONTIER",
    "vbench.reports.routing:ROUTING",
    "vbench.reports.agreement.with_people:AGREEMENT",
    "vbench.reports.agreement.weak_slices:WEAK_SLICES",
    "vbench.reports.agreement.ceiling:CEILING",
    "vbench.reports.criteria.kappas:KAPPAS",
    "vbench.reports.agreement.correlations:CORRELATIONS",
    "vbench.reports.agreement.ranking:RANKING",
    "vbench.reports.agreement.between:RATERS",
    "vbench.reports.agreement.between:JUDGES",
    "vbench.reports.biases:BIASES",
    "vbench.reports.ratings:RATINGS",
    "vbench.reports.ratings:SAMPLE",
    "vbench.reports.agreement.confusion:CONFUSION",
    "vbench.reports.agreement.versions:VERSIONS",
    "vbench.reports.agreement.versions:MOVED",
    "vbench.reports.agreement.shifts:SHIFTS",
    "vbench.reports.agreement.lineage:LINEAGE",
    "vbench.reports.agreement.spoilt:SPOILT",
    "vbench.reports.agreement.pair_versions:PAIR_VERSIONS",
    "vbench.reports.elo.ratings:ELO",
    "vbench.reports.elo.cost:ELO_COST",
    "vbench.reports.elo.rankings:RANKINGS",
    "vbench.reports.preferences.wins:WINS",
    "vbench.reports.preferences.agreement:PREFERENCES",
    "vbench.reports.preferences.biases:PAIRWISE_BIASES",
    "vbench.reports.preferences.raw_rows:BATTLES",
    "vbench.reports.suite.items:ITEMS",
    "vbench.reports.suite.consistency:CONSISTENCY",
    "vbench.reports.suite.forms:FORMS",
    "vbench.reports.suite.problems:PROBLEMS",
    "vbench.reports.spend:SPEND",
    "vbench.reports.drift:DRIFT",
    "vbench.reports.judging:JUDGING",
)
REPORTS: dict[str, ReportSpec[..., Any]] = {spec.name: spec for spec in map(resolve_name, _SPECS)}
_USUAL = {"seed": 0, "threshold": TRUST_THRESHOLD}


def spec_named(name: str) -> ReportSpec[..., Report]:
    if name not in REPORTS:
        raise VbenchError(f"There is no report {quoted(name)}", f"Use one of: {listing(REPORTS)}.")
    return REPORTS[name]


def run_report(data: StudyData, name: str, query: Query) -> Report:
    """Run a report as a user typed it, and say if it is empty or ignored an option."""
    spec, data = spec_named(name), on_criterion(data, query.criterion)
    if query.seed < 0:
        raise VbenchError("A seed cannot be negative", "Give 0 or more.")
    judge = resolve_judge(data, query.judge, query.prompt) if spec.one_judge else None
    threshold = TRUST_THRESHOLD if query.threshold is None else query.threshold
    view = View(data, resolve_filters(data, query.filters), judge, query.seed, threshold)
    report = spec.run(view, **{option.name: option.value(view, query) for option in spec.options})
    notes = [
        f"--{field.name.replace('_', '-')} has no effect on the {name} report."
        for field in fields(query)
        if field.name not in spec.fields and getattr(query, field.name) is not None
    ]
    if report.table.empty:
        where = "that match these filters" if query.filters.active() else "in this study"
        on_it = f" on the criterion {report.criterion}" if report.criterion else ""
        notes.append(f"There are no {spec.needs}{on_it} {where}.")
        if not spec.one_judge and report.criterion and (query.judge or query.prompt):
            notes += unscored_warnings(data, matching_versions(data, query.judge, query.prompt)[0])
    primary, is_default = data.study.primary, not (query.judge or query.prompt)
    if report.criterion and primary and is_default and judge != primary and judge in report.judges:
        notes.append(
            f"The primary judge {primary} has no scores on the criterion {report.criterion}, so "
            f"these are by {judge}."
        )
    return replace(report, warnings=(*report.warnings, *notes))


def options_of(report: Report) -> dict[str, Any]:
    """The options that make the report again. They name even a default judge and score."""
    taken = (*FILTER_OPTIONS, *REPORTS[report.name].fields)
    return {
        name: value
        for name, value in report.asked.items()
        if name in taken and value not in (None, _USUAL.get(name))
    }


def command(study: str, report: Report) -> str:
    """The command that prints the report's numbers."""
    words = ["vbench", "report", report.name, "--study", study]
    for name, given in options_of(report).items():
        if isinstance(given, dict):
            given = [f"{key}={one}" for key, value in given.items() for one in as_list(value)]
        for value in as_list(given):
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)
