"""Brush strokes as a lesson's mask."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from amwi_ros.memory.lesson import VOID


class Stroke(NamedTuple):
    """A line of paint, in units that hold at any resolution."""

    value: int  # what it writes into the mask
    radius: float  # as a share of the picture's longer side
    points: Sequence[Sequence[float]]  # x and y from 0 to 1, edge to edge; one point is a click


def paint(strokes: Iterable[Stroke], size: tuple[int, ...], rest: int = VOID) -> np.ndarray:
    """Return an H×W uint8 mask with later strokes over earlier ones, and `rest` where there are none."""
    height, width = size[:2]
    mask = np.full((height, width), rest, np.uint8)
    for stroke in strokes:
        points = np.rint(np.asarray(stroke.points) * (width, height) - 0.5).clip(0, (width - 1, height - 1))
        line = np.vstack([points[:1], points]).astype(np.int32)  # OpenCV draws nothing for a single point
        cv2.polylines(mask, [line], False, (stroke.value,), max(1, round(2 * stroke.radius * max(height, width))))
    return mask
