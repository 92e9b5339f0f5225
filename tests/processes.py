"""vbench in a process of its own, forked from one that has already imported the libraries.

Importing them takes longer than most commands do. A test of what a fresh interpreter does must
use `subprocess`.
"""

import multiprocessing
import multiprocessing.connection
import multiprocessing.forkserver
import os
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import pytest


def is_users_setting(variable):
    """Whether it may name a key, an endpoint or a store of whoever runs the tests."""
    endings = "_API_KEY", "_API_BASE", "_BASE_URL"
    return variable.startswith("VBENCH_") or variable.endswith(endings)


# Taken before any test has set a variable that a library might read as it is imported.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if not is_users_setting(name)}


@cache
def _fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "preloaded"])
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    with patch.dict(os.environ, _ENVIRONMENT | {"PYTHONPATH": path}, clear=True):
        multiprocessing.forkserver.ensure_running()
    return context


def _run(args, first, cwd, env, cores, pipes):
    if cores:
        os.sched_setaffinity(0, cores)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, pipe in enumerate(pipes, start=1):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
    sys.argv = ["vbench", *args]
    exec(first, {})
    runpy.run_module("vbench", run_name="__main__")


class Process:
    """`python -m vbench ARGS`, with the methods of `subprocess.Popen` that the tests use.

    `first` is Python that it runs before the command.
    """

    def __init__(self, args, cwd=None, env=None, piped=True, first=""):
        self.args = [str(one) for one in args]
        pipes = [multiprocessing.Pipe(duplex=False) for _ in range(2 if piped else 0)]
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        inherited = cwd or Path.cwd(), dict(env or os.environ), cores
        given = self.args, first, *inherited, [end for _, end in pipes]
        with pytest.MonkeyPatch.context() as patched:
            # A new process runs the main module's file again, and AppTest puts its script there.
            patched.setitem(sys.modules, "__main__", ModuleType("__main__"))
            self._process = _fork_server().Process(target=_run, args=given, daemon=True)
            self._process.start()
        self.pid = self._process.pid
        if piped:
            self.stdout, self.stderr = (
                os.fdopen(os.dup(end.fileno()), encoding="utf-8") for end, _ in pipes
            )
        for ends in pipes:
            for end in ends:
                end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        # Only the thread that waits may ask for the exit code, which can be read just once.
        if not multiprocessing.connection.wait([self._process.sentinel], 0):
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, timeout=None):
        """What it printed. If it has not ended in time, it is killed."""
        with self.stdout, self.stderr, ThreadPoolExecutor(2) as readers:
            texts = [readers.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(text.result() for text in texts)


def run(args, **options):
    process = Process(args, **options)
    printed = process.communicate(timeout=300)
    return subprocess.CompletedProcess(process.args, process.returncode, *printed)
