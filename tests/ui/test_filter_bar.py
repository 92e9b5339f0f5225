"""The filter bar of a study with tags."""

import pytest
from streamlit.testing.v1 import AppTest

import vbench


def bar():
    from vbench.store.database import Store
    from vbench.ui import url
    from vbench.ui.filters import filter_bar

    url.begin_run("Failures")
    filter_bar(Store())


@pytest.fixture
def study(cli):
    cli.load([{"prompt_id": "p", "prompt": "q", "model": one, "output": "o"} for one in "ab"])
    study = vbench.open_study("s")
    study.tag("odd", prompt_id="p", model="a")
    return study


def filtered_by_tag():
    app = AppTest.from_function(bar, default_timeout=60)
    app.query_params["where"] = "tag=odd"
    return app.run()


def said(app):
    return " ".join(one.proto.body for one in app.get("html"))


def test_removing_the_last_use_of_the_chosen_tag_blames_no_link(study):
    app = filtered_by_tag()
    study.untag("odd", prompt_id="p", model="a")
    assert "so that filter was cleared" in said(app.run())
    assert "link" not in said(app) and "where" not in app.query_params
    assert "that part of the link was ignored" in said(filtered_by_tag())


def test_the_model_comes_before_the_tag(study):
    assert [one.label for one in filtered_by_tag().multiselect][-2:] == ["Model", "Tag"]
