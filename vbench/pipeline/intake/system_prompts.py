"""Telling a prompt's own system prompt from one that is a setting of a model.

Where each prompt of a file has only one, and they differ between prompts, they are the prompts'.
As settings, they would split each model into as many leaderboard rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from vbench.domain.errors import InputError
from vbench.domain.records import Entry, Generation, Source, ToolLog, updated
from vbench.pipeline.intake.admission import Admission
from vbench.pipeline.intake.comparing import same_text
from vbench.store.transfer.import_buffer import ImportBuffer, PromptSlot

_Entries = list[Entry | InputError]


def _results(entries: _Entries) -> Iterator[tuple[int, Entry, Generation]]:
    for at, entry in enumerate(entries):
        if isinstance(entry, Entry) and entry.generation:
            yield at, entry, entry.generation


def _which_prompt(entry: Entry, source: Source) -> object:
    has_id = entry.prompt.key and not isinstance(source, ToolLog)  # a log's may be row numbers
    return entry.prompt.key if has_id else (entry.prompt, entry.person)


def move_to_prompts(
    entries: _Entries, source: Source, admission: Admission, buffer: ImportBuffer
) -> None:
    """Move a source's system prompts to its prompts, in place, if that is whose they are."""
    stated = [result for result in _results(entries) if result[2].system_prompt]
    if not stated:
        return
    systems: dict[object, set[str | None]] = defaultdict(set)
    for _, entry, given in _results(entries):
        if given.system_prompt or given.output:  # a row of scores alone may leave it out
            systems[_which_prompt(entry, source)].add(given.system_prompt)
    distinct, most = len(set().union(*systems.values())), max(map(len, systems.values()))
    if most > 1:
        if distinct > most:
            first = next(e for _, e, _ in stated if len(systems[_which_prompt(e, source)]) > 1)
            source.notes.append(
                f"{first.origin}: this prompt has more than one system prompt, so the file's "
                f"{distinct:,} are settings, and each makes a leaderboard row. If they belong to "
                "the prompts, give each such pair a prompt_id of its own."
            )
        return

    stored: dict[object, PromptSlot | None] = {}
    for _, entry, _ in stated:
        if (which := _which_prompt(entry, source)) not in stored:
            key = None if isinstance(source, ToolLog) else admission.study_key(entry.prompt.key)
            slot = admission.stored(updated(entry.prompt, key=key))
            stored[which] = slot if slot and key in (None, slot.record.key) else None
    is_shared = distinct == 1
    # A few rows of such a study may have one system prompt between them.
    if is_shared and not all(slot and slot.record.system_prompt for slot in stored.values()):
        return

    buffer.load_results(filter(None, stored.values()))
    with_settings = set()  # the models that the study has with these system prompts as settings
    for _, entry, given in stated:
        slot = stored[_which_prompt(entry, source)]
        earlier = [one.record for one in buffer.generations_of(slot, given.model)] if slot else []
        system = given.system_prompt or ""
        own = entry.prompt.system_prompt or (slot and slot.record.system_prompt)
        if any(one.system_prompt and same_text(one.system_prompt, system) for one in earlier):
            with_settings.add(given.model)
        elif (own and not same_text(own, system)) or (
            not own and _answered_without(given, earlier)
        ):
            if not is_shared:
                source.notes.append(
                    f"{source.name}: the study has these prompts with other system prompts, or "
                    "with none, so each of this file's makes a leaderboard row of its own."
                )
            return

    moving = [result for result in stated if result[2].model not in with_settings]
    for at, entry, given in moving:
        prompt = updated(entry.prompt, system_prompt=given.system_prompt)
        entries[at] = replace(
            entry,
            prompt=prompt,
            generation=replace(given, system_prompt=None),
            opponent=entry.opponent and replace(entry.opponent, system_prompt=None),
        )
    if moving and not is_shared:
        source.notes.append(
            f"{source.name}: the system prompts differ between prompts, and each prompt has only "
            "one, so they are kept with the prompts and not as settings of the models."
        )


def _answered_without(given: Generation, earlier: list[Generation]) -> bool:
    """Whether the model has given another answer, with no system prompt but otherwise alike."""
    config = replace(given.config, system_prompt=None)
    return any(
        one.config == config
        and given.sample in (None, one.sample)
        and one.output
        and given.output
        and not same_text(one.output, given.output)
        for one in earlier
    )
