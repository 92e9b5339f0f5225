"""Where a model is weak, a slice is hard, or the judge errs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.observations import observed_scores
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import design_warnings, incomplete_warnings
from vbench.analysis.warnings.guesses import guess_warnings
from vbench.analysis.warnings.judge_trust import trust_warning
from vbench.domain.report import Report, Row
from vbench.domain.study import JudgeVersion
from vbench.reports.findings import wording
from vbench.reports.findings.of_judge import RatedAnswers, judge_errors, judge_versions
from vbench.reports.findings.of_models import models_and_slices, scores_of_cells
from vbench.reports.findings.outcomes import (
    HARD_SLICE,
    JUDGE_ERROR,
    KINDS,
    WEAK_MODEL,
    Finding,
    Measurements,
    Outcome,
)
from vbench.reports.findings.profiles import LEAST_PROMPTS, of_all_models, searched_fields
from vbench.stats.slice_search.selection import MOST_FOUND
from vbench.text.labels import field_label, with_and

_KEY = ("kind", "model", "where")  # the columns that tell one finding from another
_OF_THE_SIZE = ("effect", "low", "high", "p_adjusted", "observed")
_PLAIN = ("inside", "elsewhere", "bias")
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(_KEY, "str"),
    "n": "int64",
    **dict.fromkeys((*_OF_THE_SIZE, *_PLAIN), "float64"),
    "n_versions": "Int64",
    **dict.fromkeys(("measure", "rival", "name", "finding"), "str"),
}
SIZES = (
    "A finding's size can differ from the gap between plain means. The size and its 95% interval "
    "allow for the other findings, and for its having been picked as the largest."
)
_MOSTLY_RATED = 0.5  # of the cells, from which people's scores stand for the corrected ones


@dataclass(frozen=True, kw_only=True)
class FindingsReport(Report):
    found: list[Finding]  # in the order of the rows
    measurements: Callable[[Finding], Measurements]  # the values in which it was found
    absent: dict[str, str]  # for each kind with no finding, what could have been seen


def _source(view: View, wanted: str | None) -> str:
    """Choose whose scores to search, as the pages do. A prompt has no corrected score."""
    if (source := view.best_source(wanted, None)) != "corrected":
        return source
    is_rated = view.total(view.data.rated_runs.any) >= _MOSTLY_RATED * view.keeps_cell.sum()
    return "human" if is_rated or view.judge is None else "judge"


def findings(view: View, score: str | None = None) -> FindingsReport:
    """One row for each finding, strongest first."""
    view.refuse_hand_picked("A search for findings")
    whole = of_all_models(view)
    source, versions = _source(whole, score), judge_versions(whole)
    searched = (*models_and_slices(whole, source), judge_errors(whole, versions))
    models = {None, *(view.data.cells.models[at] for at in view.by_model)}
    found = [one for own in searched for one in own.found if one.model in models]
    found.sort(key=lambda one: (one.size.p_adjusted, -one.size.z))
    known = whole.data.derived(observed_scores, source, whole.judge_for(source))
    scored, is_narrowed = (
        int(known.counts @ whole.keeps_cell[known.cell]),
        bool(whole.filters.active()),
    )
    absent = {
        kind: wording.absent(kind, outcome, source, is_narrowed=is_narrowed)
        for kind, outcome in zip(KINDS, searched, strict=True)
        if all(one.kind != kind for one in found)
    }
    if not scored:
        del absent[HARD_SLICE]
        absent[WEAK_MODEL] = (
            "Nothing here has a score from a judge."
            if source == "judge" and whole.judge is None
            else f"Nothing here has a score from {provenance.source_words(whole, source)}."
        )
    rows = [_row(one) for one in found]
    found = [replace(one, display=view.display) for one in found]
    table = pd.DataFrame(
        {name: pd.array([row[name] for row in rows], kind) for name, kind in _COLUMNS.items()}
    )
    is_judged = source == "judge" or bool(versions)
    judges = provenance.judge_columns(view, "judge" if is_judged else source)
    report = view.report(
        table.assign(score_source=source, **judges),
        used=_used(whole, source, versions, rows),
        headline=(
            "kind",
            "model",
            "name",
            "n",
            "measure",
            "effect",
            "p_adjusted",
            "inside",
            "elsewhere",
        ),
        source=source,
        judges=[view.judge] if view.judge and is_judged else [],
        ci=f"95-selection-adjusted-by-{view.data.unit}-fdr",
        method=_method(whole, source),
        of_columns=(
            "A size is the gap from what was expected. Distance is between the judge's score and "
            "a person's, and a pass mismatch is where only one of them passes an answer. Here and "
            "Elsewhere are plain means."
        ),
        warnings=[
            *(() if found else absent.values()),
            *_limits(searched),
            *incomplete_warnings(whole, source, scored),
            *guess_warnings({one.kind: one.guessed for one in found if one.guessed}),
            *(design_warnings(whole.ratings) if source == "human" or versions else ()),
        ],
        trust_warning=trust_warning(whole, None, source),
    )
    phrases = {
        row[column]: words(one)
        for row, one in zip(rows, found, strict=True)
        for column, words in (("name", wording.name_of), ("finding", wording.sentence))
    }
    return FindingsReport(
        **vars(replace(report, phrases=phrases)),
        found=found,
        measurements=partial(_measurements, whole, source),
        absent=absent,
    )


def _measurements(view: View, source: str, one: Finding) -> Measurements:
    if one.kind != JUDGE_ERROR:
        return scores_of_cells(view, source)
    return RatedAnswers(view, judge_versions(view)[: one.n_versions]).errors(one.measure)


def _spelt(where: Mapping[str, str]) -> str:
    return ";".join(f"{field}={value}".replace(";", r"\;") for field, value in where.items())


def _row(one: Finding) -> Row:
    return {
        "kind": one.kind,
        "model": one.model,
        "where": _spelt(one.where),
        "n": one.n,
        **{column: getattr(one.size, column) for column in _OF_THE_SIZE},
        **{column: getattr(one, column) for column in ("measure", *_PLAIN, "n_versions")},
        "rival": one.rival and _spelt(one.rival),
        "name": wording.name_of(one),
        "finding": wording.sentence(one),
    }


def _used(view: View, source: str, versions: list[JudgeVersion], rows: list[Row]) -> pd.DataFrame:
    """Stand for the scores and the ratings, and through the findings for the slices' labels."""
    wanted = [(source, view.judge), *(("judge", one) for one in versions)]
    wanted += [("human", view.judge)] if versions else []
    digests = [
        provenance.digest(view.data, whose, judge, view.by_model)
        for whose, judge in dict.fromkeys(wanted)
    ]
    return pd.DataFrame({"part": [*map(str, digests), *(row["finding"] for row in rows)]})


def _method(view: View, source: str) -> str:
    labels = [field_label(name) for name in searched_fields(view.data)]
    fields = with_and([one if one.startswith("English") else one.lower() for one in labels])
    covered = f"each value of {fields}{', and their pairs,' if labels[1:] else ''}"
    return (
        f"Scores are from {provenance.source_words(view, source)}. The search covers "
        f"{covered if labels else 'each slice'} with at least {LEAST_PROMPTS} prompts. A model's "
        "expected score follows from its own level and the other models' scores on the same "
        "prompts. Each kind is tested at a false discovery rate of 5%. " + SIZES
    )


def _limits(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if any(one.is_cut_short for one in outcomes):
        yield f"A search stops after about {MOST_FOUND} findings of a kind, so there may be more."
    if any(one.lacks_pairs for one in outcomes):
        yield (
            "There are so many fields and prompts that only the first fields were searched in "
            "pairs."
        )


def detail_of(row: Row) -> dict[str, Any]:
    """Give what a pin of one finding keeps, to know it again."""
    return {name: row[name] for name in _KEY if pd.notna(row[name])}


def one_finding(report: Report, detail: Mapping[str, Any]) -> Report:
    """Keep only the finding that a pin names. If it no longer holds, no row is left."""
    assert isinstance(report, FindingsReport)
    if "where" not in detail:
        return report
    places = [at for at, row in enumerate(report.records) if detail_of(row) == dict(detail)]
    return replace(
        report,
        table=report.table.iloc[places].reset_index(drop=True),
        found=[report.found[at] for at in places],
        absent={},
        trust_warning="" if detail.get("kind") == JUDGE_ERROR else report.trust_warning,
    )
