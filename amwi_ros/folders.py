"""Where the package keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Return the folder that AMWI_CACHE names, else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("AMWI_CACHE") or platformdirs.user_cache_path("amwi_ros")).expanduser()
