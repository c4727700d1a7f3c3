"""Labels the photos: SAM 2 outlines each box that has no polygon, and finds unnamed regions in the rest."""

from __future__ import annotations

import functools
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from pycocotools import mask as coco_masks
from tqdm import tqdm

from amwi_ros.formats.image_files import read_image, write_image
from amwi_ros.model.outliner import load_outliner
from amwi_ros.model.sam import INSIDE, load_sam
from amwi_ros.research.pretraining.coco import Annotation, Photo

MOST_BOXES, MOST_UNNAMED = 80, 48  # in a photo
LEAST_MERIT = 0.6  # of an outline, for it to be trusted
POINTS = 6  # along each side of the grid that prompts for regions
LEAST_QUALITY, LEAST_SHARE, MOST_OVERLAP = 0.72, 0.004, 0.2  # of a region


class Region(msgspec.Struct, array_like=True):
    """The pixels of value k in a photo's label picture are its region k - 1."""

    category: int  # COCO's, or 0 for a region that no box prompted
    sure: bool  # else only its box is known
    box: tuple[int, int, int, int]  # left, top, width, height
    area: int
    core: tuple[int, int, int]  # the centre and half the side of the largest square inside it


def label_files(folder: Path, photo: Photo) -> tuple[Path, Path]:
    return folder / f"{photo.id}.png", folder / f"{photo.id}.json"


def label_photos(photos: list[Photo], folder: Path, device: torch.device, workers: int, regions: int) -> None:
    """Label the photos that have no labels in `folder` yet. Unnamed regions are sought in the first `regions`."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = [photo for photo in photos if not label_files(folder, photo)[1].exists()]
    sought = {photo.id for photo in photos[:regions]}
    # On a GPU, Python's overhead is most of the time, so several processes share it.
    with ProcessPoolExecutor(max(1, 2 * workers // 3), multiprocessing.get_context("spawn")) as pool:
        done = pool.map(
            functools.partial(label_photo, folder=folder, device=device), wanted, [one.id in sought for one in wanted]
        )
        for _ in tqdm(done, "labelling", len(wanted), disable=None):
            pass


@torch.inference_mode()
def label_photo(photo: Photo, regions: bool, folder: Path, device: torch.device) -> None:
    if device.type == "cuda":
        torch.set_num_threads(1)
    image = read_image(Path(photo.file_name))
    annotations = sorted(photo.annotations, key=lambda one: -one.bbox[2] * one.bbox[3])[:MOST_BOXES]
    labels, found = np.zeros(image.shape[:2], np.uint8), []
    for annotation, (mask, merit) in zip(annotations, _outlines(image, annotations, device), strict=True):
        found.append((annotation.category_id, sure := merit >= LEAST_MERIT))
        if not sure:
            left, top, right, bottom = np.rint(_box(annotation)).astype(int).clip(0)
            mask[top:bottom, left:right] = True
            mask &= labels == 0
        labels[mask] = len(found)
    for mask in _regions(image, labels > 0, device) if regions else ():
        found.append((0, True))
        labels[mask & (labels == 0)] = len(found)
    picture, listing = label_files(folder, photo)
    write_image(picture, labels)
    measured = [measure(labels == value, *one) for value, one in enumerate(found, 1)]
    (partial := listing.with_suffix(".partial")).write_bytes(msgspec.json.encode(measured))
    partial.replace(listing)


def _outlines(
    image: np.ndarray, annotations: list[Annotation], device: torch.device
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each annotation's mask and its merit: from its polygons, or else from its box."""
    boxes = [_box(one) for one in annotations if not (one.segmentation or one.iscrowd)]
    outlined = load_outliner(device).outline_boxes(image, boxes) if boxes else iter(())
    for one in annotations:
        if one.iscrowd:
            yield np.zeros(image.shape[:2], bool), 0
        elif one.segmentation:
            yield coco_masks.decode(coco_masks.frPyObjects(one.segmentation, *image.shape[:2])).any(2), 1
        else:
            yield next(outlined)


def _box(annotation: Annotation) -> tuple[float, float, float, float]:
    left, top, across, down = annotation.bbox
    return left, top, left + across, top + down


def _regions(image: np.ndarray, taken: np.ndarray, device: torch.device) -> list[np.ndarray]:
    """Return the masks of a grid of clicks, the largest first, as long as they hold nothing that is taken."""
    steps = (torch.arange(POINTS) + 0.5) / POINTS
    points = torch.cartesian_prod(steps, steps)[:, None]
    features = load_outliner(device).encode(image)
    logits, quality = load_sam(device).propose(features, points, torch.full(points.shape[:2], INSIDE))
    planes = logits[quality > LEAST_QUALITY].cpu().numpy()
    used, masks = cv2.resize(taken.view(np.uint8), logits.shape[2:]) > 0, []
    for plane in sorted(planes, key=lambda plane: -np.count_nonzero(plane > 0)):
        area = np.count_nonzero(inside := plane > 0)
        if area > LEAST_SHARE * inside.size and np.count_nonzero(inside & used) < MOST_OVERLAP * area:
            used |= inside
            masks.append(cv2.resize(plane, image.shape[1::-1]) > 0)
    return masks[:MOST_UNNAMED]


def measure(mask: np.ndarray, category: int, sure: bool) -> Region:
    left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
    own = np.pad(mask[top : top + down, left : left + across], 1).view(np.uint8)
    _, depth, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(own, cv2.DIST_C, 3))
    core = left + x - 1, top + y - 1, max(0, int(depth) - 1)
    return Region(category, sure, (left, top, across, down), int(np.count_nonzero(own)), core)
