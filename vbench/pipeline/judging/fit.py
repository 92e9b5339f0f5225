"""Whether a judge prompt suits a study, and what it adds to it or leaves out."""

import shlex

from vbench.analysis.data import StudyData
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import OVERALL, schema_name
from vbench.domain.study import JudgePrompt, StudyRecord, StudySettings
from vbench.pipeline.judging import placeholders
from vbench.pipeline.judging.library import own_fields, scales_of


def scored_criterion(data: StudyData, prompt: JudgePrompt, wanted: str | None) -> str:
    """Choose the criterion on which a judge prompt is set beside people."""
    known = [name for name in scales_of(prompt) if name in data.study.settings.all_criteria]
    usual = data.criterion.name if data.criterion.name in known or not known else known[0]
    return data.study.settings.criterion(wanted or usual).name


def _command(study: StudyRecord, criterion: str | None = None) -> str:
    only = ["--criterion", criterion] if criterion else []
    return f"`{shlex.join(['vbench', 'prompts', 'save', 'NAME', '--study', study.name, *only])}`"


def require_fit(prompt: JudgePrompt, study: StudyRecord, criterion: str | None) -> None:
    """Raise if a prompt scores on other scales than the study, or does not score the criterion."""
    if prompt.is_pairwise:
        cause = (
            f"The instructions version {quoted(prompt.name)} compares two outputs, and gives no "
            "score"
        )
        raise VbenchError(cause, "Give --pairwise, or choose another.")
    known, scored = study.settings.all_criteria, scales_of(prompt)
    if criterion is not None and schema_name(criterion) not in scored:
        wanted = study.settings.criterion(criterion).name
        raise VbenchError(
            f"The instructions version {quoted(prompt.name)} scores {listing(scored)}, and not "
            f"{wanted}",
            f"Make a version that does with {_command(study, wanted)}, or on the Judge page.",
        )
    for name, scale in scored.items():
        if name in known and scale != known[name].scale:
            what = "" if name == OVERALL else f" {name}"
            raise VbenchError(
                f"The instructions version {quoted(prompt.name)} scores{what} on {scale}, but the "
                f"study {quoted(study.name)} on {known[name].scale}",
                f"Make a version for this study with {_command(study)}, with a file of your own "
                "wording after NAME if you like, or edit a copy on the Judge page.",
            )
    study.settings.adding(prompt.criteria, prompt.failure_modes)  # raises if there are too many
    require_fields(prompt, study)


def require_fields(prompt: JudgePrompt, study: StudyRecord) -> None:
    if prompt.has_placeholders:
        placeholders.require_known(prompt.text, own_fields(study), is_pairwise=prompt.is_pairwise)


def additions_in_words(source: str, before: StudySettings, after: StudySettings) -> list[str]:
    added = {
        "criteria": [name for name in after.all_criteria if name not in before.all_criteria],
        "failure modes": [name for name in after.mode_names if name not in before.mode_names],
    }
    return [
        f"{source} adds these {what} to the study: {listing(names)}."
        for what, names in added.items()
        if names
    ]


def fit_notes(prompt: JudgePrompt, study: StudyRecord, criterion: str | None) -> list[str]:
    """Say what a judge prompt adds to a study, and what of the study's it leaves out."""
    settings, name = study.settings, f"The instructions version {quoted(prompt.name)}"
    notes = additions_in_words(
        name, settings, settings.adding(prompt.criteria, prompt.failure_modes)
    )
    offered = {mode.name for mode in prompt.failure_modes}
    named = [one.name for one in settings.criteria if not (one.is_overall or criterion)]
    unscored = [one for one in named if one not in scales_of(prompt)]
    modes = () if prompt.score_form else settings.failure_modes  # prose names none
    unknown = [mode.name for mode in modes if mode.name not in offered]
    lacks = [
        *([f"does not score {listing(unscored)}"] if unscored else []),
        *([f"cannot name the failure modes {listing(unknown)}"] if unknown else []),
    ]
    if lacks:
        notes.append(
            f"{name} is frozen, and {', and '.join(lacks)}. For a version with all of the study's "
            f"own, run {_command(study)}, or save one on the Judge page."
        )
    return notes
