"""What counts as a judge's answer: the schema that it is given, and the reading of its reply."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from vbench.domain.schema import (
    NO_FAULT,
    OVERALL,
    Scale,
    schema_name,
)
from vbench.domain.study import JudgePrompt
from vbench.domain.vocabulary import MAX_REASONING
from vbench.pipeline.judging import score_forms

_FENCED = re.compile(r"```[a-zA-Z]*+(.*)```", re.S)
_STRICT = ConfigDict(strict=True)  # "4", 4.0 and true are not the score 4


class JudgeAnswer(NamedTuple):
    reasoning: str
    failure_mode: str | None  # a reply in prose names none
    scores: dict[str, float]  # by criterion


class InvalidAnswer(Exception):
    pass


def json_limit(prompt: JudgePrompt) -> int:
    return prompt.reasoning_limit or MAX_REASONING


def only_criterion(prompt: JudgePrompt) -> tuple[str, Scale]:
    return next(((one.name, one.scale) for one in prompt.criteria), (OVERALL, prompt.scale))


def _mode_names(prompt: JudgePrompt) -> tuple[str, ...]:
    return (NO_FAULT, *(mode.name for mode in prompt.failure_modes))


def _object_schema(properties: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def response_format(prompt: JudgePrompt, is_local: bool) -> dict[str, Any]:
    """Build the JSON schema from keywords that every provider takes; `parse` checks the rest."""

    def on(scale: Scale) -> dict[str, Any]:
        return {"type": "integer", "enum": list(scale.levels)}

    properties: dict[str, dict[str, Any]] = {
        "failure_mode": {"type": "string", "enum": list(_mode_names(prompt))},
    }
    if prompt.criteria:
        properties["scores"] = _object_schema({one.name: on(one.scale) for one in prompt.criteria})
    else:
        properties["score"] = on(prompt.scale)
    return reasoned_schema("verdict", prompt, properties, is_local)


def reasoned_schema(
    name: str, prompt: JudgePrompt, properties: dict[str, dict[str, Any]], is_local: bool
) -> dict[str, Any]:
    """Build the schema of a reply that has its reasoning first, and then these properties."""
    limit = json_limit(prompt)
    reasoning: dict[str, Any] = {"type": "string", "description": f"At most {limit} characters."}
    if is_local:  # llama.cpp enforces it, and small models do not stop by themselves
        reasoning["maxLength"] = limit
    schema = _object_schema({"reasoning": reasoning, **properties})
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


@cache
def _reply_model(prompt: JudgePrompt) -> type[BaseModel]:
    def on(scale: Scale, name: str) -> Any:
        return int, Field(ge=scale.low, le=scale.high, alias=name)

    fields: dict[str, Any] = {
        "reasoning": (str, Field(max_length=json_limit(prompt))),
        "failure_mode": Literal[_mode_names(prompt)],
    }
    if prompt.criteria:  # under aliases, since a criterion may have any name
        scores = {f"c{at}": on(one.scale, one.name) for at, one in enumerate(prompt.criteria)}
        fields["scores"] = create_model("Scores", __config__=_STRICT, **scores)
    else:
        fields["score"] = on(prompt.scale, "score")
    return create_model("Verdict", __config__=_STRICT, **fields)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, times in Counter(name for name, _ in pairs).items():
        if times > 1:
            raise InvalidAnswer(f"{name} is given {times} times")
    return dict(pairs)


def _as_asked(given: Any, prompt: JudgePrompt) -> Any:
    """Put scores under `scores`, by their criteria's own names. No value is changed.

    A model that is not held to the schema may leave that level out, or write "Task Quality".
    """
    if not isinstance(given, dict) or not isinstance(nested := given.get("scores", {}), dict):
        return given
    names = {one.name: one.name for one in prompt.criteria}
    names.setdefault("score", next(iter(names)) if len(names) == 1 else OVERALL)
    named = [(schema_name(key), value) for key, value in (nested or given).items()]
    scores = _without_repeats([(names[key], value) for key, value in named if key in names])
    return given | {"scores": scores}


def read_form(text: str, prompt: JudgePrompt) -> str:
    """Give what stands in a reply's one instance of the judge prompt's form."""
    form = prompt.score_form or ""
    found = score_forms.matches(form, text, is_pairwise=prompt.is_pairwise)
    if len(found) != 1:
        times = f"{len(found)} scores" if found else "no score"
        raise InvalidAnswer(f"it has {times} in the form {score_forms.shown(form)}, and needs one")
    reasoning = (text[: found[0].start()] + text[found[0].end() :]).strip()
    if len(reasoning) > (prompt.reasoning_limit or len(reasoning)):
        raise InvalidAnswer(f"its reasoning is over {prompt.reasoning_limit} characters")
    return found[0]["score"]


def _from_prose(text: str, prompt: JudgePrompt) -> JudgeAnswer:
    score, (criterion, scale) = read_form(text, prompt), only_criterion(prompt)
    # A fraction is kept, since other people's judge prompts get such scores as [[8.5]].
    if not (re.fullmatch(r"[-+]?\d+(\.\d+)?", score) and scale.low <= float(score) <= scale.high):
        raise InvalidAnswer(f"the score is not one number from {scale.low} to {scale.high}")
    return JudgeAnswer(text, None, {criterion: float(score)})


def parse(reply: str, prompt: JudgePrompt) -> JudgeAnswer:
    if prompt.score_form:
        return _from_prose(reply.strip(), prompt)
    arranged = partial(_as_asked, prompt=prompt) if prompt.criteria else None
    found = read_json(reply, _reply_model(prompt), arranged)
    scores = found["scores"] if prompt.criteria else {OVERALL: found["score"]}
    return JudgeAnswer(found["reasoning"], found["failure_mode"], scores)


def read_json(
    reply: str, model: type[BaseModel], arranged: Callable[[Any], Any] | None = None
) -> dict[str, Any]:
    """Read a reply that is one JSON object, bare or in a code fence."""
    text = reply.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    try:
        given = json.loads(text, object_pairs_hook=_without_repeats)
        if arranged:
            text = json.dumps(arranged(given))
        return model.model_validate_json(text).model_dump(by_alias=True)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, item['loc'])) or 'the reply'}: {item['msg']}"
            for item in error.errors()
        )
        raise InvalidAnswer("; ".join(problems)) from error
    except (ValueError, RecursionError) as error:
        raise InvalidAnswer("it is not JSON" if text else "it is empty") from error
