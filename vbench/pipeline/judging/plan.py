"""What a judging run would do and cost."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from vbench.analysis.cases import working
from vbench.analysis.cases.browsing import clusters, is_held_out
from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.view import View
from vbench.domain.config import Config
from vbench.domain.defaults import STABILITY_ITEMS
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.schema import OVERALL, schema_name
from vbench.domain.study import Draft, Filters, JudgeVersion
from vbench.pipeline.engine.plan import Target, Task, row_ids
from vbench.pipeline.judging import fit, library, placeholders, protocol
from vbench.pipeline.judging.by_code import LABELS, CodePlan
from vbench.pipeline.judging.by_llm import LlmPlan, Sample
from vbench.pipeline.judging.code_judge import SHIPPED, CodeJudge
from vbench.pipeline.judging.examples import saved_draft
from vbench.pipeline.judging.function_judge import Function, function_judge
from vbench.pipeline.judging.llm_judge import LlmJudge, find_judge, input_tokens
from vbench.pipeline.model_options import ProviderSettings
from vbench.pipeline.study_locale import in_its_locale
from vbench.stats.clusters import Ints
from vbench.store import studies
from vbench.store.database import Connection
from vbench.store.results import verdicts
from vbench.text.labels import counted

JudgingPlan = LlmPlan | CodePlan
_TEXTS_AT_ONCE = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgingOrder:
    """What the user asked to have judged. `filters` are in the study's own spelling."""

    judge: str | Function  # a model, `rules`, `chrf`, or a Python function
    prompt: str | None  # of a function, its version
    criterion: str | None = None  # that code scores, or that a judge prompt must score
    filters: Filters = field(default_factory=Filters)
    rated_only: bool = False
    max_tokens: int | None = None  # without one, it keeps its own or gets one that suits it
    provider: ProviderSettings = field(default_factory=dict)
    stability: bool = False  # judge some of what it has judged once more
    rejudge: bool = False  # supersede the verdicts that did not come from today's request
    limit: int | None = None  # only so many, drawn at random, with rated working ones first
    among: tuple[int, ...] | None = None  # only the generations with these ids
    draft: Draft | None = None  # in place of `prompt`, for a trial


@in_its_locale
def plan_judging(data: StudyData, order: JudgingOrder) -> JudgingPlan:
    judge = llm_judge(data, order) or _code_judge(data, order)
    chosen = _chosen(data, order)
    scored = judge.prompt if isinstance(judge, LlmJudge) else None
    criterion = fit.scored_criterion(data, scored, order.criterion) if scored else None
    with data.store.reading() as connection:
        is_llm = isinstance(judge, LlmJudge)
        if isinstance(judge, LlmJudge) and order.stability:
            chosen = _to_judge_again(connection, data, judge, chosen)
        ids = verdicts.with_text(connection, chosen.index.tolist(), needs_prompt=is_llm)
        readable = chosen[chosen.index.isin(ids)]
        if readable.empty:
            raise VbenchError(
                f"The study {quoted(data.study.name)} has scores but no text for these generations",
                "Import their prompt and output columns first.",
            )
        without_text = len(chosen) - len(readable)
        if order.limit:
            readable = _limited(on_criterion(data, criterion or order.criterion), readable, order)
            without_text = 0
        plan = (
            _by_llm(connection, data, judge, readable, order.rejudge)
            if isinstance(judge, LlmJudge)
            else _by_code(connection, data, judge, readable, order.rejudge)
        )
    plan.without_text = without_text
    if isinstance(plan, LlmPlan) and criterion and order.limit and not order.stability:
        plan.sample = Sample(readable.index.drop(plan.own_examples).tolist(), criterion)
    if isinstance(judge, LlmJudge) and plan.total and not order.stability:
        plan.warnings += fit.fit_notes(judge.prompt, data.study, order.criterion)
    return plan


def llm_judge(data: StudyData, order: JudgingOrder) -> LlmJudge | None:
    """Find the LLM judge that an order names. It is None for a judge that is code."""
    if not isinstance(order.judge, str) or order.judge.casefold() in SHIPPED:
        if order.stability:
            raise VbenchError("Code always gives the same score", "Check an LLM judge.")
        return None
    if order.draft:
        draft = order.draft
    elif order.prompt is None:
        cause = "An LLM judge needs instructions"
        raise VbenchError(
            cause, 'Name a version, such as --prompt v1, or prompt = "v1" in a study file.'
        )
    else:
        draft = saved_draft(data, library.get_prompt(data.store, order.prompt))
    fit.require_fit(draft.prompt, data.study, order.criterion)
    config = Config(order.judge, max_tokens=order.max_tokens, **order.provider)
    return find_judge(data, config, draft, again=order.stability)


@in_its_locale
def judge_and_view(data: StudyData, order: JudgingOrder, seed: int = 0) -> tuple[LlmJudge, View]:
    """Find an order's judge, which must be an LLM, and the study on a criterion that it scores."""
    if not (judge := llm_judge(data, order)):
        fix = "Name a model as the judge, such as openai/gpt-5.4-mini."
        raise VbenchError("A judge that is code has no instructions to try, test or improve", fix)
    criterion = fit.scored_criterion(data, judge.prompt, order.criterion)
    return judge, View(on_criterion(data, criterion), order.filters, None, seed)


def _code_judge(data: StudyData, order: JudgingOrder) -> CodeJudge:
    criterion = data.study.settings.criterion(order.criterion or OVERALL)
    if isinstance(order.judge, str):
        return SHIPPED[order.judge.casefold()](criterion)
    named = criterion.name if order.criterion else None
    return function_judge(data, order.judge, order.prompt, named)


def rated_rows(view: View, criterion: str | None) -> Ints:
    """Find the view's generations that people rated on a criterion, or on any for None."""
    wanted = criterion and schema_name(criterion)
    names = [name for name in view.settings.all_criteria if wanted in (None, name)]
    is_rated = np.zeros(len(view.data.generations), dtype=bool)
    for data in (on_criterion(view.data, name) for name in names):
        # By id, since a run may have added generations before this criterion was loaded.
        rows = view.data.cells.rows_of(data.generations.index[data.rated_rows])
        is_rated[rows[rows >= 0]] = True
    return view.kept(np.flatnonzero(is_rated))


def _chosen(data: StudyData, order: JudgingOrder) -> pd.DataFrame:
    view = View(data, order.filters, None)
    rows = rated_rows(view, order.criterion) if order.rated_only else None
    frame = view.columns(*LABELS, "sample", rows=rows)
    if order.among is not None:
        frame = frame[frame.index.isin(order.among)]
    if frame.empty:
        kind = "rated generation" if order.rated_only else "generation"
        if order.filters.active():
            raise VbenchError(f"No {kind} matches the filters", "Widen them.")
        fix = "Import some first." if order.rated_only else "Run `vbench generate`, or import some."
        raise VbenchError(f"The study {quoted(data.study.name)} has no {kind}", fix)
    return frame


def _limited(data: StudyData, chosen: pd.DataFrame, order: JudgingOrder) -> pd.DataFrame:
    """Take the first few in an order that no score affects, so that their κ is a fair one."""
    view, rows = View(data, Filters(), None), data.cells.rows_of(chosen.index)
    rows = working.shuffled(view, rows[rows >= 0])
    held_out = is_held_out(data)[clusters(view, rows)]
    first = np.lexsort((~np.isin(rows, data.rated_rows), held_out))[: order.limit]
    return chosen.loc[data.generations.index[rows[first]]]


def _keys(
    connection: Connection,
    data: StudyData,
    version: JudgeVersion,
    chosen: pd.DataFrame,
    criterion: str | None = None,
) -> dict[int, str | None]:
    """Find those of the chosen that have a version's verdict, with the key of any call."""
    stored = studies.find_version(connection, data.study.id, version)
    ids = chosen.index.tolist()
    return verdicts.current_keys(connection, stored.id, ids, criterion) if stored else {}


def _to_judge_again(
    connection: Connection, data: StudyData, judge: LlmJudge, chosen: pd.DataFrame
) -> pd.DataFrame:
    first = judge.first.version
    keys = _keys(connection, data, first, chosen)
    judged = chosen[chosen.index.isin([at for at, key in keys.items() if key])]
    if judged.empty:
        raise VbenchError(f"vbench has not run {first} on these generations", "Judge them first.")
    return judged.sample(min(STABILITY_ITEMS, len(judged)), random_state=0)


def _by_code(
    connection: Connection, data: StudyData, judge: CodeJudge, chosen: pd.DataFrame, rejudge: bool
) -> CodePlan:
    usable = chosen
    if judge.needs_reference:
        usable = chosen[
            chosen.index.isin(verdicts.with_reference(connection, chosen.index.tolist()))
        ]
        if usable.empty:
            raise VbenchError(
                f"{judge.version.judge} needs a reference, and none of these generations has one",
                "Import the prompts with a reference column.",
            )
    judged = {} if rejudge else _keys(connection, data, judge.version, usable, judge.criterion)
    return CodePlan(
        store=data.store,
        study=data.study,
        title=f"Judging with {judge.version}",
        judge=judge,
        missing=usable[~usable.index.isin(list(judged))],
        rejudge=rejudge,
        done=len(judged),
        without_reference=len(chosen) - len(usable),
    )


def _of_another_text(connection: Connection, data: StudyData, judge: LlmJudge) -> set[int]:
    """Find the generations with an imported verdict under this version's name."""
    stored = studies.find_version(connection, data.study.id, judge.version)
    if not stored or stored.prompt_hash == judge.prompt.hash:
        return set()
    return verdicts.without_request(connection, stored.id)


def _by_llm(
    connection: Connection, data: StudyData, judge: LlmJudge, chosen: pd.DataFrame, rejudge: bool
) -> LlmPlan:
    """Plan an LLM judge's calls. Without `rejudge` a verdict stands, whatever it came from."""
    title = f"Judging with {judge.version}"
    plan = LlmPlan(store=data.store, study=data.study, title=title, judge=judge)
    judged = _keys(connection, data, judge.version, chosen)
    first_keys = _keys(connection, data, judge.first.version, chosen) if judge.again else {}
    tasks: dict[str, Task] = {}
    output_tokens, asked_otherwise = judge.likely_output_tokens, 0
    unfilled: Counter[str] = Counter()
    for start in range(0, len(chosen), _TEXTS_AT_ONCE):
        batch = chosen.iloc[start : start + _TEXTS_AT_ONCE]
        cases = verdicts.cases(connection, batch.index.tolist())
        for at, model, sample in batch[["model", "sample"]].itertuples():
            old_key = judged.get(at)
            if cases[at][:2] in judge.examples.cases and at not in judged:
                plan.own_examples.append(at)  # it would only read people's score back
                continue
            if at in judged and not (old_key or rejudge):
                plan.done += 1
                continue
            key, request = judge.key_and_request(cases[at], sample, old_key)
            if at in judged and (key == old_key or not rejudge):
                plan.done += 1
                plan.outdated += key != old_key
                continue
            if first_key := first_keys.get(at):
                asked_otherwise += judge.first.key(request, sample) != first_key
            plan.replaced += at in judged
            unfilled.update(protocol.unfilled(judge.prompt, cases[at][2]))
            if key not in tasks:
                tasks[key] = Task(
                    key, judge.model, sample, [], input_tokens(request), output_tokens
                )
            tasks[key].targets.append(Target(at, model))
    plan.imported = _of_another_text(connection, data, judge)
    if tasks and plan.imported.difference(row_ids(tasks.values())):
        raise VbenchError(
            f"The verdicts of {judge.version} were imported, and may come from other instructions "
            f"than vbench's {judge.prompt.name}",
            "To keep them apart, save a copy of the instructions under a new name and judge with "
            "that. To replace them all, give --rejudge and no filter.",
        )
    plan.take(connection, tasks.values())
    plan.warnings = judge.notes + judge.model.warnings() if plan.tasks else []
    plan.warnings += [
        f"For {counted(count, 'generation')} there is no {name}, so the judge reads "
        f"{placeholders.ABSENT} at {{{name}}}."
        for name, count in unfilled.items()
    ]
    if not tasks and any(judged.values()):
        plan.warnings += plan.mixture_warnings()
    if asked_otherwise:
        plan.warnings.append(
            f"The first verdict on {counted(asked_otherwise, 'generation')} came from another "
            "request, so a changed score may be due to that. Run --rejudge first to rule it out."
        )
    return plan
