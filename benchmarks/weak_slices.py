"""How often is a judge called clearly worse on a slice, when it is and when it is not?

Usage: python benchmarks/weak_slices.py [simulated] [statistics] [public] [people]

Each draw goes through the reports' own code, on a study held in memory.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from calibration import SHARED, imported
from scipy.special import ndtr

from vbench.analysis.data import load_study
from vbench.analysis.data.fields import Field
from vbench.analysis.estimation.pairs import as_pairs, kappa_levels
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import SIGNS
from vbench.domain.study import Filters
from vbench.pipeline.simulation import truth
from vbench.pipeline.simulation.study import simulate
from vbench.reports.agreement import ceiling, model_order, weak_slices
from vbench.reports.agreement.with_people import AGREEMENT
from vbench.stats import kappa
from vbench.stats.excess import excess_p_values
from vbench.stats.multiple import ALPHA
from vbench.store.database import Store

SEEDS, RATINGS = 300, 221


class World:
    """The reference study's prompts and models, with new ratings and verdicts for each seed."""

    def __init__(self, store):
        simulate(store, "sim")
        self.base = load_study(store, "sim")
        self.frame = View(self.base, Filters(), None).columns("cluster", "model", "bucket", "band")

    def draw(self, seed, scorer, design="even"):
        """Rate one generation a prompt; or whole prompts; or with 40% of them cultural."""
        rng, frame = np.random.default_rng(seed), self.frame
        if design == "whole prompts":
            prompts = rng.choice(frame["cluster"].unique(), 5 * RATINGS // 12, replace=False)
            rated, chance = frame[frame["cluster"].isin(prompts)], 1.0
        else:
            one_each = frame.sample(frac=1, random_state=rng).drop_duplicates("cluster")
            is_cultural = one_each["bucket"] == "cultural"
            uneven = np.where(is_cultural, 0.4 / is_cultural.sum(), 0.6 / (~is_cultural).sum())
            chance = RATINGS * (
                uneven if design == "uneven" else np.full(len(uneven), 1 / truth.PROMPTS)
            )
            kept = rng.random(len(chance)) < chance
            rated, chance = one_each[kept], chance[kept] / 12
        human, judges = scorer(rated, rng)
        return self.study(rated.index, [human], judges, chance)

    def study(self, ids, people, judges, chance):
        blank = {"failure_mode": None, **dict.fromkeys(SIGNS)}
        verdicts = {
            judge.version: pd.DataFrame({"score": scores, **blank}, ids)
            for judge, scores in zip(truth.JUDGES, judges, strict=False)
        }
        ratings = pd.concat(
            pd.DataFrame(
                {"generation_id": ids, "score": scores, "inclusion_probability": chance}
            ).assign(rater=str(at), failure_mode=None)
            for at, scores in enumerate(people)
        ).reset_index(drop=True)
        data = replace(
            self.base, verdicts=verdicts, stored_ratings=ratings.assign(id=ratings.index)
        )
        return View(data, Filters(), truth.JUDGES[0].version)


def missing(error_rate):
    """Score as `vbench simulate` does, where a judge passes some failures and fails some passes."""

    def scorer(rated, rng):
        n, models = len(rated), {model.name: model for model in truth.MODELS}
        rows = list(zip(rated["model"], rated["band"], rated["bucket"], strict=True))
        rates = np.array([truth.failure_rate(models[name], *rest) for name, *rest in rows])
        spread = rng.uniform(-1, 1, truth.PROMPTS)[rated["cluster"]] * truth.DIFFICULTY_SPREAD
        fails = rng.random(n) < rates * (1 + spread)
        shares = np.cumsum([truth.MODE_SHARES[band] for _, band, _ in rows], axis=1)
        modes = (rng.random((n, 1)) > shares[:, :-1]).sum(axis=1)
        passing = 4 + (rng.random(n) < truth.THOROUGH_SHARE)
        deserved = np.where(fails, np.array(list(truth.FAILURE_SCORES.values()))[modes], passing)

        def fair():
            slips = [
                truth.SLIPS_TO[score][-side]
                for score, side in zip(deserved, rng.integers(2, size=n), strict=True)
            ]
            return np.where(rng.random(n) < truth.SLIP, slips, deserved).astype(float)

        def judged(judge):
            errs = np.array([error_rate(judge, bucket) for *_, bucket in rows])
            wrong = [rng.choice(one, n) for one in (truth.MISSED_SCORES, truth.FALSE_ALARM_SCORES)]
            is_wrong = rng.random(n) < np.where(fails, errs, errs / 5)
            return np.where(is_wrong, np.where(fails, *wrong), fair())

        return fair(), [judged(judge) for judge in truth.JUDGES]

    return scorer


def noisy(on_cultural, rater_noise=0.3):
    """Score a quality with noise. On cultural prompts a judge may be kinder and noisier."""

    def scorer(rated, rng):
        n, is_cultural = len(rated), (rated["bucket"] == "cultural").to_numpy()
        skills = dict(zip((one.name for one in truth.MODELS), (3.9, 3.7, 3.4, 3.2), strict=True))

        def of_prompt(spread):
            return rng.normal(0, spread, truth.PROMPTS)[rated["cluster"]]

        quality = rated["model"].map(skills).to_numpy(float) - 0.7 * is_cultural
        quality += of_prompt(0.6) + rng.normal(0, 0.9, n)
        extra = on_cultural * is_cultural
        errors = [extra + of_prompt(0.35) + rng.normal(0, 0.35 + extra) for _ in truth.JUDGES]
        human, *judges = (
            np.clip(np.round(quality + error), 1, 5)
            for error in (rng.normal(0, rater_noise, n), *errors)
        )
        return human, judges

    return scorer


EQUAL = {
    "equal, misses 31% of failures": missing(lambda *_: 0.31),
    "equal, noisy": noisy(0),
    "equal, with noisy raters": noisy(0, rater_noise=1.2),
}
WEAK = {
    "as `vbench simulate`": missing(lambda judge, bucket: judge.error_rate[bucket]),
    "misses 80% on cultural, 20% elsewhere": missing(lambda _, b: 0.8 if b == "cultural" else 0.2),
    "0.6 kinder and noisier on cultural": noisy(0.6),
}


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


def claims(view):
    found = {}
    for name, versions in (("one version", [view.judge]), ("four", view.data.versions)):
        clear = {one.value for one in weak_slices.search(view, None, versions) if one.is_clear}
        found |= {f"{name}: any": bool(clear), f"{name}: cultural": "cultural" in clear}
    frame = model_order.rated_generations(view)
    orders = model_order.model_orders(
        frame.assign(judge=view.data.judged(view.judge)[0][frame["row"]])
    )
    return found | {"order departs": orders.widest_miss is not None}


def simulated(store):
    world = World(store)
    for design in ("even", "uneven", "whole prompts"):
        rows = {
            name: pd.DataFrame(
                claims(world.draw(seed, scorer, design)) for seed in range(SEEDS)
            ).mean()
            for name, scorer in (EQUAL | WEAK).items()
        }
        show(f"Share of {SEEDS} seeds with the claim, ratings drawn as: {design}", rows)


def _candidates(view):
    """Each statistic's p for each slice, for the primary version, adjusted by Bonferroni."""
    pairs = view.pairs(view.judge)
    judge, human, weights, clusters = (
        pairs[name].to_numpy() for name in ("judge", "human", "weight", "cluster")
    )
    tests = weak_slices.search(view, None, [view.judge])
    rows = pairs["row"].to_numpy()
    inside = np.column_stack([view.labels(one.field, rows) == one.value for one in tests])
    losses = {
        "absolute gap": np.abs(judge - human),
        "squared gap": (judge - human) ** 2,
        "pass or fail": (judge >= 4) != (human >= 4),
    }
    found = {}
    for kind, strata in (("plain", 0 * human), ("like against like", human)):
        p = excess_p_values(np.array(list(losses.values())), inside, strata, weights, clusters)
        found |= {f"{name}, {kind}": own * len(tests) for name, own in zip(losses, p, strict=True)}
    levels, z = kappa_levels(view.data), []
    for side in inside.T:
        (here, a), (rest, b) = (
            kappa.paired_draws([as_pairs(pairs[own], levels)], 0) for own in (side, ~side)
        )
        z.append((here[0] - rest[0]) / np.sqrt(np.nanvar(a) + np.nanvar(b)))
    found["difference in κ"] = ndtr(z) * len(tests)
    found["the report's"] = np.array([one.p_adjusted for one in tests])
    return {
        name: {tests[at].value for at in np.flatnonzero(p < ALPHA)} for name, p in found.items()
    }


def statistics(store):
    world, columns = World(store), {}
    for name, scorer in (EQUAL | WEAK).items():
        draws = pd.DataFrame(_candidates(world.draw(seed, scorer)) for seed in range(SEEDS))
        columns[name] = draws.map(bool if name in EQUAL else lambda one: "cultural" in one).mean()
    show(
        f"One version, {SEEDS} seeds: any claim where equal, and cultural found where not", columns
    )


def public(store):
    """Give the findings. Then deal the prompts into eight slices at random, which are equal."""
    rng, rows = np.random.default_rng(0), {}
    for name, paths in (
        ("pariksha", [SHARED / "pariksha"]),
        ("hanna", sorted((SHARED / "hanna").glob("*.csv"))),
    ):
        data = imported(store, name, *paths)
        view = View(data, Filters(), data.default_judge)
        print(f"\n{name}: {AGREEMENT.finding(AGREEMENT.run(view))}")
        tests = weak_slices.search(view, None, data.versions)
        print([f"{one.name} ({one.versions})" for one in tests if one.is_clear])
        rated = data.stored_ratings["generation_id"]
        for size in (rated.nunique(), RATINGS):
            found = []
            for _ in range(SEEDS):
                kept = rated.isin(rng.choice(rated.unique(), size, replace=False))
                some = replace(data, stored_ratings=data.stored_ratings[kept])
                dealt = pd.Categorical.from_codes(
                    rng.integers(8, size=len(data.prompts)), [*"abcdefgh"]
                )
                # The search takes its fields from here; all but the dealt one are made constant.
                constant = Field("prompt", pd.Categorical(["all"] * len(data.prompts)))
                vars(some)["fields"] = dict.fromkeys(data.fields, constant) | {
                    "state": Field("prompt", dealt)
                }
                tests = weak_slices.search(View(some, Filters(), view.judge), None, data.versions)
                found.append(any(one.is_clear for one in tests))
            rows[f"{name}, {size} rated generations"] = {"any claim": np.mean(found)}
    show(f"Random slices, {SEEDS} draws", rows)


def people(store):
    """Let the judge be one more rater, so that the true difference in κ is 0."""
    world, rows = World(store), {}
    for size in (44, 221):
        draws = []
        for seed in range(SEEDS):
            rng = np.random.default_rng(seed)
            ids, quality = (
                world.frame.sample(size, random_state=rng).index,
                rng.normal(3.5, 1.1, size),
            )
            judge, *raters = np.clip(np.round(quality + rng.normal(0, 0.6, (3, size))), 1, 5)
            view = world.study(ids, raters, [judge], 1.0)
            row = ceiling.beside_people(view, view.judge, ceiling.rated_twice(view, view.judge))
            is_called = row["standing"] in ("below", "above")
            draws.append(
                {"covers 0": row["low"] <= 0 <= row["high"], "called different": is_called}
            )
        rows[f"{size} generations rated twice"] = pd.DataFrame(draws).mean()
    show(f"A judge as good as a person, {SEEDS} seeds", rows)


if __name__ == "__main__":
    parts = {"simulated": simulated, "statistics": statistics, "public": public, "people": people}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Store(Path(folder) / "store.db"))
