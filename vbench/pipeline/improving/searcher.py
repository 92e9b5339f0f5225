"""Carrying out a search: its calls, its budget, and the storing of what it found."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vbench.analysis.cases import working
from vbench.analysis.data import load_study
from vbench.domain.errors import VbenchError, listing
from vbench.domain.study import Draft, JudgePrompt, JudgeVersion
from vbench.pipeline.engine.plan import (
    CallPlan,
    likely_cost,
    tokens_of,
)
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.improving import gain, writer
from vbench.pipeline.improving.search import Search
from vbench.pipeline.judging import library
from vbench.pipeline.judging.plan import plan_judging
from vbench.pipeline.judging.replies import JudgeAnswer
from vbench.stats.clusters import Floats, Ints
from vbench.store.engine import calls
from vbench.text.labels import counted

if TYPE_CHECKING:
    from vbench.pipeline.improving.plan import SearchPlan

GROWTH = 1.25  # a new wording is likely to be longer, and so dearer
NOTE = "Written by "


@dataclass
class Searcher:
    """Makes a search's calls, keeps it within its budget, and measures and stores its result."""

    plan: "SearchPlan"
    progress: Progress
    make_calls: Callable[[CallPlan], None]
    answers: dict[str, dict[int, JudgeAnswer | None]] = field(default_factory=dict)  # by row
    outcomes: dict[str, calls.Outcome] = field(default_factory=dict)  # of every call, by key
    useless: Counter[str] = field(default_factory=Counter)

    def _prompt(self, wording: str) -> JudgePrompt:
        start, order = self.plan.judge.prompt, self.plan.order
        if wording == start.text:
            return start
        note = f"{NOTE}{order.writer.model}, in a search from {start.name}."
        return replace(start, name=order.save, text=wording, parent=start.name, note=note)

    def _read_outcomes(self, plan: CallPlan) -> None:
        with self.plan.store.reading() as connection:
            self.outcomes |= calls.outcomes(connection, [one.key for one in plan.every_task])

    def _judged(self, wording: str, rows: Ints) -> Floats:
        known = self.answers.setdefault(wording, {})
        if missing := [row for row in dict.fromkeys(rows.tolist()) if row not in known]:
            trial = self.plan.trial(self._prompt(wording), np.array(missing))
            self._read_outcomes(trial)
            # What failed in an earlier run stays failed, or resuming would pay and might stray.
            failed = {key for key, one in self.outcomes.items() if one.invalid >= trial.attempts}
            trial.tasks = [task for task in trial.tasks if task.key not in failed]
            self.make_calls(trial)
            self._read_outcomes(trial)
            found = trial.answers_in(self.outcomes)
            known |= {row: found.get(place) for place, row in enumerate(missing)}
        name = self.plan.view.criterion.name
        given = (known[row] for row in rows.tolist())
        return np.array([one.scores[name] if one else np.nan for one in given], np.float64)

    def scores(self, wording: str, cases: Sequence[int]) -> Floats:
        return self._judged(wording, self.plan.working[list(cases)])

    def rewritten(self, wording: str, cases: Sequence[int]) -> str | None:
        view, rows = self.plan.view, self.plan.working[list(cases)]
        ids, name = view.data.generations.index[rows].tolist(), view.criterion.name
        given = (self.answers[wording][row] for row in rows.tolist())
        feedback = [
            writer.Feedback(at, one and one.scores[name], one.reasoning if one else "", people)
            for at, one, people in zip(ids, given, working.people(view, rows), strict=True)
        ]
        writing = self.plan.writer_plan(self._prompt(wording), feedback)
        self.make_calls(writing)
        self._read_outcomes(writing)
        try:
            typed = self._prompt(writing.wording())
            return library.checked(self.plan.store, typed, self.plan.study)[0].text
        except writer.UselessReply as problem:
            self.useless[str(problem)] += 1
            return None

    def begin_round(self, number: int) -> bool:
        plan, progress, budget = self.plan, self.progress, self.plan.order.budget
        if budget is not None and self._needed() > budget:
            progress.warn(
                f"The search ended after {counted(number - 1, 'round')}, to keep enough of the "
                "budget for the held-out prompts. With a larger one, it goes on from there."
            )
            return False
        progress.stage = f"round {number} of {plan.order.rounds}"
        progress.total = progress.settled + plan.answers_left(plan.order.rounds - number + 1)
        return True

    @cached_property
    def _unjudged_held_out(self) -> int:
        """Count the held-out cases that the search itself must have the start judge."""
        with self.plan.store.reading() as connection:
            earlier = calls.outcomes(connection, self.plan.on_held_out.keys.values())
        return len(self.plan.held_out) - sum(not one.is_auxiliary for one in earlier.values())

    def _needed(self) -> float:
        """Guess the whole cost, if there is one more round.

        Calls that were paid for before a restart count too, so that a budget gives one search.
        """
        plan, costs = self.plan, {key: one.cost_usd or 0.0 for key, one in self.outcomes.items()}
        spent = sum(costs[key] for key, one in self.outcomes.items() if one.is_auxiliary)
        a_case = sum(costs.get(key, 0) for key in plan.on_working.keys.values()) / len(plan.working)
        cases = GROWTH * (len(plan.working) + len(plan.held_out)) + self._unjudged_held_out
        writing = GROWTH * likely_cost(tokens_of(plan.writing.every_task))
        return plan.budget_for(spent, a_case * cases + writing)

    def run(self) -> gain.Gain:
        plan, progress, view = self.plan, self.progress, self.plan.view
        start, scale = plan.judge.prompt, view.criterion.scale
        progress.stage = f"judging with {start.name}"
        self._require_verdicts(self._judged(start.text, plan.working), "working")
        weights = view.data.rated["weight"].loc[plan.working.tolist()].to_numpy()
        people, reach = working.people(view, plan.working), scale.high - scale.low
        search = Search(self, people, weights, reach, plan.order.seed)
        best = search.best_wording(start.text, plan.order.rounds)

        progress.stage = "measuring on the held-out prompts"
        progress.total = progress.settled + plan.answers_left(0)
        before, after = (self._judged(wording, plan.held_out) for wording in (start.text, best))
        self._require_verdicts(before + after, "held-out")
        collected, progress.total = progress.done, progress.settled
        saved = self._save(best) if best != start.text else None
        progress.done = collected  # storing them as verdicts is no more work
        uses = working.held_out_uses(load_study(plan.store, plan.study.name, view.criterion.name))
        new = JudgeVersion(plan.judge.name, (saved or start).name)
        report = gain.measure(view, plan.held_out, {plan.judge.version: before, new: after}, uses)
        self._finish(search.rounds)
        return gain.Gain(
            report=report,
            start=start,
            saved=saved,
            judge=plan.judge.name,
            tried=len(self.answers) - 1,
        )

    def _require_verdicts(self, scores: Floats, part: str) -> None:
        if np.isnan(scores).mean() > 0.5:
            cause = f" ({self.progress.last_failure})" if self.progress.last_failure else ""
            raise VbenchError(
                f"{self.plan.judge.name} gave no valid reply on most of the {part} cases{cause}",
                "Try it with `vbench judge --limit 5`, and fix that first.",
            )

    def _save(self, best: str) -> JudgePrompt:
        """Save the new version, and store both versions' answers as verdicts, at no cost."""
        plan, examples = self.plan, self.plan.judge.examples.chosen
        saved, _ = library.save_prompt(plan.store, Draft(self._prompt(best), examples), plan.study)
        for prompt in (plan.judge.prompt, saved):
            rows = [row for row, answer in self.answers[prompt.text].items() if answer]
            order = replace(
                plan.order.judging,
                prompt=prompt.name,
                max_tokens=plan.judge.model.config.max_tokens,
                among=tuple(plan.view.data.generations.index[rows].tolist()),
            )
            data = load_study(plan.store, plan.study.name)
            with suppress(VbenchError):  # the start's verdicts were imported, and stay as they are
                storing = plan_judging(data, order)
                assert isinstance(storing, CallPlan)
                storing.tasks = []
                self.make_calls(storing)
        return saved

    def _finish(self, rounds: int) -> None:
        """Close the counts. A call that failed was a poor result for its wording, and is over."""
        progress = self.progress
        if progress.failed:
            progress.warn(
                f"{counted(progress.failed, 'answer')} failed, and counted against the wording "
                f"that was being tried. The last cause was: {progress.last_failure}."
            )
        if self.useless:
            causes = listing(f"{cause} ({times})" for cause, times in self.useless.items())
            progress.warn(
                f"{self.useless.total()} of {counted(rounds, 'round')} came to nothing, since the "
                f"writer gave {causes}. Its replies are cached, so try another writer or --seed."
            )
        progress.failed, progress.total, progress.stage = 0, progress.done, None
