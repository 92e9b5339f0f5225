"""From a list of cases to tags, a filter, a saved view and a table of examples."""

import io

import pandas as pd
from playwright.sync_api import expect
from study_steps import results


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


def test_two_cases_are_tagged_filtered_and_exported(cli, owner):
    cli.ok("copy", "--study=sim", "--as=explored")
    owner.open("failures?study=explored")
    tag_two_cases(owner, "just wrong")

    owner.choose("Tag", "just wrong")
    expect(bars(owner.page)).to_have_count(2)
    table = exported_examples(owner)
    assert list(table["tags"]) == ["just wrong"] * 2 and table["simulated"].all()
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
