"""How often `vbench improve` claims a gain, against loopback judges whose truth is known.

Usage: python benchmarks/improving.py [rule|noisy|random] [SEEDS] [RATED]

Each seed is a new study of RATED prompts (221, as in the reference study), searched with the
default settings. `rule` scores as people do once its prompt states one rule, `noisy` does so but
for a third of its scores, and `random` scores at random whatever it is told.
"""

import os
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import pandas as pd

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import rule_world
from loopback import Loopback
from rule_world import JUDGE, RULE, WRITER, both, idle_writer, random_judge, rule_judge, whole

import vbench


def noisy_judge(request):
    is_slip = Random(f"slip {whole(request)}").random() < 1 / 3
    return (random_judge if is_slip else rule_judge)(request)


WORLDS = {"rule": both(), "noisy": both(noisy_judge), "random": both(random_judge, idle_writer)}


def search(server, seed, rated):
    rows = pd.DataFrame(rule_world.rated_rows(rated, seed)).drop(columns="participant")
    # Other ids give another split, and other words another draw of a judge's noise.
    rows = rows.assign(
        prompt_id=rows["prompt_id"] + f"-{seed}", prompt=rows["prompt"] + f" s{seed}"
    )
    server.requests.clear()
    server.envelopes.clear()
    with tempfile.TemporaryDirectory() as folder:
        study = vbench.create_study("s", Path(folder) / "store.db")
        study.add(rows)
        found = study.improve(JUDGE, "v1", save="new", writer=WRITER, seed=seed, progress=False)
        prompts = study.report("prompts")
    unseen = {int(key[1:4]) for key in prompts.loc[prompts["split"] == "held out", "prompt_id"]}
    read = " ".join(whole(one) for one in server.requests if one["model"] == "writer")
    row = found.iloc[0]
    return {
        "saved a version": pd.notna(row["saved"]),
        "ended with the rule": RULE in whole(server.requests[-1]),
        "claimed a gain": row["result"] == "gain",
        "had an interval above 0": row["low"] > 0,
        "showed the writer held-out text": any(
            int(at) in unseen for at in re.findall(r"\b[qzn](\d+)[qzn]\b", read)
        ),
    }


def main(world="random", seeds="100", rated="221"):
    warnings.simplefilter("ignore")
    server, counts, calls = Loopback(), Counter(), 0
    server.answer = WORLDS[world]
    os.environ |= {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}
    for seed in range(int(seeds)):
        counts.update({name: int(one) for name, one in search(server, seed, int(rated)).items()})
        calls += len(server.requests)
    print(f"{world} judge, {seeds} seeds, {rated} ratings, {calls / int(seeds):.0f} calls a search")
    for name, count in counts.items():
        print(f"  {name}: {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
