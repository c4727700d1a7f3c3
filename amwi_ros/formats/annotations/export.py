"""A memory's lessons as plain files: images, palette masks, and a JSON index that says what each lesson lists."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from amwi_ros.formats.annotations.lesson import Entry, FileLesson
from amwi_ros.formats.annotations.text import checked
from amwi_ros.formats.image_files import read_image, read_mask, write_image, write_palette_mask
from amwi_ros.memory.lesson import Lesson

INDEX = "lessons.json"


class _Row(Struct):
    image: str
    mask: str
    labels: dict[int, str]
    id: str | None = None
    time: float | None = None


class _Index(Struct):
    amwi_lessons: Literal[1]  # the format's version
    lessons: list[_Row]


def write_export(folder: Path, lessons: Iterable[Lesson]) -> int:
    """Write lessons, one at a time, to a new or empty folder, and return how many. A failure leaves no part of it."""
    folder = Path(folder).resolve()
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty: export to a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        draft = Path(scratch)
        (draft / "images").mkdir()
        (draft / "masks").mkdir()
        for number, lesson in enumerate(lessons, 1):
            row = _Row(f"images/{number:06}.png", f"masks/{number:06}.png", lesson.labels, lesson.id, lesson.time)
            write_image(draft / row.image, lesson.image)
            write_palette_mask(draft / row.mask, lesson.mask)
            rows.append(row)
        (draft / INDEX).write_bytes(msgspec.json.format(msgspec.json.encode(_Index(1, rows))))
        for name in (INDEX, "images", "masks"):
            (draft / name).rename(folder / name)
    return len(rows)


def is_export(data: Any) -> bool:
    return isinstance(data, dict) and "amwi_lessons" in data


def find(path: Path, data: Any) -> list[Entry]:
    rows = checked(data, _Index, path).lessons
    return [Entry((path.parent / row.image, path.parent / row.mask, path), partial(_read, path, row)) for row in rows]


def _read(index: Path, row: _Row) -> FileLesson:
    mask = index.parent / row.mask
    return FileLesson(mask, read_image(index.parent / row.image), read_mask(mask), row.labels, exported_id=row.id)
