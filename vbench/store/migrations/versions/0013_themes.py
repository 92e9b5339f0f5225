"""Themes of failures, the failures in each, and the prompts that they were written from."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def _create(table: str, *columns: sa.schema.SchemaItem, links: tuple[str, ...] = ()) -> None:
    keys = (
        sa.ForeignKeyConstraint([f"{to}_id"], [f"{to}.id"], name=op.f(f"fk_{table}_{to}_id"))
        for to in ("study", *links)
    )
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        *columns,
        *keys,
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
    )
    for to in ("study", *links):
        is_unique = (table, to) in (("theme_set", "study"), ("theme_member", "generation"))
        op.create_index(op.f(f"ix_{table}_{to}_id"), table, [f"{to}_id"], unique=is_unique)


def upgrade() -> None:
    _create(
        "theme_set",
        sa.Column("criterion", sa.String(), nullable=False),
        sa.Column("score", sa.String(), nullable=False),
        sa.Column("judge", sa.String()),
        sa.Column("judge_prompt", sa.String()),
        sa.Column("filtered_by", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("proposed_by", sa.String()),
        sa.Column("edition", sa.Integer(), nullable=False),
        sa.Column("is_edited", sa.Boolean(), nullable=False),
        sa.Column("is_erased", sa.Boolean(), nullable=False),
        sa.Column("identity", sa.String(), nullable=False),
        sa.Column("revision", sa.String(), nullable=False),
    )
    _create(
        "theme",
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column("has_derived_name", sa.Boolean(), nullable=False),
        sa.Column("has_derived_description", sa.Boolean(), nullable=False),
    )
    _create(
        "theme_member",
        sa.Column("generation_id", sa.Integer(), nullable=False),
        sa.Column("theme_id", sa.Integer()),
        sa.Column("likeness", sa.Float()),
        sa.Column("model", sa.String()),
        sa.Column("edition", sa.Integer(), nullable=False),
        links=("generation", "theme"),
    )
    _create(
        "theme_source",
        sa.Column("prompt_id", sa.Integer(), nullable=False),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        links=("prompt",),
    )
