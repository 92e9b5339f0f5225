"""A study as tables of prompts × models, on the prompts that the routed models share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data import StudyData, sufficiency
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.estimation.observations import CENSUS
from vbench.analysis.estimation.pooling import Pooled, pool
from vbench.analysis.view import View
from vbench.domain.errors import listing
from vbench.reports.routing.labels import CELLS, cells_of
from vbench.reports.routing.traffic import traffic_weights
from vbench.stats.clusters import Clusters
from vbench.stats.crossfit import linked_groups
from vbench.stats.means import Floats, Ints
from vbench.text.labels import counted

_LEAST_SHARED = 0.5  # of the prompts of the model that has most
_ENOUGH_GROUPS = 30


@dataclass(frozen=True, slots=True)
class PoolingError:
    """What pooling leaves uncertain of each model's part of a mean score, as cells × models."""

    loadings: Floats
    variances: Floats
    noise: float  # the variance of one rating
    degrees: float
    unrated: int  # generations

    def variance(self, shares: Floats) -> float:
        """Give the variance of a policy's score, or of the difference of two."""
        shared = np.tensordot(shares, self.loadings)
        return float(shared @ shared + (shares**2 * self.variances).sum())


@dataclass(frozen=True, slots=True)
class ScoreTables:
    """Scores and costs by prompt and model, with NaN for unknown. The routed models come first.

    Where people rated a sample, the scores are pooled.
    """

    models: list[str]
    routed: int
    scores: Floats
    costs: Floats
    cells: Ints  # each prompt's place in `CELLS`
    traffic: Floats  # each prompt's weight, which is the same throughout a cell
    groups: Ints  # kept together in a fold
    clusters: Ints  # one observation each in an interval
    grouped_by: str
    clustered_by: str
    pooling: PoolingError | None
    n_rated: int | None  # the fewest rated prompts of a routed model

    @property
    def is_pooled(self) -> bool:
        """Whether any score is predicted. None is where people rated everything."""
        return bool(self.pooling and self.pooling.unrated)


def _sharing(has: NDArray[np.bool_], among: NDArray[np.bool_]) -> list[int]:
    """Choose the models to route between. One with few prompts must not cost the others theirs."""
    counts, kept, shared = has.sum(axis=1) * among, [], np.ones(has.shape[1], bool)
    for model in np.argsort(-counts, kind="stable"):
        if counts[model] and np.count_nonzero(shared & has[model]) >= _LEAST_SHARED * counts.max():
            kept.append(int(model))
            shared &= has[model]
    return sorted(kept)


def _with_text(labels: pd.DataFrame, warnings: list[str]) -> pd.DataFrame:
    lacking = int((~labels["has_text"]).sum())
    opening = f"There is no text for {lacking:,} of {counted(len(labels), 'prompt')}"
    if lacking > len(labels) / 2:
        warnings.append(
            f"{opening}, so their stored labels stand in for the router's. A deployed router "
            "labels some prompts otherwise, and may gain less."
        )
        return labels
    if lacking:
        warnings.append(f"{opening}. A router cannot label those, so they are left out.")
    return labels[labels["has_text"]] if lacking else labels


def _scores(
    one: ModelEstimates, pooled: Pooled | None, fields: tuple[str, ...]
) -> tuple[Ints, Floats]:
    """Give the cells in which a model has a score, and those scores."""
    data = one.view.data
    if one.source in CENSUS:
        return one.scores.cell, one.scores.values
    is_poolable = one.model in data.derived(sufficiency.poolable_models, fields)
    if pooled and is_poolable and sufficiency.is_reached(data, one.cells):
        unscored = data.derived(sufficiency.only_checked)
        cells = one.cells if unscored is None else one.cells[~unscored[one.cells]]
        return cells, pooled.values[cells]
    return one.cells[:0], np.empty(0)


def tabulate(
    view: View, every: list[ModelEstimates], labels: pd.DataFrame, traffic: Mapping[str, float]
) -> tuple[ScoreTables | None, list[str]]:
    """Build the tables, or None if nothing can be measured, and say what was left out."""
    data, warnings = view.data, list[str]()
    if not every:
        return None, warnings
    labels = _with_text(labels, warnings)
    prompts, fields, pooled = labels.index.to_numpy(), view.slicing_fields("band,bucket"), None
    if every[0].source not in CENSUS and data.derived(sufficiency.poolable_models, fields):
        pooled = data.derived(pool, "score", fields, every[0].is_corrected)
    scores, costs = np.full((2, len(every), len(data.prompts)), np.nan)
    for at, one in enumerate(every):
        cells, values = _scores(one, pooled, fields)
        scores[at, data.cells.cluster[cells]] = values
        if one.cost_per_1k is not None:
            usual = one.cost_per_1k / 1000
            costs[at, data.cells.cluster[one.cells]] = np.nan_to_num(one.costs, nan=usual)
    names, has = np.array([one.model for one in every]), ~np.isnan(scores[:, prompts])
    priced, scored = np.array([one.cost_per_1k is not None for one in every]), has.any(axis=1)
    routed = _sharing(has, priced)
    others = [at for at in range(len(every)) if at not in routed]
    left_out = {
        "The policies leave out {}, whose cost is not known.": ~priced,
        "The policies leave out {}, with too few scores.": priced & ~scored,
        "The policies leave out {}, for sharing too few prompts with {}.": priced & scored,
    }
    for words, fits in left_out.items():
        if found := [at for at in others if fits[at]]:
            out, rest = (map(view.display.model, names[some]) for some in (found, routed))
            warnings.append(words.format(listing(out, 6), listing(rest, 4)))
    if not routed:
        return None, warnings
    if not (is_shared := has[routed].all(axis=0)).all():
        labels = labels[is_shared]
        warnings.append(
            f"Policies are compared on the {len(labels):,} of {counted(len(prompts), 'prompt')} "
            "that all of their models share."
        )
    weights = traffic_weights(labels, traffic)
    kept = weights > 0
    shared, cells, weights = prompts[is_shared][kept], cells_of(labels)[kept], weights[kept]
    families = Clusters(data.prompts["family"].to_numpy()[shared]).places
    if families.max() < 1:
        return None, [
            *warnings,
            "One prompt is too few, since a policy is measured on prompts that it was not fitted "
            "to.",
        ]
    if sufficiency.is_masked(data, len(shared)):
        return None, [
            *warnings,
            f"Scores from fewer than {sufficiency.LEAST_PROMPTS} prompts are masked.",
        ]
    if view.slicing_fields(None) or not kept.all():
        warnings.append(
            "The limit is measured only on the prompts that the filters and the traffic mix keep. "
            "The policy routes other prompts too, and may lose more on those."
        )
    if every[0].source != "check" and view.has_checks and view.total(data.cells.checked):
        warnings.append(
            "The limit is on the scores alone, and does not count the fixed-answer checks. To "
            "route by those, score by the checks."
        )
    people, linked = (x[shared] for x in data.derived(people_and_groups))
    groups = Clusters(linked).places
    by_person = people.max() >= 0 and groups.max() > 0
    if people.max() >= 0 and not by_person:
        warnings.append(
            "No participant's prompts can be set apart here, so the policy is tested on other "
            "prompts by the same people."
        )
    many = by_person and groups.max() + 1 >= _ENOUGH_GROUPS
    order = [*routed, *others]
    error, n_rated = None, None
    if pooled:
        error, rated = _pooling_error(pooled, [every[at] for at in order], shared, cells, weights)
        n_rated = min(rated[: len(routed)])
    scores, costs = (x.take(order, axis=0).take(shared, axis=1).T for x in (scores, costs))
    return ScoreTables(
        models=names[order].tolist(),
        routed=len(routed),
        scores=scores,
        costs=np.where(np.isnan(scores), np.nan, costs) if others else costs,
        cells=cells,
        traffic=weights,
        groups=groups if by_person else families,
        clusters=groups if many else families,
        grouped_by="participant" if by_person else data.unit,
        clustered_by="participant" if many else data.unit,
        pooling=error,
        n_rated=n_rated,
    ), warnings


def people_and_groups(data: StudyData) -> tuple[Ints, Ints]:
    """Number each prompt's participant, and the group of prompts that must be held out with it."""
    people = pd.factorize(data.prompts["participant"])[0]
    return people, linked_groups(people, data.prompts["family"].to_numpy())


def _pooling_error(
    pooled: Pooled, models: list[ModelEstimates], shared: Ints, cells: Ints, traffic: Floats
) -> tuple[PoolingError, list[int]]:
    """Add up what is uncertain by the router's cells, and count each model's rated prompts."""
    data, groups = models[0].view.data, len(pooled.loadings)
    place = np.full(len(data.prompts), -1)
    place[shared] = np.arange(len(shared))
    loadings, variances, rated, unrated = [], [], [], 0.0
    for one in models:
        at = place[data.cells.cluster[one.cells]]
        own, at = one.cells[at >= 0], at[at >= 0]
        cell, weights = cells[at], traffic[at] / (traffic[at].sum() or 1)
        parts = np.bincount(cell * groups + pooled.groups[own], weights, len(CELLS) * groups)
        parts = parts.reshape(len(CELLS), groups)
        present = parts.any(axis=0)
        loadings.append(parts[:, present] @ pooled.loadings[present])
        variances.append(np.bincount(cell, weights**2 * pooled.variances[own], len(CELLS)))
        rated.append(int(np.count_nonzero(data.rated_runs.any[own])))
        unrated += float(pooled.unknown[own] @ data.cells.runs.count[own])
    by_cell = np.stack(loadings, axis=1), np.array(variances, np.float64).T
    return PoolingError(*by_cell, pooled.noise, pooled.degrees, round(unrated)), rated
