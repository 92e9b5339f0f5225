"""Write docs/commands.md and docs/reports.md from the commands and the `ReportSpec`s.

Usage: python tests/reference.py
"""

import inspect
import os
import re
import tempfile
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from battle_steps import add_battles_from_scores
from helpers import ROOT

from vbench.analysis.data import load_study
from vbench.cli import app
from vbench.domain.report import Column
from vbench.reports.options import Query
from vbench.reports.registry import REPORTS, run_report
from vbench.store.database import Store
from vbench.text.labels import in_words

GENERATED = "This page is generated from the code by `python tests/reference.py`."
SHARED_FROM = 6  # a flag that so many commands have, with the same help, is described once
COMMANDS_OPENING = f"""# Commands

`vbench COMMAND --help` prints the same. {GENERATED}

Results go to standard output, and warnings to standard error. `VBENCH_DB` is the store's SQLite \
path or PostgreSQL URL, and the default is a file in your data folder."""
REPORTS_OPENING = f"""# Reports

`vbench report NAME --study S` prints a report, and its page and `study.report(NAME)` give the \
same numbers. [Commands](commands.md#vbench-report) describes the options, and \
[Methods](methods.md) says how the numbers are computed. {GENERATED}

Every report takes the filters, `--judge`, `--prompt`, `--seed` and `--threshold`. Without \
`--judge`, a report of agreement lists every judge version, and the others use the primary one. \
`--score` defaults to the judge's scores, or to the checks where there is no judge, but \
`frontier`, `routing` and `findings` use corrected scores where they can.

JSON and CSV hold flat, unrounded rows with real names, and `null` or an empty cell for what is \
unknown. Shares run from 0 to 1. `low` and `high` are the 95% interval of a row's main estimate. \
A column marked ± has its own, as `NAME_low` and `NAME_high`. Every row also has `simulated` and \
`signature`. In a report that is split by two fields, each has a column of its own. Some \
columns appear only where a study has them, such as `criterion` and `bucket_guessed`."""


def commands(command=None, name="vbench"):
    """Give every command by its full name, such as `vbench raters add`."""
    command = command or typer.main.get_command(app)
    found = {name: command}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def _as_markdown(text):
    """Keep a help text's flags, brackets and bars from being read as Markdown."""
    parts = re.split("(`[^`]*`)", " ".join(text.split()))
    parts[::2] = (
        re.sub(r"--[a-z][a-z-]*", r"`\g<0>`", re.sub(r"[<*]", r"\\\g<0>", part))
        for part in parts[::2]
    )
    return "".join(parts)


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


def _flag(parameter):
    """Give how a flag or an argument is typed, and what it means."""
    kind, sentences = parameter.type_descriptor.annotation, [parameter.help or ""]
    if get_origin(kind) is Literal:
        sentences.append(f"One of: {_listed(get_args(kind))}.")
    if parameter.required:
        sentences.append("Required.")
    elif parameter.default is not None and not isinstance(parameter.default, bool):
        sentences.append(f"Default: {parameter.default}.")
    if parameter.param_type_name == "argument":
        typed = parameter.metavar or parameter.name.upper()
    else:
        typed = " / ".join([*parameter.opts, *parameter.secondary_opts])
        typed = f"{typed} {parameter.metavar or ''}".strip()
        if parameter.multiple and "repeatable" not in sentences[0].lower():
            sentences.append("Repeatable.")
    return f"`{typed}`", _as_markdown(" ".join(sentences))


def commands_page():
    every = commands()
    flags = {name: [_flag(one) for one in command.params] for name, command in every.items()}
    counts = Counter(flag for own in flags.values() for flag in own if "--" in flag[0])
    # Where one flag has two meanings, only the commoner is shared.
    shared = {typed: text for (typed, text), n in counts.most_common()[::-1] if n >= SHARED_FROM}
    links = (f"[{name[7:]}](#{name.replace(' ', '-')})" for name in every if name.count(" ") == 1)
    parts = [COMMANDS_OPENING, " · ".join(links)]
    for name, command in every.items():
        parts += [f"{'###' if name.count(' ') > 1 else '##'} {name}", _as_markdown(command.help)]
        if own := [flag for flag in flags[name] if flag not in shared.items()]:
            parts.append(_table(["Takes", "Meaning"], own))
        if common := [flag[0].split()[0].strip("`") for flag in flags[name] if flag not in own]:
            parts.append(f"[Shared flags](#shared-flags): {_listed(common)}.")
    parts += ["## Shared flags", _table(["Flag", "Meaning"], sorted(shared.items()))]
    return "\n\n".join(parts) + "\n"


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def _first_paragraph(documented):
    return _as_markdown((documented.__doc__ or "").partition("\n\n")[0])


def _columns(report):
    """List the columns, each with the heading that its report gives it if that says more."""
    names = dict.fromkeys(re.sub(":.*", ":MODEL", name) for name in report.table)
    listed = []
    ranged = [name for name in names if f"{name}_low" in names]
    ends = {f"{name}_{end}" for name in ranged for end in ("low", "high")}
    for name in (name for name in names if name not in ends):
        heading = report.columns.get(name, Column()).heading
        meaning = f" ({heading})" if heading and heading != in_words(name) else ""
        listed.append(f"`{name}`{' ±' if name in ranged else ''}{meaning}")
    return ", ".join(listed)


def reports_page():
    """A report's columns are known only by running it, so this adds a small study to the store."""
    app(["simulate", "--study", "s", "--prompts", "24"], standalone_mode=False)
    add_battles_from_scores()
    data = load_study(Store(), "s")
    query = Query(by="band", judge="sim-judge-owl", prompt="v1", against="v2")
    usual = ("filters", "judge", "prompt", "seed", "threshold")
    options = [field.name for field in fields(Query) if field.name not in usual]
    parts = [REPORTS_OPENING, " · ".join(f"[{name}](#{name})" for name in REPORTS)]
    for name, spec in REPORTS.items():
        about = map(_first_paragraph, (inspect.getmodule(spec.table), spec.table))
        facts = {
            "Options": _listed(f"--{o.replace('_', '-')}" for o in options if o in spec.fields),
            "Charts": _listed(spec.charts),
            "Columns": _columns(run_report(data, name, query)),
        }
        key = spec.key if isinstance(spec.key, str) else ""
        parts += [f"## {name}", " ".join(filter(None, (*about, key)))]
        parts.append("\n".join(f"- {fact}: {text}" for fact, text in facts.items() if text))
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands_page, "reports.md": reports_page}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VBENCH_DB"] = str(Path(scratch) / "store.db")
        for page, write in PAGES.items():
            (ROOT / "docs" / page).write_text(write(), "utf-8")
