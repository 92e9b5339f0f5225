import io
import json
import re
import zipfile

from battle_steps import battle_table
from helpers import keyed
from playwright.sync_api import expect


def test_a_tapped_cell_opens_its_battles_and_the_pinned_matrix_is_exported(cli, owner):
    cli.load(battle_table(), study="arena")
    cells = keyed(cli.report("wins", "--score", "human", study="arena"), "model", "opponent")
    page = owner.new_tab(1000, has_touch=True)
    owner.sign_in()
    owner.open("arena?study=arena&tab=matrix&score=human")
    plot = page.locator(".st-key-wins_chart .nsewdrag")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] * 5 / 6)
    expect(page).to_have_url(re.compile("a=wren"))
    cell = cells["wren", "kite"]
    owner.shows(
        f"against kite, with a tie as half. It won {cell['wins']}, tied {cell['ties']} and lost"
    )
    for text in ("**wren** 0", "**kite** 0", "Because <b>0</b>.", "Note 2"):
        owner.shows(text)
    expect(page.locator(".vb-card").first).to_be_in_viewport()
    expect(page.locator(".vb-card").filter(has_text="heron")).to_have_count(0)

    owner.click("Pin")
    owner.open("export?study=arena")
    owner.click("Export")
    _, content = owner.download(page.get_by_role("button", name="Download everything"))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        [item] = json.loads(archive.read("writeup.json"))["items"]
        assert b"wren" in archive.read("figures/wins.csv")
    assert (item["chart"], item["signature"]) == ("wins", cell["signature"])
