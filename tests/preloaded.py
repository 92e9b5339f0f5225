"""What the processes of `processes.py` have loaded before they start."""

import gc
from importlib import import_module

import shortcuts

from vbench.llm.providers import litellm

# vbench.ui is left out, since it registers its components with a running server.
MODULES = (
    "vbench.cli",
    "vbench.api",
    "vbench.formats.readers",
    "vbench.pipeline.export.exporting",
    "vbench.pipeline.improving.plan",
    "vbench.pipeline.run_flags",
    "vbench.llm.client",
    "vbench.llm.http_client",
    "vbench.pipeline.samples",
    "vbench.text.personal.engine",
    "alembic.command",
    "openai.resources",
    "openpyxl",
    "sklearn.linear_model",
    "streamlit.web.cli",
    "uvicorn",
)

gc.disable()
litellm()
litellm.cache_clear()  # so that each process sets litellm's variables in its own environment
for name in MODULES:
    import_module(name)
shortcuts.skip_fsync()
gc.freeze()  # a collection would have each process copy all of this memory
gc.set_threshold(50_000)
gc.enable()
