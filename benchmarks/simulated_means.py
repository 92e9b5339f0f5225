"""A simulation's exact means on every prompt that it can draw, and its draws by other seeds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from vbench.analysis.data.cells import Cells
from vbench.analysis.data.prompts import Prompts
from vbench.analysis.warnings.snapshots import SIGNS
from vbench.domain.vocabulary import BUCKETS
from vbench.pipeline.simulation import material, study, truth


def _mark(outcome: str) -> float:
    deserved = truth.deserved_score(outcome)
    slips = truth.SLIPS_TO[deserved]
    return (1 - truth.SLIP) * deserved + truth.SLIP * sum(slips) / len(slips)


def _judged(judge: truth.SimulatedJudge, bucket: str, outcome: str) -> float:
    failed = outcome in truth.FAILURE_SCORES
    chance = judge.error_rate[bucket] if failed else judge.false_alarm_rate(bucket)
    wrong = truth.MISSED_SCORES if failed else truth.FALSE_ALARM_SCORES
    return (1 - chance) * _mark(outcome) + chance * sum(wrong) / len(wrong)


def _means(
    model: truth.SimulatedModel, bucket: str, band: str, item: material.SamplePrompt
) -> dict[str, float]:
    fails = truth.failure_rate(model, band, bucket)
    modes = zip(truth.FAILURE_SCORES, truth.MODE_SHARES[band], strict=True)
    chances = {mode: fails * share for mode, share in modes} | {
        "thorough": (1 - fails) * truth.THOROUGH_SHARE,
        "none": (1 - fails) * (1 - truth.THOROUGH_SHARE),
    }
    means = dict.fromkeys(("human", "judge", "cost"), 0.0)
    for outcome, chance in chances.items():
        means["human"] += chance * _mark(outcome)
        means["judge"] += chance * _judged(truth.JUDGES[0], bucket, outcome)
        means["cost"] += chance * study.cost(model.price, *study.tokens(item, outcome))
    return means


def population(models: Sequence[truth.SimulatedModel] = truth.MODELS) -> pd.DataFrame:
    """A row for each prompt and model: the prompt's labels and `chance`, and the model's means."""
    languages = material.languages()
    return pd.DataFrame(
        {
            "text": item.prompt,
            "band": band,
            "bucket": bucket,
            "passes": 1 - truth.failure_rate(model, band, bucket),
            "chance": truth.BAND_SHARES[band] / len(languages) / len(BUCKETS) / len(items),
            "model": model.name,
            **_means(model, bucket, band, item),
        }
        for language in languages
        for (bucket, band), items in language.items.items()
        for item in items
        for model in models
    )


def redrawn(data, seed, models=truth.MODELS):
    """Give a stored simulated study as another seed would have drawn it, and its prompts' texts."""
    entries = list(study.simulated_entries(len(data.prompts), seed, models))
    ids = data.generations.index  # by prompt, model and sample, as the entries are
    made = [entry.generation for entry in entries]
    generations = data.generations.assign(
        cost_usd=[one.cost_usd for one in made],
        output_tokens=[one.output_tokens for one in made],
        finish_reason=pd.Categorical([one.finish_reason for one in made]),
    )
    firsts = [entry.prompt for entry in entries[:: len(models) * truth.SAMPLES]]
    labels = {name: [getattr(one, name) for one in firsts] for name in ("band", "language")}
    rated = {at: one.score for at, entry in zip(ids, entries, strict=True) for one in entry.ratings}
    ratings = data.stored_ratings.assign(
        generation_id=list(rated), score=np.array([*rated.values()], float)
    )
    others = {"failure_mode": "none", **dict.fromkeys(SIGNS)}
    verdicts = {
        judge.version: pd.DataFrame(
            {"score": [float(entry.verdicts[at].score) for entry in entries], **others}, ids
        )
        for at, judge in enumerate(truth.JUDGES)
    }
    cells = Cells(generations, Prompts(data.prompts.assign(**labels)))
    drawn = replace(data, cells=cells, verdicts=verdicts, stored_ratings=ratings)
    return drawn, [one.text for one in firsts]
