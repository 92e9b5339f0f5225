"""What all calls to an LLM judge share, whether or not they become verdicts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from vbench.domain.errors import VbenchError
from vbench.domain.vocabulary import CUT_OFF, FILTERED
from vbench.llm.client import Request
from vbench.llm.faults import SettingRefused
from vbench.llm.providers import Model
from vbench.llm.replies import Reply
from vbench.pipeline.engine.plan import CallPlan, Plan, Target, Task
from vbench.pipeline.judging import protocol, replies
from vbench.pipeline.judging.llm_judge import LlmJudge, going_without
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.engine import auxiliary
from vbench.store.results import judge_prompts, verdicts
from vbench.text.locales import using_locale


@dataclass(kw_only=True)
class JudgeCalls(CallPlan):
    attempts = 3

    judge: LlmJudge

    def __post_init__(self) -> None:
        self.refused = self.judge.refused

    def parse(self, reply: str) -> object:
        """Read a reply, or raise `InvalidAnswer`."""
        return replies.parse(reply, self.judge.prompt)

    def store_version(self, connection: Connection) -> int:
        """Store the judge version with its prompt, if it is new, and return its id."""
        prompt, config = self.judge.prompt, self.judge.frozen_config
        judge_prompts.keep_prompt(connection, prompt)
        return studies.version_id(
            connection, self.study.id, self.judge.version, prompt.hash, config
        )

    def request(self, task: Task, target: Target, text: verdicts.StoredCase) -> Request | None:
        key, request = self.judge.key_and_request(text, task.sample, task.key)
        return request if key == task.key else None

    def review(
        self, task: Task, request: Request, reply: Reply
    ) -> tuple[str, Request | None] | None:
        try:
            self.parse(reply.text)
        except replies.InvalidAnswer as error:
            problem = str(error)
        else:
            return None
        if reply.finish_reason == FILTERED:
            return "the provider's filter blocked it", None
        if reply.finish_reason == CUT_OFF:
            problem = f"it was cut off at {request['max_tokens']} tokens"
            if reply.reasoning or reply.usage.reasoning_tokens:  # it would only reason again
                return f"{problem}; raise its limit (--max-tokens) or lower its effort", None
        how = "in the form asked for" if self.judge.prompt.score_form else "with only the JSON"
        messages = request["messages"] + protocol.correction(reply.text, problem, how)
        return problem, request | {"messages": messages}

    def go_without(self, model: Model, refusal: SettingRefused) -> str:
        return going_without(model, refusal.setting, str(refusal))

    def quote(self, connection: Connection, uses: Iterable[tuple[int, list[int]]]) -> None:
        """Tie each call to the prompts of the generations that it shows, and of the examples."""
        shown = list(uses)
        prompts = verdicts.prompt_ids(connection, {at for _, ids in shown for at in ids})
        examples = self.judge.examples.prompt_ids
        sets = ((call_id, examples | {prompts[at] for at in ids}) for call_id, ids in shown)
        auxiliary.add_quotations(connection, sets)


def first_request(plan: Plan) -> Request:
    """Give the first of a plan's requests, as it would be sent."""
    if not isinstance(plan, JudgeCalls):
        fix = "Name an LLM as the judge, and leave out --pairs narrow."
        raise VbenchError("This run has no request to show before it starts", fix)
    with using_locale(plan.study.settings.locale), plan.store.reading() as connection:
        requests = plan.requests(connection, plan.every_task[:1])
    if not requests:
        fix = "`vbench prompts show` prints the judge instructions."
        raise VbenchError("All of these are judged already, so no request would be sent", fix)
    [request] = requests.values()
    return {name: value for name, value in request.items() if name not in plan.refused}


def first_request_as_json(plan: Plan) -> str:
    return json.dumps(first_request(plan), ensure_ascii=False, indent=1)
