"""Model calls that are neither a generation nor a verdict, such as a gloss, as work for the engine.

Each quotes one or more prompts, or text that came from them, and is erased with any of those.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from vbench.domain.config import Config
from vbench.domain.keys import content_key
from vbench.domain.vocabulary import CUT_OFF, FILTERED
from vbench.llm import settings
from vbench.llm.client import Request
from vbench.llm.faults import SettingRefused
from vbench.llm.providers import Model
from vbench.llm.replies import Reply
from vbench.pipeline.engine.plan import CallPlan, Target, Task, TaskReply, with_counts
from vbench.pipeline.judging.llm_judge import input_tokens
from vbench.pipeline.judging.protocol import correction
from vbench.pipeline.judging.replies import InvalidAnswer
from vbench.pipeline.study_models import Simulators, study_model
from vbench.store.database import Connection
from vbench.store.engine import auxiliary
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal import SafeText

Item = TypeVar("Item")
Parsed = TypeVar("Parsed")

_PLANNED_AT_ONCE = 500
_ROOM_TO_SPARE = 3  # a default limit holds this many replies of the likely length
# vbench chose these settings, so a model may go without them.
_WITHOUT = {
    "temperature": "does not take temperature 0, so it runs at its default",
    "response_format": "does not take a JSON schema, so it is asked for JSON in words",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """What a model is asked about one item."""

    instructions: SafeText
    material: SafeText
    prompt_ids: frozenset[int]  # of every prompt whose text, outputs, verdicts or notes it quotes
    reply_tokens: int  # a guess, for the estimate and the default limit
    response_format: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not self.prompt_ids:
            raise ValueError("A question that quotes no prompt could never be erased.")


class Answer(NamedTuple, Generic[Item, Parsed]):
    item: Item
    value: Parsed
    call_id: int


@dataclass(kw_only=True)
class AuxiliaryPlan(CallPlan, Generic[Item, Parsed]):
    """One question for each item. A subclass words them, and reads and stores the replies."""

    role: ClassVar[str]  # what the spend report calls it, such as glosses
    simulators: ClassVar[Simulators] = {}
    attempts = 3

    config: Config
    items: Sequence[Item]
    model: Model = field(init=False)
    _quoted: dict[int, frozenset[int]] = field(default_factory=dict)  # by place in `items`

    @abstractmethod
    def questions(self, connection: Connection, items: Sequence[Item]) -> list[Question | None]:
        """Word each item's question from the text as it is stored now, or None if that is gone."""

    @abstractmethod
    def parse(self, item: Item, reply: str) -> Parsed:
        """Read a reply, or raise `InvalidAnswer` with what the model should mend."""

    @abstractmethod
    def keep(self, connection: Connection, answers: Sequence[Answer[Item, Parsed]]) -> None:
        """Store the results. Another run may have stored some of them meanwhile."""

    def prepared(self) -> Self:
        """Find the model and count the calls. A plan is of no use before this."""
        config = replace(self.config, temperature=0)
        model = study_model(self.store, self.study, config, self.simulators)
        self.model, _ = settings.with_limit(model, {})
        tasks: dict[str, Task] = {}
        with using_locale(self.study.settings.locale), self.store.reading() as connection:
            for start in range(0, len(self.items), _PLANNED_AT_ONCE):
                places = list(range(start, min(start + _PLANNED_AT_ONCE, len(self.items))))
                for place, question in self.texts(connection, places).items():
                    if not tasks:
                        self._check_settings(question)
                    self._add_target(tasks, place, question)
            self.take(connection, tasks.values())
        return self

    def summary(self) -> str:
        work = f"{self.title} {counted(self.total, self.noun)} with {self.model.name}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", self.savings())

    def _check_settings(self, question: Question) -> None:
        schema = {"response_format": question.response_format} if question.response_format else {}
        refused = settings.refused_settings(self.model, **schema)
        self.warnings += [self._going_without(name, reason) for name, reason in refused.items()]
        self.refused = frozenset(refused)
        self.model = replace(self.model, ignored=settings.ignored_settings(self.model, refused))

    def _add_target(self, tasks: dict[str, Task], place: int, question: Question) -> None:
        request = self._request(question)
        if (key := self._key(request)) not in tasks:
            limited = replace(self.model.config, max_tokens=request["max_tokens"])
            model = replace(self.model, config=limited)
            written = settings.likely_output_tokens(model, question.reply_tokens)
            tasks[key] = Task(key, self.model, 0, [], input_tokens(request), written)
        tasks[key].targets.append(Target(place, self.model.name))
        self._quoted[place] = question.prompt_ids

    def _request(self, question: Question) -> Request:
        request = {
            "model": self.model.name,
            "messages": [
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.material},
            ],
            **self.model.config.request_settings,
        }
        if self.config.max_tokens is None:
            wanted = _ROOM_TO_SPARE * question.reply_tokens
            most = self.model.listing.get("max_output_tokens") or wanted
            request["max_tokens"] = max(request["max_tokens"], min(wanted, most))
        if question.response_format:
            request["response_format"] = question.response_format
        return request

    def _key(self, request: Request) -> str:
        return content_key(request, self.model.endpoint, self.role)

    def texts(self, connection: Connection, ids: list[int]) -> dict[int, Question]:
        asked = self.questions(connection, [self.items[place] for place in ids])
        found = {place: one for place, one in zip(ids, asked, strict=True) if one}
        quoted = {at for one in found.values() for at in one.prompt_ids}
        stored = auxiliary.stored_prompts(connection, quoted)
        return {place: one for place, one in found.items() if one.prompt_ids <= stored}

    def request(self, task: Task, target: Target, text: Question) -> Request | None:
        request = self._request(text)
        self._quoted[target.row_id] = text.prompt_ids
        return request if self._key(request) == task.key else None

    def review(
        self, task: Task, request: Request, reply: Reply
    ) -> tuple[str, Request | None] | None:
        if reply.finish_reason == FILTERED:
            return "the provider's filter blocked it", None
        if reply.finish_reason == CUT_OFF:
            limit = request["max_tokens"]
            return f"it was cut off at {limit:,} tokens; raise its limit (--max-tokens)", None
        try:
            for target in task.targets:
                self.parse(self.items[target.row_id], reply.text)
        except InvalidAnswer as error:
            turns = correction(reply.text, str(error), "as you were asked to")
            return str(error), request | {"messages": request["messages"] + turns}
        return None

    def go_without(self, model: Model, refusal: SettingRefused) -> str:
        return self._going_without(refusal.setting, str(refusal))

    def _going_without(self, setting: str, reason: str) -> str:
        if setting not in _WITHOUT:
            raise settings.refusal(self.model, setting, reason)
        return f"{self.model.name} {_WITHOUT[setting]}."

    def store_settings(self, connection: Connection) -> list[int]:
        return [auxiliary.auxiliary_id(connection, self.study.id, self.role, self.model.name)]

    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        return {"auxiliary_id": self.stored_ids(connection)[0]}

    def link_calls(self, connection: Connection, tasks: Mapping[int, Task]) -> None:
        uses = (
            (call_id, self._quoted[target.row_id])
            for call_id, task in tasks.items()
            for target in task.targets
        )
        auxiliary.add_quotations(connection, uses)

    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        reused = {answer.call_id: answer.task for answer in answers if answer.reply is None}
        self.link_calls(connection, reused)
        earlier, found = auxiliary.replies(connection, reused), []
        for answer in answers:
            reply = earlier[answer.call_id] if answer.reply is None else answer.reply
            items = (self.items[target.row_id] for target in answer.task.targets)
            found += [Answer(item, self.parse(item, reply), answer.call_id) for item in items]
        self.keep(connection, found)
