"""labelme's JSON. Shapes are drawn as labelme draws them: the package itself is a desktop program that needs Qt."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from msgspec import Struct
from PIL import Image, ImageDraw

from amwi_ros.formats.annotations.lesson import Entry, FileLesson, Labels, Photo, Reading
from amwi_ros.formats.annotations.text import checked, read_json
from amwi_ros.formats.image_files import open_picture
from amwi_ros.formats.paths import IMAGE_FOLDERS, Pictures, only
from amwi_ros.memory.lesson import VOID

LINE_WIDTH = 10
POINT_RADIUS = 5
STROKES = ("point", "points", "line", "linestrip")
FEWEST_POINTS = {
    "polygon": 3, "oriented_rectangle": 4, "rectangle": 2, "circle": 2, "mask": 2,
    "line": 2, "linestrip": 2, "point": 1, "points": 1,
}  # fmt: skip


class _Shape(Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: bytes | None = None


class _File(Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: bytes | None = None
    image_height: int | None = None
    image_width: int | None = None


def is_labelme(data: Any) -> bool:
    return isinstance(data, dict) and "shapes" in data


def find(path: Path, data: Any, pictures: Pictures, reading: Reading) -> list[Entry]:
    content = checked(data, _File, path)
    reference = PureWindowsPath(content.image_path or "")
    named = path.parent / reference.as_posix()
    if content.image_data:
        return [Entry((path, named), partial(_read, path, None, reading))]

    def near(name: str) -> list[Path]:
        """Another recording's folder may well hold a frame of the same name, so look only close by."""
        return [
            image
            for image in pictures.matching(name, path)
            if image in (named, path.parent / image.name)
            or (
                image.parent.name.casefold() in map(str.casefold, IMAGE_FOLDERS)
                and image.parent.parent in path.parents[:2]
            )
        ]

    # Files are often renamed in pairs, which leaves the old name inside the JSON.
    found = near(str(reference)) or near(reference.name) or near(path.stem + reference.suffix)
    image = only(found, path, f"its image {content.image_path}")
    return [Entry((path, image), partial(_read, path, image, reading))]


def _read(path: Path, image: Path | None, reading: Reading) -> FileLesson:
    content = checked(read_json(path), _File, path)
    photo = Photo.read(image) if image else Photo.read(path, content.image_data)
    size = (content.image_height or photo.size[0], content.image_width or photo.size[1])
    exif = reading.exif or "upright"  # labelme shows a photo upright
    photo.needs_turning(size, path, exif)  # refuses a false size before it is allocated
    labels = Labels(path)
    values = [labels.value(shape.label) for shape in content.shapes]
    outlined = {value for value, shape in zip(values, content.shapes, strict=True) if shape.shape_type not in STROKES}
    # A dot on a cup does not say that the rest of the cup is something else.
    sketch = bool(labels.names.keys() - outlined) and not reading.complete
    canvas = Image.new("L", size[::-1], VOID if sketch else 0)
    for number, (shape, value) in enumerate(zip(content.shapes, values, strict=True)):
        try:
            _draw(canvas, shape, value)
        except ValueError as error:
            raise ValueError(f"{path}: shapes[{number}] ({shape.label!r}): {error}") from None
    notes = ("marks a class by points or lines alone, so the rest is left unlabelled",) if sketch else ()
    return photo.lesson(np.asarray(canvas), labels, exif, notes)


def _draw(canvas: Image.Image, shape: _Shape, value: int) -> None:
    kind, points = shape.shape_type or "polygon", shape.points
    if kind not in FEWEST_POINTS:
        raise ValueError(f"unknown shape_type {kind!r}")
    if len(points) < FEWEST_POINTS[kind] or (kind == "circle" and len(points) != 2):
        raise ValueError(f"a {kind} cannot be made of {len(points)} points")
    if not all(abs(coordinate) <= 3 * max(canvas.size) for point in points for coordinate in point):
        raise ValueError("it lies far outside the image")
    draw = ImageDraw.Draw(canvas)
    xs, ys = zip(*points, strict=True)
    if kind == "mask":
        if not shape.mask:
            raise ValueError("a mask shape has no mask")
        with open_picture("its mask", shape.mask) as patch:
            stencil = Image.fromarray(np.asarray(patch.convert("L")) > 0)
        canvas.paste(value, (round(min(xs)), round(min(ys))), stencil)
    elif kind == "rectangle" and len(points) == 2:
        draw.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=value)
    elif kind in ("line", "linestrip"):
        draw.line(points, fill=value, width=LINE_WIDTH, joint="curve")
    elif kind in ("circle", "point", "points"):
        radius = math.dist(*points) if kind == "circle" else POINT_RADIUS
        for x, y in points[:1] if kind == "circle" else points:
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=value)
    else:
        draw.polygon(points, fill=value)
