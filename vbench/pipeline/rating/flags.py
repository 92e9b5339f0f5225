"""From the flags of `sample`, as the command or a function got them, to a round."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.name_lookup import resolve_filters, resolve_judge
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.arguments import as_list
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.study import Filters
from vbench.pipeline.rating import battle_rounds, questions, rounds, targeting
from vbench.pipeline.rating.battle_rounds import BattleProposal
from vbench.pipeline.rating.rounds import RoundRequest
from vbench.pipeline.rating.targeting import Forecast

AnyProposal = rounds.Proposal | targeting.TargetedProposal | BattleProposal
_FURTHER = "For a further round, give --ratings or --budget."


@dataclass(frozen=True, eq=False)
class SampleOrder:
    """What `sample` was asked for. It has a forecast if it is to settle a question."""

    data: StudyData
    request: RoundRequest
    forecast: Forecast | None
    dry_run: bool
    battles: BattleProposal | None = None

    def preface(self) -> list[str]:
        """Say how many ratings the question needs, how it stands, and how it is drawn for."""
        if self.forecast is None:
            return []
        question = self.forecast.question
        return [self.forecast.summary(self.request), question.standing, question.method]

    def carry_out(self) -> AnyProposal | None:
        """Plan the round and, unless this is a dry run, draw it. None if there is none to plan."""
        data, request, forecast = self.data, self.request, self.forecast
        if self.battles:
            if not (self.battles.frame.is_first or request.has_budget or self.dry_run):
                raise VbenchError("This study has its sample of battles already", _FURTHER)
            if not self.dry_run:
                battle_rounds.draw(self.battles)
            return self.battles
        if forecast is not None:
            if self.dry_run and not (request.has_budget or forecast.is_affordable):
                return None
            targeted = targeting.propose(forecast, request)
            if not self.dry_run:
                targeted.draw()
            return targeted
        if data.design.rounds and not request.has_budget and not self.dry_run:
            named = [data.study.settings.criterion(name).name for name in request.criteria]
            if not rounds.never_drawn(data, named or rounds.usual_criteria(data)):
                raise VbenchError("This study has its sample already", _FURTHER)
        proposal = rounds.propose(data, request)
        if not self.dry_run:
            rounds.draw(proposal)
        return proposal

    def outcome(self, proposal: AnyProposal | None) -> str:
        done = "Nothing was drawn." if self.dry_run else "It is drawn."
        if self.battles:
            return f"{self.battles.summary()} {self.battles.source()} {done}"
        return f"{proposal.summary()} {done}" if proposal else done


def read_order(data: StudyData, flags: Mapping[str, Any]) -> SampleOrder:
    compare, share, twice = (
        list(map(str, as_list(flags["compare"]))),
        flags["share"],
        flags["twice"],
    )
    is_targeted = bool(compare or flags["trust"])
    if isinstance(share, Mapping):
        share = [f"{bucket}={part}" for bucket, part in share.items()]
    usual_twice = 0 if is_targeted else defaults.RATED_TWICE
    request = RoundRequest(
        ratings=flags["ratings"],
        budget=flags["budget"],
        price=flags["price"],
        shares=rounds.parse_shares(as_list(share)),
        twice=usual_twice if twice is None else twice,
        seed=flags["seed"],
        criteria=as_list(flags["criterion"]),
        filters=resolve_filters(data, Filters.from_arguments(flags)),
    )
    rounds.check_terms(request)
    if flags["threshold"] is not None and not flags["trust"]:
        raise VbenchError("--threshold goes with --trust", "Add --trust, or leave it out.")
    if flags["pairwise"]:
        if is_targeted or request.shares:
            cause = "--compare, --trust and --share are for a round of scores"
            raise VbenchError(cause, "Leave them out, and narrow the battles with filters.")
        battles = battle_rounds.propose(data, request, flags["judge"], flags["prompt"])
        return SampleOrder(data, request, None, flags["dry_run"], battles)
    if (flags["judge"] or flags["prompt"]) and not is_targeted:
        fix = "Add --trust, --compare or --pairwise, or leave them out."
        raise VbenchError("--judge and --prompt are for a round that settles a question", fix)
    if not is_targeted:
        return SampleOrder(data, request, None, flags["dry_run"])
    if request.criteria:
        data = on_criterion(data, request.criteria[0])
    threshold = defaults.TRUST_THRESHOLD if flags["threshold"] is None else flags["threshold"]
    judge = resolve_judge(data, flags["judge"], flags["prompt"])
    view = View(data, request.filters, judge, request.seed, threshold)
    if compare and flags["trust"]:
        raise VbenchError("A round settles one question", "Give --compare or --trust, not both.")
    if not view.by_model:
        raise VbenchError("There is no generation to draw", "Widen the filters, or add some.")
    question = _comparing(view, compare) if compare else questions.about_trust(view)
    return SampleOrder(data, request, Forecast(question, request.criteria), flags["dry_run"])


def _comparing(view: View, names: list[str]) -> questions.Question:
    data = view.data
    versions = {str(version): version for version in data.versions}
    known = f"The models are {listing(data.models)}."
    known = f"The judge versions are {listing(versions)}. {known}" if versions else known
    if len(names) != 2:
        raise VbenchError("A comparison takes two judge versions or two models", known)
    if all(name in versions for name in names):
        return questions.about_versions(view, versions[names[0]], versions[names[1]])
    if all(name in data.models for name in names):
        return questions.about_models(view, *names)
    for name in names:
        if name not in versions and name not in data.models:
            raise VbenchError(f"There is no judge version or model {quoted(name)}", known)
    raise VbenchError("A judge version cannot be compared with a model", known)
