"""How often does one of two equal models get a lead in a slice, and how often is a real one found?

Usage: python benchmarks/head_to_head.py [SEEDS]

Two models are made equal by swapping their scores on each prompt at the toss of a coin, which
keeps the study's slices, its hard prompts and its lumpy scores. Each draw runs the report itself.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from calibration import SHARED, imported

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.pipeline.simulation.study import simulate
from vbench.reports.compare.head_to_head import HEAD_TO_HEAD
from vbench.store.database import Store

LOSS, PLANTED_IN = 0.4, "cultural"


def tables(data, pair, seeds, loss=0.0):
    """Yield the report for each draw. With a `loss`, the first model loses that in one bucket."""
    judge, filters = data.default_judge, Filters(model=pair)
    frame = View(data, filters, judge).columns(
        "cluster", "sample", "model", "bucket", "judge_score"
    )
    ids = frame.reset_index().pivot(index=["cluster", "sample"], columns="model", values="id")
    ids = ids.dropna().astype(int)[list(pair)]
    cluster, scores = ids.index.get_level_values(0), frame["judge_score"]
    is_planted = (frame.loc[ids[pair[0]], "bucket"] == PLANTED_IN).to_numpy()
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        is_swapped = (rng.random(len(data.prompts)) < 0.5)[cluster]
        drawn = np.column_stack([scores[ids[model]] for model in pair])
        drawn[is_swapped] = drawn[is_swapped, ::-1]
        # An answer fails outright, as often as makes that loss on average.
        room = drawn[is_planted, 0] - data.criterion.scale.low
        drawn[is_planted, 0] -= room * (rng.random(len(room)) < loss / room.mean())
        verdicts = data.verdicts[judge].copy()
        verdicts.loc[ids.to_numpy().ravel(), "score"] = drawn.ravel()
        study = replace(data, verdicts={judge: verdicts})
        yield HEAD_TO_HEAD.run(View(study, filters, judge), "judge").table


def measured(data, pair, seeds):
    equal, planted = list(tables(data, pair, seeds)), list(tables(data, pair, seeds, LOSS))
    slices = [table.iloc[1:] for table in equal]
    found = (table.set_index("where")["leader"].get(f"bucket={PLANTED_IN}") for table in planted)
    return {
        "prompts": equal[0]["n"].iloc[0],
        "slices": len(slices[0]),
        "equal: overall lead": np.mean([pd.notna(table["leader"].iloc[0]) for table in equal]),
        "any slice lead": np.mean([own["leader"].notna().any() for own in slices]),
        "without Holm": np.mean([(own["p_value"] < 0.05).any() for own in slices]),
        f"loss of {LOSS} found": np.mean([leader == pair[1] for leader in found]),
    }


def main(seeds=400):
    rows, simulated = {}, ("sim-heron", "sim-myna")
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "store.db")
        for prompts in (1476, 240):
            simulate(store, name := f"simulated {prompts}", prompts)
            rows[name] = measured(load_study(store, name), simulated, int(seeds))
        if (SHARED / "pariksha").exists():
            data = imported(store, "pariksha", SHARED / "pariksha")
            for pair in (("gpt-35-turbo", "SamwaadLLM"), ("gpt-4", "google/gemma-7b-it")):
                rows[f"PARIKSHA {' and '.join(pair)}"] = measured(data, pair, int(seeds))
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
