"""The kinds of argument that the API's methods share."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

File = str | os.PathLike[str]
Values = str | Iterable[str]
Where = Mapping[str, Any] | Values | None


def flags_of(arguments: Mapping[str, Any], *others: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("self", *others)}
