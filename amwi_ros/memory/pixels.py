"""Images and masks in the file, each kept once under the hash of its content."""

import zlib

import numpy as np

from amwi_ros.memory import packing
from amwi_ros.memory.database import Database


class Pixels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, fingerprint: bytes, pixels: np.ndarray) -> None:
        if not self._holds(fingerprint):
            data = packing.pack(pixels, packing.QUICK if self._database.path is None else packing.SMALL)
            self._insert(fingerprint, data, pixels.shape[0], pixels.shape[1])

    def get(self, fingerprint: bytes) -> np.ndarray:
        return packing.unpack(*self._packed(fingerprint))

    def copy_from(self, source: "Pixels", fingerprint: bytes) -> None:
        if not self._holds(fingerprint):
            self._insert(fingerprint, *source._packed(fingerprint))

    def verify(self, fingerprint: bytes) -> int:
        """Return the stored size in bytes, or raise DamagedMemoryError."""
        return len(self._packed(fingerprint)[0])

    def _holds(self, fingerprint: bytes) -> bool:
        return bool(self._database.rows("SELECT 1 FROM pixels WHERE hash = ?", fingerprint))

    def _insert(self, fingerprint: bytes, data: bytes, height: int, width: int) -> None:
        crc = _checksum(data, height, width)
        self._database.insert("pixels", hash=fingerprint, height=height, width=width, crc=crc, data=data)

    def _packed(self, fingerprint: bytes) -> tuple[bytes, int, int]:
        rows = self._database.rows("SELECT data, height, width, crc FROM pixels WHERE hash = ?", fingerprint)
        if not rows:
            raise self._database.damaged("a lesson's pixels are missing")
        data, height, width, crc = rows[0]
        if not isinstance(data, bytes) or _checksum(data, height, width) != crc:
            raise self._database.damaged("a lesson's pixels fail their checksum")
        return data, height, width


def _checksum(data: bytes, height: int, width: int) -> int:
    return zlib.crc32(data, zlib.crc32(f"{height} {width}".encode()))
