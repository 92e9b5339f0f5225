import re
import signal
import subprocess
import threading

import pytest
from helpers import prompts, query
from loopback import completion, verdict
from playwright.sync_api import expect


def test_price_generate_see_spend_and_run_a_study_file(cli, server, dashboard, tmp_path):
    cli.load(prompts(6))
    server.answer = lambda request: (
        verdict()
        if "response_format" in request
        else completion("jawab", system_fingerprint=f"fp_{request.get('temperature')}")
    )
    page = dashboard.page
    dashboard.serve()
    dashboard.open("runs?tab=prices")
    prices = page.get_by_role("textbox", name="The price file")
    prices.fill('["openai/m"]\nper_day = 1')
    dashboard.click("Save prices")
    dashboard.shows("unknown rate 'per_day'")
    prices.fill('["openai/*"]\ninput_per_million = 100\noutput_per_million = 500')
    dashboard.click("Save prices")

    dashboard.click("Generate", "tab")
    dashboard.shows(f"ready: Your server at {server.url}")
    for label, text in (("Temperatures", "0, 1"), ("Models", "openai/m")):
        page.get_by_role("textbox", name=label).fill(text)
        page.keyboard.press("Enter")
        dashboard.settle()
    dashboard.shows(re.compile(r"12 generations to make .* 12 calls, about \$1\.8"))
    assert server.requests == []
    dashboard.click("Start generating")
    dashboard.shows("finished. Generated 12 of 12")
    dashboard.shows("fingerprint of openai/m changed")
    expect(dashboard.finding).to_contain_text("spent $0.24 on 12 calls")
    for tab, text in (("Spend", "Generating with openai/m"), ("Drift", "fp_1")):
        dashboard.click(tab, "tab")
        dashboard.shows(text)

    (tmp_path / "study.toml").write_text(
        'study = "t"\nprompts = "rows.csv"\nmodels = "openai/n"\n'
        'judges = [{name = "openai/j", prompt = "v1"}]'
    )
    dashboard.click("Study file", "tab")
    page.locator("input[type=file]").set_input_files(tmp_path / "study.toml")
    dashboard.click("Import its prompts")
    dashboard.click("Start the study")
    dashboard.shows("Judged 6 of 6")
    assert cli.report("leaderboard", study="t")[0]["score"] == 4


PRICES = "".join(
    f'["openai/{name}"]\ninput_per_million = {rate}\noutput_per_million = {rate}\n'
    for name, rate in (("cheap", 1), ("dear", 100))
)


@pytest.mark.parametrize(
    ("path", "box", "start", "tabs"),
    [
        ("runs", "Models", "Start generating", ("Spend", "Generate")),
        ("judge?tab=run", "Judge model", "Start judging", ("Edit instructions", "Re-judge")),
    ],
)
def test_start_runs_only_the_estimate_on_screen(cli, server, dashboard, db, path, box, start, tabs):
    cli.load(prompts(6, model="m", output="jawab"))
    db.with_name("prices.toml").write_text(PRICES)
    page = dashboard.page
    dashboard.serve()
    dashboard.open(path)

    def enter(role, name, text):
        page.get_by_role(role, name=name).fill(text)
        page.keyboard.press("Enter")
        dashboard.settle()

    enter("textbox", box, "openai/cheap")
    dashboard.shows("No budget is set.")
    enter("spinbutton", "Budget in dollars", "3.5")
    page.get_by_text("Reasoning effort, own server").click()
    dashboard.choose("Reasoning effort", "low")
    enter("textbox", "Server address", server.url)
    for tab in tabs:
        dashboard.click(tab, "tab")
    dashboard.shows("The budget is $3.50.")

    button = page.get_by_role("button", name=start)
    page.get_by_role("textbox", name=box).fill("openai/dear")
    # As one gesture, so that the click lands before the page can be drawn again.
    button.evaluate("button => { document.activeElement.blur(); button.click(); }")
    dashboard.shows("openai/dear is not a pinned")
    dashboard.settle()
    # The browser may send the click first, and then the order on screen has run.
    assert {request["model"] for request in server.requests} <= {"cheap"}

    dashboard.click(start)
    dashboard.shows(re.compile(r"with openai/dear\S* finished"))
    assert (server.requests[-1]["model"], server.requests[-1]["reasoning_effort"]) == (
        "dear",
        "low",
    )
    assert {headers["Authorization"] for _, headers in server.envelopes} == {"Bearer none"}


def test_ctrl_c_on_the_dashboard_awaits_the_calls_in_flight(cli, server, dashboard, db):
    cli.load(prompts(20))
    arrived, release = threading.Semaphore(0), threading.Event()
    server.answer = lambda request: arrived.release() or (release.wait(120) and "jawab")
    dashboard.serve()
    dashboard.open("runs")
    dashboard.page.get_by_role("textbox", name="Models").fill("openai/m")
    dashboard.page.keyboard.press("Enter")
    dashboard.click("Start generating")
    assert all(arrived.acquire(timeout=60) for _ in range(8))

    dashboard.process.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        dashboard.process.wait(5)
    release.set()
    dashboard.process.wait(60)

    assert len(cli.report("generations")) == len(server.requests) == 8
    assert query(db, "SELECT ending, calls FROM run") == [("cancelled", 8)]
