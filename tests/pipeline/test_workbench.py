"""Drafts, trials, examples, other people's judge prompts, and the test on spoilt outputs."""

import json
import re
from random import Random

import pytest
from helpers import keyed, query, stored_bytes
from hypothesis import given
from hypothesis import strategies as st
from loopback import shown, verdict
from rule_world import JUDGE, RULE, rated_rows, rule_judge, whole
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from vbench.domain.schema import Scale
from vbench.domain.study import JudgePrompt
from vbench.pipeline.judging import placeholders, replies, score_forms
from vbench.text import spoiling
from vbench.text.scripts import script_counts


def judge(prompt, *flags, study="s"):
    return "judge", f"--study={study}", f"--judge={JUDGE}", f"--prompt={prompt}", *flags


@pytest.fixture
def text(tmp_path):
    def write(words):
        (path := tmp_path / "prompt.txt").write_text(words, "utf-8")
        return path

    return write


@pytest.fixture
def rated(cli, server):
    cli.load(rated_rows(60))
    server.answer = rule_judge


def numbers_in(request):
    return [int(at) for at in re.findall(r"jawab z(\d+)z", whole(request))]


def working(cli):
    return {int(row["prompt_id"][1:]) for row in cli.report("prompts") if row["split"] == "working"}


def test_a_draft_is_tried_unsaved_and_its_calls_are_reused(cli, server, rated, text, db):
    db.with_name("prices.toml").write_text(
        '["openai/*"]\ninput_per_million = 1\noutput_per_million = 4'
    )
    cli.ok(*judge("v1"))
    server.requests.clear()
    draft = text(f"Grade it. {RULE}")

    tried = cli.ok(*judge("v1", f"--draft={draft}", "--limit=5"))

    assert "fixed 3 of 3 disagreements with people, and broke 0 of 2 agreements" in tried.out
    assert {at for one in server.requests for at in numbers_in(one)} <= working(cli)
    assert {row["judge_prompt"] for row in cli.report("agreement")} == {"v1"}
    cli.ok("prompts", "save", "v4", draft, "--parent=v1", "--note=Dollars are wrong.")
    assert "55 calls" in cli.ok(*judge("v4")).err
    assert len(server.requests) == 60
    rows = cli.report("generations", "--prompt=v4")
    assert [row["judge_score"] for row in rows] == [one["human_score"] for one in rated_rows(60)]
    costs = query(db, "SELECT DISTINCT cost_usd FROM verdict")
    assert costs == [(pytest.approx(180e-6),)]
    assert sum(row["calls"] for row in cli.report("spend")) == 120


def test_a_trial_counts_the_cases_on_which_a_draft_fails(cli, server, rated, text):
    cli.ok(*judge("v1", "--limit=20"))
    server.answer = lambda request: "Hm." if "dollars" in shown(request) else rule_judge(request)
    said = cli(*judge("v1", f"--draft={text(RULE)}", "--limit=5")).out
    assert "It gave no verdict on 3 of 5 cases. Beside" in said


def test_a_limit_takes_the_same_working_cases_whatever_the_scores(cli, server, rated, text):
    cli.ok(*judge("v1", "--limit=5"))
    first = {numbers_in(one)[0] for one in server.requests}
    assert len(first) == 5 and first <= working(cli)
    assert "0 calls" in cli.ok(*judge("v1", "--limit=5")).err
    assert "15 calls" in cli.ok(*judge("v1", "--limit=20")).err
    cli.ok("prompts", "save", "v4", text(RULE), "--parent=v1")

    said = cli.ok(*judge("v4", "--limit=20")).out

    tried = [numbers_in(one)[0] for one in server.requests]
    assert set(tried[:20]) == set(tried[20:])
    wrong = sum(rated_rows(60)[at]["human_score"] == 1 for at in tried[:20])
    assert f"Beside {JUDGE}@v1, it fixed {wrong} of {wrong} disagreements" in said


def test_the_request_that_is_shown_is_the_one_that_is_sent(cli, server, rated):
    request = json.loads(cli.ok(*judge("v2", "--limit=1", "--show-request")).out)
    assert server.requests == []
    cli.ok(*judge("v2", "--limit=1"))
    assert server.requests == [request | {"model": "judge"}]


@pytest.mark.both_stores
def test_examples_come_first_are_not_scored_and_go_with_their_participant(cli, server, rated, db):
    cli.ok("prompts", "save", "shots", "--study=s", "--parent=v1", "--examples=3")
    assert "Left out as its own examples: 3" in cli.ok(*judge("shots")).err

    examples = numbers_in(server.requests[0])[:-1]
    assert set(examples) <= working(cli)
    given = re.findall(r"people_scored-\w+>\n(\d)", shown(server.requests[0]))
    assert sorted(given) == ["1", "2", "5"]
    assert given == [str(rated_rows(60)[at]["human_score"]) for at in examples]
    assert all(numbers_in(one)[:-1] == examples for one in server.requests)
    assert cli.report("agreement")[0]["n_pairs"] == 57

    gone = examples[0]
    cli.ok("withdraw", "--study=s", f"u{gone}")
    assert not re.search(rf"q{gone}q|z{gone}z".encode(), stored_bytes(db))
    assert cli.report("agreement")[0]["n_pairs"] == 57
    cli.load(rated_rows(61)[60:])
    assert "has lost 1 of its 3 examples" in cli.ok(*judge("shots")).err
    assert numbers_in(server.requests[-1]) == [*examples[1:], 60]


def test_an_example_is_a_working_case_of_its_own_study(cli, server, rated):
    seen, unseen = min(working(cli)), min(set(range(60)) - working(cli))
    save = "prompts", "save", "shots", "--study=s"
    assert "no rated generation of a working" in cli.error(*save, f"--example=p{unseen:03}=m")
    cli.ok(*save, f"--example=p{seen:03}=m")
    cli.load(rated_rows(5), study="other")
    assert "belong to another study" in cli.error(*judge("shots", study="other"))


@pytest.mark.parametrize("way", ["bundle", "copy"])
def test_a_version_travels_whole(cli, server, rated, text, tmp_path, monkeypatch, way):
    server.answer = lambda request: f"Fine. [[{json.loads(rule_judge(request))['score']}]]"
    own = "--score-form=[[7]]", "--reasoning-limit=900", "--examples=2", "--note=Mine"
    cli.ok("prompts", "save", "mine", text("Q: {prompt}"), "--study=s", "--parent=v1", *own)
    cli.ok(*judge("mine", "--limit=10"))
    cli.ok(*judge("mine", "--spoilt", "--limit=3"))

    def seen():
        request = cli.ok(*judge("mine", "--show-request")).out
        return cli.ok("prompts", "list").out, cli.report("spoilt"), request

    before = seen()
    if way == "copy":
        cli.ok("copy", "--study=s", "--to", tmp_path / "other.db")
    else:
        cli.ok("export", "--study=s", "--bundle", "--out", tmp_path / "bundle")
    monkeypatch.setenv("VBENCH_DB", str(tmp_path / "other.db"))
    if way == "bundle":
        cli.ok("import", tmp_path / "bundle", "--study=s")
    assert seen() == before
    assert len(before[1]) > 2


CASE = {"prompt_id": "a", "prompt": "Kya {output} hai?", "language": "hi", "app": "sms"}
CASE |= {"model": "m", "output": "Haan {reference}", "rubric": "Short"}


def test_a_prompt_places_its_own_parts(cli, server, text):
    cli.load([CASE], "--column=app=slice")
    layout = (
        'In {language} by {app}: {prompt}\nA: {{ output }}\nGold: {reference}\n{"a": 1} \\boxed{x}'
    )
    cli.ok("prompts", "save", "own", text(layout))

    said = cli.ok(*judge("own"))

    placed, rest = shown(server.requests[0]).split("\n\n")
    assert placed == (
        'In Hindi by sms: Kya {output} hai?\nA: Haan {reference}\nGold: (none)\n{"a": 1} \\boxed{x}'
    )
    assert re.fullmatch(r"<rubric-\w+>\nShort\n</rubric-\w+>", rest)
    assert "For 1 generation there is no reference" in said.err
    cli.load([CASE | {"app": ""}], study="plain")
    assert "unknown placeholder {app}" in cli.error(*judge("own", study="plain"))


@pytest.mark.parametrize(
    ("words", "flags", "problem"),
    [
        ("Grade {answer}", (), "unknown placeholder {answer}. Did you mean {output}?"),
        ("{output} by {model}", (), "unknown placeholder {model}"),
        ("Grade {{question}}", (), "Did you mean {prompt}?"),
        ("Grade", ("--score-form=7",), "not a form for a score"),
        ("Grade", ("--score-form=[[x]]",), "not a form for a score"),
        ("Grade", ("--reasoning-limit=0",), "not a limit on reasoning"),
        ("Grade", ("--parent=gone",), "no instructions version 'gone'"),
        ("Grade", ("--examples=2",), "Examples come from a study"),
    ],
)
def test_a_bad_prompt_is_refused_on_saving(cli, text, words, flags, problem):
    assert problem in cli.error("prompts", "save", "own", text(words), *flags)
    assert "own" not in cli.ok("prompts", "list").out


def test_braces_in_a_prompt_from_an_earlier_release_stay_text(cli, server, text, db):
    cli.load([CASE])
    cli.ok("prompts", "save", "old", text("Grade it"))
    query(db, "UPDATE judge_prompt SET text = 'Grade {output} in {tone}'")

    cli.ok("prompts", "save", "old", text("Grade {output} in {tone}"))
    cli.ok(*judge("old"))

    assert server.requests[0]["messages"][0]["content"].startswith("Grade {output} in {tone}\n")


def test_a_version_has_its_own_limit_on_reasoning(cli, server, text):
    cli.load([CASE])
    server.answer = lambda _: verdict(reasoning="x" * 4000)
    assert "at most 500 characters" in cli(*judge("v1")).err
    cli.ok("prompts", "save", "long", "--parent=v1", "--reasoning-limit=6000")
    cli.ok(*judge("long"))
    assert "at most 6000 characters" in whole(server.requests[-1])
    assert server.requests[-1]["max_tokens"] == 2000


def test_a_final_form_is_asked_for_in_words_and_mended_once(cli, server, text):
    cli.load([CASE])
    cli.ok("prompts", "save", "own", text("Grade it."), "--score-form=[RESULT] 4")
    replies = iter(["It begs for [RESULT] 5. [RESULT] 2", "Too short. " * 99 + "[RESULT] 2"])
    server.answer = lambda _: next(replies)

    cli.ok(*judge("own"))

    assert "response_format" not in server.requests[0] and "JSON" not in whole(server.requests[1])
    assert "it has 2 scores in the form [RESULT] N" in whole(server.requests[1])
    assert cli.report("generations")[0]["judge_score"] == 2


def parsed(form, reply, limit=None):
    own = {"score_form": score_forms.checked(form), "reasoning_limit": limit}
    try:
        return replies.parse(reply, JudgePrompt("v", "", Scale(1, 10), **own)).scores["overall"]
    except replies.InvalidAnswer:
        return None


@pytest.mark.parametrize(
    ("form", "reply", "score"),
    [
        ("[[7]]", "Good, as [1] says.\n\nRating: [[10]]", 10),
        ("[[7]]", "Rating: [[ 3 ]]. That is all.", 3),
        ("[[7]]", "[[4]] or [[4]]", None),
        ("[[7]]", "[[7.5]] so [[8]]", None),
        ("[[7]]", "[[7.5]]", 7.5),
        ("[[7]]", "[[7,5]]", None),
        ("[[7]]", "[[11]]", None),
        ("[[7]]", "[[-3]]", None),
        ("[[7]]", "Rating: [7]", None),
        ("[RESULT] 4", "Feedback: fine [RESULT] 4.", 4),
        ("[RESULT] 4", "[RESULT]\n9", 9),
        ("[RESULT] 4", "[RESULT] 4.5", 4.5),
        ("[RESULT] 4", "[RESULT] 3-4", None),
        ("[RESULT] 4", "[RESULT] 4/5", None),
        ("Score: 7/10", "Score: 8/10", 8),
        ("{score} points", "I give 7.5 points", 7.5),
        ("{score} points", "I give 3-4 points", None),
    ],
)
def test_a_form_must_match_exactly_once(form, reply, score):
    assert parsed(form, reply) == score


@given(st.text().filter(lambda text: "[" not in text), st.integers(-20, 20))
def test_a_score_is_read_whatever_the_reasoning(reasoning, score):
    assert parsed("[[1]]", f"{reasoning} [[{score}]]") == (score if 1 <= score <= 10 else None)
    assert parsed("[[1]]", f"{reasoning} [[5]]", 3) == (5 if len(reasoning.strip()) <= 3 else None)


@given(st.text(), st.text())
def test_a_placed_text_is_never_read_for_placeholders(prompt, output):
    values = {"prompt": prompt + "{output}", "output": output + "\\1"}
    assert placeholders.filled("<{prompt}|{output}>", values) == f"<{prompt}{{output}}|{output}\\1>"


def test_an_unused_version_is_archived_and_nothing_is_lost(cli, server, rated):
    cli.ok(*judge("v1", "--limit=2"))
    cli.ok(*judge("v2", "--limit=2"))
    assert "v1 is in use" in cli.error("prompts", "archive", "v1")
    for name in ("v2", "v3"):
        cli.ok("prompts", "archive", name)
    assert re.findall(r"^v\d", cli.ok("prompts", "list").out, re.M) == ["v1"]
    assert re.findall(r"^\w+", cli.ok("prompts", "list", "--archived").out, re.M) == ["v2", "v3"]
    assert {row["judge_prompt"] for row in cli.report("agreement")} == {"v1", "v2"}
    cli.ok("prompts", "archive", "v3", "--undo")
    assert "v3" in cli.ok("prompts", "list").out


def test_two_versions_are_compared_without_ratings(cli):
    rng, means = Random(1), {"v1": {"a": 4, "b": 3, "c": 2}, "v2": {"a": 3, "b": 4, "c": 2}}
    scores = {
        (version, model): [mean + rng.choice((-1, 0, 1)) for _ in range(40)]
        for version, own in means.items()
        for model, mean in own.items()
    }
    cli.load(
        [
            {"prompt_id": at, "model": model, "judge": "j", "judge_prompt": version}
            | {"judge_score": score}
            for (version, model), own in scores.items()
            for at, score in enumerate(own)
        ]
    )
    pair = "--prompt=v2", "--against=v1"

    rows = keyed(cli.report("shifts", *pair), "model")

    for model, row in rows.items():
        low, high = stats.ttest_rel(scores["v2", model], scores["v1", model]).confidence_interval()
        assert (row["low"], row["high"]) == pytest.approx((low, high))
    first, second = ([x for model in "abc" for x in scores[one, model]] for one in ("v2", "v1"))
    kappa = cohen_kappa_score(first, second, weights="quadratic")
    assert rows["a"]["kappa_between"] == pytest.approx(kappa)
    assert [(rows[one]["rank_a"], rows[one]["rank_b"]) for one in "abc"] == [(2, 1), (1, 2), (3, 3)]
    said = cli.ok("report", "shifts", "--study=s", *pair).err
    assert "puts b clearly above a, and" in said
    assert cli.report("shifts", *pair, "--model=c")[0]["clearly_passes"] is None


@pytest.mark.both_stores
def test_the_share_of_spoilt_outputs_that_a_judge_catches(cli, server, db):
    rows = [
        {"prompt": f"sawal q{at}q", "participant": f"u{at}", "model": "m"}
        | {"output": f"z{at}z यह पूरा और सही जवाब है जो अंत तक जाता है।"}
        for at in range(12)
    ]
    cli.load(rows)

    def reads_only_the_ending(request):
        output = re.search(r"<output-\w+>(.*)</output", shown(request), re.S)[1].strip()
        is_odd = int(re.search(r"q(\d+)q", shown(request))[1]) % 2
        is_seen = not output.endswith("।") or (is_odd and "जवाब" not in output)
        return verdict(2 if is_seen else 5 if output.count("।") > 1 else 4)

    server.answer = reads_only_the_ending
    said = cli.ok(*judge("v1", "--spoilt")).out

    assert "6 of 12 in another script, 12 of 12 cut off, 0 of 12 swapped" in said
    assert "It scores 12 of the padded ones higher" in said
    found = keyed(cli.report("spoilt"), "fault")
    assert [row["caught"] for row in found.values()] == [0.5, 1, 0, 0, 0]
    interval = found["other_script"]["caught_low"], found["other_script"]["caught_high"]
    assert interval == pytest.approx(proportion_confint(6, 12, method="wilson"))
    assert query(db, "SELECT count(*) FROM verdict") == [(0,)]
    cli.ok("withdraw", "--study=s", "u3")
    assert not re.search(rb"q3q|z3z", stored_bytes(db))
    assert cli.report("spoilt")[0]["n"] == 11


@pytest.mark.parametrize(
    "answer",
    [
        "Bengaluru is the capital of Karnataka.",
        "कर्नाटक की राजधानी बेंगलुरु शहर है।",
        "கர்நாடகாவின் தலைநகரம் பெங்களூரு என்ற பெரிய நகரம் ஆகும்.",
        "ଓଡ଼ିଶାର ରାଜଧାନୀ ହେଉଛି ଭୁବନେଶ୍ୱର ନାମକ ସହର।",
        "پاکستان کا دارالحکومت اسلام آباد ہے۔",
    ],
)
def test_each_way_of_spoiling_works_in_each_script(answer):
    [script] = script_counts(answer)
    other = script_counts(spoiling.in_other_script(answer))
    assert other[script] < 0.1 * other.total()
    assert answer.startswith(start := spoiling.cut_off(answer)) and len(start) < 0.6 * len(answer)
    assert spoiling.in_other_script("42") is spoiling.cut_off("Yes, it is.") is None
