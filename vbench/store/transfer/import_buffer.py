"""A study in memory while an import adds to it, and writing the additions at once.

All its prompts are loaded, but only the results of those that the import names.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import Connection, Table, bindparam, func, insert, select, update

from vbench.domain.config import SETTINGS, Config
from vbench.domain.errors import Origin
from vbench.domain.records import Generation, Labels, Preference, Prompt, Rating, Verdict
from vbench.domain.schema import OVERALL
from vbench.domain.study import JudgeVersion
from vbench.store import studies, tables
from vbench.store.backends.bulk_insert import insert_columns
from vbench.store.engine.calls import among, rows_among
from vbench.store.rating import battles
from vbench.store.results import preferences
from vbench.store.results.contexts import history_as_json, history_from_json
from vbench.store.results.generations import config_id, config_ids, replace_config
from vbench.store.tables import (
    GENERATION,
    ITEM,
    LABEL,
    PREFERENCE,
    PROMPT,
    RATING,
    ROUND,
    SOURCE,
    VERDICT,
)

_LABEL_FIELDS = [item.name for item in fields(Labels)]
_PROMPT_COLUMNS = {
    item.name: f"stated_{item.name}" if item.name in _LABEL_FIELDS else item.name
    for item in fields(Prompt)
}
_GENERATION_FIELDS = [
    item.name for item in fields(Generation) if item.name not in ("model", *SETTINGS)
]
_VERDICT_FIELDS = ["score", "criterion", "failure_mode", "reasoning", "cost_usd"]
_RATING_FIELDS = [item.name for item in fields(Rating)]
_PREFERENCE_FIELDS = ["winner", "rater", "criterion", "inclusion_probability"]
_ROWS_AT_ONCE = 10_000

_WANTED = among(GENERATION.c.prompt_id)
_GENERATIONS = (
    select(*GENERATION.c["id", "prompt_id", "config_id", *_GENERATION_FIELDS])
    .where(_WANTED)
    .order_by(GENERATION.c.id)
)
_SCORES = (
    select(*VERDICT.c["generation_id", "judge_version_id", "criterion", "score"])
    .join_from(GENERATION, VERDICT)
    .where(_WANTED)
    .order_by(VERDICT.c.id)
)
_RATINGS = (
    select(*RATING.c["generation_id", "rater", "criterion", "score", "inclusion_probability"])
    .join_from(GENERATION, RATING)
    .where(_WANTED, tables.standing())
    .order_by(RATING.c.id)
)
_PREFERENCES = (
    select(
        *PREFERENCE.c["generation_a_id", "generation_b_id", "judge_version_id", *_PREFERENCE_FIELDS]
    )
    .join_from(GENERATION, PREFERENCE, PREFERENCE.c.generation_a_id == GENERATION.c.id)
    .where(_WANTED)
    .order_by(PREFERENCE.c.id)
)

_Item = TypeVar("_Item")
_ScoreKey = tuple[str, str, str]
_Columns = dict[str, Sequence[Any]]


@dataclass(slots=True, eq=False)
class PromptSlot:
    record: Prompt
    id: int | None = None
    changed: bool = False
    labels: Labels = field(default_factory=Labels)
    chosen: dict[str, str] = field(default_factory=dict)  # a person's own labels
    # By model, and None until they are loaded: use `ImportBuffer.generations_of`.
    generations: dict[str, list["GenerationSlot"]] | None = None

    def update(self, **values: Any) -> None:
        """Change fields of its record, and mark it to be saved."""
        self.record, self.changed = replace(self.record, **values), True

    def all_generations(self) -> list["GenerationSlot"]:
        """List its generations, once `ImportBuffer.load_results` has loaded them."""
        return [slot for slots in (self.generations or {}).values() for slot in slots]


@dataclass(slots=True, eq=False)
class GenerationSlot:
    prompt: PromptSlot
    record: Generation
    id: int | None = None
    changed: bool = False
    # By judge, version and criterion, each with its row if it is from this import.
    scores: dict[_ScoreKey, tuple[float, Origin | None]] = field(default_factory=dict)
    ratings: tuple[Rating, ...] = ()  # oldest first
    is_compared: bool = False  # it has a preference
    is_listed: bool = False  # a row of this import gave its output, and not in a battle

    @property
    def is_only_compared(self) -> bool:
        return self.is_compared and not (self.scores or self.ratings)


class PreferenceKey(NamedTuple):
    """A battle, a criterion and who was asked."""

    first: GenerationSlot
    second: GenerationSlot
    criterion: str
    judge: str | None
    judge_prompt: str | None
    rater: str | None

    @classmethod
    def of(cls, first: GenerationSlot, second: GenerationSlot, one: Preference) -> Self:
        return cls(first, second, one.criterion, one.judge, one.judge_prompt, one.rater)


class ImportBuffer:
    def __init__(self, connection: Connection, study_id: int, *, with_results: bool = True) -> None:
        self._connection = connection
        self._study_id = study_id
        self.prompts: dict[str, PromptSlot] = {}
        self.prompts_by_text: dict[str, list[PromptSlot]] = defaultdict(list)
        self.prompts_by_fingerprint: dict[str, list[PromptSlot]] = defaultdict(list)
        self.renamed: dict[str, str] = {}  # prompts' former keys, with their keys
        self._followers: dict[str, list[PromptSlot]] = defaultdict(list)
        self._generations: list[GenerationSlot] = []
        self._loaded = self._loaded_textless = 0
        self._new_verdicts: list[Verdict] = []
        self._judged: list[GenerationSlot] = []  # one for each new verdict
        self._new_ratings: list[tuple[GenerationSlot, Rating]] = []
        self.preferences: dict[PreferenceKey, Preference] = {}  # a judge's or named rater's newest
        self.unnamed_votes: Counter[tuple[PreferenceKey, str | None]] = Counter()  # by winner
        self._new_preferences: list[tuple[PreferenceKey, Preference]] = []
        self._versions: dict[_ScoreKey, _ScoreKey] = {}  # of the new verdicts, each kept once
        stored = config_ids(connection, study_id) if with_results else {}
        self._configs = {at: {"model": one.model, **one.settings} for one, at in stored.items()}
        self._config_ids = {_config_of(config): at for config, at in stored.items()}
        self._configs_by_model: dict[str, set[Config]] = defaultdict(set)
        for config in stored:
            self._configs_by_model[config.model].add(config)
        self._known_configs = set(self._config_ids)
        self._renumbered: set[int] = set()  # stored generations
        self._has_new_settings = False
        self.has_preferences = preferences.has_any(connection, study_id)
        self._stored_versions = {
            row.id: (row.judge, row.prompt_name) for row in self._rows(tables.JUDGE_VERSION)
        }
        self._load_prompts()

    def _rows(self, table: Table) -> Any:
        return self._connection.execute(select(table).where(table.c.study_id == self._study_id))

    def _load_prompts(self) -> None:
        prompts, names, stated = {}, list(_PROMPT_COLUMNS), len(_PROMPT_COLUMNS)
        columns = PROMPT.c[*_PROMPT_COLUMNS.values(), *_LABEL_FIELDS, "id"]
        for row in self._connection.execute(
            select(*columns).filter_by(study_id=self._study_id).order_by(PROMPT.c.id)
        ):
            values = dict(zip(names, row[:stated], strict=True))
            values["removed"] = tuple(values["removed"] or ()) or None
            record = Prompt(**_from_json(values))
            labels = Labels(**dict(zip(_LABEL_FIELDS, row[stated:-1], strict=True)))
            prompts[row[-1]] = self.add_prompt(PromptSlot(record, row[-1], labels=labels))
        chosen = select(LABEL).join(PROMPT).where(PROMPT.c.study_id == self._study_id)
        for row in self._connection.execute(chosen.order_by(LABEL.c.id)):
            prompts[row.prompt_id].chosen[row.field] = row.value

    def load_results(self, prompts: Iterable[PromptSlot]) -> None:
        """Load these prompts' results. Give many at once, since each call makes several queries."""
        wanted = {one.id: one for one in prompts if one.generations is None}
        for prompt in wanted.values():
            prompt.generations = {}
        slots = {}

        def rows(query: Any) -> Iterator[Any]:
            return rows_among(self._connection, query, wanted)

        for at, prompt_id, config, *values in rows(_GENERATIONS):
            own = dict(zip(_GENERATION_FIELDS, values, strict=True))
            record = Generation(**self._configs[config], **_from_json(own))
            slots[at] = self.add_generation(GenerationSlot(wanted[prompt_id], record, at))
            self._loaded_textless += record.output is None
        self._loaded += len(slots)
        if not slots:
            return
        for at, version, criterion, score in rows(_SCORES):
            slots[at].scores[*self._stored_versions[version], criterion] = score, None
        for at, rater, name, score, chance in rows(_RATINGS):
            rating = Rating(rater=rater, criterion=name, score=score, inclusion_probability=chance)
            slots[at].ratings += (rating,)
        for first, second, version, *values in rows(_PREFERENCES) if self.has_preferences else ():
            judge, name = self._stored_versions.get(version, (None, None))
            own = dict(zip(_PREFERENCE_FIELDS, values, strict=True))
            one = Preference(judge=judge, judge_prompt=name, **own)
            self._note_preference(PreferenceKey.of(slots[first], slots[second], one), one)

    def generations_of(self, prompt: PromptSlot, model: str) -> Sequence[GenerationSlot]:
        if prompt.generations is None:
            self.load_results([prompt])
        return prompt.generations.get(model, ()) if prompt.generations else ()

    def count_generations(self) -> tuple[int, int]:
        """How many the study will have when this is saved, and how many of them lack an output."""
        query = select(func.count(), func.count().filter(GENERATION.c.output.is_(None)))
        stored, textless = self._connection.execute(
            query.where(GENERATION.c.config_id.in_(self._configs))
        ).one()
        textless += sum(slot.record.output is None for slot in self._generations)
        return stored - self._loaded + len(self._generations), textless - self._loaded_textless

    @cached_property
    def drawn(self) -> set[int]:
        """The ids of the generations that the study's rounds drew for rating."""
        items = select(ITEM.c.generation_id).join(ROUND).where(ROUND.c.study_id == self._study_id)
        return set(self._connection.scalars(items))

    @cached_property
    def has_battle_rounds(self) -> bool:
        return bool(battles.rounds_of(self._connection, self._study_id))

    def add_prompt(self, slot: PromptSlot) -> PromptSlot:
        assert slot.record.key is not None
        if slot.id is None:
            slot.generations = {}
        self.prompts[slot.record.key] = slot
        if slot.record.text:
            self.prompts_by_text[slot.record.text].append(slot)
        if slot.record.fingerprint:
            self.prompts_by_fingerprint[slot.record.fingerprint].append(slot)
        if slot.record.follows:
            self._followers[slot.record.follows].append(slot)
        if slot.record.former_key:
            self.renamed[slot.record.former_key] = slot.record.key
        return slot

    def fill(self, slot: PromptSlot, **values: Any) -> None:
        """Give a prompt values that it lacks, by which it can then be found."""
        slot.update(**values)
        for name, index in (
            ("text", self.prompts_by_text),
            ("fingerprint", self.prompts_by_fingerprint),
            ("follows", self._followers),
        ):
            if name in values:
                index[values[name]].append(slot)

    def rename(self, slot: PromptSlot, key: str) -> None:
        """Give a prompt another key. Rows with its former key still find it, through `renamed`."""
        former = slot.record.key or ""
        self.prompts[key], self.renamed[former] = self.prompts.pop(former), key
        slot.update(key=key, former_key=former)
        for follower in self._followers.pop(former, ()):
            follower.update(follows=key)
            self._followers[key].append(follower)

    def add_generation(self, slot: GenerationSlot) -> GenerationSlot:
        assert slot.prompt.generations is not None
        slot.prompt.generations.setdefault(slot.record.model, []).append(slot)
        self._generations.append(slot)
        if slot.id is None and (config := _config_of(slot.record)) not in self._known_configs:
            self._known_configs.add(config)
            self._configs_by_model[slot.record.model].add(slot.record.config)
        return slot

    def configs(self, model: str) -> set[Config]:
        return self._configs_by_model[model]

    def replace_config(self, old: Config, new: Config) -> None:
        """Give a config other settings, which no other may have."""
        settings = {name: getattr(new, name) for name in SETTINGS}
        for slot in self._generations:
            if slot.record.model == old.model and slot.record.config == old:
                slot.record = replace(slot.record, **settings)
        self._configs_by_model[old.model] ^= {old, new}
        self._known_configs ^= {_config_of(old), _config_of(new)}
        if (at := self._config_ids.pop(_config_of(old), None)) is not None:
            replace_config(self._connection, at, new)
            self._config_ids[_config_of(new)] = at
            self._configs[at] = {"model": new.model, **new.settings}
            self._has_new_settings = True

    def renumber(self, slot: GenerationSlot, sample: int) -> None:
        slot.record, slot.changed = replace(slot.record, sample=sample), True
        self._renumbered.update([] if slot.id is None else [slot.id])

    def add_verdict(self, slot: GenerationSlot, verdict: Verdict, origin: Origin) -> None:
        key = verdict.judge, verdict.judge_prompt, verdict.criterion
        slot.scores[self._versions.setdefault(key, key)] = verdict.score, origin
        self._judged.append(slot)
        self._new_verdicts.append(verdict)

    def add_rating(self, slot: GenerationSlot, rating: Rating) -> None:
        slot.ratings += (rating,)
        self._new_ratings.append((slot, rating))

    def add_preference(self, key: PreferenceKey, preference: Preference) -> None:
        self._note_preference(key, preference)
        self.has_preferences = True
        self._new_preferences.append((key, preference))

    def _note_preference(self, key: PreferenceKey, preference: Preference) -> None:
        key.first.is_compared = key.second.is_compared = True
        if key.judge or key.rater:
            self.preferences[key] = preference
        else:
            self.unnamed_votes[key, preference.winner] += 1

    def note_source(self, digest: str) -> bool:
        """Remember a file. True if the study has seen this very file before."""
        seen = any(row.digest == digest for row in self._rows(SOURCE))
        if not seen:
            new = {"study_id": self._study_id, "digest": digest, "created_at": tables.now()}
            self._connection.execute(insert(SOURCE).values(new))
        return seen

    def save(self) -> None:
        prompts = [slot for slot in self.prompts.values() if slot.id is None or slot.changed]
        generations = [slot for slot in self._generations if slot.id is None or slot.changed]
        rewrites = self._has_new_settings or any(slot.id is not None for slot in generations)
        if self._renumbered:  # out of the way first, since two may swap their numbers
            aside = update(GENERATION).where(GENERATION.c.id == bindparam("row_id"))
            ids = [{"row_id": at} for at in self._renumbered]
            self._connection.execute(aside.values(sample=-1 - GENERATION.c.sample), ids)
        for some in _in_parts(prompts):
            self._save(PROMPT, some, self._prompt_columns(some), ("study_id", "key"))
        for part in _in_parts(generations):
            natural = ("prompt_id", "config_id", "sample")
            self._save(GENERATION, part, self._generation_columns(part), natural)
        self._save_verdicts()
        for rated in _in_parts(self._new_ratings):
            columns = _columns([rating for _, rating in rated], _RATING_FIELDS)
            columns["generation_id"] = [slot.id for slot, _ in rated]
            insert_columns(self._connection, RATING, columns)
        self._save_preferences()
        if prompts or rewrites:
            studies.update_study(self._connection, self._study_id)
        elif generations or self._new_verdicts or self._new_ratings or self._new_preferences:
            studies.note_additions(self._connection, self._study_id)

    def _save_verdicts(self) -> None:
        version_ids = {}
        for judge, prompt, _ in self._versions:
            version = JudgeVersion(judge, prompt)
            version_ids[judge, prompt] = studies.version_id(
                self._connection, self._study_id, version
            )
        # Reports open on the overall score, so a judge that gives one has the first claim.
        for judge, prompt, _ in sorted(self._versions, key=lambda key: key[2] != OVERALL):
            studies.offer_primary(self._connection, self._study_id, JudgeVersion(judge, prompt))
        parts = zip(_in_parts(self._judged), _in_parts(self._new_verdicts), strict=True)
        for slots, verdicts in parts:
            columns = _columns(verdicts, _VERDICT_FIELDS)
            columns["generation_id"] = [slot.id for slot in slots]
            columns["judge_version_id"] = [version_ids[v.judge, v.judge_prompt] for v in verdicts]
            insert_columns(self._connection, VERDICT, columns)

    def _save_preferences(self) -> None:
        named = dict.fromkeys((key.judge, key.judge_prompt) for key, _ in self._new_preferences)
        version_ids: dict[tuple[str | None, str | None], int] = {
            (judge, name): studies.version_id(
                self._connection, self._study_id, JudgeVersion(judge, name)
            )
            for judge, name in named
            if judge and name
        }
        for part in _in_parts(self._new_preferences):
            keys = [key for key, _ in part]
            columns = _columns([one for _, one in part], [*_PREFERENCE_FIELDS, "reasoning"])
            columns["study_id"] = [self._study_id] * len(part)
            columns["generation_a_id"] = [key.first.id for key in keys]
            columns["generation_b_id"] = [key.second.id for key in keys]
            columns["judge_version_id"] = [version_ids.get((k.judge, k.judge_prompt)) for k in keys]
            insert_columns(self._connection, PREFERENCE, columns)

    def _prompt_columns(self, slots: Sequence[PromptSlot]) -> _Columns:
        stated = _as_json(_columns([slot.record for slot in slots], _PROMPT_COLUMNS))
        columns = {_PROMPT_COLUMNS[name]: cells for name, cells in stated.items()}
        columns["study_id"] = [self._study_id] * len(slots)
        return columns | _columns([slot.labels for slot in slots], _LABEL_FIELDS)

    def _generation_columns(self, slots: Sequence[GenerationSlot]) -> _Columns:
        records = [slot.record for slot in slots]
        configs = list(map(_config_of, records))
        for config in dict.fromkeys(configs):
            if config not in self._config_ids:
                added = config_id(self._connection, self._study_id, Config(*config))
                self._config_ids[config] = added
        columns = _as_json(_columns(records, _GENERATION_FIELDS))
        columns["prompt_id"] = [slot.prompt.id for slot in slots]
        columns["config_id"] = [self._config_ids[config] for config in configs]
        return columns

    def _save(
        self,
        table: Table,
        slots: Sequence[PromptSlot | GenerationSlot],
        columns: _Columns,
        natural_key: Sequence[str],
    ) -> None:
        """Update the slots whose gaps were filled; insert the new ones and give them their ids."""
        connection = self._connection
        if filled := [
            {name: cells[at] for name, cells in columns.items()} | {"row_id": slot.id}
            for at, slot in enumerate(slots)
            if slot.id is not None
        ]:
            connection.execute(update(table).where(table.c.id == bindparam("row_id")), filled)
            new = [at for at, slot in enumerate(slots) if slot.id is None]
            slots = [slots[at] for at in new]
            columns = {name: [cells[at] for at in new] for name, cells in columns.items()}
        if not slots:
            return
        newest = connection.scalar(select(func.max(table.c.id))) or 0
        insert_columns(connection, table, columns)
        # By their natural key, since on PostgreSQL another study's rows may lie among them.
        added = select(*table.c[*natural_key, "id"]).where(table.c.id > newest)
        ids = {row[:-1]: row[-1] for row in connection.execute(added).all()}
        keys = zip(*(columns[name] for name in natural_key), strict=True)
        for slot, key in zip(slots, keys, strict=True):
            slot.id = ids[key]


_config_of = attrgetter("model", *SETTINGS)


def _in_parts(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[at : at + _ROWS_AT_ONCE] for at in range(0, len(items), _ROWS_AT_ONCE))


def _columns(records: Sequence[object], names: Iterable[str]) -> _Columns:
    return {name: list(map(attrgetter(name), records)) for name in names}


def _from_json(values: dict[str, Any]) -> dict[str, Any]:
    history, own = values["history"], values["fields"]
    values["history"] = history_from_json(history)
    values["fields"] = tuple(sorted(own.items())) if own else None
    return values


def _as_json(columns: _Columns) -> _Columns:
    columns["history"] = [one and history_as_json(one) for one in columns["history"]]
    columns["fields"] = [dict(one) if one else None for one in columns["fields"]]
    return columns
