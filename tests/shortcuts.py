"""Work that each of the tests' many stores and pages would repeat, done once."""

import sqlite3
from contextlib import closing
from functools import cache, partial

from sqlalchemy import create_engine, event
from sqlalchemy.util import LRUCache
from streamlit.components.v2 import manifest_scanner

from vbench.store.backends import postgres, sqlite
from vbench.store.database import Store

_migrate = Store._migrate


class _CompiledStatements:
    """SQLAlchemy's cache, shared by all engines of a kind. Its keys begin with a dialect."""

    def __init__(self):
        self._kept = LRUCache(3000)

    def get(self, key):
        return self._kept.get(key[1:])

    def __setitem__(self, key, statement):
        self._kept[key[1:]] = statement


def _never_wait_for_the_disk(connection, _record):
    connection.execute("PRAGMA synchronous=OFF")  # which matters only if the power fails


def share_compiled_statements():
    for backend in (sqlite, postgres):
        options = {"compiled_cache": _CompiledStatements()}
        backend.create_engine = partial(create_engine, execution_options=options)


def scan_for_components_once():
    """Streamlit reads every installed package's metadata in each run of an AppTest."""
    manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def skip_fsync():
    usual = sqlite.engine

    def engine(*args):
        created = usual(*args)
        event.listen(created, "connect", _never_wait_for_the_disk)
        return created

    sqlite.engine = engine


def copy_or_migrate(store, empty):
    """Fill a new SQLite file from an empty store, since migrating it outlasts most tests."""
    if store.is_file:
        with closing(sqlite3.connect(store.location)) as new:
            if not new.execute("SELECT 1 FROM sqlite_master").fetchone():
                with closing(sqlite3.connect(empty)) as source:
                    new.execute("PRAGMA synchronous=OFF")
                    source.backup(new)
                store.engine.dispose()
                return
    _migrate(store)
