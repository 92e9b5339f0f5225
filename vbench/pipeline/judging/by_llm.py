"""An LLM judge's verdicts, as work for the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vbench.analysis.cases.working import changes_in_words
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import snapshot_warnings
from vbench.domain.records import Verdict
from vbench.domain.study import Filters, JudgeVersion
from vbench.pipeline.engine.plan import Task, TaskReply, row_ids, with_counts
from vbench.pipeline.judging import fit, library, replies
from vbench.pipeline.judging.judge_calls import JudgeCalls
from vbench.pipeline.judging.llm_judge import earlier_version
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.engine import calls
from vbench.store.results import verdicts
from vbench.text.labels import counted


class Sample(NamedTuple):
    """The few generations that a run was limited to, on which it says what has changed."""

    generation_ids: list[int]
    criterion: str


@dataclass(kw_only=True)
class LlmPlan(JudgeCalls):
    verb = "Judged"

    done: int = 0
    without_text: int = 0
    own_examples: list[int] = field(default_factory=list)  # generations
    outdated: int = 0  # of those that are done
    replaced: int = 0
    imported: set[int] = field(default_factory=set)  # generations whose verdict is still another's
    sample: Sample | None = None
    _is_declared: bool = False

    @property
    def version(self) -> JudgeVersion:
        return self.judge.version

    def summary(self) -> str:
        counts = {
            "Already judged": self.done,
            "Of those, from another request, and kept unless you ask (--rejudge)": self.outdated,
            **self.savings(),
            "Left out for lack of text": self.without_text,
            "Left out as its own examples": len(self.own_examples),
            "Judged before, and to be superseded": self.replaced,
        }
        work = f"{counted(self.total, 'generation')} to judge with {self.version}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", counts)

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, verdicts.StoredCase]:
        self.judge = self.judge.reread(connection)
        return verdicts.cases(connection, ids)

    def store_settings(self, connection: Connection) -> list[int]:
        return [self.store_version(connection)]

    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        judged = {"generation_id": task.targets[0].row_id} if task.targets else {}
        return judged | {"judge_version_id": self.stored_ids(connection)[0]}

    def link_calls(self, connection: Connection, tasks: Mapping[int, Task]) -> None:
        if self.judge.examples.chosen:
            uses = ((at, [one.row_id]) for at, task in tasks.items() for one in task.targets)
            self.quote(connection, uses)

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        [version_id] = self.stored_ids(connection)
        if not self._is_declared:
            self._declare(connection)
        reused = [answer for answer in answers if answer.reply is None]
        earlier = verdicts.of_calls(connection, [answer.call_id for answer in reused])
        drafted = [one.task.key for one in reused if one.call_id not in earlier]
        outcomes = calls.outcomes(connection, drafted)  # calls of a trial, which stored no verdict
        self.link_calls(connection, {one.call_id: one.task for one in reused})
        keys = verdicts.current_keys(connection, version_id, row_ids(one.task for one in reused))
        rows = []
        for answer in answers:
            paid = outcomes.get(answer.task.key, answer)
            found = earlier.get(answer.call_id) or self._verdicts(paid.reply or "", paid.cost_usd)
            rows += [
                (target.row_id, verdict, answer.call_id)
                for target in answer.task.targets
                if keys.get(target.row_id) != answer.task.key
                for verdict in found
            ]
        verdicts.add_verdicts(connection, version_id, rows)
        self.imported.difference_update(row_ids(answer.task for answer in answers))
        if not self.imported:  # only then do all of the version's verdicts come from this text
            verdicts.set_prompt_hash(connection, version_id, self.judge.prompt.hash)
        if self.study.primary is None:
            studies.offer_primary(connection, self.study.id, self.version)

    def _declare(self, connection: Connection) -> None:
        """Give the study the prompt's criteria and failure modes, along with its first verdicts."""
        prompt, study = self.judge.prompt, studies.study_with_id(connection, self.study.id)
        fit.require_fit(prompt, study, None)
        settings = study.settings.adding(prompt.criteria, prompt.failure_modes)
        studies.save_settings(connection, study.id, settings)
        self._is_declared = True

    def forget_ids(self) -> None:
        super().forget_ids()
        self._is_declared = False

    def _verdicts(self, reply: str, cost: float | None) -> list[Verdict]:
        """Make a verdict for each criterion. The first bears the whole cost of the call."""
        found = replies.parse(reply, self.judge.prompt)
        return [
            Verdict(
                judge=self.version.judge,
                judge_prompt=self.version.prompt,
                criterion=criterion,
                score=score,
                failure_mode=found.failure_mode,
                reasoning=found.reasoning,
                cost_usd=0.0 if at and cost is not None else cost,
            )
            for at, (criterion, score) in enumerate(found.scores.items())
        ]

    def save_failure(self, connection: Connection, task: Task, cause: str) -> None:
        [version_id] = self.stored_ids(connection)
        verdicts.add_failures(connection, version_id, row_ids([task]), cause)

    def mixture_warnings(self) -> list[str]:
        """Warn if only some of the version's imported verdicts have been replaced."""
        warning = (
            f"{self.version} still has {counted(len(self.imported), 'imported verdict')} beside "
            "those that vbench asked for, so its scores may come from two sets of instructions. "
            "Give --rejudge to finish."
        )
        return [warning] if self.imported else []

    def result(self) -> list[str]:
        if not self.sample:
            return []
        data = load_study(self.store, self.study.name, self.sample.criterion)
        rows = data.cells.rows_of(self.sample.generation_ids)
        if self.version not in data.versions:
            return []
        view, rows = View(data, Filters(), None), rows[rows >= 0]
        after, before = data.judged(self.version)[0][rows], earlier_version(data, self.judge)
        return list(filter(None, [changes_in_words(view, rows, before, after)]))

    def closing_warnings(self) -> list[str]:
        criterion = next(iter(library.scales_of(self.judge.prompt)))
        data = load_study(self.store, self.study.name, criterion)
        return self.mixture_warnings() + snapshot_warnings(View(data, Filters(), self.version))
