"""Polygons and run-length codes as pixels. pycocotools trusts its input, so it is checked here first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

Region = dict[str, Any]  # pycocotools' compressed runs


def from_polygons(polygons: Sequence[Sequence[float]], size: tuple[int, int]) -> Region:
    """The union of polygons, each x, y, x, y... in pixels."""
    reach = max(size)
    for polygon in polygons:
        if len(polygon) % 2:
            raise ValueError("a polygon has an odd number of coordinates")
        if not all(-reach <= coordinate <= 2 * reach for coordinate in polygon):
            raise ValueError("a polygon lies far outside the image")
    # Two points have no area, and pycocotools would take them for a box.
    areas = [list(polygon) for polygon in polygons if len(polygon) >= 6]
    if not areas:
        return from_runs([size[0] * size[1]], size)
    return dict(coco_mask.merge(coco_mask.frPyObjects(areas, *size)))


def from_runs(counts: str | list[int], size: tuple[int, int]) -> Region:
    """Either of COCO's run-length forms."""
    damaged = ValueError(f"the run lengths do not cover {size[1]}×{size[0]} pixels")
    if isinstance(counts, str):
        # A value's last character is from "0" to "O": without one, the decoder would read on past the end.
        if not counts or min(counts) < "0" or max(counts) > "o" or counts[-1] > "O":
            raise damaged
        region: Any = {"size": list(size), "counts": counts.encode()}
        if coco_mask.encode(coco_mask.decode(region))["counts"] != region["counts"]:
            raise damaged
        return dict(region)
    if sum(counts) != size[0] * size[1] or min(counts) < 0:
        raise damaged
    runs: Any = {"size": list(size), "counts": counts}
    return dict(coco_mask.frPyObjects(runs, *size))


def area(region: Any) -> int:
    return int(coco_mask.area(region))


def pixels(region: Any) -> np.ndarray:
    """H×W booleans, column by column in memory."""
    return coco_mask.decode(region).view(bool)
