"""Warning of battles whose order, or whose votes, are no fair sample."""

import numpy as np
import pandas as pd

from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import design_warnings
from vbench.domain.errors import listing
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import BOTH_ORDERS, UNKNOWN
from vbench.text.labels import slice_phrase

_LOPSIDED = 0.15  # the least that a model's share of first places is from a half
_FIELDS = ("language", "bucket", "band", "state")
_BY_CHANCE = 0.002  # that a slice has no vote; many slices are tested


def order_warnings(view: View, decided: pd.DataFrame, version: JudgeVersion | None) -> list[str]:
    """Warn if a judge saw some model mostly on one side, beyond what chance would give."""
    if version is None or version.prompt == BOTH_ORDERS:
        return []
    names = view.data.cells.models
    first, second = (
        np.bincount(decided[one], minlength=len(names)) for one in ("model_a", "model_b")
    )
    met, gap = first + second, np.abs(first - second)
    found = np.flatnonzero((gap > 2 * _LOPSIDED * met) & (gap > 3 * np.sqrt(met)))
    if not len(found):
        return []
    shares = (
        f"{view.display.model(names[at])} came first in {first[at] / met[at]:.0%}" for at in found
    )
    return [
        f"Some models were shown mostly on one side of their battles ({listing(shares, 4)}), so a "
        "judge's taste for a position would pass for merit. Have it judge the other order too."
    ]


def unvoted_warnings(view: View, battles: pd.DataFrame) -> list[str]:
    """Warn of slices that have battles and no vote, if votes drawn at random would have some."""
    prompts = battles.assign(is_voted=battles["human"].notna()).groupby("family")
    rows, is_voted = prompts["row"].first().to_numpy(np.int64), prompts["is_voted"].any().to_numpy()
    found = []
    for name in (*_FIELDS, *view.data.own_fields) if is_voted.any() else ():
        if view.data.fields[name].of == "prompt":
            labels = np.asarray(view.labels(name, rows))
            for value in sorted(set(labels) - set(labels[is_voted]) - {UNKNOWN}):
                if (labels != value).mean() ** is_voted.sum() < _BY_CHANCE:
                    found.append(slice_phrase(name, value, {}, view.display))
    if not found:
        return []
    return [
        f"Nobody voted on {listing(found, 4)}, so the corrected ratings may hold only for the "
        "rest. Collect votes there, or filter those out."
    ]


def weight_warnings(view: View, battles: pd.DataFrame) -> list[str]:
    """Warn if only some of the battles with votes have a known chance of being drawn."""
    voted = battles[battles["human"].notna()]
    return [] if view.hand_picked_by else design_warnings(voted, "voted battle")
