"""Starting the dashboard, and the store that it serves."""

import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from threading import current_thread, main_thread

from vbench import jobs
from vbench.domain.errors import VbenchError
from vbench.pipeline.samples import add_sample_studies
from vbench.resources import APP_ROOT
from vbench.store import studies
from vbench.store.database import Store
from vbench.ui import access


@cache
def _opened(location: str | None) -> Store:
    store = Store(location)
    store.read_only = access.is_read_only()
    if not store.read_only:
        add_sample_studies(store, lambda: print("Adding two sample studies…", file=sys.stderr))
    return store


def store() -> Store:
    return _opened(os.environ.get("VBENCH_DB"))


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Have the store ready before the first visitor. If it cannot be, the page says why."""
    with suppress(VbenchError):
        store()
    try:
        yield
    finally:
        _await_runs()


def _await_runs() -> None:
    """Cancel all runs, and wait until their calls in flight, which are paid for, are stored."""
    if not (running := jobs.cancel_all()):
        return
    print(jobs.STOPPING, file=sys.stderr, flush=True)
    if current_thread() is main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: os._exit(jobs.INTERRUPTED))
    for job in running:
        job.finished.wait()


def serve(port: int | None, host: str | None, *, read_only: bool, study: str | None) -> None:
    """Start the dashboard. Streamlit finds `.streamlit/config.toml` beside `app.py`."""
    from streamlit.web.cli import main

    if study and not read_only:
        raise VbenchError("--study here needs --read-only", "Add that, or leave --study out.")
    if read_only:
        os.environ.update({access.READ_ONLY: "1", access.ONLY_STUDY: (study or "").strip()})
    access.require_guard(host or "127.0.0.1")
    with store().reading() as connection:
        if study:
            studies.get_study(connection, study)
        elif not studies.all_studies(connection):
            raise VbenchError("The store has no study to serve", "Import one first.")
    flags = [] if port is None else [f"--server.port={port}"]
    flags += [f"--server.address={host}"] if host else []
    if read_only or access.is_guarded():  # it may be reached by any name, as through a proxy
        flags += ["--server.allowedHosts=*", "--client.showErrorDetails=none"]
    main(["run", str(APP_ROOT / "app.py"), *flags], prog_name="vbench")
