"""The slices to search: each value of a field, and each pair of values of two fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from vbench.stats.clusters import Floats, Ints

NO_VALUE = -1
_MOST_MEMBERS = 8_000_000  # of all pairs together, which keeps a search to a second and 500 MB


def distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """Number the distinct rows of these columns of codes, and give one place that has each."""
    keys, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if size * width >= 2**62:
            keys, size = pd.factorize(keys)[0], len(keys)
        keys, size = keys * width + column + 1, size * width
    numbers, seen = pd.factorize(keys)
    places = np.empty(len(seen), np.int64)
    places[numbers] = np.arange(len(numbers))
    return numbers, places


@dataclass(frozen=True, eq=False)
class Lattice:
    """Slices as sets of profiles. A profile is one combination of all the fields' values."""

    members: sparse.csr_array  # slices × profiles
    labels: Ints  # fields × profiles
    fields: Ints  # slices × 2; a slice of one field has it twice
    shares: Floats  # of the rate of false findings, in proportion
    lacks_pairs: bool  # there were so many that only the first fields were paired

    def __len__(self) -> int:
        return len(self.fields)

    def profiles(self, at: int) -> Ints:
        start, end = self.members.indptr[at : at + 2]
        return np.asarray(self.members.indices[start:end])

    def has(self, at: int) -> NDArray[np.bool_]:
        """Say for each profile whether it is in this slice."""
        found = np.zeros(self.labels.shape[1], bool)
        found[self.profiles(at)] = True
        return found

    def conditions(self, at: int) -> dict[int, int]:
        """Give the code that each of a slice's fields has in it."""
        profile = self.profiles(at)[0]
        return {int(field): int(self.labels[field, profile]) for field in self.fields[at]}


def _has_slice(codes: Ints, sizes: Ints, least: int) -> bool:
    """Whether any value of a field is common enough. That of an id never is."""
    return bool((np.bincount(codes - NO_VALUE, sizes)[1:] >= least).any())


def lattice(
    labels: Ints, sizes: Ints, least: int, importance: Sequence[float], of_pairs: float
) -> Lattice:
    """List the slices that have `least` of the profiles' `sizes`, and leave as many outside.

    Of equal slices the simplest is kept, and then that of the earliest field. Pairs get `of_pairs`
    of the shares and single fields the rest, each in proportion to its fields' `importance`.
    """
    width = labels.shape[1]
    singles = np.flatnonzero([_has_slice(own, sizes, least) for own in labels])
    paired = min(len(singles), isqrt(2 * _MOST_MEMBERS // max(width, 1)))
    first, second = (np.concatenate([singles, singles[one]]) for one in np.triu_indices(paired, 1))
    which, profile = np.nonzero((labels[first] != NO_VALUE) & (labels[second] != NO_VALUE))
    number, place = distinct(which, labels[first[which], profile], labels[second[which], profile])
    inside = np.bincount(number, sizes[profile], len(place))
    # Sums of whole numbers are exact, so equal sets of profiles have equal marks.
    marks = np.random.default_rng(0).integers(0, 2**32, (width,))
    kept = np.zeros(len(place), bool)
    sums: Floats = np.asarray(np.bincount(number, marks[profile], len(place)), np.float64)
    kept[np.unique(sums, return_index=True)[1]] = True
    kept &= np.minimum(inside, sizes.sum() - inside) >= least
    is_kept, row = kept[number], np.cumsum(kept) - 1
    members = sparse.csr_array(
        (np.ones(is_kept.sum()), (row[number[is_kept]], profile[is_kept])), (kept.sum(), width)
    )
    fields = np.column_stack([first, second])[which[place[kept]]]
    is_pair, own = fields[:, 0] != fields[:, 1], np.asarray(importance, np.float64)[fields]
    weights = own[:, 0] * np.where(is_pair, own[:, 1], 1)
    totals = np.bincount(is_pair, weights, 2) / [1 - of_pairs, of_pairs]
    shares = weights / totals[is_pair.astype(np.int64)]
    return Lattice(members, labels, fields, shares, paired < len(singles))
