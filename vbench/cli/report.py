"""Commands that give results: `vbench report` and `vbench export`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from vbench.cli import options
from vbench.cli.output import print_table, tell
from vbench.domain.vocabulary import BUILT_IN_FIELDS, SCORE_SOURCES


class ReportCommand(TyperCommand):
    """Lists the reports in its help alone, since importing them is slow."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from vbench.reports.registry import REPORTS

        self.epilog = f"NAME is one of: {', '.join(REPORTS)}."
        super().format_help(ctx, formatter)


def report(
    name: Annotated[str, typer.Argument(help="The report; they are listed below.")],
    study: options.Study,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD[,FIELD]",
            help=f"Split by one or two of the study's own fields, {', '.join(BUILT_IN_FIELDS)}.",
        ),
    ] = None,
    criterion: options.Criterion = None,
    judge: Annotated[str | None, typer.Option(help="Default: the primary judge.")] = None,
    prompt: Annotated[str | None, typer.Option(help="The version of its instructions.")] = None,
    against: Annotated[str | None, typer.Option(help="The version to compare with.")] = None,
    against_judge: Annotated[str | None, typer.Option(help="Its judge, if another.")] = None,
    score: Annotated[
        str | None, typer.Option(help=f"Whose scores: {', '.join(SCORE_SOURCES)}.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="For frontier and results: accuracy or score.")
    ] = None,
    sort: Annotated[
        str | None,
        typer.Option(help="For grid: hardest, easiest, spread, prompt, or a model's name."),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="The κ to trust. Default: 0.6.")] = None,
    good_enough: Annotated[
        float | None,
        typer.Option(
            help="For frontier: the accuracy or score to reach. Default: 0.8, or the pass mark."
        ),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(help="For routing: the model to compare with. Default: the best.")
    ] = None,
    max_loss: Annotated[
        float | None,
        typer.Option(help="For routing: the score that may be lost. Default: 2% of the scale."),
    ] = None,
    anchor: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL=RATING", help="For elo: fix one model's rating. Default: a mean of 1000."
        ),
    ] = None,
    control: Annotated[
        str | None, typer.Option(help="For elo: length, to rate as if answers were equally long.")
    ] = None,
    volume: Annotated[
        int | None, typer.Option(help="For routing: prompts a month. Default: 100000.")
    ] = None,
    traffic: Annotated[
        list[str] | None,
        typer.Option(help="For routing: a band's or bucket's share, as romanised=0.4. Repeatable."),
    ] = None,
    save_policy: Annotated[
        Path | None, typer.Option(help="For routing: write the fitted policy to this JSON file.")
    ] = None,
    pin: Annotated[
        Literal["chart", "table"] | None, typer.Option(help="Add it to the study's write-up.")
    ] = None,
    seed: options.Seed = 0,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
    format: Annotated[Literal["table", "csv", "json", "md", "latex"], typer.Option()] = "table",
) -> None:
    """Print one of the dashboard's tables."""
    from vbench.formats.own_files import policy_file
    from vbench.formats.writers import report_text
    from vbench.reports.options import Query
    from vbench.reports.registry import REPORTS, run_report
    from vbench.reports.rendering import RenderedItem, as_item, pin_report
    from vbench.reports.routing.traffic import parse_traffic
    from vbench.text.labels import readable

    query = Query.of(locals() | {"traffic": parse_traffic(traffic or ())})
    data = options.load(study)
    result = run_report(data, name, query)
    if pin:
        tell(f"Pinned: {pin_report(data, result, as_chart=pin == 'chart')}.")
    if save_policy:
        policy_file.save_policy(result, save_policy)
    if REPORTS[name].opens_with_finding and len(result.table):
        tell(REPORTS[name].finding(result))
    rendered = RenderedItem(data, as_item(result, None), result)
    if format == "table":
        print_table(readable(rendered.shown).map(report_text.in_plain_text))
        legend = [report_text.PLAIN_MARKS] if result.cells else []
        print("", *result.footnotes(), *legend, result.signature, sep="\n")
    else:
        is_data = format in ("json", "csv")  # which keeps the real names and the report's order
        shown, caption = (result, "") if is_data else (rendered.shown, rendered.caption)
        text = report_text.printed(shown, format, caption)
        # As bytes, or Windows would rewrite the line breaks inside outputs.
        sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    if REPORTS[name].needs_finding:
        tell(REPORTS[name].finding(result))
    tell(*result.all_warnings)


def export(
    study: options.Study,
    out: Annotated[Path, typer.Option(help="The folder. An earlier export in it is replaced.")],
    width: Annotated[
        Literal["one", "two"] | None,
        typer.Option(help="The items' width, in columns. Default: one where that is legible."),
    ] = None,
    preset: Annotated[
        Literal["article", "acl", "neurips", "slide"] | None,
        typer.Option(help="The page whose widths and type to use. Default: a two-column article."),
    ] = None,
    stamp: Annotated[
        bool, typer.Option(help="Print the version, data hash and seed under each figure.")
    ] = True,
    items: Annotated[
        Path | None, typer.Option(help="Make the items of this writeup.json, not the pinned ones.")
    ] = None,
    criterion: Annotated[
        str | None, typer.Option(help="The criterion of the usual items. A pin keeps its own.")
    ] = None,
    bundle: Annotated[bool, typer.Option(help="Write the data set too.")] = True,
) -> None:
    """Write figures, tables, a report and the data set, for a paper."""
    from vbench.formats.own_files.writeup_file import read_writeup
    from vbench.pipeline.export.exporting import ExportOptions, export_study

    chosen = ExportOptions(
        items=read_writeup(items.expanduser()).items if items else None,
        criterion=criterion,
        width=width,
        preset=preset,
        stamp=stamp,
        bundle=bundle,
        on_step=lambda step: tell(f"{step}…"),
    )
    exported = export_study(options.store(), study, out, chosen)
    tell(*exported.notes)
    print(f"Exported {exported}. Open {out / 'report.html'}")
