import json

from loopback import shown
from playwright.sync_api import expect


def test_from_no_themes_to_edited_ones_that_a_model_sorts(cli, owner, server):
    said = ("The tone is rude.", "It miscalculates the total.")
    cli.load(
        [
            {"prompt": f"sawal {at}", "model": "m", "output": f"jawab {at}", "judge": "j"}
            | {"judge_prompt": "v", "judge_score": 1, "reasoning": said[at % 3 == 0]}
            for at in range(18)
        ],
        study="themed",
    )
    page = owner.page
    owner.open("failures?study=themed&tab=themes")
    owner.click("Find themes")
    expect(owner.finding).to_contain_text("A machine sorted all 18 failures into 2 themes")
    owner.settle()

    owner.click("Edit")
    page.get_by_role("textbox", name="Name").fill("<b>Rude</b> $x$")
    page.get_by_role("heading", name="Failures", exact=True).click()
    owner.settle()
    page.get_by_role("textbox", name="Description").fill("It insults the user.")
    owner.click("Cases", "tab")
    owner.click("Themes", "tab")
    expect(page.get_by_role("textbox", name="Description")).to_have_value("It insults the user.")
    owner.click("Save")
    expect(owner.finding).to_contain_text("The largest is “<b>Rude</b> $x$”, with 12")
    owner.click("Read its cases")
    owner.shows("12 generations")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("miscalculates")

    owner.click("Themes", "tab")
    expect(owner.finding).to_contain_text("all 18 failures")
    server.answer = lambda request: json.dumps({"theme": int("rude" in shown(request))})
    page.get_by_role("textbox", name="Model that reads").fill("openai/r")
    page.keyboard.press("Enter")
    owner.settle()
    page.get_by_text("Reasoning effort, own server").click()
    page.get_by_role("textbox", name="Server address").fill(server.url)
    page.keyboard.press("Enter")
    owner.settle()
    owner.shows("Sorting 18 failures with openai/r: 18 calls")
    assert not server.requests
    owner.click("Start sorting")
    expect(owner.finding).to_contain_text("A machine sorted 12 of 18 failures into 1 theme")

    owner.open("failures?study=themed&tab=themes")
    expect(page.get_by_role("textbox", name="Server address")).to_have_value(server.url)
