"""What every source's rows are checked for, whatever its format: endless or lost text."""

from collections.abc import Iterable, Iterator

from vbench.domain.errors import InputError
from vbench.domain.records import Entry, Source
from vbench.text import limits
from vbench.text.damage import DamageTally, require_intact


def check_texts(source: Source) -> None:
    """Turn such rows into errors. Rows that are read as they are imported are checked then."""
    checked = _checked(source.entries, source)
    source.entries = list(checked) if isinstance(source.entries, list) else checked


def _checked(entries: Iterable[Entry | InputError], source: Source) -> Iterator[Entry | InputError]:
    tally, last_prompt = DamageTally(), None
    for entry in entries:
        try:
            if isinstance(entry, Entry):
                prompt = entry.prompt.key, entry.prompt.text, entry.prompt.answer
                if prompt != last_prompt:  # it counts once, however many results follow
                    _check_prompt(entry, tally)
                    last_prompt = prompt
                for output in filter(None, (one.output for one in entry.generations)):
                    if len(output) > limits.CELL_CHARACTERS:
                        raise limits.long_cell(entry.origin)
                    tally.see(output, entry.origin)
        except InputError as error:
            entry = error
        yield entry
    if not source.damage_tallied:
        source.notes += [f"{source.name}: {note}" for note in tally.notes()]


def _check_prompt(entry: Entry, tally: DamageTally) -> None:
    for text in filter(None, (entry.prompt.text, entry.prompt.answer)):
        if len(text) > limits.CELL_CHARACTERS:
            raise limits.long_cell(entry.origin)
        require_intact(text, entry.origin)
        tally.see(text, entry.origin)
