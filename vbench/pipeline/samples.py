"""What an empty store is given to show."""

from collections.abc import Callable

from vbench.formats.suites.shipped import shipped_suite
from vbench.formats.table.reading import read_table
from vbench.pipeline.intake.importing import ImportOptions, import_sources
from vbench.pipeline.simulation.study import simulate
from vbench.resources import DATA
from vbench.store import studies
from vbench.store.database import Store

_RECORDED = DATA / "recorded" / "generations.csv"
_CREDIT = (
    "Recorded replies of SmolLM2 models, at 8 bits on one CPU core, costed at an assumed $0.05 an "
    "hour. The questions are model-written, and no native speaker has reviewed them."
)


def add_sample_studies(store: Store, on_start: Callable[[], None] = lambda: None) -> None:
    with store.reading() as connection:
        if studies.all_studies(connection):
            return
    on_start()
    replies = read_table(_RECORDED.read_bytes(), _RECORDED.name, {})
    replies.needs_cleaning, replies.credit = False, _CREDIT
    import_sources(store, "pakistan-smollm2", [replies, shipped_suite("pakistan")], ImportOptions())
    simulate(store, "simulated")  # last, so that it is the one that opens


def simulated_study(store: Store) -> str:
    """Name the store's first simulated study, after adding one if there is none."""
    with store.reading() as connection:
        every = studies.all_studies(connection)
    if found := [one.name for one in every if one.settings.simulated]:
        return found[0]
    taken = {one.name for one in every}
    names = ("simulated", *(f"simulated-{number}" for number in range(2, len(taken) + 2)))
    return simulate(store, next(name for name in names if name not in taken)).study.name
