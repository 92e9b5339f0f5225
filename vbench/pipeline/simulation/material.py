"""The words of a simulated study, from the model-written text in `data/sample/`."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from vbench.domain.vocabulary import BANDS
from vbench.resources import DATA
from vbench.text.languages import native_scripts
from vbench.text.spoiling import in_script

# The script that a confused answer slips into.
_SLIPS_INTO = {
    "Devanagari": "Gujarati",
    "Bengali": "Devanagari",
    "Tamil": "Malayalam",
    "Kannada": "Devanagari",
    "Telugu": "Devanagari",
}


@dataclass(frozen=True, slots=True)
class SamplePrompt:
    """One prompt, with an answer that shows each outcome."""

    prompt: str
    answers: dict[str, str]  # by failure mode, and `none` and `thorough` for right ones


def _sample_prompt(
    material: dict[str, Any], entry: dict[str, Any], band: str, values: dict[str, str]
) -> SamplePrompt:
    words = {name: text.format(**values) for name, text in entry[band].items()}
    in_own_script = entry["native"]["answer"].format(**values)
    script = native_scripts(material["language"])[0]
    confused = in_script(in_own_script, script, _SLIPS_INTO[script])
    if band == "romanised" and entry["bucket"] != "translation":
        confused = in_own_script
    answer = words["answer"]
    first_half = answer.split()[: len(answer.split()) // 2]
    answers = {
        "none": answer,
        "thorough": f"{answer} {words['detail']}",
        "hallucination": words["wrong"],
        "refusal": material["refusal"][band],
        "script_confusion": confused,
        "truncation": " ".join(first_half).rstrip(".।!?,:;"),
        "register_mismatch": material["stiff"][band].format(answer=answer),
    }
    return SamplePrompt(words["prompt"], answers)


@dataclass(frozen=True, slots=True)
class Language:
    code: str
    state: str
    items: dict[tuple[str, str], list[SamplePrompt]]  # by bucket and band


@cache
def languages() -> list[Language]:
    found = []
    for path in sorted((DATA / "sample").glob("*.toml")):
        material = tomllib.loads(path.read_text(encoding="utf-8"))
        items: dict[tuple[str, str], list[SamplePrompt]] = {}
        for entry in material["items"]:
            for band in BANDS:
                items.setdefault((entry["bucket"], band), []).extend(
                    _sample_prompt(material, entry, band, values)
                    for values in entry.get("values", [{}])
                )
        found.append(Language(material["language"], material["state"], items))
    return found


def shuffled_forever(items: list[SamplePrompt], rng: Random) -> Iterator[SamplePrompt]:
    """Items without end, none repeated until all have been used."""
    while True:
        yield from rng.sample(items, len(items))
