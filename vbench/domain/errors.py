"""Expected errors. Each names its cause and its fix, and is shown without a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass


class VbenchError(Exception):
    """Something the user can put right."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}. {self.fix}"


@dataclass(frozen=True, slots=True)
class Origin:
    """A place in a user's file. Rows count from 1, as in a spreadsheet."""

    file: str
    row: int | None = None

    def __str__(self) -> str:
        return self.file if self.row is None else f"{self.file}, row {self.row}"


class InputError(VbenchError):
    """A file, or one row of it, that cannot be imported."""

    def __init__(self, origin: Origin, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.origin = origin

    def __str__(self) -> str:
        return f"{self.origin}: {super().__str__()}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = list(names)
    if len(shown) > most + 1:
        return f"{', '.join(shown[:most])} and {len(shown) - most} more"
    return ", ".join(shown)


def quoted(value: object, most: int = 60) -> str:
    """A user's value for a message, on one line."""
    text = " ".join(str(value).split())
    return f"'{text[:most]}…'" if len(text) > most else f"'{text}'"
