"""What every page calls things: display names, and the terms of the glossary."""

import json
import re

from battle_steps import add_battles_from_scores
from page_steps import run_page, text_of
from study_steps import results

from vbench.analysis.data import load_study
from vbench.store.database import Store

TABS = {
    "overview": [""],
    "failures": ["cases", "findings", "modes"],
    "compare": ["head-to-head", "grid"],
    "arena": ["ratings", "matrix", "cost", "agreement", "biases", "rankings"],
    "agreement": ["judge", "correlations", "judges", "biases"],
    "judge": ["compare", "rank", "prompts", "history"],
    "frontier": [""],
    "routing": [""],
    "rate": ["sample"],
}
# A signature, and what a script or a click sends back, keep the real names. So do the
# raters of `add_battles_from_scores`, which are named after judges.
UNREAD = re.compile(r'<p class="vb-signature">.*?</p>|data-model="[^"]*"|Rater sim-judge')


def chart_words(part, key=""):
    if isinstance(part, dict):
        return [word for name, value in part.items() for word in chart_words(value, name)]
    if isinstance(part, list) and key != "customdata":
        return [word for value in part for word in chart_words(value, key)]
    return [part] if isinstance(part, str) and key != "legendgroup" else []


def everything_read(app):
    words = [UNREAD.sub("", text_of(app))]
    words += [table.value.to_csv() for table in app.dataframe]
    words += [option for box in (*app.selectbox, *app.multiselect) for option in box.options]
    for chart in app.get("plotly_chart"):
        words += chart_words(json.loads(chart.proto.spec))
    return "\n".join(words)


def test_no_page_shows_the_real_name_of_a_renamed_model_or_judge(cli):
    cli.ok("simulate", "--study", "s", "--prompts", 48)
    add_battles_from_scores()
    data = load_study(Store(), "s")
    real = [*data.models, *{version.judge for version in data.versions}]
    cli.ok("set", "--study", "s", *(f"--label={one}=Shown {at}" for at, one in enumerate(real)))
    pages = [(name, {"tab": tab} if tab else {}) for name, tabs in TABS.items() for tab in tabs]
    pages.append(("failures", {"prompt": data.prompts["prompt_id"].iloc[0]}))

    leaks = []
    for name, params in pages:
        text = everything_read(run_page(name, **params))
        assert "Shown " in text
        leaks += [
            (name, params, found) for found in re.findall(f".{{,40}}(?:{'|'.join(real)})", text)
        ]
    assert leaks == []


def test_a_page_drops_a_models_provider_unless_two_would_then_read_the_same(cli):
    judged = {"judge": "j", "judge_prompt": "v1"}
    cli.load(
        [
            judged | {"prompt_id": at, "model": model, "judge_score": best - at % 2}
            for model, best in {"acme/top": 5, "acme/twin": 4, "other/twin": 2}.items()
            for at in range(12)
        ]
    )

    text = everything_read(run_page("overview"))

    assert "top has the highest" in text and "clearly ahead of acme/twin" in text
    assert cli.report("leaderboard")[0]["model"] == "acme/top"
    assert "acme/top has" not in text


def test_a_term_is_explained_unless_the_study_has_a_criterion_of_that_name(cli):
    scored = [row | {"judge": "j", "judge_prompt": "v1", "judge_score": 4} for row in results()]
    cli.load(scored)
    assert 'data-term="Accuracy"' in text_of(run_page("overview"))

    cli.load([row | {"criterion": "factual accuracy"} for row in scored], study="own")
    text = text_of(run_page("overview", study="own", criterion="factual_accuracy"))
    assert "accuracy" in text and 'data-term="Accuracy"' not in text
