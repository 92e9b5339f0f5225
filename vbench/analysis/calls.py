"""The requests that vbench made for a study, added up so that filters can pick from them."""

from typing import Any

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData, on_criterion
from vbench.analysis.data.cells import numbers
from vbench.analysis.data.fields import crossed, is_among
from vbench.analysis.data.prompts import labelled
from vbench.analysis.view import View
from vbench.domain.errors import listing
from vbench.domain.slices import fields_of
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import ALL, UNKNOWN
from vbench.store import annotations
from vbench.store.results import frames, themes

COUNTS = ["calls", "failed_calls", "lost_calls", "unpriced", "input_tokens", "output_tokens"]
SUMS = [*COUNTS, "spend_usd", "failed_usd", "estimated"]


def _summed(calls: pd.DataFrame, **keys: np.ndarray) -> pd.DataFrame:
    status, cost = calls["status"], numbers(calls["cost_usd"])
    failed, unknown = (status != "ok").to_numpy(), np.isnan(cost)
    columns = {
        "calls": np.ones(len(calls)),
        "failed_calls": failed,
        "lost_calls": (status == "lost").to_numpy() & unknown,
        "unpriced": status.isin(["ok", "invalid"]).to_numpy() & unknown,
        "input_tokens": numbers(calls["input_tokens"]),
        "output_tokens": numbers(calls["output_tokens"]),
        "spend_usd": cost,
        "failed_usd": cost * failed,
        "estimated": calls["cost_estimated"].to_numpy(),
    }
    keys = {"callee": calls["callee"].to_numpy(), **keys}
    frame = pd.DataFrame(keys | columns, copy=False)
    return frame.groupby(list(keys)).sum().astype(float).reset_index()


def _rows_made_by(data: StudyData, calls: pd.DataFrame) -> np.ndarray:
    """Find the generation that each call made, if it has fields or tags, or else give −1."""
    own = data.generation_fields[["id", "call_id"]]
    if data.is_hand_picked:
        with data.store.reading() as connection:
            marked = annotations.calls_behind(connection, data.study.id)
            marked += themes.calls_behind(connection, data.study.id)
        own = pd.concat([own, pd.DataFrame(marked, columns=["id", "call_id"])]).astype("int64")
    own = own.drop_duplicates("call_id")
    found = pd.Index(own["call_id"]).get_indexer(pd.Index(calls["id"]))
    return np.asarray(np.append(data.cells.rows_of(own["id"]), -1)[found])


def _auxiliary_calls(data: StudyData) -> list[pd.DataFrame]:
    """Add up the calls in other roles, if any. One that quotes several prompts is of no slice."""
    with data.store.reading() as connection:
        found = frames.auxiliary_calls(connection, data.study.id)
    cluster = data.prompts.index.get_indexer(pd.Index(found["subject"]))
    summed = _summed(found, role=found["role"].to_numpy(), cluster=cluster)
    return [summed.assign(config=-1, row=-1, called=summed["callee"])] if len(found) else []


def _by_prompt_and_config(data: StudyData, by_generation: bool) -> pd.DataFrame:
    """Add up the calls, and keep each generation's apart by its `row` if asked to.

    `config` is a place in `data.configs`, and `cluster` is −1 for a withdrawn prompt, whose calls
    this study still paid for.
    """
    generating, judging = data.read_calls()
    prompts, configs = data.prompts.index, data.configs.index
    generated = _summed(
        generating,
        config=configs.get_indexer(pd.Index(generating["callee"])),
        cluster=prompts.get_indexer(pd.Index(generating["subject"])),
        **({"row": _rows_made_by(data, generating)} if by_generation else {}),
    )
    rows = data.cells.rows_of(judging["subject"].fillna(-1))
    of_generation = configs.get_indexer(pd.Index(data.generations["config_id"]))
    cluster = np.append(data.generations["cluster"], -1)[rows]
    config = np.append(of_generation, -1)[rows]
    kept = configs.get_indexer(pd.Index(judging["config_id"].fillna(-1)))
    config = np.where(kept >= 0, kept, config)
    generated, apart = generated[generated["config"] >= 0], {"row": rows} if by_generation else {}
    judged = _summed(judging, config=config, cluster=cluster, **apart)
    judged = judged[judged["callee"].isin(data.version_ids.values())]
    judges = {stored: str(version) for version, stored in data.version_ids.items()}
    models = data.configs["model"]
    generated = generated.assign(role="generator", called=generated["callee"].map(models))
    judged = judged.assign(role="judge", called=judged["callee"].map(judges))
    every = pd.concat([generated, judged, *_auxiliary_calls(data)])
    return every.astype({"role": "category", "called": "category"})


def estimate_warnings(view: View, requests: pd.DataFrame) -> list[str]:
    """Warn if the cost of any of these `calls` is an estimate."""
    called = requests.loc[requests["estimated"] > 0, ["role", "called"]].drop_duplicates()
    names = {
        view.display.version(name) if role == "judge" else view.display.model(name)
        for role, name in called.to_numpy()
    }
    warning = (
        f"The spend on {listing(sorted(names), 6)} is an estimate, at the price of the model's "
        "family."
    )
    return [warning] if names else []


def _labels(data: StudyData, requests: pd.DataFrame, name: str) -> pd.Categorical:
    """Label calls by a field. One that made no generation has its prompt's label."""

    def taken(known: pd.Categorical, column: str) -> pd.Categorical:
        known = known if UNKNOWN in known.categories else known.add_categories([UNKNOWN])
        return known.take(requests[column].to_numpy(np.int64), allow_fill=True, fill_value=UNKNOWN)

    field = data.fields[name]
    if field.of == "model":
        return taken(pd.Categorical(data.configs[name]), "config")
    if field.of == "prompt":
        return taken(field.labels, "cluster")
    of_prompts: Any = field.labels.categories[-1]  # that of all that were given no value
    if not field.is_post_hoc:
        of_prompts = taken(data.cells.prompts.own_labels(name), "cluster")
    values = np.where(requests["row"] >= 0, taken(field.labels, "row"), of_prompts)
    return labelled(name, values.tolist())


def calls(view: View, by: str | None = None) -> pd.DataFrame:
    """List the view's calls by `role`, who was `called`, and their `model` and `slice`."""
    data, filters = view.split(by).data, view.filters.active()
    if data.undivided and not data.is_hand_picked:
        data = data.undivided
    by_generation = any(data.fields[n].of == "generation" for n in (*filters, *fields_of(by)))
    found = data.derived(_by_prompt_and_config, by_generation)
    for name, values in filters.items():
        found = found[is_among(_labels(data, found, name), data.fields[name].kept_by(values))]
    slices = crossed([_labels(data, found, name) for name in fields_of(by)]) if by else ALL
    return found.assign(model=_labels(data, found, "model"), slice=slices)


def verdict_costs(data: StudyData, version: JudgeVersion) -> "pd.Series[float]":
    """Give what each verdict is worth. Just one of the criteria of a call stores its cost."""
    own, names = data.verdicts[version], data.study.settings.all_criteria
    costs = own["cost_usd"]
    if len(names) > 1 and own["called"].any():
        for name in names.keys() - {data.criterion.name}:
            other = on_criterion(data, name).verdicts[version]
            shared = other["cost_usd"].where(other["called"], 0).reindex(own.index, fill_value=0)
            costs = costs + shared.where(own["called"], 0)
    return costs
