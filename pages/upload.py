"""Bringing results in."""

import streamlit as st

from vbench.analysis.study_list import study_list
from vbench.formats.table.long_table import EXAMPLE
from vbench.ui import shell
from vbench.ui.upload import study_forms
from vbench.ui.widgets import importer
from vbench.ui.widgets.safe_text import caption, finding
from vbench.ui.widgets.tables import dataframe

view = shell.open_page("Upload", one_criterion=False)
store = view.data.store
finding(
    "Bring your own results: prompts, models' outputs, scores from judges or people, and battles. "
    "They can be in one table or several."
)
with st.container():
    importer.last_import(view)
importer.import_form(
    store,
    "Tables, Chatbot Arena's battles, logs of Inspect AI, promptfoo, Kaggle or "
    "lm-evaluation-harness, or a zipped PARIKSHA or MT-Bench folder",
)

with st.expander("The columns of a long table"):
    st.markdown(
        """
A row fills whichever groups it has, and finds earlier rows by `prompt_id`, `model` and `sample`.

| Group | Columns |
| --- | --- |
| Prompt | `prompt_id`, `prompt` or `messages`, `reference`, `rubric`, `participant`, \
`state`, `age_band`, `fluency`, `primary_language`, `language`, `band`, `bucket`, `answer`, \
`pattern` |
| Generation | `model`, `temperature`, `max_tokens`, `system_prompt`, `reasoning_effort`, \
`sample`, `output`, `model_reasoning`, `input_tokens`, `output_tokens`, `reasoning_tokens`, \
`latency_ms`, `cost_usd`, `finish_reason`, `returned_model`, `system_fingerprint` |
| Verdict | `judge`, `judge_prompt`, `judge_score`, `failure_mode`, `reasoning` |
| Rating | `rater`, `human_score`, `inclusion_probability`, `human_failure_mode`, `rater_note` |
| Preference | `model_a`, `model_b`, `output_a`, `output_b` and `winner` (`a`, `b` or `tie`), with \
a `judge` and `judge_prompt`, or a `rater` |
| Verdict, rating or preference | `criterion`, if it is not the overall score |

Other headings, nested JSON and a column for each criterion work too: give them their roles under \
Columns, once the file is chosen.
"""
    )
    st.download_button("Download an example", EXAMPLE.read_bytes(), EXAMPLE.name, "text/csv")

st.subheader("Studies", anchor=False)
dataframe(study_list(store), "studies")
caption(f"They are stored in {store.location}.")
study_forms.sections(view.data)
