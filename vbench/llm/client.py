"""One request to a model."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Any
from uuid import uuid4

from vbench.domain.vocabulary import FILTERED
from vbench.llm.faults import CallFailed, explained
from vbench.llm.http_exchange import Exchange
from vbench.llm.providers import Model, litellm, quiet_litellm, without_key, without_secrets
from vbench.llm.replies import Reply, read_reply
from vbench.llm.usage import Usage
from vbench.text.personal import SafeText

Request = dict[str, Any]  # the model's name, messages and settings


@dataclass(frozen=True, slots=True)
class Delivery:
    timeout: float
    route: Request | None = None  # what reaches a server of our own; never stored
    on_send: Callable[[], None] = lambda: None


def require_scrubbed(request: Request) -> None:
    if not all(isinstance(message["content"], SafeText) for message in request["messages"]):
        raise TypeError("Only scrubbed text may be sent to a model")


def complete(model: Model, request: Request, delivery: Delivery) -> Reply:
    """Send a request once, or raise what `explained` makes of the fault."""
    require_scrubbed(request)
    if model.simulator:
        text, free = model.simulator(request), Usage(cost_usd=0.0)
        return Reply(text=text, finish_reason="stop", latency_ms=0, usage=free)
    exchange = Exchange(delivery.on_send, delivery.timeout)
    try:
        exchange.run(partial(_call_litellm, model, request, delivery, exchange))
    except TimeoutError:
        raise CallFailed("lost", "it timed out") from None
    latency_ms = 1000 * (exchange.seconds or 0)

    @cache
    def converted() -> Any:
        return exchange.result.model_dump(warnings=False) if exchange.result else {}

    is_refused = exchange.response is not None and not exchange.response.is_success
    if reply := read_reply({} if is_refused else exchange.body, converted, latency_ms):
        return _without_keys(model, reply)
    fault = explained(model, request, exchange)
    if isinstance(fault, CallFailed) and fault.kind == "filtered":
        unbilled = Usage(cost_usd=0.0)  # it was turned away before the model ran
        return Reply(text="", finish_reason=FILTERED, latency_ms=latency_ms, usage=unbilled)
    raise fault


def _without_keys(model: Model, reply: Reply) -> Reply:
    return replace(
        reply,
        text=without_key(model, reply.text),
        reasoning=reply.reasoning and without_key(model, reply.reasoning),
        failure=reply.failure and without_key(model, without_secrets(reply.failure)),
    )


@quiet_litellm()
def _call_litellm(model: Model, request: Request, delivery: Delivery, exchange: Exchange) -> Any:
    """Call `litellm.completion` without its decorator.

    That would price and log the call, which takes a quarter of litellm's CPU, and apply any cache,
    budget and retries that a notebook has set up for its own calls.
    """
    from vbench.llm.http_client import client_arguments

    # Copies, since litellm edits messages and parameters in place for some providers.
    messages = [message | {"content": str(message["content"])} for message in request["messages"]]
    arguments = deepcopy(request | {"messages": messages}) | (delivery.route or model.route)
    log = litellm().Logging(
        model=arguments["model"],
        messages=arguments["messages"],
        stream=False,
        call_type="completion",
        start_time=datetime.now(),
        litellm_call_id=uuid4().hex,
        function_id="",
    )
    return inspect.unwrap(litellm().completion)(
        **arguments,
        **client_arguments(arguments, is_local=model.is_local),
        timeout=delivery.timeout,
        max_retries=0,
        logger_fn=exchange.on_litellm_event,
        litellm_logging_obj=log,
        litellm_call_id=log.litellm_call_id,
    )
