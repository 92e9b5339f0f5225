"""Language codes, names and scripts, from `data/locales/languages.toml`."""

import re
import tomllib
from functools import cache
from typing import Any

from vbench.resources import DATA
from vbench.text.names import squashed


@cache
def _languages() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATA / "locales" / "languages.toml").read_text(encoding="utf-8"))


@cache
def _codes() -> dict[str, str]:
    return {
        squashed(name): code
        for code, language in _languages().items()
        for name in (code, language["name"], *language.get("aliases", ()))
    }


def language_code(name: str) -> str:
    """The ISO 639-1 code for `Kannada`, `kan` or `kn-IN`. Other names stay, in lower case."""
    first_part = re.split(r"[-_ (,;/]", name.strip())[0]
    return _codes().get(squashed(name)) or _codes().get(squashed(first_part)) or name.casefold()


def is_language(name: str) -> bool:
    return language_code(name) in _languages() and len(name.split()) <= 3 and len(name) > 3


def language_codes() -> list[str]:
    return list(_languages())


def language_name(code: str) -> str:
    return str(_languages().get(code, {}).get("name", code))


def native_scripts(code: str) -> tuple[str, ...]:
    return tuple(_languages().get(code, {}).get("scripts", ()))


def phrases(kind: str) -> list[str]:
    """Every language's phrases of one kind, such as `refusals`."""
    return [phrase for language in _languages().values() for phrase in language.get(kind, ())]
