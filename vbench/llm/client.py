"""One request to a model, and what can go wrong with it."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from vbench.domain.errors import VbenchError
from vbench.llm.providers import Model, litellm, without_secrets
from vbench.text.personal import SafeText

TIMEOUT_SECONDS = 120
OPTIONAL_SETTINGS = {
    "temperature": re.compile("temperature"),
    "response_format": re.compile("response_format|json_schema|structured output", re.I),
}
_OUT_OF_QUOTA = re.compile("insufficient_quota|credit balance", re.I)
_BAD_KEY = re.compile("API key not valid|API_KEY_INVALID")
_NO_CONNECTION = {"ConnectError", "ConnectTimeout", "UnsupportedProtocol", "InvalidURL"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    text: str
    finish_reason: str | None
    returned_model: str | None
    system_fingerprint: str | None
    input_tokens: int | None
    output_tokens: int | None
    latency_ms: float
    cost_usd: float | None


class CallFailed(Exception):
    """This call got no answer. A `passing` fault is worth retrying; a `rejected` call is not."""

    def __init__(
        self,
        kind: Literal["passing", "unreachable", "rejected"],
        message: str,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


class SettingRefused(Exception):
    """The model does not take one of `OPTIONAL_SETTINGS`."""

    def __init__(self, setting: str) -> None:
        super().__init__(setting)
        self.setting = setting


def complete(model: Model, request: dict[str, Any]) -> Reply:
    """Send `request` (messages and settings) once. `VbenchError` means that no call can succeed."""
    if not all(isinstance(message["content"], SafeText) for message in request["messages"]):
        raise TypeError("Only scrubbed text may be sent to a model")
    send = litellm().completion
    started = time.perf_counter()
    try:
        # Copies, since litellm edits messages in place for some providers.
        messages = [
            message | {"content": str(message["content"])} for message in request["messages"]
        ]
        response = send(**request | {"messages": messages}, max_retries=0, timeout=TIMEOUT_SECONDS)
    except Exception as error:  # litellm lets some of its clients' errors through unwrapped
        raise _explained(model, request, error) from None
    latency_ms = 1000 * (time.perf_counter() - started)
    if not response.choices:
        raise CallFailed("passing", "the reply has no choices")
    choice, usage = response.choices[0], getattr(response, "usage", None)
    # Missing usage comes back as zeros, which would be priced at $0.
    tokens = (
        (usage.prompt_tokens, usage.completion_tokens) if usage and usage.prompt_tokens else None
    )
    return Reply(
        text=_storable(choice.message.content or ""),
        finish_reason=choice.finish_reason,
        returned_model=response.model,
        system_fingerprint=getattr(response, "system_fingerprint", None),
        input_tokens=tokens and tokens[0],
        output_tokens=tokens and tokens[1],
        latency_ms=latency_ms,
        cost_usd=model.price.of(*tokens) if model.price and tokens else None,
    )


def _storable(text: str) -> str:
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _explained(model: Model, request: dict[str, Any], error: Exception) -> Exception:
    text = _storable(without_secrets(" ".join(str(error).split("Traceback")[0].split())))
    message = re.sub(r"^((litellm\.)?\w+(Error|Exception)\s?[:-] )+", "", text)[:300].rstrip(". ")
    if re.search("APIResponse|Expecting value|Invalid response object|has no attribute", message):
        message = f"the reply from {model.place} is not a chat completion"
    status = getattr(error, "status_code", None)
    if any(type(cause).__name__ in _NO_CONNECTION for cause in _causes(error)):
        return CallFailed("unreachable", f"no connection to {model.place}")
    if status in (401, 403) or _BAD_KEY.search(text):
        return VbenchError(
            f"{model.place} refused the key for {model.name} ({message})",
            f"Check {model.provider.upper()}_API_KEY.",
        )
    # Also a 429, told from a rate limit only by the code in the provider's reply.
    if status == 402 or _OUT_OF_QUOTA.search(f"{text} {getattr(error, 'body', '')}"):
        return VbenchError(
            f"The quota for {model.name} is used up ({message})", "Add credit, then run it again."
        )
    if status in (400, 404, 422) or isinstance(error, litellm().UnsupportedParamsError):
        for setting, named in OPTIONAL_SETTINGS.items():
            if setting in request and named.search(text):
                return SettingRefused(setting)
    if status == 404:
        return VbenchError(
            f"{model.place} has no model {model.name} ({message})",
            "Check the model's name and the endpoint.",
        )
    if status in (400, 413, 422):
        return CallFailed("rejected", message)
    return CallFailed("passing", message, _retry_after(error))


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    try:
        return float(headers.get("retry-after", ""))
    except ValueError:
        return None
