"""MT-Bench's own judge prompt, run through vbench against GPT-4's recorded judgments.

Usage: python benchmarks/judge_formats.py [FOLDER]

FOLDER defaults to `../shared/data/mt-bench`. The judge prompt is read from a recorded request. A
loopback server plays a judgment back only if it is sent that judgment's request, word for word.
"""

import json
import os
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from loopback import Loopback, asked

import vbench
from vbench.domain.schema import OVERALL, Scale
from vbench.domain.study import JudgePrompt
from vbench.pipeline.judging import replies

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "mt-bench"
MODEL = "Meta-Llama-3-8B-Instruct-Griffin"


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def score_in(judgment, **options):
    prompt = JudgePrompt("v", "", Scale(1, 10), score_form="[[{score}]]", **options)
    try:
        return replies.parse(judgment, prompt).scores[OVERALL]
    except replies.InvalidAnswer:
        return None


def main(folder=FOLDER):
    folder = Path(folder)
    judgments = records(folder / "model_judgment" / "gpt-4_single.jsonl")
    right = sum(score_in(one["judgment"]) == one["score"] for one in judgments)
    too_long = sum(score_in(one["judgment"], reasoning_limit=500) is None for one in judgments)
    print(f"{len(judgments)} judgments: {right} read as recorded, {too_long} over 500 characters")

    asks = {one["question_id"]: one["turns"][0] for one in records(folder / "question.jsonl")}
    answers = records(folder / "model_answer" / f"{MODEL}.jsonl")
    says = {one["question_id"]: one["choices"][0]["turns"][0] for one in answers}
    plain = {one["question_id"]: one for one in judgments if one["judge"][1] == "single-v1"}
    at, first = next(iter(plain.items()))
    text = first["user_prompt"].replace(says[at], "{output}").replace(asks[at], "{prompt}")
    replies = {one["user_prompt"]: one["judgment"] for one in plain.values()}
    server = Loopback()
    server.answer = lambda request: replies.get(asked(request), "That request was not recorded.")
    os.environ |= {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        study = vbench.create_study("mt", Path(scratch) / "store.db", scale="1-10")
        rows = [(at, asks[at], MODEL, says[at]) for at in plain]
        study.add(
            pd.DataFrame(rows, columns=["prompt_id", "prompt", "model", "output"]), public=True
        )
        study.save_prompt("single-v1", text, score_form="[[7]]")
        study.judge("openai/playback", "single-v1", progress=False)
        scores = study.report("generations").set_index("prompt_id")["judge_score"]
    same = sum(scores[str(at)] == one["score"] for at, one in plain.items())
    print(f"{len(plain)} single-v1 cases: {same} sent word for word, and scored as recorded")


if __name__ == "__main__":
    main(*sys.argv[1:])
