"""The names, order and colours with which a study shows its models, judges and slice values."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("study", sa.Column("display", sa.JSON(none_as_null=True)))
