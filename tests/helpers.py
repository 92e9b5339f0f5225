import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from cluster import rows_of
from processes import Process

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
IN_POSTGRES = {}  # the cluster and URL that stand in for a test's `db` file


def documented(page, pattern):
    """The numbers that a page of the docs states, where the pattern has its groups."""
    found = re.search(pattern, (ROOT / page).read_text("utf-8"))
    assert found, f"{page} no longer has {pattern}"
    return tuple(map(float, found.groups()))


def likely_counts(trials, chance):
    """The numbers of successes that a binomial exceeds, or falls short of, once in 10,000 times."""
    from scipy.stats import binom

    low, high = binom.ppf([1e-4, 1 - 1e-4], trials, chance)
    return range(int(low), int(high) + 1)


def is_near(truth, low, high):
    """Whether a 95% interval holds the truth at twice its width, as all but 1 in 10,000 do."""
    return abs(truth - (low + high) / 2) <= high - low


def skip_unless_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def _url(db):
    return IN_POSTGRES[db][1] if db in IN_POSTGRES else db if "://" in str(db) else None


def dump(db):
    if url := _url(db):
        tables = rows_of(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        every_row = " UNION ALL ".join(
            f"""SELECT '{t} ' || t::text FROM "{t}" t""" for (t,) in tables
        )
        return sorted(row for (row,) in rows_of(url, every_row)) if tables else []
    with closing(sqlite3.connect(db)) as connection:
        return list(connection.iterdump())


def query(db, sql):
    if url := _url(db):  # its foreign keys cannot be switched off
        return [] if sql == "PRAGMA foreign_key_check" else rows_of(url, sql)
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(sql).fetchall()


def keyed(rows, *fields):
    """Report rows by the values of some fields."""
    return {
        row[fields[0]] if len(fields) == 1 else tuple(row[f] for f in fields): row for row in rows
    }


def stored_bytes(db):
    """The store's file and its write-ahead log, as a search of the disk would find them."""
    if db in IN_POSTGRES:
        cluster, url = IN_POSTGRES[db]
        return cluster.files(url)
    return b"".join(path.read_bytes() for path in db.parent.glob(f"{db.name}*"))


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]


def prompts(count, **more):
    return [{"prompt_id": f"p{i:03}", "prompt": f"सवाल {i}"} | more for i in range(count)]


def generate(*flags, model="openai/m", study="s"):
    return ["generate", "--study", study, "--model", model, *flags]


def start(*args):
    """vbench in a process of its own."""
    return Process(args)


def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        skip_unless_ci("needs Chromium on PATH, or its path in CHROMIUM")
    return path


def compiled(source, engine="xelatex"):
    """The log of a LaTeX run that must succeed."""
    if not shutil.which(engine):
        skip_unless_ci(f"needs {engine}")
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", source.name]
    run = subprocess.run(command, cwd=source.parent, capture_output=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    return source.with_suffix(".log").read_text(errors="replace")
