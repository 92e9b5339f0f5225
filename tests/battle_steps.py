"""Putting preferences straight into a store, for tests that are not about importing them."""

from vbench.analysis.data import load_study
from vbench.domain.study import JudgeVersion
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.results import preferences
from vbench.store.results.preferences import StoredPreference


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
