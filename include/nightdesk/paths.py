"""Where the user's project is, and where the files that ship with Nightdesk are."""

import os
from pathlib import Path

from nightdesk.outcomes import BadInput

SETTINGS_FILE = "nightdesk.toml"

_PACKAGE = Path(__file__).parent
# A wheel carries dags/, plugins/ and include/ inside the package; a checkout has them above it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


def nearest_home() -> Path | None:
    """NIGHTDESK_HOME, or else the nearest folder with a settings file, from here upwards."""
    if named := os.environ.get("NIGHTDESK_HOME"):
        return Path(named).resolve()
    here = Path.cwd()
    return next((path for path in (here, *here.parents) if (path / SETTINGS_FILE).is_file()), None)


def require_home() -> Path:
    home = nearest_home()
    if home is None:
        raise BadInput(
            f"There is no {SETTINGS_FILE} here or above. "
            "Run this in your project's folder, or set NIGHTDESK_HOME to it."
        )
    if not home.is_dir():
        raise BadInput(f"NIGHTDESK_HOME names {home}, which is not a folder.")
    return home
