"""`vbench improve`: what it finds, what it claims, what the writer reads, and what it pays."""

import json
import re
import threading
from collections import Counter

import pytest
from helpers import keyed, query, start, stored_bytes
from loopback import completion, error
from rule_world import (
    JUDGE,
    RULE,
    WRITER,
    both,
    idle_writer,
    improve,
    random_judge,
    rated_rows,
    rule_judge,
    whole,
)
from sklearn.metrics import cohen_kappa_score

import vbench
from vbench.pipeline.engine.run import Run
from vbench.pipeline.improving.writer import without_quotations
from vbench.pipeline.run_flags import plan_improve
from vbench.store.database import Store

PRICES = '["openai/*"]\ninput_per_million = 1\noutput_per_million = 4'


@pytest.fixture(autouse=True)
def study(cli, server):
    cli.load(rated_rows())
    server.answer = both()


def result(cli, *flags, **names):
    [row] = json.loads(cli.ok(*improve("--format=json", *flags, **names)).out)
    return row


def held_out(cli):
    return {row["prompt_id"] for row in cli.report("prompts") if row["split"] == "held out"}


def read_by_writer(server):
    return "\n".join(whole(one) for one in server.requests if one["model"] == "writer")


@pytest.mark.both_stores
def test_it_finds_the_rule_and_measures_the_gain_on_the_held_out_prompts(cli, server, db):
    said = cli.ok(*improve())

    assert "better agrees with people better than v1" in said.out
    assert f"\n+{RULE}\n" in said.out
    assert "have been used once" in said.out
    assert "It was made from v1" in cli.ok("prompts", "show", "better").err
    paid, row = len(server.requests), result(cli)
    assert len(server.requests) == paid

    kept_aside = held_out(cli)
    unseen = [one for one in rated_rows() if one["prompt_id"] in kept_aside]
    people = [one["human_score"] for one in unseen]
    before = [5 if score == 1 else score for score in people]
    expected = cohen_kappa_score(before, people, labels=[1, 2, 3, 4, 5], weights="quadratic")
    assert (row["saved"], row["n_pairs"], row["result"]) == ("better", len(unseen), "gain")
    assert (row["kappa_before"], row["kappa_after"]) == (pytest.approx(expected), 1)
    assert 0 < row["low"] < row["difference"] < row["high"]

    pair = f"--judge={JUDGE}", "--prompt=better", "--against=v1"
    [same] = cli.report("versions", *pair, "--where=split=held out")
    assert [same[name] for name in ("difference", "low", "high")] == pytest.approx(
        [row[name] for name in ("difference", "low", "high")]
    )
    for report in (("versions", *pair), ("agreement",), ("ranking",)):
        assert "may flatter" in cli.ok("report", *report, "--study=s").err
        assert "flatter" not in cli.ok("report", *report, "--study=s", "--by=split").err
    line = keyed(cli.report("lineage"), "judge_prompt", "part")
    assert line["v1", "held out"]["kappa_quadratic"] == pytest.approx(expected)
    assert line["better", "held out"]["parent"] == "v1"
    assert query(db, "SELECT ending FROM run") == [("finished",)] * 2  # one for each search


def test_the_writer_reads_no_held_out_text_and_those_are_judged_only_at_the_end(cli, server):
    unseen = sorted(held_out(cli))
    secret = next(row for row in rated_rows() if row["prompt_id"] == unseen[0])["prompt"]
    # Working prompts that would give a held-out one away, and that the judge gets wrong.
    history = [("user", secret), ("assistant", "haan"), ("user", "aur?")]
    turns = json.dumps([{"role": role, "content": text} for role, text in history])
    wrong = {"model": "m", "output": "dollars jawab z999z", "rater": "r", "human_score": 1}
    cli.load([{"prompt_id": f"twin{at}", "prompt": secret} | wrong for at in range(30)])
    cli.load([{"prompt_id": f"later{at}", "messages": turns} | wrong for at in range(30)])
    server.answer = both(writer=idle_writer)

    cli.ok(*improve("--rounds=12"))

    read = read_by_writer(server)
    assert len(set(re.findall(r"note n\d+n", read))) > 20
    for at in (int(key[1:]) for key in unseen):
        assert not re.search(rf"q{at}q|z{at}z|n{at}n", read)
    last_read = max(at for at, one in enumerate(server.requests) if one["model"] == "writer")
    marks = "|".join(f"z{int(key[1:])}z" for key in unseen)
    assert not any(re.search(marks, whole(one)) for one in server.requests[:last_read])


def test_with_no_better_wording_nothing_is_saved(cli, server):
    replies = iter(["I cannot help.", "```\nScore {answer}.\n```", "```\nBe kind.\n```"])
    server.answer = both(writer=lambda _: next(replies))

    said = cli.ok(*improve("--format=json", "--rounds=3"))

    [row] = json.loads(said.out)
    assert [row[name] for name in ("saved", "difference", "low", "high")] == [None, 0, 0, 0]
    assert row["kappa_before"] == row["kappa_after"] < 0.6
    assert "There is no gain: no new wording beat v1" in said.err
    assert "no wording in a code fence (1), a wording with other placeholders (1)" in said.err
    assert "better" not in cli.ok("prompts", "list").out


def test_a_writer_that_says_nothing_is_asked_again_by_the_next_search(cli, server):
    server.answer = both(writer=lambda _: " ")
    said = cli.ok(*improve("--rounds=1", "--limit=20"))
    assert "had no new wording to try" in said.out and "1 of 1 round came to nothing" in said.err

    server.answer = both()
    assert result(cli, "--rounds=1", "--limit=20")["result"] == "gain"


def test_a_wording_that_helps_only_on_the_working_prompts_is_not_called_a_gain(cli, server):
    unseen = "|".join(f"z{int(key[1:])}z" for key in held_out(cli))

    def judge(request):
        if re.search(unseen, whole(request)):
            return random_judge(request)
        return rule_judge(request)

    server.answer = both(judge)

    assert (
        "No gain is shown: the difference between better and v1 could be chance"
        in cli.ok(*improve("--limit=30")).out
    )


def test_a_wording_cannot_win_by_failing_on_the_hard_cases(cli, server):
    def judge(request):
        is_hard = "dollars jawab" in whole(request)
        return "no idea" if is_hard and "Skip" in whole(request) else rule_judge(request)

    server.answer = both(judge, lambda _: "```\nSkip the hard ones.\n```")

    assert result(cli, "--rounds=1")["saved"] is None
    paid = len(server.requests)
    result(cli, "--rounds=1")
    assert len(server.requests) == paid


def test_too_little_is_refused_before_any_call(cli, server, db):
    cli.load(rated_rows(25), study="few")
    cli.load([row | {"human_score": 4} for row in rated_rows()], study="flat")
    assert "too few ratings to search" in cli.error(*improve(study="few"))
    assert "the same score" in cli.error(*improve(study="flat"))
    assert "'v2' exists" in cli.error(*improve(save="v2"))
    assert "no listed price" in cli.error(*improve("--budget=5"))
    db.with_name("prices.toml").write_text(PRICES)
    assert "$0.05 is too small to search" in cli.error(*improve("--budget=0.05"))
    assert "at most" in cli.ok(*improve("--dry-run")).out
    assert server.requests == []


def test_a_budget_ends_the_search_in_time_to_measure_it(cli, server, db):
    db.with_name("prices.toml").write_text(PRICES)
    answer = both(random_judge, idle_writer)
    server.answer = lambda request: completion(answer(request), usage=(450, 110))

    said = cli.ok(*improve("--budget=0.35", "--rounds=30", "--format=json"))

    assert "to keep enough of the budget" in said.err
    assert json.loads(said.out)[0]["n_pairs"] == len(held_out(cli))
    assert 0.2 < sum(row["spend_usd"] for row in cli.report("spend")) <= 0.35
    paid = len(server.requests)
    assert cli.ok(*improve("--budget=0.35", "--rounds=30", "--format=json")).out == said.out
    assert len(server.requests) == paid


def test_a_kill_repeats_only_the_calls_in_flight(cli, server):
    reached, killed, answer = threading.Event(), threading.Event(), both()

    def held_up(request):
        if len(server.requests) > 130:  # amid the new wording's cases
            reached.set()
            killed.wait(60)
        return answer(request)

    server.answer = held_up
    process = start(*improve("--concurrency=3"))
    assert reached.wait(120)
    process.kill()
    process.communicate()
    killed.set()

    assert result(cli)["result"] == "gain"
    times = Counter(json.dumps(one) for one in server.requests)
    assert 1 <= sum(times.values()) - len(times) <= 3


def test_a_cancelled_search_saves_nothing_and_goes_on_for_free(cli, server):
    flags = {"judge": JUDGE, "writer": WRITER, "prompt": "v1", "save": "better", "limit": 20}
    run, answer = Run(*plan_improve(Store(), "s", flags)), both()

    def cancelling(request):
        if request["model"] == "writer":
            run.cancel()
        return answer(request)

    server.answer = cancelling
    run.execute()

    assert not run.is_complete and run.plan.gain is None and len(server.requests) == 21
    assert result(cli, "--limit=20")["result"] == "gain"
    assert len({json.dumps(one) for one in server.requests}) == len(server.requests)


def test_a_writer_that_is_turned_away_stops_the_search(cli, server):
    server.answer = both(writer=lambda _: error(401, "Bad key", "invalid_api_key"))

    assert WRITER in cli.error(*improve())
    assert sum(one["model"] == "writer" for one in server.requests) == 1


def test_a_participants_words_stay_out_of_the_version_and_go_with_them(cli, server, db):
    def quoting(request):
        quoted = re.search(r"daam kya hai, sawal q\d+q", whole(request))[0]
        return f'```\n{RULE} As in "{quoted}". Write to asha@example.org.\n```'

    server.answer = both(writer=quoting)
    cli.ok(*improve())

    assert "[…]" in (saved := cli.ok("prompts", "show", "better").out)
    assert "sawal" not in saved and "<EMAIL>" in saved
    at = re.search(r"sawal q(\d+)q", read_by_writer(server))[1]
    cli.ok("withdraw", "--study=s", f"u{at}")
    assert not re.search(rf"q{at}q|z{at}z|n{at}n".encode(), stored_bytes(db))
    assert query(db, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Unlike 'Mera beta school kab jayega, batao na' be brief.", "Unlike […] be brief."),
        ("As for रमेश कहाँ है? Be brief.", "As for […] Be brief."),
        ("mera beta school is a fine phrase", "mera beta school is a fine phrase"),
        ("Give one overall score from one to five.", "Give one overall score from one to five."),
    ],
)
def test_only_new_quotations_are_cut(text, kept):
    sources = [
        "mera beta school kab jayega batao na",
        "रमेश कहाँ है",
        "give one overall score from one",
    ]
    assert without_quotations(text, sources, "Give one overall score from one to five.") == kept


def test_from_python(server):
    with pytest.warns(UserWarning):
        frame = vbench.open_study("s").improve(JUDGE, "v1", save="b", writer=WRITER)

    assert frame.loc[0, ["saved", "kappa_after"]].tolist() == ["b", 1]
