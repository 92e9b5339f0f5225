"""What readers hand to the importer. None means "not given"."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from vbench.domain.config import SETTINGS, Config
from vbench.domain.errors import InputError, Origin
from vbench.domain.schema import OVERALL, Criterion, FailureMode, Scale, SliceField

# Sources are merged in this order of what they provide. Forms say who people are, and prompts what
# their outputs must lose; scores that name no sample or temperature need their generation.
MERGE_ORDER = ("people", "prompts", "outputs")
_settings_of = attrgetter(*SETTINGS)
_Record = TypeVar("_Record", "Prompt", "Generation", "Verdict", "Rating", "Preference", "Entry")


def updated(record: _Record, **values: Any) -> _Record:
    """`dataclasses.replace`, without the cost of a copy when nothing changes."""
    for name, value in values.items():
        if (old := getattr(record, name)) is not value and old != value:  # `is` only saves time
            return replace(record, **values)
    return record


class Turn(NamedTuple):
    role: str  # "user", "assistant", or another that a provider takes
    content: str


History = tuple[Turn, ...]  # the turns before a prompt, without the system prompt
Fields = tuple[tuple[str, str], ...]  # the user's slice fields, as names and values, sorted


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """What a judge or a rater sees beside a generation's prompt and output."""

    task: str | None = None
    system_prompt: str | None = None
    history: History = ()
    reference: str | None = None
    rubric: str | None = None
    is_public: bool = False  # its text is published, and is never scrubbed
    fields: Fields = ()  # its slice values, for a judge prompt that places one


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    key: str | None = None  # the user's `prompt_id`
    text: str | None = None
    participant: str | None = None  # a pseudonym
    state: str | None = None
    age_band: str | None = None
    fluency: str | None = None
    primary_language: str | None = None
    language: str | None = None
    band: str | None = None
    bucket: str | None = None
    answer: str | None = None
    pattern: str | None = None
    rivals: str | None = None  # other plausible answers
    answer_source: str | None = None
    original_id: str | None = None  # the prompt that it is another form of
    question_form: str | None = None
    question_template: str | None = None
    reference: str | None = None  # a good answer, which is never a fixed-answer check
    rubric: str | None = None
    system_prompt: str | None = None  # for every model whose config has none
    history: History | None = None
    follows: str | None = None  # the prompt before it, to which each model gives its own answer
    fields: Fields | None = None
    is_public: bool | None = None
    removed: tuple[str, ...] | None = None  # kinds of personal data
    fingerprint: str | None = None  # a keyed hash of its text as given, if that was changed
    sender: str | None = None  # the pseudonym of the chat's sender, whoever that is taken for
    former_key: str | None = None  # the id that vbench gave it, before a file gave its own

    @property
    def has_own_key(self) -> bool:
        """Whether a file gave its id. vbench numbers the others."""
        return not re.fullmatch(r"q-\d{5,}", self.key or "q-00000")


@dataclass(slots=True, kw_only=True)
class Labels:
    """What a prompt is filed under, and the measurements behind that."""

    language: str | None = None
    band: str | None = None
    bucket: str | None = None
    script: str | None = None
    code_mix_ratio: float | None = None
    english_share: float | None = None
    detected_language: str | None = None
    language_confidence: float | None = None
    suggested_bucket: str | None = None
    bucket_confidence: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Person:
    """A participant as their file names them. This is never stored."""

    ids: tuple[str, ...]  # each is theirs alone
    aliases: tuple[str, ...] = ()  # others may share these
    name: str | None = None
    code: str | None = None  # the `participant` cell
    profile: str | None = None  # name, state and age together
    may_be_known: bool = False  # a chat's sender, who may have filled in a form too


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class VoiceNote:
    file: str
    audio: bytes | None  # None if the chat was exported without it


@dataclass(frozen=True, slots=True, kw_only=True)
class Generation:
    model: str
    temperature: float | None = None
    max_tokens: int | None = None
    system_prompt: str | None = None
    reasoning_effort: str | None = None
    provider_params: str | None = None
    api_base: str | None = None
    api_key_env: str | None = None
    sample: int | None = None
    output: str | None = None
    model_reasoning: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    finish_reason: str | None = None
    returned_model: str | None = None
    system_fingerprint: str | None = None
    history: History | None = None  # what this model was sent, where that is not its prompt's
    fields: Fields | None = None

    @property
    def config(self) -> Config:
        return Config(self.model, *_settings_of(self))


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    judge: str
    judge_prompt: str
    score: float
    criterion: str = OVERALL
    failure_mode: str | None = None
    reasoning: str | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Rating:
    rater: str | None
    score: float
    criterion: str = OVERALL
    inclusion_probability: float | None = None
    failure_mode: str | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Preference:
    """Which of a battle's outputs is better. One with no judge is a person's vote."""

    winner: str | None  # a, b or tie; None only for a stored vote that its rater undid
    judge: str | None = None
    judge_prompt: str | None = None
    rater: str | None = None
    criterion: str = OVERALL
    inclusion_probability: float | None = None
    reasoning: str | None = None  # the judge's, or a rater's note


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One row of a source. It is imported whole or not at all."""

    origin: Origin
    prompt: Prompt
    person: Person | None = None
    voice: VoiceNote | None = None
    generation: Generation | None = None
    verdicts: tuple[Verdict, ...] = ()
    ratings: tuple[Rating, ...] = ()
    opponent: Generation | None = None  # in a battle, the output shown after `generation`
    preference: Preference | None = None
    check_override: str | None = None
    unscrubbed_output: str | None = field(default=None, repr=False)  # for its check; never stored
    unscrubbed_opponent: str | None = field(default=None, repr=False)
    former_text: str | None = None  # its prompt as 0.1.0 read it, by which a study may have it
    states_temperature: bool = False  # so that a blank one means the default, not "whichever"
    states_config: bool = False  # the same, of every setting
    states_probability: bool = True  # one in a report of vbench's was worked out instead

    @property
    def generations(self) -> tuple[Generation, ...]:
        return tuple(filter(None, (self.generation, self.opponent)))


@dataclass(slots=True, kw_only=True)
class Source:
    """A file or folder, opened. A bad row is yielded as its error, so that reading can go on."""

    name: str
    kind: str  # what the import form calls it, such as "form" or "chat"
    digest: str
    entries: Iterable[Entry | InputError]
    provides: Collection[str] = ("prompts",)  # of `MERGE_ORDER`
    scale: Scale | None = None  # set when the format fixes it
    # What the format itself defines. Any other name in its rows is added with the defaults.
    criteria: tuple[Criterion, ...] = ()
    failure_modes: tuple[FailureMode, ...] = ()
    slice_fields: tuple[SliceField, ...] = ()  # all that its rows have
    has_battles: bool = False  # it is merged after the others, whose generations it then finds
    may_be_public: bool = False  # its kind of file can hold published text with no participants
    is_public: bool = False  # the user says that it does, so it is kept as it is
    lists_corrections: bool = False  # a rater's later row replaces an earlier one
    locale: str | None = None  # of a new study
    needs_cleaning: bool = True  # text that vbench ships or wrote is clean already
    damage_tallied: bool = False  # its reader looked for lost text, also in what it dropped
    simulated: bool = False
    credit: str | None = None
    warnings: list[str] = field(default_factory=list)  # of data left behind; told before all else
    notes: list[str] = field(default_factory=list)
    declined: list[Person] = field(default_factory=list)
    respondents: list[Person] = field(default_factory=list)  # also those who gave no prompt
    undecided: list[Person] = field(default_factory=list)  # who said neither yes nor no
    declined_texts: list[str] = field(default_factory=list)  # what those who refused had typed
    left_out: list[Person] = field(default_factory=list)  # senders whom the user left out
    members: list[str] = field(default_factory=list)  # all whom a chat names, silent ones too
    senders: list[str] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)  # files that are read as part of it


class ToolLog(Source):
    """Rows from a tool that knows nothing of the study's ids, sample numbers or scale.

    Their scores run from 0 to 1, and their keys are TASK/ID. An `original_id` is the same for
    the wordings of one question. Only a task that vbench exported brings a fixed answer, and its
    keys are a study's own.
    """
