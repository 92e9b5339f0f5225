"""One revision of a study, and what is worked out from it once for all filters."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from cachetools import LRUCache

from vbench.analysis.data.annotations import Annotations
from vbench.analysis.data.cells import Cells, RowRanges, coded, codes, numbers
from vbench.analysis.data.fields import Field, is_among, study_fields
from vbench.analysis.data.generations import Rates
from vbench.analysis.data.sampling_design import Design
from vbench.analysis.data.themes import Themes
from vbench.domain.annotations import field_name
from vbench.domain.config import SETTINGS, Config
from vbench.domain.display import Display
from vbench.domain.schema import Criterion
from vbench.domain.study import Filters, JudgeVersion, StudyRecord
from vbench.domain.themes import THEME
from vbench.domain.vocabulary import UNKNOWN
from vbench.stats.clusters import Floats, Ints
from vbench.store.database import Store

_MOST_BYTES = 350_000_000  # of what `derived` keeps
_DIVISIONS_KEPT = 3
_Derived = TypeVar("_Derived")
_Division = tuple[tuple[tuple[str, tuple[str, ...]], ...], tuple[str, ...]]  # filters, and a split


def _bytes(value: object, depth: int = 3) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(_bytes(part, depth - 1) for part in parts) if depth else 0


def _derived_cache() -> LRUCache[Hashable, Any]:
    # Capped, so that a value too large for the cache is still kept, alone.
    return LRUCache(_MOST_BYTES, lambda value: min(_bytes(value) + 100_000, _MOST_BYTES))


@dataclass(frozen=True, eq=False)
class StudyData:
    """A study's numbers at one revision. Browsers share it, so treat the frames as read-only.

    `generations` is indexed by id. Its `cluster` is its prompt's place in `prompts`, and its
    `model` is the leaderboard's name for a model and config. The other frames have a
    `generation_id`.
    """

    store: Store
    study: StudyRecord
    criterion: Criterion  # what its verdicts and ratings are scores of
    cells: Cells
    configs: pd.DataFrame  # by id
    generation_fields: pd.DataFrame  # `id`, `call_id` and the user's `fields`, where there are any
    verdicts: dict[JudgeVersion, pd.DataFrame]
    judge_failures: dict[JudgeVersion, pd.DataFrame]  # only those with no verdict since
    version_ids: dict[JudgeVersion, int]
    judge_configs: dict[JudgeVersion, Config]
    function_hashes: dict[JudgeVersion, str]  # of the judges that are Python functions
    panels: dict[JudgeVersion, list[JudgeVersion]]  # judges that are the mean of others
    stored_ratings: pd.DataFrame
    design: Design
    prices_stamp: tuple[int, int] | None
    price_problem: str | None
    estimated_at: Rates
    read_calls: Callable[[], tuple[pd.DataFrame, pd.DataFrame]]  # to generate, and to judge
    annotations: Annotations = field(default_factory=Annotations)
    themes: Themes | None = None
    undivided: "StudyData | None" = None  # the same study with whole cells, if these are divided
    is_hand_picked: bool = False  # its cells are divided by a post hoc field
    _divisions: LRUCache[_Division, "StudyData"] = field(
        default_factory=lambda: LRUCache(_DIVISIONS_KEPT), init=False
    )
    _derived: LRUCache[Hashable, Any] = field(default_factory=_derived_cache, init=False)
    _lock: RLock = field(default_factory=RLock, init=False)
    # Apart from `_lock`, whose holder may be waiting for the loader that calls `annotated`.
    _dividing: RLock = field(default_factory=RLock, init=False)

    @property
    def prompts(self) -> pd.DataFrame:
        return self.cells.prompts.frame

    @property
    def generations(self) -> pd.DataFrame:
        return self.cells.generations

    @property
    def display(self) -> Display:
        return self.study.settings.display

    @property
    def modes(self) -> tuple[str, ...]:
        """The names of the failure modes, by their codes."""
        return self.study.settings.mode_names

    @cached_property
    def models(self) -> list[str]:
        """The models in the order stored, so that a new model changes nobody's colour."""
        return list(self.configs.loc[self.configs["is_used"].astype(bool), "model"])

    @cached_property
    def by_model(self) -> pd.DataFrame:
        """The configs that have generations, in the order of `cells.models`."""
        used = self.configs[self.configs["is_used"].astype(bool)]
        return used.sort_values("model").reset_index(drop=True)

    def derived(self, make: Callable[..., _Derived], *arguments: Hashable) -> _Derived:
        """Return `make(self, *arguments)`, which is kept while there is room."""
        with self._lock:
            if (make, arguments) not in self._derived:
                self._derived[make, arguments] = make(self, *arguments)
            value: _Derived = self._derived[make, arguments]
            return value

    @cached_property
    def _chances(self) -> Floats | None:
        """Each generation's chance of being rated; None if nobody knows how they were chosen."""
        ratings = self.stored_ratings
        if ratings["inclusion_probability"].isna().all() and not self._has_drawn_ratings:
            return None
        return self.design.chances(self.cells, ratings)

    @cached_property
    def _has_drawn_ratings(self) -> bool:
        return bool(self.stored_ratings["generation_id"].isin(self.design.items.index).any())

    @cached_property
    def has_targeted_ratings(self) -> bool:
        return self.design.is_targeted(self.stored_ratings)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """The ratings with their `weight` and generation's `row`, ordered by content alone.

        Once a targeted round has a rating, a generation's ratings share its weight.
        """
        rows = self.cells.rows_of(self.stored_ratings["generation_id"])
        ratings = self.stored_ratings.assign(row=rows)
        if self._has_drawn_ratings and self._chances is not None:
            ratings["inclusion_probability"] = self._chances[ratings["row"]]
        ratings["weight"] = (1 / ratings["inclusion_probability"]).fillna(1.0)
        if self.is_hand_picked:  # its cases are described as they are, and stand for no others
            ratings["weight"] = 1.0
        if self.has_targeted_ratings:
            # Such a round draws other generations than the rest, and may have fewer raters each.
            ratings["weight"] /= ratings.groupby("row")["row"].transform("size")
        return ratings.sort_values(["row", "score", "weight", "rater"])

    @cached_property
    def rated(self) -> pd.DataFrame:
        """Each rated generation, by its row: people's mean `score`, and the mode named most."""
        ratings = self.ratings
        each = ratings.groupby("row")
        named = ratings[ratings["failure_mode"].fillna("none") != "none"]
        votes = named.groupby(["row", "failure_mode"]).size().rename("votes").reset_index()
        chosen = votes.sort_values("votes", ascending=False, kind="stable").drop_duplicates("row")
        frame = each[["score", "weight"]].mean()
        if self.has_targeted_ratings:
            frame["weight"] = each["weight"].sum()
        return frame.assign(
            has_design=each["inclusion_probability"].count() > 0,
            mode=coded(chosen.set_index("row")["failure_mode"].reindex(frame.index), self.modes),
            cell=self.cells.of_generation[frame.index.to_numpy(np.int64)],
        )

    @property
    def rated_rows(self) -> Ints:
        return self.rated.index.to_numpy(np.int64)

    @cached_property
    def rated_runs(self) -> RowRanges:
        return RowRanges.of(self.rated["cell"].to_numpy(), len(self.cells))

    @cached_property
    def unreached(self) -> tuple[Floats, Floats] | None:
        """In each cell, the generations that no rating stands for, and the unchecked of those."""
        if self._chances is None or not (beyond := self._chances == 0).any():
            return None
        unchecked = self.generations["check"].isna().to_numpy()
        return self.cells.totals(beyond), self.cells.totals(beyond & unchecked)

    def judged(self, version: JudgeVersion | None) -> tuple[Floats, Ints]:
        """Give each generation's score from that version or NaN, and its mode's code or −1."""
        return self.derived(_judged, version)

    def spread(self, rows: Ints, values: Any, missing: float = np.nan) -> Any:
        """Make an array over all generations, with `values` at `rows` and `missing` elsewhere."""
        every = np.full(len(self.generations), missing, np.asarray(values).dtype)
        every[rows] = values
        return every

    @cached_property
    def settings_by_config(self) -> pd.DataFrame:
        """The long table's columns for each config."""
        configs = self.configs
        temperature = configs["temperature"].mask(configs["temperature"] == UNKNOWN).astype(float)
        named = configs.assign(model=configs["model_name"], temperature=temperature)
        return named[["model", *SETTINGS]]

    @cached_property
    def versions(self) -> list[JudgeVersion]:
        """The judge versions that have at least one verdict."""
        return sorted(v for v, frame in self.verdicts.items() if len(frame) and not v.is_again)

    @property
    def default_judge(self) -> JudgeVersion | None:
        """The primary judge or, while it has no verdict, any that has, such as `rules`."""
        primary = self.study.primary
        return primary if primary in self.versions else next(iter(self.versions), None)

    def failed_cells(self, version: JudgeVersion | None) -> Ints:
        """The cell of each generation that a judge version tried and could not score."""
        frame = self.judge_failures.get(version) if version else None
        return self.cells.of_generation[self.cells.rows_of([] if frame is None else frame.index)]

    @cached_property
    def unit(self) -> str:
        """What intervals cluster by. A question has forms, and a conversation has turns."""
        prompts = self.prompts
        if prompts["family"].is_unique:
            return "prompt"
        has_forms = prompts[["original_id", "question_template"]].notna().any(axis=None)
        return "question" if has_forms else "conversation"

    @cached_property
    def check_versions(self) -> list[int]:
        return sorted(self.generations["check_version"].dropna().unique())

    @cached_property
    def has_checks(self) -> bool:
        return bool(self.cells.checked.any())

    @property
    def own_fields(self) -> list[str]:
        """The names of the user's slice fields."""
        return [one.name for one in self.study.settings.slice_fields]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Every field by which the study can be split and filtered."""
        if self.undivided:
            return self.undivided.fields
        return self._stored_fields | self.annotations.fields(self.cells, self.own_fields)

    @cached_property
    def _stored_fields(self) -> dict[str, Field]:
        temperatures = list(self.by_model["temperature"])
        found = study_fields(self.cells, temperatures, self.own_fields, self.generation_fields)
        return found | ({self.theme_field: self.themes.as_field(self.cells)} if self.themes else {})

    @property
    def theme_field(self) -> str:
        return field_name(THEME, self.own_fields)

    @cached_property
    def values(self) -> dict[str, list[str]]:
        """What each field can be filtered or sliced to, in display order."""
        return {name: one.values for name, one in self.fields.items()} | {"model": self.models}

    @property
    def post_hoc_fields(self) -> list[str]:
        return [name for name, one in self.fields.items() if one.is_post_hoc]

    @cached_property
    def varying(self) -> set[str]:
        """The fields in which one model's samples for one prompt differ.

        A post hoc one always counts, so that what is derived under it is kept with divided cells,
        apart from all that outlives a change of tags.
        """
        if self.undivided:
            return self.undivided.varying
        return self._varying_own_fields | set(self.post_hoc_fields)

    @cached_property
    def _varying_own_fields(self) -> set[str]:
        return {name for name in self.own_fields if self.fields[name].varies_within(self.cells)}

    def annotated(self, annotations: Annotations) -> "StudyData":
        """Give the study with newer annotations. It shares all that does not depend on them."""
        if annotations is self.annotations:
            return self
        before, after = (one.marks(self.own_fields) for one in (self.annotations, annotations))
        changed = {name for name in before | after if before.get(name) != after.get(name)}
        newer = self._sharing(annotations=annotations, _divisions=LRUCache(_DIVISIONS_KEPT))
        with self._dividing:
            divisions = dict(self._divisions)
        for (wanted, apart), part in divisions.items():
            if changed.isdisjoint([*dict(wanted), *apart]):
                kept = part._sharing(annotations=annotations, undivided=newer)
                newer._divisions[wanted, apart] = kept
        return newer

    def _sharing(self, **changes: object) -> "StudyData":
        """Copy it with all that it has worked out, but for the lists of fields."""
        other = copy(self)
        for name in ("fields", "values", "varying"):
            vars(other).pop(name, None)
        vars(other).update(changes)
        return other

    def divided(self, filters: Filters, apart: tuple[str, ...]) -> "StudyData":
        """Divide the cells, so that the filters, and slices by these fields, take whole ones.

        A slice then has at most one cell for a model and a prompt, as the estimates assume.
        Generations keep their rows.
        """
        if self.undivided:
            return self.undivided.divided(filters, apart)
        wanted = tuple(pair for pair in filters.active().items() if pair[0] in self.varying)
        if not (wanted or apart):
            return self
        with self._dividing:
            if (wanted, apart) not in self._divisions:
                parts = np.zeros(len(self.generations), np.int64)
                for labels in (self.fields[name].labels for name in apart):
                    parts = parts * len(labels.categories) + labels.codes
                for name, values in wanted:
                    one = self.fields[name]
                    parts[~is_among(one.labels, one.kept_by(values))] = -1
                cells = replace(self.cells, divided_by=parts + 1)
                is_picked = any(self.fields[n].is_post_hoc for n in (*dict(wanted), *apart))
                self._divisions[wanted, apart] = replace(
                    self, cells=cells, undivided=self, is_hand_picked=is_picked
                )
            return self._divisions[wanted, apart]


def _judged(data: StudyData, version: JudgeVersion | None) -> tuple[Floats, Ints]:
    if version is None:
        nothing = np.empty(0, np.int64)
        return data.spread(nothing, np.empty(0)), data.spread(nothing, np.empty(0, np.int8), -1)
    verdicts = data.verdicts[version]
    rows = data.cells.rows_of(verdicts.index)
    modes = codes(coded(verdicts["failure_mode"], data.modes))
    return data.spread(rows, numbers(verdicts["score"])), data.spread(rows, modes, -1)
