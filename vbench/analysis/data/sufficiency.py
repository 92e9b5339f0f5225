"""Whether some cells have enough prompts and ratings for each kind of estimate."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from vbench.analysis.data.sampling_design import MOST_UNREACHED
from vbench.analysis.data.study import StudyData
from vbench.stats.clusters import Ints
from vbench.stats.correction import MIN_RATED_PROMPTS

LEAST_PROMPTS = 3  # a cell with fewer is masked
WELL_RATED = 30  # prompts in a study, from which pooled scores are the default
_TRIAL = 10  # a study with fewer answered prompts is a trial of the set-up, and is not masked
_RATED_MODELS = 5  # that show how far the judge can be off for a model that nobody rated
_MOST_EFFECTS, _MOST_LOADINGS = 3000, 15_000_000  # which keep a mixed model to a few seconds


def is_masked(data: StudyData, prompts: int) -> bool:
    """Whether an estimate from this many prompts is too thin to show."""
    if not 0 < prompts < LEAST_PROMPTS:
        return False
    return bool(np.count_nonzero(data.cells.generations_by_prompt) >= _TRIAL)


def rated_families(data: StudyData, cells: Ints) -> int:
    """Count the rated prompts, with the forms of one question as one."""
    return len(np.unique(data.cells.family[cells[data.rated_runs.any[cells]]]))


def rated_in_study(data: StudyData) -> int:
    return len(np.unique(data.cells.family[data.rated_runs.any]))


def is_reached(data: StudyData, cells: Ints, target: str = "score") -> bool:
    """Whether nearly all of these generations had a chance of being rated."""
    if not data.unreached:
        return True
    beyond = data.unreached[target == "correct"][cells].sum()
    return bool(beyond <= MOST_UNREACHED * data.cells.runs.count[cells].sum())


def only_checked(data: StudyData) -> NDArray[np.bool_] | None:
    """Find the cells that only a check scored, if no rating shows how people score such outputs."""
    cells = data.cells
    if not data.has_checks or data.generations["check"].iloc[data.rated_rows].notna().any():
        return None
    found = cells.checked == cells.runs.count
    for version in data.versions:
        found &= cells.totals(~np.isnan(data.judged(version)[0])) == 0
    return found if found.any() else None


def has_predictable_scores(data: StudyData, cells: Ints) -> bool:
    unscored = data.derived(only_checked)
    return unscored is None or bool(unscored[cells].mean() <= MOST_UNREACHED)


def thinly_rated_models(data: StudyData) -> Ints:
    """Find the models whose own ratings must show how far the judge is off, however few they are.

    Where many models are rated, they show how much that varies, and none is left to itself.
    """
    rated = np.array([rated_families(data, own) for own in data.cells.by_model])
    has_many = np.count_nonzero(rated >= MIN_RATED_PROMPTS) >= _RATED_MODELS
    return np.flatnonzero((rated < WELL_RATED) & (not has_many))


def poolable_models(data: StudyData, fields: tuple[str, ...]) -> frozenset[str]:
    """Name the models for whose slices by these fields the whole study's ratings can speak."""
    models, sizes = data.cells.models, [len(data.values[name]) for name in fields]
    effects = (len(models) + 1) * sum(sizes)
    groups = min(len(models) * prod(sizes), len(data.cells))
    if effects > _MOST_EFFECTS or groups * max(effects, 500) > _MOST_LOADINGS:
        return frozenset()
    if data.derived(rated_in_study) < MIN_RATED_PROMPTS:
        return frozenset()
    rated = np.unique(data.cells.model[data.rated_runs.any])
    return frozenset(models if len(rated) >= _RATED_MODELS else (models[at] for at in rated))
