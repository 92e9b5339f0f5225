"""What a generating run reads and writes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, and_, bindparam, case, insert, select

from vbench.domain.config import Config
from vbench.domain.records import History, Turn
from vbench.store.engine.calls import among, rows_among
from vbench.store.results.contexts import history_from_json
from vbench.store.rows import add_row, study_rows, update_row
from vbench.store.tables import CALL, CONFIG, GENERATION, PROMPT
from vbench.text.reasoning import answer_of

Slot = tuple[int, int, int]  # prompt id, config id and sample

_TEXTS = select(PROMPT.c.id, PROMPT.c.text).where(among(PROMPT.c.id), PROMPT.c.text.is_not(None))
_SLOTS = select(*GENERATION.c["prompt_id", "config_id", "sample"]).where(
    among(GENERATION.c.prompt_id)
)
_BEFORE = PROMPT.alias("earlier")
_QUESTIONS = (
    select(
        *PROMPT.c["id", "text", "system_prompt", "history", "follows", "is_public"],
        _BEFORE.c.id.label("before"),
        _BEFORE.c.is_public.label("before_is_public"),
    )
    .outerjoin(
        _BEFORE, and_(_BEFORE.c.study_id == PROMPT.c.study_id, _BEFORE.c.key == PROMPT.c.follows)
    )
    .where(among(PROMPT.c.id), PROMPT.c.text.is_not(None))
)
_ANSWERS = (
    select(
        *GENERATION.c["prompt_id", "sample", "output"],
        GENERATION.c.history.label("own_history"),
        *PROMPT.c["text", "history"],
        CONFIG.c.key,
    )
    .join_from(GENERATION, PROMPT)
    .join(CONFIG, CONFIG.c.id == GENERATION.c.config_id)
    .where(among(PROMPT.c.id), PROMPT.c.text.is_not(None), GENERATION.c.output.is_not(None))
)
_LATER_TURNS = (
    select(*GENERATION.c["id", "prompt_id", "config_id", "sample"], CALL.c.request)
    .join_from(GENERATION, PROMPT)
    .join(CALL, CALL.c.id == GENERATION.c.call_id)
    .where(among(PROMPT.c.id), PROMPT.c.follows.is_not(None))
)
_COPIED = (
    "input_tokens", "output_tokens", "reasoning_tokens", "latency_ms", "finish_reason",
    "returned_model", "system_fingerprint", "model_reasoning",
)  # fmt: skip
_FROM_CALL = insert(GENERATION).from_select(
    ["prompt_id", "config_id", "sample", "call_id", "output", *_COPIED, "cost_usd"],
    select(
        *(bindparam(name, type_=CALL.c.id.type) for name in ("prompt", "config", "index")),
        *CALL.c["id", "reply", *_COPIED],
        # Without a cost, reports estimate one from the tokens, and mark it as an estimate.
        case((CALL.c.cost_estimated.is_not(True), CALL.c.cost_usd)),
    ).where(CALL.c.id == bindparam("call")),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A prompt, with what a model is sent before it."""

    text: str
    system_prompt: str | None
    history: History
    is_public: bool
    follows: int | None  # the id of the prompt before it, or 0 if the study lacks that
    conversations: dict[tuple[str, int], History]  # up to it, by config key and sample

    def history_for(self, config: Config, sample: int) -> History | None:
        """Give None for a later turn, until this config has answered the turn before."""
        if self.follows is None:
            return self.history
        return self.conversations.get((config.key, sample))


def config_ids(connection: Connection, study_id: int) -> dict[Config, int]:
    rows = study_rows(connection, CONFIG, study_id)
    return {Config(row.model, **row.settings): row.id for row in rows}


def config_id(connection: Connection, study_id: int, config: Config) -> int:
    """Return a config's id, after adding it to the study if it is new."""
    identity = {"study_id": study_id, "key": config.key}
    if found := connection.scalar(select(CONFIG.c.id).filter_by(**identity)):
        return int(found)
    return add_row(connection, CONFIG, model=config.model, settings=config.settings, **identity)


def prompt_texts(connection: Connection, prompt_ids: Collection[int]) -> dict[int, str]:
    return {row.id: row.text for row in rows_among(connection, _TEXTS, prompt_ids)}


def questions(connection: Connection, prompt_ids: Collection[int]) -> dict[int, Question]:
    """Read those of the prompts that have text."""
    rows = list(rows_among(connection, _QUESTIONS, prompt_ids))
    conversations: dict[int, dict[tuple[str, int], History]] = defaultdict(dict)
    for row in rows_among(connection, _ANSWERS, {row.before for row in rows if row.before}):
        conversations[row.prompt_id][row.key, row.sample] = (
            *(history_from_json(row.own_history or row.history) or ()),
            Turn("user", row.text),
            Turn("assistant", answer_of(row.output)),
        )
    return {
        row.id: Question(
            text=row.text,
            system_prompt=row.system_prompt,
            history=history_from_json(row.history) or (),
            is_public=bool(row.is_public and (row.before_is_public or not row.before)),
            follows=(row.before or 0) if row.follows else None,
            conversations=conversations[row.before],
        )
        for row in rows
    }


def guides(connection: Connection, prompt_ids: Collection[int]) -> dict[int, str]:
    """Give each prompt's reference and rubric as one text."""
    query = select(*PROMPT.c["id", "reference", "rubric"]).where(among(PROMPT.c.id))
    rows = rows_among(connection, query, prompt_ids)
    return {row.id: (row.reference or "") + (row.rubric or "") for row in rows}


def filled(connection: Connection, prompt_ids: Collection[int]) -> set[Slot]:
    rows = rows_among(connection, _SLOTS, prompt_ids)
    return {(row.prompt_id, row.config_id, row.sample) for row in rows}


def add_from_calls(connection: Connection, answers: Sequence[tuple[Slot, int]]) -> None:
    """Make each slot's generation from the call with that id. A later turn keeps its history."""
    rows = [
        {"prompt": prompt, "config": config, "index": sample, "call": call}
        for (prompt, config, sample), call in answers
    ]
    if rows:
        connection.execute(_FROM_CALL, rows)
    slots = {slot for slot, _ in answers}
    for row in list(rows_among(connection, _LATER_TURNS, {slot[0] for slot in slots})):
        if (row.prompt_id, row.config_id, row.sample) in slots:
            sent = row.request["messages"][:-1]
            history = sent[1:] if sent[0]["role"] == "system" else sent
            update_row(connection, GENERATION, row.id, history=history)


def endpoints(connection: Connection, config_id: int) -> set[str | None]:
    """Find where a config's generations came from."""
    query = select(CALL.c.endpoint).join(GENERATION, GENERATION.c.call_id == CALL.c.id).distinct()
    return set(connection.scalars(query.where(GENERATION.c.config_id == config_id)))


def replace_config(connection: Connection, row_id: int, config: Config) -> None:
    """Say what a config's settings were. It must have no call, whose request would differ."""
    update_row(connection, CONFIG, row_id, key=config.key, settings=config.settings)
