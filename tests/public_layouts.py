"""Invented data in the layouts of public data sets, which may not be committed.

`benchmarks/public_data.py` checks the real sets.
"""

import json
import uuid
from itertools import permutations
from random import Random

import pandas as pd

_PROMPTS = {"tamil": "சென்னை எங்கே உள்ளது?", "gujarati": "સુરત ક્યાં છે?", "punjabi": "ਪਟਿਆਲਾ ਕਿੱਥੇ ਹੈ?"}
# As upstream, two languages' ratings are under each other's names.
_RATING_FILES = {"tamil": "tamil", "gujarati": "punjabi", "punjabi": "gujarati"}
_PARTS = ("linguistic_acceptability", "task_quality", "hallucinations")
_MODELS = {"GPT4o": 0.9, "org/mid": 0.6, "org/small": 0.3}  # and the chance of earning a mark


def write_pariksha(folder, seed=0):
    """Write a checkout. Return a row for each generation and rater, with no rater if unrated."""
    rng, rows = Random(seed), []

    def marks(skill):
        return *(sum(rng.random() < skill for _ in "ab") for _ in "ab"), int(rng.random() > skill)

    def total(given):
        return given[0] + given[1] + 1 - given[2]

    def write(path, text):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")

    for language, text in _PROMPTS.items():
        outputs, verdicts = [], {part: [] for part in _PARTS}
        ratings = ["model\tprompt_id\tworker_id\tling_rating\ttask_rating\thallucination_rating"]
        for at, kind in enumerate(("culture", "cultural", "finance", "health") * 3):
            # Its last twelve digits would pass for a phone number.
            key = f"{str(uuid.UUID(int=rng.getrandbits(128)))[:24]}9198450{at:05}"
            asked = {"prompt_id": key, "prompt": text, "language": language, "prompt_type": kind}
            judged = {model: marks(skill**0.5) for model, skill in _MODELS.items()}
            outputs.append(asked | {model: {"response": text * bool(at)} for model in _MODELS})
            for place, part in enumerate(_PARTS):
                scores = {model: {"score": given[place]} for model, given in judged.items()}
                verdicts[part].append(asked | scores)
            for model, skill in _MODELS.items():
                row = asked | {"model": model, "judge": total(judged[model])}
                raters = range(rng.choice((0, 2, 3)))
                rows += [] if raters else [row]
                for rater in raters:
                    given = marks(skill)
                    cells = model, key, rater, given[0], given[1], bool(given[2])
                    ratings.append("\t".join(map(str, cells)))
                    rows.append(row | {"rater": rater, "human": total(given)})
        write(f"outputs/round1/formatted/output_{language}.json", json.dumps(outputs))
        write(f"karya_eval/round1/individual/{_RATING_FILES[language]}.tsv", "\n".join(ratings))
        for part, records in verdicts.items():
            path = f"gpt_eval/outputs/round1/individual/{part}/individual_{language}.json"
            write(path, json.dumps(records))
    return pd.DataFrame(rows)


def write_pariksha_battles(folder, language="punjabi", seed=0):
    """Add a language's battles to a checkout. Return their models, judge's winner and votes."""
    rng, pairings, judged, battles = Random(seed), [], [], []
    votes = ["pairing_id\tannotator_id\tbattle_outcome\tjustification_native"]
    outputs = folder / f"outputs/round1/formatted/output_{language}.json"
    for asked in json.loads(outputs.read_text("utf-8"))[:3]:
        for models in permutations(_MODELS, 2):
            key, outcomes = str(uuid.UUID(int=rng.getrandbits(128))), rng.choices(range(3), k=4)
            pairing = {"pairing_id": key, "prompt_id": asked["prompt_id"]}
            for side, model in enumerate(models, 1):
                pairing |= {f"model{side}": model, f"response{side}": asked[model]["response"]}
            pairings.append(pairing)
            said = {"battle_outcome": "ABC"[outcomes[0]], "justification": "It is clearer."}
            judged.append({"pairing_id": key} | said)
            notes = enumerate(zip(outcomes[1:], ("none", "none", "ਵਧੀਆ"), strict=True))
            votes += [f"{key}\t{rater}\t{one}\t{note}" for rater, (one, note) in notes]
            battles.append((*models, *(("a", "b", "tie")[one] for one in outcomes)))
    for path, text in {
        f"pairings/round1/llm_eval/{language}_pairings.json": json.dumps(pairings),
        f"gpt_eval/outputs/round1/pairwise/battle_outcomes_{language}.json": json.dumps(judged),
        f"karya_eval/round1/pairwise/{language}_pairwise_ratings.tsv": "\n".join(votes),
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    return battles


def write_hanna(folder, seed=0):
    """Write and return verdicts and ratings: no text, and fractional scores, some out of scale."""
    rng, verdicts, ratings = Random(seed), [], []
    for prompt in range(40):
        for model in ("Human", "GPT-2", "Fusion"):
            story, worth = {"prompt_id": prompt, "model": model}, rng.randint(1, 5)
            for slot in range(3):
                score = min(5, max(1, worth + rng.choice((-1, 0, 0, 1))))
                ratings.append(story | {"rater": f"slot-{slot + 1}", "human_score": score})
            for judge in ("ChatGPT", "Beluga-13B"):
                for version, trust in (("ep1", 0.8), ("ep3", 0)):
                    score = round(6 * (trust * worth + (1 - trust) * rng.uniform(1, 5))) / 6
                    given = {"judge": judge, "judge_prompt": version}
                    verdicts.append(story | given | {"judge_score": score * (rng.random() > 0.03)})
    tables = {"verdicts.csv": pd.DataFrame(verdicts), "ratings.csv": pd.DataFrame(ratings)}
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    return tuple(tables.values())
