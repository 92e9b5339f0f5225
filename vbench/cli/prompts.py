"""`vbench prompts`: the judge prompts."""

from pathlib import Path
from typing import Annotated

import typer

from vbench.cli import options
from vbench.cli.output import tell
from vbench.domain.errors import Origin
from vbench.domain.vocabulary import MAX_REASONING

app = typer.Typer(help="List, show, save and archive judge prompts.", no_args_is_help=True)


@app.command("list")
def list_(
    archived: Annotated[bool, typer.Option("--archived", help="List the archived ones.")] = False,
) -> None:
    """List the judge prompts, with their scales, hashes, parents and all that is their own."""
    from vbench.pipeline.judging import library

    for prompt in library.all_prompts(options.store()).values():
        if prompt.is_archived == archived:
            described = *library.frozen_in_words(prompt), *library.origin_in_words(prompt)
            scale = "pairs" if prompt.is_pairwise else prompt.scale
            print(prompt.name, scale, prompt.hash[:8], *described, sep="\t")


@app.command()
def show(name: str) -> None:
    """Print a judge prompt's text."""
    from vbench.pipeline.judging import library

    prompt = library.get_prompt(options.store(), name)
    print(prompt.text)
    tell(*library.frozen_in_words(prompt), *library.origin_in_words(prompt))


@app.command()
def save(
    name: str,
    file: Annotated[
        Path | None,
        typer.Argument(help="The instructions, as plain text. Default, with --study: plain ones."),
    ] = None,
    scale: Annotated[
        str | None, typer.Option(help="The scale that it asks for. Default: the study's, or 1-5.")
    ] = None,
    study: Annotated[
        str | None, typer.Option(help="Freeze this study's criteria and failure modes in it.")
    ] = None,
    criterion: Annotated[
        list[str] | None, typer.Option(help="Only this one of the study's. Repeatable.")
    ] = None,
    failure_mode: Annotated[
        list[str] | None, typer.Option(help="Only this one of the study's. Repeatable.")
    ] = None,
    parent: Annotated[
        str | None, typer.Option(help="The version that it is made from, and that it takes after.")
    ] = None,
    note: Annotated[str | None, typer.Option(help="What you changed, and why.")] = None,
    reasoning_limit: Annotated[
        int | None,
        typer.Option(help=f"In characters. Default: {MAX_REASONING}, or none with --score-form."),
    ] = None,
    score_form: Annotated[
        str | None,
        typer.Option(help='Ask for prose that ends in a form such as "[[7]]", and not for JSON.'),
    ] = None,
    pairwise: Annotated[
        bool, typer.Option("--pairwise", help="It compares two outputs, and gives no score.")
    ] = False,
    examples: Annotated[
        int | None, typer.Option(min=0, help="Show this many of the study's rated cases, balanced.")
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="PROMPT_ID=MODEL", help="Show this rated case. Repeatable."),
    ] = None,
) -> None:
    """Save a new judge prompt version, from a text file, from another version or for a study."""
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
    saved = f"Saved the judge prompt {prompt.name} ({on_scale}hash {prompt.hash[:8]})."
    print(saved, *library.frozen_in_words(prompt))


@app.command()
def archive(
    name: str,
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
