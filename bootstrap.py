"""Installs vbench into .venv, with nothing but Python. `make run` begins with this.

Usage: python bootstrap.py [ARGUMENTS FOR UV]

It installs with uv, which is much quicker than pip, and gives uv the user's pip settings. With
arguments it runs that uv command instead, as in `python bootstrap.py pip install -r FILE`.
"""

from __future__ import annotations  # so that an old Python gets as far as being told

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
UV = "uv>=0.14,<0.15"
# pip's settings, and the variables in which uv reads them.
VARIABLES = {
    "index-url": ["UV_INDEX_URL"],
    "extra-index-url": ["UV_EXTRA_INDEX_URL"],
    "find-links": ["UV_FIND_LINKS"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
}


def pip_settings(listed: str) -> dict[str, str]:
    """Read what `pip config list` printed, as `pip install` would apply it."""
    lines = [line.split("=", 1) for line in listed.splitlines() if "=" in line]
    return {
        name.removeprefix(section): ast.literal_eval(value).strip()
        for section in ("global.", "install.", ":env:.")  # the last one counts
        for name, value in lines
        if name.startswith(section)
    }


def uv_environment(settings: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """Add pip's settings to the given variables. The user's own for uv stay as they are."""
    # Like pip, trust the system's certificates, and take the best version that any index has.
    added = {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-best-match"}
    if given.get("REQUESTS_CA_BUNDLE"):
        added["SSL_CERT_FILE"] = given["REQUESTS_CA_BUNDLE"]
    for name, variables in VARIABLES.items():
        value = settings.get(name, "")
        if not name.endswith("cert"):  # it may be a list, on several lines
            value = ("," if name == "find-links" else " ").join(value.split())
        added.update(dict.fromkeys(variables if value else (), value))
    own = {name: value for name, value in given.items() if name.startswith("UV_")}
    return {**given, **added, **own, "VIRTUAL_ENV": str(VENV)}


def run(*command: object, **options: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, text=True, **options)
    if done.returncode:
        sys.exit(done.returncode)  # the program has said why
    return done.stdout


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def make_venv() -> None:
    if not (3, 11) <= sys.version_info < (3, 15):
        major, minor = sys.version_info[:2]
        sys.exit(
            f"vbench needs Python 3.11, 3.12, 3.13 or 3.14, and this is {major}.{minor}. "
            "Name one, as in: make run PYTHON=python3.14"
        )
    say("Making a Python environment in .venv...")
    run(sys.executable, "-m", "venv", VENV)


def main(arguments: list[str]) -> None:
    pip = BIN / "python", "-m", "pip", "--disable-pip-version-check"
    if not shutil.which("pip", path=str(BIN)):
        make_venv()
    if not shutil.which("uv", path=str(BIN)):
        say("Fetching the installer, uv...")
        run(*pip, "install", "--quiet", UV)
    settings = pip_settings(run(*pip, "config", "list", stdout=subprocess.PIPE))
    has_no_index = settings.get("no-index", "").lower() in ("1", "true", "yes", "on")

    def uv(command: list[str]) -> None:
        flags = ["--no-index"] if has_no_index else []  # uv has no variable for it
        run(BIN / "uv", *command, *flags, env=uv_environment(settings, dict(os.environ)))

    if arguments:
        uv(arguments)
        return
    say("Installing vbench and the packages that it needs...")
    uv(["pip", "install", "--constraint", "requirements.txt", "--editable", "."])
    say(f"vbench is installed as {(BIN / 'vbench').relative_to(ROOT)}. Its first start is slow.")


if __name__ == "__main__":
    main(sys.argv[1:])
