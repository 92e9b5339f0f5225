"""A study's themes, as a notebook or a script works on them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from vbench.api.arguments import Values, Where
from vbench.api.outcomes import RunResult, carry_out, tell, warn
from vbench.domain import defaults
from vbench.store.database import Store

Pairs = Mapping[str, str] | Mapping[int, str] | Values | None
_COLUMNS = ["theme", "description", "failures", "typical_prompt_id", "typical_model"]


class StudyThemes:
    """`Study.themes`. Each method takes the flags of `vbench themes` as keywords.

    `criterion`, `judge`, `prompt`, `score` and the filters choose the failures, as they do in
    `Study.report`. The settings of a model and a run are those of `Study.judge`.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name

    def find(
        self,
        *,
        replace: bool = False,
        criterion: str | None = None,
        judge: str | None = None,
        prompt: str | None = None,
        score: str | None = None,
        seed: int = 0,
        progress: bool = True,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> pd.DataFrame:
        """Find and store themes with no model, and return them as `list` does.

        Themes that you edited, or that a model made, are replaced only with `replace`.
        """
        flags = dict(locals())
        from vbench.pipeline.themes.flags import plan_find

        carry_out(*plan_find(self._store, self._name, flags), dry_run=False, progress=progress)
        return self.list()

    def propose(
        self,
        reader: str,
        *,
        sample: int = defaults.THEME_SAMPLE,
        replace: bool = False,
        criterion: str | None = None,
        judge: str | None = None,
        prompt: str | None = None,
        score: str | None = None,
        seed: int = 0,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
        param: Mapping[str, Any] | Values | None = None,
        api_base: str | None = None,
        api_key_env: str | None = None,
        budget: float | None = None,
        timeout: float | None = None,
        dry_run: bool = False,
        progress: bool = True,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> RunResult:
        """Have the model `reader` propose themes from a `sample` of the failures, in one call."""
        flags = dict(locals())
        from vbench.pipeline.themes.flags import plan_propose

        plan, limits = plan_propose(self._store, self._name, flags)
        return carry_out(plan, limits, dry_run=dry_run, progress=progress)

    def sort(
        self,
        reader: str | None = None,
        *,
        criterion: str | None = None,
        judge: str | None = None,
        prompt: str | None = None,
        score: str | None = None,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
        param: Mapping[str, Any] | Values | None = None,
        api_base: str | None = None,
        api_key_env: str | None = None,
        concurrency: int = defaults.CONCURRENCY,
        budget: float | None = None,
        timeout: float | None = None,
        dry_run: bool = False,
        progress: bool = True,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> RunResult:
        """Have a model sort the failures. By default it is the one that proposed the themes."""
        flags = dict(locals())
        from vbench.pipeline.themes.flags import plan_sort

        plan, limits = plan_sort(self._store, self._name, flags)
        return carry_out(plan, limits, dry_run=dry_run, progress=progress)

    def edit(
        self,
        *,
        rename: Pairs = None,
        describe: Pairs = None,
        add: Pairs = None,
        merge: Pairs = None,
        remove: Values | int | Iterable[int] | None = None,
        file: str | os.PathLike[str] | None = None,
    ) -> None:
        """Edit the themes, each given by its name or number, as in rename={2: "Off topic"}.

        `add` has names with descriptions, and `merge` moves each key's failures to its value.
        """
        flags = dict(locals())
        from vbench.pipeline.themes.flags import edit

        warn(*edit(self._store, self._name, flags))

    def declare(self, theme: str | int, *, name: str | None = None) -> None:
        """Make a theme one of the study's failure modes. No verdict or rating changes."""
        from vbench.pipeline.themes.editing import declare_theme

        tell(*declare_theme(self._store, self._name, str(theme), name))

    def clear(self) -> None:
        """Remove all the themes. Failure modes that were declared from them stay."""
        from vbench.pipeline.themes.editing import clear_themes

        clear_themes(self._store, self._name)

    def list(self) -> pd.DataFrame:
        """Return the themes by their numbers. `Study.report("themes")` compares the models."""
        from vbench.pipeline.themes.flags import stored_failures

        failures = stored_failures(self._store, self._name)
        warn(*failures.warnings())
        rows = [
            (
                one.theme.name,
                one.theme.description,
                one.failures,
                one.typical and one.typical.prompt_id,
                one.typical and one.typical.model,
            )
            for one in failures.summaries()
        ]
        return pd.DataFrame(rows, range(1, len(rows) + 1), _COLUMNS).assign(machine_made=True)
