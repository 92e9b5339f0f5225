"""What the reports of preferences share: battles with their weights, and a report's signature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.battles import battles, require_prompt_fields
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.stats.clusters import Floats
from vbench.stats.means import Estimate, clustered_share
from vbench.text.labels import span

CLUSTERED = "95-clustered-by-prompt"
MAJORITY = "People's choice is their majority, or a tie where they have none."
FEW_PROMPTS = 10
PRECISION = 0.1  # of the weak prior that gives models strengths from any battles at all


def outcomes(view: View, version: JudgeVersion | None, by: str | None = None) -> pd.DataFrame:
    """Give `battles`, with two more columns.

    - `mirrored`: the judge's outcome with the sides swapped, turned back to this order;
    - `judge_any`: its outcome in this order or, if it only saw the other, in that.
    """
    require_prompt_fields(view, by)
    frame = battles(view, version)
    judged = preferences_of(view.data).judged.get(version) if version else None
    mirrored = np.nan if judged is None else 1 - np.append(judged, np.nan)[frame["swapped"]]
    frame = frame.assign(mirrored=mirrored)
    return frame.assign(judge_any=frame["judge"].fillna(frame["mirrored"]))


def share_of(frame: pd.DataFrame, hits: Any, weights: Any = 1.0) -> Estimate:
    """Estimate a share of these battles, clustered by prompt. A hit may be a half."""
    each: Floats = np.ones(len(frame)) * np.asarray(weights, np.float64)
    return clustered_share(np.asarray(hits, np.float64), each, frame["family"].to_numpy(np.int64))


def weighting(frame: pd.DataFrame) -> str:
    """Say that votes are weighted, where that changes anything."""
    if frame.loc[frame["human"].notna(), "weight"].nunique() < 2:
        return ""
    return " Battles with votes are weighted by the inverse of their chance of being drawn."


def signed(
    view: View,
    table: pd.DataFrame,
    used: Sequence[pd.DataFrame],
    *,
    source: str = "judge",
    options: Sequence[str] = (),
    **about: Any,
) -> Report:
    """Sign a report of battles, which no scale, pass mark or judge of scores bears on.

    `options` are the other choices that change its numbers.
    """
    used = [frame for frame in used if len(frame)]
    view = replace(view, judge=None) if view.judge else view
    report = view.report(table, used=pd.concat(used) if used else table, source=source, **about)
    criterion = [] if view.criterion.is_overall else [view.criterion.name]
    score = ",".join([source, *criterion, "battles", *options])
    return replace(report, signature=replace(report.signature, score=score))


def naming_columns(versions: Sequence[JudgeVersion]) -> tuple[str, ...]:
    """Give the columns that say what a row is of. A caption names a judge that is the only one."""
    return ("slice", "judge", "judge_prompt") if len(versions) > 1 else ("slice",)


def size_in_battles(report: Report) -> str:
    table = report.table[report.table["n_battles"] > 0]
    if table.empty:
        return ""
    each = " each" if len(table) > 1 else ""
    size = f"n = {span(table['n_battles'])} battles on {span(table['n_prompts'])} prompts{each}"
    if "n_voted" in table and table["n_voted"].any():
        size += f", and {span(table['n_voted'])} with votes"
    return f"{size}."
