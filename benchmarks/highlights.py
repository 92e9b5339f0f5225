"""How many of PARIKSHA's outputs get each mark, with a seeded sample of each kind to read.

Usage: python benchmarks/highlights.py [SIZE] [SEED]

Nobody has labelled these faults, so how often a mark is right is found by reading the sample.
"""

import random
import sys
import tempfile
from pathlib import Path

from calibration import SHARED, imported

from vbench.analysis.cases import browsing
from vbench.analysis.view import View
from vbench.checks import rules
from vbench.domain.study import Filters
from vbench.store.database import Store


def around(text, span, reach):
    start, end = span
    return repr(f"{text[:start][-reach:]}⟦{text[start:end][:80]}⟧{text[end:][:reach]}")


def faulted(rule, case):
    return rule(rules.Answer(prompt=case.prompt, output=case.output))


def main(size=30, seed=1):
    with tempfile.TemporaryDirectory() as folder:
        data = imported(Store(Path(folder) / "store.db"), "pariksha", SHARED / "pariksha")
        view = View(data, Filters(), None)
        cases = browsing.cases(view, view.rows)
    marked = [case for case in cases if case.highlights.words]
    looping = [case for case in cases if case.highlights.loop]
    kinds = {
        "wrong script": [case for case in marked if faulted(rules.wrong_script, case)],
        "stray words": [case for case in marked if not faulted(rules.wrong_script, case)],
        "loop": [case for case in looping if faulted(rules.repetition, case)],
        "late loop": [case for case in looping if not faulted(rules.repetition, case)],
        "no loop": [case for case in cases if not case.highlights.loop],
    }
    for kind, own in kinds.items():
        print(f"\n{kind}: {len(own):,} of {len(cases):,} outputs")
        for case in random.Random(int(seed)).sample(own, min(int(size), len(own))):
            found, text = case.highlights, case.output
            if kind == "no loop":
                shown = repr(text[-200:])
            elif "loop" in kind:
                shown = around(text, found.loop, 90)
            else:
                shown = f"{', '.join(found.scripts)}: {around(text, found.wrong_script[0], 20)}"
            print(case.labels["language"], shown)


if __name__ == "__main__":
    main(*sys.argv[1:])
