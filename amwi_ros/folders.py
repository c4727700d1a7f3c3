"""Where the package keeps what it can make again, and how it writes there."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Return the folder that AMWI_CACHE names, else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("AMWI_CACHE") or platformdirs.user_cache_path("amwi_ros")).expanduser()


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a reader, a kill or a power cut finds the old one or the new one. One writer at a time."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
