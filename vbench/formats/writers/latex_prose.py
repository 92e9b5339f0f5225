"""Prompts and outputs as LaTeX paragraphs. They mix scripts anywhere, even within a word."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby

import regex

from vbench.formats.writers.latex import SYMBOLS, in_font
from vbench.text.scripts import LATIN, SCRIPTS

_ARABIC, _SPACE, _MARKS = "Arabic", "space", "marks"
_OWN = {script: regex.compile(rf"\p{{Script={script}}}") for script in SCRIPTS[1:]}
_OWN[_ARABIC] = regex.compile(r"[\p{Block=Arabic}\p{Script=Arabic}]")
_DANDAS, _JOINERS = "।॥", "\u200c\u200d"
# What LaTeX's own fonts have. Any other character would vanish, so it is given by its number.
_PLAIN = regex.compile(r"[!-~¡-¬®-ıĲ-ķĹ-ňŊ-ťŨ-žḌḍḤḥḶḷṂ-ṇṚṛṢṣṬṭ‘’“”„…—•†‡€™]")
_INVISIBLE = regex.compile(r"[[\p{Cf}\p{Variation_Selector}]--[\u200c\u200d]]", regex.V1)
_MIRRORED = str.maketrans("()[]{}<>“”‘’", ")(][}{><”“’‘")
_LONGEST_WORD = 16  # letters, after which a line may break


def _kinds(line: str) -> Iterator[tuple[str, str]]:
    """Give each character with its script. A danda or a joiner goes with the letters before it."""
    last, indic = _SPACE, "Devanagari"
    for char in line:
        kind = next((script for script, own in _OWN.items() if own.match(char)), None)
        if char in _JOINERS and last not in _OWN:
            continue
        if kind is None and (char in _JOINERS or char in _DANDAS):
            kind = last if char in _JOINERS else indic
        elif kind is None:
            kind = _SPACE if char == " " else LATIN if char.isalnum() else _MARKS
        last, indic = kind, kind if kind in _OWN and kind != _ARABIC else indic
        yield kind, char


def _plain(char: str) -> str:
    if char in SYMBOLS:
        return {"₹": "Rs.", "–": "--{}", '"': "''{}"}.get(char, SYMBOLS[char])
    if _PLAIN.match(char):
        return f"{char}{{}}" if char in "-',!?" else char  # so that two do not become a ligature
    simpler = unicodedata.normalize("NFKC", char)
    if simpler.isascii() and char.isalpha():  # the bold and full-width letters of chat apps
        return simpler
    return rf"\allowbreak{{\tiny{{[}}U+{ord(char):04X}{{]}}}}"


def _run(kind: str, text: str) -> str:
    """Write a word, or a part of one, that is in one script."""
    if kind == _SPACE:
        return " "
    letters = regex.findall(r"\X", text)
    pieces = (
        "".join(letters[at : at + _LONGEST_WORD]) for at in range(0, len(letters), _LONGEST_WORD)
    )
    if kind in _OWN:
        return in_font(kind, r"\allowbreak{}".join(pieces))
    written = r"\allowbreak{}".join("".join(map(_plain, piece)) for piece in pieces)
    return written + (r"\allowbreak{}" if text[-1] in "/_=&,;" else "")


def paragraph(line: str) -> str:
    """Write one line of text, in the direction of its first letter as a browser shows it."""
    line = unicodedata.normalize("NFC", _INVISIBLE.sub("", line))
    line = " ".join(regex.sub(r"\p{Cc}", " ", line).split())
    runs = [
        (kind, "".join(char for _, char in own))
        for kind, own in groupby(_kinds(line), lambda pair: pair[0])
    ]
    # A number stays in reading order, and otherwise goes with the text around it.
    sides = [
        None if kind in (_SPACE, _MARKS) or text.isdigit() else kind == _ARABIC
        for kind, text in runs
    ]
    is_rtl = next((side for side in sides if side is not None), False)
    if True not in sides:
        return rf"\raggedright\strut {''.join(_run(*one) for one in runs)}\strut\par"
    written = _directed(runs, _resolved(runs, sides, is_rtl), is_rtl)
    if is_rtl:
        return rf"\raggedleft\strut\beginR {written}\endR\strut\par"
    return rf"\raggedright\strut {written}\strut\par"


def _resolved(runs: list[tuple[str, str]], sides: list[bool | None], is_rtl: bool) -> list[bool]:
    """Say which runs go from right to left. One with no direction takes that on both its sides."""
    before, last = [], is_rtl
    for side, (_, text) in zip(sides, runs, strict=True):
        last = last if side is None else side
        before.append((last, side is not None or text.isdigit()))
    found, following = [], is_rtl
    for own, is_strong in reversed(before):
        following = own if is_strong else following
        found.append(own if own == following else is_rtl)
    return found[::-1]


def _directed(runs: list[tuple[str, str]], sides: list[bool], is_rtl: bool) -> str:
    parts = []
    for side, alike in groupby(zip(sides, runs, strict=True), lambda pair: pair[0]):
        own = [run for _, run in alike]
        text = _right_to_left(own) if side else "".join(_run(*one) for one in own)
        mark = "R" if side else "L"
        parts.append(text if side == is_rtl else rf"\begin{mark} {text}\end{mark}{{}}")
    return "".join(parts)


def _right_to_left(runs: list[tuple[str, str]]) -> str:
    """Write runs for TeX to reverse. It would turn 3.5 round, and leave brackets unmirrored."""
    parts, is_number = [], [text.isdigit() for _, text in runs] + [False]
    for at, (kind, text) in enumerate(runs):
        if is_number[at] or (text in ".,:/-" and is_number[at - 1] and is_number[at + 1]):
            parts.append(rf"\beginL {_run(kind, text)}\endL{{}}")
        elif kind == _MARKS:
            parts += [rf"\mbox{{{_plain(char)}}}" for char in text.translate(_MIRRORED)]
        else:
            parts.append(_run(kind, text))
    return "".join(parts).replace(r"\endL{}\beginL ", "")
