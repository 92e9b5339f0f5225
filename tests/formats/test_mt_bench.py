"""Invented questions in the layout of FastChat's MT-Bench folder."""

import json
import re
import shutil

import pytest
from helpers import keyed, query

from vbench.domain.records import Turn
from vbench.formats.readers import ReadOptions, open_sources, unpack_paths

QUESTIONS = [
    {"question_id": 1, "category": "writing", "turns": ["Write a doha.", "Now in English."]},
    {"question_id": 2, "category": "math", "turns": ["2 lakh / 4?", "And / 5?"],
     "reference": ["50,000", ""]},
    {"question_id": 3, "category": "math", "turns": ["7 x 8?", "Twice that?"],
     "reference": ["56", "112"]},
]  # fmt: skip


def answer(question, *turns, model="org/kiwi-v2"):
    return {"question_id": question, "model_id": model, "choices": [{"index": 0, "turns": turns}]}


def judgment(question, turn, score, model="kiwi"):
    wording = "single" + ("-math" if question > 1 else "") + "-v1"
    judge = ["owl", f"{wording}-multi-turn" if turn > 1 else wording]
    given = {"question_id": question, "model": model, "judge": judge, "turn": turn}
    return given | {"score": score, "judgment": f"Rating: [[{score}]]"}


def write_bench(folder, **changed):
    scores = {(1, 1): 9, (1, 2): 8.5, (2, 1): 10, (2, 2): 2, (3, 1): 2, (3, 2): -1}
    files = {
        "question": QUESTIONS,
        "model_answer/kiwi": [answer(n, f"kiwi's first {n}", f"second {n}") for n in (1, 2, 3)],
        "model_answer/plum": [answer(1, "plum's doha", "$ERROR$", model="plum")],
        "reference_answer/owl": [answer(3, "It is 56.", "It is 112.", model="owl")],
        "model_judgment/owl_single": [judgment(*key, score) for key, score in scores.items()],
    }
    for name, rows in (files | changed).items():
        path = folder / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder


def opened(folder):
    (source,) = open_sources(unpack_paths([folder]), ReadOptions())
    return source


def test_a_folder_imports_whole_and_gives_the_means_by_turn(cli, tmp_path):
    bench = write_bench(tmp_path / "checkout" / "data" / "mt_bench")
    told = cli.ok("import", bench, "--study", "s")
    assert "6 prompts, 7 generations, 5 verdicts" in told.out
    assert "1 of the calls failed" in told.err and "1 of the judgments gave no score" in told.err
    board = keyed(cli.report("leaderboard", "--by", "turn"), "slice", "model")
    assert (board["1", "kiwi"]["score"], board["2", "kiwi"]["score"]) == (7, 5.25)
    assert board["1", "kiwi"]["accuracy"] == pytest.approx(2 / 3)  # a 2 of 10 is no pass
    assert "clustered-by-conversation" in board["1", "kiwi"]["signature"]
    zipped = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "checkout")
    assert "Added 0 prompts to" in cli.ok("import", zipped, "--study", "s").out


def test_a_second_turn_has_that_models_own_history_and_its_reference(tmp_path):
    entries = opened(write_bench(tmp_path)).entries
    prompts = {one.prompt.key: one.prompt for one in entries if one.prompt.text}
    assert prompts["3-turn2"].follows == "3-turn1"
    assert [(one.reference, one.rubric) for one in prompts.values()][2:] == [
        ("50,000", None),
        (None, None),
        ("It is 56.", "Expected: 56"),
        ("It is 112.", "Expected: 112"),
    ]
    second = next(one for one in entries if one.generation and one.generation.output == "second 3")
    assert second.generation.history == (
        Turn("user", "7 x 8?"),
        Turn("assistant", "kiwi's first 3"),
    )


def test_the_list_of_generations_carries_the_conversations(cli, db, tmp_path):
    plum = {"model_answer/plum": [answer(1, "plum's doha", "In English")]}
    cli.ok("import", write_bench(tmp_path / "bench", **plum), "--study", "s")
    turns = (
        "SELECT key, follows, prompt.history, generation.history FROM generation "
        "JOIN prompt ON prompt.id = prompt_id ORDER BY key, generation.history"
    )
    before, listed = query(db, turns), tmp_path / "generations.csv"
    listed.write_text(cli.ok("report", "generations", "--study", "s", "--format", "csv").out)
    older = tmp_path / "older.csv"
    older.write_text(listed.read_text().replace(",follows,", ",unread,"))

    cli.ok("import", listed, older, "--study", "s")
    assert query(db, turns) == before
    cli.ok("delete", "--study", "s")
    cli.ok("import", listed, "--study", "s", "--scale", "1-10", "--public")
    assert query(db, turns) == before


def test_a_column_that_only_happens_to_be_called_follows_is_not_read(cli):
    assert "not read: 'follows'" in cli.load([{"prompt": "Hi", "follows": "yes"}]).err


def test_what_is_left_behind_is_told(tmp_path):
    judged = [judgment(1, 1, 3), judgment(1, 1, 4, "org/kiwi-v2"), judgment(1, 2, 1, "plum")]
    pair = {
        "question_id": 1,
        "model_1": "kiwi",
        "model_2": "plum",
        "g1_winner": "error",
        "judge": ["owl", "pair-v2"],
    }
    files = {"model_judgment/owl_single": judged, "model_judgment/owl_pair": [pair]}
    write_bench(tmp_path / "mt_bench", **files)
    shutil.copytree(tmp_path / "mt_bench", tmp_path / "other", ignore=lambda *_: ["model_answer"])
    source = opened(tmp_path)
    kept = [(e.generation.model, v.score) for e in source.entries for v in e.verdicts]
    assert kept == [("kiwi", 4)]
    notes = " ".join(source.warnings)
    assert "were made again" in notes and "gave no winner" in notes and "other/" in notes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"model_answer/kiwi": [answer(9, "a", "b")]}, "kiwi.jsonl, row 1: question.jsonl has no"),
        ({"model_judgment/owl_single": [judgment(1, 1, 85)]}, "row 1: .*85"),
        ({"question": [{"question_id": 1}]}, "it has no 'turns'"),
    ],
)
def test_a_bad_file_is_named(cli, tmp_path, files, cause):
    result = cli("import", write_bench(tmp_path / "bench", **files), "--study", "s")
    assert result.code and re.search(cause, result.err), result.err
