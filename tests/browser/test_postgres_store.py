import pytest
from cluster import PASSWORD


@pytest.mark.postgres_only
def test_the_dashboard_serves_a_store_in_postgres(cli, dashboard):
    cli.ok("simulate", "--study", "s", "--prompts", 24)
    dashboard.serve()
    assert "is the cheapest model to reach" in dashboard.served("frontier").text
    upload = dashboard.served("upload")
    assert "They are stored in postgresql://team@127.0.0.1" in upload.text
    assert PASSWORD.encode() not in upload.received
