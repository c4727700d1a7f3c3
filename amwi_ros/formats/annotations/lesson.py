"""What every reader gives, and the steps that they share to make it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from amwi_ros.formats.image_files import open_picture, orientation, upright_rgb
from amwi_ros.limits import MAX_CLASSES
from amwi_ros.memory.lesson import VOID, CheckedLesson, check_lesson
from amwi_ros.memory.names import BACKGROUND_NAME, name_key

IGNORE = "__ignore__"


def is_background(name: str) -> bool:
    return name_key(name).strip("_") == BACKGROUND_NAME


@dataclass(frozen=True)
class Reading:
    """What the user knows and the files may not say."""

    name: str | None = None  # the class of masks that mark only one
    mask: Path | None = None  # the mask of a single image
    complete: bool = False  # every pixel of every class is marked in every image
    exif: str | None = None  # masks were drawn on the "upright" photo, or on its pixels as "stored"
    split: str | None = None  # only this part of a data set, such as "train"


@dataclass(frozen=True)
class FileLesson:
    """The arguments of `Segmenter.teach`. No labels means that the file marks nothing."""

    source: Path
    image: np.ndarray  # H×W×3 uint8 RGB
    mask: np.ndarray  # H×W uint8
    labels: dict[int, str]
    notes: tuple[str, ...] = ()  # what the user should hear about the way it was read
    exported_id: str | None = None  # its id in the memory that it was exported from

    def check(self) -> CheckedLesson:
        """Return its standard form, or raise what the memory would, with the file's name."""
        try:
            return check_lesson(self.image, self.mask, self.labels)
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from None

    def content_id(self) -> str:
        """Depends on what is taught alone: not on the file's name or format, nor on the values that stand for names."""
        lesson = self.check()
        names = sorted((label.value, name_key(label.name)) for label in lesson.labels)
        digest = hashlib.sha256(json.dumps([lesson.mask.shape, names]).encode())
        digest.update(lesson.image.data)
        digest.update(lesson.mask.data)
        return f"file-{digest.hexdigest()[:24]}"


@dataclass(frozen=True)
class Entry:
    """A lesson that has been found but not yet decoded."""

    files: tuple[Path, ...]
    read: Callable[[], FileLesson]


@dataclass
class Labels:
    """Hands out one lesson's mask values to class names."""

    source: Path
    names: dict[int, str] = field(default_factory=dict)
    _values: dict[str, int] = field(default_factory=dict)

    def value(self, name: str) -> int:
        if is_background(name):
            return 0
        if name.strip() == IGNORE:
            return VOID
        value = self._values.setdefault(name_key(name), len(self._values) + 1)
        if value > MAX_CLASSES:
            raise ValueError(f"{self.source}: more than {MAX_CLASSES} classes in one image")
        self.names.setdefault(value, name.strip())
        return value


@dataclass(frozen=True)
class Photo:
    """An upright image, and the EXIF orientation that it was stored in."""

    path: Path
    image: np.ndarray
    turn: int

    @classmethod
    def read(cls, path: Path, content: bytes | None = None) -> Photo:
        with open_picture(path, content) as picture:
            turn = orientation(picture)
            return cls(path, upright_rgb(picture), turn)

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[0], self.image.shape[1]

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.turn >= 5 else self.size

    def needs_turning(self, size: tuple[int, ...], source: Path, exif: str | None) -> bool:
        """Whether an annotation of `size` (H, W) was drawn on the stored pixels, and not on the upright photo."""
        if size not in (self.size, self.stored_size):
            raise ValueError(
                f"{source}: annotates {size[1]}×{size[0]} pixels, but {self.path} has {self.size[1]}×{self.size[0]}"
            )
        if self.turn == 1 or self.stored_size != self.size:
            return size != self.size
        if exif is None:
            raise ValueError(
                f"{source}: {self.path} has an EXIF rotation that keeps its size, so the mask could be drawn on the "
                "photo as viewers show it (--exif upright) or on its pixels as they are stored (--exif stored)"
            )
        return exif == "stored"

    def lesson(self, mask: np.ndarray, labels: Labels, exif: str | None, notes: tuple[str, ...] = ()) -> FileLesson:
        """Make the lesson that lists just the classes which the mask marks."""
        picture = Image.fromarray(np.ascontiguousarray(mask))
        if self.needs_turning(mask.shape, labels.source, exif):
            picture.getexif()[ExifTags.Base.Orientation] = self.turn
            ImageOps.exif_transpose(picture, in_place=True)
        areas = picture.histogram()
        marked = {value: name for value, name in labels.names.items() if areas[value]}
        notes += tuple(
            f"has a {name!r} that covers no pixel" for value, name in labels.names.items() if not areas[value]
        )
        return FileLesson(labels.source, self.image, np.array(picture), marked, notes)
