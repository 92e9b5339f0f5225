"""Themes: finding them with no model, editing them, a model's part, and erasing their words."""

import inspect
import json
import re
import runpy
from collections import Counter
from random import Random

import numpy as np
import pytest
import typer
from helpers import ROOT, dump, keyed, query, stored_bytes
from loopback import completion, shown, verdict
from study_steps import judge

import vbench
from vbench.analysis.data import load_study
from vbench.analysis.themes.evidence import Evidence
from vbench.analysis.themes.grouping import Grouping
from vbench.cli import app
from vbench.domain.annotations import SavedView
from vbench.pipeline import annotating
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.run import Run
from vbench.pipeline.intake.erasure import redact
from vbench.pipeline.publishing.bundling import write_bundle
from vbench.pipeline.themes import flags
from vbench.stats.means import clustered_share
from vbench.store import pins, saved_views
from vbench.store.database import Store
from vbench.text.comment_terms import terms

LOOP = "the same six words again here " * 12
REASONS = {
    "rude": "The tone is rude and insulting.",
    "sum": "It miscalculates the arithmetic.",
    "loop": "Poor.",
}


def rows(count=12, start=0):
    """Model a is rude or right. Model b miscalculates, loops, or fails with nothing to go on."""
    found = []
    for at in range(start, start + count):
        for model, fault in (
            ("a", ("rude", "")[at % 2]),
            ("b", ("sum", "loop", "sum", "?")[at % 4]),
        ):
            found.append(
                {"prompt_id": f"p{at:02}", "prompt": f"sawal {at} zorbu{chr(ord('a') + at)}"}
                | {"participant": f"u{at}", "bucket": ("qa", "math")[at % 3 == 0]}
                | {"model": model, "output": LOOP if fault == "loop" else f"jawab {fault} {at}."}
                | {"judge": "j", "judge_prompt": "v", "judge_score": 1 if fault else 5}
                | {"reasoning": REASONS.get(fault, "" if fault else "A polite, right answer.")}
            )
    for row in found:
        row["output"] = row["output"].replace("rude", "tez").replace("sum", "jod")
    return found


def themes(cli, command, *more):
    return cli.ok("themes", command, "--study", "s", *more)


def sizes(cli, *more):
    found = Counter()
    for row in cli.report("themes", *more):
        found[row["theme"]] += row["failures"]
    return dict(found)


@pytest.fixture
def named(cli):
    """A study whose themes are Rude, Sums and Loops."""
    cli.load(rows())
    themes(cli, "find")
    names = load_study(Store(), "s").themes.names
    words = {"Rude": "rude|insult|tone", "Sums": "arithmetic|miscalc"}
    for new, pattern in words.items():
        [old] = (name for name in names if re.search(pattern, name, re.I))
        themes(cli, "edit", "--rename", f"{old}={new}")
    [loops] = (name for name in names if name.startswith("Loops"))
    themes(cli, "edit", "--rename", f"{loops}=Loops")
    assert sizes(cli) == {"Rude": 6, "Sums": 6, "Loops": 3, "Unsorted": 3}


def test_hidden_failure_modes_are_recovered(db):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "themes.py"))
    view, hidden = benchmark["study_without_modes"](Store(), 120, 3)
    assert query(db, "SELECT DISTINCT failure_mode FROM verdict") == [(None,)]
    by_judge, drawn, _ = benchmark["recovery"](view, hidden)
    assert by_judge >= 0.6 and drawn >= 0.9


def test_a_comments_terms_keep_indic_words_whole_and_mark_what_is_denied():
    said = dict(terms("No hallucination, omission or loop, but it is in Hindi. 'पानी' गलत जानकारी"))
    words = {"not hallucination", "not omission", "not loop", "[language]", "गलत", "जानकारी"}
    assert set(said.values()) == words | {"गलत जानकारी"}


def test_groups_follow_the_fault_and_not_the_topic_language_or_rubric():
    rng, failures, passes, faults = Random(0), [], [], []
    wordings = {  # each fault is denied wherever it is absent
        "invented": ("invents a false date", "gives a false and invented name"),
        "rude": ("is rude and insulting", "has an insulting tone"),
        "vague": ("stays vague and evasive", "is evasive throughout"),
    }
    for at in range(40):
        language, topic = ("Tamil", "Hindi", "Urdu")[at % 3], f"{'bcdfg'[at % 5]}estival"
        for model in "abcde":
            fault = rng.choice([*wordings, None])
            sentences = [f"The {language} text on the {topic} {topic} is held to the usual rubric."]
            sentences += [f"It {rng.choice(wordings[fault])}."] if fault else []
            sentences += [
                f"It never {rng.choice(own)}." for k, own in wordings.items() if k != fault
            ]
            said = {"complaints" if fault else "praise": [" ".join(sentences)]}
            one = Evidence(
                prompt_id=str(at), author=str(at), language=language, model=model, **said
            )
            (failures if fault else passes).append(one)
            faults += [fault] if fault else []
    grouping = Grouping(failures, passes, seed=0)
    groups = grouping.sort(failures)[0]
    # Two wordings of a fault may be two groups, which a user can merge. No group may mix faults.
    assert min(groups) >= 0 and len(set(groups)) <= 7
    assert all(
        len({faults[at] for at in np.flatnonzero(groups == one)}) == 1 for one in set(groups)
    )
    names = " ".join(grouping.theme(one).name for one in set(groups)).lower()
    assert not re.search("estival|tamil|hindi|rubric|not ", names)


def test_notes_in_several_languages_make_no_group_of_a_language():
    notes = {"hi": ("वाक्य दोहराया", "जवाब खराब"), "ta": ("திரும்ப திரும்ப", "பதில் மோசம்")}
    notes["kn"] = ("ಪದೇ ಪದೇ", "ಉತ್ತರ ಕೆಟ್ಟದು")
    failures = [
        Evidence(
            prompt_id=f"{language}{at}",
            language=language,
            complaints=[own[at % 2]],
            signs=("repetition",) if at % 2 == 0 and at > 4 else (),  # code misses three loops
        )
        for language, own in notes.items()
        for at in range(40)
    ]
    grouping = Grouping(failures, [], seed=0)
    groups = grouping.sort(failures)[0]
    assert set(groups[1::2]) == {-1}
    assert [grouping.theme(one).name for one in set(groups[::2])] == ["Loops"]


def test_a_sign_that_other_themes_have_too_says_so_in_its_name():
    failures = [
        Evidence(prompt_id=str(at), signs=("incorrect",), complaints=["Misreads units."] * (at < 9))
        for at in range(12)
    ]
    grouping = Grouping(failures, [], seed=0)
    names = Counter(grouping.theme(one).name for one in grouping.sort(failures)[0])
    assert names["Fails its check (in no other theme)"] == 3 and len(names) == 2


def test_a_group_with_no_word_to_show_says_why_it_has_no_name():
    failures = [  # each complaint is about one participant's prompts
        Evidence(prompt_id=str(at), author=str(at % 3), complaints=[said])
        for at, said in enumerate(["Rude tone.", "Misreads units.", "Invents dates."] * 10)
    ]
    grouping = Grouping(failures, [], seed=0)
    found = {grouping.theme(one) for one in grouping.sort(failures)[0]}
    assert [(one.name, "Read its cases" in one.description) for one in found] == [
        ("Similar comments, unnamed", True)
    ]


def test_the_grid_puts_the_worst_model_first_on_opaque_cells(cli):
    base = {"prompt": "Twice 2?", "answer": 4}
    cli.load(
        [
            base | {"prompt_id": at, "model": f"m{model:02}", "output": "5" if at < model else "4"}
            for model in range(12)
            for at in range(12)
        ]
    )
    figure = vbench.open_study("s").figure("themes")
    assert list(figure.layout.yaxis.ticktext) == [f"m{at:02}" for at in range(11, -1, -1)]
    assert figure.data[0].colorscale[0][1].startswith("#")


def test_comments_that_praise_uses_too_make_no_theme():
    rng, words = Random(1), [f"{a}{b}word" for a in "bcdfg" for b in "aeiou"]
    cases = [[" ".join(rng.sample(words, 8))] for _ in range(400)]
    failures = [Evidence(prompt_id=str(at), complaints=one) for at, one in enumerate(cases[:200])]
    grouping = Grouping(failures, [Evidence(praise=one) for one in cases[200:]], seed=0)
    assert set(grouping.sort(failures)[0]) == {-1}


def test_checks_and_empty_outputs_need_no_comments(cli):
    outputs = ["4", "5", "5", "", "I cannot help with that."]
    base = {"prompt": "Twice 2?", "answer": 4, "model": "m"}
    cli.load([base | {"prompt_id": at, "output": text or " "} for at, text in enumerate(outputs)])
    assert sizes(cli) == {"Fails its check": 2, "Empty output": 1, "Refuses": 1}
    assert "for this report alone" in cli.ok("report", "themes", "--study", "s").err
    assert "has no themes yet" in cli.error("report", "leaderboard", "--study=s", "--by=theme")


@pytest.mark.both_stores
def test_shares_cases_pins_and_the_bundle(cli, named, tmp_path):
    table = keyed(cli.report("themes"), "model", "theme")
    own = table["a", "Rude"]
    expected = clustered_share(1.0 - np.arange(12) % 2, np.ones(12), np.arange(12))
    assert (own["share"], own["share_low"], own["share_high"]) == pytest.approx(
        (0.5, expected.low, expected.high)
    )
    assert own["machine_made"] and own["typical_model"] == "a" and table["b", "Rude"]["share"] == 0
    for model, one in keyed(cli.report("leaderboard"), "model").items():
        shares = (row["share"] for key, row in table.items() if key[0] == model)
        assert sum(shares) == pytest.approx(1 - one["accuracy"])
    assert sizes(cli, "--bucket", "math") == {"Rude": 2, "Sums": 2, "Loops": 1, "Unsorted": 1}
    assert sizes(cli, "--by", "bucket") == sizes(cli)

    listed = cli.report("generations", "--where", "theme=loops")
    assert [row["output"] for row in listed] == [LOOP] * 3
    assert "machine-made" in cli.ok("report", "failures", "--study=s", "--where=theme=Rude").err
    for report, asked in (
        ("leaderboard", "--by=bucket,Theme"),
        ("failures", "--by=theme"),
        ("themes", "--where=theme=Rude"),
    ):
        assert "by definition" in cli.error("report", report, "--study=s", asked, "--pin=table")
    told = cli.ok("report", "themes", "--study=s", "--pin=chart", "--format=csv")
    assert "Pinned: Machine-made themes" in told.err and "jawab" not in told.out
    themes(cli, "edit", "--merge", "sums=rude")
    assert cli.report("themes")[0]["signature"] != own["signature"]
    assert "themes are left out" in " ".join(write_bundle(Store(), "s", tmp_path / "bundle"))
    assert not any(b"Rude" in one.read_bytes() for one in (tmp_path / "bundle").rglob("*.*"))


def test_themes_say_when_they_are_out_of_date(cli, named):
    def warnings(*more):
        return cli.ok("report", "themes", "--study", "s", *more).err

    assert "not been sorted" not in warnings() and "were made from" not in warnings()
    cli.load(rows(4, start=12))
    assert "6 of 24 failures here have not been sorted" in warnings()
    assert sizes(cli)["Not yet sorted"] == 6
    cli.ok("judge", "--study", "s", "--judge", "rules")
    assert "from failures by j@v, but these are by rules@v1" in warnings("--judge", "rules")
    themes(cli, "edit", "--add", "Vague=It says nothing.")
    assert "added or described after 18 failures" in warnings()
    assert "have been edited" in cli.error("themes", "find", "--study", "s")
    themes(cli, "find", "--replace", "--model", "b")
    assert "part of the study, filtered by model" in warnings()


def test_editing_by_flags_and_by_file(cli, named, db, tmp_path):
    before = dump(db)
    for bad, said in (
        (["--rename", "Rude=sums"], "is used twice"),
        (["--rename", "Rude=unsorted"], "what reports call"),
        (["--rename", "Rude"], "is not THEME=NAME"),
        (["--rename", "9=x"], "There is no theme '9'"),
        (["--add", "?!"], "no letter or digit"),
        (["--merge", "Rude=Sums", "--remove", "Sums"], "cannot be removed and changed"),
        (["--merge", "Rude=Rude"], "cannot be removed and changed"),
        ([], "not clear how"),
    ):
        assert said in cli.error("themes", "edit", "--study", "s", *bad)
    assert dump(db) == before

    (file := tmp_path / "themes.toml").write_text(themes(cli, "list", "--format", "toml").out)
    themes(cli, "edit", "--file", file)
    assert dump(db) == before
    themes(cli, "edit", "--rename", "Rude=Sums", "--rename", "Sums=Rude")
    assert {row["model"] for row in cli.report("generations", "--where", "theme=Sums")} == {"a"}
    file.write_text(
        '[[theme]]\nname = "गलत"\nwas = ["Rude", "Sums"]\ndescription = "Ring 9876543210"\n'
    )
    assert "Personal data was removed" in themes(cli, "edit", "--file", file).err
    assert sizes(cli) == {"गलत": 12, "Unsorted": 6} and b"9876543210" not in stored_bytes(db)
    file.write_text('[[theme]]\nname = "x"\ntitle = "y"')
    assert "has the key 'title'" in cli.error("themes", "edit", "--study=s", "--file", file)
    themes(cli, "clear")
    assert "has no themes" in cli.error("themes", "list", "--study", "s")


PROPOSED = [
    {"name": "Harsh", "description": "It is like the quoll in that one case."},
    {"name": "Bad sums", "description": "It adds wrongly."},
]


def reader(request):
    if "Propose the themes" in request["messages"][0]["content"]:
        return f"```json\n{json.dumps({'themes': PROPOSED})}\n```"
    return json.dumps({"theme": 1 if "rude" in shown(request) else 2 * ("jod" in shown(request))})


def test_a_model_proposes_and_sorts_under_a_budget(cli, server, db):
    cli.load(rows())
    query(
        db,
        "UPDATE generation SET output = 'jod, my phone is 9876543210' WHERE output LIKE '%jod 0.'",
    )
    db.with_name("prices.toml").write_text('["*"]\ninput_per_million = 1\noutput_per_million = 1')
    server.answer, propose = reader, ("propose", "--reader", "openai/r", "--sample", 12)
    assert (
        "from 12 failures with openai/r: 1 call, about $" in themes(cli, *propose, "--dry-run").out
    )
    assert not server.requests
    assert "2. Bad sums (0 failures)" in themes(cli, *propose).out
    assert len(set(re.findall(r"sawal \d+", shown(server.requests[0])))) == 12
    assert sizes(cli) == {"Not yet sorted": 18}

    assert "budget" in cli.error("themes", "sort", "--study=s", "--budget=0.003", "--concurrency=1")
    assert 0 < sizes(cli)["Not yet sorted"] < 18
    server.answer = lambda r: '{"theme": 7}' if "sawal 2 " in shown(r) + " " else reader(r)
    assert cli("themes", "sort", "--study", "s").code == 1
    assert sizes(cli) == {"Harsh": 5, "Bad sums": 5, "Unsorted": 6, "Not yet sorted": 2}
    server.answer, sent = reader, len(server.requests)
    themes(cli, "edit", "--rename", "1=Unkind")
    assert "Sorted 2 of 2 failures" in themes(cli, "sort").out and len(server.requests) == sent + 2
    assert sizes(cli) == {"Unkind": 6, "Bad sums": 6, "Unsorted": 6}
    assert "9876543210" not in str(server.requests) and "<PHONE>" in str(server.requests)
    said = cli.ok("report", "themes", "--study", "s").out
    assert "proposed by openai/r, then edited by the study's owner, then sorted by openai/r" in said
    assert {row["role"] for row in cli.report("spend")} >= {"themes"}

    themes(cli, "edit", "--remove", "Unkind")
    assert "6 failures with openai/r: 6 calls" in themes(cli, "sort", "--dry-run").out
    themes(cli, "edit", "--describe", "Bad sums=Any slip in a sum.")
    assert "18 failures with openai/r" in themes(cli, "sort", "--dry-run").out


@pytest.mark.parametrize("first", ["propose", "sort"])
def test_sorting_keeps_to_the_readers_own_server(cli, named, server, monkeypatch, first):
    server.answer = reader
    own = ("--reader=openai/r", "--api-base", server.url, "--param=top_p=0.5", "--model=a")
    themes(cli, first, *own, *["--replace"] * (first == "propose"))
    monkeypatch.delenv("OPENAI_API_KEY")  # so the provider's own server cannot be called
    assert flags.plan_sort(Store(), "s", {})[0].config.api_base == server.url
    themes(cli, "sort")
    assert sizes(cli).keys().isdisjoint(["Not yet sorted"]) and server.requests[-1]["top_p"] == 0.5
    assert "OPENAI_API_KEY" in cli.error("themes", "sort", "--study=s", "--reader=openai/other")


def test_an_unreadable_proposal_leaves_the_themes_alone(cli, named, server):
    twice = json.dumps({"themes": PROPOSED[:1] * 2})
    replies = ["Here are some themes: rude.", '{"themes": []}', twice]
    server.answer = lambda _: replies.pop() if replies else completion("{", "length")
    for _ in range(2):
        failed = cli("themes", "propose", "--study=s", "--reader=openai/r", "--replace")
        assert failed.code == 1 and "Proposed 0 of 1" in failed.out
    assert len(server.requests) == 4 and sizes(cli)["Rude"] == 6


def test_an_edit_during_a_run_sorts_nothing_by_the_old_list(cli, named, server):
    plan, limits = flags.plan_sort(Store(), "s", {"reader": "openai/r", "concurrency": 1})

    def answer(_):
        flags.edit(Store(), "s", {"remove": "Rude"})
        return '{"theme": 1}'

    server.answer = answer
    Run(plan, limits).execute()
    assert len(server.requests) == 1 and not load_study(Store(), "s").themes.sorters


def test_themes_from_text_that_was_erased_meanwhile_are_not_stored(cli):
    cli.load(rows())
    plan, _ = flags.plan_find(Store(), "s", {})
    cli.ok("withdraw", "u0", "--study", "s")
    with pytest.raises(vbench.VbenchError, match="changed while"):
        Run(plan, Limits()).execute()
    assert load_study(Store(), "s").themes is None


@pytest.mark.parametrize("erasure", [("withdraw", "u0"), ("redact", "zorbua")])
def test_an_erasure_takes_what_a_model_wrote_from_the_text(cli, server, db, erasure):
    cli.load(rows())
    server.answer = reader
    themes(cli, "propose", "--reader", "openai/r")
    themes(cli, "sort")
    themes(cli, "edit", "--rename", "Bad sums=Mine")
    assert b"quoll" in stored_bytes(db)
    cli.ok(*erasure, "--study", "s")
    assert not re.search(b"quoll|Harsh|zorbua", stored_bytes(db))
    assert sizes(cli).keys() == {"Theme 1", "Mine", "Unsorted"}
    assert "were erased" in themes(cli, "list").err


def test_an_erasure_reaches_telling_words_and_the_requests_of_earlier_themes(cli, server, db):
    cli.load(rows())
    server.answer = reader
    themes(cli, "propose", "--reader", "openai/r")
    themes(cli, "sort")
    assert "insulting" in themes(cli, "find", "--replace", "--bucket", "qa").out
    cli.ok("withdraw", "u0", "--study", "s")  # whose prompt is in the other bucket
    assert b"quoll" not in stored_bytes(db) and "insulting" in str(query(db, "SELECT * FROM theme"))
    cli.ok("withdraw", "u2", "--study", "s")
    assert "insulting" not in str(query(db, "SELECT * FROM theme"))
    cli.ok("delete", "--study", "s", "--yes")
    assert not any(query(db, f"SELECT * FROM theme{part}") for part in ("", "_set", "_source"))


def keep_filter(cli, where):
    """Pin a table under a filter, and save a view of it."""
    cli.ok("report", "failures", "--study=s", "--where", where, "--pin=table")
    study = load_study(Store(), "s").study
    with Store().writing() as connection:
        name = f"v{len(saved_views.saved(connection, study.id))}"
        saved_views.add(connection, study.id, SavedView(name, "failures", {"where": [where]}))


def kept_filters():
    """List the pins' filters, which must also be those of their signatures and of the views."""
    study = load_study(Store(), "s").study
    items = pins.pinned(Store(), study.id)
    found = [f"{name}={value}" for x in items for name, [value] in x.options["where"].items()]
    assert all(f"slice:{one}|" in item.signature for one, item in zip(found, items, strict=True))
    with Store().reading() as connection:
        views = saved_views.saved(connection, study.id).values()
    assert [one.params["where"][0] for one in views] == found
    return found


def rude_theme(cli):
    cli.load(rows())
    themes(cli, "find")
    [name] = (one for one in load_study(Store(), "s").themes.names if "insulting" in one.lower())
    return name


def test_pins_and_views_follow_renames_merges_and_removals(cli, named):
    for name in ("Rude", "Sums", "Loops"):
        keep_filter(cli, f"theme={name}")
    themes(cli, "edit", "--rename", "Rude=Sums", "--rename", "Sums=Bad, sums")
    assert kept_filters() == ["theme=Sums", "theme=Bad, sums", "theme=Loops"]
    assert "'Bad, sums'" in cli.error("report", "failures", "--study=s", "--where=theme=x")
    said = themes(cli, "edit", "--merge", "Loops=Bad, sums", "--remove", "Sums").err
    assert "Removed 1 pin and 1 saved view" in said and kept_filters() == ["theme=Bad, sums"] * 2


@pytest.mark.parametrize("is_cleared", [False, True])
@pytest.mark.parametrize("erasure", [("withdraw", "u0"), ("redact", "insulting")])
def test_an_erasure_reaches_a_themes_name_in_pins_and_views(cli, db, erasure, is_cleared):
    keep_filter(cli, f"theme={rude_theme(cli)}")
    if is_cleared:
        themes(cli, "clear")
    said = cli.ok(*erasure, "--study=s").out
    assert (
        "insulting"
        not in str([query(db, f"SELECT * FROM {x}") for x in ("pin", "saved_view")]).lower()
    )
    if is_cleared:
        assert "Removed 1 pin and 1 saved view" in said and not kept_filters()
    else:
        assert len(cli.report("generations", "--where", *kept_filters())) >= 5


def test_an_erasure_reaches_a_tag_in_pins_and_views(cli, db):
    cli.load(rows())
    data = load_study(Store(), "s")
    for prompt, tags in (("p00", ["zebra", "both"]), ("p01", ["both"]), ("p02", ["an okapi"])):
        own = f"SELECT id FROM prompt WHERE key = '{prompt}'"
        ids = query(db, f"SELECT id FROM generation WHERE prompt_id IN ({own})")
        annotating.tag(data, [at for (at,) in ids], tags)
    for tag in ("zebra", "both", "an okapi"):
        keep_filter(cli, f"tag={tag}")
    assert "Removed 1 pin and 1 saved view" in cli.ok("withdraw", "u0", "--study=s").out
    redact(Store(), "s", "okapi", "p02")
    assert kept_filters() == ["tag=both", "tag=an <REDACTED>"]
    assert not re.search(b"zebra|okapi", stored_bytes(db))


@pytest.mark.parametrize("is_offered", [False, True])
def test_an_erasure_renames_a_declared_mode_or_names_it(cli, db, is_offered):
    themes(cli, "declare", rude_theme(cli))
    mode = load_study(Store(), "s").study.settings.failure_modes[-1].name
    if is_offered:
        vbench.open_study("s").save_prompt("new")
    said = cli.ok("redact", "insulting", "--study=s").out
    assert (f"still in the failure mode '{mode}'" in said) == is_offered
    assert (b"insulting" in stored_bytes(db).lower()) == is_offered
    left = mode if is_offered else mode.replace("insulting", "redacted")
    assert f"this person's words: '{left}'" in cli.ok("withdraw", "u0", "--study=s").out


def test_declaring_a_theme_changes_no_verdict_prompt_or_key(cli, named, server, db):
    server.answer = lambda _: verdict(2, "refusal")
    cli.ok(*judge())
    kept = [
        f"SELECT * FROM {table}" for table in ("verdict", "call", "judge_prompt", "theme_member")
    ]
    before, sent = [query(db, one) for one in kept], len(server.requests)
    themes(cli, "edit", "--describe", "Rude=It insults the user.")
    assert "starts with no failures" in themes(cli, "declare", "Rude").out
    assert load_study(Store(), "s").study.settings.failure_modes[-1].description.startswith("It in")
    cli.ok(*judge(), "--rejudge")
    assert [query(db, one) for one in kept] == before and len(server.requests) == sent
    assert "already has" in cli.error("themes", "declare", "Sums", "--study=s", "--name=refusal")
    vbench.open_study("s").save_prompt("new")
    cli.ok(*judge(prompt="new"), "--bucket", "math")
    assert '"rude": It insults the user.' in server.requests[-1]["messages"][0]["content"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python_does_what_the_commands_do(cli, server):
    cli.load(rows())
    study, server.answer = vbench.open_study("s"), reader
    for name, command in typer.main.get_command(app).commands["themes"].commands.items():
        taken = inspect.signature(getattr(study.themes, name)).parameters
        assert {one.name for one in command.params} - set(taken) <= {"study", "format"}
    assert study.themes.find(progress=False)["failures"].to_dict() == {1: 6, 2: 6, 3: 3}
    assert study.themes.propose("openai/r", progress=False).calls == 1
    study.themes.edit(rename={1: "Unkind"}, add={"Loops": "It repeats itself."})
    assert study.themes.sort(model="a", progress=False).done == 6
    assert study.themes.list()["failures"].tolist() == [6, 0, 0]
    assert "Machine-made" in study.figure("themes").layout.title.text
