"""Having a model propose themes from a sample of the failures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from vbench.analysis.themes.discovery import made_from
from vbench.analysis.themes.evidence import prompt_ids
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.annotations import one_line
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import LONGEST_NAME
from vbench.domain.themes import LONGEST_DESCRIPTION, MOST_THEMES, ROLE, Theme, unused_name
from vbench.pipeline.annotating import TextCleaner
from vbench.pipeline.auxiliary import Answer, AuxiliaryPlan, Question
from vbench.pipeline.engine.plan import with_counts
from vbench.pipeline.judging.replies import InvalidAnswer
from vbench.pipeline.themes import questions
from vbench.pipeline.themes.editing import name_problem
from vbench.pipeline.themes.finding import failures_to_sort, require_replaceable
from vbench.stats.clusters import Ints
from vbench.store.database import Connection
from vbench.store.results import themes
from vbench.text.labels import counted
from vbench.text.personal import SafeText

Sample = tuple[int, ...]  # rows of the study's generations

_INSTRUCTIONS = SafeText(f"""\
You are given a sample of an assistant's failures. Propose the themes into which all of its \
failures can be sorted by what went wrong.

- A theme is a kind of fault, such as answering another question. It is never a topic, a language \
or a score.
- Propose as few as will do, usually 4 to 10. Each must fit several failures, and none may overlap.
- Give each a name of a few English words, in at most {LONGEST_NAME} characters, and a description \
of one or two sentences by which someone could tell whether a failure belongs to it.
- Quote nothing from the failures, and name nobody. Propose no theme for "other".

{questions.TAGS}

Reply with one JSON object and nothing else: {{"themes": [{{"name": "…", "description": "…"}}]}}""")
_TEXT = {"type": "string"}
_FORMAT = questions.response_format(
    "themes", {"type": "array", "items": questions.object_schema(name=_TEXT, description=_TEXT)}
)
_REPLY_TOKENS = 600


@dataclass(kw_only=True)
class ProposingPlan(AuxiliaryPlan[Sample, list[Theme]]):
    role = ROLE
    verb = "Proposed"
    noun = "list"

    view: View
    source: str

    def summary(self) -> str:
        work = f"Proposing themes from {counted(len(self.items[0]), 'failure')}"
        return with_counts(
            f"{work} with {self.model.name}: {self.calls_and_cost()}.", self.savings()
        )

    def questions(self, connection: Connection, items: Sequence[Sample]) -> list[Question | None]:
        [rows] = items
        shown = list(filter(None, questions.shown_failures(self.view, np.array(rows), connection)))
        numbered = (f"# Failure {at}\n\n{one.text}" for at, one in enumerate(shown, 1))
        return [
            Question(
                instructions=_INSTRUCTIONS,
                material=SafeText("\n\n".join(numbered)),
                prompt_ids=frozenset(one.prompt_id for one in shown),
                reply_tokens=_REPLY_TOKENS,
                response_format=_FORMAT,
            )
            if shown
            else None
        ]

    def parse(self, item: Sample, reply: str) -> list[Theme]:
        given, found = questions.field_of(reply, "themes"), list[Theme]()
        if not isinstance(given, list) or not 0 < len(given) <= MOST_THEMES:
            raise InvalidAnswer(f'"themes" is not a list of 1 to {MOST_THEMES} themes')
        for at, one in enumerate(given, 1):
            parts = [
                one.get(key) if isinstance(one, dict) else None for key in ("name", "description")
            ]
            if not all(isinstance(part, str) and part.strip() for part in parts):
                raise InvalidAnswer(f"theme {at} lacks a name or a description")
            name, description = (one_line(str(part)) for part in parts)
            if problem := name_problem(name, (other.name for other in found)):
                raise InvalidAnswer(f"the name of theme {at} {problem}")
            if len(description) > LONGEST_DESCRIPTION:
                too_long = f"is longer than {LONGEST_DESCRIPTION} characters"
                raise InvalidAnswer(f"the description of theme {at} {too_long}")
            found.append(Theme(name, description, True, True))
        return found

    def keep(self, connection: Connection, answers: Sequence[Answer[Sample, list[Theme]]]) -> None:
        [(rows, proposed, _)] = answers
        clean, listed = TextCleaner(self.store, connection, self.study), list[Theme]()
        for one in proposed:
            name = unused_name(clean(one.name), (other.name for other in listed))
            listed.append(replace(one, name=name, description=clean(one.description)))
        made = made_from(self.view, self.source, self.model.name)
        sources = prompt_ids(self.view, np.array(rows))
        themes.replace_set(connection, self.study.id, made, listed, sources)
        themes.note_reader(connection, self.study.id, self.config)


def _spread_sample(view: View, rows: Ints, size: int) -> Ints:
    """Draw failures at random, with no prompt twice until each has come once."""
    rows = np.random.default_rng(view.seed).permutation(rows)
    prompts = pd.Series(view.data.generations["cluster"].to_numpy()[rows])
    return rows[np.argsort(prompts.groupby(prompts).cumcount().to_numpy(), kind="stable")[:size]]


def plan_proposing(
    view: View,
    source: str,
    config: Config,
    size: int = defaults.THEME_SAMPLE,
    *,
    may_replace: bool = False,
) -> ProposingPlan:
    if not (isinstance(size, int) and 1 <= size <= defaults.MOST_THEME_SAMPLE):
        fix = f"Give a number of failures from 1 to {defaults.MOST_THEME_SAMPLE}."
        raise VbenchError(f"The sample cannot be {quoted(size)}", fix)
    require_replaceable(view, may_replace=may_replace)
    rows = _spread_sample(view, failures_to_sort(view, source), size)
    plan = ProposingPlan(
        store=view.data.store,
        study=view.data.study,
        title="Proposing themes",
        config=config,
        items=[tuple(rows.tolist())],
        view=view,
        source=source,
    ).prepared()
    if not plan.total:
        cause = "These failures have no outputs or comments for a model to read"
        raise VbenchError(cause, "Import their text first.")
    return plan
