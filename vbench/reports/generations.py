"""Every generation, with its text and its verdict."""

from vbench.analysis.estimation.provenance import judge_columns
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import output_warnings
from vbench.domain.annotations import field_name
from vbench.domain.config import PROVIDER_SETTINGS
from vbench.domain.report import Report
from vbench.domain.vocabulary import UNKNOWN
from vbench.reports.own_columns import annotation_columns, contexts_of, with_context, with_fields
from vbench.reports.spec import ReportSpec
from vbench.stats.clusters import Ints
from vbench.store.results import frames

_LABELS = ("state", "age_band", "fluency", "language", "bucket", "band")
_COLUMNS = [
    "prompt_id", "prompt", "participant", "state", "age_band", "fluency", "language", "script",
    "code_mix_ratio", "english_share", "bucket", "band", "model", "temperature", "max_tokens",
    "system_prompt", "sample", "output", "input_tokens", "output_tokens", "latency_ms", "cost_usd",
    "cost_estimated", "finish_reason", "returned_model", "system_fingerprint", "judge",
    "judge_prompt", "judge_score", "failure_mode", "reasoning", "human_mean", "check",
    "check_reason", "check_override", "answer", "pattern", "original_id", "question_form",
    "question_template", "rivals", "answer_source", *PROVIDER_SETTINGS, "model_reasoning",
    "reasoning_tokens",
]  # fmt: skip


def generations(view: View, rows: Ints | None = None) -> Report:
    """List generations in the long table's columns, so that the CSV can be imported again."""
    data, rows = view.data, view.rows if rows is None else rows
    frame = view.columns(*view.every_column, rows=rows)
    labels = {field: frame[field].mask(frame[field] == UNKNOWN) for field in _LABELS}
    with view.data.store.reading() as connection:
        keys = frames.keys(connection, frame.index)
        reasoning = frames.model_reasoning(connection, frame.index)
        checks = frames.check_details(connection, frame.index[frame["check"].notna()])
        histories = frames.own_histories(connection, frame.index)
    contexts = contexts_of(data, frame["cluster"].to_numpy()).set_axis(frame.index)
    contexts["history"] = histories.reindex(frame.index).fillna(contexts["history"])
    newest = checks.drop_duplicates("generation_id", keep="last")
    result = ("check", "check_reason") if view.has_checks else ("judge_score", "failure_mode")
    table = (
        frame.assign(**labels)
        .join(view.texts(frame.index))
        .join(keys)
        .join(reasoning)
        .drop(columns=["model", "temperature"])
        .join(view.data.settings_by_config, on="config_id")
        .assign(
            human_mean=frame["human_score"],
            check_reason=newest.set_index("generation_id")["reason"],
            **judge_columns(view),
        )[_COLUMNS]
    )
    if contexts["system_prompt"].notna().any():
        table["system_prompt"] = table["system_prompt"].fillna(contexts["system_prompt"])
    if (follows := data.prompts["follows"].take(frame["cluster"].to_numpy())).notna().any():
        table["follows"] = follows.to_numpy()
    own = {name: view.labels(name, rows) for name in data.own_fields}
    table, fields = with_fields(with_context(table, contexts), own)
    if data.annotations.ids:
        marks = annotation_columns(data, frame.index)
        table = table.join(marks.rename(columns=lambda name: field_name(name, table.columns)))
    signed = ["prompt_id", "prompt", "model", "sample", "output", "judge_score", "check"]
    return view.report(
        table,
        used=table[[*signed, *table.columns[len(_COLUMNS) :]]],
        headline=("prompt_id", "prompt", "model", "sample", *fields.values(), "output", *result),
        method=f"The verdicts are by {view.display.version(view.judge)}." if view.judge else "",
        warnings=output_warnings(view),
        is_estimate=False,
    )


GENERATIONS = ReportSpec(name="generations", title="Generations", table=generations, raw_rows=True)
