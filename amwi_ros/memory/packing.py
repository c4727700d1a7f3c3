"""Lossless packing of images and masks: each row less the row above, then Zstandard.

It comes close to PNG in size at a fraction of the time, which matters because a lesson waits for it.
"""

import hashlib

import numpy as np
import zstandard

SMALL = 1
QUICK = -1000  # for lessons that stay in RAM: hardly more than a copy


def fingerprint(pixels: np.ndarray) -> bytes:
    """Return the SHA-256 of a contiguous uint8 array's shape and content."""
    digest = hashlib.sha256(str(pixels.shape).encode())
    digest.update(pixels.data)
    return digest.digest()


def pack(pixels: np.ndarray, level: int) -> bytes:
    steps = np.empty_like(pixels)
    steps[0] = pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=steps[1:])
    return zstandard.compress(steps.data, level)


def unpack(data: bytes, height: int, width: int) -> np.ndarray:
    """Return an H×W×3 image or an H×W mask."""
    pixels = np.frombuffer(zstandard.decompress(data), np.uint8).reshape(height, width, -1).copy()
    for row in range(1, height):  # several times quicker than cumsum, which walks down the columns
        pixels[row] += pixels[row - 1]
    return pixels[:, :, 0] if pixels.shape[2] == 1 else pixels
