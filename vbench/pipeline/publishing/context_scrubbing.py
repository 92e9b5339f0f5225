"""Scrubbing what a bundle holds beside prompts and results, as it is written and as it is read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vbench.domain.study import StudySettings
from vbench.pipeline.intake.redactions import REDACTED
from vbench.pipeline.intake.row_texts import with_questions
from vbench.store.results.contexts import history_from_json
from vbench.text.locale_words import per_locale
from vbench.text.personal import PersonalData, scrub

CONTEXT_COLUMNS = {
    "prompts": ("reference", "rubric", "prompt_system_prompt", "history", "fields"),
    "generations": ("generation_history", "generation_fields"),
}
Change = Callable[[str], str]


@per_locale(4096)  # few values, on many rows
def _label(value: str) -> str:
    return str(scrub(value).text)


def changed_texts(value: Any, change: Change) -> Any:
    """Change a text, each turn of a history, or each value of some fields."""
    if isinstance(value, dict):
        return {name: change(text) for name, text in value.items()}
    if isinstance(value, list):
        return [turn | {"content": change(turn["content"])} for turn in value]
    return change(value)


def scrubbed_context(
    column: str, value: Any, prompt: str | None, lost: tuple[PersonalData, ...] = ()
) -> Any:
    """Scrub a cell of one of the `CONTEXT_COLUMNS`, by the rules of an import.

    An answer is read with its question, so that the result of a sum stays.
    """

    def scrubbed(text: str, question: str | None) -> str:
        return str(scrub(text, (question or "").replace(REDACTED, ""), lost).text)

    if isinstance(value, dict):
        return changed_texts(value, _label)
    if isinstance(value, list):
        turns = with_questions(history_from_json(value))
        return [{"role": one.role, "content": scrubbed(one.content, asked)} for one, asked in turns]
    return scrubbed(value, None if column == "prompt_system_prompt" else prompt)


def scrubbed_settings(settings: StudySettings) -> StudySettings:
    """Scrub the task, the display names, and the descriptions of the criteria and failure modes."""
    criteria = (
        replace(
            one,
            description=_label(one.description),
            anchors=tuple((level, _label(text)) for level, text in one.anchors),
        )
        for one in settings.criteria
    )
    modes = (replace(one, description=_label(one.description)) for one in settings.failure_modes)
    task = settings.task and _label(settings.task)
    display = settings.display.with_styles(
        replace(one, name=one.name and _label(one.name)) for one in settings.display.styles
    )
    return replace(
        settings, task=task, criteria=tuple(criteria), failure_modes=tuple(modes), display=display
    )
