"""Benchmark LLMs on what people in India and Pakistan really type.

What this module exports is the public API. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vbench.domain.errors import VbenchError
from vbench.version import __version__

if TYPE_CHECKING:
    from vbench.api import (
        ImportResult,
        RunResult,
        SampleResult,
        Study,
        create_study,
        list_studies,
        open_study,
    )
    from vbench.pipeline.router import Router

__all__ = [
    "ImportResult",
    "Router",
    "RunResult",
    "SampleResult",
    "Study",
    "VbenchError",
    "__version__",
    "create_study",
    "list_studies",
    "open_study",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `vbench --help` does not wait for pandas.
    if name == "Router":  # apart from the rest, which would load the store
        return import_module("vbench.pipeline.router").Router
    if name in __all__:
        return getattr(import_module("vbench.api"), name)
    raise AttributeError(f"module 'vbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
