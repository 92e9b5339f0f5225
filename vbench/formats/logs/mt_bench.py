"""An MT-Bench folder, as FastChat's `llm_judge` scripts save it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import PurePosixPath

from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.domain.records import Entry, Generation, Prompt, Source, Turn, Verdict
from vbench.domain.schema import Scale, SliceField
from vbench.domain.vocabulary import canonical
from vbench.formats.logs.fastchat import judge_version, last_judgments, pair_entries, turn_prompt
from vbench.formats.logs.reading import json_rows
from vbench.formats.spec import File, Reader, ReadOptions, expecting_layout
from vbench.formats.table.cells import RowCells
from vbench.text.decoding import decode
from vbench.text.labels import counted

_QUESTIONS = "question.jsonl"
_FOLDERS = _ANSWERS, _JUDGMENTS, _REFERENCES = "model_answer", "model_judgment", "reference_answer"
_FAILED_CALL, _NO_SCORE = "$ERROR$", -1


@dataclass(frozen=True, slots=True)
class _Row:
    """One line of a file, all of which name a question."""

    file: str  # its name without the ending, by which judgments know a model
    cells: RowCells

    @property
    def question(self) -> str:
        if (name := self.cells.name("question_id")) is None:
            raise KeyError("question_id")
        return name

    def texts(self, values: object) -> list[str | None]:
        """Read a list that has one text for each turn."""
        listed = values if isinstance(values, list) else [values]
        return [RowCells(self.cells.origin, {"a turn": one}).verbatim("a turn") for one in listed]

    def choices(self) -> list[list[str | None]]:
        return [self.texts(choice["turns"]) for choice in self.cells.values["choices"]]


class _Bench:
    """Makes the entries of one folder: its questions, then its answers, then its judgments."""

    def __init__(self, files: Mapping[str, bytes], name: str) -> None:
        self._files, self._name = files, name
        self.notes: list[str] = []
        self._prompts: dict[str, list[Prompt]] = {}  # each question's turns
        self._models: dict[str | None, str] = {}  # by every name that they go by
        self._failed: set[tuple[str, str | None]] = set()  # a model, and a prompt's key
        self._gaps = Counter[str]()  # by what is said of them

    def entries(self) -> list[Entry | InputError]:
        return [*self._questions(), *self._answers(), *self._judgments()]

    def warnings(self) -> list[str]:
        return [f"{self._name}: {count:,} of the {said}" for said, count in self._gaps.items()]

    def _rows(self, pattern: str) -> Iterator[_Row]:
        for path in sorted(path for path in self._files if fnmatch(path, pattern)):
            name = f"{self._name}/{path}"
            for origin, row in json_rows(decode(self._files[path], name, self.notes), name):
                yield _Row(PurePosixPath(path).stem, RowCells(origin, row))

    def _questions(self) -> Iterator[Entry]:
        rows = self._rows(f"{_REFERENCES}/*.jsonl")
        worked = {row.question: row.choices()[0] for row in rows}
        for row in self._rows(_QUESTIONS):
            hints = dict(enumerate(row.texts(row.cells.values.get("reference"))))
            references = dict(enumerate(worked.get(row.question, ())))
            category, turns = row.cells.name("category"), list[Prompt]()
            for at, text in enumerate(row.texts(row.cells.values["turns"])):
                hint, reference = _stripped(hints.get(at)), _stripped(references.get(at))
                prompt = replace(
                    turn_prompt(row.question, at + 1),
                    text=_stripped(text),
                    bucket=category and canonical(category),
                    reference=reference or hint,
                    rubric=f"Expected: {hint}" if reference and hint else None,
                )
                turns.append(prompt)
                yield Entry(origin=row.cells.origin, prompt=prompt)
            self._prompts[row.question] = turns

    def _answers(self) -> Iterator[Entry | InputError]:
        rows = self._rows(f"{_ANSWERS}/*.jsonl")
        # The scripts append to their files, and FastChat takes the last answer too.
        for row in {(row.file, row.question): row for row in rows}.values():
            self._models.setdefault(row.cells.name("model_id"), row.file)
            self._models[row.file] = row.file
            if row.question not in self._prompts:
                yield _no_such_turn(row, 1)
                continue
            for sample, outputs in enumerate(row.choices()):
                yield from self._conversation(row, sample, outputs)

    def _conversation(self, row: _Row, sample: int, outputs: list[str | None]) -> Iterator[Entry]:
        history: list[Turn] = []
        for prompt, output in zip(self._prompts[row.question], outputs, strict=False):
            if output in (None, _FAILED_CALL):
                self._gaps["calls failed, and have no generation and no score."] += 1
                self._failed.update([] if sample else [(row.file, prompt.key)])
            else:
                yield Entry(
                    origin=row.cells.origin,
                    prompt=Prompt(key=prompt.key),
                    generation=Generation(
                        model=row.file, sample=sample, output=output, history=tuple(history) or None
                    ),
                )
            history += [Turn("user", prompt.text or ""), Turn("assistant", output or "")]

    def _judgments(self) -> Iterator[Entry | InputError]:
        newest: dict[tuple[object, ...], Entry] = {}
        battles: list[Entry] = []
        for row in self._rows(f"{_JUDGMENTS}/*.jsonl"):
            try:
                if "model_1" in row.cells.values:
                    battles += self._battles(row)
                    continue
                entry = self._judgment(row)
            except InputError as error:
                yield error
                continue
            if entry and entry.generation:
                (verdict,) = entry.verdicts
                same = entry.prompt.key, entry.generation.model, verdict.judge, verdict.judge_prompt
                if same in newest:
                    said = "judgments were made again, and the last counts."
                    self._gaps[f"{said} FastChat's own means count them all."] += 1
                newest[same] = entry
        yield from newest.values()
        yield from last_judgments(battles, self._gaps)

    def _key(self, row: _Row) -> str | None:
        turn, turns = row.cells.count("turn") or 1, self._prompts.get(row.question, [])
        if turn > len(turns):
            raise _no_such_turn(row, turn)
        return turns[turn - 1].key

    def _battles(self, row: _Row) -> list[Entry]:
        named, key = [str(row.cells.values[f"model_{at}"]) for at in (1, 2)], self._key(row)
        first, second = (self._models.get(one, one) for one in named)
        if not self._failed.isdisjoint([(first, key), (second, key)]):
            return []
        if not self._models.keys() >= set(named):
            self._gaps[f"judgments are of models with no file in {_ANSWERS}."] += 1
        return list(pair_entries(row.cells, Prompt(key=key), (first, second), self._gaps))

    def _judgment(self, row: _Row) -> Entry | None:
        cells = row.cells
        key, named = self._key(row), str(cells.values["model"])
        model = self._models.get(named, named)
        if (model, key) in self._failed:
            return None
        if (score := cells.number("score", small=True)) is None or score == _NO_SCORE:
            self._gaps["judgments gave no score, and were left out, as in FastChat."] += 1
            return None
        if named not in self._models:
            self._gaps[f"judgments are of models with no file in {_ANSWERS}."] += 1
        judge, wording = row.texts(cells.values["judge"])
        judge, wording = judge_version(judge or row.file, wording or "single")
        verdict = Verdict(
            judge=judge,
            judge_prompt=wording,
            score=score,
            reasoning=cells.text("judgment"),
        )
        return Entry(
            origin=cells.origin,
            prompt=Prompt(key=key),
            generation=Generation(model=model, sample=0),  # FastChat judges the first choice
            verdicts=(verdict,),
        )


def _stripped(text: str | None) -> str | None:
    return (text or "").replace("\r\n", "\n").strip() or None


def _no_such_turn(row: _Row, turn: int) -> InputError:
    return row.cells.error(
        f"{_QUESTIONS} has no turn {turn} of the question {quoted(row.question)}",
        f"Restore the {_QUESTIONS} that was answered.",
    )


def _benches(folder: File) -> list[str]:
    """List the paths at which a folder holds questions with their files, the fullest first."""
    tops = (
        path.removesuffix(_QUESTIONS)
        for path in folder.members
        if PurePosixPath(path).name == _QUESTIONS
    )
    sizes = {
        top: sum(path.startswith(f"{top}{one}/") for path in folder.members for one in _FOLDERS)
        for top in tops
    }
    return sorted(filter(sizes.get, sizes), key=lambda top: -sizes[top])


def _read(folder: File, _: ReadOptions) -> Source:
    top, *others = _benches(folder)
    files = folder.matching(_QUESTIONS, *(f"{one}/*.jsonl" for one in _FOLDERS), under=top)
    name = f"{folder.name}/{top}".rstrip("/")
    bench = _Bench(files, name)
    with expecting_layout("FastChat", replace(folder, name=name)):
        entries = bench.entries()
    if not entries:
        raise InputError(Origin(f"{name}/{_QUESTIONS}"), "it holds no question", "Restore it.")
    warnings = bench.warnings()
    if others:
        warnings.append(
            f"{folder.name} holds {counted(len(others), 'more benchmark')}, left out here: "
            f"{listing(others)}. Import each into a study of its own."
        )
    return Source(
        name=name,
        kind=READER.name,
        digest=hashlib.sha256(b"".join(files[path] for path in sorted(files))).hexdigest(),
        entries=entries,
        provides=("prompts", "outputs"),
        scale=Scale(1, 10),
        slice_fields=(SliceField("turn"),),
        may_be_public=True,
        warnings=warnings,
        notes=bench.notes,
    )


READER = Reader(name="MT-Bench folder", recognises=lambda one: bool(_benches(one)), read=_read)
