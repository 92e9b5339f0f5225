"""Saying that a judge has not scored the chosen criterion, and what to do about it."""

from vbench.analysis.data import StudyData
from vbench.domain.errors import listing
from vbench.domain.study import JudgeVersion


def unscored_warnings(data: StudyData, judge: JudgeVersion | None) -> list[str]:
    if not data.study.settings.criteria or judge in data.versions:
        return []
    name = data.criterion.name
    who = f"The judge {data.display.version(judge)} has no" if judge else "No judge has"
    others = f" Or choose a judge that has: {listing(map(data.display.version, data.versions), 4)}."
    return [
        f"{who} scores on the criterion {name}. Add them with judge instructions that score it, on "
        "the Judge page or with `vbench judge`, or import them with a criterion column."
        + (others if data.versions else " Or choose another criterion.")
    ]
