"""Prompts and outputs as LaTeX paragraphs. They mix scripts anywhere, even within a word."""

import unicodedata
from collections import Counter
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
_PIECE, _BREAK = regex.compile(r"\X{1,14}"), r"\allowbreak{}"  # a longer word may be broken


def _kinds(line: str) -> Iterator[tuple[str, str]]:
    """Give each character with its script. A danda or a joiner goes with the letters before it."""
    last, indic = _SPACE, "Devanagari"
    for char in line:
        kind = next((script for script, own in _OWN.items() if own.match(char)), None)
        if char in _JOINERS and last not in _OWN:
            continue
        if kind is None and (char in _JOINERS or char in _DANDAS):
            kind = last if char in _JOINERS else indic
        elif char == "%" and last == LATIN:
            kind = LATIN
        elif kind is None:
            kind = _SPACE if char == " " else LATIN if char.isalnum() else _MARKS
        last, indic = kind, kind if kind in _OWN and kind != _ARABIC else indic
        yield kind, char


def _is_number(text: str) -> bool:
    return text.removesuffix("%").isdigit()


def _plain(char: str) -> str:
    if char == "₹":
        return in_font("Devanagari", char)
    if char in SYMBOLS:
        return {"–": "--{}", '"': "''{}"}.get(char, SYMBOLS[char])
    if _PLAIN.match(char):
        return f"{char}{{}}" if char in "-',!?" else char  # so that two do not become a ligature
    simpler = unicodedata.normalize("NFKC", char)
    if simpler.isascii() and char.isalpha():  # the bold and full-width letters of chat apps
        return simpler
    return rf"\allowbreak{{\tiny{{[}}U+{ord(char):04X}{{]}}}}"


def _run(kind: str, text: str) -> str:
    """Write some words, or a part of one, that are in one script."""
    if kind == _SPACE:
        return " "
    if kind in _OWN:
        return in_font(kind, " ".join(_BREAK.join(_PIECE.findall(word)) for word in text.split()))
    written = _BREAK.join("".join(map(_plain, piece)) for piece in _PIECE.findall(text))
    return written + (_BREAK if text[-1] in "/_=&" else "")


def _runs(line: str) -> list[tuple[str, str]]:
    """Divide a line by script. Words that need the same font stay together."""
    runs: list[tuple[str, str]] = []
    for kind, own in groupby(_kinds(line), lambda pair: pair[0]):
        text = "".join(char for _, char in own)
        if kind in _OWN and [before for before, _ in runs[-2:]] == [kind, _SPACE]:
            text, runs = f"{runs[-2][1]} {text}", runs[:-2]
        runs.append((kind, text))
    return runs


def paragraph(line: str) -> str:
    """Write one line of text, in the direction that most of its words have."""
    line = unicodedata.normalize("NFC", _INVISIBLE.sub("", line))
    line = " ".join(regex.sub(r"\p{Cc}", " ", line).split())
    runs = _runs(line)
    # A number stays in reading order, and otherwise goes with the text around it.
    sides = [
        None if kind in (_SPACE, _MARKS) or _is_number(text) else kind == _ARABIC
        for kind, text in runs
    ]
    words = (side for side, (_, text) in zip(sides, runs, strict=True) for _ in text.split())
    counts = Counter(words)
    is_rtl = counts[True] >= counts[False]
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
        before.append((last, side is not None or _is_number(text)))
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
    parts, is_number = [], [_is_number(text) for _, text in runs] + [False]
    for at, (kind, text) in enumerate(runs):
        if is_number[at] or (text in ".,:/-" and is_number[at - 1] and is_number[at + 1]):
            parts.append(rf"\beginL {_run(kind, text)}\endL{{}}")
        elif kind == _MARKS:
            parts += [rf"\mbox{{{_plain(char)}}}" for char in text.translate(_MIRRORED)]
        else:
            parts.append(_run(kind, text))
    return "".join(parts).replace(r"\endL{}\beginL ", "")
