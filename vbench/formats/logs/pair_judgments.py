"""A file of FastChat's pairwise judgments, given without its MT-Bench folder."""

import re
from collections import Counter

from vbench.domain.errors import InputError
from vbench.domain.records import Entry, Source
from vbench.formats.logs.fastchat import last_judgments, pair_entries, turn_prompt
from vbench.formats.logs.reading import json_rows
from vbench.formats.spec import File, Reader, ReadOptions, expecting_layout
from vbench.formats.table.cells import RowCells
from vbench.formats.table.numerals import without_point


def _recognises(file: File) -> bool:
    if b"g1_winner" not in file.read().replace(b"\0", b""):  # most files need no decoding
        return False
    return all(re.search(rf'"{key}"\s*:', file.text()) for key in ("g1_winner", "model_1"))


def _games(cells: RowCells, gaps: Counter[str]) -> list[Entry]:
    named = [without_point(cells.name(key)) for key in ("question_id", "model_1", "model_2")]
    question, first, second = named
    if not (question and first and second):
        raise cells.error("it lacks its question_id, model_1 or model_2", "Correct it.")
    prompt = turn_prompt(question, cells.count("turn") or 1)
    return list(pair_entries(cells, prompt, (first, second), gaps))


def _read(file: File, _: ReadOptions) -> Source:
    entries: list[Entry | InputError] = []
    gaps = Counter[str]()
    with expecting_layout("FastChat", file):
        for origin, row in json_rows(file.text(), file.name):
            try:
                entries += _games(RowCells(origin, row), gaps)
            except InputError as error:
                entries.append(error)
    entries = last_judgments(entries, gaps)
    return Source(
        name=file.name,
        kind=READER.name,
        digest=file.digest(),
        entries=entries,
        provides=(),
        has_battles=True,
        may_be_public=True,
        warnings=[f"{file.name}: {count:,} of the {said}" for said, count in gaps.items()],
    )


READER = Reader(
    name="FastChat pair file", suffixes=(".jsonl", ".json"), recognises=_recognises, read=_read
)
