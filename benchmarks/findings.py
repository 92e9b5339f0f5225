"""Does `report findings` find a weakness that is there, and keep quiet where there is none?

Usage: python benchmarks/findings.py [planted] [sliceline] [judge] [shuffled] [speed]

Each draw goes through the report's own code, on a study of the reference size held in memory.
SEEDS sets the number of draws. `sliceline` needs `pip install sliceline`.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import weak_slices
from calibration import SHARED, imported
from scipy.optimize import brentq
from weak_slices import show

from vbench.analysis.data import load_study
from vbench.analysis.data.fields import Field
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import SIGNS
from vbench.domain.study import Filters
from vbench.pipeline.simulation import truth
from vbench.pipeline.simulation.study import simulate
from vbench.reports.findings import FINDINGS
from vbench.reports.findings.of_judge import judge_errors, judge_versions
from vbench.reports.findings.outcomes import KINDS
from vbench.reports.findings.profiles import LEAST_PROMPTS, searched_fields
from vbench.reports.leaderboard import LEADERBOARD
from vbench.store.database import Store

SEEDS, LOSS = int(os.environ.get("SEEDS", 200)), 0.7
PLANTS = {"state × bucket": ("state", "bucket"), "band × bucket": ("band", "bucket"), "none": ()}


class World:
    """The reference study's prompts and models, with new scores for each seed."""

    def __init__(self, base, states=None):
        """With `states`, deal the participants into that many, whatever their language."""
        self.base, self.fields = base, base.fields
        if states:
            dealt = np.random.default_rng(0).permutation(truth.PROMPTS // truth.PROMPTS_EACH)
            codes = dealt[base.cells.prompts.participants] % states
            names = [f"state {at}" for at in range(states)]
            self.fields = base.fields | {
                "state": Field("prompt", pd.Categorical.from_codes(codes, names))
            }
        rows = np.arange(len(base.generations))
        self.labels = {name: one.of_rows(base.cells, rows) for name, one in self.fields.items()}
        self.prompt = base.generations["cluster"].to_numpy()
        self.person = base.cells.prompts.participants[self.prompt]
        self.model = self.labels["model"].codes

    def hardness(self, rng):
        """Slices differ, and so do participants and prompts, alike for every model."""
        groups = [self.labels[name].codes for name in ("state", "bucket", "band")]
        spreads = zip([*groups, self.person, self.prompt], (0.2, 0.3, 0.2, 0.15, 0.5), strict=True)
        return sum(rng.normal(0, spread, own.max() + 1)[own] for own, spread in spreads)

    def of_answers(self, rng, spread):
        """A model's samples for one prompt have something in common."""
        cells = self.base.cells
        return rng.normal(0, spread, len(cells))[cells.of_generation]

    def rounded(self, rng):
        """A quality with normal noise, rounded and cut to the scale."""
        quality = np.array([4.1, 3.8, 3.5, 3.2])[self.model] - self.hardness(rng)
        quality += self.of_answers(rng, 0.4) + rng.normal(0, 0.8, len(quality))
        return lambda worse: np.clip(np.round(quality - worse), 1, 5)

    def failing(self, rng):
        """Most answers get 4 or 5 and failures 1 to 3, as in `vbench simulate`."""
        odds = np.log([0.15, 0.25, 0.4, 0.55])[self.model] + 1.5 * self.hardness(rng)
        odds += self.of_answers(rng, 0.7) + rng.logistic(size=len(odds))
        low, high = (rng.choice(one, len(odds)) for one in ((1, 1, 2, 2, 3), (4, 4, 5, 5, 5)))
        return lambda worse: np.where(odds + worse > 0, low, high).astype(float)

    def simulated(self, rng):
        """As `vbench simulate` scores, but a band and the judge's errors favour no model."""
        rates = np.array([np.mean([*one.failure_rate.values()]) for one in truth.MODELS])
        bands = np.array([1, 1.25, 1.15, 0.6])[self.labels["band"].codes]
        buckets = np.asarray(self.labels["bucket"].map(truth.BUCKET_FACTOR), float)
        spread = 1 + truth.DIFFICULTY_SPREAD * rng.uniform(-1, 1, truth.PROMPTS)[self.prompt]
        chance, size = rates[self.model] * bands * buckets * spread, len(spread)
        errors, real = (
            truth.JUDGES[0].error_rate["math"],
            self.base.judged(truth.JUDGES[0].version)[0],
        )
        judged = chance * (1 - errors) + (1 - chance) * errors / 5
        draws = rng.random(size)
        low, high = (rng.choice(one, size) for one in (real[real < 4], real[real >= 4]))
        return lambda worse: np.where(draws < judged + worse, low, high).astype(float)

    def draw(self, seed, scorer, fields, loss=LOSS):
        """Give a view, and the model and slice that lose `loss` points on average in it."""
        rng = np.random.default_rng(seed)
        scores_if, planted, inside = scorer(self, rng), {}, np.ones(len(self.model), bool)
        for name in ("model", *fields) if fields else ():
            planted[name] = rng.choice(self.labels[name].categories)
            inside &= self.labels[name] == planted[name]
        worse = 0
        if fields:
            wanted = scores_if(0)[inside].mean() - loss
            worse = brentq(lambda shift: scores_if(shift)[inside].mean() - wanted, 0, 30)
        return self.view(scores_if(worse * inside)), planted

    def view(self, scores):
        blank = {"failure_mode": None, **dict.fromkeys(SIGNS)}
        verdicts = pd.DataFrame({"score": scores, **blank}, self.base.generations.index)
        judge, no_ratings = self.base.default_judge, self.base.stored_ratings[:0]
        data = replace(self.base, verdicts={judge: verdicts}, stored_ratings=no_ratings)
        vars(data)["fields"] = self.fields
        return View(data, Filters(), judge)

    def takes(self, values):
        return np.all([self.labels[name] == value for name, value in values.items()], axis=0)


def worlds(store):
    simulate(store, "sim")
    base = load_study(store, "sim")
    for states in (None, 12):
        world = World(base, states)
        for scorer in (World.simulated, World.rounded, World.failing):
            yield f"{scorer.__name__}, {states or 6} states", world, scorer


def outcome(world, view, planted):
    weak = [one for one in FINDINGS.run(view).found if one.kind == "weak_model"]
    if not planted:
        return {"any": bool(weak)}
    is_first = bool(weak) and {"model": weak[0].model, **weak[0].where} == planted
    row = {"any": bool(weak), "first": is_first, "others too": len(weak) > 1}
    if is_first:
        size = weak[0].size
        row |= {"size": size.effect, "unshrunk": size.observed}
        row["covers"] = size.low <= -LOSS <= size.high
    return row


def slice_line(alpha, is_adjusted, world, view, planted):
    """Give SliceLine each answer's loss, with the model as one more field.

    The loss is the points lost or, if adjusted, those lost beyond what model and prompt predict.
    """
    from sliceline import Slicefinder

    data, names = view.data, ["model", *searched_fields(view.data)]
    codes = np.column_stack([data.fields[name].of_cells(data.cells).codes for name in names])
    counts, sums = data.cells.count_and_sum(data.judged(view.judge)[0])
    losses = 5 - (sums / counts).reshape(-1, len(data.models))
    if is_adjusted:
        losses = losses - losses.mean(axis=0)
        losses = (losses - losses.mean(axis=1, keepdims=True)).clip(min=0)
    finder = Slicefinder(alpha=alpha, k=5, max_l=3, min_sup=LEAST_PROMPTS, verbose=False)
    finder.fit(codes, losses.ravel())
    slices = [
        {
            n: data.fields[n].labels.categories[at]
            for n, at in zip(names, one, strict=True)
            if at is not None
        }
        for one in finder.top_slices_
    ]
    weak = [one for one in slices if "model" in one and len(one) > 1]
    row = {"any": bool(weak)}
    if planted:
        row["first"] = bool(weak) and np.array_equal(world.takes(weak[0]), world.takes(planted))
    return row


def _plantings(title, measure, worlds):
    rows = {
        (name, plant): pd.DataFrame(
            measure(world, *world.draw(seed, scorer, fields)) for seed in range(SEEDS)
        )
        .astype(float)
        .mean()
        for name, world, scorer in worlds
        for plant, fields in PLANTS.items()
    }
    show(f"A loss of {LOSS} for one model: share of {SEEDS} seeds in which {title}", rows)


def planted(store):
    _plantings("there is a weak_model finding", outcome, worlds(store))


def sliceline(store):
    first = [next(worlds(store))]
    for alpha, is_adjusted in ((0.95, False), (0.999, False), (0.999, True)):
        title = f"SliceLine's top five name a model on a slice ({alpha=}, {is_adjusted=})"
        _plantings(title, partial(slice_line, alpha, is_adjusted), first)


def _dealt(data, rng):
    """Give the prompts random labels in place of their own, so that no slice truly differs."""
    count, some = len(data.prompts), replace(data)
    fields = dict.fromkeys(data.fields, Field("prompt", pd.Categorical(["all"] * count)))
    for name, values in (("state", "abcdefgh"), ("bucket", "abcd"), ("band", "ab")):
        fields[name] = Field("prompt", pd.Categorical(rng.choice([*values], count)))
    vars(some)["fields"] = fields | {"model": data.fields["model"]}
    return View(some, Filters(), data.default_judge)


def shuffled(store):
    rng, rows = np.random.default_rng(0), {}
    pariksha = imported(store, "pariksha", SHARED / "pariksha")
    hanna = imported(store, "hanna", *sorted((SHARED / "hanna").glob("*.csv")))
    for data in (pariksha, hanna):
        for source in ("judge", "human"):
            draws = []
            for _ in range(SEEDS):
                found = FINDINGS.run(_dealt(data, rng), source).found
                # The judge's errors on a model's answers are real, whatever the labels.
                kinds = {one.kind for one in found if one.where.keys() != {"model"}}
                draws.append({kind: kind in kinds for kind in KINDS})
            rows[data.study.name, source] = pd.DataFrame(draws).mean()
    show(f"Random labels on real scores: share of {SEEDS} draws with a finding", rows)


def speed(store):
    simulate(store, "sim")
    studies = [load_study(store, "sim"), imported(store, "pariksha", SHARED / "pariksha")]

    def seconds(spec, data):
        start = time.perf_counter()
        spec.run(View(data, Filters(), data.default_judge))
        return time.perf_counter() - start

    def ratio(data, loaded):
        return median(
            seconds(FINDINGS, loaded(data)) / seconds(LEADERBOARD, loaded(data)) for _ in range(15)
        )

    rows = {
        one.study.name: {"just loaded": ratio(one, replace), "after that": ratio(one, lambda d: d)}
        for one in studies
    }
    show("The time of the findings ÷ the leaderboard's", rows)


def judge(store):
    world = weak_slices.World(store)

    def claims(view):
        found = {}
        for name, versions in (("one version", [view.judge]), ("four", judge_versions(view))):
            own = judge_errors(view, versions).found
            is_first = bool(own) and own[0].where == {"bucket": "cultural"}
            found |= {f"{name}: any": bool(own), f"{name}: cultural first": is_first}
        return found

    for design in ("even", "uneven", "whole prompts"):
        rows = {
            name: pd.DataFrame(
                claims(world.draw(seed, scorer, design)) for seed in range(SEEDS)
            ).mean()
            for name, scorer in (weak_slices.EQUAL | weak_slices.WEAK).items()
        }
        show(f"Share of {SEEDS} seeds with a judge_error, ratings drawn as: {design}", rows)


if __name__ == "__main__":
    parts = {one.__name__: one for one in (planted, sliceline, judge, shuffled, speed)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Store(Path(folder) / "store.db"))
