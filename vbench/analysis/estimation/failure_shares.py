"""How often a model fails in each mode."""

from dataclasses import replace
from math import hypot
from typing import NamedTuple

import numpy as np

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import numbers
from vbench.analysis.estimation import observations
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.domain.schema import NO_FAULT
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CHECK_RESULTS
from vbench.stats.clusters import Floats
from vbench.stats.means import Estimate, clustered_share


class ModeShare(NamedTuple):
    share: Estimate
    failures: int
    generations: int


def mode_shares(one: ModelEstimates) -> dict[str, ModeShare]:
    """Give each mode's share of the generations that a source scored."""
    return shares_of(one, one.derived(observations.failures))


def shares_of(one: ModelEstimates, failures: dict[str, Floats]) -> dict[str, ModeShare]:
    """Give the share of each kind of failure, from `observations.failures_by`."""
    found = {}
    for mode, counts in failures.items() if one.n_decided else ():
        failed = counts[one.passes.at].astype(float)
        found[mode] = ModeShare(
            one.share(failed / one.passes.counts), int(failed.sum()), one.n_decided
        )
    return found


def _missed_modes(data: StudyData, judge: JudgeVersion | None) -> dict[str, Estimate]:
    """Give each mode's share of the rated failures that the judge did not fail."""
    rows = data.rated_rows
    fails = {by: observations.passes(data, by, judge)[rows] == 0 for by in ("human", "judge")}
    if not (missed := fails["human"] & ~fails["judge"]).any():
        return {NO_FAULT: Estimate(1, 1, 1)}
    named = data.derived(observations.modes, "human", None)[rows[missed]]
    weights, cells = numbers(data.rated["weight"])[missed], data.rated["cell"].to_numpy()[missed]
    return {
        observations.mode_names(data)[at]: clustered_share(
            np.asarray(named == at, np.float64), weights, data.cells.family[cells]
        )
        for at in np.unique(named)
    }


def _ends(estimate: Estimate) -> tuple[float, float, float]:
    """Give a value, and how far its interval reaches below and above it."""
    value = estimate.value or 0
    return value, value - (estimate.low or 0), (estimate.high or value) - value


def corrected_shares(one: ModelEstimates) -> dict[str, ModeShare]:
    """Divide the corrected failure rate among the modes.

    The judge's modes are scaled down if it fails more than people would. If it fails less, the rest
    goes to the modes that people name in the failures that it misses, over the whole study. What a
    check decides stays as it is. Intervals add the parts' errors in quadrature.
    """
    if one.accuracy.value is None:
        return {}
    data, size = one.view.data, int(one.sizes.sum())
    by_judge = replace(one, source="judge")
    judged = {mode: found.share for mode, found in mode_shares(by_judge).items()}
    missed = data.derived(_missed_modes, one.view.judge)
    # With little judged, the judge's shares may be of the checked generations alone.
    scored = by_judge.n_decided / size
    parts = {mode: [end * scored for end in _ends(share)] for mode, share in judged.items()}
    accuracy, above, below = _ends(one.accuracy)
    by_checks = sum(part[0] for mode, part in parts.items() if mode in CHECK_RESULTS)
    seen, rest = (
        sum(part[0] for part in parts.values()) - by_checks,
        max(0, 1 - accuracy - by_checks),
    )
    kept, excess = min(1, rest / seen) if seen > 1e-12 else 1, max(0, rest - seen)
    found = {}
    for mode in (name for name in observations.mode_names(data) if name in (*judged, *missed)):
        own, share = parts.get(mode, [0, 0, 0]), _ends(missed.get(mode, Estimate()))
        value, down, up = own
        if mode not in CHECK_RESULTS:
            value = kept * own[0] + excess * share[0]
            # How much of an error in the failure rate falls on this mode.
            part = max(share[0], own[0] / seen if seen > 1e-12 else 0)
            down = hypot(kept * own[1], excess * share[1], part * below)
            up = hypot(kept * own[2], excess * share[2], part * above)
        estimate = Estimate(value, max(0, value - down), min(1, value + up), len(one.cells))
        found[mode] = ModeShare(estimate, round(value * size), size)
    return found
