"""Finding files in folders that were made on any system."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from amwi_ros.formats.image_files import is_image_file

IMAGE_FOLDERS = ("JPEGImages", "images", "image", "imgs", "img", "rgb", "frames")
MASK_FOLDERS = ("SegmentationClass", "SegmentationClassPNG", "masks", "mask", "annotations", "labels", "label", "gt")
SPLITS = frozenset({"train", "training", "val", "valid", "validation", "trainval", "test", "testing", "default"})


def absolute(path: Path) -> Path:
    """Without dots. Unlike `resolve`, it leaves a link the name that the user gave it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def listing(folder: Path) -> list[Path]:
    """A folder's entries in order, less hidden ones, what macOS adds to archives, and links that lead in a circle."""
    with os.scandir(folder) as entries:
        names = [
            entry.name
            for entry in entries
            if not entry.name.startswith((".", "__MACOSX"))
            and not (entry.is_symlink() and folder.resolve().is_relative_to(Path(entry).resolve()))
        ]
    return [folder / name for name in sorted(names)]


def files_under(folder: Path) -> list[Path]:
    return [file for path in listing(folder) for file in (files_under(path) if path.is_dir() else [path])]


def pictures_under(folder: Path) -> list[Path]:
    return list(filter(is_image_file, files_under(folder)))


def children(folder: Path, names: tuple[str, ...]) -> list[Path]:
    """The entries that have one of `names` in any case, in the order of `names`."""
    entries = {path.name.casefold(): path for path in listing(folder)}
    return [entries[name.casefold()] for name in names if name.casefold() in entries]


def image_folder(folder: Path) -> Path | None:
    return next((path for path in children(folder, IMAGE_FOLDERS) if path.is_dir()), None)


def mask_folders(folder: Path) -> list[Path]:
    return [path for path in children(folder, MASK_FOLDERS) if path.is_dir()]


def set_folder(folder: Path) -> Path:
    """The folder of the whole data set, given that or one of its splits."""
    folder = absolute(folder)
    return folder.parent if folder.name.casefold() in SPLITS else folder


def only(candidates: list[Path], wanted_by: Path, what: str) -> Path:
    """Return the one candidate for `what`, or raise an error that names the file in need of it."""
    if not candidates:
        raise FileNotFoundError(f"{wanted_by}: cannot find {what}")
    if len(candidates) > 1:
        raise ValueError(f"{wanted_by}: {what} could be {candidates[0]} or {candidates[1]}")
    return candidates[0]


def _ending(path: PurePath, parts: int) -> tuple[str, ...]:
    return tuple(part.casefold() for part in path.parts[-parts:])


class Pictures:
    """The pictures under a folder, found by the paths that an annotation tool wrote on another machine."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        found = defaultdict(list)
        for path in pictures_under(self.folder):
            for ending in {_ending(path, 1), _ending(path, 2)}:
                found[ending].append(path)
        return found

    def matching(self, reference: str, source: Path) -> list[Path]:
        """The file at `reference` from `source`, else those whose path ends most like it."""
        wanted = PureWindowsPath(reference)  # reads both kinds of slash
        exact = source.parent / wanted.as_posix()
        if os.path.isfile(exact):  # noqa: PTH113 (False, and no error, for a name that this system cannot hold)
            return [exact]

        def likeness(path: Path) -> tuple[int, bool, bool]:
            tails = [[part.casefold() for part in reversed(each.parts)] for each in (path, wanted)]
            shared = next((n for n, (a, b) in enumerate(zip(*tails, strict=False)) if a != b), len(wanted.parts))
            return shared, path.parent == source.parent, path.parent.name in source.stem.split("_")

        candidates = self._by_ending.get(_ending(wanted, 2)) or self._by_ending.get(_ending(wanted, 1), [])
        best = max(map(likeness, candidates), default=None)
        return [path for path in candidates if likeness(path) == best]


def sample(paths: list[Path]) -> str:
    """The first few paths, for a message."""
    return ", ".join(map(str, paths[:3])) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
