"""Two models on the prompts that both answered: wins, ties and losses, and where each leads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.cases.prompt_scores import NOT_CORRECTED, PromptScores, source_of_prompts
from vbench.analysis.data import StudyData
from vbench.analysis.data.sufficiency import is_masked
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates, each_model
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import on_different_prompts
from vbench.domain.report import Column, Report, Row
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import ALL, SLICE_FIELDS, UNKNOWN
from vbench.reports.compare.lead_chart import lead_chart
from vbench.reports.compare.wording import OUTCOMES, who_leads
from vbench.reports.differences import best_first, compared
from vbench.reports.options import SCORE
from vbench.reports.spec import Chart, ReportSpec, table_of
from vbench.reports.wording import models_named
from vbench.stats.clusters import Ints
from vbench.stats.means import clustered_share
from vbench.stats.multiple import ALPHA, holm
from vbench.text.labels import counted, slice_phrase

LEAST_PROMPTS = 10  # that both have scores for, in a slice that is tested
_MOST_VALUES = 100  # a field with more is an id, and no way to slice
_NOT_SEARCHED = ("split", "temperature")  # one is random, and the other is a model's own
_SHARES = [f"{share}{end}" for share in OUTCOMES.values() for end in ("", "_low", "_high")]
_MEASURED = (*_SHARES, "difference", "low", "high", "p_value")
_COLUMNS = ("where", "description", "model_a", "model_b", "n", *OUTCOMES, *_MEASURED)
Pair = tuple[str, str]


def _usual_pair(view: View, source: str) -> Pair | None:
    """Choose the best two models that share over half as many scored prompts as any two do."""
    ranked = [one.model for one in best_first(each_model(view, source))]
    scores, cluster = PromptScores(view, source), view.data.cells.cluster
    is_scored = np.zeros((len(ranked), len(view.data.prompts)), bool)
    for own, cells in zip(is_scored, map(scores.cells_of, ranked), strict=True):
        own[cluster[cells]] = ~np.isnan(scores.of_cells[cells])
    shared = {
        (ranked[a], ranked[b]): np.count_nonzero(is_scored[a] & is_scored[b])
        for a, b in combinations(range(len(ranked)), 2)
    }
    most = max(shared.values(), default=0)
    return next((pair for pair, n in shared.items() if 2 * n > most or not most), None)


def opening_pair(view: View, source: str) -> Pair | None:
    """Choose a pair to show first, which stays the same while filters and scores are changed."""
    data = view.data.undivided or view.data
    pair = data.derived(_pair_of_study, view.filters.model, view.judge)
    present = {data.cells.models[at] for at in view.by_model}
    return pair if pair and present.issuperset(pair) else _usual_pair(view, source)


def _pair_of_study(
    data: StudyData, models: tuple[str, ...], judge: JudgeVersion | None
) -> Pair | None:
    view = View(data, Filters(model=models), judge)
    return _usual_pair(view, view.source(None))


def _contest(scores: PromptScores, pair: Pair, first: Ints, second: Ints) -> Row:
    """Compare two models in cells that pair up, with the test of the differences report."""
    view, (cells, _, gaps) = scores.view, scores.gaps(first, second)
    row: Row = {"model_a": pair[0], "model_b": pair[1], "n": len(gaps)}
    hits = dict(zip(OUTCOMES, (gaps > 0, gaps == 0, gaps < 0), strict=True))
    row |= {outcome: int(own.sum()) for outcome, own in hits.items()}
    if not is_masked(view.data, len(gaps)):
        families, weights = view.data.cells.family[cells], np.ones(len(gaps))
        for outcome, name in OUTCOMES.items():
            share = clustered_share(hits[outcome].astype(float), weights, families)
            row |= share.columns(name, f"{name}_")
    sides = zip(pair, (first, second), strict=True)
    models = [ModelEstimates(view, scores.source, name, own) for name, own in sides]
    for *_, is_paired, gap, p_value in compared(models):
        if is_paired:
            row |= gap.columns("difference") | {"p_value": p_value}
    return row


def _slices(view: View, source: str, pair: Pair, whole: Ints) -> Iterator[Row]:
    """Compare the two in each slice that is large enough, and not the same as an earlier one."""
    data = view.data
    seen = {data.cells.cluster[whole].tobytes()}
    for name in dict.fromkeys((*SLICE_FIELDS, *data.own_fields)):
        is_searched = name not in _NOT_SEARCHED and not data.fields[name].is_post_hoc
        if not (is_searched and 1 < len(data.values[name]) <= _MOST_VALUES):
            continue
        scores = PromptScores(split := view.split(name), source)
        places, guessed = [data.cells.models.index(model) for model in pair], view.guessed(name)
        for value, parts in split.parts(name).items():
            if value == UNKNOWN or len(parts) < 2:
                continue
            first, second = scores.shared(*(parts[at] for at in places))
            prompts = split.data.cells.cluster[first].tobytes()
            if prompts not in seen and len(scores.gaps(first, second)[2]) >= LEAST_PROMPTS:
                seen.add(prompts)
                where = {"where": f"{name}={value}"}
                where["description"] = slice_phrase(name, value, guessed)
                yield where | _contest(scores, pair, first, second)


def _contests(
    data: StudyData, filters: Filters, judge: JudgeVersion | None, source: str
) -> pd.DataFrame:
    view, rows = View(data, filters, judge), list[Row]()
    scores, models = PromptScores(view, source), best_first(each_model(view, source))
    if len(models) == 2:
        pair = models[0].model, models[1].model
        first, second = scores.shared(models[0].cells, models[1].cells)
        whole = _contest(scores, pair, first, second) if len(first) else {"n": 0}
        if whole.get("difference", 0) < 0:  # A is the one that is ahead on the shared prompts
            pair = pair[1], pair[0]
            whole = _contest(scores, pair, second, first)
        if whole["n"] or "difference" in whole:
            rows.append({"where": ALL, "description": "all prompts"} | whole)
            rows += [] if view.hand_picked_by else _slices(view, source, pair, first)
    counts: dict[str, Any] = dict.fromkeys(("n", *OUTCOMES), int)
    table = table_of(rows, _COLUMNS, _MEASURED, **counts)
    if view.hand_picked_by:
        table["p_value"] = np.nan
    span = scores.scale[1] - scores.scale[0]
    table[["low", "high"]] = table[["low", "high"]].clip(-span, span)
    p_values = np.asarray(table["p_value"], np.float64)
    table["p_adjusted"] = np.concatenate([p_values[:1], holm(p_values[1:])])
    ahead = table["model_a"].where(table["difference"] > 0, table["model_b"])
    return table.assign(leader=ahead.where(table["p_adjusted"] < ALPHA))


def head_to_head(view: View, score: str | None = None) -> Report:
    """One row for all the prompts that two models share, and then one for each tested slice.

    Compare the view's two models or, if it has more, the best two that share most prompts.
    """
    source, warnings = source_of_prompts(view, score), []
    if score == "corrected":
        warnings.append(NOT_CORRECTED)
    if len(view.by_model) > 2 and (pair := _usual_pair(view, source)):
        view = replace(view, filters=replace(view.filters, model=pair))
        warnings.append(
            "These are the best two models that share most of the prompts. Choose others with "
            "--model, twice."
        )
    if len(view.filters.model) == 1:
        warnings.append("A comparison needs two models. Give --model twice, or not at all.")
    table = view.data.derived(_contests, view.filters, view.judge_for(source), source)
    comparison, tested = Comparison(view, None, source), table["p_value"][1:].count()
    unweighted = (
        " With people's ratings, the difference uses every rating of the prompts that both "
        "answered, while wins count only the prompts on which both were rated."
    )
    adjusted = (
        f" A lead in a slice is adjusted by Holm's method for the {tested:,} slices with "
        f"{LEAST_PROMPTS} or more prompts."
    )
    report = comparison.report(
        table,
        warnings,
        ci="95-paired-by-prompt",
        headline=("description", "n", *OUTCOMES.values(), "difference", "p_adjusted", "leader"),
        method=(
            f"Scores from {comparison.source_words}. A model wins a prompt if the mean of its "
            f"samples is higher. Intervals are 95%, clustered by {view.data.unit}, and each holds "
            "by itself. The difference is paired, and is tested for these two models alone."
            f"{unweighted if source == 'human' else ''}{adjusted if tested > 1 else ''}"
        )
        if len(table)
        else "",
    )
    # The prompts that only one of the two answered are in none of these numbers.
    models = comparison.overall
    moot = on_different_prompts(view, source, models)
    warnings = [one for one in report.warnings if one not in moot]
    if source == "human" and len(table):  # but of the rest, each may have others rated
        shared = PromptScores(view, source).shared(*(one.cells for one in models))
        models = [replace(one, cells=own) for one, own in zip(models, shared, strict=True)]
        warnings += on_different_prompts(view, source, models)
    return replace(report, warnings=tuple(warnings), phrases=_descriptions(view, table))


def _descriptions(view: View, table: pd.DataFrame) -> dict[str, str]:
    """Describe each slice again, by its display name."""
    found = {}
    for where, real in table[["where", "description"]].to_numpy()[1:]:
        name, _, value = where.partition("=")
        if view.display.name(name, value):
            found[real] = slice_phrase(name, value, view.guessed(name), view.display)
    return found


def _key(report: Report, marks: str) -> str:
    a, b = models_named(report, (report.records[0][side] for side in ("model_a", "model_b")))
    return f"A is {a} and B is {b}; {marks}."


def _procedure(view: View) -> str:
    return (
        "Two models are compared on the prompts that both answered. The shares of wins, ties and "
        "losses have Wilson's intervals, and the difference in mean score has a paired t test "
        f"that clusters by {view.data.unit}. Tags, stars, themes and fields with over 100 values "
        "are not searched for leads, and the size of a lead is not shrunk for being selected."
    )


HEAD_TO_HEAD = ReportSpec(
    name="head-to-head",
    title="Wins, ties and losses, and where each model leads",
    table=head_to_head,
    options=(SCORE,),
    columns={
        "description": Column("Slice"),
        "leader": Column("Clear leader"),
        "win_share": Column("A wins", "z.0%"),
        "tie_share": Column("Ties", "z.0%"),
        "loss_share": Column("B wins", "z.0%"),
    },
    finding=who_leads,
    charts={
        "leads": Chart(
            lead_chart,
            "win_share",
            wide=True,
            key=partial(
                _key,
                marks=(
                    "a filled mark is a lead beyond chance, and the slices shown were picked as "
                    "each model's clearest leads"
                ),
            ),
        )
    },
    needs="two models with scores on the same prompts",
    size=lambda report: f"n = {counted(report.records[0]['n'], 'prompt')}.",
    key=partial(
        _key,
        marks=(
            "a model wins a prompt if it scores higher, and is the clear leader if its lead in "
            "mean score is beyond chance"
        ),
    ),
    procedure=_procedure,
    opens_with_finding=True,
)
