"""Paths into nested values, such as `choices.0.turns.0`."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from vbench.text.names import folded

MISSING: Any = object()
EACH = "*"
_INDEX = re.compile(r"-?[0-9]{1,9}")
_BRACKETED = re.compile(r"\[(-?[0-9]+|\*)\]")
_OPENS_A_VALUE = re.compile(r"""\s*(?:\{\s*["']|\[\s*(?:[\]"'{\[\d-]|null\b))""")
_BETWEEN_OBJECTS = re.compile(r"\}\r?\n *\{")  # in a string, a line break would be escaped
_UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_ITEMS_SPELT_OUT = 4
_KEYS_LISTED = 50


def dotted(path: str) -> str:
    """Write `choices[0].text` as `choices.0.text`."""
    return _BRACKETED.sub(r".\1", path.strip()).removeprefix("$").removeprefix(".")


def _as_python_prints(text: str) -> Any:
    """An array of objects, as a data set saved by pandas has, has line breaks for its commas."""
    return ast.literal_eval(_BETWEEN_OBJECTS.sub("}, {", text))


def structured(cell: Any) -> Any:
    """The list or object that a cell spells out, as JSON or as pandas writes it; else the cell."""
    if isinstance(cell, str) and _OPENS_A_VALUE.match(cell):
        for parse in (json.loads, _as_python_prints):
            with suppress(*_UNPARSABLE):
                return value if isinstance(value := parse(cell.strip()), dict | list) else cell
    return cell


def first_key(keys: Collection[Any], path: str) -> tuple[str, str] | None:
    """Split a path into the key that it starts with and the rest. A key may hold dots."""
    steps = path.split(".")
    splits = [(".".join(steps[:at]), ".".join(steps[at:])) for at in range(len(steps), 0, -1)]
    if exact := next((split for split in splits if split[0] in keys), None):
        return exact
    spelt = {folded(key): key for key in keys if isinstance(key, str)}
    return next(((spelt[folded(key)], rest) for key, rest in splits if folded(key) in spelt), None)


def item(values: list[Any], step: str) -> Any:
    """The item that a step numbers: 0 is the first and -1 the last."""
    is_there = is_index(step) and -len(values) <= int(step) < len(values)
    return values[int(step)] if is_there else MISSING


def is_index(step: str) -> bool:
    return bool(_INDEX.fullmatch(step))


def value_at(value: Any, path: str) -> Any:
    """Follow a path, or return `MISSING`. A `*` gives a list, of what each item of a list has."""
    if not path:
        return value
    value = structured(value)
    if isinstance(value, dict) and (found := first_key(value, path)):
        return value_at(value[found[0]], found[1])
    if not isinstance(value, list):
        return MISSING
    step, _, rest = path.partition(".")
    if step != EACH:
        return value_at(item(value, step), rest)
    each = [value_at(one, rest) for one in value]
    is_there = any(one is not MISSING for one in each)
    return [None if one is MISSING else one for one in each] if is_there else MISSING


def is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """List the values inside one, with their paths. A list of numbers is one value.

    A long list of objects stands for all its items, with `*`.
    """
    if isinstance(value, dict) and value:
        for key, inner in islice(value.items(), _KEYS_LISTED):
            yield from leaves(inner, f"{path}.{key}")
    elif not isinstance(value, list) or not any(isinstance(v, str | dict | list) for v in value):
        yield path, value
    elif len(value) <= _ITEMS_SPELT_OUT:
        for at, inner in enumerate(value):
            yield from leaves(inner, f"{path}.{at}")
    elif isinstance(value[0], dict):
        yield from leaves(value[0], f"{path}.{EACH}")
    else:
        yield path, value


def reaches(path: str, leaf: str) -> bool:
    """Whether a path reads a leaf, in whole or in part."""
    steps = zip(folded(path).split("."), folded(leaf).split("."), strict=False)
    return all(step in (EACH, other) for step, other in steps)
