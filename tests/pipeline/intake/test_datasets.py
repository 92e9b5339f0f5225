"""`dataset:NAME`. `benchmarks/public_data.py` checks the real files against their checksums."""

from contextlib import closing

import pytest
from dataset_mirror import Mirror

import vbench
from vbench.pipeline.intake import datasets


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with closing(Mirror(tmp_path, monkeypatch)) as running:
        yield running


def test_it_is_fetched_once_after_its_licence_and_then_works_offline(cli, mirror):
    done = cli.ok("import", "dataset:pariksha")

    assert "36 prompts, 108 generations" in done.out and "'pariksha'" in done.out
    assert "preferences" in done.out
    assert done.err.index("non-commercial") < done.err.index("Fetching")
    assert f"{len(mirror.paths)}/{len(mirror.paths)} files" in done.err
    assert len(mirror.asked) == len(mirror.paths)

    mirror.close()
    (mirror.dataset.folder / "outputs/round1/formatted/output_stray.json").write_text("not JSON")
    assert vbench.create_study("again").add("dataset:pariksha").generations == 108


def test_a_wrong_file_is_refused_and_a_damaged_one_is_fetched_again(cli, mirror):
    served = mirror.paths[-1]
    path, content = str(served.relative_to(mirror.files)), served.read_bytes()
    served.write_bytes(content + b" ")

    error = cli.error("import", "dataset:pariksha")

    assert path in error and "wrong checksum" in error
    assert not (mirror.dataset.folder / path).exists()
    assert "pariksha" not in cli.ok("studies").out
    served.unlink()
    assert f"answered 404 for {path}" in cli.error("import", "dataset:pariksha")

    served.write_bytes(content)
    damaged = mirror.asked[0]
    (mirror.dataset.folder / damaged).write_text("[]")
    mirror.asked.clear()
    datasets.fetch(mirror.dataset)
    assert mirror.asked == [damaged, path]


def test_errors_say_what_to_do(cli, mirror, monkeypatch):
    mirror.close()
    error = cli.error("import", "dataset:pariksha")
    assert "If you are offline" in error and "check out 03bac88, and import that folder" in error
    assert "Use one of: dataset:pariksha" in cli.error("import", "dataset:other")
    assert "--study" in cli.error("import", "rows.csv")
    monkeypatch.setenv(datasets.MIRROR, "/a/folder")
    assert "not a web address" in cli.error("import", "dataset:pariksha")
