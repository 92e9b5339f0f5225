"""A study, as a notebook or a script works on it. A method takes its command's flags."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data import load_study
from vbench.api.annotating import Annotating
from vbench.api.arguments import File, Values, Where, flags_of
from vbench.api.judge_prompts import JudgePrompts
from vbench.api.outcomes import ImportResult, RunResult, SampleResult, carry_out, tell, warn
from vbench.api.themes import StudyThemes
from vbench.domain import defaults
from vbench.domain.arguments import as_list
from vbench.formats.own_files import policy_file
from vbench.formats.own_files.declarations import Anchors, Declarations
from vbench.pipeline import settings
from vbench.reports import rendering
from vbench.reports.options import Query, query_of
from vbench.reports.registry import run_report
from vbench.store.database import Store


class Study(Annotating, JudgePrompts):
    """A stored study, from `create_study` or `open_study`. It always shows the store as it is."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self.name = name

    def __repr__(self) -> str:
        return f"<vbench.Study {self.name!r}>"

    @property
    def themes(self) -> StudyThemes:
        """Its failures' themes, with a method for each command of `vbench themes`."""
        return StudyThemes(self._store, self.name)

    def add(
        self,
        *sources: pd.DataFrame | File | Iterable[pd.DataFrame | File],
        columns: Mapping[str, str] | None = None,
        set: Mapping[str, Any] | None = None,
        records: str | None = None,
        public: bool = False,
        scale: str | Mapping[str, str] | None = None,
        pass_mark: float | Mapping[str, float] | None = None,
        locale: str | None = None,
        heavy_band: str | None = None,
        skip_bad_rows: bool = False,
        skip_sender: Values = (),
        voice_language: str | None = None,
        seed: int = 0,
    ) -> ImportResult:
        """Add prompts, generations, verdicts and ratings, as `vbench import` does.

        Args:
            sources: DataFrames, and paths of tables, forms, chats, logs, bundles, folders or zips,
                or a name such as "suite:pakistan" or "dataset:pariksha".
            columns: What columns mean, as in {"question": "prompt", "app": "slice"}. A heading may
                be a path into nested values, such as "choices.0.text".
            set: Values to give every row, as in {"model": "gpt-4o"}.
            records: The path of the rows in a nested JSON file.
            public: The text is published and has no participants, so it is kept unscrubbed.
            scale: The scale of the scores, or of each new criterion, as in {"fluency": "0-2"}.
            pass_mark: The lowest score that counts as correct, or one for each criterion.
            locale: The locale that the study must have.
            heavy_band: The Latin share that the study must count as heavy code-mixing.
            skip_bad_rows: List bad rows and import the rest. Otherwise a bad row stops it all.
            skip_sender: A chat's senders to leave out, such as yourself.
            voice_language: The language of voice notes. The default is each sender's own.
            seed: Draws a suite's numeric items afresh.
        """
        flags = flags_of(locals(), "sources")
        from vbench.pipeline.intake.flags import ImportFlags, import_inputs

        inputs = [one for given in sources for one in as_list(given)]
        result = import_inputs(self._store, self.name, inputs, ImportFlags(**flags))
        warn(*result.warnings)
        tell(*(f"Skipped {one.origin}: {one.cause}." for one in result.skipped), *result.notes)
        return ImportResult(
            summary=result.summary(),
            prompts=result.added.prompts,
            generations=result.added.generations,
            verdicts=result.added.verdicts,
            ratings=result.added.ratings,
            preferences=result.added.preferences,
            skipped=len(result.skipped),
        )

    def generate(
        self,
        model: Values,
        *,
        samples: int = 1,
        temperature: float | Iterable[float] | None = None,
        max_tokens: int | None = None,
        system_prompt: str | None = None,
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
        where: Where = None,
    ) -> RunResult:
        """Have models answer the prompts, as `vbench generate` does. Only what is missing is paid.

        An interrupt waits for the calls in flight and stores them. Calling it again resumes.

        Args:
            model: One or more litellm names, such as "openai/gpt-5.4-mini", or "local/…".
            samples: How many outputs to get for each prompt.
            temperature: One or several. The default is the model's own.
            max_tokens: The longest reply, with its reasoning. The default suits the model.
            system_prompt: Is sent before each prompt, in place of any that the prompt has.
            reasoning_effort: How long a model may think, such as "low".
            param: Further parameters for the provider, as in {"top_p": 0.9}.
            api_base: The URL of the server to call.
            api_key_env: The environment variable that holds that server's key.
            concurrency: How many calls may be in flight for each provider.
            budget: The most to spend, in USD. A run that reaches it raises `VbenchError`.
            timeout: The seconds that one call may take.
            dry_run: Return the estimate, and call nothing.
            progress: Show the estimate and a progress bar.
            state: Only prompts from these states.
            bucket: Only prompts of these task buckets.
            band: Only prompts of these code-mix bands.
            language: Only prompts in these languages.
            where: Only these values of any slice fields, as in {"app": ["sms", "web"]}.
        """
        flags = flags_of(locals())
        from vbench.pipeline.run_flags import plan_generate

        plan, limits = plan_generate(self._store, self.name, flags)
        return carry_out(plan, limits, dry_run=dry_run, progress=progress)

    def judge(
        self,
        judge: str | Callable[..., Any],
        prompt: str | None = None,
        *,
        criterion: str | None = None,
        rejudge: bool = False,
        rated_only: bool = False,
        stability: bool = False,
        limit: int | None = None,
        draft: str | None = None,
        spoilt: bool = False,
        pairwise: bool = False,
        pairs: str | None = None,
        baseline: str | None = None,
        show_request: bool = False,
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
        """Score the generations, as `vbench judge` does. Only what is missing is paid for.

        Args:
            judge: A litellm name, "rules", "chrf", or a function, which may be async. It is given
                those of `prompt`, `output`, `reference`, `rubric`, `history`, `system_prompt`,
                `task`, `model`, `language`, `bucket` and `finish_reason` that it names. It
                returns a score, True or False, None for no verdict, or a mapping with `score` (or
                a score under each criterion's name), `reasoning` and `failure_mode`.
            prompt: The judge prompt version, such as "v2". For a function it names the version;
                without it, each edit of the function gets the next number.
            criterion: The criterion that code scores, or that the judge prompt must score.
            rejudge: Replace verdicts that were imported or came from another request.
            rated_only: Only generations that people rated.
            stability: Judge a sample a second time, to see whether the judge agrees with itself.
            limit: Only this many, drawn at random with rated working cases first.
            draft: A text to try in place of the judge prompt's, on a few cases. Nothing is saved.
            spoilt: Test the judge on good outputs that code has spoilt.
            pairwise: Ask which of two models' outputs is better, in both orders.
            pairs: Which pairs, within `limit` and `budget`: "all", "baseline" or "narrow".
            baseline: The model with which each other one is paired.
            show_request: Return the first request, as JSON in the summary, and call nothing.
            max_tokens: The judge's longest reply, with its reasoning.
            reasoning_effort: How long the judge may think, such as "low".
            param: Further parameters for the provider, as in {"top_p": 0.9}.
            api_base: The URL of the server to call.
            api_key_env: The environment variable that holds that server's key.
            concurrency: How many calls may be in flight.
            budget: The most to spend, in USD. A run that reaches it raises `VbenchError`.
            timeout: The seconds that one call may take.
            dry_run: Return the estimate, and call nothing.
            progress: Show the estimate and a progress bar.
            state: Only prompts from these states.
            bucket: Only prompts of these task buckets.
            band: Only prompts of these code-mix bands.
            language: Only prompts in these languages.
            model: Only these models' generations.
            where: Only these values of any slice fields, as in {"app": ["sms", "web"]}.
        """
        flags = flags_of(locals())
        from vbench.pipeline.judging.judge_calls import first_request_as_json
        from vbench.pipeline.run_flags import plan_judge

        plan, limits = plan_judge(self._store, self.name, flags)
        if show_request:
            return RunResult(summary=first_request_as_json(plan), total=plan.total)
        return carry_out(plan, limits, dry_run=dry_run, progress=progress)

    def gloss(
        self,
        translator: str | None = None,
        *,
        of: Values = "prompt",
        prompt_id: Values = (),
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
        """Put texts into English, as `vbench gloss` does. `report("glosses")` returns them.

        Args:
            translator: A litellm name, or local/…. The default is the last one, with its settings.
            of: Any of "prompt", "output" and "note".
            prompt_id: Only these prompts.
            max_tokens: The longest reply, with its reasoning. The default suits each text.
            reasoning_effort: How long the translator may think, such as "low".
            param: Further parameters for the provider, as in {"top_p": 0.9}.
            api_base: The URL of the server to call.
            api_key_env: The environment variable that holds that server's key.
            concurrency: How many calls may be in flight.
            budget: The most to spend, in USD. A run that reaches it raises `VbenchError`.
            timeout: The seconds that one call may take.
            dry_run: Return the estimate, and call nothing.
            progress: Show the estimate and a progress bar.
            state: Only prompts from these states.
            bucket: Only prompts of these task buckets.
            band: Only prompts of these code-mix bands.
            language: Only prompts in these languages.
            model: Only these models' generations.
            where: Only these values of any slice fields, as in {"app": ["sms", "web"]}.
        """
        flags = flags_of(locals())
        from vbench.pipeline.glossing import plan_gloss

        plan, limits = plan_gloss(self._store, self.name, flags)
        return carry_out(plan, limits, dry_run=dry_run, progress=progress)

    def sample(
        self,
        *,
        ratings: int | None = None,
        budget: float | None = None,
        price: float = defaults.RATING_PRICE,
        share: Mapping[str, float] | Values | None = None,
        twice: float | None = None,
        pairwise: bool = False,
        compare: Iterable[str] | None = None,
        trust: bool = False,
        judge: str | None = None,
        prompt: str | None = None,
        threshold: float | None = None,
        criterion: Values | None = None,
        seed: int = 0,
        dry_run: bool = False,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> SampleResult:
        """Draw generations for people to rate, as `vbench sample` does.

        With no budget it draws one for each of 15% of the prompts or, with `compare` or `trust`,
        as many as it expects to need.

        Args:
            ratings: The budget, in ratings.
            budget: The budget, in USD.
            price: The USD that a rating costs.
            share: Fixes buckets' shares of the round, as in {"cultural": 0.4}.
            twice: The share for two raters. The default is 0.2, or 0 with `compare` or `trust`.
            pairwise: Draw battles, in which raters say which of two outputs is better.
            compare: Two judge versions to tell apart, as in ("j@v1", "j@v2"), or two models.
            trust: Draw to settle whether the judge can be trusted, within the filters.
            judge: The judge, for `trust` or two models. The default is the primary one.
            prompt: That judge's prompt version.
            threshold: The κ from which a judge is trusted. The default is 0.6.
            criterion: The criteria that raters score. A question is about the first.
            seed: Seeds the draw.
            dry_run: Return the plan, and draw nothing.
            state: Only prompts from these states.
            bucket: Only prompts of these task buckets.
            band: Only prompts of these code-mix bands.
            language: Only prompts in these languages.
            model: Only these models' generations.
            where: Only these values of any slice fields, as in {"app": ["sms", "web"]}.
        """
        flags = flags_of(locals())
        from vbench.pipeline.rating.flags import read_order

        order = read_order(load_study(self._store, self.name), flags)
        if not dry_run:
            tell(*order.preface()[:1])
        proposal = order.carry_out()
        total = proposal.generations + proposal.twice if proposal else 0
        return SampleResult(
            summary=" ".join([*order.preface(), order.outcome(proposal)]),
            generations=proposal.generations if proposal else 0,
            ratings=total,
            cost_usd=total * price,
            ratings_needed=order.forecast.ratings(order.request) if order.forecast else None,
        )

    def report(
        self,
        name: str,
        *,
        by: Values | None = None,
        criterion: str | None = None,
        judge: str | None = None,
        prompt: str | None = None,
        against: str | None = None,
        against_judge: str | None = None,
        score: str | None = None,
        metric: str | None = None,
        sort: str | None = None,
        threshold: float | None = None,
        good_enough: float | None = None,
        baseline: str | None = None,
        max_loss: float | None = None,
        anchor: str | None = None,
        control: str | None = None,
        volume: int | None = None,
        traffic: Mapping[str, float] | None = None,
        save_policy: File | None = None,
        pin: Literal["chart", "table"] | None = None,
        seed: int = 0,
        state: Values = (),
        bucket: Values = (),
        band: Values = (),
        language: Values = (),
        model: Values = (),
        where: Where = None,
    ) -> pd.DataFrame:
        """Return the rows of `vbench report NAME`. Its cautions become Python warnings.

        Args:
            name: The report, such as "leaderboard". `vbench report --help` lists them.
            by: One or two slice fields to split by.
            criterion: Which of the study's criteria to report. The default is the overall score.
            judge: Whose verdicts to use. The default is the primary judge.
            prompt: That judge's prompt version.
            against: The judge prompt version to compare with.
            against_judge: That version's judge, if it is another.
            score: Whose scores to use: "judge", "human", "corrected" or "check".
            metric: For the frontier, "accuracy" or "score".
            sort: For the grid, "hardest", "easiest", "spread", "prompt" or a model's name.
            threshold: The κ from which a judge is trusted. The default is 0.6.
            good_enough: For the frontier, the accuracy (0.8) or the score (the pass mark) to reach.
            baseline: For routing, the model to compare with. The default is the best.
            max_loss: For routing, the score that may be lost. The default is 2% of the scale.
            anchor: For elo, one model's fixed rating, as in "gpt-4=1200".
            control: For elo, "length" rates the models as if their answers were equally long.
            volume: For routing, the prompts in a month. The default is 100,000.
            traffic: For routing, the share of each band or bucket, as in {"romanised": 0.4}.
            save_policy: For routing, a JSON file to write the policy to.
            pin: Add the report's "chart" or "table" to the study's write-up.
            seed: Seeds every random step.
            state: Only prompts from these states.
            bucket: Only prompts of these task buckets.
            band: Only prompts of these code-mix bands.
            language: Only prompts in these languages.
            model: Only these models' generations.
            where: Only these values of any slice fields, as in {"app": ["sms", "web"]}.
        """
        query = Query.of(locals() | {"traffic": None if traffic is None else dict(traffic)})
        data = load_study(self._store, self.name, criterion)
        report = run_report(data, name, query)
        if pin:
            rendering.pin_report(data, report, as_chart=pin == "chart")
        if save_policy is not None:
            policy_file.save_policy(report, Path(save_policy))
        warn(*report.all_warnings)
        return report.rows().reset_index(drop=True)

    def figure(self, name: str, *, chart: str | None = None, **options: Any) -> go.Figure:
        """Return a report's chart as a Plotly figure, whose `layout.meta` holds its caption.

        Args:
            name: The report, such as "frontier".
            chart: Which of the report's charts to draw. The default is the one that pages show.
            options: The arguments of `report` that choose its numbers, such as `by`, `criterion`
                and `where`.
        """
        query = query_of(options)
        data = load_study(self._store, self.name, query.criterion)
        report = run_report(data, name, query)
        warn(*report.all_warnings)  # first, since they say why there may be nothing to draw
        return rendering.render_chart(data, report, chart).titled_figure

    def export(
        self,
        out: File,
        *,
        criterion: str | None = None,
        width: Literal["one", "two"] | None = None,
        items: File | None = None,
        bundle: bool = True,
        preset: Literal["article", "acl", "neurips", "slide"] | None = None,
        stamp: bool = True,
    ) -> None:
        """Write figures, tables, a report and the data set, as `vbench export` does.

        Args:
            out: The folder to write. An earlier export in it is replaced.
            criterion: The criterion of the usual figures, which are made if nothing is pinned.
            width: The figures' width in columns. The default is one where that is legible.
            items: A `writeup.json` whose items are made in place of the pinned ones.
            bundle: Write the data set too.
            preset: The page whose widths and type to use. The default is a two-column article.
            stamp: Print the version, data hash and seed under each figure.
        """
        from vbench.formats.own_files.writeup_file import read_writeup
        from vbench.pipeline.export.exporting import ExportOptions, export_study

        listed = read_writeup(Path(items).expanduser()).items if items else None
        options = ExportOptions(
            items=listed,
            criterion=criterion,
            width=width,
            bundle=bundle,
            preset=preset,
            stamp=stamp,
        )
        warn(*export_study(self._store, self.name, Path(out), options).notes)

    def set(
        self,
        *,
        judge: str | None = None,
        prompt: str | None = None,
        task: str | None = None,
        criterion: Declarations | None = None,
        scale: str | None = None,
        pass_mark: float | None = None,
        anchor: Anchors | None = None,
        failure_mode: Declarations | None = None,
        remove_criterion: Values | None = None,
        remove_failure_mode: Values | None = None,
        remove_slice: Values | None = None,
        label: Mapping[str, str | None] | Values | None = None,
        colour: Mapping[str, str | None] | Values | None = None,
        order: Values | None = None,
    ) -> None:
        """Change the study's settings, as `vbench set` does.

        Args:
            judge: The new primary judge.
            prompt: That judge's prompt version.
            task: What every prompt asks for, as judges and raters are told.
            criterion: Criteria to add or change, in any form that `create_study` takes.
            scale: The scale of each `criterion`, or else of the overall score.
            pass_mark: The pass mark of each `criterion`, or else of the overall score.
            anchor: What their levels mean, as in {1: "Wrong", 5: "Right and complete"}.
            failure_mode: Failure modes to add or change, as in {"too_long": "it rambles"}.
            remove_criterion: Criteria to remove, which no result may use.
            remove_failure_mode: Failure modes to remove, which no result may use.
            remove_slice: Slice fields to remove, which no row may have.
            label: Display names, as in {"gpt-4o": "GPT-4o", "language:hi": "Hindi (Roman)"}.
            colour: Colours, as in {"gpt-4o": "#0072b2"}. None goes back to the usual one.
            order: The first models, or judges or values, as in ["bucket:math", "bucket:qa"].
        """
        tell(*settings.set_study(self._store, self.name, **flags_of(locals())))

    def rename(self, new: str) -> None:
        """Give the study another name. Its results, pseudonyms and raters' links stay.

        Args:
            new: The new name.
        """
        self.name = settings.rename_study(self._store, self.name, new)

    def delete(self) -> None:
        """Erase the study and all that it holds. This cannot be undone."""
        tell(settings.delete_study(self._store, self.name))
