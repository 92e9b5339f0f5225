"""The draft of a judge prompt: its text, reply format and examples, and saving it."""

import secrets
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import streamlit as st
from cachetools import LRUCache

from vbench.analysis.cases import browsing
from vbench.analysis.view import View
from vbench.domain.keys import content_key
from vbench.domain.schema import DEFAULT_FAILURE_MODES, OVERALL
from vbench.domain.study import Draft, JudgePrompt, JudgeVersion
from vbench.domain.vocabulary import MAX_REASONING
from vbench.pipeline.judging import examples, library, placeholders
from vbench.text.labels import counted, in_words
from vbench.ui import url
from vbench.ui.judge import judge_form
from vbench.ui.widgets import safe_text
from vbench.ui.widgets.case_scores import given_score

_PREFIX = "draft_"
_REMEMBERED = (_PREFIX, f"{judge_form.FORM}_")
_BALANCED = 6
# What each browser has typed, by the token in its URL, so that a reload loses nothing.
_typed: LRUCache[str, dict[str, Any]] = LRUCache(200)
_lock = Lock()


def recall_drafts() -> None:
    with _lock:
        typed = _typed.get(st.query_params.get("draft", ""), {})
    if typed and "typing_token" not in st.session_state:
        st.session_state.update(typed, typing_token=st.query_params["draft"])


def remember_drafts() -> None:
    token = st.session_state.setdefault("typing_token", secrets.token_urlsafe(9))
    own = {
        str(key): one for key, one in st.session_state.items() if str(key).startswith(_REMEMBERED)
    }
    with _lock:
        _typed[token] = own
    url.write("draft", [token])


@dataclass(frozen=True)
class Editor:
    """The boxes for a copy of one saved version, in one study."""

    view: View
    start: JudgePrompt

    def _key(self, name: str) -> str:
        return f"{_PREFIX}{self.view.data.study.id}_{self.start.name}_{name}"

    def _box(self, name: str, initial: object) -> dict[str, Any]:
        st.session_state.setdefault(self._key(name), initial)
        return {"key": self._key(name), "persist_state": "session"}

    def forget(self) -> None:
        for name in ("text", "limit", "form", "examples", "note", "name"):
            st.session_state.pop(self._key(name), None)

    @property
    def example_ids(self) -> list[int]:
        """The examples' generations, without any that has been withdrawn meanwhile."""
        data, key = self.view.data, self._key("examples")
        if key not in st.session_state:
            saved = examples.saved_draft(data, self.start).examples
            st.session_state[key] = [one.generation_id for one in saved]
        return [at for at in st.session_state[key] if at in data.generations.index]

    def set_examples(self, ids: list[int]) -> None:
        st.session_state[self._key("examples")] = ids

    def toggle_example(self, generation_id: int) -> None:
        others = [at for at in self.example_ids if at != generation_id]
        self.set_examples(others if generation_id in self.example_ids else [*others, generation_id])

    def is_unedited(self, draft: Draft) -> bool:
        """Tell whether a draft has the saved version's wording, format and examples.

        Criteria and failure modes do not count, since a copy starts with the study's.
        """

        def written(one: Draft) -> tuple[object, ...]:
            prompt, ids = one.prompt, [example.generation_id for example in one.examples]
            return prompt.text, prompt.reasoning_limit, prompt.score_form, ids

        return written(draft) == written(examples.saved_draft(self.view.data, self.start))

    def typed(self, name: str) -> JudgePrompt:
        """Draw the boxes for the text and its format, and give the judge prompt as it is typed."""
        start, scale = self.start, self.view.settings.scale
        if start.scale != scale and not (start.criteria or start.is_pairwise):
            safe_text.notice(
                "warning",
                f"This text describes the scale {start.scale}. Your copy is saved for this study's "
                f"{scale}, so reword its levels first.",
            )
        text = st.text_area("Edit a copy", height=290, **self._box("text", start.text))
        if start.is_pairwise:
            limit, form = self._reply_format()
            own = replace(start, name=name, text=text, parent=start.name)
            return replace(own, reasoning_limit=limit, score_form=form or None)
        criteria, modes = self._what_to_freeze()
        if criteria and set(criteria) != library.scales_of(start).keys():
            safe_text.caption(
                f"{start.name} was written for other criteria, so check that it suits these."
            )
        limit, form = self._reply_format()
        prompt = library.study_prompt(self.view.data, name, text, criteria, modes)
        return replace(prompt, parent=start.name, reasoning_limit=limit, score_form=form or None)

    def _what_to_freeze(self) -> tuple[list[str] | None, list[str] | None]:
        """Ask for the new version's criteria and failure modes, if the study has its own."""
        view, settings, criteria, modes = self.view, self.view.settings, None, None
        declared = content_key(list(settings.all_criteria), settings.mode_names)[:8]
        own = [one.name for one in self.start.criteria if one.name in settings.all_criteria]
        if len(settings.all_criteria) > 1:
            usual = library.usual_criteria(view.data)
            criteria = st.multiselect(
                "Criteria to score",
                list(settings.all_criteria),
                format_func=in_words,
                wrap=True,
                help="One call scores them all. The judge is given each one's description, scale "
                "and anchors as they are now.",
                **self._box(f"criteria_{declared}", own or self._inherited_overall() or usual),
            )
        if settings.failure_modes != DEFAULT_FAILURE_MODES:
            names = list(settings.mode_names[1:])
            modes = st.multiselect(
                "Failure modes to offer",
                names,
                format_func=in_words,
                wrap=True,
                **self._box(f"modes_{declared}", names),
            )
        return criteria, modes

    def _inherited_overall(self) -> list[str]:
        """A user's own version that scores only the overall criterion keeps to it."""
        return [OVERALL] if self.start.parent or self.start.score_form else []

    def _reply_format(self) -> tuple[int | None, str]:
        form = self.start.score_form
        with st.expander("Reply format and placeholders", type="compact"):
            left, right = st.columns(2)
            limit = left.number_input(
                "Longest reasoning, in characters",
                1,
                100_000,
                value=None,
                step=500,
                placeholder=f"{MAX_REASONING}, or any in prose",
                **self._box("limit", self.start.reasoning_limit),
            )
            given = right.text_input(
                "Score in the form",
                placeholder="JSON",
                help="Give an example, such as `[[7]]`, or `[[A]]` for pairs. The judge then "
                "reasons in prose, and a reply must have that form exactly once.",
                **self._box("form", form or ""),
            )
            own_fields, is_pairwise = self.view.data.own_fields, self.start.is_pairwise
            names = placeholders.known_names(own_fields, is_pairwise=is_pairwise)
            safe_text.caption(
                f"Your instructions may include {', '.join(f'{{{one}}}' for one in names)}. Parts "
                "that they leave out are sent after them. The reasoning always comes before the "
                "score."
            )
        return limit, given.strip()

    def examples_box(self, before: JudgeVersion | None) -> None:
        view, ids = self.view, self.example_ids
        if view.data.ratings.empty and not ids:
            return
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            safe_text.caption(
                f"{counted(len(ids), 'example')}, which this version will not score."
                if ids
                else "The judge is shown no examples. Add one from a case, or choose a set."
            )
            tip = f"{_BALANCED} working cases, from people's worst score to their best."
            if st.button("Choose a balanced set", size="small", help=tip):
                with safe_text.errors_shown():
                    self.set_examples(examples.balanced(view, before, _BALANCED))
                    st.rerun()
        for case in browsing.cases(view, view.data.cells.rows_of(ids)) if ids else ():
            own = [one.score for one in case.ratings if one.criterion == view.criterion.name]
            mean = given_score(sum(own) / len(own), view.criterion.scale) if own else ""
            score = mean and safe_text.tag(f"People {mean}")
            text = safe_text.escaped(" ".join(f"{case.prompt} → {case.output}".split())[:300])
            with st.container(
                horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"
            ):
                st.html(f'<div class="vb-fault">{score}<bdi class="vb-one-line">{text}</bdi></div>')
                st.button(
                    "Remove",
                    key=f"drop_example_{case.id}",
                    type="tertiary",
                    size="small",
                    on_click=self.toggle_example,
                    args=(case.id,),
                )

    def save_form(self, draft: Draft | None) -> None:
        """Ask for a name and a note, and save. `draft` is None while it has a fault."""
        suggestion = draft.prompt.name if draft else ""
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(
                "New version's name", placeholder=suggestion, width=140, **self._box("name", "")
            )
            note = st.text_input("What changed", placeholder="Optional", **self._box("note", ""))
            if not st.button("Save as a new version"):
                return
        if draft is None:
            safe_text.notice("error", "Nothing was saved. Fix the problem that is shown above.")
            return
        with safe_text.errors_shown():
            data = self.view.data
            typed = replace(draft.prompt, name=name.strip() or suggestion, note=note)
            saved, notes = library.save_prompt(data.store, Draft(typed, draft.examples), data.study)
            self.forget()
            st.query_params.update({"text": saved.name, "diff": self.start.name, "on": "all"})
            done = f"Saved {saved.name}. Judge with it to see whether it is better."
            if notes:
                safe_text.announce("warning", " ".join([done, *notes]))
            safe_text.flash(done)
