"""Handing a rater a sheet, and taking it back."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from vbench.domain.errors import InputError, VbenchError
from vbench.domain.study import StudyRecord, StudySettings
from vbench.formats.table.rating_sheet_writer import SheetItem, write_sheet
from vbench.formats.table.rating_sheets import SheetRating, read_sheet
from vbench.pipeline.rating import recording
from vbench.pipeline.rating.queue import cards
from vbench.pipeline.rating.turns import TurnTable, move
from vbench.pipeline.rating.voting import Ballot
from vbench.store.database import Store
from vbench.store.rating.raters import Item, Rater
from vbench.text.anchors import title
from vbench.text.decoding import shown
from vbench.text.labels import counted


def hand_out(
    store: Store, study: StudyRecord, rater: Rater, count: int | None
) -> tuple[bytes, int]:
    """Make a sheet and count its items, which are kept for this rater until it comes back."""
    if rater.token_hash is None:
        raise VbenchError(f"{rater.name} is revoked", "Add them again first.")
    with store.writing() as connection:
        table = TurnTable(connection, study.id)
        room = None if count is None else max(0, count - table.count(rater, "sheet"))
        for item_id, criteria in list(table.open_to(rater).items())[:room]:
            table.hand_out(rater, item_id, criteria, "sheet")
        table = TurnTable(connection, study.id)
        items = [
            SheetItem(one.code, one.prompt, one.output, one.context, tuple(one.scores), one.sides)
            for one in cards(connection, table, table.of(rater, "sheet"))
        ]
        if not items:
            raise VbenchError(
                f"There is nothing for {rater.name} to rate",
                "Draw a sample, or check the languages that they read.",
            )
        continuous = recording.continuous_criteria(connection, table.study)
        return write_sheet(items, table.study.settings, continuous), len(items)


def take_back(store: Store, study: StudyRecord, files: Mapping[str, bytes]) -> str:
    """Store the ratings and votes on filled-in sheets, all or none, and say what was stored."""
    settings = study.settings
    marks = [mark for name, data in files.items() for mark in read_sheet(data, name, settings)]
    counts: Counter[str] = Counter()
    scored: dict[str, dict[str, float]] = {}  # by code, over all the sheets
    voted: dict[str, str] = {}
    unknown, outdated = [], []
    with store.writing() as connection:
        table = TurnTable(connection, study.id)
        continuous = recording.continuous_criteria(connection, table.study)
        turns = {turn.code: turn for turn in table.turns}
        people = {rater.id: rater for rater in table.raters}
        for mark in marks:
            turn = turns.get(mark.code)
            if turn is None:
                unknown.append(mark)
            elif not (mark.scores or mark.vote):
                counts["empty"] += 1
                if turn.state == "sheet" and mark.code not in scored and mark.code not in voted:
                    move(connection, turn, "returned")
            elif turn.battle_item_id or mark.vote:
                winner, ballot = _checked_vote(mark, turn, voted), Ballot(connection, table, turn)
                note, earlier = recording.safe_note(mark.note, settings.locale), ballot.standing()
                is_asked_again = turn.state == "sheet" and not earlier
                if not is_asked_again and ballot.is_outdated(winner, note):
                    outdated.append(mark)
                elif ballot.cast(winner, note):
                    counts["votes"] += 1
                    counts["changed"] += earlier is not None
                else:
                    counts["stored"] += 1
            else:
                item, rater = table.item_of(turn), people[turn.rater_id]
                scores = scored.setdefault(mark.code, {})
                _add_checked(scores, mark, item, settings, continuous)
                note = recording.safe_note(mark.note, settings.locale)
                ratings = recording.ratings_of(rater, item, scores, mark.failure_mode, note)
                before = {name for name in scores if rater.name in table.rated_by(item, name)}
                # An item that was undone and then put on a sheet may well get the same score.
                is_asked_again = turn.state == "sheet" and not before
                if not is_asked_again and recording.is_outdated(connection, item, ratings):
                    outdated.append(mark)
                elif new := recording.record(connection, table, turn, ratings):
                    counts["new"] += 1
                    counts["scores"] += len(new)
                    counts["changed"] += any(rating.criterion in before for rating in new)
                    counts["partial"] += not table.scores(turn).keys() <= scores.keys()
                else:
                    counts["stored"] += 1
        if unknown and len(unknown) == len(marks):
            raise InputError(
                unknown[0].origin,
                f"the item code {shown(unknown[0].code)} is not from this study",
                "Import the sheet into the study that it was made for.",
            )
    return _summary(counts, outdated, unknown, has_scores=bool(scored), has_votes=bool(voted))


def _checked_vote(mark: SheetRating, turn: Any, voted: dict[str, str]) -> str:
    """Give a battle's winner on one sheet, and add it to those on the others."""
    fix = "Clear the cell, or put the row's own code back."
    for cell in mark.scores.values() if turn.battle_item_id else ():
        raise cell.error("this item is a battle, which takes no score", fix)
    assert mark.vote is not None
    if not turn.battle_item_id:
        raise mark.vote.error("this item has one output, and takes no vote", fix)
    if voted.setdefault(mark.code, mark.vote.winner) != mark.vote.winner:
        raise mark.vote.error("its battle has two different votes", "Import the newer sheet alone.")
    return mark.vote.winner


def _add_checked(
    scores: dict[str, float],
    mark: SheetRating,
    item: Item,
    settings: StudySettings,
    continuous: Collection[str],
) -> None:
    """Add an item's scores on one sheet to those that it has on the others."""
    for name, cell in mark.scores.items():
        if name not in item.probabilities:
            raise cell.error(f"this item was not drawn for {title(name)}", "Clear the cell.")
        try:
            recording.check_score(settings.all_criteria[name], cell.score, continuous)
        except VbenchError as error:
            raise cell.error(error.cause, error.fix) from error
        if scores.setdefault(name, cell.score) != cell.score:
            raise cell.error("its item has two different scores", "Import the newer sheet alone.")


def _summary(
    counts: Counter[str],
    outdated: list[SheetRating],
    unknown: list[SheetRating],
    *,
    has_scores: bool,
    has_votes: bool,
) -> str:
    scores = f", with {counts['scores']:,} scores" if counts["scores"] > counts["new"] else ""
    added = [counted(counts["new"], "rating") + scores] if has_scores or not has_votes else []
    added += [counted(counts["votes"], "vote")] if has_votes else []
    told = [f"Added {' and '.join(added)}."]
    labels = {
        "changed": "Of those, corrections of an earlier rating",
        "partial": "Scored in part, with the rest still to be rated",
        "stored": "Already stored",
        "empty": "Left empty, and open to others again",
    }
    told += [f"{label}: {counts[kind]:,}." for kind, label in labels.items() if counts[kind]]
    if outdated:
        told.append(
            f"Not read, since the rater later changed or undid them: {len(outdated):,} "
            f"(first: {outdated[0].origin}). To go back to such a score, give its row a new note."
        )
    if unknown:
        told.append(
            f"Not read, since their code was changed or their prompt withdrawn: {len(unknown):,} "
            f"(first: {unknown[0].origin})."
        )
    return " ".join(told)
