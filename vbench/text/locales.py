"""Locales and their regions, from `data/locales/<code>/locale.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache

from vbench.domain.errors import VbenchError, listing, quoted
from vbench.resources import DATA
from vbench.text.names import squashed

_FOLDER = DATA / "locales"


@dataclass(frozen=True, slots=True)
class Locale:
    code: str
    name: str
    hindustani: str  # what romanised Hindi or Urdu is taken for: the two read alike
    regions: dict[str, str]  # squashed spelling → name

    def knows(self, name: str) -> bool:
        return squashed(name) in self.regions

    def region(self, name: str) -> str:
        """The usual name of a state or province. Others stay as they are."""
        return self.regions.get(squashed(name), name)


def locale_codes() -> list[str]:
    return sorted(path.parent.name for path in _FOLDER.glob("*/locale.toml"))


@cache
def load_locale(code: str) -> Locale:
    if code not in locale_codes():
        raise VbenchError(
            f"There is no locale {quoted(code)}", f"Use one of: {listing(locale_codes())}."
        )
    content = tomllib.loads((_FOLDER / code / "locale.toml").read_text(encoding="utf-8"))
    regions = {
        squashed(spelling): name
        for name, aliases in content["regions"].items()
        for spelling in (name, *aliases)
    }
    return Locale(code, content["name"], content.get("hindustani", "hi"), regions)
