from helpers import CASES, stored_bytes
from playwright.sync_api import expect


def test_from_one_upload_to_a_reviewed_study(cli, dashboard, db):
    cli.load([{"prompt": "Hi"}], study="older")
    page = dashboard.page
    dashboard.serve()
    dashboard.open("prompts?tab=add")

    files = ("google-form.csv", "whatsapp-android.txt", "whatsapp-ios.txt")
    page.locator("input[type=file]").set_input_files([CASES / name for name in files])
    dashboard.shows("Found 1 form, 2 chats")
    expect(page.get_by_role("combobox", name="Role of column 4")).to_have_value("Consent")
    dashboard.choose("Role of column 20", "Do not read")
    dashboard.choose("Leave out these senders", "Kuldeep Mama")
    dashboard.click("Preview the prompts")
    dashboard.shows("56 prompts; those with personal data come first")
    page.get_by_role("textbox", name="Study name").fill("s")
    dashboard.click("Coverage", "tab")
    dashboard.click("Add", "tab")
    dashboard.click("Import")
    dashboard.shows("Added 56 prompts from 10 participants")
    dashboard.shows("1 person who did not give consent")
    expect(dashboard.finding).to_contain_text("7 with personal data removed")

    dashboard.click("Had personal data", "radio")
    expect(page.locator(".vb-text .vb-removed")).to_have_count(7)
    expect(page.locator(".vb-text .vb-english").filter(has_text="transfer")).to_have_count(1)
    dashboard.click("Redact")
    page.get_by_role("textbox", name="Words to remove").fill("isme pata")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("They are in 1 prompt")
    dashboard.click("Erase them")
    dashboard.shows("<REDACTED> kaise badlu")
    assert b"isme pata" not in stored_bytes(db)

    dashboard.click("Review", "tab")
    before = sum(row["needs_review"] for row in cli.report("prompts"))
    dashboard.click("Save all rows as shown")
    dashboard.shows("No task bucket here needs a review")
    assert sum(row["needs_review"] for row in cli.report("prompts")) < before

    dashboard.click("Voice notes", "tab")
    page.get_by_role("textbox", name="What is said").fill("bijli ka bill kaise bharun")
    dashboard.click("Confirm")
    expect(dashboard.finding).to_contain_text("57 prompts")

    dashboard.click("Coverage", "tab")
    dashboard.shows("thinnest first: Karnataka")

    dashboard.click("Withdraw", "tab")
    page.get_by_role("textbox", name="Participant").fill("+92 315 8247069")
    page.keyboard.press("Enter")
    dashboard.click("Withdraw and erase")
    expect(dashboard.finding).to_contain_text("55 prompts from 9 participants")
