"""Invented battles in the layouts of Chatbot Arena, MT-Bench, FastChat and PARIKSHA."""

import json
from collections import Counter

import pandas as pd
from battle_steps import stored_battles
from helpers import query, stored_bytes
from public_layouts import write_pariksha, write_pariksha_battles


def chat(model, turns=2):
    said = (("user", "Sawal {1}"), ("assistant", "{0} says {1}"))
    return [
        {"content": text.format(model, at + 1), "role": role}
        for at in range(turns)
        for role, text in said
    ]


def vote(question, first, second, winner, judge, turn, **more):
    return {
        "question_id": question, "model_a": first, "model_b": second, "winner": winner,
        "judge": judge, "conversation_a": chat(first), "conversation_b": chat(second), "turn": turn,
    } | more  # fmt: skip


def write(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return path


def test_arenas_conversations_are_peoples_votes_however_they_are_saved(cli, db, tmp_path):
    logged = {"anony": True, "language": "English", "tstamp": 1.5}
    rows = [
        vote("c1", "kiwi", "plum", "tie (bothbad)", "arena_user_7", 2, **logged),
        vote("c2", "plum", "fig", "model_b", "arena_user_10.1.2.3", 2, **logged | {"anony": False}),
    ]
    pd.DataFrame(rows).to_parquet(tmp_path / "arena.parquet")
    pd.read_parquet(tmp_path / "arena.parquet").to_csv(tmp_path / "arena.csv", index=False)
    first = cli.ok("import", tmp_path / "arena.parquet", "--study", "s")
    assert "1 battle showed the models' names" in first.err
    assert "2 duplicate rows" in cli.ok("import", tmp_path / "arena.csv", "--study", "s").out
    tie, win = stored_battles()
    assert tie[:7] == (
        "Sawal 2",
        "kiwi",
        "kiwi says 2",
        "plum",
        "plum says 2",
        "arena_user_7",
        "tie",
    )
    assert win.winner == "b" and b"10.1.2.3" not in stored_bytes(db)
    assert [(one["prompt_id"], one["language"]) for one in cli.report("prompts")] == [
        ("c1", "en"),
        ("c2", "en"),
    ]
    own = (
        "SELECT coalesce(g.history, p.history) FROM generation g JOIN prompt p ON p.id = prompt_id"
    )
    earlier = [json.loads(one)[1]["content"] for (one,) in query(db, f"{own} ORDER BY g.id")]
    assert earlier == ["kiwi says 1", "plum says 1", "plum says 1", "fig says 1"]


def test_battles_with_no_prompt_are_each_their_own(cli):
    bare = {"model_a": "kiwi", "model_b": "plum", "winner": "model_a"}
    timed = [bare | {"tstamp": at} for at in range(3)]
    assert "each counts as a prompt of its own" in cli.load(timed[:2]).err
    assert "1 preference" in cli.load(timed).out  # the log has grown
    untimed = [bare | {"rater": "r"}, bare | {"language": "ta"}, bare | {"winner": "tie"}]
    assert "3 preferences" in cli.load(untimed).out
    assert "3 duplicate rows" in cli.load(untimed[::-1]).out
    assert "2 preferences" in cli.load(untimed[1:]).out  # another batch
    assert len({one.prompt for one in stored_battles()}) == 8


def test_kaggles_lists_of_turns_and_columns_of_winners(cli):
    def row(number, answers, *marks):
        texts = {"prompt": ["Hi", "More"], "response_a": ["Ho", "Yes"], "response_b": answers}
        names = ("winner_model_a", "winner_model_b", "winner_tie")
        cells = {name: json.dumps(one) for name, one in texts.items()}
        return (
            {"id": number, "model_a": "kiwi", "model_b": "plum"}
            | cells
            | dict(zip(names, marks, strict=True))
        )

    rows = [row(1, ["Ha", "No"], 0, 1, 0), row(2, [None, None], 1, 0, 0), row(3, ["", ""], 1, 0, 1)]
    assert "row 4: its winner is not known" in cli.load(rows, "--skip-bad-rows").err
    assert [(one.prompt, one.output_a, one.output_b, one.winner) for one in stored_battles()] == [
        ("More", "Yes", "", "a"),
        ("More", "Yes", "No", "b"),
    ]


def test_mt_benchs_people_and_judges_meet_on_each_turn(cli, db, tmp_path):
    people = [
        vote(81, "kiwi", "plum", "model_b", "expert_0", 1),
        vote(81, "kiwi", "plum", "model_a", "expert_0", 1),
        vote(81, "kiwi", "plum", "tie", "author_2", 2),
    ]
    both_orders = [vote(81, "kiwi", "plum", "tie (inconsistent)", "gpt4_pair", 2)]
    games = {"question_id": 81, "model_1": "kiwi", "model_2": "plum", "turn": 2}
    games |= {"judge": ["owl", "pair-math-v1-multi-turn"], "g2_judgment": "[[B]]"}
    paths = [
        write(
            tmp_path / "owl_pair.jsonl", [games | {"g1_winner": "model_1", "g2_winner": "model_1"}]
        ),
        write(tmp_path / "human.jsonl", people),
        write(tmp_path / "gpt4_pair.jsonl", both_orders),
    ]
    result = cli.ok("import", *paths, "--study", "s")
    assert "2 prompts, 4 generations and 5 preferences" in result.out
    assert "says nothing of position bias" in result.err
    assert "left out 1 vote that the same person cast again" in result.err
    assert [(one.output_a, one.who, one.winner, one.reasoning) for one in stored_battles()] == [
        ("kiwi says 1", "expert_0", "a", None),
        ("kiwi says 2", "author_2", "tie", None),
        ("kiwi says 2", "gpt4_pair@both-orders", "tie", None),
        ("kiwi says 2", "owl@pair-v2", "a", None),
        ("plum says 2", "owl@pair-v2", "b", "[[B]]"),
    ]
    follows = query(db, "SELECT key, follows FROM prompt ORDER BY key")
    assert follows == [("81-turn1", None), ("81-turn2", "81-turn1")]


def test_pariksha_battles_join_a_study_that_has_its_scores(cli, db, tmp_path):
    folder = tmp_path / "checkout"
    write_pariksha(folder)
    cli.ok("import", folder, "--study", "s")
    battles = write_pariksha_battles(folder)
    write_pariksha_battles(folder, "tamil", seed=1)
    (folder / "pairings/round1/llm_eval/tamil_pairings.json").write_text("version https://git-lfs")
    result = cli.ok("import", folder, "--study", "s")
    assert "0 generations and 72 preferences" in result.out
    assert "Left out 72 pairwise outcomes" in result.err
    assert query(db, "SELECT count(*) FROM source") == [(1,)]  # so no corrected rating is undone
    stored = stored_battles()
    assert Counter((one.model_a, one.model_b, one.who, one.winner) for one in stored) == Counter(
        (first, second, who, winner)
        for first, second, *winners in battles
        for who, winner in zip(("gpt-4@pariksha", "0", "1", "2"), winners, strict=True)
    )
    assert {one.reasoning for one in stored} == {None, "ਵਧੀਆ", "It is clearer."}
