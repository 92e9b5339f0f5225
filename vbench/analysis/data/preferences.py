"""A study's preferences as numbers, and its battles: a prompt with an ordered pair of outputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vbench.analysis.data.cells import codes, numbers
from vbench.analysis.data.study import StudyData
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import WINNERS
from vbench.stats.clusters import Floats
from vbench.store.results import preferences


@dataclass(frozen=True, eq=False)
class Preferences:
    """The preferences on one criterion. An outcome is the first output's share of the win.

    `battles` is in an order that depends on content alone, and has these columns:

    - `row` and `row_b`: the places of the generations that were shown first and second;
    - `model_a`, `model_b`: places in `Cells.models`;
    - `cluster`, `family`: of the prompt;
    - `swapped`: the place of the same battle with the sides swapped, or −1;
    - `human`: people's majority, a tie if they have none, and NaN with no vote;
    - `n_votes`, and `inclusion_probability`, which is NaN where nobody knows it.

    `votes` has each person's vote: its `battle`, `rater` and `outcome`.
    """

    battles: pd.DataFrame
    votes: pd.DataFrame
    judged: dict[JudgeVersion, Floats]  # each battle's outcome, or NaN
    costs: dict[JudgeVersion, Floats]  # of each battle's preference, or NaN

    @property
    def versions(self) -> list[JudgeVersion]:
        """The judge versions that have a preference, oldest first."""
        return list(self.judged)


def preferences_of(data: StudyData) -> Preferences:
    return (data.undivided or data).derived(_read)


def _read(data: StudyData) -> Preferences:
    with data.store.reading() as connection:
        stored = preferences.standing(connection, data.study.id)
    first, second = (data.cells.rows_of(stored[name]) for name in preferences.PAIR)
    # A run may have added generations since the study was loaded.
    is_kept = (stored["criterion"] == data.criterion.name).to_numpy() & (first >= 0) & (second >= 0)
    stored, size = stored[is_kept], max(1, len(data.generations))
    keys, battle = np.unique(first[is_kept] * size + second[is_kept], return_inverse=True)
    row, row_b = np.divmod(keys, size)
    outcome = np.asarray(stored["winner"].map(WINNERS), np.float64)
    version = stored["judge_version_id"].fillna(-1).to_numpy(np.int64)

    def spread(values: Floats, wanted: int) -> Floats:
        every = np.full(len(keys), np.nan)
        every[battle[version == wanted]] = values[version == wanted]
        return every

    is_vote = version < 0
    counts = np.array(
        [
            np.bincount(battle[is_vote & (outcome == one)], minlength=len(keys))
            for one in (1, 0, 0.5)
        ]
    )
    n_votes = counts.sum(axis=0)
    has_majority = 2 * counts[:2] > n_votes
    model, cluster = codes(data.generations["model"]), data.generations["cluster"].to_numpy()[row]
    chances = pd.Series(numbers(stored["inclusion_probability"])[is_vote]).groupby(battle[is_vote])
    battles = pd.DataFrame(
        {
            "row": row,
            "row_b": row_b,
            "model_a": model[row].astype(np.int64),
            "model_b": model[row_b].astype(np.int64),
            "cluster": cluster,
            "family": data.prompts["family"].to_numpy()[cluster],
            "swapped": pd.Index(keys).get_indexer(pd.Index(row_b * size + row)),
            "human": np.select([n_votes == 0, *has_majority], [np.nan, 1.0, 0.0], 0.5),
            "n_votes": n_votes,
            "inclusion_probability": chances.last().reindex(range(len(keys))).to_numpy(),
        }
    )
    raters = stored["rater"].to_numpy()[is_vote]
    votes = pd.DataFrame({"battle": battle[is_vote], "rater": raters, "outcome": outcome[is_vote]})
    used = {one: at for one, at in data.version_ids.items() if (version == at).any()}
    return Preferences(
        battles,
        votes.sort_values(["battle", "rater", "outcome"], ignore_index=True),
        {one: spread(outcome, at) for one, at in used.items()},
        {one: spread(stored["cost_usd"].to_numpy(np.float64), at) for one, at in used.items()},
    )
