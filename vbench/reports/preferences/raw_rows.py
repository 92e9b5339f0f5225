"""Every preference, with its battle's texts."""

import pandas as pd

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.cases.choices import choices
from vbench.analysis.view import View, naming
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import UNKNOWN
from vbench.reports.options import PAIRWISE_ALL
from vbench.reports.own_columns import contexts_of, with_context, with_fields
from vbench.reports.preferences.outcomes import signed
from vbench.reports.spec import ReportSpec
from vbench.store.results import frames

_LABELS = ("state", "age_band", "fluency", "language", "bucket", "band")


def battle_rows(view: View, versions: list[JudgeVersion] | None = None) -> Report:
    """List people's votes and these versions' choices, so that the CSV can be imported again."""
    data = view.data
    versions = pairwise_versions(data, None, None) if versions is None else versions
    found = choices(view, battles(view, None))
    is_wanted = found["judge_version_id"].isin([data.version_ids[one] for one in versions])
    found = found[is_wanted | found["judge"].isna()].reset_index(drop=True)
    rows, is_vote = found["row"].to_numpy(), found["judge"].isna()
    prompts = view.columns("prompt_id", "participant", *_LABELS, "cluster", rows=rows)
    prompts = prompts.reset_index(drop=True)
    with data.store.reading() as connection:
        ids = pd.concat([found["generation_a_id"], found["generation_b_id"]]).unique()
        texts = frames.texts(connection, ids)
    table = pd.DataFrame(
        {
            "prompt_id": prompts["prompt_id"],
            "prompt": texts["prompt"].reindex(found["generation_a_id"]).to_numpy(),
            "participant": prompts["participant"],
            **{name: prompts[name].mask(prompts[name] == UNKNOWN) for name in _LABELS},
        }
    )
    for side, place in (("a", "row"), ("b", "row_b")):
        # A row has no settings for each side, so a model's name is the one that tells them apart.
        own = view.columns("model", "sample", rows=found[place].to_numpy()).join(texts["output"])
        for name in ("model", "sample", "output"):
            table[f"{name}_{side}"] = own[name].to_numpy()
    table = table.assign(
        **{name: found[name] for name in ("winner", "judge", "judge_prompt")},
        reasoning=found["reasoning"].mask(is_vote),
        rater=found["rater"],
        rater_note=found["reasoning"].where(is_vote),
        inclusion_probability=found["inclusion_probability"],
    )
    if (follows := data.prompts["follows"].take(prompts["cluster"].to_numpy())).notna().any():
        table["follows"] = follows.to_numpy()
    fields = [name for name in data.own_fields if data.fields[name].of == "prompt"]
    table = with_context(table, contexts_of(data, prompts["cluster"].to_numpy()))
    table, _ = with_fields(table, {name: view.labels(name, rows) for name in fields})
    return signed(
        view,
        table,
        [table],
        headline=("prompt_id", "model_a", "model_b", "winner", "judge", "judge_prompt", "rater"),
        judges=versions,
        asked=naming(versions),
        is_estimate=False,
    )


BATTLES = ReportSpec(
    name="battles",
    title="Battles",
    table=battle_rows,
    options=(PAIRWISE_ALL,),
    columns={"model_a": Column("First"), "model_b": Column("Second")},
    needs="battles",
    one_judge=False,
    raw_rows=True,
)
