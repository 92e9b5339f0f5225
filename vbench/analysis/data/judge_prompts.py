"""The judge prompt behind each of a study's judge versions, where vbench knows it."""

from vbench.analysis.data.study import StudyData
from vbench.domain.study import JudgePrompt, JudgeVersion
from vbench.store.results import judge_prompts


def known_prompts(data: StudyData) -> dict[JudgeVersion, JudgePrompt]:
    return data.derived(_read)


def _read(data: StudyData) -> dict[JudgeVersion, JudgePrompt]:
    with data.store.reading() as connection:
        return judge_prompts.of_versions(connection, data.study.id)
