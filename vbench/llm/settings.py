"""What is known of a model's settings before any call: those that it needs, refuses or ignores."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from vbench.domain.config import Config
from vbench.domain.defaults import LOCAL_REASONING_MAX_TOKENS, MAX_TOKENS, REASONING_MAX_TOKENS
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.llm.providers import Model, litellm, quiet_litellm

# For models that litellm does not list, as on a server of the user's own.
_REASONING_NAME = re.compile(
    r"reason|think|\br1\b|qwq|qwen-?3|gpt-oss|gpt-[5-9]|\bo[134]\b|magistral|gemini-(2\.5|[3-9])"
    r"|glm-?(4\.[5-9]|[5-9])|deepseek-?v[4-9]|minimax-m|sarvam-(m|\d+b)\b",
    re.I,
)
_NON_REASONING_NAME = re.compile(r"non-?(reason|think)|instruct|coder", re.I)
_SWITCH = re.compile(r'"\w*(think|thinking|reasoning|thinkingConfig)": (\{[^}]*|[^,}]*)')
_OFF = re.compile(r'false|disabled|"none"|: 0\b')
_TYPICAL_REASONING_TOKENS = 1000
_SAMPLING = {"temperature", "top_p", "presence_penalty", "frequency_penalty"}
# vbench sets these itself. Some would change the number or form of the replies, or hold a secret.
_RESERVED = {
    "model", "messages", "temperature", "max_tokens", "max_completion_tokens", "max_output_tokens",
    "num_predict", "n", "best_of", "candidate_count", "stream", "stream_options", "response_format",
    "reasoning_effort", "system_prompt", "api_key_env", "provider_params", "timeout", "base_url",
    "extra_body", "extra_headers", "drop_params", "additional_drop_params", "deployment_id",
}  # fmt: skip
_SECRET = re.compile("api_?key|secret|password|credential|access_key|_token$", re.I)


def require_provider_params(names: Collection[str]) -> None:
    """Raise unless each name is a provider's parameter, and no argument of vbench or litellm."""
    own = _RESERVED | set(litellm().types.utils.all_litellm_params)
    if taken := sorted(name for name in names if name in own or _SECRET.search(name)):
        raise VbenchError(
            f"{quoted(taken[0])} cannot be a provider parameter",
            "Leave it out. The temperature, token limit, reasoning effort, endpoint and key each "
            "have a setting of their own, and --samples asks for more replies.",
        )


def reasons(model: Model) -> bool:
    """Whether the model is expected to reason before it answers, with these settings."""
    config, entry = model.config, model.listing
    if config.reasoning_effort:
        return config.reasoning_effort != "none"
    # Each provider has its own switch, such as thinking={"type": "disabled"} or think=true.
    if switch := _SWITCH.search(config.provider_params or ""):
        return not _OFF.search(switch[0])
    name = model.name.rpartition("/")[2]
    if "claude" in name:
        return bool(entry.get("thinking_on_by_default") or entry.get("thinking_always_on"))
    if "supports_reasoning" in entry:
        return bool(entry["supports_reasoning"]) and entry.get("default_reasoning_effort") != "none"
    return bool(_REASONING_NAME.search(name)) and not _NON_REASONING_NAME.search(name)


def with_limit(model: Model, used: Mapping[Config, int]) -> tuple[Model, str | None]:
    """Give a model that has no token limit one, with a note unless that is the usual one.

    `used` counts its results in the study by config. It keeps the limit that most of them have.
    """
    if model.config.max_tokens is not None:
        return model, None
    suited, is_reasoning = MAX_TOKENS, reasons(model)
    if is_reasoning:
        suited = LOCAL_REASONING_MAX_TOKENS if model.is_local else REASONING_MAX_TOKENS
        suited = min(suited, model.listing.get("max_output_tokens") or suited)
    same = [one for one in used if replace(one, max_tokens=None) == model.config]
    # A limit that was chosen for it without reasoning would leave no room to reason.
    alike = [one for one in used if reasons(replace(model, config=one)) or not is_reasoning]
    limits: Counter[int] = Counter()
    for one in [one for one in same if one.max_tokens] or alike:
        limits[one.max_tokens or 0] += used[one]
    del limits[0]
    limit = max(limits, key=lambda one: (limits[one], one == suited, one), default=suited)
    note = None
    if limit != suited:
        note = f"{model.name} keeps its limit of {limit:,} tokens from this study."
    elif is_reasoning:
        note = f"{model.name} reasons before it answers, so its limit is {limit:,} tokens."
    return replace(model, config=replace(model.config, max_tokens=limit)), note


def likely_output_tokens(model: Model, answer_tokens: float) -> float:
    """Guess a reply's length, where the study has no reply of this model to go by."""
    tokens = answer_tokens + (_TYPICAL_REASONING_TOKENS if reasons(model) else 0)
    return min(tokens, model.config.max_tokens or tokens)


def refusal(model: Model, setting: str, reason: str) -> VbenchError:
    fix = "Give another, or none. vbench never stores a setting that was not used."
    return VbenchError(f"{model.name} does not take that {setting} ({reason})", fix)


def ignored_note(model: Model) -> str | None:
    if not model.ignored:
        return None
    return f"{model.name} ignores {listing(sorted(model.ignored))}, so that is not stored as used."


def refused_settings(model: Model, **more: Any) -> dict[str, str]:
    """Find the settings that the model is known to refuse, each with the reason."""
    if model.is_local or model.simulator:
        return {}
    settings, entry, refused = model.config.request_settings | more, model.listing, {}
    for name in settings:
        try:
            _mapped(model.name, _with_effort(settings, name))
        except Exception as error:  # litellm raises several types, of its own and Python's
            refused[name] = _in_short(error)
            if name == "reasoning_effort":
                return {name: refused[name]}
    try:
        sent = _mapped(model.name, {k: v for k, v in settings.items() if k not in refused})
    except Exception as error:  # each setting will do alone, but not all together
        raise refusal(model, "combination of settings", _in_short(error)) from error
    if effort := settings.get("reasoning_effort"):
        levels = entry.get("reasoning_effort_levels")
        if entry.get(f"supports_{effort}_reasoning_effort") is False:
            refused["reasoning_effort"] = f"it has no level {effort}"
        elif levels and effort not in (*levels, "none"):
            refused["reasoning_effort"] = f"its levels are {listing(levels)}"
        elif (instead := sent.get("reasoning_effort", effort)) != effort:
            refused["reasoning_effort"] = f"it would be sent {instead} instead"
        elif sent.get("think") is True and "think" not in settings:
            refused["reasoning_effort"] = "it has no levels, only the parameter think=true"
    thinking = sent.get("thinking") if "claude" in model.name else None
    if isinstance(thinking, dict) and thinking.get("type") != "disabled":
        if settings.get("temperature", 1) != 1:
            refused["temperature"] = "it takes none while it reasons"
        if isinstance(room := thinking.get("budget_tokens"), int) and room >= sent["max_tokens"]:
            refused["max_tokens"] = f"it must be above the {room:,} tokens set aside for reasoning"
    if entry and model.provider in ("openai", "anthropic") and not model.config.api_base:
        hottest = 1 if model.provider == "anthropic" else 2
        if settings.get("temperature", 0) > hottest:
            refused["temperature"] = f"it takes at most {hottest}"
        if settings["max_tokens"] > entry.get("max_output_tokens", settings["max_tokens"]):
            refused["max_tokens"] = f"it writes at most {entry['max_output_tokens']:,} tokens"
    return refused


def ignored_settings(model: Model, refused: Collection[str] = ()) -> frozenset[str]:
    """Find the settings that the provider accepts and does not use, or that litellm never sends."""
    if model.is_local or model.simulator:
        return frozenset()
    settings = model.config.without(refused).request_settings
    sent, ignored = _mapped(model.name, settings), set()
    for name in settings.keys() - sent.keys() - {"max_tokens"}:
        others = {other: value for other, value in settings.items() if other != name}
        if _mapped(model.name, others) == sent and settings[name] != "none":
            ignored.add(name)
    if model.provider == "deepseek" and reasons(model):
        ignored |= _SAMPLING
    elif model.provider == "gemini":  # litellm sends only what it knows Gemini to take
        types = litellm().types.llms.vertex_ai
        accepted = {*types.GenerationConfig.__annotations__, *types.RequestBody.__annotations__}
        ignored |= (model.config.params.keys() & sent.keys()) - accepted - {"safety_settings"}
    elif model.provider == "openrouter":  # it leaves out what the model's maker would refuse
        for name in _SAMPLING & settings.keys():
            try:
                _mapped(model.name.removeprefix("openrouter/"), _with_effort(settings, name))
            except Exception as error:  # most makers are no provider that litellm knows
                if isinstance(error, litellm().UnsupportedParamsError):
                    ignored.add(name)
    return frozenset(ignored & settings.keys())


def _with_effort(settings: dict[str, Any], name: str) -> dict[str, Any]:
    """One setting, with the effort on which it may depend."""
    return {key: value for key, value in settings.items() if key in (name, "reasoning_effort")}


@quiet_litellm()
def _mapped(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return what litellm would send the provider for these settings."""
    bare, provider, *_ = litellm().get_llm_provider(name)
    given = deepcopy(settings)  # litellm edits them in place
    return dict(litellm().get_optional_params(model=bare, custom_llm_provider=provider, **given))


def _in_short(error: Exception) -> str:
    """litellm's reason, without its advice on litellm's own options."""
    reason = re.sub(r"^(litellm\.\w+: )+", "", " ".join(str(error).split()))
    return re.split(r"\.? To drop", reason)[0][:300].rstrip(". ")
