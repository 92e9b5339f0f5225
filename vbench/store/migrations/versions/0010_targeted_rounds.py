"""The chances of a round that was drawn to settle one question."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("round", sa.Column("target", sa.JSON(none_as_null=True)))
