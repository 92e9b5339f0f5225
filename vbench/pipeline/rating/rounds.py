"""Planning a round of rating, and drawing it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.name_lookup import resolve_filters
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import OVERALL
from vbench.domain.study import Filters
from vbench.pipeline.rating.sampling_frame import SamplingFrame, sampling_frame
from vbench.stats import sampling
from vbench.store import studies
from vbench.store.rating import rounds
from vbench.store.results import verdicts
from vbench.text.anchors import title
from vbench.text.labels import MISSING, counted, money, value_label


@dataclass(frozen=True, slots=True, kw_only=True)
class RoundRequest:
    """A round to plan. By default, it draws one generation for each of 15% of the prompts."""

    ratings: int | None = None
    budget: float | None = None
    price: float = defaults.RATING_PRICE
    shares: Mapping[str, float] = field(default_factory=dict)  # by bucket
    twice: float = defaults.RATED_TWICE
    seed: int = 0
    criteria: Sequence[str] = ()  # by default all in use; with no budget, those with no round yet
    filters: Filters = field(default_factory=Filters)

    @property
    def has_budget(self) -> bool:
        return self.ratings is not None or self.budget is not None


def parse_shares(texts: Sequence[str]) -> dict[str, float]:
    """Read buckets' shares. `cultural=40%`, `cultural=40` and `cultural=0.4` are the same."""
    shares = {}
    for text in texts:
        bucket, _, share = text.rpartition("=")
        try:
            number = float(share.strip().removesuffix("%"))
        except ValueError:
            bucket = ""
        if not bucket.strip():
            raise VbenchError(f"{quoted(text)} is not BUCKET=SHARE", "Write it as in cultural=40%.")
        shares[bucket.strip()] = number / 100 if "%" in share or number > 1 else number
    return shares


@dataclass(frozen=True, eq=False)
class Proposal:
    data: StudyData
    request: RoundRequest
    frame: SamplingFrame
    buckets: pd.DataFrame  # the frame's, with `added`
    twice: int

    @property
    def generations(self) -> int:
        return int(self.buckets["added"].sum())

    @property
    def chances(self) -> dict[str, float]:
        drawn = self.buckets[self.buckets["added"] > 0]
        return {str(name): float(q) for name, q in (drawn["added"] / drawn["room"]).items()}

    def summary(self) -> str:
        return size_in_words(self.data, self.request, self.frame, self.generations, self.twice)

    def table(self) -> pd.DataFrame:
        """Tabulate the plan for people. A margin is half the 95% interval of the judge's bias."""
        rows, display = [], self.data.display
        for bucket, row in self.buckets.loc[
            display.ordered("bucket", self.buckets.index)
        ].iterrows():
            have, added = int(row["have"]), int(row["added"])

            def margin(n: int, spread: float = row["spread"]) -> str:
                return f"± {1.96 * spread / n**0.5:.2f}" if n and spread > 0 else MISSING

            rows.append(
                {
                    "Task bucket": value_label("bucket", str(bucket), display),
                    "Rated or drawn": f"{have:,}",
                    "To add": f"{added:,}",
                    "Share": f"{added / self.generations:.0%}",
                    "Margin before": margin(have),
                    "Margin after": margin(have + added),
                    "Narrower by": f"{1 - (have / (have + added)) ** 0.5:.0%}" if have else MISSING,
                }
            )
        table = pd.DataFrame(rows)
        return table.loc[:, (table != MISSING).any()]


def size_in_words(
    data: StudyData, request: RoundRequest, frame: SamplingFrame, generations: int, twice: int
) -> str:
    total, is_named = generations + twice, data.study.settings.criteria
    asked = f" Raters score {listing(map(title, frame.criteria))}." if is_named else ""
    seconds = f", {twice:,} of them for two raters" if twice else ""
    return (
        f"Round {len(data.design.rounds) + 1}: {counted(generations, 'generation')}{seconds}. "
        f"That is {counted(total, 'rating')}, or "
        f"{money(total * request.price)} at {money(request.price)} each.{asked}"
    )


def propose(data: StudyData, request: RoundRequest) -> Proposal:
    criteria = tuple(_criteria(data, request))
    frame = data.derived(sampling_frame, criteria, resolve_filters(data, request.filters))
    count, ratings = size_of(request, frame.prompts)
    count = min(count, len(frame.eligible))
    buckets = frame.buckets.assign(added=_allocation(frame.buckets, _shares(data, request), count))
    count = int(buckets["added"].sum())
    if count < 1:
        raise VbenchError("That leaves nothing to draw", "Give a larger budget, or other shares.")
    return Proposal(data, request, frame, buckets, second_ratings(request, count, ratings))


def second_ratings(request: RoundRequest, count: int, ratings: int) -> int:
    """Work out how many of `count` items go to two raters, within a budget of `ratings`."""
    twice = min(round(count * request.twice), ratings - count)
    return twice + 1 if twice == ratings - count - 1 < count else twice


def usual_criteria(data: StudyData) -> list[str]:
    """Name the criteria that the study declares, with the overall score if it is in use."""
    settings, overall = data.study.settings, on_criterion(data, OVERALL)
    is_used = overall.versions or len(overall.ratings) or len(overall.design.items)
    declared = {one.name for one in settings.criteria} or {OVERALL}
    return [c for c in settings.all_criteria if c in declared or (c == OVERALL and is_used)]


def never_drawn(data: StudyData, criteria: Sequence[str]) -> list[str]:
    """Keep the criteria that no round has asked for."""
    return [name for name in criteria if on_criterion(data, name).design.items.empty]


def _criteria(data: StudyData, request: RoundRequest) -> list[str]:
    settings = data.study.settings
    if chosen := {settings.criterion(name).name for name in request.criteria}:
        return [name for name in settings.all_criteria if name in chosen]
    usual = usual_criteria(data)
    return usual if request.has_budget else never_drawn(data, usual) or usual


def check_terms(request: RoundRequest) -> None:
    """Refuse a budget, a price, a seed or a share to rate twice that makes no sense."""
    for name, number, least in (("ratings", request.ratings, 1), ("seed", request.seed, 0)):
        if number is not None and not (isinstance(number, Integral) and number >= least):
            raise VbenchError(f"{name} cannot be {number}", f"Give a whole number from {least} up.")
    if not 0 <= request.twice <= 1:
        raise VbenchError(
            f"{request.twice:g} is not a share to rate twice", "Give one from 0 to 1."
        )
    if request.ratings is not None and request.budget is not None:
        raise VbenchError("A round has one budget", "Give it in ratings or in dollars, not both.")
    if not 0 < request.price < math.inf or not 0 <= (request.budget or 0) < math.inf:
        raise VbenchError("That is not a price or budget", "Give dollars above 0.")


def size_of(request: RoundRequest, prompts: int) -> tuple[int, int]:
    """Work out how many generations to draw, and the most ratings to ask for."""
    check_terms(request)
    ratings = request.ratings
    if request.budget is not None:
        ratings = math.floor(min(request.budget / request.price, 1e12) + 1e-9)
    if ratings is None:
        count = max(1, round(defaults.RATED_PROMPTS * prompts))
        return count, count + round(count * request.twice)
    return math.ceil(ratings / (1 + request.twice) - 1e-9), ratings


def _shares(data: StudyData, request: RoundRequest) -> dict[str, float]:
    shares = request.shares.values()
    if not all(share >= 0 for share in shares) or sum(shares) > 1 + 1e-9:
        raise VbenchError("Those shares do not fit in 100%", "Lower them.")
    return {
        resolve_filters(data, Filters(bucket=(bucket,))).bucket[0]: share
        for bucket, share in request.shares.items()
    }


def _allocation(buckets: pd.DataFrame, shares: dict[str, float], count: int) -> np.ndarray:
    share = buckets.index.map(lambda bucket: shares.get(bucket, np.nan)).to_numpy(dtype=float)
    room, is_set = buckets["room"].to_numpy(), ~np.isnan(share)
    if is_set.all() and share.sum() < 0.995:
        raise VbenchError(
            f"Those shares cover every bucket, and come to {share.sum():.0%}",
            "Raise them, or leave a bucket out to take the rest.",
        )
    # Rounded along the running total, so that the parts add up.
    fixed = np.diff(np.floor(np.nancumsum(share) * count + 0.5), prepend=0).astype(np.int64)
    fixed = np.minimum(fixed, room)
    spread = buckets["joint_spread"] if (buckets["joint_spread"] > 0).all() else 1.0
    need = np.asarray(buckets["size"] * spread, np.float64)
    rest = count - int(fixed.sum())
    by_need = sampling.allocate(need, buckets["serving"].to_numpy(), room * ~is_set, rest)
    return np.asarray(fixed + by_need)


def choose(proposal: Proposal) -> pd.DataFrame:
    """Choose the round's items, by generation id, in the random order in which to rate them.

    An item has a row for each of the round's criteria on which it is not yet drawn or rated.
    """
    data = proposal.data
    columns = ("cluster", "bucket", "band", "state", "model")
    eligible = View(data, Filters(), None).columns(*columns, rows=proposal.frame.eligible)
    rng = np.random.default_rng([proposal.request.seed, len(data.design.rounds)])
    shuffled = eligible.assign(
        lot=rng.permutation(len(data.prompts))[eligible["cluster"]], luck=rng.random(len(eligible))
    ).sort_values(["band", "state", "lot", "model", "luck"])
    parts = []
    for bucket, own in shuffled.groupby("bucket"):
        if count := int(proposal.buckets["added"][str(bucket)]):
            ids = own.index[sampling.draw(own["cluster"].to_numpy(), count, rng)]
            parts.append(pd.DataFrame({"stratum": str(bucket), "chance": count / len(own)}, ids))
    items = pd.concat(parts).iloc[rng.permutation(proposal.generations)]
    return by_criterion(data, proposal.frame, items, proposal.twice, rng)


def by_criterion(
    data: StudyData, frame: SamplingFrame, drawn: pd.DataFrame, twice: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Make items of drawn generations, each of which has a `stratum` and its `chance`."""
    items = drawn.assign(wanted=1 + (rng.permutation(len(drawn)) < twice))
    rows, missed = data.cells.rows_of(items.index), 1 - items.pop("chance")
    items["order"] = np.arange(len(items))
    each = [
        items.assign(criterion=name, probability=1 - (1 - one.chance[rows]) * missed)[
            ~one.taken[rows]
        ]
        for name, one in frame.criteria.items()
    ]
    return pd.concat(each).sort_values("order", kind="stable").drop(columns="order")


def draw(proposal: Proposal) -> None:
    among = None if proposal.frame.among is None else proposal.frame.among.tolist()
    items = choose(proposal)
    store_round(proposal.data, proposal.request, items, chances=proposal.chances, among=among)


def store_round(
    data: StudyData, request: RoundRequest, items: pd.DataFrame, **chances: object
) -> None:
    """Store a round's items, with the columns that give every generation's chance in it."""
    items = items.rename_axis("generation_id").reset_index()
    with data.store.writing() as connection:
        ids = items["generation_id"].unique().tolist()
        kept = verdicts.with_text(connection, ids, needs_prompt=True)
        drawn_since = len(rounds.rounds_of(connection, data.study.id)) > len(data.design.rounds)
        if drawn_since or len(kept) < len(ids):
            raise VbenchError("The study changed while the round was planned", "Plan it again.")
        rounds.add_round(
            connection,
            [{str(k): value for k, value in row.items()} for row in items.to_dict("records")],
            study_id=data.study.id,
            seed=request.seed,
            last_generation=int(data.generations.index.max()),
            **chances,
        )
        studies.note_additions(connection, data.study.id)
