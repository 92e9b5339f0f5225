"""A row's verdicts and ratings: one for its `criterion`, or one for each column of scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

from vbench.domain.records import Rating, Verdict
from vbench.domain.schema import LONGEST_NAME, OVERALL, schema_name
from vbench.domain.vocabulary import UNKNOWN
from vbench.formats.table.cells import Columns, RowCells
from vbench.formats.table.grids import Row
from vbench.formats.table.numerals import without_point
from vbench.formats.table.paths import structured
from vbench.formats.table.roles import role_name, stem
from vbench.text.decoding import shown
from vbench.text.personal import scrub


def declared_name(cells: RowCells, column: str) -> str | None:
    """Read the name of a criterion or a failure mode."""
    label = cells.label(column)
    if label is None:
        return None
    fix = "Give a short name, or give that column another role with --column HEADING=ROLE."
    # A name is stored, sent and published as it is. "wrong name used" only sounds like a person's.
    if set(scrub(label.replace("_", " ")).kinds) - {"name", "address"}:
        raise cells.error(f"its {stem(column)} holds personal data", fix)
    if len(label) > LONGEST_NAME:
        raise cells.error(
            f"{stem(column)} {shown(label)} is longer than a name, of {LONGEST_NAME} characters",
            fix,
        )
    return schema_name(label) or None


def _criterion(cells: RowCells, score: str) -> str:
    return role_name(score) or declared_name(cells, "criterion") or OVERALL


def _verdict_fields(cells: RowCells, score: str, mode: str) -> dict[str, Any] | None:
    """All of a verdict but its reasoning, which seldom repeats."""
    number = cells.number(score, small=True)
    if number is None:
        return None
    return {
        "judge": cells.name("judge") or UNKNOWN,
        "judge_prompt": cells.name("judge_prompt") or UNKNOWN,
        "score": number,
        "criterion": _criterion(cells, score),
        "failure_mode": declared_name(cells, mode),
    }


def inclusion_probability(cells: RowCells) -> float | None:
    probability = cells.number("inclusion_probability", small=True)
    if probability is not None and not 0 < probability <= 1:
        raise cells.error(
            f"inclusion_probability {probability:g} is not a probability",
            "Give a number above 0 and at most 1, or leave the cell empty.",
        )
    return probability


def _rating(cells: RowCells, score: str, mode: str, note: str) -> Rating | None:
    number = cells.number(score, small=True)
    if number is None:
        return None
    return Rating(
        rater=without_point(cells.name("rater")),
        score=number,
        criterion=_criterion(cells, score),
        inclusion_probability=inclusion_probability(cells),
        failure_mode=declared_name(cells, mode),
        note=cells.text(note),
    )


def _ratings(cells: RowCells, score: str, mode: str, note: str) -> tuple[Rating, ...]:
    """A list of scores is several people's. Their names, modes and notes may be lists too."""
    scores = structured(cells.values[score])
    each = [cells]
    if isinstance(scores, list):
        given = {name: structured(cells.values.get(name)) for name in ("rater", mode, note)}
        lists = {name: one for name, one in given.items() if isinstance(one, list)}
        lacks_names = len(scores) > 1 and cells.has("rater") and "rater" not in lists
        for name in ["rater"] if lacks_names else lists:
            if lacks_names or len(lists[name]) != len(scores):
                raise cells.error(
                    f"{score} is a list of {len(scores)}, but {name} is not",
                    f"Give a list of the same length as {name}, or leave it out.",
                )
        lists[score] = scores
        each = [
            cells.with_values({name: one[at] for name, one in lists.items()})
            for at in range(len(scores))
        ]
    return tuple(filter(None, (_rating(one, score, mode, note) for one in each)))


def _beside(columns: Columns, score: str, role: str) -> str:
    """A criterion's own column for a role, or else the one that all criteria share."""
    own = f"{role}:{role_name(score)}"
    return own if own in columns.places else role


def verdict_reader(columns: Columns) -> Callable[[Row], tuple[Verdict, ...]]:
    readers = []
    for score in (role for role in columns.places if stem(role) == "judge_score"):
        mode, reasoning = (_beside(columns, score, role) for role in ("failure_mode", "reasoning"))
        read = partial(_verdict_fields, score=score, mode=mode)
        fields_of = columns.once(read, score, mode, "judge", "judge_prompt", "criterion")
        readers.append((fields_of, columns.cells([reasoning]), reasoning))

    def verdicts(row: Row) -> tuple[Verdict, ...]:
        found: tuple[Verdict, ...] = ()
        for fields_of, cells_of, reasoning in readers:
            if fields := fields_of(row):
                found += (Verdict(**fields, reasoning=cells_of(row).text(reasoning)),)
        return found

    return verdicts


def rating_reader(columns: Columns) -> Callable[[Row], tuple[Rating, ...]]:
    readers = []
    for score in (role for role in columns.places if stem(role) == "human_score"):
        mode, note = (_beside(columns, score, r) for r in ("human_failure_mode", "rater_note"))
        read = partial(_ratings, score=score, mode=mode, note=note)
        shared = ("rater", "criterion", "inclusion_probability")
        readers.append(columns.once(read, score, mode, note, *shared))
    if len(readers) == 1:
        return readers[0]
    return lambda row: tuple(rating for read in readers for rating in read(row))
