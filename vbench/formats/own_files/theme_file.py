"""A study's list of themes as a TOML file, to edit and read back."""

import json
from collections.abc import Sequence

from vbench.domain.arguments import as_list
from vbench.domain.errors import InputError, Origin, quoted
from vbench.domain.themes import Theme, ThemeDraft
from vbench.text.decoding import decode, parse_toml

_KEYS = ("name", "description", "was")
_HEADING = """\
# Machine-made themes. Edit this list, and store it with `vbench themes edit --file`.
# A theme takes the failures of those that it `was`, so name two there to merge them.
# A theme that you leave out is removed."""
_EXAMPLE = 'Write [[theme]] above each theme, and under it name = "…".'


def theme_file(listed: Sequence[Theme]) -> str:
    def entry(one: Theme) -> str:
        values = (
            json.dumps(x, ensure_ascii=False) for x in (one.name, one.description, [one.name])
        )
        return "\n".join(["[[theme]]", *map(" = ".join, zip(_KEYS, values, strict=True))])

    return "\n\n".join([_HEADING, *map(entry, listed)]) + "\n"


def read_theme_file(content: bytes, name: str) -> list[ThemeDraft]:
    origin = Origin(name)
    given = parse_toml(decode(content, name), origin)
    if set(given) != {"theme"} or not isinstance(given["theme"], list):
        raise InputError(origin, "it is not a list of themes", _EXAMPLE)
    drafts = []
    for at, entry in enumerate(given["theme"], 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
            raise InputError(origin, f"theme {at} has no name", _EXAMPLE)
        if unknown := sorted(entry.keys() - set(_KEYS)):
            cause = f"theme {at} has the key {quoted(unknown[0])}"
            raise InputError(origin, cause, "Use only name, description and was.")
        if not isinstance(entry.get("description", ""), str):
            raise InputError(origin, f"the description of theme {at} is not text", "Quote it.")
        was = tuple(map(str, as_list(entry.get("was"))))
        drafts.append(ThemeDraft(entry["name"], entry.get("description"), was))
    return drafts
