"""The methods of a study that tag, star, note and score its cases, as `vbench tags` does."""

from collections.abc import Mapping
from typing import Any, Literal

from vbench.analysis.data import StudyData, load_study
from vbench.analysis.name_lookup import resolve_filters, resolve_judge
from vbench.analysis.view import View
from vbench.api.arguments import Values
from vbench.api.outcomes import warn
from vbench.domain.arguments import as_list
from vbench.domain.study import Filters
from vbench.pipeline import annotating
from vbench.store.database import Store


def _changed(outcome: annotating.Outcome) -> int:
    warn(*outcome.warnings, depth=2)
    return outcome.changed


class Annotating:
    """A part of `Study`. `study.report("annotations")` lists all that these methods store."""

    _store: Store
    name: str

    def _cases(
        self,
        prompt_id: str,
        model: str | None,
        sample: int | None,
        every: bool,
        criterion: str | None = None,
    ) -> tuple[StudyData, list[int]]:
        data = load_study(self._store, self.name, criterion)
        return data, annotating.chosen(data, prompt_id, model, sample, every=every)

    def tag(
        self,
        tags: Values,
        *,
        prompt_id: str,
        model: str | None = None,
        sample: int | None = None,
        all: bool = False,
    ) -> int:
        """Put tags on a case, and return how many generations that changed.

        Args:
            tags: One tag, or several.
            prompt_id: The id of the case's prompt.
            model: Its model, if several answered the prompt.
            sample: Its sample, if there are several.
            all: Take every generation that fits. Otherwise just one must.
        """
        cases = self._cases(prompt_id, model, sample, all)
        return _changed(annotating.tag(*cases, map(str, as_list(tags))))

    def untag(
        self,
        tags: Values,
        *,
        prompt_id: str,
        model: str | None = None,
        sample: int | None = None,
        all: bool = False,
    ) -> int:
        """Take tags off a case, and return how many generations that changed.

        Args:
            tags: One tag, or several.
            prompt_id: The id of the case's prompt.
            model: Its model, if several answered the prompt.
            sample: Its sample, if there are several.
            all: Take every generation that fits. Otherwise just one must.
        """
        cases = self._cases(prompt_id, model, sample, all)
        return _changed(annotating.untag(*cases, map(str, as_list(tags))))

    def star(
        self,
        *,
        prompt_id: str,
        model: str | None = None,
        sample: int | None = None,
        all: bool = False,
        remove: bool = False,
    ) -> int:
        """Star a case, and return how many generations that changed.

        Args:
            prompt_id: The id of the case's prompt.
            model: Its model, if several answered the prompt.
            sample: Its sample, if there are several.
            all: Take every generation that fits. Otherwise just one must.
            remove: Take the star off.
        """
        cases = self._cases(prompt_id, model, sample, all)
        return _changed(annotating.star(*cases, is_starred=not remove))

    def note(
        self,
        text: str | None,
        *,
        prompt_id: str,
        model: str | None = None,
        sample: int | None = None,
        all: bool = False,
    ) -> int:
        """Write a case's note in place of any other, and return how many generations changed.

        Args:
            text: The note, which is scrubbed of personal data. None or "" removes it.
            prompt_id: The id of the case's prompt.
            model: Its model, if several answered the prompt.
            sample: Its sample, if there are several.
            all: Take every generation that fits. Otherwise just one must.
        """
        return _changed(annotating.note(*self._cases(prompt_id, model, sample, all), text or ""))

    def score(
        self,
        score: float | None,
        *,
        prompt_id: str,
        model: str | None = None,
        sample: int | None = None,
        all: bool = False,
        criterion: str | None = None,
    ) -> int:
        """Give a case your own score. It is not blind, so no statistic uses it.

        Args:
            score: On the criterion's scale. None removes it.
            prompt_id: The id of the case's prompt.
            model: Its model, if several answered the prompt.
            sample: Its sample, if there are several.
            all: Take every generation that fits. Otherwise just one must.
            criterion: One of the study's. The default is the one that its reports show.
        """
        cases = self._cases(prompt_id, model, sample, all, criterion)
        return _changed(annotating.score(*cases, None if score is None else float(score)))

    def examples(
        self,
        tag: str | None = None,
        *,
        format: Literal["latex", "md", "csv"] = "latex",
        criterion: str | None = None,
        judge: str | None = None,
        prompt: str | None = None,
        model: Values = (),
        where: Mapping[str, Any] | Values | None = None,
    ) -> str:
        """Return a table of examples for a paper, scrubbed as the bundle is.

        Args:
            tag: The tag whose cases it shows. The default is the starred cases.
            format: LaTeX and Markdown shorten long texts, and CSV has them whole.
            criterion: The criterion of its scores.
            judge: The judge whose scores it shows. The default is the primary one.
            prompt: That judge's prompt version.
            model: Only these models' cases.
            where: Only these values of any slice fields, as in {"app": "sms"}.
        """
        from vbench.pipeline.publishing.examples import examples

        data = load_study(self._store, self.name, criterion)
        filters = resolve_filters(data, Filters.from_arguments({"model": model, "where": where}))
        text, warnings = examples(
            View(data, filters, resolve_judge(data, judge, prompt)), tag, format
        )
        warn(*warnings)
        return text
