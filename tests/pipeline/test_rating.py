"""Rounds, raters' queues and offline sheets."""

import io
import math
import time
from collections import Counter

import pandas as pd
import pytest
from helpers import dump, keyed, query, stored_bytes
from openpyxl import load_workbook
from study_steps import invite, work

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.errors import VbenchError
from vbench.domain.study import Filters, StudySettings
from vbench.formats.table.rating_sheet_writer import SheetItem, write_sheet
from vbench.pipeline.rating import rounds
from vbench.store.database import Store


def study(prompts=40):
    """Cultural prompts, a quarter of them, deserve a 1 and the rest a 5. The judge sees only 4s."""
    return [
        {
            "prompt_id": f"p{i:03}",
            "participant": f"person-{i % 5}",
            "prompt": f"sawal {i}",
            "language": ("hi", "ta")[i // 4 % 2],
            "bucket": ("cultural", "qa", "qa", "math")[i % 4],
            "model": model,
            "output": f"{'bad' if i % 4 == 0 else 'good'} jawab {i}.{at}",
            "judge": "j",
            "judge_score": 4,
        }
        for i in range(prompts)
        for at, model in enumerate(("secret-a", "secret-b"))
    ]


def sample(cli, *flags):
    return cli.ok("sample", "--study", "s", *flags).out


def test_the_default_sample_is_even_and_seeded(cli):
    for name in ("s", "t"):
        cli.ok("simulate", "--study", name)
        query(Store().location, "DELETE FROM rating")
        assert "221 generations, 44 of them for two" in cli.ok("sample", "--study", name).out
    drawn = cli.report("sample")
    assert drawn == cli.report("sample", study="t")
    assert len({row["prompt_id"] for row in drawn}) == 221
    assert [row["inclusion_probability"] for row in drawn] == pytest.approx(
        [221 / 17712] * 221, rel=0.03
    )
    assert "has its sample already" in cli.error("sample", "--study", "s")


def test_a_sample_is_more_balanced_than_a_simple_random_one_whatever_the_seed(cli, db):
    cli.ok("simulate", "--study", "s", "--prompts", 480)
    query(db, "DELETE FROM rating")
    data, size = load_study(Store(), "s"), 120
    generations = View(data, Filters(), None).columns("bucket", "band", "state", "model")
    requests = (rounds.RoundRequest(ratings=size, twice=0, seed=seed) for seed in range(30))
    samples = [generations.loc[rounds.choose(rounds.propose(data, one)).index] for one in requests]
    for field in ("bucket", "band", "state", "model"):
        shares = generations[field].value_counts(normalize=True)
        counts = pd.DataFrame([sample[field].value_counts() for sample in samples]).fillna(0)
        squared_error = ((counts - size * shares) ** 2).mean().sum()
        assert len(shares) > 1
        assert squared_error < (size * shares * (1 - shares)).sum() / 2, field  # half a binomial's


def test_a_lopsided_second_round_is_weighted_back_at_every_stage(cli, tmp_path):
    cli.load(study(200))
    sample(cli, "--ratings", 40, "--twice", 0)
    rater = invite(cli, "R1")
    work(rater)
    plan = sample(cli, "--budget", 40, "--twice", 0, "--share", "Cultural=40%")
    assert "100 ratings, or $40.00" in plan and "55%" in plan  # from 10 ratings to 50
    assert Counter(r["bucket"] for r in cli.report("sample") if r["round"] == 2)["cultural"] == 40

    for more in (0, 30, 70):
        work(rater, more)
        ratings = cli.report("ratings")
        weights = [1 / row["inclusion_probability"] for row in ratings]
        assert sum(weights) == pytest.approx(400)
        assert sum(
            w * r["human_score"] for w, r in zip(weights, ratings, strict=True)
        ) == pytest.approx(4 * 400)

    (out := tmp_path / "r.csv").write_text(
        cli.ok("report", "ratings", "--study", "s", "--format", "csv").out
    )
    cli.load(study(200), study="copy")
    cli.ok("import", out, "--study", "copy")
    here, there = (keyed(cli.report("leaderboard", study=s), "model") for s in ("s", "copy"))
    assert here.keys() == {"secret-a", "secret-b"}
    for model, row in here.items():
        assert row["corrected_low"] < 4 < row["corrected_high"]
        assert row["corrected"] == pytest.approx(there[model]["corrected"])


def test_a_round_after_imported_ratings_counts_both(cli):
    cli.ok("simulate", "--study", "s", "--prompts", 240)
    sample(cli, "--ratings", 60, "--twice", 0, "--share", "cultural=0.5")
    work(invite(cli, "R1", "hi,ta,te,kn,mr,bn,en"))
    weights = [1 / row["inclusion_probability"] for row in cli.report("ratings")]
    assert (len(weights), sum(weights)) == (96, pytest.approx(2880, rel=0.01))


def test_the_next_round_goes_where_the_judge_errs_most(cli):
    rows = study(200)
    for at, row in enumerate(rows[:160]):
        row["human_score"] = (
            (1, 5)[at % 2] if row["bucket"] == "math" else (4, 4, 4, 5)[at // 8 % 4]
        )
    cli.load(rows)
    sample(cli, "--ratings", 40)
    drawn = cli.report("sample")
    assert sum(row["wanted"] for row in drawn) == 40
    assert {row["bucket"] for row in drawn} == {"math"}


def test_generations_that_no_round_could_draw_are_named(cli):
    cli.load(study())
    sample(cli, "--ratings", 30)
    work(invite(cli, "R1", "hi"))
    cli.load([row | {"prompt_id": "new", "prompt": "naya"} for row in study(1)])
    told = cli.ok("report", "leaderboard", "--study", "s", "--score", "human").err
    assert "2 generations had no chance of being rated" in told
    assert "Nothing in Tamil is rated" in told
    assert "Tamil" in cli.ok("raters", "list", "--study", "s").err


def test_raters_share_the_work_in_their_own_languages(cli):
    cli.load(study())
    sample(cli, "--ratings", 30, "--twice", 0.5)
    hindi, first, second = invite(cli, "H", "hi"), invite(cli, "A"), invite(cli, "B")
    assert "secret" not in repr(first.state())
    assert first.state() == first.state()

    assert {int(text.split()[-1].split(".")[0]) // 4 % 2 for text in work(hindi)} == {0}
    while work(first, 1) + work(second, 1):
        pass

    drawn = Counter((row["wanted"], row["n_ratings"]) for row in cli.report("sample"))
    assert drawn == {(1, 1): 10, (2, 2): 10}
    assert [(row["n_generations"], row["alpha"]) for row in cli.report("raters")] == [(10, 1)]


def test_skip_undo_drafts_and_late_taps(cli, db):
    cli.load(study())
    sample(cli, "--ratings", 3, "--twice", 0)
    queue = invite(cli, "A")
    first = queue.state().card
    queue.draft(first.code, "refusal", "Ring me on 98450 12345")
    assert (queue.state().card.failure_mode, queue.state().card.note) == (
        "refusal",
        "Ring me on <PHONE>",
    )
    with pytest.raises(VbenchError, match="not a whole score"):
        queue.rate(first.code, 6)

    queue.rate(first.code, 2, "refusal")
    second = queue.state().card
    queue.rate(first.code, 5)
    assert [(r["human_score"], r["human_failure_mode"]) for r in cli.report("ratings")] == [
        (2, "refusal")
    ]

    queue.undo()
    assert (queue.state().card.code, cli.report("ratings")) == (first.code, [])
    assert query(db, "SELECT score FROM rating") == [(2,)]
    queue.skip(first.code)
    assert queue.state().card == second
    assert len(work(queue)) == 2
    queue.bring_back_skipped()
    assert work(queue) == [first.output]


def test_an_item_left_open_goes_to_someone_else(cli, monkeypatch):
    cli.load(study())
    sample(cli, "--ratings", 1)
    away, other = invite(cli, "A"), invite(cli, "B")
    card = away.state().card
    assert other.state().card is None
    monkeypatch.setattr(time, "time", lambda now=time.time() + 3600: now)  # noqa: B008
    assert other.state().card.output == card.output


def test_a_revoked_or_replaced_link_does_nothing(cli, db):
    cli.load(study())
    sample(cli)
    old = invite(cli, "A")
    card = old.state().card
    new = invite(cli, "A")
    assert new.state().card == card
    cli.ok("raters", "revoke", "A", "--study", "s")
    for queue in (old, new):
        with pytest.raises(VbenchError, match="no longer works"):
            queue.rate(card.code, 3)
    token = cli.ok("raters", "add", "A", "--study", "s").out.strip().split("=")[1]
    assert token.encode() not in stored_bytes(db)


def test_withdrawal_reaches_the_sample_and_drafts(cli, db):
    cli.load(study(5))
    sample(cli, "--ratings", 10, "--twice", 0)
    queue = invite(cli, "A")
    work(queue, 9)
    queue.undo()
    queue.draft(queue.state().card.code, None, "zebra")
    assert b"zebra" in stored_bytes(db)
    for person in range(5):
        cli.ok("withdraw", f"person-{person}", "--study", "s")
    assert b"zebra" not in stored_bytes(db)
    assert (queue.state().card, cli.report("sample")) == (None, [])


@pytest.fixture
def sheet(cli, tmp_path):
    cli.load([row | {"output": f"=1+1 {row['output']}\x07"} for row in study()])
    sample(cli, "--ratings", 6, "--twice", 0)
    invite(cli, "A")
    cli.ok("raters", "sheet", "A", "--study", "s", "--out", tmp_path / "a.xlsx", "--count", 4)
    return tmp_path / "a.xlsx"


def fill(path, **cells):
    book = load_workbook(path)
    for place, value in cells.items():
        book["Rate"][place] = value
    book.save(path)
    return path


def test_a_sheet_is_blind_and_comes_back(cli, sheet):
    page = load_workbook(sheet)["Rate"]
    assert "secret" not in repr(list(page.values))
    assert (page.max_row, page["C2"].data_type) == (5, "s")
    other = invite(cli, "B")
    assert len(work(other)) == 2

    fill(sheet, D2=4.0, D3="2", E3="wrong tone", F3="Too stiff", D4=5)
    assert "Added 3 ratings. Left empty" in cli.ok("import", sheet, "--study", "s").out
    assert "Added 0 ratings" in cli.ok("raters", "import", sheet, "--study", "s").out

    own = keyed([row for row in cli.report("ratings") if row["rater"] == "A"], "human_score")
    assert (own[2]["human_failure_mode"], own[2]["rater_note"]) == (
        "register_mismatch",
        "Too stiff",
    )
    assert len(work(other)) == 1


def test_an_old_sheet_does_not_undo_a_correction(cli, sheet, tmp_path):
    def take_back(path):
        told = cli.ok("raters", "import", path, "--study", "s").out
        return told, sorted(row["human_score"] for row in cli.report("ratings"))

    (newer := tmp_path / "newer.xlsx").write_bytes(fill(sheet, D2=4, D3=5).read_bytes())
    take_back(sheet)
    told, scores = take_back(fill(newer, D2=1))
    assert "corrections of an earlier rating: 1" in told and scores == [1, 5]
    told, scores = take_back(sheet)
    assert "later changed or undid them: 1" in told and scores == [1, 5]
    assert take_back(fill(sheet, F2="On second thoughts"))[1] == [4, 5]

    cli.ok("redact", "second", "--study", "s")
    take_back(sheet)
    assert "On <REDACTED> thoughts" in [row["rater_note"] for row in cli.report("ratings")]

    invite(cli, "A").undo()
    assert take_back(sheet)[1] == [5]


@pytest.mark.parametrize(
    "output",
    ["word " * 9000 + "END", "பதில் " * 900 + "END", "line\n" * 70 + "END", "x" * 5000],
    ids=["over a cell's limit", "Tamil", "short lines", "no spaces"],
)
def test_a_long_answer_is_all_on_the_sheet(cli, tmp_path, output):
    cli.load([study(1)[0] | {"output": output}])
    sample(cli, "--ratings", 1, "--twice", 0)
    invite(cli, "A")
    cli.ok("raters", "sheet", "A", "--study", "s", "--out", path := tmp_path / "a.xlsx")
    page = load_workbook(path)["Rate"]
    assert "".join(cell.value for cell in page["C"][1:]) == output
    for cell in page["C"][1:]:
        lines = sum(math.ceil(len(line) / 70) for line in cell.value.splitlines())
        assert 15 * lines <= page.row_dimensions[cell.row].height <= 409

    fill(path, F2="Long", **{f"D{page.max_row}": 3})
    assert cli.ok("raters", "import", path, "--study", "s").out.strip() == "Added 1 rating."
    assert [(r["human_score"], r["rater_note"]) for r in cli.report("ratings")] == [(3, "Long")]
    assert "two different scores" in cli.error("raters", "import", fill(path, D2=1), "--study=s")


@pytest.mark.parametrize("char", ["\uffff", "\ufffe", "\ud800", "\x00"], ids=ascii)
def test_a_character_that_xml_forbids_leaves_the_sheet_readable(char):
    content = write_sheet([SheetItem("r1", f"a{char}b", f"c{char}d")], StudySettings())
    assert list(load_workbook(io.BytesIO(content))["Rate"].values)[1][:3] == ("r1", "a b", "c d")


def test_adding_a_name_in_use_says_what_it_replaced(cli):
    cli.load(study())
    assert cli.ok("raters", "add", "A", "--study", "s", "--language", "hi").err == ""
    again = cli.ok("raters", "add", " A ", "--study", "s", "--language", "ta")
    assert again.out.startswith("http") and again.out.count("\n") == 1
    assert "replaces their old one" in again.err and "were Hindi, and are now Tamil" in again.err
    cli.ok("raters", "revoke", "A", "--study", "s")
    assert "They were revoked" in cli.ok("raters", "add", "A", "--study", "s").err


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"D3": 7}, "row 3: 7 is not a whole score on 1-5 (cell D3)"),
        ({"D3": "good"}, "row 3: Score 'good' is not a number (cell D3)"),
        ({"E3": "boring"}, "row 3: the fault 'boring' is not known (cell E3)"),
        ({"D1": "Marks"}, "no Item code and Score"),
        ({f"A{row}": "other" for row in range(2, 6)}, "not from this study"),
    ],
)
def test_a_bad_sheet_stores_nothing(cli, sheet, db, cells, cause):
    before = dump(db)
    assert cause in cli.error("raters", "import", fill(sheet, D2=3, **cells), "--study", "s")
    assert dump(db) == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["sample", "--share", "qa=70", "--share", "math=40"], "do not fit in 100%"),
        (["sample", "--share", "poems=10%"], "no bucket 'poems'"),
        (["sample", "--share", "qa"], "not BUCKET=SHARE"),
        (["sample", "--budget", 0.1], "nothing to draw"),
        (["sample", "--budget", 4, "--ratings", 4], "not both"),
        (["raters", "add", "A"], "needs the languages"),
        (["raters", "add", "A", "--language", "Hindhi"], "not a language"),
        (["raters", "add", "a@example.org", "--language", "hi"], "cannot name a rater"),
        (["raters", "revoke", "A"], "no rater 'A'"),
    ],
)
def test_bad_orders(cli, command, cause):
    cli.load(study())
    assert cause in cli.error(*command, "--study", "s")


def test_a_withdrawal_leaves_the_others_chances_alone(cli):
    cli.load(study(200))
    sample(cli, "--ratings", 120, "--twice", 0)
    work(invite(cli, "A"))
    for person in range(3):
        cli.ok("withdraw", f"person-{person}", "--study", "s")
    assert {round(row["inclusion_probability"], 9) for row in cli.report("ratings")} == {0.3}


def test_ratings_of_one_bucket_do_not_speak_for_a_model(cli):
    rows = study(200)
    for row in rows[::16]:  # half of one model's cultural prompts
        row.update(human_score=1, inclusion_probability=0.5)
    cli.load(rows)
    assert cli.report("leaderboard")[0]["corrected"] is None
    assert (
        "350 generations had no chance"
        in cli.ok("report", "leaderboard", "--study", "s", "--score", "corrected").err
    )

    sample(cli, "--ratings", 100, "--twice", 0)
    work(invite(cli, "A"))

    board = cli.report("leaderboard")
    assert [row["corrected_low"] < 4 < row["corrected_high"] for row in board] == [True, True]
    chances = {
        (r["model"], r["inclusion_probability"] > 0.5)
        for r in cli.report("ratings")
        if r["human_score"] == 1
    }
    assert chances == {("secret-a", True), ("secret-b", False)}
