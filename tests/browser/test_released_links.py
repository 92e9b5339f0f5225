"""Each release's links open the view that they did. See `released/behaviour.py`."""

import gzip
import json
from urllib.parse import parse_qsl, urlencode

import pytest
from helpers import ROOT

RECORDINGS = sorted((ROOT / "tests" / "released").glob("*-behaviour"))
TITLES = {"": "overview", "home": "vbench", "manual": ""}  # the others are their paths


@pytest.mark.parametrize("folder", RECORDINGS, ids=lambda path: path.name)
def test_each_parameter_still_changes_its_page(folder, db, dashboard):
    db.write_bytes(gzip.decompress((folder / "store.db.gz").read_bytes()))
    dashboard.serve()

    def visit(path, params):
        page = dashboard.served(f"{path}?{urlencode(params)}")
        assert page.title.lower() == TITLES.get(path, path)
        assert "part of the link was ignored" not in page.text, (path, params)
        assert params.items() <= set(page.params), path
        return page.lines

    for link, parameters in json.loads((folder / "links.json").read_text("utf-8")).items():
        path, _, query = link.partition("?")
        params = {"study": "simulated"} | dict(parse_qsl(query))
        usual = visit(path, params)
        # Otherwise a parameter that the page no longer reads would still seem to change it.
        assert visit(path, params | {"unread": "1"}) == usual, link
        for parameter in parameters.split():
            assert visit(path, params | dict(parse_qsl(parameter))) != usual, (link, parameter)
