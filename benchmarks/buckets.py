"""The bucket classifier on model-labelled examples written apart from its training ones."""

from pathlib import Path

import pandas as pd

from vbench.text.buckets import CONFIDENT, suggest_buckets

cases = pd.read_csv(Path(__file__).parent.parent / "tests/cases/buckets.tsv", sep="\t", quoting=3)
suggested = pd.DataFrame(suggest_buckets(list(cases["text"])))
right, sure = suggested["bucket"] == cases["bucket"], suggested["confidence"] >= CONFIDENT

print(f"Accuracy on {len(cases)} model-labelled prompts: {right.mean():.3f}")
print(f"Always the commonest bucket: {cases['bucket'].value_counts(normalize=True).max():.3f}")
print(f"Sent to review: {(~sure).mean():.3f}, with accuracy {right[~sure].mean():.3f}")
print(f"Accuracy on the rest: {right[sure].mean():.3f}")
print(right.groupby(cases["bucket"]).mean().round(3).to_string())
