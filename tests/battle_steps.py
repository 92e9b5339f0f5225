"""Putting preferences straight into a store, and reading them back."""

import random
from collections import namedtuple
from itertools import permutations, product

import pandas as pd

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters, JudgeVersion
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.results import frames, preferences
from vbench.store.results.preferences import StoredPreference

Stored = namedtuple(
    "Stored", "prompt model_a output_a model_b output_b who winner criterion reasoning chance"
)


def add_preferences(rows, study="s"):
    """Each row has `prompt_id`, `model_a`, `model_b`, `winner`, and a `judge` or else a `rater`.

    The study must have those generations. A judge's prompt is `judge_prompt`, or v1.
    """
    store = Store()
    data = load_study(store, study)
    prompts = data.prompts["prompt_id"].to_numpy()[data.generations["cluster"]]
    keys = zip(prompts, data.generations["model"], strict=True)
    ids = dict(zip(keys, data.generations.index.tolist(), strict=True))
    with store.writing() as connection:
        named = {(row["judge"], row.get("judge_prompt", "v1")) for row in rows if "judge" in row}
        versions = {
            one: studies.version_id(connection, data.study.id, JudgeVersion(*one))
            for one in sorted(named)
        }
        new = (
            StoredPreference(
                generation_a_id=ids[str(row["prompt_id"]), row["model_a"]],
                generation_b_id=ids[str(row["prompt_id"]), row["model_b"]],
                winner=row["winner"],
                judge_version_id=versions.get((row.get("judge"), row.get("judge_prompt", "v1"))),
                rater=row.get("rater"),
                reasoning=row.get("reasoning"),
                inclusion_probability=row.get("inclusion_probability"),
            )
            for row in rows
        )
        preferences.add(connection, data.study.id, new)
        studies.note_additions(connection, data.study.id)


def add_battles_from_scores(study="s"):
    """Have each judge version, and two raters, prefer the output with the higher score."""
    data, rows = load_study(Store(), study), []
    for version in data.versions:
        scores = View(data, Filters(), version).columns("prompt_id", "model", "judge_score")
        scores = scores.drop_duplicates(["prompt_id", "model"])
        pairs = scores.merge(scores, on="prompt_id", suffixes=("_a", "_b"))
        for pair in pairs[pairs["model_a"] != pairs["model_b"]].to_dict("records"):
            gap = pair["judge_score_a"] - pair["judge_score_b"]
            battle = pair | {"winner": "a" if gap > 0 else "b" if gap < 0 else "tie"}
            rows.append(battle | {"judge": version.judge, "judge_prompt": version.prompt})
            if version in data.versions[:2]:
                rows.append(battle | {"rater": str(version)})
    add_preferences(rows, study)


def battle_table(prompts=12, models=("heron", "kite", "wren"), seed=0):
    """Invented battles in both orders, for the long table, with a judge and three raters."""
    rng, rows = random.Random(seed), []
    for at, (first, second) in product(range(prompts), permutations(models, 2)):
        battle = {"prompt_id": f"p{at}", "prompt": f"sawal {at}", "bucket": ("qa", "math")[at % 2]}
        for side, model in (("a", first), ("b", second)):
            text = f"**{model}** {at} " + "aur " * ((at + 1) * (models.index(model) + 2) % 7)
            battle |= {f"model_{side}": model, f"output_{side}": text}
        gap = models.index(second) - models.index(first)
        judge = {"judge": "j", "judge_prompt": "v1", "reasoning": f"Because <b>{at}</b>."}
        for scorer in (judge, *({"rater": f"r{n}", "rater_note": f"Note {n}"} for n in range(3))):
            seen = gap + rng.gauss(0, 1.5)
            winner = "tie" if abs(seen) < 0.5 else "a" if seen > 0 else "b"
            rows.append(battle | scorer | {"winner": winner})
    return rows


def stored_battles(study="s"):
    """A study's preferences that count, by content and in no order of the store's."""
    data = load_study(Store(), study)
    with data.store.reading() as connection:
        rows = preferences.details(connection, data.generations.index.tolist())
        texts = frames.texts(connection, data.generations.index.tolist())
    judges = {at: str(version) for version, at in data.version_ids.items()}
    keys = data.prompts["prompt_id"].to_numpy()[data.generations["cluster"]]
    sides = texts.assign(model=data.generations["model"].astype(str))
    sides["prompt"] = sides["prompt"].fillna(pd.Series(keys, data.generations.index))
    sides = sides.astype(object).where(sides.notna(), None)
    found = []
    for row in rows.astype(object).where(rows.notna(), None).itertuples():
        first, second = sides.loc[row.generation_a_id], sides.loc[row.generation_b_id]
        who = judges.get(row.judge_version_id, row.rater)
        shown = first.prompt, first.model, first.output, second.model, second.output
        found.append(
            Stored(*shown, who, row.winner, row.criterion, row.reasoning, row.inclusion_probability)
        )
    return sorted(found, key=str)
