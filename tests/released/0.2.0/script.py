"""A user's program, written against this release. It runs in a copy of this folder."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import vbench

study = vbench.create_study("shop", db="store.db", scale="1-5", criteria={"overlap": "0-100"})
frame = pd.DataFrame(
    {"question": f"{n} kilo ka daam?", "app": ("sms", "web")[n % 2], "model": model}
    | {"prompt_id": f"p{n}", "output": output, "reference": "Sau rupaye"}
    for n in range(6)
    for model, output in (("terse", "Sau rupaye"), ("wordy", "Iska daam poore sau rupaye hai"))
)
added = study.add(frame, columns={"question": "prompt", "app": "slice"})
assert (added.prompts, added.generations, added.skipped) == (6, 12, 0)
assert study.generate(model=["openai/small", "openai/large"], budget=2, dry_run=True).total == 12


def brief(output, reference):
    return len(output) <= 2 * len(reference)


assert study.judge(judge=brief, progress=False).done == 12
study.judge(judge="chrf", criterion="overlap", progress=False)
board = study.report("leaderboard", judge="brief", where={"app": "sms"}).set_index("model")
assert board["score"].to_dict() == {"terse": 5, "wordy": 1}
assert {"position", "position_low", "position_high", "corrected_method"} <= set(board)
assert study.report("leaderboard", judge="chrf", criterion="overlap")["score"].max() == 100
assert set(study.report("prompts")["split"]) <= {"working", "held out"}
assert study.sample(ratings=4, twice=0, dry_run=True).ratings == 4
assert study.tag("long", prompt_id="p0", model="wordy") == 1
study.rename("kirana")
assert vbench.list_studies(db="store.db") == ["pilot", "kirana"]
study.delete()

pilot = vbench.open_study("pilot", db="store.db")
assert list(pilot.themes.list()["theme"]) == ["Too vague", "Wrong item"]
assert "Bahut formal hai" in set(pilot.report("annotations")["own_note"])
assert {"n_battles", "agreement", "kappa", "position_consistency"} <= set(
    pilot.report("preferences")
)
assert "Small one" in pilot.figure("frontier", score="judge").to_json()
asked = pilot.judge("openai/large", "own", where={"kind": "conversation"}, show_request=True)
assert all(words in asked.summary for words in ("<example-", "Namaste", "It must name a price."))

router = vbench.Router.load("policy.json")
assert router.route("Karnataka rajdhani enu?").startswith("openai/")

flags = ["--study", "pilot", "--score", "human", "--anchor", "openai/small=800", "--format", "json"]
run = [sys.executable, "-m", "vbench", "report", "elo", *flags]
ratings = json.loads(subprocess.run(run, check=True, stdout=subprocess.PIPE).stdout)
assert len(ratings) == 2 and {"model", "rating", "low", "high", "rank"} <= set(ratings[0])

pilot.export("paper", bundle=False)
[table] = Path("paper/tables").glob("results*.md")
assert "Text messages" in table.read_text("utf-8")
