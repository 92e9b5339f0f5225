"""A methods section, computed from the study."""

import json
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from vbench.analysis.calls import verdict_costs
from vbench.analysis.data import criteria_in_use
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.analysis.warnings.snapshots import SIGNS
from vbench.checks import rules
from vbench.domain.config import Config
from vbench.domain.errors import listing
from vbench.domain.report import SIMULATED, Report
from vbench.domain.schema import DEFAULT_FAILURE_MODES
from vbench.domain.study import JudgePrompt, JudgeVersion
from vbench.domain.vocabulary import CHRF, CODE_JUDGES, RULES, UNKNOWN
from vbench.domain.writeup import Section
from vbench.reports.agreement.between import RATERS
from vbench.reports.agreement.with_people import AGREEMENT
from vbench.reports.coverage import FEW_PROMPTS
from vbench.reports.preferences.methods import battle_sections
from vbench.reports.preferences.sources import has_only_battles
from vbench.reports.ratings import how_drawn
from vbench.reports.registry import REPORTS
from vbench.reports.spend import SPEND
from vbench.text.labels import (
    MISSING,
    column_label,
    counted,
    heading,
    in_words,
    marked_slice,
    money,
    readable,
    span,
    value_label,
    with_and,
)
from vbench.version import __version__

_DEFAULTS = "the defaults"
_UNRECORDED = "not recorded"


def methods(
    view: View,
    prompts: Mapping[str, JudgePrompt],
    warnings: Iterable[str],
    described: Iterable[Report],
    items: Mapping[str, Report],
) -> list[Section]:
    """Write the methods from a view with no filter.

    Each `described` report gets a section on its procedure. `items` are the write-up's, by path.
    """
    sections = [_prompts(view)]
    if len(view.data.generations):
        sections += [_models(view), *_declared(view)]
        if not has_only_battles(view.data):
            scoring = {str(v): prompts[str(v)] for v in view.data.versions if str(v) in prompts}
            sections += [_scoring(view, scoring), _ratings(view)]
        sections += [*battle_sections(view, prompts), _cost(view)]
    return [*sections, *_procedures(view, described), _items(items), _limits(view, warnings)]


def _studied(view: View) -> pd.DataFrame:
    return view.prompts[view.answered] if view.answered.any() else view.prompts


def _prompts(view: View) -> Section:
    frame, settings = _studied(view), view.settings
    people = frame["participant"].nunique()
    whose = f" from {counted(people, 'participant')}" if people else ""
    lines = [f"{SIMULATED}."] if settings.simulated else []
    lines.append(f"The study has {counted(len(frame), 'prompt')}{whose}.")
    if (unit := view.data.unit) != "prompt":
        parts_of = "forms and draws" if unit == "question" else "the turns"
        lines.append(f"They are {parts_of} of {counted(frame['family'].nunique(), unit)}.")
    if unasked := len(view.prompts) - len(frame):
        lines.append(f"Another {unasked:,} were put to no model, and are left out here.")
    lines.append(settings.credit or "")
    for field in ("language", "band", "bucket") if len(frame) else ():
        counts = frame[field].value_counts()
        parts = (
            f"{value_label(field, value, view.display)} {counts[value]:,}"
            for value in view.data.values[field]
            if value in counts
        )
        lines.append(f"{column_label(field)}: {listing(parts, 24)}.")
    if guessed := int(view.data.cells.prompts.has_guessed_bucket[frame["cluster"]].sum()):
        lines.append(
            f"The task buckets of {counted(guessed, 'prompt')} are a classifier's guesses."
        )
    band = settings.heavy_band
    lines.append(
        f"Where no band was given, a prompt is heavily code-mixed if {band.low:.0%} to "
        f"{band.high:.0%} of its letters are Latin."
    )
    return Section("Prompts", [" ".join(filter(None, lines))])


def _seen(values: "pd.Series[str]") -> str:
    return listing(sorted(values.dropna().unique()), 4) or _UNRECORDED


def _provider_in_words(config: Config) -> str:
    effort = {"reasoning_effort": config.reasoning_effort} if config.reasoning_effort else {}
    given = (f"{name}={json.dumps(value)}" for name, value in (effort | config.params).items())
    return ", ".join(given) or _DEFAULTS


def _without_defaults(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the provider's settings where nobody has any."""
    return table.loc[:, ~table.eq(_DEFAULTS).all()]


def _models(view: View) -> Section:
    data, rows, system_prompts = view.data, [], []
    frozen = data.configs["config"].to_dict()
    for config_id, own in data.generations[["config_id", "cluster", *SIGNS]].groupby("config_id"):
        config = data.configs.loc[config_id]
        limit, system = config["max_tokens"], config["system_prompt"]
        rows.append(
            {
                "Model": view.display.model(str(config["model"])),
                "Name in the data": config["model"],
                "Returned name": _seen(own["returned_model"]),
                "Fingerprint": _seen(own["system_fingerprint"]),
                "Temperature": config["temperature"].replace(UNKNOWN, _UNRECORDED),
                "Most tokens": _UNRECORDED if pd.isna(limit) else f"{limit:,}",
                "Provider settings": _provider_in_words(frozen[config_id]),
                "Prompts": f"{own['cluster'].nunique():,}",
                "Samples a prompt": span(own["cluster"].value_counts()),
            }
        )
        if pd.notna(system):
            system_prompts.append((f"System prompt of {rows[-1]['Model']}", str(system)))
    table = _without_defaults(pd.DataFrame(rows))
    if table["Model"].equals(table["Name in the data"]):
        table = table.drop(columns="Name in the data")
    blank = [name for name in table.columns if table[name].eq(_UNRECORDED).all()]
    text = f"{counted(len(rows), 'model')} gave {counted(len(data.generations), 'generation')}."
    if blank:
        text += f" Not recorded for any of them: {listing(name.lower() for name in blank)}."
    return Section("Models and snapshots", [text], table.drop(columns=blank), system_prompts)


def _prompt_in_words(view: View, version: JudgeVersion, known: JudgePrompt | None) -> str:
    if members := view.data.panels.get(version):
        return f"the mean of {listing(map(view.display.version, members))}"
    if version.judge == RULES:
        return "code, with no instructions"
    if version.judge == CHRF:
        return "sacrebleu's chrF against the reference; each verdict has its signature"
    if code := view.data.function_hashes.get(version):
        return f"a Python function, {code[:8]}"
    return known.hash[:8] if known else "imported; its text is not known"


def _how_it_was_made(prompt: JudgePrompt) -> str | None:
    form, shown = prompt.score_form, counted(prompt.example_count, "rated working case")
    facts = [
        prompt.parent
        and f"was made from {prompt.parent} with the working prompts' ratings at hand",
        prompt.example_count and f"shows {shown} as examples, which it does not score",
        form and f"asks for reasoning and then a score as {form.replace('{score}', 'N')}",
    ]
    said = with_and([one for one in facts if isinstance(one, str)])
    return f"Version {prompt.name} of the instructions {said}." if said else None


def _declared(view: View) -> list[Section]:
    """Describe the criteria and failure modes, where the study has its own."""
    settings, sections = view.settings, []
    if settings.criteria:
        rows = [
            (in_words(one.name), str(one.scale), f"{one.pass_mark:g}", one.description or MISSING)
            for one in criteria_in_use(view.data).values()
        ]
        table = pd.DataFrame(rows, columns=["Criterion", "Scale", "Pass mark", "Description"])
        text = (
            "Each criterion is scored apart, and each figure and table names its own. The counts "
            f"and the agreement below are of the criterion {in_words(view.criterion.name).lower()}."
        )
        sections.append(Section("Criteria", [text], table))
    if settings.failure_modes not in ((), DEFAULT_FAILURE_MODES):
        modes = [(in_words(one.name), one.description or MISSING) for one in settings.failure_modes]
        text = "A verdict or a rating may name one of these as an output's main fault."
        table = pd.DataFrame(modes, columns=["Failure mode", "Description"])
        sections.append(Section("Failure modes", [text], table))
    return sections


def _with_real_name(shown: str, real: str) -> str:
    return shown if shown == real else f"{shown} ({real})"


def _scoring(view: View, prompts: Mapping[str, JudgePrompt]) -> Section:
    data, criterion, lines = view.data, view.criterion, []
    if checked := int(data.generations["check"].count()):
        overruled = data.generations["check_override"].count()
        lines.append(
            f"Code checked {counted(checked, 'generation')} against fixed answers, and a person "
            f"overruled {overruled:,} of those results."
        )
    if data.versions:
        lines.append(
            f"Judges scored one answer at a time, from {criterion.scale.low} to "
            f"{criterion.scale.high}. Where no check decides, {criterion.pass_mark:g} or more is "
            f"correct. The primary judge is {view.display.version(view.judge)}."
        )
    rows = [
        {
            "Judge": _with_real_name(view.display.judge(version.judge), version.judge),
            "Instructions": version.prompt,
            "Their hash": _prompt_in_words(view, version, prompts.get(str(version))),
            "Returned name": _seen(data.verdicts[version].get("returned_model", pd.Series())),
            "Provider settings": _provider_in_words(data.judge_configs[version]),
            "Verdicts": f"{len(data.verdicts[version]):,}",
            "Failed": f"{len(data.failed_cells(version)):,}",
        }
        for version in data.versions
    ]
    lines.append(
        "A model's score is the mean over prompts of its mean over samples. Intervals are 95% "
        f"and cluster by {data.unit}. Those of shares are Wilson's, at the sample size that gives "
        "the clustered variance."
    )
    texts = {f"Judge instructions {prompt.name}": prompt.text for prompt in prompts.values()}
    lines += filter(None, map(_how_it_was_made, {p.name: p for p in prompts.values()}.values()))
    if view.settings.task:
        texts["The task, as judges and raters are told it"] = view.settings.task
    table = _without_defaults(pd.DataFrame(rows)) if rows else None
    return Section("Scoring and judges", [" ".join(lines)], table, list(texts.items()))


def _ratings(view: View) -> Section:
    data, ratings, title = view.data, view.ratings, "Sampling for people, and agreement (κ)"
    if ratings.empty:
        return Section(title, ["Nobody rated these generations, so there is no κ."])
    raters = data.ratings["rater"].nunique()
    whose = f", by {counted(raters, 'rater')}" if raters else ""
    lines = [
        f"There are {counted(len(ratings), 'rating')} of "
        f"{counted(ratings['generation_id'].nunique(), 'generation')}, on "
        f"{counted(ratings['cluster'].nunique(), 'prompt')}{whose}."
    ]
    for number, one in enumerate(data.design.rounds, 1):
        drawn = int((data.design.items["round_id"] == one.id).sum())
        among = f" of {len(one.among):,} filtered generations" if one.among else ""
        if drawn:  # or else it asked for other criteria
            lines.append(f"Round {number} drew {drawn:,}{among} {how_drawn(one)}.")
    if len(known := ratings["inclusion_probability"].dropna()):
        ends = " to ".join(dict.fromkeys(f"{p:.3g}" for p in (known.min(), known.max())))
        lines.append(
            f"Estimates weight them by the inverse of their chance of being drawn ({ends})."
        )
    if data.has_targeted_ratings:
        lines.append("A generation's ratings share its weight.")
    if len(known) < len(ratings):
        lines.append(
            f"{len(ratings) - len(known):,} have no known design, and are taken to be random "
            "within each model."
        )
    if len((people := RATERS.run(view)).table):
        lines.append(RATERS.finding(people))
    report = AGREEMENT.run(view)
    if report.table.empty:
        return Section(title, [" ".join(lines)])
    shown = ("judge", "judge_prompt", "n_pairs", "n_prompts", "kappa_quadratic", "trust", "bias")
    paragraphs = [
        " ".join(lines),
        "Corrected scores estimate people's mean by prediction-powered inference (PPI++; "
        "Angelopoulos, Duchi and Zrnic 2023). Those marked as pooled come from a linear mixed "
        "model of the ratings, with the judges' scores and effects of model, slice and prompt "
        "(Battese, Harter and Fuller 1988).",
        f"{report.method} Trusted means that the interval lies above {view.threshold:g}.",
    ]
    return Section(title, paragraphs, readable(report)[[heading(report, name) for name in shown]])


def _total(costs: "pd.Series[float]", noun: str) -> str:
    if costs.isna().all():
        return f"The cost of the {noun}s is unknown."
    unknown = int(costs.isna().sum())
    rest = f"; that of {unknown:,} more is unknown" if unknown else ""
    return f"The {counted(costs.count(), noun)} cost {money(costs.sum())}{rest}."


def _cost(view: View) -> Section:
    data = view.data
    lines = [_total(data.generations["cost_usd"], "generation")]
    if estimated := int(data.generations["cost_estimated"].sum()):
        lines.append(f"Of those, {estimated:,} are estimated from their tokens.")
    paid = [v for v in data.versions if v.judge not in CODE_JUDGES and v not in data.panels]
    if paid:
        lines.append(_total(pd.concat(verdict_costs(data, v) for v in paid), "verdict"))
    pairwise = preferences_of(data)
    if costs := [pairwise.costs[v][~np.isnan(own)] for v, own in pairwise.judged.items()]:
        lines.append(_total(pd.Series(np.concatenate(costs)), "pairwise judgment"))
    if len((calls := SPEND.run(view)).table):
        lines.append(f"With retries, and without what was reused, {SPEND.finding(calls)}")
    return Section("Cost", [" ".join(lines)])


def _each_once(warnings: Iterable[str]) -> list[str]:
    """Join the warnings that differ only in the figures that they give in brackets."""
    figures: dict[tuple[str, str], list[str]] = {}
    for line in dict.fromkeys(warnings):
        parts = re.fullmatch(r"([^()]* \()([^()]*\d[^()]*)(\)[^()]*)", line)
        before, own, after = parts.groups() if parts else (line, "", "")
        figures.setdefault((before, after), []).append(own)
    return [before + "; elsewhere ".join(own) + after for (before, after), own in figures.items()]


def _procedures(view: View, reports: Iterable[Report]) -> list[Section]:
    procedures = {report.name: REPORTS[report.name].procedure for report in reports}
    return [
        Section(name.replace("-", " ").capitalize(), [text])
        for name, procedure in procedures.items()
        if (text := procedure(view))
    ]


def item_method(report: Report, *, is_chart: bool) -> str:
    """Say of a figure or a table what its caption has no room for."""
    spec = REPORTS[report.name]
    finding = spec.finding(report) if spec.needs_finding else ""
    return " ".join(filter(None, (finding, report.method, "" if is_chart else report.of_columns)))


def _items(items: Mapping[str, Report]) -> Section:
    """Give each item's method. Items with the same one share a paragraph."""
    alike: dict[str, list[str]] = {}
    for path, report in items.items():
        alike.setdefault(item_method(report, is_chart=True), []).append(path)
    paragraphs = []
    for method, paths in alike.items():
        columns = (items[path].of_columns for path in paths if path.startswith("tables"))
        if text := " ".join(filter(None, [method, *dict.fromkeys(columns)])):
            paragraphs.append(f"{with_and(paths)}: {text}")
    return Section("Each figure and table", paragraphs)


def _limits(view: View, warnings: Iterable[str]) -> Section:
    frame = view.data.generations
    lines = _each_once(line.replace("This rests on", "Some results rest on") for line in warnings)
    if view.settings.simulated:
        lines.insert(0, "The data are simulated, and say nothing of any real model.")
    if view.judge and view.judge.judge == RULES and rules.LIMIT not in lines:
        lines.append(rules.LIMIT)
    for field in ("language", "band", "bucket"):
        counts = _studied(view)[field].value_counts()
        few = counts.index[counts < FEW_PROMPTS]
        guessed = view.guessed(field)
        if thin := sorted(marked_slice(field, value, guessed, view.display) for value in few):
            label = column_label(field).lower()
            lines.append(f"By {label}, these have under {FEW_PROMPTS} prompts: {listing(thin, 8)}.")
    if cut := int((frame["finish_reason"] == "length").sum()):
        lines.append(f"{cut:,} of {counted(len(frame), 'generation')} hit their token limit.")
    lines.append(
        "Intervals show how results would vary over prompts like these. They do not cover how "
        f"the prompts were collected, or later changes to a model. Made with vbench {__version__}."
    )
    return Section("Limits", lines)
