"""Copying a study between stores."""

import json
import os

import pytest
from helpers import dump, generate, query, stored_bytes
from loopback import asked, completion, error, shown, verdict
from study_steps import invite, judge, reports, results, work

from vbench.analysis.data import load_study
from vbench.domain.writeup import Item
from vbench.pipeline import annotating
from vbench.pipeline.checking import overrule
from vbench.pipeline.intake.labelling import choose_labels
from vbench.pipeline.rating import roster
from vbench.store import pins
from vbench.store.database import Store
from vbench.store.privacy import people
from vbench.store.transfer import copying


def counts(db):
    names = ["judge_prompt", *(table.name for table in copying.copied_tables())]
    return {name: query(db, f'SELECT count(*) FROM "{name}"')[0][0] for name in names}


def fill_every_table(cli, server, db):
    cli.load(
        [
            {"prompt_id": f"{i:03}", "prompt": f"sawal {i} zebra", "participant": f"u{i % 6}"}
            | {"language": "hi", "bucket": ("qa", "math")[i % 2], "answer": "7" if i < 4 else ""}
            | {"model": "z-old", "output": "bad 7", "input_tokens": 7, "output_tokens": 13}
            for i in range(12)
        ]
    )
    cli.load([{"prompt_id": "001", "participant": "u1", "name": "Meera Nair"}])
    db.with_name("prices.toml").write_text(
        '["*"]\ninput_per_million = 0.13\noutput_per_million = 7'
    )
    cli.ok("redact", "zebra", "--study", "s")
    server.answer = lambda r: error(400, "no") if "11" in asked(r) else f"good {asked(r)}"
    cli(*generate())
    cli.ok("sample", "--study", "s", "--ratings", 8)
    queue = invite(cli, "Asha", "Hindi")
    work(queue)
    queue.undo()
    cli(*generate(model="openai/after-the-round"))
    server.answer = lambda r: (
        "no verdict"
        if "sawal 4" in shown(r)
        else completion(verdict(1 + len(server.requests) % 5), system_fingerprint="fp")
    )
    (own := db.with_name("own.txt")).write_text("Score it our way.")
    cli.ok("prompts", "save", "own", own)
    cli(*judge(prompt="own"))
    cli.ok("judge", "--study", "s", "--judge", "rules")
    cli.ok("panel", "--study", "s", "openai/j", "rules")
    server.answer = lambda r: "In English"
    cli.ok("gloss", "--study", "s", "--translator", "openai/t", "--of", "prompt", "--of", "output")
    cli.ok("sample", "--study=s", "--pairwise", "--ratings=6")
    queue.rate(queue.state().card.code, 5)
    queue.vote(queue.state().card.code, "a")
    server.answer = lambda r: verdict(5)
    cli.ok("prompts", "save", "shots", "--study=s", "--parent=own", "--examples=2")
    cli.ok(*judge(prompt="shots"), "--spoilt", "--limit=2")
    cli.ok("withdraw", "u5", "--study", "s")
    cli.ok("themes", "find", "--study", "s")
    cli.ok("themes", "edit", "--study", "s", "--add", "Curt=It says too little.")
    data = load_study(Store(), "s")
    choose_labels(Store(), "s", "bucket", {"001": "cultural"})
    overrule(Store(), data.study, int(data.generations.index[0]), "incorrect", "It guessed.")
    pins.pin(Store(), data.study.id, Item(report="leaderboard"))
    annotating.tag(data, list(map(int, data.generations.index[:3])), ["odd", "short"])
    annotating.note(data, [int(data.generations.index[1])], "It stops early.")
    annotating.save_view(Store(), data.study.id, "Odd ones", "failures", {"where": ["tag=odd"]})
    with Store().writing() as connection:
        note = {"key": "n", "particulars": {}, "status": "waiting", "transcript": "a\0b"}
        people.add_voice_notes(connection, data.study.id, [note])


def test_a_study_goes_to_postgres_and_back_whole(cli, server, db, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "_AT_ONCE", 7)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    fill_every_table(cli, server, db)
    before, rows = reports(), counts(db)
    assert all(rows.values()), rows
    for name in ("spend", "judging", "sample", "items", "judges", "ratings", "glosses"):
        assert json.loads(before[name, None][0]), name

    source = db
    for target in (postgres, tmp_path / "back" / "store.db"):
        monkeypatch.setenv("VBENCH_DB", str(target))
        cli.load(results(5, judge="j", judge_score=1, human_score=2), study="earlier")
        there, untouched = counts(target), dump(source)
        cli.ok("copy", "--study", "s", "--from", source)
        assert counts(target) == {name: there[name] + rows[name] for name in rows}
        assert reports() == before
        assert dump(source) == untouched
        source = target

    assert query(source, "SELECT transcript FROM voice_note") == [("a\0b",)]
    server.requests.clear()
    cli.ok(*generate(model="openai/m"))
    assert server.requests == []
    assert "2 prompts" in cli.ok("withdraw", "u4", "--study", "s").out  # the key came along


@pytest.mark.both_stores
def test_a_copy_in_the_same_store_leaves_the_raters_links_to_the_original(cli):
    cli.load(results(3, language="hi"))
    cli.ok("sample", "--study", "s")
    token = cli.ok("raters", "add", "R", "--study=s", "--language=hi").out.strip().split("=")[1]
    work(invite(cli, "Asha", "hi"), 1)
    assert "with --as" in cli.error("copy", "--study=s", "--to", os.environ["VBENCH_DB"])
    assert "R, Asha open another study" in cli.ok("copy", "--study=s", "--as=t").err
    assert roster.rater_with(Store(), token).study_id == load_study(Store(), "s").study.id
    cli.load(results(4), study="t")  # the target's own ids go on after those of the copy
    assert [len(cli.report("generations", study=name)) for name in "st"] == [3, 4]


def test_reused_calls_come_along_cost_nothing_and_can_be_withdrawn(
    cli, server, tmp_path, monkeypatch
):
    server.answer = lambda request: "walrus" if request["model"] == "m" else verdict()
    for name in ("payer", "s"):
        cli.load([{"participant": "u", "prompt": "zebra"}], study=name)
        cli.ok(*generate(study=name))
        cli.ok("judge", "--study", name, "--judge=openai/j", "--prompt=v1")
    reuser, payer = tmp_path / "a" / "store.db", tmp_path / "b" / "store.db"
    cli.ok("copy", "--study=s", "--to", reuser)
    cli.ok("withdraw", "u", "--study=payer")
    spent = cli.report("spend", study="payer")
    assert [row["calls"] for row in spent] == [1, 1]
    cli.ok("copy", "--study=payer", "--to", payer)

    monkeypatch.setenv("VBENCH_DB", str(reuser))
    assert query(reuser, "SELECT count(*) FROM call") == [(2,)]
    assert cli.report("spend") == []
    cli.ok("withdraw", "u", "--study=s")
    monkeypatch.setenv("VBENCH_DB", str(payer))
    assert cli.report("spend", study="payer") == spent
    assert b"zebra" not in stored_bytes(reuser) + stored_bytes(payer)


def test_a_copy_that_fails_leaves_the_target_as_it_was(cli, server, db, tmp_path, monkeypatch):
    for store, text in ((tmp_path / "other.db", "One way."), (db, "Another way.")):
        monkeypatch.setenv("VBENCH_DB", str(store))
        (own := tmp_path / "own.txt").write_text(text)
        cli.ok("prompts", "save", "own", own)
    cli.load(results(1))
    for prompt in ("v1", "own"):
        cli.ok(*judge(prompt=prompt))
    before = dump(other := tmp_path / "other.db")
    assert "another text for the judge prompt 'own'" in cli.error(
        "copy", "--study=s", "--to", other
    )
    assert dump(other) == before
    assert "no store at" in cli.error("copy", "--study=s", "--from", tmp_path / "typo.db")
    assert "no study named" in cli.error("copy", "--study=t", "--to", tmp_path / "typo.db")
    assert not (tmp_path / "typo.db").exists()
