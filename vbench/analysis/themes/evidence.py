"""What there is to go on about a generation: what was said of it, and what code sees in it.

The stored failure modes are never read here, so that themes owe nothing to them.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.cases.browsing import clusters
from vbench.analysis.data import StudyData
from vbench.analysis.estimation import observations
from vbench.analysis.view import View
from vbench.checks import rules
from vbench.domain.schema import OVERALL, schema_name
from vbench.domain.study import JudgeVersion
from vbench.stats.clusters import Ints
from vbench.store.database import Connection
from vbench.store.results import frames
from vbench.text.reasoning import answer_of

SIGNS = {  # what code can see, most telling first
    "empty": "Empty output",
    "refusal": "Refuses",
    "repetition": "Loops",
    "wrong_script": "Wrong script",
    "truncation": "Cut off",
    "incorrect": "Fails its check",
    "no_answer": "No answer to check",
    "ambiguous": "Several answers to check",
}
SEEN = {
    "empty": "the output is empty",
    "refusal": "the output declines to answer",
    "repetition": "the output repeats itself in a loop",
    "wrong_script": "the output is in another script than the prompt",
    "truncation": "the output breaks off",
    "incorrect": "the output does not give the fixed answer",
    "no_answer": "the output gives no answer that can be checked",
    "ambiguous": "the output gives several answers",
}
_LABELS = ("prompt_id", "participant", "language", "bucket", "finish_reason", "check", "model")


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    prompt_id: str = ""
    author: str = ""  # its participant, or else its prompt's id
    language: str = ""
    model: str = ""
    prompt: str = ""
    output: str = ""
    signs: tuple[str, ...] = ()  # the keys of `SIGNS` that code sees
    complaints: list[str] = field(default_factory=list)  # by those who failed it
    praise: list[str] = field(default_factory=list)  # by those who passed it


def _with_outcome(data: StudyData, source: str, judge: JudgeVersion | None, passing: bool) -> Ints:
    return np.flatnonzero(observations.passes(data, source, judge) == passing)


def outcome_rows(view: View, source: str, *, passing: bool = False) -> Ints:
    """Find the view's failures, or its passes, in the study's order."""
    return view.kept(view.data.derived(_with_outcome, source, view.judge_for(source), passing))


def prompt_ids(view: View, rows: Ints) -> list[int]:
    """Give the store's id of each of these generations' prompts."""
    return list(view.data.prompts.index[clusters(view, rows)].tolist())


def read_evidence(view: View, rows: Ints, connection: Connection) -> list[Evidence]:
    """Read the evidence on some generations. It must be called inside `using_locale`."""
    labels = view.columns(*_LABELS, rows=rows)
    labels = labels.astype(object).where(labels.notna(), None)
    texts: dict[Any, Any] = frames.texts(connection, labels.index).to_dict("index")
    comments, faults = _comments(view, connection, labels.index), lru_cache(None)(rules.faults)
    found = []
    for at, (key, participant, language, bucket, finish, check, model) in zip(
        labels.index, labels.to_numpy().tolist(), strict=True
    ):
        prompt, output = (texts.get(at, {}).get(name) for name in ("prompt", "output"))
        signs = [check] if check not in (None, "correct") else []
        if output is not None:
            output = answer_of(output)
            answer = rules.Answer(
                prompt=prompt, output=output, language=language, bucket=bucket, finish_reason=finish
            )
            signs += faults(answer)
        # Keep the cause: a loop runs into the token limit, and an empty output fails its check.
        signs = ["empty"] if "empty" in signs else signs
        signs = [one for one in signs if one != "truncation" or "repetition" not in signs]
        found.append(
            Evidence(
                prompt_id=key,
                author=participant or key,
                language=language or "",
                model=model,
                prompt=prompt or "",
                output=output or "",
                signs=tuple(signs),
                complaints=comments[at, False],
                praise=comments[at, True],
            )
        )
    return found


def _comments(
    view: View, connection: Connection, ids: pd.Index
) -> defaultdict[tuple[int, bool], list[str]]:
    """Gather comments by generation id, and by whether their writer passed the generation.

    Each side has every rater's note and one judge's reasoning, the view's judge if it has any:
    several would group the failures by who had judged them.
    """
    found = defaultdict[tuple[int, bool], list[str]](list)
    own = view.data.version_ids.get(view.judge) if view.judge else None
    verdicts = frames.verdict_details(connection, ids)
    verdicts = verdicts.take(np.argsort(verdicts["judge_version_id"] != own, kind="stable"))
    for side, text in _said(view, verdicts, "judge_version_id", "reasoning"):
        found[side] = found[side] or [text]
    for side, text in _said(view, frames.rating_details(connection, ids), "rater", "note"):
        found[side].append(text)
    return found


def _said(
    view: View, scores: pd.DataFrame, writer: str, column: str
) -> list[tuple[tuple[int, bool], str]]:
    """Give what each writer said on the view's criterion, or else overall, with their side."""
    criterion, others = view.criterion, set(view.settings.all_criteria) - {view.criterion.name}
    rows = scores[["generation_id", writer, "criterion", "score", column]].to_numpy().tolist()
    overall = {(at, who): text for at, who, name, _, text in rows if name == OVERALL}
    found = []
    for at, who, name, score, text in rows:
        if name == criterion.name and (text := text or overall.get((at, who))):
            if not criterion.is_overall:  # one text may have a headed line for each criterion
                lines = text.splitlines()
                text = "\n".join(x for x in lines if schema_name(x.partition(":")[0]) not in others)
            found.append(((at, bool(score >= criterion.pass_mark)), text))
    return found
