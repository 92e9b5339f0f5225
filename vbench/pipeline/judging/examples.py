"""Rated cases that a judge prompt shows to its judge as examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Self

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.keys import content_key
from vbench.domain.study import Draft, Example, Filters, JudgePrompt, JudgeVersion
from vbench.pipeline.judging import library, protocol
from vbench.stats.clusters import Ints
from vbench.store.database import Connection
from vbench.store.results import judge_prompts, verdicts
from vbench.text.labels import counted

MOST_EXAMPLES = 20
_LONG = 2000  # characters of a prompt and its output, beyond which every call would cost much more


@dataclass(frozen=True, slots=True)
class ShownExamples:
    """A judge prompt's examples as they are stored now, ready to send."""

    chosen: tuple[Example, ...] = ()
    text: str = ""
    prompt_ids: frozenset[int] = frozenset()
    cases: frozenset[tuple[str, str]] = frozenset()  # each a prompt and an output

    @classmethod
    def read(cls, connection: Connection, chosen: Sequence[Example]) -> Self:
        ids = [one.generation_id for one in chosen]
        stored = verdicts.cases(connection, ids)
        kept = tuple(one for one in chosen if one.generation_id in stored)
        cases = [(protocol.JudgeCase.of(*stored[at]), scores) for at, scores in kept]
        return cls(
            kept,
            protocol.examples_in_tags(cases),
            frozenset(verdicts.prompt_ids(connection, ids).values()),
            frozenset(case[:2] for case in stored.values()),
        )


def saved_draft(data: StudyData, prompt: JudgePrompt) -> Draft:
    """Give a saved judge prompt with the examples that it still has in this study."""
    with data.store.reading() as connection:
        return Draft(prompt, judge_prompts.examples(connection, data.study.id, prompt))


def missing_note(data: StudyData, draft: Draft) -> str | None:
    """Warn of examples that were withdrawn, or raise if the version is another study's."""
    prompt, name = draft.prompt, f"The instructions version {quoted(draft.prompt.name)}"
    if not (missing := prompt.example_count - len(draft.examples)):
        return None
    if not draft.examples and all(one.prompt != prompt.name for one in data.versions):
        raise VbenchError(
            f"{name} has examples, and they were withdrawn or belong to another study",
            "Save a copy of its text for this study, with examples from here or with none.",
        )
    return (
        f"{name} has lost {missing} of its {counted(prompt.example_count, 'example')} to a "
        "withdrawal, so new verdicts come from another request than the earlier ones."
    )


def with_examples(data: StudyData, prompt: JudgePrompt, generation_ids: Sequence[int]) -> Draft:
    """Give a judge prompt these rated working generations as examples, in place of any others."""
    ids = list(dict.fromkeys(generation_ids))
    if len(ids) > MOST_EXAMPLES:
        raise VbenchError(
            f"Judge instructions take at most {MOST_EXAMPLES} examples", "Remove some."
        )
    scores: dict[int, list[tuple[str, int]]] = {at: [] for at in ids}
    criteria = [one for one in library.scales_of(prompt) if one in data.study.settings.all_criteria]
    for name in criteria if ids else ():
        view = View(on_criterion(data, name), Filters(), None)
        rows = view.data.cells.rows_of(ids)
        is_usable = np.isin(rows, working.working_rows(view))
        means = working.people(view, rows[is_usable])
        for at, mean in zip(np.array(ids)[is_usable].tolist(), means, strict=True):
            scores[at].append((name, int(np.floor(mean + 0.5))))
    if not all(scores.values()):
        raise VbenchError(
            "An example must be a working case that people rated on what the instructions score",
            "Remove the one that is not. Held-out prompts are kept for measuring.",
        )
    examples = tuple(Example(at, tuple(own)) for at, own in scores.items())
    identities = data.cells.identities[data.cells.rows_of(ids)].tolist()
    digest = content_key(identities, list(scores.values())) if ids else None
    return Draft(replace(prompt, example_count=len(ids), example_hash=digest), examples)


def balanced(view: View, version: JudgeVersion | None, count: int) -> list[int]:
    """Choose examples over people's whole range of scores, each from a prompt of its own.

    At each score, short cases on which the raters agree come first, and among those the ones
    that this judge version gets wrong.
    """
    rows = working.shuffled(view, working.working_rows(view))
    if not len(rows):
        fix = "Rate some on the Rate page, or widen the filters."
        raise VbenchError("No working case has both a rating and text", fix)
    ids = view.data.generations.index[rows]
    with view.data.store.reading() as connection:
        cases = verdicts.cases(connection, ids.tolist())
    is_long = [len(cases[at][0]) + len(cases[at][1]) > _LONG for at in ids]
    scores, scale = view.ratings.groupby("row")["human"], view.criterion.scale
    is_disputed = (scores.max() - scores.min())[rows] > (scale.high - scale.low) / 4
    is_right = ~np.isin(rows, working.Disagreements.of(view, version).wrong)
    order = np.lexsort((is_right, is_disputed.to_numpy(), np.array(is_long)))
    levels = _levels(view, rows)[order]
    # From both ends inwards, so that two examples are a bad one and a good one.
    ranked = sorted(set(levels), key=lambda level: -abs(level - levels.min() - np.ptp(levels) / 2))
    in_turn = chain.from_iterable(zip_longest(*(order[levels == level] for level in ranked)))
    chosen: dict[str, int] = {}
    for at in (int(ids[place]) for place in in_turn if place is not None):
        if len(chosen) < count:
            chosen.setdefault(cases[at][0], at)
    return list(chosen.values())


def _levels(view: View, rows: Ints) -> Ints:
    """Round people's scores to whole points or, on a long scale, to six steps."""
    scale = view.criterion.scale
    step = max(1.0, (scale.high - scale.low) / 5)
    return np.floor((working.people(view, rows) - scale.low) / step + 0.5).astype(np.int64)
