import re

from helpers import keyed
from playwright.sync_api import expect


def test_set_the_options_and_download_the_policy(cli, owner, tmp_path):
    page, saved = owner.page, tmp_path / "policy.json"
    owner.open("routing?study=sim&traffic_native=60&volume=junk")

    page.get_by_role("spinbutton", name="Allowed quality loss").fill("0.15")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"traffic_native=60.*max_loss=0\.15"))
    flags = ["--max-loss", 0.15, "--traffic", "native=60%", "--save-policy", saved]
    fitted = keyed(cli.report("routing", *flags, study="sim"), "kind")["fitted"]
    owner.settle()
    owner.click("Method")
    expect(page.locator(".vb-signature").first).to_have_text(fitted["signature"])
    page.keyboard.press("Escape")
    expect(owner.finding).to_contain_text(f"saves {fitted['saving']:.0%}")
    expect(page.locator(".js-plotly-plot")).to_contain_text("Fitted policy")
    owner.settle()

    name, content = owner.download(page.get_by_role("button", name="Download policy"))
    assert (name, content) == ("simulated-sim-routing-policy.json", saved.read_bytes())


def test_the_frontier_answers_for_what_the_user_calls_good_enough(cli, owner):
    owner.open("frontier?study=sim")
    owner.page.get_by_role("spinbutton", name="Good enough").fill("40")
    owner.page.keyboard.press("Enter")

    rows = cli.report("frontier", "--good-enough", 0.4, study="sim")
    (cheapest,) = (row["model"] for row in rows if row["is_cheapest"])
    expect(owner.finding).to_contain_text(f"{cheapest} is the cheapest model to reach 40% accuracy")
    expect(owner.page).to_have_url(re.compile("good_accuracy=40"))

    owner.settle()
    owner.finding.get_by_role("button", name="accuracy").click()
    meaning = owner.page.locator(".vb-meaning:popover-open")
    expect(meaning).to_have_attribute("data-meaning", re.compile("^The share of answers that pass"))


def test_an_undecided_lead_and_an_undecided_judge_offer_the_ratings_that_decide(owner):
    for path, method in (("", "are drawn together"), ("agreement", "Round 1")):
        owner.open(f"{path}?study=sim&score=corrected")
        owner.click("Plan ratings to settle this")
        owner.shows(method)
