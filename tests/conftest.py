import gc
import json
import os
import sys
from dataclasses import dataclass
from functools import cache, partialmethod

import pytest
import shortcuts
import typer
from cluster import Cluster, programs
from helpers import IN_POSTGRES, skip_unless_ci, write_csv
from hypothesis import settings
from loopback import Loopback
from processes import is_users_setting

from vbench.cli import main
from vbench.store.database import Store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# With every library loaded, collecting as often as Python does took a sixth of the tests' time.
gc.set_threshold(50_000, 50, 100)
shortcuts.share_compiled_statements()
shortcuts.scan_for_components_once()
shortcuts.skip_fsync()


def pytest_collection_modifyitems(items):
    """Begin with the browser's tests, so that no core is left waiting for a long one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "browser")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests often wait for a server or a browser."""
    return os.cpu_count() + 1


def pytest_collection_finish():
    gc.freeze()  # the libraries, which every full collection would walk through


def pytest_addoption(parser):
    parser.addoption(
        "--all-on-postgres", action="store_true", help="Repeat every test of a command there."
    )


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    is_chosen = metafunc.config.getoption("all_on_postgres") or (
        marked("commands_on_both_stores") and not marked("parametrize")
    )
    runs_commands = is_chosen and "cli" in metafunc.fixturenames
    if marked("postgres_only"):
        metafunc.parametrize("db", ["postgres"], indirect=True)
    elif marked("both_stores") or (runs_commands and not marked("sqlite_only")):
        metafunc.parametrize("db", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def cluster():
    if not programs():
        skip_unless_ci("needs PostgreSQL's server programs, and `make postgres`")
    running = Cluster()
    running.template = running.database()
    Store(running.template).engine.dispose()
    yield running
    running.close()


@pytest.fixture
def postgres(cluster):
    """The URL of an empty store."""
    url = cluster.database(cluster.template)
    yield url
    cluster.drop(url)


@pytest.fixture(autouse=True)
def db(request, tmp_path, monkeypatch):
    """Every test gets a store of its own, and none of the user's keys or endpoints."""
    for name in list(filter(is_users_setting, os.environ)):
        monkeypatch.delenv(name)
    path = tmp_path / "store.db"
    monkeypatch.setenv("VBENCH_DB", str(path))
    monkeypatch.setenv("VBENCH_DATA", str(tmp_path / "user-data"))
    if getattr(request, "param", None) == "postgres":
        url = request.getfixturevalue("postgres")
        monkeypatch.setitem(IN_POSTGRES, path, (request.getfixturevalue("cluster"), url))
        monkeypatch.setenv("VBENCH_DB", url)
        monkeypatch.setenv("VBENCH_KEY_FILE", f"{path}.key")
        monkeypatch.setenv("VBENCH_PRICES", str(tmp_path / "prices.toml"))
    return path


@dataclass
class Result:
    code: int
    out: str
    err: str


class Cli:
    def __init__(self, monkeypatch, capsys, folder):
        self._monkeypatch, self._capsys, self._folder = monkeypatch, capsys, folder

    def __call__(self, *args):
        self._monkeypatch.setattr(sys, "argv", ["vbench", *map(str, args)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return Result(exit_.value.code, *self._capsys.readouterr())

    def ok(self, *args):
        result = self(*args)
        assert result.code == 0, result.err
        return result

    def error(self, *args):
        """The last line on standard error of a command that must fail."""
        result = self(*args)
        assert result.code != 0, result.out
        return result.err.strip().splitlines()[-1]

    def file(self, rows, name="rows.csv"):
        return write_csv(self._folder / name, rows)

    def load(self, rows, *flags, study="s"):
        return self.ok("import", self.file(rows), "--study", study, *flags)

    def report(self, name, *flags, study="s"):
        return json.loads(self.ok("report", name, "--study", study, "--format", "json", *flags).out)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "store.db"
    Store(path).engine.dispose()
    return path


@pytest.fixture(autouse=True)
def new_stores_are_copies(request, monkeypatch, empty_store):
    """Except in the store's own tests, and in other processes, where each is migrated."""
    if request.path.parent.name != "store":
        monkeypatch.setattr(
            Store, "_migrate", partialmethod(shortcuts.copy_or_migrate, empty_store)
        )


_command_of = cache(typer.main.get_command)  # Typer would build every command for each call


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(typer.main, "get_command", _command_of)
    return Cli(monkeypatch, capsys, tmp_path)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("vbench.llm.pacing.FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr("vbench.pipeline.engine.provider_queue._HEAD_START_SECONDS", 2)
    loopback = Loopback()
    monkeypatch.setenv("OPENAI_API_BASE", loopback.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-loopback-secret")
    yield loopback
    loopback.close()
