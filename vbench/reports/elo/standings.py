"""The ratings of one slice, and why some models have none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from vbench.domain.display import REAL_NAMES, Display
from vbench.domain.errors import listing
from vbench.domain.report import Row
from vbench.reports.elo.request import MEAN, Request
from vbench.stats.battle_design import Design
from vbench.stats.battle_groups import Groups, groups
from vbench.stats.bradley_terry import win_matrix
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.multiple import ranks
from vbench.stats.strengths import POINTS, Judged, Strengths, strengths
from vbench.text.labels import with_and

NEVER_LOST, NEVER_WON = "never lost", "never won"
ABOVE, BELOW = "never lost to the rated models", "never beat the rated models"
APART, NO_VOTE = "never met the rated models", "had no vote"
ONE_WAY, BY_LENGTH = "had only one-sided results", "could not be told from length"
_MOST_NAMED = 8
_LARGEST_ERROR = 600  # points; beyond it, the battles cannot tell a model from its length


@dataclass(slots=True)
class Standings:
    """A row for each model, with the best first and the unrated last."""

    rows: list[Row]
    warnings: list[str] = field(default_factory=list)


def names_in_words(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return with_and(names) if len(names) <= most + 1 else listing(names, most)


def standings(
    frame: pd.DataFrame, names: Sequence[str], asked: Request, display: Display = REAL_NAMES
) -> Standings:
    """Rate some battles of `evidence`. `names` are the study's models."""
    a, b, outcome = (frame[name].to_numpy() for name in ("model_a", "model_b", "outcome"))
    is_known = ~np.isnan(outcome)
    wins = win_matrix(a[is_known], b[is_known], outcome[is_known], len(names))
    anchor = list(names).index(asked.anchor.model) if asked.anchor else None
    found = groups(wins, anchor)
    fit = _fit(frame, found.rated, len(names)) if len(found.rated) else None
    rows = _counts(frame, names, asked)
    for at, row in rows.items():
        if at not in found.rated:
            row["unrated"] = _reason(at, wins, found)
        elif fit is None:
            row["unrated"] = BY_LENGTH
    shown = [display.model(name) for name in names]
    warnings = _unrated_warnings(rows, found, shown, asked)
    if fit:
        place = found.rated.tolist().index(anchor) if anchor in found.rated.tolist() else None
        for at, rating in zip(found.rated, _ratings(fit, place, asked), strict=True):
            rows[at] |= rating
        warnings += _interval_warnings(fit, [shown[at] for at in found.rated])
        if asked.anchor and place is None:
            warnings.append(
                f"The anchor {display.model(asked.anchor.model)} has no rating here, so the others "
                f"average {MEAN:.0f} instead."
            )
    return Standings(sorted(rows.values(), key=lambda row: row.get("rank", np.inf)), warnings)


def _counts(frame: pd.DataFrame, names: Sequence[str], asked: Request) -> dict[int, Row]:
    size = len(names)
    model = np.concatenate([frame["model_a"], frame["model_b"]])
    prompts = Clusters(np.tile(frame["cluster"].to_numpy(np.int64), 2) * size + model).names
    is_voted = np.tile(frame["outcome"].notna().to_numpy() & (asked.source != "judge"), 2)
    battles, asked_of, voted = (
        np.bincount(one, minlength=size) for one in (model, prompts % size, model[is_voted])
    )
    return {
        at: {
            "model": names[at],
            "n_battles": battles[at],
            "n_prompts": asked_of[at],
            "n_voted": None if asked.source == "judge" else voted[at],
        }
        for at in np.flatnonzero(battles).tolist()
    }


def _fit(frame: pd.DataFrame, rated: Ints, models: int) -> Strengths | None:
    """Fit the battles among the rated models. The rest say nothing of the gaps between them."""
    place = np.full(models, -1)
    place[rated] = np.arange(len(rated))
    a, b = (place[frame[name].to_numpy()] for name in ("model_a", "model_b"))
    keep = (a >= 0) & (b >= 0)
    family, gaps, outcome, weights, judge, swapped = (
        frame[name].to_numpy()[keep]
        for name in ("family", "length_gap", "outcome", "weight", "judge", "swapped")
    )
    clusters = Clusters(family)
    covariate = gaps if gaps[~np.isnan(outcome)].any() else None
    design = Design(a[keep], b[keep], clusters.places, covariate, len(rated), len(clusters))
    judged = None
    if not np.isnan(judge).all():
        judged = Judged(judge, frame.index[keep].get_indexer(pd.Index(swapped)))
    fit = strengths(design, outcome, weights, judged)
    if fit and covariate is not None:
        return fit if POINTS * fit.independent.max() ** 0.5 < _LARGEST_ERROR else None
    return fit


def _ratings(fit: Strengths, anchor: int | None, asked: Request) -> list[Row]:
    ratings, shared = POINTS * fit.values + MEAN, Row(anchor=None)
    if asked.anchor and anchor is not None:
        ratings = ratings - ratings[anchor] + asked.anchor.rating
        shared["anchor"] = asked.anchor.model
    if asked.source == "corrected":
        shared["judge_weight"] = fit.trust
    if fit.slope is not None:  # an output twice as long as the other has a gap of ⅓
        shared["length_points"] = POINTS * fit.slope / 3
    margins = POINTS * fit.margins(anchor)
    columns = ratings, ratings - margins, ratings + margins, ranks(ratings), *fit.rank_ranges()
    names = ("rating", "low", "high", "rank", "rank_low", "rank_high")
    return [dict(zip(names, values, strict=True)) | shared for values in zip(*columns, strict=True)]


def _reason(at: int, wins: Floats, found: Groups) -> str:
    won, lost = wins[at].any(), wins[:, at].any()
    if not (won and lost):
        return NEVER_LOST if won else NEVER_WON if lost else NO_VOTE
    if not len(found.rated):
        return ONE_WAY
    return ABOVE if at in found.above else BELOW if at in found.below else APART


def _unrated_warnings(
    rows: dict[int, Row], found: Groups, names: Sequence[str], asked: Request
) -> list[str]:
    warnings = []
    where = "" if asked.source == "judge" else " in people's votes"
    if found.islands:
        each = [f"({listing([names[at] for at in one], _MOST_NAMED)})" for one in found.islands]
        warnings.append(
            f"These groups of models never meet{where}, so their ratings cannot be compared: "
            f"{names_in_words(each, 4)}. Add battles between them, or rate one group at a time "
            "with --model."
        )
    for reason in (NEVER_LOST, NEVER_WON, ABOVE, BELOW, APART, ONE_WAY, NO_VOTE, BY_LENGTH):
        own = [names[at] for at, row in rows.items() if row.get("unrated") == reason]
        who, they = names_in_words(own), "it has" if len(own) == 1 else "they have"
        if not own or (reason == NO_VOTE and len(own) == len(rows)):
            continue
        if reason == BY_LENGTH:
            warnings.append(
                f"Length alone could account for the results of {who}, so they have no ratings "
                "at equal length. Add battles, or leave out --control."
            )
        elif reason == NO_VOTE:
            warnings.append(f"{who} had no vote, so {they} no corrected rating. Collect some.")
        elif reason == APART:
            warnings.append(f"{who} {reason}{where}, so {they} no rating on their scale.")
        else:
            warnings.append(
                f"{who} {reason}{where}, so {they} no finite rating. More battles may give one."
            )
    return warnings


def _interval_warnings(fit: Strengths, names: list[str]) -> list[str]:
    warnings = []
    if alone := [name for name, n in zip(names, fit.freedom, strict=True) if np.isnan(n)]:
        warnings.append(
            f"The battles of {names_in_words(alone)} are on one prompt, which gives no interval."
        )
    if few := [
        n for n, own in zip(names, fit.clusters, strict=True) if 1 < own < MIN_RATED_PROMPTS
    ]:
        whose = "" if len(few) == len(names) else f" of {names_in_words(few, 3)}"
        warnings.append(
            f"The intervals{whose} rest on fewer than {MIN_RATED_PROMPTS} prompts, "
            "so they are rough."
        )
    return warnings
