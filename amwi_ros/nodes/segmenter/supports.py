"""A Support message, read as the arguments of `Segmenter.teach`."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING

import numpy as np

from amwi_ros.formats.ros_image import decode_image, decode_mask
from amwi_ros.msg import Support
from amwi_ros.nodes.segmenter.stream import Stream

if TYPE_CHECKING:
    from amwi_ros.segmenter import Segmenter

FRAME_GRACE = 0.5  # seconds: a support can overtake the frame that it names


class PendingSupport:
    """Made on arrival, so that it holds on to its camera frame however long it then waits in a queue."""

    def __init__(self, support: Support, stream: Stream) -> None:
        self.support, self._stream, self._arrived = support, stream, time.monotonic()
        image = support.image
        self._picture = image if len(image.data) or image.height or image.width else None
        if self._picture is None:
            with contextlib.suppress(ValueError):  # `read` meets it again, and reports it
                self._picture = stream.find_frame(support.header)
        self.size = len(support.mask.data) + (0 if self._picture is None else len(self._picture.data))

    def read(self, segmenter: Segmenter) -> tuple[np.ndarray, np.ndarray, list[tuple[int, str]]]:
        """Return the image, the mask and the labels, or raise ValueError."""
        mask = decode_mask(self.support.mask)
        return self._image(segmenter), mask, [(label.id, label.name) for label in self.support.labels]

    def _image(self, segmenter: Segmenter) -> np.ndarray:
        header, picture = self.support.header, self._picture
        if picture is None:
            time.sleep(max(0.0, self._arrived + FRAME_GRACE - time.monotonic()))
            picture = self._stream.find_frame(header)
        if picture is not None:
            return decode_image(picture)
        # A support that is sent again, its result having been lost, must not be refused because its frame has gone.
        with contextlib.suppress(ValueError):
            return segmenter.lesson(self.support.id).image
        stamp = f"{header.stamp.sec}.{header.stamp.nanosec:09d}"
        raise ValueError(f"the support's image is empty, and no recent camera frame has its stamp, {stamp}")
