"""Which pairs a run of `judge --pairwise` takes, and what they will cost."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from vbench.analysis.battles import battles
from vbench.analysis.data import StudyData, load_study, on_criterion
from vbench.analysis.name_lookup import resolve_filters
from vbench.analysis.view import View
from vbench.domain.config import Config
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.prices import TokenPrice
from vbench.domain.schema import OVERALL
from vbench.domain.study import Draft, Filters, JudgePrompt
from vbench.llm.providers import Model
from vbench.pipeline.engine.plan import (
    AdaptivePlan,
    CallPlan,
    Task,
    estimate_in_words,
    likely_cost,
    most_cost,
    tokens_of,
    with_counts,
)
from vbench.pipeline.engine.progress import Progress
from vbench.pipeline.judging import fit, library
from vbench.pipeline.judging.code_judge import SHIPPED
from vbench.pipeline.judging.llm_judge import LlmJudge, find_judge
from vbench.pipeline.judging.pairwise import pairs
from vbench.pipeline.judging.pairwise.calls import Battle, BattleCalls
from vbench.pipeline.judging.plan import JudgingOrder
from vbench.pipeline.study_locale import in_its_locale
from vbench.stats.bradley_terry import win_matrix
from vbench.stats.clusters import Floats, Ints
from vbench.stats.pair_design import next_pairs
from vbench.store import studies
from vbench.store.engine import calls
from vbench.store.results import verdicts
from vbench.text.labels import counted, money

CHOICES = ALL_PAIRS, BASELINE, NARROW = ("all", "baseline", "narrow")
_PLANNED_AT_ONCE = 250  # pairs
_BATCHES = 5  # in which narrowing pairs are chosen, each by the results so far


@dataclass(frozen=True, slots=True, kw_only=True)
class PairwiseOrder:
    judging: JudgingOrder  # its `limit` counts pairs, and `rated_only` takes those with votes
    choice: str = ALL_PAIRS
    baseline: str | None = None
    budget: float | None = None


@dataclass(kw_only=True)
class PairPlan(BattleCalls):
    """Some pairs, each in both orders."""

    done: int = 0  # battles
    unaffordable: int = 0  # pairs

    def summary(self) -> str:
        counts = {
            "Battles already judged": self.done,
            **self.savings(),
            "Pairs left out to keep within the budget": self.unaffordable,
        }
        chosen = {
            frozenset(self.battles[t.row_id][:2]) for one in self.every_task for t in one.targets
        }
        work = f"{counted(len(chosen), 'pair')} to judge in both orders with {self.judge.version}"
        return with_counts(f"{work}: {self.calls_and_cost()}.", counts)


@dataclass(kw_only=True)
class NarrowingPlan(AdaptivePlan):
    """Pairs that are chosen a batch at a time, by the preferences so far."""

    verb = "Judged"
    noun = "battle"

    view: View
    open_pairs: pd.DataFrame
    sample: PairPlan  # as many pairs, taken evenly, from which the cost is estimated
    count: int  # of pairs

    @property
    def total(self) -> int:
        return 2 * self.count

    @property
    def models(self) -> list[Model]:
        return [self.sample.judge.model] if self.count else []

    def summary(self) -> str:
        tokens = tokens_of(self.sample.every_task)
        return (
            f"{counted(self.count, 'pair')}, chosen as the run goes to narrow the ranking, to "
            f"judge in both orders with {self.sample.judge.version}: at most "
            f"{counted(self.total, 'call')}, {estimate_in_words(tokens)}."
        )

    def carry_out(self, progress: Progress, make_calls: Callable[[CallPlan], None]) -> None:
        left, view, judge = self.open_pairs, self.view, self.sample.judge
        for batch in np.array_split(np.arange(self.count), _BATCHES):
            wanted = next_pairs(self._wins(), _by_models(view, left), len(batch))
            turn = left.groupby(["model_a", "model_b"]).cumcount()
            is_chosen = turn < wanted[left["model_a"], left["model_b"]]
            make_calls(_plan(view, judge, left[is_chosen], budget=None))
            left = left[~is_chosen]
        progress.total = progress.settled  # less, if a pair had one order already

    def _wins(self) -> Floats:
        """Count the wins so far. A pair's two orders are one game, since they are much alike."""
        view, version = self.view, self.sample.judge.version
        data = load_study(self.store, self.study.name, view.criterion.name)
        found = battles(replace(view, data=data), version).dropna(subset="judge")
        places = pd.Index(view.data.cells.models).get_indexer(pd.Index(data.cells.models))
        a, b = (places[found[name].to_numpy()] for name in ("model_a", "model_b"))
        kept, size = (a >= 0) & (b >= 0), len(view.data.cells.models)
        return win_matrix(a[kept], b[kept], found["judge"].to_numpy()[kept], size) / 2


def _by_models(view: View, chosen: pd.DataFrame) -> Ints:
    size = len(view.data.cells.models)
    places = chosen["model_a"].to_numpy() * size + chosen["model_b"].to_numpy()
    return np.bincount(places, minlength=size**2).reshape(size, size)


def _judged(view: View, judge: LlmJudge) -> set[tuple[int, int]]:
    found = battles(view, judge.version).dropna(subset="judge")
    return set(zip(found["row"].tolist(), found["row_b"].tolist(), strict=True))


def _plan(
    view: View, judge: LlmJudge, chosen: pd.DataFrame, budget: float | None, rejudge: bool = False
) -> PairPlan:
    """Plan the battles of these pairs, in their order, until the budget would not cover another."""
    data, judged = view.data, set() if rejudge else _judged(view, judge)
    plan = PairPlan(
        store=data.store,
        study=data.study,
        title=f"Judging pairs with {judge.version}",
        judge=judge,
        criterion=view.criterion,
    )
    ids, models = data.generations.index.tolist(), data.generations["model"].array
    both = [[(a, b), (b, a)] for a, b in chosen[["row", "row_b"]].to_numpy().tolist()]
    missing = list(filter(None, ([one for one in two if one not in judged] for two in both)))
    plan.done = 2 * len(both) - sum(map(len, missing))

    def by_pair() -> Iterator[tuple[list[Task], float]]:
        """Yield each pair's tasks, with the likely cost of those that the cache lacks."""
        for start in range(0, len(missing), _PLANNED_AT_ONCE):
            batch = missing[start : start + _PLANNED_AT_ONCE]
            new = (Battle(ids[a], ids[b], str(models[a])) for two in batch for a, b in two)
            found: dict[frozenset[int], list[Task]] = {}
            for task in (made := plan.tasks_for(connection, new)):
                found.setdefault(frozenset(plan.battles[task.targets[0].row_id][:2]), []).append(
                    task
                )
            cached = calls.answered(connection, [task.key for task in made])
            for own in found.values():
                yield own, likely_cost(tokens_of([one for one in own if one.key not in cached]))

    tasks: list[Task] = []
    with data.store.reading() as connection:
        cost, price = 0.0, judge.model.price
        for taken, (own, more) in enumerate(by_pair()):
            if budget is not None and isinstance(price, TokenPrice):
                if not tasks:  # what the engine must set aside before the last call
                    cost = sum(
                        most_cost(price, one) for one in plan.requests(connection, own).values()
                    )
                if more and cost + more > budget:
                    plan.unaffordable = len(missing) - taken
                    if not tasks:
                        cause = f"A budget of {money(budget)} does not cover one pair"
                        raise VbenchError(cause, f"Give at least {money((cost + more) * 1.01)}.")
                    break
            tasks += own
            cost += more
        plan.take(connection, tasks)
    plan.warnings = judge.notes + judge.model.warnings() if plan.tasks else []
    return plan


def _prompt(data: StudyData, name: str | None) -> JudgePrompt:
    prompt = library.get_prompt(data.store, name or library.USUAL_PAIRWISE)
    has_layout = prompt.has_placeholders or prompt.score_form or prompt.example_count
    if not prompt.is_pairwise and (has_layout or len(prompt.criteria) > 1):
        raise VbenchError(
            f"The instructions version {quoted(prompt.name)} is laid out for scoring one output",
            f"Use {library.USUAL_PAIRWISE}, or save one with `vbench prompts save --pairwise`.",
        )
    fit.require_fields(prompt, data.study)
    return prompt


def _judge(data: StudyData, order: JudgingOrder) -> LlmJudge:
    if not isinstance(order.judge, str) or order.judge.casefold() in SHIPPED:
        raise VbenchError("Only an LLM can judge pairs", "Name a model as the judge.")
    config = Config(order.judge, max_tokens=order.max_tokens, **order.provider)
    judge = find_judge(data, config, Draft(_prompt(data, order.prompt)))
    with data.store.reading() as connection:
        stored = studies.find_version(connection, data.study.id, judge.version)
        if (
            stored
            and stored.prompt_hash != judge.prompt.hash
            and verdicts.has_any(connection, stored.id)
        ):
            raise VbenchError(
                f"The results of {judge.version} were imported, and may come from other "
                "instructions",
                f"Save a copy under a new name, with `vbench prompts save NAME --parent "
                f"{judge.prompt.name}`, and judge with that.",
            )
    return judge


def _baseline(view: View, order: PairwiseOrder) -> int | None:
    if order.choice not in CHOICES:
        fix = f"Use one of: {listing(CHOICES)}."
        raise VbenchError(f"{quoted(order.choice)} is not a choice of pairs", fix)
    if (order.choice == BASELINE) != (order.baseline is not None):
        raise VbenchError(
            "--pairs baseline and --baseline MODEL go together", "Give both, or neither."
        )
    if order.baseline is None:
        return None
    names = resolve_filters(view.data, Filters(model=(order.baseline,))).model
    if len(names) > 1:
        raise VbenchError(
            f"{quoted(order.baseline)} has several settings", f"Name one: {listing(names)}."
        )
    return list(view.data.cells.models).index(names[0])


def _candidates(view: View, order: PairwiseOrder) -> pd.DataFrame:
    ids = view.data.generations.index[view.rows]
    with view.data.store.reading() as connection:
        rows = view.rows[ids.isin(verdicts.with_text(connection, ids.tolist(), needs_prompt=True))]
    listed = pairs.voted_pairs if order.judging.rated_only else pairs.every_pair
    if (found := listed(view, rows, _baseline(view, order))).empty:
        if order.judging.rated_only:
            cause, fix = (
                "No battle here has a vote and text",
                "Import votes, or leave out --rated-only.",
            )
        else:
            cause = "No prompt here has the outputs of two models, with their text"
            fix = "Widen the filters, or generate or import another model's outputs."
        raise VbenchError(cause, fix)
    return found


@in_its_locale
def plan_pairs(data: StudyData, order: PairwiseOrder) -> PairPlan | NarrowingPlan:
    judging = order.judging
    judge = _judge(data, judging)
    own = next((one.name for one in judge.prompt.criteria), OVERALL)
    criterion = data.study.settings.criterion(judging.criterion or own)
    view = View(on_criterion(data, criterion.name), judging.filters, None)
    view.refuse_hand_picked("A ranking")
    found = _candidates(view, order)
    if order.choice != NARROW:
        return _plan(view, judge, found.iloc[: judging.limit], order.budget, judging.rejudge)
    if not (
        judging.limit or (order.budget is not None and isinstance(judge.model.price, TokenPrice))
    ):
        cause = "Narrowing needs to know how many pairs it may take"
        raise VbenchError(cause, "Give a number (--limit), or a budget for a model with a price.")
    judged = _judged(view, judge)
    rows = found[["row", "row_b"]].to_numpy().tolist()
    found = found[[not {(a, b), (b, a)} <= judged for a, b in rows]]
    sample = _plan(view, judge, found.iloc[: judging.limit], order.budget)
    return NarrowingPlan(
        store=data.store,
        study=data.study,
        title=sample.title,
        warnings=sample.warnings,
        view=view,
        open_pairs=found,
        sample=sample,
        count=len(found.iloc[: judging.limit]) - sample.unaffordable,
    )
