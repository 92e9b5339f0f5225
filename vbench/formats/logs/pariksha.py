"""The scores and battles of a checkout of github.com/microsoft/PARIKSHA."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.domain.records import Entry, Generation, Preference, Prompt, Rating, Source, Verdict
from vbench.domain.schema import Criterion, Scale
from vbench.domain.vocabulary import canonical
from vbench.formats.spec import File, Reader, ReadOptions
from vbench.formats.table.cells import RowCells, read_columns
from vbench.formats.table.numerals import without_point
from vbench.text.decoding import decode, parse_json
from vbench.text.labels import counted
from vbench.text.languages import language_code

OUTPUTS = "outputs/round1/formatted/output_*.json"
_VERDICTS = "gpt_eval/outputs/round1/individual/{}/individual_*.json"
_RATINGS = "karya_eval/round1/individual/*.tsv"
_PAIRINGS = "pairings/round1/llm_eval/*.json"
_JUDGED = "gpt_eval/outputs/round1/pairwise/*.json"
_VOTES = "karya_eval/round1/pairwise/*.tsv"
_OF_BATTLES = (_PAIRINGS, _JUDGED, _VOTES)
PATTERNS = (OUTPUTS, _VERDICTS.format("*"), _RATINGS)

CREDIT = (
    "Data: PARIKSHA (Watts et al., EMNLP 2024). Prompts and ratings by Karya's workers, "
    "under a non-commercial share-alike licence."
)

CRITERIA = (
    Criterion(
        "linguistic_acceptability",
        Scale(0, 2),
        1.5,
        "Whether it reads as if a native speaker wrote it.",
    ),
    Criterion("task_quality", Scale(0, 2), 1.5, "Whether it answers the question."),
    Criterion(
        "hallucination",
        Scale(0, 1),
        0.5,
        "1 if it states nothing false or made up, and 0 if it does.",
    ),
)

# Per part: its folder of verdicts, its highest mark, and its two columns in the ratings.
_PARTS = {
    "linguistic_acceptability": (
        "linguistic_acceptability",
        2,
        "ling_rating",
        "ling_rating_reasoning",
    ),
    "task_quality": ("task_quality", 2, "task_rating", "task_rating_reasoning"),
    "hallucination": ("hallucinations", 1, "hallucination_rating", "hallucination_reasoning"),
}
_NEEDED = ("model", "prompt_id", *(part[2] for part in _PARTS.values()))
_RATING_COLUMNS = (*_NEEDED, "worker_id", *(part[3] for part in _PARTS.values()))
_VOTE_COLUMNS = ("pairing_id", "annotator_id", "battle_outcome", "justification_native")
_WINNERS = {"A": "a", "B": "b", "C": "tie", "0": "a", "1": "b", "2": "tie"}
_FETCH_AGAIN = "Restore the file from the PARIKSHA repository."

Files = Mapping[str, bytes]  # by path within the checkout
Key = tuple[str | None, str | None]  # prompt id and model
Outputs = dict[Key, str | None]


def read_pariksha(files: Files, name: str) -> Source:
    notes = [
        f"{name} has no {what} ({pattern})."
        for what, pattern in (("verdicts", _VERDICTS.format("*")), ("ratings", _RATINGS))
        if not _matching(files, pattern)
    ]
    warnings: list[str] = []
    # Of the scores alone, so that a study which took only those still knows the checkout.
    scores = sorted(path for pattern in PATTERNS for path in _matching(files, pattern))
    return Source(
        name=name,
        kind="PARIKSHA",
        digest=hashlib.sha256(b"".join(files[path] for path in scores)).hexdigest(),
        entries=_entries(files, notes, warnings),
        scale=Scale(0, 5),
        criteria=CRITERIA,
        may_be_public=True,
        credit=CREDIT,
        notes=notes,
        warnings=warnings,
    )


def _matching(files: Iterable[str], pattern: str) -> list[str]:
    return sorted(path for path in files if fnmatch(path, pattern))


def _records(files: Files, path: str, notes: list[str], noun: str) -> list[RowCells]:
    records = parse_json(decode(files[path], path, notes), Origin(path))
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise InputError(Origin(path), f"it is not a list of {noun}", _FETCH_AGAIN)
    return [RowCells(Origin(path, number), record) for number, record in enumerate(records, 1)]


def _per_model(
    files: Files, pattern: str, notes: list[str]
) -> Iterator[tuple[RowCells, str, RowCells]]:
    """The JSON files hold one object a prompt, with one nested object a model."""
    for path in _matching(files, pattern):
        for record in _records(files, path, notes, "prompts"):
            for model, value in record.values.items():
                if isinstance(value, dict):
                    yield record, model, RowCells(record.origin, value)


def _entries(files: Files, notes: list[str], warnings: list[str]) -> Iterator[Entry | InputError]:
    generated: Outputs = {}
    for record, model, answer in _per_model(files, OUTPUTS, notes):
        try:
            yield _generation(record, model, answer)
            generated[record.name("prompt_id"), model] = answer.text("response")
        except InputError as error:
            yield error

    judged: dict[Key, dict[str, RowCells]] = defaultdict(dict)
    for part, (folder, *_) in _PARTS.items():
        for record, model, mark in _per_model(files, _VERDICTS.format(folder), notes):
            judged[record.name("prompt_id"), model][part] = mark
    for key, marks in judged.items():
        try:
            entry = _attached(next(iter(marks.values())), key, generated)
            yield replace(entry, verdicts=_verdicts(marks))
        except InputError as error:
            yield error

    # A rating's language is its prompt's: two of these files carry each other's names.
    for path in _matching(files, _RATINGS):
        for row in read_columns(files[path], path, _RATING_COLUMNS):
            try:
                yield _rated(row, generated) if isinstance(row, RowCells) else row
            except InputError as error:
                yield error
    yield from _battles(files, generated, notes, warnings)


def _prompt(record: RowCells) -> Prompt:
    language, bucket = record.name("language"), record.name("prompt_type")
    return Prompt(
        key=record.name("prompt_id"),
        text=record.text("prompt"),
        language=language and language_code(language),
        bucket=bucket and canonical(bucket),
    )


def _generation(record: RowCells, model: str, answer: RowCells) -> Entry:
    if not record.has("prompt_id") or "response" not in answer.values:
        raise record.error(f"the prompt_id, or the response of {model}, is missing", _FETCH_AGAIN)
    generation = Generation(model=model, output=answer.verbatim("response") or "")
    return Entry(origin=record.origin, prompt=_prompt(record), generation=generation)


def _attached(cells: RowCells, key: Key, generated: Outputs) -> Entry:
    prompt_id, model = key
    if model is None or key not in generated:
        raise cells.error(
            f"the outputs have no answer by {quoted(model)} to the prompt {quoted(prompt_id)}",
            f"Restore {OUTPUTS} from the PARIKSHA repository.",
        )
    return Entry(
        origin=cells.origin, prompt=Prompt(key=prompt_id), generation=Generation(model=model)
    )


def _mark(cells: RowCells, column: str, part: str) -> int:
    value: Any = cells.values.get(column)
    flag = {"true": 1, "false": 0}.get(str(value).strip().lower())
    mark = flag if flag is not None and part == "hallucination" else cells.count(column)
    if mark is None or mark > _PARTS[part][1]:
        raise cells.error(
            f"the {part} mark {quoted(value)} is not within 0-{_PARTS[part][1]}", _FETCH_AGAIN
        )
    return mark


def criterion_scores(parts: Mapping[str, int]) -> dict[str, int]:
    """Turn PARIKSHA's marks into scores. It marks a hallucination with 1, the worse end."""
    return {part: 1 - mark if part == "hallucination" else mark for part, mark in parts.items()}


def _total(parts: dict[str, int]) -> int:
    return sum(criterion_scores(parts).values())


def _explained(reasons: dict[str, str | None]) -> str | None:
    lines = [
        f"{part.replace('_', ' ').capitalize()}: {reason}"
        for part, reason in reasons.items()
        if reason and reason != "none"
    ]
    return "\n".join(lines) or None


def _verdicts(marks: dict[str, RowCells]) -> tuple[Verdict, ...]:
    for part, (folder, *_) in _PARTS.items():
        if part not in marks:
            raise next(iter(marks.values())).error(
                f"this verdict lacks its {part} part",
                f"Restore {_VERDICTS.format(folder)} from the PARIKSHA repository.",
            )
    parts = {part: _mark(marks[part], "score", part) for part in _PARTS}
    overall = Verdict(
        judge="gpt-4",
        judge_prompt="pariksha",
        score=_total(parts),
        failure_mode="hallucination" if parts["hallucination"] else "none",
        reasoning=_explained({part: marks[part].text("justification") for part in _PARTS}),
    )
    scores = criterion_scores(parts).items()
    return overall, *(replace(overall, criterion=c, score=s, reasoning=None) for c, s in scores)


def _rated(cells: RowCells, generated: Outputs) -> Entry:
    if missing := [column for column in _NEEDED if column not in cells.values]:
        raise cells.error(f"it has no column {listing(missing)}", _FETCH_AGAIN)
    entry = _attached(cells, (cells.name("prompt_id"), cells.name("model")), generated)
    parts = {part: _mark(cells, column, part) for part, (_, _, column, _) in _PARTS.items()}
    rating = Rating(
        rater=without_point(cells.name("worker_id")),
        score=_total(parts),
        failure_mode="hallucination" if parts["hallucination"] else "none",
        note=_explained({part: cells.text(column) for part, (*_, column) in _PARTS.items()}),
    )
    scores = criterion_scores(parts).items()
    own = (replace(rating, criterion=c, score=s, note=None) for c, s in scores)
    return replace(entry, ratings=(rating, *own))


def _battles(
    files: Files, generated: Outputs, notes: list[str], warnings: list[str]
) -> Iterator[Entry | InputError]:
    """Join the outcomes, which name no model, to their pairings. Any of the files may be absent."""

    def records(pattern: str) -> Iterator[RowCells]:
        for path in _matching(files, pattern):
            try:
                yield from _records(files, path, notes, "battles")
            except InputError as error:  # such as a pointer to a large file that was not fetched
                warnings.append(f"{path} was left out, since {error.cause}. {_FETCH_AGAIN}")

    def votes() -> Iterator[RowCells | InputError]:
        for path in _matching(files, _VOTES):
            try:
                yield from read_columns(files[path], path, _VOTE_COLUMNS)
            except InputError as error:
                warnings.append(f"{path} was left out, since {error.cause}. {_FETCH_AGAIN}")

    pairings = {str(one.values.get("pairing_id")): one for one in records(_PAIRINGS)}
    unpaired, decided = Counter[str](), set[str]()
    for outcomes, is_judged in ((records(_JUDGED), True), (votes(), False)):
        for cells in outcomes:
            try:
                if isinstance(cells, InputError):
                    raise cells
                if (key := cells.name("pairing_id") or "") not in pairings:
                    unpaired[PurePosixPath(cells.origin.file).name] += 1
                    continue
                decided.add(key)
                yield _battle(pairings[key], cells, generated, is_judged)
            except InputError as error:
                yield error
    if unpaired:
        warnings.append(
            f"Left out {counted(unpaired.total(), 'pairwise outcome')} whose pairing is not in "
            f"{_PAIRINGS}, which names the models: see {listing(unpaired, 4)}."
        )
    if count := len(pairings) - len(decided):
        warnings.append(
            f"Left out {counted(count, 'battle')} with no outcome in {_JUDGED} or {_VOTES}."
        )


def _side(pairing: RowCells, number: int, generated: Outputs) -> Generation:
    """Give the response only if it is not the one that was scored, which is cleaned already."""
    model, response = pairing.name(f"model{number}"), f"response{number}"
    if model is None:
        raise pairing.error(f"its model{number} is missing", _FETCH_AGAIN)
    key = pairing.name("prompt_id"), model
    if response not in pairing.values or generated.get(key, "") == pairing.text(response):
        return Generation(model=model, sample=0)
    return Generation(model=model, output=pairing.verbatim(response) or "")


def _battle(pairing: RowCells, outcome: RowCells, generated: Outputs, is_judged: bool) -> Entry:
    first, second = (_side(pairing, number, generated) for number in (1, 2))
    if first.model == second.model:
        raise pairing.error(f"{quoted(first.model)} is in a battle against itself", _FETCH_AGAIN)
    said = without_point(outcome.name("battle_outcome"))
    if (winner := _WINNERS.get(said or "")) is None:
        raise outcome.error(f"the battle_outcome {quoted(said)} is not known", _FETCH_AGAIN)
    if is_judged:
        reasoning = outcome.text("justification")
        preference = Preference(
            winner=winner, judge="gpt-4", judge_prompt="pariksha", reasoning=reasoning
        )
    else:
        rater, note = outcome.name("annotator_id"), outcome.text("justification_native")
        preference = Preference(
            winner=winner, rater=without_point(rater), reasoning=None if note == "none" else note
        )
    prompt = Prompt(key=pairing.name("prompt_id"))
    if prompt.key is None:
        raise pairing.error("its prompt_id is missing", _FETCH_AGAIN)
    if not any((prompt.key, one.model) in generated for one in (first, second)):
        prompt = _prompt(pairing)
    return Entry(
        origin=outcome.origin,
        prompt=prompt,
        generation=first,
        opponent=second,
        preference=preference,
    )


def _read(folder: File, _: ReadOptions) -> Source:
    outputs = min(_matching(folder.members, f"*{OUTPUTS}"), key=len)
    top = outputs.rpartition(OUTPUTS.partition("*")[0])[0]
    return read_pariksha(folder.matching(*PATTERNS, *_OF_BATTLES, under=top), folder.name)


READER = Reader(
    name="PARIKSHA checkout",
    recognises=lambda folder: bool(_matching(folder.members, f"*{OUTPUTS}")),
    read=_read,
)
