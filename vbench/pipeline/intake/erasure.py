"""Withdrawing a participant, and redacting what the scrubber missed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import LONGEST_NAME, schema_name
from vbench.domain.study import StudyRecord
from vbench.pipeline.intake.exclusions import Exclusions
from vbench.pipeline.intake.keyring import Keyring
from vbench.pipeline.intake.redactions import redactor
from vbench.pipeline.intake.regrouping import note_removed, relabel
from vbench.pipeline.intake.roster import WITHDRAWN, Roster
from vbench.pipeline.settings import OUT_OF_REACH
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.privacy import conversations, erasing, mode_names, people
from vbench.store.privacy.erasing import Change, ChangedRows
from vbench.store.privacy.export_folders import files_left
from vbench.store.results import frames, generations
from vbench.store.transfer.import_buffer import ImportBuffer
from vbench.text.labels import counted
from vbench.text.locales import using_locale


@dataclass(frozen=True, slots=True)
class Participant:
    pseudonym: str
    prompts: int


def _roster(store: Store, connection: Connection, study: StudyRecord) -> Roster:
    return Roster(Keyring(store, connection, study), connection, study.id)


def _look_up(
    connection: Connection, study: StudyRecord, roster: Roster, typed: str
) -> tuple[list[Participant], bool]:
    """Find those in the study whom the text names, and say whether any other has left it."""
    prompts = frames.prompts(connection, study.id)["participant"].value_counts()
    notes = people.voice_notes(connection, study.id)
    present = {*prompts.index, *(note.participant for note in notes)}
    own = roster.participant(typed.strip())
    with using_locale(study.settings.locale, required=False):  # for its phone numbers
        found = {own} if own in present or roster.reason_out(own) else roster.look_up(typed)
    staying = sorted(who for who in found if who in present or not roster.reason_out(who))
    has_left = len(found) > len(staying)
    return [Participant(who, int(prompts.get(who, 0))) for who in staying], has_left


def find_participant(store: Store, study_name: str, typed: str) -> Participant:
    """Find someone by pseudonym, or by the name, address, number or id that they came with."""
    with store.reading() as connection:
        study = studies.get_study(connection, study_name)
        found, has_left = _look_up(connection, study, _roster(store, connection, study), typed)
        elsewhere = [] if found else _other_studies(store, connection, study, [typed], set())
    # These messages do not repeat what was typed, since they may be logged.
    if has_left and not found:
        store.purge()  # in case a reader kept the last one from finishing
        rest = ["This study holds nothing of theirs.", *elsewhere, *files_left(store, study.name)]
        raise VbenchError("That participant has withdrawn already", " ".join(rest))
    if not found:
        fix = "Give their pseudonym, or their name, e-mail address or number as the file had it."
        cause = f"The study {quoted(study.name)} has no such participant"
        raise VbenchError(cause, " ".join([fix, *elsewhere]))
    if len(found) > 1:
        raise VbenchError(
            f"That fits {len(found)} participants ({listing(one.pseudonym for one in found)})",
            "Give the pseudonym, e-mail address or phone number.",
        )
    return found[0]


def withdraw(store: Store, study_name: str, pseudonym: str, typed: str | None = None) -> str:
    """Erase a participant for good, and say what went and what could not be reached.

    `typed` is how the user named them, by which they are also looked for in other studies.
    """
    with store.erasing() as connection:
        study = studies.get_study(connection, study_name)
        keyring = Keyring(store, connection, study)
        roster = Roster(keyring, connection, study.id)
        roster.keep_out(roster.identities(roster.participant(pseudonym)), WITHDRAWN)
        buffer = ImportBuffer(connection, study.id, with_results=False)
        exclusions = Exclusions(keyring, connection, study.id, roster)
        erased = exclusions.erase(buffer)
        studies.update_study(connection, study.id)
        texts = {slot.record.text for slot in erased if slot.record.text}
        elsewhere = _other_studies(store, connection, study, [pseudonym, typed or pseudonym], texts)
        worded = mode_names.machine_worded(connection, study.id)
    if worded:
        elsewhere.append(
            "A machine worded these failure modes from the study's text, so check their names and "
            f"descriptions for this person's words: {listing(map(quoted, worded))}."
        )
    done = (
        f"Withdrew {pseudonym} from the study {quoted(study.name)}: erased "
        f"{counted(len(erased), 'prompt')} and all that came from them."
    )
    if exclusions.quoting:
        done += f" Their turns were taken out of {counted(exclusions.quoting, 'other prompt')}."
    done += _deleted_with_names(exclusions.stale)
    return " ".join([done, *elsewhere, *files_left(store, study.name), OUT_OF_REACH])


def _deleted_with_names(deleted: Mapping[str, int]) -> str:
    what = " and ".join(counted(count, noun) for noun, count in deleted.items())
    return f" Removed {what} that filtered by a tag or a theme that is gone." if what else ""


def _other_studies(
    store: Store, connection: Connection, study: StudyRecord, names: list[str], texts: set[str]
) -> list[str]:
    """Name the store's other studies that have this person, or prompts with their words."""
    sentences = []
    for other in (one for one in studies.all_studies(connection) if one.id != study.id):
        found = people.with_texts(connection, other.id, texts)
        with suppress(VbenchError):  # its pseudonyms may be from another key
            roster = _roster(store, connection, other)
            for name in dict.fromkeys(names):
                found |= {one.pseudonym for one in _look_up(connection, other, roster, name)[0]}
        if found:
            who = listing(sorted(filter(None, found))) or "no participant"
            sentences.append(
                f"The study {quoted(other.name)} still has this person, or prompts with the same "
                f"words, under {who}. Withdraw or redact there too."
            )
    return sentences


def _checked(phrase: str) -> str:
    if len(phrase.strip()) < 2:
        raise VbenchError("There is too little to redact", "Give at least two characters.")
    return phrase.strip()


def places(altered: Mapping[str, int]) -> str:
    """Put counts of rows by table into words."""
    nouns = erasing.row_nouns()
    named = [counted(altered[table], nouns[table]) for table in nouns if table in altered]
    # The other tables hold working copies, such as a note that a rater is still typing.
    return listing(named) or (counted(sum(altered.values()), "stored text") if altered else "")


def _modes_named_with(connection: Connection, study_id: int, phrase: str) -> dict[str, str]:
    """Give each failure mode whose name has the phrase, with a name that lacks it."""
    if not (words := schema_name(phrase)):
        return {}
    change, modes = redactor(words), mode_names.own_modes(connection, study_id)
    return {
        one.name: schema_name(new)[:LONGEST_NAME].rstrip("_")
        for one in modes
        if (new := change(one.name)) != one.name
    }


def _rewrite(
    connection: Connection, study_id: int, prompt_key: str | None, phrase: str, *, dry_run: bool
) -> ChangedRows:
    change = redactor(phrase)
    if prompt_key is not None:
        ids = list(conversations.with_later_turns(connection, study_id, prompt_key).values())
        altered = erasing.rewrite_texts(connection, ids, change, dry_run=dry_run)
        # A saved view belongs to no prompt, and may search for the words of any.
        return altered | erasing.rewrite_saved_views(connection, study_id, change, dry_run=dry_run)
    ids = erasing.prompt_ids(connection, study_id)
    altered = erasing.rewrite_texts(connection, ids, change, dry_run=dry_run)
    altered |= erasing.rewrite_study_texts(connection, study_id, change, dry_run=dry_run)
    for old, new in _modes_named_with(connection, study_id, phrase).items():
        if not mode_names.is_fixed(connection, study_id, old):
            altered["study"] = [study_id]
            if not dry_run:
                mode_names.rename(connection, study_id, old, new)
    return altered


def _in_words(altered: ChangedRows) -> str:
    return places({table: len(rows) for table, rows in altered.items()})


def redaction_reach(store: Store, study_name: str, phrase: str, prompt_key: str | None) -> str:
    """Say where `redact` would find the phrase. The answer is empty if that is nowhere."""
    with store.reading() as connection:
        study = studies.get_study(connection, study_name)
        return _in_words(_rewrite(connection, study.id, prompt_key, _checked(phrase), dry_run=True))


def redact(store: Store, study_name: str, phrase: str, prompt_key: str | None = None) -> str:
    """Erase a phrase from one prompt, or all, and from everything that came from them."""
    phrase = _checked(phrase)
    change = redactor(phrase)
    altered: ChangedRows = {}
    with store.erasing(lambda: bool(altered)) as connection:
        study = studies.get_study(connection, study_name)
        if altered := _rewrite(connection, study.id, prompt_key, phrase, dry_run=False):
            digest = Keyring(store, connection, study).digest(phrase.casefold())
            scope = prompt_key and conversations.with_later_turns(connection, study.id, prompt_key)
            for key in scope or [None]:
                people.add_redaction(connection, study.id, key, len(phrase), digest)
            relabel(connection, study, altered, lambda one: note_removed(one, ["redacted"]))
            stale = erasing.erase_stale_names(connection, study.id, change)
    with store.reading() as connection:
        holders = _modes_holding(connection, study.id, phrase)
        if not altered and holders and prompt_key is None:
            fix = "Stored results or judge instructions use that name, and those never change."
            raise VbenchError(f"Those words are only in {listing(holders)}", fix)
        if not altered:
            fix = "Give whole words, spelt as in the text."
            raise VbenchError("Those words were not found", fix)
        holders += _still_holding(connection, study, change)
    elsewhere = [f"The words are still in {listing(holders)}."] if holders else []
    done = f"Redacted in {_in_words(altered)}.{_deleted_with_names(stale)}"
    return " ".join([done, *elsewhere, *files_left(store, study.name), OUT_OF_REACH])


def _modes_holding(connection: Connection, study_id: int, phrase: str) -> list[str]:
    """Name the failure modes that have the phrase."""
    named, change = _modes_named_with(connection, study_id, phrase), redactor(phrase)
    return [
        f"the failure mode {quoted(one.name)}"
        for one in mode_names.own_modes(connection, study_id)
        if one.name in named or change(one.description) != one.description
    ]


def _still_holding(connection: Connection, study: StudyRecord, change: Change) -> list[str]:
    """Name the frozen texts, pins and other studies with prompts that `change` would alter."""
    holders = erasing.frozen_texts_with(connection, study.id, change)
    if pins := erasing.pins_with(connection, study.id, change):
        holders.append(f"the filters of {counted(pins, 'pin')}")
    for other in (one for one in studies.all_studies(connection) if one.id != study.id):
        texts = generations.prompt_texts(connection, erasing.prompt_ids(connection, other.id))
        if any(change(text) != text for text in texts.values()):
            holders.append(f"the study {quoted(other.name)}")
    return holders
