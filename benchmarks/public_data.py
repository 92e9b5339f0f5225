"""Checks vbench against the figures that are known for public data sets.

Usage: python benchmarks/public_data.py [FOLDER]

FOLDER defaults to `../shared/data`; docs/figures.md credits its sets. The script exits with 1 if a
set is missing or a figure differs. Values of κ are scikit-learn's on the same files.
"""

import csv
import json
import os
import sys
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import StringIO
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import evalica
import language
import numpy as np
import real_replies
from pytest import approx

from vbench.checks.answers import Key, check
from vbench.cli import app
from vbench.pipeline.intake.datasets import MIRROR
from vbench.text.personal import scrub

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# By slice: pairs, κ, linear κ, quadratic κ, and the judge's mean less people's.
PARIKSHA = {
    "all": (6285, 0.1182, 0.2191, 0.2965, 1.1424),
    "cultural": (2826, 0.1020, 0.1951, 0.2634, 1.2463),
    "finance": (1637, 0.1169, 0.2296, 0.3236, 0.9475),
    "te": (652, 0.1479, 0.3416, 0.4988, 0.5798),
    "gu": (437, 0.0299, 0.0482, 0.0551, 1.4622),
}
PARIKSHA_CRITERIA = {
    "linguistic_acceptability": 0.1958,
    "task_quality": 0.3067,
    "hallucination": 0.1959,
}
# People's and the judge's ratings from the Punjabi battles, with Llama-2 7B at 800.
ANCHOR = "meta-llama/Llama-2-7b-chat-hf"
PUNJABI = {
    "GPT4o": (1314.7, 1786.3),
    "meta-llama/Meta-Llama-3-70B-Instruct": (1306.8, 1737.9),
    "gpt-4": (1259.4, 1726.5),
    "SamwaadLLM": (950.8, 1460.9),
    "mistralai/Mistral-7B-Instruct-v0.2": (805.0, 777.5),
}
# Quadratic κ with the judge prompts ep1 to ep4.
HANNA = {
    "ChatGPT": [0.2372, 0.2144, 0.0976, 0.2215],
    "Beluga-13B": [0.2216, 0.2700, 0.1870, 0.2333],
}


def run(*words):
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        with redirect_stdout(out), redirect_stderr(StringIO()):
            app(list(map(str, words)), standalone_mode=False)
        out.seek(0)
        return out.read()


@contextmanager
def mirroring(folder):
    """Have data sets downloaded from this folder, over loopback, into an empty cache."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    Thread(target=server.serve_forever, daemon=True).start()
    with server, tempfile.TemporaryDirectory() as cache:
        mirror = {MIRROR: f"http://127.0.0.1:{server.server_port}", "XDG_CACHE_HOME": cache}
        with patch.dict(os.environ, mirror):
            yield
        server.shutdown()


def report(study, name, *flags):
    return json.loads(run("report", name, "--study", study, "--format", "json", *flags))


# Each check yields what it measured, the value that it found, and the right value.
def pariksha(folder):
    with mirroring(folder.parent):  # so that the pinned checksums are checked too
        added = run("import", "dataset:pariksha")
    counts = "200 prompts, 2,880 generations, 2,880 verdicts and 6,285 ratings"
    yield counts, counts in added, True
    agreement = {
        row["slice"]: row
        for by in ([], ["--by", "bucket"], ["--by", "language"])
        for row in report("pariksha", "agreement", *by)
    }
    fields = ("n_pairs", "kappa", "kappa_linear", "kappa_quadratic", "bias")
    for name, right in PARIKSHA.items():
        yield f"κ on {name}", [agreement[name][field] for field in fields], approx(right, abs=5e-5)
    overall = agreement["all"]
    yield "its interval", (overall["low"], overall["high"]), approx((0.26, 0.33), abs=0.01)
    kappas = {row["criterion"]: row["kappa_quadratic"] for row in report("pariksha", "kappas")}
    for name, right in PARIKSHA_CRITERIA.items():
        [row] = report("pariksha", "agreement", "--criterion", name)
        yield f"κ of {name}", [kappas[name], row["kappa_quadratic"]], approx([right] * 2, abs=5e-5)
    row = report("pariksha", "correlations")[0]
    found = [row[name] for name in ("n_generations", "pearson", "spearman", "kendall")]
    yield "correlations", found, approx([2371, 0.4864, 0.4779, 0.3946], abs=5e-5)

    board = {row["model"]: row for row in report("pariksha", "leaderboard")}
    top = [board[name] for name in ("GPT4o", "meta-llama/Meta-Llama-3-70B-Instruct", "gpt-4")]
    yield "models", len(board), 30
    yield "judge's means", [row["score"] for row in top], approx([4.995, 4.995, 4.96])
    people = [row["human_score"] for row in top]
    yield "people's means", people, approx([3.92, 4.21, 3.07], abs=0.005)
    yield "lengths of ids", {len(row["prompt_id"]) for row in report("pariksha", "prompts")}, {36}
    outputs = [row["output"].strip() for row in report("pariksha", "generations")]
    yield "empty outputs", outputs.count(""), 3
    yield from punjabi_battles(folder)


def evalicas_ratings(folder):
    """Rate the Punjabi battles straight from their files, for people and then for the judge."""
    pairings, judged = (
        json.loads((folder / name).read_text(encoding="utf-8"))
        for name in (
            "pairings/round1/llm_eval/punjabi_pairings.json",
            "gpt_eval/outputs/round1/pairwise/battle_outcomes_punjabi.json",
        )
    )
    path, votes = folder / "karya_eval/round1/pairwise/punjabi_pairwise_ratings.tsv", {}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            votes.setdefault(row["pairing_id"], []).append(int(row["battle_outcome"]))
    people = {
        key: next((side for side in (0, 1) if 2 * own.count(side) > len(own)), 2)
        for key, own in votes.items()
    }
    judge = {row["pairing_id"]: "ABC".index(row["battle_outcome"]) for row in judged}
    sides = evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw
    for outcomes in (people, judge):
        battles = [(p["model1"], p["model2"], sides[outcomes[p["pairing_id"]]]) for p in pairings]
        fit = evalica.bradley_terry(
            *map(list, zip(*battles, strict=True)), tolerance=1e-10, limit=10_000
        )
        yield dict(800 + 400 * np.log10(fit.scores / fit.scores[ANCHOR]))


def punjabi_battles(folder):
    for side, theirs in enumerate(evalicas_ratings(folder)):
        score = ("human", "judge")[side]
        rows = report("pariksha", "elo", "--score", score, "--anchor", f"{ANCHOR}=800")
        ours = {row["model"]: row["rating"] for row in rows}
        right = [pair[side] for pair in PUNJABI.values()]
        yield f"{score} ratings", [ours[model] for model in PUNJABI], approx(right, abs=0.1)
        yield f"{score} ratings, against evalica's", ours, approx(theirs, abs=0.001)
    [row] = report("pariksha", "preferences")
    yield "battles", row["n_battles"], 1715
    shares = [row["agreement"], row["position_consistency"]]
    yield "agreement and consistency on them", shares, approx([0.598, 0.884], abs=5e-4)
    yield "κ on them", row["kappa"], approx(0.4134, abs=5e-5)
    tau = report("pariksha", "rankings")[0]["tau_judge_human"]
    yield "τ between their rankings", tau, approx(0.69, abs=0.005)


def mt_bench(folder):
    run("import", folder, "--study", "mt")
    rows = report(
        "mt", "leaderboard", "--by", "turn", "--model", "Meta-Llama-3-8B-Instruct-Griffin"
    )
    yield "means by turn", [row["score"] for row in rows], approx([3.1375, 2.2625])


def hanna(folder):
    files = folder / "verdicts.csv", folder / "ratings.csv"
    added = run("import", *files, "--study", "hanna", "--skip-bad-rows")
    yield "193 rows are out of scale", "Skipped 193 bad rows" in added, True
    for judge, right in HANNA.items():
        found = [row["kappa_quadratic"] for row in report("hanna", "agreement", "--judge", judge)]
        yield f"κ of {judge}", found, approx(right, abs=5e-5)
    [row] = report("hanna", "versions", "--judge", "ChatGPT", "--prompt", "ep3", "--against", "ep1")
    yield "ep3 is worse than ep1", row["high"] < 0, True


def dosa(folder):
    run("import", folder, "--study", "dosa")
    prompts = report("dosa", "prompts")
    yield "clues and states", (len(prompts), len({row["state"] for row in prompts})), (630, 18)


def gsm8k(folder):
    agrees = [
        (check(Key(reply.question, reply.gold), reply.text).result == "correct")
        == reply.authors_flag
        for reply in real_replies.gsm8k(folder)
    ]
    yield "replies, and those scored as the authors do", (len(agrees), sum(agrees)), (5276, 5276)


def language_sets(folder):
    language.DEV = folder / "dev"
    yield "goals missed", language.missed(language.measure(language.ours)), []
    with (folder / "dev" / "questions.csv").open(encoding="utf-8", newline="") as file:
        altered = [bool(scrub(row["text"]).found) for row in csv.DictReader(file)]
    yield "questions, and those that the scrubber alters", (len(altered), sum(altered)), (2291, 0)


CHECKS = {
    "pariksha": pariksha,
    "mt-bench": mt_bench,
    "hanna": hanna,
    "dosa": dosa,
    "gsm8k": gsm8k,
    "language": language_sets,
}


def main():
    data = Path(sys.argv[1]) if sys.argv[1:] else DATA
    if missing := [name for name in CHECKS if not (data / name).is_dir()]:
        sys.exit(f"Nothing was checked: {data} lacks {', '.join(missing)}.")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VBENCH_DB"] = str(Path(scratch) / "store.db")
        for name, figures in CHECKS.items():
            for what, found, right in figures(data / name):
                failures += found != right
                verdict = "right" if found == right else f"WRONG: {found}, and not {right}"
                print(f"{name}, {what}: {verdict}", flush=True)
    sys.exit(f"{failures} figures differ." if failures else 0)


if __name__ == "__main__":
    main()
