"""The two sides of a battle, as a rater sees them."""

from dataclasses import replace
from typing import NamedTuple

from vbench.domain.records import Context, History

LETTERS = ("A", "B")


class Side(NamedTuple):
    output: str
    history: History = ()  # only if the other side's differs


def blind_sides(
    first: tuple[str, Context], second: tuple[str, Context]
) -> tuple[Context, tuple[Side, Side]]:
    """Divide two outputs' contexts into what they share and what each has alone.

    A system prompt that only one of them had is left out, since it would mark that model.
    """
    (output_a, a), (output_b, b) = first, second
    system_prompt = a.system_prompt if a.system_prompt == b.system_prompt else None
    shared = replace(a, system_prompt=system_prompt, fields=())
    if a.history == b.history:
        return shared, (Side(output_a), Side(output_b))
    return replace(shared, history=()), (Side(output_a, a.history), Side(output_b, b.history))
