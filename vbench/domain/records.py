"""What readers hand to the importer. None means "not given"."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from vbench.domain.errors import InputError, Origin
from vbench.domain.study import Scale


@dataclass(slots=True, kw_only=True)
class Prompt:
    key: str | None = None  # the user's `prompt_id`
    text: str | None = None
    participant: str | None = None
    state: str | None = None
    age_band: str | None = None
    fluency: str | None = None
    language: str | None = None
    band: str | None = None
    bucket: str | None = None
    answer: str | None = None
    pattern: str | None = None


@dataclass(slots=True, kw_only=True)
class Generation:
    model: str
    temperature: float | None = None
    sample: int | None = None
    output: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    finish_reason: str | None = None
    system_fingerprint: str | None = None


@dataclass(slots=True, kw_only=True)
class Verdict:
    judge: str
    judge_prompt: str
    score: float
    failure_mode: str | None = None
    reasoning: str | None = None
    parts: dict[str, int] | None = None  # sub-scores, where the score is their sum
    cost_usd: float | None = None


@dataclass(slots=True, kw_only=True)
class Rating:
    rater: str | None
    score: float
    inclusion_probability: float | None = None
    note: str | None = None
    parts: dict[str, int] | None = None


@dataclass(slots=True, kw_only=True)
class Entry:
    """One row of a source. It is imported whole or not at all."""

    origin: Origin
    prompt: Prompt
    generation: Generation | None = None
    verdicts: tuple[Verdict, ...] = ()
    rating: Rating | None = None
    states_temperature: bool = False  # so that a blank one means the default, not "whichever"


@dataclass(slots=True, kw_only=True)
class Source:
    """A file or folder, opened. A bad row is yielded as its error, so that reading can go on."""

    name: str
    digest: str
    entries: Iterable[Entry | InputError]
    scale: Scale | None = None  # set when the format fixes it
    has_outputs: bool = True
    simulated: bool = False
    credit: str | None = None
    notes: list[str] = field(default_factory=list)
