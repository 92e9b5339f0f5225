import re

from helpers import query
from playwright.sync_api import expect
from rule_world import JUDGE, RULE, rated_rows, rule_judge


def test_a_studys_own_criteria_and_chrf_on_the_judge_page(cli, owner):
    cli.load([{"prompt": "Anuvaad karo: water", "model": "m", "output": "पानी"}], study="own")
    query(owner.db, "UPDATE prompt SET reference = 'पानी' WHERE text LIKE 'Anuvaad%'")
    declared = [
        "--criterion",
        "fluency=*Reads* well",
        "--scale",
        "0-2",
        "--failure-mode",
        "omission",
    ]
    cli.ok("set", "--study", "own", *declared)
    page = owner.page

    owner.open("judge?study=own&tab=prompts")
    page.get_by_role("textbox", name="New version's name").fill("for-own")
    owner.click("Save as a new version")
    owner.shows("It scores overall (1-5), fluency (0-2).")
    owner.shows("truncation, omission.")
    owner.click("Re-judge", "tab")
    page.get_by_role("textbox", name="Judge model").fill("openai/j")
    page.keyboard.press("Enter")
    expect(owner.finding).to_contain_text("1 generation to judge with openai/j@for-own")

    owner.open("judge?study=own&tab=run&with=chrf&as=fluency")
    owner.click("Start judging")
    owner.shows("Judged 1 of 1")
    expect(page.get_by_role("button", name="Start judging")).to_be_disabled()
    page.get_by_text("Replace this version's earlier verdicts").click()
    expect(owner.finding).to_contain_text("1 generation to judge with chrf@v1")
    assert cli.report("generations", "--criterion", "fluency", study="own")[0]["judge_score"] == 2


def test_an_undecided_comparison_offers_the_ratings_that_decide_it(cli, owner):
    cli.load(
        [
            {"prompt": f"sawal {i}", "model": "m", "output": "jawab", "judge": "j"}
            | {"judge_prompt": version, "judge_score": 2 if version == "v2" and i < 8 else 4}
            for i in range(40)
            for version in ("v1", "v2")
        ],
        study="deciding",
    )
    owner.open("judge?study=deciding")
    owner.click("Plan ratings to settle this")
    owner.shows("expect to need 40 more ratings, or $16.00")
    owner.page.get_by_role("spinbutton", name="Ratings").fill("10")
    owner.page.keyboard.press("Enter")
    owner.shows("Round 1: 10 generations.")
    owner.click("Draw round 1")
    owner.click("Go to Rate", "link")
    expect(owner.finding).to_contain_text("0 of 10 ratings are in")
    chances = {
        round(row["inclusion_probability"], 6) for row in cli.report("sample", study="deciding")
    }
    assert chances == {0.1, 0.85}


def test_from_a_disagreement_to_the_comparison_without_leaving_the_page(cli, owner, server):
    cli.load(rated_rows(110), study="loop")
    server.answer = rule_judge
    cli.ok("judge", "--study=loop", f"--judge={JUDGE}", "--prompt=v1", f"--api-base={server.url}")
    server.requests.clear()
    page = owner.page

    owner.open("judge?study=loop")
    owner.click("Edit instructions", "tab")
    expect(owner.finding).to_contain_text("is too lenient on")
    owner.shows(re.compile(r"dollars jawab z(\d+)z.*note n\1n"))
    draft = page.get_by_role("textbox", name="Edit a copy")
    draft.fill("Grade {answer}.")
    draft.blur()
    owner.shows("Did you mean {output}?")
    draft.fill(RULE)
    draft.blur()
    owner.shows("5 cases to try with openai/judge: 5 calls")
    owner.click("Add as example")
    page.reload()
    expect(draft).to_have_value(RULE)
    owner.shows("1 example, which this version will not score")
    owner.click("See the exact request")
    expect(page.get_by_role("dialog")).to_contain_text("people_scored")
    page.keyboard.press("Escape")
    assert server.requests == []

    owner.click("Try the draft")
    owner.shows("fixed 3 of 3 disagreements with people, and broke 0 of 2")
    expect(page.locator(".vb-change").first).to_have_text("Fixed")
    page.get_by_role("textbox", name="New version's name").fill("dollars")
    owner.click("Save as a new version")
    owner.shows("104 calls")
    owner.click("Judge and compare")

    expect(owner.finding).to_contain_text(
        f"On the held-out prompts, {JUDGE}@dollars agrees with people better than {JUDGE}@v1"
    )
    assert len(server.requests) == 109
    assert "/judge?" in page.url
    owner.click("History", "tab")
    expect(owner.finding).to_contain_text("to 1.00 with dollars")


def test_the_loop_can_be_seen_with_no_key(cli, owner):
    cli.ok("simulate", "--study=demo", "--prompts=500")

    owner.open("judge?study=demo")
    owner.click("Try it with a simulated judge")
    owner.shows("Simulated: sim-judge-wren is a few lines of code")
    draft = owner.page.get_by_role("textbox", name="Edit a copy")
    draft.fill(f"{draft.input_value()}\nAn answer in another script scores 2.")
    owner.click("Try the draft")  # with no pause after typing
    owner.shows("it fixed")
    owner.click("Improve", "tab")
    owner.click("Improve")

    expect(owner.page.locator("ins").first).to_contain_text("scores")
    expect(owner.finding).to_contain_text("held-out ratings, κ goes from")
    owner.shows("Simulated data")
