"""Groups of documents that half of the data is enough to find again."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from vbench.stats.clusters import Floats, Ints

NO_GROUP = -1
MOST_GROUPS = 12
_SPLITS = 4
_SAME_DIRECTION = 0.5  # the cosine from which two factors are one group
_LEAST_RECOVERY = 0.6  # the mean Jaccard index with which half of the data must find a group
_LEAST_LIKENESS = 0.2  # the cosine of a document with its group
_LEAST_SIZE, _LEAST_SHARE = 3, 0.01


@dataclass(frozen=True, slots=True)
class Topics:
    """Directions in the space of terms. Several may belong to one group, and some to none."""

    directions: Floats
    group: Ints

    def assign(self, documents: Any) -> Ints:
        """Give each row of a sparse matrix, of length 1 or 0, its group or `NO_GROUP`."""
        if not len(self.group):
            return np.full(documents.shape[0], NO_GROUP)
        likeness = np.asarray(documents @ self.directions.T)
        is_near = likeness.max(axis=1) >= _LEAST_LIKENESS
        return np.where(is_near, self.group[likeness.argmax(axis=1)], NO_GROUP)


def _factorised(documents: Any, factors: int, seed: int) -> Topics:
    """Fit a non-negative matrix factorisation, and join the factors that point the same way."""
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.decomposition import NMF
    from sklearn.preprocessing import normalize

    model = NMF(min(factors, *documents.shape), init="nndsvda", tol=1e-3, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of slow convergence; the halves test the fit
        directions = normalize(np.nan_to_num(model.fit(documents).components_))
    directions = directions[directions.any(axis=1)]
    if len(directions) < 2:
        return Topics(directions, np.zeros(len(directions), np.int64))
    joining = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1 - _SAME_DIRECTION
    )
    return Topics(directions, joining.fit_predict(directions))


def _recovery(members: Any, labels: Ints) -> float:
    """Give the highest Jaccard index of some members with any group among `labels`."""
    sizes = np.bincount(labels[labels != NO_GROUP], minlength=1)
    shared = np.bincount(labels[members & (labels != NO_GROUP)], minlength=len(sizes))
    return float((shared / np.maximum(members.sum() + sizes - shared, 1)).max())


def stable_topics(documents: Any, clusters: Ints, seed: int) -> Topics:
    """Find as many groups as the data bear out (Hennig 2007, doi:10.1016/j.csda.2006.11.025).

    Each number of factors is also fitted to random halves of the clusters. A group counts if
    those fits find it again among the documents that they did not see. The number that gives most
    such groups wins, and a document in any other group gets `NO_GROUP`. No row may be empty.
    """
    best, most = Topics(np.empty((0, documents.shape[1])), np.empty(0, np.int64)), (0, 0.0)
    names, clusters = np.unique(clusters, return_inverse=True)
    if len(names) < _LEAST_SIZE:
        return best
    rng, least = np.random.default_rng(seed), max(_LEAST_SIZE, _LEAST_SHARE * len(clusters))
    sides = [rng.permutation(len(names))[clusters] % 2 == 0 for _ in range(_SPLITS)]
    halves = [(documents[seen], ~seen) for side in sides for seen in (side, ~side)]
    distinct = len(np.unique((documents @ rng.random(documents.shape[1])).round(9)))
    for factors in range(1, min(MOST_GROUPS, distinct, documents.shape[1]) + 1):
        whole = _factorised(documents, factors, seed)
        refits = [
            (unseen, _factorised(half, factors, seed).assign(documents)[unseen])
            for half, unseen in halves
        ]
        labels, stable = whole.assign(documents), {}
        for group in np.unique(whole.group):
            members = labels == group
            recovery = np.mean([_recovery(members[unseen], again) for unseen, again in refits])
            if members.sum() >= least and recovery >= _LEAST_RECOVERY:
                stable[group] = float(recovery * members.mean())
        if (worth := (len(stable), round(sum(stable.values()), 2))) > most:
            kept = np.where(np.isin(whole.group, list(stable)), whole.group, NO_GROUP)
            best, most = Topics(whole.directions, kept), worth
    return best
