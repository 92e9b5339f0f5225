"""From the store to a bundle's files, one batch of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from vbench.analysis.data import StudyData, read_study
from vbench.domain.annotations import SavedView
from vbench.domain.config import SETTINGS, Config, server_label
from vbench.domain.errors import VbenchError, listing
from vbench.domain.schema import OVERALL
from vbench.domain.study import Example, JudgeVersion
from vbench.formats.bundle import layout
from vbench.formats.bundle.card import card, kaggle_metadata
from vbench.formats.bundle.manifest import CriterionPart, Manifest, Wording
from vbench.formats.bundle.writing import BundleWriter
from vbench.llm.prices import ESTIMATED_AT
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.redactions import Redactions
from vbench.pipeline.publishing.context_scrubbing import scrubbed_settings
from vbench.pipeline.publishing.disclosure import DisclosureControl, Redact
from vbench.store import annotations, saved_views, studies
from vbench.store.database import Connection, Store
from vbench.store.privacy import people
from vbench.store.rating import battles
from vbench.store.rating.rounds import renumbered
from vbench.store.results import frames, judge_prompts, preferences, spoilt_scores
from vbench.store.results.generations import config_ids
from vbench.store.results.spoilt_scores import SpoiltScore
from vbench.store.transfer import bundle_rows
from vbench.text.labels import counted
from vbench.text.locales import using_locale
from vbench.text.personal.known_names import KnownNames
from vbench.version import __version__


def write_bundle(store: Store, study_name: str, folder: Path) -> list[str]:
    """Write a study to a new folder, and return what to tell the user before they publish."""
    with store.reading() as connection, ExitStack() as stack:
        data = read_study(store, connection, studies.get_study(connection, study_name))
        stack.enter_context(using_locale(data.study.settings.locale))
        writer, notes = BundleWriter(folder), list[str]()
        endpoints = bundle_rows.judge_endpoints(connection, data.study.id)
        control = DisclosureControl(redactor(connection, data, notes), endpoints)
        ratings, public = _ratings(connection, data), 0
        votes = preferences.standing(connection, data.study.id)
        for table, rows in _tables(connection, data, ratings, votes["id"], control, notes):
            writer.add_rows(table, rows, simulated=data.study.settings.simulated)
            public += int(rows["public"].astype(bool).sum()) if table == "prompts" else 0
        views = _views(connection, data, control, notes)
        manifest, changes = (
            _manifest(connection, data, writer.files, views, control),
            control.changes(),
        )
        if len(frames.auxiliary_calls(connection, data.study.id)):
            changes.append(
                "Glosses, and the calls that neither generated nor judged, are left out. This can "
                "change the reports `glosses`, `spend`."
            )
        if battles.rounds_of(connection, data.study.id):
            changes.append(
                "Rounds of battles are left out, with the battles that await a vote. Each vote "
                "keeps its inclusion probability, so no rating changes."
            )
        if data.themes:
            changes.append("Machine-made themes are left out. This can change the report `themes`.")
    writer.add_manifest(manifest)
    writer.add_text(layout.CARD, card(manifest, writer.rows, changes, public))
    writer.add_text(layout.KAGGLE, kaggle_metadata(manifest, changes))
    return [
        *changes,
        *notes,
        *_advice(data, {*ratings["rater"].dropna(), *votes["rater"].dropna()}, public),
    ]


def _ratings(connection: Connection, data: StudyData) -> pd.DataFrame:
    """Give the ratings that count on any criterion, by id, with the chances that estimates use."""
    rated = set(frames.ratings(connection, data.study.id)["criterion"]) - {data.criterion.name}
    each = [data, *(read_study(data.store, connection, data.study, name) for name in sorted(rated))]
    return pd.concat(
        one.ratings.set_index("id")[["rater", "inclusion_probability"]] for one in each
    )


def _advice(data: StudyData, raters: set[str], public: int) -> Iterator[str]:
    if public:
        yield f"The bundle holds {counted(public, 'public prompt')}, and their results, unscrubbed."
    if raters and not data.study.settings.simulated:
        yield f"The bundle names its raters as the study does: {listing(sorted(raters), 6)}."
    if data.annotations.ids:
        yield (
            f"The bundle has your tags, notes and scores on "
            f"{counted(len(data.annotations.ids), 'case')}. Read its annotations.csv first."
        )
    if data.price_problem:
        yield data.price_problem
    yield f"The bundle has no licence yet. Set one in its {layout.CARD} and {layout.KAGGLE}."


def redactor(connection: Connection, data: StudyData, notes: list[str]) -> Redact:
    """Make the function that removes redacted words and known names written since an import."""
    keyring, study = Keyring(data.store, connection, data.study), data.study
    hashes = people.known_names(connection, study.id)
    try:
        if hashes or people.redactions(connection, study.id):
            keyring.digest("")
    except VbenchError as error:
        notes.append(f"New text was not searched for redacted words or known names. {error}")
        return lambda text, key, keep_names: text
    redactions = Redactions(keyring, connection, study.id)
    names = KnownNames(keyring.digest, hashes)
    return lambda text, key, keep_names: redactions.apply(
        text if keep_names else names.remove(text), key
    )


def blank_rare_values(
    connection: Connection, data: StudyData, prompts: pd.DataFrame, control: DisclosureControl
) -> None:
    """Blank what few participants have, given all the study's prompts. `control` learns it."""
    settings = data.study.settings
    if settings.simulated:  # its participants are nobody
        return
    control.blank_rare_values(prompts)
    if any(field.of == "generation" for field in settings.slice_fields):
        control.count_generation_fields(bundle_rows.generation_fields(connection, data.study.id))


def _tables(
    connection: Connection,
    data: StudyData,
    ratings: pd.DataFrame,
    preference_ids: "pd.Series[int]",
    control: DisclosureControl,
    notes: list[str],
) -> Iterator[tuple[str, pd.DataFrame]]:
    study, size = data.study, layout.ROWS_A_FILE
    if not len(data.prompts):
        return

    def batches(table: str) -> Iterator[pd.DataFrame]:
        return bundle_rows.batches(connection, table, layout.TABLES[table].columns, study.id, size)

    prompts = pd.concat(batches("prompts"), ignore_index=True)
    chosen = people.chosen_labels(connection, study.id)
    for field in ("bucket", "language"):
        prompts[f"chosen_{field}"] = [chosen.get((row, field)) for row in prompts["row"]]
    blank_rare_values(connection, data, prompts, control)
    if not study.settings.simulated:
        nameless = prompts.loc[prompts["participant"].isna(), ["age_band", "fluency"]]
        if nameless.notna().to_numpy().any():
            notes.append(
                "Some prompts have an age band or fluency but no participant, so the people "
                "behind those values could not be counted, and they were not blanked."
            )
        unowned = prompts["participant"].isna() & ~prompts["public"].astype(bool)
        if study.settings.slice_fields and unowned.any():
            notes.append(
                "Some prompts have no participant, so the people behind their values of "
                f"{listing(field.name for field in study.settings.slice_fields)} could not be "
                "counted, and those were not blanked."
            )
    control.clean_prompts(prompts)
    for start in range(0, len(prompts), size):
        yield "prompts", prompts.iloc[start : start + size]

    names = _names(connection, data, prompts)
    standing = {row.id for row in annotations.standing(connection, study.id)}
    for table in list(layout.TABLES)[1:]:
        for rows in batches(table):
            for link, named in names.items():
                if link in rows:
                    ids = rows[link].fillna(-1).astype("int64")
                    rows[named.columns] = named.reindex(ids).set_axis(rows.index)
            rows = _completed(table, rows, data, ratings)
            if table == "annotations":  # what was removed or rewritten stays behind
                rows = rows[rows["row"].isin(standing)].fillna({"criterion": OVERALL})
            elif table == "preferences":
                rows = rows[rows["row"].isin(preference_ids)].copy()
            control.clean_results(table, rows)
            if len(rows):
                yield table, rows


def _published(config: Config) -> dict[str, object]:
    return asdict(replace(config, api_base=config.api_base and server_label(config.api_base)))


def _names(
    connection: Connection, data: StudyData, prompts: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Give, for each kind of database id, the columns that stand for it in the files."""

    def by_id(rows: Mapping[int, tuple[object, ...]], *columns: str) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), list(rows), list(columns), dtype=object)

    keys = {row: (key,) for row, key in prompts[["row", "prompt_id"]].to_numpy()}
    config_rows = config_ids(connection, data.study.id)
    configs = {at: tuple(_published(config).values()) for config, at in config_rows.items()}
    versions = {at: (one.judge, one.prompt) for one, at in data.version_ids.items()}
    return {
        "prompt_row": by_id(keys, "prompt_id"),
        "config_row": by_id(configs, "model", *SETTINGS),
        **{
            f"config_{side}_row": by_id(configs, "model", *SETTINGS).add_suffix(f"_{side}")
            for side in "ab"
        },
        "judge_version_row": by_id(versions, "judge", "judge_prompt"),
        "round_row": by_id({one.id: (n,) for n, one in enumerate(data.design.rounds, 1)}, "round"),
    }


def _completed(
    table: str, rows: pd.DataFrame, data: StudyData, ratings: pd.DataFrame
) -> pd.DataFrame:
    """Add the numbers that reports work out, so that a file is of use alone."""
    ids = rows["row"].astype("int64")
    if table == "generations":
        costs = data.generations[["cost_usd", "cost_estimated"]].reindex(ids)
        return rows.assign(**{str(name): cells.to_numpy() for name, cells in costs.items()})
    if table in ("verdicts", "preferences"):
        return rows.assign(judge_called=rows["call_row"].notna())
    if table == "calls":  # a withdrawal may have passed one on to another study's generation
        return rows.assign(sample=rows["sample"].where(rows["prompt_id"].notna(), None))
    if table == "ratings":
        counting = ratings["inclusion_probability"]
        return rows.assign(inclusion_probability=ids.map(counting))[ids.isin(counting.index)]
    return rows


def _views(
    connection: Connection, data: StudyData, control: DisclosureControl, notes: list[str]
) -> list[SavedView]:
    every = saved_views.saved(connection, data.study.id).values()
    if hidden := [view.name for view in every if control.names_a_blanked_value(view)]:
        notes.append(
            f"These saved views filter on a value that the bundle blanks, so it leaves them out: "
            f"{listing(hidden, 6)}."
        )
    return [view.cleaned(control.clean_label) for view in every if view.name not in hidden]


def _manifest(
    connection: Connection,
    data: StudyData,
    files: dict[str, list[str]],
    views: list[SavedView],
    control: DisclosureControl,
) -> Manifest:
    study, settings = data.study, scrubbed_settings(data.study.settings)
    prompts = judge_prompts.of_versions(connection, study.id)

    def named(version: JudgeVersion) -> dict[str, object]:
        return {"judge": version.judge, "judge_prompt": version.prompt}

    def numbered(results: Sequence[Example | SpoiltScore]) -> list[dict[str, object]]:
        rows = ids.get_indexer(pd.Index([one.generation_id for one in results])).tolist()
        return [one._asdict() | {"generation": at} for one, at in zip(results, rows, strict=True)]

    judges, configs, ids = [], data.judge_configs, data.generations.index.sort_values()
    for version, at in data.version_ids.items():
        judge = named(version) | {"code_hash": data.function_hashes.get(version)}
        judge["spoilt"] = numbered(spoilt_scores.of_version(connection, at))
        if prompt := prompts.get(version):
            judge["wording"] = Wording.of(version.prompt.partition("~")[0], prompt)
            judge["examples"] = numbered(judge_prompts.examples(connection, study.id, prompt))
        if configs[version].settings or configs[version].model != version.judge:
            judge["config"] = _published(configs[version])
        if version in data.panels:
            judge["members"] = [named(member) for member in data.panels[version]]
        judges.append(judge)
    rounds = []
    for one in data.design.rounds:
        among = None if one.among is None else np.flatnonzero(ids.isin(one.among)).tolist()
        reached = {"generations": int((ids <= one.last_generation).sum()), "among": among}
        target = renumbered(one.target, lambda own: np.flatnonzero(ids.isin(own)).tolist())
        rounds.append({"seed": one.seed, "chances": one.chances, "target": target} | reached)
    return Manifest.model_validate(
        {
            "vbench": __version__,
            "name": study.name,
            "simulated": settings.simulated,
            "credit": settings.credit,
            "locale": settings.locale,
            "scale": str(settings.scale),
            "pass_mark": settings.pass_mark,
            "heavy_band": (settings.heavy_band.low, settings.heavy_band.high),
            "task": settings.task,
            "criteria": list(map(CriterionPart.of, settings.criteria)),
            "failure_modes": settings.failure_modes,
            "slice_fields": settings.slice_fields,
            "display": [
                one for one in settings.display.styles if not control.blanks(one.field, one.value)
            ],
            "primary": study.primary and named(study.primary),
            "prices": {name: one for name, one in study.prices.items() if name != ESTIMATED_AT},
            "estimated_at": data.estimated_at,
            "configs": [_published(config) for config in config_ids(connection, study.id)],
            "judges": judges,
            "rounds": rounds,
            "views": list(map(asdict, views)),
            "files": files,
        }
    )
