"""Look-ups on uint8 masks, many times faster than NumPy's."""

from collections.abc import Mapping

import cv2
import numpy as np


def values_in(mask: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist())


def translate(mask: np.ndarray, values: Mapping[int, int], others: int = 0) -> np.ndarray:
    """Return a mask with `values` looked up, and `others` in place of the rest."""
    table = np.full(256, others, np.uint8)
    table[list(values)] = list(values.values())
    return cv2.LUT(mask, table)
