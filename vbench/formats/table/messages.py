"""A conversation in one cell: a list of roles and contents that ends with the user's turn."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from vbench.domain.records import History, Turn
from vbench.formats.logs.results import text_of
from vbench.formats.table.cells import RowCells
from vbench.formats.table.paths import structured
from vbench.text.decoding import shown
from vbench.text.names import squashed

_SPEAKERS = {
    "system": ("system", "developer"),
    "user": ("user", "human"),
    "assistant": ("assistant", "gpt", "model", "bot", "ai"),
    "tool": ("tool", "function"),
}
_ROLES = {name: role for role, names in _SPEAKERS.items() for name in names}
_WRITE_IT = (
    'Write it as [{"role": "user", "content": "…"}], or leave the column out with '
    "--column messages=ignore."
)


@dataclass(frozen=True, slots=True)
class Conversation:
    system_prompt: str | None
    history: History
    prompt: str


@dataclass(frozen=True, slots=True)
class Exchange(Conversation):
    """A conversation up to one of the user's turns, with the answer to that."""

    output: str | None


def _turn(cells: RowCells, message: Any, number: int) -> Turn:
    fields = message if isinstance(message, dict) else {}
    speaker = fields.get("role", fields.get("from"))  # the second is ShareGPT's word
    if not isinstance(speaker, str) or not fields.keys() & {"content", "value", "tool_calls"}:
        raise cells.error(f"message {number} does not have a role and a content", _WRITE_IT)
    if (role := _ROLES.get(squashed(speaker))) is None:
        cause = f"message {number} has the role {shown(speaker)}"
        raise cells.error(cause, "Use system, user, assistant or tool.")
    content = fields.get("content", fields.get("value"))
    if isinstance(content, dict | list):
        pieces = content if isinstance(content, list) else [content]
        try:
            content = text_of([{"text": one} if isinstance(one, str) else one for one in pieces])
        except (AttributeError, TypeError):
            cause = f"the content of message {number} is neither text nor a list of parts"
            raise cells.error(cause, _WRITE_IT) from None
    text = RowCells(cells.origin, {"messages": content}).text("messages")
    return Turn(role, text or ("[tool_calls]" if fields.get("tool_calls") else ""))


def conversation(cells: RowCells) -> Conversation | None:
    messages = structured(cells.values.get("messages"))
    if not cells.has("messages") or messages == []:
        return None
    if not isinstance(messages, list):
        cause = f"messages holds {shown(messages, 30)}, not a list of messages"
        raise cells.error(cause, _WRITE_IT)
    turns = [_turn(cells, message, number) for number, message in enumerate(messages, 1)]
    if turns[-1].role != "user":
        raise cells.error(
            f"messages ends with the {turns[-1].role}'s turn, not the user's",
            "End it with the user's turn, and put the answer in output. To read only its last two "
            "turns, give --column messages.-2.content=prompt --column messages.-1.content=output.",
        )
    if not turns[-1].content:
        raise cells.error("the last of its messages is empty", "Fill in the user's turn.")
    return _split(turns)


def _split(turns: list[Turn]) -> Conversation:
    system = [turn.content for turn in takewhile(lambda turn: turn.role == "system", turns)]
    return Conversation(
        system_prompt="\n\n".join(filter(None, system)) or None,
        history=tuple(turns[len(system) : -1]),
        prompt=turns[-1].content,
    )


def _answered(turns: list[Turn], at: int) -> Exchange:
    """Cut a conversation at the user's turn in this place."""
    asked = _split(turns[: at + 1])
    after = takewhile(lambda turn: turn.role != "user", turns[at + 1 :])
    answers = [turn.content for turn in after if turn.role == "assistant"]
    return Exchange(asked.system_prompt, asked.history, asked.prompt, (None, *answers)[-1])


def exchange(cells: RowCells, column: str, number: int | None) -> Exchange | None:
    """Read a conversation with its answers, at the user's turn with this number, or the last."""
    messages = structured(cells.values.get(column))
    if not cells.has(column) or messages == []:
        return None
    fix = f'Write it as [{{"role": "user", "content": "…"}}, …], or give --column {column}=ignore.'
    if not isinstance(messages, list):
        raise cells.error(f"{column} holds {shown(messages, 30)}, not a list of messages", fix)
    turns = [_turn(cells, message, at) for at, message in enumerate(messages, 1)]
    asked = [at for at, turn in enumerate(turns) if turn.role == "user"]
    if len(asked) < (number or 1):
        raise cells.error(f"{column} has no turn {number or 1} of the user's", "Correct it.")
    return _answered(turns, asked[(number or 0) - 1])


def listed_exchange(cells: RowCells, prompts: str, answers: str) -> Exchange | None:
    """Read the last turn of a conversation that is two lists of texts, as Kaggle has Arena's."""
    asked, said = (structured(cells.values.get(column)) for column in (prompts, answers))
    if not (asked and isinstance(asked, list) and isinstance(said, list)):
        return None
    if len(asked) != len(said):
        cause = f"{prompts} has {len(asked)} turns, but {answers} has {len(said)}"
        raise cells.error(cause, "Give one answer for each turn.")
    turns = [
        Turn(role, RowCells(cells.origin, {column: text}).text(column) or "")
        for texts in zip(asked, said, strict=True)
        for role, column, text in zip(("user", "assistant"), (prompts, answers), texts, strict=True)
    ]
    return _answered(turns, len(turns) - 2)
