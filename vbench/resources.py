"""Where the dashboard and its data files are, in a checkout or an installed copy."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "_app"

APP_ROOT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent
DATA = APP_ROOT / "data"
DOCS = APP_ROOT / "docs"
