"""What the engine needs to know of a piece of work. Planning sends nothing and stores nothing."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, ClassVar, NamedTuple

from vbench.domain.prices import HourlyPrice, TokenPrice
from vbench.domain.study import StudyRecord
from vbench.llm.client import Request
from vbench.llm.faults import SettingRefused
from vbench.llm.providers import Model
from vbench.llm.replies import Reply
from vbench.pipeline.engine.progress import Progress
from vbench.store.database import Connection, Store
from vbench.store.engine import calls
from vbench.text.labels import counted, money

_SCHEMA_TOKENS = 400  # some providers explain a JSON schema to the model, and bill for that


class Target(NamedTuple):
    """One result that a task will give."""

    row_id: int  # of the prompt to answer or the generation to judge, or an item's place
    model: str  # the leaderboard row that a failure counts against
    config_index: int = 0  # of a new generation, among its plan's configs


@dataclass(slots=True, eq=False)
class Task:
    """One call, without its text. Results that need the very same request share it."""

    key: str
    model: Model
    sample: int
    targets: list[Target]
    input_tokens: int  # both are estimates
    output_tokens: float


@dataclass(frozen=True, slots=True)
class TaskReply:
    """The call that answers a task. It has no `reply` if it was made earlier, by any run."""

    task: Task
    call_id: int
    reply: str | None = None
    cost_usd: float | None = None  # of all the attempts that it took


@dataclass(kw_only=True)
class Plan(ABC):
    """One step of a run."""

    verb: ClassVar[str]
    noun: ClassVar[str] = "generation"  # what it counts
    job_slot: ClassVar[str] = ""  # a study has one run at a time in each slot

    store: Store
    study: StudyRecord
    title: str
    warnings: list[str] = field(default_factory=list)

    @property
    @abstractmethod
    def total(self) -> int:
        """The results that are still to be stored."""

    @property
    def models(self) -> list[Model]:
        """The models that will be called."""
        return []

    @abstractmethod
    def summary(self) -> str: ...

    def progress(self) -> Progress:
        return Progress(self.title, self.verb, self.total, self.noun)

    @property
    def has_next_step(self) -> bool:
        return False

    def next_step(self, progress: Progress) -> "Plan | None":
        """Plan the work that had to wait for this step's results, unless none can be done."""
        return None

    def result(self) -> list[str]:
        """Say what a finished run found, if it was made to find something out."""
        return []

    def closing_warnings(self) -> list[str]:
        """Return warnings about what the run has stored."""
        return []


class FreePlan(Plan):
    """Work that calls no model."""

    @abstractmethod
    def carry_out(self, progress: Progress, stop: Event, concurrency: int) -> None: ...


@dataclass(kw_only=True)
class CallPlan(Plan):
    """Work that calls models. A subclass builds each request, and stores each result."""

    attempts: ClassVar[int] = 1  # for a model to give a valid reply

    tasks: list[Task] = field(default_factory=list)
    cached: list[Task] = field(default_factory=list)
    refused: frozenset[str] = frozenset()  # settings that are in the keys, and are never sent
    _stored_ids: list[int] = field(default_factory=list)

    def take(self, connection: Connection, tasks: Iterable[Task]) -> None:
        """Sort tasks into those that need a call and those that the cache answers."""
        by_key = {task.key: task for task in tasks}
        answered = calls.answered(connection, by_key)
        for key, task in by_key.items():
            (self.cached if key in answered else self.tasks).append(task)
        # Known trouble goes last, so that it cannot stop the run before the rest is done.
        tried = calls.tried(connection, [task.key for task in self.tasks])
        self.tasks.sort(key=lambda task: task.key in tried)

    @property
    def every_task(self) -> list[Task]:
        return [*self.tasks, *self.cached]

    @property
    def total(self) -> int:
        return sum(len(task.targets) for task in self.every_task)

    @property
    def to_call(self) -> list[Task]:
        """The calls to estimate, with those of any next step."""
        return self.tasks

    @property
    def models(self) -> list[Model]:
        return list(dict.fromkeys(task.model for task in self.to_call))

    def calls_and_cost(self) -> str:
        tokens = tokens_of(self.to_call)
        return f"{counted(len(tokens), 'call')}, {estimate_in_words(tokens)}"

    def savings(self) -> dict[str, int]:
        return {
            "Answered from the cache": sum(len(task.targets) for task in self.cached),
            "Sharing an identical call": sum(len(task.targets) - 1 for task in self.tasks),
        }

    def requests(self, connection: Connection, tasks: Sequence[Task]) -> dict[Task, Request]:
        """Build requests from the text as it is now. Targets whose text has changed are dropped."""
        texts = self.texts(connection, row_ids(tasks)) if tasks else {}
        requests = {}
        for task in tasks:
            kept = []
            for target in task.targets:
                text = texts.get(target.row_id)
                if text is not None and (request := self.request(task, target, text)):
                    requests[task] = request
                    kept.append(target)
            task.targets = kept
        return requests

    def stored_ids(self, connection: Connection) -> list[int]:
        """Return the ids of the plan's configs or judge version, storing those on first use."""
        self._stored_ids = self._stored_ids or self.store_settings(connection)
        return self._stored_ids

    def forget_ids(self) -> None:
        """Drop the stored ids, which may be from a transaction that was rolled back."""
        self._stored_ids = []

    @abstractmethod
    def store_settings(self, connection: Connection) -> list[int]:
        """Store the configs or judge version that results belong to, and return their ids."""

    @abstractmethod
    def texts(self, connection: Connection, ids: list[int]) -> Mapping[int, Any]:
        """Read the stored text of these targets' rows, where they have any."""

    @abstractmethod
    def request(self, task: Task, target: Target, text: Any) -> Request | None:
        """Build a task's request, or return None if this text no longer gives the task's key."""

    def review(
        self, task: Task, request: Request, reply: Reply
    ) -> tuple[str, Request | None] | None:
        """Say what is wrong with a reply, if anything, with any request that might mend it."""
        return None

    @abstractmethod
    def go_without(self, model: Model, refusal: SettingRefused) -> str:
        """Return the warning under which the run drops a setting, or raise if it cannot."""

    @abstractmethod
    def owner(self, connection: Connection, task: Task) -> dict[str, int]:
        """Return the ids under which a task's calls are stored. It may have no target left."""

    def link_calls(self, connection: Connection, tasks: Mapping[int, Task]) -> None:
        """Tie new calls, by their ids, to any rows beyond their `owner` that they must go with."""

    @abstractmethod
    def save(self, connection: Connection, answers: Sequence[TaskReply]) -> None:
        """Store the results that no other run has stored meanwhile."""

    def save_failure(self, connection: Connection, task: Task, cause: str) -> None:
        """Store that a task failed. The engine itself stores the failed calls."""


class RunStopped(Exception):
    """The run was cancelled or cannot go on, so an `AdaptivePlan` must end."""


class AdaptivePlan(Plan):
    """Work whose next calls depend on the replies so far, such as a search."""

    @abstractmethod
    def carry_out(self, progress: Progress, make_calls: Callable[[CallPlan], None]) -> None:
        """Do the work. `make_calls` counts in `progress`, and may raise `RunStopped`."""


def row_ids(tasks: Iterable[Task]) -> list[int]:
    return list({target.row_id for task in tasks for target in task.targets})


def tokens_of(tasks: Iterable[Task]) -> list[tuple[Model, float, float]]:
    return [(task.model, task.input_tokens, task.output_tokens) for task in tasks]


def likely_cost(tokens: Sequence[tuple[Model, float, float]]) -> float:
    """Add up the calls that are priced by the token, from their likely input and output tokens."""
    return sum(
        model.price.of(round(read), round(written))
        for model, read, written in tokens
        if isinstance(model.price, TokenPrice)
    )


def estimate_in_words(tokens: Sequence[tuple[Model, float, float]]) -> str:
    """Word the cost of some calls, from each one's model and its likely input and output tokens."""
    dollars, others = likely_cost(tokens), {}
    for model, *_ in tokens:
        if isinstance(model.price, HourlyPrice):
            others[model.name] = f"{money(model.price.hourly)} an hour for {model.name}"
        elif model.price is None:
            others[model.name] = f"an unknown cost for {model.name}, which has no listed price"
    parts = [f"about {money(dollars)}", *others.values()] if dollars else others.values()
    return " plus ".join(parts) or "no cost"


def with_counts(opening: str, counts: dict[str, int]) -> str:
    return " ".join([opening, *(f"{what}: {n:,}." for what, n in counts.items() if n)])


def most_input_tokens(request: Request) -> int:
    """Bound a request's input tokens: no tokeniser makes more than one token of a byte."""
    added = _SCHEMA_TOKENS if "response_format" in request else 0
    return len(json.dumps(request, ensure_ascii=False).encode()) + added


def most_cost(price: TokenPrice, request: Request) -> float:
    return price.of(most_input_tokens(request), request["max_tokens"])
