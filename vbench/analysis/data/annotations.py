"""A study's tags and stars in memory, and the two slice fields that they make."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property

from vbench.analysis.data.cells import Cells
from vbench.analysis.data.fields import Field, post_hoc_field
from vbench.domain.annotations import STAR, TAG, UNTAGGED, field_name
from vbench.store import annotations
from vbench.store.database import Connection

Marks = dict[int, tuple[str, ...]]  # a field's values, by the id of each generation that has any
STARRED = "starred"
YES, NO = "yes", "no"


@dataclass(frozen=True, eq=False)
class Annotations:
    revision: str | None = None
    ids: frozenset[int] = frozenset()  # of the generations with any annotation
    tags: Marks = field(default_factory=dict)
    stars: Marks = field(default_factory=dict)

    @cached_property
    def tag_names(self) -> list[str]:
        """The tags in use, commonest first."""
        counts = Counter(name for own in self.tags.values() for name in own)
        return [name for name, _ in counts.most_common()]

    def marks(self, taken: Container[str]) -> dict[str, tuple[Marks, str]]:
        """Give each field that is in use its values, and the value of all other generations."""
        every = {TAG: (self.tags, UNTAGGED), STARRED: (self.stars, NO)}
        return {field_name(name, taken): one for name, one in every.items() if one[0]}

    def fields(self, cells: Cells, taken: Container[str]) -> dict[str, Field]:
        return {name: post_hoc_field(cells, *one) for name, one in self.marks(taken).items()}


def current_annotations(connection: Connection, study_id: int, known: Annotations) -> Annotations:
    """Read the study's annotations, unless they are the `known` ones."""
    if (revision := annotations.revision(connection, study_id)) == known.revision:
        return known
    rows, tags = annotations.standing(connection, study_id), defaultdict(list)
    for row in rows:
        if row.kind == TAG:
            tags[row.generation_id].append(row.text)
    return Annotations(
        revision=revision,
        ids=frozenset(row.generation_id for row in rows),
        tags={at: tuple(own) for at, own in tags.items()},
        stars={row.generation_id: (YES,) for row in rows if row.kind == STAR},
    )
