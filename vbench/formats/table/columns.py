"""What each column of a table means: by its name in a long table, by its answers in a form."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median

from vbench.domain.errors import InputError, Origin, quoted
from vbench.formats.phrases import Phrase, phrases
from vbench.formats.table.consent.questions import consent_role, needs_a_decision
from vbench.formats.table.grids import Row, is_blank
from vbench.formats.table.paths import is_list_of_objects, structured
from vbench.formats.table.roles import (
    BATTLE_TEXTS,
    IDENTITIES,
    IGNORED,
    OF_A_BATTLE,
    SCORES,
    SLICE,
    TURN,
    UNDECIDED,
    WINNER_ROLES,
    named_role,
    stem,
)
from vbench.text.languages import is_language
from vbench.text.locales import is_a_region
from vbench.text.names import squashed

_REPEATABLE = (IGNORED, UNDECIDED, "consent", "opt_out", "name", "email", "phone")
_ONLY_IN_LONG_TABLES = {"prompt_id", "model", "output", "judge_score", "human_score"}
_MODELS = {"model_a", "model_b"}
_OF_A_KEY = {"answer", "pattern", "rivals"}
_FOR_A_JUDGE = {"reference", "rubric"}
_OF_ONE_PROMPT = {*_OF_A_KEY, *_FOR_A_JUDGE, "language", "band", "bucket"}
_NO_SIGN_OF_A_FORM = {None, *_FOR_A_JUDGE, "messages", "criterion", *OF_A_BATTLE}
_ONLY_A_PERSON_GIVES = {"name", "email", "phone", "consent", "opt_out"}
_NAMED_ON_A_FORM = (*IDENTITIES, "consent", "state", "age_band", "fluency", "bucket")
_ROWS_READ = 500

_phrase = partial(Phrase, "tables", flags=re.I, compile=re.compile)
TIMESTAMP = _phrase("headings", "timestamp")
_NUMBERED = _phrase("headings", "numbered")
_ASKS_FOR_A_PROMPT = _phrase("headings", "asks_for_a_prompt")
_NOT_A_PROMPT = _phrase("headings", "not_a_prompt")
# A quiz adds these beside each question: the first on Google Forms, the second on Microsoft's.
_QUIZ_SUFFIX = re.compile(r"(.+) \[([^][]+)\](?: \(\d+\))?", re.S)
_QUIZ_PREFIX = re.compile(r"(?:points|feedback) - (.+)", re.I | re.S)
_QUIZ_SCORE = re.compile(r"(?:--|[\d.,]+) / [\d.,]+")
_UPLOADS = re.compile(r"(?:https?://\S+\s*)+")
_ANOTHERS_NAME = _phrase("headings", "anothers_name")
_HEADINGS = {role: _phrase("particulars", role) for role in phrases("tables")["particulars"]}


@dataclass(frozen=True, slots=True)
class Layout:
    is_form: bool
    roles: dict[str, str]  # by heading, in the file's order

    @property
    def asks_consent(self) -> bool:
        return bool(self.headings("consent") or self.headings("opt_out"))

    @property
    def has_battles(self) -> bool:
        return not self.is_form and not set(OF_A_BATTLE).isdisjoint(self.roles.values())

    def headings(self, role: str) -> list[str]:
        return [heading for heading, meant in self.roles.items() if meant == role]

    def with_roles(self, roles: Mapping[str, str]) -> "Layout":
        """Change the roles. A form stays one, unless a column now holds ids or results."""
        given = list(roles.values())
        may_be_a_form = {*_ONLY_IN_LONG_TABLES, *OF_A_BATTLE, "messages"}.isdisjoint(
            map(stem, given)
        )
        return Layout(may_be_a_form and (self.is_form or given.count("prompt") > 1), dict(roles))


def is_known_heading(heading: str) -> bool:
    return bool(named_role(heading) or TIMESTAMP.match(heading) or _NUMBERED.match(heading))


def lay_out(rows: list[Row], own: Mapping[str, str], constants: Collection[str] = ()) -> Layout:
    """Guess each column's role. The user's `own`, by heading, overrule the guess.

    `constants` are the roles that `--set` gives.
    """
    shapes = list(dict.fromkeys(tuple(row.cells) for row in rows))
    headings = list(dict.fromkeys(heading for shape in shapes for heading in shape if heading))
    named = {stem(own.get(heading) or named_role(heading) or "") for heading in headings}
    has_battles = _has_battles({*named, *constants}, set(own.values()))
    has_results = has_battles or bool(named & _ONLY_IN_LONG_TABLES)
    guessed = None if has_results else _roles_if_a_form(headings, rows, own)
    is_form = guessed is not None
    if guessed is None:
        guessed = {}
        for shape in shapes:
            guessed |= _long_roles([h for h in shape if h not in own], set(own.values()))
        if has_battles:
            guessed |= _roles_in_arena(headings, guessed | dict(own))
        else:
            guessed = {h: role for h, role in guessed.items() if role not in OF_A_BATTLE}
        for heading in _questions(headings, rows) if not has_results else ():
            if heading not in guessed and (role := _consent_role(rows, heading)):
                guessed[heading] = role
        if "prompt" in {*guessed.values(), *own.values()}:  # then `messages` may be a mere count
            guessed = {h: r for h, r in guessed.items() if r != "messages" or _is_chat(rows, h)}
        if "fluency" in guessed.values() and _is_fluency_a_score(rows, guessed | dict(own)):
            guessed = {h: role for h, role in guessed.items() if role != "fluency"}
    roles = {heading: own.get(heading) or guessed.get(heading, IGNORED) for heading in headings}
    if {"consent", "opt_out"} & set(roles.values()):  # then other yes-or-no questions are just that
        roles = {
            h: IGNORED if role == UNDECIDED and not needs_a_decision(h) else role
            for h, role in roles.items()
        }
    return Layout(is_form, roles)


def _has_battles(named: set[str], own: set[str]) -> bool:
    """Whether a table is of battles. Elsewhere a column such as `winner` means something else."""
    has_winner, has_texts = (not named.isdisjoint(one) for one in (WINNER_ROLES, BATTLE_TEXTS))
    if not own.isdisjoint(OF_A_BATTLE) or (named >= _MODELS and has_winner):
        return True
    if "model" in named:
        return False
    return (named >= _MODELS and has_texts) or (has_winner and bool(has_texts or named & _MODELS))


def _roles_in_arena(headings: list[str], roles: Mapping[str, str]) -> dict[str, str]:
    """The roles of Chatbot Arena's and MT-Bench's further columns."""
    spelt = {squashed(heading): heading for heading in headings}
    wanted = {"judgehash": "rater"} if "judge" not in roles.values() else {}
    if roles.get(spelt.get("questionid", "")) == "prompt_id" or "conversation_a" in roles.values():
        wanted["turn"] = TURN
    return {
        spelt[h]: role for h, role in wanted.items() if h in spelt and role not in roles.values()
    }


def _roles_if_a_form(
    headings: list[str], rows: list[Row], own: Mapping[str, str]
) -> dict[str, str] | None:
    """The guess for a form's other columns, or None if the table is a long one."""
    prompts = [heading for heading, role in own.items() if role == "prompt"]
    # The user's prompts and slices count as the file names them, so that one more changes nothing.
    said = {h: role for h, role in own.items() if stem(role) not in ("prompt", SLICE)}
    named = {said.get(heading) or named_role(heading) for heading in headings}
    chats = (h for h in headings if h not in own and named_role(h) == "messages")
    if "messages" in own.values() or any(_is_chat(rows, heading) for heading in chats):
        return None
    is_stamped = any(map(TIMESTAMP.match, headings))
    if len(prompts) > 1 or any(map(_NUMBERED.match, headings)):
        return _form_roles(headings, rows, own)
    if "prompt" in named or not (is_stamped or len(named - _NO_SIGN_OF_A_FORM) >= 2):
        return None
    guessed = _form_roles(headings, rows, own)
    if not prompts:
        return guessed
    # A table of prompts and their labels only looked like a form for want of a prompt column.
    is_filled_in = is_stamped or _ONLY_A_PERSON_GIVES & {*guessed.values(), *own.values()}
    has_one_key = named & _OF_A_KEY and "prompt" not in guessed.values()
    return None if has_one_key or (named & _OF_ONE_PROMPT and not is_filled_in) else guessed


def _is_chat(rows: list[Row], heading: str) -> bool:
    cells = (structured(row.cells.get(heading)) for row in rows[:_ROWS_READ])
    return any(map(is_list_of_objects, cells))


def _is_fluency_a_score(rows: list[Row], roles: Mapping[str, str]) -> bool:
    """Whether it is a number that differs between a prompt's models, as no participant's can."""
    first: dict[object, tuple[str, str]] = {}
    for row in rows[:_ROWS_READ]:
        cells = {roles.get(heading): str(cell).strip() for heading, cell in row.cells.items()}
        if (fluency := cells.get("fluency", ""))[:1].isdecimal() and (model := cells.get("model")):
            prompt = tuple(map(cells.get, ("prompt_id", "prompt", *IDENTITIES)))
            first_model, first_fluency = first.setdefault(prompt, (model, fluency))
            if model != first_model and fluency != first_fluency:
                return True
    return False


def _questions(headings: list[str], rows: list[Row]) -> list[str]:
    """The headings, without the time and the marks and feedback that a quiz adds."""
    suffixed = {h: match for h in headings if (match := _QUIZ_SUFFIX.fullmatch(h))}
    marked = {
        match[1]
        for heading, match in suffixed.items()
        if _mostly(_answers(rows, heading), _QUIZ_SCORE.fullmatch)  # in any language
    }
    added = {
        heading
        for heading, match in suffixed.items()
        if match[2].casefold() in ("score", "feedback")
        or (match[1] in marked and match[1] in headings)
    }
    added |= {h for h in headings if (match := _QUIZ_PREFIX.fullmatch(h)) and match[1] in headings}
    return [h for h in headings if h not in added and not TIMESTAMP.match(h)]


def _consent_role(rows: list[Row], heading: str) -> str | None:
    answers = _answers(rows, heading)
    return consent_role(heading, answers, has_blanks=len(answers) < len(rows[:_ROWS_READ]))


def _answers(rows: list[Row], heading: str) -> list[str]:
    cells = (row.cells.get(heading) for row in rows[:_ROWS_READ])
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def check_claims(rows: list[Row], layout: Layout, name: str, repeatable: Collection[str]) -> None:
    if undecided := layout.headings(UNDECIDED):
        raise InputError(
            Origin(name),
            f"the column {quoted(undecided[0], 120)} may record consent or refusal",
            "Give it the role consent, opt_out or ignore with --column HEADING=ROLE.",
        )
    repeatable = (*repeatable, *_REPEATABLE, *(["prompt"] if layout.is_form else []))
    for shape in dict.fromkeys(tuple(row.cells) for row in rows):
        for role in set(layout.roles.values()) - set(repeatable):
            claims = [heading for heading in layout.headings(role) if heading in shape]
            if len(claims) > 1:
                wide = f" Scores on two criteria have roles such as {role}:fluency."
                raise InputError(
                    Origin(name),
                    f"the columns {quoted(claims[0])} and {quoted(claims[1])} both mean {role}",
                    "Rename one, or give it another role with --column HEADING=ROLE."
                    + (wide if role in SCORES else ""),
                )


def _long_roles(headings: list[str], taken: set[str]) -> dict[str, str]:
    """Give each role to the heading that is its name or, failing that, to its synonyms."""
    roles: dict[str, str] = {}
    bare = {heading: heading.removesuffix(" (2)") for heading in headings}
    for role in {named_role(heading) for heading in headings} - {None} - taken:
        claims = [heading for heading in headings if named_role(bare[heading]) == role]
        exact = [heading for heading in claims if squashed(bare[heading]) == squashed(str(role))]
        roles |= dict.fromkeys(exact or claims, str(role))
    return roles


def _form_roles(headings: list[str], rows: list[Row], own: Mapping[str, str]) -> dict[str, str]:
    questions = _questions(headings, rows)
    labelled_prompts = any(re.match(r"\s*prompt", heading, re.I) for heading in questions)
    roles, taken = {}, set(own.values())
    # Short headings first: "State" has a better claim than "What does only your state know?".
    for heading in sorted((heading for heading in questions if heading not in own), key=len):
        role = _personal_role(heading, rows)
        if role and (role in _REPEATABLE or role not in taken):
            roles[heading] = role
            taken.add(role)
        elif named_role(heading) not in _FOR_A_JUDGE and _is_prompt(
            heading, _answers(rows, heading), labelled_prompts
        ):
            roles[heading] = "prompt"
    return roles


def _mostly(answers: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(answer)) for answer in answers) > len(answers)


def identifies_people(heading: str, rows: list[Row]) -> bool:
    return _personal_role(heading, rows) in ("name", "email", "phone")


def _personal_role(heading: str, rows: list[Row]) -> str | None:
    answers = _answers(rows, heading)
    if re.match(r"\s*prompt\s*[#(]?\d", heading, re.I):
        return None
    if _mostly(answers, re.compile(r"[^\s@]+@\S+\.\w+").fullmatch):
        return "email"
    if _mostly(answers, re.compile(r"\+?(\d[ -]?){10,13}(\.0)?").fullmatch):
        return "phone"
    if (role := named_role(heading)) in _NAMED_ON_A_FORM:
        return role
    if role := _consent_role(rows, heading):
        return role
    if _ANOTHERS_NAME.search(heading):
        return None
    if _mostly(answers, is_a_region):
        return "state"
    if _mostly(answers, is_language):
        return "primary_language"
    is_short = _mostly(answers, lambda answer: len(answer.split()) <= 4 and "?" not in answer)
    if re.search(r"fluen|proficien", heading, re.I):
        return "fluency"
    if is_short and not re.search(r"translat|\bask\b|prompt|chatbot", heading, re.I):
        return next((role for role, words in _HEADINGS.items() if words.search(heading)), None)
    return None


def _is_prompt(heading: str, answers: list[str], labelled_prompts: bool) -> bool:
    if _mostly(answers, _UPLOADS.fullmatch):
        return False
    if re.match(r"\s*prompt\s*[#(]?\d", heading, re.I):
        return True
    if _NOT_A_PROMPT.search(heading) and not _NUMBERED.match(heading):
        return False
    wordy = bool(answers) and median(len(answer.split()) for answer in answers) >= 3
    varied = 2 * len(set(answers)) >= len(answers)  # not a multiple choice
    asks = bool(_ASKS_FOR_A_PROMPT.search(heading))
    if _NUMBERED.match(heading) and (not answers or wordy):
        return True
    return wordy and varied and (asks or not labelled_prompts)
