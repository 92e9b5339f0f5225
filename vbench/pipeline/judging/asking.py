"""Getting one valid verdict out of an LLM judge. Runs on worker threads, and stores nothing."""

import json
import random
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from vbench.domain.errors import VbenchError
from vbench.domain.records import Verdict
from vbench.llm import client
from vbench.llm.budget import Budget
from vbench.pipeline.judging import protocol
from vbench.pipeline.judging.plan import LlmJudge, Task
from vbench.store.calls import Call
from vbench.text.labels import money

ATTEMPTS = 3  # to give a valid answer
TRIES = 3  # for each attempt to get any answer
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60


@dataclass(slots=True)
class Asked:
    """With neither a verdict nor a failure, the task was cut short and is still to do."""

    task: Task
    calls: list[Call] = field(default_factory=list)
    verdict: Verdict | None = None
    failure: str | None = None
    unreachable: bool = False
    fatal: VbenchError | None = None

    @property
    def answered(self) -> list[Call]:
        return [call for call in self.calls if call.status != "error"]

    @property
    def cost_usd(self) -> float | None:
        costs = [call.cost_usd for call in self.answered if call.cost_usd is not None]
        return sum(costs) if len(costs) == len(self.answered) else None


class Asker:
    def __init__(self, judge: LlmJudge, budget: Budget, stop: Event) -> None:
        self._judge = judge
        self._budget = budget
        self._stop = stop
        self.refused_settings: frozenset[str] = frozenset()

    def ask(self, task: Task) -> Asked:
        asked = Asked(task)
        try:
            self._attempt(asked)
        except VbenchError as error:
            asked.fatal = error
        return asked

    def _attempt(self, asked: Asked) -> None:
        request = self._judge.request(asked.task.case)
        for _ in range(ATTEMPTS):
            sent = self._send(asked, request)
            if sent is None:
                return
            request, reply = sent
            try:
                answer = protocol.parse(reply.text, self._judge.prompt.scale)
            except protocol.InvalidAnswer as error:
                cut = f"it was cut off at {self._judge.max_tokens} tokens"
                problem = cut if reply.finish_reason == "length" else str(error)
                asked.calls.append(self._record(asked, request, reply, problem))
                retry = request["messages"] + protocol.correction(reply.text, problem)
                request = request | {"messages": retry}
            else:
                asked.calls.append(self._record(asked, request, reply, None))
                asked.verdict = Verdict(
                    judge=self._judge.model.name,
                    judge_prompt=self._judge.prompt.name,
                    cost_usd=asked.cost_usd,
                    **answer.model_dump(),
                )
                return
        asked.failure = f"no valid reply in {ATTEMPTS} attempts ({problem})"

    def _send(
        self, asked: Asked, request: dict[str, Any]
    ) -> tuple[dict[str, Any], client.Reply] | None:
        """The request as it was sent, and its reply. None if there was none to be had."""
        failures = 0
        while not self._stop.is_set():
            request = {k: v for k, v in request.items() if k not in self.refused_settings}
            try:
                reply = self._within_budget(request)
                return (request, reply) if reply else None
            except client.SettingRefused as error:
                self.refused_settings |= {error.setting}
            except client.CallFailed as error:
                failures += 1
                asked.calls.append(
                    Call(key=asked.task.key, status="error", request=request, error=str(error))
                )
                if error.kind == "rejected" or failures == TRIES:
                    asked.failure, asked.unreachable = str(error), error.kind == "unreachable"
                    return None
                backoff = FIRST_WAIT_SECONDS * 3 ** (failures - 1) * random.uniform(1, 2)
                self._stop.wait(min(error.retry_after or backoff, LONGEST_WAIT_SECONDS))
        return None

    def _within_budget(self, request: dict[str, Any]) -> client.Reply | None:
        price = self._judge.model.price
        # No tokeniser makes more than one token of a byte.
        size = len(json.dumps(request, ensure_ascii=False).encode())
        most = price.of(size, self._judge.max_tokens) if price else 0.0
        if not self._budget.hold(most):
            raise VbenchError(
                f"The next call could cost {money(most)}, which the budget of "
                f"{money(self._budget.cap or 0)} no longer covers",
                "Run it again, with a larger budget if need be, to judge the rest.",
            )
        cost: float | None = 0.0
        try:
            if self._stop.is_set():  # cancelled while it waited for the budget
                return None
            reply = client.complete(self._judge.model, request)
            cost = reply.cost_usd
            return reply
        finally:
            self._budget.settle(most, cost)

    def _record(
        self, asked: Asked, request: dict[str, Any], reply: client.Reply, problem: str | None
    ) -> Call:
        price = self._judge.model.price
        return Call(
            key=asked.task.key,
            status="invalid" if problem else "ok",
            request=request,
            reply=reply.text,
            error=problem,
            returned_model=reply.returned_model,
            system_fingerprint=reply.system_fingerprint,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            latency_ms=reply.latency_ms,
            cost_usd=reply.cost_usd,
            input_rate=price.input if price else None,
            output_rate=price.output if price else None,
        )
