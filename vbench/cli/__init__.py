"""The command line. Commands parse, call and print; they import late, to keep `--help` quick."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from vbench.cli import (
    glosses,
    improve,
    intake,
    language,
    locales,
    prompts,
    rating,
    report,
    runs,
    studies,
    tags,
    themes,
)
from vbench.cli.output import tell
from vbench.domain.errors import VbenchError
from vbench.version import __version__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("import")(intake.import_)
app.command()(intake.inspect)
app.command()(studies.simulate)
app.command()(runs.generate)
app.command()(runs.judge)
app.command()(improve.improve)
app.command()(glosses.gloss)
app.command()(runs.run)
app.command()(runs.worker)
app.command()(runs.prices)
app.command()(studies.check)
app.command()(studies.panel)
app.command()(rating.sample)
app.command(cls=report.ReportCommand)(report.report)
app.command()(report.export)
app.command("studies")(studies.list_)
app.command()(studies.copy)
app.command()(studies.create)
app.command("set")(studies.set_)
app.command()(studies.rename)
app.command()(studies.delete)
app.command()(locales.locales)
app.command()(intake.withdraw)
app.command()(intake.redact)
app.add_typer(rating.app, name="raters")
app.add_typer(tags.app, name="tags")
app.add_typer(themes.app, name="themes")
app.add_typer(prompts.app, name="prompts")
app.add_typer(language.app, name="language")


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The dashboard's port. Default: 8501.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(help="Listen on this address. Needs VBENCH_PASSWORD, OIDC or --read-only."),
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Serve results only: nothing writes or spends.")
    ] = False,
    study: Annotated[
        str | None, typer.Option(help="With --read-only, serve only this study.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Benchmark LLMs on what people in India and Pakistan really type.

    With no command, serves the dashboard. VBENCH_DB names the store.
    """
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        from vbench.ui.server import serve

        serve(port, host, read_only=read_only, study=study)


def main() -> None:
    warnings.filterwarnings("ignore", module="pydantic")  # about litellm's own types
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Indic text, whatever the system's code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="vbench")
    except VbenchError as error:
        tell(str(error))
        sys.exit(1)
    except BrokenPipeError:  # as in `vbench report … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
