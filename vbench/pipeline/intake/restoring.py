"""Making a study of a bundle. To label or check it again would change its reports."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from vbench.domain.annotations import SavedView, one_line
from vbench.domain.config import SETTINGS
from vbench.domain.errors import InputError, Origin, VbenchError, listing, quoted
from vbench.domain.study import Example, JudgePrompt, JudgeVersion, StudySettings
from vbench.formats.bundle.layout import MANIFEST, OF_A_SIDE, TABLES
from vbench.formats.bundle.parts import GET_IT_AGAIN, Part
from vbench.formats.bundle.reading import Bundle
from vbench.formats.logs import pariksha
from vbench.llm.prices import ESTIMATED_AT, checked_prices
from vbench.pipeline.intake.bundle_intake import BundleScrubber, parts_as_criteria
from vbench.pipeline.intake.counts import MergeCounts
from vbench.pipeline.judging import library
from vbench.store import annotations, saved_views, studies
from vbench.store.database import Connection, Store
from vbench.store.privacy import people
from vbench.store.rating import rounds
from vbench.store.results import frames, generations, judge_prompts, spoilt_scores
from vbench.store.results.spoilt_scores import SpoiltScore
from vbench.store.transfer import bundle_rows
from vbench.text.locales import locale_warning


def restore(store: Store, connection: Connection, name: str, bundle: Bundle) -> MergeCounts:
    """Make a new study from a bundle. What the user should know goes into the bundle's notes."""
    study = studies.find_study(connection, name)
    if study and (study.settings != StudySettings() or not studies.is_empty(connection, study.id)):
        if not bundle_rows.has_source(connection, study.id, bundle.digest):
            raise VbenchError(
                f"The study {quoted(study.name)} exists, and a bundle is a whole study, so it "
                "cannot be added to another",
                "Import it under a new name. You can then add other files to that study.",
            )
        bundle.notes.append(f"The study {quoted(study.name)} has this bundle already.")
        return MergeCounts()
    bundle.notes += filter(None, [locale_warning(bundle.manifest.locale)])
    scrubber = BundleScrubber(bundle)
    study = study or studies.create_study(connection, name, StudySettings())
    study = studies.save_settings(connection, study.id, scrubber.settings())
    bundle_rows.add_source(connection, study.id, bundle.digest)
    _add_prices(connection, study.id, bundle)
    _add_judge_prompts(store, connection, bundle)
    _Restorer(connection, study.id, bundle, scrubber).run()
    bundle.notes += scrubber.notes()
    sizes = frames.sizes(connection, study.id)
    participants = frames.prompts(connection, study.id)["participant"].nunique()
    return MergeCounts(**sizes, participants=participants)


def _add_prices(connection: Connection, study_id: int, bundle: Bundle) -> None:
    manifest = bundle.manifest
    checked_prices(manifest.prices, f"{bundle.name}/{MANIFEST}")
    prices = {name: rates for name, rates in manifest.prices.items() if name != ESTIMATED_AT}
    if prices:
        bundle.notes.append(
            f"The bundle sets its own prices for {listing(prices, 6)}. In this study they count "
            "above your price file, for new calls and budgets too."
        )
    if manifest.estimated_at:
        prices[ESTIMATED_AT] = manifest.model_dump()["estimated_at"]
    studies.update_study(connection, study_id, prices=prices or None)


def _add_judge_prompts(store: Store, connection: Connection, bundle: Bundle) -> None:
    """Save the bundle's judge prompts, renaming any whose name is taken. Verdicts keep theirs."""
    by_name = library.all_prompts(store)
    wordings = (judge.wording.prompt for judge in bundle.manifest.judges if judge.wording)
    for prompt in dict.fromkeys(wordings):
        kept: JudgePrompt = prompt
        length = 0
        while by_name.setdefault(kept.name, kept) != kept:
            length += 6
            name = f"{prompt.name[: max(1, 39 - length)]}-{prompt.hash[:length]}"
            kept = replace(prompt, name=name)
        judge_prompts.keep_prompt(connection, kept)
        if kept != prompt:
            bundle.notes.append(
                f"The bundle's judge instructions {quoted(prompt.name)} differ from those of that "
                "name here. Their verdicts keep the name, and their text is saved as "
                f"{quoted(kept.name)}."
            )


class _Restorer:
    def __init__(
        self, connection: Connection, study_id: int, bundle: Bundle, scrubber: BundleScrubber
    ) -> None:
        self._connection, self._study_id, self._bundle = connection, study_id, bundle
        self._scrubber = scrubber
        self._configs = {
            astuple(one.config): generations.config_id(connection, study_id, one.config)
            for one in bundle.manifest.configs
        }
        self._versions = self._add_versions()
        self._prompts: dict[str, int] = {}
        self._generations = pd.Series(dtype="int64")
        self._rounds: dict[int, int] = {}
        self._snapshots: dict[tuple[Any, ...], int] = {}
        self._taken: dict[str, set[Any]] = {}

    def run(self) -> None:
        self._add_prompts()
        self._add_generations()
        self._taken.clear()
        self._add_rounds()
        self._add_examples_and_tests()
        for table in list(TABLES)[2:]:
            for part in self._bundle.parts(table):
                self._link(table, part)
                self._add(table, part)
                if marks := parts_as_criteria(table, part):
                    self._add_marks(table, marks)
        for one in self._bundle.manifest.views:
            view = SavedView(one_line(one.name), one.page, one.params).cleaned(self._scrubber.typed)
            saved_views.add(self._connection, self._study_id, view)
        studies.update_study(self._connection, self._study_id)

    def _add_marks(self, table: str, marks: Part) -> None:
        settings = studies.study_with_id(self._connection, self._study_id).settings
        studies.save_settings(self._connection, self._study_id, settings.adding(pariksha.CRITERIA))
        self._add(table, marks)

    def _add_versions(self) -> dict[tuple[str, str], int]:
        connection, study_id, manifest = self._connection, self._study_id, self._bundle.manifest
        ids: dict[JudgeVersion, int] = {}
        for judge in manifest.judges:
            config = judge.config.config if judge.config else None
            version, prompt_hash = judge.version, judge.prompt_hash
            ids[version] = studies.version_id(connection, study_id, version, prompt_hash, config)
        for judge in manifest.judges:
            if judge.members:
                members = [ids[member.version] for member in judge.members]
                studies.add_panel(connection, study_id, judge.version, members)
        if manifest.primary:
            studies.set_primary(connection, study_id, manifest.primary.version)
        return {(version.judge, version.prompt): at for version, at in ids.items()}

    def _add(self, table: str, part: Part) -> None:
        bundle_rows.add_rows(self._connection, table, self._study_id, part.rows)

    def _refuse_repeats(self, table: str, part: Part, *columns: str) -> None:
        taken = self._taken.setdefault(table, set())
        repeats = []
        for key in _tuples(part, *columns):
            repeats.append(key in taken)
            taken.add(key)
        part.refuse(repeats, "it repeats an earlier row")

    def _add_prompts(self) -> None:
        chosen = []
        for part in self._bundle.parts("prompts"):
            self._refuse_repeats("prompts", part, "prompt_id")
            self._scrubber.scrub_prompts(part.rows)
            self._add("prompts", part)
            for field in ("bucket", "language"):
                labels = _tuples(part, "prompt_id", f"chosen_{field}")
                chosen += [(key, field, value) for key, value in labels if value is not None]
        self._prompts = bundle_rows.prompt_rows(self._connection, self._study_id)
        people.add_labels(self._connection, [(self._prompts[k], f, v) for k, f, v in chosen])

    def _add_generations(self) -> None:
        for part in self._bundle.parts("generations"):
            self._link_to_config(part)
            self._refuse_repeats("generations", part, "prompt_row", "config_row", "sample")
            # An estimate is made afresh from its rates, so that it never passes for a billed cost.
            part.rows.loc[part.rows["cost_estimated"].astype(bool), "cost_usd"] = None
            self._scrubber.scrub("generations", part.rows)
            self._add("generations", part)
        self._generations = bundle_rows.generation_rows(self._connection, self._study_id)

    def _require_generations(self, what: str, *named: list[int]) -> None:
        if any(max(rows, default=-1) >= len(self._generations) for rows in named):
            origin = Origin(f"{self._bundle.name}/{MANIFEST}")
            cause = f"{what} names a generation that is not in the bundle"
            raise InputError(origin, cause, GET_IT_AGAIN)

    def _add_examples_and_tests(self) -> None:
        ids, connection = self._generations.tolist(), self._connection
        for judge in self._bundle.manifest.judges:
            shown, spoilt = (
                [one.generation for one in own] for own in (judge.examples, judge.spoilt)
            )
            self._require_generations(f"the judge {judge.version}", shown, spoilt)
            scores = (
                SpoiltScore(ids[one.generation], **one.model_dump(exclude={"generation"}))
                for one in judge.spoilt
            )
            spoilt_scores.add(connection, self._versions[judge.judge, judge.judge_prompt], scores)
            if judge.wording:
                chosen = {
                    one.generation: Example(ids[one.generation], one.scores)
                    for one in judge.examples
                }
                prompt = judge.wording.prompt
                judge_prompts.keep_examples(connection, self._study_id, prompt, [*chosen.values()])

    def _add_rounds(self) -> None:
        ids = self._generations.to_numpy()
        for number, one in enumerate(self._bundle.manifest.rounds, 1):
            had_a_chance = ids[: one.generations]
            tiers = (tier.generations for tier in one.target.tiers) if one.target else ()
            self._require_generations(f"round {number}", one.among or [], *tiers)
            self._rounds[number] = rounds.add_round(
                self._connection,
                items=[],  # they come with the table of draws
                study_id=self._study_id,
                seed=one.seed,
                last_generation=int(had_a_chance.max(initial=0)),
                chances=one.chances,
                among=one.among and ids[one.among].tolist(),
                target=rounds.renumbered(
                    one.target.model_dump() if one.target else None, lambda rows: ids[rows].tolist()
                ),
            )

    def _link_to_config(self, part: Part) -> None:
        """Give rows the ids of their prompt and config. Only a withdrawn call may lack them."""
        rows = part.rows
        _set(part, "prompt_row", map(self._prompts.get, rows["prompt_id"]))
        lost = rows["prompt_row"].isna() & rows["prompt_id"].notna()
        part.refuse(lost, "its prompt_id is not among the prompts")
        _set(part, "config_row", map(self._configs.get, _tuples(part, "model", *SETTINGS)))
        lost = rows["config_row"].isna() & rows["model"].notna()
        part.refuse(lost, "its model and settings are not in the configs")

    def _link_to_generation(self, part: Part, is_result: Any) -> None:
        self._link_to_config(part)
        rows = part.rows
        keys = rows[["prompt_row", "config_row", "sample"]].fillna(-1).astype("int64")
        found = self._generations.index.get_indexer(pd.MultiIndex.from_frame(keys))
        part.refuse(is_result & (found < 0), "its generation is not among the generations")
        ids = np.full(len(rows), None)
        ids[is_result] = self._generations.to_numpy()[found[is_result]].tolist()
        _set(part, "generation_row", ids)

    def _link_to_battle(self, part: Part, is_result: Any) -> None:
        rows = part.rows
        for side in "ab":
            own = {name: rows[f"{name}_{side}"] for name in OF_A_SIDE}
            shown = Part(part.file, rows[["prompt_id"]].assign(**own))
            self._link_to_generation(shown, is_result)
            _set(part, f"generation_{side}_row", shown.rows["generation_row"])
            _set(part, f"config_{side}_row", shown.rows["config_row"])
        is_alone = rows["config_a_row"] == rows["config_b_row"]
        part.refuse(is_alone, "its model is in a battle against itself")
        part.refuse(rows["judge"].notna() & rows["rater"].notna(), "it has a judge and a rater")

    def _link(self, table: str, part: Part) -> None:
        """Give a result the ids of what it belongs to."""
        rows = part.rows
        is_result = np.ones(len(rows), bool)
        if table == "calls":
            part.refuse(rows["judge"].isna() & rows["model"].isna(), "it names no model or judge")
            is_result = (rows["judge"].notna() & rows["prompt_id"].notna()).to_numpy()
        link = self._link_to_battle if table == "preferences" else self._link_to_generation
        link(part, is_result)
        if "judge" in rows:
            versions = _tuples(part, "judge", "judge_prompt")
            _set(part, "judge_version_row", map(self._versions.get, versions))
            lost = rows["judge_version_row"].isna() & rows["judge"].notna()
            part.refuse(lost, "its judge is not among the judges")
        if table == "calls":
            rows.loc[is_result, ["prompt_row", "config_row"]] = None
        elif table == "draws":
            self._refuse_repeats(table, part, "generation_row", "criterion")
            _set(part, "round_row", map(self._rounds.get, rows["round"]))
            part.refuse(rows["round_row"].isna(), "its round is not among the rounds")
        elif table == "annotations":
            self._scrubber.check_annotations(part)
            annotations.note_change(self._connection, self._study_id)
        elif table in ("verdicts", "preferences"):
            said = _tuples(part, "judge_called", "judge_returned_model", "judge_system_fingerprint")
            _set(part, "call_row", (self._snapshot(one[1:]) if one[0] else None for one in said))

    def _snapshot(self, identity: tuple[Any, ...]) -> int:
        if identity not in self._snapshots:
            self._snapshots[identity] = bundle_rows.add_snapshot(self._connection, identity)
        return self._snapshots[identity]


def _tuples(part: Part, *columns: str) -> Any:
    return zip(*(part.rows[column].tolist() for column in columns), strict=True)


def _set(part: Part, column: str, cells: Any) -> None:
    part.rows[column] = pd.Series(list(cells), dtype=object)
