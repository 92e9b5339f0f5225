"""Any field is a split and a filter. The numbers are checked against plain pandas."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import generate, keyed, prompts
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import vbench
from vbench.domain.slices import slice_name, slice_values
from vbench.domain.vocabulary import in_display_order
from vbench.pipeline.intake.labelling import choose_labels
from vbench.store.database import Store

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scored():
    """`app` is the prompt's, `host` differs between models, and `tool` between samples too."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "prompt_id": f"p{prompt:02}",
            "model": model,
            "sample": sample,
            "state": ("Kerala", "Goa")[prompt % 2],
            "app": ("sms", "web", None)[prompt % 3],
            "host": "cloud" if model == "a" or prompt < 8 else "edge",
            "tool": rng.choice(["calc", "search", "none", None]),
            "cost_usd": rng.integers(1, 9) / 1000,
            "judge": "j",
            "judge_prompt": "v",
            "judge_score": (score := rng.integers(1, 6)),
            "failure_mode": "refusal" if score < 4 else "none",
            "rater": "r" if (is_rated := rng.random() < 0.9) else None,
            "human_score": np.clip(score + rng.integers(-1, 2), 1, 5) if is_rated else None,
        }
        for prompt in range(24)
        for model in "ab"
        for sample in range(4)
    )


def load(cli, frame, *fields, study="s"):
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    cli.load(rows, *(f"--column={field}=slice" for field in fields), study=study)
    return vbench.open_study(study)


@pytest.fixture
def frame():
    return scored()


@pytest.fixture
def study(cli, frame):
    return load(cli, frame, "app", "host", "tool")


def known(frame):
    return frame.fillna({"app": "unknown", "tool": "unknown"})


def mean_over_prompts(frame, by, column):
    cells = frame.dropna(subset=column).groupby([*by, "model", "prompt_id"])[column].mean()
    return cells.astype(float).groupby([*by, "model"]).agg(["mean", "size"])


@pytest.mark.both_stores
def test_splits_and_filters_give_the_means_of_pandas(study, frame):
    frame = known(frame).assign(correct=frame["judge_score"] >= 4)
    for by, where in [
        (["app"], {}),
        (["host"], {}),
        (["tool"], {}),
        (["tool", "app"], {}),
        (["state", "host"], {"tool": ["calc", "unknown"]}),
        (["tool"], {"tool": ["calc", "search"], "app": ["sms"]}),
        ([], {"tool": ["calc", "search"], "host": ["cloud"], "model": ["b"]}),
        ([], {}),
    ]:
        kept = frame[frame.isin(where)[list(where)].all(axis=1)] if where else frame
        table = study.report("leaderboard", by=",".join(by) or None, where=where)
        table = table.rename(columns={"slice": by[0]} if len(by) == 1 else {})
        table = table.set_index([*by, "model"]).sort_index()
        for column, source, scale in [
            ("score", "judge_score", 1),
            ("accuracy", "correct", 1),
            ("human_score", "human_score", 1),
            ("cost_per_1k", "cost_usd", 1000),
        ]:
            means = mean_over_prompts(kept, by, source)
            wanted = scale * means["mean"][(means["size"] >= 3) | (column == "cost_per_1k")]
            assert table[column].dropna().to_dict() == pytest.approx(wanted.to_dict()), (by, column)
        assert table["n"].to_dict() == mean_over_prompts(kept, by, "judge_score")["size"].to_dict()
        assert table["n_generations"].sum() == len(kept)


def test_a_slice_has_the_numbers_of_a_study_that_holds_nothing_else(cli, study, frame):
    alone = load(
        cli, frame[frame["tool"] == "calc"].drop(columns=["app", "host", "tool"]), study="t"
    )
    for name, options in [
        ("leaderboard", {}),
        ("leaderboard", {"score": "corrected"}),
        ("differences", {"score": "human"}),
        ("failures", {}),
        ("failures", {"score": "human"}),
        ("frontier", {"score": "judge"}),
        ("agreement", {}),
        ("confusion", {}),
        ("coverage", {"by": "model"}),
    ]:
        wanted = alone.report(name, **options).drop(columns=["slice", "signature"])
        found = [study.report(name, where={"tool": "calc"}, **options)]
        if "by" not in options:
            split = study.report(name, by="tool", **options)
            found.append(split[split["slice"] == "calc"].reset_index(drop=True))
        for table in found:
            pd.testing.assert_frame_equal(table[wanted.columns], wanted, obj=name)


def test_agreement_by_model_is_scikit_learns(study, frame):
    rated = known(frame).dropna(subset="human_score")
    for by in (["model"], ["model", "tool"]):
        table = study.report("agreement", by=",".join(by))
        wanted = {
            " × ".join(values): cohen_kappa_score(
                own["judge_score"],
                own["human_score"].astype(int),
                labels=range(1, 6),
                weights="quadratic",
            )
            for values, own in rated.groupby(by)
        }
        assert dict(table[["slice", "kappa_quadratic"]].to_numpy()) == pytest.approx(wanted)
    assert list(table.columns[:3]) == ["slice", "model", "tool"]


@pytest.mark.parametrize("name", ["weight", "model_a", "share", "row"])
def test_a_field_named_like_a_column_changes_no_number(cli, study, frame, name):
    alike = load(cli, frame.rename(columns={"tool": name}), "app", "host", name, study="t")
    for report in ("differences", "agreement", "confusion"):
        wanted, found = study.report(report, by="tool,app"), alike.report(report, by=f"{name},app")
        assert found.columns[1] == (f"slice_{name}" if name in wanted else name)
        assert found.iloc[:, :-1].set_axis(wanted.columns[:-1], axis=1).equals(wanted.iloc[:, :-1])


def test_mistakes_are_answered_with_what_exists(cli, study):
    def error(*flags):
        return cli.error("report", "leaderboard", "--study", "s", *flags)

    assert "prompt_length, english_share" in error("--where", "colour=red")
    assert "app, host, tool" in error("--by", "app,colour")
    assert "no app 'fax'. Use one of: sms, web, unknown." in error("--where", "app=fax")
    assert "at most 2 fields" in error("--by", "app,host,tool")
    assert "is not FIELD=VALUE" in error("--where", "app")
    assert "cannot be split by model" in error("--by", "model")
    [row] = cli.report("leaderboard", "--by", "App", "--where", "APP=SMS", "--where", "model=a")
    assert "|slice:model=a;app=sms;by=app|" in row["signature"]


def test_lists_have_the_fields_and_what_goes_with_a_prompt(cli):
    turns = [("user", "2 + 2?"), ("assistant", "4"), ("user", "And twice that?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    first = {"prompt_id": "a", "messages": json.dumps(messages), "reference": "8", "app": "sms"}
    rows = [
        prompt | {"model": "m", "sample": sample, "output": "o", "human mean": tool}
        for prompt in (first, {"prompt_id": "b", "prompt": "Hello"})
        for sample, tool in enumerate(("calc", None))
    ]
    cli.load(rows, "--column", "app=slice", "--column", "human mean=slice")
    a, b = cli.report("prompts")
    assert (a["app"], a["reference"], json.loads(a["messages"])) == ("sms", "8", messages)
    assert (b["app"], b["reference"], b["messages"], "rubric" in b) == (None, None, None, False)
    listed = cli.report("generations", "--where", "app=sms")
    assert [row["slice_human_mean"] for row in listed] == ["calc", None]
    assert {(row["human_mean"], row["messages"]) for row in listed} == {(None, a["messages"])}


def test_spend_follows_a_field_of_the_generations(cli, server):
    cli.load(prompts(3))
    cli.ok(*generate("--samples", 2))
    cli.ok("judge", "--study", "s", "--judge", "openai/j", "--prompt", "v1")
    rows = [
        {key: row[key] for key in ("prompt_id", "model", "sample")}
        | {"tool": ("search", "calc")[row["sample"]]}
        for row in cli.report("generations")[:4]
    ]
    cli.load(rows, "--column=tool=slice")
    calls = keyed(cli.report("spend", "--by", "tool"), "slice", "role")
    assert [calls[tool, "generator"]["calls"] for tool in ("calc", "search", "unknown")] == [
        2,
        2,
        2,
    ]
    assert sum(row["calls"] for row in calls.values()) == sum(
        r["calls"] for r in cli.report("spend")
    )
    only = keyed(cli.report("spend", "--where", "tool=calc"), "role")
    assert only["generator"]["calls"] == 2


def test_length_and_english_share_have_fixed_bins(cli):
    texts = {
        "mujhe kal subah jaldi uthna hai, kya karun?": ("under 50", "under 10%"),
        "kal meeting hai, presentation kaise prepare karun?": ("50-99", "30-59%"),
        "क" * 49: ("under 50", "under 10%"),
        "Please tell me how to renew my passport. " * 30: ("1000+", "90%+"),
        None: ("unknown", "unknown"),
    }
    cli.load([{"prompt_id": at, "prompt": text, "model": "m"} for at, text in enumerate(texts)])
    for at, (length, share) in enumerate(texts.values()):
        where = "--where", f"prompt_length={length}", "--where", f"english_share={share}"
        assert str(at) in keyed(cli.report("prompts", *where), "prompt_id")
    counts = [
        (row["slice"], row["prompts"]) for row in cli.report("coverage", "--by", "prompt_length")
    ]
    assert counts == [("under 50", 2), ("50-99", 1), ("1000+", 1), ("unknown", 1)]


def test_guessed_buckets_are_marked_until_they_are_confirmed(cli):
    asked = [
        ("Translate this into Hindi: good morning", None),
        ("Translate this into Tamil: good night", "translation"),
        ("What is 15% of 240 plus 12?", None),
        ("Who wrote Godan?", "qa"),
    ]
    cli.load(
        [
            {"prompt_id": at, "prompt": text, "bucket": bucket, "model": "m", "judge_score": 4}
            for at, (text, bucket) in enumerate(asked)
        ]
    )
    rows = cli.report("leaderboard", "--by", "bucket")
    assert {r["slice"]: r["bucket_guessed"] for r in rows} == {
        "qa": 0,
        "translation": 0.5,
        "math": 1,
    }
    both = cli.report("leaderboard", "--by", "band,bucket")
    assert cli.report("leaderboard", "--by", "band", "--by", "bucket") == both
    for flags in (["leaderboard", "--by", "band,bucket"], ["coverage"]):
        result = cli.ok("report", *flags, "--study", "s", "--format", "md")
        assert "marked as guessed" in result.err
        for label in ("Math (guessed)", "Translation (50% guessed)", "QA"):
            assert f"| {label} |" in result.out
    result = cli.ok("report", "coverage", "--by", "band", "--study", "s", "--format", "csv")
    assert "guess" not in result.out + result.err
    choose_labels(Store(), "s", "bucket", {"0": "translation", "2": "math"})
    result = cli.ok("report", "leaderboard", "--by", "bucket", "--study", "s", "--format", "csv")
    assert "guess" not in result.out + result.err


def test_numbers_in_a_field_go_by_size():
    values = ["10", "unknown", "2", "-1.5", "top 10", "Top 9"]
    assert in_display_order("turn", values) == ["-1.5", "2", "10", "Top 9", "top 10", "unknown"]


@given(st.lists(st.text(" ×a", min_size=1), min_size=2, max_size=2))
def test_a_slices_name_gives_back_its_values(values):
    assert list(slice_values("a,b", slice_name(values)).values()) == values
