"""The whole `vbench import` of a form, against stock Presidio finding personal data in its prompts.

Usage: python benchmarks/intake_speed.py [SPACY_MODEL]

Stock Presidio needs spaCy's en_core_web_lg: install it, or give its folder. Each side runs in a
fresh process, start-up included; Presidio's loop alone is timed too.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vbench.pipeline.simulation import material

CASES = Path(__file__).parent.parent / "tests/cases/personal-data.jsonl"
PROMPTS, EACH, RUNS = 1476, 12, 3
STOCK = """
import json, sys, time
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine

engine = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": sys.argv[1]}])
analyzer, texts = AnalyzerEngine(nlp_engine=engine), json.load(sys.stdin)
started = time.perf_counter()
for text in texts:
    analyzer.analyze(text, "en")
print(time.perf_counter() - started)
"""


def prompts(count):
    """All different, so that no cache helps. One in ten holds personal data."""
    rng = random.Random(0)
    plain = [
        item.prompt
        for book in material.languages()
        for items in book.items.values()
        for item in items
    ]
    cases = map(json.loads, CASES.read_text("utf-8").splitlines())
    personal = [case["text"] for case in cases if case["kind"] != "none"]
    return [f"{rng.choice(plain if n % 10 else personal)} ({n})" for n in range(count)]


def timed(command, **how):
    environment = os.environ | {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""} | how.pop("env", {})
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *command], env=environment, capture_output=True, text=True, **how
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, done.stdout


def intake_seconds(texts):
    with tempfile.TemporaryDirectory() as folder:
        form = Path(folder) / "form.csv"
        with form.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(
                [
                    "Timestamp",
                    "Username",
                    "Consent",
                    "State",
                    *(f"Prompt {n + 1}" for n in range(EACH)),
                ]
            )
            for at in range(0, len(texts), EACH):
                writer.writerow([at, f"p{at}@example.com", "Yes", "Goa", *texts[at : at + EACH]])
        seconds, said = timed(
            ["-m", "vbench", "import", form, "--study", "s"], env={"VBENCH_DB": f"{folder}/s.db"}
        )
    assert f"{len(texts):,} prompts" in said, said
    return seconds


def main():
    model = sys.argv[1] if sys.argv[1:] else "en_core_web_lg"
    texts = prompts(PROMPTS)
    runs = [timed(["-c", STOCK, model], input=json.dumps(texts)) for _ in range(RUNS)]
    stock, loop = min(seconds for seconds, _ in runs), min(float(said) for _, said in runs)
    ours, tenfold = (
        min(intake_seconds(t) for _ in range(RUNS)) for t in (texts, prompts(10 * PROMPTS))
    )
    print(f"Stock Presidio, {PROMPTS:,} prompts: {stock:.1f} s, of which its loop {loop:.1f} s")
    print(
        f"vbench import: {ours:.1f} s, {ours / stock:.2f}× Presidio, "
        f"{ours / loop:.2f}× its loop (goal: 2)"
    )
    print(f"Ten times the prompts: {tenfold:.1f} s, {tenfold / ours:.1f}× (goal: 11)")
    sys.exit(ours > 2 * loop or tenfold > 11 * ours)


if __name__ == "__main__":
    main()
