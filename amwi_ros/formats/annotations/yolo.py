"""YOLO's segmentation folders: a text file an image, and in it a class number and a polygon a line."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path

import numpy as np

from amwi_ros.formats.annotations import regions
from amwi_ros.formats.annotations.legend import Legend, read_name_list, read_yolo_yaml
from amwi_ros.formats.annotations.lesson import Entry, FileLesson, Labels, Photo, Reading
from amwi_ros.formats.annotations.pairs import pair_up
from amwi_ros.formats.annotations.text import read_lines
from amwi_ros.formats.image_files import is_image_file
from amwi_ros.formats.paths import children, files_under, image_folder, listing, set_folder

log = logging.getLogger(__name__)

NAME_LISTS = ("classes.txt", "class_names.txt", "obj.names")
OVERSHOOT = 0.1  # tools let a polygon stray a little outside the image


def find(folder: Path, reading: Reading) -> list[Entry]:
    label_root, pairs = _pairs(folder)
    if not pairs:
        return []
    used = {number: path for _, path in pairs for number, _ in _polygons(path)}
    names = _names(folder, label_root, used, reading.name)
    return [Entry(pair, partial(_read, *pair, names, reading.exif or "upright")) for pair in pairs]


def _pairs(folder: Path) -> tuple[Path, list[tuple[Path, Path]]]:
    def is_label(path: Path) -> bool:
        return path.suffix.lower() == ".txt" and path.name.casefold() not in NAME_LISTS

    images = image_folder(folder)
    for label_root in children(folder, ("labels",)):
        if images and label_root.is_dir():
            return label_root, pair_up(list(filter(is_label, files_under(label_root))), label_root, images)
    files = listing(folder)
    pictures = list(filter(is_image_file, files))
    stems = {path.stem for path in pictures}
    return folder, pair_up([path for path in files if is_label(path) and path.stem in stems], folder, folder, pictures)


def _names(folder: Path, label_root: Path, used: dict[int, Path], name: str | None) -> dict[int, str]:
    if name:
        if len(used) > 1:
            raise ValueError(f"{folder}: has {len(used)} classes, so which is {name!r}? Name them in data.yaml")
        return dict.fromkeys(used, name)
    legend = _legend(folder) or _legend(label_root) or _legend(set_folder(folder))
    if legend is None:
        log.warning("No data.yaml or classes.txt names the classes of %s, so they are named after it", folder)
        return {number: f"{set_folder(folder).name}_{number}" for number in used}
    for number in used.keys() - legend.names.keys():
        raise ValueError(f"{used[number]}: has the class {number}, which {legend.path} does not name")
    legend.refuse_if_ambiguous(used)
    return legend.names


def _legend(folder: Path) -> Legend | None:
    yamls = [path for path in listing(folder) if path.suffix.lower() in (".yaml", ".yml")]
    legends = [legend for path in yamls if (legend := read_yolo_yaml(path))]
    legends = legends or [read_name_list(path, zero_is_a_class=True) for path in children(folder, NAME_LISTS)]
    for other in legends[1:]:
        if other.names != legends[0].names:
            raise ValueError(f"{legends[0].path} and {other.path} name the classes differently: keep one")
    return legends[0] if legends else None


def _polygons(path: Path) -> list[tuple[int, np.ndarray]]:
    """Each line's class number, and its N×2 points as shares of the width and height."""
    polygons = []
    for number, line in read_lines(path).items():
        if line.startswith("#"):
            continue
        try:
            label, *coordinates = map(float, line.split())
            if len(coordinates) == 4:
                raise ValueError("a box, as for detection, has no outline to learn from")
            if len(coordinates) < 6 or len(coordinates) % 2 or label < 0 or not label.is_integer():
                raise ValueError("expected a class number, then x and y for three or more points")
            points = np.reshape(coordinates, (-1, 2))
            if not (abs(points - 0.5) <= 0.5 + OVERSHOOT).all():
                raise ValueError("coordinates must be from 0 to 1")
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
        polygons.append((int(label), points))
    return polygons


def _read(image: Path, path: Path, names: dict[int, str], exif: str) -> FileLesson:
    photo, labels = Photo.read(image), Labels(path)
    size = photo.stored_size if exif == "stored" else photo.size
    found = [
        (names[number], regions.from_polygons([(points * size[::-1]).ravel().tolist()], size))
        for number, points in _polygons(path)
    ]
    mask = np.zeros(size, np.uint8, order="F")
    for name, region in sorted(found, key=lambda item: (-regions.area(item[1]), item[0])):
        np.copyto(mask, np.uint8(labels.value(name)), where=regions.pixels(region))
    return photo.lesson(mask, labels, exif)
