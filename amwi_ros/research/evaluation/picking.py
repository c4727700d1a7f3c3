"""A recording with depth: things are taught on another table, and must come out whole and in the right place."""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np

from amwi_ros.formats.annotations import read_lessons
from amwi_ros.formats.image_files import is_image_file, read_image
from amwi_ros.objects.segmentation import Segmentation
from amwi_ros.objects.surface import check_surface
from amwi_ros.research.evaluation.cases import Cases, comparison
from amwi_ros.research.evaluation.metrics import Tally, percent
from amwi_ros.research.evaluation.report import Report, Table
from amwi_ros.research.evaluation.tabletops import seen
from amwi_ros.research.evaluation.trial import Lesson, Trial, in_values
from amwi_ros.research.pretraining.scenes import NOTHING, Piece, Random, Scene, log_uniform, paste, pick

RATE = 30
REACH = 0.015  # metres
ROWS = {
    "miou": "mIoU",
    "placed": "things that are exactly one object, within 15 mm of the truth, %",
    "error": "their median error, mm",
    "jump": "their largest move between two frames, mm",
}


def evaluate(trial: Trial, folder: Path, backdrops: Path, draws: int) -> Report:
    """The truth of a position is the median of the points under the true mask."""
    frames, camera = list(read_lessons(folder)), np.array(json.loads((folder / "camera.json").read_text())["k"])
    depths = [_depth(folder / "depth" / f"{frame.source.stem}.png") for frame in frames]
    if not (tables := sorted(filter(is_image_file, backdrops.iterdir()))):
        raise ValueError(f"{backdrops} holds no photo")
    first, errors, jumps, worst = frames[0], list[float](), [0.0], Cases()
    names = {value: name for value, name in first.labels.items() if value}
    tally = Tally(max(names) + 1)
    for draw in trial.track(range(draws), "picking", draws):
        random = trial.random(draw)
        with trial.segmenter(names.values()) as segmenter:
            for value, name in names.items():
                piece = Piece.cut(first.image, first.mask == value, NOTHING)
                segmenter.teach(*_lesson(piece, name, read_image(pick(random, tables)), random)[:3], exact=True)
            stream, before = segmenter.stream(), dict[str, np.ndarray]()
            for number, (frame, depth) in enumerate(zip(frames, depths, strict=True)):
                found = stream(frame.image, number / RATE, depth, camera)
                surface, now = check_surface(depth, camera, depth.shape), _lone_positions(found)
                assert surface is not None
                for value, name in names.items():
                    if (shown := (frame.mask == value) & (depth > 0)).any():
                        truth = np.median(surface.points(shown), axis=1)
                        errors.append(float(np.linalg.norm(now.get(name, np.inf) - truth)))
                jumps += [float(np.linalg.norm(now[name] - before[name])) for name in now.keys() & before.keys()]
                before, prediction = now, in_values(found, names)
                tally.add(one := Tally.of(frame.mask, prediction, max(names) + 1, False))
                iou = one.miou(names)
                worst.offer(draw, iou, *comparison(frame.source.name, frame.image, frame.mask, prediction.mask, iou))
    placed = [error for error in errors if error <= REACH]
    results = {"miou": tally.miou(names), "placed": percent(len(placed), len(errors))}
    results |= {"error": 1000 * float(np.median(placed or np.nan)), "jump": 1000 * max(jumps)}
    table = Table(f"{draws} draws of lessons", ["", "measured"], [[text, results[row]] for row, text in ROWS.items()])
    return Report(f"{len(names)} things in {len(frames)} frames", results, [table], sheets=worst.sheets("worst"))


def _depth(path: Path) -> np.ndarray:
    if (millimetres := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)) is None:
        raise ValueError(f"{path} is not a picture")
    return millimetres / np.float32(1000)


def _lesson(piece: Piece, name: str, table: np.ndarray, random: Random) -> Lesson:
    """The thing is turned, bent, cut and lit anew, as if it showed another side."""
    scene, side = Scene.of(table.copy()), np.sqrt(piece.pixels[..., 0].size) * log_uniform(random, 0.7, 1.4)
    paste(scene, piece, random.uniform(0.35, 0.65, 2) * table.shape[1::-1], side, random.uniform(0, 360), random)
    return Lesson(seen(scene, random), scene.instances, {1: name})


def _lone_positions(found: Segmentation) -> dict[str, np.ndarray]:
    names = [thing.name for thing in found.objects]
    return {one.name: one.position for one in found.objects if one.position is not None and names.count(one.name) == 1}
