import io
import json
import zipfile

import pytest
from playwright.sync_api import expect

PAGES = (
    "?bucket=qa&bucket=math",
    "routing?max_loss=0.2&traffic_heavy=50",
    "agreement?by=band&judges=selected&judge=sim-judge-crow&version=v2&threshold=0.4",
)


def test_what_is_pinned_is_what_is_exported(dashboard, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "nothing"))
    cli.ok("simulate", "--study", "s", "--prompts", 96)
    dashboard.serve()
    page, on_screen, pinned = dashboard.page, set(), 0
    for path in PAGES:
        dashboard.open(path)
        if path.startswith("agreement"):
            page.get_by_text("Every κ, with its interval").click()
            dashboard.settle()
        for method in page.get_by_role("button", name="Method").locator("visible=true").all():
            method.click()
            on_screen.add(page.locator(".vb-signature").locator("visible=true").inner_text())
            page.keyboard.press("Escape")
            expect(page.locator(".vb-signature").locator("visible=true")).to_have_count(0)
        unpinned = page.get_by_role("button", name="Pin", exact=True).locator("visible=true")
        for left in reversed(range(unpinned.count())):
            unpinned.first.click()
            expect(unpinned).to_have_count(left)
            pinned += 1

    dashboard.open("export")
    dashboard.click("Remove")
    expect(page.get_by_role("button", name="Remove")).to_have_count(pinned - 1)
    dashboard.click("Export")
    dashboard.shows("Install Chromium")
    assert "has changed" not in page.get_by_test_id("stMain").inner_text()
    name, content = dashboard.download(page.get_by_role("button", name="Download everything"))
    assert name == "simulated-s-export.zip"
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        items = json.loads(archive.read("writeup.json"))["items"]
        report = archive.extract("report.html", tmp_path)
    assert len(items) == pinned - 1 >= 7
    assert {item["signature"] for item in items if not item["chart"]} <= on_screen

    offline = dashboard.visitor(offline=True)
    offline.context.unroute_all()
    requests = []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto(f"file://{report}")
    expect(offline.locator(".js-plotly-plot")).to_have_count(sum(bool(i["chart"]) for i in items))
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []


def test_a_pin_is_renamed_and_edited_at_print_size(owner, cli):
    cli.ok("simulate", "--study", "edited", "--prompts", 48)
    cli.report("leaderboard", "--pin", "chart", study="edited")
    page = owner.page

    def enter(box, text):
        box.fill(text)
        box.press("Enter")
        owner.settle()

    owner.open("export?study=edited")
    page.get_by_text("Display names, order and colours").click()
    enter(page.get_by_placeholder("sim-heron", exact=True), "Heron <b>")
    page.get_by_text("Preview and edit").click()
    owner.settle()
    owner.choose("Page", "ACL")
    owner.choose("Measure", "Pass rate")
    owner.choose("Models", "Heron")
    enter(page.get_by_label("Horizontal axis label"), "Right answers")
    enter(page.get_by_label("From (%)"), "90")
    enter(page.get_by_label("To (%)"), "20")
    owner.shows("That was not saved. An axis must begin below its end.")
    enter(page.get_by_label("From (%)"), "10")
    owner.shows("leaves out 1 of its points")

    owner.open("export?study=edited")
    page.get_by_text("Preview and edit").click()
    figure = page.locator(".js-plotly-plot .main-svg").first
    expect(figure.locator(".ytick")).to_have_text(["Heron <b>"])
    expect(page.locator(".xtitle")).to_have_text("Right answers")
    assert figure.bounding_box()["width"] == pytest.approx(3.03 * 96, abs=2)
