"""What each series is expected to score, and the test of one slice against that."""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtr

from vbench.stats.clusters import Floats, Ints
from vbench.stats.excess import skewed_as_normal, skewed_quantile
from vbench.stats.slice_search.clustering import Clustering
from vbench.stats.slice_search.lattice import Lattice
from vbench.stats.slice_search.scores import Groups

_TINY = 1e-9
_NEAR_THE_END = 0.02  # of the scale; log-odds nearer than this say nothing reliable
_BORROWED = 20  # scores' worth of the whole series' variance, in a slice's own
Term = tuple[int, int]  # a slice's place in the lattice, and a series


@dataclass(frozen=True, slots=True)
class Test:
    """How far a series lies from its expected score on a slice, with the other terms held."""

    effect: float
    error: float  # its standard error
    null_error: float  # the same, if the slice is like the rest
    skew: float  # of the effect then
    units: int  # on the smaller side

    @property
    def z(self) -> float:
        """The normal score with the same tail, on the effect's own side."""
        skew = self.skew if self.effect > 0 else -self.skew
        return float(skewed_as_normal(abs(self.effect) / self.null_error, skew))

    @property
    def p(self) -> float:
        return float(ndtr(-self.z))

    def least_found(self, z: float) -> float:
        """Give the loss at which this test reaches `z`."""
        return skewed_quantile(z, -self.skew) * self.null_error


class Design:
    """The part of the model that never changes: an effect of each block, and of each series."""

    def __init__(self, groups: Groups, slices: Lattice, bounds: tuple[float, float] | None) -> None:
        self.groups, self.slices, self.bounds = groups, slices, bounds
        size = groups.n_series
        table = np.bincount(
            groups.block * size + groups.series, groups.weight, len(groups.block_weight) * size
        ).reshape(-1, size)
        self.links = table.T @ (table / groups.block_weight[:, None])
        gram = np.diag(table.sum(axis=0)) - self.links
        values, vectors = np.linalg.eigh(gram)
        kept = values > _TINY * groups.weight.sum()
        self._inverse = vectors[:, kept] / values[kept] @ vectors[:, kept].T
        # Series differ in their noise. Where there is only one, its blocks may.
        self.noise_class = groups.series if size > 1 else groups.block
        self.clustering = cache(partial(Clustering, groups))  # by series

    def _centred(self, column: Floats) -> Floats:
        return column - self.groups.block_means(column)[self.groups.block]

    def levels(self, column: Floats) -> Floats:
        groups = self.groups
        sums = np.bincount(groups.series, groups.weight * self._centred(column), groups.n_series)
        return np.asarray(self._inverse @ sums)

    def without_levels(self, column: Floats) -> Floats:
        if self.groups.n_series > 1:
            column = column - self.levels(column)[self.groups.series]
        return self._centred(column)

    def inside(self, at: int) -> NDArray[np.bool_]:
        return self.slices.has(at)[self.groups.profile]

    def columns(self, term: Term) -> list[tuple[Floats, Floats]]:
        """Give a term's column, plain and without the levels.

        A slice that cuts through blocks needs a second, for how hard it is for every series.
        """
        inside = self.inside(term[0]).astype(np.float64)
        own = inside * (self.groups.series == term[1])
        found = [(own, self.without_levels(own))]
        if self.groups.n_series > 1 and np.abs(self._centred(inside)).max() > _TINY:
            found.append((0 * own, self.without_levels(inside)))
        return found


class Fit:
    """The design with some terms, each of which shifts one series on one slice."""

    def __init__(self, design: Design, terms: dict[Term, list[tuple[Floats, Floats]]]) -> None:
        self.design, self.groups, self.terms = design, design.groups, terms
        columns = [column for own in terms.values() for column in own]
        self._plain, self._columns = (
            np.array([one[side] for one in columns]).reshape(-1, len(self.groups))
            for side in (0, 1)
        )
        self._weighted = self._columns * self.groups.weight
        self._inverse = np.linalg.pinv(self._weighted @ self._columns.T, _TINY, hermitian=True)
        self.residuals = self._without_terms(design.without_levels(self.groups.mean))

    def _without_terms(self, column: Floats) -> Floats:
        return np.asarray(column - self._inverse @ (self._weighted @ column) @ self._columns)

    def adding(self, term: Term) -> "Fit":
        return Fit(self.design, self.terms | {term: self.design.columns(term)})

    def without(self, term: Term) -> "Fit":
        return Fit(self.design, {one: own for one, own in self.terms.items() if one != term})

    @cached_property
    def _shifts(self) -> Floats:
        return np.asarray(self._inverse @ (self._weighted @ self.groups.mean) @ self._plain)

    @cached_property
    def levels(self) -> Floats:
        return self.design.levels(self.groups.mean - self._shifts)

    @cached_property
    def own_part(self) -> Floats:
        """How much of each group's score is due to its series: its level, and its terms."""
        return np.asarray(self.levels[self.groups.series] + self._shifts)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """For each group, the variance and the third moment of the scores in its noise class."""
        groups, left, classes = self.groups, self.residuals, self.design.noise_class
        squares = groups.squares + groups.weight * left * left
        cubes = groups.cubes + left * (squares + 2 * groups.squares)
        freedom = np.maximum(np.bincount(classes, groups.freedom), _TINY)
        second, third = (np.bincount(classes, one) / freedom for one in (squares, cubes))
        return second[classes], third[classes]

    def test(self, term: Term) -> Test | None:
        """Test a term that the fit lacks. None if the fit leaves nothing of it to test."""
        groups, own, inside = self.groups, self.groups.own[term[1]], self.design.inside(term[0])
        contrast, *rest = (self._without_terms(one) for _, one in self.design.columns(term))
        for other in rest:
            if (norm := groups.weight @ other**2) > _TINY:
                contrast = contrast - other * (groups.weight @ (other * contrast)) / norm
        squared, is_in = contrast * contrast, inside[own]
        norm, spread = groups.weight @ squared, (groups.weight_2 * squared)[own]
        second, third = (moment[own] for moment in self.moments)
        if norm < 1e-6 * groups.weight[own].mean() or (variance := spread @ second) < _TINY**2:
            return None
        effect = float(groups.weight @ (contrast * self.residuals) / norm)
        left = self.residuals - effect * contrast
        direction = 1 if effect > 0 else -1
        effect = direction * max(abs(effect) - max(direction * self._bend(own, is_in), 0), 0)
        units, design_effect = self.design.clustering(term[1]).of_slice(is_in, left[own])
        null_variance = variance * (groups.weight_2 @ squared) / spread.sum() * design_effect

        def noise(part: Ints) -> tuple[float, float]:
            """Give the variance that is left among these groups, as a share of that expected."""
            seen = groups.squares[part].sum() + groups.weight[part] @ left[part] ** 2
            count, expected = groups.count[part].sum(), groups.freedom[part] @ self.moments[0][part]
            return seen / max(expected, _TINY**2) * count / max(count - 1, 1), count

        whole, shares = noise(own)[0], np.bincount(is_in, spread * second, 2) / variance
        sides = (noise(own[side]) for side in (~is_in, is_in))
        ratio = shares @ [(one * n + whole * _BORROWED) / (n + _BORROWED) for one, n in sides]
        skew = (groups.weight_3 * squared * contrast)[own] @ third / variance**1.5
        skew *= np.sqrt(groups.weight[own].sum() / groups.freedom[own].sum())
        # Skewed scores spread more where their mean happens to be low. Any more is the slice's own.
        size, count = abs(effect) * norm / np.sqrt(null_variance), groups.count[own][is_in].sum()
        excess = ratio - max(direction * skew, 0) * size * count / (count + _BORROWED)
        return Test(
            effect=effect,
            error=float(np.sqrt(null_variance * max(ratio, whole, _TINY)) / norm),
            null_error=float(np.sqrt(null_variance * max(excess, 1)) / norm),
            skew=float(skew * np.sqrt(design_effect)),
            units=units,
        )

    def _of_others(self, values: Floats) -> Floats:
        """For each group, give the mean over the rest of its block."""
        groups = self.groups
        total = groups.block_weight[groups.block]
        sums = groups.block_means(values)[groups.block] * total - groups.weight * values
        return np.asarray(sums / np.maximum(total - groups.weight, _TINY))

    @cached_property
    def _on_the_scale(self) -> tuple[Floats, Floats, Floats]:
        """Each group's score without the terms, the others', and theirs without their levels."""
        plain = self.groups.raw - self._shifts
        return plain, self._of_others(plain), self._of_others(self.groups.raw - self.own_part)

    def _bend(self, own: Ints, is_in: NDArray[np.bool_]) -> float:
        """Give how far the expected score would differ if effects added up in log-odds.

        A scale has ends, so a hard slice takes more points from a middling series than from one
        at the top. That alone is no weakness.
        """
        if self.design.bounds is None:
            return 0.0
        (low, high), weight = self.design.bounds, self.groups.weight[own]
        sizes = np.bincount(is_in, weight, 2)
        mine, others, ease = (
            (np.bincount(is_in, weight * one[own], 2) / sizes - low) / (high - low)
            for one in self._on_the_scale
        )
        change = ease[1] - ease[0]
        points = [mine[0], others[0], others[0] + change]
        start, outside, inside = np.clip(points, _NEAR_THE_END, 1 - _NEAR_THE_END)
        bent = expit(logit(start) + logit(inside) - logit(outside)) - start
        return float(bent - change) * (high - low)
