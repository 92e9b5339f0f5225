"""Which models and judges changed during a study."""

import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.domain.errors import listing
from vbench.domain.study import JudgeVersion

SIGNS = ["returned_model", "system_fingerprint"]


def _varying(signs: pd.DataFrame) -> list[str]:
    seen = signs.groupby("model_name")[SIGNS].nunique()
    return sorted(seen.index[(seen > 1).any(axis=1)])


def _ever_changed(data: StudyData) -> list[str]:
    return _varying(data.generations[["model_name", *SIGNS]])


def changed_models(view: View) -> list[str]:
    """Name the models whose snapshot changed, even between two configs of one model."""
    if not view.data.derived(_ever_changed):
        return []
    kept = view.keeps_cell[view.data.cells.of_generation]
    return _varying(view.data.generations.loc[kept, ["model_name", *SIGNS]])


def _judge_ever_changed(data: StudyData, judge: JudgeVersion) -> bool:
    return judge not in data.panels and bool((data.verdicts[judge][SIGNS].nunique() > 1).any())


def judge_snapshots(view: View) -> pd.DataFrame | None:
    """The judge's signs by generation id, oldest first, if they changed."""
    data = view.data
    if view.judge is None or not data.derived(_judge_ever_changed, view.judge):
        return None
    verdicts = data.verdicts[view.judge]
    kept = view.keeps_cell[data.cells.of_generation[data.cells.rows_of(verdicts.index)]]
    own = verdicts.loc[kept & verdicts["called"].to_numpy(), SIGNS]
    return own if (own.nunique() > 1).any() else None


def snapshot_warnings(view: View, *, with_judge: bool = True) -> list[str]:
    changed = [view.display.model(name) for name in changed_models(view)]
    if with_judge and judge_snapshots(view) is not None:
        changed.append(f"the judge {view.display.version(view.judge)}")
    if not changed:
        return []
    return [
        "A provider may have replaced a model: the returned name or system fingerprint of "
        f"{listing(changed, 6)} changed within this study. The Runs page and the drift report have "
        "the scores before and after."
    ]
