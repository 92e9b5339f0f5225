import io

import pandas as pd
import pytest
from battle_steps import add_battles_from_scores
from helpers import keyed
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.multitest import multipletests

import vbench
from vbench.analysis.cases import browsing
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.pipeline.simulation.study import simulate
from vbench.reports.registry import REPORTS
from vbench.store.database import Store

pytestmark = pytest.mark.commands_on_both_stores


def row(prompt, model, score, sample=0, **more):
    ids = {"prompt_id": prompt, "model": model, "sample": sample}
    return ids | {"judge": "j", "judge_prompt": "a", "judge_score": score} | more


def test_a_prompt_counts_once_however_many_samples_it_has(cli):
    cli.load(
        [row("p", "m", 5, sample, cost_usd=0.001, latency_ms=100) for sample in range(3)]
        + [row("q", "m", 1, cost_usd=0.005, latency_ms=500)]
    )
    [found] = cli.report("leaderboard")
    assert (found["slice"], found["n"], found["score"], found["accuracy"]) == ("all", 2, 3, 0.5)
    assert found["cost_per_1k"] == pytest.approx(3)
    assert found["cost_per_correct"] == pytest.approx(0.008 / 3)
    assert (found["latency_p50"], found["latency_p95"]) == pytest.approx((100, 440))


def test_unknown_is_null_and_unscored_is_not_wrong(cli):
    cli.load(
        [
            row("p", "unpriced", 5),
            row("p", "wrong", 1, cost_usd=1),
            row("p", "half", 5, cost_usd=2),
            row("q", "half", "", cost_usd=4),
        ]
    )
    found = keyed(cli.report("leaderboard"), "model")
    assert (found["unpriced"]["cost_per_1k"], found["unpriced"]["low"]) == (None, None)
    assert found["wrong"]["cost_per_correct"] is None
    assert (found["half"]["accuracy"], found["half"]["cost_per_correct"]) == (1, 2)
    assert "has scored 3 of 4" in cli.ok("report", "leaderboard", "--study", "s").err


def test_models_on_different_prompts_get_a_warning(cli):
    cli.load([row("p", "m", 5), row("q", "n", 4)])
    assert "different prompts" in cli.ok("report", "leaderboard", "--study", "s").err


def test_two_configs_of_a_model_are_two_rows(cli):
    cli.load([row("p", "m", 5, temperature=0), row("p", "m", 2, temperature=0.7), row("p", "n", 3)])
    scores = {r["model"]: r["score"] for r in cli.report("leaderboard", "--model", "m")}
    assert scores == {"m (T=0)": 5, "m (T=0.7)": 2}
    split = cli.report("leaderboard", "--by", "temperature")
    assert [(r["slice"], r["model"]) for r in split] == [("0", "m"), ("0.7", "m"), ("unknown", "n")]


def test_filters_combine_and_take_any_spelling(cli):
    cli.load(
        [
            row("p", "m", 5, state="Tamil Nadu", language="ta"),
            row("q", "m", 3, state="Kerala", language="ta"),
            row("r", "m", 1, state="Kerala", language="ml"),
            row("s", "m", 2),
        ]
    )
    assert (
        cli.report("leaderboard", "--state", "TN", "--state", "kerala", "--language", "Tamil")[0][
            "score"
        ]
        == 4
    )
    assert cli.report("leaderboard", "--state", "unknown")[0]["score"] == 2
    assert cli.report("leaderboard", "--state", "TN", "--language", "ml") == []
    assert "has no state 'Goa'" in cli.error(
        "report", "leaderboard", "--study", "s", "--state", "Goa"
    )


def test_frontier(cli):
    models = {"cheap": (1, 4), "beaten": (2, 4), "best": (3, 10), "unpriced": ("", 10)}
    cli.load(
        [
            row(i, model, 5 if i < right else 1, cost_usd=cost)
            for model, (cost, right) in models.items()
            for i in range(10)
        ]
    )
    found = {r["model"]: (r["on_frontier"], r["p_frontier"]) for r in cli.report("frontier")}
    assert found == {
        "cheap": (True, 1),
        "beaten": (False, 0),
        "best": (True, pytest.approx(1, abs=0.005)),
        "unpriced": (None, None),
    }


def test_ratings_are_weighted_by_inverse_inclusion_probability(cli):
    judge, human, chance = [5, 4, 2, 1, 5], [5, 2, 2, 3, 1], [0.1, 0.1, 0.5, 1, 0.25]
    cli.load(
        [
            row(i, "m", judge[i], human_score=human[i], inclusion_probability=chance[i])
            for i in range(5)
        ]
    )
    weights = [1 / p for p in chance]

    [found] = cli.report("agreement")

    expected = cohen_kappa_score(
        judge, human, labels=range(1, 6), weights="quadratic", sample_weight=weights
    )
    assert found["kappa_quadratic"] == pytest.approx(expected)
    assert found["bias"] == pytest.approx((20 - 2 + 16) / 27)
    assert found["trust"] == "too few"
    assert cli.report("leaderboard", "--score", "human")[0]["score"] == pytest.approx(81 / 27)


def test_undefined_kappa_is_said_in_words(cli):
    cli.load([row(i, "m", 5, human_score=5) for i in range(40)])
    assert cli.report("agreement")[0]["kappa_quadratic"] is None
    printed = cli.ok("report", "agreement", "--study", "s")
    assert "undefined" in printed.out
    assert "same single score" in printed.err


def test_perfect_agreement_is_said_to_have_too_narrow_an_interval(cli):
    cli.load([row(i, "m", 1 + i % 5, human_score=1 + i % 5) for i in range(40)])
    printed = cli.ok("report", "agreement", "--study", "s")
    assert "1.00 [1.00, 1.00]" in printed.out and "too narrow" in printed.err
    cli.load([row(i, "m", 1, human_score=5) for i in range(40, 44)])
    assert "too narrow" not in cli.ok("report", "agreement", "--study", "s").err


def test_versions_are_compared_on_shared_pairs_and_adjusted(cli):
    rows = []
    for i in range(90):
        human, bucket = 1 + i % 5, "qa" if i < 45 else "math"
        rows.append(row(i, "m", human, rater="r", human_score=human, bucket=bucket))
        if i >= 5:
            rows.append(row(i, "m", human if bucket == "math" else 1 + i % 3, judge_prompt="b"))
    cli.load(rows)

    qa, math = cli.report(
        "versions", "--judge", "j", "--prompt", "a", "--against", "b", "--by", "bucket"
    )

    assert (qa["n_pairs"], qa["kappa_a"], qa["better"]) == (40, 1, "A")
    assert qa["difference"] == pytest.approx(1 - qa["kappa_b"])
    assert (math["difference"], math["better"]) == (0, "undecided")
    holm = multipletests([qa["p_value"], math["p_value"]], method="holm")[1]
    assert [qa["p_adjusted"], math["p_adjusted"]] == pytest.approx(holm)


def test_the_first_judge_is_primary_until_the_user_picks_another(cli):
    cli.load([row("p", "m", 5, judge="z"), row("p", "m", 1, judge="a")])
    assert [(r["judge"], r["score"]) for r in cli.report("leaderboard")] == [("z", 5)]
    cli.ok("set", "--study", "s", "--judge", "a")
    assert [(r["judge"], r["score"]) for r in cli.report("leaderboard")] == [("a", 1)]


def test_failure_shares_add_up_to_the_error_rate(cli):
    cli.ok("simulate", "--study", "s", "--prompts", 60)
    shares = pd.DataFrame(cli.report("failures")).groupby("model")["share"].sum()
    assert {r["model"]: 1 - r["accuracy"] for r in cli.report("leaderboard")} == pytest.approx(
        dict(shares)
    )


def test_quick_views_and_search(cli):
    cli.load(
        [
            row("split", "m", 5, output="Right"),
            row("split", "n", 2, output="100% ज़रूर", reasoning="Invented a Festival"),
            row("hard", "m", 1, output="No", human_score=1),
            row("hard", "n", 3, output="Nope"),
            row("kind", "m", 5, output="Sure", human_score=2),
        ]
    )
    data = load_study(Store(), "s")
    view = View(data, Filters(), data.default_judge)

    def outputs(quick_view, search=""):
        rows = browsing.search(view, browsing.find(view, quick_view), search)
        return [case.output for case in browsing.cases(view, rows)]

    assert outputs("failures") == ["No", "100% ज़रूर", "Nope"]
    assert outputs("models-disagree") == ["100% ज़रूर"]
    assert outputs("judge-disagrees") == ["Sure"]
    for search in ("%", "\u095bरूर", "festival"):
        assert outputs("all", search=search) == ["100% ज़रूर"]


def test_numbers_do_not_depend_on_the_order_of_import(cli):
    rows = [row(i, "m", 1 + i * i % 5, human_score=1 + i % 4) for i in range(50)]
    cli.load(rows)
    cli.load(rows[::-1], study="reversed")
    assert cli.report("agreement") == cli.report("agreement", study="reversed")


def test_the_signature_follows_the_data(cli):
    cli.load([row("p", "m", 5)])
    before = cli.report("leaderboard")[0]["signature"]
    cli.load([row("p", "m", 1, judge="another")])
    assert cli.report("leaderboard")[0]["signature"] == before
    cli.load([row("q", "m", 5)])
    assert cli.report("leaderboard")[0]["signature"] != before


def test_exported_generations_import_again(cli, tmp_path):
    cli.ok("simulate", "--study", "s", "--prompts", 24)
    (tmp_path / "out.csv").write_text(
        cli.ok("report", "generations", "--study", "s", "--format", "csv").out, "utf-8"
    )
    cli.ok("import", tmp_path / "out.csv", "--study", "copy")
    assert cli.report("frontier", "--by", "band", study="copy") == cli.report(
        "frontier", "--by", "band"
    )


# A simulation makes no call, draws no sample, and has no fixed answer and no second rater.
NOTHING_TO_SIMULATE = {"findings", "tags", "annotations", "weak-slices", "ceiling",
    "spend", "drift", "raters", "sample", "items", "consistency", "forms", "suite", "glosses",
    "spoilt",
}  # fmt: skip


@pytest.fixture(scope="module")
def simulated_db(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "store.db"
    simulate(Store(path), "s", 24)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VBENCH_DB", str(path))
        add_battles_from_scores()
    return path


@pytest.mark.parametrize("name", REPORTS)
def test_every_format_says_that_a_study_is_simulated(cli, name, simulated_db, monkeypatch):
    monkeypatch.setenv("VBENCH_DB", str(simulated_db))
    command = ["report", name, "--study", "s", "--against", "v2", "--format"]
    for form in ("table", "md", "latex"):
        assert "Simulated data" in cli.ok(*command, form).out
    table = pd.read_csv(io.StringIO(cli.ok(*command, "csv").out))
    assert set(table["simulated"]) == (set() if name in NOTHING_TO_SIMULATE else {True})


@pytest.fixture(scope="module")
def sparse_stores(tmp_path_factory):
    return tmp_path_factory.mktemp("sparse")


@pytest.mark.parametrize("name", sorted(set(REPORTS) - {"versions", "moved", "shifts"}))
@pytest.mark.parametrize("content", [{}, {"model": "m"}, {"model": "m", "human_score": 2}])
def test_reports_on_a_study_that_lacks_data_are_empty_or_null(
    cli, name, content, sparse_stores, monkeypatch
):
    monkeypatch.setenv("VBENCH_DB", str(path := sparse_stores / f"{len(content)}.db"))
    if not path.exists():
        cli.load([{"prompt": "Hi"} | content])
    rows = cli.report(name, "--by", "state")
    has_rows = name in ("prompts", "coverage") or (
        bool(content) and name in ("generations", "leaderboard", "frontier")
    )
    assert len(rows) == (
        has_rows
        or (
            name
            in ("failures", "ratings", "criteria", "grid", "themes", "results", "criteria-results")
            and "human_score" in content
        )
    )


def test_markdown_and_latex_are_escaped(cli):
    cli.load([row("p", "a|b_$1 & 5%", 5)])
    command = ["report", "leaderboard", "--study", "s", "--format"]
    assert r"| a\|b\_\$1 \& 5% |" in cli.ok(*command, "md").out
    assert r"a\textbar{}b\_\$1 \& 5\% &" in cli.ok(*command, "latex").out


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["leaderboard", "--study", "x"], "There is no study named 'x'. Use one of: s."),
        (["nope", "--study", "s"], "no report 'nope'"),
        (["leaderboard", "--study", "s", "--by", "colour"], "cannot be split by 'colour'"),
        (["agreement", "--study", "s", "--judge", "k"], "no verdicts by 'k'"),
        (["versions", "--study", "s"], "--against"),
        (["versions", "--study", "s", "--against", "a"], "with itself"),
    ],
)
def test_bad_requests(cli, args, cause):
    cli.load([row("p", "m", 5)])
    assert cause in cli.error("report", *args)


def test_the_python_api_gives_the_command_lines_rows_and_stays_fresh(cli):
    cli.load([row("p", "m", 5, bucket="qa"), row("q", "m", 2, bucket="qa")])
    study = vbench.open_study("s")
    [printed] = cli.report("leaderboard", "--bucket", "qa")
    frame = study.report("leaderboard", bucket="qa")
    assert list(frame.columns) == list(printed)
    assert frame.loc[0, "low"] == printed["low"]
    cli.load([row("r", "m", 2)])
    assert study.report("leaderboard").loc[0, "n"] == 3
    assert vbench.list_studies() == ["s"]
    with pytest.raises(vbench.VbenchError, match="no study named"):
        vbench.open_study("x")


@pytest.mark.sqlite_only
def test_every_report_bears_filters_that_match_nothing(cli):
    cli.load(
        [
            {"prompt_id": i, "prompt": "Twice 2?", "answer": 4, "state": state, "bucket": bucket}
            | {"model": "m", "output": 4, "judge": "j", "judge_prompt": version}
            | {"judge_score": 3, "human_score": 2, "inclusion_probability": 0.5}
            for i, (state, bucket) in enumerate((("Goa", "qa"), ("Kerala", "math")))
            for version in "ab"
        ]
    )
    for name in sorted(set(REPORTS) - {"biases", "coverage"}):
        flags = ["--state", "Goa", "--bucket", "math", "--against", "b"]
        for score in ("judge", "human", "check"):
            assert cli.report(name, *flags, "--score", score) == [], name
    assert {row["effect"] for row in cli.report("biases", *flags)} == {None}
