"""What makes the models' rows less comparable than they look."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from vbench.analysis.data.sampling_design import MOST_UNREACHED
from vbench.analysis.data.sufficiency import LEAST_PROMPTS, is_masked
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.estimation.observations import CENSUS, predictions
from vbench.analysis.estimation.predictors import best_predictions, judged_models
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import snapshot_warnings
from vbench.checks import answers
from vbench.domain.errors import listing
from vbench.stats.clusters import Floats
from vbench.stats.correction import MIN_RATED_PROMPTS, MOSTLY_JUDGED
from vbench.text.labels import counted, value_label

_MANY = 0.05  # of a model's outputs
_MOST_UNJUDGED = 0.1
_CLEARLY = 3.5  # standard errors; chance gives that once in 2,000 times


def _names(view: View, models: Iterable[str], most: int = 6) -> str:
    return listing(map(view.display.model, models), most)


def score_warnings(view: View, source: str, models: list[ModelEstimates]) -> list[str]:
    """Warn of what makes scores unfair to compare. `models` are over the whole view."""
    scored = int(sum(one.scores.counts.sum() for one in models))
    warnings = on_different_prompts(view, source, models)
    warnings += incomplete_warnings(view, source, scored)
    if source not in CENSUS:
        warnings += design_warnings(view.ratings)
        warnings += _awaited(view) + _unreached(view, models) if scored else []
        warnings += _unlike_the_rest(view, models)
    if source == "corrected":
        warnings += _uncorrected(view, models)
    return warnings + snapshot_warnings(view, with_judge=source in ("judge", "corrected"))


def incomplete_warnings(view: View, source: str, scored: int) -> list[str]:
    """Warn of generations that lack a score, and of outputs that are not all there."""
    total, warnings = view.n_generations, []
    if source == "judge" and view.judge and scored < total:
        failed = view.keeps_cell[view.data.failed_cells(view.judge)].sum()
        reason = f" It failed on {failed:,}; see the judging report." if failed else ""
        warnings.append(
            f"This judge has scored {scored:,} of {counted(total, 'generation')}, and "
            f"the rest are left out of the scores.{reason}"
        )
    warnings += output_warnings(view)
    if source == "check" and scored < total:
        warnings.append(f"{total - scored:,} generations have no check, and are left out.")
    return warnings


def output_warnings(view: View) -> list[str]:
    """Warn of what lowers a score through no fault of the model: a limit, a filter, old checks."""
    cells, warnings = view.data.cells, []

    def shares(counts: Floats, least: float) -> str:
        found = [
            (
                view.display.model(cells.models[at]),
                int(counts[own].sum()),
                int(cells.runs.count[own].sum()),
            )
            for at, own in (view.by_model.items() if counts.any() else ())
        ]
        named = (f"{model} ({n:,} of {of:,})" for model, n, of in found if n and n >= least * of)
        return listing(named, 6)

    if models := shares(cells.used_up, 0):
        warnings.append(
            f"Some outputs are empty because the token limit was used up, and count as wrong "
            f"answers: {models}. Generate them again with a higher limit (--max-tokens)."
        )
    if models := shares(cells.cut_off - cells.used_up, _MANY):
        warnings.append(
            f"Many outputs were cut off at the token limit, which may lower their scores: {models}."
        )
    if models := shares(cells.filtered, _MANY):
        warnings.append(
            f"Many outputs were blocked by a provider's filter, and score as empty: {models}."
        )
    if view.has_checks and (stale := view.total(cells.checked_long_ago)):
        warnings.append(
            f"{stale:,} results are from older checks than version {answers.VERSION}, and may be "
            "wrong. `vbench check`, or the Suites page, renews all but those of scrubbed outputs."
        )
    return warnings


def on_different_prompts(view: View, source: str, models: list[ModelEstimates]) -> list[str]:
    # A sample that is drawn at random stands for the prompts that it was drawn from.
    is_drawn = source == "human" and view.ratings["inclusion_probability"].notna().any()
    any_has = np.zeros(len(view.data.prompts), dtype=bool)
    sizes = []
    for one in models:
        has_all = source == "corrected" or is_drawn
        any_has[view.data.cells.cluster[one.cells if has_all else one.scores.cell]] = True
        sizes.append(len(one.cells) if has_all else one.scores.prompts)
    sizes, total = [size for size in sizes if size], np.count_nonzero(any_has)
    if not sizes or min(sizes) == total:
        return []
    return [
        f"Models were scored on different prompts ({min(sizes):,} to {max(sizes):,} each, of "
        f"{total:,}), so a gap between two may come from the prompts."
    ]


def _awaited(view: View) -> list[str]:
    data = view.data
    drawn = view.kept(data.cells.rows_of(data.design.items.index))
    waiting = drawn[~np.isin(drawn, data.rated.index)]
    if not len(waiting):
        return []
    unheard = set(view.columns("language", rows=waiting)["language"].unique())
    unheard -= set(view.ratings["language"].unique())
    names = listing(sorted(value_label("language", code, view.display) for code in unheard), 6)
    return [
        f"The sample still lacks a rating for {counted(len(waiting), 'drawn generation')}. Those "
        "are taken to be like the rated ones of their bucket."
        + (f" Nothing in {names} is rated." if unheard else "")
    ]


def _unreached(view: View, models: list[ModelEstimates]) -> list[str]:
    if view.data.unreached is None or not (beyond := view.total(view.data.unreached[0])):
        return []
    counts = view.data.unreached[0]
    names = [one.model for one in models if counts[one.cells].any()]
    buckets = [
        value_label("bucket", value, view.display)
        for value, parts in view.parts("bucket").items()
        if any(counts[cells].any() for cells in parts.values())
    ]
    return [
        f"{counted(beyond, 'generation')} had no chance of being rated (of "
        f"{_names(view, names, 4)}, in {listing(buckets, 4)}). A model gets no corrected score if "
        f"they are over {MOST_UNREACHED:.0%} of its generations. Draw and rate another round."
    ]


def _unlike_the_rest(view: View, models: list[ModelEstimates]) -> list[str]:
    """Warn if the judge's scores show that ratings of no known design are no random sample."""
    if view.judge is None or view.ratings["inclusion_probability"].notna().any():
        return []
    judged, names = view.data.derived(predictions, "score", view.judge), []
    for one in models:
        cells = one.cells[judged.judged[one.cells] > 0]
        means, rated = judged.sums[cells] / judged.judged[cells], view.data.rated_runs.any[cells]
        if 0 < rated.sum() < len(cells) and means.std() > 1e-9:
            error = means.std() * (1 / rated.sum() + 1 / (~rated).sum()) ** 0.5
            if abs(means[rated].mean() - means[~rated].mean()) > _CLEARLY * error:
                names.append(one.model)
    warning = (
        f"The ratings of {_names(view, names, 4)} are not a random sample: the judge scores their "
        "rated and unrated prompts clearly differently. Estimates from those ratings may be biased."
    )
    return [warning] if names else []


def _is_judged(one: ModelEstimates) -> bool:
    data = one.view.data
    if not one.is_pooled:
        judged = best_predictions(data, "correct", one.view.judge).judged[one.cells]
        return bool(judged.sum() >= MOSTLY_JUDGED * one.sizes.sum())
    return bool(judged_models(data)[data.cells.model[one.cells[0]]])


def _uncorrected(view: View, models: list[ModelEstimates]) -> list[str]:
    masked = [one.model for one in models if is_masked(one.view.data, len(one.cells))]
    models = [one for one in models if one.model not in masked]
    few = [
        one.model for one in models if one.scores.prompts < MIN_RATED_PROMPTS and not one.is_pooled
    ]
    alone = [one.model for one in models if one.model not in few and not _is_judged(one)]
    causes = {
        (
            f"These models have fewer than {LEAST_PROMPTS} prompts here, so their scores are masked"
        ): masked,
        (
            f"These models have fewer than {MIN_RATED_PROMPTS} rated prompts, so they get no "
            "corrected score"
        ): few,
        "The judge scored too little of these models, so their scores rest on ratings alone": alone,
    }
    return [f"{cause}: {_names(view, names)}." for cause, names in causes.items() if names]


def cost_warnings(view: View, models: list[ModelEstimates]) -> list[str]:
    """Warn of costs that are missing or estimated. `models` are over the whole view."""
    warnings, priced = [], view.split(None).data.cells.cost[0]
    if partly := [one.model for one in models if 0 < priced[one.cells].sum() < one.sizes.sum()]:
        warnings.append(
            f"Some generations of {_names(view, partly)} have no cost, and are taken to cost the "
            "mean of the rest."
        )
    if estimated := [one.model for one in models if one.is_cost_estimated]:
        warnings.append(
            f"The costs of {_names(view, estimated)} are estimates (marked ≈), from their tokens "
            "and today's prices."
        )
    if view.data.price_problem:
        warnings.append(view.data.price_problem)
    return warnings


def unpriced_warnings(view: View, table: pd.DataFrame) -> list[str]:
    """Warn of the models that a frontier's table has no cost for."""
    names = _names(view, table.loc[table["cost_per_1k"].isna(), "model"].unique())
    return [f"The frontier leaves out {names}, whose cost is not known."] if names else []


def design_warnings(ratings: pd.DataFrame, noun: str = "rating") -> list[str]:
    unknown = int(ratings["inclusion_probability"].isna().sum())
    if 0 < unknown < len(ratings):
        return [
            f"The chance of being drawn is not known for {unknown:,} of "
            f"{counted(len(ratings), noun)}. Each of those counts once, while the others are "
            "weighted up."
        ]
    return []


def unjudged_warnings(view: View, paired: pd.DataFrame) -> list[str]:
    """Warn if rated generations are left out after a targeted round, whose weights count on all."""
    if not view.data.has_targeted_ratings or not len(paired):
        return []
    rated = view.ratings["generation_id"].nunique()
    left_out = rated - paired["generation_id"].nunique()
    warning = (
        f"{left_out:,} of the {rated:,} rated generations lack a verdict from a version here. A "
        "round was drawn with uneven chances, so κ may be biased until those are judged too."
    )
    return [warning] if left_out > _MOST_UNJUDGED * rated else []
