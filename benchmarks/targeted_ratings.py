"""Do targeted ratings settle a question with fewer ratings than random ones, and honestly?

Usage: python benchmarks/targeted_ratings.py [power] [equal] [coverage] [forecast] [hanna]

In the environment, SEEDS sets the number of seeds, and SIZES the ratings for `power` and `equal`.

Each seed goes through the code of `vbench sample` and of the reports, on a study held in memory.
"""

import os
import sys
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from calibration import SHARED, imported
from sklearn.metrics import cohen_kappa_score

from vbench.analysis.data import load_study
from vbench.analysis.data.sampling_design import Design
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import SIGNS
from vbench.domain.study import Filters, JudgeVersion
from vbench.pipeline.rating import questions, rounds, targeting
from vbench.pipeline.rating.rounds import RoundRequest
from vbench.pipeline.simulation.study import simulate
from vbench.reports.agreement.versions import VERSIONS
from vbench.reports.agreement.with_people import AGREEMENT
from vbench.reports.leaderboard import LEADERBOARD
from vbench.store.database import Store

SEEDS = int(os.environ.get("SEEDS", "200"))
SIZES = list(map(int, os.environ.get("SIZES", "50 100 200 400").split()))
DIFFERING = 0.2


class Study:
    """A study whose ratings are hidden until a round draws them."""

    def __init__(self, unrated, hidden, seed):
        self.data, self.hidden, self.seed = unrated, hidden, seed

    def view(self, judge=None, **filters):
        return View(self.data, Filters.of(filters), judge or self.data.default_judge)

    def _rate(self, items, **columns):
        data, number = self.data, len(self.data.design.rounds)
        items = pd.concat([data.design.items, items.assign(round_id=number)])
        drawn = SimpleNamespace(id=number, last_generation=data.generations.index.max(), **columns)
        ratings = self.hidden[self.hidden["generation_id"].isin(items.index)]
        design = Design([*data.design.rounds, drawn], items)
        self.data = replace(data, design=design, stored_ratings=ratings)
        return self

    def rate_at_random(self, ratings, **more):
        request = RoundRequest(ratings=ratings, twice=0, seed=self.seed, **more)
        proposal = rounds.propose(self.data, request)
        return self._rate(rounds.choose(proposal), chances=proposal.chances, among=None)

    def rate_for(self, question, ratings=None):
        request = RoundRequest(ratings=ratings, twice=0, seed=self.seed)
        proposal = targeting.propose(targeting.Forecast(question), request)
        return self._rate(proposal.items, **proposal.columns)

    def rate_for_versions(self, pair, ratings):
        return self.rate_for(questions.about_versions(self.view(), *pair), ratings)

    def compared(self, pair):
        return VERSIONS.run(self.view(), pair).table.iloc[0]


class World:
    """The reference study's shape, with two versions that differ on a fifth of the generations."""

    def __init__(self, store):
        simulate(store, "sim", seed=0)
        self.base = load_study(store, "sim")
        self.frame = View(self.base, Filters(), None).columns("cluster", "model", "bucket")
        self.pair = self.base.study.primary, JudgeVersion(self.base.study.primary.judge, "v2")

    def draw(self, seed, b_is_right):
        """Where they differ, one is 1 or 2 points off. `b_is_right` is the chance that A is."""
        frame, rng, n = self.frame, np.random.default_rng([seed, 1]), len(self.frame)
        skill = frame["model"].map(dict(zip(self.base.models, (3.9, 3.7, 3.4, 3.2), strict=True)))
        ease = rng.normal(0, 0.6, frame["cluster"].max() + 1)[frame["cluster"]]
        is_cultural = (frame["bucket"] == "cultural").to_numpy()
        quality = skill.to_numpy() + ease - 0.7 * is_cultural + rng.normal(0, 0.9, n)
        self.human, usual = (
            np.clip(np.round(quality + noise), 1, 5)
            for noise in (rng.normal(0, 0.3, n), rng.normal(0.3, 0.6 + 0.5 * is_cultural))
        )
        step = rng.choice([-2, -1, 1, 2], n, p=[0.15, 0.35, 0.35, 0.15])
        off = np.where(np.isin(usual + step, range(1, 6)), usual + step, usual - step)
        differs, a_is_off = rng.random(n) < DIFFERING, rng.random(n) < b_is_right
        self.scores = [np.where(differs & side, off, usual) for side in (a_is_off, ~a_is_off)]
        verdicts = {
            version: pd.DataFrame(
                {"score": own, "failure_mode": None, **dict.fromkeys(SIGNS)}, frame.index
            )
            for version, own in zip(self.pair, self.scores, strict=True)
        }
        ids = frame.index.to_numpy()
        hidden = pd.DataFrame({"id": ids, "generation_id": ids, "score": self.human}).assign(
            rater="r", inclusion_probability=np.nan, failure_mode=None
        )
        data = replace(self.base, verdicts=verdicts, stored_ratings=hidden[:0])
        return lambda: Study(data, hidden, seed)

    def kappas(self):
        return [cohen_kappa_score(one, self.human, weights="quadratic") for one in self.scores]


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def called(world, b_is_right, sizes, names):
    """The share of seeds in which one of `names` is called better, and the true gap in κ."""
    rows, gaps, pair = [], [], world.pair
    for seed in range(SEEDS):
        fresh = world.draw(seed, b_is_right)
        gaps.append(np.diff(world.kappas())[0])
        for size in sizes:
            studies = fresh().rate_at_random(size), fresh().rate_for_versions(pair, size)
            rows.append([size, *(one.compared(pair)["better"] in names for one in studies)])
    table = pd.DataFrame(rows, columns=["ratings", "random", "targeted"])
    return table.groupby("ratings").mean(), np.mean(gaps)


def power(store):
    table, gap = called(World(store), 0.85, SIZES, ["B"])
    show(f"Simulated: B, whose κ is {gap:.3f} higher, is called better, {SEEDS} seeds", table)


def equal(store):
    table, _ = called(World(store), 0.5, SIZES, ["A", "B"])
    show(f"Simulated: equal versions are called different, {SEEDS} seeds", table)


def coverage(store):
    world, rows = World(store), []
    pair, models = world.pair, world.base.models
    for seed in range(SEEDS):
        fresh = world.draw(seed, 0.85)
        mixed = fresh().rate_for_versions(pair, 100).rate_at_random(100, shares={"cultural": 0.4})
        mixed.rate_for(questions.about_models(mixed.view(), *models[:2]), 60)
        mixed.rate_for(questions.about_trust(mixed.view(bucket="math")), 60)
        a, b = world.kappas()
        means = pd.Series(world.human).groupby(world.frame["model"].to_numpy()).mean()
        for name, study in {
            "random 221": fresh().rate_at_random(221),
            "targeted 221": fresh().rate_for_versions(pair, 221),
            "random 221, targeted 100": fresh().rate_at_random(221).rate_for_versions(pair, 100),
            "four kinds of round, 320": mixed,
        }.items():
            own = study.compared(pair)
            bias = AGREEMENT.run(study.view(), versions=[pair[0]]).table["bias"].iloc[0]
            board = LEADERBOARD.run(study.view()).table.set_index("model").loc[means.index]
            covered = (board["corrected_low"] <= means) & (means <= board["corrected_high"])
            rows.append(
                {
                    "rounds": name,
                    "κ error": own["kappa_a"] - a,
                    "κ covers": own["kappa_a_low"] <= a <= own["kappa_a_high"],
                    "gap error": own["difference"] - (a - b),
                    "gap covers": own["low"] <= a - b <= own["high"],
                    "bias error": bias - np.mean(world.scores[0] - world.human),
                    "score error": (board["corrected"] - means).mean(),
                    "score covers": covered.mean(),
                }
            )
    table = pd.DataFrame(rows).groupby("rounds", sort=False).mean()
    show(f"Simulated: mean error and coverage at 95%, {SEEDS} seeds", table)


def followed(study, ask):
    """Draw the stated number, where there is one to draw, and see whether that settled it."""
    question = ask(study)
    forecast = targeting.Forecast(question)
    row = {"settled at once": question.is_settled, "over 1,000 or none": False}
    if question.is_settled:
        return row
    if not forecast.is_affordable:
        return row | {"over 1,000 or none": True}
    margin = question.evidence and question.evidence.margin_after(
        forecast.growth(forecast.generations)
    )
    after = ask(study.rate_for(question))
    return row | {
        "stated": forecast.generations,
        "then settled": after.is_settled,
        "margin ÷ stated": after.evidence.margin / margin if margin else np.nan,
    }


def show_followed(title, rows):
    frame = pd.DataFrame(rows).set_index("question").astype(float)
    each = frame.groupby(level=0, sort=False)
    middles = each[["stated", "margin ÷ stated"]].median()
    show(title, each.mean().assign(**dict(middles.items()), drawn=each["stated"].count()))


def forecast(store):
    world, rows = World(store), []
    pair, models = world.pair, world.base.models

    def versions(study):
        return questions.about_versions(study.view(), *pair)

    for seed in range(SEEDS):
        better, alike = world.draw(seed, 0.85), world.draw(seed, 0.5)
        for name, fresh, ask in (
            ("B is better", better, versions),
            ("equal versions", alike, versions),
            ("trust on math", better, lambda s: questions.about_trust(s.view(bucket="math"))),
            ("two models", better, lambda s: questions.about_models(s.view(), *models[1:3])),
        ):
            rows.append({"question": name} | followed(fresh().rate_at_random(221), ask))
    show_followed(f"Simulated: the stated number, after 221 random ratings, {SEEDS} seeds", rows)


def hanna(store):
    """Every story has three ratings. A drawn one gets one of them, and all give the truth."""
    data = imported(store, "hanna", *sorted((SHARED / "hanna").glob("*.csv")))
    # The files hold no text, which a real round needs.
    data.generations["has_output"], data.prompts["has_text"] = True, True
    whole, rows, stated = View(data, Filters(), None), [], []
    pairs = [pair for pair in combinations(data.versions, 2) if pair[0].judge == pair[1].judge]
    truths = {pair: VERSIONS.run(whole, pair).table.iloc[0] for pair in pairs}
    clear = [pair for pair in pairs if truths[pair]["better"] in ("A", "B")]
    data, every = replace(data, stored_ratings=data.stored_ratings[:0]), data.stored_ratings
    for seed in range(SEEDS):
        hidden = every.groupby("generation_id").sample(random_state=seed)
        for pair in clear[seed % 8 :: 8]:  # in turns, to save time
            truth, differing = truths[pair], _differing(whole, pair)
            if differing is None:
                continue
            for kind, study in (
                ("random", Study(data, hidden, seed).rate_at_random(200)),
                ("targeted", Study(data, hidden, seed).rate_for_versions(pair, 200)),
            ):
                own = study.compared(pair)
                rows.append(
                    {
                        "differ on": "under half" if differing < 0.5 else "half or more",
                        "ratings": kind,
                        "pair": pair,
                        "found": own["better"] == truth["better"],
                        "covers": own["low"] <= truth["difference"] <= own["high"],
                        "variance": (own["difference"] - truth["difference"]) ** 2,
                    }
                )
            first = Study(data, hidden, seed).rate_at_random(100)
            row = followed(first, lambda s, pair=pair: questions.about_versions(s.view(), *pair))
            stated.append({"question": "versions"} | row)
    each = pd.DataFrame(rows).groupby(["differ on", "ratings"])
    table = each[["found", "covers", "variance"]].mean().assign(pairs=each["pair"].nunique())
    table["error"] = table.pop("variance") ** 0.5
    show(f"HANNA: one judge's prompts that truly differ, 200 ratings, {SEEDS} seeds", table)
    show_followed("HANNA: the stated number, after 100 random ratings", stated)


def _differing(view, pair):
    """The share of stories on which two versions differ, or None if one judged too few."""
    a, b = (np.floor(view.data.judged(version)[0] + 0.5) for version in pair)
    return np.mean(np.abs(a - b) > 0) if max(np.isnan(a).mean(), np.isnan(b).mean()) < 0.1 else None


if __name__ == "__main__":
    parts = {part.__name__: part for part in (power, equal, coverage, forecast, hanna)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Store(Path(folder) / "store.db"))
