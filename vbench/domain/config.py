"""A model with frozen settings: one row of the leaderboard, or one judge."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from vbench.domain.keys import content_key

# The settings that a judge takes too. They say how a model reasons, and where it is reached.
PROVIDER_SETTINGS = ("reasoning_effort", "provider_params", "api_base", "api_key_env")
SETTINGS = ("temperature", "max_tokens", "system_prompt", *PROVIDER_SETTINGS)
_SERVER = "server-"
_SETTINGS_IN_A_NAME = re.compile(
    rf" \((?:T=|max \d|limit unknown|effort |(?:no )?(?:parameters|system )|default server|key "
    rf"|{_SERVER})[^()]*\)$"
)


@dataclass(frozen=True, slots=True)
class Config:
    """A model and its settings. None is the provider's default or, if imported, not stated."""

    model: str
    temperature: float | None = None
    max_tokens: int | None = None
    system_prompt: str | None = None
    reasoning_effort: str | None = None
    provider_params: str | None = None  # a JSON object, as `params_text` writes it
    api_base: str | None = None
    api_key_env: str | None = None  # the name of the variable, never the key

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}

    @property
    def key(self) -> str:
        return content_key(self.model, self.settings)

    @property
    def params(self) -> dict[str, Any]:
        return dict(json.loads(self.provider_params or "{}"))

    @property
    def readable_settings(self) -> dict[str, Any]:
        """The settings that are set, with the provider's parameters as a dictionary."""
        return self.settings | ({"provider_params": self.params} if self.provider_params else {})

    @property
    def request_settings(self) -> dict[str, Any]:
        """What a request holds beside its model and messages. Unused settings are left out."""
        named = ("temperature", "max_tokens", "reasoning_effort")
        return {name: value for name, value in self.settings.items() if name in named} | self.params

    def without(self, names: Collection[str]) -> Self:
        """Leave out some of the `request_settings`."""
        kept = {name: value for name, value in self.params.items() if name not in names}
        blanks: dict[str, Any] = {name: None for name in SETTINGS if name in names}
        return replace(self, provider_params=params_text(kept), **blanks)

    def updated(self, given: "Config") -> "Config":
        """Take the settings that `given` has. A key is for one server, so never goes to another."""
        is_elsewhere = given.api_base not in (None, self.api_base)
        kept = self.without(["api_key_env"] if is_elsewhere else [])
        return replace(kept, **given.settings)

    def name(self, among: Sequence["Config"], by: Sequence[str] = SETTINGS) -> str:
        """The model's name, with those settings that tell it from the others."""
        siblings = [self, *(other for other in among if other.model == self.model)]
        differing = [name for name in by if len({getattr(one, name) for one in siblings}) > 1]
        if "api_base" in differing and "api_key_env" in differing:
            routes = {(one.api_base, one.api_key_env) for one in siblings}
            if len(routes) == len(dict(routes)):  # each server has its one key, which adds nothing
                differing.remove("api_key_env")
        words = ", ".join(map(self._in_words, differing))
        return f"{self.model} ({words})" if words else self.model

    def _in_words(self, setting: str) -> str:
        value = getattr(self, setting)
        match setting:
            case "temperature":
                return "T=default" if value is None else f"T={value:.15g}"
            case "max_tokens":
                return "limit unknown" if value is None else f"max {value} tokens"
            case "reasoning_effort":
                return f"effort {value or 'default'}"
            case "provider_params":
                return "no parameters" if value is None else f"parameters {content_key(value)[:6]}"
            case "api_base":
                return "default server" if value is None else server_label(value)
            case "api_key_env":
                return f"key {value or 'default'}"
        return "no system prompt" if value is None else f"system {content_key(value)[:6]}"


def divided_name(name: str) -> tuple[str, str]:
    """Divide what `Config.name` wrote into the model and its settings, with their brackets.

    Other brackets are part of a model's own name, as in `GPT-2 (tag)`.
    """
    found = _SETTINGS_IN_A_NAME.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


def params_text(params: Mapping[str, Any]) -> str | None:
    """Write provider parameters in one spelling, so that equal ones make one config."""
    if not params:
        return None
    return json.dumps(params, ensure_ascii=False, sort_keys=True, allow_nan=False)


def server_label(api_base: str) -> str:
    """A name for a server that can be published, since its address may be private."""
    return api_base if api_base.startswith(_SERVER) else _SERVER + content_key(api_base)[:6]
