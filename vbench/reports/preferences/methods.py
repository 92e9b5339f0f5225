"""The part of a paper's methods that says who decided the battles, and how."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.domain.study import JudgePrompt, JudgeVersion
from vbench.domain.writeup import Section
from vbench.reports.preferences.outcomes import MAJORITY, outcomes
from vbench.text.labels import counted, span


def battle_sections(view: View, prompts: Mapping[str, JudgePrompt]) -> list[Section]:
    found = preferences_of(view.data)
    if (battles := found.battles).empty:
        return []
    models = len(np.union1d(battles["model_a"], battles["model_b"]))
    swapped = int((battles["swapped"] >= 0).sum()) // 2
    paragraphs = [
        "A battle is a prompt and two outputs in the order shown, and ends in a win or a tie. The "
        f"study has {counted(len(battles), 'battle')} among {counted(models, 'model')}, on "
        f"{counted(battles['cluster'].nunique(), 'prompt')}, with "
        f"{counted(swapped, 'pair')} of outputs in both orders. Intervals are 95% and cluster by "
        f"{view.data.unit}.",
        _votes(battles[battles["n_votes"] > 0], found.votes),
    ]
    rows = [_judge(view, version, prompts.get(str(version))) for version in found.versions]
    known = [prompts[str(version)] for version in found.versions if str(version) in prompts]
    texts = {f"Pairwise judge instructions {prompt.name}": prompt.text for prompt in known}
    table = pd.DataFrame(rows) if rows else None
    return [Section("Battles and votes", paragraphs, table, list(texts.items()))]


def _votes(voted: pd.DataFrame, votes: pd.DataFrame) -> str:
    if votes.empty:
        return "Nobody voted on them, so no judge of battles was checked against people."
    raters = votes["rater"].nunique()
    whose = f", from {counted(raters, 'named rater')}" if raters else ""
    lines = [
        f"People cast {counted(len(votes), 'vote')} on {counted(len(voted), 'battle')} "
        f"({span(voted['n_votes'])} each){whose}.",
        MAJORITY,
    ]
    if len(known := voted["inclusion_probability"].dropna()):
        ends = " to ".join(dict.fromkeys(f"{p:.3g}" for p in (known.min(), known.max())))
        lines.append(
            f"Estimates weight them by the inverse of their chance of being drawn ({ends})."
        )
    if unknown := len(voted) - len(known):
        lines.append(f"The chance of being drawn is not known for {counted(unknown, 'battle')}.")
    return " ".join(lines)


def _judge(view: View, version: JudgeVersion, prompt: JudgePrompt | None) -> dict[str, str]:
    frame = outcomes(view, version).dropna(subset="judge")
    return {
        "Judge": view.display.judge(version.judge),
        "Instructions": version.prompt,
        "Their hash": prompt.hash[:8] if prompt else "imported; its text is not known",
        "Battles": f"{len(frame):,}",
        "Pairs in both orders": f"{frame['mirrored'].count() // 2:,}",
    }
