"""What is known of a model before any call: its provider, key, endpoint and price."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.prices import HourlyPrice, Price, TokenPrice
from vbench.llm import catalogue
from vbench.llm.local import weights
from vbench.llm.prices import PriceList

LOCAL = "local"
SIMULATED = "simulated"
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_ENDPOINT_SUFFIXES = ("_BASE_URL", "_API_BASE")  # the first that is set counts
_SNAPSHOT = re.compile(rf"{catalogue.DATE}|@[0-9a-f]{{3}}")  # a date, or a version or commit
_NO_KEY = "none"  # clients insist on a key, also for a server that checks none
_NOTICE_DAYS = 90  # of a model's retirement
_quiet_lock = Lock()
_usual_verbosity: list[tuple[bool, bool]] = []


@cache
def litellm() -> Any:
    """Import litellm on first use, since that takes seconds."""
    # Otherwise it fetches files and reads any .env that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm as module

    return module


@contextmanager
def quiet_litellm() -> Iterator[None]:
    """Keep litellm from printing errors, which we report ourselves, while any thread is in here.

    It has no such switch for one call, so the last thread to leave puts its settings back.
    """
    module, logger = litellm(), logging.getLogger("LiteLLM")
    with _quiet_lock:
        _usual_verbosity.append((module.suppress_debug_info, logger.disabled))
        module.suppress_debug_info = logger.disabled = True
    try:
        yield
    finally:
        with _quiet_lock:
            module.suppress_debug_info, logger.disabled = _usual_verbosity.pop()


@dataclass(frozen=True, slots=True)
class Model:
    config: Config
    provider: str
    endpoint: str | None  # None is the provider's own; for a local file, a hash of it
    price: Price | None
    missing_key: str | None  # the variable that has to be set first
    ignored: frozenset[str] = frozenset()  # settings that are sent, but not recorded as used
    # What a simulated model replies to a request. It is code, and nothing is sent.
    simulator: Callable[[dict[str, Any]], str] | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.config.model

    @property
    def address(self) -> tuple[str, str | None]:
        """The model's name and server, which are the same whatever its settings."""
        return self.name, self.endpoint

    @property
    def listing(self) -> dict[str, Any]:
        """What litellm lists of it or, failing that, of its family."""
        if self.simulator:
            return {}
        names = [self.name, *catalogue.family_names(self.name)]
        return next(filter(None, (catalogue.listed(name, self.provider) for name in names)), {})

    @property
    def has_own_route(self) -> bool:
        return bool(self.config.api_base or self.config.api_key_env)

    @property
    def suits_workers(self) -> bool:
        """Whether workers may call it.

        One clock must time an hourly rate, and a worker sends its keys nowhere on request.
        """
        return not (self.is_self_hosted or self.has_own_route or self.simulator)

    @property
    def key_variable(self) -> str:
        return self.config.api_key_env or f"{self.provider.upper()}_API_KEY"

    @property
    def route(self) -> dict[str, str]:
        """The arguments that take a call to `endpoint`. They may hold a key, so are never stored.

        litellm reads the endpoint's variable for some providers only, so it is always passed on.
        """
        route = {}
        if base := self.config.api_base or _named_base(self.provider):
            is_bare_host = self.provider == "groq" and not urlsplit(base).path.strip("/")
            # Groq's own client adds this path to its variable, and litellm does not.
            route["api_base"] = f"{base.rstrip('/')}/openai/v1" if is_bare_host else base
        if self.has_own_route:  # the provider's usual key is not for another server to see
            route["api_key"] = os.environ.get(self.config.api_key_env or "") or _NO_KEY
        return route

    @property
    def is_local(self) -> bool:
        return self.provider == LOCAL

    @property
    def is_self_hosted(self) -> bool:
        return self.provider.startswith((LOCAL, "ollama")) or isinstance(self.price, HourlyPrice)

    @property
    def is_pinned(self) -> bool:
        return bool(_SNAPSHOT.search(self.name) or (self.is_local and self.endpoint))

    @property
    def place(self) -> str:
        """Where calls go, fit to show."""
        return "llama.cpp" if self.is_local else self.endpoint or self.provider

    def require_access(self) -> None:
        if self.is_local and not weights.is_installed():
            raise VbenchError(f"{self.name} needs the local extra", weights.HOW_TO_ENABLE)
        if self.missing_key:
            local = " Any value will do if your server checks none." if self.endpoint else ""
            cause = f"{self.name} needs a key, and {self.missing_key} is not set"
            raise VbenchError(cause, f"Set it in the environment and start vbench again.{local}")

    def warnings(self) -> list[str]:
        """List what a user should know before this model is paid for."""
        if self.simulator:
            return [f"{self.name} is simulated: a few lines of code, and no language model."]
        found = []
        if not self.is_pinned:
            fix = "Add @COMMIT to its name." if self.is_local else "Use a dated name if it has one."
            found.append(
                f"{self.name} is not a pinned snapshot, so the model behind it can change. {fix}"
            )
        ends = None if self.has_own_route else self.listing.get("deprecation_date")
        if ends and (date.fromisoformat(ends) - date.today()).days < _NOTICE_DAYS:
            found.append(f"{self.name} is listed as retiring on {ends}. Nobody can rerun it then.")
        if isinstance(self.price, TokenPrice) and self.price.is_estimate:
            found.append(f"{self.name} is not listed, so its price is {self.price.source}.")
        return found


def find_model(config: Config, prices: PriceList) -> Model:
    name = config.model
    if name.startswith(weights.PREFIX):
        if config.api_base or config.api_key_env:
            fix = "Leave those out, or name a model on that server as openai/NAME."
            raise VbenchError(f"{name} runs on this machine, so it takes no endpoint or key", fix)
        return Model(config, LOCAL, weights.file_digest(name), prices.find(name, LOCAL), None)
    try:
        with quiet_litellm():
            _, provider, _, base = litellm().get_llm_provider(name)
    except Exception as error:  # its type varies with the provider that litellm last tried
        fix = "Write it as provider/model, such as openai/gpt-5.4-mini or ollama_chat/llama3.1."
        raise VbenchError(f"litellm knows no provider for the model {quoted(name)}", fix) from error
    endpoint = config.api_base or endpoint_of(provider) or (base and _without_credentials(base))
    price = prices.find(name, provider)
    return Model(config, provider, endpoint, price, _missing_key(config, provider))


def simulated_model(config: Config, simulator: Callable[[dict[str, Any]], str]) -> Model:
    free = TokenPrice(input=0, output=0)
    return Model(config, SIMULATED, None, free, None, simulator=simulator)


def endpoint_of(provider: str) -> str | None:
    """Return the endpoint that the environment names for a provider, if any."""
    base = _named_base(provider)
    return base and _without_credentials(base)


def _named_base(provider: str) -> str | None:
    prefix = provider.upper().removesuffix("_CHAT")
    return next(filter(None, (os.environ.get(prefix + end) for end in _ENDPOINT_SUFFIXES)), None)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="")
    return bare.geturl().rstrip("/")


@quiet_litellm()
def _missing_key(config: Config, provider: str) -> str | None:
    if config.api_key_env:
        return None if os.environ.get(config.api_key_env) else config.api_key_env
    if config.api_base or provider in ("azure", "hosted_vllm", "lm_studio"):
        return None  # these can work without one
    missing = litellm().validate_environment(config.model)["missing_keys"]
    keys = [variable for variable in missing if variable.endswith("_API_KEY")]
    own = f"{provider.upper()}_API_KEY"
    if os.environ.get(own) == "" or own in keys:
        return own
    return str(keys[0]) if keys else None


def without_secrets(text: str) -> str:
    """Remove all keys and passwords from an error. Providers echo them, and errors are stored."""
    for variable, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(variable):
            text = text.replace(value, f"<{variable}>")
    return re.sub(r"(?<=://)[^/\s]+@|(?<=[?&]key=)[^&\s]+", "", text)


def without_key(model: Model, text: str) -> str:
    """Remove a model's own key from its answer, in which nothing else may change."""
    variable = model.key_variable
    key = os.environ.get(variable, "")
    # A server that checks no key is given a word such as `placeholder`, which an answer may hold.
    return text.replace(key, f"<{variable}>") if len(key) >= 12 and not key.isalpha() else text
