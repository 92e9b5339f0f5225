"""Who a table's row is from, and whether they agreed to take part."""

import re
import unicodedata

import regex

from vbench.domain.records import Person
from vbench.formats.cells import Cells
from vbench.formats.columns import Layout
from vbench.text.names import folded, squashed

_YES = regex.compile(
    r"\b(?:yes|y|yeah|true|1|ok|okay|sure|agreed?|consents?|accept(?:ed)?|confirm|understand|willing|ha+n?|ji|jee)\b"
    r"|✓|✔|✅|हाँ|हां|होय|सहमत|হ্যাঁ|সম্মত|ਹਾਂ|હા|ହଁ|ஆம்|అవును|ಹೌದು|അതെ|ہاں|جی|متفق"
)
_NO = regex.compile(
    r"^(?:no|n|false|0)\b|\b(?:not|never|disagree|decline[ds]?|refuse|withdraw|dont|nahin?|nhi)\b|n['’]t\b"
    r"|नहीं|नाही|असहमत|না\b|নই|ਨਹੀਂ|ના\b|નથી|ନାହିଁ|இல்லை|లేదు|కాదు|ಇಲ್ಲ|ഇല്ല|അല്ല|نہیں"
)
_AGE_BANDS = ((18, "under 18"), (25, "18-24"), (35, "25-34"), (45, "35-44"), (55, "45-54"))


def agrees(answer: str | None) -> bool:
    """Only a clear yes is consent: a blank or a "maybe" is not."""
    text = folded(answer or "").strip()
    if regex.match(r"(?:yes|i agree|i consent)\b", text):  # "Yes, if my name is not used"
        return not regex.search(r"\b(?:not|n['’]t) (?:agree|consent)|^yes\W+no\b", text)
    return bool(_YES.search(text)) and not _NO.search(text)


def age_band(age: str) -> str | None:
    """An exact age helps to identify a person, so only its band is kept."""
    text = "".join(str(unicodedata.digit(char)) if char.isdecimal() else char for char in age)
    numbers = re.findall(r"\d+(?:\.\d+)?", text)
    if not numbers:
        return text if re.fullmatch(r"(?!nan$|inf$)[^\W\d][\w ]*", text, re.I) else None  # "Senior"
    if (
        len(numbers) == 2
        and re.search(r"\d ?(?:[-–—]|to) ?\d\d?(?!\d)", text)
        and len(numbers[0]) <= 2
    ):
        return "-".join(numbers)
    if len(numbers) > 1 or float(numbers[0]) > 120:
        return None  # a date of birth
    if re.search(r"[+<>]|under|below|above|over|older|less|more|up ?to", text, re.I):
        return text
    return next((band for limit, band in _AGE_BANDS if float(numbers[0]) < limit), "55+")


def identity(text: str) -> str:
    """One spelling for an e-mail address, a phone number, or any other way to name a person."""
    plain = folded(text).strip()
    digits = "".join(str(unicodedata.digit(char)) for char in plain if char.isdecimal())
    if len(digits) >= 10 and not regex.search(r"\p{L}", plain):
        return f"phone:{digits[-10:]}"
    return f"email:{plain}" if "@" in plain else f"name:{squashed(plain) or plain}"


def person_of(cells: Cells, layout: Layout) -> Person | None:
    """`cells` are by heading."""

    def given(role: str) -> list[str]:
        return [value for heading in layout.headings(role) if (value := cells.name(heading))]

    code = next((value for value in given("participant") if value.casefold() != "unknown"), None)
    contacts = [identity(value) for value in (*given("email"), *given("phone"))]
    ids = [contact for contact in contacts if not contact.startswith("name:")]  # not "none"
    name = " ".join(given("name")) or None
    if code:
        # Not squashed: P-1 and P1 may be two people.
        ids = [f"code:{folded(code)}", *(c for c in [identity(code)] if not c.startswith("name:"))]
    elif name and not ids:
        # Two people can share a name; they seldom share a state and an age as well.
        ids = ["/".join([identity(name), *map(squashed, given("state") + given("age_band"))])]
    if not ids:
        return None
    return Person(
        ids=tuple(ids),
        aliases=(*contacts, *([identity(name)] if name else ())),
        name=name or code,
        code=code,
    )
