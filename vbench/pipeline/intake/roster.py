"""Pseudonyms: one for each person, however many files and names they come under."""

import re
from collections import defaultdict

from vbench.domain.records import Person
from vbench.formats.respondents import identity
from vbench.pipeline.intake.keyring import Keyring
from vbench.store import people
from vbench.store.database import Connection
from vbench.text.names import folded

_PSEUDONYM = re.compile(r"P-[a-p]{10}")
# Letters alone, so that no pseudonym can look like a number to scrub.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def as_letters(digest: str) -> str:
    return digest[:10].translate(_AS_LETTERS)


class Roster:
    def __init__(self, keyring: Keyring, connection: Connection, study_id: int) -> None:
        self._keyring = keyring
        self._connection = connection
        self._study_id = study_id
        self._known: dict[str, set[str]] = defaultdict(set)
        for digest, pseudonym in people.aliases(connection, study_id):
            self._known[digest].add(pseudonym)
        self._new: list[tuple[str, str]] = []
        self._given: dict[Person, str] = {}
        self.withdrawn = people.withdrawn(connection, study_id, "participant")
        self._refusals = people.withdrawn(connection, study_id, "refusal")

    def _under(self, name: str) -> set[str]:
        return self._known.get(self._keyring.digest(name), set())

    def recognise(self, person: Person) -> str | None:
        """A chat's sender is taken for a form's participant if just one has that name or number."""
        if person.code and _PSEUDONYM.fullmatch(person.code):
            return person.code  # from an export
        by_id = [self._under(f"id {one}") for one in person.ids]
        by_alias = [self._under(f"alias {one}") for one in person.aliases if person.may_be_known]
        return next((min(found) for found in (*by_id, *by_alias) if len(found) == 1), None)

    def pseudonym(self, person: Person) -> str:
        if person not in self._given:
            pseudonym = (
                self.recognise(person) or f"P-{as_letters(self._keyring.digest(person.ids[0]))}"
            )
            names = [f"id {one}" for one in person.ids] + [f"alias {one}" for one in person.aliases]
            for name in names if pseudonym != person.code else ():
                if pseudonym not in self._under(name):
                    digest = self._keyring.digest(name)
                    self._known[digest].add(pseudonym)
                    self._new.append((digest, pseudonym))
            self._given[person] = pseudonym
        return self._given[person]

    def note_refusals(self, declined: list[Person]) -> None:
        """So that their chats are left out of later imports too."""
        digests = {
            self._keyring.digest(f"refusal {one}") for person in declined for one in person.aliases
        }
        people.add_withdrawn(
            self._connection, self._study_id, "refusal", sorted(digests - self._refusals)
        )
        self._refusals |= digests

    def has_refused(self, person: Person) -> bool:
        """Whether a chat's sender refused on a form, and has not agreed on one since."""
        if not person.may_be_known or not self._refusals or self.recognise(person):
            return False
        return any(
            self._keyring.digest(f"refusal {one}") in self._refusals for one in person.aliases
        )

    def look_up(self, typed: str) -> set[str]:
        """Everyone with this name, e-mail address, phone number or participant id."""
        who = identity(typed)
        names = (f"id code:{folded(typed.strip())}", f"id {who}", f"alias {who}")
        return (
            {pseudonym for name in names for pseudonym in self._under(name)}
            if self._known
            else set()
        )

    def save(self) -> None:
        people.add_aliases(self._connection, self._study_id, self._new)
        self._new = []
