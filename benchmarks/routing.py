"""Does routing keep its limit, find a planted structure, and see no gain where there is none?

Usage: python benchmarks/routing.py [planted] [identical] [flattered]

Each seed draws a new simulated study, which goes through the report's own code in memory.
"""

import os
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import simulated_means
from calibration import World

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters, HeavyBand
from vbench.pipeline.rating.rounds import RoundRequest
from vbench.pipeline.simulation import truth
from vbench.pipeline.simulation.study import simulate
from vbench.reports.routing import ROUTING
from vbench.reports.routing.labels import router_labels
from vbench.store.database import Store
from vbench.text.route_labels import route_labels

SEEDS = int(os.environ.get("SEEDS", "200"))
JUDGE = truth.JUDGES[0].version
# Each way to score: its source, the truth that it estimates, and whether it has only one judge.
SCORINGS = {
    "judge": ("judge", "judge", True),
    "corrected, 4 judges": ("corrected", "human", False),
    "corrected, 1 judge": ("corrected", "human", True),
}
PRICES = {model.name: model.price for model in truth.MODELS}
IDENTICAL = [replace(truth.MODELS[1], name=name, price=1.0) for name in PRICES]


@cache
def population():
    frame = simulated_means.population().drop(columns=["band", "bucket"])
    texts = frame["text"].unique()
    labels = pd.DataFrame(route_labels(texts, "in", HeavyBand()), texts, ["band", "bucket"])
    return frame.join(labels, on="text"), labels


def redrawn(data, seed, models=truth.MODELS):
    drawn, texts = simulated_means.redrawn(data, seed, models)
    return drawn, population()[1].loc[texts].reset_index(drop=True).assign(has_text=True)


def scorings(data):
    alone = replace(data, verdicts={JUDGE: data.verdicts[JUDGE]})
    for name, (source, column, is_alone) in SCORINGS.items():
        yield name, View(alone if is_alone else data, Filters(), JUDGE), source, column


def fitted(view, labels, source, max_loss=None):
    report = ROUTING.run(view, source, max_loss, labels=labels)
    return report.table.set_index("kind").loc["fitted"], report.policy


def true_figures(policy, baseline, column):
    """Give a policy's saving and drops over all possible prompts, and its use of cheap models."""
    frame = population()[0]
    sent = [policy.config(*cell).model for cell in zip(frame["band"], frame["bucket"], strict=True)]
    parts = frame[[column, "cost"]].mul(frame["chance"], axis=0)
    own, singles = parts[frame["model"] == sent].sum(), parts.groupby(frame["model"]).sum()
    routed = frame[frame["model"] == sent]
    to_cheap = routed["model"].isin(["sim-myna", "sim-sparrow"]) * routed["chance"]
    easy = routed["band"].isin(["native", "english"])
    cheap_share = to_cheap.groupby(easy).sum() / routed["chance"].groupby(easy).sum()
    drops = singles[column] - own[column]
    return 1 - own["cost"] / singles["cost"][baseline], drops[baseline], drops.max(), cheap_share


def planted(data, seeds, limits=(0.08, 0.1)):
    """The two cheap models are about as good as the rest on native and English prompts alone."""
    rows = []
    for seed in seeds:
        drawn, labels = redrawn(data, seed)
        for name, view, source, column in scorings(drawn):
            for limit in limits:
                row, policy = fitted(view, labels, source, limit)
                saving, drop, from_best, cheap = true_figures(policy, row["baseline"], column)
                rows.append(
                    {
                        "scoring": name,
                        "limit": limit,
                        "within the limit": drop <= limit,
                        "within it of the truly best": from_best <= limit,
                        "true saving": saving,
                        "true drop": drop,
                        "structure found": cheap[True] > 0.5 > cheap[False],
                        "gain shown": row["verdict"] == "gain",
                        "saving covered": row["saving_low"] <= saving <= row["saving_high"],
                        "drop covered": row["low"] <= drop <= row["high"],
                        "drop width": row["high"] - row["low"],
                    }
                )
    return pd.DataFrame(rows).groupby(["scoring", "limit"]).mean()


def identical(data, seeds):
    """The share of seeds with no gain."""
    rows = []
    for seed in seeds:
        equal, labels = redrawn(data, seed, IDENTICAL)
        frame = equal.generations
        costs = frame["cost_usd"] * frame["model"].map(PRICES).astype(float)
        priced = replace(
            equal, cells=replace(equal.cells, generations=frame.assign(cost_usd=costs))
        )
        rows.append(
            {
                f"{name}, {prices} prices": fitted(view, labels, source)[0]["verdict"] == "no gain"
                for prices, drawn in (("equal", equal), ("different", priced))
                for name, view, source, _ in scorings(drawn)
            }
        )
    return pd.DataFrame(rows).mean()


def flattered(store, seeds):
    """A judge is half a point too kind to a cheap model that truly loses half a point."""
    world, rows = World(store), []
    labels = router_labels(View(world.base, Filters(), None))
    for _ in seeds:
        world.draw()
        data, judge, _ = world.rated(RoundRequest(ratings=221, twice=0))
        for source in ("judge", "corrected"):
            row, policy = fitted(View(data, Filters(), judge), labels, source, 0.2)
            sent = np.array(
                [policy.config(*cell).model for cell in labels[["band", "bucket"]].to_numpy()]
            )
            models = world.frame["model"]
            own = world.human[models == sent[world.frame["cluster"]]].mean()
            drop = world.human[models == row["baseline"]].mean() - own
            rows.append(
                {
                    "source": source,
                    "within 0.2": drop <= 0.2,
                    "true drop": drop,
                    "saving": row["saving"],
                }
            )
    return pd.DataFrame(rows).groupby("source").mean()


def main():
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "routing.db")
        simulate(store, "simulated")
        data = load_study(store, "simulated")
        runs = {
            "planted": lambda: planted(data, range(SEEDS)).T,
            "identical": lambda: identical(data, range(SEEDS)),
            "flattered": lambda: flattered(store, range(SEEDS)),
        }
        for name in sys.argv[1:] or runs:
            print(name, runs[name]().round(3).to_string(), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
