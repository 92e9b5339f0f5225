"""Choosing among a study's judge versions, and naming one."""

from collections.abc import Iterable, Sequence

from vbench.analysis.data import StudyData
from vbench.domain.display import Display
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CODE_JUDGES


def among(data: StudyData, wanted: Sequence[JudgeVersion] | None) -> list[JudgeVersion]:
    """List the wanted versions that have verdicts, in the study's order. None wants them all."""
    return [one for one in data.versions if wanted is None or one in wanted]


def model_judges(data: StudyData, versions: Iterable[JudgeVersion]) -> list[JudgeVersion]:
    """Keep the versions that are one language model, and neither a panel nor code."""
    apart = {*data.panels, *data.function_hashes}
    return [one for one in versions if one not in apart and one.judge not in CODE_JUDGES]


def with_instructions(display: Display, version: JudgeVersion | None) -> str:
    """Name a judge version in full, for a report's method."""
    if version is None:
        return "no judge"
    return f"{display.judge(version.judge)} with instructions {version.prompt}"
