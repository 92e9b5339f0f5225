"""`vbench language`: the language-identification models."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Train or download language-identification models.", no_args_is_help=True)


@app.command()
def train(
    folder: Annotated[
        Path, typer.Argument(help="The folder of data. Only its train/ folder is read.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Where to write. Default: over the shipped models.")
    ] = None,
    others: Annotated[
        Path | None, typer.Option(help="Sentences of other languages, to rebuild their model too.")
    ] = None,
) -> None:
    """Rebuild the models for English and South Asian languages."""
    from vbench.text.language_id import models, training

    for path in training.train(folder, out or models.FOLDER, others):
        print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB).", flush=True)


@app.command()
def download(
    url: Annotated[
        str | None, typer.Option(help="Where to fetch it. Default: fastText's own site.")
    ] = None,
) -> None:
    """Fetch fastText's lid.176 (1 MB, CC BY-SA 3.0), which names other languages."""
    from vbench.text.language_id import lid176

    print(f"Saved lid.176 as {lid176.download(url or lid176.URL)}.")
