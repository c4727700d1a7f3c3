"""Finding the images, videos and bags that some paths hold, each under a name of its own."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from amwi_ros.formats.image_files import is_image_file, read_image
from amwi_ros.formats.paths import absolute, children, image_folder, listing, mask_folders, sample
from amwi_ros.formats.recordings import bag, video
from amwi_ros.formats.recordings.recording import Frame, Recording
from amwi_ros.formats.recordings.results import RESULTS, holds_results

log = logging.getLogger(__name__)


def find_recordings(paths: Sequence[Path], topics: Collection[str] = ()) -> list[Recording]:
    """Each is named by its path below the folder that they share, less its suffix where that is enough."""
    starts, files = [], []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        start = absolute(path)
        walked = list(_walk(start))
        found = list(filter(_is_recording, walked))
        if not found:
            raise ValueError(f"{path}: found no image, video or bag")
        if others := sorted(set(walked) - set(found)):
            log.warning("Left out, as no image, video or bag of a camera: %s", sample(others))
        starts.append(start.parent if found == [start] else image_folder(start) or start)
        files += found
    if topics and not any(map(bag.is_bag, files)):
        raise ValueError("--topic goes with a bag")
    root = os.path.commonpath([*starts, *files])
    names = {file: file.relative_to(root) for file in files}
    stems = Counter(stem for name in names.values() for stem in {name, name.with_suffix(""), *name.parents})
    return [
        recording
        for file, name in names.items()
        for recording in _open(file, name.with_suffix("") if stems[name.with_suffix("")] == 1 else name, topics)
    ]


def _is_recording(path: Path) -> bool:
    return bag.is_bag(path) or (not path.is_dir() and (is_image_file(path) or path.suffix.lower() in video.SUFFIXES))


def _walk(path: Path) -> Iterator[Path]:
    """Files and bags. Folders of masks beside a folder of images, and of earlier results, are not entered."""
    if not path.is_dir() or bag.is_bag(path):
        yield path
        return
    closed = mask_folders(path) if image_folder(path) else []
    results = children(path, RESULTS) if holds_results(path) else []
    for child in listing(path):
        if child not in results:
            yield from [child] if child in closed else _walk(child)


def _open(path: Path, name: Path, topics: Collection[str]) -> list[Recording]:
    if bag.is_bag(path):
        return bag.open_bag(path, name, topics)
    if is_image_file(path):
        return [Recording(str(path), name, 1, partial(iter, [Frame(name, partial(read_image, path))]))]
    return [video.open_video(path, name)]
