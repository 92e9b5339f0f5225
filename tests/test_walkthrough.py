import re
import shlex
import shutil

import openpyxl
from helpers import CASES, ROOT, chromium, compiled
from loopback import verdict


def test_the_walkthrough_ends_in_a_paper(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", chromium())
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "google-form.csv", "form.csv")
    server.answer = lambda request: (
        verdict(2 + len(str(request)) % 4) if len(request["messages"]) > 1 else request["model"]
    )
    text = (ROOT / "docs" / "walkthrough.md").read_text("utf-8")
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines():
        if line.startswith("vbench raters import"):
            book = openpyxl.load_workbook("R1.xlsx")
            for at in range(2, book.active.max_row + 1):
                book.active.cell(at, 4, 2 + at % 4)
            book.save("R1.xlsx")
        cli.ok(*shlex.split(line)[1:])

    paper = tmp_path / "paper" / "paper.tex"
    body = re.search(r"```latex\n(.*?)```", text, re.S)[1]
    paper.write_text(
        r"\documentclass{article}\usepackage{graphicx,booktabs}\begin{document}"
        rf"{body}\end{{document}}"
    )
    assert "figures/leaderboard.pdf" in compiled(paper, "pdflatex")
    caption = (paper.parent / "figures" / "leaderboard.caption.txt").read_text("utf-8")
    assert "corrected by people" in caption and "gpt-5.4-mini (instructions v2)" in caption
    methods = (paper.parent / "methods.md").read_text("utf-8")
    assert "| openai/gpt-5.4 | loopback-2026-01-01 | fp\\_1 |" in methods
    assert cli.ok("prompts", "show", "v2").out.strip() in methods
    assert "Round 1 drew 40 " in methods
    published = b"".join(p.read_bytes() for p in paper.parent.rglob("*") if p.is_file())
    assert b"Awasthi" not in published and b"94861" not in published
