"""An LLM judge: its model, judge prompt and name in a study, and the requests that it is sent."""

from dataclasses import dataclass, field, replace
from typing import Self

from vbench.analysis.data import StudyData
from vbench.domain.config import PROVIDER_SETTINGS, Config
from vbench.domain.errors import VbenchError
from vbench.domain.keys import content_key
from vbench.domain.records import Context
from vbench.domain.study import Draft, JudgePrompt, JudgeVersion
from vbench.domain.vocabulary import MAX_REASONING
from vbench.llm import settings
from vbench.llm.client import Request
from vbench.llm.providers import Model
from vbench.pipeline.judging import protocol, replies
from vbench.pipeline.judging.examples import ShownExamples, missing_note
from vbench.pipeline.simulation import models as simulated
from vbench.pipeline.study_models import study_model
from vbench.store.database import Connection
from vbench.store.results import verdicts
from vbench.text.tokens import rough_tokens

_TYPICAL_VERDICT_TOKENS = 110
_TYPICAL_PROSE_TOKENS = 220
_TOKENS_A_CRITERION = 10
_CHARACTERS_A_TOKEN = 3  # of English reasoning, with room to spare
# vbench chose these settings, so a judge may go without them.
_WITHOUT = {
    "temperature": "does not take temperature 0, so it runs at its default and scores may vary",
    "response_format": "does not take a JSON schema, so it is asked for JSON in words",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class LlmJudge:
    model: Model
    name: str  # the model's, with what tells it from the study's other judges of that model
    prompt: JudgePrompt
    examples: ShownExamples = field(default_factory=ShownExamples)
    again: bool = False  # a second opinion from the same judge, past the cache
    refused: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)

    @property
    def version(self) -> JudgeVersion:
        version = JudgeVersion(self.name, self.prompt.name)
        return version.again if self.again else version

    @property
    def first(self) -> Self:
        """The judge that gave the first opinion."""
        return replace(self, again=False)

    @property
    def frozen_config(self) -> Config:
        """The settings that make it this judge. At another token limit it is still the same one."""
        return _frozen(self.model.config.without(self.model.ignored))

    @property
    def frame_tokens(self) -> int:
        """A rough count of the tokens that it is sent beside the prompt and output."""
        return input_tokens(self.request(protocol.JudgeCase.of("", "", Context())))

    @property
    def likely_output_tokens(self) -> float:
        prompt, typical = self.prompt, _TYPICAL_VERDICT_TOKENS
        if prompt.score_form or (prompt.reasoning_limit or 0) > MAX_REASONING:
            typical = _TYPICAL_PROSE_TOKENS
        typical += _TOKENS_A_CRITERION * len(prompt.criteria)
        return settings.likely_output_tokens(self.model, typical)

    def reread(self, connection: Connection) -> Self:
        """Give the judge with its examples as they are now, since one may have been erased."""
        if not self.examples.chosen:
            return self
        return replace(self, examples=ShownExamples.read(connection, self.examples.chosen))

    def request(self, case: protocol.JudgeCase) -> Request:
        return {
            "model": self.model.name,
            "messages": protocol.messages(self.prompt, case, self.examples.text),
            **self.model.config.request_settings,
            **_schema(self.prompt, self.model),
        }

    def key(self, request: Request, sample: int) -> str:
        return content_key(request, self.model.endpoint, sample, *(["again"] if self.again else []))

    def key_and_request(
        self, case: verdicts.StoredCase, sample: int, earlier_key: str | None
    ) -> tuple[str, Request]:
        """Build the request to judge a generation.

        A key is of scrubbed text, so text that gives the `earlier_key` needs no second scrubbing.
        """
        prompt, answer, context = case
        if earlier_key:
            as_it_is = replace(context, is_public=True)
            request = self.request(protocol.JudgeCase.of(prompt, answer, as_it_is))
            if self.key(request, sample) == earlier_key:
                return earlier_key, request
        request = self.request(protocol.JudgeCase.of(prompt, answer, context))
        return self.key(request, sample), request


def _schema(prompt: JudgePrompt, model: Model) -> Request:
    if prompt.score_form:
        return {}
    return {"response_format": replies.response_format(prompt, model.is_local)}


def input_tokens(request: Request) -> int:
    return sum(rough_tokens(message["content"]) for message in request["messages"])


def going_without(model: Model, setting: str, reason: str) -> str:
    """Word the warning that a judge runs without a setting, or raise if the user gave it."""
    if setting not in _WITHOUT:
        raise settings.refusal(model, setting, reason)
    return f"{model.name} {_WITHOUT[setting]}."


def _model(data: StudyData, config: Config) -> Model:
    is_fictional = data.study.settings.simulated and config.model.startswith("sim-")
    if is_fictional and config.model != simulated.JUDGE:
        raise VbenchError(
            f"{config.model} is a fictional judge and cannot be called",
            f"Name a real model, such as openai/gpt-5.4-mini, the simulated {simulated.JUDGE}, or "
            "the rules judge.",
        )
    return study_model(data.store, data.study, config, {simulated.JUDGE: simulated.judge})


def find_judge(data: StudyData, config: Config, draft: Draft, *, again: bool = False) -> LlmJudge:
    model, prompt = _model(data, replace(config, temperature=0)), draft.prompt
    ids, missing = data.version_ids, missing_note(data, draft)
    with data.store.reading() as connection:
        examples = ShownExamples.read(connection, draft.examples)
        stored = {
            version: other
            for version, other in data.judge_configs.items()
            if not version.is_again and verdicts.has_any(connection, ids[version])
        }
        alike = [version for version, other in stored.items() if other.model == config.model]
        own = [v for v in alike if v.prompt == prompt.name and stored[v] == _frozen(config)]
        used = {}
        for version in own or alike:
            limit = verdicts.newest_limit(connection, ids[version])
            earlier = replace(stored[version], temperature=0, max_tokens=limit)
            used[earlier] = verdicts.count(connection, ids[version])
    model, note = settings.with_limit(model, used)
    needed = (prompt.reasoning_limit or 0) // _CHARACTERS_A_TOKEN
    if config.max_tokens is None and needed > (model.config.max_tokens or 0):
        model = replace(model, config=replace(model.config, max_tokens=needed))
        note = f"{model.name} gets a limit of {needed:,} tokens, to have room for its reasoning."
    refused = settings.refused_settings(model, **_schema(prompt, model))
    notes = [going_without(model, name, reason) for name, reason in refused.items()]
    model = replace(model, ignored=settings.ignored_settings(model, refused))
    return LlmJudge(
        model=model,
        name=_name(_frozen(model.config.without(model.ignored)), stored),
        prompt=prompt,
        examples=examples,
        again=again,
        refused=frozenset(refused),
        notes=[*filter(None, [missing, note, settings.ignored_note(model)]), *notes],
    )


def _frozen(config: Config) -> Config:
    return replace(config, temperature=None, max_tokens=None)


def _name(config: Config, stored: dict[JudgeVersion, Config]) -> str:
    """Name a judge after its model and, if the study has another of that model, its settings."""
    names = {other: version.judge for version, other in stored.items()}
    return names.get(config) or config.name(list(names), by=PROVIDER_SETTINGS)


def earlier_version(data: StudyData, judge: LlmJudge) -> JudgeVersion | None:
    """Find the version to set a new one beside: its parent, or else the study's usual one."""
    others = [one for one in data.versions if one != judge.version]
    parents = [one for one in others if one.prompt == judge.prompt.parent]
    likely = [one for one in (*parents, *others[::-1]) if one.judge == judge.name]
    usual = [one for one in others if one == data.default_judge]
    return next(iter([*likely, *parents, *usual]), None)
