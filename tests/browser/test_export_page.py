import io
import json
import zipfile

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
        on_screen |= set(page.locator(".vb-signature").all_text_contents())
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
