"""Preferences between two outputs, and judge prompts that ask for one."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("judge_prompt", sa.Column("is_pairwise", sa.Boolean()))
    links = {
        "study_id": "study",
        "generation_a_id": "generation",
        "generation_b_id": "generation",
        "judge_version_id": "judge_version",
        "call_id": "call",
    }
    optional = ("judge_version_id", "call_id")
    op.create_table(
        "preference",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=name in optional) for name in links),
        sa.Column("rater", sa.String()),
        sa.Column("winner", sa.String()),
        sa.Column("inclusion_probability", sa.Float()),
        sa.Column("cost_usd", sa.Float()),
        sa.Column("reasoning", sa.String()),
        sa.Column("criterion", sa.String(), nullable=False, server_default="overall"),
        *(
            sa.ForeignKeyConstraint([name], [f"{table}.id"], name=op.f(f"fk_preference_{name}"))
            for name, table in links.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_preference")),
    )
    for name in links:
        op.create_index(op.f(f"ix_preference_{name}"), "preference", [name])
