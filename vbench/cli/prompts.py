"""`vbench prompts`: the judge prompts."""

from pathlib import Path
from typing import Annotated

import typer

from vbench.cli import options
from vbench.cli.output import tell
from vbench.domain.errors import Origin
from vbench.domain.vocabulary import MAX_REASONING

app = typer.Typer(
    help="List, show, save and archive versions of the judge instructions.", no_args_is_help=True
)
_Version = Annotated[str, typer.Argument(help="The version's name, such as v2.")]


@app.command("list")
def list_(
    archived: Annotated[
        bool, typer.Option("--archived", help="List the archived versions.")
    ] = False,
) -> None:
    """List the versions of the judge instructions, with their scales, parents and settings."""
    from vbench.pipeline.judging import library

    for prompt in library.all_prompts(options.store()).values():
        if prompt.is_archived == archived:
            described = *library.frozen_in_words(prompt), *library.origin_in_words(prompt)
            scale = "pairs" if prompt.is_pairwise else prompt.scale
            print(prompt.name, scale, prompt.hash[:8], *described, sep="\t")


@app.command()
def show(name: _Version) -> None:
    """Print one version of the judge instructions."""
    from vbench.pipeline.judging import library

    prompt = library.get_prompt(options.store(), name)
    print(prompt.text)
    tell(*library.frozen_in_words(prompt), *library.origin_in_words(prompt))


@app.command()
def save(
    name: _Version,
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A text file of instructions. With --study, the default is a short general text."
        ),
    ] = None,
    scale: Annotated[
        str | None, typer.Option(help="The scale that it asks for. Default: the study's, or 1-5.")
    ] = None,
    study: Annotated[
        str | None,
        typer.Option(help="Copy this study's criteria and failure modes into the version."),
    ] = None,
    criterion: Annotated[
        list[str] | None, typer.Option(help="Score only this criterion of the study. Repeatable.")
    ] = None,
    failure_mode: Annotated[
        list[str] | None,
        typer.Option(help="Offer only this failure mode of the study. Repeatable."),
    ] = None,
    parent: Annotated[
        str | None,
        typer.Option(help="The version that it is made from. It inherits that version's settings."),
    ] = None,
    note: Annotated[str | None, typer.Option(help="What you changed, and why.")] = None,
    reasoning_limit: Annotated[
        int | None,
        typer.Option(
            help=f"The longest reasoning, in characters. Default: {MAX_REASONING}, or none with "
            "--score-form."
        ),
    ] = None,
    score_form: Annotated[
        str | None,
        typer.Option(help='Ask for prose that ends in a form such as "[[7]]", and not for JSON.'),
    ] = None,
    pairwise: Annotated[
        bool, typer.Option("--pairwise", help="The judge compares two outputs, and gives no score.")
    ] = False,
    examples: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Show the judge this many rated cases as examples, from the worst score to "
            "the best.",
        ),
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROMPT_ID=MODEL",
            help="Show the judge this rated case as an example. Repeatable.",
        ),
    ] = None,
) -> None:
    """Save a new version of the judge instructions, from a file, another version or a study."""
    from vbench.pipeline.judging import library
    from vbench.pipeline.judging.drafts import DraftOrder, draft_of

    order = DraftOrder(
        name=name,
        text=read_prompt_file(file) if file else None,
        parent=parent,
        note=note,
        scale=scale,
        criteria=criterion or None,
        failure_modes=failure_mode or None,
        reasoning_limit=reasoning_limit,
        score_form=score_form,
        pairwise=pairwise,
        examples=examples,
        example=example or (),
    )
    store, data = options.store(), None if study is None else options.load(study)
    draft = draft_of(store, data, order)
    prompt, notes = library.save_prompt(store, draft, data.study if data else None)
    tell(*notes)
    on_scale = "" if prompt.criteria or prompt.is_pairwise else f"scale {prompt.scale}, "
    saved = f"Saved the judge instructions {prompt.name} ({on_scale}hash {prompt.hash[:8]})."
    print(saved, *library.frozen_in_words(prompt))


@app.command()
def archive(
    name: _Version,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back in the lists.")] = False,
) -> None:
    """Take a version that you no longer use out of the lists. Nothing is deleted."""
    from vbench.pipeline.judging import library

    library.set_archived(options.store(), name, not undo)
    print(f"{name} is back in the lists." if undo else f"Archived {name}. Its verdicts stay.")


def read_prompt_file(file: Path) -> str:
    from vbench.text.damage import damage_in, require_intact
    from vbench.text.decoding import decode, read_bytes, split_lines

    notes: list[str] = []
    text = "\n".join(split_lines(decode(read_bytes(file), str(file), notes)))
    require_intact(text, Origin(str(file)))
    if damage := damage_in(text):
        notes.append(f"Indic letters in {file} may have become {damage}.")
    tell(*notes)
    return text
