"""The roles that a column can have. Some take a name, as `human_score:fluency` does."""

from collections.abc import Mapping
from functools import lru_cache

from vbench.domain.errors import InputError, Origin, listing, quoted
from vbench.domain.schema import schema_name
from vbench.formats.phrases import phrases
from vbench.text.names import squashed

IGNORED = "ignore"
UNDECIDED = "undecided"  # may be about consent, so the user has to say
SLICE = "slice"
FOLLOWS = "follows"  # no heading has it by name alone, since that may mean "follows the rules"
TURN = "turn"  # of a conversation; only a table of battles has it
WINNER_ROLES = ("winner", "winner_model_a", "winner_model_b", "winner_tie")
BATTLE_TEXTS = ("output_a", "output_b", "conversation_a", "conversation_b")
OF_A_BATTLE = ("model_a", "model_b", "sample_a", "sample_b", *BATTLE_TEXTS, *WINNER_ROLES)
IDENTITIES = ("participant", "email", "phone", "name")
CONSENTS = ("consent", "opt_out")
SCORES = ("judge_score", "human_score")
OF_A_CRITERION = (*SCORES, "failure_mode", "reasoning", "human_failure_mode", "rater_note")
ROLES: dict[str, list[str]] = phrases("tables")["roles"]  # each with its other headings
_BY_SPELLING = {squashed(name): role for role, more in ROLES.items() for name in (role, *more)}


def stem(role: str) -> str:
    return role.partition(":")[0]


def role_name(role: str) -> str:
    """The criterion or the slice field that a role names, if it names one."""
    return role.partition(":")[2]


def spelt_role(text: str) -> str | None:
    """Read a role as a user wrote it, or return None if there is no such role."""
    first, colon, rest = text.partition(":")
    role, name = schema_name(first), schema_name(rest)
    if colon:
        return f"{role}:{name}" if name and role in (*OF_A_CRITERION, SLICE) else None
    return role if role in (*ROLES, IGNORED, SLICE, FOLLOWS, TURN) else None


@lru_cache(maxsize=4096)
def named_role(heading: str) -> str | None:
    """The role that a heading has by its name alone."""
    role = _BY_SPELLING.get(squashed(heading))
    if role is None and ":" in heading and stem(spelt := spelt_role(heading) or "") in SCORES:
        return spelt
    return role


def check_roles(chosen: Mapping[str, str]) -> None:
    for heading, role in chosen.items():
        if spelt_role(role) is None:
            raise InputError(
                Origin(f"--column {quoted(heading)}"),
                f"there is no role {quoted(role)}",
                f"Use {IGNORED}, {SLICE}, human_score:CRITERION, judge_score:CRITERION, or one of: "
                f"{listing(ROLES, len(ROLES))}.",
            )
