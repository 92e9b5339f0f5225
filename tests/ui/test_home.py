"""Home and the manual. `tests/browser/test_first_minute.py` follows their links."""

import html
import re
from contextlib import closing
from urllib.parse import parse_qsl

import pytest
from dataset_mirror import Mirror
from helpers import ROOT
from streamlit.testing.v1 import AppTest

from vbench.analysis.data import load_study
from vbench.store.database import Store
from vbench.ui import access
from vbench.ui.home import download, manual
from vbench.ui.home.next_step import next_step


def script():
    import streamlit as st

    from vbench.ui import access, server, url
    from vbench.ui.filters import study_picker
    from vbench.ui.home import download, open_study, study_list
    from vbench.ui.widgets.safe_text import show_result

    url.begin_run("Home")
    store = server.store()
    study = study_picker(store)
    show_result()
    study_list.show(store, study)
    if not access.is_read_only():
        download.offer(store)
    open_study.show(store, study)
    st.session_state["opened"] = study.name


def home():
    return AppTest.from_function(script, default_timeout=120).run()


def text(app):
    assert not app.exception
    bodies = " ".join(one.proto.body for one in app.get("html"))
    return html.unescape(re.sub(r"<[^>]*>", "", bodies))


def rows(count=40, **columns):
    return [
        {"prompt_id": at, "prompt": f"Question {at}"}
        | {name: value(at) if callable(value) else value for name, value in columns.items()}
        for at in range(count)
    ]


def test_the_next_step_follows_the_study(cli):
    def step(study="s"):
        return next_step(load_study(Store(), study)).action

    answers = {"model": "m", "output": "An answer"}
    judged = answers | {"judge_score": lambda at: 1 + at % 5}
    cli.ok("create", "--study", "s")
    assert step() == "Add prompts"
    for columns, count, action in (
        ({}, 40, "Run models on them"),
        (answers, 40, "Have a judge score them"),
        (judged, 40, "Have people rate a sample"),
        (judged | {"rater": "R", "human_score": 3}, 3, "Have people rate more"),
        (judged | {"rater": "R", "human_score": lambda at: 5 - at % 5}, 40, "Improve the judge"),
        (judged | {"rater": "R", "human_score": lambda at: 1 + at % 5}, 40, "Export"),
    ):
        cli.load(rows(count, **columns))
        assert step().startswith(action)
    cli.load(rows(model="m", output="7", answer="7"), study="checked")
    assert step("checked").startswith("Export")


def test_a_reader_of_one_study_sees_its_findings_and_no_other(cli, monkeypatch):
    cli.load(rows(model="m", output="An answer", judge_score=lambda at: 1 + at % 5), study="open")
    cli.load(rows(1), study="secret")
    finding = cli.ok("report", "findings", "--study", "open").err.splitlines()[0]
    monkeypatch.setenv(access.READ_ONLY, "1")
    monkeypatch.setenv(access.ONLY_STUDY, "open")

    shown = text(home())

    assert finding in shown and "40 prompts" in shown
    assert "secret" not in shown and "Next step" not in shown


def test_findings_use_display_names(cli):
    weak = {"model": "raw-weak", "judge_score": lambda at: 1 + at % 2 if at < 20 else 4 + at % 2}
    others = ({"model": name, "judge_score": lambda at: 4 + at % 2} for name in "abc")
    where = {"state": lambda at: "Goa" if at < 20 else "Kerala"}
    cli.load([row for one in (weak, *others) for row in rows(60, **one, **where)])
    cli.ok("set", "--study", "s", "--label", "raw-weak=Wren")

    shown = text(home())

    assert re.search(r"fail\? →Wren .* Goa", shown) and "raw-weak" not in shown


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with closing(Mirror(tmp_path, monkeypatch)) as running:
        yield running


def test_the_download_outlives_its_tab_and_leaves_a_study_of_that_name_alone(cli, mirror):
    cli.load(rows(1), study="pariksha")
    mirror.answering.clear()
    app = home()
    assert "non-commercial" in text(app) and not mirror.asked
    app.button[0].click().run()

    reloaded = home()
    assert reloaded.get("progress") and not reloaded.button
    mirror.answering.set()
    assert download._latest[Store().location].finished.wait(120)

    assert "Added 36 prompts" in text(reloaded.run())
    assert reloaded.session_state["opened"] == "pariksha-2" and not reloaded.button
    assert len(cli.report("prompts", study="pariksha")) == 1


def test_every_link_within_the_manual_leads_to_a_page_and_a_heading():
    pages = {topic: manual.as_html(topic, {}) for topic in manual.topics()}
    assert len(pages) == len(list((ROOT / "docs").glob("*.md"))) and manual.INDEX in pages
    queries = {
        html.unescape(query)
        for page in pages.values()
        for query in re.findall(r'href="manual\?([^"]+)"', page)
    }
    links = [dict(parse_qsl(query)) for query in queries]
    assert {link["topic"] for link in links} >= pages.keys() - {manual.INDEX}
    for link in links:
        if "section" in link:
            assert f'data-section="{link["section"]}"' in pages[link["topic"]], link
