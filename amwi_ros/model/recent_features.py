"""The features of the last few pictures, for previews, which come stroke after stroke on one frozen frame."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

import numpy as np

from amwi_ros.model.interfaces import Backbone, Features

KEPT = 8  # a frame, and the flips and crops that a rule makes of it


class RecentFeatures:
    """A backbone that, inside `remembering`, does not describe a picture twice. Other threads go straight through."""

    def __init__(self, backbone: Backbone) -> None:
        self.key, self.device = backbone.key, backbone.device
        self._backbone = backbone
        self._recent: list[tuple[np.ndarray, Features]] = []  # replaced, never changed, so threads need no lock
        self._thread = threading.local()

    @contextlib.contextmanager
    def remembering(self) -> Iterator[None]:
        self._thread.remembers = True
        try:
            yield
        finally:
            self._thread.remembers = False

    def __call__(self, image: np.ndarray) -> Features:
        if not getattr(self._thread, "remembers", False):
            return self._backbone(image)
        seen = next((pair for pair in self._recent if np.array_equal(pair[0], image)), None)
        seen = seen or (own := image.copy(), self._backbone(own))  # features may look at their image later
        self._recent = [seen, *(pair for pair in self._recent if pair is not seen)][:KEPT]
        return seen[1]
