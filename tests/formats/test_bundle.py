"""A bundle, written and read back."""

import csv
import hashlib
import json
import shutil

import pytest
import yaml
from helpers import dump, generate, query
from loopback import asked, completion, error, shown, verdict
from public_layouts import write_pariksha
from study_steps import invite, judge, reports, results, work

from vbench.analysis.data import load_study
from vbench.formats.readers import ReadOptions, open_sources, unpack_uploads
from vbench.pipeline import samples
from vbench.pipeline.checking import overrule
from vbench.pipeline.intake.importing import ImportOptions, import_sources
from vbench.pipeline.intake.inspecting import inspect_sources
from vbench.pipeline.intake.labelling import choose_labels
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.reports.registry import REPORTS
from vbench.store import studies
from vbench.store.database import Store

AWKWARD = [
    "=1+1", "+x", "-x", "@x", "'=x", "'x", "NA", "None", "007", "", " ", "a\rb\r\nc\n", '"', "\t=x",
    "क\u2028ख", None,
]  # fmt: skip


def differing(before, after):
    return {name for (name, by), report in before.items() if after[name, by] != report}


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "out" / "bundle"


@pytest.fixture
def move(cli, bundle, tmp_path, monkeypatch):
    """Export, and from then on use a store with other ids, no prices and no key."""

    def go(study="s", before_import=lambda: None):
        published = write_bundle(Store(), study, bundle)
        monkeypatch.setenv("VBENCH_DB", str(tmp_path / "elsewhere" / "store.db"))
        cli.load(results(3, judge="j", judge_score=1, human_score=2), study="earlier")
        before_import()
        return published, cli.ok("import", bundle, "--study", study)

    return go


def test_the_simulated_study_comes_back_the_same(cli, move, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("vbench.formats.bundle.layout.ROWS_A_FILE", 1000)
    cli.ok("simulate", "--study", "s", "--prompts", 36)
    before = reports()
    write_bundle(Store(), "s", tmp_path / "first")
    move()
    assert reports() == before
    assert files(bundle) == files(tmp_path / "first")
    assert "verdicts-2.csv" in files(bundle)
    assert "This study is simulated" in (bundle / "README.md").read_text("utf-8")
    assert load_study(Store(), "s").study.settings.simulated


def test_a_pariksha_checkout_comes_back_the_same(cli, move, bundle, tmp_path):
    write_pariksha(tmp_path / "PARIKSHA")
    cli.ok("import", tmp_path / "PARIKSHA", "--study", "s")
    names = ("prompts", "generations", "ratings", "agreement", "leaderboard")
    before = reports(names=names)
    move()
    assert reports(names=names) == before
    assert "Karya" in (bundle / "README.md").read_text("utf-8")


def test_the_recorded_suite_comes_back_the_same(move, monkeypatch):
    monkeypatch.setattr(samples, "simulate", lambda *_: None)
    samples.add_sample_studies(Store())
    names = ("prompts", "generations", "items", "consistency", "forms")
    before = reports("pakistan-smollm2", names=names)
    move("pakistan-smollm2")
    assert reports("pakistan-smollm2", names=names) == before


def test_a_study_that_was_run_comes_back_the_same_and_goes_on(cli, server, move, bundle, db):
    prompts = [
        {"prompt_id": f"{i:03}", "prompt": f"sawal {i}", "participant": f"u{i % 6}", "state": "KA"}
        | {"language": "hi", "bucket": ("qa", "math")[i % 2], "answer": "7" if i < 4 else ""}
        for i in range(12)
    ]
    tokens = {"input_tokens": 7, "output_tokens": 13}
    old = [row | tokens | {"model": "z-old", "output": "bad 7"} for row in prompts]
    cli.load(old, "--pass-mark", 3)
    (db.parent / "prices.toml").write_text(
        '["z-old"]\ninput_per_million = 0.13\noutput_per_million = 0.7'
    )
    with Store().writing() as connection:
        prices = {"openai/*": {"input_per_million": 1.1, "output_per_million": 3}}
        studies.update_study(connection, 1, prices=prices, credit="By us.")

    def answer(request):
        number = int(asked(request).split()[-1])
        if number == 11:
            return error(400, "too long")
        return completion(f"good {number}", system_fingerprint=f"fp_{number % 2}")

    def score(request):
        if "good 5" in shown(request):
            return "no verdict"
        at = len(server.requests)
        return completion(verdict(1 + at % 5), system_fingerprint=f"fp_{at % 3}")

    server.answer = answer
    cli(*generate("--temperature", "0.7,0"))
    cli.ok("sample", "--study", "s", "--ratings", 8)
    work(invite(cli, "Asha", "Hindi"))
    cli(*generate(model="openai/a-later"))
    server.answer = score
    (db.parent / "own.txt").write_text("Score it our way.")
    cli.ok("prompts", "save", "own", db.parent / "own.txt")
    cli(*judge(prompt="own"))
    cli(*judge("openai/k"))
    cli.ok(*judge(prompt="own"), "--stability")
    cli.ok("judge", "--study", "s", "--judge", "rules")
    cli.ok("panel", "--study", "s", "openai/j", "openai/k")
    choose_labels(Store(), "s", "bucket", {"001": "cultural"})
    overrule(Store(), load_study(Store(), "s").study, 1, "incorrect", "It guessed.")
    cli.ok("sample", "--study", "s", "--ratings", 12)
    work(invite(cli, "Bala", "Hindi"), 9)
    slices = ["bucket"]
    before, models = reports(slices=slices), load_study(Store(), "s").models
    for name in ("spend", "drift", "judging", "sample", "items", "versions", "judges"):
        assert json.loads(before[name, None][0]), name
    secrets = query(
        db,
        "SELECT key_salt FROM study UNION SELECT digest FROM alias UNION "
        "SELECT token_hash FROM rater UNION SELECT key FROM call UNION SELECT endpoint FROM call",
    )

    published, _ = move()

    assert reports(slices=slices) == before
    data = load_study(Store(), "s")
    assert data.models == models
    assert data.generations["cost_estimated"].sum() == 12
    assert list(data.prompts.loc[data.prompts["bucket_chosen"], "prompt_id"]) == ["001"]
    assert "Asha, Bala" in " ".join(published)
    everything = b"".join(files(bundle).values())
    assert len(secrets) > 20
    assert not [secret for (secret,) in secrets if secret.encode() in everything]
    write_bundle(Store(), "s", db.parent / "again")
    assert files(db.parent / "again") == files(bundle)

    server.answer, sent = (lambda request: verdict()), len(server.requests)
    cli.ok(*judge(prompt="own"))
    assert 0 < len(server.requests) - sent <= 3  # only those that failed
    cli.ok(*judge(prompt="v2"))
    cli.ok("sample", "--study", "s", "--ratings", 4)
    assert work(invite(cli, "Chitra", "Hindi"))
    assert {row["round"] for row in cli.report("sample")} == {1, 2, 3}
    cli.ok("withdraw", cli.report("prompts")[0]["participant"], "--study", "s")
    cli.ok("redact", "sawal", "--study", "s")
    assert len(cli.report("prompts")) == 10


def test_its_calls_are_no_cache_and_its_judge_prompt_replaces_none(cli, server, move, tmp_path):
    def save(text):
        (tmp_path / "own.txt").write_text(text)
        cli.ok("prompts", "save", "own", tmp_path / "own.txt")

    cli.load(results())
    save("Theirs.")
    cli.ok(*judge(prompt="own"))
    _, imported = move(before_import=lambda: save("Ours."))
    renamed = imported.err.split("saved as '")[1].split("'")[0]
    assert cli.ok("prompts", "show", "own").out == "Ours.\n"
    assert cli.ok("prompts", "show", renamed).out == "Theirs.\n"
    write_bundle(Store(), "s", tmp_path / "again")
    assert b"Theirs." in files(tmp_path / "again")["vbench-bundle.json"]

    cli.ok(*judge(prompt=renamed))
    assert len(server.requests) == 4
    assert server.requests[0]["messages"] in [one["messages"] for one in server.requests[2:]]
    cli.load(results(3))
    assert "other instructions" in cli.error(*judge(prompt="own"))


def test_text_and_numbers_survive(cli, move, bundle, db):
    cli.load(results(len(AWKWARD), model="=m", latency_ms=repr(0.1 + 0.2), cost_usd="5e-324"))
    with Store().writing() as connection:
        for at, text in enumerate(AWKWARD, 1):
            connection.exec_driver_sql("UPDATE generation SET output = ? WHERE id = ?", (text, at))
    move()
    stored = query(Store().location, "SELECT output, latency_ms, cost_usd FROM generation")
    assert stored[3:] == [(text, 0.1 + 0.2, 5e-324) for text in AWKWARD]
    cells = [cell for row in rows_of(bundle / "generations.csv") for cell in row.values()]
    assert "'=1+1" in cells
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_results_are_scrubbed_but_fixed_answers_are_not(cli, server, move, bundle):
    cli.load(
        [
            {"prompt_id": "open", "prompt": "Zorawar ko kaise bulaun?"},
            {"prompt_id": "keyed", "prompt": "Which code opens it?", "answer": "9812345670"},
        ]
    )
    cli.ok("redact", "Zorawar", "--study", "s")
    server.answer = lambda request: "9812345670. Ask Zorawar, or mail asha@example.com"
    cli.ok(*generate())
    server.answer = lambda request: (
        error(400, f"{server.url} refused")
        if "opens" in shown(request)
        else verdict(reasoning="Call +91 98765 43210.")
    )
    cli(*judge())
    before = reports()
    move()
    everything = b"".join(files(bundle).values()).decode()
    for private in ("asha@", "Zorawar", "98765 43210", "127.0.0.1"):
        assert private not in everything
    assert {row["prompt_id"]: row["output"] for row in cli.report("generations")} == {
        "keyed": "9812345670. Ask <REDACTED>, or mail <EMAIL>",
        "open": "<PHONE>. Ask <REDACTED>, or mail <EMAIL>",
    }
    assert differing(before, reports()) == {"generations", "judging"}
    assert "`generations`" in everything and "`judging`" in everything


def test_rare_demographic_values_are_blanked_and_the_card_names_the_reports(cli, move, bundle):
    rows = results(30, judge="j", judge_score=4, state="Kerala", fluency="fluent")
    for at, row in enumerate(rows[:27]):  # nine people with three prompts each
        rare = {"state": "Goa", "age_band": "65+", "primary_language": "Tamil"}
        row |= {"participant": f"u{at % 9}"} | (rare if at % 9 < 4 else {})
    rows[-1]["state"] = "Assam"
    cli.load(rows)
    cli.ok("sample", "--study", "s", "--ratings", 20)
    before, was = reports(), cli.report("prompts")
    move()
    now = cli.report("prompts")
    assert {row["state"] for row in now} == {"Kerala", "Assam", None}
    assert {(row["age_band"], row["primary_language"], row["fluency"]) for row in now} == {
        (None, None, "fluent")
    }
    assert [row["participant"] for row in now] == [row["participant"] for row in was]
    assert b"Goa" not in b"".join(files(bundle).values())
    card = (bundle / "README.md").read_text("utf-8")
    named = {name for name in REPORTS if f"`{name}`" in card.partition("that differ")[2]}
    assert differing(before, reports()) | {"coverage"} == named  # when it is split by them


def test_every_way_in_and_importing_twice(cli, bundle, db, tmp_path):
    cli.load(results())
    write_bundle(Store(), "s", bundle)
    (bundle.parent / "figure.csv").write_text("model,score\nm,4\n")
    (bundle / "README.md").write_text("Edited.")
    zips = [shutil.make_archive(tmp_path / one.name, "zip", one) for one in (bundle, bundle.parent)]
    for at, source in enumerate([bundle, bundle.parent, *zips]):
        assert "2 prompts, 2 generations" in cli.ok("import", source, "--study", at).out
    for at, uploads in enumerate(
        [[("a.zip", (tmp_path / "out.zip").read_bytes())], files(bundle).items()]
    ):
        sources = open_sources(unpack_uploads(uploads), ReadOptions())
        assert len(inspect_sources(sources, sources[0].manifest.settings)) == 2
        assert import_sources(Store(), f"u{at}", sources, ImportOptions()).added.generations == 2
    both = cli.ok("import", cli.file(results(3)), bundle, "--study", "both")
    assert "3 prompts, 3 generations" in both.out

    before = dump(db)
    assert "has this bundle already" in cli.ok("import", zips[1], "--study", 0).err
    assert "under a new name" in cli.error("import", bundle, "--study", "s")
    assert "scale 1-5, not 0-5" in cli.error("import", bundle, "--study", "t", "--scale", "0-5")
    assert dump(db) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "signed", "message"),
    [
        ("verdicts.csv", "4.0", "5.0", False, "verdicts.csv: it does not match its checksum"),
        ("vbench-bundle.json", "4.0", "3.0", False, "json: it does not match its checksum"),
        ("verdicts.csv", None, None, False, "verdicts.csv: it is missing"),
        ("vbench-bundle.json", None, None, False, "json: it is missing"),
        ("vbench-checksums.txt", None, None, False, "txt: it is missing"),
        ("vbench-bundle.json", '"version": 2', '"version": 3', False, "Upgrade vbench"),
        ("vbench-bundle.json", '"1-5"', '"5-1"', True, "is not a scale"),
        ("vbench-bundle.json", '"rounds": []', '"rounds": 3', True, "rounds is not valid"),
        ("verdicts.csv", "4.0", "9.0", True, "row 2: judge_score is out of range"),
        ("verdicts.csv", "4.0", "", True, "row 2: judge_score is empty"),
        ("verdicts.csv", "4.0", "four", True, "not a table of verdicts"),
        ("verdicts.csv", "p1,", "p7,", True, "row 3: its prompt_id is not among"),
        ("verdicts.csv", ",0,j", ",1,j", True, "row 2: its generation is not among"),
        ("verdicts.csv", ",0,j", ",0,k", True, "row 2: its judge is not among"),
        ("generations.csv", "p1,", "p0,", True, "row 3: it repeats"),
    ],
)
def test_a_damaged_bundle_is_refused_whole(cli, bundle, db, file, old, new, signed, message):
    cli.load(results(judge="j", judge_score=4))
    write_bundle(Store(), "s", bundle)
    path, sums, before = bundle / file, bundle / "vbench-checksums.txt", dump(db)
    content = path.read_bytes()
    if old is None:
        path.unlink()
    else:
        path.write_bytes(content.replace(old.encode(), new.encode()))
    if signed:
        was, now = (hashlib.sha256(one).hexdigest() for one in (content, path.read_bytes()))
        sums.write_text(sums.read_text().replace(was, now))
    assert message in cli.error("import", bundle, "--study", "t")
    assert dump(db) == before


def test_exporting_again_leaves_no_old_rows_and_loses_no_other_file(cli, bundle, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", "none")
    cli.load(results(3, judge="j", judge_score=4))
    export = ["export", "--study", "s", "--out"]
    with monkeypatch.context() as patch:
        patch.setattr("vbench.formats.bundle.layout.ROWS_A_FILE", 1)
        cli.ok(*export, bundle.parent)
    assert "prompts-2.csv" in files(bundle)
    (bundle / "LICENSE").write_text("Ours.")
    cli.ok(*export, bundle.parent)
    assert "LICENSE" in files(bundle) and "prompts-2.csv" not in files(bundle)


def test_a_known_name_stays_only_under_a_sourced_question(cli, server, bundle):
    question = {"prompt": "Who won?", "answer": "Pakistan", "answer_source": "Wisden"}
    asked_by = {"participant": "u", "name": "Imran Khan"}
    cli.load([question | {"prompt_id": "suite"}, question | asked_by | {"prompt_id": "theirs"}])
    server.answer = lambda request: "Imran Khan did."
    cli.ok(*generate())
    write_bundle(Store(), "s", bundle)
    outputs = {row["prompt_id"]: row["output"] for row in rows_of(bundle / "generations.csv")}
    assert outputs == {"suite": "Imran Khan did.", "theirs": "<NAME> did."}


def test_the_hubs_metadata_describes_the_files(cli, bundle):
    name = 'भारत: "a" #1 <b>' + "x" * 60
    cli.load(results(judge="j", judge_score=4), study=name)
    write_bundle(Store(), name, bundle)
    _, front, body = (bundle / "README.md").read_text("utf-8").split("---\n", 2)
    front, kaggle = yaml.safe_load(front), json.loads(files(bundle)["dataset-metadata.json"])
    assert front["pretty_name"].endswith(name) and "<b>" not in body
    assert (front["license"], kaggle["licenses"]) == ("unknown", [{"name": "unknown"}])
    assert 6 <= len(kaggle["title"]) <= 50 and 6 <= len(kaggle["id"].split("/")[1]) <= 50
    tables = [config["config_name"] for config in front["configs"]]
    assert tables == ["prompts", "generations", "verdicts"]
    listed = zip(front["configs"], kaggle["resources"], strict=True)
    for config, resource in listed:
        assert config["data_files"][0]["path"] == [resource["path"]]
        header = list(rows_of(bundle / resource["path"])[0])
        assert [one["name"] for one in config["features"]] == header
        assert [one["name"] for one in resource["schema"]["fields"]] == header
