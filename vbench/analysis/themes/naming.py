"""Naming a group of failures by what code sees in it, and by its telling words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vbench.analysis.themes.evidence import SEEN, SIGNS, Evidence
from vbench.analysis.themes.vocabulary import LEAST_PROMPTS, Vocabulary
from vbench.domain.themes import Theme
from vbench.text.comment_terms import NOT

_LONGEST_NAME, _IN_A_NAME, _IN_A_DESCRIPTION = 44, 3, 8
_NO_WORDS = (
    "Their comments are alike, but no word that sets them apart is common enough to show. Read "
    "its cases, and name it."
)
_LEAST_COVER = 0.15  # of a group's failures, for a word to describe it


def telling_words(
    vocabulary: Vocabulary, sample: Sequence[Evidence], counts: Any, members: Any
) -> list[str]:
    """List the terms that set a group apart. Each was used of several people's prompts."""
    has = counts[:, vocabulary.telling].sign().tocsc()
    others = ~members & (has.getnnz(axis=1) > 0)
    inside, outside = (
        has.T @ rows.astype(float) / max(1, rows.sum()) for rows in (members, others)
    )
    worth = (inside - outside) * inside / np.maximum(inside + outside, 1e-12)
    worth *= np.sqrt(vocabulary.weights)
    stems = [vocabulary.stems[at].removeprefix(NOT).split() for at in vocabulary.telling]
    # A pair says more than a word, unless half of it is only a small word of some language.
    alone = {parts[0] for parts in stems if len(parts) == 1}
    worth *= [1 if len(parts) == 1 else 1.25 if alone.issuperset(parts) else 0.9 for parts in stems]
    authors = np.array([one.author for one in sample], object)
    least, found, seen = min(LEAST_PROMPTS, len(set(authors))), list[str](), set[str]()
    for at in np.argsort(-worth, kind="stable"):
        if worth[at] <= 0 or len(found) == _IN_A_DESCRIPTION:
            break
        is_common = inside[at] >= _LEAST_COVER and len(set(authors[has[:, at].indices])) >= least
        if is_common and inside[at] > 1.5 * outside[at] and seen.isdisjoint(stems[at]):
            found.append(vocabulary.forms[vocabulary.telling[at]])
            seen.update(stems[at])
    return found


def named(words: list[str], sign: str | None = None, share: float = 0) -> Theme:
    """Name a group by its words, and by any sign that code sees in a `share` of its members."""
    opening = f"{SIGNS[sign]}: " if sign and share >= 0.5 else ""
    shown = words[: _IN_A_NAME - bool(opening)]
    while len(shown) > 1 and len(opening + ", ".join(shown)) > _LONGEST_NAME:
        shown.pop()
    name = (opening + ", ".join(shown)).removesuffix(": ")
    sentences = [f"Comments say: {', '.join(words)}."] if words else []
    if sign:
        how_many = "all" if share == 1 else "most" if share > 0.5 else "some"
        sentences.append(f"In {how_many} of them, code sees that {SEEN[sign]}.")
    if not name:
        name = "Similar comments, unnamed"
        sentences.insert(0, _NO_WORDS)
    return Theme(name[:1].upper() + name[1:], " ".join(sentences), bool(words), bool(words))


def named_by_sign(sign: str, *, is_rest: bool) -> Theme:
    """Name a group of one sign. If other themes have that too, its size must not pass for all."""
    seen = f"Code sees that {SEEN[sign]}."
    if is_rest:
        more = "Other themes also have such failures, and these are the rest."
        return Theme(f"{SIGNS[sign]} (in no other theme)", f"{seen} {more}")
    return Theme(SIGNS[sign], seen)
