"""Comparing two models, opening a case from the grid, and reading it with marks and a gloss."""

import re

from playwright.sync_api import expect

URDU = "پاکستان کا دارالحکومت کیا ہے؟"
STRAY = "پاکستان <img src=x> کا دارالحکومت اسلام آباد ہے۔\n" * 2 + "\n" * 20 + "یہ شہر सुंदर ہے۔"


def rows():
    for at in range(12):
        prompt = {"prompt_id": f"p{at:02}", "prompt": f"{URDU} {at}", "language": "ur"}
        scores = {"good": 1 if at == 3 else 5, "poor": 1 if at == 7 else 3}
        for model, score in scores.items():
            output = STRAY if (model, at) == ("poor", 7) else f"اسلام آباد {at}"
            yield prompt | {"model": model, "output": output, "judge": "j", "judge_score": score}


def test_from_a_head_to_head_to_the_grid_and_a_glossed_case(cli, owner, server):
    cli.load(list(rows()), study="reading")
    server.answer = lambda request: "The capital is <b>Islamabad</b>."
    page = owner.page
    owner.open("compare?study=reading")
    expect(owner.finding).to_contain_text("It wins 11, ties 0 and loses 1 of 12 prompts")
    owner.shows("rests on the judge j")
    expect(page.locator(".vb-model").first).to_have_text("good wins by 4.00 points")
    owner.click("Second model wins", "radio")
    expect(page.locator(".vb-model")).to_have_text(["poor wins by 2.00 points", "good", "poor"])

    owner.click("Grid", "tab")
    page.locator(".vb-grid thead").get_by_text("poor").click()
    expect(page).to_have_url(re.compile("sort=poor"))
    owner.settle()
    page.locator(".vb-grid tbody tr").first.locator("[data-model=poor]").click()
    owner.shows("Prompt p07")
    case = page.locator(".vb-opened")
    expect(case.locator(".vb-text mark")).to_have_text(["सुंदर"])
    expect(case.locator(".vb-text").first).to_have_text(STRAY)
    expect(case.locator(".vb-text").first).to_have_css("direction", "rtl")
    expect(case.locator(".vb-fault")).to_have_text("1 word in Devanagari scriptसुंदर")

    owner.click("In English")
    page.get_by_text("own server and provider").click()
    for label, text in (("Server address", server.url), ("Translator", "openai/gpt-4o-mini")):
        page.get_by_role("textbox", name=label).fill(text)
        page.keyboard.press("Enter")
        owner.settle()
    expect(page.get_by_role("dialog")).to_contain_text("2 calls, about $")
    assert server.requests == []
    page.get_by_role("button", name="Gloss", exact=True).click()
    expect(case.locator(".vb-gloss")).to_have_text(
        "English gloss, machine-made by openai/gpt-4o-miniThe capital is <b>Islamabad</b>."
    )
    owner.click("Back to the list")
    expect(page).to_have_url(re.compile(r"compare\?.*tab=grid"))

    listed = owner.served("failures?study=reading&view=all&sort=longest").text
    assert listed.index("Prompt p07") < listed.index("Prompt p10") and "Islamabad" in listed
    assert len(server.requests) == 2
