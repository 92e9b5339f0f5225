"""The searches of models' scores: for weak models, and for slices that are hard for all."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from vbench.analysis.estimation import observations
from vbench.analysis.view import View
from vbench.reports.findings.outcomes import (
    ACCURACY,
    HARD_SLICE,
    SCORE,
    WEAK_MODEL,
    Measurements,
    Outcome,
    finding_of,
    outcome_of,
)
from vbench.reports.findings.profiles import LEAST_PROMPTS, Profiles
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.slice_search.lattice import distinct
from vbench.stats.slice_search.selection import Search


def scores_of_cells(view: View, source: str) -> Measurements:
    data, scale = view.data, view.criterion.scale
    known = data.derived(observations.observed_scores, source, view.judge_for(source))
    cells, values, weights = known.cell, known.values, np.ones(len(known.cell))
    if known.weights is not None:  # people rate generations, of which a cell may have several
        each = Clusters(cells)
        cells, weights = each.names, each.totals(known.weights)
        values = each.totals(known.weights * values) / weights
    bounds = (0, 1) if source == "check" else (scale.low, scale.high)
    every = Measurements(data, cells, values, weights, bounds)
    return every.taking(view.keeps_cell[cells]) if view.filters.active() else every


def models_and_slices(view: View, source: str) -> tuple[Outcome, Outcome]:
    """Find the weak models, and then the slices that are still hard with those taken out."""
    scored, measure = scores_of_cells(view, source), ACCURACY if source == "check" else SCORE
    profiles, models = Profiles(scored.data, scored.cells), scored.models
    if len(models) < 2 * LEAST_PROMPTS or not len(profiles.slices):
        return Outcome(), Outcome()
    sums, squares = (np.bincount(scored.prompts, one) for one in (models, models * models))
    # A prompt compares models only if its cells are not all of one.
    is_shared = (np.bincount(scored.prompts) * squares > sums * sums)[scored.prompts]
    if not is_shared.any():
        return Outcome(), _hard_slices(scored, measure, profiles, np.zeros(len(models)), models)
    shared = scored if is_shared.all() else scored.taking(is_shared)
    kept = profiles.of_cells[is_shared]
    scores = shared.scores(shared.models, shared.prompts, kept)
    search = Search(scores, profiles.slices, LEAST_PROMPTS, scored.least_effect, scored.bounds)
    found = []
    for series in {one.series for one in search.found}:
        rows = np.flatnonzero(shared.models == series)
        own, own_profiles = shared.taking(rows), kept[rows]
        for one in (one for one in search.found if one.series == series):
            is_in = profiles.slices.has(one.slice)[own_profiles]
            found.append(finding_of(WEAK_MODEL, measure, one, profiles, own, is_in))

    unshared = (0, models.max() + 1 - search.groups.n_series)
    own_part = np.pad(search.fit.levels, unshared)[models]
    own_part[is_shared] = search.fit.own_part[search.groups.of_score]
    peers = connected_components(np.pad(search.fit.design.links, unshared) > 0)[1][models]
    weak = outcome_of(search, shared, found, with_power=True)  # a filter may hide those found
    return weak, _hard_slices(scored, measure, profiles, own_part, peers)


def _hard_slices(
    scored: Measurements, measure: str, profiles: Profiles, own_part: Floats, peers: Ints
) -> Outcome:
    """Search each prompt's mean over the models, without their levels and their weaknesses.

    Levels are known only among `peers`, the models that shared prompts connect.
    """
    number, place = distinct(scored.prompts, profiles.of_cells)
    totals = np.bincount(number, scored.weights)
    plain, adjusted = (
        np.bincount(number, scored.weights * one) / totals
        for one in (scored.values, scored.values - own_part)
    )
    means = replace(scored.taking(place), values=plain, weights=totals / np.bincount(number))
    kept = profiles.of_cells[place]
    scores = replace(means, values=adjusted).scores(0 * place, peers[place], kept)
    search = Search(scores, profiles.slices, LEAST_PROMPTS, scored.least_effect)
    found = [
        finding_of(HARD_SLICE, measure, one, profiles, means, profiles.slices.has(one.slice)[kept])
        for one in search.found
    ]
    # A part of an easy slice may be less easy than the rest of it, which does not make it hard.
    found = [one for one in found if one.inside < one.elsewhere]
    return outcome_of(search, means, found, with_power=not found)
