"""The places in a judge prompt, such as `{output}`, that are filled in for each case."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import regex

from vbench.domain.errors import VbenchError, listing
from vbench.domain.vocabulary import PLACEABLE_FIELDS

_CONTEXT = ("reference", "rubric", "history", "system_prompt", "task")
ABSENT = "(none)"
# One name in braces, or in two pairs as other tools have it. JSON and \boxed{x} are only text.
_NAME = r"(?P<name>[\p{L}_]\w*)"
_PLACEHOLDER = regex.compile(
    rf"(?<!\\[a-zA-Z]+(?:\{{[^{{}}]*\}})*)(?:\{{\{{ *{_NAME} *\}}\}}|\{{{_NAME}\}})"
)
# What other people's judge prompts call the parts.
_ALSO_CALLED = {
    "prompt": "question|input|instruction|query",
    "reference": "ref|expect|gold|ground",
    "output_a": "_(a|1)$",
    "output_b": "_(b|2)$",
    "output": "answer|response|output|completion|submission",
    "rubric": "rubric|criteri",
}


@lru_cache(256)
def names_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(found["name"] for found in _PLACEHOLDER.finditer(text)))


def filled(text: str, values: Mapping[str, str]) -> str:
    """Fill the placeholders in one pass, so that braces in a value stay as they are."""
    return _PLACEHOLDER.sub(lambda found: values.get(found["name"], ABSENT), text)


def known_names(own_fields: Collection[str], *, is_pairwise: bool) -> list[str]:
    outputs = ("output_a", "output_b") if is_pairwise else ("output",)
    return ["prompt", *outputs, *_CONTEXT, *PLACEABLE_FIELDS, *own_fields]


def require_known(text: str, own_fields: Collection[str], *, is_pairwise: bool) -> None:
    known = known_names(own_fields, is_pairwise=is_pairwise)
    if not (unknown := [name for name in names_in(text) if name not in known]):
        return
    name = unknown[0]
    meant = (
        one
        for one in _ALSO_CALLED
        if one in known and regex.search(_ALSO_CALLED[one], name.lower())
    )
    if name in ("output_a", "output_b"):
        fix = "If it compares two outputs, save it with --pairwise. The known ones are"
    elif likely := name.lower() if name.lower() in known else next(meant, None):
        fix = f"Did you mean {{{likely}}}? The known ones are"
    else:
        fix = "To keep it as text, write it without braces. The known ones are"
    raise VbenchError(
        f"The judge instructions have the unknown placeholder {{{name}}}",
        f"{fix}: {listing((f'{{{one}}}' for one in known), 30)}.",
    )
