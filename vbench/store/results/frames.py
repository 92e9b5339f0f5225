"""Reading a study's small tables into DataFrames, and text for the rows that need it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Float, Integer, Table, exists, func, or_, select

from vbench.domain.schema import OVERALL
from vbench.store import tables as t
from vbench.store.engine.calls import among, rows_among
from vbench.store.ownership import refers_to, text_columns
from vbench.store.results.checks import HAS_KEY
from vbench.store.results.verdicts import TEXTS
from vbench.store.rows import Query

_WANTED = among(t.GENERATION.c.id)
_CONTEXT = ("system_prompt", "history", "reference", "rubric")


def frame_of(
    connection: Connection, query: Query, ids: Iterable[int] | None = None
) -> pd.DataFrame:
    """Run a query, with `ids` for its `among`. Types come from the schema, even with no rows."""
    if ids is None:
        rows = connection.execute(query).all()
    else:
        rows = list(rows_among(connection, query, np.fromiter(ids, np.int64).tolist()))
    columns = query.selected_columns
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    data = {}
    for (name, column), cells in zip(columns.items(), values, strict=True):
        dtype: Any = object
        if isinstance(column.type, Integer):
            dtype = "Int64" if getattr(column, "nullable", False) else "int64"
        elif isinstance(column.type, Float):
            dtype = "float64"
        data[name] = pd.Series(cells, dtype=dtype)
    return pd.DataFrame(data)


def in_study(table: Table, study_id: int) -> ColumnElement[bool]:
    """Select a study's few ratings or checks. `owned_by` would walk through every generation."""
    own = t.GENERATION.c.id == table.c.generation_id, t.CONFIG.c.study_id == study_id
    return exists(select(t.GENERATION.c.id).join(t.CONFIG).where(*own))


def _newest_verdicts(frame: pd.DataFrame) -> pd.DataFrame:
    same = frame.columns.intersection(["generation_id", "judge_version_id", "criterion"])
    return frame.drop_duplicates(same, keep="last").reset_index(drop=True)


def _newest_ratings(frame: pd.DataFrame) -> pd.DataFrame:
    same = ["generation_id", "rater", "criterion"]
    superseded = frame.duplicated(same, keep="last") & frame["rater"].notna()
    return frame[~superseded].reset_index(drop=True)


def prompts(connection: Connection, study_id: int) -> pd.DataFrame:
    unused = (*text_columns(t.PROMPT), "study_id", "fingerprint", "sender", "former_key")
    columns = (column for column in t.PROMPT.c if column.name not in unused)
    length = func.length(t.PROMPT.c.text, type_=Float).label("prompt_length")  # in characters
    has_context = or_(*(t.PROMPT.c[name].is_not(None) for name in _CONTEXT)).label("has_context")
    query = select(*columns, HAS_KEY.label("has_key"), length, has_context)
    return frame_of(connection, query.where(t.PROMPT.c.study_id == study_id))


def prompt_fields(connection: Connection, study_id: int) -> dict[int, dict[str, str]]:
    """Read the user's fields, by the id of each prompt that has any."""
    own = t.PROMPT.c.study_id == study_id, t.PROMPT.c.fields.is_not(None)
    rows = connection.execute(select(*t.PROMPT.c["id", "fields"]).where(*own))
    return {row.id: row.fields for row in rows}


def prompt_contexts(connection: Connection, prompt_ids: Iterable[int]) -> pd.DataFrame:
    """Read what goes with each prompt, such as its reference, indexed by its id."""
    query = select(*t.PROMPT.c["id", *_CONTEXT])
    return frame_of(connection, query.where(among(t.PROMPT.c.id)), prompt_ids).set_index("id")


def own_histories(connection: Connection, generation_ids: Iterable[int]) -> "pd.Series[Any]":
    """Read the history of each generation that has its own, by its id."""
    query = select(*t.GENERATION.c["id", "history"]).where(t.GENERATION.c.history.is_not(None))
    return frame_of(connection, query.where(_WANTED), generation_ids).set_index("id")["history"]


def prompt_texts(connection: Connection, prompt_ids: Iterable[int]) -> pd.DataFrame:
    query = select(t.PROMPT.c.id, t.PROMPT.c.text.label("prompt")).where(among(t.PROMPT.c.id))
    return frame_of(connection, query, prompt_ids).set_index("id")


def ratings(connection: Connection, study_id: int) -> pd.DataFrame:
    """Read the ratings that count, on every criterion."""
    columns = (column for column in t.RATING.c if column.name != "note")
    query = select(*columns).where(in_study(t.RATING, study_id), t.standing())
    return _newest_ratings(frame_of(connection, query.order_by(t.RATING.c.id)))


def _results(connection: Connection, query: Query, generation_ids: Iterable[int]) -> pd.DataFrame:
    """Read the rows that belong to these generations. Each generation's are oldest first."""
    columns = query.selected_columns
    own = query.where(among(columns.generation_id)).order_by(columns.id)
    return frame_of(connection, own, generation_ids)


def check_details(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    """Read the code's newest result and a person's newest, in that order."""
    frame = _results(connection, select(t.CHECK), generation_ids)
    frame = frame.assign(by_person=frame["version"].isna()).sort_values("by_person", kind="stable")
    return frame.drop_duplicates(["generation_id", "by_person"], keep="last")


def keys(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    """Read each generation's fixed answer, indexed by its id."""
    query = select(t.GENERATION.c.id, *t.PROMPT.c["answer", "pattern", "rivals", "answer_source"])
    return frame_of(connection, query.join(t.PROMPT).where(_WANTED), generation_ids).set_index("id")


def items(connection: Connection, study_id: int, criterion: str) -> pd.DataFrame:
    """Read the generations that were drawn to be rated on a criterion."""
    columns = (column for column in t.ITEM.c if column.name not in ("id", "criterion"))
    query = select(*columns).join(t.ROUND).where(t.ITEM.c.criterion == criterion)
    query = query.where(t.ROUND.c.study_id == study_id).order_by(t.ITEM.c.id)
    return frame_of(connection, query).set_index("generation_id")


def judge_failures(connection: Connection, study_id: int) -> pd.DataFrame:
    query = select(*t.JUDGE_FAILURE.c["generation_id", "judge_version_id", "cause"])
    own = refers_to(t.JUDGE_FAILURE.c.judge_version_id, t.STUDY, [study_id])
    return _newest_verdicts(frame_of(connection, query.where(own).order_by(t.JUDGE_FAILURE.c.id)))


def auxiliary_calls(connection: Connection, study_id: int) -> pd.DataFrame:
    """Read a study's auxiliaries' calls. `subject` is the only prompt that one quotes, or −1."""
    quoted = t.QUOTATION.c
    alone = select(func.min(quoted.prompt_id)).join_from(t.QUOTATION, t.PROMPT)
    # Adding 0 keeps SQLite from walking the study's prompts for each call.
    alone = alone.where(quoted.call_id == t.CALL.c.id, t.PROMPT.c.study_id + 0 == study_id)
    alone = alone.group_by(quoted.prompt_set)
    alone = alone.having(func.count() == 1).order_by(func.min(quoted.id)).limit(1)
    query = select(
        *t.CALL.c["status", "input_tokens", "output_tokens", "cost_usd"],
        t.CALL.c.cost_estimated.is_(True).label("cost_estimated"),
        t.AUXILIARY.c.role,
        t.AUXILIARY.c.model.label("callee"),
        func.coalesce(alone.scalar_subquery(), -1).label("subject"),
    )
    own = query.join_from(t.CALL, t.AUXILIARY).where(t.AUXILIARY.c.study_id == study_id)
    return frame_of(connection, own).astype({"cost_estimated": bool})


def texts(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    """Read `prompt` and `output`, indexed by generation id."""
    return frame_of(connection, TEXTS, generation_ids).set_index("id")


def output_lengths(connection: Connection, study_id: int) -> "pd.Series[float]":
    """Count the characters of each output, by generation id."""
    query = select(t.GENERATION.c.id, func.length(t.GENERATION.c.output, type_=Float).label("n"))
    own = query.where(refers_to(t.GENERATION.c.config_id, t.STUDY, [study_id]))
    return frame_of(connection, own).set_index("id")["n"]


def model_reasoning(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    """Read `model_reasoning` and `reasoning_tokens`, indexed by generation id."""
    query = select(*t.GENERATION.c["id", "model_reasoning", "reasoning_tokens"]).where(_WANTED)
    return frame_of(connection, query, generation_ids).set_index("id")


def reasons(
    connection: Connection, generation_ids: Iterable[int], version_id: int | None, criterion: str
) -> "pd.Series[str]":
    """Read a judge version's `reasoning` on a criterion, or else overall, by generation id."""
    # Adding 0 keeps SQLite from choosing the version's index over the generations'.
    own = t.VERDICT.c.judge_version_id + 0 == version_id
    query = select(*t.VERDICT.c["id", "generation_id", "criterion", "reasoning"]).where(own)
    found = _newest_verdicts(_results(connection, query, generation_ids if version_id else []))
    by_criterion = found.set_index("generation_id")
    its, overall = (
        by_criterion.loc[by_criterion["criterion"] == name, "reasoning"]
        for name in (criterion, OVERALL)
    )
    return its.combine_first(overall)


def verdict_details(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    return _newest_verdicts(_results(connection, select(t.VERDICT), generation_ids))


def rating_details(connection: Connection, generation_ids: Iterable[int]) -> pd.DataFrame:
    query = select(t.RATING).where(t.standing())
    return _newest_ratings(_results(connection, query, generation_ids))


def outline(connection: Connection, study_id: int) -> dict[str, int]:
    """Count a study's prompts and generations, which is quick at any size."""
    prompts = select(func.count()).where(t.PROMPT.c.study_id == study_id)
    generations = select(func.count()).join_from(t.GENERATION, t.CONFIG)
    return {
        "prompts": connection.scalar(prompts) or 0,
        "generations": connection.scalar(generations.filter_by(study_id=study_id)) or 0,
    }


def sizes(connection: Connection, study_id: int) -> dict[str, int]:
    """Count a study's rows. A verdict or a rating counts once, however many criteria it has.

    Preferences are counted only in a study that has some.
    """
    scores = ratings(connection, study_id)
    by_criterion = scores.groupby(["generation_id", "rater", "criterion"], dropna=False).size()
    judged = select(func.count(t.VERDICT.c.generation_id.distinct()))
    by_version = judged.join(t.JUDGE_VERSION).filter_by(study_id=study_id)
    counts = outline(connection, study_id) | {
        "verdicts": sum(connection.scalars(by_version.group_by(t.VERDICT.c.judge_version_id))),
        "ratings": int(by_criterion.groupby(level=[0, 1], dropna=False).max().sum()),
    }
    preferences = count_preferences(connection, study_id)
    return counts | ({"preferences": preferences} if preferences else {})


def count_preferences(connection: Connection, study_id: int, criterion: str | None = None) -> int:
    """Count those that `preferences.standing` reads, without reading them."""
    table = t.PREFERENCE
    own = [table.c.study_id == study_id, *([table.c.criterion == criterion] if criterion else [])]
    is_named = table.c.judge_version_id.is_not(None) | table.c.rater.is_not(None)
    asked = table.c["generation_a_id", "generation_b_id", "criterion", "judge_version_id", "rater"]
    newest = select(func.max(table.c.id)).where(*own, is_named).group_by(*asked).correlate(None)
    decided = select(func.count(table.c.winner))
    queries = decided.where(*own, ~is_named), decided.where(table.c.id.in_(newest))
    return sum(connection.scalar(query) or 0 for query in queries)
