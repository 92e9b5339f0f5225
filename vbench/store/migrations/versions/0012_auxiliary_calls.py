"""Calls that are neither a generation nor a verdict, the prompts that they quote, and glosses."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "auxiliary",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_auxiliary_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_auxiliary")),
        sa.UniqueConstraint(
            "study_id", "role", "model", name=op.f("uq_auxiliary_study_id_role_model")
        ),
    )
    # On SQLite, Alembic would add the foreign key by rewriting the store's largest table.
    op.execute(
        'ALTER TABLE "call" ADD COLUMN auxiliary_id INTEGER '
        "CONSTRAINT fk_call_auxiliary_id REFERENCES auxiliary (id)"
    )
    op.create_index(op.f("ix_call_auxiliary_id"), "call", ["auxiliary_id"])
    op.create_table(
        "quotation",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("prompt_id", sa.Integer(), nullable=False),
        sa.Column("call_id", sa.Integer()),
        sa.Column("prompt_set", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["prompt_id"], ["prompt.id"], name=op.f("fk_quotation_prompt_id")),
        sa.ForeignKeyConstraint(["call_id"], ["call.id"], name=op.f("fk_quotation_call_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_quotation")),
    )
    for link in ("prompt_id", "call_id"):
        op.create_index(op.f(f"ix_quotation_{link}"), "quotation", [link])

    parents = ("study", "prompt", "generation", "rating", "call")
    op.create_table(
        "gloss",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(f"{one}_id", sa.Integer(), nullable=one != "study") for one in parents),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        *(
            sa.ForeignKeyConstraint([f"{one}_id"], [f"{one}.id"], name=op.f(f"fk_gloss_{one}_id"))
            for one in parents
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gloss")),
    )
    for one in parents:
        op.create_index(op.f(f"ix_gloss_{one}_id"), "gloss", [f"{one}_id"])
