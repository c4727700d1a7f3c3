"""Telling which format a file or folder is in."""

from __future__ import annotations

import logging
from pathlib import Path

from amwi_ros.formats.annotations import coco, export, labelme, mask_folder, yolo
from amwi_ros.formats.annotations.lesson import Entry, Reading
from amwi_ros.formats.annotations.text import read_json, read_lines
from amwi_ros.formats.image_files import is_image_file
from amwi_ros.formats.paths import Pictures, absolute, files_under, listing, sample

log = logging.getLogger(__name__)

EXPECTED = (
    "expected labelme or COCO JSON, a VOC, CVAT or YOLO segmentation folder, "
    "folders named images and masks, an export of a memory, or one image with --mask and --name"
)


def find_entries(path: Path, reading: Reading = Reading()) -> list[Entry]:  # noqa: B008 (it is frozen)
    """List the lessons in a file or folder, and log the pictures and JSON files in it that are part of none."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if reading.mask:
        if path.is_dir() or not reading.name:
            raise ValueError("--mask goes with one image, and with --name for the class that it marks")
        return [mask_folder.find_single(path, reading.mask, reading.name, reading.exif)]
    if path.suffix.lower() == ".zip" and path.is_file():
        raise ValueError(f"{path}: unpack it, and teach the folder")
    if path.name.casefold() in mask_folder.LEGENDS or path.suffix.lower() in (".yaml", ".yml"):
        path = path.parent
    entries = (
        _in_folder(path, Pictures(path), reading) if path.is_dir() else _in_file(path, Pictures(path.parent), reading)
    )
    if not entries:
        raise ValueError(f"{path}: found no annotations; {EXPECTED}")
    if path.is_dir():
        used = {absolute(file) for entry in entries for file in entry.files}
        wanted = (file for file in files_under(path) if is_image_file(file) or _is_json(file))
        if unused := [file for file in wanted if absolute(file) not in used]:
            log.warning("Left out, as no annotation goes with them or they hold none: %s", sample(unused))
    return _of_split(entries, path, reading.split) if reading.split else entries


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _in_file(path: Path, pictures: Pictures, reading: Reading) -> list[Entry]:
    if not _is_json(path):
        return []
    data = read_json(path)
    if export.is_export(data):
        entries = export.find(path, data)
    elif labelme.is_labelme(data):
        entries = labelme.find(path, data, pictures, reading)
    else:
        entries = coco.find(path, data, reading) if coco.is_coco(data) else []
    if entries and reading.name:
        raise ValueError(f"{path}: names its classes itself, so --name does not apply")
    return entries


def _in_folder(folder: Path, pictures: Pictures, reading: Reading) -> list[Entry]:
    paths = listing(folder)
    described = [entry for path in paths if path.is_file() for entry in _in_file(path, pictures, reading)]
    if not described and (entries := mask_folder.find(folder, reading) or yolo.find(folder, reading)):
        return entries
    return described + [entry for path in paths if path.is_dir() for entry in _in_folder(path, pictures, reading)]


def _of_split(entries: list[Entry], root: Path, split: str) -> list[Entry]:
    """Those that VOC's list of that name holds, or else those in a folder of that name."""
    lists = (
        [path for path in files_under(root) if path.match(f"ImageSets/Segmentation/{split}.txt")]
        if root.is_dir()
        else []
    )
    stems = {Path(line).name for path in lists for line in read_lines(path).values()}
    if lists:
        chosen = [entry for entry in entries if entry.files[0].stem in stems]
    else:
        above = len(absolute(root).parts) - 1
        chosen = [entry for entry in entries if split in absolute(entry.files[0]).parts[above:-1]]
    if not chosen:
        raise ValueError(f"{root}: has no split named {split!r}, as a folder or in ImageSets/Segmentation")
    return chosen
