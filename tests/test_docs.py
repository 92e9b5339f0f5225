"""The manual says what the code does, and its links lead somewhere."""

import re
import shlex

import pytest
import reference
from helpers import ROOT

from vbench.reports.registry import REPORTS
from vbench.text.glossary import TERMS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("data/*/README.md")]
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.S)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """GitHub's anchor for each heading."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def typed_commands(page):
    """The words of each `vbench` command in a block of shell, or in a sentence."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    shell = "".join(code for kind, code in blocks if kind in ("sh", "powershell"))
    lines = [*shell.replace("\\\n", " ").splitlines(), *re.findall("`([^`\n]+)`", prose(page))]
    found = (re.match(r"(?:\w+=\S+ )*(?:\S+[/\\])?(vbench .*)", line.strip()) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_reference_is_current(page):
    stale = f"docs/{page} is stale. Run `python tests/reference.py`, and commit the result."
    assert (ROOT / "docs" / page).read_text("utf-8") == reference.PAGES[page](), stale


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\(([\w-]+\.md)", prose(ROOT / "docs" / "README.md"))
    assert {page.name for page in ROOT.glob("docs/*.md")} == {"README.md", *listed}


def test_the_glossary_has_every_term_that_the_pages_explain():
    glossary = prose(ROOT / "docs" / "glossary.md")
    assert [term.name for term in TERMS if not term.find(glossary)] == []


def test_every_command_flag_and_report_exists():
    commands, unknown = reference.commands(), []
    typed = [(page, words) for page in PAGES for words in typed_commands(page)]
    assert len(typed) > 100
    for page, words in typed:
        name = next(name for n in (3, 2, 1) if (name := " ".join(words[:n])) in commands)
        command, rest = commands[name], words[len(name.split()) :]
        flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
        wrong = [word for word in rest if word.startswith("--") and word not in {*flags, "--help"}]
        # A word in capitals stands for any name.
        named = [word for word in rest[:1] if word.islower() and not word.startswith("-")]
        if hasattr(command, "commands"):
            wrong += named
        elif name == "vbench report" and page.name != "extending.md":  # which adds one
            wrong += [word for word in named if word not in REPORTS]
        unknown += [f"{page.name}: {name} {word}" for word in wrong]
    assert unknown == []
