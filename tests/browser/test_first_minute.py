"""From the bare address to a finding and through the manual, and the sidebar on a phone."""

import re

from playwright.sync_api import expect


def test_home_leads_to_each_study_its_findings_and_the_manual(cli, owner):
    name = "![x](x.png) <b>$1 & $2</b>"
    cli.load([{"prompt": "Hi"}], study=name)
    page, heading = owner.page, owner.page.locator("h1")
    assert [owner.served(path).title for path in ("overview", "?study=sim")] == ["Overview"] * 2
    owner.open("")
    expect(page.locator(".vb-study bdi")).to_have_text(name)
    owner.shows("Run models on them")

    page.locator(".vb-studies a", has=page.get_by_text("sim", exact=True)).click()
    best = page.locator(".vb-answered", has_text="Which model is best?")
    said = best.locator("> p").inner_text()
    best.get_by_role("link").click()
    expect(heading).to_have_text(["Overview"])
    expect(owner.finding).to_have_text(said)
    page.go_back()
    expect(page.locator(".vb-study bdi")).to_have_text("sim")

    owner.click("Read the manual", "link")
    page.locator('.vb-manual a[href*="topic=architecture"]').first.click()
    expect(heading).to_have_text(["Architecture"])
    page.go_back()
    expect(page.locator(".vb-manual")).to_have_attribute("data-topic", "README")
    owner.open("manual?study=sim&topic=architecture&section=the-store")
    expect(page.get_by_role("heading", name="The store")).to_be_in_viewport()
    page.get_by_test_id("stSidebarLogo").click()
    expect(page).to_have_url(re.compile(r"/home\?study=sim$"))
    expect(page.locator(".vb-study bdi")).to_have_text("sim")


def test_on_a_phone_the_filters_come_first_and_a_choice_closes_the_sidebar(owner):
    page = owner.new_tab(390, has_touch=True, is_mobile=True)
    owner.sign_in()
    owner.open("frontier?study=sim")
    page.get_by_test_id("stExpandSidebarButton").tap()
    band = page.get_by_role("combobox", name="Code-mix band")
    expect(band).to_be_in_viewport()
    assert band.bounding_box()["y"] < page.get_by_test_id("stSidebarNav").bounding_box()["y"]

    band.tap()
    page.get_by_role("option", name="Romanised").tap()

    owner.shows("Code-mix band: Romanised")
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    expect(page.get_by_role("option")).to_have_count(0)
