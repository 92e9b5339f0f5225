"""The bundle's data files. A column never changes its meaning, so that old bundles still open."""

from dataclasses import dataclass, field, replace
from typing import Literal

from vbench.domain.annotations import KINDS
from vbench.domain.config import PROVIDER_SETTINGS
from vbench.domain.vocabulary import BANDS, CHECK_RESULTS, WINNERS

MANIFEST = "vbench-bundle.json"
CHECKSUMS = "vbench-checksums.txt"
CARD = "README.md"
KAGGLE = "dataset-metadata.json"
ROWS_A_FILE = 100_000  # well within a spreadsheet's limit, and all that is in memory at once
JSON_KINDS = ("words", "parts", "turns", "fields")


@dataclass(frozen=True, slots=True)
class BundleColumn:
    """What a column holds.

    A score is on its criterion's scale, an amount is at least 0, and a chance is above 0. A
    criterion or a mode is one that the manifest declares.
    """

    kind: Literal[
        "text", "count", "amount", "score", "chance", "flag", "criterion", "mode",
        "words", "parts", "turns", "fields",
    ] = "text"  # fmt: skip
    required: bool = False
    among: tuple[str, ...] = ()
    since: int = 1  # the format version that added it; a file may lack a later column

    @property
    def dtype(self) -> str:
        """Its type, as Arrow and the `datasets` library name it."""
        if self.kind in ("amount", "score", "chance"):
            return "float64"
        return {"count": "int64", "flag": "bool"}.get(self.kind, "string")


@dataclass(frozen=True, slots=True)
class BundleTable:
    about: str
    columns: dict[str, BundleColumn]
    retired: dict[str, BundleColumn] = field(default_factory=dict)  # read, but no longer written


def _all(column: BundleColumn, names: str) -> dict[str, BundleColumn]:
    return dict.fromkeys(names.split(), column)


_TEXT, _COUNT, _AMOUNT = BundleColumn(), BundleColumn("count"), BundleColumn("amount")
_NAME, _NUMBER, _FLAG = (
    BundleColumn(required=True),
    BundleColumn("count", True),
    BundleColumn("flag", True),
)
_MODE, _PARTS = BundleColumn("mode"), BundleColumn("parts")
_TURNS, _FIELDS = BundleColumn("turns", since=2), BundleColumn("fields", since=2)
_ON_A_CRITERION = {"criterion": BundleColumn("criterion", since=2)}
_OF_A_CONFIG = {
    "prompt_id": _NAME,
    "model": _NAME,
    "temperature": _AMOUNT,
    "max_tokens": _COUNT,
    "system_prompt": _TEXT,
} | dict.fromkeys(PROVIDER_SETTINGS, BundleColumn(since=2))
_OF_A_GENERATION = _OF_A_CONFIG | {"sample": _NUMBER}
_OF_A_VERDICT = _OF_A_GENERATION | _all(_NAME, "judge judge_prompt")
# A battle names two generations of one prompt, by these columns with _a and with _b.
OF_A_SIDE = [name for name in _OF_A_GENERATION if name != "prompt_id"]
_OF_A_BATTLE = {"prompt_id": _NAME} | {
    f"{name}_{side}": replace(_OF_A_GENERATION[name], since=1)
    for side in "ab"
    for name in OF_A_SIDE
}

# In the order in which they are read. Rows are oldest first, and that order is part of the data.
TABLES = {
    "prompts": BundleTable(
        "One row a prompt, with its labels, any fixed answer, and what judges see beside it",
        {"prompt_id": _NAME}
        | _all(_TEXT, "prompt participant state age_band fluency primary_language language")
        | {"band": BundleColumn(among=BANDS)}
        | _all(_TEXT, "bucket answer pattern rivals answer_source original_id question_form")
        | _all(_TEXT, "question_template script")
        | _all(_AMOUNT, "code_mix_ratio english_share")
        | _all(_TEXT, "stated_language stated_band stated_bucket chosen_language chosen_bucket")
        | _all(_TEXT, "detected_language suggested_bucket")
        | _all(_AMOUNT, "language_confidence bucket_confidence")
        | {"removed": BundleColumn("words")}
        | _all(BundleColumn(since=2), "reference rubric prompt_system_prompt follows")
        | {"history": _TURNS, "fields": _FIELDS, "public": BundleColumn("flag", since=2)},
    ),
    "generations": BundleTable(
        "One row a model's output",
        _OF_A_GENERATION
        | {"output": _TEXT}
        | _all(_COUNT, "input_tokens output_tokens")
        | _all(_AMOUNT, "latency_ms cost_usd")
        | {"cost_estimated": _FLAG}
        | _all(_TEXT, "finish_reason returned_model system_fingerprint")
        | {
            "model_reasoning": BundleColumn(since=2),
            "reasoning_tokens": BundleColumn("count", since=2),
            "generation_history": _TURNS,
            "generation_fields": _FIELDS,
        },
    ),
    "verdicts": BundleTable(
        "One row a judge's score of an output on one criterion",
        _OF_A_VERDICT
        | _ON_A_CRITERION
        | {"judge_score": BundleColumn("score", True), "failure_mode": _MODE, "reasoning": _TEXT}
        | {"judge_cost_usd": _AMOUNT, "judge_called": _FLAG}
        | _all(_TEXT, "judge_returned_model judge_system_fingerprint"),
        retired={"judge_parts": _PARTS},
    ),
    "ratings": BundleTable(
        "One row a rater's score of an output on one criterion, with the chance of its being rated",
        _OF_A_GENERATION
        | _ON_A_CRITERION
        | {
            "rater": _TEXT,
            "human_score": BundleColumn("score", True),
            "inclusion_probability": _AMOUNT,
        }
        | {"stated_probability": BundleColumn("chance"), "human_failure_mode": _MODE}
        | {"rater_note": _TEXT},
        retired={"human_parts": _PARTS},
    ),
    "preferences": BundleTable(
        "One row a judge's or a rater's choice between two outputs, of which a was shown first",
        _OF_A_BATTLE
        | _ON_A_CRITERION
        | {"winner": BundleColumn(required=True, among=tuple(WINNERS))}
        | _all(_TEXT, "judge judge_prompt rater")
        | {"inclusion_probability": BundleColumn("chance"), "reasoning": _TEXT}
        | {"judge_cost_usd": _AMOUNT, "judge_called": _FLAG}
        | _all(_TEXT, "judge_returned_model judge_system_fingerprint"),
    ),
    "draws": BundleTable(
        "One row an output that a round drew for rating on one criterion",
        _OF_A_GENERATION
        | _ON_A_CRITERION
        | {"round": _NUMBER, "stratum": _NAME, "draw_probability": BundleColumn("chance", True)}
        | {"wanted": _NUMBER},
    ),
    "checks": BundleTable(
        "One row a check against a fixed answer; with no version, it is a person's",
        _OF_A_GENERATION
        | {"check": BundleColumn(required=True, among=CHECK_RESULTS), "check_version": _COUNT}
        | {"check_reason": _TEXT},
    ),
    "annotations": BundleTable(
        "One row a tag, star, note or score that the study's owner gave an output, not blind",
        _OF_A_GENERATION
        | _ON_A_CRITERION
        | {"annotation_kind": BundleColumn(required=True, among=KINDS), "annotation_text": _TEXT}
        | {"own_score": BundleColumn("score")},
    ),
    "judge_failures": BundleTable(
        "One row an output that a judge once failed to score", _OF_A_VERDICT | {"cause": _NAME}
    ),
    "calls": BundleTable(
        "One row a request to a model or, where it names one, a judge, with its cost and no text",
        _OF_A_CONFIG
        | _all(_TEXT, "prompt_id model")  # blank once its prompt is withdrawn
        | {"sample": _COUNT, "judge": _TEXT, "judge_prompt": _TEXT}
        | {"call_status": BundleColumn(required=True, among=("ok", "invalid", "error", "lost"))}
        | _all(_COUNT, "call_input_tokens call_output_tokens call_cached_tokens")
        | _all(_AMOUNT, "call_latency_ms call_cost_usd call_input_rate call_output_rate")
        | _all(_AMOUNT, "call_cached_rate call_hourly_rate")
        | {"call_reasoning_tokens": BundleColumn("count", since=2)}
        | {"call_cost_estimated": BundleColumn("flag", since=2)},
    ),
}


def file_name(table: str, part: int) -> str:
    return f"{table}.csv" if part == 1 else f"{table}-{part}.csv"
