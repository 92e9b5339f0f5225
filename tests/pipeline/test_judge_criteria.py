"""Judge prompts with a study's own criteria and failure modes."""

import json

import pytest
from helpers import query
from loopback import verdict

from vbench.domain.schema import Criterion, FailureMode, Scale
from vbench.domain.study import JudgePrompt
from vbench.pipeline.judging import replies

PRICED = "openai/gpt-4o-mini"
CALL = 100 * 0.15e-6 + 20 * 0.6e-6  # at OpenAI's published prices
ROWS = [{"prompt": f"sawal {i}", "model": "m", "output": f"jawab {i}"} for i in range(2)]


def judge(*flags, model=PRICED, prompt="own", study="s"):
    return ["judge", "--study", study, "--judge", model, "--prompt", prompt, *flags]


def reply(mode="none", **scores):
    return json.dumps({"reasoning": "Theek.", "failure_mode": mode, "scores": scores})


def scores(cli, criterion, *flags, study="s"):
    rows = cli.report("generations", "--criterion", criterion, *flags, study=study)
    return [row["judge_score"] for row in rows]


@pytest.fixture
def study(cli, server):
    cli.load(ROWS)
    fluency = [
        "--criterion",
        "Fluency=Reads well.",
        "--scale",
        "0-2",
        "--anchor",
        "2=Like a native",
    ]
    cli.ok("set", "--study", "s", *fluency)
    cli.ok(
        "set", "--study", "s", "--criterion", "शुद्धता", "--failure-mode", "Omission=A part is lost"
    )
    server.answer = lambda request: reply("omission", overall=4, fluency=1, शुद्धता=5)


@pytest.mark.both_stores
def test_one_call_scores_every_criterion_and_is_paid_for_once(cli, server, db, study):
    cli.ok("prompts", "save", "own", "--study", "s")
    cli.ok("set", "--study", "s", "--criterion", "fluency=Changed later.")

    cli.ok(*judge())
    cli.ok(*judge("--criterion", "fluency"))

    assert len(server.requests) == 2
    instructions = server.requests[0]["messages"][0]["content"]
    for words in ('"fluency", from 0 to 2: Reads well.', "2: Like a native", "A part is lost"):
        assert words in instructions
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert schema["scores"]["properties"]["fluency"]["enum"] == [0, 1, 2]
    assert schema["failure_mode"]["enum"][-1] == "omission"
    for criterion, score in (("overall", 4), ("fluency", 1), ("शुद्धता", 5)):
        assert scores(cli, criterion) == [score, score]
        [row] = cli.report("judging", "--criterion", criterion)
        assert (row["cost_usd"], row["spend_usd"]) == pytest.approx((2 * CALL, 2 * CALL))
    assert query(db, "SELECT sum(cost_usd) FROM verdict") == [(pytest.approx(2 * CALL),)]


def test_a_prompt_brings_its_criteria_and_modes_unless_a_scale_conflicts(cli, server, study):
    cli.ok("prompts", "save", "own", "--study", "s", "--criterion", "fluency")
    cli.ok(*judge())
    cli.load(ROWS, "--scale", "0-10", study="other")

    told = cli.ok(*judge(study="other")).err

    assert "criteria to the study: fluency" in told and "modes to the study: omission" in told
    assert len(server.requests) == 2  # the cache answered
    rows = cli.report("generations", study="other")
    assert [(row["judge_score"], row["failure_mode"]) for row in rows] == [(1, "omission")] * 2

    cli.load(ROWS, study="third")
    cli.ok("set", "--study", "third", "--criterion", "fluency")
    assert "scores fluency on 0-2, but the study" in cli.error(*judge(study="third"))


def test_a_shipped_prompt_stays_frozen_and_names_the_way_to_the_studys_own(cli, server, study):
    server.answer = lambda request: verdict()
    told = cli.ok(*judge(prompt="v2")).err
    assert "does not score fluency" in told and "`vbench prompts save NAME --study s`" in told
    assert "omission" not in json.dumps(server.requests)
    refusal = cli.error(*judge("--criterion", "fluency", prompt="v2"))
    assert "--study s --criterion fluency`" in refusal


def test_panels_and_second_opinions_are_by_criterion(cli, server, study):
    cli.ok("prompts", "save", "own", "--study", "s")
    cli.ok(*judge())
    cli.ok("prompts", "save", "part", "--study", "s", "--criterion", "fluency")
    server.answer = lambda request: reply(overall=4, fluency=2, शुद्धता=5)
    cli.ok(*judge(prompt="part"))

    cli.ok("panel", "--study", "s", f"{PRICED}@own", f"{PRICED}@part")
    cli.ok(*judge("--stability"))

    assert scores(cli, "fluency", "--judge", "mean") == [1.5, 1.5]
    for criterion, changed in (("overall", 0), ("fluency", 1)):
        assert cli.report("biases", "--criterion", criterion)[-1]["effect"] == changed


def test_a_study_file_keeps_its_judge_prompt_when_the_study_grows(cli, server, study, tmp_path):
    file = tmp_path / "study.toml"
    judges = 'judges = [{name = "openai/j", prompt = "own"}]'
    file.write_text(f'study = "s"\n{judges}\njudge_prompts.own = "Grade it."')
    cli.ok("run", file)
    cli.ok("set", "--study", "s", "--criterion", "tone")
    cli.ok("run", file)
    assert (len(server.requests), scores(cli, "fluency")) == (2, [1, 1])


@pytest.mark.parametrize(
    "text",
    [
        verdict(),
        reply(score=1),
        reply(score=1, fluency=3),
        reply(score=1, fluency="2"),
        reply("refusal", score=1, fluency=2),
        reply(score=1, fluency=2).replace('"score"', '"fluency": 0, "score"'),
    ],
)
def test_a_reply_needs_every_criterion_on_its_scale_and_a_listed_mode(text):
    criteria = tuple(Criterion(name, Scale(0, 2), 2) for name in ("score", "fluency"))
    prompt = JudgePrompt("own", "", Scale(), criteria, (FailureMode("omission"),))
    assert replies.parse(reply(score=1, fluency=2), prompt).scores == {"score": 1, "fluency": 2}
    with pytest.raises(replies.InvalidAnswer):
        replies.parse(text, prompt)


@pytest.mark.parametrize(
    "given",
    [
        {"scores": {"Task Quality": 2, "Overall": 4}},
        {"task_quality": 2, "overall": 4},
        {"Task Quality": 2, "score": 4},
    ],
)
def test_scores_are_read_as_a_model_without_a_schema_lays_them_out(given):
    scale = Scale(1, 5)
    criteria = (Criterion("overall", scale, 4), Criterion("task_quality", Scale(0, 2), 2))
    text = json.dumps({"reasoning": "Theek.", "failure_mode": "none", **given})
    found = replies.parse(text, JudgePrompt("own", "Grade it.", scale, criteria))
    assert found.scores == {"overall": 4, "task_quality": 2}
