"""English glosses: paid for once, marked with their model, and gone with their originals."""

import pytest
from helpers import keyed, stored_bytes
from loopback import asked
from study_steps import invite

import vbench
from vbench.analysis.cases import browsing
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.store.database import Store

ROWS = [
    {"prompt_id": "a", "prompt": "रमेश कहाँ है?", "participant": "u1", "language": "hi"}
    | {"model": "m", "output": "<think>hm</think>बाज़ार में", "rater": "r", "human_score": 2}
    | {"rater_note": "अधूरा जवाब"},
    {"prompt_id": "b", "prompt": "آپ کیسے ہیں؟", "participant": "u2", "language": "ur"}
    | {"model": "m", "output": " "},
]
ENGLISH = {
    "रमेश कहाँ है?": "Where is Ramesh?",
    "<REDACTED> कहाँ है?": "Where is <REDACTED>?",
    "बाज़ार में": "In the bazaar",
    "अधूरा जवाब": "Half an answer",
    "آپ کیسے ہیں؟": "How are you?",
}
EVERY_PART = ("--of=prompt", "--of=output", "--of=note")


def gloss(*flags):
    return "gloss", "--study=s", "--translator=openai/t", *flags


def glossed(cli, *flags):
    return [row["gloss"] for row in cli.report("glosses", *flags)]


@pytest.fixture(autouse=True)
def study(cli, server):
    cli.load(ROWS)
    server.answer = lambda request: ENGLISH[asked(request).splitlines()[1]]


def test_each_part_is_glossed_once_and_marked_with_its_model(cli, server):
    assert "Glossing 4 texts with openai/t: 4 calls" in cli.ok(*gloss(*EVERY_PART, "--dry-run")).out
    assert server.requests == []

    assert "Glossed 4 of 4 texts" in cli.ok(*gloss(*EVERY_PART)).out
    assert "Already glossed by it: 4" in cli.ok(*gloss(*EVERY_PART)).err

    rows = cli.report("glosses")
    assert len(server.requests) == 4
    assert [(row["part"], row["rater"], row["gloss"], row["translator"]) for row in rows] == [
        ("prompt", None, "Where is Ramesh?", "openai/t"),
        ("output", None, "In the bazaar", "openai/t"),
        ("note", "r", "Half an answer", "openai/t"),
        ("prompt", None, "How are you?", "openai/t"),
    ]
    assert glossed(cli, "--language=ur") == ["How are you?"]
    assert keyed(cli.report("spend"), "role")["glosses"]["calls"] == 4


def test_the_translator_is_chosen_once_with_its_server(cli, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_BASE")
    assert "--translator" in cli.error("gloss", "--study=s")
    cli.ok(*gloss("--prompt-id=b", "--api-base", server.url))

    result = vbench.open_study("s").gloss(of=["output"], progress=False)

    assert (result.done, result.calls) == (1, 1)
    assert glossed(cli) == ["In the bazaar", "How are you?"]


def test_another_translators_gloss_takes_the_place_of_the_first(cli, server):
    cli.ok(*gloss("--prompt-id=b"))
    server.answer = lambda request: "How do you do?"
    cli.ok(*gloss("--prompt-id=b", "--translator=openai/u"))
    assert glossed(cli) == ["How do you do?"]


def test_a_gloss_goes_with_a_redacted_name_that_it_spells_otherwise(cli, db):
    cli.ok(*gloss(*EVERY_PART))
    cli.ok("redact", "रमेश", "--study=s")
    assert b"Ramesh" not in stored_bytes(db) and len(glossed(cli)) == 3

    cli.ok(*gloss())
    assert glossed(cli)[0] == "Where is <REDACTED>?"

    cli.ok("withdraw", "u1", "--study=s")
    assert glossed(cli) == ["How are you?"]
    assert b"bazaar" not in stored_bytes(db) and b"Half an" not in stored_bytes(db)


def test_a_read_only_visitor_gets_the_glosses_and_a_rater_does_not(cli):
    cli.ok(*gloss(*EVERY_PART))
    cli.ok("sample", "--study=s", "--ratings=2", "--twice=0")

    (store := Store()).read_only = True
    view = View(load_study(store, "s"), Filters(), None)
    case = browsing.cases(view, view.rows)[0]
    card = repr(invite(cli, "Asha", "Urdu").state())

    assert case.glosses[case.prompt] == ("Where is Ramesh?", "openai/t")
    assert case.glosses["अधूरा जवाब"].text == "Half an answer"
    assert "آپ کیسے" in card and "How are you" not in card


def test_a_note_on_published_text_is_scrubbed_on_its_way_out(cli, server):
    row = {"prompt": "Helpline?", "model": "m", "output": "o", "rater": "r", "human_score": 1}
    cli.load([row | {"rater_note": "mail asha.rao@gmail.com"}], "--public", study="p")
    server.answer = lambda request: "Mail me"
    cli.ok("gloss", "--study=p", "--translator=openai/t", "--of=note")
    assert "mail <EMAIL>" in asked(server.requests[0])


@pytest.mark.parametrize(
    ("flag", "told"),
    [
        ("--of=verdict", "Use: prompt, output, note."),
        ("--prompt-id=z", "has no prompt 'z'"),
        ("--translator= ", "is not a model"),
        ("--budget=1", "no listed price"),
    ],
)
def test_a_wrong_flag_is_named_before_any_call(cli, server, flag, told):
    assert told in cli.error(*gloss(flag))
    assert server.requests == []


def test_the_last_translators_key_does_not_follow_it_to_another_server(cli, server, monkeypatch):
    monkeypatch.setenv("FIRST_KEY", "sk-for-the-first-server")
    cli.ok(*gloss(f"--api-base={server.url}", "--api-key-env=FIRST_KEY"))
    assert server.envelopes[-1][1]["Authorization"] == "Bearer sk-for-the-first-server"

    cli.ok("gloss", "--study=s", "--of=output", f"--api-base={server.url}/other")

    path, headers = server.envelopes[-1]
    assert "/other/" in path
    assert "first-server" not in headers["Authorization"]
