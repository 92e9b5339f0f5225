"""The models that read a study's failures for its themes, and the modes that themes became."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("theme_set", sa.Column("readers", sa.JSON(none_as_null=True)))
    op.add_column("study", sa.Column("machine_worded_modes", sa.JSON(none_as_null=True)))
