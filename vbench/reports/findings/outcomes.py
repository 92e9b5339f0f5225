"""What a search for findings goes through, and what comes of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vbench.analysis.data import StudyData
from vbench.domain.display import REAL_NAMES, Display
from vbench.domain.schema import Scale
from vbench.reports.findings.profiles import Profiles
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.means import Estimate, clustered_mean
from vbench.stats.slice_search.scores import Scores
from vbench.stats.slice_search.selection import Search, Shortfall

KINDS = WEAK_MODEL, HARD_SLICE, JUDGE_ERROR = ("weak_model", "hard_slice", "judge_error")
# What a size measures. Accuracy and a mismatch of pass or fail are shares, and the others points.
SCORE, ACCURACY, DISTANCE, MISMATCH = "score", "accuracy", "distance", "pass_mismatch"
SHARES = (ACCURACY, MISMATCH)
_LEAST_EFFECT = 0.02  # of the scale; in a large study smaller ones are certain, and of no use


@dataclass(frozen=True, eq=False)
class Measurements:
    """A value for some cells, or for some generations of them."""

    data: StudyData
    cells: Ints
    values: Floats
    weights: Floats
    bounds: tuple[float, float]

    def taking(self, rows: Ints | NDArray[np.bool_]) -> "Measurements":
        return replace(
            self, cells=self.cells[rows], values=self.values[rows], weights=self.weights[rows]
        )

    @cached_property
    def prompts(self) -> Ints:
        return self.data.cells.cluster[self.cells]

    @cached_property
    def models(self) -> Ints:
        return np.asarray(self.data.cells.model[self.cells], np.int64)

    @property
    def mean(self) -> Estimate:
        families = self.data.cells.family[self.cells]
        return clustered_mean(self.values, self.weights, families, self.bounds)

    @property
    def least_effect(self) -> float:
        return _LEAST_EFFECT * (self.bounds[1] - self.bounds[0])

    def scores(self, series: Ints, blocks: Ints, profiles: Ints) -> Scores:
        clusterings = [self.data.cells.family[self.cells]]
        if (people := self.data.derived(_people)) is not None:
            clusterings.append(people[self.prompts])
        return Scores(self.values, self.weights, series, blocks, profiles, tuple(clusterings))


def _people(data: StudyData) -> Ints | None:
    """Number each prompt's participant. A prompt without one stands alone."""
    known = data.cells.prompts.participants
    if (known < 0).all():
        return None
    return np.where(known < 0, known.max() + np.cumsum(known < 0), known)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    kind: str
    measure: str
    model: str | None
    where: dict[str, str]
    rival: dict[str, str] | None
    size: Shortfall  # for a judge's error it is an excess, with the signs turned
    n: int  # prompts
    guessed: float  # the share of them whose bucket is a guess, if the bucket matters
    inside: float  # the plain means
    elsewhere: float
    scale: Scale  # with `display`, for putting it into words
    display: Display = REAL_NAMES
    bias: float | None = None  # of the judge over people, in the slice
    leniency: float = 0  # from −1 if all its errors are too harsh, to 1 if all are too lenient
    n_versions: int | None = None  # of the judge


def finding_of(
    kind: str,
    measure: str,
    size: Shortfall,
    profiles: Profiles,
    own: Measurements,
    is_in: NDArray[np.bool_],
) -> Finding:
    sums, totals = (np.bincount(is_in, one, 2) for one in (own.weights * own.values, own.weights))
    where, prompts = profiles.where(size.slice), Clusters(own.prompts[is_in]).names
    is_guessed = own.data.cells.prompts.has_guessed_bucket
    return Finding(
        kind=kind,
        measure=measure,
        model=own.data.cells.models[size.series] if kind == WEAK_MODEL else where.get("model"),
        where=where,
        rival=None if size.rival is None else profiles.where(size.rival),
        size=size,
        n=len(prompts),
        guessed=float(is_guessed[prompts].mean()) if "bucket" in where else 0,
        inside=float(sums[1] / totals[1]),
        elsewhere=float(sums[0] / totals[0]),
        scale=own.data.criterion.scale,
    )


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one search found, and how much it could see."""

    found: list[Finding] = field(default_factory=list)
    n_slices: int = 0
    # The effect that it would mostly find on a middling slice, and that slice's size.
    detectable: tuple[float, int] | None = None
    widest: float = 0  # the largest effect that there could be
    is_constant: bool = False
    is_cut_short: bool = False
    lacks_pairs: bool = False


def outcome_of(
    search: Search, searched: Measurements, found: list[Finding], *, with_power: bool
) -> Outcome:
    """Sum a search up. Its power takes more tests, so ask for it only if it may be shown."""
    return Outcome(
        found,
        n_slices=int(search.is_tested.any(axis=1).sum()),
        detectable=search.detectable() if with_power else None,
        widest=searched.bounds[1] - searched.bounds[0],
        is_constant=search.is_constant,
        is_cut_short=search.is_cut_short,
        lacks_pairs=search.slices.lacks_pairs,
    )
