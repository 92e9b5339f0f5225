"""The limits that a user sets on a run, and what stops it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from threading import Event

from vbench.domain.defaults import CONCURRENCY, LONG_TIMEOUT_SECONDS, TIMEOUT_SECONDS
from vbench.domain.errors import VbenchError
from vbench.domain.prices import TokenPrice
from vbench.llm.budget import Budget
from vbench.llm.providers import Model
from vbench.llm.settings import reasons
from vbench.pipeline.engine.plan import Plan, most_cost
from vbench.store.database import Store
from vbench.store.engine import calls, liveness
from vbench.text.labels import money

_BILLS_RECALLED = 2000


@dataclass(frozen=True, slots=True)
class Limits:
    concurrency: int = CONCURRENCY  # for each provider
    budget: float | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 <= self.budget < math.inf:
            raise VbenchError(f"{self.budget:g} is not a budget", "Give dollars, such as 20.")
        if self.timeout is not None and not 0 < self.timeout < 1e6:
            raise VbenchError(f"{self.timeout:g} is not a timeout", "Give seconds, such as 60.")

    def timeout_for(self, model: Model) -> float:
        is_slow = model.is_self_hosted or reasons(model)
        return self.timeout or (LONG_TIMEOUT_SECONDS if is_slow else TIMEOUT_SECONDS)

    def in_words(self) -> str:
        if self.budget is None:
            return "No budget is set."
        return f"The budget is {money(self.budget)}."

    def require(self, models: Iterable[Model], store: Store) -> None:
        """Raise, before anything is paid for, if a model cannot run. Workers may have its key."""
        for model in models:
            if not model.suits_workers or (model.missing_key and not liveness.workers(store)):
                model.require_access()
            if self.budget is not None and model.price is None:
                raise VbenchError(
                    f"{model.name} has no listed price, so a budget cannot be kept",
                    "Add it to the price file (see `vbench prices`), or run without a budget.",
                )


class Control:
    """The limits, budget and stop signal that the steps of one run share."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.budget = Budget(limits.budget)
        self.stop = Event()
        self.error: VbenchError | None = None

    def note_bill(self, model: Model, call: calls.Call) -> None:
        """Tell the budget if a call was an overrun: billed for more than its request allows."""
        price, limit = model.price, call.request.get("max_tokens")
        if self.budget.cap is None or limit is None or not isinstance(price, TokenPrice):
            return
        if call.input_rate is not None and call.output_rate is not None:
            price = TokenPrice(input=call.input_rate, output=call.output_rate)  # of its own day
        cost = call.cost_usd or 0.0
        if (call.output_tokens or 0) > limit or cost > most_cost(price, call.request):
            self.budget.note_overrun(model.address, cost)

    def recall_bills(self, plan: Plan) -> None:
        """Note what a plan's models billed in the latest runs."""
        if self.budget.cap is None:
            return
        models = {model.address: model for model in plan.models}
        with plan.store.reading() as connection:
            for call in calls.latest_bills(connection, _BILLS_RECALLED):
                if model := models.get((call.request.get("model", ""), call.endpoint)):
                    self.note_bill(model, call)

    def raise_any_error(self) -> None:
        """Raise what stopped the run. A budget that was passed comes before any other cause."""
        if self.budget.is_passed:
            raise VbenchError(
                f"The budget of {money(self.budget.cap or 0)} was passed: the run spent "
                f"{money(self.budget.spent)}, since a provider billed more than its limit allows",
                "The next run sets that much aside for each call. A lower reasoning effort may "
                "cost less.",
            )
        if self.error:
            raise self.error

    def halt(self, cause: str, fix: str) -> None:
        self.error = self.error or VbenchError(cause, fix)
        self.stop.set()
