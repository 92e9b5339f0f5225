"""From a finding to its cases, tags, a filter, a saved view and a table of examples."""

import io
import re

import pandas as pd
from playwright.sync_api import expect
from study_steps import results


def table_with_a_weakness():
    return [
        {"prompt_id": f"p{at}", "prompt": f"sawaal {at}", "state": state, "model": model}
        | {"output": "jawab", "judge": "j", "judge_prompt": "v"}
        | {"judge_score": 3 + at // spell % 2 - 2 * ((model, state) == ("b", "Kerala"))}
        for at, state in enumerate(["Kerala", "Goa", "Punjab"] * 40)
        for spell, model in enumerate("abc", 1)
    ]


def bars(page):
    return page.locator(".vb-annotate")


def tag_two_cases(owner, name):
    """Tag the first case on the page with the mouse, and the second with the keyboard."""
    page, keys = owner.page, owner.page.keyboard
    bars(page).first.get_by_role("button", name="Add a tag").click()
    keys.type(f"{name}\n")
    keys.type(f"jt{name}\n")
    owner.settle()
    expect(page.get_by_role("button", name=f"Remove the tag {name}")).to_have_count(2)


def exported_examples(owner):
    owner.click("Export examples")
    _, content = owner.download(owner.page.get_by_role("button", name="CSV table"))
    return pd.read_csv(io.BytesIO(content))


def test_a_finding_leads_to_cases_that_are_tagged_filtered_and_exported(cli, owner):
    cli.load(table_with_a_weakness(), study="explored")
    [finding] = cli.report("findings", study="explored")
    owner.new_tab(1366).set_viewport_size({"width": 1366, "height": 768})
    owner.sign_in()
    owner.open("?study=explored")
    owner.shows(finding["finding"])
    owner.click("Read cases")
    expect(owner.page).to_have_url(re.compile(r"failures\?(?=.*model=b)(?=.*state=Kerala)"))
    owner.page.reload()
    owner.shows(finding["finding"])
    owner.shows("40 prompts, 40 generations")
    expect(bars(owner.page).first).to_be_in_viewport()

    owner.click("Back to the findings")
    owner.page.get_by_role("button", name="Pin").first.click()
    expect(owner.page.get_by_role("button", name="Pinned")).to_have_count(2)  # and its chart
    owner.click("Read cases")
    tag_two_cases(owner, "just wrong")

    owner.choose("Tag", "just wrong")
    expect(bars(owner.page)).to_have_count(2)
    table = exported_examples(owner)
    assert list(table["tags"]) == ["just wrong"] * 2
    assert list(table["model"]) == ["b"] * 2
    for prompt_id in table["prompt_id"]:
        owner.shows(f"Prompt {prompt_id}")


def test_nothing_typed_is_lost_and_a_view_is_saved(cli, owner):
    cli.load(results(3, judge="j", judge_score=1), study="noted")

    def stored(column):
        return [row[column] for row in cli.report("annotations", study="noted")]

    owner.open("failures?study=noted")
    page, keys = owner.page, owner.page.keyboard
    page.get_by_role("textbox", name="Search").click()
    keys.type("jawab\n")
    owner.settle()
    assert stored("tags") == []

    # A refused tag comes back. A note outlives the reruns under it, and a change made elsewhere.
    page.locator("h1").click()
    keys.type("jsm2tuntagged\n")
    expect(bars(page).first).to_contain_text("cannot be a tag")
    expect(page.get_by_role("textbox", name="Tag", exact=True)).to_have_value("untagged")
    keys.type(" <b>x\nnjk stays")
    owner.settle()
    cli.ok("tags", "note", "theirs", "--study=noted", "--prompt-id=p0")
    keys.press("Escape")
    expect(bars(page).first).to_contain_text("changed elsewhere")
    expect(bars(page).first).to_contain_text("theirs")
    owner.click("Compare all models")
    expect(bars(page).first.locator(".vb-note")).to_have_text("jk stays")
    owner.settle()
    columns = ("tags", "starred", "own_score", "own_note")
    assert list(map(stored, columns)) == [["untagged <b>x"], [True], [2], ["jk stays"]]

    owner.click("Back to the list")
    page.get_by_text("Saved views").click()
    page.get_by_role("textbox", name="Name this view").fill("**Mine**")
    owner.click("Save view")
    owner.go("Suites")
    page.get_by_text("Saved views").click()
    page.get_by_test_id("stSidebar").get_by_text("Open", exact=True).click()
    expect(page.get_by_role("textbox", name="Search")).to_have_value("jawab")
    owner.settle()
    page.get_by_text("Saved views").click()
    expect(page.get_by_text("**Mine**")).to_have_count(1)
    page.get_by_test_id("stSidebar").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("**Mine**")).to_have_count(0)

    phone = owner.new_tab(390, has_touch=True, is_mobile=True)
    owner.sign_in()
    owner.open("failures?study=noted")
    expect(bars(phone).first).to_contain_text("untagged <b>x")
    for name in ("Star", "Your score", "Score 4"):
        bars(phone).last.get_by_role("button", name=name, exact=True).tap()
    owner.settle()
    expect(bars(phone).last).to_contain_text("Your score 4 / 5, not blind")
    assert (stored("starred"), stored("own_score")) == ([True, True], [2, 4])
