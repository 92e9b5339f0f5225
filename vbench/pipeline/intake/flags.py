"""What the user says about an import, as flags or as keywords, and running it from them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from vbench.domain.arguments import as_list
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.records import Source
from vbench.domain.schema import OVERALL, Scale, schema_name
from vbench.domain.study import HeavyBand, StudySettings
from vbench.formats.readers import InputFiles, ReadOptions, open_sources, unpack_paths
from vbench.formats.table import reading
from vbench.formats.table.data_frames import as_file
from vbench.pipeline.intake import datasets
from vbench.pipeline.intake.importing import ImportOptions, import_sources
from vbench.pipeline.intake.summary import ImportSummary
from vbench.store import studies
from vbench.store.database import Store
from vbench.text.languages import language_code
from vbench.text.locales import using_locale
from vbench.text.user_folder import LOCALES

Input = str | PathLike[str] | pd.DataFrame
Pairs = Mapping[Any, Any] | Iterable[str] | str | None  # a mapping, or NAME=VALUE once or more


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportFlags:
    """The flags of `vbench import`. A scale or a pass mark with no name is the overall score's."""

    columns: Pairs = None
    set: Pairs = None
    records: str | None = None
    public: bool = False
    skip_sender: Iterable[str] | str | None = None
    seed: int = 0
    locale: str | None = None
    scale: Pairs | Scale = None
    pass_mark: Pairs | float = None
    heavy_band: str | None = None
    skip_bad_rows: bool = False
    voice_language: str | None = None

    def read_options(self) -> ReadOptions:
        # A heading may hold an equals sign, and so may a value.
        columns = _pairs(self.columns, str.rpartition, "HEADING=ROLE", "Q3=prompt")
        constants = _pairs(self.set, str.partition, "COLUMN=VALUE", "model=gpt-4o")
        return ReadOptions(
            columns=columns,
            constants=constants,
            records=(self.records or "").strip() or None,
            public=self.public,
            skip_senders=as_list(self.skip_sender),
            seed=self.seed,
        )

    def import_options(
        self, on_transcribing: Callable[[int, int], None] = lambda done, total: None
    ) -> ImportOptions:
        scales = {name: Scale.parse(text) for name, text in _by_criterion(self.scale).items()}
        marks = {name: _pass_mark(text) for name, text in _by_criterion(self.pass_mark).items()}
        scale, pass_mark = scales.pop(OVERALL, None), marks.pop(OVERALL, None)
        return ImportOptions(
            locale=self.locale,
            scale=scale,
            pass_mark=pass_mark,
            criterion_scales=scales,
            criterion_pass_marks=marks,
            heavy_band=HeavyBand.parse(self.heavy_band) if self.heavy_band else None,
            skip_bad_rows=self.skip_bad_rows,
            voice_language=self.voice_language and language_code(self.voice_language),
            on_transcribing=on_transcribing,
        )


def _pairs(
    given: Pairs, split: Callable[[str, str], tuple[str, str, str]], form: str, example: str
) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {str(name): "" if value is None else str(value) for name, value in given.items()}
    pairs = {}
    for text in map(str, as_list(given)):
        name, equals, value = split(text, "=")
        if not (name.strip() and equals):
            raise VbenchError(f"{quoted(text)} is not {form}", f"Write it as in {example}.")
        pairs[name.strip()] = value.strip()
    return pairs


def _by_criterion(given: Pairs | Scale | float) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = [(str(name), str(value)) for name, value in given.items()]
    else:
        texts = filter(None, map(str, as_list(given)))
        split = (text.rpartition("=") for text in texts)
        pairs = [(name if equals else OVERALL, value) for name, equals, value in split]
    for name, value in pairs:
        if not schema_name(name):
            cause = f"{quoted(f'{name}={value}')} names no criterion"
            raise VbenchError(cause, "Write it as in --scale fluency=0-2.")
    return {schema_name(name): value for name, value in pairs}


def _pass_mark(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        fix = "Give a number, such as 4, or fluency=1.5 for one criterion."
        raise VbenchError(f"{quoted(text)} is not a pass mark", fix) from None


def locale_for(store: Store, study: str, given: str | None) -> str | None:
    """The locale in which to read a study's files: the one given, or else the study's."""
    with store.reading() as connection:
        found = studies.find_study(connection, study)
    return given or (found.settings.locale if found else None)


def open_in_locale(contents: InputFiles, options: ReadOptions, locale: str | None) -> list[Source]:
    """Parse files with a locale's words. With none, a suite among them may bring a user's."""
    with using_locale(locale or StudySettings().locale):
        sources = open_sources(contents, options)
    brought = next((source.locale for source in sources if source.locale), None)
    if locale is None and brought and brought not in LOCALES.shipped and len(sources) > 1:
        with using_locale(brought, required=False):
            return open_sources(contents, options)
    return sources


def open_inputs(
    inputs: Input | Iterable[Input],
    flags: ImportFlags,
    locale: str | None = None,
    show_download: datasets.ShowProgress = datasets.on_stderr,
) -> list[Source]:
    """Parse files, folders, zips, suites, data sets and DataFrames. `locale_for` gives `locale`."""
    options, given = flags.read_options(), as_list(inputs)
    if not given:
        raise VbenchError("There is nothing to import", "Give a file, a folder or a DataFrame.")
    for one in given:
        if not isinstance(one, str | PathLike | pd.DataFrame):
            fix = "Give a path, a DataFrame, or a list of those."
            raise VbenchError(f"vbench cannot import a {type(one).__name__}", fix)
    paths = [Path(one) for one in given if not isinstance(one, pd.DataFrame)]
    contents = unpack_paths(path for path in paths if not datasets.dataset_named(path))
    for dataset in filter(None, map(datasets.dataset_named, paths)):
        contents.add_folder(datasets.PREFIX + dataset.name, datasets.fetch(dataset, show_download))
    frames = [one for one in given if isinstance(one, pd.DataFrame)]
    for number, frame in enumerate(frames, 1):
        name = f"DataFrame-{number}" if len(frames) > 1 else "DataFrame"
        contents.readers[as_file(frame, name)] = reading.READER
    return open_in_locale(contents, options, locale or flags.locale)


def import_inputs(
    store: Store,
    study: str,
    inputs: Input | Iterable[Input],
    flags: ImportFlags,
    on_transcribing: Callable[[int, int], None] = lambda done, total: None,
    show_download: datasets.ShowProgress = datasets.on_stderr,
) -> ImportSummary:
    """Add files or DataFrames to a study, as `vbench import` does."""
    options = flags.import_options(on_transcribing)
    sources = open_inputs(inputs, flags, locale_for(store, study, flags.locale), show_download)
    return import_sources(store, study, sources, options)
