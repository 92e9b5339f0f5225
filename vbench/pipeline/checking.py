"""Checking generations against their prompts' fixed answers. No model is called."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from vbench.checks import answers
from vbench.domain.errors import VbenchError, listing
from vbench.domain.records import Prompt
from vbench.domain.study import StudyRecord
from vbench.domain.vocabulary import CHECK_RESULTS
from vbench.store import studies
from vbench.store.database import Connection, Store
from vbench.store.results import checks, frames
from vbench.text.locales import using_locale
from vbench.text.personal import PLACEHOLDER, scrub
from vbench.text.user_folder import LOCALES


def check_missing(
    connection: Connection, prompt_ids: Collection[int], unscrubbed: Mapping[int, str] | None = None
) -> int:
    """Check and count what is unchecked. `unscrubbed` has outputs as imported, by their id."""
    rows = checks.unchecked(connection, prompt_ids, answers.VERSION)
    results = list(_results(rows, unscrubbed or {}))
    checks.add_results(connection, answers.VERSION, results)
    return len(results)


def _results(rows: Iterable[Any], unscrubbed: Mapping[int, str]) -> Iterator[tuple[int, str, str]]:
    for row in rows:
        if row.was_checked and PLACEHOLDER.search(row.output):
            continue  # the older result is from the whole text
        key = answers.Key(row.text, row.answer, row.rivals, row.pattern, row.language)
        output = unscrubbed.get(row.id, row.output)
        found = answers.check(key, output, cut_off=row.finish_reason == "length")
        # A reason quotes the output, and may quote what was scrubbed from it.
        reason = "Checked before it was scrubbed." if row.id in unscrubbed else found.reason
        yield row.id, found.result, reason


def _check_again(connection: Connection, prompt_ids: Collection[int]) -> int:
    """Store and count the results that differ now. A user's locale changes without a version."""
    results = list(_results(checks.unchecked(connection, prompt_ids, answers.VERSION + 1), {}))
    stored = frames.check_details(connection, [at for at, _, _ in results])
    before = set(stored.loc[~stored["by_person"], ["generation_id", "result"]].itertuples(False))
    changed = [one for one in results if one[:2] not in before]
    checks.add_results(connection, answers.VERSION, changed)
    return len(changed)


def key_warnings(prompts: Iterable[Prompt]) -> list[str]:
    unsound = [
        str(one.key)
        for one in prompts
        if (one.answer or one.pattern)
        and answers.key_problem(
            answers.Key(one.text, one.answer, one.rivals, one.pattern, one.language)
        )
    ]
    advice = "These items cannot tell right from wrong; `vbench check` says why"
    return [f"{advice}: {listing(unsound, 6)}."] if unsound else []


def check_study(store: Store, study: StudyRecord) -> int:
    """Bring all results up to these checks and the locale's words. Returns how many were made."""
    with using_locale(study.settings.locale), store.writing() as connection:
        keyed = [prompt.id for prompt in checks.keyed_prompts(connection, study.id)]
        count = check_missing(connection, keyed)
        if study.settings.locale not in LOCALES.shipped:
            count += _check_again(connection, keyed)
        if count:
            studies.note_additions(connection, study.id)
    return count


def overrule(
    store: Store, study: StudyRecord, generation_id: int, result: str, why: str = ""
) -> None:
    """Store a person's result, which counts above the code's. The code's stays beside it."""
    if result not in CHECK_RESULTS:
        raise VbenchError(
            "That is not a result that a check can have", f"Use one of: {listing(CHECK_RESULTS)}."
        )
    with using_locale(study.settings.locale), store.writing() as connection:
        note = str(scrub(why.strip()).text) or None
        checks.add_results(connection, None, [(generation_id, result, note)])
        studies.note_additions(connection, study.id)
