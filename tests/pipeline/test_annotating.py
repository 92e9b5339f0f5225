"""Tags, stars, notes, own scores and saved views: storing them, erasing them, and the bundle."""

import hashlib
import io
import json

import pandas as pd
import pytest
from helpers import query, stored_bytes
from study_steps import reports, results

import vbench
from vbench.analysis.data import load_study
from vbench.domain.errors import VbenchError
from vbench.formats.writers.report_text import as_csv
from vbench.pipeline import annotating
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.pipeline.simulation.study import simulate
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.store import pins, saved_views, studies
from vbench.store.database import Store


def mark(cli, action, *words, at="p0", study="s"):
    return cli.ok("tags", action, *words, "--study", study, "--prompt-id", at)


def listed(cli, study="s"):
    columns = ("tags", "starred", "own_note", "own_score")
    rows = cli.report("annotations", study=study)
    return {row["prompt_id"]: tuple(row[name] for name in columns) for row in rows}


def save(name, study="s", **params):
    query = {key: [value] for key, value in params.items()}
    return annotating.save_view(
        Store(), load_study(Store(), study).study.id, name, "failures", query
    )


def views(study="s"):
    study_id = load_study(Store(), study).study.id
    with Store().reading() as connection:
        return {name: one.params for name, one in saved_views.saved(connection, study_id).items()}


def test_each_change_adds_a_row_and_the_newest_counts(cli, db):
    cli.load(results())
    mark(cli, "add", "Wrong  script, ग़लत", "loop")
    mark(cli, "add", "wrong SCRIPT", at="p1")
    mark(cli, "star")
    mark(cli, "note", "first")
    assert "not blind" in mark(cli, "score", "2").err
    before = query(db, "SELECT * FROM annotation ORDER BY id")
    assert "Nothing needed to change" in mark(cli, "add", "LOOP").out

    mark(cli, "remove", "loop")
    mark(cli, "note", "second")
    assert listed(cli) == {
        "p0": ("Wrong script, ग़लत", True, "second", 2),
        "p1": ("Wrong script", False, None, None),
    }
    for undoing in (("star", "--remove"), ("score", "--remove"), ("note", "")):
        mark(cli, *undoing)
    mark(cli, "remove", "wrong script", at="p1")
    assert listed(cli) == {"p0": ("Wrong script, ग़लत", False, None, None)}
    assert "Wrong script" in cli.ok("tags", "list", "--study=s").out
    after = query(db, "SELECT * FROM annotation ORDER BY id")
    assert after[: len(before)] == before and len(after) == len(before) + 6


def test_bad_input_names_its_cause(cli):
    cli.load(results() + results(model="other"))
    case = ["--study=s", "--prompt-id=p0", "--model=m"]
    for words, said in (
        (["add", " , "], "needs a name"),
        (["add", "x" * 61], "at most 60"),
        (["add", "Untagged"], "cannot be a tag"),
        (["add", "a + b"], "cannot be a tag"),
        (["note", "x" * 4002], "Shorten it by 2"),
        (["score", "6"], "outside the scale 1-5"),
        (["score", "nan"], "outside the scale"),
        (["score"], "either a score or --remove"),
        (["star", "--sample=3"], "It has: m sample 0, other sample 0"),
    ):
        assert said in cli.error("tags", *words, *case)
    assert "matches 2 generations" in cli.error("tags", "star", *case[:2])
    assert "no generation for a prompt 'p9'" in cli.error("tags", "star", case[0], "--prompt-id=p9")
    assert "No case has one yet" in cli.error("report", "leaderboard", case[0], "--by=tag")
    assert "No case is starred" in cli.error("tags", "examples", case[0])
    assert listed(cli) == {}
    assert "Starred 2 generations" in cli.ok("tags", "star", *case[:2], "--all").out


def test_python_does_what_the_command_does(cli):
    cli.load(results())
    study = vbench.open_study("s")
    assert study.tag(["a", "b"], prompt_id="p0") == study.untag("a", prompt_id="p0") == 1
    assert study.star(prompt_id="p0") + study.star(prompt_id="p0") == 1
    study.score(3, prompt_id="p0")
    with pytest.warns(UserWarning, match="Personal data was removed"):
        study.note("ask asha@example.com", prompt_id="p0")
    assert listed(cli) == {"p0": ("b", True, "ask <EMAIL>", 3)}
    assert study.examples("B", format="md") == cli.ok(
        "tags", "examples", "--study=s", "--tag=b", "--format=md"
    ).out  # fmt: skip


def test_a_note_that_changed_meanwhile_is_not_overwritten(cli):
    cli.load(results())
    data = load_study(Store(), "s")
    ids = annotating.chosen(data, "p0", None, None)
    annotating.note(data, ids, "theirs", replacing="")
    with pytest.raises(VbenchError, match="changed elsewhere"):
        annotating.note(data, ids, "mine", replacing="")
    assert listed(cli)["p0"][2] == "theirs"


def test_own_scores_change_no_statistic():
    simulate(Store(), "s", 60)
    names = REPORTS.keys() - {"annotations", "generations", "routing", "biases"}
    before, data = reports(slices=["bucket"], names=names), load_study(Store(), "s")
    assert json.loads(before["agreement", None][0])[0]["kappa_quadratic"] is not None

    annotating.score(data, data.generations.index.tolist(), 1)
    with Store().writing() as connection:  # so that nothing is answered from memory
        studies.update_study(connection, data.study.id)

    assert reports(slices=["bucket"], names=names) == before
    own = run_report(load_study(Store(), "s"), "annotations", Query())
    assert set(own.table["own_score"]) == {1} and "not blind" in own.method


def test_the_list_gains_columns_only_with_annotations_and_imports_again(cli, tmp_path):
    cli.load(results(judge="j", judge_score=2))
    before = list(cli.report("generations")[0])
    mark(cli, "add", "=1+1")
    mark(cli, "note", "a note")
    mark(cli, "score", "5")
    text = cli.ok("report", "generations", "--study=s", "--format=csv").out
    table = pd.read_csv(io.StringIO(text))
    added = ["tags", "starred", "own_note", "own_score"]
    assert [name for name in table if name not in before] == [*added, "vbench_guard"]
    assert table.loc[0, added].tolist() == ["'=1+1", False, "a note", 5]

    (tmp_path / "list.csv").write_text(text)
    cli.ok("import", tmp_path / "list.csv", "--study=again")
    assert cli.report("ratings", study="again") == []


def test_a_reader_gets_tags_and_no_notes_and_cannot_write(cli):
    cli.load(results())
    mark(cli, "add", "odd")
    mark(cli, "note", "private words", at="p1")
    store = Store()
    store.read_only = True
    data = load_study(store, "s")
    for name in ("generations", "annotations"):
        text = as_csv(run_report(data, name, Query()))
        assert "odd" in text and "private" not in text and "own_score" not in text
    with pytest.raises(VbenchError, match="read-only"):
        annotating.star(data, annotating.chosen(data, "p0", None, None))


def people():
    return [
        row | {"participant": f"u{n}", "name": name, "state": "Kerala" if n else "Goa"}
        for n, name in enumerate(["Meera Zorbanne", *(f"Asha Rao{c}" for c in "bcdef")])
        for row in [results(6)[n]]
    ]


@pytest.mark.both_stores
def test_typed_text_is_scrubbed_redacted_and_erased(cli, db):
    cli.load([people()[0] | {"prompt": "zardozi kaam"}, *people()[1:]])
    assert "Personal data" in mark(cli, "note", "Zorbanne, on 9876543210, kalamkari").err
    mark(cli, "note", "like Meera Zorbanne", at="p1")
    mark(cli, "add", "Meera Zorbanne", "ikat weave", at="p1")
    assert save("For Meera Zorbanne", q="9876543210")[1]
    assert listed(cli)["p0"][2] == "<NAME>, on <PHONE>, kalamkari"
    assert b"Zorbanne" not in stored_bytes(db) and b"9876543210" not in stored_bytes(db)

    save("ikat cases", where="tag=ikat weave")
    cli.ok("report", "tags", "--study=s", "--where=tag=ikat weave", "--pin=table")
    assert "1 pin, 1 saved view, 1 annotation" in cli.ok("redact", "ikat", "--study=s").out
    mark(cli, "note", "more ikat", at="p2")
    assert b"ikat" not in stored_bytes(db)
    [pin] = pins.pinned(Store(), load_study(Store(), "s").study.id)
    assert pin.options["where"] == {"tag": ["<REDACTED> weave"]}
    assert views()["<REDACTED> cases"] == {"where": ["tag=<REDACTED> weave"]}
    assert len(cli.report("generations", "--where=tag=<REDACTED> weave")) == 1

    save("one prompt", q="sawal 3")
    cli.ok("redact", "sawal 3", "--study=s", "--prompt-id=p3")
    assert views()["one prompt"] == {"q": ["<REDACTED>"]}

    mark(cli, "note", "superseded")
    save("their words", q="Zardozi")
    save("their prompt", prompt="p0")
    cli.ok("withdraw", "u0", "--study=s")
    assert views().keys() == {"For <NAME>", "<REDACTED> cases", "one prompt"}
    assert not any(word in stored_bytes(db) for word in (b"kalamkari", b"ardozi", b"superseded"))

    kept = listed(cli), views()
    cli.ok("rename", "--study=s", "t")
    cli.ok("copy", "--study=t", "--as=u")
    cli.ok("delete", "--study=t", "--yes")
    assert (listed(cli, "u"), views("u")) == kept
    cli.ok("delete", "--study=u", "--yes")
    assert query(db, "SELECT id FROM annotation UNION SELECT id FROM saved_view") == []


def test_a_view_is_replaced_and_removed_by_adding_rows(cli, db):
    cli.load(results())
    save("Mine", mode="refusal")
    assert "replaces" in save(" Mine ", mode="truncation")[1][0]
    assert views() == {"Mine": {"mode": ["truncation"]}}
    annotating.remove_view(Store(), load_study(Store(), "s").study.id, "Mine")
    assert views() == {} and len(query(db, "SELECT id FROM saved_view")) == 3
    with pytest.raises(VbenchError, match="needs a name"):
        save(" ")


@pytest.mark.both_stores
def test_they_travel_in_the_bundle_without_what_it_blanks(cli, tmp_path):
    cli.load(people())
    mark(cli, "add", "odd", "gone", "=ख़राब")
    mark(cli, "remove", "gone")
    mark(cli, "note", "an early draft")
    mark(cli, "note", "The one from Goa.\nTwo lines.")
    mark(cli, "note", "Not about Kerala.", at="p1")
    mark(cli, "star", at="p1")
    mark(cli, "score", "2.5", at="p1")
    save("Odd", where="tag=odd")
    save("Rare", state="Goa", prompt="p0")

    notes = " ".join(write_bundle(Store(), "s", bundle := tmp_path / "bundle"))
    assert "leaves them out: Rare" in notes and "Read its annotations.csv" in notes
    published = "".join(path.read_text() for path in bundle.iterdir())
    assert not any(word in published for word in ("Goa", "gone", "early draft"))
    assert "Goa" not in cli.ok("tags", "examples", "--study=s", "--tag=odd", "--format=csv").out

    cli.ok("import", bundle, "--study=t")
    assert listed(cli, "t") == listed(cli) | {
        "p0": ("odd, =ख़राब", False, "The one from <REDACTED>.\nTwo lines.", None)
    }
    assert views("t") == {"Odd": {"where": ["tag=odd"]}}
    assert cli.report("tags", study="t") == cli.report("tags")


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ("tag,,", "annotation_text is empty"),
        ("tag,untagged,", "annotation_text cannot be a tag"),
        ("score,,", "own_score is empty"),
        ("score,,9", "own_score is out of range"),
        ("flag,odd,", "annotation_kind is not known"),
    ],
)
def test_an_unsound_annotation_in_a_bundle_is_refused(cli, tmp_path, cells, said):
    cli.load(results())
    mark(cli, "add", "odd")
    write_bundle(Store(), "s", bundle := tmp_path / "bundle")
    table, sums = bundle / "annotations.csv", bundle / "vbench-checksums.txt"
    old = table.read_bytes()
    table.write_bytes(new := old.replace(b"tag,odd,", cells.encode()))
    sums.write_text(sums.read_text().replace(*(hashlib.sha256(x).hexdigest() for x in (old, new))))
    assert f"annotations.csv, row 2: {said}" in cli.error("import", bundle, "--study=t")
