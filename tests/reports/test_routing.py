import json
import re
import runpy
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, documented, is_near, keyed, likely_counts

import vbench
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.domain.vocabulary import BANDS, BUCKETS
from vbench.pipeline.simulation.study import simulate
from vbench.reports.options import Query
from vbench.reports.registry import run_report
from vbench.reports.rendering import as_item, render
from vbench.reports.routing import routing_finding
from vbench.reports.routing.labels import router_labels
from vbench.reports.routing.traffic import traffic_weights
from vbench.store.database import Store
from vbench.store.results import frames

NATIVE, ROMANISED = "भारत की राजधानी क्या है?", "bhai mujhe batao bharat ki rajdhani kya hai"
ROUTING = ["report", "routing", "--study", "s"]


def answers(model, cost, native, romanised, prompts=range(40), field="judge_score", **more):
    """Even prompts are in native script, and odd ones romanised."""
    judge = {"judge": "j", "judge_prompt": "a"} if field == "judge_score" else {}
    return [
        {"prompt_id": f"p{i}", "prompt": (NATIVE, ROMANISED)[i % 2], "model": model}
        | {"cost_usd": cost, field: (native, romanised)[i % 2]}
        | judge
        | more
        for i in prompts
    ]


def two_models(**more):
    return answers("x/big", 0.01, 5, 5, **more) + answers("x/small", 0.002, 5, 1, **more)


def figures(row):
    return [row[name] for name in ("score", "cost_per_1k", "saving", "quality_drop")]


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "policy.json"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("routing") / "store.db")
    simulate(store, "s", 480)
    return load_study(store, "s")


@pytest.fixture(scope="module")
def reference_size(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("routing") / "store.db")
    simulate(store, "s")
    return load_study(store, "s")


@pytest.fixture(scope="module")
def benchmark_code():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        return SimpleNamespace(**runpy.run_path(ROOT / "benchmarks" / "routing.py"))


def documented_row(row):
    """Give a row of the docs' table as shares, by way of scoring."""
    found = documented("docs/figures.md", rf"{row}[^|]*" + r"\| ([\d.]+)% " * 3)
    names = ("judge", "corrected, 4 judges", "corrected, 1 judge")
    return {name: percent / 100 for name, percent in zip(names, found, strict=True)}


def least_share(seeds, row):
    shares = documented_row(row).items()
    return {name: likely_counts(len(seeds), one).start / len(seeds) for name, one in shares}


def test_the_policy_keeps_its_limit_and_saves(reference_size, benchmark_code):
    seeds = range(1000, 1008)  # the docs' figures are from others
    found = benchmark_code.planted(reference_size, seeds, [0.08]).droplevel("limit")

    for column, row in {
        "within the limit": "true drop is within the limit",
        "saving covered": "covers the true saving",
        "drop covered": "covers the true drop",
    }.items():
        for scoring, least in least_share(seeds, row).items():
            assert found.loc[scoring, column] >= least, (scoring, column)
    for scoring, saving in documented_row("Mean true saving").items():
        assert found.loc[scoring, "true saving"] == pytest.approx(saving, abs=0.15)


def test_identical_models_give_no_gain(reference_size, benchmark_code):
    seeds = range(1000, 1003)
    found = benchmark_code.identical(reference_size, seeds)

    for scoring, least in least_share(seeds, "Identical models give no gain").items():
        assert min(found[f"{scoring}, {name} prices"] for name in ("equal", "different")) >= least


@pytest.mark.parametrize("score", ["corrected", "judge", "human"])
def test_no_figure_breaks_the_limit_and_the_bill_is_the_saved_policy_s(simulated, score):
    view = View(simulated, Filters(), simulated.default_judge)
    labels, generations = router_labels(view), view.columns("cluster", "model", "cost_usd")
    for limit in (0, 0.03, 0.1, 0.3, 1):
        report = run_report(simulated, "routing", Query(score=score, max_loss=limit))
        rows, policy = keyed(report.records, "kind"), report.policy
        sent = [policy.config(*cell).model for cell in labels[["band", "bucket"]].to_numpy()]
        own = generations[generations["model"] == np.array(sent)[generations["cluster"]]]

        assert rows["fitted"]["quality_drop"] <= rows["fitted"]["high"] <= limit + 1e-9
        assert rows["fitted"]["monthly_bill"] == pytest.approx(own["cost_usd"].mean() * 100_000)
        assert policy.about["held_out"]["high"] == rows["fitted"]["high"]
        assert policy.about["baseline"] == rows["best"]["models"] == rows["fitted"]["baseline"]


def test_a_policy_that_cannot_be_shown_gives_one_model_and_the_ratings_to_settle_it(cli):
    def load(study, rated):
        rows = answers("big", 0.01, 4, 4, range(600)) + answers("small", 0.002, 4, 1, range(600))
        for at, row in enumerate(rows):
            if at % 600 < rated:  # people's scores scatter about the judge's, and have its mean
                row["human_score"] = min(
                    5, max(1, row["judge_score"] + (-1, 1)[at // (2 + at // 600 * 2) % 2])
                )
        cli.load(rows, study=study)
        return keyed(cli.report("routing", "--max-loss", 0.1, study=study), "kind")["fitted"]

    few = load("s", 40)
    said = cli.ok(*ROUTING, "--max-loss", 0.1).err

    assert few["models"] == "big"
    assert "No routing policy can be shown to lose at most 0.10 points against big" in said
    assert f"About {few['ratings_needed']:,} more ratings" in said
    enough = load("t", 40 + few["ratings_needed"] // 2 * 3 // 2)
    assert enough["saving"] == pytest.approx(few["unsettled_saving"])


def test_the_baseline_can_be_named(cli):
    cli.load(two_models() + answers("x/middle", 0.005, 4, 4))
    rows = keyed(cli.report("routing", "--baseline", "x/middle", "--max-loss", 0), "policy")

    assert figures(rows["Baseline"]) == pytest.approx([4, 5, 0, 0])
    assert figures(rows["Fitted policy"]) == pytest.approx([4.5, 3.5, 0.3, -0.5])
    assert "Use one of: x/big" in cli.error(*ROUTING, "--baseline", "huge")


def test_the_simulation_s_means_are_the_expected_ones(reference_size, benchmark_code):
    frame = benchmark_code.population()[0]
    means = frame[["judge", "cost"]].mul(frame["chance"], axis=0).groupby(frame["model"]).sum()
    table = run_report(reference_size, "leaderboard", Query()).table.set_index("model")
    # At most the standard error, which it would be if a prompt's samples all cost the same.
    costs = reference_size.generations.groupby("model", observed=True)["cost_usd"]
    errors = costs.std() / len(reference_size.prompts) ** 0.5

    assert len(means) == 4
    for model, row in table.iterrows():
        assert is_near(means.loc[model, "judge"], row["low"], row["high"])
        assert abs(row["cost_per_1k"] / 1000 - means.loc[model, "cost"]) < 4 * errors[model]


@pytest.mark.parametrize("score", [None, "judge", "human"])
def test_single_models_have_the_frontier_s_figures_unless_pooled(simulated, score):
    routing, frontier = (
        run_report(simulated, n, Query(score=score)) for n in ("routing", "frontier")
    )
    rows = keyed(routing.records, "policy")

    assert routing.signature.score == frontier.signature.score
    assert ("rests on the judge" in routing.trust_warning) == (score == "judge")
    assert len(frontier.table) == 4
    for row in frontier.records:
        own = rows[row["model"]]
        assert own["cost_per_1k"] == pytest.approx(row["cost_per_1k"])
        if score == "judge":
            assert own["score"] == pytest.approx(row["score"])
        else:
            assert own["corrected_method"] == "pooled" and row["low"] < own["score"] < row["high"]


@pytest.mark.parametrize("score", ["judge", "human"])
def test_figures_worked_by_hand(cli, score):
    cli.load(two_models(field=f"{score}_score"))
    rows = keyed(cli.report("routing", "--volume", 2000), "policy")

    assert figures(rows["x/small"]) == pytest.approx([3, 2, 0.8, 2])
    assert figures(rows["Best single model"]) == pytest.approx([5, 10, 0, 0])
    assert figures(rows["Simple rule"]) == pytest.approx([5, 6, 0.4, 0])
    assert figures(rows["Fitted policy"]) == pytest.approx([5, 6, 0.4, 0])
    assert rows["Random mix"]["cost_per_1k"] == pytest.approx(6)
    assert rows["Random mix"]["score"] == pytest.approx(4, abs=0.25)
    assert rows["Fitted policy"]["monthly_bill"] == pytest.approx(12)
    assert rows["Fitted policy"]["verdict"] == "gain"
    assert rows["Fitted policy"]["low"] < 0 < rows["Fitted policy"]["high"]


def test_checks_route_by_accuracy(cli):
    keys = {"field": "output", "answer": "7", "prompts": range(80)}
    cli.load(answers("big", 0.01, "7", "7", **keys) + answers("small", 0.002, "7", "9", **keys))
    fitted = keyed(cli.report("routing"), "kind")["fitted"]

    assert (fitted["score_source"], fitted["max_loss"]) == ("check", 0.02)
    assert figures(fitted) == pytest.approx([1, 6, 0.4, 0])


def test_ratings_overrule_a_judge_that_is_blind_to_a_failure(cli):
    rows = answers("big", 0.01, 5, 5, range(80)) + answers("small", 0.002, 5, 5, range(80))
    for at, row in enumerate(rows):
        if at % 4 < 2:
            row["human_score"] = 1 if row["model"] == "small" and at % 2 else 5
    cli.load(rows)

    assert keyed(cli.report("routing", "--score", "judge"), "kind")["fitted"]["models"] == "small"
    fitted = keyed(cli.report("routing"), "kind")["fitted"]
    assert figures(fitted) == pytest.approx([5, 6, 0.4, 0], abs=0.01)


def test_the_options_move_the_figures_and_the_signature(cli):
    cli.load(two_models())
    flags = [(), ("--traffic", "Romanized=25%"), ("--max-loss", 4), ("--volume", 5)]
    plain, mixed, lax, small = (keyed(cli.report("routing", *f), "kind")["fitted"] for f in flags)

    assert figures(mixed) == pytest.approx([5, 4, 0.6, 0])
    assert (lax["models"], lax["verdict"]) == ("x/small", "no gain")
    assert len({row["signature"] for row in (plain, mixed, lax, small)}) == 4
    with pytest.warns(UserWarning, match="has not been checked"):
        table = vbench.open_study("s").report("routing", traffic={"romanised": 0.25})
    assert table["signature"][0] == mixed["signature"]


def test_band_and_bucket_shares_are_both_met(simulated):
    labels = router_labels(View(simulated, Filters(), None))
    weights = traffic_weights(labels, {"native": 0.7, "english": 0, "qa": 0.5})

    met = [
        weights[labels[field] == name].sum() / len(weights)
        for field, name in (("band", "native"), ("band", "english"), ("bucket", "qa"))
    ]
    assert met == pytest.approx([0.7, 0, 0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-loss", "-1"], "from 0 to 4"),
        (["--max-loss", "nan"], "from 0 to 4"),
        (["--volume", "0"], "not a monthly volume"),
        (["--traffic", "native"], "not a share"),
        (["--traffic", "native=40"], "not from 0 to 1"),
        (["--traffic", "tamil=0.4"], "no band or bucket 'tamil'"),
        (["--traffic", "english=0.4"], "No prompt here"),
        (["--traffic", "native=0.8,romanised=0.8"], "add up to 160%"),
        (["--traffic", "native=0.2,romanised=0.2"], "add up to 40%"),
        (["--save-policy", "/no/such/folder/p.json"], "cannot be written"),
    ],
)
def test_bad_options(cli, flags, message):
    cli.load(two_models(prompts=range(4)))
    assert message in cli.error(*ROUTING, *flags)


@pytest.mark.parametrize("cost", [0.01, 0.002, 0])
def test_equally_good_models_gain_nothing_over_the_cheapest(cli, cost):
    cli.load(answers("a", 0.01, 4, 3) + answers("b", cost, 4, 3))
    said = cli.ok(*ROUTING).err

    assert "Routing gains nothing" in said
    assert f"everything to {'a' if cost == 0.01 else 'b'}." in said


def test_prices_that_cross_by_script_are_a_gain(cli):
    rows = answers("a", 0.01, 4, 4) + answers("b", 0.01, 4, 4)
    for at, row in enumerate(rows):
        row["cost_usd"] = 0.002 if at % 2 == (row["model"] == "a") else 0.01
    cli.load(rows)
    fitted = keyed(cli.report("routing"), "kind")["fitted"]

    assert (fitted["verdict"], fitted["cost_per_1k"]) == ("gain", pytest.approx(2))


def test_unpriced_and_barely_run_models_are_listed_and_not_used(cli, db):
    extra = answers("unpriced", None, 5, 5) + answers("new", 0.0001, 5, 5, range(6))
    cli.load([*two_models(), *extra, *answers("x/big", 0.01, 1, 1, range(40, 44))])
    report = run_report(load_study(Store(db), "s"), "routing", Query())
    rows = keyed(cli.report("routing"), "policy")

    assert figures(rows["unpriced"]) == [5, None, None, 0]
    assert (rows["new"]["n"], rows["Fitted policy"]["n"]) == (6, 40)
    assert figures(rows["Fitted policy"]) == pytest.approx([5, 6, 0.4, 0])
    for words in ("unpriced, whose cost is not", "too few prompts", "the 40 of 44 prompts"):
        assert words in " ".join(report.warnings)
    labels = render(
        load_study(Store(db), "s"), as_item(report, "routing"), report
    ).figure.layout.annotations
    assert len(labels) == 6


@pytest.mark.parametrize(("blank", "n", "words"), [(4, 36, "left out"), (40, 40, "stand in")])
def test_prompts_without_text(cli, blank, n, words):
    rows = two_models()
    for at, row in enumerate(rows):
        if at % 40 < blank:
            row.update(prompt=None, band=("native", "romanised")[at % 2])
    cli.load(rows)
    fitted = keyed(cli.report("routing"), "kind")["fitted"]

    assert (fitted["n"], fitted["saving"]) == (n, pytest.approx(0.4))
    assert words in cli.ok(*ROUTING).err


def test_given_labels_are_ignored_and_own_buckets_route_by_band(cli, policy):
    cli.load(two_models(band="english", bucket="billing"))

    assert "by band alone" in cli.ok(*ROUTING, "--save-policy", policy).err
    router = vbench.Router.load(policy)
    routed = [
        router.route(text) for text in (NATIVE, "२ और ३ का जोड़ बताओ", ROMANISED, "", "\ud83d")
    ]
    assert routed == ["x/small", "x/small", "x/big", "x/big", "x/big"]


def test_configs_of_one_model_route_to_its_name(cli, policy):
    cli.load(
        answers("x/m", 0.01, 5, 5, max_tokens=900) + answers("x/m", 0.002, 5, 1, max_tokens=50)
    )

    assert "two configs" in cli.ok(*ROUTING, "--save-policy", policy).err
    router = vbench.Router.load(policy)
    assert {router.route(NATIVE), router.route(ROMANISED)} == {"x/m"}
    assert [router.settings(text)["max_tokens"] for text in (NATIVE, ROMANISED)] == [50, 900]


def test_the_study_s_band_thresholds_go_with_the_policy(cli, policy):
    mixed = "भारत की राजधानी का name क्या है please"
    rows = [row | {"prompt": mixed} if row["prompt"] == NATIVE else row for row in two_models()]
    cli.load(rows, "--locale", "pk", "--heavy-band", "0.5-0.9")
    fitted = keyed(cli.report("routing", "--save-policy", policy), "kind")

    assert json.loads(policy.read_text())["locale"] == "pk"
    assert fitted["rule"]["saving"] == pytest.approx(0.4)  # at 0.2, all would be heavy or romanised
    assert vbench.Router.load(policy).route(mixed) == "x/small"


@pytest.mark.parametrize(
    ("rows", "count", "words"),
    [
        (answers("m", 0.01, 5, 1), 1, "that takes two models"),
        (two_models(prompts=range(2)), 6, "prompts are too few"),
        (two_models(prompts=range(1)), 0, "nothing to route"),
        (two_models(participant="only"), 6, "No participant's prompts can be set apart"),
        (answers("a", 0, 5, 5) + answers("b", 0, 5, 1), 6, "gains nothing"),
        (answers("a", 1, 5, 5) + answers("b", 1, 5, 1, range(40, 80)), 2, "too few prompts"),
    ],
)
def test_thin_studies(cli, policy, rows, count, words):
    cli.load(rows)

    assert len(cli.report("routing")) == count
    saving = cli(*ROUTING, "--save-policy", policy)
    assert (saving.code == 0) == policy.exists() == bool(count)
    assert words in cli.ok(*ROUTING).err


def test_the_router_gives_every_prompt_the_report_s_labels(simulated, policy):
    cells = {
        band: {bucket: f"{band} {bucket}" for bucket in BUCKETS} for band in (*BANDS, "unknown")
    }
    models = {name: {"model": name} for row in cells.values() for name in row.values()}
    policy.write_text(
        json.dumps(example() | {"routes": cells, "models": models, "default": "heavy qa"})
    )
    labels = router_labels(View(simulated, Filters(), None)).astype(str)
    with simulated.store.reading() as connection:
        texts = frames.prompt_texts(connection, simulated.prompts.index)["prompt"]
    router = vbench.Router.load(policy)

    routed = [router.route(text) for text in texts[simulated.prompts.index[::3]]]

    assert routed == list((labels["band"] + " " + labels["bucket"])[::3])
    assert len(set(routed)) > 15


def test_a_query_survives_json_and_its_report_has_a_finding(simulated):
    query = Query(max_loss=0.1, volume=10, traffic={"heavy": 0.5}, score="judge")
    again = Query(**json.loads(json.dumps(asdict(query))) | {"filters": Filters()})
    first, second = (run_report(simulated, "routing", one) for one in (query, again))

    assert first.table.equals(second.table)
    assert first.policy.about["simulated"]
    assert f"{first.table['saving'].iloc[-2]:.0%}" in routing_finding(second)


def example():
    text = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    return json.loads(re.search(r"```json(.*?)```", text, re.S)[1])


def test_a_router_needs_no_store_and_no_streamlit(policy, db):
    policy.write_text(json.dumps(example()))
    script = (
        f"import sys, vbench; router = vbench.Router.load({str(policy)!r});"
        f"print(router.route({NATIVE!a}), router.route({ROMANISED!a}),"
        "*{'streamlit', 'sqlalchemy', 'litellm', 'vbench.store'} & set(sys.modules))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert ran.stdout.split() == ["openai/small", "openai/large"]
    assert not db.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b'{"format": ', "not JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[]", "not a routing policy"),
        ({"version": 3}, "Upgrade vbench"),
        ({"default": "huge"}, "no model 'huge'"),
        ({"locale": "xx"}, "no locale 'xx'"),
        ({"routes": {"natve": {}}}, "no band 'natve'"),
        ({"routes": {"native": {"sums": "small"}}}, "no bucket 'sums'"),
        ({"routes": {"native": "small"}}, "'routes.native' is wrong"),
        ({"models": {"large": "x"}}, "should be an object"),
        ({"heavy_band": {"low": 0.9, "high": 0.1}}, "heavy band is empty"),
        ({"rutes": {}}, "'rutes' is wrong"),
    ],
)
def test_bad_policy_files(policy, content, message):
    if content:
        is_raw = isinstance(content, bytes)
        policy.write_bytes(content if is_raw else json.dumps(example() | content).encode())
    with pytest.raises(vbench.VbenchError, match=f"policy.json: .*{message}"):
        vbench.Router.load(policy)
