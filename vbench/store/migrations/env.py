"""Runs migrations inside the caller's transaction, so that a failed one leaves no trace."""

from alembic import context

from vbench.store.schema import VERSION_TABLE
from vbench.store.tables import METADATA

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=METADATA,
    version_table=VERSION_TABLE,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
