"""COCO's instance JSON: polygons, both run-length forms, and crowds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from amwi_ros.formats.annotations import regions
from amwi_ros.formats.annotations.lesson import Entry, FileLesson, Labels, Photo, Reading
from amwi_ros.formats.annotations.text import checked, read_json
from amwi_ros.formats.paths import Pictures, only
from amwi_ros.memory.lesson import VOID


class _Runs(Struct):
    size: tuple[int, int]
    counts: str | list[int]


class _Annotation(Struct):
    image_id: int | str
    category_id: int | str
    segmentation: list[list[float]] | _Runs | None = None
    bbox: list[float] | None = None
    iscrowd: bool | float | None = False


class _Image(Struct):
    id: int | str
    file_name: str
    height: int
    width: int


class _Category(Struct):
    id: int | str
    name: str


class _File(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class Instance(NamedTuple):
    category: str
    crowd: bool
    mask: np.ndarray  # H×W booleans


@dataclass(frozen=True)
class CocoImage:
    """One image of a COCO file, with its annotations still undecoded."""

    source: Path
    path: Path
    size: tuple[int, int]  # H, W
    annotations: list[tuple[str, _Annotation]] = field(default_factory=list)

    def instances(self) -> Iterator[Instance]:
        """Those with an outline: crowds first, then from large to small, which is the order to paint them in."""
        outlined = [
            (name, bool(a.iscrowd), self._region(a.segmentation)) for name, a in self.annotations if a.segmentation
        ]
        for name, crowd, region in sorted(outlined, key=lambda item: (not item[1], -regions.area(item[2]), item[0])):
            yield Instance(name, crowd, regions.pixels(region))

    def lesson(self, exif: str | None = None) -> FileLesson:
        photo = Photo.read(self.path)
        photo.needs_turning(self.size, self.source, exif)  # refuses a false size before it is allocated
        mask = np.zeros(self.size, np.uint8, order="F")
        boxes = [annotation.bbox for _, annotation in self.annotations if not annotation.segmentation]
        for box in boxes:
            if not box or len(box) != 4 or not np.isfinite(box).all():
                raise ValueError(f"{self.source}: an annotation of {self.path.name} has neither outline nor box")
            left, top, right, bottom = (max(0, round(edge)) for edge in (*box[:2], box[0] + box[2], box[1] + box[3]))
            mask[top:bottom, left:right] = VOID
        labels = Labels(self.path)
        # A crowd is taught as its class: its pixels are of that class, and CVAT flags every brushed mask as one.
        for instance in self.instances():
            np.copyto(mask, np.uint8(labels.value(instance.category)), where=instance.mask)
        notes = ("has a box with no outline, whose inside is left unlabelled",) if boxes else ()
        return photo.lesson(mask, labels, exif, notes)

    def _region(self, segmentation: list[list[float]] | _Runs) -> regions.Region:
        try:
            if isinstance(segmentation, list):
                return regions.from_polygons(segmentation, self.size)
            if segmentation.size != self.size:
                raise ValueError(f"its size is {list(segmentation.size)}, but the image's is {list(self.size)}")
            return regions.from_runs(segmentation.counts, self.size)
        except ValueError as error:
            raise ValueError(f"{self.source}: in an annotation of {self.path.name}, {error}") from None


def is_coco(data: Any) -> bool:
    return isinstance(data, dict) and {"images", "annotations", "categories"} <= data.keys()


def read_coco(path: Path, data: Any = None) -> list[CocoImage]:
    """List the file's images. `data` is its content, where that has been parsed already."""
    content = checked(read_json(path) if data is None else data, _File, path)
    folder = path.absolute().parent
    pictures = Pictures(folder.parent if folder.name.casefold() == "annotations" else folder)
    files = [only(pictures.matching(i.file_name, path), path, f"the image {i.file_name}") for i in content.images]
    _refuse_repeats(path, "category id", [str(category.id) for category in content.categories])
    _refuse_repeats(path, "image id", [str(image.id) for image in content.images])
    _refuse_repeats(path, "image", [str(file) for file in files])
    names = {str(category.id): category.name for category in content.categories}
    images = {
        str(image.id): CocoImage(path, file, (image.height, image.width))
        for image, file in zip(content.images, files, strict=True)
    }
    for number, annotation in enumerate(content.annotations):
        try:
            images[str(annotation.image_id)].annotations.append((names[str(annotation.category_id)], annotation))
        except KeyError as error:
            raise ValueError(
                f"{path}: annotations[{number}] names an image or category {error} that is not listed"
            ) from None
    return list(images.values())


def _refuse_repeats(path: Path, what: str, items: list[str]) -> None:
    for item, count in Counter(items).most_common(1):
        if count > 1:
            raise ValueError(f"{path}: the {what} {item} is listed {count} times")


def find(path: Path, data: Any, reading: Reading) -> list[Entry]:
    return [Entry((image.path, path), partial(image.lesson, reading.exif)) for image in read_coco(path, data)]
