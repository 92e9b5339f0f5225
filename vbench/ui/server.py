"""Starting the dashboard, and the store that it serves."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

from vbench.domain.errors import VbenchError
from vbench.pipeline.simulation.study import add_sample_study
from vbench.resources import APP_ROOT
from vbench.store.database import Store


@cache
def _opened(location: str | None) -> Store:
    store = Store(location)
    add_sample_study(store)
    return store


def store() -> Store:
    return _opened(os.environ.get("VBENCH_DB"))


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Have the store ready before the first visitor. If it cannot be, the page says why."""
    with suppress(VbenchError):
        store()
    yield


def serve(port: int | None) -> None:
    """Streamlit finds `.streamlit/config.toml` beside `app.py`, in a wheel as in a checkout."""
    from streamlit.web.cli import main

    store()
    flags = [] if port is None else [f"--server.port={port}"]
    main(["run", str(APP_ROOT / "app.py"), *flags], prog_name="vbench")
