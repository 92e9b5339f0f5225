"""A study's themes in memory, and the slice field that they make."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data.cells import Cells
from vbench.analysis.data.fields import Field
from vbench.domain.themes import NO_THEME, UNSORTED, Theme, ThemeSet
from vbench.store.database import Connection
from vbench.store.results import themes


@dataclass(frozen=True, eq=False)
class Themes:
    made: ThemeSet
    listed: list[Theme]
    # Each sorted failure: its `generation_id`, its `theme_id` or NaN, its `likeness` to the rest
    # of its theme, the `model` that sorted it, and the `edition` of the list that it was sorted by.
    members: pd.DataFrame = field(repr=False)
    is_stored: bool = True

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.listed]

    @property
    def sorters(self) -> list[str]:
        """The models that sorted any of its failures."""
        return sorted(self.members["model"].dropna().unique())

    def places(self, cells: Cells) -> NDArray[np.int8]:
        """Give each generation's place in `listed`; after those come unsorted, and never sorted."""
        ids = pd.Index([one.id for one in self.listed], float)
        own = ids.get_indexer(pd.Index(self.members["theme_id"]))
        found = np.full(len(cells.generations), len(self.listed) + 1, np.int8)
        found[cells.rows_of(self.members["generation_id"])] = np.where(
            own < 0, len(self.listed), own
        )
        return found

    def as_field(self, cells: Cells) -> Field:
        names = pd.Index([*self.names, UNSORTED, NO_THEME], dtype="str")
        return Field("generation", pd.Categorical.from_codes(self.places(cells), names), True)


def current_themes(connection: Connection, study_id: int, known: Themes | None) -> Themes | None:
    """Read the study's themes, if it has any, unless they are the `known` ones."""
    if (made := themes.theme_set(connection, study_id)) is None:
        return None
    if known and known.made == made:
        return known
    return Themes(made, themes.themes(connection, study_id), themes.members(connection, study_id))
