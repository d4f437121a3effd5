"""Where one user's runs keep what they share."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Raises RuntimeError for a user without a home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iristools"
