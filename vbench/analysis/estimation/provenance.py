"""Saying whose scores a report rests on: in words, in columns and in its signature."""

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import mixed
from vbench.analysis.data.sufficiency import LEAST_PROMPTS, WELL_RATED
from vbench.analysis.estimation import observations
from vbench.analysis.estimation.pooling import USUAL_FIELDS
from vbench.analysis.estimation.predictors import combined, covering
from vbench.analysis.judges import with_instructions
from vbench.analysis.subset import Parts
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.text.labels import POOLED_MARK

UNLESS_CHECKED = ", unless a fixed-answer check decides"
POOLING = (
    f"{POOLED_MARK} Pooled: some cells have fewer than {MIN_RATED_PROMPTS} rated prompts, so the "
    "estimates draw on the ratings of the whole study. Their intervals hold on average, and not "
    "for each cell."
)
FEW_RATINGS = (
    f"An interval that rests on fewer than {WELL_RATED} rated prompts of its own can be too narrow."
)
ALL_EQUAL = (
    "Where a model has the same score on every prompt, its interval has no width and is too "
    "narrow: more prompts could still get another score."
)
MASKING = f"An estimate from fewer than {LEAST_PROMPTS} prompts is masked."


def used(
    view: View,
    source: str,
    by: str | None,
    judge: JudgeVersion | None = None,
    *,
    is_pooled: bool = False,
) -> pd.DataFrame:
    """What stands for the values behind a report, in its signature."""
    view = view.split(by)
    sums = {
        value: digest(view.data, source, judge or view.judge, parts)
        for value, parts in view.parts(by).items()
    }
    if sums and source not in observations.CENSUS and (is_pooled or _combines(view, source)):
        sums[""] = view.data.derived(_digest_of_study, source)
    return pd.DataFrame({"slice": list(sums), "digest": np.array(list(sums.values()), np.uint64)})


def digest(data: StudyData, source: str, judge: JudgeVersion | None, parts: Parts) -> int:
    """Hash all the values of these cells that a report on this source can use."""
    digests = data.derived(observations.digests, source, judge)
    return sum(int(digests[cells].sum()) for cells in parts.values()) % 2**64


def _combines(view: View, source: str) -> bool:
    """Whether a direct estimate has more predictors than the view's judge."""
    return source == "corrected" and any(
        view.data.derived(combined, target, view.judge) for target in ("score", "correct")
    )


def _digest_of_study(data: StudyData, source: str) -> int:
    """Hash all that a mixed model is fitted to, whatever the filters."""
    versions = data.derived(covering) if source == "corrected" else []
    labels = (data.fields[name].of_cells(data.cells).codes for name in USUAL_FIELDS)
    of_cells = mixed(data.derived(observations.digests, "human", None), *labels)
    scores = (int(data.cells.digests(data.judged(one)[0]).sum()) for one in versions)
    return (int(of_cells.sum()) + sum(scores)) % 2**64


def has_scores(view: View, source: str) -> bool:
    known = view.data.derived(observations.observed_scores, source, view.judge_for(source))
    return any(known.runs.any[cells].any() for cells in view.by_model.values())


def source_words(view: View, source: str, *, is_pooled: bool = False) -> str:
    if source == "human":
        return "people's ratings"
    if source == "check":
        overruled = view.total(view.data.cells.overruled)
        by_people = f", {overruled:,} of them overruled by a person" if overruled else ""
        return f"fixed-answer checks{by_people}"
    judge = with_instructions(view.display, view.judge)
    if source != "corrected":
        return judge
    if is_pooled or _combines(view, source):
        versions = list(view.data.derived(covering))
        if len(versions) == 1:
            judge = with_instructions(view.display, versions[0])
        if len(versions) > 1:
            judge = f"{len(versions)} judge versions"
        if not versions:
            return "people's ratings, with no judge to help"
    return f"{judge}, corrected by people's ratings{'' if is_pooled else ' (PPI++)'}"


def pooling_note(report: Report) -> str:
    """Give the end of a report's method, from where it explains the mark of pooled values."""
    _, mark, note = report.method.partition(POOLED_MARK)
    return mark + note


def assumption(view: View, source: str) -> str:
    """Say, for a report's method, what is assumed of ratings with no known design."""
    if source in ("judge", "check") or view.ratings["inclusion_probability"].notna().all():
        return ""
    return (
        " Ratings whose chance of being drawn is not known are taken to be random within each "
        "model."
    )


def judge_columns(view: View, source: str = "judge") -> dict[str, str | None]:
    if view.judge and source in ("judge", "corrected"):
        return {"judge": view.judge.judge, "judge_prompt": view.judge.prompt}
    return {"judge": None, "judge_prompt": None}
