"""Finding the generation that each side of a battle means.

A battle seldom gives its outputs' settings or sample numbers, so their text decides.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from unicodedata import normalize

from vbench.domain.config import SETTINGS, Config
from vbench.domain.errors import InputError, Origin, quoted
from vbench.domain.records import Generation, updated
from vbench.pipeline.intake import comparing
from vbench.store.transfer.import_buffer import GenerationSlot


class Side(NamedTuple):
    record: Generation  # what to store, if there is no slot
    slot: GenerationSlot | None = None
    gaps: dict[str, Any] | None = None
    others: Sequence[GenerationSlot] = ()  # that it could mean too, for want of text or a number


def _words(text: str) -> list[str]:
    return normalize("NFC", text).split()


def is_same_answer(stored: Generation, given: Generation) -> bool:
    """Whether two outputs may be one. A missing text or history contradicts nothing."""
    old, new = stored.output, given.output
    if old is not None and new is not None and old != new and _words(old) != _words(new):
        return False
    histories = stored.history, given.history
    return None in histories or comparing.same_history(*histories)


def next_sample(siblings: Sequence[GenerationSlot], like: Generation) -> int:
    config = like.config
    return 1 + max(
        (s.record.sample or 0 for s in siblings if s.record.config == config), default=-1
    )


def _of_one_config(
    slots: Sequence[GenerationSlot], given: Generation, origin: Origin
) -> Sequence[GenerationSlot]:
    """Keep those with the row's own settings. Failing that, all must have the same."""
    if len(slots) == 1:
        return slots
    slots = [one for one in slots if one.record.config == given.config] or slots
    if (count := len({one.record.config for one in slots})) > 1:
        raise InputError(
            origin,
            f"{quoted(given.model)} answered this prompt with {count} settings that this row "
            "could mean",
            "Say which in a temperature, max_tokens or system_prompt column, or give the outputs "
            "as the study has them in output_a and output_b.",
        )
    return slots


def first_side(given: Generation, configs: Collection[Config]) -> Side:
    """Describe a model's first answer to a prompt. It takes the model's only settings."""
    if len(configs) != 1 or given.config in configs:
        return Side(given)
    [config] = configs
    if any(getattr(given, name) not in (None, getattr(config, name)) for name in SETTINGS):
        return Side(given)
    return Side(replace(given, **{name: getattr(config, name) for name in SETTINGS}))


def match_side(siblings: Sequence[GenerationSlot], given: Generation, origin: Origin) -> Side:
    """Choose among a model's generations for a prompt, or describe one more."""
    stated = [name for name in SETTINGS if getattr(given, name) is not None]
    fitting = [
        s for s in siblings if all(getattr(s.record, n) == getattr(given, n) for n in stated)
    ]
    if not fitting:
        return Side(given)
    numbered = [one for one in fitting if given.sample in (None, one.record.sample)]
    if alike := [one for one in numbered if is_same_answer(one.record, given)]:
        if given.output is not None:
            alike = [one for one in alike if one.record.output is not None] or alike
        alike = list(_of_one_config(alike, given, origin))
        slot = min(alike, key=lambda one: one.record.sample or 0)
        output = given.output if slot.record.output is None else slot.record.output
        gaps, clash = comparing.gaps(slot.record, updated(given, output=output))
        if clash:
            names = comparing.differing_fields(slot.record.fields, given.fields)
            raise InputError(
                origin,
                f"this output of {quoted(given.model)} already has another {(*names, clash)[0]}",
                "Correct it, or leave that column out: it cannot differ between battles.",
            )
        others = [one for one in alike if one is not slot and given.output is None]
        return Side(slot.record, slot, gaps, others)
    like = _of_one_config(fitting, given, origin)[0].record
    if given.sample is not None and any(one.record.config == like.config for one in numbered):
        raise InputError(
            origin,
            f"sample {given.sample} of {quoted(given.model)} already has a different output",
            "Correct its number, or leave sample_a and sample_b out.",
        )
    sample = next_sample(siblings, like) if given.sample is None else given.sample
    return Side(replace(given, sample=sample, **{name: getattr(like, name) for name in SETTINGS}))
