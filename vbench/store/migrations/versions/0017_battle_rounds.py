"""Rounds of battles for raters, and turns at them."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def _create(table: str, links: dict[str, str], *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=name == "rival_id") for name in links),
        *columns,
        *(
            sa.ForeignKeyConstraint([name], [f"{parent}.id"], name=op.f(f"fk_{table}_{name}"))
            for name, parent in links.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
    )
    for name in links:
        op.create_index(op.f(f"ix_{table}_{name}"), table, [name])


def upgrade() -> None:
    _create(
        "battle_round",
        {"study_id": "study"},
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("criterion", sa.String(), nullable=False),
        sa.Column("chance", sa.Float(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    _create(
        "battle_candidate",
        {"round_id": "battle_round", "generation_id": "generation", "rival_id": "generation"},
    )
    _create(
        "battle_item",
        {
            "round_id": "battle_round",
            "generation_a_id": "generation",
            "generation_b_id": "generation",
        },
        sa.Column("probability", sa.Float(), nullable=False),
        sa.Column("wanted", sa.Integer(), nullable=False),
    )
    with op.batch_alter_table("turn") as turn:
        turn.alter_column("item_id", existing_type=sa.Integer(), nullable=True)
        turn.add_column(sa.Column("battle_item_id", sa.Integer()))
        turn.create_foreign_key("fk_turn_battle_item_id", "battle_item", ["battle_item_id"], ["id"])
        turn.create_unique_constraint(
            "uq_turn_battle_item_id_rater_id", ["battle_item_id", "rater_id"]
        )
