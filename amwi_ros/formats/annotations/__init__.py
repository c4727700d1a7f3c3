"""Annotation files as lessons."""

from collections.abc import Iterator
from pathlib import Path

from amwi_ros.formats.annotations.discovery import find_entries
from amwi_ros.formats.annotations.lesson import Entry, FileLesson, Reading

__all__ = ["Entry", "FileLesson", "Reading", "find_entries", "read_lessons"]


def read_lessons(path: Path | str, reading: Reading = Reading()) -> Iterator[FileLesson]:  # noqa: B008 (it is frozen)
    """Decode the lessons of a file or folder one at a time, those that mark nothing included."""
    return (entry.read() for entry in find_entries(Path(path), reading))
