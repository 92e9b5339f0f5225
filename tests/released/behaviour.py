"""Record what this version sends to models, reports, and reads from a link.

Its people, models and ratings are made up, but for the recorded SmolLM2 replies that vbench ships.

Usage: python tests/released/behaviour.py

Run it once for a release, after `make.py`, and never change the folder that it writes.
`tests/test_released_behaviour.py` holds every later version to every such folder, so `COMMANDS`,
`HOSTED`, `REPORTS` and `LINKS` list only what the earlier folders lack. A release adds a `Scene`,
and leaves the earlier ones as they are.
"""

import gzip
import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import vbench

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from helpers import query, write_csv  # noqa: E402
from loopback import Loopback, Raw, completion, verdict  # noqa: E402
from released import made_up, make  # noqa: E402

PROMPTS = [
    {"prompt_id": "p1", "prompt": "ஒரு lakh-ல எத்தனை zero? {x} </prompt>"},
    {"prompt_id": "p2", "prompt": 'Mera number 9876543210 hai,\n"recharge" کیسے کروں؟'},
]
ANSWERED = [
    row | {"model": "m", "output": output}
    for row, output in zip(PROMPTS, ("ஐந்து (5)", "9876543210 par *121# dial karein."), strict=True)
]
STUDY_FILE = """study = "s"
temperature = 0.2
models = ["openai/small", {name = "openai/large", max_tokens = 77, system_prompt = "Be brief."}]
judges = [{name = "openai/judge", prompt = "own", max_tokens = 300}]
judge_prompts.own = "Score the answer's politeness."
"""
_JUDGE = ["judge", "--study", "s", "--judge"]
_GENERATE = ["generate", "--study", "s", "--model"]
_FEW, _ONE = (
    ["--where", "kind=conversation"],
    ["--where", "kind=conversation", "--where", "app=sms"],
)
_EFFORT = ["--reasoning-effort", "low", "--max-tokens", "4096"]
_REASONERS = ["openai/gpt-5-mini", "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"]
_PAIRS = [*_JUDGE, "openai/judge", "--pairwise"]
# They run in this order on one study, so the judges see only its imported outputs.
COMMANDS = [
    [*_JUDGE, "openai/judge", "--prompt", "v2", *_FEW],
    *([*_JUDGE, "openai/judge", "--prompt", version, *_ONE]
      for version in ("criteria", "placed", "form", "shown")),
    [*_JUDGE, "openai/judge", "--prompt", "v1", "--spoilt", *_FEW],
    [*_JUDGE, "openai/gpt-5-mini", "--prompt", "criteria", *_EFFORT, *_ONE],
    [*_PAIRS, *_FEW],
    [*_PAIRS, "--prompt", "v2", "--criterion", "fluency", *_ONE],
    [*_PAIRS, "--prompt", "pair-form", *_ONE],
    ["gloss", "--study", "s", "--translator", "openai/helper", *_FEW,
     "--of=prompt", "--of=output", "--of=note"],
    ["themes", "propose", "--study", "s", "--reader", "openai/helper", "--score", "human", *_FEW],
    ["themes", "sort", "--study", "s", *_FEW],
    ["improve", "--study", "s", "--judge", "openai/judge", "--prompt", "v1", "--save", "better",
     "--writer", "openai/helper", "--rounds", "1", "--limit", "10"],
    [*_GENERATE, "openai/m", "--param", "top_p=0.9", "--param", "seed=7", *_FEW],
    [*_GENERATE, "openai/m", "--system-prompt", "Be brief.", *_ONE],
    *([*_GENERATE, model, *_EFFORT, *_ONE] for model in _REASONERS),
]  # fmt: skip
# Their keys are planned for the provider's own endpoint, which no test can call.
HOSTED = _REASONERS

REPORTS = [
    # Their numbers or columns have changed.
    *(f"simulated {name}" for name in ("leaderboard", "routing", "frontier", "agreement")),
    "simulated leaderboard --by band",
    "simulated leaderboard --score corrected",
    "simulated leaderboard --language hi --bucket math --seed 3",
    "simulated routing --score judge --max-loss 0.3",
    "simulated failures --score corrected",
    "run routing",
    # These are new.
    *(f"simulated {name}" for name in ("findings", "correlations")),
    "simulated results --by band --metric accuracy",
    "simulated shifts --against v2",
    *(
        f"own {name}"
        for name in (
            "prompts", "glosses", "criteria", "criteria-results", "kappas", "ceiling", "grid",
            "head-to-head --model small --model large", "themes", "tags", "annotations",
            "lineage --prompt stricter", "spoilt", "weak-slices", "elo", "elo --score corrected",
            "elo --score human --by app --anchor small=800", "elo --control length", "elo-cost",
            "rankings", "wins", "preferences", "pairwise-biases",
            "battles --where kind=conversation",
            "pairwise-versions --prompt pair-v1 --against pair-form",
            "leaderboard --criterion fluency --by app,band", "frontier --good-enough 0.5",
        )
    ),
]  # fmt: skip

# A link, and the parameters of which each must change what it shows.
LINKS = {
    "home?study=own": "study=run",
    "manual?study=own": "topic=judges",
    "compare?study=own": "a=medium show=b tab=grid criterion=fluency where=app=sms",
    "arena?study=own": "anchor=small control=length pairwise=openai/judge@pair-form tab=matrix "
    "tab=cost tab=agreement tab=biases tab=rankings",
    "failures?study=own": "sort=best tab=findings tab=modes tab=themes tab=tags",
    "judge?study=own": "of=pairs tab=improve tab=history tab=test",
    "agreement?study=own&tab=people": "tab=correlations",
    "frontier?study=own&by=app": "and_by=band good_accuracy=30",
    "rate?study=own": "ask=battles",
}


class Scene(NamedTuple):
    """What a release's requests were recorded on, and are replayed on."""

    set_up: Callable  # makes the study `s`
    reply: Callable  # a model's words for a request
    planned: Callable  # the commands that are planned for a hosted model


def _set_up_plain(run):
    run("import", write_csv(Path("rows.csv"), ANSWERED), "--study", "s")
    run("import", "rows.csv", "--study", "wide", "--scale", "0-5")
    Path("study.toml").write_text(STUDY_FILE, encoding="utf-8")


def _size(request):
    return len(str(request.get("messages") or request["contents"]))


def _reply_by_size(request):
    size = _size(request)
    return verdict(1 + size % 5) if "failure_mode" in str(request) else f"उत्तर {size % 7}"


def _set_up_with_context(run, study="s", models=("small", "large")):
    def save(name, text, *flags):
        Path("text.txt").write_text(text, encoding="utf-8")
        run("prompts", "save", name, "text.txt", *flags)

    run("create", "--study", study)
    run("set", "--study", study, *made_up.DECLARED)
    made_up.import_rows(run, made_up.rated(40, models), study)
    save("criteria", "Grade the shop's answer.", "--study", study)
    save("placed", made_up.PLACED, "--reasoning-limit", 200)
    save("form", "Grade the answer.", "--score-form", "[[3]]")
    save(
        "shown",
        "Grade as people did.",
        "--study",
        study,
        "--example=q3=small",
        "--example=q4=large",
    )
    save(
        "pair-form", "{prompt}\nA: {output_a}\nB: {output_b}", "--pairwise", "--score-form", "[[A]]"
    )


SCENES = {
    "0.1.0": Scene(
        _set_up_plain,
        _reply_by_size,
        lambda model: [
            [*_GENERATE, model, "--max-tokens", "1024"],
            [*_JUDGE, model, "--prompt", "v2", "--max-tokens", "1024"],
        ],
    ),
    "0.2.0": Scene(
        _set_up_with_context,
        made_up.reply,
        lambda model: [
            [*_GENERATE, model, *_EFFORT, "--param", "user=test", *_ONE],
            [*_JUDGE, model, "--prompt", "shown", *_EFFORT, *_ONE],
            [*_JUDGE, model, "--pairwise", "--max-tokens", "1024", *_ONE],
            ["gloss", "--study", "s", "--translator", model, "--max-tokens", "1024", *_ONE],
        ],
    ),
}


def answer(scene, request):
    """A reply in the wire format of the request, which depends on the request alone."""
    size, text = _size(request), scene.reply(request)
    if "contents" in request:
        candidate = {"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        return Raw(200, {"candidates": [candidate], "usageMetadata": usage})
    if request["model"].startswith("claude"):
        usage = {"input_tokens": 100, "output_tokens": 20}
        message = {"type": "message", "role": "assistant", "model": request["model"], "id": "1"}
        said = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        return Raw(200, message | said | {"usage": usage})
    if request["model"] == "stubborn" and len(request["messages"]) == 2:
        return "Four, I think."
    return completion(text, system_fingerprint=f"fp_{size % 2}")


def environment(server):
    root = server.url.removesuffix("/v1")
    bases = {"OPENAI": server.url, "ANTHROPIC": root, "GEMINI": f"{root}/v1beta"}
    return {f"{name}_API_BASE": base for name, base in bases.items()} | {
        f"{name}_API_KEY": "none" for name in bases
    }


def sent_requests(scene, run, server, db, commands):
    """For each command, the bodies that reached the server, and the calls that were stored."""
    server.answer, found = partial(answer, scene), []
    scene.set_up(run)
    for command in commands:
        [(last,)] = query(db, "SELECT coalesce(max(id), 0) FROM call")
        server.requests.clear()
        run(*command)
        rows = query(db, f"SELECT key, endpoint, request FROM call WHERE id > {last}")
        calls = [
            {"key": key, "endpoint": endpoint, "request": json.loads(request)}
            for key, endpoint, request in rows
        ]
        bodies = sorted(json.dumps(body, ensure_ascii=False) for body in server.requests)
        found.append({"command": command, "bodies": bodies, "calls": calls})
    return found


def planned_keys(scene, run, models):
    """By model, the keys of each run that the scene plans."""
    from vbench.pipeline.engine.plan import CallPlan

    scene.set_up(run)
    keys, take = {}, CallPlan.take

    def noting(model):
        def noted(plan, *arguments):
            take(plan, *arguments)
            keys.setdefault(model, []).append(sorted(task.key for task in plan.tasks))

        return mock.patch.object(CallPlan, "take", noted)

    for model in models:
        with noting(model):
            for command in scene.planned(model):
                run(*command, "--dry-run")
    return keys


def _build_store(run):
    """Add a study to the last release's store, on which its changed numbers can be compared."""
    earlier = (HERE / "0.1.0-behaviour" / "store.db.gz").read_bytes()
    Path("store.db").write_bytes(gzip.decompress(earlier))
    Path("prices.toml").write_text(made_up.PRICES)
    _set_up_with_context(run, "own", ("small", "medium", "large"))
    study = ["--study", "own"]
    judge = ["judge", *study, "--judge", "openai/judge"]
    run("prompts", "save", "stricter", "--parent", "criteria", "--reasoning-limit", 100)
    run(*judge, "--prompt", "criteria")
    run(*judge, "--prompt", "stricter")
    run(*judge, "--prompt", "criteria", "--spoilt", "--where", "app=sms", "--model", "large")
    run(*judge, "--pairwise")
    run(*judge, "--pairwise", "--prompt", "pair-form", "--baseline", "medium")
    run("sample", *study, "--pairwise", "--ratings", 90)
    for rater in ("R3", "R4"):
        made_up.rate_offline(run, "own", rater)
    run("tags", "add", "stiff", *study, "--prompt-id", "q3", "--all")
    run("gloss", *study, "--translator", "openai/helper", *_FEW)
    run("themes", "propose", *study, "--reader", "openai/helper")
    run("themes", "sort", *study)


def main():
    folder, server, run = HERE / f"{vbench.__version__}-behaviour", Loopback(), make.run
    scene = SCENES[vbench.__version__]
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(VBENCH_DB="planned.db", VBENCH_DATA="user-data")
        make.save(folder / "keys.json", planned_keys(scene, run, HOSTED))
        os.environ.update(environment(server), VBENCH_DB="sent.db")
        make.save(
            folder / "requests.json.gz", sent_requests(scene, run, server, "sent.db", COMMANDS)
        )

        os.environ["VBENCH_DB"] = "store.db"
        _build_store(run)
        reports = {}
        for command in REPORTS:
            study, *words = command.split()
            rows = json.loads(run("report", *words, "--study", study, "--format", "json"))
            assert rows, command
            reports[command] = rows
        make.save(folder / "reports.json.gz", reports)
        make.save(folder / "links.json", LINKS)
        make.save_store(folder)


if __name__ == "__main__":
    main()
