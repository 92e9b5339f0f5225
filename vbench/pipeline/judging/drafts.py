"""From the flags of `vbench prompts save`, as a command or a function got them, to a draft."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import Scale
from vbench.domain.study import Draft, Filters, JudgePrompt
from vbench.pipeline.judging import examples, fit, library
from vbench.store.database import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class DraftOrder:
    """A judge prompt as the user described it. What is None is the parent's, or else the usual."""

    name: str
    text: str | None = None
    parent: str | None = None
    note: str | None = None
    scale: str | None = None
    criteria: Sequence[str] | None = None
    failure_modes: Sequence[str] | None = None
    reasoning_limit: int | None = None
    score_form: str | None = None  # empty for JSON
    pairwise: bool = False
    examples: int | None = None  # so many, chosen to be balanced
    example: Sequence[str] = ()  # each as PROMPT_ID=MODEL


def draft_of(store: Store, data: StudyData | None, order: DraftOrder) -> Draft:
    parent = library.get_prompt(store, order.parent) if order.parent else None
    prompt = _declared(data, parent, order)
    limit, form = order.reasoning_limit, order.score_form
    prompt = replace(
        prompt,
        parent=order.parent,
        note=order.note,
        reasoning_limit=parent.reasoning_limit if parent and limit is None else limit,
        score_form=(parent.score_form if parent and form is None else form) or None,
    )
    if prompt.is_pairwise:
        if order.examples or order.example or order.criteria or order.failure_modes:
            cause = "Pairwise instructions have no examples, criteria or failure modes"
            raise VbenchError(cause, "Leave them out. `judge --pairwise` takes a --criterion.")
        return Draft(prompt)
    if data is None:
        if (
            order.examples
            or order.example
            or (parent and parent.example_count and order.examples != 0)
        ):
            raise VbenchError("Examples come from a study", "Name it with --study.")
        return Draft(prompt)
    return examples.with_examples(data, prompt, _example_ids(data, prompt, parent, order))


def _declared(data: StudyData | None, parent: JudgePrompt | None, order: DraftOrder) -> JudgePrompt:
    """Make the prompt with its text, scale, criteria and failure modes."""
    text = parent.text if parent and order.text is None else order.text
    if order.pairwise or (parent and parent.is_pairwise):
        usual = library.shipped_prompt(library.USUAL_PAIRWISE)
        return replace(usual, name=order.name, text=usual.text if text is None else text)
    scale = Scale.parse(order.scale) if order.scale else data and data.study.settings.scale
    if data and scale != data.study.settings.scale:
        cause = f"The study scores on {data.study.settings.scale}, and not on {order.scale}"
        raise VbenchError(cause, "Leave out --scale or --study.")
    has_own = order.criteria is not None or order.failure_modes is not None
    if parent and not has_own and scale in (None, parent.scale):
        return JudgePrompt(
            order.name, text or "", parent.scale, parent.criteria, parent.failure_modes
        )
    if data:
        text = library.PLAIN_TEXT if text is None else text
        return library.study_prompt(data, order.name, text, order.criteria, order.failure_modes)
    if has_own:
        raise VbenchError("Criteria and failure modes come from a study", "Name it with --study.")
    if text is None:
        raise VbenchError(
            "The judge instructions have no text", "Give a file, or a study with --study."
        )
    return JudgePrompt(order.name, text, scale or Scale())


def _example_ids(
    data: StudyData, prompt: JudgePrompt, parent: JudgePrompt | None, order: DraftOrder
) -> list[int]:
    inherited = examples.saved_draft(data, parent).examples if parent else ()
    ids = [one.generation_id for one in inherited] if order.examples is None else []
    if not (order.examples or order.example):
        return ids
    data = on_criterion(data, fit.scored_criterion(data, prompt, None))
    view, earlier = (
        View(data, Filters(), None),
        [v for v in data.versions if v.prompt == order.parent],
    )
    if order.examples:
        ids = examples.balanced(view, next(iter(earlier), data.default_judge), order.examples)
    usable = view.columns("prompt_id", "model", rows=np.sort(working.working_rows(view)))
    for name in order.example:
        found = usable.index[usable["prompt_id"] + "=" + usable["model"] == name]
        if found.empty:
            raise VbenchError(
                f"{quoted(name)} names no rated generation of a working prompt",
                "Write it as PROMPT_ID=MODEL. `vbench report prompts` has each prompt's split.",
            )
        ids.append(int(found[0]))
    return ids
