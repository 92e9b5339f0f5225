"""Does set-up take at most half of pip's time? Usage: python benchmarks/setup_speed.py

Each way gets a fresh clone of the last commit and empty caches. pip installs all the pins into a
new environment. uv leaves compiling to the first import, so the first start is timed too: until
the dashboard's code is loaded. The script exits with 1 if the two together take over half.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ".venv/bin/python"
WAYS = {
    "bootstrap.py": [[sys.executable, "bootstrap.py"]],
    "pip": [
        [sys.executable, "-m", "venv", ".venv"],
        [PYTHON, "-m", "pip", "install", "-r", "requirements.txt"],
        [PYTHON, "-m", "pip", "install", "--no-deps", "--editable", "."],
    ],
}
FIRST_START = [[PYTHON, "-c", "import vbench.cli, vbench.ui.shell, vbench.ui.home.open_study"]]


def seconds(commands, clone):
    """Give the time on the clock, and the processor's."""
    unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {f"{tool}_CACHE_DIR": f"{clone}-cache" for tool in ("PIP", "UV")}

    def now():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    for command in commands:
        done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return [after - then for then, after in zip(before, now(), strict=True)]


def main():
    totals = []
    for name, commands in WAYS.items():
        with tempfile.TemporaryDirectory() as scratch:
            clone = Path(scratch) / "vbench"
            subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
            setting_up, starting = seconds(commands, clone), seconds(FIRST_START, clone)
        for step, (clock, processor) in (("set-up", setting_up), ("first start", starting)):
            print(
                f"{name}, {step}: {clock:.0f} s ({processor:.0f} s of processor time)", flush=True
            )
        totals.append(setting_up[0] + starting[0])
    print(f"Together, bootstrap.py takes {totals[0] / totals[1]:.2f} of pip's time.")
    sys.exit(2 * totals[0] > totals[1])


if __name__ == "__main__":
    main()
