"""A paper's table of results: models against slices or criteria, with the best marked."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.view import View
from vbench.domain.display import MODEL
from vbench.domain.report import BEHIND, BEST, NEAR_BEST, TOO_FEW, Marked, Report, Row
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import POOLED
from vbench.reports.criteria.joining import each_criterion, joined
from vbench.reports.criteria.scores import criteria
from vbench.reports.differences import best_first, pairwise
from vbench.reports.options import BY, MATCHING, METRIC, SCORE, checked_metric
from vbench.reports.spec import ReportSpec, table_of, usual_size
from vbench.reports.wording import passing
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.text.labels import MISSING, POOLED_MARK, in_words, number, slice_label, span

_MEASURED = ("estimate", "estimate_low", "estimate_high")
_OF_A_CELL = ("n", "n_rated", *_MEASURED, "standing", "corrected_method")
_OF_A_MODEL = {name: f"overall_{name}" for name in _OF_A_CELL} | {"estimate": "overall"}
_TESTS = (
    "A model cannot be told from the best unless a test on the prompts that they share puts it "
    "behind that model or another, with p below 0.05 after Holm's adjustment for all the pairs in "
    f"the column. A cell with under {LEAST_PROMPTS} prompts is left blank, and one with "
    f"under {MIN_RATED_PROMPTS} is not said to be near the best."
)


def _column(models: list[ModelEstimates], metric: str) -> dict[str, dict[str, Any]]:
    """Give each model's cell, best first."""
    target = "correct" if metric == "accuracy" and models[0].source != "check" else "score"
    ordered = best_first(models, target)
    estimates = {one.model: getattr(one, metric) for one in ordered}
    known = {name: one for name, one in estimates.items() if one.value is not None}
    placed = {name: one.value for name, one in known.items() if one.n >= LEAST_PROMPTS}
    best = [name for name, value in placed.items() if value > max(placed.values()) - 1e-9]
    tests = pairwise(ordered, target)
    clear = tests[tests["told_apart"]]
    # As for the leaderboard's positions, any model that is clearly ahead rules out first place.
    behind = set(clear["model_b"].where(clear["difference"] > 0, clear["model_a"]))
    # A test on a few prompts shows nothing, so even the worst would seem level with the best.
    standings = {
        name: TOO_FEW if known[name].n < MIN_RATED_PROMPTS else NEAR_BEST for name in placed
    }
    standings |= dict.fromkeys(behind & placed.keys(), BEHIND) | dict.fromkeys(best, BEST)
    return {
        one.model: estimates[one.model].columns("estimate", "estimate_")
        | {"n": estimates[one.model].n, "standing": standings.get(one.model)}
        | {"n_rated": int(one.view.data.rated_runs.any[one.cells].sum())}
        | {"corrected_method": one.method}
        for one in ordered
    }


def results(
    view: View, by: str | None = None, score: str | None = None, metric: str | None = None
) -> Report:
    """One row for each slice and model. A split one also has the model's overall figures."""
    source = view.source(score)
    metric, models = checked_metric(metric or "score", source), Comparison(view, by, source)
    overall = _column(models.overall, metric) if models.overall else {}
    rows = [
        {"slice": value, "model": model}
        | cell
        | {_OF_A_MODEL[name]: own for name, own in overall[model].items()}
        for value, own_models in models.slices
        if own_models
        for model, cell in (_column(own_models, metric) if by else overall).items()
    ]
    columns = ("slice", "model", *_OF_A_CELL, *(_OF_A_MODEL.values() if by else ()))
    numbers = [name for name in columns if name in (*_MEASURED, *map(_OF_A_MODEL.get, _MEASURED))]
    table = table_of(rows if any(row["n"] for row in rows) else [], columns, numbers)
    mark = f"; {view.criterion.pass_mark:g} or more passes" if metric == "accuracy" else ""
    mark += provenance.UNLESS_CHECKED if mark and view.has_checks else ""
    scores = f"Scores ({view.criterion.scale}) from {models.source_words}{mark}."
    basis = f"Accuracy from {models.source_words}." if source == "check" else scores
    report = models.report(
        table.assign(metric=metric),
        headline=("slice", "model", "estimate", *(["overall"] if by else [])),
        method=f"{basis} {_TESTS}{provenance.assumption(view, source)}",
        asked={"metric": metric},
    )
    return replace(report, across="slice", cells=_cells)


def criteria_results(
    view: View,
    score: str | None = None,
    metric: str | None = None,
    versions: list[JudgeVersion] | None = None,
) -> Report:
    """One row for each criterion and model."""
    long = criteria(view, None, score, versions)  # which chooses the source, and says what it lacks
    source = long.asked["score"]
    views = each_criterion(view, versions)
    scored = [name for name in views if name in set(long.table["criterion"])] or list(views)[:1]
    reports = {name: results(views[name], None, source, metric) for name in scored}
    report = joined(
        view,
        reports,
        versions,
        headline=("criterion", "model", "estimate"),
        method=f"{long.method} {_TESTS}",
        trust_warning=long.trust_warning,
    )
    asked = report.asked | {"metric": checked_metric(metric or "score", source)}
    return replace(report, warnings=long.warnings, asked=asked, across="criterion", cells=_cells)


def _heading(report: Report, row: Row) -> str:
    if report.across == "slice":
        return slice_label(report, row["slice"])
    scale = "" if row["metric"] == "accuracy" else f" ({row['scale']})"
    return in_words(row["criterion"]) + scale


def _cells(report: Report) -> pd.DataFrame:
    """Lay the rows out with a model in each row, and a slice or a criterion in each column."""
    columns: dict[object, tuple[str, dict[str, Row]]] = {}
    for row in report.records:
        key = row[str(report.across)]
        columns.setdefault(key, (_heading(report, row), {}))[1][row["model"]] = row
    whole = {
        row["model"]: row | {name: row[own] for name, own in _OF_A_MODEL.items()}
        for row in report.records
        if "overall" in row
    }
    if "overall" in report.headline:
        columns[None] = "All", whole
    first = whole or next(iter(columns.values()), ("", {}))[1]
    means = pd.Series({name: row["estimate"] for name, row in first.items()}, dtype=float)
    ranked = means.sort_values(ascending=False, kind="stable").index
    every = dict.fromkeys([*ranked, *report.table["model"]])
    models = report.display.ordered(MODEL, every)
    texts = {"Model": [report.display.model(name) for name in models]}
    for heading, own in columns.values():
        shown = {name: row for name, row in own.items() if isinstance(row["standing"], str)}
        pooled = {name for name, row in shown.items() if row["corrected_method"] == POOLED}
        if pooled and len(pooled) == len(shown):
            heading, pooled = heading + POOLED_MARK, set()
        while heading in texts:  # a slice may be named Model or All
            heading += " "
        texts[heading] = [_cell(report, shown.get(name), name in pooled) for name in models]
    return pd.DataFrame(texts, dtype=object)


def _cell(report: Report, row: Row | None, is_pooled: bool) -> str:
    if row is None:
        return MISSING
    text = number(row["metric"], row["estimate"], decimals=report.decimals)
    return Marked.of(text + (POOLED_MARK if is_pooled else ""), row["standing"])


def _size(report: Report) -> str:
    shown = report.table[report.table["standing"].notna()]
    return usual_size(replace(report, table=shown) if len(shown) else report)


def _key(report: Report) -> str:
    table = report.table
    cells = table["model"].nunique() * table[str(report.across)].nunique()
    # Each criterion has a pass mark of its own.
    passes = passing(report) if report.across == "slice" else "reach the criterion's pass mark"
    clauses = {
        f"accuracy is the share of answers that {passes}": report.asked["metric"] == "accuracy",
        "the best in each column is in bold, and those that paired tests cannot tell from it are "
        "underlined (Holm-adjusted p ≥ 0.05)": True,
        f"italics mark under {MIN_RATED_PROMPTS} prompts, too few to tell": (
            table["standing"].eq(TOO_FEW).any()
        ),
        "a dash marks few prompts or none": table["standing"].count() < cells,
    }
    if "overall" in report.headline:
        clauses[f"All covers all of a model's {span(table['overall_n'])} prompts"] = True
    text = "; ".join(clause for clause, applies in clauses.items() if applies)
    return f"{text[0].upper()}{text[1:]}."


def _title(report: Report, columns: str) -> str:
    if report.asked["metric"] == "accuracy":
        measure = "Accuracy"
    else:
        measure = f"Mean score ({report.scale})" if report.across == "slice" else "Mean score"
    is_split = report.by or report.across == "criterion"
    return f"{measure} by model" + (f" and {columns}" if is_split else "")


RESULTS = ReportSpec(
    name="results",
    title=partial(_title, columns="{field}"),
    table=results,
    options=(BY, SCORE, METRIC),
    size=_size,
    key=_key,
    needs="scores",
)
CRITERIA_RESULTS = ReportSpec(
    name="criteria-results",
    title=partial(_title, columns="criterion"),
    table=criteria_results,
    options=(SCORE, METRIC, MATCHING),
    size=_size,
    key=_key,
    needs="scores",
    one_judge=False,
    one_criterion=False,
)
