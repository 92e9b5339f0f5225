import pytest
from battle_steps import battle_table
from page_steps import run_page, text_of
from study_steps import results

TABS = ("ratings", "matrix", "cost", "agreement", "biases", "rankings")


def shown(name="arena", read_only=False, **params):
    return text_of(run_page(name, read_only, **params))


def test_without_battles_it_says_how_to_add_them(cli):
    cli.load(results() + results(model="other"))
    text = shown()
    assert "no battles" in text and "[pages/judge.py pairs]" in text
    assert "pages/rate.py" in text and "pages/upload.py" in text


@pytest.mark.parametrize("scorer", ["judge", "rater"])
def test_every_tab_has_something_to_say_with_one_kind_of_scorer(cli, scorer):
    cli.load([row for row in battle_table(4) if scorer in row])
    for tab in TABS:
        text = shown(tab=tab, read_only=scorer == "rater")
        assert "vb-finding" in text or "vb-info" in text, tab
    assert "at least two models" in shown(model="kite")


def test_other_pages_point_to_arena_in_a_study_of_battles_alone(cli):
    cli.load(battle_table(4))
    assert "highest rating" in shown("overview")
    for name in ("overview", "failures", "compare", "agreement"):
        assert "pages/arena.py" in shown(name), name


def test_the_pairwise_judge_follows_the_filter_bar_until_one_is_chosen(cli):
    judged = [row for row in battle_table(2) if "judge" in row]
    cli.load([row | {"judge": judge} for row in judged for judge in "jkl"])
    scored = {"prompt_id": "p0", "model": "kite", "judge_prompt": "v1", "judge_score": 3}
    cli.load([scored | {"judge": judge} for judge in "jk"])
    assert "judge:k@v1" in shown(judge="k")
    assert "judge:l@v1" in shown(judge="k", pairwise="l@v1")
