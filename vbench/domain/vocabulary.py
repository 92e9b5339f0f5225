"""The fixed words of a study."""

import math
import re
from typing import Literal, get_args

UNKNOWN = "unknown"
ALL = "all"
CODE_JUDGES = RULES, CHRF = ("rules", "chrf")  # that vbench ships, and that call no model

BUCKETS = ("qa", "summarization", "translation", "reasoning", "math", "cultural")
BANDS = ("native", "heavy", "romanised", "english")

CheckResult = Literal["correct", "incorrect", "ambiguous", "no_answer"]
CHECK_RESULTS: tuple[str, ...] = get_args(CheckResult)

FILTER_FIELDS = ("state", "bucket", "band", "language", "model")
# The bins of the fields that are measured, each with the least that it holds. They are fixed, so
# that a slice means the same in every study.
BINS: dict[str, dict[str, float]] = {
    "prompt_length": {"under 50": 0, "50-99": 50, "100-249": 100, "250-999": 250, "1000+": 1000},
    "english_share": {"under 10%": 0, "10-29%": 0.1, "30-59%": 0.3, "60-89%": 0.6, "90%+": 0.9},
}
SLICE_FIELDS = (
    "bucket", "band", "state", "language", "age_band", "fluency", "temperature", "split", *BINS,
)  # fmt: skip
# Disagreement views leave the held-out prompts out, so that κ on them is not overfitted.
SPLITS = WORKING, HELD_OUT = ("working", "held out")
PARTICULARS = ("state", "age_band", "fluency", "primary_language")  # of a participant
# The built-in fields that a judge prompt may place. A judge is never told the model.
PLACEABLE_FIELDS = ("language", "band", "bucket", *PARTICULARS)
BUILT_IN_FIELDS = (*SLICE_FIELDS, "primary_language", "model")
SCORE_SOURCES = ("judge", "human", "corrected", "check")
DIRECT, POOLED = "direct", "pooled"  # how a corrected score was estimated

CUT_OFF, FILTERED = "length", "content_filter"  # finish reasons
CUT_OFF_REASONS = (CUT_OFF, "max_tokens", "max_output_tokens")  # as imported files spell it

# A battle's outcome, each with the share of the win that goes to the answer shown first.
WINNERS = {"a": 1.0, "b": 0.0, "tie": 0.5}
# The judge prompt of imported preferences that sum up both orders, and so show no position bias.
BOTH_ORDERS = "both-orders"

MAX_REASONING = 500
PLACEHOLDER_PATTERN = r"<[A-Z_]+>"  # what stands for removed text, such as <PHONE>

_SPELLINGS = {
    "culture": "cultural",
    "maths": "math",
    "q&a": "qa",
    "summarisation": "summarization",
    "romanized": "romanised",
}


def canonical(word: str) -> str:
    """One spelling for a bucket, band or failure mode: `Script confusion` is `script_confusion`."""
    folded = "_".join(word.casefold().split())
    return _SPELLINGS.get(folded, folded)


def in_display_order(field: str, values: list[str]) -> list[str]:
    """The vocabulary's order where there is one, else alphabetical; `unknown` comes last.

    In a field of the user's, numbers go by their size, so that 2 comes before 10.
    """
    known = list({"bucket": BUCKETS, "band": BANDS, "split": SPLITS, **BINS}.get(field, ()))

    def rank(value: str) -> tuple[object, ...]:
        place = known.index(value) if value in known else len(known)
        return value == UNKNOWN, place, () if field in BUILT_IN_FIELDS else _by_size(value), value

    return sorted(values, key=rank)


def as_number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _by_size(value: str) -> tuple[object, ...]:
    if (number := as_number(value)) is not None:
        return 0, number
    pieces = re.split(r"(\d+)", value.casefold())
    return 1, [float(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def language_disagrees(stated: object, detected: object) -> bool:
    """Whether a file states one language for a prompt that reads as another."""
    return isinstance(stated, str) and isinstance(detected, str) and stated != detected
