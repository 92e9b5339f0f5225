"""The numbers of a study's large tables, kept up to date by fetching only their new rows.

Within an epoch those tables only grow. A large one is also kept as a Parquet file beside the
store, which holds no text and may be deleted at any time. Rows are reused only if the study has
had the revision at which they were read, and a file only if it matches the hash in its name.
"""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals
from sqlalchemy import Boolean, Connection, Dialect, Float, Integer, String, cast, func, select

from vbench.domain.keys import content_key
from vbench.domain.study import StudyRecord
from vbench.store import studies
from vbench.store.database import Store
from vbench.store.engine.calls import used_up
from vbench.store.ownership import refers_to
from vbench.store.results.frames import in_study, outline
from vbench.store.rows import Query
from vbench.store.tables import CALL, CHECK, GENERATION, STUDY, VERDICT

_AT_ONCE = 500  # rows; few enough to be freed before they set off the garbage collector
WORTH_SAVING = 100_000  # rows
_LAYOUT = 3  # of the files; raise it when a query below changes
_NULLABLE = ("input_tokens", "output_tokens", "version")
_NOT_LOADED = ("output", "call_id", "reasoning_tokens", "model_reasoning", "history", "fields")


@dataclass(eq=False)
class LoadedRows:
    """A table's rows. It stays the same object until there are new rows, so it can key a cache."""

    frame: pd.DataFrame
    revision: str  # of the study, when they were last known to be complete
    saved: int = 0  # how many of them are in a file


def _arrow_type(column: Any) -> Any:
    kinds = {Boolean: pa.bool_(), Integer: pa.int64(), Float: pa.float64()}
    return next((arrow for sql, arrow in kinds.items() if isinstance(column.type, sql)), None)


def _array(cells: tuple[Any, ...], kind: Any) -> Any:
    if kind is None:
        return pa.array(cells, pa.string()).dictionary_encode()
    return pa.array(np.array(cells, dtype=bool)) if kind == pa.bool_() else pa.array(cells, kind)


def _series(chunks: list[Any], column: Any, dialect: Dialect) -> "pd.Series[Any]":
    kind = _arrow_type(column) or pa.dictionary(pa.int32(), pa.string())
    nullable = {pa.int64(): pd.Int64Dtype()}.get if column.name in _NULLABLE else None
    series: pd.Series[Any] = pa.chunked_array(chunks, kind).to_pandas(types_mapper=nullable)
    if pa.types.is_dictionary(kind):
        restore = column.type.dialect_impl(dialect).result_processor(dialect, None)
        return series.cat.rename_categories(restore) if restore else series
    is_small = series.dtype == np.int64 and series.abs().max() < 2**31
    return series.astype(np.int32) if is_small else series


def _fetched(connection: Connection, query: Query) -> pd.DataFrame:
    """Fetch the rows in the order of their ids, with words as categories."""
    columns = dict(query.selected_columns.items())
    kinds = {name: _arrow_type(column) for name, column in columns.items()}
    chunks: dict[str, list[Any]] = {name: [] for name in columns}
    with connection.execute(query) as result:
        # The driver's own rows, since making SQLAlchemy's takes longer than reading them.
        while rows := result.cursor.fetchmany(_AT_ONCE):
            for name, cells in zip(columns, zip(*rows, strict=True), strict=True):
                chunks[name].append(_array(cells, kinds[name]))
    data = {name: _series(chunks.pop(name), columns[name], connection.dialect) for name in columns}
    frame = pd.DataFrame(data, copy=False)
    if frame["id"].is_monotonic_increasing:
        return frame
    return frame.sort_values("id", ignore_index=True)


def _joined(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    def as_words(column: "pd.Series[Any]") -> Any:  # with no category, their type is not text
        return column.cat.set_categories(column.cat.categories.astype("str"))

    words = {
        name: union_categoricals([as_words(old[name]), as_words(new[name])])
        for name in old.select_dtypes("category").columns
    }
    numbers = pd.concat([part.drop(columns=list(words)) for part in (old, new)], ignore_index=True)
    return numbers.assign(**words)[old.columns]


class ResultCache:
    """The large tables of one epoch of one study."""

    def __init__(self, store: Store, study: StudyRecord) -> None:
        self.epoch, self._study_id = study.epoch, study.id
        self._folder = store.cache_path
        self._rows: dict[str, LoadedRows] = {}

    def generations(self, connection: Connection) -> LoadedRows:
        query = select(*(c for c in GENERATION.c if c.name not in _NOT_LOADED))
        query = query.add_columns(
            GENERATION.c.output.is_not(None).label("has_output"),
            used_up(*GENERATION.c["output", "finish_reason"]).label("is_used_up"),
        )
        own = query.where(refers_to(GENERATION.c.config_id, STUDY, [self._study_id]))
        return self._caught_up(connection, "generations", own)

    def fields(self, connection: Connection) -> LoadedRows:
        """Load the user's fields, as JSON, for the generations that have any."""
        query = select(
            GENERATION.c.id,
            func.coalesce(GENERATION.c.call_id, -1).label("call_id"),
            cast(GENERATION.c.fields, String).label("fields"),
        ).where(GENERATION.c.fields.is_not(None))
        own = query.where(refers_to(GENERATION.c.config_id, STUDY, [self._study_id]))
        return self._caught_up(connection, "fields", own, is_text=True)

    def verdicts(self, connection: Connection, version_id: int, criterion: str) -> LoadedRows:
        """Load a version's verdicts on a criterion, with what its provider said of itself."""
        query = select(
            *VERDICT.c["id", "generation_id", "score", "failure_mode", "cost_usd"],
            VERDICT.c.call_id.is_not(None).label("called"),
            *CALL.c["returned_model", "system_fingerprint"],
        ).outerjoin(CALL, CALL.c.id == VERDICT.c.call_id)
        own = query.where(
            VERDICT.c.judge_version_id == version_id, VERDICT.c.criterion == criterion
        )
        return self._caught_up(
            connection, f"verdicts{version_id}.{content_key(criterion)[:8]}", own
        )

    def checks(self, connection: Connection) -> LoadedRows:
        query = select(*CHECK.c["id", "generation_id", "version", "result"])
        return self._caught_up(connection, "checks", query.where(in_study(CHECK, self._study_id)))

    def calls(self, connection: Connection, *, judging: bool) -> LoadedRows:
        """Load calls, each with its `callee` (a config or judge version) and its `subject`."""
        links = ("judge_version_id", "generation_id") if judging else ("config_id", "prompt_id")
        callee, subject = CALL.c[links]
        query = select(
            *CALL.c["id", "status", "input_tokens", "output_tokens", "cost_usd", "config_id"],
            CALL.c.cost_estimated.is_(True).label("cost_estimated"),
            callee.label("callee"),
            subject.label("subject"),
        ).where(refers_to(callee, STUDY, [self._study_id]))
        if judging:
            return self._caught_up(connection, "judging", query)
        own = query.where(CALL.c.judge_version_id.is_(None))
        return self._caught_up(connection, "generating", own)

    def _caught_up(
        self, connection: Connection, name: str, query: Query, *, is_text: bool = False
    ) -> LoadedRows:
        revision = studies.revision_of(connection, self._study_id)
        rows = self._rows.get(name) or self._read(name)
        pa.default_memory_pool().release_unused()
        if rows and studies.has_only_grown(connection, self._study_id, rows.revision):
            old = rows.frame
            last = int(old["id"].iloc[-1]) if len(old) else 0
            if len(new := _fetched(connection, query.where(query.selected_columns.id > last))):
                rows = LoadedRows(_joined(old, new) if len(old) else new, revision, rows.saved)
            rows.revision = revision
        else:
            rows = LoadedRows(_fetched(connection, query), revision)
        self._rows[name] = rows
        unsaved = len(rows.frame) - rows.saved
        if not is_text and unsaved >= max(WORTH_SAVING, len(rows.frame) // 10):
            self._write(name, rows)
        return rows

    def _file_name(self, name: str, revision: str, content: bytes) -> str:
        stem = f"{self._study_id}-{name}-{revision}"
        digest = hashlib.sha256(f"{_LAYOUT} {stem}".encode())
        digest.update(content)
        return f"{stem}-{digest.hexdigest()[:16]}.parquet"

    def _read(self, name: str) -> LoadedRows | None:
        for path in self._folder.glob(f"{self._study_id}-{name}-{self.epoch}*-*.parquet"):
            with suppress(OSError):
                content, revision = path.read_bytes(), path.name.split("-")[2]
                if path.name == self._file_name(name, revision, content):
                    frame = pd.read_parquet(io.BytesIO(content))
                    # A column of words that has none comes back with no type.
                    words = [n for n, kind in frame.dtypes.items() if kind == np.dtype("O")]
                    frame = frame.astype(dict.fromkeys(words, "category"))
                    return LoadedRows(frame, revision, saved=len(frame))
        return None

    def _write(self, name: str, rows: LoadedRows) -> None:
        rows.saved = len(rows.frame)
        content = rows.frame.to_parquet(index=False)
        with suppress(OSError):  # it is only a shortcut
            self._folder.mkdir(parents=True, exist_ok=True)
            for old in self._folder.glob(f"{self._study_id}-*"):
                table, _, rest = old.name.partition("-")[2].partition("-")
                if table == name or not rest.startswith(self.epoch):
                    old.unlink()
            # A file that is only half written does not match its name, and so is never read.
            (self._folder / self._file_name(name, rows.revision, content)).write_bytes(content)


def save_if_large(store: Store, study_id: int) -> None:
    """Write a large study's files now, so that its next reader need not wait for them."""
    with store.reading() as connection:
        if outline(connection, study_id)["generations"] < WORTH_SAVING:
            return
        study = studies.study_with_id(connection, study_id)
        # A new cache for each table, so that only one is in memory at a time.
        ResultCache(store, study).generations(connection)
        ResultCache(store, study).checks(connection)
        for version in studies.judge_versions(connection, study_id):
            for criterion in study.settings.all_criteria:
                ResultCache(store, study).verdicts(connection, version.id, criterion)
