"""A study, its settings, and ways to point at a part of it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, astuple, dataclass, field, replace
from typing import Any, NamedTuple, Self

from vbench.domain.arguments import as_list
from vbench.domain.display import REAL_NAMES, Display
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.keys import content_key
from vbench.domain.schema import (
    DEFAULT_FAILURE_MODES,
    MOST_FAILURE_MODES,
    NO_FAULT,
    OVERALL,
    Criterion,
    FailureMode,
    Scale,
    SliceField,
    schema_name,
)
from vbench.domain.vocabulary import FILTER_FIELDS

EPOCH_LENGTH = 32
FUNCTION_HASH = "python:"  # opens the prompt hash of a judge that is a function
_AGAIN = "~again"
_REQUEST_OPTIONS = (
    "reasoning_limit",
    "score_form",
    "has_placeholders",
    "is_pairwise",
    "example_hash",
)
# The fields of a `JudgePrompt` that the store and a bundle hold as they are.
PROMPT_OPTIONS = (*_REQUEST_OPTIONS, "example_count", "parent", "note")


@dataclass(frozen=True, slots=True)
class HeavyBand:
    """The range of `code_mix_ratio`, ends included, that counts as heavy code-mixing."""

    low: float = 0.2
    high: float = 0.8

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(0?\.\d+)\s*[-–]\s*(0?\.\d+)\s*", text)
        if not match or not float(match[1]) < float(match[2]):
            raise VbenchError(
                f"{quoted(text)} is not a range of code-mix ratios",
                "Give two numbers between 0 and 1, low first, such as 0.2-0.8.",
            )
        return cls(float(match[1]), float(match[2]))

    def __str__(self) -> str:
        return f"{self.low:g}-{self.high:g}"


@dataclass(frozen=True, slots=True, order=True)
class JudgeVersion:
    """A judge together with the name of the judge prompt that it was given."""

    judge: str
    prompt: str

    def __str__(self) -> str:
        return f"{self.judge}@{self.prompt}"

    @property
    def again(self) -> "JudgeVersion":
        """Where the stability check keeps this version's second verdicts."""
        return JudgeVersion(self.judge, self.prompt + _AGAIN)

    @property
    def is_again(self) -> bool:
        return self.prompt.endswith(_AGAIN)


@dataclass(frozen=True, slots=True)
class JudgePrompt:
    """A judge's instructions, frozen with the criteria and failure modes that it is asked about."""

    name: str
    text: str
    scale: Scale  # of the overall score
    criteria: tuple[Criterion, ...] = ()  # all that it scores; empty for the overall score alone
    failure_modes: tuple[FailureMode, ...] = DEFAULT_FAILURE_MODES
    _: KW_ONLY
    reasoning_limit: int | None = None  # in characters, if it states one
    score_form: str | None = None  # such as [[{score}]], in place of a JSON reply
    # Whether `{output}` and the like are filled in. In a text from 0.1.0 they are only text.
    has_placeholders: bool = False
    is_pairwise: bool = False  # it asks which of two outputs is better, and has no use for a scale
    # Its examples belong to a study, and can be withdrawn, so it keeps only their number and hash.
    example_count: int = 0
    example_hash: str | None = None
    parent: str | None = field(default=None, compare=False)  # the version that it was made from
    note: str | None = field(default=None, compare=False)
    is_archived: bool = field(default=False, compare=False)

    @property
    def hash(self) -> str:
        own = [list(map(astuple, part)) for part in (self.criteria, self.failure_modes)]
        is_usual = not self.criteria and self.failure_modes == DEFAULT_FAILURE_MODES
        used = {name: value for name in _REQUEST_OPTIONS if (value := getattr(self, name))}
        more = [*([] if is_usual else own), *([used] if used else [])]
        return content_key(self.text, str(self.scale), *more)


class Example(NamedTuple):
    """A rated generation that a judge prompt shows to its judge, with people's scores."""

    generation_id: int
    scores: tuple[tuple[str, int], ...]  # by criterion


class Draft(NamedTuple):
    """A judge prompt with its examples in one study. It may not be saved yet."""

    prompt: JudgePrompt
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class StudySettings:
    """What a study declares. `scale` and `pass_mark` are those of its overall score."""

    locale: str = "in"
    scale: Scale = field(default_factory=Scale)
    pass_mark: float = 4
    heavy_band: HeavyBand = field(default_factory=HeavyBand)
    simulated: bool = False
    credit: str | None = None
    task: str | None = None  # what every prompt asks for, as judges and raters are told
    criteria: tuple[Criterion, ...] = ()  # the named ones, and the overall one if it is described
    failure_modes: tuple[FailureMode, ...] = DEFAULT_FAILURE_MODES
    slice_fields: tuple[SliceField, ...] = ()
    display: Display = REAL_NAMES

    def __post_init__(self) -> None:
        self.criterion(OVERALL)  # raises if its pass mark does not fit its scale
        if len(self.failure_modes) > MOST_FAILURE_MODES:
            raise VbenchError(
                f"A study can have at most {MOST_FAILURE_MODES} failure modes",
                "Check that the column holds names of failure modes, and not free text.",
            )

    @property
    def all_criteria(self) -> dict[str, Criterion]:
        """Every criterion by its name, with the overall one first."""
        found = {OVERALL: Criterion(OVERALL, self.scale, self.pass_mark)}
        found |= {one.name: one for one in self.criteria}
        found[OVERALL] = replace(found[OVERALL], scale=self.scale, pass_mark=self.pass_mark)
        return found

    def criterion(self, name: str) -> Criterion:
        """Find a criterion, whatever the case and spacing of its name."""
        known = self.all_criteria
        if (spelt := schema_name(name)) not in known:
            fix = f"Use one of: {listing(known)}."
            raise VbenchError(f"The study has no criterion {quoted(name)}", fix)
        return known[spelt]

    @property
    def mode_names(self) -> tuple[str, ...]:
        """The failure modes' names, after `none`. A mode's code is its place here."""
        return (NO_FAULT, *(mode.name for mode in self.failure_modes))

    def adding(
        self,
        criteria: Iterable[Criterion] = (),
        failure_modes: Iterable[FailureMode] = (),
        slice_fields: Iterable[SliceField] = (),
    ) -> Self:
        """Add those whose names are new. What the study already has stays as it is."""

        def joined(old: tuple[Any, ...], new: Iterable[Any], *taken: str) -> tuple[Any, ...]:
            by_name = {one.name: one for one in old}
            for one in new:
                if one.name not in taken:
                    by_name.setdefault(one.name, one)
            return tuple(by_name.values())

        return replace(
            self,
            criteria=joined(self.criteria, criteria, OVERALL),
            failure_modes=joined(self.failure_modes, failure_modes, NO_FAULT),
            slice_fields=joined(self.slice_fields, slice_fields),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyRecord:
    id: int
    name: str
    settings: StudySettings
    primary: JudgeVersion | None
    revision: str  # changes with every write, so anything derived from the study can key on it
    prices: dict[str, Any] = field(default_factory=dict, compare=False)  # from its study file

    @property
    def epoch(self) -> str:
        """The part of the revision that stays the same while results are only added."""
        return self.revision[:EPOCH_LENGTH]


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """A part of a study. Values of one field are alternatives, and all fields must match."""

    state: tuple[str, ...] = ()
    bucket: tuple[str, ...] = ()
    band: tuple[str, ...] = ()
    language: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    others: tuple[tuple[str, tuple[str, ...]], ...] = ()  # any further slice fields, by name

    @classmethod
    def of(cls, given: Mapping[str, str | Iterable[str]]) -> Self:
        """Make filters from one value, or several, for each field."""
        found = {name: (v,) if isinstance(v, str) else tuple(v) for name, v in given.items()}
        usual = {name: found.pop(name) for name in FILTER_FIELDS if name in found}
        return cls(**usual, others=tuple(sorted(pair for pair in found.items() if pair[1])))

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Take the filters from a command's or a function's arguments, and ignore the rest.

        `where` is a mapping, or a list of FIELD=VALUE. `state` and the others are its short forms.
        """
        where = arguments.get("where") or {}
        if isinstance(where, Mapping):
            pairs = list(where.items())
        else:
            pairs = list(map(_field_and_value, as_list(where)))
        found: dict[str, list[str]] = {}
        for name, given in [*((name, arguments.get(name)) for name in FILTER_FIELDS), *pairs]:
            if given is not None:
                found.setdefault(schema_name(name), []).extend(map(str, as_list(given)))
        return cls.of(found)

    def as_arguments(self) -> dict[str, Any]:
        """Give what `from_arguments` takes to make these filters again."""
        found = {name: sorted(values) for name, values in self.active().items()}
        where = {name: found.pop(name) for name, _ in self.others}
        return found | ({"where": where} if where else {})

    def active(self) -> dict[str, tuple[str, ...]]:
        usual = {name: values for name in FILTER_FIELDS if (values := getattr(self, name))}
        return usual | dict(self.others)

    def __str__(self) -> str:
        parts = [f"{name}={','.join(sorted(values))}" for name, values in self.active().items()]
        return ";".join(parts) or "all"


def _field_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise VbenchError(f"{quoted(text)} is not FIELD=VALUE", "Write it as in --where app=sms.")
    return name, value.strip()
