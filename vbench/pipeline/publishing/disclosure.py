"""What a study loses on its way out: personal data in its text, and values that few people have."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from vbench.domain.annotations import SavedView
from vbench.domain.vocabulary import PARTICULARS, SLICE_FIELDS
from vbench.pipeline.intake.redactions import REDACTED, redactor
from vbench.pipeline.intake.regrouping import is_sourced
from vbench.pipeline.publishing.context_scrubbing import (
    CONTEXT_COLUMNS,
    changed_texts,
    scrubbed_context,
)
from vbench.reports.coverage import FEW_PARTICIPANTS
from vbench.store.transfer import bundle_rows
from vbench.text.labels import counted
from vbench.text.names import squashed
from vbench.text.personal import PersonalData, ScrubResult, scrub
from vbench.text.personal.numbers import asks_for_a_quantity
from vbench.text.personal.passage import TokenisedText

Redact = Callable[[str, str, bool], str]  # a text, its prompt's id, and whether names may stay
_TEXTS_REMEMBERED = 100_000
_GENERATIONS = ("generation_row", "generation_a_row", "generation_b_row")  # that a text is about
# What each column is called, and the reports that show it or depend on it.
_SCRUBBED = {
    "prompt": ("prompt", ("prompts", "generations", "suite")),
    "output": ("output", ("generations", "biases")),
    "model_reasoning": ("reasoning trace", ("generations",)),
    "reasoning": ("verdict", ("generations",)),
    "rater_note": ("rater's note", ("ratings",)),
    "check_reason": ("check", ("generations",)),
    "annotation_text": ("annotation", ("tags", "annotations", "generations")),
    "cause": ("failure message", ("judging",)),
    "reference": ("reference", ("prompts", "generations")),
    "rubric": ("rubric", ("prompts", "generations")),
    "prompt_system_prompt": ("system prompt", ("prompts", "generations")),
    "history": ("conversation", ("prompts", "generations")),
    "generation_history": ("model's conversation", ("generations",)),
    "fields": ("prompt's field", ("prompts", "generations")),
    "generation_fields": ("generation's field", ("generations",)),
}
_BLANKED = {
    "state": ("prompts", "coverage", "generations", "sample"),
    "age_band": ("prompts", "coverage", "generations"),
    "fluency": ("prompts", "coverage", "generations"),
    "primary_language": ("prompts", "coverage"),
}
_BLANKED_FIELD = ("prompts", "generations")  # one of the user's


@dataclass(frozen=True, slots=True)
class _Context:
    """What a prompt means for the texts that came from it."""

    key: str
    text: str | None
    participant: str | None
    is_public: bool
    is_sourced: bool
    asking: str  # a prompt that asks for a quantity, if this one does
    lost: tuple[PersonalData, ...]
    published: str  # with a fixed answer: it, its rivals and its question, which are no secret


class DisclosureControl:
    """Cleans a bundle's rows. Give it the prompts first, then the generations, then the rest."""

    def __init__(self, redact: Redact, endpoints: Collection[str]) -> None:
        self._redact = redact
        places = {place for one in endpoints for place in (one, urlsplit(one).netloc) if place}
        by_length = sorted(places, key=lambda place: (-len(place), place))
        self._endpoint = re.compile("|".join([r"\b[a-z]+://\S+", *map(re.escape, by_length)]))
        self._contexts: dict[int, _Context] = {}
        # By generation, since a judge may quote its output.
        self._lost: dict[int, tuple[PersonalData, ...]] = {}
        self._scrub = lru_cache(_TEXTS_REMEMBERED)(_scrubbed)
        self._scrubbed: Counter[str] = Counter()
        self._has_preferences = False
        self._blanked: dict[str, int] = {}  # participants, by field
        self._rare: set[tuple[str, str]] = set()  # the names and values of generations' fields
        # What was blanked, as a field and a value, by prompt. A tag or a note may repeat it.
        self._hidden: dict[int, set[tuple[str, str]]] = defaultdict(set)

    def blank_rare_values(self, prompts: pd.DataFrame) -> None:
        """Blank the values that few participants have. A prompt with no participant keeps its."""
        people = prompts["participant"]
        for field in PARTICULARS:
            covered = people.groupby(prompts[field]).transform("nunique")
            rare = people.notna() & prompts[field].notna() & (covered < FEW_PARTICIPANTS)
            if rare.any():
                for row, value in prompts.loc[rare, ["row", field]].to_numpy():
                    self._hidden[row].add((field, value))
                prompts.loc[rare, field] = None
                self._blanked[field] = people[rare].nunique()
        owned = list(zip(people, prompts["fields"], strict=True))
        rare_values = self._rare_values(owned)
        cells = [
            self._without(rare_values, row, fields) if who else fields
            for row, (who, fields) in zip(prompts["row"], owned, strict=True)
        ]
        prompts["fields"] = pd.Series(cells, prompts.index, dtype=object)

    def _without(
        self, rare: set[tuple[str, str]], prompt: int, fields: dict[str, str] | None
    ) -> dict[str, str] | None:
        if fields and (found := rare.intersection(fields.items())):
            self._hidden[prompt] |= found
        return dict(pair for pair in fields.items() if pair not in rare) if fields else None

    def names_a_blanked_value(self, view: SavedView) -> bool:
        return any(not own.isdisjoint(view.filters()) for own in self._hidden.values())

    def blanks(self, field: str, value: str) -> bool:
        return any((field, value) in own for own in (self._rare, *self._hidden.values()))

    def clean_label(self, text: str) -> str:
        """Clean typed words that belong to no prompt, such as a view's name."""
        blanked = self._rare.union(*self._hidden.values())
        return _hiding(blanked, self._redact(str(scrub(text).text), "", False))

    def count_generation_fields(self, owned: Iterable[tuple[str | None, Any]]) -> None:
        """Learn which values to blank, from each generation's participant and fields."""
        self._rare = self._rare_values(owned)

    def _rare_values(self, owned: Iterable[tuple[str | None, Any]]) -> set[tuple[str, str]]:
        people = defaultdict(set)
        for who, fields in owned:
            for pair in fields.items() if who and fields else ():
                people[pair].add(who)
        rare = {pair for pair, own in people.items() if len(own) < FEW_PARTICIPANTS}
        affected: dict[str, set[str | None]] = defaultdict(set)
        for name, value in rare:
            affected[name] |= people[name, value]
        self._blanked |= {name: len(affected[name]) for name in sorted(affected)}
        return rare

    def clean_prompts(self, prompts: pd.DataFrame) -> None:
        """Scrub the prompts, but for public ones and a suite's, whose answers depend on them."""
        asking, texts = "", []
        prompts.loc[prompts["participant"].notna(), "public"] = None
        row: Any
        for row in prompts.itertuples():
            text, has_key = row.prompt, row.answer is not None or row.pattern is not None
            lost: tuple[PersonalData, ...] = ()
            is_kept = row.public or (has_key and not row.participant)
            if text and not is_kept and (found := self._scrub(text, "", ())):
                text, lost = str(found.text), found.found
                self._scrubbed["prompt"] += 1
            texts.append(text)
            context = (text or "").replace(REDACTED, "")
            asks = bool(context) and asks_for_a_quantity(TokenisedText(context))
            if asks:  # that is all that the scrubber takes from a prompt, so one stands for all
                asking = asking or context
            published = [row.answer, row.pattern, row.rivals, text] if has_key else []
            self._contexts[row.row] = _Context(
                key=row.prompt_id,
                text=text,
                participant=row.participant,
                is_public=bool(row.public),
                is_sourced=is_sourced(row),
                asking=asking if asks else "",
                lost=lost,
                published="|".join(filter(None, published)),
            )
        prompts["prompt"] = pd.Series(texts, prompts.index, dtype=object)
        for column in CONTEXT_COLUMNS["prompts"]:
            self._clean_context(column, prompts, prompts["row"].tolist())

    def clean_results(self, table: str, rows: pd.DataFrame) -> None:
        self._has_preferences |= table == "preferences" and len(rows) > 0
        if table == "generations" and self._rare:
            cells = [
                self._without(self._rare, prompt, fields)
                if self._contexts[prompt].participant
                else fields
                for prompt, fields in zip(
                    rows["prompt_row"], rows["generation_fields"], strict=True
                )
            ]
            rows["generation_fields"] = pd.Series(cells, rows.index, dtype=object)
        for column in bundle_rows.free_texts(table, list(rows.columns)):
            if column in CONTEXT_COLUMNS.get(table, ()):
                self._clean_context(column, rows, rows["prompt_row"].tolist())
            else:
                self._clean_column(table, column, rows)

    def _redacted(self, context: _Context, text: str) -> str:
        return self._redact(text, context.key, context.is_sourced or context.is_public)

    def _clean_context(self, column: str, rows: pd.DataFrame, prompts: list[int]) -> None:
        cells: list[Any] = rows[column].tolist()
        for at, prompt in enumerate(prompts):
            if given := cells[at]:
                context = self._contexts[prompt]
                if not context.is_public:
                    cells[at] = scrubbed_context(column, given, context.text, context.lost)
                cells[at] = changed_texts(cells[at], partial(self._redacted, context))
                self._scrubbed[column] += cells[at] != given
        rows[column] = pd.Series(cells, rows.index, dtype=object)

    def _clean_column(self, table: str, column: str, rows: pd.DataFrame) -> None:
        links = ["row"] if table == "generations" else [c for c in _GENERATIONS if c in rows]
        generations = rows[links].to_numpy().tolist()
        texts: list[Any] = rows[column].tolist()
        for at, prompt in enumerate(rows["prompt_row"].tolist()):
            if not (text := texts[at]):
                continue
            context, (generation, *rivals) = self._contexts[prompt], generations[at]
            lost_before = self._lost.get(generation, context.lost)
            for rival in rivals:
                lost_before = tuple(dict.fromkeys((*lost_before, *self._lost.get(rival, ()))))
            if column == "cause":
                text = self._endpoint.sub("<ENDPOINT>", text)
            if table == "annotations":  # the owner's words, even about published text
                text = _hiding(self._hidden.get(prompt, ()), self._redact(text, context.key, False))
            is_kept = context.is_public and table != "annotations"
            text, lost = (text, ()) if is_kept else self._cleaned(text, context, lost_before)
            if lost and table == "generations":
                self._lost[generation] = tuple(dict.fromkeys((*lost_before, *lost)))
            if (text := self._redacted(context, text)) != texts[at]:
                texts[at] = text
                self._scrubbed[table if table == "preferences" else column] += 1
        rows[column] = pd.Series(texts, rows.index, dtype=object)

    def _cleaned(
        self, text: str, context: _Context, lost_before: tuple[PersonalData, ...]
    ) -> tuple[str, tuple[PersonalData, ...]]:
        scrubbed = self._scrub(text, context.asking, lost_before)
        if scrubbed is None:
            return text, ()
        kept = {one.value for one in scrubbed.found if _is_in(one.value, context.published)}
        if not kept:
            return str(scrubbed.text), scrubbed.found
        # Hidden from the scrubber behind private-use characters, then put back.
        unused = (char for char in map(chr, count(0xF0000)) if char not in text)
        masks = dict(zip(sorted(kept, key=lambda one: (-len(one), one)), unused, strict=False))
        for value, mask in masks.items():
            text = re.sub(_as_a_word(value), mask, text)
        rest = scrub(text, context.asking, lost_before)
        return rest.text.translate({ord(mask): value for value, mask in masks.items()}), rest.found

    def changes(self) -> list[str]:
        """Say what was changed, with the reports that it moves. No blanked value is named."""
        sentences = []
        for field, people in self._blanked.items():
            is_sliced = field in SLICE_FIELDS or field not in _BLANKED
            sliced = f", and any report split or filtered by `{field}`" if is_sliced else ""
            sentences.append(
                f"`{field}` is blank for {counted(people, 'participant')}, whose value covers "
                f"fewer than {FEW_PARTICIPANTS}. This can change "
                f"{_named(_BLANKED.get(field, _BLANKED_FIELD))}{sliced}."
            )
        for column, (noun, reports) in _SCRUBBED.items():
            if times := self._scrubbed[column]:
                if column == "output" and self._has_preferences:  # `elo` may allow for length
                    reports = (*reports, "battles", "pairwise-biases", "elo")
                sentences.append(
                    f"Private details were removed from {counted(times, noun)}. Stored scores "
                    f"stay, but this can change {_named(reports)}."
                )
        if times := self._scrubbed["preferences"]:
            sentences.append(
                f"Private details were removed from {counted(times, 'preference')}. Their winners "
                "stay."
            )
        return sentences


def _hiding(blanked: Iterable[tuple[str, str]], text: str) -> str:
    """Redact blanked values. One of a letter or two, such as `hi`, would match other words."""
    for value in sorted({value for _, value in blanked}, key=lambda one: (-len(one), one)):
        text = redactor(value)(text) if len(value) > 2 else text
    return text


def _scrubbed(text: str, asking: str, lost_before: tuple[PersonalData, ...]) -> ScrubResult | None:
    """Scrub a text. Returns None if it has nothing to remove, so the cache holds no copy."""
    scrubbed = scrub(text, asking, lost_before)
    return scrubbed if scrubbed.found else None


def _named(reports: tuple[str, ...]) -> str:
    names = ", ".join(f"`{name}`" for name in reports)
    return f"the reports {names}" if len(reports) > 1 else f"the report {names}"


def _as_a_word(value: str) -> str:
    return rf"(?<!\w){re.escape(value)}(?!\w)"


def _is_in(value: str, published: str) -> bool:
    if not published:
        return False
    as_an_answer = squashed(value) in map(squashed, published.split("|"))
    return as_an_answer or bool(re.search(_as_a_word(value), published, re.I))
