"""A second view of a lesson, which costs nothing when segmenting."""

import cv2
import numpy as np

from amwi_ros.model.interfaces import BACKGROUND, Example

FILL = 0.65  # the share of the close-up's width or height that the marked pixels span
# The window moves in steps, so that one more stroke seldom changes it and a preview can reuse its features.
SHARES = np.geomspace(1 / 3, 1, 4)  # of the image's width and height
STEPS = 6  # to the window's own length


def views_of(example: Example) -> list[Example]:
    """Return the example, and its close-up if it marks an object."""
    return [example, close_up(example)] if example.target.max() > BACKGROUND else [example]


def close_up(example: Example) -> Example:
    """Return the example mirrored, and cropped about its marked pixels so that a small object fills many patches."""
    height, width = example.target.shape
    left, top, across, down = cv2.boundingRect((example.target > BACKGROUND).view(np.uint8))
    share = SHARES[np.abs(np.log(SHARES * FILL / max(across / width, down / height))).argmin()]
    window = _about(top + down / 2, share, height), _about(left + across / 2, share, width)
    return Example(cv2.flip(example.image[window], 1), cv2.flip(example.target[window], 1), example.listed)


def _about(centre: float, share: float, length: int) -> slice:
    size = max(1, round(share * length))
    start = int(np.clip(round(STEPS * centre / size - STEPS / 2) * size // STEPS, 0, length - size))
    return slice(start, start + size)
