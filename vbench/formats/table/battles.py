"""A row of the long table that is a battle, also as Chatbot Arena and MT-Bench save theirs."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from vbench.domain.config import SETTINGS
from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.domain.records import Entry, Generation, Person, Preference, Prompt, Source, updated
from vbench.domain.schema import OVERALL
from vbench.domain.vocabulary import BOTH_ORDERS, UNKNOWN
from vbench.formats.logs.fastchat import judge_version, turn_prompt
from vbench.formats.table import long_table, winners
from vbench.formats.table.cells import Columns, RowCells
from vbench.formats.table.columns import Layout
from vbench.formats.table.grids import Grid, Row
from vbench.formats.table.messages import Exchange, exchange, listed_exchange
from vbench.formats.table.numerals import without_point
from vbench.formats.table.paths import structured
from vbench.formats.table.roles import WINNER_ROLES
from vbench.formats.table.scores import declared_name, inclusion_probability
from vbench.formats.table.slice_fields import slice_roles
from vbench.text.labels import counted
from vbench.text.names import squashed

_MODELS = ("model_a", "model_b")
_OF_A_SCORER = ("judge", "judge_prompt", "rater", "criterion", "inclusion_probability")
_TEXTS = ("output_a", "output_b", "conversation_a", "conversation_b", "prompt", "turn")
# Arena and MT-Bench call the people who voted judges.
_A_PERSON = re.compile(r"arena_user_.+|(?:expert|author)_\d+")
_OF_BOTH_ORDERS = "gpt4_pair"
_NOBODY_KNOWN = ("arena_user", "human")
# Headings, squashed, of cells that tell one battle from another.
_TIMES = ("tstamp", "timestamp")
_IDS = ("id", "battleid")
_ROW_MARKS = (*_TIMES, *_IDS)
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # so that no key looks like a number

_EntryReader = Callable[[Row, Person | None], Entry]


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16].translate(_AS_LETTERS)


def _models(cells: RowCells) -> tuple[str, str] | None:
    first, second = (cells.name(column) for column in _MODELS)
    if first is None or second is None:
        if first is None and second is None and not any(map(cells.has, WINNER_ROLES)):
            return None
        lacking = _MODELS[first is not None]
        fix = f"Name the model in a {lacking} column, or give it with --set {lacking}=NAME."
        raise cells.error(f"it is a battle with no {lacking}", fix)
    if first == second:
        raise cells.error(
            f"{quoted(first)} is in a battle against itself",
            "Correct model_a or model_b. To compare two versions of a model, give each a name.",
        )
    return first, second


def _scorer(cells: RowCells) -> dict[str, Any]:
    """All of a preference but its winner and reasoning."""
    judge, prompt = structured(cells.values.get("judge")), cells.name("judge_prompt")
    if isinstance(judge, list) and len(judge) == 2 and all(isinstance(one, str) for one in judge):
        judge, prompt = judge_version(*judge)
    else:
        judge = cells.label("judge")
    rater = without_point(cells.label("rater"))
    if judge and (judge.casefold() in _NOBODY_KNOWN or _A_PERSON.fullmatch(judge)):
        rater = rater or (None if judge.casefold() in _NOBODY_KNOWN else judge)
        judge = prompt = None
    if judge == _OF_BOTH_ORDERS:
        prompt = prompt or BOTH_ORDERS
    if judge and rater:
        raise cells.error(
            "it names both a judge and a rater, but has one winner",
            "Give each a row of its own, or give one column the role ignore with --column.",
        )
    criterion = declared_name(cells, "criterion") or OVERALL
    if judge or (prompt and not rater):
        return {
            "judge": judge or UNKNOWN,
            "judge_prompt": prompt or UNKNOWN,
            "criterion": criterion,
        }
    chance = inclusion_probability(cells)
    return {"rater": rater, "criterion": criterion, "inclusion_probability": chance}


def _exchanges(cells: RowCells, has_lists: bool) -> tuple[Exchange | None, Exchange | None]:
    """Read each side's conversation, if the row has them. The user's turns must agree."""
    first, second = (
        exchange(cells, f"conversation_{side}", cells.count("turn"))
        or (listed_exchange(cells, "prompt", f"output_{side}") if has_lists else None)
        for side in "ab"
    )
    if first and second and first.prompt.split() != second.prompt.split():
        raise cells.error(
            "its two conversations answer different prompts", "A battle has one. Correct it."
        )
    return first, second


class BattleTable:
    """Reads a table's battles, with what only the whole table can show."""

    def __init__(
        self,
        grid: Grid,
        layout: Layout,
        columns_of: Callable[[tuple[str, ...]], Columns],
        source: Source,
    ) -> None:
        self._columns_of, self._source = columns_of, source

        def cells(*roles: str) -> Iterator[RowCells]:
            for headings, rows in grid.runs():
                yield from map(columns_of(headings).cells(roles), rows)

        self._by_name = False
        with suppress(InputError):  # it is raised again when the row is read
            self._by_name = winners.names_models(cells(*_MODELS, "winner"))
        spelt = {squashed(heading): heading for heading in layout.roles}
        self._marks = [spelt[one] for one in _ROW_MARKS if one in spelt]
        # MT-Bench asks about each turn of a question. Arena's id is of one conversation and vote.
        self._is_a_log = any(one in spelt for one in (*_TIMES, "anony"))
        turns: dict[str, set[str]] = defaultdict(set)
        for one in cells("prompt_id", "turn") if self._is_a_log and layout.headings("turn") else ():
            turns[str(one.values.get("prompt_id"))].add(str(one.values.get("turn")))
        self._in_turns = {key for key, numbers in turns.items() if len(numbers) > 1}
        # For each battle that names no prompt, its time or id if it has one.
        self._unkeyed: dict[Origin, list[str | None]] = {}
        self._has_ids = any(one in spelt for one in _IDS)  # which is then the last of those
        self._names_a_scorer = any(map(layout.headings, ("judge", "judge_prompt", "rater")))
        self._names_people_as_judges = any(
            _A_PERSON.fullmatch(str(cell).strip())
            for heading in layout.headings("judge")
            for cell in grid.column(heading)
        )
        shown = grid.column(spelt["anony"]) if "anony" in spelt else ()
        if count := sum(str(cell).strip().casefold() in ("false", "0") for cell in shown):
            source.warnings.append(
                f"{source.name}: {counted(count, 'battle')} showed the models' names (anony is "
                "false), and Arena's own ratings leave such battles out. To do so too, make it a "
                "slice with --column anony=slice, and filter the reports by it."
            )

    def reader(self, headings: tuple[str, ...], other_rows: _EntryReader) -> _EntryReader:
        """Make a function that reads a row, and hands `other_rows` those that are not battles."""
        columns = self._columns_of(headings)
        once, slices = columns.once, slice_roles(columns.places)
        has_lists = not winners.ONE_HOT.keys().isdisjoint(columns.places)
        of_a_prompt = [r for r in long_table.OF_A_PROMPT if not (has_lists and r == "prompt")]
        prompt_of = once(partial(long_table.read_prompt, slices=slices), *of_a_prompt, *slices)
        models_of = once(_models, *_MODELS, *WINNER_ROLES)
        winner_of = once(partial(winners.winner, by_name=self._by_name), *_MODELS, *WINNER_ROLES)
        scorer_of = once(_scorer, *_OF_A_SCORER)
        settings_of = once(_settings, *SETTINGS)
        others = ("model", "sample_a", "sample_b", "reasoning", "rater_note", "prompt_id")
        cells_of = columns.cells((*_TEXTS, *others, "judge_score", "human_score"))
        marks = [headings.index(one) for one in self._marks if one in headings]
        has_chats = has_lists or not {"conversation_a", "conversation_b"}.isdisjoint(columns.places)

        def entry(row: Row, person: Person | None) -> Entry:
            if (models := models_of(row)) is None:
                return other_rows(row, person)
            cells = cells_of(row)
            if scores := [one for one in ("judge_score", "human_score") if cells.has(one)]:
                raise cells.error(
                    f"it is a battle, and also has a {scores[0]}",
                    "Give a score a row of its own, with its model, or give that column the role "
                    "ignore with --column.",
                )
            (prompt, system), settings = prompt_of(row), settings_of(row)
            chats = _exchanges(cells, has_lists) if has_chats else (None, None)
            if chat := chats[0] or chats[1]:
                prompt = updated(prompt, text=chat.prompt or None, history=chat.history or None)
                system = chat.system_prompt
            elif has_lists:
                prompt = updated(prompt, text=cells.text("prompt"))
            if system and "system_prompt" not in settings:
                settings = settings | {"system_prompt": system}
            prompt = self._for_its_turn(prompt, cells)
            first, second = (
                self._side(cells, side, settings | {"model": model}, own, prompt)
                for side, model, own in zip("ab", models, chats, strict=True)
            )
            preference = None
            if winner := winner_of(row):
                scorer = scorer_of(row)
                note = None if "judge" in scorer else cells.text("rater_note")
                reasoning = note or cells.text("reasoning")
                preference = Preference(winner=winner, reasoning=reasoning, **scorer)
            if prompt.key is None and prompt.text is None:
                own_marks = [
                    RowCells(row.origin, {"id": row.values[at]}).name("id") for at in marks
                ]
                self._unkeyed[row.origin] = list(map(without_point, own_marks))
            return Entry(
                origin=row.origin,
                prompt=updated(prompt, history=None) if prompt.follows else prompt,
                person=person,
                generation=first,
                opponent=second,
                preference=preference,
            )

        return entry

    def _for_its_turn(self, prompt: Prompt, cells: RowCells) -> Prompt:
        turn = cells.count("turn")
        is_whole = self._is_a_log and str(cells.values.get("prompt_id")) not in self._in_turns
        if not (turn and prompt.key) or is_whole:
            return prompt
        own = turn_prompt(prompt.key, turn)
        fields = tuple(sorted(dict((prompt.fields or ()) + (own.fields or ())).items()))
        return replace(prompt, key=own.key, follows=own.follows, fields=fields)

    def _side(
        self,
        cells: RowCells,
        side: str,
        known: dict[str, Any],
        chat: Exchange | None,
        prompt: Prompt,
    ) -> Generation:
        history = (chat.history or None) if chat else prompt.history
        output = chat.output if chat else cells.verbatim(f"output_{side}") or None
        return Generation(
            **known,
            output=output,
            sample=cells.count(f"sample_{side}"),
            history=history if prompt.follows or history != prompt.history else None,
        )

    def _give_keys(self, rows: list[Entry | InputError]) -> None:
        """Give each battle that names no prompt one of its own, whatever the order of the rows."""
        alike: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        for at, one in enumerate(rows):
            if isinstance(one, Entry) and one.origin in self._unkeyed:
                vote, marks = one.preference, self._unkeyed[one.origin]
                said = vote and (vote.winner, vote.judge, vote.criterion)
                models = [side.model for side in one.generations]
                if self._has_ids and marks and marks[-1]:  # one battle, whoever decided it
                    key = f"battle-{_hashed((sorted(models), marks[-1]))}"
                    rows[at] = replace(one, prompt=replace(one.prompt, key=key))
                else:
                    alike[_hashed((models, said, marks))].append((at, one))
        table = _hashed(sorted((name, len(own)) for name, own in alike.items()))
        for name, own in alike.items():
            if len(own) > 1:
                own.sort(
                    key=lambda row: repr((row[1].preference, row[1].generations, row[1].prompt))
                )
            for number, (at, one) in enumerate(own):
                # With no time or id, like rows in two different tables are different battles.
                within = None if any(self._unkeyed[one.origin]) else table
                key = f"battle-{_hashed((within, name, number))}"
                rows[at] = replace(one, prompt=replace(one.prompt, key=key))

    def finished(self, entries: Iterable[Entry | InputError]) -> Iterator[Entry | InputError]:
        """Settle what depends on the table's other rows, and say what the user should know."""
        rows, source = list(entries), self._source
        self._give_keys(rows)
        if self._names_people_as_judges:
            rows = self._with_last_votes(rows)
        if self._unkeyed:
            source.notes.append(
                f"{source.name}: {counted(len(self._unkeyed), 'battle')} had no prompt or "
                "prompt_id, so each counts as a prompt of its own. If they share prompts, the "
                "intervals are too narrow."
            )
        battles = [one for one in rows if isinstance(one, Entry) and one.opponent]
        if not self._names_a_scorer and any(one.preference for one in battles):
            source.notes.append(
                f"{source.name} names no judge or rater, so its winners are taken for people's "
                "votes. A judge's need a judge column, or its name with --set judge=NAME."
            )
        if count := sum(one.preference is None for one in battles):
            source.warnings.append(
                f"{source.name}: {counted(count, 'battle')} had no winner, and so no preference."
            )
        if any(one.preference and one.preference.judge == _OF_BOTH_ORDERS for one in battles):
            source.warnings.append(
                f"{source.name}: each winner of {_OF_BOTH_ORDERS} sums up both orders, so its "
                "share of wins for the first answer says nothing of position bias."
            )
        models = {side.model for one in battles for side in one.generations}
        battles.clear()
        if twins := _spelt_alike(models):
            source.warnings.append(
                f"{source.name}: {listing(map(quoted, twins), 6)} are spelt almost alike, but "
                "count as different models."
            )
        rows.sort(key=_merge_rank)
        rows.reverse()
        while rows:
            yield rows.pop()  # so that each is freed

    def _with_last_votes(self, rows: list[Entry | InputError]) -> list[Entry | InputError]:
        """In these tools' files a person may have voted twice on one battle."""
        last: dict[object, Entry | InputError] = {}
        for at, one in enumerate(rows):
            key: object = at
            if isinstance(one, Entry) and (vote := one.preference) and vote.rater:
                key = one.prompt, one.generation, one.opponent, vote.rater, vote.criterion
            last[key] = one
        if count := len(rows) - len(last):
            self._source.warnings.append(
                f"{self._source.name}: left out {counted(count, 'vote')} that the same person "
                "cast again on the same battle. The last one counts."
            )
        return list(last.values())


def _spelt_alike(models: Collection[str]) -> list[str]:
    spellings = Counter(map(squashed, models))
    return sorted(one for one in models if spellings[squashed(one)] > 1)


def _merge_rank(row: Entry | InputError) -> int:
    """Put battles after the other rows, and those with no text last, to find their generations."""
    if isinstance(row, InputError) or not row.opponent:
        return 0
    return 1 if row.opponent.output is not None else 2


def _settings(cells: RowCells) -> dict[str, Any]:
    """The settings that a row gives, which hold for both its models."""
    return {name: one for name, one in long_table.call_fields(cells).items() if one is not None}
