"""Whether themes that are found with no model recover a simulated study's failure modes.

Usage: python benchmarks/themes.py [SEEDS]

It gives the adjusted Rand index, also with each kind of evidence hidden, and fails if any seed's is
under 0.6. The simulated judge has one sentence for each fault, so real comments are far harder.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from vbench.analysis.data import load_study
from vbench.analysis.themes.discovery import discover
from vbench.analysis.view import View
from vbench.domain.records import Source
from vbench.domain.study import Filters
from vbench.pipeline.intake.importing import ImportOptions, import_sources
from vbench.pipeline.simulation import material, truth
from vbench.pipeline.simulation.study import simulated_entries
from vbench.store.database import Store

EVIDENCE = {
    "comments and code": lambda one: one,
    "comments alone": lambda one: replace(one, signs=()),
    "code alone": lambda one: replace(one, complaints=[], praise=[]),
}


def study_without_modes(store, prompts, seed):
    """Store a simulation with no failure mode on any verdict or rating, and return what was hidden.

    That is the judge's mode and the fault that was really drawn, by prompt, model and sample.
    """
    drawn = {
        (item.prompt, text): "none" if outcome == "thorough" else outcome
        for language in material.languages()
        for items in language.items.values()
        for item in items
        for outcome, text in item.answers.items()
    }
    hidden = {}

    def entries():
        for entry in simulated_entries(prompts, seed, judges=truth.JUDGES[:1]):
            prompt, generation, [verdict] = entry.prompt, entry.generation, entry.verdicts
            key = prompt.key, generation.model, generation.sample
            hidden[key] = verdict.failure_mode, drawn[prompt.text, generation.output]
            ratings = tuple(replace(one, failure_mode=None) for one in entry.ratings)
            yield replace(entry, verdicts=(replace(verdict, failure_mode=None),), ratings=ratings)

    own = {"name": "s", "kind": "simulation", "digest": "s", "simulated": True}
    source = Source(**own, entries=entries(), needs_cleaning=False)
    import_sources(store, "s", [source], ImportOptions())
    data = load_study(store, "s")
    return View(data, Filters(), data.default_judge, seed), hidden


def recovery(view, hidden, evidence="comments and code"):
    """Give the index against the judge's modes and the drawn faults, and the number of themes.

    The unsorted failures count as one more group.
    """
    found = discover(view, "judge", edit=EVIDENCE[evidence])
    rows = view.data.cells.rows_of(found.members["generation_id"])
    keys = view.columns("prompt_id", "model", "sample", rows=rows).itertuples(index=False)
    groups, modes = found.members["theme_id"].fillna(-1), [hidden[tuple(key)] for key in keys]
    indexes = [adjusted_rand_score(own, groups) for own in zip(*modes, strict=True)]
    return *indexes, len(found.listed)


def compare(seeds):
    results = {name: [] for name in EVIDENCE}
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            study = study_without_modes(Store(Path(folder) / "s.db"), truth.PROMPTS, seed)
            for name, own in results.items():
                own.append(recovery(*study, name))
    print(f"Simulated data, {seeds} seeds. The mean, with the least and the most.")
    print(f"{'Evidence':20}{'Judge modes':22}{'Drawn faults':22}Themes")
    for name, own in results.items():
        cells = (f"{x.mean():.2f} ({x.min():.2f}–{x.max():.2f})" for x in np.transpose(own))
        print(f"{name:20}", *(f"{cell:22}" for cell in cells), sep="")
    return min(one[0] for one in results["comments and code"]) >= 0.6


if __name__ == "__main__":
    sys.exit(not compare(int(sys.argv[1]) if sys.argv[1:] else 10))
