"""Video files, through OpenCV's FFmpeg."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from amwi_ros.formats.recordings.recording import Frame, Recording

log = logging.getLogger(__name__)

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".h264"})
USUAL_RATE = 30.0


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)  # absolute, so that no name reads as a URL
    try:
        if not capture.isOpened():
            raise ValueError(f"{path}: not a video that can be read")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def open_video(path: Path, name: Path) -> Recording:
    with _capture(path) as capture:
        count, rate = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT))), capture.get(cv2.CAP_PROP_FPS)
    return Recording(
        str(path), name, count, partial(_frames, path, name, count), rate if 0 < rate <= 1000 else USUAL_RATE
    )


def _frames(path: Path, name: Path, declared: int) -> Iterator[Frame]:
    with _capture(path) as capture:
        for number in itertools.count():
            found, pixels = capture.read()
            if not found:
                break
            yield Frame(name / f"{number:06}", partial(cv2.cvtColor, pixels, cv2.COLOR_BGR2RGB))
    if not number:
        raise ValueError(f"{path}: no frame can be decoded")
    if number < declared:
        log.warning("%s ended after %d frames, and declares about %d: it may be cut short", path, number, declared)


class VideoWriter:
    """Writes RGB frames as MPEG-4. Its size is the first frame's, rounded up to even numbers."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate, self._written = path, rate, 0
        self._writer = cv2.VideoWriter()

    def write(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if not self._written:
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(str(self._path.absolute()), cv2.CAP_FFMPEG, codec, self._rate, even.shape[1::-1]):
                raise OSError(f"{self._path} cannot be written")
        self._writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))
        self._written += 1

    def close(self) -> None:
        self._writer.release()
        # OpenCV reports no failed write, so read the count back.
        if self._written and (kept := open_video(self._path, Path()).count) != self._written:
            raise OSError(f"{self._path} holds {kept} of {self._written} frames: is the disk full?")
