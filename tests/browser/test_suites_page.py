from playwright.sync_api import expect


def test_from_the_grid_to_a_reply_and_an_override(cli, owner):
    cli.ok("import", "suite:pakistan", "--study", "suite")
    cli.load(
        [
            {"prompt_id": at, "model": "m", "sample": sample, "output": text, "cost_usd": 0.01}
            for at, text in (("pk-01", "teen crore pachas"), ("pk-01-native", "35000000"))
            for sample in range(2)
        ],
        study="suite",
    )
    page = owner.page
    owner.open("suites?study=suite")
    expect(owner.finding).to_contain_text("The accuracy of m is 50.0%")
    for tab, text in (
        ("Repeats", "Always right"),
        ("Forms", "No model gets fewer answers right"),
        ("Cost", "Accuracy against cost"),
        ("Suite check", "every right answer passed"),
        ("Items", "0 of 2"),
    ):
        owner.click(tab, "tab")
        owner.shows(text)
    owner.settle()
    box = page.locator(".st-key-grid .point").first.bounding_box()
    page.mouse.click(box["x"] + 45, box["y"] + 10, delay=50)
    owner.shows("teen crore pachas")
    page.get_by_text("Overrule a check").click()
    page.get_by_role("textbox", name="Why").fill("Lakh is implied.")
    owner.click("Overrule")
    expect(page.locator(".vb-card").first).to_contain_text(
        "Correct, by a personLakh is implied.✗ IncorrectOverruled"
    )
    assert cli.report("leaderboard", study="suite")[0]["accuracy"] == 0.75
