"""Adding up within clusters, without a sort where the labels allow."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Clusters:
    """Groups rows by their labels. `names` are the distinct labels, in ascending order."""

    def __init__(self, labels: Ints) -> None:
        self.names, self._at = labels, None
        if (labels[1:] > labels[:-1]).all():
            return
        if labels.min() >= 0 and labels.max() < 8 * len(labels):
            present = np.bincount(labels) > 0
            self.names, self._at = np.flatnonzero(present), (np.cumsum(present) - 1)[labels]
        else:
            self.names, self._at = np.unique(labels, return_inverse=True)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def places(self) -> Ints:
        """Each row's place in `names`."""
        return np.arange(len(self.names)) if self._at is None else self._at

    def totals(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, np.float64)
        return numbers if self._at is None else np.asarray(np.bincount(self._at, numbers), float)
