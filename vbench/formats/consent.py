"""Reading consent. Every doubt is settled against importing."""

import re

import regex

from vbench.text.names import folded

_YES = regex.compile(
    r"\b(?:yes|y|yeah|true|1|ok|okay|sure|agreed?|consents?|accept(?:ed)?|confirm|understand"
    r"|willing|ha+n?|ji|jee)\b"
    r"|✓|✔|✅|हाँ|हां|होय|^हो$|सहमत|হ্যাঁ|সম্মত|ਹਾਂ|હા|ହଁ|ஆம்|అవును|ಹೌದು|അതെ|ہاں|جی|متفق"
)
_NO = regex.compile(
    r"^(?:no|n|false|0)\b|\b(?:not|never|disagree|decline[ds]?|refuse|withdraw|dont|nahin?|nhi)\b"
    r"|n['’]t\b|नहीं|नाही|असहमत|না\b|নই|ਨਹੀਂ|ના\b|નથી|ନାହିଁ|இல்லை|లేదు|కాదు|ಇಲ್ಲ|ഇല്ല|അല്ല|نہیں"
)
_OPENS_WITH_YES = regex.compile(r"(?:yes|i agree|i consent|i have read|i understand)\b")
_RESERVED = regex.compile(
    r"\b(?:but|except|unless|nothing|lekin|magar)\b|^yes\W+(?:no|(?:only )?if)\b|लेकिन|لیکن"
    r"|(?:not|n['’]t) (?:agree|consent|want|wish)"
)
_ASKS = re.compile(
    r"consent|\bagree|permission|willing to|(?:may|can) we (?:use|share|publish)|take part"
    r"|participate|सहमत|भाग लेना|अनुमति|رضامند|اجازت|متفق",
    re.I,
)
_ASKS_THE_OPPOSITE = re.compile(r"(?:not|n['’]t) (?:consent|agree|want|wish)|opt[- ]?out", re.I)


def agrees(answer: str | None) -> bool:
    """Only a clear yes is consent: a blank, a "maybe" or a "yes, but" is not."""
    text = folded(answer or "").strip()
    if _RESERVED.search(text):
        return False
    # "I agree, and know that my name will not be used" holds a "not", and is a yes.
    return bool(_OPENS_WITH_YES.match(text) or (_YES.search(text) and not _NO.search(text)))


def opts_out(answer: str | None) -> bool:
    text = folded(answer or "").strip()
    return bool(text) and not regex.fullmatch(r"no|n|false|0", text)


def asks_the_opposite(heading: str) -> bool:
    """As in "Tick here if you do not consent", but not "Do you agree? If you do not agree, …"."""
    asks, opposite = _ASKS.search(heading), _ASKS_THE_OPPOSITE.search(heading)
    return bool(opposite and (not asks or opposite.start() <= asks.start()))


def consent_role(heading: str, answers: list[str]) -> str | None:
    """`consent`; `undecided` for a column that only the user can place; or None."""
    texts = [folded(answer) for answer in answers]
    # A prompt can hold a "not" or an "ok" too, so an answer must be short or open with its verdict.
    verdicts = [
        text
        for text in texts
        if _OPENS_WITH_YES.match(text)
        or regex.match(r"no\b|i (?:do not|don['’]t|disagree)", text)
        or (len(text.split()) <= 3 and (_YES.search(text) or _NO.search(text)))
    ]
    is_yes_or_no = 2 * len(verdicts) > len(texts)
    if asks_the_opposite(heading):
        return "undecided"
    if _ASKS.search(heading) and (
        is_yes_or_no or len(set(texts)) <= 2 or "consent" in heading.casefold()
    ):
        return "consent"
    return (
        "undecided"
        if is_yes_or_no and any(map(agrees, answers)) and not all(map(agrees, answers))
        else None
    )
