"""Tags as filters and slices, and what a new tag costs."""

import numpy as np
import pytest
from helpers import generate, keyed, prompts
from sqlalchemy import event
from study_steps import results

from vbench.analysis.data import load_study
from vbench.analysis.estimation import estimates
from vbench.domain.errors import VbenchError
from vbench.domain.study import Filters
from vbench.pipeline import annotating
from vbench.pipeline.simulation.study import simulate
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.reports.rendering import as_item, render
from vbench.store.database import Store

TAGGED = Filters.of({"tag": "a"})


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """A simulated study with tags that overlap, and that part a prompt's samples."""
    store = Store(tmp_path_factory.mktemp("tagged") / "store.db")
    simulate(store, "s", 300)
    data, rng = load_study(store, "s"), np.random.default_rng(0)
    for name, share in (("a", 0.3), ("b", 0.2)):
        ids = data.generations.index[rng.random(len(data.generations)) < share]
        annotating.tag(data, ids.tolist(), [name])
    return load_study(store, "s")


def test_filters_and_slices_give_the_means_that_pandas_does(tagged):
    rows = run_report(tagged, "generations", Query()).table
    sets = rows["tags"].fillna("untagged")

    def means(own):
        return own.groupby(["model", "prompt_id"])["judge_score"].mean().groupby("model").mean()

    def scores(table):
        return table.set_index("model")["score"].sort_index().to_numpy()

    sliced = run_report(tagged, "leaderboard", Query(by="tag")).table
    names = {"a (alone)": "a", "a + b": "a, b", "b (alone)": "b", "untagged": "untagged"}
    assert list(sliced["slice"].unique()) == list(names)
    assert sliced["n_generations"].sum() == len(rows)
    for name, own in names.items():
        expected = means(rows[sets == own]).to_numpy()
        assert scores(sliced[sliced["slice"] == name]) == pytest.approx(expected)
    for values, kept in (
        (["A"], ["a", "a, b"]),
        (["a", "b"], ["a", "b", "a, b"]),
        (["a + b", "untagged"], ["a, b", "untagged"]),
    ):
        table = run_report(tagged, "leaderboard", Query(filters=Filters.of({"tag": values}))).table
        assert scores(table) == pytest.approx(means(rows[sets.isin(kept)]).to_numpy())

    counts = run_report(tagged, "tags", Query(filters=Filters(bucket=("qa",)))).table
    each = rows[rows["bucket"] == "qa"].assign(tag=rows["tags"].str.split(", ")).explode("tag")
    expected = each.groupby(["tag", "model"])["prompt_id"].agg(["size", "nunique"])
    found = counts.set_index(["tag", "model"]).sort_index()[["generations", "prompts"]]
    assert found.to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("asked", [{"filters": TAGGED}, {"by": "tag"}, {"by": "bucket,tag"}])
def test_hand_picked_cases_get_a_warning_and_no_corrected_score(tagged, asked):
    assert run_report(tagged, "leaderboard", Query(by="bucket")).table["corrected"].notna().all()
    for score in (None, "corrected"):
        board = run_report(tagged, "leaderboard", Query(score=score, **asked))
        assert board.table[["corrected", "corrected_method"]].isna().all(axis=None)
        assert set(board.table["score_source"]) == {"judge"}
    for name in ("leaderboard", "agreement", "failures", "frontier", "differences"):
        report = run_report(tagged, name, Query(score="corrected", **asked))
        assert "picked after their outputs were read" in report.warnings[0], name
        assert "not a fair sample" in " ".join(report.footnotes(for_chart=True)), name
        assert "score:corrected" not in str(report.signature), name


def test_every_report_runs_under_a_tag_or_says_why_not(tagged):
    refused = set()
    for name in REPORTS:
        try:
            run_report(tagged, name, Query(filters=TAGGED, by="tag", against="v2"))
        except VbenchError as error:
            assert "needs a fair sample" in str(error) or "has no one tag" in str(error), name
            refused.add(name)
    assert "routing" in refused and "leaderboard" not in refused


def test_no_round_is_drawn_from_hand_picked_cases(cli):
    cli.load(results(4, judge="j", judge_score=2))
    cli.ok("tags", "star", "--study=s", "--prompt-id=p0")
    assert "needs a fair sample" in cli.error("sample", "--study=s", "--where=starred=yes")
    assert cli.report("sample") == []


def test_ratings_of_hand_picked_cases_are_not_weighted(cli):
    chances = (0.1, 0.9, 0.9, 0.9)
    cli.load(
        [
            row | {"human_score": 5 if n else 1, "inclusion_probability": chances[n]}
            for n, row in enumerate(results(4))
        ]
    )
    for at in ("p0", "p1"):
        cli.ok("tags", "add", "a", "--study=s", "--prompt-id", at)
    assert cli.report("leaderboard", "--score=human")[0]["score"] == pytest.approx(2)
    assert cli.report("leaderboard", "--score=human", "--where=tag=a")[0]["score"] == 3


def test_a_field_of_the_users_keeps_the_name_tag(cli):
    rows = [row | {"tag": "theirs", "tags": "too"} for row in results(judge="j", judge_score=2)]
    cli.load(rows, "--column=tag=slice", "--column=tags=slice")
    cli.ok("tags", "add", "mine", "--study=s", "--prompt-id=p0")
    [row] = cli.report("generations", "--where=my_tag=mine")
    assert (row["tag"], row["tags"], row["my_tags"]) == ("theirs", "too", "mine")
    board = cli.ok("report", "leaderboard", "--study=s", "--where=tag=theirs")
    assert "picked" not in board.err
    assert "mine" in cli.ok("tags", "examples", "--study=s", "--tag=mine").out


def test_spend_follows_the_tags(cli, server):
    cli.load(prompts(3))
    cli.ok(*generate())
    cli.ok("tags", "add", "a", "--study=s", "--prompt-id=p001")
    calls = {
        name: row["calls"] for name, row in keyed(cli.report("spend", "--by=tag"), "slice").items()
    }
    assert calls == {"a": 1, "untagged": 2}
    assert [row["calls"] for row in cli.report("spend", "--where=tag=a")] == [1]


def test_a_tag_reads_no_large_table_and_fits_no_model_again(monkeypatch):
    store, fits, statements = Store(), [], []
    simulate(store, "s", 300)
    pool = estimates.pool
    monkeypatch.setattr(estimates, "pool", lambda *given: fits.append(1) or pool(*given))

    def board(**asked):
        return run_report(load_study(store, "s"), "leaderboard", Query(**asked))

    signature, first = board(by="bucket").signature, load_study(store, "s")
    ids, fitted = first.generations.index.tolist(), len(fits)
    assert fitted
    annotating.tag(first, ids[:40], ["a"])
    pin = as_item(board(filters=TAGGED), None)
    division = load_study(store, "s").divided(TAGGED, ())

    # Through a connection of its own, as from another process.
    annotating.star(load_study(Store(), "s"), ids[:1])
    event.listen(store.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    starred = load_study(store, "s")
    assert starred.values["starred"] == ["yes", "no"]
    assert starred.divided(TAGGED, ()).cells is division.cells
    assert not render(starred, pin).has_changed
    assert any("FROM annotation" in one for one in statements)
    large = ("generation", "verdict", "rating", "prompt")
    assert not [one for one in statements for table in large if f"FROM {table}" in one]

    annotating.tag(starred, ids[40:41], ["a"])
    newest = load_study(store, "s")
    assert newest.cells is first.cells and render(newest, pin).has_changed
    assert board(filters=TAGGED).table["n_generations"].sum() == 41
    assert board(by="tag").table.groupby("slice")["n_generations"].sum()["a"] == 41
    assert board(by="bucket").signature == signature and len(fits) == fitted
    assert "tag" not in first.fields
