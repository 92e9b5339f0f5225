"""The judge prompts on offer: those that ship with vbench, and those that users saved."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from vbench.analysis.data import StudyData, on_criterion
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import DEFAULT_FAILURE_MODES, NO_FAULT, OVERALL, Scale, schema_name
from vbench.domain.study import Draft, JudgePrompt, StudyRecord, StudySettings
from vbench.pipeline.judging import placeholders, score_forms
from vbench.resources import DATA
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.results import judge_prompts
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal import scrub

_NAME = re.compile(r"\w[\w.-]{0,39}")
_LONGEST = 100_000  # characters of reasoning
USUAL_PAIRWISE = "pair-v1"
PLAIN_TEXT = (
    "You are grading an assistant's answer. First work out for yourself what a good answer must "
    "say. Then score the answer as it stands, from the worst at the bottom of a scale to the best "
    "at the top. Length and confidence earn nothing."
)


@cache
def _shipped() -> dict[str, JudgePrompt]:
    prompts = {}
    paths = (DATA / "judge_prompts").glob("*.toml")
    for path in sorted(
        paths, key=lambda path: (not path.stem.startswith("v"), "-" in path.stem, path.stem)
    ):
        content = tomllib.loads(path.read_text(encoding="utf-8"))
        scale = Scale.parse(content["scale"])
        prompts[path.stem] = JudgePrompt(
            path.stem, content["text"].strip(), scale, is_pairwise=content.get("pairwise", False)
        )
    return prompts


def shipped_prompt(name: str) -> JudgePrompt:
    return _shipped()[name]


def all_prompts(store: Store) -> dict[str, JudgePrompt]:
    """Return the prompts by name. A shipped one is stored on first use, and then never changes."""
    with store.reading() as connection:
        return _shipped() | judge_prompts.stored_prompts(connection)


def get_prompt(store: Store, name: str) -> JudgePrompt:
    prompts = all_prompts(store)
    if name not in prompts:
        fix = f"Use one of {listing(prompts)}, or add it with `vbench prompts save`."
        raise VbenchError(f"There is no instructions version {quoted(name)}", fix)
    return prompts[name]


def scales_of(prompt: JudgePrompt) -> dict[str, Scale]:
    """Give the scale of each criterion that a judge prompt scores."""
    return {one.name: one.scale for one in prompt.criteria} or {OVERALL: prompt.scale}


def frozen_in_words(prompt: JudgePrompt) -> list[str]:
    """Say what a judge prompt scores and how it is answered, where that is its own."""
    criteria = ", ".join(f"{one.name} ({one.scale})" for one in prompt.criteria)
    modes = listing([mode.name for mode in prompt.failure_modes] or [NO_FAULT])
    has_usual_modes = prompt.score_form or prompt.failure_modes == DEFAULT_FAILURE_MODES
    form, limit, examples = prompt.score_form, prompt.reasoning_limit, prompt.example_count
    return [
        *(["It compares two outputs."] if prompt.is_pairwise else []),
        *([f"It scores {criteria}."] if criteria else []),
        *([] if has_usual_modes else [f"Its failure modes are: {modes}."]),
        *([f"It asks for prose that ends in {score_forms.shown(form)}."] if form else []),
        *([f"Its reasoning may have {limit:,} characters."] if limit else []),
        *([f"It was saved with {counted(examples, 'example')}."] if examples else []),
    ]


def origin_in_words(prompt: JudgePrompt) -> list[str]:
    note = prompt.note and f"Note: {prompt.note.rstrip('.')}."
    return list(filter(None, [prompt.parent and f"It was made from {prompt.parent}.", note]))


def usual_criteria(data: StudyData) -> list[str]:
    """Name the study's criteria, without the overall one if only the others have scores."""
    is_used = on_criterion(data, None).criterion.is_overall
    return [name for name in data.study.settings.all_criteria if is_used or name != OVERALL]


def study_prompt(
    data: StudyData,
    name: str,
    text: str,
    criteria: Sequence[str] | None = None,
    failure_modes: Sequence[str] | None = None,
) -> JudgePrompt:
    """Make a judge prompt with some of a study's criteria and failure modes, or all for None."""
    settings = data.study.settings
    if criteria is not None and not criteria:
        raise VbenchError(
            "Judge instructions must score something", "Choose at least one criterion."
        )
    wanted = {settings.criterion(one).name for one in criteria or usual_criteria(data)}
    scored = tuple(one for one in settings.all_criteria.values() if one.name in wanted)
    if wanted == {OVERALL} and not (scored[0].description or scored[0].anchors):
        scored = ()
    modes = set(settings.mode_names if failure_modes is None else map(schema_name, failure_modes))
    if unknown := sorted(modes - set(settings.mode_names)):
        fix = f"Use some of: {listing(settings.mode_names[1:] or [NO_FAULT])}."
        raise VbenchError(f"The study has no failure mode {quoted(unknown[0])}", fix)
    offered = tuple(mode for mode in settings.failure_modes if mode.name in modes)
    return JudgePrompt(name, text, settings.scale, scored, offered)


def require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        cause = f"{quoted(name)} cannot name an instructions version"
        raise VbenchError(cause, "Use up to 40 letters, digits, dots and dashes, such as v4.")


def _scrubbed(name: str, text: str, locale: str) -> tuple[str, list[str]]:
    """Scrub a judge prompt, since an example in it may be a participant's, and say what went."""
    with using_locale(locale):
        result = scrub(text.replace("\r\n", "\n").strip())
    marks = listing(f"<{kind.upper()}>" for kind in result.kinds)
    note = (
        f"The instructions version {quoted(name)} seemed to hold personal data in "
        f"{counted(len(result.found), 'place')}, so the judge will read {marks} there. If that "
        "changes its meaning, reword it and save it under another name."
    )
    return str(result.text), [note] if result.found else []


def save_unless_known(data: StudyData, name: str, text: str) -> list[str]:
    """Save a study's judge prompt. One with this text stays, though the study may have grown."""
    known, settings = all_prompts(data.store).get(name.strip()), data.study.settings
    safe, notes = _scrubbed(name, text, settings.locale)
    # A version that was saved from another study, or by an older vbench, may have lost less.
    known_text = known and _scrubbed(name, known.text, settings.locale)[0]
    if not known or (known_text, known.scale) != (safe, settings.scale):
        save_prompt(data.store, Draft(study_prompt(data, name, text)), data.study)
    return notes


def checked(
    store: Store, typed: JudgePrompt, study: StudyRecord | None
) -> tuple[JudgePrompt, list[str]]:
    """Check and scrub a judge prompt as typed. Returns it as it would be saved, and what to tell.

    A draft is tried in this form, so that the saved version makes the same requests.
    """
    name, locale = typed.name.strip(), (study.settings if study else StudySettings()).locale
    require_name(name)
    text, notes = _scrubbed(name, typed.text, locale)
    if not text:
        raise VbenchError(
            "The judge instructions are empty", "Write what the judge should look for."
        )
    if not 0 < (limit := 1 if typed.reasoning_limit is None else typed.reasoning_limit) <= _LONGEST:
        fix = f"Give a number of characters from 1 to {_LONGEST:,}."
        raise VbenchError(f"{limit} is not a limit on reasoning", fix)
    form = (
        score_forms.checked(typed.score_form, is_pairwise=typed.is_pairwise)
        if typed.score_form
        else None
    )
    if form and len(typed.criteria) > 1:
        fix = "Choose one criterion, or leave the form out to get JSON."
        raise VbenchError("A form such as [[7]] holds only one score", fix)
    with using_locale(locale):
        note = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", scrub(typed.note or "").text).split())
    prompt = replace(
        typed, name=name, text=text, note=note or None, score_form=form, is_archived=False
    )
    plain = replace(prompt, has_placeholders=False)
    if not placeholders.names_in(text) or all_prompts(store).get(name) == plain:  # as from 0.1.0
        return plain, notes
    with store.reading() as connection:
        owners = [study] if study else studies.all_studies(connection)
    placeholders.require_known(
        text,
        {name: None for one in owners for name in own_fields(one)},
        is_pairwise=prompt.is_pairwise,
    )
    return replace(prompt, has_placeholders=True), notes


def own_fields(study: StudyRecord) -> list[str]:
    return [one.name for one in study.settings.slice_fields]


def _require_free(prompts: Mapping[str, JudgePrompt], prompt: JudgePrompt) -> None:
    if prompts.get(prompt.name, prompt) != prompt:
        raise VbenchError(
            f"The instructions version {quoted(prompt.name)} exists, and a version never changes",
            f"Save your text under a new name, such as {next_name(prompts)}.",
        )


def save_prompt(
    store: Store, draft: Draft, study: StudyRecord | None
) -> tuple[JudgePrompt, list[str]]:
    """Store a new version, and its examples in the study. Returns it, and what to tell."""
    prompt, notes = checked(store, draft.prompt, study)
    parent = all_prompts(store).get(prompt.parent or "")
    if parent and parent.text == prompt.text and parent.scale != prompt.scale:
        notes.append(
            f"This text was written for the scale {parent.scale}, and is now on {prompt.scale}. If "
            "it names scores, reword those and save it under another name."
        )
    with store.writing() as connection:
        _require_free(_shipped() | judge_prompts.stored_prompts(connection), prompt)
        judge_prompts.keep_prompt(connection, prompt)
        if study:
            judge_prompts.keep_examples(connection, study.id, prompt, draft.examples)
    return prompt, notes


def set_archived(store: Store, name: str, is_archived: bool) -> None:
    """Take a version out of the lists, or put it back. Its verdicts stay in every report."""
    prompt = get_prompt(store, name)
    with store.writing() as connection:
        for study in studies.all_studies(connection) if is_archived else ():
            if study.primary and study.primary.prompt == name:
                raise VbenchError(
                    f"{name} is in use, by the primary judge of the study {quoted(study.name)}",
                    "Choose another there first, with `vbench set --judge M --prompt V`.",
                )
        judge_prompts.set_archived(connection, prompt, is_archived)


def next_name(taken: Iterable[str]) -> str:
    numbers = [int(name[1:]) for name in taken if re.fullmatch(r"v[0-9]+", name)]
    return f"v{max(numbers, default=0) + 1}"
