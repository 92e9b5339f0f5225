"""Commands that bring data in, and take it out again."""

import json
from pathlib import Path
from typing import Annotated

import typer

from vbench.cli import options, rating
from vbench.cli.output import tell
from vbench.domain.errors import VbenchError
from vbench.domain.study import StudySettings

Locale = Annotated[
    str | None,
    typer.Option(
        "--locale",
        help="The study's locale: in (the default), pk, or your own. See `vbench locales`.",
    ),
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="HEADING=ROLE",
        help="What a column or a path into JSON means, such as Q3=prompt, app=slice or "
        "scores.fluency=human_score:fluency.",
    ),
]
SkipSender = Annotated[
    list[str] | None,
    typer.Option("--skip-sender", help="Leave out a chat's sender, such as yourself."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="COLUMN=VALUE", help="Give every row a value, such as model=gpt-4o."
    ),
]
Records = Annotated[
    str | None, typer.Option(metavar="PATH", help="Where the rows are in nested JSON.")
]
Public = Annotated[
    bool,
    typer.Option(
        "--public",
        help="Keep the text as it is, with no personal data removed. Only for published "
        "text with no "
        "participants.",
    ),
]


def import_(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="Tables, forms, chats, logs, bundles, folders, zips, suite:NAME or "
            "dataset:pariksha."
        ),
    ],
    study: Annotated[
        str | None, typer.Option(help="The study's name. A data set's own name is the default.")
    ] = None,
    locale: Locale = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(help="The score scale (default 1-5), or a criterion's, as in fluency=0-2."),
    ] = None,
    pass_mark: Annotated[
        list[str] | None,
        typer.Option(help="The lowest score that passes, or a criterion's, as in fluency=1.5."),
    ] = None,
    heavy_band: Annotated[
        str | None,
        typer.Option(
            help="The share of Latin script at which a prompt counts as heavy code-mix. Default: "
            "0.2-0.8."
        ),
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="List bad rows and import the rest.")
    ] = False,
    column: Column = None,
    set_: Set = None,
    records: Records = None,
    public: Public = False,
    skip_sender: SkipSender = None,
    voice_language: Annotated[
        str | None,
        typer.Option(help="The language of voice notes. Default: the sender's primary language."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="Another seed gives a suite's questions other numbers.")
    ] = 0,
) -> None:
    """Add prompts, outputs, scores and preferences to a study, without their personal data."""
    from vbench.formats.table.rating_sheets import is_sheet
    from vbench.pipeline.intake.datasets import dataset_named
    from vbench.pipeline.intake.flags import ImportFlags, import_inputs
    from vbench.text.decoding import read_bytes

    if study is None:
        if len(sources) > 1 or not (dataset := dataset_named(sources[0])):
            raise VbenchError(
                "The study has no name", "Give one with --study, as in --study pilot."
            )
        study = dataset.name
    sheets = [path for path in sources if path.suffix.lower() == ".xlsx" and path.is_file()]
    if sheets == sources and all(is_sheet(read_bytes(path), path.name) for path in sheets):
        rating.import_(sheets, study)
        return
    flags = ImportFlags(
        columns=column,
        set=set_,
        records=records,
        public=public,
        skip_sender=skip_sender,
        seed=seed,
        locale=locale,
        scale=scale,
        pass_mark=pass_mark,
        heavy_band=heavy_band,
        skip_bad_rows=skip_bad_rows,
        voice_language=voice_language,
    )
    result = import_inputs(options.store(), study, sources, flags, _transcribing)
    tell(*result.warnings)
    tell(*(f"Skipped {error.origin}: {error.cause}." for error in result.skipped), *result.notes)
    print(result.summary())


def _transcribing(done: int, total: int) -> None:
    tell(f"Transcribing voice note {done + 1} of {total}…")


def inspect(
    file: Annotated[Path, typer.Argument(help="Any file that `vbench import` reads.")],
    locale: Locale = None,
    column: Column = None,
    set_: Set = None,
    records: Records = None,
    public: Public = False,
    skip_sender: SkipSender = None,
) -> None:
    """Print a file's prompts as they would be imported, as JSON Lines. Nothing is stored."""
    from vbench.pipeline.intake.flags import ImportFlags, open_inputs
    from vbench.pipeline.intake.inspecting import inspect_sources
    from vbench.text.locales import load_locale

    settings = StudySettings(locale=load_locale(locale).code) if locale else StudySettings()
    flags = ImportFlags(
        columns=column, set=set_, records=records, public=public, skip_sender=skip_sender
    )
    sources = open_inputs(file, flags, locale)
    tell(*(warning for source in sources for warning in source.warnings))
    previews = inspect_sources(sources, settings)
    for inspected in previews:
        # Escaped, since many readers of lines would split at these.
        line = json.dumps(inspected.row, ensure_ascii=False)
        print(line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}))
    tell(*dict.fromkeys(note for source in sources for note in source.notes), *previews.notes)


def withdraw(
    participant: Annotated[
        str, typer.Argument(help="A pseudonym, name, e-mail address or number.")
    ],
    study: options.Study,
) -> None:
    """Erase a participant's prompts and all that came from them. This cannot be undone."""
    from vbench.pipeline.intake import erasure

    store = options.store()
    found = erasure.find_participant(store, study, participant)
    print(erasure.withdraw(store, study, found.pseudonym, participant))


def redact(
    words: Annotated[str, typer.Argument(help="The words to erase, spelt as in the text.")],
    study: options.Study,
    prompt_id: Annotated[
        str | None, typer.Option(help="Redact only this prompt. Default: every prompt.")
    ] = None,
) -> None:
    """Erase some words from a study's prompts and all that came from them."""
    from vbench.pipeline.intake import erasure

    print(erasure.redact(options.store(), study, words, prompt_id))
