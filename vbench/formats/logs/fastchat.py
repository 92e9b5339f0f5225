"""What FastChat's files share: how they name a turn and a judge, and their pairwise judgments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from vbench.domain.errors import InputError, quoted
from vbench.domain.records import Entry, Generation, Preference, Prompt
from vbench.formats.table.cells import RowCells
from vbench.text.decoding import shown

# FastChat words one judge prompt four ways, and its figures are over all four.
_WORDING = re.compile(r"-math|-multi-turn")
_NO_WINNER = "error"


def turn_prompt(question: str, turn: int) -> Prompt:
    return Prompt(
        key=f"{question}-turn{turn}",
        follows=f"{question}-turn{turn - 1}" if turn > 1 else None,
        fields=(("turn", str(turn)),),
    )


def judge_version(judge: str, wording: str) -> tuple[str, str]:
    return judge, _WORDING.sub("", wording.replace("pair-math-v1", "pair-v2"))


def pair_entries(
    cells: RowCells, prompt: Prompt, models: tuple[str, str], gaps: Counter[str]
) -> Iterator[Entry]:
    """Yield a judgment's two games, the second of which showed the answers the other way round."""
    if models[0] == models[1]:
        cause = f"{quoted(models[0])} is in a battle against itself"
        raise cells.error(cause, "Correct model_1 or model_2.")
    judge, wording = judge_version(*cells.values["judge"])
    sides = {f"model_{at + 1}": Generation(model=one, sample=0) for at, one in enumerate(models)}
    for game, order in (("g1", ("model_1", "model_2")), ("g2", ("model_2", "model_1"))):
        said = cells.name(f"{game}_winner")
        if said in (None, _NO_WINNER):
            gaps["pairwise judgments gave no winner, and were left out."] += 1
            continue
        if (winner := {order[0]: "a", order[1]: "b", "tie": "tie"}.get(str(said))) is None:
            cause = f"the {game}_winner {shown(said)} is not known"
            raise cells.error(cause, "Write model_1, model_2 or tie.")
        yield Entry(
            origin=cells.origin,
            prompt=prompt,
            generation=sides[order[0]],
            opponent=sides[order[1]],
            preference=Preference(
                winner=winner,
                judge=judge,
                judge_prompt=wording,
                reasoning=cells.text(f"{game}_judgment"),
            ),
        )


def last_judgments(
    entries: Iterable[Entry | InputError], gaps: Counter[str]
) -> list[Entry | InputError]:
    """Keep a judge's last word on each battle, since FastChat's scripts append to their files."""
    last: dict[object, Entry | InputError] = {}
    for at, entry in enumerate(entries):
        key: object = at
        if isinstance(entry, Entry) and (one := entry.preference):
            key = entry.prompt.key, entry.generations, one.judge, one.judge_prompt
        if key in last:
            gaps["pairwise judgments were made again, and the last counts."] += 1
        last[key] = entry
    return list(last.values())
