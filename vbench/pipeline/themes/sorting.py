"""Having a model sort each failure into one of the study's themes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vbench.analysis.data.themes import Themes
from vbench.analysis.view import View
from vbench.domain.config import Config
from vbench.domain.themes import ROLE
from vbench.pipeline.auxiliary import Answer, AuxiliaryPlan, Question
from vbench.pipeline.engine.plan import with_counts
from vbench.pipeline.judging.replies import InvalidAnswer
from vbench.pipeline.themes import questions
from vbench.pipeline.themes.editing import no_themes
from vbench.pipeline.themes.finding import failures_to_sort
from vbench.store.database import Connection
from vbench.store.results import themes
from vbench.text.personal import SafeText, scrub

_INSTRUCTIONS = """\
You are given one failure of an assistant. Choose the theme that best says what went wrong in it. \
If several fit, choose the main fault.

{themes}
0. None of these fits.

{tags}

Reply with one JSON object and nothing else. Its one field, "theme", is the theme's number."""
_REPLY_TOKENS = 10


@dataclass(kw_only=True)
class SortingPlan(AuxiliaryPlan[int, int]):
    """An item is a failure's row, and a reply is its theme's number or 0."""

    role = ROLE
    verb = "Sorted"
    noun = "failure"

    view: View
    into: Themes
    done: int

    def summary(self) -> str:
        counts = {
            "Already sorted by it": self.done,
            "Left out for lack of text": len(self.items) - self.total,
        }
        return with_counts(super().summary(), counts)

    @cached_property
    def _instructions(self) -> SafeText:
        lines = (
            f"{at}. {scrub(': '.join(filter(None, (one.name, one.description)))).text}"
            for at, one in enumerate(self.into.listed, 1)
        )
        return SafeText(_INSTRUCTIONS.format(themes="\n".join(lines), tags=questions.TAGS))

    def _is_current(self, connection: Connection) -> bool:
        """Whether the study's themes are still those that were planned with."""
        made = themes.theme_set(connection, self.study.id)
        is_same_set = made is not None and made.identity == self.into.made.identity
        return is_same_set and themes.themes(connection, self.study.id) == self.into.listed

    def questions(self, connection: Connection, items: Sequence[int]) -> list[Question | None]:
        if not self._is_current(connection):
            return [None] * len(items)
        numbers = {"type": "integer", "enum": list(range(len(self.into.listed) + 1))}
        return [
            Question(
                instructions=self._instructions,
                material=shown.text,
                prompt_ids=frozenset([shown.prompt_id]),
                reply_tokens=_REPLY_TOKENS,
                response_format=questions.response_format("theme", numbers),
            )
            if shown
            else None
            for shown in questions.shown_failures(self.view, np.array(items), connection)
        ]

    def parse(self, item: int, reply: str) -> int:
        number, most = questions.field_of(reply, "theme"), len(self.into.listed)
        if type(number) is not int or not 0 <= number <= most:
            raise InvalidAnswer(f'"theme" is not a whole number from 0 to {most}')
        return number

    def keep(self, connection: Connection, answers: Sequence[Answer[int, int]]) -> None:
        if not self._is_current(connection):
            return
        ids, listed = self.view.data.generations.index, [None, *(x.id for x in self.into.listed)]
        rows = [
            {"generation_id": int(ids[one.item]), "theme_id": listed[one.value]} for one in answers
        ]
        shared = {"likeness": None, "model": self.model.name, "edition": self.into.made.edition}
        themes.set_members(connection, self.study.id, rows, **shared)
        themes.note_reader(connection, self.study.id, self.config)

    def closing_warnings(self) -> list[str]:
        with self.store.reading() as connection:
            if self._is_current(connection):
                return []
        return ["The themes changed during the run, so it stopped sorting. Run it again."]


def plan_sorting(view: View, source: str, config: Config) -> SortingPlan:
    """Plan to sort the failures that this model has not sorted by the list as it is now."""
    into = view.data.themes
    if not (into and into.listed):
        raise no_themes(view.data.study)
    rows, members = failures_to_sort(view, source), into.members
    is_done = (members["model"] == config.model) & (members["edition"] == into.made.edition)
    left = rows[~view.data.generations.index[rows].isin(members.loc[is_done, "generation_id"])]
    return SortingPlan(
        store=view.data.store,
        study=view.data.study,
        title="Sorting",
        config=config,
        items=left.tolist(),
        view=view,
        into=into,
        done=len(rows) - len(left),
    ).prepared()
