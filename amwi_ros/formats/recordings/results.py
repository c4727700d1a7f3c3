"""The folder that masks and overlays are written to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from amwi_ros.formats.drawing import class_colour, overlay, sheet
from amwi_ros.formats.image_files import write_image, write_palette_mask
from amwi_ros.formats.paths import children, files_under
from amwi_ros.formats.recordings.recording import Recording
from amwi_ros.formats.recordings.video import VideoWriter

RESULTS = MASKS, OVERLAYS, NAMES, LEGEND = "masks", "overlays", "class_names.txt", "legend.png"
STAMP = ".amwi_results"  # touched when a run ends: a file that changed later is somebody's work
LEGEND_COLUMNS = 4

Write = Callable[[Path, np.ndarray, np.ndarray], None]


def holds_results(folder: Path) -> bool:
    return (folder / STAMP).is_file()


class Results:
    """It replaces the files of an earlier run, but none that a person made or has changed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        ended = (folder / STAMP).stat().st_ctime_ns if holds_results(folder) else 0
        for path in children(folder, RESULTS) if folder.exists() else ():
            for file in files_under(path) if path.is_dir() else [path]:
                if file.stat().st_ctime_ns > ended:
                    raise FileExistsError(
                        f"{file} is not as an earlier run left it, and could be lost: choose another --out"
                    )

    def __enter__(self) -> Results:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        (self.folder / STAMP).touch()

    def write_classes(self, classes: dict[int, str]) -> None:
        """Say what the masks' values and colours stand for."""
        lines = [f"{class_id}: {name}" for class_id, name in classes.items()]
        (self.folder / NAMES).write_text("\n".join(lines) + "\n", encoding="utf-8")
        swatches = [np.full((20, 240, 3), class_colour(class_id), np.uint8) for class_id in classes]
        rows = [slice(start, start + LEGEND_COLUMNS) for start in range(0, len(lines), LEGEND_COLUMNS)]
        write_image(self.folder / LEGEND, sheet([swatches[r] for r in rows], [lines[r] for r in rows], (240, 20)))

    @contextmanager
    def writing(self, recording: Recording) -> Iterator[Write]:
        """Yield a function of a frame's name, image and mask. A video's overlays go into a video."""
        rate = recording.rate
        video = VideoWriter(self._path(OVERLAYS, recording.name, ".mp4"), rate) if rate else None

        def write(name: Path, image: np.ndarray, mask: np.ndarray) -> None:
            write_palette_mask(self._path(MASKS, name, ".png"), mask)
            if video:
                video.write(overlay(image, mask))
            else:
                write_image(self._path(OVERLAYS, name, ".jpg"), overlay(image, mask))

        with closing(video) if video else nullcontext():
            yield write

    def _path(self, kind: str, name: Path, suffix: str) -> Path:
        path = self.folder / kind / f"{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
