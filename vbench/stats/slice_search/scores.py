"""The scores to search, added up so that a step of the search does not visit each one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from vbench.stats.clusters import Floats, Ints
from vbench.stats.slice_search.lattice import distinct


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of one or more series, such as models, which are compared only within a block."""

    values: Floats
    weights: Floats
    series: Ints
    blocks: Ints
    profiles: Ints
    # Scores that share a number in one of these may be correlated. The first counts as the unit.
    clusterings: tuple[Ints, ...]


class Groups:
    """Scores of one series and profile, in blocks of the same make-up, taken together.

    Any column of the model is constant within a group, so a fit to the groups' weighted means is
    exactly the fit to the scores. A `block` here stands for all the blocks of one make-up.
    """

    def __init__(self, scores: Scores, n_profiles: int) -> None:
        self.scores, weights, blocks = scores, scores.weights, scores.blocks
        self.n_series, self._n_profiles = int(scores.series.max()) + 1, n_profiles
        kinds = scores.profiles * self.n_series + scores.series
        marks = np.random.default_rng(0).random(kinds.max() + 1)
        make_up = pd.factorize(np.bincount(blocks, marks[kinds] * weights))[0][blocks]
        self.of_score, place = distinct(make_up, kinds)
        self.block = pd.factorize(make_up[place])[0]
        self.series, self.profile = scores.series[place], scores.profiles[place]

        weighted, squared = weights * scores.values, weights * weights
        of_block = np.maximum(np.bincount(blocks, weights), 1e-300)
        centred = scores.values - (np.bincount(blocks, weighted) / of_block)[blocks]
        self.count = np.bincount(self.of_score).astype(np.float64)
        self.weight, self.weight_2 = self._sums(weights), self._sums(squared)
        self.weight_3 = self._sums(squared * weights)
        self.raw, self.mean = (
            self._sums(one) / self.weight for one in (weighted, weights * centred)
        )
        self.deviations = centred - self.mean[self.of_score]
        squares = weights * self.deviations * self.deviations
        self.squares, self.cubes = self._sums(squares), self._sums(squares * self.deviations)
        # The weight, times the share of a score's variance that is left once it is centred.
        total, total_2 = of_block[blocks[place]], np.bincount(blocks, squared)[blocks[place]]
        self.freedom = self.weight * (1 + total_2 / total**2) - 2 * self.weight_2 / total
        self.block_weight = np.bincount(self.block, self.weight)

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.of_score, values), np.float64)

    def __len__(self) -> int:
        return len(self.block)

    def by_profile(self, values: Floats) -> Floats:
        """Add up a value of each group, as profiles × series."""
        places, size = self.profile * self.n_series + self.series, self._n_profiles * self.n_series
        return np.asarray(np.bincount(places, values, size), np.float64).reshape(-1, self.n_series)

    def block_means(self, column: Floats) -> Floats:
        return np.asarray(np.bincount(self.block, self.weight * column) / self.block_weight)

    @cached_property
    def own(self) -> list[Ints]:
        """The groups of each series."""
        return [np.flatnonzero(self.series == at) for at in range(self.n_series)]
