"""What changed between two texts."""

import re
from difflib import SequenceMatcher

_ALIKE = 0.6


def differences(old: str, new: str) -> list[tuple[str, str]]:
    """Both texts merged, as (`same`, `removed` or `added`; text) pieces.

    Lines that were only touched up are compared word by word; rewritten ones are shown whole.
    """
    before, after = (f"{text}\n".splitlines(keepends=True) for text in (old, new))
    pieces = []
    for change, removed, added in _changes(before, after):
        was, now = (re.findall(r"\S+[ \t]*|\s", text) for text in (removed, added))
        alike = change == "replace" and SequenceMatcher(None, was, now).ratio() > _ALIKE
        for kind, gone, come in _changes(was, now) if alike else [(change, removed, added)]:
            pieces += [("same", gone)] if kind == "equal" else [("removed", gone), ("added", come)]
    return [(kind, text) for kind, text in pieces if text]


def _changes(before: list[str], after: list[str]) -> list[tuple[str, str, str]]:
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    return [
        (change, "".join(before[a_from:a_to]), "".join(after[b_from:b_to]))
        for change, a_from, a_to, b_from, b_to in matcher.get_opcodes()
    ]
