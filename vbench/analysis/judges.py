"""Choosing among a study's judge versions."""

from collections.abc import Iterable, Sequence

from vbench.analysis.data import StudyData
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CODE_JUDGES


def among(data: StudyData, wanted: Sequence[JudgeVersion] | None) -> list[JudgeVersion]:
    """List the wanted versions that have verdicts, in the study's order. None wants them all."""
    return [one for one in data.versions if wanted is None or one in wanted]


def model_judges(data: StudyData, versions: Iterable[JudgeVersion]) -> list[JudgeVersion]:
    """Keep the versions that are one language model, and neither a panel nor code."""
    apart = {*data.panels, *data.function_hashes}
    return [one for one in versions if one not in apart and one.judge not in CODE_JUDGES]
