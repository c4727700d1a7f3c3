"""How an image is laid on a network's grid of patches."""

import math

import cv2
import numpy as np

PATCH = 14  # pixels on the side of one of DINOv2's patches

# Few shapes, so that few graphs are compiled. An ordinary camera's picture is stretched by 16% at most.
ASPECTS = (1 / 3, 9 / 16, 3 / 4, 1.0, 4 / 3, 16 / 9, 3.0)


def grid_for(height: int, width: int, patches: int) -> tuple[int, int]:
    """Return the rows and columns, about `patches` in all, that the whole image is resized to."""
    aspect = min(ASPECTS, key=lambda candidate: abs(math.log(candidate * height / width)))
    return round(math.sqrt(patches / aspect)), round(math.sqrt(patches * aspect))


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return a new H×W×3 uint8 image that covers `image` edge to edge, averaging what it shrinks."""
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
