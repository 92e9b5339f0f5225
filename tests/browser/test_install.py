"""An installed copy, with the dependencies that `pyproject.toml` alone gives it."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import locale_guide
import pytest
from helpers import ROOT
from playwright.sync_api import expect


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads every dependency; set CI=true")
def test_an_installed_copy_serves_the_dashboard_and_takes_the_guides_locale(dashboard, tmp_path):
    """One test, so that the copy is installed once however the tests are shared out."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    venv = [sys.executable, "-m", "venv", *["--without-pip"] * bool(uv), tmp_path / "env"]
    subprocess.run(venv, check=True)
    python = tmp_path / "env/bin/python"
    install = [python, "-m", "pip", "install", "--no-compile"]
    if uv:  # it links the packages from its cache
        install = [uv, "pip", "install", "--python", python]
    requirement = f"git+{ROOT.as_uri()}"  # the wheel is built from it, so this covers both
    pinned = ["--constraint", ROOT / "requirements.txt"]
    subprocess.run([*install, "--quiet", *pinned, requirement], check=True, cwd=tmp_path)

    program = tmp_path / "env/bin/vbench"
    dashboard.serve(program, "--port")

    dashboard.open("frontier")
    expect(dashboard.finding).to_contain_text("is the cheapest model to reach")
    dashboard.open("judge?tab=prompts")
    dashboard.shows("Cultural accuracy")
    assert "One import" in dashboard.served("manual?topic=architecture").text
    # Its own .streamlit/config.toml applies: it listens on 127.0.0.1 alone.
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", dashboard.port))

    def installed(*args):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            [program, *args], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    locale_guide.follow(installed, tmp_path)

    dashboard.open("prompts?study=id")
    dashboard.shows("Indonesian")
