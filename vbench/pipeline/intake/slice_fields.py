"""Keeping each slice field either on a study's prompts or on its generations.

One file cannot always show which it is: with one model, every column looks like the prompt's.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from vbench.domain.errors import InputError, listing
from vbench.domain.records import Entry, Fields, Source, updated
from vbench.domain.schema import SliceField
from vbench.pipeline.intake.declarations import Declarations
from vbench.store.transfer.import_buffer import GenerationSlot, ImportBuffer
from vbench.text.labels import counted


class FieldPlacer:
    def __init__(self, buffer: ImportBuffer, declarations: Declarations) -> None:
        self.notes: list[str] = []
        self._buffer, self._declarations = buffer, declarations
        self._owners: dict[str, str] = {}
        # A new field that only rows of generations give is a prompt's until they show otherwise.
        self._settled = {one.name for one in declarations.settings.slice_fields}
        self._given_for: dict[str, set[GenerationSlot]] = defaultdict(set)

    def start_source(self, source: Source) -> None:
        self._owners = {one.name: one.of for one in self._declarations.settings.slice_fields}
        for field in source.slice_fields:
            if field.of == "generation" and self._owners[field.name] == "prompt":
                self.move_to_generations([field.name])

    def placed(self, entry: Entry) -> Entry:
        """Put each of a row's values where the study keeps that field."""
        prompt, generation = entry.prompt, entry.generation
        values: dict[str, list[tuple[str, str]]] = {"prompt": [], "generation": []}
        for owner, record in (("prompt", prompt), ("generation", generation)):
            for name, value in (record and record.fields) or ():
                values[self._owners.get(name, owner)].append((name, value))
        own, of_generation = (tuple(sorted(pairs)) or None for pairs in values.values())
        if of_generation and not generation:
            raise InputError(
                entry.origin,
                f"the study has {of_generation[0][0]} for each generation, and this row has none",
                "Name the model in a model column, or give this column another heading.",
            )
        return updated(
            entry,
            prompt=updated(prompt, fields=own),
            generation=generation and updated(generation, fields=of_generation),
        )

    def has_value(self, generation: GenerationSlot, name: str) -> bool:
        """Whether its prompt's value is known to hold for this generation."""
        return name in self._settled or generation in self._given_for[name]

    def add(self, entry: Entry, generation: GenerationSlot | None) -> None:
        """Note the fields of a merged row, and declare those that its source did not."""
        for name, _ in entry.prompt.fields or ():
            if generation is None:
                self._settled.add(name)
            elif name not in self._settled:
                self._given_for[name].add(generation)
            if name not in self._owners:
                self._declare(SliceField(name))
        for name, _ in (entry.generation and entry.generation.fields) or ():
            if name not in self._owners:
                self._declare(SliceField(name, "generation"))

    def finish(self) -> None:
        """Decide on the new fields that the import gave for only some of a prompt's generations."""
        for name, given in self._given_for.items():
            if name in self._settled or self._owners[name] != "prompt":
                continue
            prompts = Counter(slot.prompt for slot in given)
            others = [one for slot in prompts for one in slot.all_generations() if one not in given]
            models = {(slot.prompt, slot.record.model) for slot in given} if others else set()
            skips_samples = any((one.prompt, one.record.model) in models for one in others)
            rest = counted(len(others), "other generation")
            if skips_samples and len(prompts) == len(given):  # and no two were seen to agree
                self.move_to_generations([name])
                self.notes.append(
                    f"This import gives {name} for single samples, so it is unknown for the {rest} "
                    "of their prompts. A table with no model column gives a field to whole prompts."
                )
            elif others:
                self.notes.append(
                    f"{name} is kept with the prompts, so it also holds for their {rest}."
                )

    def _declare(self, field: SliceField) -> None:
        self._owners[field.name] = field.of
        self._declarations.set_field(field)

    def move_to_generations(self, names: Collection[str]) -> bool:
        """Hand the prompts' values to their generations, which keeps every number as it is.

        It is not done if a prompt would lose its value for want of a generation.
        """
        holders = [s for s in self._buffer.prompts.values() if _among(s.record.fields, names)]
        self._buffer.load_results(holders)
        if not all(slot.generations for slot in holders):
            return False
        for prompt in holders:
            moving = _among(prompt.record.fields, names)
            staying = (pair for pair in prompt.record.fields or () if pair not in moving)
            prompt.update(fields=tuple(staying) or None)
            for slot in prompt.all_generations():
                own = tuple(pair for pair in moving if self.has_value(slot, pair[0]))
                fields = tuple(sorted((slot.record.fields or ()) + own)) or None
                slot.record, slot.changed = replace(slot.record, fields=fields), True
        for name in names:
            self._declare(SliceField(name, "generation"))
        if settled := [name for name in names if name in self._settled]:
            self.notes.append(
                f"In this import, {listing(settled)} differs between a prompt's generations, so "
                "the study now has it for each generation. The earlier generations keep the value "
                "that their prompt had."
            )
        return True


def _among(fields: Fields | None, names: Collection[str]) -> Fields:
    return tuple(pair for pair in fields or () if pair[0] in names)
