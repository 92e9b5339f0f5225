"""Do the intervals of ratings cover people's true ones, and how fast are they?

Usage: python benchmarks/elo.py [coverage] [punjabi] [speed]

The script exits with 1 if a goal is missed. The battles of `coverage` and `speed` are simulated.
"""

import os
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import evalica
import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import vbench
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.reports.elo.evidence import evidence
from vbench.reports.elo.request import Anchor, Request, request
from vbench.reports.elo.standings import standings
from vbench.store.database import Store

PARIKSHA = Path(__file__).resolve().parents[2] / "shared" / "data" / "pariksha"
DRAWS = 300
POINTS = 400 / np.log(10)
# An output's quality is its model's, plus a normal effect of the prompt on that model. A scorer
# sees the gap between two outputs with noise, and calls a small one a tie.
PROMPT_EFFECT, PERSON_NOISE, TIE = 1.0, 0.8, 0.3
FAVOURED, FAVOUR, FIRST = 1, 0.8, 0.4  # the judge adds these for one model and for the first side


@dataclass(frozen=True)
class Case:
    prompts: int
    votes: int
    models: int = 6
    pairs: int = 15  # on each prompt
    judge_noise: float = 0.6
    both_orders: bool = True
    judged: float = 1.0  # the share of the prompts that the judge saw
    is_targeted: bool = False
    note: str = ""

    @property
    def qualities(self):
        return np.linspace(-1, 1, self.models)

    @property
    def names(self):
        return [f"sim-{at:02}" for at in range(self.models)]


CASES = [
    Case(20, 60),
    Case(20, 150),
    Case(20, 300, models=13, pairs=78),
    Case(50, 150),
    Case(200, 100),
    Case(200, 450),
    Case(1000, 500, models=10, pairs=3),
    Case(100, 300, both_orders=False, note="judged in one order"),
    Case(100, 300, judged=0.5, note="half the prompts judged"),
    Case(100, 300, is_targeted=True, note="upsets drawn 4 times as often"),
    Case(100, 300, judge_noise=100, note="a useless judge"),
]


def decided(gaps):
    return np.select([gaps > TIE, gaps < -TIE], [1.0, 0.0], 0.5)


def truth(case):
    """Fit scikit-learn to people's exact chances of winning, over endless prompts."""
    a, b = np.triu_indices(case.models, 1)
    gaps, spread = (
        case.qualities[a] - case.qualities[b],
        np.hypot(2**0.5 * PROMPT_EFFECT, PERSON_NOISE),
    )
    share = (ndtr((gaps - TIE) / spread) + ndtr((gaps + TIE) / spread)) / 2
    rows = np.eye(case.models)[a] - np.eye(case.models)[b]
    fit = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10)
    fit.fit(np.vstack([rows, rows]), np.repeat([1, 0], len(a)), np.concatenate([share, 1 - share]))
    ratings = POINTS * fit.coef_[0]
    return pd.Series(ratings - ratings.mean() + 1000, case.names)


def drawn(case, rng):
    """Make one study's battles, as `evidence` gives them. People see one order, at random."""
    every = np.array(list(combinations(range(case.models), 2)))
    chosen = np.argsort(rng.random((case.prompts, len(every))))[:, : case.pairs]
    a, b = rng.permuted(every[chosen.ravel()], axis=1).T
    prompt, size = np.repeat(np.arange(case.prompts), case.pairs), len(a)
    quality = case.qualities + rng.normal(0, PROMPT_EFFECT, (case.prompts, case.models))
    gaps = quality[prompt, a] - quality[prompt, b]
    favour = FAVOUR * ((a == FAVOURED).astype(int) - (b == FAVOURED))
    judge, other = (
        decided(side * (gaps + favour) + FIRST + rng.normal(0, case.judge_noise, size))
        for side in (1, -1)
    )
    chances = np.where(case.is_targeted & (judge == (a < b)), 4.0, 1.0)
    chances *= case.votes / chances.sum()
    human = decided(gaps + rng.normal(0, PERSON_NOISE, size))
    human[rng.random(size) >= chances] = np.nan
    frame = pd.DataFrame(
        {
            "model_a": np.concatenate([a, b]),
            "model_b": np.concatenate([b, a]),
            "cluster": np.tile(prompt, 2),
            "family": np.tile(prompt, 2),
            "swapped": np.roll(np.arange(2 * size), size),
            "outcome": np.concatenate([human, np.full(size, np.nan)]),
            "judge": np.concatenate([judge, other if case.both_orders else np.full(size, np.nan)]),
            "weight": np.tile(1 / chances, 2),
            "length_gap": 0.0,
        }
    )
    frame.loc[frame["cluster"] >= case.judged * case.prompts, "judge"] = np.nan
    return frame.dropna(subset=["outcome", "judge"], how="all")


def methods(frame, names, anchor):
    """Rate one draw in each way. Unclustered, each pair of outputs is a prompt of its own."""
    votes = frame.assign(judge=np.nan).dropna(subset="outcome")
    judge = frame.assign(outcome=frame["judge"], judge=np.nan, weight=1.0).dropna(subset="outcome")
    other = np.where(frame["swapped"] < 0, frame.index, frame["swapped"])
    apart = frame.assign(family=np.minimum(frame.index, other))
    ways = {
        "corrected": (frame, Request(None, "corrected")),
        "anchored": (frame, Request(None, "corrected", anchor)),
        "votes": (votes, Request(None, "human")),
        "judge": (judge, Request(None, "judge")),
        "unclustered": (apart, Request(None, "corrected")),
    }
    return {way: standings(own, names, asked).rows for way, (own, asked) in ways.items()}


def measured(draws, right):
    """Compare draws of battles with the right ratings. The anchor is the middle model."""
    names, middle = list(right.index), right.index[len(right) // 2]
    rows = pd.DataFrame(
        row | {"way": way, "draw": draw}
        for draw, frame in enumerate(draws)
        for way, own in methods(frame, names, Anchor(middle, right[middle])).items()
        for row in own
    )
    # With a model unrated, the rest have another average. Such draws are counted apart.
    is_whole = rows.groupby("draw")["low"].transform("count") == 5 * len(names)
    unrated = 1 - rows.loc[is_whole, "draw"].nunique() / rows["draw"].nunique()
    rows = rows[is_whole & ((rows["way"] != "anchored") | (rows["model"] != middle))]
    rows = rows.assign(
        covers=rows["model"].map(right).between(rows["low"], rows["high"]),
        width=rows["high"] - rows["low"],
        error=(rows["rating"] - rows["model"].map(right)) ** 2,
        in_range=rows["model"]
        .map(right.rank(ascending=False))
        .between(rows["rank_low"], rows["rank_high"]),
    )
    means = rows.groupby("way")[["covers", "width", "error"]].mean()
    rows = rows.sort_values(["draw", "model"])
    corrected, votes = (rows[rows["way"] == way] for way in ("corrected", "votes"))
    each = corrected.groupby("model")["covers"].mean()
    return {
        "corrected": means.at["corrected", "covers"],
        "worst model": each.min(),
        **{way: means.at[way, "covers"] for way in ("anchored", "votes", "judge", "unclustered")},
        "all ranks": corrected.groupby("draw")["in_range"].all().mean(),
        "width": means.at["corrected", "width"],
        "of votes'": means.at["corrected", "width"] / means.at["votes", "width"],
        "wider": (corrected["width"].to_numpy() > 1.01 * votes["width"].to_numpy()).mean(),
        "error of votes'": (means.at["corrected", "error"] / means.at["votes", "error"]) ** 0.5,
        "unrated": unrated,
    }


def show(title, rows):
    table = pd.DataFrame(rows)
    forms = dict.fromkeys(table.select_dtypes(float), "{:.1%}".format) | {"width": "{:.0f}".format}
    print(f"\n{title}\n{table.to_string(index=False, formatters=forms)}", flush=True)
    return table


def coverage():
    rows = []
    for seed, case in enumerate(CASES):
        rng = np.random.default_rng(seed)
        size = {"models": case.models, "prompts": case.prompts, "n votes": case.votes}
        found = measured((drawn(case, rng) for _ in range(DRAWS)), truth(case))
        rows.append(size | found | {"": case.note})
    table = show(f"Coverage of people's true ratings, over {DRAWS} simulated studies each", rows)
    return table["corrected"].between(0.92, 0.98).all() and (table["of votes'"] <= 1).all()


def punjabi():
    """Take the 20 prompts for the world: draw 20 of them afresh, and hide most of their votes."""
    vbench.create_study("pariksha", scale="0-5").add(PARIKSHA)
    view = View(load_study(Store(), "pariksha"), Filters(), None)
    battles, _ = evidence(view, request(view, None, "corrected"))
    models = np.unique(battles[["model_a", "model_b"]])
    names = [view.data.cells.models[at] for at in models]
    battles = battles.assign(
        **{n: np.searchsorted(models, battles[n]) for n in ("model_a", "model_b")}
    )
    right = pd.DataFrame(standings(battles, names, Request(None, "human")).rows)
    right = right.set_index("model")["rating"][names]
    prompts, rng = [own for _, own in battles.groupby("family")], np.random.default_rng(0)

    def redrawn(share):
        parts = [prompts[at] for at in rng.integers(len(prompts), size=len(prompts))]
        frame, family = pd.concat(parts), np.repeat(range(len(parts)), list(map(len, parts)))
        start = family * (battles.index.max() + 1)
        return frame.set_axis(frame.index + start).assign(
            family=family,
            swapped=np.where(frame["swapped"] < 0, -1, frame["swapped"] + start),
            outcome=np.where(rng.random(len(frame)) < share, frame["outcome"], np.nan),
        )

    rows = [
        {"voted": share} | measured((redrawn(share) for _ in range(DRAWS)), right)
        for share in (0.15, 0.5)
    ]
    show(f"Coverage on PARIKSHA's Punjabi battles, over {DRAWS} resamples each", rows)
    return True


def timed(run):
    start = time.process_time()
    return run(), time.process_time() - start


def speed():
    is_met = True
    for prompts in (100, 25_000):
        rng, size, models = np.random.default_rng(0), 100_000, 50
        names = np.array([f"sim-{at:02}" for at in range(models)])
        # Each battle is another ordered pair of a prompt.
        prompt, pair = np.divmod(rng.choice(prompts * 50 * 49, size, replace=False), 50 * 49)
        a, step = np.divmod(pair, 49)
        b = (a + 1 + step) % models
        gaps = (a - b) / 20 + rng.logistic(size=size)
        battles = pd.DataFrame({"prompt_id": prompt, "model_a": names[a], "model_b": names[b]})
        battles["winner"] = pd.Series(decided(gaps)).map({1: "a", 0: "b", 0.5: "tie"})
        battles["prompt"] = "Simulated question " + battles["prompt_id"].astype(str)
        study = vbench.create_study(f"speed-{prompts}")
        with warnings.catch_warnings(action="ignore"):  # that the outputs have no text
            study.add(battles.assign(judge="sim-judge", judge_prompt="v1"), public=True)
        ours, cold = timed(lambda study=study: study.report("elo"))
        _, warm = timed(lambda study=study: study.report("elo"))
        sides = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
        given = names[a].tolist(), names[b].tolist(), [sides[one] for one in battles["winner"]]
        # Its default of 1,000 resamples takes ten times as long, and its default of BCa far longer.
        theirs, seconds = timed(
            lambda given=given: evalica.bootstrap(
                evalica.bradley_terry,
                *given,
                n_resamples=100,
                bootstrap_method="percentile",
                random_state=0,
            )
        )
        ratings = 400 * np.log10(theirs.result.scores)
        gap = (ours.set_index("model")["rating"] - (ratings - ratings.mean() + 1000)).abs().max()
        print(
            f"{size:,} battles, {models} models, {prompts:,} prompts: {cold:.2f} s with reading "
            f"the store, then {warm:.2f} s. evalica's bootstrap, with 100 resamples: "
            f"{seconds:.2f} s. Ratings differ by at most {gap:.4f} points.",
            flush=True,
        )
        is_met &= cold <= seconds and gap < 0.1
    return is_met


def main():
    parts = {"coverage": coverage, "punjabi": punjabi, "speed": speed}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VBENCH_DB"] = str(Path(scratch) / "store.db")
        missed = [name for name in sys.argv[1:] or parts if not parts[name]()]
    sys.exit(f"A goal of {', '.join(missed)} was missed." if missed else 0)


if __name__ == "__main__":
    main()
