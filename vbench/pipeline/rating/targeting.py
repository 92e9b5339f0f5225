"""Planning a round that is drawn to settle one question, and saying how large it must be."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData
from vbench.domain.errors import VbenchError
from vbench.pipeline.rating import rounds
from vbench.pipeline.rating.questions import Question
from vbench.pipeline.rating.rounds import RoundRequest
from vbench.pipeline.rating.sampling_frame import SamplingFrame, sampling_frame
from vbench.stats import sampling
from vbench.stats.clusters import Floats, Ints
from vbench.text.labels import counted, filters_in_words, money

_FIRST_RATINGS = 100  # enough to estimate how many more a question needs
_MOST_UNASKED = 1000  # generations; a larger round needs a budget
_STEP = 10  # a forecast is no finer than this


class Forecast:
    """How many more ratings a question needs, if raters score these criteria or the usual ones.

    Generations with the same gap make a tier, and have the same chance.
    """

    def __init__(self, question: Question, criteria: Sequence[str] = ()) -> None:
        view = question.view
        self.question = question
        self.data: StudyData = view.data.undivided or view.data
        own = self.data.criterion.name
        named = [view.settings.criterion(name).name for name in criteria]
        asked = {own, *(named or rounds.usual_criteria(self.data))}
        names = tuple(name for name in view.settings.all_criteria if name in asked)
        self.frame: SamplingFrame = self.data.derived(sampling_frame, names, view.filters)
        readable, self._coverage = self.frame.readable, self.frame.criteria[own]
        gaps, tiers = np.unique(question.gaps[readable], return_inverse=True)
        self.tier: Ints = self.data.spread(readable, tiers, -1)
        self._sizes = sampling.with_floor(gaps, np.bincount(tiers), question.floor)
        self._room = np.bincount(self.tier[self.frame.eligible], minlength=len(gaps))
        self.room = len(self.frame.eligible)
        taken = view.rows[self._coverage.taken[view.rows]]
        self.awaited = int(np.count_nonzero(~np.isin(taken, self.data.rated_rows)))

    def chances(self, count: int) -> Floats:
        """Give each tier's chance in a round of that many generations."""
        return sampling.in_proportion(self._sizes, self._room, count)

    @cached_property
    def _chances_so_far(self) -> Floats:
        data = self.data
        return data.design.chances(data.cells, data.stored_ratings).take(self.question.rated)

    def growth(self, count: int) -> Floats:
        """Work out how such a round, and the awaited ratings, raise the rated ones' chances."""
        rated = self.question.rated
        added = np.append(self.chances(count), 0)[self.tier[rated]]  # no text, so no chance
        then: Floats = 1 - (1 - self._coverage.chance[rated]) * (1 - added)
        return then / self._chances_so_far

    @cached_property
    def generations(self) -> int | None:
        """How many to draw, beyond those that await a rating. None if all would not be enough."""
        evidence = self.question.evidence
        if self.question.is_settled:
            return 0
        if evidence is None:
            return min(
                self.room, max(0, _STEP * math.ceil((_FIRST_RATINGS - self.awaited) / _STEP))
            )
        return self._fewest(evidence.would_settle)

    @cached_property
    def _to_halve(self) -> int | None:
        if (evidence := self.question.evidence) is None:
            return None
        return self._fewest(lambda growth: 2 * evidence.margin_after(growth) < evidence.margin)

    @property
    def suggested(self) -> int:
        """The size to offer: what would settle the question, or else halve its margin."""
        sizes = (self.generations, self._to_halve)
        return next((n for n in sizes if n and n <= _MOST_UNASKED), _FIRST_RATINGS)

    def _fewest(self, is_enough: Callable[[Floats], bool]) -> int | None:
        counts = [*range(0 if self.awaited else _STEP, self.room, _STEP), self.room]
        at = bisect_left(counts, True, key=lambda count: is_enough(self.growth(count)))
        return counts[at] if at < len(counts) else None

    def ratings(self, request: RoundRequest) -> int | None:
        """Count the ratings that those generations take, with the second ones."""
        return self.generations and with_second_ratings(self.generations, request)

    @property
    def is_affordable(self) -> bool:
        """Whether there is a round to draw without being given a budget."""
        return 0 < (self.generations or 0) <= _MOST_UNASKED

    def summary(self, request: RoundRequest) -> str:
        question, count, evidence = self.question, self.generations, self.question.evidence
        if question.is_settled:
            return "This is settled already, and needs no more ratings."
        supposing = f"if {question.quantity} is as it looks now"
        awaited = f"the {counted(self.awaited, 'generation')} drawn and not yet rated"
        besides = f" That is on top of {awaited}." if self.awaited else ""
        if count is None:
            half = self._to_halve
            instead = (
                f" To halve its margin of error takes about {_priced(half, request)}."
                if half
                else ""
            )
            return (
                f"No feasible number of ratings would settle this, {supposing}: not even rating "
                f"the {counted(self.room, 'generation')} left.{instead and instead + besides}"
            )
        if evidence is None:
            start = f"To start with, expect to need {_priced(count, request)}.{besides}"
            return (
                f"{start if count else f'Rate {awaited} first.'} There are too few ratings so far "
                "to tell how many would settle this, so plan again once those are in."
            )
        promise = f"would have an 80% chance of settling this, {supposing}"
        if not count:
            return f"Expect to need no further round. Rating {awaited} {promise}."
        return f"Expect to need about {_priced(count, request)}.{besides} They {promise}."


def with_second_ratings(generations: int, request: RoundRequest) -> int:
    return generations + round(generations * request.twice)


def _priced(generations: int, request: RoundRequest) -> str:
    ratings, price = with_second_ratings(generations, request), request.price
    return f"{counted(ratings, 'more rating')}, or {money(ratings * price)} at {money(price)} each"


@dataclass(frozen=True, eq=False)
class TargetedProposal:
    forecast: Forecast
    request: RoundRequest
    chances: Floats  # by tier
    items: pd.DataFrame  # as `rounds.choose` gives them

    @property
    def generations(self) -> int:
        return self.items.index.nunique()

    @property
    def twice(self) -> int:
        return self.items.index[self.items["wanted"] > 1].nunique()

    def summary(self) -> str:
        forecast, question = self.forecast, self.forecast.question
        told = rounds.size_in_words(
            forecast.data, self.request, forecast.frame, self.generations, self.twice
        )
        if words := filters_in_words(question.view.filters, question.view.display):
            told += f" It is limited to {'; '.join(words)}."
        if (evidence := question.evidence) is None:
            return told
        after = evidence.margin_after(forecast.growth(self.generations))
        return (
            f"{told} The margin of error of {question.quantity} should go from ± "
            f"{evidence.margin:.2f} to ± {after:.2f}."
        )

    @property
    def columns(self) -> dict[str, Any]:
        """What the round's row needs, to give every generation's chance again."""
        forecast = self.forecast
        ids, readable = forecast.data.generations.index, forecast.frame.readable
        tiers = [
            {"chance": float(chance), "generations": ids[forecast.tier == at].tolist()}
            for at, chance in enumerate(self.chances)
            if chance > self.chances[0]
        ]
        floor = float(self.chances[0])
        return {
            "chances": {},
            "among": None if len(readable) == len(ids) else ids[readable].tolist(),
            "target": {"question": forecast.question.kind, "floor": floor, "tiers": tiers},
        }

    def draw(self) -> None:
        forecast = self.forecast
        rounds.store_round(forecast.data, self.request, self.items, **self.columns)


def propose(forecast: Forecast, request: RoundRequest) -> TargetedProposal:
    """Plan a round of the request's budget, or else of the size that the forecast gives."""
    if request.shares:
        raise VbenchError(
            "A round that settles a question cannot fix the buckets' shares",
            "Leave them out, or filter to one bucket.",
        )
    if request.has_budget:
        count, ratings = rounds.size_of(request, forecast.frame.prompts)
    elif forecast.is_affordable:
        count, ratings = forecast.generations or 0, forecast.ratings(request) or 0
    else:
        raise VbenchError(
            f"A round of over {_MOST_UNASKED:,} generations needs a budget"
            if forecast.generations
            else "Nothing was drawn",
            "To draw some all the same, give --ratings or --budget.",
        )
    rng = np.random.default_rng([request.seed, len(forecast.data.design.rounds)])
    rows, chances = _choose(forecast, min(count, forecast.room), rng)
    if not len(rows):
        raise VbenchError("That leaves nothing to draw", "Give a larger budget.")
    items = pd.DataFrame(
        {"chance": chances[forecast.tier[rows]]}, forecast.data.generations.index[rows]
    ).assign(stratum=forecast.question.view.columns("bucket", rows=rows)["bucket"])
    twice = min(round(len(rows) * request.twice), ratings - len(rows))
    items = rounds.by_criterion(forecast.data, forecast.frame, items, twice, rng)
    return TargetedProposal(forecast, request, chances, items)


def _choose(forecast: Forecast, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Choose at most `count` generations, in the order to rate them, and give the tiers' chances.

    A unit's chance is the same whether or not a part of it was drawn before.
    """
    rows, units, data = forecast.frame.eligible, forecast.question.units, forecast.data
    unit = rows if units is None else units[rows]
    names, first, sizes = np.unique(unit, return_index=True, return_counts=True)
    if sizes.max() > 1 and count < forecast.room:
        # Pairs alone make an even number. Pairs and single ones can come out one over.
        count -= count % 2 if sizes.min() > 1 else 1
    chances, leading = forecast.chances(max(0, count)), rows[first]
    labels = forecast.question.view.columns("cluster", "model", "bucket", "band", rows=leading)
    ordered = labels.reset_index(drop=True).assign(
        size=sizes,
        tier=forecast.tier[leading],
        lot=rng.permutation(len(data.prompts))[labels["cluster"]],
        luck=rng.random(len(names)),
    )
    order = ordered.sort_values(["size", "tier", "model", "bucket", "band", "lot", "luck"]).index
    drawn = order[sampling.draw_unequally(chances[forecast.tier[leading[order]]], rng)]
    place = pd.Index(rng.permutation(names[drawn])).get_indexer(pd.Index(unit))
    # A unit's generations stay together, so that a round that is half rated still has pairs.
    chosen = rng.permutation(np.flatnonzero(place >= 0))
    return rows[chosen[np.argsort(place[chosen], kind="stable")]], chances
