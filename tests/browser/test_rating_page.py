import math
import re
import sys

import pytest
from helpers import dump, keyed
from playwright.sync_api import expect

PASSWORD = "a long password"
PATHS = ("failures", "runs?tab=prices", "rate?tab=raters&study=s", "upload", "pages/judge.py")
# Votes for a tie, and tells whether the next battle's button takes no tap when it appears.
SECOND_TAP_IS_IGNORED = """() => new Promise(answer => {
    const tie = () => document.querySelector('[class*="st-key-vote_tie_"] button');
    const first = tie();
    new MutationObserver(() => {
        if (tie() && tie() !== first) answer(getComputedStyle(tie()).pointerEvents === "none");
    }).observe(document.body, { childList: true, subtree: true });
    first.click();
})"""


def study():
    return [
        {"prompt_id": i, "prompt": f"सवाल {i}", "language": "hi", "model": f"secret-{i % 2}"}
        | {"output": f"worth {1 + i % 5} points", "judge": "hidden-judge", "judge_score": 1 + i % 5}
        for i in range(20)
    ]


def sees_nothing_of_the_study(page):
    assert not re.search("secret-|hidden-judge", page.content())
    expect(page.get_by_text(re.compile("Compare models|Add data"))).to_have_count(0)


def test_two_raters_rate_at_once_blind_and_kappa_updates(cli, dashboard, monkeypatch):
    cli.load(study())
    monkeypatch.setenv("VBENCH_PASSWORD", PASSWORD)
    dashboard.serve(sys.executable, "-m", "vbench", "--host", "127.0.0.1", "--port")
    owner = dashboard.page
    dashboard.open("rate?budget=ratings")
    for password, heading in (("wrong", "Sign in"), (PASSWORD, "Rate")):
        sees_nothing_of_the_study(owner)
        owner.get_by_label("password").fill(password)
        with owner.expect_navigation():
            owner.keyboard.press("Enter")
        expect(owner.locator("h1")).to_have_text(heading)
    dashboard.click("Draw round 1")
    owner.goto(dashboard.url + "upload")
    owner.locator("input[type=file]").set_input_files(cli.file([{"prompt": "Hi"}]))
    dashboard.shows("Found 1 table")
    dashboard.open("rate?tab=raters")
    links = []
    for name in ("First", "Second"):
        owner.get_by_role("textbox", name="Name or code").fill(name)
        if not links:
            dashboard.choose("Languages that they read", "Hindi")
        dashboard.click("Add rater")
        dashboard.shows(f"Send this link to {name}")
        links.append(owner.locator("code").inner_text())

    laptop, phone = dashboard.visitor(), dashboard.visitor(width=390, has_touch=True)
    frames = []
    for page, link in zip((laptop, phone), links, strict=True):
        page.on(
            "websocket", lambda socket: socket.on("framereceived", lambda data: frames.append(data))
        )
        page.goto(link)
        expect(page.locator(".vb-answer")).to_be_visible()

    def worth(page):
        return page.locator(".vb-answer").inner_text().split()[1]

    for done in range(1, 4):
        for buttons in (".st-key-scores button", '[class*="st-key-skip_"] button'):
            expect(laptop.locator(buttons).first).to_have_css("pointer-events", "auto")
        laptop.keyboard.press(worth(laptop))
        phone.get_by_role("button", name=re.compile(f"^{worth(phone)}")).tap()
        for page in (laptop, phone):
            expect(page.get_by_text(f"{done} rated")).to_be_visible()
            expect(page.locator("[data-stale=true]")).to_have_count(0)
    dashboard.open("agreement")
    expect(dashboard.finding).to_contain_text("Over 6 ratings, its κ with people is 1.00")

    laptop.keyboard.press("u")
    expect(laptop.get_by_text("2 rated")).to_be_visible()
    shown = laptop.locator(".vb-prompt").inner_text()
    laptop.get_by_role("textbox", name="Note").press_sequentially("us 1 2")  # no shortcuts here
    laptop.keyboard.press("Enter")
    dashboard.settle(laptop)
    laptop.reload()
    expect(laptop.locator(".vb-prompt")).to_have_text(shown)
    expect(laptop.get_by_role("textbox", name="Note")).to_have_value("us 1 2")
    laptop.get_by_role("button", name=re.compile("^5" if worth(laptop) < "3" else "^1")).click()
    expect(laptop.get_by_text("3 rated")).to_be_visible()
    dashboard.open("agreement")
    expect(dashboard.finding).to_contain_text(
        re.compile(r"Over 6 ratings, its κ with people is -?0\.\d+")
    )

    token = links[1].partition("?")[2]
    for path in PATHS[:3]:
        phone.goto(f"{dashboard.url}{path}{'&' if '?' in path else '?'}{token}")
        expect(phone.get_by_text("Second: 3 rated")).to_be_visible()
        sees_nothing_of_the_study(phone)
    for path in PATHS[:4]:
        phone.goto(dashboard.url + path)
        expect(phone.locator("h1")).to_have_text("Sign in")
    assert frames and not any(re.search(b"secret-|hidden-judge", frame) for frame in frames)

    cli.ok("raters", "revoke", "First", "--study", "s")
    laptop.get_by_role("button", name=re.compile("^3")).click()
    expect(laptop.get_by_text("no longer works")).to_be_visible()
    assert len(cli.report("ratings")) == 6


def test_a_read_only_dashboard_shows_one_study_and_changes_nothing(cli, dashboard, db):
    cli.ok("simulate", "--study", "sim", "--prompts", 400)
    cli.load(study())
    for words in (["add", "odd one"], ["note", "secret-note"]):
        cli.ok("tags", *words, "--study=sim", "--prompt-id=sim-001", "--all")
    before = dump(db)
    dashboard.serve(sys.executable, "-m", "vbench", "--read-only", "--study", "sim", "--port")
    dashboard.open("?study=s")
    dashboard.shows("Mean score, corrected by people")
    dashboard.shows(
        re.compile(r"Accuracy by model and code-mix band, corrected by people.*† Pooled")
    )
    for path in (
        "runs",
        "upload",
        "rate",
        "judge?tab=run",
        "agreement?tab=judges",
        "judge?tab=rank",
        "failures?prompt=sim-001",
    ):
        page = dashboard.served(path)
        assert b"secret-" not in page.received and "Study: sim" in page.text, path
        assert not page.kinds & {"file_uploader", "form"} and "Re-judge" not in page.tabs, path
    assert "odd one" in page.text and b"vbench_annotating" not in page.received
    dashboard.page.goto(f"{dashboard.url}?rater=a-token")
    dashboard.shows("read-only at present, so it cannot take ratings")
    sees_nothing_of_the_study(dashboard.page)
    assert dashboard.context.request.put(f"{dashboard.url}anywhere", data="x").status == 403
    assert dump(db) == before


def test_disagreements_leave_the_held_out_prompts_out(cli, owner):
    cli.load([row | {"human_score": 1, "judge_score": 5} for row in study()], study="split")
    working = cli.report("agreement", "--by", "split", study="split")[0]["n_pairs"]
    owner.open("failures?study=split&view=judge-disagrees")
    owner.shows(f"{working} generations. The judge")
    owner.page.get_by_text(f"Show {20 - working} more").click()
    owner.shows("20 generations. The judge")


def test_criteria_are_rated_by_key_and_touch_and_shown_on_the_case_cards(cli, owner):
    own = {"reference": "**One** <b>way</b>", "app": "sms"}
    cli.load([row | own for row in study()[:3]], "--column", "app=slice", study="rated")
    declared = ["--criterion=Tone:1-10=$Polite$", "--criterion=Meaning:0-100"]
    cli.ok("set", "--study=rated", "--task=Count.", "--failure-mode=rude=Insults them", *declared)
    cli.ok("sample", "--study=rated", "--ratings=3", "--twice=0")
    link = cli.ok("raters", "add", "A", "--study=rated", "--language=hi", "--url", owner.url).out
    page = owner.visitor(width=390, has_touch=True)

    def ready(rated):
        expect(page.get_by_text(f"A: {rated} rated")).to_be_visible()
        owner.settle(page)
        expect(page.get_by_role("button", name="Skip")).to_have_css("pointer-events", "auto")

    def chosen():
        return page.locator('[class*="st-key-criterion_"] [aria-checked=true]')

    page.goto(link.strip())
    ready(0)
    for text in ("Count.", "**One** <b>way</b>", "$Polite$", "Insults them"):
        expect(page.locator(".vb-text", has_text=text)).to_be_visible()
    sees_nothing_of_the_study(page)
    page.keyboard.type("9410")  # 9 is not on the first scale
    owner.settle(page)
    page.reload()
    ready(0)
    expect(chosen()).to_have_text(["4", "10"])
    page.get_by_role("button", name="Save").tap()
    expect(page.get_by_role("alert")).to_contain_text("no score yet for Meaning")
    page.get_by_role("spinbutton", name="Meaning").fill("73")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Save")).to_be_focused()
    page.keyboard.press("Enter")
    ready(1)
    page.keyboard.press("u")
    ready(0)
    page.get_by_role("radiogroup", name="Tone").get_by_role("radio", name="7").tap()
    page.get_by_role("radio", name="Rude").tap()
    page.get_by_role("button", name="Save").tap()
    ready(1)

    owner.open("failures?study=rated&view=all")
    owner.shows(re.compile("Rater A✓ Overall 4 / 5✗ Tone 7 / 10✗ Meaning 73 / 100Rude"))
    owner.shows("App: sms")
    reference = owner.page.locator(".vb-text", has_text="**One** <b>way</b>").first
    expect(reference).to_be_hidden()
    owner.page.get_by_text("Reference answer").first.click()
    expect(reference).to_be_visible()


def test_a_rater_votes_on_a_phone_and_the_ratings_change(cli, owner):
    rows = [
        {"prompt_id": i, "prompt": f"सवाल {i}", "language": "hi", "model": f"secret-{n}"}
        | {"output": f"<b>{word}</b>" + "\nऔर" * 40}
        for i in range(12)
        for n, word in enumerate(("poor", "good"))
    ]
    cli.load(rows, study="voted")
    owner.open("rate?study=voted&ask=battles")
    owner.click("Draw round 1 of battles")
    link = cli.ok("raters", "add", "A", "--study=voted", "--language=hi", "--url", owner.url).out
    page, frames = owner.visitor(width=390, has_touch=True), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda one: frames.append(one)))
    answers = page.locator(".vb-answer")

    def ready(rated):
        expect(page.get_by_text(f"A: {rated} rated")).to_be_visible()
        expect(page.locator("[data-stale=true]")).to_have_count(0)
        owner.settle(page)
        expect(page.get_by_role("button", name="Skip")).to_have_css("pointer-events", "auto")

    def side_of(word):
        return "A" if answers.first.inner_text().startswith(f"<b>{word}") else "B"

    def lead():
        found = keyed(cli.report("elo", "--score=human", study="voted"), "model")
        return found["secret-1"]["rating"] - found["secret-0"]["rating"]

    page.goto(link.strip())
    ready(0)
    first, second = (one.bounding_box() for one in answers.all())
    assert first["y"] + first["height"] < second["y"] and first["x"] == second["x"]
    tie = page.get_by_role("button", name="Tie")
    expect(tie).to_be_in_viewport(ratio=1)
    assert page.evaluate(SECOND_TAP_IS_IGNORED)
    ready(1)
    assert lead() == pytest.approx(0, abs=0.01)

    page.get_by_role("textbox", name="Note").press_sequentially("a b t 1")  # no shortcuts here
    page.get_by_role("button", name=f"{side_of('good')} is better").tap()
    ready(2)
    assert lead() == pytest.approx(400 * math.log10(1.5 / 0.5), abs=0.1)

    page.get_by_role("button", name="Undo your vote").tap()
    ready(1)
    expect(page.get_by_role("textbox", name="Note")).to_have_value("a b t 1")
    page.keyboard.press({"A": "1", "B": "b"}[side_of("poor")])
    ready(2)
    assert lead() == pytest.approx(400 * math.log10(0.5 / 1.5), abs=0.1)
    sees_nothing_of_the_study(page)
    assert frames and not any(b"secret-" in frame for frame in frames)
