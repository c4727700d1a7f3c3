"""The connected regions of a mask, as objects."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import RegionOfInterest

from amwi_ros import limits
from amwi_ros.formats.masks import values_in
from amwi_ros.msg import Object
from amwi_ros.nodes.segmenter.depth import Surface

if TYPE_CHECKING:
    from amwi_ros.segmenter import Segmentation

POSITION_SAMPLES = 4096  # about as many pixels of a large region as its median needs


class _Region(NamedTuple):
    area: int
    class_id: int
    left: int
    top: int
    inside: np.ndarray  # booleans, of the box's size


def find_objects(found: Segmentation, min_area: int, surface: Surface | None = None) -> list[Object]:
    """Return the 8-connected regions of each class, largest first."""
    present = sorted(values_in(found.mask) - {0})
    regions = [region for class_id in present for region in _regions(found.mask, class_id, min_area)]
    regions.sort(key=lambda region: -region.area)
    return [_describe(region, found, surface) for region in regions[: limits.MAX_OBJECTS]]


def _regions(mask: np.ndarray, class_id: int, min_area: int) -> list[_Region]:
    pixels = (mask == class_id).view(np.uint8)
    left, top, width, height = cv2.boundingRect(pixels)
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(pixels[top : top + height, left : left + width])
    regions = []
    for number in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[: limits.MAX_OBJECTS] + 1:
        x, y, width, height, area = stats[number].tolist()
        if area < min_area:
            break
        regions.append(_Region(area, class_id, left + x, top + y, numbers[y : y + height, x : x + width] == number))
    return regions


def _describe(region: _Region, found: Segmentation, surface: Surface | None) -> Object:
    height, width = region.inside.shape
    box = np.s_[region.top : region.top + height, region.left : region.left + width]
    inside = region.inside.view(np.uint8)
    moments = cv2.moments(inside, binaryImage=True)
    position = [math.nan] * 3
    if surface is not None:
        measured = np.flatnonzero(region.inside & np.isfinite(surface.depth[box]))
        if measured.size:
            rows, columns = np.divmod(measured[:: 1 + measured.size // POSITION_SAMPLES], width)
            # The median, because a mask's edge takes in some of whatever lies behind.
            position = np.median(surface.points_at(region.top + rows, region.left + columns), axis=1).tolist()
    return Object(
        id=region.class_id,
        name=found.classes[region.class_id],
        score=cv2.mean(found.confidence[box], inside)[0] / 255,
        box=RegionOfInterest(x_offset=region.left, y_offset=region.top, width=width, height=height),
        centroid_x=region.left + moments["m10"] / region.area,
        centroid_y=region.top + moments["m01"] / region.area,
        area=region.area,
        has_position=not math.isnan(position[0]),
        position=Point(x=position[0], y=position[1], z=position[2]),
    )
