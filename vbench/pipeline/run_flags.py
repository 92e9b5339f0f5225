"""From the flags of `generate`, `judge` and `improve`, as a user gave them, to a plan."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from vbench.analysis.data import StudyData, load_study
from vbench.analysis.name_lookup import resolve_filters
from vbench.domain import defaults
from vbench.domain.arguments import as_list
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.study import Filters
from vbench.pipeline import generating
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.plan import Plan
from vbench.pipeline.improving.plan import SearchOrder, SearchPlan, plan_search
from vbench.pipeline.judging import library
from vbench.pipeline.judging.drafts import DraftOrder, draft_of
from vbench.pipeline.judging.pairwise.plan import ALL_PAIRS, BASELINE, PairwiseOrder, plan_pairs
from vbench.pipeline.judging.plan import JudgingOrder, plan_judging
from vbench.pipeline.judging.spoilt import plan_spoilt
from vbench.pipeline.judging.trial import plan_trial
from vbench.pipeline.model_options import ProviderSettings, parse_params, provider_settings
from vbench.store.database import Store
from vbench.text.labels import with_and


def _as_params(value: Any) -> Any:
    return value if isinstance(value, Mapping) else parse_params(list(map(str, as_list(value))))


def _as_temperatures(value: Any) -> list[float]:
    return generating.parse_temperatures(list(map(str, as_list(value))))


class _RunFlags(BaseModel):
    max_tokens: int | None = Field(None, ge=1, le=defaults.MOST_TOKENS)
    reasoning_effort: str | None = None
    param: Annotated[dict[str, Any], BeforeValidator(_as_params)] = {}
    api_base: str | None = None
    api_key_env: str | None = None
    concurrency: int = Field(defaults.CONCURRENCY, ge=1, le=defaults.MOST_CONCURRENCY)
    budget: float | None = None
    timeout: float | None = None

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        """Check the flags that it knows, and ignore the rest. None stands for the default."""
        try:
            return cls.model_validate({k: v for k, v in flags.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            cause = f"{name} cannot be {quoted(flags.get(str(name)))}"
            raise VbenchError(cause, f"{problem['msg']}.") from error

    @property
    def provider(self) -> ProviderSettings:
        return provider_settings(self.reasoning_effort, self.param, self.api_base, self.api_key_env)

    @property
    def limits(self) -> Limits:
        return Limits(self.concurrency, self.budget, self.timeout)


class _GenerateFlags(_RunFlags):
    model: Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]
    samples: int = Field(1, ge=1, le=defaults.MOST_SAMPLES)
    temperature: Annotated[list[float], BeforeValidator(_as_temperatures)] = []
    system_prompt: str | None = None


class _JudgeFlags(_RunFlags):
    prompt: str | None = None
    criterion: str | None = None
    rated_only: bool = False
    stability: bool = False
    rejudge: bool = False
    spoilt: bool = False
    limit: int | None = Field(None, ge=1)
    draft: str | None = None  # its text
    pairwise: bool = False
    pairs: str | None = None
    baseline: str | None = None


class _ImproveFlags(_RunFlags):
    judge: str
    prompt: str
    save: str
    writer: str | None = None
    criterion: str | None = None
    rounds: int = Field(defaults.SEARCH_ROUNDS, ge=1, le=defaults.MOST_SEARCH_ROUNDS)
    limit: int = Field(defaults.SEARCH_CASES, ge=defaults.LEAST_SEARCH_CASES)
    seed: int = Field(0, ge=0, lt=2**32)


def config_and_limits(model: object, flags: Mapping[str, Any]) -> tuple[Config, Limits]:
    """Read an auxiliary model's name and settings, from flags as for `plan_generate`."""
    if not (isinstance(model, str) and model.strip()):
        fix = "Give a model's name, such as openai/gpt-5.4-mini."
        raise VbenchError(f"{quoted(model)} is not a model", fix)
    given = _RunFlags.of(flags)
    return Config(model.strip(), max_tokens=given.max_tokens, **given.provider), given.limits


def _filters(data: StudyData, flags: Mapping[str, Any]) -> Filters:
    return resolve_filters(data, Filters.from_arguments(flags))


def plan_generate(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[Plan, Limits]:
    """Plan `vbench generate`. `flags` are by their Python names, and any others are ignored.

    `model` and `temperature` may be one or several, and `param` a mapping or NAME=VALUE texts.
    """
    given, data = _GenerateFlags.of(flags), load_study(store, study)
    configs = generating.configs_of(
        given.model, given.temperature, given.max_tokens, given.system_prompt, given.provider
    )
    filters = _filters(data, {**flags, "model": None})  # which here names whom to ask
    order = generating.GenerationOrder(configs=configs, samples=given.samples, filters=filters)
    limits = given.limits
    return generating.plan_generation(data, order), limits


def plan_judge(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[Plan, Limits]:
    """Plan `vbench judge`, from flags as for `plan_generate`. `judge` may be a function."""
    given, data, judge = _JudgeFlags.of(flags), load_study(store, study), flags.get("judge")
    if not (isinstance(judge, str) or callable(judge)):
        fix = "Give a model's name, rules, chrf or a function."
        raise VbenchError(f"{quoted(judge)} is not a judge", fix)
    order = JudgingOrder(
        judge=judge,
        prompt=given.prompt,
        criterion=given.criterion,
        filters=_filters(data, flags),
        rated_only=given.rated_only,
        stability=given.stability,
        rejudge=given.rejudge,
        limit=given.limit,
        max_tokens=given.max_tokens,
        provider=given.provider,
    )
    limits = given.limits
    runs = {
        "--stability": given.stability,
        "--spoilt": given.spoilt,
        "--draft": given.draft is not None,
        "--pairwise": given.pairwise,
    }
    if len(asked := [flag for flag, is_given in runs.items() if is_given]) > 1:
        raise VbenchError(f"{with_and(asked)} are runs of their own", "Give one at a time.")
    if given.pairwise:
        choice = given.pairs or (BASELINE if given.baseline else ALL_PAIRS)
        pairs = PairwiseOrder(
            judging=order, choice=choice, baseline=given.baseline, budget=limits.budget
        )
        return plan_pairs(data, pairs), limits
    if given.pairs or given.baseline:
        raise VbenchError("--pairs and --baseline choose battles", "Give --pairwise too.")
    if given.spoilt or given.draft is not None:
        return _plan_without_verdicts(data, order, given), limits
    return plan_judging(data, order), limits


def _plan_without_verdicts(data: StudyData, order: JudgingOrder, given: _JudgeFlags) -> Plan:
    """Plan a test on spoilt outputs, or a trial of a draft."""
    if given.spoilt:
        return plan_spoilt(data, order)
    name = library.next_name(library.all_prompts(data.store))
    typed = draft_of(data.store, data, DraftOrder(name=name, text=given.draft, parent=order.prompt))
    prompt, notes = library.checked(data.store, typed.prompt, data.study)
    plan = plan_trial(data, replace(order, draft=typed._replace(prompt=prompt)), None)
    plan.warnings += notes
    return plan


def plan_improve(store: Store, study: str, flags: Mapping[str, Any]) -> tuple[SearchPlan, Limits]:
    """Plan `vbench improve`, from flags as for `plan_generate`."""
    given, data = _ImproveFlags.of(flags), load_study(store, study)
    judging = JudgingOrder(
        judge=given.judge,
        prompt=given.prompt,
        criterion=given.criterion,
        filters=_filters(data, flags),
        max_tokens=given.max_tokens,
        provider=given.provider,
    )
    own = {
        name.removeprefix("writer_"): flags[name] for name in flags if name.startswith("writer_")
    }
    writer, _ = config_and_limits(given.writer or given.judge, own)
    order = SearchOrder(
        judging=judging,
        writer=writer,
        save=given.save.strip(),
        rounds=given.rounds,
        limit=given.limit,
        seed=given.seed,
        budget=given.limits.budget,
    )
    return plan_search(data, order), given.limits
