"""Lossless packing of images and masks: differences between neighbours, then Zstandard.

Photos come out smaller than as PNG in a third of the time, which matters because a lesson waits for it.
"""

import hashlib

import numpy as np
import zstandard

PLAIN = b"\0"  # starts an image that is not packed, which only a memory in RAM holds


def fingerprint(pixels: np.ndarray) -> bytes:
    """Return the SHA-256 of a contiguous uint8 array's shape and content."""
    digest = hashlib.sha256(str(pixels.shape).encode())
    digest.update(pixels.data)
    return digest.digest()


def plain(image: np.ndarray) -> bytes:
    return PLAIN + image.data


def pack(pixels: np.ndarray) -> bytes:
    """Pack an H×W×3 image or an H×W mask. All arithmetic wraps around at 256."""
    planes = np.atleast_3d(pixels).transpose(2, 0, 1).copy()
    if len(planes) == 3:
        planes[::2] -= planes[1]  # red and blue, less green
    down = planes.copy()
    np.subtract(planes[:, 1:], planes[:, :-1], out=down[:, 1:])
    planes[:, :, 0] = down[:, :, 0]
    np.subtract(down[:, :, 1:], down[:, :, :-1], out=planes[:, :, 1:])
    return zstandard.compress(planes.data, 1)


def unpack(data: bytes, height: int, width: int) -> np.ndarray:
    """Undo `pack` or `plain`, or raise ValueError."""
    if data.startswith(PLAIN):
        return np.frombuffer(data, np.uint8, offset=1).reshape(height, width, 3).copy()
    try:
        if zstandard.frame_content_size(data) not in (height * width, 3 * height * width):
            raise ValueError("the pixels do not have their stated size")
        steps = np.frombuffer(zstandard.decompress(data), np.uint8)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from error
    planes = steps.reshape(-1, height, width).cumsum(2, dtype=np.uint8)
    for row in range(1, height):  # several times quicker than cumsum, which would walk down each column
        planes[:, row] += planes[:, row - 1]
    if len(planes) == 1:
        return planes[0]
    return np.dstack([planes[0] + planes[1], planes[1], planes[2] + planes[1]])
