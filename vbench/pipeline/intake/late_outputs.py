"""Taking a table of outputs after the battles about them, with the result of the other order.

A battle gave its generations sample numbers and settings only for want of better ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vbench.domain.config import Config
from vbench.domain.errors import InputError
from vbench.domain.records import Entry, Generation, Source, updated
from vbench.pipeline.intake.admission import Admission
from vbench.pipeline.intake.battle_sides import is_same_answer, next_sample
from vbench.pipeline.intake.comparing import same_text
from vbench.store.transfer.import_buffer import GenerationSlot, ImportBuffer


def is_from_battles(slot: GenerationSlot) -> bool:
    """Whether the study knows no more of a generation than a battle tells."""
    own = slot.record
    details = own.input_tokens, own.output_tokens, own.latency_ms, own.cost_usd, own.finish_reason
    return slot.is_only_compared and not slot.is_listed and all(one is None for one in details)


def adopt_settings(
    entries: Sequence[Entry | InputError],
    source: Source,
    admission: Admission,
    buffer: ImportBuffer,
) -> None:
    """Give a model that only battles have named the one set of settings that this source has."""
    rows: dict[str, list[tuple[Entry, Generation]]] = defaultdict(list)
    for entry in entries if buffer.has_preferences else ():
        if isinstance(entry, Entry) and entry.generation and not entry.opponent:
            rows[entry.generation.model].append((entry, entry.generation))
    for model, own in rows.items():
        configs = {given.config for _, given in own if given.output is not None}
        configs = configs or {given.config for _, given in own}
        if len(configs) > 1 or Config(model) in configs or buffer.configs(model) != {Config(model)}:
            continue
        buffer.load_results(buffer.prompts.values())
        slots = [s for one in buffer.prompts.values() for s in buffer.generations_of(one, model)]
        if all(map(is_from_battles, slots)) and _has_their_outputs(own, admission, buffer):
            buffer.replace_config(Config(model), *configs)
            source.notes.append(
                f"The battles of {model} gave no settings, and now have those in {source.name}."
            )


def _has_their_outputs(
    rows: Sequence[tuple[Entry, Generation]], admission: Admission, buffer: ImportBuffer
) -> bool:
    """Whether, for most of the prompts that they share, a row's output may be a battle's."""
    agrees: dict[object, bool] = {}
    for entry, given in rows:
        prompt = admission.stored(updated(entry.prompt, key=admission.study_key(entry.prompt.key)))
        for slot in buffer.generations_of(prompt, given.model) if prompt else ():
            old, new = slot.record.output, given.output
            is_alike = old is None or new is None or same_text(old, new)
            agrees[prompt] = agrees.get(prompt, False) or is_alike
    return 2 * sum(agrees.values()) > len(agrees)


def make_room(
    siblings: Sequence[GenerationSlot], given: Generation, buffer: ImportBuffer
) -> tuple[Generation, bool]:
    """Renumber the samples that battles added, so that a row's output gets its own number.

    Returns the row's generation, with its number if it needs one, and whether it is a new one
    for which a sample made way.
    """
    own = [one for one in siblings if one.record.config == given.config]
    twins = [one for one in own if is_same_answer(one.record, given)]
    wanted = given.sample or 0
    holder = next((one for one in own if one.record.sample == wanted), None)
    if holder in twins or (given.sample is None and not all(map(is_from_battles, twins))):
        return given, False
    if holder and not is_from_battles(holder):
        return given, False
    twin = next((one for one in twins if one.record.output and is_from_battles(one)), None)
    if holder:
        buffer.renumber(holder, (twin.record.sample or 0) if twin else next_sample(own, given))
    if twin:
        buffer.renumber(twin, wanted)
    return (replace(given, sample=wanted), twin is None) if holder else (given, False)
