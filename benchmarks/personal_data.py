"""How much personal data the scrubber removes, and how much else it leaves alone.

Usage: python benchmarks/personal_data.py [--show] [CASES.jsonl ...]
"""

import csv
import json
import sys
from pathlib import Path

from vbench.text.personal import scrub

ROOT = Path(__file__).parent.parent
QUESTIONS = ROOT.parent / "shared/data/language/dev/questions.csv"


def is_right(case, text):
    if case["kind"] == "none":
        return text == case["text"]
    gone = not any(value in text for value in case["remove"])
    return gone and all(value in text for value in case["keep"])


def measure(path, show):
    cases = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    results = {"scrubbed": [], "look-alikes untouched": []}
    for case in cases:
        text = scrub(case["text"]).text
        right = is_right(case, text)
        results["look-alikes untouched" if case["kind"] == "none" else "scrubbed"].append(right)
        if show and not right:
            print(f"  {case['kind']}: {case['text']!r}\n    became {text!r}")
    shares = (f"{sum(r)}/{len(r)} {name} ({sum(r) / len(r):.1%})" for name, r in results.items())
    print(f"{path.name}: {', '.join(shares)}")


def main():
    show = "--show" in sys.argv
    given = [Path(name) for name in sys.argv[1:] if name != "--show"]
    for path in given or sorted((ROOT / "tests/cases").glob("personal-data*.jsonl")):
        measure(path, show)
    if QUESTIONS.exists():
        with QUESTIONS.open(encoding="utf-8", newline="") as file:
            questions = [row["text"] for row in csv.DictReader(file)]
        altered = [text for text in questions if scrub(text).found]
        print(f"Real questions altered (Chandu et al. 2018): {len(altered)}/{len(questions)}")
        if show:
            print(*altered, sep="\n")


if __name__ == "__main__":
    main()
