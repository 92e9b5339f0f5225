"""Choosing the slices that explain the rest, one at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from vbench.stats.clusters import Floats
from vbench.stats.multiple import ALPHA, benjamini_hochberg
from vbench.stats.slice_search.fit import Design, Fit, Term, Test
from vbench.stats.slice_search.lattice import Lattice
from vbench.stats.slice_search.scores import Groups, Scores
from vbench.stats.slice_search.screen import Screen
from vbench.stats.slice_search.winners_curse import selected_size

MOST_FOUND = 12
_MOST_TESTS = 300
_SLACK = 0.8  # of the z that is needed, from which the rough statistic earns a slice its test
_AS_WELL = 2.7  # a gap in z² that is not significant at a one-sided 5%
_POWER = float(ndtri(0.8))


@dataclass(frozen=True, slots=True)
class Shortfall:
    """A slice on which a series is lower than expected. Its sizes are negative."""

    slice: int
    series: int
    effect: float  # shrunk, since it was chosen for its size
    low: float
    high: float
    observed: float
    p_adjusted: float
    z: float
    rival: int | None  # an overlapping slice that fits about as well


class Search:
    """Find where each series is lower than expected, with a false discovery rate of 5%.

    The slice that explains most is taken into the model, and the rest are tested again, so its
    parents and children do not count as findings (Benjamini and Gavrilov 2009, Annals of Applied
    Statistics 3:179). A slice on which a series is clearly higher is taken out too, unreported,
    since it makes all else look low. `bounds` are the scale's ends, where series are compared.
    `share` is this search's part of the 5%, if it is one of several.
    """

    def __init__(
        self,
        scores: Scores,
        slices: Lattice,
        least_units: int,
        least_effect: float,
        bounds: tuple[float, float] | None = None,
        share: float = 1,
    ) -> None:
        self.groups, self.slices = Groups(scores, slices.labels.shape[1]), slices
        self._least_units, self._least_effect = least_units, least_effect
        self.fit = Fit(Design(self.groups, slices, bounds), {})
        self.sizes = np.asarray(slices.members @ self.groups.by_profile(self.groups.count))
        totals = np.bincount(self.groups.series, self.groups.count)
        self.is_tested = np.minimum(self.sizes, totals - self.sizes) >= least_units
        shares = slices.shares[:, None] * self.is_tested
        self._shares = np.where(self.is_tested, share * shares / max(shares.sum(), 1e-300), 1)
        self.is_cut_short = False
        self._chosen: dict[Term, int | None] = {}  # each with its rival
        if self.is_tested.any():
            self._choose()
        self.found = self._confirmed()

    @property
    def is_constant(self) -> bool:
        return bool(self.is_tested.any() and self.fit.moments[0].max() < 1e-18)

    def _needed(self, rank: int) -> Floats:
        """Give the z that each term needs, to be the finding of this rank."""
        return np.asarray(-ndtri(np.minimum(ALPHA * rank * self._shares, ALPHA)))

    def _is_large(self, test: Test, side: float = -1) -> bool:
        return test.units >= self._least_units and side * test.effect >= self._least_effect

    def _choose(self) -> None:
        screen, is_open, tests = Screen(self.groups, self.slices), self.is_tested.copy(), 0
        while True:
            z, effects = screen.rough(self.fit)
            needed = self._needed(len(self._chosen) + 1)
            is_large = np.abs(effects) > _SLACK * self._least_effect
            is_likely = is_open & is_large & (np.abs(z) > _SLACK * needed)
            # One series' loss is the others' gain. Blame goes to one whose own score has dropped,
            # unless another account is twice as good.
            blame = np.where(z > 0, 0.45, np.where(screen.own_change < effects / 2, 1, 0.5))
            support = np.where(is_likely, z * z * blame + 2 * np.log(self._shares), -np.inf)
            while np.isfinite(support).any():
                term, rival = self._best(support)
                is_open[term], support[term], tests = False, -np.inf, tests + 1
                test = self.fit.test(term)
                if test and self._is_large(test, np.sign(z[term])) and test.z > needed[term]:
                    break
                if tests == _MOST_TESTS:
                    self.is_cut_short = True
                    return
            else:
                return
            if len(self._chosen) == MOST_FOUND or len(self.fit.terms) == 2 * MOST_FOUND:
                self.is_cut_short = True
                return
            self.fit = self.fit.adding(term)
            if z[term] < 0:
                self._chosen[term] = rival

    def _best(self, support: Floats) -> tuple[Term, int | None]:
        """Take the best supported term, and any overlapping slice that fits about as well.

        Where the data cannot tell a slice from a wider one, the wider is taken, so that a finding
        leaves out no part of a weakness.
        """
        best, series = map(int, np.unravel_index(support.argmax(), support.shape))
        close = np.flatnonzero(support[:, series] > support[best, series] - _AS_WELL)
        if len(close) == 1:
            return (best, series), None
        close = close[np.argsort(-support[close, series], kind="stable")]
        counts = self.groups.by_profile(self.groups.count)[:, series]
        shared = self.slices.members[close] @ (counts * self.slices.has(best))
        sizes, own = self.sizes[close, series], self.sizes[best, series]
        chosen = int(close[np.where(shared == own, sizes, 0).argmax()])
        is_alike = (2 * shared > np.maximum(sizes, own)) & ((shared < own) | (sizes > own))
        rival = best if chosen != best else next(iter(close[is_alike].tolist()), None)
        return (chosen, series), rival

    def _confirmed(self) -> list[Shortfall]:
        """Test each chosen slice beside all the others, and drop any that they have explained."""
        while self._chosen:
            tests = [self.fit.without(term).test(term) for term in self._chosen]
            weighted = np.array(
                [
                    test.p / self._shares[term] if test and self._is_large(test) else np.inf
                    for term, test in zip(self._chosen, tests, strict=True)
                ]
            )
            adjusted = benjamini_hochberg(weighted)
            if (adjusted < ALPHA).all():
                found = zip(self._chosen, filter(None, tests), adjusted.tolist(), strict=True)
                return [self._shortfall(*one) for one in found]
            weakest = list(self._chosen)[weighted.argmax()]
            self.fit = self.fit.without(weakest)
            del self._chosen[weakest]
        return []

    def _shortfall(self, term: Term, test: Test, p_adjusted: float) -> Shortfall:
        least = max(test.least_found(self._needed(len(self._chosen))[term]), self._least_effect)
        size, near, far = selected_size(-test.effect, test.error, least, test.units - 1)
        p_adjusted = max(p_adjusted, test.p)
        return Shortfall(
            *term, -size, -far, -near, test.effect, p_adjusted, test.z, self._chosen[term]
        )

    def detectable(self) -> tuple[float, int] | None:
        """Give the loss that would be found four times in five on a middling slice, and its size.

        None if no slice could be tested.
        """
        places = np.argwhere(self.is_tested)[np.argsort(self.sizes[self.is_tested], kind="stable")]
        middle, needed = len(places) // 2, self._needed(1)
        tests = {term: self.fit.test(term) for term in map(tuple, places[middle:][:3].tolist())}
        losses = [
            max(test.least_found(needed[term]), self._least_effect) + _POWER * test.null_error
            for term, test in tests.items()
            if test and test.units >= self._least_units
        ]
        return (float(np.median(losses)), int(self.sizes[next(iter(tests))])) if losses else None
