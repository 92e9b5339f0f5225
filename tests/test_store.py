import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from helpers import dump, query

from vbench.store import schema
from vbench.store.database import Store
from vbench.store.tables import METADATA


def test_migrations_build_exactly_the_declared_tables():
    with Store().reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, METADATA) == []
        assert context.get_current_revision() == schema.revisions()[-1]


def test_every_connection_is_set_up():
    with Store().reading() as connection:
        pragmas = ("foreign_keys", "journal_mode", "busy_timeout")
        assert [connection.exec_driver_sql(f"PRAGMA {p}").scalar() for p in pragmas] == [
            1,
            "wal",
            60000,
        ]


def test_a_failed_migration_leaves_no_trace(db, monkeypatch):
    upgrade = schema.upgrade

    def upgrade_then_fail(connection):
        upgrade(connection)
        raise RuntimeError

    monkeypatch.setattr(schema, "upgrade", upgrade_then_fail)
    with pytest.raises(RuntimeError):
        Store()
    assert query(db, "SELECT name FROM sqlite_master") == []


def test_a_store_from_a_newer_vbench_is_refused(cli, db):
    Store()
    query(db, "UPDATE vbench_version SET version_num = '9999'")
    assert "newer vbench" in cli.error("studies")


def test_another_programs_database_is_left_alone(cli, db):
    query(db, "CREATE TABLE mine (x)")
    before = dump(db)
    assert "another program's database" in cli.error("studies")
    assert dump(db) == before


def test_a_file_that_is_no_database(cli, db):
    db.write_text("prompt,model\n" * 50)
    assert "not a database" in cli.error("studies")
    assert db.read_text() == "prompt,model\n" * 50
