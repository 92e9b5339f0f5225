"""What litellm knows of a model before any call: its provider, key, endpoint and price."""

import logging
import os
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from vbench.domain.errors import VbenchError, quoted

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_ENDPOINT_SUFFIXES = ("_BASE_URL", "_API_BASE")  # in litellm's order of preference


@cache
def litellm() -> Any:
    """Imported on first use, since that takes seconds."""
    # Otherwise it fetches files and reads any .env that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm as module

    module.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # we report its errors ourselves
    return module


@dataclass(frozen=True, slots=True)
class Price:
    """Dollars a token."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return self.input * input_tokens + self.output * output_tokens


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    provider: str
    endpoint: str | None  # None is the provider's own
    price: Price | None
    missing_key: str | None  # the variable that has to be set first

    @property
    def place(self) -> str:
        """Where calls go, fit to show."""
        return self.endpoint or self.provider

    def require_key(self) -> None:
        if self.missing_key:
            local = " Any value will do if your server checks none." if self.endpoint else ""
            raise VbenchError(
                f"{self.name} needs a key, and {self.missing_key} is not set",
                f"Set it in the environment and start vbench again.{local}",
            )


def find_model(name: str) -> Model:
    try:
        _, provider, _, base = litellm().get_llm_provider(name)
    except Exception as error:  # its type varies with the provider that litellm last tried
        raise VbenchError(
            f"litellm knows no provider for the model {quoted(name)}",
            "Write it as provider/model, such as openai/gpt-4o-mini or ollama/llama3.1.",
        ) from error
    prefix = provider.upper().removesuffix("_CHAT")
    bases = (os.environ.get(prefix + suffix) for suffix in _ENDPOINT_SUFFIXES)
    endpoint = next(filter(None, bases), base)
    return Model(
        name=name,
        provider=provider,
        endpoint=endpoint and _without_credentials(endpoint),
        price=_price(name),
        missing_key=_missing_key(name, provider),
    )


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="")
    return bare.geturl().rstrip("/")


def _missing_key(name: str, provider: str) -> str | None:
    if provider in ("azure", "hosted_vllm", "lm_studio"):  # these can work without one
        return None
    missing = litellm().validate_environment(name)["missing_keys"]
    keys = [variable for variable in missing if variable.endswith("_API_KEY")]
    own = f"{provider.upper()}_API_KEY"
    if os.environ.get(own) == "" or own in keys:
        return own
    return str(keys[0]) if keys else None


def _price(name: str) -> Price | None:
    """litellm prices what it does not know at 0, so a price of 0 counts as unknown."""
    model, provider, *_ = litellm().get_llm_provider(name)
    listed = litellm().model_cost
    entry = listed.get(f"{provider}/{model}") or listed.get(model) or {}
    if not str(entry.get("litellm_provider")).startswith(provider.removesuffix("_chat")):
        return None
    rates = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    return Price(rates[0], rates[1]) if rates[0] and rates[1] else None


def without_secrets(text: str) -> str:
    """Providers echo keys in their errors, and errors are stored."""
    for variable, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(variable):
            text = text.replace(value, f"<{variable}>")
    return re.sub(r"(?<=://)[^/\s]+@|(?<=[?&]key=)[^&\s]+", "", text)
