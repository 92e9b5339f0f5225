"""One row of the long table: a prompt, a generation, verdicts and ratings, or some of them."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import regex

from vbench.domain.config import PROVIDER_SETTINGS, SETTINGS, params_text
from vbench.domain.errors import listing
from vbench.domain.records import Entry, Generation, Person, Prompt, updated
from vbench.domain.vocabulary import BANDS, CHECK_RESULTS, canonical
from vbench.formats.table.cells import Columns, RowCells
from vbench.formats.table.grids import Row
from vbench.formats.table.messages import conversation
from vbench.formats.table.numerals import in_locales_marks, without_point
from vbench.formats.table.respondents import age_band
from vbench.formats.table.roles import role_name
from vbench.formats.table.scores import rating_reader, verdict_reader
from vbench.formats.table.slice_fields import fields, slice_roles
from vbench.resources import DATA
from vbench.text.decoding import shown
from vbench.text.languages import language_code
from vbench.text.patterns import users_pattern

EXAMPLE = DATA / "example.csv"
_NEED_A_MODEL = ("output", "input_tokens", "output_tokens", "latency_ms", "cost_usd")
OF_A_PROMPT = (
    "prompt_id", "prompt", "state", "age_band", "fluency", "primary_language", "language", "band",
    "bucket", "answer", "pattern", "rivals", "answer_source", "original_id", "question_template",
    "question_form", "reference", "rubric", "messages", "follows",
)  # fmt: skip
_OF_A_REPLY = ("returned_model", "finish_reason", "system_fingerprint")

_age_band = lru_cache(1024)(age_band)


def _word(cells: RowCells, column: str, vocabulary: tuple[str, ...]) -> str | None:
    name = cells.label(column)
    if name is None:
        return None
    word = canonical(name.replace("-", " "))
    if word not in vocabulary:
        raise cells.error(
            f"{column} {shown(name)} is not known",
            f"Use one of {listing(vocabulary)}, or leave the cell empty.",
        )
    return word


def labels(cells: RowCells) -> Prompt:
    """What a row says of its participant and prompt, but for the prompt itself."""
    language, primary = cells.label("language"), cells.label("primary_language")
    bucket, age = cells.label("bucket"), cells.label("age_band")
    return Prompt(
        state=cells.label("state"),
        age_band=age and _age_band(age),
        fluency=cells.label("fluency"),
        primary_language=primary and language_code(primary),
        language=language and language_code(language),
        band=_word(cells, "band", BANDS),
        bucket=bucket and canonical(bucket),
    )


def prompt_details(cells: RowCells, slices: Sequence[str]) -> Prompt:
    """Its labels, what a judge is shown beside it, and the user's own fields."""
    return replace(
        labels(cells),
        reference=cells.as_text("reference"),
        rubric=cells.as_text("rubric"),
        fields=fields(cells, slices),
    )


def _agreed(cells: RowCells, column: str, in_messages: str | None) -> str | None:
    """What a column and the row's messages say of one thing. They must not differ."""
    text = cells.text(column)
    if text and in_messages and text.split() != in_messages.split():
        raise cells.error(
            f"its {column} is not the one in its messages",
            "Correct one, or give either column the role ignore with --column HEADING=ROLE.",
        )
    return in_messages or text


def read_prompt(cells: RowCells, slices: Sequence[str]) -> tuple[Prompt, str | None]:
    """Read a prompt, and the system prompt that its messages open with."""
    chat = conversation(cells)
    prompt = replace(
        prompt_details(cells, slices),
        key=without_point(cells.name("prompt_id")),
        text=_agreed(cells, "prompt", chat.prompt if chat else None),
        history=(chat.history or None) if chat else None,
        follows=without_point(cells.name("follows")),
        answer=in_locales_marks(cells.values.get("answer"), cells.text("answer")),
        pattern=cells.verbatim("pattern") or None,
        rivals=cells.text("rivals"),
        answer_source=cells.text("answer_source"),
        original_id=without_point(cells.name("original_id")),
        question_template=cells.name("question_template"),
        question_form=(form := cells.name("question_form")) and canonical(form),
    )
    try:
        if prompt.pattern:
            users_pattern(prompt.pattern)
    except regex.error as error:
        raise cells.error(f"its pattern is not a valid regex ({error})", "Correct it.") from error
    return prompt, chat.system_prompt if chat else None


def _prompt(cells: RowCells, slices: Sequence[str]) -> tuple[Prompt, str | None]:
    prompt, system = read_prompt(cells, slices)
    if prompt.key is None and prompt.text is None:
        raise cells.error("it has neither a prompt nor a prompt_id", "Fill in one of them.")
    return prompt, system


def call_fields(cells: RowCells) -> dict[str, Any]:
    """The fields of a generation that take few values in a file."""
    return {
        "temperature": cells.number("temperature", minimum=0, small=True),
        "max_tokens": cells.count("max_tokens"),
        "system_prompt": cells.text("system_prompt"),
        "sample": cells.count("sample"),
        **{name: cells.name(name) for name in _OF_A_REPLY},
        **_provider(cells),
    }


def _provider(cells: RowCells) -> dict[str, Any]:
    """Those of the provider's settings that the row gives."""
    given = {name: cells.text(name) for name in PROVIDER_SETTINGS}
    if params := given["provider_params"]:
        try:
            given["provider_params"] = params_text({**json.loads(params)})
        except (ValueError, TypeError, RecursionError) as error:
            raise cells.error(
                f"provider_params {shown(params)} is not a JSON object",
                'Give one such as {"top_p": 0.9}, or leave the cell empty.',
            ) from error
    if base := given["api_base"]:  # another tool may have kept a password or key in it
        given["api_base"] = re.sub(r"(?<=://)[^/]*@|[?#].*", "", base).rstrip("/")
    return {name: value for name, value in given.items() if value}


def _cost(cells: RowCells) -> float | None:
    # An estimate is made afresh from the prices, so that it never passes for a billed cost.
    return None if cells.is_true("cost_estimated") else cells.number("cost_usd", minimum=0)


def entry_reader(
    columns: Columns, file_has_outputs: bool, is_report: bool, generation_fields: Collection[str]
) -> Callable[[Row, Person | None], Entry]:
    """Make a function that reads a row, parsing cells that repeat once. `columns` are by role."""
    once = columns.once
    slices = slice_roles(columns.places)
    varying = [role for role in slices if role_name(role) in generation_fields]
    steady = [role for role in slices if role not in varying]
    prompt_of = once(partial(_prompt, slices=steady), *OF_A_PROMPT, *steady)
    fields_of = once(partial(fields, roles=varying), *varying)
    verdicts_of, ratings_of = verdict_reader(columns), rating_reader(columns)
    model_of = once(lambda cells: cells.name("model"), "model")
    call_of = once(call_fields, *SETTINGS, "sample", *_OF_A_REPLY)
    cost_of = once(_cost, "cost_usd", "cost_estimated")
    override_of = once(lambda c: _word(c, "check_override", CHECK_RESULTS), "check_override")
    counts: dict[str, Callable[[Row], Any]] = {
        name: once(partial(RowCells.count, column=name), name)
        for name in ("input_tokens", "output_tokens", "reasoning_tokens")
        if name in columns.places
    }
    cells_of = columns.cells((*_NEED_A_MODEL, "model_reasoning"))
    settings_of = columns.cells(["system_prompt"])
    has_output, has_temperature = "output" in columns.places, "temperature" in columns.places
    has_settings = columns.places.keys() >= set(SETTINGS)  # as the tables that vbench writes do

    def entry(row: Row, person: Person | None) -> Entry:
        (prompt, system), cells = prompt_of(row), cells_of(row)
        verdicts, ratings, model = verdicts_of(row), ratings_of(row), model_of(row)
        is_scored = bool(verdicts or ratings)
        if model is None:
            if is_scored or any(map(cells.has, _NEED_A_MODEL)):
                raise cells.error(
                    "it has a result but no model",
                    "Name the model in a model column, or give it with --set model=NAME.",
                )
            system = _agreed(settings_of(row), "system_prompt", system)
            prompt = updated(prompt, system_prompt=system)
            if varying:
                prompt = updated(prompt, fields=fields(columns.cells(slices)(row), slices))
            return Entry(origin=row.origin, prompt=prompt, person=person)

        call = call_of(row)
        if system:
            call = call | {"system_prompt": _agreed(settings_of(row), "system_prompt", system)}
        if prompt.follows and prompt.history:  # then each model has its own earlier answers
            call, prompt = call | {"history": prompt.history}, replace(prompt, history=None)
        output = cells.verbatim("output")
        if not output:
            # An empty cell is an empty answer, except in a file of scores with no outputs at all.
            output = "" if has_output and (file_has_outputs or not is_scored) else None
        generation = Generation(
            model=model,
            output=output,
            **call,
            **{name: count_of(row) for name, count_of in counts.items()},
            latency_ms=cells.number("latency_ms", minimum=0),
            cost_usd=cost_of(row),
            model_reasoning=cells.text("model_reasoning"),
            fields=fields_of(row) if varying else None,
        )
        return Entry(
            origin=row.origin,
            prompt=prompt,
            person=person,
            generation=generation,
            verdicts=verdicts,
            ratings=ratings,
            check_override=override_of(row),
            states_temperature=has_temperature and bool(output) and not is_scored,
            states_config=has_settings and bool(output),
            states_probability=not is_report,
        )

    return entry
