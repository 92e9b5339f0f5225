import io
import re
import sys
import threading

import pandas as pd
import pytest
from battle_steps import add_battles_from_scores
from helpers import ROOT, dump
from loopback import shown, verdict
from playwright.sync_api import expect
from public_layouts import write_hanna, write_pariksha

PAGES = (
    "Overview",
    "Failures",
    "Frontier",
    "Routing",
    "Suites",
    "Compare",
    "Arena",
    "Agreement",
    "Judge",
    "Rate",
    "Runs",
    "Prompts",
    "Upload",
    "Export",
)


def test_filter_read_edit_rejudge_compare_and_download(cli, server, dashboard):
    page = dashboard.page
    server.answer = lambda request: verdict(1 + len(shown(request)) % 5, reasoning="By length.")
    dashboard.serve()
    dashboard.open("overview")
    dashboard.shows("1,476 prompts, 17,712 generations")

    dashboard.choose("State", "Tamil Nadu")
    dashboard.choose("Task bucket", "Cultural")
    dashboard.choose("Code-mix band", "Heavy code-mix")
    flags = ["--state", "Tamil Nadu", "--bucket", "cultural", "--band", "heavy"]
    board = cli.report("leaderboard", *flags, "--score", "corrected", study="simulated")
    expect(dashboard.finding).to_contain_text(f"{board[0]['score']:.2f} out of 5")
    _, data = dashboard.download(page.locator(".st-key-csv_chart_leaderboard_chart button:visible"))
    assert list(pd.read_csv(io.BytesIO(data))["low"]) == pytest.approx(
        [row["low"] for row in board]
    )

    dashboard.go("Failures")
    expect(page).to_have_url(
        re.compile(r"failures\?.*state=Tamil\+Nadu.*bucket=cultural.*band=heavy")
    )
    dashboard.click("Compare all models")
    expect(page.locator(".vb-card")).to_have_count(12)
    expect(page.locator(".vb-prompt")).to_contain_text(re.compile("[\u0b80-\u0bff]"))
    dashboard.click("Back to the list")
    dashboard.click("Clear filters")
    dashboard.shows("1,476 prompts")

    dashboard.go("Judge")
    expect(dashboard.finding).to_contain_text("sim-judge-owl@v2")
    dashboard.click("Edit instructions", "tab")
    page.get_by_role("textbox", name="Edit a copy").fill("Reward brevity above all.")
    dashboard.click("Save as a new version")
    expect(page.get_by_test_id("stToast")).to_contain_text("Saved v4")
    expect(page.locator("ins")).to_contain_text("Reward brevity")

    dashboard.click("Re-judge", "tab")
    page.get_by_role("textbox", name="Judge model").fill("openai/gpt-4o-mini")
    page.keyboard.press("Enter")
    expect(dashboard.finding).to_contain_text(
        re.compile(r"221 generations .*@v4: \d+ calls, about \$")
    )
    calls = int(re.search(r"(\d+) calls", dashboard.finding.inner_text())[1])
    assert server.requests == []
    dashboard.click("Start judging")
    dashboard.shows("finished. Judged 221 of 221")
    assert len(server.requests) == calls
    assert server.requests[0]["messages"][0]["content"].startswith("Reward brevity above all.")

    expect(dashboard.finding).to_contain_text("0 calls")
    expect(page.get_by_role("button", name="Start judging")).to_be_disabled()
    cli.ok(
        "judge",
        "--study",
        "simulated",
        "--judge",
        "openai/gpt-4o-mini",
        "--prompt",
        "v4",
        "--rated-only",
    )
    assert len(server.requests) == calls

    dashboard.click("Compare two", "tab")
    expect(dashboard.finding).to_contain_text("@v4 agrees with people worse than sim-judge-owl@v1")
    dashboard.shows("By length.")
    name, svg = dashboard.download(page.get_by_role("button", name="as SVG"))
    assert name == "simulated-versions.svg"
    assert b"gpt-4o-mini@v4" in svg and b"Simulated data" in svg
    assert dashboard.download(page.get_by_role("button", name="as PNG"))[1].startswith(b"\x89PNG")


def test_a_deep_link_into_a_fresh_server(cli, dashboard):
    cli.ok("simulate", "--study", "sim", "--prompts", 120)
    add_battles_from_scores("sim")
    cli.load([{"prompt": "A newer study"}])
    dashboard.serve(sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.port")
    query = "study=sim&state=KA&bucket=qa&bucket=math"
    dashboard.open(f"frontier?{query}")
    expect(dashboard.page.locator("h1")).to_have_text(["Frontier"])
    dashboard.shows("8 prompts, 96 generations")
    expect(dashboard.finding).to_be_visible()
    for title in PAGES:
        page = dashboard.served(f"{title.lower()}?{query}")
        assert page.title == title
        for tag in ("State: Karnataka", "8 prompts, 96 generations", "Simulated data"):
            assert tag in page.text, title
        assert b'class="vb-finding' in page.received, title


def test_stored_text_shows_as_written_and_fetches_nothing(cli, server, dashboard):
    image = f"![]({server.url}/a.png)"
    outputs = [
        f"<script>document.title = 'run'</script><img src='{server.url}/b.png'>",
        f"{image} **bold** :red[x] &amp;",
        "$5 and $10",
        "پاکستان کا دارالحکومت اسلام آباد ہے۔",
        "  indented\n\n \n    # deeper\n",
    ]
    name = f"{image} <b>$1 $2</b>"
    common = {"model": name, "state": name, "bucket": name, "judge": name, "cost_usd": 1}
    cli.load(
        [
            common
            | {"prompt_id": i, "prompt": text, "output": text, "reasoning": text}
            | {"judge_prompt": version, "judge_score": score, "rater": name, "human_score": 1 + i}
            for i, text in enumerate(outputs)
            for version, score in (("a", 1), (name, 2))
        ],
        study=name,
    )
    page = dashboard.page
    dashboard.serve()
    for path in ("failures", "judge?held_out=show"):
        dashboard.open(path)
        texts = page.locator(".vb-text")
        assert set(outputs) <= set(texts.all_text_contents())
        expect(texts.filter(has_text="پاکستان").first).to_have_css("direction", "rtl")
    for path in (
        "prompts",
        "prompts?tab=coverage",
        "?by=state",
        "frontier?by=bucket",
        "agreement?by=state",
        "failures?prompt=1",
        "upload",
    ):
        dashboard.open(path)
        dashboard.shows(name)
        expect(page.locator(".katex, [data-testid=stMain] img")).to_have_count(0)
    assert page.title() != "run"


def test_a_heatmap_cell_leads_to_its_failures(cli, owner):
    page = owner.page
    owner.open("?study=sim&by=band")
    cell = cli.report("leaderboard", "--by", "band", "--score", "corrected", study="sim")[6]
    point = page.locator(".st-key-heatmap .point").nth(6)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.click(box["x"] + 45, box["y"] + 15, delay=50)  # beside the label
    expect(page.locator("h1")).to_have_text(["Failures"])
    owner.shows(f"Model: {cell['model']}")
    owner.shows("Code-mix band: Heavy code-mix")
    failing = f"about {1 - cell['accuracy']:.0%} of {cell['n_generations']} generations"
    expect(owner.finding).to_contain_text(failing)
    page.go_back()
    expect(page.locator("h1")).to_have_text(["Overview"])
    owner.shows("400 prompts, 4,800 generations")


def test_filters_follow_from_page_to_page(owner):
    owner.open("?study=sim&band=heavy")
    for title in (*PAGES[1:], *PAGES[0::3]):
        owner.go(title)
        expect(owner.page).to_have_url(re.compile(r"^(?!.*None).*band=heavy"))


def test_paging_search_and_the_back_button(cli, owner):
    row = {"model": "m", "judge_score": 1}
    rows = [row | {"prompt_id": f"{i:02}", "output": f"answer {i:02}"} for i in range(25)]
    cli.load(rows, study="paging")
    page = owner.page
    owner.open("failures?study=paging&page=3")
    owner.shows("answer 24")
    owner.click("Compare all models")
    expect(page.locator(".vb-card")).to_contain_text("answer 20")
    page.go_back()
    owner.shows("answer 24")
    page.get_by_role("textbox", name="Search").fill("ANSWER 0")
    page.keyboard.press("Enter")
    owner.shows("10 generations.")
    page.reload()
    owner.shows("answer 09")


def test_a_run_survives_a_closed_tab_and_can_be_cancelled(cli, server, dashboard):
    cli.load([{"prompt": f"q{i}", "model": "m", "output": "a"} for i in range(100)])
    release = threading.Event()
    server.answer = lambda request: (len(server.requests) <= 3 or release.wait(120)) and verdict()
    dashboard.serve()
    dashboard.open("judge?tab=run")
    dashboard.page.get_by_role("textbox", name="Judge model").fill("openai/j")
    dashboard.page.keyboard.press("Enter")
    dashboard.click("Start judging")
    dashboard.shows("is running")
    dashboard.page.close()

    dashboard.page = dashboard.context.new_page()
    dashboard.open("judge")
    dashboard.click("Cancel")
    dashboard.shows("Stopping")
    release.set()
    dashboard.shows("was cancelled")
    assert cli.report("judging")[0]["verdicts"] == len(server.requests) < 20


def test_upload_and_what_pages_say_when_data_is_missing(cli, dashboard, db):
    cli.load([{"prompt": "Hi"}])
    page, before = dashboard.page, dump(db)
    rows = [
        {"prompt": "Hi", "model": "m", "output": "x"},
        {"prompt": "Ho", "model": "m", "judge_score": 9},
    ]
    dashboard.serve()
    dashboard.open("?study=gone")
    dashboard.shows("There is no study named 'gone'")
    dashboard.shows("1 prompt and no generations")
    dashboard.click("Go to Runs", "link")
    dashboard.shows("Name a model")
    dashboard.go("Upload")
    page.locator("input[type=file]").set_input_files(cli.file(rows))
    page.get_by_role("textbox", name="Study name").fill("mine")
    dashboard.settle()
    dashboard.shows("Found 1 table")
    dashboard.click("Import")
    dashboard.shows("rows.csv, row 3: score 9 is outside the scale 1-5")
    assert dump(db) == before
    page.get_by_text("Skip bad rows, and list them").click()
    dashboard.click("Import")
    dashboard.shows("Added 1 prompt, 1 generation")
    dashboard.shows("Study: mine")

    for title, advice in (
        ("Overview", "No judge has scored"),
        ("Failures", "no scores yet"),
        ("Frontier", "no costs"),
        ("Agreement", "Nobody has rated"),
        ("Judge", "needs two judge versions"),
    ):
        dashboard.go(title)
        dashboard.shows(advice)
    dashboard.open("judge?tab=run&text=pariksha")
    dashboard.click("Edit a copy")
    dashboard.shows("reword its levels")


def test_public_layouts_on_the_pages(cli, owner, tmp_path):
    write_pariksha(tmp_path / "PARIKSHA")
    write_hanna(tmp_path)
    cli.ok("import", tmp_path / "PARIKSHA", "--study", "pariksha")
    cli.ok("import", *tmp_path.glob("*.csv"), "--study", "hanna", "--skip-bad-rows")
    [row] = cli.report("agreement", "--language", "ta", study="pariksha")
    text = owner.served("agreement?study=pariksha&language=ta").text
    kappa, pairs, bias = row["kappa_quadratic"], row["n_pairs"], row["bias"]
    assert re.search(rf"{pairs} ratings.* {kappa:.2f} .* {bias:.2f} points higher", text)
    assert "Karya" in text
    owner.open("judge?study=hanna")
    owner.choose("Version A", "ChatGPT@ep3")
    owner.choose("Version B", "ChatGPT@ep1")
    expect(owner.finding).to_contain_text("ChatGPT@ep3 agrees with people worse than ChatGPT@ep1")
