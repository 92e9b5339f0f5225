"""The table of examples for a paper."""

import io

import pandas as pd
from helpers import compiled, query

from vbench.formats.writers.latex_prose import paragraph

INJECTED = r"=cmd|x \input{nowhere} } $ # & % ^ _ ~ ^^5cbye <img src=x> [a](b)"
TEXTS = (
    INJECTED,
    "میرا phone number بدل گیا (کل) اور 3.5 دن لگے، کیا کروں؟",
    "हिंदीமொழிবাংলা (ठीक)। ਪੰਜਾਬੀ ગુજરાતી ଓଡ଼ିଆ తెలుగు ಕನ್ನಡ മലയാളം\u200d ₹5 😀 中 ṭhīk",
    "लूप" * 400 + "\n\nline" * 30,
)


def test_the_export_has_examples_that_compile_and_stay_text(cli, db, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", "none")
    cli.load(
        [
            {"prompt_id": f"p{n}", "prompt": text, "model": "m_1", "output": text}
            | {"judge": "j", "judge_score": 2}
            for n, text in enumerate(TEXTS)
        ]
    )
    # As a model's answer is stored: unscrubbed.
    query(db, "UPDATE generation SET output = output || ' mail asha@example.com' WHERE id = 1")
    for n in range(len(TEXTS)):
        cli.ok("tags", "star", "--study=s", f"--prompt-id=p{n}")
    cli.ok("tags", "note", INJECTED, "--study=s", "--prompt-id=p1")
    cli.ok("tags", "add", "../a}b", "غلط", "--study=s", "--prompt-id=p0")

    cli.ok("export", "--study=s", "--out", out := tmp_path / "out", "--no-bundle")
    files = sorted((out / "examples").iterdir())
    assert len(files) == 9 and not any("asha@" in path.read_text() for path in files)
    table = pd.read_csv(io.StringIO((out / "examples/starred.csv").read_text("utf-8-sig")))
    assert table.loc[0, "output"] == f"'{INJECTED} mail <EMAIL>"
    assert table.loc[1, "own_note"] == f"'{INJECTED}" and table.loc[3, "prompt"] == TEXTS[3]
    markdown = (out / "examples/starred.md").read_text()
    assert r"\<img" in markdown and r"cmd\|x" in markdown and "[…] marks where" in markdown

    proof = (out / "proof.tex").read_text()
    assert r"\input{examples/starred}" in proof
    tagged = "".join(rf"\input{{examples/{path.stem}}}" for path in files[5::3])
    (out / "proof.tex").write_text(proof.replace(r"\end{document}", tagged + r"\end{document}"))
    log = compiled(out / "proof.tex")
    assert not [fault for fault in ("Missing character", "Overfull", "too large") if fault in log]


def test_a_line_has_the_direction_of_most_of_its_words():
    urdu = paragraph("یہ my phone 3.5 ہے (کل)")
    assert urdu.startswith(r"\raggedleft\strut\beginR") and r"\beginL my phone 3.5\endL" in urdu
    assert urdu.index(r"\mbox{)}") < urdu.index(r"\mbox{(}")  # TeX reverses, and does not mirror
    assert r"\beginL 3.5\endL" in paragraph("یہ 3.5 ہے")
    english = paragraph("یہ ہے, it says twice")
    assert english.startswith(r"\raggedright") and english.count(r"\beginR") == 1
