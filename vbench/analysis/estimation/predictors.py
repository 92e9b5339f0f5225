"""What is known of every generation and may foretell people's score for it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import codes, numbers
from vbench.analysis.data.sufficiency import WELL_RATED
from vbench.analysis.estimation import observations
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CUT_OFF_REASONS
from vbench.stats import ridge
from vbench.stats.clusters import Floats, Ints
from vbench.stats.correction import MOSTLY_JUDGED

Column = NDArray[np.float32]  # half the memory, where a study has millions of generations
_WORTH_COMBINING = 0.9  # of the squared error that the chosen judge leaves


def covering(data: StudyData) -> dict[JudgeVersion, NDArray[np.bool_]]:
    """Find the versions that can predict, each with the models of which it scored nearly all.

    Of a model that it scored less, a version may have scored just what people rated.
    """
    model, found = codes(data.generations["model"]), {}
    for version in (one for one in data.versions if one not in data.panels):
        scored = np.bincount(model, ~np.isnan(data.judged(version)[0]))
        if (covers := scored >= MOSTLY_JUDGED * np.bincount(model)).any():
            found[version] = covers
    return found


def judged_models(data: StudyData) -> NDArray[np.bool_]:
    """Say for each model whether some version covers it."""
    nobody = np.zeros(len(data.cells.models), bool)
    return np.asarray(np.any([nobody, *data.derived(covering).values()], axis=0))


def predictors(data: StudyData, with_judges: bool) -> NDArray[np.float32]:
    """Gather the judges' scores and the outputs' features, as predictors × generations.

    Each has a mean of 0 and a standard deviation of about 1. With judges, the first is their mean.
    """
    frame, model = data.generations, codes(data.generations["model"])
    versions = data.derived(covering) if with_judges else {}
    scores = np.full((len(versions), len(frame)), np.nan, np.float32)
    for own, (version, covers) in zip(scores, versions.items(), strict=True):
        np.copyto(own, data.judged(version)[0], where=covers[model])
    features: list[NDArray[Any]] = [
        np.log1p(numbers(frame["output_tokens"])),
        data.cells.ended_with(CUT_OFF_REASONS),
        observations.checks_passed(data),
    ]
    columns = _of_judges(data, scores, model) if versions else []
    columns += [column for column in map(_standardised, features) if column.any()]
    return np.array(columns, np.float32).reshape(-1, len(frame))


def _of_judges(data: StudyData, scores: Column, model: Ints) -> list[Column]:
    """Give the versions' mean, what a mean hides, and each version's gap from it.

    The gaps overwrite `scores`, to save memory.
    """
    has = ~np.isnan(scores)
    count = has.sum(axis=0, dtype=np.int16)

    def mean_of(values: NDArray[Any]) -> Column:
        totals = values.sum(axis=0, where=has, dtype=np.float32)
        means = totals / np.maximum(count, 1)
        usual = np.bincount(model, totals) / np.maximum(np.bincount(model, count), 1)
        return np.asarray(np.where(count > 0, means, usual[model]), np.float32)

    passing = mean_of(scores >= data.criterion.pass_mark)
    for own in scores:
        own -= np.nanmean(own, dtype=np.float64)
    mean = mean_of(scores)
    prompt = data.generations["cluster"].to_numpy()
    of_prompt = np.bincount(prompt, mean) / np.maximum(np.bincount(prompt), 1)
    features: list[NDArray[Any]] = [passing, mean**2, of_prompt[prompt], count == 0]
    gaps = []
    if len(scores) > 1:
        # One judge that sees a fault is often right, although the others miss it.
        features.append(np.fmin.reduce(scores))
        scores -= mean
        scores /= mean.std() or 1
        gaps = [np.nan_to_num(own, copy=False) for own in scores]
    others = (column for column in map(_standardised, features) if column.any())
    return [_standardised(mean), *others, *gaps]


def _standardised(values: NDArray[Any]) -> Column:
    """Centre and scale a column. What is not known gets the mean."""
    column = np.array(values, np.float32)
    has = ~np.isnan(column)
    if not has.any() or np.ptp(known := column[has]) < 1e-6:
        return np.zeros(len(values), np.float32)
    column -= known.mean(dtype=np.float64)
    column /= known.std(dtype=np.float64)
    return np.nan_to_num(column, copy=False)


def rated_values(data: StudyData, target: str) -> tuple[Ints, Floats, Floats]:
    """Give the rows, values and weights of the ratings. Where a check decides, none counts."""
    rows, scores, weights = data.rated_rows, numbers(data.rated["score"]), data.rated["weight"]
    if target == "score":
        return rows, scores, numbers(weights)
    kept = codes(data.generations["check"])[rows] < 0
    passed = np.asarray(scores >= data.criterion.pass_mark, np.float64)
    return rows[kept], passed[kept], numbers(weights)[kept]


def combined(
    data: StudyData, target: str, judge: JudgeVersion | None
) -> observations.Predictions | None:
    """Predict people's values from all the predictors, if that clearly beats the judge alone.

    Each prompt's predictions come from the ratings of other prompts, so PPI++ stays unbiased.
    """
    rows, values, weights = rated_values(data, target)
    cells = data.cells
    cell = cells.of_generation[rows]
    if judge is None or len(np.unique(cells.family[cell])) < WELL_RATED:
        return None
    if not judged_models(data).all() or judge not in (*data.derived(covering), *data.panels):
        return None
    every = data.derived(predictors, True)
    own = data.derived(observations.predictions, target, judge).each[rows]
    # By a hash of the family's first prompt, so that the order of import moves no fold.
    first = np.unique(data.prompts["family"], return_index=True)[1]
    fold = (cells.prompts.digests[first] % ridge.FOLDS).astype(np.int64)[cells.family]
    sample = values, weights, cells.model[cell], fold[cell]
    _, alone = ridge.cross_fit(_standardised(own).astype(np.float64)[:, None], *sample)
    slopes, error = ridge.cross_fit(every[:, rows].T.astype(np.float64), *sample)
    if error >= _WORTH_COMBINING * alone:
        return None
    each, own_fold = np.zeros(every.shape[1], np.float32), fold.astype(np.int8)[cells.of_generation]
    for at, own_slopes in enumerate(slopes.astype(np.float32)):
        np.copyto(each, own_slopes @ every + float(values.mean()), where=own_fold == at)
    if target == "correct" and data.has_checks:
        checked = observations.checks_passed(data)
        each = np.where(np.isnan(checked), each, checked)
    sums = cells.totals(each), cells.totals(each.astype(np.float64) ** 2)
    return observations.Predictions(each, cells.runs.count, *sums)


def best_predictions(
    data: StudyData, target: str, judge: JudgeVersion | None
) -> observations.Predictions:
    found = data.derived(combined, target, judge)
    return found or data.derived(observations.predictions, target, judge)
