"""The words of a judge's or a rater's comment that may say what went wrong, in any script."""

from functools import lru_cache

import regex

from vbench.domain.vocabulary import PLACEHOLDER_PATTERN
from vbench.text.languages import language_codes, language_name
from vbench.text.locale_words import per_locale
from vbench.text.names import folded
from vbench.text.scripts import SCRIPT_NAMES

A_LANGUAGE = "[language]"  # stands for the name of any language or script
NOT = "not "
_STEM = 6  # characters; a stemmer for each language would be better, and there is none
_LONGEST = 4000  # characters of a comment that are read
# Python's own \w would split an Indic word at each vowel sign. Chinese and Japanese have no spaces,
# so a word is taken to be up to four characters of one script, and Hiragana to be grammar.
_TOKEN = regex.compile(
    r"\p{Han}{1,4}|[\p{Katakana}ー]+|[.,;:!?()\n।॥۔؟،。、]"
    r"|[[\p{L}\p{M}\u200c\u200d]--[\p{Han}\p{Hiragana}\p{Katakana}]]+(?:['-]\p{Latin}+)*",
    regex.V1,
)
# What a comment quotes is the output's words, and not its own.
_QUOTED = regex.compile(
    r"```.*?```|`[^`\n]*`|\"[^\"\n]{1,300}\"|“[^”\n]{1,300}”|「[^」\n]{1,300}」"
    r"|(?<![\p{L}\p{M}])'[^\n]{1,300}?'(?![\p{L}\p{M}])|https?://\S+|" + PLACEHOLDER_PATTERN,
    regex.S,
)


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A negation covers the rest of its clause. A comma does not end that, since lists have commas.
_NEGATIONS = _set_of("no not never neither nor without cannot none nothing")
_CLAUSE_ENDS = frozenset(".;:!?()\n।॥۔؟。") | _set_of(
    """but however instead although though yet while whereas because since which therefore hence so
    making it they rather"""
)
_FUNCTION_WORDS = _set_of(
    """a about above additionally after again against all also am an and another any are as at be
    been before being below between both by can could did do does doing due during each either etc
    even for from further furthermore had has have having he her here him his how i if in into is
    it's its itself just lastly may me might moreover more most much must my of on once one only or
    other others our out over overall own per quite she should some such than that the their them
    then there these this those through thus to too under until up upon us very was we were what
    when where whether who whom whose why will with within would you your
    according answer's assistant assistant's model model's user user's response responses
    response's output outputs reply score scores scored rating metric criterion criteria seems seem
    appears contain contains like"""
)


@per_locale()
def _language_names() -> frozenset[str]:
    names = (*map(language_name, language_codes()), *SCRIPT_NAMES[:-1], "Roman", "Oriya")
    return frozenset(map(folded, names))


@lru_cache(100_000)
def _stem(word: str) -> str:
    if word.isascii():
        word = regex.sub(r"(?<=\w{3})(?:ing|ed|es|ly|(?<!s)s|e)$", "", word)
    return word[:_STEM]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(folded(text).replace("’", "'"))


def stems(text: str) -> set[str]:
    return set(map(_stem, set(_tokens(text[:_LONGEST]))))


def is_english(comment: str) -> bool:
    """Tell English sentences by their small words. A note of a word or two is never English."""
    words = folded(comment[:_LONGEST]).split()
    return 4 * sum(word in _FUNCTION_WORDS for word in words) >= max(len(words), 8)


def terms(comment: str) -> list[tuple[str, str]]:
    """List a comment's words and pairs of words, each as its stem and as it was written.

    A word that an English negation covers is another term than the plain word, so that "no
    hallucination" does not count as "hallucination". In other languages only pairs show that.
    """
    found = []
    names, denial, before = _language_names(), "", None
    for word in _tokens(_QUOTED.sub(" , ", comment[:_LONGEST])):
        if word in _NEGATIONS or word.endswith("n't"):
            denial, before = NOT, None
        elif word in _CLAUSE_ENDS:
            denial, before = "", None
        elif word in _FUNCTION_WORDS or len(word) < 2:
            before = None
        else:
            stem, word = (A_LANGUAGE, A_LANGUAGE) if word in names else (_stem(word), word)
            found.append((denial + stem, denial + word))
            if before:
                found.append((f"{denial}{before[0]} {stem}", f"{denial}{before[1]} {word}"))
            before = stem, word
    return found
