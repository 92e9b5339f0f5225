"""The battles that a round can draw, and the chance that each had in earlier rounds.

What is drawn is a pair of outputs, in no order. `pair_keys` gives each pair a number.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from vbench.analysis.data import StudyData
from vbench.analysis.data.cells import codes
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.study import Filters, JudgeVersion
from vbench.stats.clusters import Floats, Ints
from vbench.store.rating import battles

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class BattleFrame:
    judge: JudgeVersion | None  # whose battles these are; None if they are all the pairs
    pairs: Ints  # sorted
    taken: Mask  # for each pair, whether it is drawn or has a vote
    chance: Floats  # the chance that it had of that
    earlier_rounds: int  # on any criterion
    is_first: bool  # on this criterion


def pair_keys(data: StudyData, rows: ArrayLike, rivals: ArrayLike) -> Ints:
    """Number pairs of generations by their places, alike in either order."""
    low, high = np.minimum(rows, rivals), np.maximum(rows, rivals)
    return np.asarray(low.astype(np.int64) * len(data.generations) + high, np.int64)


def pair_rows(data: StudyData, keys: Ints) -> tuple[Ints, Ints]:
    return keys // len(data.generations), keys % len(data.generations)


def stored_keys(data: StudyData, ids: "pd.Series[int]", rival_ids: "pd.Series[int]") -> Ints:
    """Number pairs of generations by their ids. One that is newer than `data` is negative."""
    return pair_keys(data, data.cells.rows_of(ids), data.cells.rows_of(rival_ids))


def battle_frame(
    data: StudyData, filters: Filters, versions: tuple[JudgeVersion, ...]
) -> BattleFrame:
    """Find the battles of the first of these versions that has any here, or else all the pairs."""
    view = View(data, filters, None)
    view.refuse_hand_picked("A round of battles")
    kept, frame = np.zeros(len(data.generations), dtype=bool), data.generations
    kept[view.rows] = True
    has_prompt = data.prompts["has_text"].to_numpy()[frame["cluster"].to_numpy()]
    readable = kept & frame["has_output"].to_numpy() & has_prompt
    judge, pairs = _judged_pairs(data, readable, versions) or (None, _all_pairs(data, readable))
    if not len(pairs):
        raise _no_pair(data, kept)
    with data.store.reading() as connection:
        rounds = battles.rounds_of(connection, data.study.id)
        own = [one for one in rounds if one.criterion == data.criterion.name]
        reaches = [_reached(data, pairs, battles.candidates(connection, one.id)) for one in own]
        items = battles.drawn(connection, data.study.id, data.criterion.name)
    drawn = np.isin(pairs, stored_keys(data, items["generation_a_id"], items["generation_b_id"]))
    voted = preferences_of(data).battles.query("n_votes > 0")
    imported = np.isin(pairs, pair_keys(data, voted["row"], voted["row_b"])) & ~drawn
    stated = voted.dropna(subset="inclusion_probability")
    is_sampled = imported & np.isin(pairs, pair_keys(data, stated["row"], stated["row_b"]))
    missed = 1 - _imported_chances(data, pairs, is_sampled, imported & ~is_sampled)
    for one, reached in zip(own, reaches, strict=True):
        missed[reached] *= 1 - one.chance
    return BattleFrame(judge, pairs, drawn | imported, 1 - missed, len(rounds), not own)


def strata_of(data: StudyData, rows: Ints) -> Ints:
    """Number the bucket and language of each of these generations."""
    every = np.arange(len(data.generations))
    labels = View(data, Filters(), None).columns("bucket", "language", rows=every)
    return np.asarray(labels.groupby(list(labels), dropna=False).ngroup(), np.int64)[rows]


def _imported_chances(data: StudyData, pairs: Ints, is_sampled: Mask, is_given: Mask) -> Floats:
    """Work out the chances behind imported votes, as a round before the first.

    Those with a stated probability are taken to be random within their bucket and language. One
    with none is given: it stands for itself alone, so it gives no other pair a chance.
    """
    strata = strata_of(data, pair_rows(data, pairs)[0])
    shares = np.bincount(strata, is_sampled) / np.maximum(1, np.bincount(strata, ~is_given))
    return np.asarray(shares[strata], np.float64)


def _judged_pairs(
    data: StudyData, readable: Mask, versions: tuple[JudgeVersion, ...]
) -> tuple[JudgeVersion, Ints] | None:
    found = preferences_of(data)
    rows, rivals = (found.battles[name].to_numpy() for name in ("row", "row_b"))
    differ = (found.battles["model_a"] != found.battles["model_b"]).to_numpy()
    for version in versions:
        own = readable[rows] & readable[rivals] & differ & ~np.isnan(found.judged[version])
        if own.any():
            return version, np.unique(pair_keys(data, rows[own], rivals[own]))
    return None


def _all_pairs(data: StudyData, kept: Mask) -> Ints:
    """Pair each kept output with those of the other models for its prompt."""
    cluster, model = data.generations["cluster"].to_numpy(), codes(data.generations["model"])
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(cluster[rows], kind="stable")]
    found = [np.empty(0, np.int64)]
    for step in range(1, np.bincount(cluster[rows]).max(initial=0)):
        one, other = rows[:-step], rows[step:]
        meet = (cluster[one] == cluster[other]) & (model[one] != model[other])
        found.append(pair_keys(data, one[meet], other[meet]))
    return np.sort(np.concatenate(found))


def candidates_of(data: StudyData, frame: BattleFrame) -> list[dict[str, int | None]]:
    """Describe a frame as the rows that `_reached` reads in a later round."""
    ids = data.generations.index.to_numpy()
    rows, rivals = (ids[places] for places in pair_rows(data, frame.pairs))
    if frame.judge is None:
        every = np.union1d(rows, rivals).tolist()
        return [{"generation_id": one, "rival_id": None} for one in every]
    pairs = zip(rows.tolist(), rivals.tolist(), strict=True)
    return [{"generation_id": one, "rival_id": other} for one, other in pairs]


def _reached(data: StudyData, pairs: Ints, candidates: pd.DataFrame) -> Mask:
    """Tell which of these pairs an earlier round could have drawn."""
    ids, rival_ids = candidates["generation_id"], candidates["rival_id"]
    if rival_ids.notna().any():
        return np.isin(pairs, stored_keys(data, ids, rival_ids))
    listed, (rows, rivals) = data.generations.index.isin(ids), pair_rows(data, pairs)
    return np.asarray(listed[rows] & listed[rivals])


def _no_pair(data: StudyData, kept: Mask) -> VbenchError:
    name = quoted(data.study.name)
    if len(_all_pairs(data, kept)):
        cause = f"The battles of {name} lack the text of a prompt or output"
        return VbenchError(cause, "Import them with their text.")
    if kept.all():
        cause = f"No prompt of {name} has outputs from two models"
        return VbenchError(cause, "Generate or import a second model's outputs.")
    cause = f"No prompt of {name} has outputs from two models that pass the filters"
    return VbenchError(cause, "Widen them.")
