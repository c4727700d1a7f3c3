"""A track's way through space."""

import collections

import numpy as np

WINDOW = 0.4  # seconds over which velocity is taken
# A smaller surprise is mostly noise, and a larger one is movement: shares of an object's distance and of its thickness,
# within which its median slides as its mask changes.
JITTER, SLIDE = 0.015, 0.25
LEAST_GAIN = 0.25
RESHAPING = 0.04  # of its thickness: a surprise that comes with a larger change is of its visible part, not a movement


class Trajectory:
    """Steadies a still object's position, and does not lag behind a moving one's."""

    def __init__(self) -> None:
        self._measured: collections.deque[tuple[float, np.ndarray]] = collections.deque(maxlen=32)
        self._position, self._velocity = np.zeros(3), np.zeros(3)
        self._thicknesses: collections.deque[float] = collections.deque(maxlen=12)

    def update(self, stamp: float, position: np.ndarray, thickness: float) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the steadied position, and the velocity once there are two positions to take it from."""
        measured = self._measured
        if measured and stamp - measured[-1][0] > 2.5 * WINDOW:
            measured.clear()
        measured.append((stamp, position))
        self._thicknesses.append(thickness)
        if len(measured) == 1:
            self._position, self._velocity = position, np.zeros(3)
            return position.copy(), None
        while len(measured) > 2 and stamp - measured[0][0] > WINDOW:
            measured.popleft()
        times, places = np.array([time - stamp for time, _ in measured]), np.array([place for _, place in measured])
        jitter = JITTER * position[2] + SLIDE * min(thickness, 0.2 * position[2])
        expected = self._position - self._velocity * times[-2]
        surprise = float(np.linalg.norm(position - expected)) / jitter
        gain = min(1.0, max(LEAST_GAIN, surprise**2))
        if surprise < 2:
            gain /= 1 + ((thickness - np.median(self._thicknesses)) / (RESHAPING * thickness + 1e-3)) ** 2
        times -= times.mean()
        self._position, velocity = expected + gain * (position - expected), times @ places / (times @ times)
        noise = (jitter / 2) ** 2 / (times @ times)  # of the velocity, squared
        self._velocity = velocity * (1 - noise / max(noise, velocity @ velocity))
        return self._position.copy(), velocity
