"""All of a bundle that is not a table: settings, prices, configs, judges and rounds."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from vbench.domain.config import Config
from vbench.domain.display import Display, ValueStyle
from vbench.domain.schema import (
    DEFAULT_FAILURE_MODES,
    NO_FAULT,
    Criterion,
    FailureMode,
    Scale,
    SliceField,
    schema_name,
)
from vbench.domain.study import (
    FUNCTION_HASH,
    PROMPT_OPTIONS,
    HeavyBand,
    JudgePrompt,
    JudgeVersion,
    StudySettings,
)
from vbench.domain.vocabulary import BUILT_IN_FIELDS
from vbench.formats.bundle.layout import TABLES

VERSION = 2

_Amount = Annotated[float, Field(ge=0)]
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Short = Annotated[str, Field(max_length=100_000)]
_PromptName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,39}$")]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CriterionPart(_Part):
    name: str
    scale: str
    pass_mark: float
    description: str = ""
    anchors: dict[int, str] = {}

    @classmethod
    def of(cls, one: Criterion) -> Self:
        return cls(
            name=one.name,
            scale=str(one.scale),
            pass_mark=one.pass_mark,
            description=one.description,
            anchors=dict(one.anchors),
        )

    @property
    def criterion(self) -> Criterion:
        scale, anchors = Scale.parse(self.scale), tuple(sorted(self.anchors.items()))
        return Criterion(self.name, scale, self.pass_mark, self.description, anchors)


def _well_named(declared: Sequence[Any]) -> Sequence[Any]:
    names = [one.name for one in declared]
    if any(not name or name != schema_name(name) for name in names):
        raise ValueError("a name is not in lower case with underscores")
    if len(set(names)) < len(names):
        raise ValueError("a name is listed twice")
    reserved = {FailureMode: (NO_FAULT,), SliceField: BUILT_IN_FIELDS}
    for one in declared:
        if one.name in reserved.get(type(one), ()):
            raise ValueError(f"{one.name} is built in")
    return declared


_Criteria = Annotated[tuple[CriterionPart, ...], AfterValidator(_well_named)]
_Modes = Annotated[tuple[FailureMode, ...], AfterValidator(_well_named)]
_SliceFields = Annotated[tuple[SliceField, ...], AfterValidator(_well_named)]


class ModelConfig(_Part):
    model: str
    temperature: _Amount | None = None
    max_tokens: _Count | None = None
    system_prompt: str | None = None
    reasoning_effort: str | None = None
    provider_params: str | None = None
    api_base: str | None = None  # a label, since an address may be private
    api_key_env: str | None = None

    @field_validator("provider_params")
    @classmethod
    def _is_an_object(cls, text: str | None) -> str | None:
        if text is not None and not isinstance(json.loads(text), dict):
            raise ValueError("it is not a JSON object")
        return text

    @property
    def config(self) -> Config:
        return Config(**self.model_dump())


class Version(_Part):
    judge: str
    judge_prompt: str

    @property
    def version(self) -> JudgeVersion:
        return JudgeVersion(self.judge, self.judge_prompt)


class Wording(_Part):
    name: _PromptName
    scale: str
    text: str
    criteria: _Criteria = ()
    failure_modes: _Modes = DEFAULT_FAILURE_MODES
    reasoning_limit: Annotated[int, Field(ge=1, le=100_000)] | None = None
    score_form: Annotated[str, Field(pattern=r"\{score\}", max_length=60)] | None = None
    has_placeholders: bool = False
    is_pairwise: bool = False
    example_count: Annotated[int, Field(ge=0, le=1000)] = 0
    example_hash: Annotated[str, Field(pattern="^[0-9a-f]{1,128}$")] | None = None
    parent: _PromptName | None = None
    note: _Short | None = None

    @classmethod
    def of(cls, name: str, prompt: JudgePrompt) -> Self:
        return cls(
            name=name,
            scale=str(prompt.scale),
            text=prompt.text,
            criteria=tuple(map(CriterionPart.of, prompt.criteria)),
            failure_modes=prompt.failure_modes,
            **{name: getattr(prompt, name) for name in PROMPT_OPTIONS},
        )

    @property
    def prompt(self) -> JudgePrompt:
        criteria, scale = tuple(one.criterion for one in self.criteria), Scale.parse(self.scale)
        options = {name: getattr(self, name) for name in PROMPT_OPTIONS}
        return JudgePrompt(self.name, self.text, scale, criteria, self.failure_modes, **options)


class ExamplePart(_Part):
    generation: _Count  # a row of their table, counted from 0
    scores: tuple[tuple[_Short, int], ...]  # people's, by criterion


class SpoiltPart(_Part):
    """A judge's scores of an output before and after code spoilt it."""

    generation: _Count
    criterion: _Short
    fault: _Short
    original: float
    spoilt: float


class Judge(Version):
    wording: Wording | None = None  # None where vbench never saw the prompt
    members: list[Version] | None = None  # if it is their mean
    config: ModelConfig | None = None  # if it has settings of its own
    code_hash: Annotated[str, Field(pattern="^[0-9a-f]{1,128}$")] | None = None  # of a function
    examples: list[ExamplePart] = []
    spoilt: list[SpoiltPart] = []

    @property
    def prompt_hash(self) -> str | None:
        if self.wording:
            return self.wording.prompt.hash
        return self.code_hash and FUNCTION_HASH + self.code_hash


class Tier(_Part):
    chance: _Share
    generations: list[_Count]  # rows of their table, counted from 0


class Target(_Part):
    """The chances in a round that was drawn to settle a question."""

    question: Literal["versions", "trust", "models"]
    floor: Annotated[float, Field(gt=0, le=1)]  # the chance of what is in no tier
    tiers: list[Tier]


class Round(_Part):
    seed: _Count
    generations: _Count  # this many, from the top of their table, had a chance
    chances: dict[str, _Share]  # by bucket, for what was not yet drawn
    among: list[_Count] | None = None  # if it was filtered, those rows alone, counted from 0
    target: Target | None = None  # in place of `chances`


class Rates(_Part):
    """Dollars a token."""

    input: _Amount
    output: _Amount


class ViewPart(_Part):
    """A page of the dashboard, with the query of its URL."""

    name: Annotated[str, Field(pattern=r"\S", max_length=1000)]
    page: Annotated[str, Field(pattern="^[a-z]{1,40}$")]
    params: dict[_Short, list[_Short]]


class Manifest(_Part):
    format: Literal["vbench-bundle"] = "vbench-bundle"
    version: int = VERSION
    vbench: str
    name: str
    simulated: bool
    credit: str | None
    locale: str
    scale: str
    pass_mark: float
    heavy_band: tuple[_Share, _Share]
    task: str | None = None
    criteria: _Criteria = ()
    failure_modes: _Modes = DEFAULT_FAILURE_MODES
    slice_fields: _SliceFields = ()
    display: tuple[ValueStyle, ...] = ()
    primary: Version | None
    prices: dict[str, dict[str, Any]]  # as in a study file
    estimated_at: dict[str, Rates | None]  # by model; None where a price was not by the token
    configs: list[ModelConfig]
    judges: list[Judge]
    rounds: list[Round]
    views: list[ViewPart] = []
    files: dict[str, list[str]]  # by table

    @property
    def settings(self) -> StudySettings:
        return StudySettings(
            locale=self.locale,
            scale=Scale.parse(self.scale),
            pass_mark=self.pass_mark,
            heavy_band=HeavyBand(*self.heavy_band),
            simulated=self.simulated,
            credit=self.credit,
            task=self.task,
            criteria=tuple(one.criterion for one in self.criteria),
            failure_modes=self.failure_modes,
            slice_fields=self.slice_fields,
            display=Display(self.display),
        )

    @property
    def mode_names(self) -> set[str]:
        """The failure modes that a result may name: the study's, and those a judge was given."""
        asked = (judge.wording.failure_modes for judge in self.judges if judge.wording)
        listed = (self.failure_modes, DEFAULT_FAILURE_MODES, *asked)
        return {NO_FAULT, *(mode.name for modes in listed for mode in modes)}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        seen: set[JudgeVersion] = set()
        for judge in self.judges:
            if judge.version in seen:
                raise ValueError(f"the judge {judge.version} is listed twice")
            seen.add(judge.version)
        for judge in self.judges:
            members = {member.version for member in judge.members or ()}
            if judge.members == [] or not members <= seen - {judge.version}:
                raise ValueError(f"the panel {judge.version} lacks a member")
        if self.primary and self.primary.version not in seen:
            raise ValueError("the primary judge is not among the judges")
        if len({one.config for one in self.configs}) < len(self.configs):
            raise ValueError("a config is listed twice")
        if unknown := self.files.keys() - TABLES.keys():
            raise ValueError(f"the table {min(unknown)} is not known")
        return self
