"""Planning a round of battles, and drawing it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vbench.analysis.battles import pairwise_versions
from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.data.cells import codes
from vbench.analysis.name_lookup import resolve_filters
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import OVERALL
from vbench.pipeline.rating import voting
from vbench.pipeline.rating.battle_frame import (
    BattleFrame,
    battle_frame,
    candidates_of,
    pair_rows,
    stored_keys,
    strata_of,
)
from vbench.pipeline.rating.rounds import RoundRequest, second_ratings, size_of
from vbench.stats import sampling
from vbench.stats.clusters import Ints
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.rating import battles
from vbench.store.results import verdicts
from vbench.text.anchors import title
from vbench.text.labels import counted, money, value_label


@dataclass(frozen=True, eq=False)
class BattleProposal:
    data: StudyData  # on the round's criterion
    request: RoundRequest
    frame: BattleFrame
    generations: int  # how many battles to draw, under the name that every proposal has
    twice: int

    @property
    def number(self) -> int:
        return self.frame.earlier_rounds + 1

    @property
    def chance(self) -> float:
        """The chance in this round of each pair that is not yet taken."""
        return self.generations / int((~self.frame.taken).sum())

    def summary(self) -> str:
        total, price = self.generations + self.twice, self.request.price
        seconds = f", {self.twice:,} of them for two raters" if self.twice else ""
        criterion = self.data.criterion
        asked = "" if criterion.is_overall else f" Raters compare {title(criterion.name)}."
        return (
            f"Round {self.number} of battles: {counted(self.generations, 'battle')}{seconds}. "
            f"That is {counted(total, 'vote')}, or {money(total * price)} at {money(price)} each."
            f"{asked}"
        )

    def source(self) -> str:
        """Say what the battles are drawn from."""
        pairs, judge = counted(len(self.frame.pairs), "pair"), self.frame.judge
        name = self.data.display.version(judge)
        which = f"that {name} has compared" if judge else "by different models"
        within = ", within the filters" if self.request.filters.active() else ""
        return (
            f"Drawn from the {pairs} of outputs {which}{within}, and spread over prompts and "
            "pairs of models. The sides are drawn at random."
        )

    def table(self) -> pd.DataFrame:
        """Tabulate the plan for people. Every pair that is left has the same chance."""
        buckets = self.data.generations["bucket"]
        bucket = codes(buckets)[pair_rows(self.data, self.frame.pairs)[0]]
        sizes, taken = np.bincount(bucket), np.bincount(bucket, self.frame.taken)
        display, names = self.data.display, list(map(str, buckets.cat.categories))
        places = np.flatnonzero(sizes).tolist()
        return pd.DataFrame(
            {
                "Task bucket": value_label("bucket", names[at], display),
                "Pairs": f"{sizes[at]:,}",
                "Voted on or drawn": f"{taken[at]:,.0f}",
                "To add, about": f"{(sizes[at] - taken[at]) * self.chance:,.0f}",
            }
            for at in sorted(places, key=lambda at: display.place("bucket", names[at]))
        )


def propose(
    data: StudyData, request: RoundRequest, judge: str | None = None, prompt: str | None = None
) -> BattleProposal:
    """Plan a round among the battles of a judge version, by default the first that has any."""
    criteria = {data.study.settings.criterion(name).name for name in request.criteria}
    if len(criteria) > 1:
        raise VbenchError("A round of battles asks about one criterion", "Draw a round for each.")
    data = on_criterion(data, next(iter(criteria), OVERALL))
    versions = tuple(pairwise_versions(data, judge, prompt))
    frame = data.derived(battle_frame, resolve_filters(data, request.filters), versions)
    if (judge or prompt) and frame.judge is None:
        cause = f"No battle that {versions[0]} has judged passes the filters and has its text"
        raise VbenchError(cause, "Widen the filters, or name another judge.")
    if frame.taken.all():
        which = f"that {frame.judge} has judged" if frame.judge else "of " + quoted(data.study.name)
        raise VbenchError(
            f"The battles {which}{' here' if request.filters.active() else ''} are all drawn or "
            "voted on",
            "Judge more pairs first." if frame.judge else "Generate or import more outputs.",
        )
    cluster = data.generations["cluster"].to_numpy()[pair_rows(data, frame.pairs)[0]]
    count, ratings = size_of(request, len(np.unique(cluster)))
    count = min(count, int((~frame.taken).sum()))
    if count < 1:
        raise VbenchError("That leaves nothing to draw", "Give a larger budget.")
    return BattleProposal(data, request, frame, count, second_ratings(request, count, ratings))


def choose(proposal: BattleProposal) -> pd.DataFrame:
    """Choose the round's items, each with its sides, in the random order in which to show them."""
    data, frame, count = proposal.data, proposal.frame, proposal.generations
    rng = np.random.default_rng([proposal.request.seed, frame.earlier_rounds])
    eligible = np.flatnonzero(~frame.taken)
    chosen = rng.permutation(eligible[_spread(data, frame.pairs[eligible], count, rng)])
    ids = data.generations.index.to_numpy()
    one, other = (ids[rows] for rows in pair_rows(data, frame.pairs[chosen]))
    is_swapped = rng.random(count) < 0.5
    return pd.DataFrame(
        {
            "generation_a_id": np.where(is_swapped, other, one),
            "generation_b_id": np.where(is_swapped, one, other),
            "probability": 1 - (1 - frame.chance[chosen]) * (1 - proposal.chance),
            "wanted": 1 + (rng.permutation(count) < proposal.twice),
        }
    )


def _spread(data: StudyData, pairs: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Give the positions of pairs drawn with one chance, evenly over prompts and models."""
    rows, rivals = pair_rows(data, pairs)
    lot = rng.permutation(len(data.prompts))[data.generations["cluster"].to_numpy()[rows]]
    model = rng.permutation(len(data.cells.models))[codes(data.generations["model"])]
    low, high = np.minimum(model[rows], model[rivals]), np.maximum(model[rows], model[rivals])
    order = np.lexsort((rng.random(len(pairs)), high, low, lot, strata_of(data, rows)))
    return np.asarray(order[sampling.draw(lot[order], count, rng)])


def draw(proposal: BattleProposal) -> None:
    data, frame, items = proposal.data, proposal.frame, choose(proposal)
    candidates = candidates_of(data, frame)
    ids = {one for row in candidates for one in row.values() if one is not None}
    with data.store.writing() as connection:
        kept = verdicts.with_text(connection, ids, needs_prompt=True)
        drawn_since = len(battles.rounds_of(connection, data.study.id)) > frame.earlier_rounds
        if drawn_since or len(kept) < len(ids):
            raise VbenchError("The study changed while the round was planned", "Plan it again.")
        _raise_earlier_chances(connection, proposal)
        battles.add_round(
            connection,
            [{str(k): value for k, value in row.items()} for row in items.to_dict("records")],
            candidates,
            study_id=data.study.id,
            seed=proposal.request.seed,
            criterion=data.criterion.name,
            chance=proposal.chance,
        )
        studies.note_additions(connection, data.study.id)


def _raise_earlier_chances(connection: Connection, proposal: BattleProposal) -> None:
    """Add this round's chance to the battles that it could have drawn, were they not taken.

    Otherwise an early vote would stand for more battles than a later one on the same slice.
    """
    data = proposal.data

    def raised(rows: pd.DataFrame, column: str) -> dict[int, float]:
        keys = stored_keys(data, rows["generation_a_id"], rows["generation_b_id"])
        own = rows[np.isin(keys, proposal.frame.pairs)].dropna(subset=column)
        chances = 1 - (1 - own[column]) * (1 - proposal.chance)
        return dict(zip(own["id"].tolist(), chances.tolist(), strict=True))

    items = battles.drawn(connection, data.study.id, data.criterion.name)
    for item_id, probability in raised(items, "probability").items():
        battles.set_probability(connection, item_id, probability)
    if votes := voting.named_votes(connection, data.study.id, data.criterion.name):
        chances = raised(pd.DataFrame(votes), "inclusion_probability")
        voting.restate(connection, data.study.id, votes, chances)
