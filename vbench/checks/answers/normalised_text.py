"""A reply without its decoration, spelling variants and case endings; and the words we know."""

import unicodedata
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

import regex

from vbench.text.locale_words import ADDITIONS, per_locale, shipped_words

_LETTERS = str.maketrans("كيىهۀةۃ٫٬،؛؟۔।॥⁄‐−–—’‘“”", "کییہہہہ.,,;?.../----''\"\"") | str.maketrans(
    {"ൺ": "ണ്", "ൻ": "ന്", "ർ": "ര്", "ൽ": "ല്", "ൾ": "ള്"}  # Malayalam's final consonants
)
BOX = "\x02\x03"  # these stand around what a reply put in a box
MONEY = "\ue0a4"  # this stands for the sign of a user's locale, such as Rp
# In any other table a word has one meaning, and the locale's replaces ours.
_OF_SEVERAL_MEANINGS = ("marks", "cues", "endings", "subunits")
# Direction marks, joiners, Arabic vowel marks, the tatweel, and the year sign after a number.
_UNSEEN = regex.compile(r"[\p{Cf}\u064b-\u0652\u0670\u0640\ufe0f]|(?<=\d)ء")
_MARKUP = (
    (f"[{BOX}]|\r", ""),
    (
        r"(?i)(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>|<\|turn>)\s?user"
        r"|<[|｜](?:user|endoftext|end_of_text|end▁of▁sentence)[|｜]>|\[INST\]|</s>|<eos>",
        "\nuser: ",
    ),
    (r"<\|im_start\|>\w*|<\|\w+\|>|<\w+_of_turn>|\[/INST\]|</answer>", "\n"),
    (r"<<[^<>\n]*=[^<>\n]*>>", ""),  # a calculator's note, which the text then repeats
    # #### is a mark before a lone figure, and otherwise a heading.
    (r"(?<!#)####(?= ?\W{0,4}\d[^\s]*(?<!\d[.):])(?: [^\s:]+){0,2}\.? *(?:\n|\Z))", "\nanswer: "),
    (r"(?i)<answer>", "\nanswer: "),
    (r"(?<!\\)\$\$?([^$\n]*[^$\s\\])\$\$?(?!\d)|\$\$", r" \1 "),  # maths, not dollars
    (r"(?<=\d)(?:\{,\}|\\text\{,\}|,(?=\\[,!;: ]))(?:\\[,!;: ] ?)?(?=\d)", ","),
    (r"(?<=\d)\\[,!;:] ?(?=\d{3})", ""),
    (r"\\(?:text\w*|math\w+)\{([^{}]*)\}", r" \1 "),
    (r"\^\{?\\circ\}? ?", "°"),
    (r"\^\{(\d+)\}", r"^\1"),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r" \1/\2"),
    (r"\\(?:boxed|fbox) ?\{ *+((?:[^{}]|\{[^{}]*\}){0,400})\}", rf"{BOX[0]}\1{BOX[1]}"),
    (r"(?<=\d)['′] ?(\d\d?)(?:\"|″|'')", r" feet \1 inches"),
    (r"(?<=\d ?(?:ft|feet)\.? \d\d?) ?in\b", " inches"),
    (r"\\(?:times|cdot)|(?<=\d ?)[*x](?= ?\d)", "×"),
    (r"\\div", "÷"),
    (r"\\sqrt", "√"),
    (r"\\pi\b", "π"),
    (r"\\(?:approx|to|rightarrow|Rightarrow|implies)\b|[≈→⇒]|[-=]>", "="),
    (r"~~.*?~~|\\[()\[\],;! ]|\\[a-z]+|</?[a-z]+>", " "),
    (r"(?m)^[ \t]*(?:[-*•+>]|#+)[ \t]+", ""),
    (r"[*_`{}\\]", ""),
    (r"(?<=\d)(?=[¼-¾⅐-⅞])", " "),
    (r"(?i)\b(rs|tk|dr|mrs?|ms|mt|no(?=\. ?\d)|st|approx|vs|sq|रु|रू|ரூ|రూ|ರೂ)\.", r"\1 "),
    (r"(?i)\b([ap])\.m\.?", r"\1m"),
    (r"(?i)\bi\.e\.,?", "that is"),
    (r"[^\S\n]+", " "),
)
_COMPILED_MARKUP = [(regex.compile(pattern), replacement) for pattern, replacement in _MARKUP]
_POWER = regex.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
LETTER = r"[\p{L}\p{M}]"
WORD = regex.compile(rf"{LETTER}+(?:'[a-z]+)?|\d+")
SENTENCE_END = regex.compile(r"\n+|(?!(?<=\b[a-z])\. [a-z]\.)[.!?]+[\"')]*(?= |$)|;")
_WORKING = regex.compile(rf"=|[×÷]|(?<=[\d)]|{LETTER}) ?[+/] ?(?=[\d(])| - (?=\d)")
_LONGEST_ENDING = 12
_RUN_OF_LETTERS = regex.compile(rf"{LETTER}+")


def respelt(text: str, *, keep_digits: bool = False) -> str:
    """Give each letter one spelling, and each digit too unless the digits are kept."""
    text = unicodedata.normalize("NFKC", _POWER.sub(r"^\g<0>", text))
    text = _UNSEEN.sub("", text).translate(_LETTERS).casefold()
    text = regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", text))
    text = unicodedata.normalize("NFC", text)

    def digit(found: regex.Match[str]) -> str:
        if not found[0].isdecimal():  # of a script that is newer than this Python's Unicode
            return "\ufffd"
        return found[0] if keep_digits else str(int(found[0]))

    return regex.sub(r"(?![0-9])\d", digit, text)


def undecorated(text: str, *, keep_digits: bool = False) -> str:
    """The text without its markup and its steps' numbers. What was boxed is between `BOX`."""
    for pattern, replacement in _COMPILED_MARKUP:
        text = pattern.sub(replacement, text)
    visarga, numbering = _worded_markup()
    text = visarga.sub(":", respelt(text, keep_digits=keep_digits))
    return (numbering.sub("", text) if len(numbering.findall(text)) > 1 else text).strip()


@per_locale()
def _worded_markup() -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """Patterns for a visarga that stands for a colon, and for the number of a step."""
    words = table("marks")
    labels = "|".join(map(regex.escape, [*words["answer"], *words["result"], *words["question"]]))
    return (
        regex.compile(rf"[ःঃઃଃఃಃഃ](?<=(?:{labels}) ?.)|ঃ(?!{LETTER})"),
        regex.compile(rf"(?m)^ ?(?:{any_of(words['step'])} ?\d+ ?[:.)]?|\d{{1,2}}[.)](?= \S))"),
    )


@per_locale()
def table(name: str) -> dict[str, list[str]]:
    """A table of `answers.toml`, with the words of the locale in force."""
    added, left_out = _added(name), set(map(respelt, _own_file().get("leave_out", ())))
    if name not in _OF_SEVERAL_MEANINGS:
        left_out.update(word for words in added.values() for word in words)
    found = {
        key: [word for word in words if word not in left_out]
        for key, words in _respelt(shipped_words("answers")[name]).items()
    }
    return found | {key: [*found.get(key, ()), *words] for key, words in added.items()}


def _respelt(entries: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    return {respelt(key): [respelt(word) for word in words] for key, words in entries.items()}


def _own_file() -> Mapping[str, Any]:
    return ADDITIONS.get().of("answers")


def _added(name: str) -> dict[str, list[str]]:
    """The locale's entries of a table. Its scale words and its money come from its amounts."""
    added, amounts = _respelt(_own_file().get(name, {})), ADDITIONS.get().amounts
    if amounts and name == "multipliers":
        for word, size in amounts.scales.items():
            added.setdefault(str(size), []).append(respelt(word))
    if amounts and amounts.currency and name == "units":
        added.setdefault(home_currency(), []).extend([MONEY, *map(respelt, amounts.currency)])
    return added


@per_locale()
def home_currency() -> str:
    """The unit that a bare "15 lakh" counts in."""
    amounts = ADDITIONS.get().amounts
    if not (amounts and amounts.currency):
        return "rupees"
    signs = [respelt(sign) for sign in amounts.currency]
    units = _respelt(shipped_words("answers")["units"]).items()
    return next((unit for unit, words in units if signs[0] in (unit, *words)), signs[0])


@per_locale()
def meanings(name: str) -> dict[str, str]:
    """Each word of a table, with the entry that it is under."""
    found = {word: key for key, words in table(name).items() for word in words}
    return found | {key: key for key in table(name) if name == "units"}


def with_english_amounts(text: str, *, has_english_marks: bool = False) -> str:
    """The text with the locale's amounts as the checks read them: Rp2.500,5 as `MONEY`2,500.5."""
    amounts = ADDITIONS.get().amounts
    if amounts is None:
        return text
    text = _money_sign().sub(MONEY, text) if amounts.currency else text
    if has_english_marks or amounts.has_english_marks:
        return text
    return regex.sub(r"(?<=\d),-(?!\d)", "", amounts.in_english(text))  # ",-" is "and no cents"


@per_locale()
def _money_sign() -> regex.Pattern[str]:
    """The locale's sign before a number. In "5 rupiah. 6 …" it is the first number's."""
    amounts = ADDITIONS.get().amounts
    signs = any_of(map(respelt, amounts.currency if amounts else ()))
    return regex.compile(rf"(?:(?<!\d ?){signs}\.? ?|{signs})(?=-?\d)")


def any_of(words: Iterable[str]) -> str:
    """A pattern for whole words, the longest first."""
    listed = sorted(set(words))
    return rf"(?<!{LETTER}){_branches(listed) if listed else '(?!)'}(?!(?<={LETTER}){LETTER})"


def _branches(words: list[str]) -> str:
    """Sorted words as a pattern that reads a shared start once, which keeps long lists fast."""
    branches = [
        regex.escape(first) + _branches([word[1:] for word in group]) if first else ""
        for first, group in groupby(words, key=lambda word: word[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(reversed(branches))})"


@per_locale()
def cue(*names: str) -> regex.Pattern[str]:
    return regex.compile(any_of(word for name in names for word in table("cues")[name]))


def content_words(text: str) -> list[str]:
    """The words of a text, without the likes of "it is", "the answer" and "Rs"."""
    return [word for word in words_of(text) if word not in _empty_words()]


@per_locale()
def _empty_words() -> frozenset[str]:
    marks = (word for name in ("answer", "is", "final") for word in table("marks")[name])
    return frozenset([*table("cues")["filler"], *marks, *table("units")[home_currency()]])


def without_fillers(text: str) -> list[str]:
    return [word for word in words_of(text) if not cue("filler").fullmatch(word)]


def shows_working(masked_text: str) -> bool:
    """Whether a text, with # for its mentions, holds a sum or an equation."""
    return bool(_WORKING.search(masked_text.replace("#", "0")))


def words_of(text: str) -> list[str]:
    return WORD.findall(text)


@per_locale()
def _replaced_by() -> dict[str, list[str]]:
    """For each ending, the last letters of a word that it may have replaced."""
    found: dict[str, list[str]] = {}
    for replaced, endings in table("endings").items():
        for ending in endings:
            found.setdefault(ending, []).append(replaced)
    return found


@per_locale(65536)
def stems(word: str) -> tuple[str, ...]:
    """Each word that `word` could be with a case ending, the longest first.

    Indic languages join the ending to the word: சென்னையில் is "in Chennai".
    """
    found, replaced_by = [], _replaced_by()
    for length in range(1, min(len(word), _LONGEST_ENDING + 1)):
        for replaced in replaced_by.get(word[-length:], ()):
            stem = word[:-length] + replaced
            # A short word and a short ending often spell another word: Amba and Ambala.
            if len(stem) >= (3 if not word.isascii() else 5 if length < 3 else 4):
                found.append(stem)
    return tuple(found)


@per_locale()
def _table_words() -> frozenset[str]:
    tables = ("multipliers", "units", "numbers", "months", "clock", "places")
    last_words = (word.split()[-1] for name in tables for word in meanings(name))
    return frozenset([*last_words, *table("cues")["rate"]])


@per_locale(65536)
def _base(word: str) -> str:
    known = _table_words()
    return word if word in known else next(filter(known.__contains__, stems(word)), word)


def uninflected(text: str) -> str:
    """The text with the endings taken off the words for numbers, units, months and times."""
    return _RUN_OF_LETTERS.sub(lambda word: _base(word[0]), text)
