"""κ along a line of a judge's instructions, each made from the one before."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.cases.working import held_out_uses, uses_in_words
from vbench.analysis.data import StudyData
from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.view import View
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import COLOURS, NEUTRAL, error_bars, finish, grouped, safe_label
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgePrompt, JudgeVersion
from vbench.domain.vocabulary import HELD_OUT, SPLITS
from vbench.reports.agreement.terms import BOOTSTRAP, perfect_warnings
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS
from vbench.stats import bootstrap
from vbench.stats.kappa import quadratic_kappa
from vbench.store.results import judge_prompts
from vbench.text.labels import counted, estimate, in_words, number, with_and

_MEASURED = ("kappa_quadratic", "low", "high")
_LEAST_SHARE = 0.05  # of the most pairs; a version that judged fewer would shrink everyone's
_LEAST_PAIRS = 30


def _stored(data: StudyData) -> dict[str, JudgePrompt]:
    with data.store.reading() as connection:
        return judge_prompts.stored_prompts(connection)


def _ancestry(prompts: dict[str, JudgePrompt], name: str | None) -> list[str]:
    line: list[str] = []
    while name and name not in line:
        line.insert(0, name)
        name = prompts[name].parent if name in prompts else None
    return line


def line_through(data: StudyData, version: JudgeVersion) -> list[JudgeVersion]:
    """List the judge's versions from the first ancestor to this one's furthest descendant."""
    prompts = data.derived(_stored)
    judged = [name for name in prompts if JudgeVersion(version.judge, name) in data.versions]
    lines = (_ancestry(prompts, name) for name in (*reversed(judged), version.prompt))
    line = max((one for one in lines if version.prompt in one), key=len)
    return [one for name in line if (one := JudgeVersion(version.judge, name)) in data.versions]


def lineage(view: View) -> Report:
    """One row for each version in the line, on the working and on the held-out prompts."""
    data, rows, left_out, used = view.data, [], [], [view.ratings[["identity", "human"]].iloc[:0]]
    line, prompts = line_through(data, view.judge) if view.judge else [], data.derived(_stored)
    levels = kappa_levels(data, line)
    for part in SPLITS:
        ratings = view.ratings[view.ratings["split"] == part]
        scores = {str(one): data.judged(one)[0][ratings["row"].to_numpy()] for one in line}
        sizes = {name: int((~np.isnan(own)).sum()) for name, own in scores.items()}
        most = max(sizes.values(), default=0)
        enough = max(1, min(most, _LEAST_PAIRS), _LEAST_SHARE * most)
        kept = [one for one in line if sizes[str(one)] >= enough]
        left_out += [f"{one.prompt} ({part})" for one in line if most and one not in kept]
        pairs = ratings.assign(**scores).dropna(subset=list(map(str, kept)))
        for version in kept if len(pairs) else ():
            kappa = quadratic_kappa(as_pairs(pairs, levels, str(version)), view.seed)
            known = prompts.get(version.prompt)
            named = version.judge, version.prompt, known and known.parent, known and known.note
            measured = kappa.value, kappa.low, kappa.high
            rows.append((line.index(version) + 1, *named, part, len(pairs), kappa.n, *measured))
            used.append(pairs[["identity", "human"]].assign(judge=pairs[str(version)]))
    columns = ["step", "judge", "judge_prompt", "parent", "note", "part", "n_pairs", "n_prompts"]
    table = table_of(rows, [*columns, *_MEASURED], _MEASURED)
    lack = (
        "These versions judged too few of the rated generations, and are left out: "
        f"{with_and(left_out)}."
    )
    warnings = ([lack] if left_out else []) + perfect_warnings(table, "low")
    uses = held_out_uses(data)
    report = view.report(
        table.sort_values("step", kind="stable", ignore_index=True),
        used=pd.concat(used),
        headline=("judge_prompt", "part", "n_pairs", "kappa_quadratic"),
        judges=line,
        ci=BOOTSTRAP,
        method=(
            "Each version was made from the one before. Quadratic κ with people is on the ratings "
            "that all the versions judged in that part, with 95% intervals from "
            f"{bootstrap.in_words(max((row[7] for row in rows), default=0))}. Versions are written "
            "from the working prompts, so only the held-out ones measure them."
        ),
        warnings=warnings + ([uses_in_words(uses)] if uses > 1 else []),
    )
    return stating_levels(view, report)


def along_the_line(report: Report) -> str:
    rows = [row for row in report.records if row["part"] == HELD_OUT]
    if len(rows) < 2:
        return (
            "No two versions of these instructions can be compared yet: that takes verdicts by "
            "both on rated prompts that were held out from writing them."
        )
    first, last = rows[0], rows[-1]
    return (
        f"Agreement with people, κ, goes from {number('kappa', first['kappa_quadratic'])} with "
        f"instructions {first['judge_prompt']} to {number('kappa', last['kappa_quadratic'])} with "
        f"{last['judge_prompt']} ({KAPPA_MEANS}). That is on {counted(first['n_pairs'], 'rating')} "
        "of held-out prompts, which were kept aside while the instructions were written."
    )


def lineage_chart(report: Report, context: ChartContext) -> go.Figure:
    builder, names = FigureBuilder(), list(dict.fromkeys(report.table["judge_prompt"]))
    for part, rows in grouped(report.records, "part").items():
        colour, offset = (COLOURS[0], 0.04) if part == HELD_OUT else (NEUTRAL, -0.04)
        builder.add(
            "scatter",
            x=[names.index(row["judge_prompt"]) + offset for row in rows],
            y=[row["kappa_quadratic"] for row in rows],
            mode="lines+markers",
            name=f"{in_words(part)} prompts, {counted(rows[0]['n_pairs'], 'rating')}",
            line={"color": colour, "dash": "solid" if part == HELD_OUT else "dot"},
            marker={"color": colour, "size": 9, "symbol": "circle" if offset > 0 else "square"},
            error_y=error_bars(rows, "kappa_quadratic", colour),
            hovertext=[
                f"{safe_label(row['judge_prompt'])}<br>{estimate(row, 'kappa_quadratic')}"
                for row in rows
            ],
        )
    ends = [-0.4, len(names) - 0.6]
    builder.axis("x", title="Instructions version", range=ends, showgrid=False, zeroline=False)
    builder.axis("x", tickvals=list(range(len(names))), ticktext=list(map(safe_label, names)))
    lowest = np.nanmin([0, *report.table["low"], *report.table["kappa_quadratic"]])
    title, span = "Agreement with people (quadratic κ)", [lowest - 0.03, 1.03]
    builder.axis("y", title=title, range=span, dtick=0.2, showgrid=True, zerolinecolor=NEUTRAL)
    return finish(builder, 260, legend=True, top=45)


_KEY = (
    "The instructions were written from the working prompts, so only κ on the held-out prompts is "
    "a fair measure"
)
LINEAGE = ReportSpec(
    name="lineage",
    title="Agreement with people, version by version",
    table=lineage,
    columns={"part": Column("Prompts")},
    key=f"{_KEY}.",
    finding=along_the_line,
    charts={
        "lineage": Chart(lineage_chart, "kappa_quadratic", key=f"{_KEY}; bars are 95% intervals.")
    },
    needs="rated generations that this judge scored",
)
