"""A judge's preferences on some battles, as work for the engine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vbench.domain.schema import Criterion
from vbench.llm.client import Request
from vbench.pipeline.engine.plan import Target, Task, TaskReply
from vbench.pipeline.judging.judge_calls import JudgeCalls
from vbench.pipeline.judging.llm_judge import input_tokens
from vbench.pipeline.judging.pairwise import protocol
from vbench.pipeline.judging.protocol import JudgeCase
from vbench.store.database import Connection
from vbench.store.engine import calls
from vbench.store.results import preferences, verdicts
from vbench.store.results.preferences import StoredPreference


class Battle(NamedTuple):
    first_id: int  # the generation that is shown first
    second_id: int
    model: str  # of the first


@dataclass(kw_only=True)
class BattleCalls(JudgeCalls):
    """A target is a place in `battles`."""

    verb = "Judged"
    noun = "battle"

    criterion: Criterion
    battles: list[Battle] = field(default_factory=list)

    def summary(self) -> str:
        return f"{self.title}: {self.calls_and_cost()}."

    def tasks_for(self, connection: Connection, battles: Iterable[Battle]) -> list[Task]:
        """Add battles, and make a task for each that has text. The caller may `take` those."""
        first = len(self.battles)
        self.battles += battles
        tasks = []
        for place, case in self.texts(connection, list(range(first, len(self.battles)))).items():
            request = self._request(case)
            target = Target(place, self.battles[place].model)
            tokens = input_tokens(request), self.judge.likely_output_tokens
            tasks.append(Task(self.judge.key(request, 0), self.judge.model, 0, [target], *tokens))
        return tasks

    def take(self, connection: Connection, tasks: Iterable[Task]) -> None:
        shared: dict[str, Task] = {}
        for task in tasks:
            if shared.setdefault(task.key, task) is not task:
                shared[task.key].targets += task.targets
        super().take(connection, shared.values())

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, JudgeCase]:
        pairs = {place: self.battles[place][:2] for place in ids}
        stored = verdicts.cases(connection, {at for pair in pairs.values() for at in pair})
        return {
            place: protocol.pair_case(stored[first], stored[second])
            for place, (first, second) in pairs.items()
            if first in stored and second in stored
        }

    def _request(self, case: JudgeCase) -> Request:
        prompt, model = self.judge.prompt, self.judge.model
        request = {
            "model": model.name,
            "messages": protocol.messages(prompt, case, self.criterion),
            **model.config.request_settings,
        }
        if not prompt.score_form:
            request["response_format"] = protocol.response_format(prompt, model.is_local)
        return request

    def request(self, task: Task, target: Target, text: Any) -> Request | None:
        request = self._request(text)
        return request if self.judge.key(request, 0) == task.key else None

    def parse(self, reply: str) -> protocol.PairAnswer:
        return protocol.parse(reply, self.judge.prompt)

    def store_settings(self, connection: Connection) -> list[int]:
        return [self.store_version(connection)]

    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        shown = {"generation_id": self.battles[task.targets[0].row_id][0]} if task.targets else {}
        return shown | {"judge_version_id": self.stored_ids(connection)[0]}

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        [version_id], name = self.stored_ids(connection), self.criterion.name
        earlier = calls.outcomes(connection, [one.task.key for one in answers if one.reply is None])
        firsts = {self.battles[t.row_id].first_id for one in answers for t in one.task.targets}
        stored = preferences.details(connection, firsts)
        own = stored[stored["judge_version_id"].isin([version_id]) & (stored["criterion"] == name)]
        known = set(
            own[[*preferences.PAIR, "call_id"]].fillna(0).itertuples(index=False, name=None)
        )
        new = []
        for answer in answers:
            paid = earlier.get(answer.task.key, answer)
            reasoning, winner = self.parse(paid.reply or "")
            pairs = (self.battles[target.row_id][:2] for target in answer.task.targets)
            new += [
                StoredPreference(
                    generation_a_id=first,
                    generation_b_id=second,
                    winner=winner,
                    criterion=name,
                    judge_version_id=version_id,
                    call_id=answer.call_id,
                    cost_usd=paid.cost_usd,
                    reasoning=reasoning,
                )
                for first, second in pairs
                if (first, second, answer.call_id) not in known
            ]
        preferences.add(connection, self.study.id, new)
