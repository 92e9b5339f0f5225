import csv
import io
import json
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from helpers import ROOT, dump, keyed, query
from hypothesis import given
from hypothesis import strategies as st

from vbench.domain.errors import InputError, Origin
from vbench.formats.table.cells import RowCells
from vbench.formats.table.reading import read_table
from vbench.formats.table.roles import IDENTITIES, OF_A_BATTLE, ROLES

pytestmark = pytest.mark.commands_on_both_stores

HEADER = ["prompt_id", "prompt", "language", "model", "output", "cost_usd", "judge", "judge_score"]
ROWS = [
    ["007", "ਪੰਜਾਬ ਦੀ ਰਾਜਧਾਨੀ?", "pa", "m", "NA", 0.25, "j", 4],
    ["b", 'Say "hi"; then, stop', "en", "m", " two\nlines ", 0.5, "j", 2.5],
    ["c", "Bond ka number?", "hi", "m", "007", 1, "j", 5],
    ["d", "Kuch bolo", "hi", "m", "", 2, "j", 1],
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
GENERATION = {"prompt_id": "p", "prompt": "Hi", "model": "m", "output": "Hello"}
SCORED = {"prompt_id": "p", "model": "m"}

SAVERS = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "indexed.csv": FRAME.to_csv,
    "excel.csv": lambda path: FRAME.to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "german.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=","),
    "unicode.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "titled.csv": lambda path: path.write_text(
        "My results\n\n" + FRAME.to_csv(index=False) + ",,\n", "utf-8"
    ),
    "synonyms.csv": lambda path: FRAME.rename(
        columns={"prompt": " Question", "output": "RESPONSE", "judge_score": "Judge Score"}
    ).to_csv(path, index=False),
    "table.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "table.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2),
    "table.json": lambda path: FRAME.to_json(path, orient="records"),
    "table.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "table.parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_form_of_a_table_reads_the_same(cli, tmp_path, name):
    SAVERS[name](tmp_path / name)
    cli.ok("import", tmp_path / name, "--study", "s")
    assert [[row[column] for column in HEADER] for row in cli.report("generations")] == ROWS


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), min_size=1
    ),
    st.sampled_from(",;\t"),
)
def test_any_output_survives_a_csv_file(outputs, delimiter):
    stream = io.StringIO()
    rows = [["prompt_id", "model", "output"], *([i, "m", text] for i, text in enumerate(outputs))]
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    source = read_table(stream.getvalue().encode(), "a.csv", {})
    assert [entry.generation.output for entry in source.entries] == outputs


@given(
    st.binary() | st.text('prompt,model"\n{}[]:1').map(str.encode), st.sampled_from(list(SAVERS))
)
def test_any_bytes_are_read_or_refused_by_name(content, name):
    try:
        entries = list(read_table(content, name, {}).entries)
    except InputError as error:
        entries = [error]
    assert all(entry.origin.file.startswith(name) for entry in entries)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("4,667", {"small": True}, 4.667),
        ("0,125", {}, 0.125),
        ("1,234", {"whole": True}, 1234),
        ("12,50,000", {}, 1250000),
        ("1.234,5", {}, 1234.5),
        ("1 234", {}, 1234),
        ("४", {}, 4),
        ("1e-5", {}, 0.00001),
        ("N/A", {}, None),
    ],
)
def test_numbers_as_people_write_them(text, kind, value):
    assert RowCells(Origin("f"), {"x": text}).number("x", **kind) == value


@pytest.mark.parametrize("value", ["1,234", "inf", "1e999", "4/5", "1_0", True, [4]])
def test_what_is_not_clearly_a_number_is_refused(value):
    with pytest.raises(InputError):
        RowCells(Origin("f"), {"x": value}).number("x")


def test_labels_are_computed_and_spelt_one_way(cli):
    rows = [
        {"prompt": "Karnataka rajdhani enu?", "language": "Kannada", "state": "TN"},
        {"prompt": "நான் office போறேன்", "state": "tamilnadu", "bucket": "Culture"},
        {"prompt": "What is this?", "language": "en", "state": "Atlantis"},
        {"prompt": "2 + 2?", "state": "ATLANTIS", "bucket": "sums"},
        {"prompt": "Given wins", "band": "Romanized"},
    ]
    cli.load([row | {"prompt_id": i, "model": "m", "output": "x"} for i, row in enumerate(rows)])

    found = [(r["band"], r["script"], r["state"], r["bucket"]) for r in cli.report("generations")]

    assert found == [
        ("romanised", "Latin", "Tamil Nadu", None),
        ("heavy", "Tamil", "Tamil Nadu", "cultural"),
        ("english", "Latin", "Atlantis", None),
        (None, None, "Atlantis", "sums"),
        ("romanised", "Latin", None, None),
    ]
    assert cli.report("leaderboard", "--by", "band")[-1]["slice"] == "unknown"


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_groups_attach_across_imports_in_any_order(cli, order):
    groups = [
        {"prompt_id": "p", "prompt": "kya haal", "language": "hi"},
        SCORED | {"output": "theek"},
        SCORED | {"judge": "j", "judge_prompt": "a", "judge_score": 3},
        SCORED | {"rater": "r", "human_score": 5},
    ]
    for index in order:
        cli.load([groups[index]])
    [row] = cli.report("generations")
    assert (row["band"], row["output"], row["judge_score"], row["human_mean"]) == (
        "romanised",
        "theek",
        3,
        5,
    )


def test_scores_find_their_generation_whatever_the_order_of_files(cli):
    scores = cli.file([SCORED | {"judge_score": 3}], "a.csv")
    outputs = cli.file([GENERATION | {"sample": 1, "temperature": 0.7}], "b.csv")
    cli.ok("import", scores, outputs, "--study", "s")
    assert [(row["sample"], row["judge_score"]) for row in cli.report("generations")] == [(1, 3)]


def test_a_blank_output_beside_a_score_does_not_hide_the_real_one(cli):
    cli.load([SCORED | {"judge_score": 3}, GENERATION, SCORED | {"human_score": 2}])
    assert [row["output"] for row in cli.report("generations")] == ["Hello"]


def test_importing_twice_changes_nothing(cli, db):
    rows = [
        {"prompt": "Hi", "model": "m", "output": "x", "human_score": score} for score in (4, 4, 5)
    ]
    assert "3 ratings" in cli.load(rows).out
    before = dump(db)
    assert "3 duplicate rows held nothing new" in cli.load(rows).out
    assert dump(db) == before


def test_a_rating_repeated_beside_each_judge_is_one_rating(cli):
    rows = [GENERATION | {"judge": judge, "judge_score": 3, "human_score": 4} for judge in "ab"]
    assert "2 verdicts and 1 rating" in cli.load(rows).out


def test_a_new_rating_supersedes_and_an_old_file_does_not_undo_it(cli, db):
    for score in (2, 5, 2):
        cli.load([GENERATION | {"rater": "r", "human_score": score}])
    assert cli.report("generations")[0]["human_mean"] == 5
    assert query(db, "SELECT score FROM rating") == [(2,), (5,)]


def test_the_same_words_from_two_people_are_two_prompts(cli):
    rows = [{"prompt": "Hi", "participant": who, "model": "m", "output": who} for who in "ab"]
    assert "2 prompts" in cli.load(rows).out
    assert "0 prompts" in cli.load(rows).out


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (SCORED | {"judge_score": 7}, "score 7 is outside the scale 1-5"),
        (SCORED | {"human_score": "good"}, "human_score 'good' is not a number"),
        (SCORED | {"human_score": 4, "inclusion_probability": 0}, "not a probability"),
        (SCORED | {"judge_score": 4, "failure_mode": "so " * 30}, "is longer than a name"),
        (SCORED | {"cost_usd": -1}, "below 0"),
        (SCORED | {"sample": 1.5}, "not a count"),
        (SCORED | {"output": "Bye"}, "already has a different output"),
        ({"prompt_id": "p", "prompt": "Other"}, "already has the text 'Hi'"),
        ({"prompt_id": "new", "output": "x"}, "no model"),
        ({"prompt_id": "new", "model": "m", "judge_score": 0}, "outside the scale"),
        ({"model": "m", "output": "x"}, "neither a prompt nor a prompt_id"),
    ],
)
def test_a_bad_row_stops_the_import_or_is_skipped_whole(cli, db, bad, cause):
    cli.load([GENERATION], study="other")
    before, file = dump(db), cli.file([GENERATION, bad])

    message = cli.error("import", file, "--study", "s")
    assert "rows.csv, row 3: " in message
    assert cause in message
    assert dump(db) == before

    result = cli.ok("import", file, "--study", "s", "--skip-bad-rows")
    assert cause in result.err
    assert "Added 1 prompt, 1 generation, 0 verdicts and 0 ratings" in result.out


def test_a_score_that_could_mean_two_samples_is_refused(cli):
    cli.load([GENERATION | {"sample": sample} for sample in (0, 1)])
    file = cli.file([SCORED | {"judge_score": 3}])
    assert "2 generations that this row could mean" in cli.error("import", file, "--study", "s")


def test_a_verdict_is_never_overwritten(cli):
    cli.load([GENERATION | {"judge_score": 3}])
    file = cli.file([GENERATION | {"judge_score": 4}])
    assert "already gave this generation 3" in cli.error("import", file, "--study", "s")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"prompt,model\n", "no rows"),
        ("a.csv", b"x,y\n1,2\n", "no prompt or prompt_id column (found: 'x', 'y')"),
        ("a.csv", b"model,output\nm,x\n", "no prompt or prompt_id column"),
        ("a.csv", b"prompt,reply,response\na,b,c\n", "both mean output"),
        ("a.csv", b'prompt,model\n"open,m\nnext,m\n', "row 2: a quoted cell is not closed"),
        ("a.csv", b"prompt,model\none, two,m\n", "row 2: it has 3 cells"),
        ("a.csv", "prompt\nनमस्ते".encode()[:-1], "not valid UTF-8"),
        ("a.json", b'[{"prompt": "a"}', "not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.jsonl", b'{"prompt": "a"}\n{oops\n', "row 2: it is not valid JSON"),
        ("a.jsonl", b'{"prompt": "\\ud800"}', "broken character"),
        ("a.xlsx", b"PK not really", "not a readable Excel workbook"),
        ("a.parquet", b"PAR1", "not a readable Parquet"),
        ("a.zip", b"PK", "not a readable zip"),
        ("a.pdf", b"%PDF", "does not read this kind of file"),
        ("gone.csv", None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gets_one_line_and_changes_nothing(cli, db, tmp_path, name, content, cause):
    good = cli.file([GENERATION])
    cli.ok("import", good, "--study", "other")
    before = dump(db)
    if content is not None:
        (tmp_path / name).write_bytes(content)

    result = cli("import", good, tmp_path / name, "--study", "s")

    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert name in result.err
    assert cause in result.err
    assert dump(db) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--study", "s", "--scale", "0-5"], "has the scale 1-5, not 0-5"),
        (["--study", "new", "--scale", "5-1"], "not a scale"),
        (["--study", "new", "--scale", "0-2"], "pass mark 4 does not fit"),
        (["--study", "new", "--locale", "xx"], "no locale 'xx'"),
    ],
)
def test_settings_that_do_not_fit_are_refused(cli, flags, cause):
    cli.load([GENERATION])
    assert cause in cli.error("import", cli.file([GENERATION]), *flags)


def test_simulated_and_real_data_never_share_a_study(cli):
    example = ROOT / "data" / "example.csv"
    assert "simulated study" in cli.ok("import", example, "--study", "sim").out
    assert "is simulated" in cli.error("import", cli.file([GENERATION]), "--study", "sim")
    cli.load([GENERATION])
    assert "holds simulated data" in cli.error("import", example, "--study", "s")


def invented_checkout():
    def per_model(value):
        asked = {
            "prompt_id": "p",
            "prompt": "வணக்கம்?",
            "language": "tamil",
            "prompt_type": "culture",
        }
        return json.dumps([asked | {"org/m": value}])

    marks = {"linguistic_acceptability": 2, "task_quality": 1, "hallucinations": 1}
    return {
        "outputs/round1/formatted/output_tamil.json": per_model({"response": ""}),
        "karya_eval/round1/individual/hindi_ratings.tsv": (
            "model\tprompt_id\tworker_id\tling_rating\ttask_rating\thallucination_rating\n"
            "org/m\tp\t1\t2\t2\tFalse\n"
        ),
    } | {
        f"gpt_eval/outputs/round1/individual/{part}/individual_tamil.json": per_model(
            {"score": mark, "justification": "Because."}
        )
        for part, mark in marks.items()
    }


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"PARIKSHA-main/{name}", text)
    return path


def test_a_zipped_pariksha_checkout(cli, tmp_path):
    cli.ok("import", zipped(tmp_path / "p.zip", invented_checkout()), "--study", "s")

    row = keyed(cli.report("generations"), "model")["org/m"]

    assert (row["language"], row["bucket"], row["output"]) == ("ta", "cultural", "")
    assert (row["judge_score"], row["failure_mode"], row["human_mean"]) == (3, "hallucination", 5)


def test_a_verdict_with_a_missing_part_is_not_given_a_lower_score(cli, tmp_path):
    files = {name: text for name, text in invented_checkout().items() if "task_quality" not in name}
    message = cli.error("import", zipped(tmp_path / "p.zip", files), "--study", "s")
    assert "lacks its task_quality part" in message


@given(st.from_regex(r"[0-9]{1,5}(\.[0-9]{1,4})?", fullmatch=True), st.booleans(), st.booleans())
def test_a_bare_number_reads_as_it_does_with_a_space(text, small, whole):
    bare, spaced = (RowCells(Origin("f"), {"x": cell}) for cell in (text, f" {text}"))
    assert bare.number("x", small=small, whole=whole) == spaced.number(
        "x", small=small, whole=whole
    )


def entries_of(rows):
    source = read_table("\n".join(map(json.dumps, rows)).encode(), "a.jsonl", {})
    return [
        one.cause if isinstance(one, InputError) else replace(one, origin=None)
        for one in source.entries
    ]


@pytest.mark.parametrize("cells", [("0.5", "1"), (1, True), (1, [1])])
def test_a_row_is_not_taken_for_one_that_differs_in_a_single_cell(cells):
    full = GENERATION | {"judge_score": 4, "human_score": 4, "cost_usd": 3}
    for role in set(ROLES) - {
        *IDENTITIES,
        *OF_A_BATTLE,
        "consent",
        "opt_out",
        "simulated",
        "messages",
    }:
        rows = [full | {role: cell} for cell in cells]
        together = entries_of(rows)
        assert together == [entries_of([row])[0] for row in rows], role
        if cells == ("0.5", "1") and role != "age_band":  # both are under 18
            assert together[0] != together[1], role


def test_a_file_longer_than_every_batch(cli, db, monkeypatch):
    for name in (
        "formats.table.grids._TEXTS_SHARED",
        "formats.table.cells._REMEMBERED",
        "pipeline.intake.importing._ENTRIES_AHEAD",
        "store.transfer.import_buffer._ROWS_AT_ONCE",
    ):
        monkeypatch.setattr(f"vbench.{name}", 7)
    monkeypatch.setattr("vbench.store.backends.bulk_insert._PARAMETERS", 20)
    rows = [
        {"prompt_id": f"p{at % 10}", "model": f"m{at // 10}", "judge_score": 1 + at % 3}
        for at in range(40)
    ]
    cli.load(rows[::2])
    said = cli.load([row | {"output": f"जवाब {at}"} for at, row in enumerate(rows)]).out
    assert "20 generations, 20 verdicts" in said and "20 rows filled in" in said
    stored = query(
        db,
        "SELECT output, prompt.key, model, score FROM verdict "
        "JOIN generation ON generation.id = generation_id "
        "JOIN prompt ON prompt.id = prompt_id JOIN config ON config.id = config_id",
    )
    assert sorted(stored) == sorted((f"जवाब {at}", *row.values()) for at, row in enumerate(rows))


def test_generations_without_output_are_counted_in_prompts_that_the_file_leaves_alone(cli):
    cli.load([{"prompt_id": key, "model": "m", "judge_score": 4} for key in "abc"])
    assert "2 generations with no output" in cli.load([GENERATION | {"prompt_id": "a"}]).err


def test_a_studys_own_report_of_ratings_adds_nothing(cli, db, tmp_path):
    rows = [GENERATION | {"prompt_id": f"p{at}", "language": "en"} for at in range(20)]
    stated = rows[0] | {"rater": "A", "human_score": 4, "inclusion_probability": 0.1}
    cli.load([stated, *rows[1:]])
    cli.ok("sample", "--study", "s", "--ratings", 10, "--twice", 0)
    drawn = {row["prompt_id"] for row in cli.report("sample")}
    cli.load([row | {"rater": "B", "human_score": 2} for row in rows if row["prompt_id"] in drawn])
    before = cli.report("ratings")
    assert len(before) == 11 and all(row["inclusion_probability"] > 0.1 for row in before)

    report = tmp_path / "ratings.csv"
    report.write_text(cli.ok("report", "ratings", "--study", "s", "--format", "csv").out, "utf-8")
    assert "11 duplicate rows" in cli.ok("import", report, "--study", "s").out
    assert cli.report("ratings") == before
    assert "1 rating replaced" in cli.load([stated | {"inclusion_probability": 0.2}]).out
