"""How long does a tag take to show, against loading the study again?

Usage: python benchmarks/tag_speed.py FOLDER [TIMES ...]

FOLDER is as for page_speed.py, and TIMES is 1 10 by default. The work is done on a copy of each
store, in which 500 generations are tagged first. Each step ends with what a page needs: the study,
its filters' values, the first ten failures, and the corrected leaderboard by bucket. Times are the
medians of CPU time.
"""

import shutil
import sys
import tempfile
import time
from statistics import median

import numpy as np
import pandas as pd
from page_speed import store_of

from vbench.analysis.cases import browsing
from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.pipeline import annotating
from vbench.reports.leaderboard import LEADERBOARD
from vbench.store import studies
from vbench.store.database import Store


def show(store):
    data = load_study(store, "s")
    view = View(data, Filters(), data.default_judge)
    browsing.cases(view, browsing.find(view, "failures")[:10])
    LEADERBOARD.run(view, "bucket", "corrected")
    return data.values["tag"]


def timed(store, change, repeats):
    seconds = []
    for at in range(repeats):
        started = time.process_time()
        change(at)
        show(store)
        seconds.append(time.process_time() - started)
    return 1000 * median(seconds)


def measure(store):
    data = load_study(store, "s")
    ids = np.random.default_rng(0).choice(data.generations.index, 509, replace=False).tolist()
    annotating.tag(data, ids[9:], ["earlier"])
    study_id = data.study.id
    del data
    show(store)

    def tag(at):
        annotating.tag(load_study(store, "s"), [ids[at]], [f"tag {at}"])

    def reload(_):
        with store.writing() as connection:
            studies.update_study(connection, study_id)

    unchanged, tagged = timed(store, lambda _: None, 9), timed(store, tag, 9)
    assert "tag 8" in show(store)
    reloaded = timed(store, reload, 3)
    return {
        "unchanged (ms)": unchanged,
        "after a tag (ms)": tagged,
        "after a reload (ms)": reloaded,
        "tag ÷ unchanged": tagged / unchanged,
        "tag ÷ reload": tagged / reloaded,
    }


def main(folder, *sizes):
    rows = {}
    for size in map(int, sizes or (1, 10)):
        with tempfile.TemporaryDirectory() as scratch:
            store = Store(shutil.copy(store_of(folder, size), scratch))
            rows[f"{size}×"] = measure(store)
            store.engine.dispose()
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
