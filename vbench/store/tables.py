"""The tables. A change here needs a migration; a test compares the two.

Each table says which row owns its rows, and which of its columns hold text: see `ownership.py`.
SQLModel tables do not validate, so only checked records are written. Reads and bulk writes go
through the Core tables, which are several times faster than the ORM. Import one by its name in
capitals: `JUDGE_VERSION` is the table of `JudgeVersionRow`.
"""

import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import declared_attr
from sqlmodel import Field, SQLModel

from vbench.domain.schema import OVERALL
from vbench.store.backends.column_types import adapt_to_postgres
from vbench.store.ownership import NO_OWNER, NOT_COPIED, free_text, frozen_text, no_text, owner

# Our own metadata, so that a program that has SQLModel tables of its own can import vbench.
METADATA = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
_JSON: Any = sa.JSON(none_as_null=True)
_TIME: Any = sa.DateTime(timezone=True)
_DESCRIBING = ("description", "anchors")  # the text in a criterion or a failure mode
_NAMING_A_SLICE = (
    "options", "detail", "where", "tag", "my_tag", "theme", "my_theme", "title", "signature",
    "name", "x_title", "y_title", "columns",
)  # fmt: skip
_JUDGE_PROMPT = "the judge prompt '{name}'"


def _criterion() -> Any:
    return Field(sa_column_kwargs={"info": {"text": None}, "server_default": OVERALL})


def now() -> datetime:
    return datetime.now(UTC)


class _Table(SQLModel):
    metadata = METADATA

    @declared_attr.directive
    def __tablename__(cls) -> str:
        """Name the table after its class: `JudgeVersionRow` is `judge_version`."""
        return re.sub("(?<=.)(?=[A-Z])", "_", cls.__name__.removesuffix("Row")).lower()


class _Row(_Table):
    id: int | None = Field(default=None, primary_key=True)


class StudyRow(_Row, table=True):
    name: str = no_text(unique=True)
    locale: str = no_text()
    scale_low: int
    scale_high: int
    pass_mark: float
    heavy_low: float
    heavy_high: float
    simulated: bool
    credit: str | None = no_text()
    primary_judge: str | None = no_text()
    primary_judge_prompt: str | None = no_text()
    key_salt: str | None = no_text()
    key_check: str | None = no_text()  # shows whether a pseudonym key is this study's
    revision: str = no_text()
    created_at: datetime = Field(sa_type=_TIME)
    prices: dict[str, Any] | None = no_text(sa_type=_JSON)  # from its study file
    task: str | None = free_text("study description")
    # As `StudySettings` has them. None stands for the defaults.
    criteria: list[Any] | None = free_text(keys=_DESCRIBING, sa_type=_JSON)
    failure_modes: list[Any] | None = free_text(keys=_DESCRIBING, sa_type=_JSON)
    slice_fields: list[Any] | None = no_text(sa_type=_JSON)
    annotation_revision: str | None = no_text()  # None until it has an annotation
    machine_worded_modes: list[str] | None = no_text(sa_type=_JSON)  # declared from themes
    display: list[Any] | None = free_text(keys=("value", "name"), sa_type=_JSON)


class PastRevisionRow(_Row, table=True):
    """A revision that the study has had in this epoch. What was read at it is still true."""

    __table_args__ = NOT_COPIED

    study_id: int = owner("study")
    revision: str = no_text(index=True)


class SourceRow(_Row, table=True):
    """An imported file. Only its hash is kept: a file's name can hold a person's."""

    __table_args__ = (sa.UniqueConstraint("study_id", "digest"),)

    study_id: int = owner("study")
    digest: str = no_text()
    created_at: datetime = Field(sa_type=_TIME)


class PinRow(_Row, table=True):
    """A chart or table of the study's write-up."""

    study_id: int = owner("study")
    # A filter can name a tag or a theme, a finding names its slice, and so do title and signature.
    item: dict[str, Any] = free_text("pin", _NAMING_A_SLICE, sa_type=_JSON)


class SavedViewRow(_Row, table=True):
    """A page with its filters and choices. Append-only: the newest row with a name counts."""

    study_id: int = owner("study")
    name: str = free_text("saved view")
    page: str | None = no_text()  # None if it removes the view
    params: dict[str, list[str]] | None = free_text(sa_type=_JSON)
    created_at: datetime = Field(sa_type=_TIME)


class PromptRow(_Row, table=True):
    __table_args__ = (sa.UniqueConstraint("study_id", "key"),)

    study_id: int = owner("study")
    key: str = no_text()
    text: str | None = free_text("prompt")
    participant: str | None = no_text()
    state: str | None = no_text()
    age_band: str | None = no_text()
    fluency: str | None = no_text()
    primary_language: str | None = no_text()
    # These three are what counts: chosen, else stated, else guessed.
    language: str | None = no_text()
    band: str | None = no_text()
    bucket: str | None = no_text()
    stated_language: str | None = no_text()
    stated_band: str | None = no_text()
    stated_bucket: str | None = no_text()
    script: str | None = no_text()
    code_mix_ratio: float | None = None
    english_share: float | None = None
    detected_language: str | None = no_text()
    language_confidence: float | None = None
    suggested_bucket: str | None = no_text()
    bucket_confidence: float | None = None
    answer: str | None = free_text()
    pattern: str | None = free_text()
    removed: list[str] | None = no_text(sa_type=_JSON)
    fingerprint: str | None = no_text()
    rivals: str | None = free_text()
    answer_source: str | None = free_text()
    original_id: str | None = no_text()
    question_form: str | None = no_text()
    question_template: str | None = no_text()
    sender: str | None = no_text()
    former_key: str | None = no_text()
    reference: str | None = free_text()
    rubric: str | None = free_text()
    system_prompt: str | None = free_text()
    follows: str | None = no_text()
    history: list[Any] | None = free_text(keys=["content"], sa_type=_JSON)
    fields: dict[str, str] | None = free_text(sa_type=_JSON)
    is_public: bool | None = None


class LabelRow(_Row, table=True):
    """A person's choice of a prompt's bucket or language. Append-only; the newest counts."""

    prompt_id: int = owner("prompt", index=True)
    field: str = no_text()
    value: str = no_text()
    created_at: datetime = Field(sa_type=_TIME)


class JudgePromptRow(_Row, table=True):
    """A judge's instructions. Immutable, and shared by all studies."""

    __table_args__ = NO_OWNER

    name: str = no_text(unique=True)
    hash: str = no_text()
    scale_low: int
    scale_high: int
    text: str = frozen_text(_JUDGE_PROMPT)
    created_at: datetime = Field(sa_type=_TIME)
    criteria: list[Any] | None = frozen_text(_JUDGE_PROMPT, _DESCRIBING, sa_type=_JSON)
    failure_modes: list[Any] | None = frozen_text(_JUDGE_PROMPT, _DESCRIBING, sa_type=_JSON)
    # As `JudgePrompt` has them. None stands for the default.
    reasoning_limit: int | None = None
    score_form: str | None = frozen_text(_JUDGE_PROMPT)
    has_placeholders: bool | None = None
    example_count: int | None = None
    example_hash: str | None = no_text()
    parent: str | None = no_text()
    note: str | None = frozen_text(_JUDGE_PROMPT)
    is_pairwise: bool | None = None
    is_archived: bool | None = None  # the one column that changes


class ConfigRow(_Row, table=True):
    """A model with frozen settings: one row of the leaderboard."""

    __table_args__ = (sa.UniqueConstraint("study_id", "key"),)

    study_id: int = owner("study")
    key: str = no_text()
    model: str = no_text()
    settings: dict[str, Any] = frozen_text("a system prompt", ["system_prompt"], sa_type=_JSON)


class GenerationRow(_Row, table=True):
    # An erased generation's id must not pass to another while a run still holds it.
    __table_args__ = (
        sa.UniqueConstraint("prompt_id", "config_id", "sample"),
        {"sqlite_autoincrement": True},
    )

    prompt_id: int = owner("prompt")
    config_id: int = Field(foreign_key="config.id", index=True)
    sample: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    finish_reason: str | None = no_text()
    system_fingerprint: str | None = no_text()
    returned_model: str | None = no_text()
    call_id: int | None = Field(
        default=None, index=True, sa_column_args=[sa.ForeignKey("call.id", use_alter=True)]
    )
    # After the numbers, so that SQLite reads them without the text.
    output: str | None = free_text("output")
    reasoning_tokens: int | None = None  # among the output tokens
    model_reasoning: str | None = free_text()
    history: list[Any] | None = free_text(keys=["content"], sa_type=_JSON)
    fields: dict[str, str] | None = free_text(sa_type=_JSON)


class JudgeVersionRow(_Row, table=True):
    __table_args__ = (sa.UniqueConstraint("study_id", "judge", "prompt_name"),)

    study_id: int = owner("study")
    judge: str = no_text()
    prompt_name: str = no_text()
    prompt_hash: str | None = no_text()  # None for imported verdicts: we never saw their prompt
    members: list[int] | None = no_text(sa_type=_JSON)  # if it is their mean
    settings: dict[str, Any] | None = no_text(sa_type=_JSON)  # a `Config`'s, if any


class VerdictRow(_Row, table=True):
    """A judge's score on one criterion. Append-only: the judge version's newest counts."""

    generation_id: int = owner("generation", index=True)
    judge_version_id: int = Field(foreign_key="judge_version.id", index=True)
    call_id: int | None = Field(default=None, foreign_key="call.id", index=True)
    score: float
    failure_mode: str | None = no_text()
    cost_usd: float | None = None
    reasoning: str | None = free_text("verdict")
    criterion: str = _criterion()


class ExampleRow(_Row, table=True):
    """A generation that a judge prompt shows as an example. Its text is read when it is sent."""

    __table_args__ = (sa.UniqueConstraint("generation_id", "prompt_hash"),)

    study_id: int = Field(foreign_key="study.id", index=True)
    generation_id: int = owner("generation")
    prompt_hash: str = no_text()
    scores: list[Any] = no_text(sa_type=_JSON)  # each a criterion and people's score


class SpoiltScoreRow(_Row, table=True):
    """A judge's scores of an output before and after code spoilt it. The newest counts."""

    generation_id: int = owner("generation", index=True)
    judge_version_id: int = Field(foreign_key="judge_version.id", index=True)
    criterion: str = no_text()
    fault: str = no_text()
    original: float
    spoilt: float


class CheckRow(_Row, table=True):
    """A fixed-answer check. Append-only: a person's newest counts, or else the code's newest."""

    __tablename__ = "answer_check"

    generation_id: int = owner("generation", index=True)
    version: int | None = None  # of the checks; None for a person's
    result: str = no_text()
    reason: str | None = free_text()


class JudgeFailureRow(_Row, table=True):
    """A generation that a run could not score. It stays open until a verdict is stored."""

    generation_id: int = owner("generation", index=True)
    judge_version_id: int = Field(foreign_key="judge_version.id", index=True)
    cause: str = free_text()
    created_at: datetime = Field(sa_type=_TIME)


class RatingRow(_Row, table=True):
    """A person's score on one criterion. Append-only: a named rater's newest counts."""

    generation_id: int = owner("generation", index=True)
    rater: str | None = no_text()
    score: float
    inclusion_probability: float | None = None
    note: str | None = free_text("rating note")
    failure_mode: str | None = no_text()
    criterion: str = _criterion()


class PreferenceRow(_Row, table=True):
    """Which of two outputs for one prompt is better, by a judge version or by a person.

    Append-only: for an ordered pair, a version's or a named rater's newest counts.
    """

    study_id: int = Field(foreign_key="study.id", index=True)  # to find them without a large join
    generation_a_id: int = owner("generation", index=True)  # shown first
    generation_b_id: int = owner("generation", index=True)
    judge_version_id: int | None = Field(default=None, foreign_key="judge_version.id", index=True)
    rater: str | None = no_text()
    winner: str | None = no_text()  # a, b or tie; None if its rater undid the vote before it
    inclusion_probability: float | None = None  # of its battle, if that was drawn for raters
    call_id: int | None = Field(default=None, foreign_key="call.id", index=True)
    cost_usd: float | None = None
    reasoning: str | None = free_text("preference")  # the judge's, or a rater's note
    criterion: str = _criterion()


class RetractionRow(_Row, table=True):
    """A rating that its rater undid."""

    rating_id: int = owner("rating", unique=True)


class AnnotationRow(_Row, table=True):
    """A tag, a star, a note or an own score, or its removal. Append-only: the newest counts."""

    generation_id: int = owner("generation", index=True)
    study_id: int = Field(foreign_key="study.id", index=True)  # to find them without a large join
    kind: str = no_text()
    text: str | None = free_text("annotation")  # the tag or the note
    score: float | None = None
    criterion: str | None = no_text()  # of the score
    is_removal: bool
    created_at: datetime = Field(sa_type=_TIME)


class RoundRow(_Row, table=True):
    """One draw of generations to rate."""

    study_id: int = owner("study")
    seed: int
    last_generation: int  # later ones had no chance
    chances: dict[str, float] = no_text(sa_type=_JSON)  # by bucket, for what was not yet drawn
    created_at: datetime = Field(sa_type=_TIME)
    among: list[int] | None = no_text(sa_type=_JSON)  # the generations that its filters kept
    # In place of `chances`, if it was drawn to settle a `question`: `tiers`, each a `chance` and
    # its `generations`, and the `floor`, which is the chance of the rest.
    target: dict[str, Any] | None = no_text(sa_type=_JSON)


class ItemRow(_Row, table=True):
    """A generation that a round drew, with one row for each criterion that raters are asked."""

    __table_args__ = (sa.UniqueConstraint("generation_id", "criterion"),)

    round_id: int = Field(foreign_key="round.id")
    generation_id: int = owner("generation")
    stratum: str = no_text()  # its bucket when it was drawn
    probability: float  # of being drawn by then
    wanted: int  # ratings
    criterion: str = _criterion()


class BattleRoundRow(_Row, table=True):
    """One draw of battles for raters. It has no bearing on the rounds of scores."""

    study_id: int = owner("study", index=True)
    seed: int
    criterion: str = no_text()
    chance: float  # of each pair of outputs that was not yet drawn or voted on
    created_at: datetime = Field(sa_type=_TIME)


class BattleCandidateRow(_Row, table=True):
    """A generation that a round of battles could have drawn, and against which other.

    With no rival, that is any of the round's candidates by another model for the same prompt.
    """

    round_id: int = Field(foreign_key="battle_round.id", index=True)
    generation_id: int = owner("generation", index=True)
    rival_id: int | None = owner("generation", index=True)


class BattleItemRow(_Row, table=True):
    """A battle that a round drew. All its raters see the sides in this order."""

    round_id: int = Field(foreign_key="battle_round.id", index=True)
    generation_a_id: int = owner("generation", index=True)
    generation_b_id: int = owner("generation", index=True)
    probability: float  # of its pair being drawn, over all rounds so far
    wanted: int  # votes


class RaterRow(_Row, table=True):
    __table_args__ = (sa.UniqueConstraint("study_id", "name"),)

    study_id: int = owner("study")
    name: str = no_text()
    languages: list[str] = no_text(sa_type=_JSON)
    token_hash: str | None = no_text(unique=True)


class TurnRow(_Row, table=True):
    """An item to score or a battle in a rater's hands, with their draft."""

    __table_args__ = (
        sa.UniqueConstraint("item_id", "rater_id"),
        sa.UniqueConstraint("battle_item_id", "rater_id"),
    )

    item_id: int | None = owner("item")  # its first row
    rater_id: int = Field(foreign_key="rater.id")
    code: str = no_text(unique=True)  # random, so that it says nothing of the model
    state: str = no_text()
    changed_at: float
    failure_mode: str | None = no_text()
    note: str | None = free_text()
    scores: dict[str, Any] | None = no_text(sa_type=_JSON)  # by criterion asked; None until given
    battle_item_id: int | None = owner("battle_item")


class AuxiliaryRow(_Row, table=True):
    """A model in a role other than generating or judging, such as writing glosses."""

    __table_args__ = (sa.UniqueConstraint("study_id", "role", "model"),)

    study_id: int = owner("study")
    role: str = no_text()
    model: str = no_text()


class CallRow(_Row, table=True):
    """One request to a provider, whatever came of it. The `ok` rows are the cache.

    It is made for a prompt and a config, for a generation and a judge version, or for the prompts
    that it quotes and an auxiliary. When its text is withdrawn it keeps its cost, its judge version
    or auxiliary, and the config that it was for or judged.
    """

    key: str = no_text(index=True)
    prompt_id: int | None = owner("prompt", index=True)
    config_id: int | None = Field(default=None, foreign_key="config.id", index=True)
    generation_id: int | None = owner("generation", index=True)
    judge_version_id: int | None = Field(default=None, foreign_key="judge_version.id", index=True)
    # ok; invalid (a reply of no use); error; or lost (no reply, but perhaps billed)
    status: str = no_text()
    endpoint: str | None = no_text()
    finish_reason: str | None = no_text()
    returned_model: str | None = no_text()
    system_fingerprint: str | None = no_text()
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_rate: float | None = None  # dollars a token
    output_rate: float | None = None
    cached_tokens: int | None = None
    cached_rate: float | None = None
    hourly_rate: float | None = None
    created_at: datetime = Field(sa_type=_TIME)
    error: str | None = free_text()
    request: dict[str, Any] = free_text("stored request", ["messages", "content"], sa_type=_JSON)
    reply: str | None = free_text()
    reasoning_tokens: int | None = None
    model_reasoning: str | None = free_text()
    cost_estimated: bool | None = None  # it was priced as its model's family is
    auxiliary_id: int | None = Field(default=None, foreign_key="auxiliary.id", index=True)


class QuotationRow(_Row, table=True):
    """A prompt whose text, or text that came from it, is in an auxiliary's call."""

    prompt_id: int = owner("prompt", index=True)
    call_id: int | None = Field(default=None, foreign_key="call.id", index=True)
    # The same for all the prompts that make up one request. Another set, in this study or another,
    # may have the same words, and so share the call.
    prompt_set: str = no_text()


class GlossRow(_Row, table=True):
    """That a call's reply is the English of a prompt, an output or a note. The newest counts."""

    study_id: int = Field(foreign_key="study.id", index=True)
    prompt_id: int | None = owner("prompt", index=True)
    generation_id: int | None = owner("generation", index=True)
    rating_id: int | None = owner("rating", index=True)
    call_id: int | None = Field(default=None, foreign_key="call.id", index=True)
    model: str = no_text()
    settings: dict[str, Any] = no_text(sa_type=_JSON)  # a `Config`'s


class ThemeSetRow(_Row, table=True):
    """How a study's themes were made. `ThemeSet` explains the fields."""

    study_id: int = owner("study", index=True, unique=True)
    criterion: str = no_text()
    score: str = no_text()
    judge: str | None = no_text()
    judge_prompt: str | None = no_text()
    filtered_by: list[str] = no_text(sa_type=_JSON)  # the names of fields
    proposed_by: str | None = no_text()
    readers: list[Any] | None = no_text(sa_type=_JSON)  # each a model with its settings
    edition: int
    is_edited: bool
    is_erased: bool
    identity: str = no_text()
    revision: str = no_text()


class ThemeRow(_Row, table=True):
    study_id: int = owner("study", index=True)
    place: int
    name: str = free_text("theme")
    description: str = free_text("theme")
    has_derived_name: bool
    has_derived_description: bool


class ThemeMemberRow(_Row, table=True):
    """A failure that was sorted. With no theme, it fits none."""

    study_id: int = Field(foreign_key="study.id", index=True)
    generation_id: int = owner("generation", index=True, unique=True)
    theme_id: int | None = Field(default=None, foreign_key="theme.id", index=True)
    likeness: float | None = None  # to the rest of its theme
    model: str | None = no_text()  # that sorted it
    edition: int  # of the list that it was sorted by; 0 if its theme was removed


class ThemeSourceRow(_Row, table=True):
    """A prompt from whose text, outputs or comments a machine wrote themes, now or earlier."""

    study_id: int = Field(foreign_key="study.id", index=True)
    prompt_id: int = owner("prompt", index=True)
    is_current: bool


class RunRow(_Row, table=True):
    study_id: int = owner("study", index=True)
    holder: str = no_text()  # see store/engine/liveness.py
    title: str = no_text()
    total: int
    done: int
    failed: int
    calls: int
    spend_usd: float | None = None
    started_at: datetime = Field(sa_type=_TIME)
    ending: str | None = no_text()  # None while it runs, and if it was killed


class ClaimRow(_Table, table=True):
    """A call that a run is making. It counts for as long as that run lives."""

    __table_args__ = NO_OWNER

    key: str = no_text(primary_key=True)
    holder: str = no_text()


class PresenceRow(_Table, table=True):
    """A run or worker on PostgreSQL. See store/engine/liveness.py."""

    __table_args__ = NO_OWNER

    holder: str = no_text(primary_key=True)
    lock: int
    server_start: datetime = Field(sa_type=_TIME)
    worker: str | None = no_text()  # its machine and process; None for a run
    version: str = no_text()


class ErrandRow(_Table, table=True):
    """A call that a run has handed to a worker, until the run has heard what came of it.

    Nothing owns it, so `Store.erasing` sweeps away those that a dead run has left.
    """

    __table_args__ = NO_OWNER

    key: str = no_text(primary_key=True)
    holder: str = no_text()  # the run
    offered_at: datetime = Field(sa_type=_TIME)
    taken: bool
    message: dict[str, Any] = free_text(sa_type=_JSON)
    outcome: dict[str, Any] | None = free_text(sa_type=_JSON)


class AliasRow(_Row, table=True):
    """A keyed hash of a name, e-mail address or number, and whose it is. See intake/roster.py."""

    study_id: int = owner("study", index=True)
    digest: str = no_text()
    participant: str = no_text()
    kind: str | None = no_text()


class KnownNameRow(_Row, table=True):
    """A keyed hash by which a name is removed from texts. See text/personal/known_names.py."""

    study_id: int = owner("study", index=True)
    kind: str = no_text()
    digest: str = no_text()
    length: int | None = None
    owner: str | None = no_text()


class WithdrawnRow(_Row, table=True):
    study_id: int = owner("study", index=True)
    # A pseudonym (participant, declined, left out), an id (prompt) or a keyed hash (text, refusal)
    kind: str = no_text()
    key: str = no_text()


class RedactionRow(_Row, table=True):
    study_id: int = owner("study", index=True)
    prompt_key: str | None = no_text()  # None for the whole study
    length: int
    digest: str = no_text()


class VoiceNoteRow(_Row, table=True):
    __table_args__ = (sa.UniqueConstraint("study_id", "key"),)

    study_id: int = owner("study")
    key: str = no_text()
    participant: str | None = no_text()
    file: str | None = no_text()
    particulars: dict[str, str | None] = no_text(sa_type=_JSON)
    status: str = no_text()
    transcript: str | None = free_text("transcript")
    removed: list[str] | None = no_text(sa_type=_JSON)
    sender: str | None = no_text()


class StoreRow(_Table, table=True):
    """The store's one row about itself. Older versions read `written_by`, so it must stay."""

    __tablename__ = "vbench_store"
    __table_args__ = NO_OWNER

    identity: str = no_text(primary_key=True)
    written_by: str | None = no_text()  # the version of vbench that last migrated it


adapt_to_postgres(METADATA)
STORE = METADATA.tables["vbench_store"]
CHECK = METADATA.tables["answer_check"]


def __getattr__(name: str) -> sa.Table:
    """Give each of the other Core tables as an attribute of this module."""
    if not name.isupper() or name.lower() not in METADATA.tables:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return METADATA.tables[name.lower()]


def standing() -> sa.ColumnElement[bool]:
    """Select the ratings that were not undone."""
    rating, retraction = METADATA.tables["rating"], METADATA.tables["retraction"]
    return rating.c.id.not_in(sa.select(retraction.c.rating_id))


def call_results() -> list[sa.Table]:
    """List the tables whose rows are made from a call's reply, and so have a `call_id`."""
    return [table for table in METADATA.tables.values() if "call_id" in table.c]
