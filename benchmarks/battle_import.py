"""The whole `vbench import` of 100,000 simulated battles among 50 models, and of the same again.

Usage: python benchmarks/battle_import.py

Each import runs in a fresh process, start-up included. The times are of the processor.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

BATTLES, MODELS, PROMPTS = 100_000, 50, 1000


def battles(*, with_prompts):
    """With prompts, they have text. Without, they are like Arena's log: each is its own prompt."""
    rng = random.Random(0)
    for at in range(BATTLES):
        row = {"winner": rng.choice(("a", "b", "tie")), "rater": f"r{at}", "simulated": True}
        prompt = rng.randrange(PROMPTS)
        for side, model in zip("ab", rng.sample(range(MODELS), 2), strict=True):
            row[f"model_{side}"] = f"sim-{model}"
            if with_prompts:
                row[f"output_{side}"] = f"Yeh sawal {prompt} ka jawab hai, model {model} se."
        yield row | ({"prompt": f"Sawal {prompt} kya hai?"} if with_prompts else {"tstamp": at})


def seconds(path, expected):
    before = sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, "-m", "vbench", "import", path, "--study", "s"],
        env=os.environ | {"VBENCH_DB": str(path.with_suffix(".db"))},
        capture_output=True,
        text=True,
    )
    if f"{BATTLES:,} {expected}" not in done.stdout:
        sys.exit(done.stdout + done.stderr)
    return sum(os.times()[2:4]) - before


def main():
    for name, with_prompts in ((f"{PROMPTS:,} prompts, with text", True), ("No prompts", False)):
        with tempfile.TemporaryDirectory() as folder:
            path, rows = Path(folder) / "battles.csv", list(battles(with_prompts=with_prompts))
            with path.open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
            first, again = seconds(path, "preferences"), seconds(path, "duplicate rows")
        print(f"{name}: {first:.1f} s, and {again:.1f} s to find nothing new", flush=True)


if __name__ == "__main__":
    main()
