"""A kill or a full disk, in a real process, leaves the store as it was."""

import os
import signal
import sys

import processes
import pytest
from helpers import dump, prompts, query
from sqlalchemy import create_engine

from vbench.store import schema
from vbench.store.backends import address
from vbench.store.database import Store
from vbench.version import __version__

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
# With all of it written, and much of that to the disk, the process dies before it can commit.
KILLED = """
import os, sqlite3, sqlalchemy

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
def spill(connection, _):
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA cache_size=1")

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "commit")
def die(connection):
    if connection.get_execution_options().get("writes"):
        os.kill(os.getpid(), 9)
"""
FULL = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
ROWS = prompts(300, model="m", output="jawab " * 200)


def vbench_after(script, *args):
    return processes.run(args, first=script)


@pytest.fixture
def old_store(db, request, monkeypatch):
    """At the first schema, with rows that the later ones rebuild."""
    location = db
    if "://" in os.environ["VBENCH_DB"]:
        location = request.getfixturevalue("cluster").database()
        monkeypatch.setenv("VBENCH_DB", location)
    engine = create_engine(address.parse(location))
    with engine.begin() as connection:
        schema.upgrade(connection, "0001")
        for statement in (
            "study VALUES (1, 's', 'in', 1, 5, 4, .2, .8, false, NULL, NULL, NULL, NULL, NULL, "
            "'r', '2026-01-01')",
            "prompt (id, study_id, key, text) VALUES (1, 1, 'p', 'सवाल')",
            "config VALUES (1, 1, 'k', 'm', '{}')",
            "generation (prompt_id, config_id, sample, output) "
            f"VALUES (1, 1, 0, '{'a' * 900_000}')",
        ):
            connection.exec_driver_sql(f"INSERT INTO {statement}")
    engine.dispose()
    return location


@pytest.mark.both_stores
def test_a_kill_during_an_import(cli, db):
    cli.load(prompts(2))
    before = dump(db)
    assert vbench_after(KILLED, "import", cli.file(ROWS), "--study=s").returncode == -signal.SIGKILL
    assert dump(db) == before
    cli.load(ROWS)


def test_a_full_disk_during_an_import(cli, db):
    cli.load(prompts(2))
    before = dump(db)
    run = vbench_after(FULL.format(200_000), "import", cli.file(ROWS), "--study=s")
    assert run.returncode == 1 and "Free some disk space" in run.stderr
    assert "Traceback" not in run.stderr
    assert (dump(db), query(db, "PRAGMA integrity_check")) == (before, [("ok",)])


@pytest.mark.both_stores
def test_a_kill_during_a_migration(cli, old_store):
    before = dump(old_store)
    assert vbench_after(KILLED, "studies").returncode == -signal.SIGKILL
    assert dump(old_store) == before
    assert len(cli.report("generations")[0]["output"]) == 900_000


@pytest.mark.parametrize("room_for_the_backup", [False, True])
def test_a_full_disk_during_a_migration(old_store, room_for_the_backup):
    before, size = dump(old_store), old_store.stat().st_size
    run = vbench_after(FULL.format(size if room_for_the_backup else size // 2), "studies")
    assert run.returncode == 1 and "Free some disk space" in run.stderr
    assert "Traceback" not in run.stderr
    assert dump(old_store) == before
    backups = list(old_store.parent.glob("*.bak*"))
    assert [dump(backup) for backup in backups] == [before] * room_for_the_backup


def test_a_store_is_backed_up_before_it_is_migrated(old_store, caplog):
    old_store.chmod(0o600)
    before = dump(old_store)
    Store()
    backup = old_store.with_name("store.db.schema-0001.bak")
    assert dump(backup) == before != dump(old_store)
    assert backup.stat().st_mode == old_store.stat().st_mode
    assert str(backup) in caplog.text
    assert query(old_store, "SELECT written_by FROM vbench_store") == [(__version__,)]
