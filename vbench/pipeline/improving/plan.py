"""A search as one step of a run: what it needs, and what it may cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.cases.browsing import clusters
from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.prices import TokenPrice
from vbench.domain.study import JudgePrompt
from vbench.llm.providers import Model
from vbench.pipeline.engine.plan import (
    AdaptivePlan,
    CallPlan,
    estimate_in_words,
    likely_cost,
    most_cost,
    tokens_of,
)
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.improving import writer
from vbench.pipeline.improving.gain import Gain
from vbench.pipeline.improving.search import CASES_SHOWN
from vbench.pipeline.improving.searcher import GROWTH, NOTE, Searcher
from vbench.pipeline.judging import library
from vbench.pipeline.judging.llm_judge import LlmJudge
from vbench.pipeline.judging.plan import JudgingOrder, judge_and_view
from vbench.pipeline.judging.trial import TrialCalls, items_of
from vbench.pipeline.study_locale import in_its_locale
from vbench.stats.clusters import Ints
from vbench.stats.kappa import MIN_RATED
from vbench.text.labels import counted, money

LEAST_WORKING, LEAST_HELD_OUT = 20, 10  # rated prompts
_HELD_OUT_FOR_EACH = 4  # working case, at most; a measure needs more than a search does


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchOrder:
    judging: JudgingOrder  # the judge, the version to start from, the criterion and the filters
    writer: Config
    save: str
    rounds: int = defaults.SEARCH_ROUNDS
    limit: int = defaults.SEARCH_CASES
    seed: int = 0
    budget: float | None = None

    @property
    def routed_writer(self) -> Config:
        """The writer. With the judge's provider and no server of its own, it has the judge's."""
        provider, judge = self.judging.provider, str(self.judging.judge)
        is_alike = judge.partition("/")[0] == self.writer.model.partition("/")[0]
        route = {name: provider[name] for name in ("api_base", "api_key_env") if name in provider}
        return Config(self.writer.model, **(route if is_alike else {})).updated(self.writer)


@dataclass(kw_only=True)
class SearchPlan(AdaptivePlan):
    verb = "Collected"
    noun = "answer"

    order: SearchOrder
    view: View
    judge: LlmJudge
    working: Ints
    held_out: Ints
    gain: Gain | None = None

    def __post_init__(self) -> None:
        start = self.judge.prompt
        self.on_working = self.trial(start, self.working)
        self.on_held_out = self.trial(start, self.held_out)
        shown = items_of(self.view.data, self.working[:CASES_SHOWN])
        feedback = [writer.Feedback(one.generation_id, 1, "word " * 60, 1) for one in shown]
        self.writing = self.writer_plan(start, feedback)  # only for the estimate

    def trial(self, prompt: JudgePrompt, rows: Ints) -> TrialCalls:
        return TrialCalls(
            store=self.store,
            study=self.study,
            title=self.title,
            role=writer.ROLE,
            judge=replace(self.judge, prompt=prompt),
            items=items_of(self.view.data, rows),
        ).prepared()

    def writer_plan(
        self, prompt: JudgePrompt, feedback: Sequence[writer.Feedback]
    ) -> writer.WriterPlan:
        return writer.WriterPlan(
            store=self.store,
            study=self.study,
            title=self.title,
            config=self.order.routed_writer,
            items=[tuple(feedback)],
            prompt=prompt,
            criterion=self.view.criterion,
            example_prompts=self.judge.examples.prompt_ids,
        ).prepared()

    @property
    def models(self) -> list[Model]:
        return [self.judge.model, self.writing.model]

    def answers_left(self, rounds: int) -> int:
        return rounds * (len(self.working) + 1) + 2 * len(self.held_out)

    @property
    def total(self) -> int:
        return len(self.working) + self.answers_left(self.order.rounds)

    def likely_calls(self, rounds: int) -> list[tuple[Model, float, float]]:
        """List the calls of a search in which each round's wording is tried on all the cases."""
        unpaid = [*self.on_working.tasks, *self.on_held_out.tasks]
        new = self.on_working.every_task * rounds + self.on_held_out.every_task
        return [
            *tokens_of(unpaid),
            *(
                (one.model, one.input_tokens * GROWTH, one.output_tokens)
                for one in new + self.writing.every_task * rounds
            ),
        ]

    def _most_cost(self, plan: CallPlan) -> float:
        task = max(plan.every_task, key=lambda one: one.input_tokens)
        if not isinstance(price := task.model.price, TokenPrice):
            return 0.0
        with self.store.reading() as connection:
            return sum(most_cost(price, one) for one in plan.requests(connection, [task]).values())

    @cached_property
    def _reserves(self) -> tuple[float, float]:
        judging = max(map(self._most_cost, (self.on_working, self.on_held_out)))
        return self._most_cost(self.writing), judging

    def budget_for(self, before: float, rest: float) -> float:
        """Give the budget for a last round, from the costs before it and from it to the end.

        The engine starts a call only if the budget covers the most that it could cost.
        """
        writing, judging = self._reserves
        return before + max(writing, rest + judging)

    def summary(self) -> str:
        order, likely = self.order, self.likely_calls(self.order.rounds)
        return (
            f"{self.writing.model.name} rewrites {self.judge.version} in up to "
            f"{counted(order.rounds, 'round')} on {counted(len(self.working), 'working case')}, "
            f"and the best wording is measured on {len(self.held_out):,} held-out ones: at most "
            f"{counted(len(likely), 'call')}, {estimate_in_words(likely)}."
        )

    def carry_out(self, progress: Progress, make_calls: Callable[[CallPlan], None]) -> None:
        self.gain = Searcher(self, progress, make_calls).run()

    def result(self) -> list[str]:
        return [self.gain.finding(), *self.gain.report.warnings] if self.gain else []


def _require_ratings(view: View, working_rows: Ints, held_out: Ints) -> None:
    sizes = [len(set(clusters(view, rows).tolist())) for rows in (working_rows, held_out)]
    if sizes[0] < LEAST_WORKING or sizes[1] < LEAST_HELD_OUT:
        where = " within the filters" if view.filters.active() else ""
        raise VbenchError(
            f"There are too few ratings to search: it takes {LEAST_WORKING} working and "
            f"{LEAST_HELD_OUT} held-out prompts with a rating and text, and there are {sizes[0]} "
            f"and {sizes[1]}{where}",
            "Rate more on the Rate page, or draw a sample with `vbench sample`.",
        )
    if np.ptp(working.people(view, held_out)) == 0:
        raise VbenchError(
            "People gave all the held-out cases the same score, so κ could show no gain",
            "Rate more, with both good and bad outputs among them.",
        )


def _require_name(data: StudyData, order: SearchOrder, start: JudgePrompt) -> None:
    """Raise if the name is taken, unless by this same search, which is then only replayed."""
    library.require_name(order.save)
    prompts = library.all_prompts(data.store)
    known, taken = prompts.get(order.save), [*prompts, *(one.prompt for one in data.versions)]
    is_own = known and known.parent == start.name and (known.note or "").startswith(NOTE)
    if order.save in taken and not is_own:
        fix = f"Save the result under a new name, such as {library.next_name(taken)}."
        raise VbenchError(f"The instructions version {quoted(order.save)} exists", fix)


@in_its_locale
def plan_search(data: StudyData, order: SearchOrder) -> SearchPlan:
    judge, view = judge_and_view(data, order.judging, order.seed)
    _require_name(data, order, judge.prompt)
    examples = view.data.cells.rows_of([one.generation_id for one in judge.examples.chosen])
    rows, held_out = np.setdiff1d(working.working_rows(view), examples), working.held_out_rows(view)
    _require_ratings(view, rows, held_out)
    plan = SearchPlan(
        store=data.store,
        study=data.study,
        title=f"Improving {judge.version}",
        order=order,
        view=view,
        judge=judge,
        working=working.shuffled(view, rows)[: order.limit],
        held_out=working.shuffled(view, held_out)[: order.limit * _HELD_OUT_FOR_EACH],
    )
    likely, first = likely_cost(plan.likely_calls(1)), likely_cost(tokens_of(plan.on_working.tasks))
    least = plan.budget_for(first, likely - first)
    if order.budget is not None and order.budget < least:
        raise VbenchError(
            f"A budget of {money(order.budget)} is too small to search: one round and the "
            f"measurement take about {money(likely)}, and a call starts only if the most that it "
            "could cost is left",
            f"Give at least {money(least * 1.01)}, or search on fewer cases (--limit).",
        )
    notes = [*judge.notes, *plan.writing.warnings]
    plan.warnings = list(dict.fromkeys(notes + [w for m in plan.models for w in m.warnings()]))
    if len(plan.held_out) < MIN_RATED:
        plan.warnings.append(
            f"Only {counted(len(plan.held_out), 'rated generation')} are held out, and it takes "
            f"{MIN_RATED} to claim a gain."
        )
    return plan
