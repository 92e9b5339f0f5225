"""Finding generations to read, and fetching all that is known about them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.cases.text_search import Progress, matching
from vbench.analysis.data import StudyData
from vbench.analysis.estimation import observations
from vbench.analysis.view import View, scores_of
from vbench.checks.highlights import Highlights, highlights
from vbench.checks.rules import Answer
from vbench.domain.records import Context, Rating, Verdict
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import HELD_OUT, UNKNOWN
from vbench.stats.clusters import Floats, Ints
from vbench.store.results import frames, glosses
from vbench.store.results.contexts import contexts
from vbench.store.results.glosses import Gloss, Subject
from vbench.text.locales import using_locale

_GIVEN = ("criterion", "score", "failure_mode")  # what both a verdict and a rating show


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """One generation, ready to show."""

    id: int
    row: int  # its place among the study's
    labels: dict[str, Any]  # its model and sample, and its prompt's id and labels
    prompt: str | None
    output: str | None
    model_reasoning: str | None
    context: Context
    fields: dict[str, str] = field(default_factory=dict)  # the user's, where it has a value
    verdicts: list[Verdict] = field(default_factory=list)  # on every criterion, as are its ratings
    ratings: list[Rating] = field(default_factory=list)
    key: dict[str, str | None]  # its prompt's `answer`, `pattern` and `answer_source`
    # Each has its result, its reason, and whether it is a person's.
    checks: list[tuple[str, str | None, bool]] = field(default_factory=list)
    highlights: Highlights
    glosses: dict[str, Gloss] = field(default_factory=dict)  # by the text that each is of


def _in_order(data: StudyData, source: str, judge: JudgeVersion | None) -> tuple[Ints, Ints]:
    """All the generations, worst first, and those of them that fail."""
    people = data.derived(scores_of, "human", None)
    order = np.lexsort((people, data.derived(scores_of, source, judge))).astype(np.int32)
    return order, order[observations.passes(data, source, judge)[order] == 0]  # type: ignore[return-value]


def _worst_first(view: View, source: str) -> Ints:
    return view.kept(view.data.derived(_in_order, source, view.judge_for(source))[0])


def _failures(view: View, source: str) -> Ints:
    return view.kept(view.data.derived(_in_order, source, view.judge_for(source))[1])


def _cell_means(data: StudyData, source: str, judge: JudgeVersion | None) -> tuple[Floats, Ints]:
    """Each cell's mean score or NaN, and its worst generation."""
    counts, sums = data.cells.count_and_sum(data.derived(scores_of, source, judge))
    order = data.derived(_in_order, source, judge)[0]
    place = np.full(len(counts), len(order))
    np.minimum.at(place, data.cells.of_generation[order], np.arange(len(order)))
    return sums / np.where(counts > 0, counts, np.nan), order[place]


def _models_disagree(view: View, source: str) -> Ints:
    """For each prompt that one model passes and another fails, its worst generation."""
    data, mark = view.data, view.criterion.pass_mark
    means, worst = data.derived(_cell_means, source, view.judge_for(source))
    low, high = (np.full(len(data.prompts), end) for end in (np.inf, -np.inf))
    row = np.zeros(len(data.prompts), np.int64)
    for cells in view.by_model.values():
        prompt, own = data.cells.cluster[cells], means[cells]
        lower = own < low[prompt]
        low[prompt[lower]], row[prompt[lower]] = own[lower], worst[cells[lower]]
        high[prompt] = np.fmax(high[prompt], own)
    split = np.flatnonzero((low < mark) & (high >= mark))
    return row[split[np.lexsort((low[split], low[split] - high[split]))]]


def _far_apart(view: View) -> int:
    """Two fifths of the scale: 2 points on 1-5 and on 0-5."""
    return math.ceil(2 * (view.criterion.scale.high - view.criterion.scale.low) / 5)


def disagree(view: View, judge: Floats, people: Floats) -> NDArray[np.bool_]:
    """Tell which scores are far apart, or on opposite sides of the pass mark."""
    mark, gap = view.criterion.pass_mark, np.abs(judge - people)
    is_across = ((judge >= mark) != (people >= mark)) & ~np.isnan(gap)
    return np.asarray(is_across | (gap >= _far_apart(view)))


def _judge_disagrees(view: View, _source: str) -> Ints:
    data, rows = view.data, view.kept(view.data.rated_rows)
    judge, people = data.judged(view.judge)[0][rows], data.derived(scores_of, "human", None)[rows]
    listed = disagree(view, judge, people)
    return rows.compress(listed).take(np.argsort(-np.abs(judge - people)[listed], kind="stable"))


QUICK_VIEWS: dict[str, Callable[[View, str], Ints]] = {
    "failures": _failures,
    "models-disagree": _models_disagree,
    "judge-disagrees": _judge_disagrees,
    "all": _worst_first,
}


def explain(view: View, quick_view: str, source: str) -> str:
    if quick_view == "models-disagree" and len(view.by_model) < 2:
        return "This view needs two models."
    if source == "check" and quick_view == "failures":
        return "Replies that fail their check."
    if source == "check" and quick_view == "models-disagree":
        return "One for each prompt that one model mostly passes and another does not."
    mark, points = f"{view.criterion.pass_mark:g}", _far_apart(view)
    return {
        "failures": f"Scores under {mark}.",
        "models-disagree": f"One for each prompt on which one model's mean reaches {mark} and "
        "another's does not.",
        "judge-disagrees": f"The judge and people's mean are on opposite sides of {mark}, or at "
        f"least {points} apart.",
        "all": "",
    }[quick_view]


def is_held_out(data: StudyData) -> NDArray[np.bool_]:
    """Tell for each prompt whether it is kept for measuring."""
    return np.asarray(data.cells.prompts.labels["split"] == HELD_OUT)


def _held_out(data: StudyData) -> NDArray[np.bool_]:
    cells, is_rated = data.cells, np.zeros(len(data.prompts), dtype=bool)
    is_rated[cells.cluster[data.rated["cell"]]] = True
    prompts = is_rated & is_held_out(data)
    return np.asarray(prompts[cells.cluster][cells.of_generation])


def without_held_out(view: View, rows: Ints) -> Ints:
    """Leave out the rated prompts that are kept for measuring a judge's instructions."""
    return rows[~view.data.derived(_held_out)[rows]]


def find(view: View, quick_view: str, *, source: str = "judge", mode: str = "") -> Ints:
    """Find a quick view's generations, as places in the study's, worst first."""
    rows = QUICK_VIEWS[quick_view](view, source)
    if not mode:
        return rows
    modes = view.data.derived(observations.modes, source, view.judge_for(source))
    return rows.compress(modes[rows] == observations.mode_names(view.data).index(mode))


def search(view: View, rows: Ints, words: str, progress: Progress = lambda *_: None) -> Ints:
    """Keep the generations whose prompt id, prompt, output or reasoning has the words."""

    def texts(batch: Ints) -> pd.DataFrame:
        ids = view.columns("prompt_id", rows=batch)
        return ids.join(view.texts(ids.index))

    return matching(view, "generations", rows, texts, words, progress)


def clusters(view: View, rows: Ints) -> Ints:
    """Give the place of each generation's prompt among the study's."""
    return np.asarray(view.data.generations["cluster"].to_numpy()[rows], np.int64)


def of_prompt(view: View, prompt_id: str) -> Ints:
    """Every model's generations for one prompt, whatever the filters."""
    cluster = np.flatnonzero(view.data.prompts["prompt_id"] == prompt_id)
    return np.flatnonzero(np.isin(view.data.generations["cluster"], cluster))


def _verdict(version: JudgeVersion, **given: Any) -> Verdict:
    return Verdict(judge=version.judge, judge_prompt=version.prompt, **given)


def _highlights(view: View, labels: dict[str, Any], texts: dict[str, str | None]) -> Highlights:
    answer = Answer(
        prompt=texts["prompt"],
        output=texts["output"] or "",
        language=labels["language"],
        bucket=labels["bucket"],
    )
    with using_locale(view.settings.locale, required=False):
        return highlights(answer)


def cases(view: View, rows: Ints) -> list[Case]:
    shown = ("prompt_id", "model", "sample", "language", "band", "bucket", "state")
    labels: dict[Any, Any] = view.columns(*shown, rows=rows).to_dict("index")
    ids = list(labels)
    prompt_ids = view.data.prompts.index[clusters(view, rows)]
    with view.data.store.reading() as connection:
        texts: dict[Any, Any] = frames.texts(connection, ids)[["prompt", "output"]].to_dict("index")
        reasoning = frames.model_reasoning(connection, ids)["model_reasoning"]
        verdicts = frames.verdict_details(connection, ids).to_dict("records")
        ratings = frames.rating_details(connection, ids).to_dict("records")
        keys: dict[Any, Any] = frames.keys(connection, ids).to_dict("index")
        checks = frames.check_details(connection, ids).to_dict("records")
        around = contexts(connection, ids)
        # Each text that may have a gloss, with the generation on whose card it shows.
        originals = [
            *(
                (at, Subject("prompt", one), texts[at]["prompt"])
                for at, one in zip(ids, prompt_ids.tolist(), strict=True)
            ),
            *((at, Subject("output", at), texts[at]["output"]) for at in ids),
            *((one["generation_id"], Subject("note", one["id"]), one["note"]) for one in ratings),
        ]
        glossed = glosses.stored(connection, [subject for _, subject, text in originals if text])
    versions = {version_id: version for version, version_id in view.data.version_ids.items()}
    found = {
        at: Case(
            id=at,
            row=row,
            highlights=_highlights(view, labels[at], texts[at]),
            labels=labels[at],
            model_reasoning=reasoning[at],
            key=keys[at],
            context=around[at],
            **texts[at],
        )
        for at, row in zip(ids, rows.tolist(), strict=True)
    }
    for at, subject, text in originals:
        if subject in glossed:
            found[at].glosses[text] = glossed[subject]
    for own in view.settings.slice_fields:
        for at, value in zip(ids, view.labels(own.name, rows), strict=True):
            if value != UNKNOWN:
                found[at].fields[own.name] = value
    for row in checks:
        found[row["generation_id"]].checks.append((row["result"], row["reason"], row["by_person"]))
    criteria = view.settings.all_criteria
    for row in verdicts:
        # A run may have added a version or a criterion since the study was loaded.
        if (version := versions.get(row["judge_version_id"])) and row["criterion"] in criteria:
            given = {name: row[name] for name in (*_GIVEN, "reasoning")}
            found[row["generation_id"]].verdicts.append(_verdict(version, **given))
    for row in ratings:
        given = {name: row[name] for name in (*_GIVEN, "rater", "note")}
        if row["criterion"] in criteria:
            found[row["generation_id"]].ratings.append(Rating(**given))
    for panel in view.data.panels:
        scores, modes = view.data.judged(panel)
        for at, score, code in zip(ids, scores[rows], modes[rows], strict=True):
            if not np.isnan(score):
                mode = view.data.modes[code] if code >= 0 else None
                found[at].verdicts.append(
                    _verdict(panel, criterion=view.criterion.name, score=score, failure_mode=mode)
                )
    return list(found.values())
