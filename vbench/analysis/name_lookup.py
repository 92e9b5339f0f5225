"""From the filters, split and judge that a user typed to a study's own."""

from collections.abc import Iterable
from decimal import Decimal

from vbench.analysis.data import StudyData
from vbench.analysis.data.annotations import STARRED
from vbench.domain.annotations import TAG
from vbench.domain.display import JUDGE, MODEL
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import schema_name
from vbench.domain.slices import MOST_FIELDS, fields_of
from vbench.domain.study import Filters, JudgeVersion
from vbench.domain.themes import THEME
from vbench.domain.vocabulary import BUILT_IN_FIELDS, CODE_JUDGES, as_number, canonical
from vbench.text.languages import language_code
from vbench.text.locales import locale_to_show, using_locale
from vbench.text.names import folded


def resolve_filters(data: StudyData, typed: Filters) -> Filters:
    """Filters in the study's own spelling: `TN` is Tamil Nadu, and `Kannada` is `kn`."""
    meant = {
        field: tuple(dict.fromkeys(m for value in values for m in _meant(data, field, value)))
        for field, values in typed.active().items()
    }
    return Filters.of(meant)


def resolve_split(data: StudyData, typed: str) -> str:
    """Check FIELD or FIELD,FIELD, and give it in the study's own spelling."""
    names = list(dict.fromkeys(map(schema_name, fields_of(typed))))
    for given in fields_of(typed):
        if schema_name(given) not in data.fields:
            raise VbenchError(
                f"Reports cannot be split by {quoted(given)}",
                _fields_to_use(data, schema_name(given)),
            )
    if len(names) > MOST_FIELDS:
        raise VbenchError(
            f"A report can be split by at most {MOST_FIELDS} fields",
            "Choose values of the others with --where FIELD=VALUE.",
        )
    return ",".join(names)


def _fields_to_use(data: StudyData, wanted: str) -> str:
    if wanted == THEME:
        return "It has no themes yet. Find some on the Failures page, or with `vbench themes find`."
    if wanted in (TAG, STARRED):
        return "No case has one yet. Add some on the Failures page, or with `vbench tags`."
    how = "" if data.own_fields else " Import a column of your own with --column HEADING=slice."
    return f"Use one of: {listing(data.fields, 60)}.{how}"


def real_name(data: StudyData, field: str, typed: str, known: Iterable[str]) -> str:
    """Give the known value that has this display name. A real name, or any other, stays."""
    known = list(known)
    shown = (one for one in known if data.display.name(field, one) == typed)
    return typed if typed in known else next(shown, typed)


def _meant(data: StudyData, field: str, value: str) -> list[str]:
    if field not in data.values:
        cause = f"The study {quoted(data.study.name)} has no field {quoted(field)}"
        raise VbenchError(cause, _fields_to_use(data, field))
    known = data.values[field]
    if data.fields[field].is_post_hoc:  # a slice such as `a + b` can be a filter too
        known = list(dict.fromkeys([*known, *data.fields[field].labels.categories]))
    of_models = data.by_model["model_name"] if field == MODEL else ()
    value = real_name(data, field, value, [*known, *of_models])
    if value in known:
        return [value]
    if field == "model":
        found = list(data.by_model.loc[data.by_model["model_name"] == value, "model"])
    elif field in ("state", "language", "primary_language"):
        spell = (
            locale_to_show(data.study.settings.locale).region if field == "state" else language_code
        )
        with using_locale(data.study.settings.locale, required=False):
            spelt = folded(spell(value))
        found = [candidate for candidate in known if folded(candidate) == spelt]
    else:
        found = [one for one in known if _compared(field, one) == _compared(field, value)]
    if not found:
        known = list(map(quoted, known)) if any("," in one for one in known) else known
        raise VbenchError(
            f"The study {quoted(data.study.name)} has no {field} {quoted(value)}",
            f"Use one of: {listing(known)}." if known else "It has no generations yet.",
        )
    return found


def _compared(field: str, value: str) -> str | Decimal:
    """Reduce a value to what must match: case does not matter, and 2.0 is 2."""
    if as_number(value) is not None:
        return Decimal(value.strip())  # which, unlike a float, keeps long ids apart
    return folded(canonical(value)) if field in BUILT_IN_FIELDS else value.strip().casefold()


def matching_versions(data: StudyData, judge: str | None, prompt: str | None) -> list[JudgeVersion]:
    """The study's judge versions that fit; an error if a name was given and none does."""
    judge = judge and real_name(data, JUDGE, judge, (one.judge for one in data.verdicts))
    found = [
        version
        for version in sorted(data.verdicts)
        if judge in (None, version.judge)
        and (
            prompt == version.prompt
            if version.is_again
            else prompt in (None, version.prompt) or judge in CODE_JUDGES
        )
    ]
    if not found and (judge or prompt):
        given = {"by": judge, "with instructions": prompt}
        wanted = [f"{words} {quoted(name)}" for words, name in given.items() if name]
        known = listing(f"{version.judge} with {version.prompt}" for version in data.versions)
        raise VbenchError(
            f"The study {quoted(data.study.name)} has no verdicts {' '.join(wanted)}",
            f"It has: {known}." if known else "Add some with `vbench judge`.",
        )
    return found


def resolve_judge(data: StudyData, judge: str | None, prompt: str | None) -> JudgeVersion | None:
    """One judge version. What is not named is taken from the primary one where that is clear."""
    default = data.default_judge
    if judge is None and prompt is None:
        return default
    found = matching_versions(data, judge, prompt)
    judge = judge and found[0].judge
    if len(found) > 1 and (usual := default or data.study.primary):
        like_default = JudgeVersion(judge or usual.judge, prompt or usual.prompt)
        # A function's v1 is only its first edit, whatever the primary judge's prompt is called.
        is_edit = like_default in data.function_hashes and like_default != usual and not prompt
        found = [like_default] if like_default in found and not is_edit else found
    if len(found) > 1:
        raise VbenchError(
            f"That could mean {listing(map(str, found))}", "Give both --judge and --prompt."
        )
    return found[0]
