"""How near are pooled cells to what people would have said, and do their intervals cover it?

Usage: python benchmarks/pooling.py [pariksha] [simulated] [favoured] [uneven] [predictors]
       [late] [skewed]

Each draw goes through the leaderboard's own code, on a study held in memory.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import simulated_means
from calibration import SHARED, World, imported

from vbench.analysis.data import load_study
from vbench.analysis.estimation import predictors
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.view import View
from vbench.domain.study import Filters, JudgeVersion
from vbench.pipeline.rating import rounds
from vbench.pipeline.simulation.study import simulate
from vbench.stats import correction
from vbench.store.database import Store

DRAWS = int(os.environ.get("DRAWS", "200"))


def cells(data, by, judge=None):
    """Give each cell's estimates from the judge, from its own ratings, and corrected."""
    view = View(data, Filters(), judge or data.default_judge)
    rows = {}
    for value, models in Comparison(view, by, "corrected").slices:
        for one in models:
            own = replace(one, source="human").scores
            rows[one.model, value] = {
                **one.score.columns("score"),
                **one.accuracy.columns("accuracy", "accuracy_"),
                "pooled": one.method == "pooled",
                "judge": replace(one, source="judge").score.value,
                "own": np.average(own.values, weights=own.weights) if len(own.at) else np.nan,
            }
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float)


def true_means(frame, by, pass_mark):
    """Give people's mean score and pass rate in each cell that has three prompts or more."""
    frame = frame.dropna(subset="human_score")
    frame = frame.assign(passed=frame["human_score"] >= pass_mark, all="all")
    each = frame.groupby(["model", by or "all"])
    means = each[["human_score", "passed"]].mean()[each.size() >= 3]
    return means.set_axis(["truth", "true_accuracy"], axis=1).rename_axis([None, None])


def summary(draws):
    """Errors are root mean squares. Each ratio is over the cells that have both estimates."""
    table = pd.concat(draws).dropna(subset="truth")
    covered = {
        name: (table[f"{prefix}low"] <= table[truth]) & (table[truth] <= table[f"{prefix}high"])
        for name, prefix, truth in (
            ("score", "", "truth"),
            ("accuracy", "accuracy_", "true_accuracy"),
        )
    }
    squares = table[["score", "own", "judge"]].sub(table["truth"], axis=0) ** 2

    def ratio(other):
        both = squares[["score", other]].dropna().mean()
        return (both["score"] / both[other]) ** 0.5

    by_cell = covered["score"].groupby(level=[0, 1]).mean()
    return {
        "cells": len(by_cell),
        "estimated": table["score"].notna().mean(),
        "pooled": table["pooled"].mean(),
        "error": squares["score"].mean() ** 0.5,
        "÷ own ratings'": ratio("own"),
        "÷ the judge's": ratio("judge"),
        "width": (table["high"] - table["low"]).mean(),
        "coverage": covered["score"].mean(),
        "worst cell": by_cell.min(),
        "accuracy's width": (table["accuracy_high"] - table["accuracy_low"]).mean(),
        "accuracy's coverage": covered["accuracy"].mean(),
    }


def show(title, results):
    print(f"\n{title}, {DRAWS} draws\n{pd.DataFrame(results).round(3).to_string()}", flush=True)


def shown_in_part(data, splits, judge=None, *, by_model=False):
    """Show 15% of the rated generations, and take all of them as the truth."""
    frame = View(data, Filters(), None).columns("model", "language", "bucket", "human_score")
    rated, rng = frame.dropna(subset="human_score"), np.random.default_rng(0)
    truths = {by: true_means(frame, by, data.criterion.pass_mark) for by in splits}
    draws = {by: [] for by in splits}
    for _ in range(DRAWS):
        kept = (rated.groupby("model") if by_model else rated).sample(frac=0.15, random_state=rng)
        ratings = data.stored_ratings[data.stored_ratings["generation_id"].isin(kept.index)]
        drawn = replace(data, stored_ratings=ratings)
        for by in splits:
            draws[by].append(cells(drawn, by, judge).join(truths[by]))
    return {by or "whole models": summary(own) for by, own in draws.items()}


def pariksha(store):
    data = imported(store, "pariksha", SHARED / "pariksha")
    rated = data.generations.iloc[data.rated_rows]
    verdicts = {name: own[own.index.isin(rated.index)] for name, own in data.verdicts.items()}
    rated = rated.assign(model=rated["model"].cat.remove_unused_categories())
    data = replace(data, cells=replace(data.cells, generations=rated), verdicts=verdicts)
    results = shown_in_part(data, ["language", "bucket", None])
    show("PARIKSHA's rated generations, with 15% of them shown", results)


def simulated(store):
    """The simulated study, against its exact means over all the prompts that it can draw."""
    simulate(store, "simulated")
    data, frame = load_study(store, "simulated"), simulated_means.population()
    weighted = frame[["human", "passes"]].mul(frame["chance"], axis=0).assign(all=frame["chance"])
    truths = {}
    for by in ("band", "bucket", None):
        sums = weighted.groupby([frame["model"], frame[by] if by else ["all"] * len(frame)]).sum()
        truths[by] = pd.DataFrame(
            {"truth": sums["human"] / sums["all"], "true_accuracy": sums["passes"] / sums["all"]}
        ).rename_axis([None, None])
    draws = {}
    for seed in range(DRAWS):
        drawn = simulated_means.redrawn(data, seed)[0]
        alone = replace(drawn, verdicts={drawn.default_judge: drawn.verdicts[drawn.default_judge]})
        for judges, one in (("4 judges", drawn), ("1 judge", alone)):
            for by, truth in truths.items():
                name = f"{by or 'whole models'}, {judges}"
                draws.setdefault(name, []).append(cells(one, by).join(truth))
    show("The simulated study", {name: summary(own) for name, own in draws.items()})


class Favouring(World):
    """A judge that is also 0.6 kinder to one model on math prompts alone."""

    def judge(self):
        is_favoured = (self.frame["model"] == self.base.models[1]) & (
            self.frame["bucket"] == "math"
        )
        true, self.quality = self.quality, self.quality + 0.6 * is_favoured
        verdicts, self.quality = super().judge(), true
        return verdicts


def in_world(title, world, *requests):
    frame = View(world.base, Filters(), None).columns("model", "band", "bucket")
    draws = {"bucket": [], "band": []}
    for _ in range(DRAWS):
        world.draw()
        data, judge, _ = world.rated(*requests)
        for by, own in draws.items():
            truth = true_means(frame.assign(human_score=world.human), by, 4)
            own.append(cells(data, by, judge).join(truth))
    show(title, {by: summary(own) for by, own in draws.items()})


def favoured(store):
    request = rounds.RoundRequest(ratings=221, twice=0)
    in_world("A judge that favours one model on one bucket", Favouring(store), request)


def uneven(store):
    first = rounds.RoundRequest(ratings=120, twice=0)
    second = rounds.RoundRequest(ratings=101, twice=0, shares={"cultural": 0.7})
    in_world("A second round with 70% cultural prompts", World(store), first, second)


def direct_predictors(store):
    """Whole models on HANNA, corrected with one judge version, and with all of its twenty."""
    data, results = imported(store, "hanna", *sorted((SHARED / "hanna").glob("*.csv"))), {}
    for judge in (data.study.primary, JudgeVersion("ChatGPT", "ep1")):
        results[f"{judge}, with the others"] = shown_in_part(data, [None], judge, by_model=True)
        with patch.object(predictors, "combined", lambda *_: None):
            results[f"{judge} alone"] = shown_in_part(data, [None], judge, by_model=True)
    show("HANNA with 15% shown", {name: one["whole models"] for name, one in results.items()})


def late(store):
    """The model that the judge favours has three ratings, and the others have about 55."""
    world, draws = World(store), []
    frame, model = View(world.base, Filters(), None).columns("model", "band"), world.base.models[2]
    for _ in range(DRAWS):
        world.draw()
        data, judge, _ = world.rated()
        is_late = frame["model"] == model
        rated = [
            frame[own].sample(n, random_state=world.rng)
            for own, n in ((is_late, 3), (~is_late, 165))
        ]
        data = replace(data, stored_ratings=world.ratings(pd.concat(rated).index))
        truth = true_means(frame.assign(human_score=world.human), "band", 4)
        draws.append(cells(data, "band", judge).join(truth).loc[[model]])
    show("The bands of a favoured model with three ratings", {"band": summary(draws)})


def skewed(_):
    """Direct intervals, where half the scores are 5 and a judge gives 5 to half of the others."""
    rng, chances, results = np.random.default_rng(0), [0.06, 0.07, 0.1, 0.27, 0.5], {}
    truth, every, ones = np.arange(1, 6) @ chances, np.arange(300), np.ones(300)
    for rated in (10, 20, 30, 55):
        covered = []
        for _ in range(10 * DRAWS):
            human = rng.choice(np.arange(1.0, 6), 300, p=chances)
            judge = np.where(rng.random(300) < 0.5, human, 5)
            population = correction.Population(every, ones, ones, judge, judge**2)
            sample = (x[:rated] for x in (human, ones, every, ones, judge))
            found = correction.mean_interval(
                correction.fit(correction.Sample(*sample, population)), (1, 5)
            )
            covered.append(found.low <= truth <= found.high)
        results[f"{rated} rated"] = {"coverage": np.mean(covered)}
    show("Skewed scores, ten times the usual", results)


if __name__ == "__main__":
    parts = {
        "pariksha": pariksha,
        "simulated": simulated,
        "favoured": favoured,
        "uneven": uneven,
        "predictors": direct_predictors,
        "late": late,
        "skewed": skewed,
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Store(Path(folder) / "store.db"))
