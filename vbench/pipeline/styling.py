"""Choosing the display names, order and colours of a study's models, judges and slice values."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from vbench.analysis.data import StudyData
from vbench.analysis.name_lookup import resolve_filters
from vbench.domain.arguments import as_list
from vbench.domain.display import JUDGE, LONGEST_NAME, MODEL, Display
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.schema import schema_name
from vbench.domain.study import Filters
from vbench.store import studies
from vbench.store.database import Connection
from vbench.text.labels import field_label, field_value_label

Pairs = Mapping[str, str | None] | str | Iterable[str]  # or else texts such as NAME=CHOICE
_Target = tuple[str, str]  # a field and one of its values


def styled_values(data: StudyData) -> dict[str, list[str]]:
    """List, by field, the values that can be styled. Tags and themes are renamed themselves."""
    others = {name: own for name, own in data.values.items() if name not in data.post_hoc_fields}
    judges = list(dict.fromkeys(version.judge for version in data.version_ids))
    return {MODEL: data.models, JUDGE: judges} | others


def _in_field(data: StudyData, field: str, typed: str) -> list[_Target]:
    known = styled_values(data)[field]
    if field == MODEL:  # a model's name stands for all its configs
        known = [*known, *data.by_model["model_name"]]
    if typed in known:
        return [(field, typed)]
    if named := [value for value in known if data.display.name(field, value) == typed]:
        return [(field, named[0])]
    with suppress(VbenchError):
        [values] = resolve_filters(data, Filters.of({field: typed})).active().values()
        return [(field, value) for value in values]
    return []


def _targets(data: StudyData, typed: str) -> list[_Target]:
    """Find what NAME or FIELD:NAME means. A model that is also a judge is both."""
    typed, fields = typed.strip(), styled_values(data)
    if found := [*_in_field(data, MODEL, typed), *_in_field(data, JUDGE, typed)]:
        return found
    field, colon, value = typed.partition(":")
    if colon and schema_name(field) in fields:
        return _in_field(data, schema_name(field), value.strip())
    found = [one for field in fields for one in _in_field(data, field, typed)]
    if len(holders := list(dict.fromkeys(field for field, _ in found))) > 1:
        raise VbenchError(
            f"{quoted(typed)} is a value of several fields: {listing(holders)}",
            f"Name the field too, as in {quoted(f'{holders[0]}:{typed}')}.",
        )
    return found


def _required(data: StudyData, typed: str) -> list[_Target]:
    if found := _targets(data, typed):
        return found
    fields = styled_values(data)
    field = schema_name(typed.partition(":")[0])
    if ":" in typed and field in fields:
        fix = f"The values of {field} are: {listing(fields[field], 40) or 'none'}."
    else:
        names = listing(dict.fromkeys([*fields[MODEL], *fields[JUDGE]]), 40) or "none yet"
        fix = f"Its models and judges are: {names}. Write a slice value as FIELD:VALUE."
    cause = f"The study {quoted(data.study.name)} has no model, judge or value {quoted(typed)}"
    raise VbenchError(cause, fix)


def _choices(data: StudyData, given: Pairs | None, example: str) -> Iterator[tuple[_Target, str]]:
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else (_divided(data, text, example) for text in as_list(given))
    )
    for typed, choice in pairs:
        yield from ((target, choice or "") for target in _required(data, str(typed)))


def _divided(data: StudyData, text: str, example: str) -> tuple[str, str]:
    """Divide NAME=CHOICE. Either side may hold an equals sign, as `m (T=0.7)` does."""
    ways = [(text[: at.start()], text[at.end() :]) for at in re.finditer("=", text)]
    if not ways:
        raise VbenchError(f"{quoted(text)} has no equals sign", f"Write it as in {example}.")
    return next((way for way in reversed(ways) if _targets(data, way[0])), ways[0])


def _name(text: str) -> str | None:
    if len(name := " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())) > LONGEST_NAME:
        cause = f"The display name {quoted(name)} has over {LONGEST_NAME} characters"
        raise VbenchError(cause, "Give a shorter one, which a chart has room for.")
    return name or None


def _colour(text: str) -> str | None:
    digits = re.fullmatch("#?([0-9a-f]{3}|[0-9a-f]{6})", text.strip().lower())
    if digits is None:
        return text.strip() or None  # which `ValueStyle` refuses
    return "#" + "".join(digit * (6 // len(digits[1])) for digit in digits[1])


def _orders(data: StudyData, given: str | Iterable[str] | None) -> dict[str, list[str]]:
    """Read the values of each field that is to be ordered. `FIELD:` alone clears its order."""
    orders: dict[str, list[str]] = {}
    for text in as_list(given):
        field, colon, rest = text.partition(":")
        is_field = bool(colon) and schema_name(field) in styled_values(data)
        if _targets(data, text):
            names = [text]
        elif is_field:
            orders.setdefault(schema_name(field), [])
            names = [f"{field}:{one}" for one in rest.split(",") if one.strip()]
        else:
            names = text.split(",")
        for name in names:
            found = _required(data, name)
            for field, value in found:
                if field == found[0][0]:  # an order of models leaves the judges' alone
                    orders.setdefault(field, []).append(value)
    return orders


def restyle(
    connection: Connection,
    data: StudyData,
    label: Pairs | None = None,
    colour: Pairs | None = None,
    order: str | Iterable[str] | None = None,
) -> None:
    """Store what `vbench set` was given. An empty name or colour goes back to the usual one."""
    display = studies.study_with_id(connection, data.study.id).settings.display
    names = [(at, _name(text)) for at, text in _choices(data, label, '"gpt-4o=GPT-4o"')]
    for at, name in names:
        display = display.with_styles([replace(display.style(*at), name=name)])
    for at, text in _choices(data, colour, '"gpt-4o=#0072b2"'):
        display = display.with_styles([replace(display.style(*at), colour=_colour(text))])
    for field, values in _orders(data, order).items():
        unplaced = (replace(one, place=None) for one in display.styles if one.field == field)
        display = display.with_styles(unplaced)
        places = enumerate(dict.fromkeys(values))
        display = display.with_styles(
            replace(display.style(field, value), place=place) for place, value in places
        )
    for field in {field for (field, _), _ in names}:
        _require_distinct(field, styled_values(data)[field], display)
    studies.save_display(connection, data.study.id, display)


def _require_distinct(field: str, values: list[str], display: Display) -> None:
    shown = {value: field_value_label(field, value, display) for value in values}
    times = Counter(shown.values())
    for value, name in shown.items():
        if times[name] > 1 and display.name(field, value):
            alike = listing(other for other in values if shown[other] == name)
            raise VbenchError(
                f"{field_label(field)}: {alike} would all be shown as {quoted(name)}",
                "Give each its own name, so that readers can tell them apart.",
            )
