"""The long table: prompts, generations, verdicts and ratings, in one file or several."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.domain.records import Entry, Generation, Prompt, Rating, Source, Verdict
from vbench.domain.vocabulary import BANDS, FAILURE_MODES, UNKNOWN, canonical
from vbench.formats.cells import Cells
from vbench.formats.grids import Row, is_blank, read_grid
from vbench.resources import DATA
from vbench.text.languages import language_code
from vbench.text.names import squashed

EXAMPLE = DATA / "example.csv"

# Each column with its synonyms. Case, spaces and punctuation in a heading do not matter.
COLUMNS = {
    "prompt_id": ("question_id", "item_id"),
    "prompt": ("question", "query", "input", "prompt_text"),
    "participant": ("participant_id",),
    "state": ("province", "region"),
    "age_band": ("age_group",),
    "fluency": ("english_fluency",),
    "language": ("lang",),
    "band": ("code_mix_band",),
    "bucket": ("task_bucket", "category", "task"),
    "answer": ("expected", "expected_answer", "gold_answer"),
    "pattern": ("regex",),
    "model": ("model_name", "model_id"),
    "temperature": ("temp",),
    "sample": ("sample_index", "repeat"),
    "output": ("response", "completion", "reply", "model_output", "model_response"),
    "input_tokens": ("prompt_tokens",),
    "output_tokens": ("completion_tokens",),
    "latency_ms": (),
    "cost_usd": ("cost",),
    "finish_reason": ("stop_reason",),
    "system_fingerprint": (),
    "judge": ("judge_model",),
    "judge_prompt": ("judge_version", "judge_prompt_version"),
    "judge_score": (),
    "failure_mode": (),
    "reasoning": ("rationale", "justification", "judge_reasoning"),
    "rater": ("annotator", "rater_id"),
    "human_score": ("human_rating", "rating"),
    "inclusion_probability": (),
    "simulated": (),
}
_BY_SPELLING = {
    squashed(name): column for column, more in COLUMNS.items() for name in (column, *more)
}
_NEED_A_MODEL = ("output", "input_tokens", "output_tokens", "latency_ms", "cost_usd")


@lru_cache(maxsize=4096)
def _column(heading: str) -> str | None:
    return _BY_SPELLING.get(squashed(heading))


def read_long_table(content: bytes, name: str) -> Source:
    notes: list[str] = []
    grid = read_grid(content, name, lambda heading: _column(heading) is not None, notes)
    rows = [row for row in grid.rows if isinstance(row, Row)]
    if not rows:
        empty = InputError(Origin(name), "the file has no rows", "Check that it was saved in full.")
        raise next((row for row in grid.rows if isinstance(row, InputError)), empty)
    columns = _map_headings(rows, name, notes)

    def cells_of(column: str) -> Iterator[Any]:
        headings = [heading for heading, meant in columns.items() if meant == column]
        return (row.cells.get(heading) for row in rows for heading in headings)

    has_outputs = not all(map(is_blank, cells_of("output")))

    def entries() -> Iterator[Entry | InputError]:
        for row in grid.rows:
            if isinstance(row, InputError):
                yield row
                continue
            values = {columns[key]: cell for key, cell in row.cells.items() if key in columns}
            try:
                yield _entry(Cells(row.origin, values, grid.decimal_comma), has_outputs)
            except InputError as error:
                yield error

    return Source(
        name=name,
        digest=hashlib.sha256(content).hexdigest(),
        entries=entries(),
        has_outputs=has_outputs,
        simulated=any(str(cell).lower() in ("true", "yes", "1") for cell in cells_of("simulated")),
        notes=notes,
    )


def _map_headings(rows: list[Row], name: str, notes: list[str]) -> dict[str, str]:
    """Heading → column. A column's own name beats its synonyms; two equal claims are an error."""
    layouts = dict.fromkeys(tuple(row.cells) for row in rows)
    headings = list(dict.fromkeys(heading for layout in layouts for heading in layout))
    columns = {}
    for layout in layouts:
        for column in {_column(heading) for heading in layout} - {None}:
            claims = [heading for heading in layout if _column(heading) == column]
            claims = [h for h in claims if squashed(h) == squashed(str(column))] or claims
            if len(claims) > 1:
                raise InputError(
                    Origin(name),
                    f"the columns {quoted(claims[0])} and {quoted(claims[1])} both mean {column}",
                    f"Name the right one {column}, and rename the other.",
                )
            columns[claims[0]] = str(column)
    if not {"prompt", "prompt_id"} & set(columns.values()):
        raise InputError(
            Origin(name),
            f"there is no prompt or prompt_id column (found: {listing(headings)})",
            "Add one, so that each row says which prompt it is about.",
        )
    if unused := [heading for heading in headings if heading and heading not in columns]:
        notes.append(f"{name}: these columns were not read: {listing(unused)}.")
    return columns


def _label(cells: Cells, column: str) -> str | None:
    name = cells.name(column)
    return None if name is None or name.casefold() in (UNKNOWN, "n/a") else name


def _word(cells: Cells, column: str, vocabulary: tuple[str, ...]) -> str | None:
    name = _label(cells, column)
    if name is None:
        return None
    word = canonical(name.replace("-", " "))
    if word not in vocabulary:
        raise cells.error(
            f"{column} {quoted(name)} is not known",
            f"Use one of {listing(vocabulary)}, or leave the cell empty.",
        )
    return word


def _prompt(cells: Cells) -> Prompt:
    language, bucket = _label(cells, "language"), _label(cells, "bucket")
    prompt = Prompt(
        key=cells.name("prompt_id"),
        text=cells.text("prompt"),
        participant=_label(cells, "participant"),
        state=_label(cells, "state"),
        age_band=_label(cells, "age_band"),
        fluency=_label(cells, "fluency"),
        language=language and language_code(language),
        band=_word(cells, "band", BANDS),
        bucket=bucket and canonical(bucket),
        answer=cells.text("answer"),
        pattern=cells.verbatim("pattern") or None,
    )
    if prompt.key is None and prompt.text is None:
        raise cells.error("it has neither a prompt nor a prompt_id", "Fill in one of them.")
    return prompt


def _verdict(cells: Cells) -> Verdict | None:
    score = cells.number("judge_score", small=True)
    if score is None:
        return None
    return Verdict(
        judge=cells.name("judge") or UNKNOWN,
        judge_prompt=cells.name("judge_prompt") or UNKNOWN,
        score=score,
        failure_mode=_word(cells, "failure_mode", FAILURE_MODES),
        reasoning=cells.text("reasoning"),
    )


def _rating(cells: Cells) -> Rating | None:
    score = cells.number("human_score", small=True)
    if score is None:
        return None
    probability = cells.number("inclusion_probability", small=True)
    if probability is not None and not 0 < probability <= 1:
        raise cells.error(
            f"inclusion_probability {probability:g} is not a probability",
            "Give a number above 0 and at most 1, or leave the cell empty.",
        )
    return Rating(rater=cells.name("rater"), score=score, inclusion_probability=probability)


def _entry(cells: Cells, file_has_outputs: bool) -> Entry:
    prompt, verdict, rating = _prompt(cells), _verdict(cells), _rating(cells)
    model = cells.name("model")
    if model is None:
        if verdict or rating or any(cells.has(column) for column in _NEED_A_MODEL):
            raise cells.error("it has a result but no model", "Name the model in a model column.")
        return Entry(origin=cells.origin, prompt=prompt)

    output = cells.verbatim("output")
    if not output:
        # An empty cell is an empty answer, except in a file of scores that has no outputs at all.
        answered = "output" in cells.values and (file_has_outputs or not (verdict or rating))
        output = "" if answered else None
    generation = Generation(
        model=model,
        temperature=cells.number("temperature", minimum=0, small=True),
        sample=cells.count("sample"),
        output=output,
        input_tokens=cells.count("input_tokens"),
        output_tokens=cells.count("output_tokens"),
        latency_ms=cells.number("latency_ms", minimum=0),
        cost_usd=cells.number("cost_usd", minimum=0),
        finish_reason=cells.name("finish_reason"),
        system_fingerprint=cells.name("system_fingerprint"),
    )
    return Entry(
        origin=cells.origin,
        prompt=prompt,
        generation=generation,
        verdicts=(verdict,) if verdict else (),
        rating=rating,
        states_temperature="temperature" in cells.values
        and bool(output)
        and not (verdict or rating),
    )
