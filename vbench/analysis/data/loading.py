"""Loading a study once, and after that only what has changed."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from threading import RLock

import numpy as np
import pandas as pd
from cachetools import LRUCache

from vbench.analysis.data.annotations import Annotations, current_annotations
from vbench.analysis.data.cells import Cells
from vbench.analysis.data.generations import Rates, in_order, named_configs, with_checks, with_costs
from vbench.analysis.data.prompts import Prompts, read_prompts
from vbench.analysis.data.sampling_design import Design
from vbench.analysis.data.study import StudyData
from vbench.analysis.data.themes import Themes, current_themes
from vbench.domain.config import Config
from vbench.domain.schema import OVERALL, Criterion
from vbench.domain.study import FUNCTION_HASH, JudgeVersion, StudyRecord
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.rating import rounds
from vbench.store.results import frames, preferences
from vbench.store.results.generations import config_ids
from vbench.store.results.result_cache import LoadedRows, ResultCache

_MOST_GENERATIONS = 2_500_000  # in memory at once
_LEAST_GENERATIONS = 100_000  # that a study counts as, so that small ones are dropped too
_NO_FIELDS = pd.DataFrame({"id": [], "call_id": [], "fields": pd.Categorical([])})
_VerdictCaches = dict[tuple[JudgeVersion, str], Callable[..., pd.DataFrame]]  # and by criterion


class _Loader:
    """Loads one epoch of one study, and works each part out again only when its inputs change."""

    def __init__(self, store: Store, study: StudyRecord) -> None:
        self.lock, self.results = RLock(), ResultCache(store, study)
        self.data: dict[str, StudyData] = {}  # by criterion
        self._stamp: object = None
        self._annotations = Annotations()
        self._themes: Themes | None = None
        self._prompts: Prompts | None = None
        self._assemble = lru_cache(2)(partial(_assemble, store, study))
        self._newest: _VerdictCaches = defaultdict(lambda: lru_cache(1)(_newest))
        self._means: _VerdictCaches = defaultdict(lambda: lru_cache(1)(_mean))

    def current(
        self, store: Store, connection: Connection, study: StudyRecord, criterion: str | None
    ) -> StudyData:
        """Load a criterion. By default it is the first that people or the primary judge scored."""
        if (stamp := (study, store.read_only, _prices_stamp(store))) != self._stamp:
            self.data, self._stamp = {}, stamp
        self._annotations = current_annotations(connection, study.id, self._annotations)

        def on(one: Criterion) -> StudyData:
            if one.name not in self.data:
                self.data[one.name] = self._read(store, connection, study, one)
            self.data[one.name] = self.data[one.name].annotated(self._annotations)
            return self.data[one.name]

        if criterion is not None:
            return on(study.settings.criterion(criterion))
        for data in map(on, study.settings.all_criteria.values()):
            if study.primary in data.versions or len(data.stored_ratings):
                return data
        every = list(map(on, study.settings.all_criteria.values()))
        drawn = (data for data in every if len(data.design.items))
        compared = (d for d in every if preferences.has_any(connection, study.id, d.criterion.name))
        return next(chain(drawn, compared), self.data[OVERALL])

    def _read(
        self, store: Store, connection: Connection, study: StudyRecord, criterion: Criterion
    ) -> StudyData:
        has_fields = bool(study.settings.slice_fields)
        self._prompts = self._prompts or read_prompts(connection, study.id, with_fields=has_fields)
        cells, configs, rates, price_problem = self._assemble(
            self._prompts,
            self.results.generations(connection),
            self.results.checks(connection),
            tuple(config_ids(connection, study.id).items()),
            _prices_stamp(store),
            criterion.is_overall,
        )
        versions = studies.judge_versions(connection, study.id)
        named = {row.id: JudgeVersion(row.judge, row.prompt_name) for row in versions}
        panels = {named[v.id]: [named[at] for at in v.members] for v in versions if v.members}
        name, modes = criterion.name, study.settings.mode_names
        rows = {one: self.results.verdicts(connection, at, name) for at, one in named.items()}
        verdicts = {version: self._newest[version, name](own) for version, own in rows.items()}
        for panel, members in panels.items():
            verdicts[panel] = self._means[panel, name](modes, *(rows[one] for one in members))
        ratings = frames.ratings(connection, study.id)
        failed = frames.judge_failures(connection, study.id).set_index("generation_id")
        items = frames.items(connection, study.id, name)
        design = Design(rounds.rounds_of(connection, study.id), items)
        self._themes = current_themes(connection, study.id, self._themes)
        return StudyData(
            store=store,
            study=study,
            criterion=criterion,
            cells=cells,
            configs=configs,
            generation_fields=self.results.fields(connection).frame if has_fields else _NO_FIELDS,
            verdicts=verdicts,
            judge_failures={
                version: _unscored(failed[failed["judge_version_id"] == at], verdicts[version])
                for at, version in named.items()
            },
            version_ids={version: at for at, version in named.items()},
            judge_configs=studies.judge_configs(connection, study.id),
            function_hashes={
                named[row.id]: row.prompt_hash.removeprefix(FUNCTION_HASH)
                for row in versions
                if (row.prompt_hash or "").startswith(FUNCTION_HASH)
            },
            panels=panels,
            stored_ratings=ratings[ratings["criterion"] == name].reset_index(drop=True),
            design=design,
            prices_stamp=_prices_stamp(store),
            price_problem=price_problem,
            estimated_at=rates,
            read_calls=partial(_calls, store, self.results, self.lock),
            themes=self._themes,
        )


def _assemble(
    store: Store,
    study: StudyRecord,
    prompts: Prompts,
    stored: LoadedRows,
    checks: LoadedRows,
    ids: tuple[tuple[Config, int], ...],
    _prices: object,  # only so that a new price file misses the cache
    is_overall: bool,  # a fixed answer says nothing of a criterion such as fluency
) -> tuple[Cells, pd.DataFrame, Rates, str | None]:
    configs = named_configs(dict(ids), set(stored.frame["config_id"].unique()))
    results = checks.frame if is_overall else checks.frame.iloc[:0]
    checked = with_checks(in_order(stored.frame, prompts, configs), results)
    generations, rates, problem = with_costs(store, study, checked)
    return Cells(generations, prompts), configs, rates, problem


def _calls(store: Store, results: ResultCache, lock: RLock) -> tuple[pd.DataFrame, pd.DataFrame]:
    with lock, store.reading() as connection:
        generating = results.calls(connection, judging=False)
        return generating.frame, results.calls(connection, judging=True).frame


def _mean(names: tuple[str, ...], *members: LoadedRows) -> pd.DataFrame:
    """Average a panel's verdicts on generations that all scored, with the mode named most.

    It is computed on loading, so is never stale.
    """
    verdicts = [_newest(rows) for rows in members]

    def side_by_side(column: str) -> pd.DataFrame:
        return pd.concat([own[column] for own in verdicts], axis=1, join="inner")

    modes = side_by_side("failure_mode")
    # `none` comes last, so that it loses a tie.
    votes = pd.DataFrame({mode: (modes == mode).sum(axis=1) for mode in names[::-1]})
    return pd.DataFrame(
        {
            "score": side_by_side("score").mean(axis=1),
            "failure_mode": votes.idxmax(axis=1).astype(object).where(votes.any(axis=1), None),
            "cost_usd": side_by_side("cost_usd").sum(axis=1, skipna=False),
        }
    )


def _newest(rows: LoadedRows) -> pd.DataFrame:
    verdicts = rows.frame
    ids = verdicts["generation_id"].to_numpy()
    if len(ids) and np.bincount(ids - ids.min()).max() > 1:
        verdicts = verdicts.drop_duplicates("generation_id", keep="last")
    return verdicts.set_index("generation_id")


def _unscored(failures: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    return failures[~np.isin(failures.index, verdicts.index)] if len(failures) else failures


def _prices_stamp(store: Store) -> tuple[int, int] | None:
    with suppress(OSError):
        status = store.prices_path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def _size(loader: _Loader) -> int:
    generations = max((len(one.generations) for one in list(loader.data.values())), default=0)
    return min(max(generations, _LEAST_GENERATIONS), _MOST_GENERATIONS)


_loaders: LRUCache[tuple[str, int], _Loader] = LRUCache(_MOST_GENERATIONS, _size)
_lock = RLock()


def _loader(store: Store, study: StudyRecord) -> _Loader:
    """Find or make the loader for the study's epoch. Storing it again has its size measured."""
    key = store.location, study.id
    with _lock:
        loader = _loaders.pop(key, None)
        if loader is None or loader.results.epoch != study.epoch:
            loader = _Loader(store, study)
        _loaders[key] = loader
        return loader


def load_study(store: Store, name: str, criterion: str | None = None) -> StudyData:
    """Load a study with the scores of one criterion, so that no report need know of the others."""
    while True:
        with store.reading() as connection:
            loader = _loader(store, studies.get_study(connection, name))
        # The transaction begins under the lock, so that a loader never sees time run backwards.
        with loader.lock, store.reading() as connection:
            study = studies.get_study(connection, name)
            if study.epoch == loader.results.epoch:
                data = loader.current(store, connection, study, criterion)
                _loader(store, study)  # now that its size is known
                return data


def read_study(
    store: Store, connection: Connection, study: StudyRecord, criterion: str | None = None
) -> StudyData:
    """Load the study as this transaction sees it."""
    is_kept = any(data.study == study for data in list(_loader(store, study).data.values()))
    if is_kept and (kept := load_study(store, study.name, criterion)).study == study:
        return kept
    return _Loader(store, study).current(store, connection, study, criterion)


def on_criterion(data: StudyData, criterion: str | None) -> StudyData:
    """Give the same study with another criterion's scores, or with the default one's for None."""
    if len(data.study.settings.all_criteria) == 1 and criterion is None:
        return data
    return (
        data
        if criterion == data.criterion.name
        else load_study(data.store, data.study.name, criterion)
    )


def criteria_in_use(data: StudyData) -> dict[str, Criterion]:
    """Give the study's criteria. Beside named ones, the overall score counts if anything has it."""
    criteria = data.study.settings.all_criteria
    if len(criteria) == 1:
        return criteria
    overall = on_criterion(data, OVERALL)
    is_used = overall.versions or len(overall.stored_ratings) or overall.has_checks
    return {name: one for name, one in criteria.items() if is_used or not one.is_overall}
