"""Scores on each side of a change in the model behind a name."""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.estimation import provenance
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import output_warnings
from vbench.analysis.warnings.snapshots import SIGNS, changed_models, judge_snapshots
from vbench.domain.errors import VbenchError
from vbench.domain.report import Column, Report
from vbench.domain.schema import Scale
from vbench.reports.options import SCORE
from vbench.reports.spec import ReportSpec, table_of
from vbench.reports.wording import with_versions_named
from vbench.stats.means import Estimate, at_least_rule_of_three, clustered_mean

_MEASURED = ("score", "low", "high", "change", "change_low", "change_high")
_COLUMNS = ("role", "model", "snapshot", *SIGNS, "n_generations", "n", "n_shared", *_MEASURED)


def drift(view: View, score: str | None = None) -> Report:
    """One row for each snapshot of a model or judge that changed."""
    source = view.source(score)
    if source == "corrected":
        raise VbenchError("Drift is not measured in corrected scores", "Use judge or human.")
    models = changed_models(view)
    signs = judge_snapshots(view) if source == "judge" else None
    rows = []
    if models or signs is not None:
        frame = view.columns("family", "cluster", "model", "model_name", *SIGNS, f"{source}_score")
        frame = frame.rename(columns={f"{source}_score": "score"})
        scale = view.criterion.scale
        if source == "check":
            frame["score"] = (frame["score"] - scale.low) / (scale.high - scale.low)
            scale = Scale(0, 1)
        changed = frame[frame["model_name"].isin(models)].sort_index()  # oldest first
        for model, own in changed.groupby("model"):
            rows += [{"role": "generator", "model": model} | row for row in _sides(own, scale)]
        if signs is not None:
            judged = signs.astype("str").join(frame.drop(columns=SIGNS))
            sides = _sides(judged, scale)
            rows += [{"role": "judge", "model": str(view.judge)} | row for row in sides]
    table = table_of(rows, _COLUMNS, _MEASURED)
    report = view.report(
        table,
        warnings=output_warnings(view),
        headline=(*_COLUMNS[:7], "score", "n_shared", "change"),
        source=source,
        ci=f"95-clustered-by-{view.data.unit}",
        method=(
            f"Scores from {provenance.source_words(view, source)}, with 95% intervals clustered by "
            f"{view.data.unit}. A is the first snapshot seen. Sides may have had different "
            "prompts, so the change is measured on those that a side shares with A."
        ),
    )
    return with_versions_named(report, view.data.version_ids)


def _sides(frame: pd.DataFrame, scale: Scale) -> Iterator[dict[str, Any]]:
    first = None
    for at, (signs, side) in enumerate(frame.groupby(SIGNS, dropna=False, sort=False)):
        cells = side.groupby(["family", "cluster", "model"])["score"].mean().dropna()
        score = _mean(cells, (scale.low, scale.high))
        row = dict(zip(SIGNS, signs, strict=True)) | {
            "snapshot": ascii_uppercase[at % 26] * (1 + at // 26),
            "n_generations": len(side),
            "n": score.n,
            "n_shared": score.n,
            **score.columns("score"),
        }
        if first is None:
            first = cells
        else:
            span = scale.high - scale.low
            change = _mean((cells - first).dropna(), (-span, span))
            row.update(change.columns("change", "change_"), n_shared=change.n)
        yield row


def _mean(cells: "pd.Series[float]", bounds: tuple[float, float]) -> Estimate:
    families = cells.index.get_level_values("family").to_numpy()
    mean = clustered_mean(np.asarray(cells, np.float64), np.ones(len(cells)), families, bounds)
    low, high = at_least_rule_of_three(mean, bounds)
    return Estimate(mean.value, low, high, cells.index.get_level_values("cluster").nunique())


DRIFT = ReportSpec(
    name="drift",
    title="Scores before and after a model changed",
    table=drift,
    options=(SCORE,),
    columns={
        "snapshot": Column("Side"),
        "returned_model": Column("Returned name"),
        "system_fingerprint": Column("Fingerprint"),
        "n_shared": Column("Prompts shared with A"),
        "change": Column("Change from A", "+z.2f"),
    },
    key=(
        "A side is one snapshot of a model, A being the first seen, and the change is measured on "
        "the prompts that a side shares with A."
    ),
    needs="models whose snapshot changed",
)
