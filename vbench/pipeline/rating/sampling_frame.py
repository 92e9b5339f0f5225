"""What a round of rating can draw, and how each bucket stands on the round's criteria."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.data.cells import codes
from vbench.analysis.data.sampling_design import MOST_UNREACHED
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import Scale
from vbench.domain.study import Filters
from vbench.stats.clusters import Clusters, Floats, Ints

_PRIOR_RATINGS = 10  # a bucket's own spread outweighs the study's only after this many
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Coverage:
    """How far earlier rounds and imported ratings reach on one criterion."""

    taken: Mask  # for each generation, whether it is drawn or rated
    chance: Floats  # the chance that it had of that
    spread: "pd.Series[float]"  # by bucket
    scale: Scale


@dataclass(frozen=True, eq=False)
class SamplingFrame:
    criteria: dict[str, Coverage]
    least_rated: str  # the criterion whose `have` and `spread` are in `buckets`
    readable: Ints  # the places of the generations that pass the filters and have their text
    eligible: Ints  # those of them that can be drawn
    among: pd.Index | None  # the ids that the filters keep, unless they keep all
    buckets: pd.DataFrame  # `size`, `have`, `serving`, `room`, `spread`, `joint_spread`
    prompts: int  # how many can be rated


def sampling_frame(data: StudyData, names: tuple[str, ...], filters: Filters) -> SamplingFrame:
    """Find what can be drawn: all that passes the filters and lacks any one of the criteria."""
    frame = data.generations
    cluster, bucket = frame["cluster"].to_numpy(), codes(frame["bucket"])
    kept = np.zeros(len(frame), dtype=bool)
    view = View(data, filters, None)
    view.refuse_hand_picked("A round of rating")
    kept[view.rows] = True
    readable = kept & frame["has_output"].to_numpy() & data.prompts["has_text"].to_numpy()[cluster]
    criteria = {name: _coverage(data, name) for name in names}
    eligible = readable & ~np.logical_and.reduce([one.taken for one in criteria.values()])
    if not eligible.any():
        raise _nothing_to_draw(data, kept, readable)

    def count(rows: Mask) -> "pd.Series[int]":
        every = data.values["bucket"]
        return pd.Series(np.bincount(bucket[rows & kept], minlength=len(every)), every)

    least_rated = min(names, key=lambda name: int((criteria[name].taken & kept).sum()))
    least, size = criteria[least_rated], count(kept)
    have, unreached = count(least.taken), count(readable & ~least.taken & (least.chance == 0))
    buckets = pd.DataFrame({"size": size, "have": have, "room": count(eligible)}).assign(
        # Ratings of some of a bucket's models do not serve the others.
        serving=have.mask(unreached / size > MOST_UNREACHED, 0),
        spread=least.spread,
        joint_spread=_joint_spread(list(criteria.values())),
    )
    return SamplingFrame(
        criteria=criteria,
        least_rated=least_rated,
        readable=np.flatnonzero(readable),
        eligible=np.flatnonzero(eligible),
        among=None if kept.all() else frame.index[kept],
        buckets=buckets[size > 0],
        prompts=len(Clusters(cluster[readable])),
    )


def _nothing_to_draw(data: StudyData, kept: Mask, readable: Mask) -> VbenchError:
    name, fix = quoted(data.study.name), "Generate or import some with their text."
    if not len(kept):
        return VbenchError(f"The study {name} has no generations", fix)
    if not kept.any():
        return VbenchError(f"No generation of {name} passes the filters", "Widen them.")
    those = f"The generations of {name}{'' if kept.all() else ' that pass the filters'}"
    if readable.any():
        return VbenchError(f"{those} are all drawn or rated", fix)
    return VbenchError(f"{those} lack the text of a prompt or output", fix)


def _coverage(data: StudyData, criterion: str) -> Coverage:
    own = on_criterion(data, criterion)
    if not own.generations.index.equals(data.generations.index):
        raise VbenchError("The study changed while the round was planned", "Plan it again.")
    taken = np.zeros(len(own.generations), dtype=bool)
    taken[own.rated_rows] = True
    taken[own.cells.rows_of(own.design.items.index)] = True
    chance = own.design.chances(own.cells, own.ratings, as_drawn=True)
    return Coverage(taken, chance, _spreads(own), own.criterion.scale)


def _spreads(data: StudyData) -> "pd.Series[float]":
    """Estimate each bucket's spread of the judge's error, or else of people's scores."""
    view, buckets = View(data, Filters(), data.default_judge), data.values["bucket"]
    frame = view.columns("bucket", "human_score", "judge_score", rows=data.rated_rows)
    errors = frame["human_score"] - frame["judge_score"]
    errors = errors if errors.count() > 1 else frame["human_score"]
    own = errors.groupby(frame["bucket"]).agg(["var", "count"]).reindex(buckets).fillna(0)
    weight = (own["count"] - 1).clip(lower=0)
    pooled = _PRIOR_RATINGS * errors.var()
    return pd.Series((weight * own["var"] + pooled) / (weight + _PRIOR_RATINGS), dtype=float) ** 0.5


def _joint_spread(criteria: list[Coverage]) -> "pd.Series[float]":
    """Average the variances that are known, each as if it were on the first criterion's scale."""
    steps = [one.scale.high - one.scale.low for one in criteria]
    rescaled = (one.spread * (steps[0] / own) for one, own in zip(criteria, steps, strict=True))
    return (pd.concat(rescaled, axis=1) ** 2).mean(axis=1) ** 0.5
