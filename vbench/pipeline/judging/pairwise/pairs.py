"""The pairs of outputs that a judge can be asked about, in the order in which they are taken."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.battles import battles
from vbench.analysis.data.cells import codes
from vbench.analysis.view import View
from vbench.stats.clusters import Ints


def _frame(view: View, first: Ints, second: Ints) -> pd.DataFrame:
    """List pairs, with the earlier model first, so that any start of the list is a fair sample.

    Each two models have a turn before any have another, on prompts that a hash of ids chooses.
    """
    model, identities = codes(view.data.generations["model"]), view.data.cells.identities
    is_reversed = model[first] > model[second]
    row, row_b = np.where(is_reversed, second, first), np.where(is_reversed, first, second)
    lots = pd.util.hash_array(identities[row] + identities[row_b] + np.uint64(view.seed))
    columns = {"row": row, "row_b": row_b, "model_a": model[row], "model_b": model[row_b]}
    pairs = pd.DataFrame(columns, dtype="int64").iloc[np.argsort(lots, kind="stable")]
    pairs = pairs.drop_duplicates()
    turn = pairs.groupby(["model_a", "model_b"]).cumcount().to_numpy()
    return pairs.iloc[np.argsort(turn, kind="stable")].reset_index(drop=True)


def every_pair(view: View, rows: Ints, baseline: int | None = None) -> pd.DataFrame:
    """Pair each two models' first samples among these generations, for each prompt."""
    chosen = view.data.generations.iloc[rows][["cluster", "model", "sample"]].assign(row=rows)
    chosen = chosen.sort_values("sample", kind="stable").drop_duplicates(["cluster", "model"])
    by_model: dict[Any, Any] = {
        at: own.set_index("cluster")["row"] for at, own in chosen.groupby(codes(chosen["model"]))
    }
    met = (two for two in combinations(by_model, 2) if baseline is None or baseline in two)
    both = [pd.concat([by_model[a], by_model[b]], axis=1, join="inner").to_numpy() for a, b in met]
    first, second = np.vstack([np.empty((0, 2), np.int64), *both]).T
    return _frame(view, first, second)


def voted_pairs(view: View, rows: Ints, baseline: int | None = None) -> pd.DataFrame:
    """List the pairs among these generations on which people have voted, in either order."""
    found = battles(view, None)
    found = found[(found["n_votes"] > 0) & found["row"].isin(rows) & found["row_b"].isin(rows)]
    if baseline is not None:
        found = found[(found["model_a"] == baseline) | (found["model_b"] == baseline)]
    return _frame(view, found["row"].to_numpy(), found["row_b"].to_numpy())
