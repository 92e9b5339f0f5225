"""The methods of a study that make and improve judge prompts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from vbench.analysis.data import load_study
from vbench.api.arguments import Values, Where, flags_of
from vbench.api.outcomes import carry_out, tell, warn
from vbench.domain import defaults
from vbench.domain.arguments import as_list
from vbench.store.database import Store


class JudgePrompts:
    """A part of `Study`."""

    _store: Store
    name: str

    def save_prompt(
        self,
        name: str,
        text: str | None = None,
        *,
        criterion: Values | None = None,
        failure_mode: Values | None = None,
        parent: str | None = None,
        note: str | None = None,
        reasoning_limit: int | None = None,
        score_form: str | None = None,
        pairwise: bool = False,
        examples: int | None = None,
        example: Values = (),
    ) -> None:
        """Save a judge prompt version that freezes this study's criteria and failure modes.

        Args:
            name: The version's name, which `judge` then takes as its `prompt`.
            text: The judge's instructions, which may place "{prompt}", "{output}" and the like.
                The default is the parent's, or a few plain sentences.
            criterion: Only these of the study's criteria.
            failure_mode: Only these of the study's failure modes.
            parent: The version that it is made from. It takes after that in all that is not given.
            note: What you changed, and why.
            reasoning_limit: The most characters of reasoning.
            score_form: Ask for prose that ends in a form such as "[[7]]", and not for JSON.
            pairwise: It compares two outputs, and gives no score.
            examples: Show the judge this many rated cases, chosen to be balanced.
            example: Show it these rated cases, each as "PROMPT_ID=MODEL".
        """
        from vbench.pipeline.judging import library
        from vbench.pipeline.judging.drafts import DraftOrder, draft_of

        order = DraftOrder(
            name=name,
            text=text,
            criteria=None if criterion is None else as_list(criterion),
            failure_modes=None if failure_mode is None else as_list(failure_mode),
            parent=parent,
            note=note,
            reasoning_limit=reasoning_limit,
            score_form=score_form,
            pairwise=pairwise,
            examples=examples,
            example=as_list(example),
        )
        data = load_study(self._store, self.name)
        _, notes = library.save_prompt(self._store, draft_of(self._store, data, order), data.study)
        warn(*notes)

    def archive_prompt(self, name: str, *, undo: bool = False) -> None:
        """Take a judge prompt out of the lists of every study in the store. Nothing is deleted.

        Args:
            name: The version's name.
            undo: Put it back.
        """
        from vbench.pipeline.judging import library

        library.set_archived(self._store, name, not undo)

    def improve(
        self,
        judge: str,
        prompt: str,
        *,
        save: str,
        writer: str | None = None,
        criterion: str | None = None,
        rounds: int = defaults.SEARCH_ROUNDS,
        limit: int = defaults.SEARCH_CASES,
        seed: int = 0,
        budget: float | None = None,
        dry_run: bool = False,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
        param: Mapping[str, Any] | Values | None = None,
        api_base: str | None = None,
        api_key_env: str | None = None,
        writer_max_tokens: int | None = None,
        writer_reasoning_effort: str | None = None,
        writer_api_base: str | None = None,
        writer_api_key_env: str | None = None,
        concurrency: int = defaults.CONCURRENCY,
        timeout: float | None = None,
        progress: bool = True,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> pd.DataFrame:
        """Search for a better judge prompt, as `vbench improve` does, and return its one row.

        The judge's settings and the filters are those of `judge`, and `writer_max_tokens` and the
        like are the writer's. A dry run prints the estimate, and returns no row.

        Args:
            judge: A litellm name.
            prompt: The version to start from.
            save: The name of the new version.
            writer: The model that proposes wordings. The default is the judge.
            criterion: Whose ratings to come near, if the judge prompt scores several.
            rounds: The most wordings to try.
            limit: The most working cases. Four times as many may be held out.
            seed: Seeds the choice of cases and the interval.
            budget: The most to spend, in USD. The search ends in time to measure its result.
        """
        flags = flags_of(locals())
        from vbench.pipeline.run_flags import plan_improve

        plan, limits = plan_improve(self._store, self.name, flags)
        outcome = carry_out(plan, limits, dry_run=dry_run, progress=progress)
        if progress or dry_run:
            tell(outcome.summary, *(plan.gain.diff() if plan.gain else ()))
        return plan.gain.report.rows() if plan.gain else pd.DataFrame()
