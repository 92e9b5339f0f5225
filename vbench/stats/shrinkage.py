"""How models differ from cell to cell, with the part that may be noise taken out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from vbench.stats.means import Floats, Ints

_SIGNIFICANT = 0.05
_TINY = 1e-12


def totals(columns: Floats, groups: Ints, size: int) -> Floats:
    """Sum the rows of `columns` within each of `size` groups."""
    sums = [np.bincount(groups, column, minlength=size) for column in columns.T]
    return np.column_stack(sums).astype(np.float64)


@dataclass(frozen=True, slots=True)
class CellSums:
    """What shrinking needs of a table of prompts × models, added up by cell.

    `squares` are of each prompt's values around their own mean, since what makes a prompt hard for
    every model is no noise in the gaps between them.
    """

    counts: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Floats, cells: Ints, size: int) -> "CellSums":
        gaps = values - values.mean(axis=1, keepdims=True)
        squares = np.bincount(cells, np.einsum("ij,ij->i", gaps, gaps), size)
        counts = np.bincount(cells, minlength=size).astype(np.float64)
        return cls(counts, totals(values, cells, size), squares.astype(np.float64))

    def __sub__(self, part: "CellSums") -> "CellSums":
        return CellSums(
            self.counts - part.counts, self.sums - part.sums, self.squares - part.squares
        )

    def parts(self, count: int) -> list["CellSums"]:
        """Split its cells into this many equal runs."""
        pieces = (np.split(one, count) for one in (self.counts, self.sums, self.squares))
        return [CellSums(*own) for own in zip(*pieces, strict=True)]

    @property
    def means(self) -> Floats:
        return np.asarray(self.sums / np.maximum(self.counts, 1)[:, None])


def shrunk_effects(sums: CellSums, levels: Sequence[Ints]) -> Floats:
    """Give how far each model lies above its usual lead in each cell, as cells × models.

    Each of `levels` groups the cells, coarse ones first. A level counts only where a χ² test finds
    that the models' gaps differ between its groups (5% over all levels), and is then shrunk by
    empirical Bayes (Efron and Morris 1975, JASA 70:311).
    """
    counts, others = sums.counts, sums.sums.shape[1] - 1
    gaps = sums.means - sums.means.mean(axis=1, keepdims=True)
    within = max(float(sums.squares.sum() - counts @ (gaps**2).sum(axis=1)), 0)
    left, effects = gaps - counts @ gaps / counts.sum(), np.zeros(gaps.shape)
    for level in levels:
        sizes = np.bincount(level, counts)
        means = totals(left * counts[:, None], level, len(sizes)) / np.maximum(sizes, 1)[:, None]
        groups = np.count_nonzero(sizes)
        spare, degrees = (counts.sum() - groups) * others, (groups - 1) * others
        if spare < 1 or degrees < 1:
            continue
        noise = max((within + counts @ ((left - means[level]) ** 2).sum(axis=1)) / spare, _TINY)
        statistic = sizes @ (means**2).sum(axis=1) / noise
        if chdtrc(degrees, statistic) >= _SIGNIFICANT / len(levels):
            continue
        signal = sizes * max(0, statistic / degrees - 1) / (counts.sum() / groups)
        found = (means * (signal / (signal + 1))[:, None])[level]
        effects, left = effects + found, left - found
    return effects
