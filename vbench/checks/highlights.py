"""Where an output has a wrong script or a loop, to point them out to a reader.

It marks all that the rules judge faults, and also stray words and a late loop, which that passes.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate

import regex

from vbench.checks import rules
from vbench.checks.rules import Answer
from vbench.text.languages import language_codes, language_name, native_scripts
from vbench.text.names import folded
from vbench.text.reasoning import answer_of
from vbench.text.scripts import LATIN, OTHER, script_counts

Span = tuple[int, int]

_WORD = regex.compile(r"[\p{L}\p{M}][\p{L}\p{M}\u200c\u200d]*")
# Accents and modifier letters are of no one script, and a lone Greek letter is a symbol, as in µg.
_OF_NO_SCRIPT = regex.compile(r"[\p{Common}\p{Inherited}]|(?<!\p{Greek})\p{Greek}(?!\p{Greek})")
_LONGEST_WORD_GAP = 3  # characters between two marked words that are marked with them
_LEAST_CYCLES, _LEAST_LOOPING_WORDS, _LONGEST_CYCLE = 3, 12, 40  # the last is in words


@dataclass(frozen=True, slots=True)
class Highlights:
    wrong_script: tuple[Span, ...] = ()  # runs of whole words, so that no letter loses its shape
    scripts: tuple[str, ...] = ()  # of those words, commonest first
    words: int = 0  # how many they are
    loop: Span | None = None  # the words with which it begins to repeat itself


def highlights(answer: Answer) -> Highlights:
    """Find the faults in an output's answer, as places in the whole output."""
    said = answer_of(answer.output)
    if (start := answer.output.rfind(said)) < 0:  # its reasoning is in the midst of its answer
        return Highlights()
    found, loop = _wrong_words(replace(answer, output=said)), _loop_start(said)
    return replace(
        found,
        wrong_script=tuple((start + low, start + high) for low, high in found.wrong_script),
        loop=loop and (start + loop[0], start + loop[1]),
    )


def _called_for(answer: Answer) -> set[str]:
    """Give the scripts of the prompt's language and of any that it names."""
    prompt = folded(answer.prompt or "")
    named = (code for code in language_codes() if folded(language_name(code)) in prompt)
    return {script for code in (answer.language or "", *named) for script in native_scripts(code)}


def _wrong_scripts(answer: Answer, prose: str) -> set[str]:
    asked = script_counts(rules.NOT_PROSE.sub(" ", answer.prompt or ""))
    written = script_counts(prose)
    foreign = set(rules.foreign_scripts(asked, written))
    if rules.wrong_script(answer):
        is_mostly_latin = 2 * written[LATIN] > written.total()
        is_latin_instead = is_mostly_latin and rules.expected_scripts(asked) != {LATIN}
        return foreign | {LATIN} if is_latin_instead else foreign
    # The rules let a few stray words pass, and a reader still wants to see them.
    if not (asked and foreign) or rules.may_switch_script(answer):
        return set()
    return foreign - _called_for(answer)


def _wrong_words(answer: Answer) -> Highlights:
    prose = rules.NOT_PROSE.sub(lambda match: "\0" * len(match[0]), answer.output)
    if not (wrong := _wrong_scripts(answer, prose)):
        return Highlights()
    spans: list[Span] = []
    letters: Counter[str] = Counter()
    words, last_end = 0, None
    for word in _WORD.finditer(prose):
        own = script_counts(_OF_NO_SCRIPT.sub("", word[0]))
        if wrong.isdisjoint(own):
            last_end = None
            continue
        letters.update({_named(one, word[0]): n for one, n in own.items() if one in wrong})
        is_next = last_end is not None and word.start() - last_end <= _LONGEST_WORD_GAP
        spans.append((spans.pop()[0] if is_next else word.start(), word.end()))
        words, last_end = words + 1, word.end()
    return Highlights(tuple(spans), tuple(sorted(letters, key=lambda s: (-letters[s], s))), words)


def _named(script: str, word: str) -> str:
    """Name a script that vbench does not count by itself, such as Cyrillic, as Unicode does."""
    if script != OTHER:
        return script
    letters = (one for one in _OF_NO_SCRIPT.sub("", word) if OTHER in script_counts(one))
    first = re.split("[ -]", unicodedata.name(next(letters, " "), "UNKNOWN"))[0]
    return "Chinese" if first == "CJK" else first.capitalize()


def _loop_start(output: str) -> Span | None:
    starts = []
    if stuck := rules.stuck_letters(output):
        word = next(one for one in _WORD.finditer(output) if one.end() > stuck.start())
        starts.append((word.start(), min(word.end(), stuck.start() + 3 * len(stuck[1]))))
    tokens = re.finditer(r"\S+", output)
    words = [(word, token.span()) for token in tokens for word in folded(token[0]).split()]
    plain = [word for word, _ in words]
    repeats = rules.looping_runs(plain)
    if (first := _densest_stretch(repeats) if repeats else _closing_loop(plain)) is not None:
        starts.append((words[first][1][0], words[first + rules.RUN_WORDS - 1][1][1]))
    return min(starts, default=None)


def _closing_loop(words: list[str]) -> int | None:
    """Find the first repeat of a loop that ends the text. The rules pass one that comes late."""
    end = len(words) - 1  # the last word may be cut off
    for cycle in range(1, min(_LONGEST_CYCLE, end // _LEAST_CYCLES) + 1):
        first = end
        while first > cycle and words[first - 1] == words[first - 1 - cycle]:
            first -= 1
        is_long = end - first + cycle >= max(_LEAST_CYCLES * cycle, _LEAST_LOOPING_WORDS)
        if is_long and _WORD.search("".join(words[first : first + cycle])):
            return first
    return None


def _densest_stretch(repeats: list[bool]) -> int:
    """Find where repeats begin to outnumber new text by most. An earlier echo is not the loop."""
    best, start, lowest = (0, 0), 0, 0
    for end, lead in enumerate(accumulate(2 if repeat else -1 for repeat in repeats), 1):
        if lead <= lowest:
            start, lowest = end, lead
        elif lead - lowest > best[0]:
            best = lead - lowest, start
    return best[1]
