"""Preferences from the long table, and all that must then reach them."""

import json
from itertools import permutations

import pandas as pd
import pytest
from battle_steps import stored_battles
from helpers import dump, query, stored_bytes
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import completion

import vbench
from vbench.analysis.data import load_study
from vbench.domain.errors import InputError
from vbench.formats.table.reading import read_table
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.store.database import Store


def battle(winner="a", first="kiwi", second="plum", **more):
    return {"prompt_id": "p", "model_a": first, "model_b": second, "winner": winner} | more


def said(winner="a", a="one", b="two", **more):
    return battle(winner, prompt="sawal", output_a=a, output_b=b) | more


def entries(rows):
    return list(read_table(json.dumps(rows).encode(), "t.json", {}).entries)


def generations(study="s"):
    columns = ["model", "sample", "output"]
    return sorted(vbench.open_study(study).report("generations")[columns].to_numpy().tolist())


@pytest.mark.parametrize(
    ("winner", "spellings"),
    [
        ("a", ["A", "model_a", "Model A", "left", "first", "[[A]]", "A>>B", "B<A", "kiwi"]),
        ("b", ["b", "model_b", "Response B", "right", "model_2", "[[B>A]]", "plum"]),
        ("tie", ["Tie", "tie (bothbad)", "both_bad", "tie (inconsistent)", "draw", "A=B"]),
    ],
)
def test_the_usual_spellings_of_a_winner(winner, spellings):
    assert {one.preference.winner for one in entries(list(map(battle, spellings)))} == {winner}


def test_a_winner_is_a_side_unless_the_table_names_models():
    sides = [battle("A", "B", "A"), battle("B", "A", "C")]
    names = [battle("A", "B", "A"), battle("C", "A", "C")]
    assert [one.preference.winner for one in entries(sides)] == ["a", "b"]
    assert [one.preference.winner for one in entries(names)] == ["b", "b"]


_CELLS = st.none() | st.integers(0, 2) | st.sampled_from(["", "a", "x", '["x"]', ["x", 1], {}, []])
_HEADINGS = "prompt turn judge rater output_a conversation_a conversation_b winner_tie model_b"


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from([*_HEADINGS.split(), "winner", "sample_a"]), _CELLS))
def test_any_row_is_read_or_refused_by_its_number(cells):
    [one] = entries([{"question_id": 1, "model_a": "x", "model_b": "y", "winner": "a"} | cells])
    assert one.origin.row == 1 and (isinstance(one, InputError) or one.opponent)


def test_a_winner_column_means_nothing_without_two_models(cli):
    result = cli.load([{"prompt": "Hi", "model": "m", "output": "Ho", "winner": "yes"}])
    assert "not read: 'winner'" in result.err and "1 generation" in result.out


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (battle(second="kiwi"), "'kiwi' is in a battle against itself"),
        (battle("1"), "the winner '1' is not known"),
        (battle(second=""), "it is a battle with no model_b"),
        (battle("b", judge="j"), "j with prompt unknown already gave this battle the winner a"),
        (battle(judge="j", rater="r"), "it names both a judge and a rater"),
    ],
)
def test_a_bad_battle_is_named_and_nothing_is_stored(cli, db, bad, cause):
    error = cli.error("import", cli.file([battle(judge="j"), bad]), "--study", "s")
    assert f"rows.csv, row 3: {cause}" in error
    assert query(db, "SELECT count(*) FROM generation") == [(0,)]


@pytest.mark.both_stores
def test_files_give_the_same_study_in_any_order_and_twice(cli, db):
    scored = {"prompt_id": "p", "temperature": 0.7, "judge": "j", "judge_score": 9}
    files = [
        [scored | {"model": "kiwi", "output": "one"}, scored | {"model": "plum", "output": "two"}],
        [said(a="other", judge="j"), said("b", judge="j", reasoning="Clearer")],
        [said(), said(), said("tie", rater="r", inclusion_probability=0.5, rater_note="Same")],
    ]
    paths = [cli.file(rows, f"{at}.csv") for at, rows in enumerate(files)]
    found = []
    for at, order in enumerate(list(permutations(paths))[::2]):
        for path in order:
            cli.ok("import", path, "--study", at, *(["--scale", "1-10"] * (path == paths[0])))
        found.append((stored_battles(str(at)), generations(str(at))))
    assert found[0] == found[1] == found[2]
    battles, outputs = found[0]
    assert [(one.output_a, one.who, one.winner, one.reasoning, one.chance) for one in battles] == [
        ("one", "j@unknown", "b", "Clearer", None),
        ("one", "r", "tie", "Same", 0.5),
        ("one", None, "a", None, None),
        ("one", None, "a", None, None),
        ("other", "j@unknown", "a", None, None),
    ]
    assert outputs == [["kiwi", 0, "one"], ["kiwi", 1, "other"], ["plum", 0, "two"]]
    before = dump(db)
    assert "7 duplicate rows" in cli.ok("import", *paths, "--study", 2).out
    assert dump(db) == before


def test_a_battle_with_no_text_means_the_outputs_that_the_study_has(cli):
    cli.load([battle(judge="j"), said(a=""), said(a="caf\u00e9"), said(a="cafe\u0301 ")])
    assert {(one.output_a, one.output_b) for one in stored_battles()} == {("caf\u00e9", "two")}
    assert "already gave" in cli.error(
        "import", cli.file([battle("tie", judge="j")]), "--study", "s"
    )


def test_a_file_is_not_taken_again_when_another_sample_has_become_the_first(cli):
    rows = [said(judge="j"), battle()]
    cli.load(rows)
    assert (
        "1 output differed" in cli.load([{"prompt_id": "p", "model": "kiwi", "output": "new"}]).err
    )
    cli.load(rows)
    assert [one.output_a for one in stored_battles()] == ["one", "one"]


def test_models_that_are_spelt_almost_alike_are_pointed_out(cli):
    assert "'KIWI', 'kiwi' are spelt" in cli.load([battle(), battle(first="KIWI")]).err


def test_a_raters_later_file_corrects_their_vote_and_the_old_file_does_not_undo_it(cli):
    cli.load([battle("a", rater="r")])
    assert "1 vote replaced an earlier one" in cli.load([battle("b", rater="r")]).out
    cli.load([battle("a", rater="r")])
    assert [one.winner for one in stored_battles()] == ["b"]
    assert cli.ok("studies").out.splitlines()[-1].split()[6] == "1"


def test_a_data_frame_with_its_own_headings_a_conversation_and_a_criterion(cli):
    chat = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    frame = pd.DataFrame({"messages": [chat], "new": "kiwi", "pick": "left", "app": "sms"})
    columns = {"new": "model_a", "pick": "winner", "app": "slice"}
    constants = {"model_b": "plum", "judge": "j", "criterion": "Tone"}
    with pytest.warns(UserWarning, match="no text for its outputs"):
        result = vbench.create_study("s").add(frame, columns=columns, set=constants)
    assert (result.generations, result.preferences) == (2, 1)
    assert "1 prompt, 2 generations and 1 preference" in result.summary
    [one] = stored_battles()
    assert (one.prompt, one.model_b, one.who, one.criterion) == (
        "user",
        "plum",
        "j@unknown",
        "tone",
    )
    assert cli.report("prompts")[0]["app"] == "sms"
    assert load_study(Store(), "s").criterion.name == "tone"
    assert "used by 1 preference" in cli.error("set", "--study", "s", "--remove-criterion", "tone")


def test_text_is_scrubbed_and_an_output_does_not_depend_on_its_opponent(cli, db):
    reply = "Ask Zorawar."
    rows = [
        said(a="My name is Zorawar.", b=reply, judge="j", reasoning="Zorawar is polite"),
        said(a="one", b=reply, rater="asha@example.org", rater_note="Call 9845012345"),
    ]
    assert "Found 2 preferences" in cli.ok("inspect", cli.file(rows)).err
    assert "3 generations" in cli.load(rows).out
    assert [one.reasoning for one in stored_battles()] == ["<NAME> is polite", "Call <PHONE>"]
    assert b"9845012345" not in stored_bytes(db) and b"asha@" not in stored_bytes(db)


@pytest.mark.both_stores
def test_copying_bundling_and_erasing_reach_preferences(cli, db, tmp_path):
    rows = [
        said(prompt_id=who, prompt=f"sawal {at}", participant=who, rater_note=f"zebra{at} giraffe")
        | vote
        for at, who in enumerate(("one@example.org", "two@example.org"))
        for vote in ({}, {}, {"rater": "r", "inclusion_probability": 0.25, "criterion": "tone"})
    ]
    judged = {"judge": "j", "reasoning": "=giraffe", "output_b": "other", "winner": "tie"}
    cli.load([*rows, rows[-1] | judged | {"rater": "", "criterion": ""}])
    cli.load([rows[-1] | {"winner": "b"}])
    before = stored_battles()
    assert len(before) == 7

    assert "7 preferences" in cli.ok("copy", "--study", "s", "--as", "copy").out
    notes = write_bundle(Store(), "s", tmp_path / "bundle")
    assert "names its raters as the study does: r." in " ".join(notes)
    assert "`preferences.csv` | 7 |" in (tmp_path / "bundle" / "README.md").read_text("utf-8")
    assert "7 preferences" in cli.ok("import", tmp_path / "bundle", "--study", "restored").out
    assert stored_battles("copy") == stored_battles("restored") == before
    for study in ("copy", "restored"):
        assert "7 preferences" in cli.ok("delete", "--study", study).out

    assert "8 preferences" in cli.ok("redact", "giraffe", "--study", "s").out
    cli.ok("withdraw", "one@example.org", "--study", "s")
    cli.load(rows)
    assert {one.prompt for one in stored_battles()} == {"sawal 1"}
    assert b"giraffe" not in stored_bytes(db) and b"zebra0" not in stored_bytes(db)
    cli.ok("delete", "--study", "s")
    assert query(db, "SELECT count(*) FROM preference") == [(0,)]


def test_a_judges_calls_on_battles_are_bundled_and_withdrawn(cli, db, server, tmp_path):
    server.answer = lambda request: completion('{"reasoning": "zebra", "winner": "A"}')
    cli.load([said(participant="one@example.org", prompt="giraffe")])
    cli.ok("judge", "--study", "s", "--judge", "openai/j", "--pairwise")
    write_bundle(Store(), "s", tmp_path / "bundle")
    cli.ok("import", tmp_path / "bundle", "--study", "restored")
    assert len(stored_battles()) == 3 and stored_battles("restored") == stored_battles()
    for name in ("preferences", "spend"):
        assert cli.report(name, study="restored") == cli.report(name)
    cli.ok("delete", "--study", "restored")
    cli.ok("withdraw", "one@example.org", "--study", "s")
    assert b"zebra" not in stored_bytes(db) and b"giraffe" not in stored_bytes(db)


def test_a_bundle_scrubs_what_a_judge_quotes_of_either_output(cli, db, tmp_path):
    cli.load([said(judge="j", reasoning="Zorawar is polite")])
    query(db, "UPDATE generation SET output = 'My name is Zorawar.' WHERE output = 'two'")
    notes = write_bundle(Store(), "s", tmp_path / "bundle")
    assert "<NAME> is polite" in (tmp_path / "bundle" / "preferences.csv").read_text("utf-8")
    assert "Private details were removed from 1 preference. Their winners stay." in notes
