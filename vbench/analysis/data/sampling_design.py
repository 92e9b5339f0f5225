"""The chance that each generation had of being rated, over all rounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.data.cells import Cells
from vbench.stats.clusters import Floats, Ints

MOST_UNREACHED = 0.1  # of a model's generations, for its ratings to speak for all of them
_TOO_MANY_TO_MISS = 5  # expected ratings; a random sample has none once in 150 times


@dataclass(frozen=True, eq=False)
class Design:
    """All of a study's rounds, and what they drew to be rated on one criterion."""

    rounds: list[Any]
    items: pd.DataFrame  # by generation id: `round_id`, `stratum`, `wanted`

    def is_targeted(self, ratings: pd.DataFrame) -> bool:
        """Whether any of these ratings was drawn by a round that was to settle a question."""
        if not (targeted := [one.id for one in self.rounds if _target(one)]):
            return False
        drawn = self.items.index[self.items["round_id"].isin(targeted)]
        return bool(ratings["generation_id"].isin(drawn).any())

    def chances(self, cells: Cells, ratings: pd.DataFrame, *, as_drawn: bool = False) -> Floats:
        """Work out each generation's chance of having been rated.

        Within a round and bucket, or a targeted round's tier, all that was not yet drawn has the
        same chance. Raters take a round in random order, so the part that they have done is a
        smaller round of the same kind, and that is what counts. `as_drawn` counts whole rounds.
        """
        items, buckets = self.items, cells.generations["bucket"].cat
        names = buckets.categories.append(pd.Index(items["stratum"], dtype="str")).unique()
        strata = np.array(buckets.codes, np.int64)
        strata[cells.rows_of(items.index)] = names.get_indexer(pd.Index(items["stratum"]))
        outside = ratings[~ratings["generation_id"].isin(items.index)]
        missed = 1 - _imported_chances(cells, outside, strata, len(names))
        done = pd.Series(items.index.isin(ratings["generation_id"]), items.index)
        ids, undrawn = cells.generations.index, missed.copy()
        for one in self.rounds:
            if not (own := items["round_id"] == one.id).any():  # it asked for other criteria
                continue
            if target := _target(one):
                drawn = np.full(len(ids), float(target["floor"]))
                for tier in target["tiers"]:
                    drawn[ids.isin(tier["generations"])] = tier["chance"]
                rated = drawn * done[own].mean()
            else:
                chances = pd.Series(one.chances, dtype=float)
                parts = chances, chances * done[own].groupby(items.loc[own, "stratum"]).mean()
                drawn, rated = (x.reindex(names).fillna(0).to_numpy()[strata] for x in parts)
            reached = ids <= one.last_generation if one.among is None else ids.isin(one.among)
            # What an earlier round drew is out of this one's reach, even while it is not rated.
            free = np.divide(undrawn, missed, out=np.zeros(len(ids)), where=missed > 0)
            missed *= 1 - rated * reached * free
            undrawn *= 1 - drawn * reached
        return 1 - (undrawn if as_drawn else missed)


def _target(one: Any) -> dict[str, Any] | None:
    """A round has either chances by bucket or a target."""
    return None if one.chances else one.target


def _imported_chances(cells: Cells, ratings: pd.DataFrame, strata: Ints, kinds: int) -> Floats:
    """Work out the chances behind imported ratings, as a round before the first.

    Stated probabilities are taken to hold for their model and bucket. A bucket with no rating
    gets its model's lowest, unless it could then hardly have been missed. Ratings without a
    probability are taken to be random within their model.
    """
    stated = ratings.groupby("generation_id")["inclusion_probability"].mean()
    rows, given = cells.rows_of(stated.index), stated.to_numpy(np.float64)
    order = np.argsort(rows)  # so that the sums do not depend on the order of import
    rows, given = rows[order], given[order]
    has_chance, shape = ~np.isnan(given), (len(cells.models), kinds)
    model = cells.model.astype(np.int64)[cells.of_generation]
    group = model * kinds + strata

    def by_group(groups: Ints, weights: Floats | None = None) -> Floats:
        return np.bincount(groups, weights, shape[0] * kinds).reshape(shape).astype(np.float64)

    sizes, seen = by_group(group), by_group(group[rows[has_chance]])
    lowest = np.full(shape[0], np.inf)
    np.minimum.at(lowest, model[rows[has_chance]], given[has_chance])
    lowest = np.where(np.isinf(lowest), 0, lowest)[:, None]
    stand_for = by_group(group[rows[has_chance]], 1 / given[has_chance])
    usual = np.where(
        seen > 0, seen / np.maximum(stand_for, 1), lowest * (lowest * sizes < _TOO_MANY_TO_MISS)
    )
    chance = usual.ravel()[group]
    chance[rows[has_chance]] = given[has_chance]
    undesigned = by_group(group[rows[~has_chance]]).sum(axis=1) / sizes.sum(axis=1)
    return np.asarray(1 - (1 - chance) * (1 - undesigned[model]))
