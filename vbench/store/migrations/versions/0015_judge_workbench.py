"""A judge prompt's reply format, parent and examples, and scores of outputs that code spoilt."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    added = {
        sa.Integer: ("reasoning_limit", "example_count"),
        sa.String: ("score_form", "example_hash", "parent", "note"),
        sa.Boolean: ("has_placeholders", "is_archived"),
    }
    for kind, names in added.items():
        for name in names:
            op.add_column("judge_prompt", sa.Column(name, kind()))

    op.create_table(
        "example",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("generation_id", sa.Integer(), nullable=False),
        sa.Column("prompt_hash", sa.String(), nullable=False),
        sa.Column("scores", sa.JSON(none_as_null=True), nullable=False),
        *(
            sa.ForeignKeyConstraint([f"{one}_id"], [f"{one}.id"], name=op.f(f"fk_example_{one}_id"))
            for one in ("study", "generation")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_example")),
        sa.UniqueConstraint(
            "generation_id", "prompt_hash", name=op.f("uq_example_generation_id_prompt_hash")
        ),
    )
    op.create_index(op.f("ix_example_study_id"), "example", ["study_id"])

    parents = ("generation", "judge_version")
    op.create_table(
        "spoilt_score",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(f"{one}_id", sa.Integer(), nullable=False) for one in parents),
        sa.Column("criterion", sa.String(), nullable=False),
        sa.Column("fault", sa.String(), nullable=False),
        sa.Column("original", sa.Float(), nullable=False),
        sa.Column("spoilt", sa.Float(), nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [f"{one}_id"], [f"{one}.id"], name=op.f(f"fk_spoilt_score_{one}_id")
            )
            for one in parents
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spoilt_score")),
    )
    for one in parents:
        op.create_index(op.f(f"ix_spoilt_score_{one}_id"), "spoilt_score", [f"{one}_id"])
