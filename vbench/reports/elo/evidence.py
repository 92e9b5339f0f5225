"""The battles that ratings rest on, with their weights and the lengths of their outputs."""

import numpy as np
import pandas as pd

from vbench.analysis.battles import battles, output_lengths
from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import numbers
from vbench.analysis.view import View
from vbench.analysis.warnings.battles import order_warnings, unvoted_warnings, weight_warnings
from vbench.domain.errors import VbenchError, listing
from vbench.reports.elo.request import Request
from vbench.text.labels import counted

USED = ["model_a", "model_b", "family", "outcome", "judge", "weight", "length_gap"]  # signed


def evidence(view: View, asked: Request) -> tuple[pd.DataFrame, list[str]]:
    """Give the battles to use and any warnings.

    Each has the `outcome` that is fitted and its `weight`, and `judge` where that corrects them.
    """
    frame, warnings = battles(view, asked.judge), []
    if asked.source == "judge":
        frame = frame.assign(outcome=frame["judge"], judge=np.nan, weight=1.0)
    else:
        frame = frame.assign(outcome=frame["human"])
    if len(frame) and frame["outcome"].isna().all():
        warnings.append(_nothing_decided(asked))
    frame = frame[frame["outcome"].notna() | frame["judge"].notna()].assign(length_gap=0.0)
    if (is_own := frame["model_a"] == frame["model_b"]).any():
        names = [view.data.cells.models[at] for at in np.unique(frame.loc[is_own, "model_a"])]
        warnings.append(
            f"The ratings leave out {counted(int(is_own.sum()), 'battle')} of a model against "
            f"itself: {listing(map(view.display.model, names), 4)}."
        )
        frame = frame[~is_own]
    if asked.control and len(frame):
        frame = _with_lengths(view.data, frame, warnings)
    if asked.source == "judge":
        warnings += order_warnings(view, frame, asked.judge)
    else:
        warnings += weight_warnings(view, frame)
    if asked.source == "corrected":
        if len(frame) and frame["judge"].isna().all():
            warnings.append(
                "No judge has decided these battles, so the ratings are people's alone."
            )
        warnings += unvoted_warnings(view, frame)
    return frame, warnings


def _nothing_decided(asked: Request) -> str:
    if asked.source == "judge":
        return "The judge has decided none of these battles. Run `vbench judge --pairwise`."
    return "Nobody has voted on these battles. Collect votes on the Rate page, or import some."


def _with_lengths(data: StudyData, frame: pd.DataFrame, warnings: list[str]) -> pd.DataFrame:
    """Add the gap in length over the sum of the lengths: in characters, or else in tokens."""
    gaps = np.full(len(frame), np.nan)
    for lengths in (output_lengths(data), numbers(data.generations["output_tokens"])):
        first, second = (lengths[frame[name].to_numpy()] for name in ("row", "row_b"))
        gaps = np.where(np.isnan(gaps), (first - second) / np.maximum(first + second, 1), gaps)
    if np.isnan(gaps).all():
        raise VbenchError(
            "These battles have neither the text of their outputs nor its tokens, so ratings "
            "cannot be controlled for length",
            "Import the outputs, or leave out --control.",
        )
    if unknown := int(np.isnan(gaps).sum()):
        warnings.append(
            f"The ratings leave out {counted(unknown, 'battle')} with an output of unknown length."
        )
    return frame.assign(length_gap=gaps).dropna(subset="length_gap")
