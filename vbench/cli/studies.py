"""Commands that make, list and set up studies."""

from pathlib import Path
from typing import Annotated

import typer

from vbench.cli import options
from vbench.cli.output import print_table, tell
from vbench.domain.study import HeavyBand, Scale


def import_(
    sources: Annotated[list[Path], typer.Argument(help="Long tables, or a PARIKSHA checkout.")],
    study: options.Study,
    locale: Annotated[str | None, typer.Option(help="in (the default) or pk.")] = None,
    scale: Annotated[str | None, typer.Option(help="The score scale. Default: 1-5.")] = None,
    pass_mark: options.PassMark = None,
    heavy_band: Annotated[
        str | None, typer.Option(help="The Latin share that is heavy code-mix. Default: 0.2-0.8.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="List bad rows and import the rest.")
    ] = False,
) -> None:
    """Add prompts, generations, verdicts and ratings to a study."""
    from vbench.formats.sources import open_path
    from vbench.pipeline.importing import ImportOptions, import_sources
    from vbench.store.database import Store

    chosen = ImportOptions(
        locale=locale,
        scale=Scale.parse(scale) if scale else None,
        pass_mark=pass_mark,
        heavy_band=HeavyBand.parse(heavy_band) if heavy_band else None,
        skip_bad_rows=skip_bad_rows,
    )
    opened = [open_path(path) for path in sources]
    result = import_sources(Store(), study, opened, chosen)
    for error in result.skipped:
        tell(f"Skipped {error.origin}: {error.cause}.")
    for note in result.notes:
        tell(note)
    print(result.summary())


def simulate(
    study: options.Study,
    prompts: Annotated[int | None, typer.Option(min=1, help="Default: 1,476.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: the sample study's.")] = None,
) -> None:
    """Write a simulated study with a known truth."""
    from vbench.pipeline.simulation import study as simulation
    from vbench.pipeline.simulation.truth import PROMPTS
    from vbench.store.database import Store

    seed = simulation.DEFAULT_SEED if seed is None else seed
    print(simulation.simulate(Store(), study, prompts or PROMPTS, seed).summary())


def list_() -> None:
    """List the stored studies."""
    from vbench.analysis.contents import study_list
    from vbench.store.database import Store

    store = Store()
    tell(f"Store: {store.location}")
    print_table(study_list(store))


def set_(
    study: options.Study,
    judge: Annotated[str | None, typer.Option(help="The new primary judge.")] = None,
    prompt: Annotated[str | None, typer.Option(help="Its judge prompt version.")] = None,
    pass_mark: options.PassMark = None,
) -> None:
    """Change a study's primary judge or pass mark."""
    from vbench.analysis.data import load_study
    from vbench.analysis.view import resolve_judge
    from vbench.pipeline.settings import change_settings
    from vbench.store.database import Store

    data = load_study(Store(), study)
    primary = resolve_judge(data, judge, prompt) if judge or prompt else None
    change_settings(data, primary=primary, pass_mark=pass_mark)
    changed = load_study(data.store, study).study
    print(f"Primary judge: {changed.primary or 'none'}. Pass mark: {changed.settings.pass_mark:g}.")
