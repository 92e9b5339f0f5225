"""The installer hands pip's settings to uv. `benchmarks/setup_speed.py` runs the rest."""

import os
import runpy
import subprocess
import sys

from helpers import ROOT

BOOTSTRAP = runpy.run_path(str(ROOT / "bootstrap.py"))
pip_settings, uv_environment = BOOTSTRAP["pip_settings"], BOOTSTRAP["uv_environment"]


def test_uv_gets_pips_index_and_certificates_unless_it_has_its_own(tmp_path):
    config = tmp_path / "pip.conf"
    config.write_text(
        "[global]\nindex-url = https://file.invalid/simple\ncert = /our certs/ca.pem\n"
        "extra-index-url =\n  https://a.invalid/?key=1\n  https://b.invalid\n"
        "trusted-host = global.invalid\n[install]\ntrusted-host = install.invalid\n"
    )
    given = {"PIP_CONFIG_FILE": str(config), "PIP_INDEX_URL": "https://variable.invalid/simple"}
    pip = [sys.executable, "-m", "pip", "config", "list"]
    listed = subprocess.check_output(pip, env=given | {"PATH": os.defpath}, text=True)

    found = uv_environment(pip_settings(listed), given | {"SSL_CERT_FILE": "/usual.pem"})

    assert found["UV_INDEX_URL"] == "https://variable.invalid/simple"
    assert found["UV_EXTRA_INDEX_URL"] == "https://a.invalid/?key=1 https://b.invalid"
    assert found["SSL_CERT_FILE"] == "/our certs/ca.pem"
    assert found["UV_INSECURE_HOST"] == "install.invalid"
    own = uv_environment(pip_settings(listed), {"UV_INDEX_URL": "mine"})
    assert own["UV_INDEX_URL"] == "mine"
