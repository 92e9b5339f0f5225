"""An LLM judge's verdicts, as work for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import snapshot_warnings
from vbench.domain.records import Verdict
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.vocabulary import CUT_OFF, FILTERED
from vbench.llm.client import Request
from vbench.llm.faults import SettingRefused
from vbench.llm.providers import Model
from vbench.llm.replies import Reply
from vbench.pipeline.engine.plan import CallPlan, Target, Task, TaskReply, row_ids, with_counts
from vbench.pipeline.judging import library, protocol
from vbench.pipeline.judging.llm_judge import LlmJudge, going_without
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.results import judge_prompts, verdicts
from vbench.text.labels import counted


@dataclass(kw_only=True)
class LlmPlan(CallPlan):
    verb = "Judged"
    attempts = 3

    judge: LlmJudge
    done: int = 0
    without_text: int = 0
    outdated: int = 0  # of those that are done
    replaced: int = 0
    imported: set[int] = field(default_factory=set)  # generations whose verdict is still another's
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
            "Judged before, and to be superseded": self.replaced,
        }
        work = f"{counted(self.total, 'generation')} to judge with {self.version}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", counts)

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, verdicts.StoredCase]:
        return verdicts.cases(connection, ids)

    def request(self, task: Task, target: Target, text: verdicts.StoredCase) -> Request | None:
        key, request = self.judge.key_and_request(text, task.sample, task.key)
        return request if key == task.key else None

    def review(
        self, task: Task, request: Request, reply: Reply
    ) -> tuple[str, Request | None] | None:
        try:
            protocol.parse(reply.text, self.judge.prompt)
        except protocol.InvalidAnswer as error:
            problem = str(error)
        else:
            return None
        if reply.finish_reason == FILTERED:
            return "the provider's filter blocked it", None
        if reply.finish_reason == CUT_OFF:
            problem = f"it was cut off at {request['max_tokens']} tokens"
            if reply.reasoning or reply.usage.reasoning_tokens:  # it would only reason again
                return f"{problem}; raise its limit (--max-tokens) or lower its effort", None
        messages = request["messages"] + protocol.correction(reply.text, problem)
        return problem, request | {"messages": messages}

    def go_without(self, model: Model, refusal: SettingRefused) -> str:
        return going_without(model, refusal.setting, str(refusal))

    def store_settings(self, connection: Connection) -> list[int]:
        prompt, config = self.judge.prompt, self.judge.frozen_config
        judge_prompts.keep_prompt(connection, prompt)
        return [studies.version_id(connection, self.study.id, self.version, prompt.hash, config)]

    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        judged = {"generation_id": task.targets[0].row_id} if task.targets else {}
        return judged | {"judge_version_id": self.stored_ids(connection)[0]}

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        [version_id] = self.stored_ids(connection)
        if not self._is_declared:
            self._declare(connection)
        reused = [answer for answer in answers if answer.reply is None]
        earlier = verdicts.of_calls(connection, [answer.call_id for answer in reused])
        keys = verdicts.current_keys(connection, version_id, row_ids(one.task for one in reused))
        rows = []
        for answer in answers:
            found = earlier[answer.call_id] if answer.reply is None else self._verdicts(answer)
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
        library.require_fit(prompt, study, None)
        settings = study.settings.adding(prompt.criteria, prompt.failure_modes)
        studies.save_settings(connection, study.id, settings)
        self._is_declared = True

    def forget_ids(self) -> None:
        super().forget_ids()
        self._is_declared = False

    def _verdicts(self, answer: TaskReply) -> list[Verdict]:
        """Make a verdict for each criterion. The first bears the whole cost of the call."""
        found, cost = protocol.parse(answer.reply or "", self.judge.prompt), answer.cost_usd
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
            "those that vbench asked for, so its scores mix two texts. Give --rejudge to finish."
        )
        return [warning] if self.imported else []

    def closing_warnings(self) -> list[str]:
        criterion = next(iter(library.scales_of(self.judge.prompt)))
        data = load_study(self.store, self.study.name, criterion)
        return self.mixture_warnings() + snapshot_warnings(View(data, Filters(), self.version))
