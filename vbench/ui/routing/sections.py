"""The Routing page's options, and its view of the policy."""

import pandas as pd
import streamlit as st

from vbench.analysis.view import View
from vbench.domain.errors import quoted
from vbench.domain.policy import RoutingReport
from vbench.formats.own_files.policy_file import policy_json
from vbench.reports.routing.table import MONTHLY_VOLUME, MOST_VOLUME, score_bounds, usual_loss
from vbench.reports.routing.traffic import FIELDS
from vbench.text.labels import column_label, name_parts, value_label
from vbench.ui import url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import model_options
from vbench.ui.widgets.safe_text import caption
from vbench.ui.widgets.tables import dataframe


def loss_picker(view: View, source: str) -> float | None:
    low, high = score_bounds(view, source)
    usual = usual_loss(view, source)
    units = "accuracy, from 0 to 1" if source == "check" else f"the {low}-{high} scale"
    return url.number(
        "Allowed quality loss",
        "max_loss",
        0.0,
        float(high - low),
        step=usual / 4,
        format="%g",
        placeholder=f"{usual:g}",
        help=f"How far the mean may fall below the baseline's, on {units}. A policy is "
        "offered only if the data show that it keeps to this.",
        width=170,
    )


def baseline_picker(view: View) -> str | None:
    options = {"": "The best model"} | model_options(view)
    tip = (
        "The model that you would use without routing. Savings and losses are measured against it."
    )
    return url.choice("Baseline", "baseline", options, dropdown=True, width=200, help=tip) or None


def volume_picker() -> int | None:
    look = {"step": 10_000, "placeholder": f"{MONTHLY_VOLUME:,}", "width": 170}
    return url.number("Prompts a month", "volume", 1, MOST_VOLUME, **look)


def traffic_picker(view: View, labels: pd.DataFrame) -> dict[str, float] | None:
    shares = {}
    with st.popover("Traffic mix"):
        caption(
            "The share of your traffic of each kind, in per cent. Empty boxes divide the rest in "
            "the study's proportions."
        )
        for column, (field, names) in zip(st.columns(2), FIELDS.items(), strict=True):
            seen = labels[field].value_counts(normalize=True)
            with column:
                for name in filter(seen.get, view.display.ordered(field, names)):
                    look = {"step": 5.0, "format": "%g", "placeholder": f"{100 * seen[name]:.0f}"}
                    share = url.number(
                        value_label(field, name, view.display),
                        f"traffic_{name}",
                        0.0,
                        100.0,
                        **look,
                    )
                    if share is not None:
                        shares[name] = share / 100
    for name in url.own_params():
        if name.startswith("traffic_") and name.removeprefix("traffic_") not in shares:
            url.warn(f"No prompt here is labelled {quoted(name.removeprefix('traffic_'))}")
            url.write(name, [])
    return shares or None


def show_policy(view: View, report: RoutingReport) -> None:
    if report.policy is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown("**The policy**", width="stretch")
        st.download_button(
            "Download policy",
            policy_json(report.policy),
            file_name=report_blocks.file_name(*name_parts(report), "routing-policy.json"),
            mime="application/json",
            on_click="ignore",
            size="small",
        )
    display, routes = view.display, pd.DataFrame(report.policy.routes)
    routes = routes.reindex(
        index=display.ordered("bucket", routes.index),
        columns=display.ordered("band", routes.columns),
    )
    routes = routes.map(display.model, na_action="ignore").rename(
        index=lambda name: value_label("bucket", name, display),
        columns=lambda name: value_label("band", name, display),
    )
    dataframe(routes.rename_axis(f"{column_label('bucket')} (guessed)").reset_index(), "routes")
    caption(
        "vbench.Router.load(path).route(text) gives the model for a new prompt. It works out the "
        "band and guesses the bucket from the text, as this page does."
    )
