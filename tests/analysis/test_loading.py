"""What is kept in memory or on disk between reruns is never stale, and never needed."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from battle_steps import add_battles_from_scores
from cachetools import LRUCache
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import vbench
from vbench.analysis.data import load_study, loading
from vbench.pipeline import annotating
from vbench.pipeline.samples import add_sample_studies
from vbench.pipeline.simulation.study import simulate
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.reports.rendering import as_item, render
from vbench.store.database import Store
from vbench.store.results import result_cache

MODES = ("truncation", "none", "refusal", "hallucination", "register_mismatch", "script_confusion")


def answers(prompts, model="m"):
    return [
        {"prompt_id": i, "prompt": f"q {i}", "participant": f"u{i}", "model": model, "output": "o"}
        for i in prompts
    ]


def verdicts(prompts, model="m"):
    return [
        {"prompt_id": i, "model": model, "judge": "j", "judge_score": 1 + i % 3}
        | {"failure_mode": MODES[i % 6]}
        for i in prompts
    ]


@pytest.fixture
def fetched(monkeypatch):
    """The number of rows in each read of a large table."""
    sizes, fetch = [], result_cache._fetched

    def counting(*arguments):
        sizes.append(len(frame := fetch(*arguments)))
        return frame

    monkeypatch.setattr(result_cache, "_fetched", counting)
    monkeypatch.setattr(result_cache, "WORTH_SAVING", 10)
    return sizes


def modes_given(cli):
    return {int(row["prompt_id"]): row["failure_mode"] for row in cli.report("generations")}


@pytest.mark.both_stores
def test_new_results_are_fetched_alone_and_give_what_a_fresh_load_does(cli, fetched):
    cli.load(answers(range(40)) + verdicts(range(3)))
    first = load_study(Store(), "s")
    for rows in (verdicts(range(3, 5)), verdicts(range(5, 12))):
        cli.load(rows)
        fetched.clear()
        assert load_study(Store(), "s").cells is first.cells
        assert max(fetched) == len(rows)
    cli.load([{"prompt_id": 0, "model": "a", "output": "late"}, *verdicts([0], "a")])
    names = ("generations", "failures", "leaderboard", "judging")
    kept = [cli.report(name) for name in names]
    loading._loaders.clear()
    shutil.rmtree(Store().cache_path)
    assert kept == [cli.report(name) for name in names]
    assert modes_given(cli) == {i: MODES[i % 6] if i < 12 else None for i in range(40)}


def test_a_large_import_spares_its_first_reader_the_large_tables(cli, fetched):
    cli.load(answers(range(40)) + verdicts(range(15)))
    fetched.clear()
    data = load_study(Store(), "s")
    assert max(fetched) == 0
    assert (len(data.generations), len(data.verdicts[data.default_judge])) == (40, 15)


def test_a_snapshot_spares_reading_and_may_be_damaged_or_outdated(cli, db, fetched):
    cli.load(answers(range(40)) + verdicts(range(15)))
    with closing(sqlite3.connect(db)) as store, closing(sqlite3.connect(":memory:")) as backup:
        store.backup(backup)
        cli.load(verdicts(range(15, 30)))
        expected = modes_given(cli)
        assert max(fetched) == 40
        loading._loaders.clear()
        fetched.clear()
        assert modes_given(cli) == expected and max(fetched) == 0

        cli.load(verdicts([39]))
        loading._loaders.clear()
        assert modes_given(cli) == (expected := expected | {39: MODES[3]})

        next(Store().cache_path.glob("*generations*")).write_bytes(b"PAR1 cut short")
        loading._loaders.clear()
        assert modes_given(cli) == expected
        backup.backup(store)
    cli.load(verdicts(range(20, 40)))  # other verdicts now have the ids that the snapshot knows
    loading._loaders.clear()
    assert [i for i, mode in sorted(modes_given(cli).items()) if not mode] == list(range(15, 20))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_restored_backup_never_shows_the_undone_verdicts(cli, db, fetched, restarts):
    def scored(score):  # the last is the same in both histories, so it proves nothing
        return [row | {"judge_score": score if row["prompt_id"] < 39 else 3} for row in later]

    later = verdicts(range(1, 40))
    cli.load([*answers(range(40)), verdicts([0])[0] | {"judge_score": 3}])
    with closing(sqlite3.connect(db)) as store, closing(sqlite3.connect(":memory:")) as backup:
        store.backup(backup)
        cli.load(scored(1))
        assert cli.report("leaderboard")[0]["score"] == pytest.approx(1.1)
        backup.backup(store)
    cli.load(scored(5))
    if restarts:
        loading._loaders.clear()
    assert cli.report("leaderboard")[0]["score"] == pytest.approx(4.9)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(where=st.floats(0, 1), harm=st.sampled_from(["flip", "cut", "swap", "folder"]))
def test_a_damaged_cache_is_rebuilt(cli, fetched, where, harm):
    cli.load(answers(range(40)) + verdicts(range(40)))
    shutil.rmtree(Store().cache_path, ignore_errors=True)
    loading._loaders.clear()
    expected = cli.report("leaderboard")
    path, other = sorted(Store().cache_path.iterdir())
    content = bytearray(path.read_bytes())
    at = int(where * (len(content) - 1))
    content[at] ^= 1
    path.write_bytes({"cut": content[:at], "swap": other.read_bytes()}.get(harm, content))
    if harm == "folder":
        path.unlink()
        path.mkdir()
    loading._loaders.clear()
    fetched.clear()
    assert cli.report("leaderboard") == expected
    assert max(fetched) == 40


def test_a_withdrawal_reaches_memory_and_the_snapshots(cli, fetched):
    cli.load(answers(range(40)) + verdicts(range(40)))
    who = cli.report("generations")[0]["participant"]
    assert list(Store().cache_path.iterdir())
    cli.ok("withdraw", who, "--study", "s")
    assert not Store().cache_path.exists()
    assert cli.report("leaderboard")[0]["n_scored"] == 39


def test_a_large_study_pushes_out_the_least_recent_and_is_itself_kept(cli, monkeypatch):
    monkeypatch.setattr(loading, "_LEAST_GENERATIONS", 1)
    monkeypatch.setattr(loading, "_MOST_GENERATIONS", 10)
    monkeypatch.setattr(loading, "_loaders", LRUCache(10, loading._size))
    for name, size in {"a": 4, "b": 4, "c": 4, "huge": 11}.items():
        cli.load(answers(range(size)), study=name)
    load = partial(load_study, Store())
    a, b = load("a"), load("b")
    assert load("a") is a
    load("c")
    assert load("a") is a and load("b") is not b
    assert load("huge") is load("huge") and len(loading._loaders) == 1


def test_threads_derive_a_value_once_even_if_it_is_too_large(cli, monkeypatch):
    monkeypatch.setattr("vbench.analysis.data.study._MOST_BYTES", 1000)
    cli.load(answers(range(2)))
    data, calls = load_study(Store(), "s"), []

    def slowly(_data, size):
        calls.append(size)
        time.sleep(0.02)
        return np.zeros(size)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: data.derived(slowly, 500), range(8)))
    data.derived(slowly, 600)
    data.derived(slowly, 500)
    assert calls == [500, 600, 500]


def test_every_chart_uses_only_what_plotly_knows(monkeypatch):
    monkeypatch.setattr("vbench.pipeline.samples.simulate", partial(simulate, prompts=48))
    add_sample_studies(store := Store())
    add_battles_from_scores("simulated")
    vbench.open_study("simulated").judge("sim-judge-wren", "v1", spoilt=True, limit=3)
    charts = [(spec, *chart) for spec in REPORTS.values() for chart in spec.charts.items()]
    drawn, untagged = set(), load_study(store, "simulated")
    annotating.tag(untagged, untagged.generations.index[:3].tolist(), ["odd"])
    for study in ("simulated", "pakistan-smollm2"):
        data = load_study(store, study)
        for spec, name, chart in charts:
            if (name in ("items", "consistency", "forms")) == (study == "simulated"):
                continue
            for by in (None, "band"):
                report = run_report(data, spec.name, Query(by=by, against="v2"))
                if chart.can_draw(report):
                    figure = render(data, as_item(report, name), report).figure
                    assert go.Figure(figure.to_plotly_json()).data
                    drawn.add((spec.name, name))
    assert drawn == {(spec.name, name) for spec, name, _ in charts}


def test_cells_give_what_generations_do():
    simulate(store := Store(), "s", 48)
    data = load_study(store, "s")
    rows = run_report(data, "generations", Query()).table
    each = rows.groupby(["band", "model"])
    expected = pd.DataFrame(
        {
            "score": each["judge_score"].mean(),
            "cost_per_1k": 1000 * each["cost_usd"].mean(),
            "latency_p95": each["latency_ms"].quantile(0.95),
            "output_tokens": each["output_tokens"].mean().astype(float),
        }
    )
    board = run_report(data, "leaderboard", Query(by="band")).table.set_index(["slice", "model"])
    assert len(expected) == len(board) > 4
    assert board.loc[expected.index, expected.columns].to_numpy() == pytest.approx(expected.values)
