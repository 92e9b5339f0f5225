"""Pages keep what was typed, open what was clicked, and let in only who is signed in."""

import re
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers import generate, prompts, query, start
from playwright.sync_api import expect

IGNORED = "so that part of the link was ignored"
# Repeats an action in the instant at which the next item's buttons are drawn, as the second half
# of a double tap may. It is done in the page, so that a slow test machine cannot miss the instant.
AGAIN_ON_THE_NEXT_ITEM = """([x, y, key]) => {
    const first = document.querySelector(".st-key-scores button");
    window.wasRepeated = false;
    const watch = () => {
        const buttons = document.querySelectorAll(".st-key-scores button");
        if (buttons.length !== 5 || buttons[0] === first) return requestAnimationFrame(watch);
        const pressed = { key, code: `Digit${key}`, keyCode: 48 + Number(key), bubbles: true };
        if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", pressed));
        else document.elementFromPoint(x, y).click();
        window.wasRepeated = true;
    };
    watch();
}"""


def params(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def scored(count, **more):
    return prompts(count, model="m", output="a", language="hi", judge_score=1, **more)


def rater_link(cli, dashboard, study):
    cli.load(scored(10), study=study)
    cli.ok("sample", "--study", study, "--ratings", 10, "--twice", 0)
    flags = ("--study", study, "--language", "hi", "--url", dashboard.url)
    return cli.ok("raters", "add", "R", *flags).out.strip()


def cell_corner(page, key, column, row, columns, rows):
    """A point just inside a heatmap cell's top left corner, far from its label."""
    area = page.locator(f".st-key-{key} .nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return (
        box["x"] + box["width"] * column / columns + 5,
        box["y"] + box["height"] * row / rows + 4,
    )


def test_a_double_tap_rates_one_item(cli, owner):
    link = rater_link(cli, owner, "taps")
    page = owner.new_tab(width=390, has_touch=True)
    page.goto(link)
    four = page.get_by_role("button", name=re.compile("^4"))
    for done, key in ((1, ""), (2, "4")):
        expect(four).to_have_css("pointer-events", "auto")
        box = four.bounding_box()
        x, y = box["x"] + 50, box["y"] + 20
        page.evaluate(AGAIN_ON_THE_NEXT_ITEM, [x, y, key])
        if key:
            page.keyboard.press(key)
        else:
            page.touchscreen.tap(x, y)
        page.wait_for_function("window.wasRepeated")
        owner.settle()
        assert len(cli.report("ratings", study="taps")) == done
    four.tap()
    owner.shows("3 rated")


def test_a_heatmap_opens_the_cell_that_was_tapped_or_clicked(cli, owner):
    cells = [("a", "math", 2), ("a", "qa", 2), ("b", "qa", 1)]  # b has no maths
    cli.load(
        [
            {"prompt_id": bucket, "bucket": bucket, "model": model, "judge_score": score}
            for model, bucket, score in cells
        ],
        study="cells",
    )
    page = owner.new_tab(has_touch=True)
    owner.sign_in()
    owner.open("?study=cells&by=bucket")
    expect(page.locator(".st-key-heatmap .point")).to_have_count(3)
    headings = page.locator(".st-key-heatmap .xtick").all_text_contents()
    maths = next(at for at, text in enumerate(headings) if text.startswith("Math"))
    for press, column, row, opened in (
        (page.touchscreen.tap, 1 - maths, 1, ("b", "qa")),
        (page.touchscreen.tap, maths, 0, ("a", "math")),
        (page.mouse.click, 1 - maths, 0, ("a", "qa")),
    ):
        press(*cell_corner(page, "heatmap", maths, 1, 2, 2))
        owner.settle()
        expect(page.locator("h1")).to_have_text(["Overview"])
        press(*cell_corner(page, "heatmap", column, row, 2, 2))
        expect(page.locator("h1")).to_have_text(["Failures"])
        owner.settle()
        assert (params(page)["model"], params(page)["bucket"]) == opened
        page.go_back()
        expect(page.locator(".st-key-heatmap .point")).to_have_count(3)
        owner.settle()


def test_back_to_the_list_returns_to_its_page_and_origin(cli, owner):
    cli.load(prompts(30, answer="7", model="m", output="7", sample=1), study="grid")
    page = owner.page
    owner.open("suites?study=grid&tab=items&page=2")
    page.mouse.click(*cell_corner(page, "grid", 0, 3, 1, 5))
    owner.shows("Prompt p028")
    expect(page.locator(".vb-opened")).to_have_count(1)
    owner.click("Back to the list")
    expect(page.locator("h1")).to_have_text(["Suites"])
    assert params(page) == {"study": "grid", "tab": "items", "page": "2"}

    for link in ("failures?study=sim&view=all&page=3", "judge?study=sim&page=2"):
        owner.open(link)
        before = urlsplit(page.url).path, params(page)
        owner.click("Compare all models")
        expect(page.locator(".vb-opened")).to_have_count(1)
        page.reload()
        owner.click("Back to the list")
        owner.shows("Compare all models")
        assert (urlsplit(page.url).path, params(page)) == before


@pytest.fixture
def run_step(server, owner):
    """Start a run of a study. Each call of what that returns lets it store one more reply."""
    gate, usual, runs = threading.Semaphore(0), server.answer, []
    server.answer = lambda request: gate.acquire(timeout=120) and usual(request)

    def begin(study):
        runs.append(start(*generate("--concurrency", 1, study=study)))

        def step():
            before = query(owner.db, "SELECT count(*) FROM generation")
            gate.release()
            while query(owner.db, "SELECT count(*) FROM generation") == before:
                assert runs[0].poll() is None
                owner.page.wait_for_timeout(100)

        return step

    yield begin
    for run in runs:
        run.kill()
        run.communicate()
    gate.release(100)


def test_review_and_withdraw_keep_what_was_typed_during_a_run(cli, owner, run_step):
    people = [row | {"participant": f"person-{at % 2}"} for at, row in enumerate(prompts(8))]
    cli.load(people, study="busy")
    step, page = run_step("busy"), owner.page
    owner.open("prompts?study=busy&tab=review&doubt=all")
    table = page.get_by_test_id("stDataFrame").locator("visible=true")
    for row in (0, 1):
        table.click(position={"x": table.bounding_box()["width"] - 20, "y": 50 + 33 * row})
        expect(table.locator("td[aria-selected=true]")).to_have_text("false")
        page.keyboard.press("Space")
        expect(table.locator("td").filter(has_text="true")).to_have_count(row + 1)
        owner.settle()
        step()
    cli.load([{"prompt_id": "a", "prompt": "What is 2 + 2?"}], study="busy")  # so rows move too
    owner.click("Save changed and ticked rows")
    expect(page.get_by_test_id("stToast")).to_contain_text("Saved 2 labels")

    owner.click("Withdraw", "tab")
    box = page.get_by_role("textbox", name="Participant")
    box.fill("person-1")
    step()
    box.press("Enter")
    owner.shows("with 4 prompts. This cannot be undone")
    step()
    owner.click("Withdraw and erase")
    expect(owner.finding).to_contain_text("5 prompts from 1 participant")
    expect(box).to_have_value("")
    expect(page.locator(".vb-notice.vb-info")).to_contain_text("4 prompts")
    owner.click("Read", "tab")
    expect(page.locator(".vb-notice")).to_have_count(0)


def test_sign_out_ends_other_tabs_and_the_old_cookie(cli, owner):
    rater_link(cli, owner, "out")
    elsewhere = owner.visitor()
    elsewhere.request.post(f"{owner.url}sign-in", form={"password": owner.password})
    owner.open("rate?study=out&tab=rate")
    cookies, other = owner.context.cookies(), owner.context.new_page()
    other.goto(f"{owner.url}export?study=out")
    other.get_by_role("button", name="Sign out").click()
    expect(other.locator("h1")).to_have_text(["Sign in"])

    owner.page.get_by_role("button", name=re.compile("^4")).click()
    expect(owner.page.locator("h1")).to_have_text(["Sign in"])
    assert cli.report("ratings", study="out") == []
    owner.context.add_cookies(cookies)
    other.reload()
    expect(other.locator("h1")).to_have_text(["Sign in"])
    for path in ("_stcore/upload_file/a/b", "wherever/uploads/move"):
        assert other.request.put(owner.url + path, data="x").status == 403
    assert elsewhere.request.put(f"{owner.url}wherever/uploads/move", data="x").status != 403


def test_the_page_does_not_add_a_name_in_use(cli, owner):
    link, page = rater_link(cli, owner, "names"), owner.page
    owner.open("rate?study=names&tab=raters")
    page.get_by_role("textbox", name="Name or code").fill("R")
    owner.click("Add rater")
    owner.shows("R is already a rater of this study, so nothing was changed")
    page.goto(link)
    owner.shows("R: 0 rated")


def test_scored_by_and_the_filters_follow_even_into_a_new_tab(owner):
    page = owner.page
    owner.open("failures?study=sim&score=human&language=hi")
    owner.click("Judge", "radio")  # this page's default, but not the next one's
    page.get_by_test_id("stHeader").get_by_text("Compare models").locator("visible=true").click()
    with owner.context.expect_page() as opened:
        page.get_by_role("menuitem", name="Overview").click(modifiers=["ControlOrMeta"])
    expect(opened.value.locator("h1")).to_have_text(["Overview"])
    assert params(opened.value) == {"study": "sim", "language": "hi", "score": "judge"}
    opened.value.close()

    owner.open("?study=sim&score=judge")
    owner.click("Corrected", "radio")
    owner.go("Failures")  # which has no corrected scores
    owner.go("Frontier")
    expect(page.get_by_role("radio", name="Corrected")).to_be_checked()
    assert params(page)["score"] == "corrected"


def test_a_criterion_and_the_users_fields_follow_from_page_to_page(cli, owner):
    scores = [("j", "", 5), ("j", "tone", 2), ("k", "", 4)]
    rows = [
        {"prompt_id": at, "app": app, "turn": 1 + at % 2, "model": "m"}
        | {"judge": judge, "criterion": criterion, "judge_score": score - at % 2}
        for at, app in enumerate(["a=b", "a=b", "web", "web"])
        for judge, criterion, score in scores
    ]
    cli.load(rows, "--column=app=slice", "--column=turn=slice", study="own-fields")
    page = owner.page
    owner.open("?study=own-fields&by=turn")
    owner.choose("Criterion", "Tone")
    owner.choose("And by", "App")
    cells = page.locator(".st-key-heatmap .textpoint")
    expect(cells).to_have_text([re.compile(mean) for mean in ("2.00", "2.00", "1.00", "1.00")])
    owner.shows("Tone: mean score by model and turn × app")
    page.mouse.click(*cell_corner(page, "heatmap", 2, 0, 4, 1))
    expect(page.locator("h1")).to_have_text(["Failures"])
    owner.shows("1 of 1 scored generation fail")
    owner.choose("Judge", "k")
    page.reload()
    owner.shows("k@unknown has no scores on the criterion tone")
    linked = parse_qs(urlsplit(page.url).query)
    assert (linked["criterion"], linked["where"]) == (["tone"], ["app=a=b", "turn=2"])
    owner.click("Clear filters")
    owner.shows("4 prompts, 4 generations")
    assert (
        owner.served("?study=own-fields&criterion=gone&where=app=gone&where=x").text.count(IGNORED)
        == 3
    )


def test_the_confusion_matrix_is_in_the_link(owner):
    page = owner.page
    owner.open("agreement?study=sim")
    box = page.get_by_role("combobox", name="Detail of")
    usual, cells = box.input_value(), page.locator(".st-key-kappa_table .nsewdrag")
    cells.click(position={"x": 20, "y": 60}, delay=100)  # the second row's first cell
    expect(page).to_have_url(re.compile("matrix="))
    owner.settle()
    chosen = box.input_value()
    page.reload()
    expect(box).to_have_value(chosen)
    assert usual != chosen == "Summarization: sim-judge-crow@v1"
    owner.shows(
        re.compile(r"On Summarization, sim-judge-crow@v1 .* Over \d+ ratings, its κ .*95% interval")
    )
    owner.click("Overall", "radio")
    expect(page.get_by_text(IGNORED)).to_have_count(0)


@pytest.mark.parametrize(
    "link",
    [
        "judge?a=gone&b=gone&page=9999&threshold=gone",
        "judge?tab=prompts&text=gone&diff=gone&judge=rules&version=gone",
        "routing?volume=gone&traffic_gone=5&score=gone",
    ],
)
def test_a_link_to_something_missing_warns(owner, link):
    page = owner.served(f"{link}&study=sim")
    assert page.text.count(IGNORED) == len(re.findall("gone|9999", link))


def test_a_table_is_mounted_anew_only_when_its_numbers_grow(owner):
    """Its pixels are not compared: a busy browser may measure the new table with the old rows."""
    page = owner.page

    def table_with(volume):
        page.get_by_role("spinbutton", name="Prompts a month").fill(str(volume))
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile(f"volume={volume}"))
        owner.settle()
        holder = page.locator('[class*="st-key-table_routing_"]').first
        return re.search(r"st-key-table_routing_\S+", holder.get_attribute("class"))[0]

    owner.open("routing?study=sim")
    small, other_digits, large = map(table_with, (3_000_000, 3_000_100, 900_000_000))
    assert small == other_digits != large


def test_saving_a_judge_prompt_says_what_was_scrubbed(cli, owner):
    cli.load(scored(1), study="editing")
    owner.open("judge?study=editing&tab=prompts")
    owner.page.get_by_role("textbox", name="Edit a copy").fill("Write to asha@example.org.")
    owner.click("Save as a new version")
    owner.shows("so the judge will read <EMAIL> there")
