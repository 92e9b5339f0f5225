"""Rounds of battles: drawing them, voting on them, and their offline sheets."""

import csv
import io
import json
import shutil
import zipfile
from collections import Counter
from itertools import combinations

import openpyxl
import pytest
from battle_steps import add_preferences
from helpers import dump, likely_counts, query, stored_bytes
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom
from study_steps import invite, reports, work

import vbench
from vbench.analysis.data import load_study
from vbench.analysis.data.preferences import preferences_of
from vbench.domain.errors import InputError
from vbench.domain.study import StudySettings
from vbench.formats.table.rating_sheets import read_sheet
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.pipeline.rating import battle_rounds
from vbench.pipeline.rating.progress import Progress
from vbench.pipeline.rating.rounds import RoundRequest
from vbench.store.database import Store
from vbench.store.results import preferences

MODELS = ("secret-0", "secret-1", "secret-2", "secret-3")
SAMPLE = ("sample", "--study=s", "--pairwise")


def outputs(prompts=10, models=MODELS, **more):
    """An output's first word is its worth, which is its model's number."""
    return [
        {"prompt_id": f"p{i}", "prompt": f"sawal {i}", "participant": f"u{i}", "model": model}
        | {"language": ("hi", "ta")[i % 2], "output": f"{worth} for sawal {i}"}
        | more
        for i in range(prompts)
        for worth, model in enumerate(models)
    ]


def better(first, second):
    return "a" if first > second else "b"


def vote(queue, most=999):
    """Vote for the output that is worth more, and return the outputs as they were shown."""
    seen = []
    while len(seen) < most and (card := queue.state().card):
        seen.append(tuple(side.output for side in card.sides))
        queue.vote(card.code, better(*seen[-1]))
    return seen


def battles(study="s"):
    data = load_study(Store(), study)
    found = preferences_of(data).battles
    return found.assign(language=data.prompts["language"].to_numpy()[found["cluster"]])


def standing(study="s"):
    with Store().reading() as connection:
        return preferences.standing(connection, load_study(Store(), study).study.id)


def test_a_round_is_spread_evenly_and_every_pair_and_side_has_the_same_chance(cli):
    rows = outputs()
    cli.load(rows + [row | {"sample": 2, "output": "again"} for row in rows[:4]])
    data, times, unevenness = load_study(Store(), "s"), Counter(), 0
    model, cluster = data.generations["model"], data.generations["cluster"]
    for seed in range(150):
        proposal = battle_rounds.propose(data, RoundRequest(ratings=26, twice=0, seed=seed))
        items = battle_rounds.choose(proposal)
        drawn = list(zip(items["generation_a_id"], items["generation_b_id"], strict=True))
        times.update(drawn)
        assert len(set(map(frozenset, drawn))) == 26
        assert sorted(Counter(cluster[a] for a, _ in drawn).values()) == [2] * 9 + [8]
        meetings = Counter(frozenset((model[a], model[b])) for a, b in drawn)
        unevenness += sum((n - 26 / 6) ** 2 for n in meetings.values()) / 6 / 150
    assert unevenness < hypergeom(78, 13, 26).var() / 2  # that of a simple random sample
    assert list(items["probability"]) == pytest.approx([26 / 78] * 26)  # 9 × 6 + 24 pairs
    assert len(times) == 2 * 78 and all(cluster[a] == cluster[b] for a, b in times)
    assert set(times.values()) <= set(likely_counts(150, 26 / 78 / 2))
    assert battle_rounds.choose(proposal).equals(items)


def test_votes_carry_their_chance_over_all_rounds_and_outputs_that_came_later(cli):
    cli.load(outputs(models=MODELS[:3]))
    queue = invite(cli, "Asha")
    cli.ok(*SAMPLE, "--ratings=6", "--twice=0")  # of 30
    vote(queue, 4)
    cli.ok(*SAMPLE, "--ratings=6", "--twice=0", "--language=hi")  # of the 12 left in Hindi
    vote(queue)
    found = battles()
    assert (1 / found["inclusion_probability"]).sum() == pytest.approx(30)
    chances = found.groupby("language")["inclusion_probability"].agg(["min", "max"])
    assert chances.to_numpy().ravel() == pytest.approx([9 / 15, 9 / 15, 3 / 15, 3 / 15])

    cli.load(outputs())
    cli.ok(*SAMPLE, "--ratings=24", "--twice=0")  # of the 48 left
    vote(queue)
    for row in battles().itertuples():
        before = 0 if 3 in (row.model_a, row.model_b) else {"hi": 0.6, "ta": 0.2}[row.language]
        assert row.inclusion_probability == pytest.approx(1 - (1 - before) / 2)
    assert len(standing()) == 36


def test_a_judges_battles_are_drawn_and_later_rounds_know_which_those_were(cli):
    cli.load(outputs())

    def judged(judge, pairs):
        add_preferences(
            [
                {"prompt_id": f"p{i}", "model_a": a, "model_b": b, "winner": "a", "judge": judge}
                for i in range(10)
                for a, b in pairs
            ]
        )

    judged("j", [MODELS[:2], MODELS[1::-1]])
    judged("k", list(combinations(MODELS[:3], 2)))
    queue = invite(cli, "Asha")
    assert "10 pairs of outputs that j@v1" in cli.ok(*SAMPLE, "--ratings=5", "--twice=0").out
    assert {frozenset((a[0], b[0])) for a, b in vote(queue)} == {frozenset("01")}
    cli.ok(*SAMPLE, "--ratings=10", "--twice=0", "--judge=k")  # of the 25 left
    vote(queue)
    for row in battles().query("n_votes > 0").itertuples():
        assert row.inclusion_probability == pytest.approx(
            0.4 if 2 in (row.model_a, row.model_b) else 0.7
        )
    cli.ok(*SAMPLE, "--ratings=99")
    assert "j@v1 has judged are all drawn or voted on" in cli.error(*SAMPLE, "--ratings=1")


@pytest.mark.parametrize("stated", [None, 1 / 6])
def test_imported_votes_are_not_drawn_again_and_the_weights_still_add_up(cli, stated):
    cli.load(outputs(bucket="qa"))
    pair = {"model_a": MODELS[1], "model_b": MODELS[0], "winner": "a", "rater": "Elsewhere"}
    add_preferences(
        [pair | {"prompt_id": f"p{i}", "inclusion_probability": stated} for i in range(0, 10, 2)]
    )
    cli.ok(*SAMPLE, "--ratings=11", "--twice=0")  # of the 55 left
    vote(invite(cli, "Asha"))
    found = battles()
    weights = (1 / found["inclusion_probability"]).fillna(1).groupby(found["language"]).sum()
    assert list(weights) == pytest.approx([30, 30]) and set(found["n_votes"]) == {1}


def test_what_cannot_be_drawn_is_refused_and_a_dry_run_changes_nothing(cli, db):
    cli.load(outputs(judge="j", judge_score=3))
    cli.ok("set", "--study=s", "--criterion=Tone:1-3")
    cli.load(outputs(models=["only"]), study="lone")
    cli.load([{"prompt_id": "p", "model": one, "human_score": 3} for one in MODELS], study="bare")
    before = dump(db)
    plan = vbench.open_study("s").sample(pairwise=True, budget=4.8, dry_run=True)
    assert (plan.ratings, plan.cost_usd) == (12, pytest.approx(4.8))
    assert "10 battles, 2 of them for two raters" in plan.summary
    for flags, told in {
        ("--study=lone",): "has outputs from two models",
        ("--study=bare",): "lack the text",
        ("--model=secret-1",): "two models that pass the filters",
        ("--trust",): "are for a round of scores",
        ("--share=qa=40%",): "are for a round of scores",
        ("--criterion=tone", "--criterion=overall"): "one criterion",
        ("--judge=j",): "has preferences here",
        ("--budget=0.1",): "nothing to draw",
    }.items():
        assert told in cli.error(*SAMPLE, *flags)
    assert dump(db) == before
    cli.ok(*SAMPLE)
    assert "sample of battles already" in cli.error(*SAMPLE)
    assert "Raters compare Tone" in cli.ok(*SAMPLE, "--criterion=tone").out
    queue = invite(cli, "Asha")
    vote(queue, 2)
    assert list(queue.state().card.scores) == ["tone"]
    cli.ok("set", "--study=s", "--remove-criterion=tone")
    assert queue.state().card is None


@pytest.mark.both_stores
def test_raters_share_battles_by_language_and_can_skip_undo_and_keep_a_draft(cli, db):
    cli.load(outputs())
    cli.ok(*SAMPLE, "--ratings=12")
    asha, bala = invite(cli, "Asha", "hi"), invite(cli, "Bala", "hi", "ta")
    card = asha.state().card
    assert "secret" not in repr(asha.state())
    asha.draft(card.code, None, "call 9876543210")
    asha.skip(card.code)
    asha.undo()
    assert "call" in asha.state().card.note and asha.state().card.sides == card.sides
    asha.vote(card.code, "tie", "call 9876543210")
    asha.vote(card.code, "b")  # a second tap
    [note] = query(db, "SELECT reasoning FROM preference")[0]
    assert list(standing()["winner"]) == ["tie"] and note.startswith("call") and "98" not in note
    assert asha.state().last == "your tie"
    asha.undo()
    assert standing().empty and asha.state().card.code == card.code

    seen = vote(asha)
    assert len(seen) == 5 and all(int(first[-1]) % 2 == 0 for first, _ in seen)
    vote(bala)
    vote(invite(cli, "Chitra", "ta"))
    found = battles()
    assert sorted(found["n_votes"]) == [1] * 8 + [2] * 2
    assert (found["human"] == (found["model_a"] > found["model_b"])).all()
    assert set(found["human"]) == {0, 1}
    told = Progress(Store(), load_study(Store(), "s").study).summary(0)
    assert told == "12 of 12 votes are in, for the 10 battles drawn in 1 round."


def test_battles_leave_the_rounds_of_scores_as_they_would_be(
    cli, tmp_path, empty_store, monkeypatch
):
    def scored(has_battles):
        monkeypatch.setenv(
            "VBENCH_DB", str(shutil.copy(empty_store, tmp_path / f"{has_battles}.db"))
        )
        cli.load(outputs(judge="j", judge_score=3))
        queue, told = invite(cli, "Asha"), []
        for _ in range(2):
            if has_battles:
                cli.ok(*SAMPLE, "--ratings=3", "--twice=0")
            told.append(cli.ok("sample", "--study=s", "--ratings=5", "--twice=0").out)
            assert len(vote(queue, 3 * has_battles)) == 3 * has_battles
            told.append(work(queue))
        progress = Progress(Store(), load_study(Store(), "s").study).summary(0)
        names = ("sample", "ratings", "leaderboard", "agreement")
        return told, progress.split(". ")[0].rstrip("."), reports(names=names)

    assert scored(True) == scored(False)


def test_a_side_has_its_own_history_and_no_system_prompt_that_marks_its_model(cli, tmp_path):
    def turns(reply):
        said = (("user", "first"), ("assistant", reply), ("user", "and then?"))
        return [{"role": role, "content": content} for role, content in said]

    cli.load([{"prompt_id": "p", "prompt": "and then?", "language": "hi", "rubric": "Be brief."}])
    rows = [
        {"prompt_id": "p", "model": f"secret-{n}", "output": f"answer {n}"}
        | {"system_prompt": f"You are secret-{n}.", "messages": json.dumps(turns(f"reply {n}"))}
        for n in (0, 1)
    ]
    cli.load(rows)
    cli.ok(*SAMPLE, "--ratings=2", "--twice=1")
    card = invite(cli, "Asha").state().card
    assert "secret" not in repr(card) and card.context.history == ()
    assert [side.history[1].content[-1] for side in card.sides] == [
        side.output[-1] for side in card.sides
    ]
    invite(cli, "Bala")
    book, path = sheet(cli, tmp_path, "Bala")
    first, second = rows_of(book["Compare"])
    assert first["Rubric"].value == "Be brief."
    for letter, side in zip("AB", card.sides, strict=True):
        assert first[f"Output {letter}"].value == side.output
        assert second[f"Earlier turns {letter}"].value.endswith(side.history[1].content)
    with zipfile.ZipFile(path) as parts:
        assert not any(b"secret" in parts.read(name) for name in parts.namelist())


def sheet(cli, folder, rater, name="out.xlsx"):
    cli.ok("raters", "sheet", rater, "--study=s", "--out", folder / name)
    return openpyxl.load_workbook(folder / name), folder / name


def rows_of(worksheet):
    headings, *rows = worksheet.iter_rows()
    return [{h.value: cell for h, cell in zip(headings, row, strict=True)} for row in rows]


def test_a_sheet_carries_both_kinds_out_and_back_once(cli, db, tmp_path):
    cli.load(outputs())
    cli.ok("sample", "--study=s", "--ratings=2", "--twice=0")
    cli.ok(*SAMPLE, "--ratings=7", "--twice=0")
    queue = invite(cli, "Asha")
    book, path = sheet(cli, tmp_path, "Asha")
    assert book.sheetnames == ["Rate", "Compare", "How to rate"] and queue.state().card is None
    scores, pairs = rows_of(book["Rate"]), rows_of(book["Compare"])
    for row in scores:
        row["Score"].value = 4
    for row, written in zip(pairs, ("A", "b ", "tie", "=", 1, "2"), strict=False):
        row["Better"].value = written
    pairs[0]["Note"].value = "shorter"

    def taken_back(run=cli.ok):
        book.save(path)
        return run("import", path, "--study=s")

    before = dump(db)
    for cell, wrong, told in (
        (pairs[6]["Better"], 0, "does not say which is better (cell E8)"),
        (pairs[0]["Item code"], pairs[1]["Item code"].value, "two different votes"),
        (scores[0]["Item code"], pairs[6]["Item code"].value, "takes no score"),
        (pairs[0]["Item code"], scores[0]["Item code"].value, "takes no vote"),
    ):
        right, cell.value = cell.value, wrong
        assert told in taken_back(cli.error)
        cell.value = right
    assert dump(db) == before

    assert "Added 2 ratings and 6 votes. Left empty" in taken_back().out
    shown = dict(query(db, "SELECT id, output FROM generation"))
    assert [
        (shown[one.generation_a_id], shown[one.generation_b_id], one.winner)
        for one in standing().itertuples()
    ] == [
        (row["Output A"].value, row["Output B"].value, winner)
        for row, winner in zip(pairs, ("a", "b", "tie", "tie", "a", "b"), strict=False)
    ]
    before = dump(db)
    assert "Added 0 ratings and 0 votes. Already stored: 8" in taken_back().out
    assert dump(db) == before

    corrected = cli.file([{"Item code": pairs[0]["Item code"].value, "better": "B"}])
    assert "corrections" in cli.ok("raters", "import", corrected, "--study=s").out
    assert "later changed or undid them: 1" in taken_back().out
    assert Counter(standing()["winner"]) == {"a": 1, "b": 3, "tie": 2}
    assert len(vote(queue)) == 1


def winner_of(written):
    text = io.StringIO()
    csv.writer(text).writerows([("Item code", "Better"), ("r1", written)])
    [mark] = read_sheet(text.getvalue().encode(), "sheet.csv", StudySettings())
    return mark.vote and mark.vote.winner


def test_votes_are_read_as_people_write_them_and_never_guessed():
    for winner, spellings in {
        "a": (" a", "Ａ", "A.", "1.0", "१", "Output A", "A is better", "(A)", "A > B", "\u200fA"),
        "b": ("B\n", "۲", "the second", "answer 2", "A<B"),
        "tie": ("TIE", "'=", "A = B", "same", "Neither"),
        None: ("", " ", "-", "N/A", "skip"),
    }.items():
        assert [winner_of(one) for one in spellings] == [winner] * len(spellings)
    for unclear in ("0", "3", "-1", ".1", "1.5", "AB", "A/B", "A?", "not A", "better", "x", "?"):
        with pytest.raises(InputError, match="cell B2"):
            winner_of(unclear)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("Aa1Bb2 .=<>(t", min_size=1, max_size=4))
def test_a_vote_read_with_the_sides_renamed_is_the_other_side(written):
    def read(text):
        try:
            return winner_of(text)
        except InputError:
            return "refused"

    mirrored = read(written.translate(str.maketrans("Aa1Bb2", "Bb2Aa1")))
    assert mirrored == {"a": "b", "b": "a"}.get(read(written), read(written))


@pytest.mark.both_stores
def test_a_study_with_battles_is_copied_bundled_withdrawn_from_and_deleted(cli, db, tmp_path):
    cli.load(outputs())
    cli.ok("sample", "--study=s", "--ratings=2")
    work(invite(cli, "Asha"), 2)
    cli.ok(*SAMPLE, "--ratings=10", "--twice=0", "--language=hi")
    queue = invite(cli, "Bala")
    vote(queue, 9)
    queue.draft(queue.state().card.code, None, "a walrus")
    votes = battles()

    write_bundle(Store(), "s", tmp_path / "bundle")
    cli.ok("import", tmp_path / "bundle", "--study=restored")
    assert battles("restored").equals(votes)
    assert cli.report("sample", study="restored") == cli.report("sample")

    cli.ok("copy", "--study=s", "--as=t")
    assert battles("t").equals(votes)
    chances = []
    for name in "st":
        cli.ok("sample", "--pairwise", "--ratings=25", "--twice=0", "--study", name)
        rounds = (
            f"SELECT id FROM battle_round WHERE study_id = {load_study(Store(), name).study.id}"
        )
        own = query(db, f"SELECT probability FROM battle_item WHERE round_id IN ({rounds})")
        chances.append(sorted(round(one, 4) for (one,) in own))
    assert chances[0] == chances[1] and set(chances[0]) == {0.5, 0.6667}
    for name in ("t", "restored"):
        cli.ok("delete", "--study", name, "--yes")

    for participant in ("u0", "u2", "u4", "u6", "u8"):
        cli.ok("withdraw", participant, "--study=s")
    assert standing().empty and b"walrus" not in stored_bytes(db)
    assert query(db, "PRAGMA foreign_key_check") == []
    assert {first[-1] for first, _ in vote(queue)} == set("13579")
