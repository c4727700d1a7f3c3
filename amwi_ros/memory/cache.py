"""The cache in the file: what a model made of the lessons, so that reopening need not relearn them.

A cache names the very lessons that it holds, so one that lags is still of use, and a wrong one is never taken as right.
"""

from __future__ import annotations

import json
import zlib
from typing import NamedTuple

from amwi_ros.memory.database import Database
from amwi_ros.memory.store import Entry

KEPT = 2  # caches: the model in use, and the one before it


class Manifest(NamedTuple):
    alpha: float | None
    entries: tuple[Entry, ...]
    tensors: dict[str, int]  # name → row of the table of tensors


def read_manifest(database: Database, key: str) -> Manifest | None:
    """Return None where there is no cache under `key`, or a damaged one."""
    contents = _intact(database.rows("SELECT crc, contents FROM caches WHERE key = ?", key))
    if contents is None:
        return None
    alpha, entries, tensors = json.loads(contents)
    return Manifest(alpha, tuple(Entry(n, a, tuple(map(tuple, ids))) for n, a, ids in entries), tensors)


def write_manifest(database: Database, key: str, manifest: Manifest) -> None:
    """Switch to tensors that are already written, and delete those that they replace."""
    contents = json.dumps(manifest).encode()
    with database.writing():
        database.rows("INSERT OR REPLACE INTO caches VALUES (?, ?, ?)", key, zlib.crc32(contents), contents)
        database.rows("DELETE FROM caches WHERE rowid NOT IN (SELECT rowid FROM caches ORDER BY 1 DESC LIMIT ?)", KEPT)
        drop_unused_tensors(database, {key: manifest})


def read_tensor(database: Database, number: int) -> bytes | None:
    return _intact(database.rows("SELECT crc, data FROM tensors WHERE number = ?", number))


def write_tensors(database: Database, tensors: dict[str, bytes]) -> dict[str, int]:
    with database.writing():
        return {name: database.insert("tensors", crc=zlib.crc32(data), data=data) for name, data in tensors.items()}


def stored_tensors(database: Database) -> set[int]:
    return {number for (number,) in database.rows("SELECT number FROM tensors")}


def drop_stale(database: Database, surviving: tuple[Entry, ...]) -> None:
    """Delete each cache that holds anything of a lesson that has not survived."""
    with database.writing():
        for (key,) in database.rows("SELECT key FROM caches"):
            manifest = read_manifest(database, key)
            if manifest is None or not set(manifest.entries) <= set(surviving):
                database.rows("DELETE FROM caches WHERE key = ?", key)
        drop_unused_tensors(database, {})


def drop_unused_tensors(database: Database, at_hand: dict[str, Manifest]) -> None:
    with database.writing():
        unused = stored_tensors(database)
        for (key,) in database.rows("SELECT key FROM caches"):
            if manifest := at_hand.get(key) or read_manifest(database, key):
                unused -= set(manifest.tensors.values())
        for number in unused:
            database.rows("DELETE FROM tensors WHERE number = ?", number)


def _intact(rows: list[tuple[int, bytes]]) -> bytes | None:
    return next((data for crc, data in rows if isinstance(data, bytes) and zlib.crc32(data) == crc), None)
