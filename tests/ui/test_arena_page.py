import html

import pytest
from battle_steps import battle_table
from helpers import ROOT
from streamlit.testing.v1 import AppTest
from study_steps import results

TABS = ("ratings", "matrix", "cost", "agreement", "biases", "rankings")


def page(path, read_only):
    import runpy

    import streamlit as st

    from vbench.store.database import Store
    from vbench.ui import url
    from vbench.ui.filters import filter_bar

    url.begin_run("Arena")
    store = Store()
    store.read_only = read_only
    st.session_state["view"] = filter_bar(store)
    runpy.run_path(path)


@pytest.fixture
def shown(monkeypatch):
    """Give a page's text. Its links, which need the navigation, are written out."""

    def link(path, *, query_params, **_):
        import streamlit as st

        st.html(f"[{path} {query_params.get('with', '')}]")

    def text(name="arena", read_only=False, **params):
        app = AppTest.from_function(page, args=[str(ROOT / "pages" / f"{name}.py"), read_only])
        app.query_params.update(params)
        assert not app.run(timeout=120).exception
        return html.unescape(" ".join(element.proto.body for element in app.get("html")))

    monkeypatch.setattr("streamlit.page_link", link)
    return text


def test_without_battles_it_says_how_to_add_them(cli, shown):
    cli.load(results() + results(model="other"))
    text = shown()
    assert "no battles" in text and "[pages/judge.py pairs]" in text
    assert "pages/rate.py" in text and "pages/upload.py" in text


@pytest.mark.parametrize("scorer", ["judge", "rater"])
def test_every_tab_has_something_to_say_with_one_kind_of_scorer(cli, shown, scorer):
    cli.load([row for row in battle_table(4) if scorer in row])
    for tab in TABS:
        text = shown(tab=tab, read_only=scorer == "rater")
        assert "vb-finding" in text or "vb-info" in text, tab
    assert "at least two models" in shown(model="kite")


def test_other_pages_point_to_arena_in_a_study_of_battles_alone(cli, shown):
    cli.load(battle_table(4))
    assert "highest rating" in shown("overview")
    for name in ("overview", "failures", "compare", "agreement"):
        assert "pages/arena.py" in shown(name), name


def test_the_pairwise_judge_follows_the_filter_bar_until_one_is_chosen(cli, shown):
    judged = [row for row in battle_table(2) if "judge" in row]
    cli.load([row | {"judge": judge} for row in judged for judge in "jkl"])
    scored = {"prompt_id": "p0", "model": "kite", "judge_prompt": "v1", "judge_score": 3}
    cli.load([scored | {"judge": judge} for judge in "jk"])
    assert "judge:k@v1" in shown(judge="k")
    assert "judge:l@v1" in shown(judge="k", pairwise="l@v1")
