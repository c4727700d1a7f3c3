"""What is learnt from the photos with no label: the embedding, the prior, and kinds for the unnamed regions."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from amwi_ros.formats.image_files import read_image, read_mask
from amwi_ros.model.backbones import load_backbone
from amwi_ros.model.interfaces import Backbone
from amwi_ros.model.presets import DINOV2_SMALL, PRESETS
from amwi_ros.model.whitening.prior import WIDTH, Embedding, cells_of, directions
from amwi_ros.research.pretraining.coco import Photo
from amwi_ros.research.pretraining.labelling import MOST_BOXES, MOST_UNNAMED, label_files
from amwi_ros.runtime.eager import Encoder
from amwi_ros.runtime.grid import PATCH, resize

GRID = 24, 32
CENTRES, CELLS_A_PHOTO = 4096, 256
TURNED = 0.15  # of the photos, so that being upside down is nothing special
KINDS, LEAST_CELLS = 160, 12  # that unnamed regions are clustered into, and of a region that shapes them
MOST_REGIONS = MOST_BOXES + MOST_UNNAMED

type Tensors = dict[str, torch.Tensor]


@functools.cache
def _encoder(device: torch.device) -> Encoder:
    return Encoder(DINOV2_SMALL, device, torch.float16)


def encode(pixels: torch.Tensor) -> torch.Tensor:
    """Turn B×H×W×3 uint8 into the default network's cells."""
    if not pixels.is_cuda:  # a batch gains nothing there, and int8 does
        backbone, patches = load_backbone(PRESETS["default"], "cpu"), pixels[0, ::PATCH, ::PATCH, 0].numel()
        return torch.stack([backbone(picture.numpy(), patches).maps[0] for picture in pixels.contiguous()])
    encoder = _encoder(pixels.device)
    return encoder(pixels, encoder.positions(*pixels.shape[1:3]))


class Pictures(Dataset):
    """Each photo at the default grid's size, some of them turned, with the region at the centre of each cell."""

    def __init__(self, photos: list[Photo], labels: Path | None, seed: int) -> None:
        self._photos, self._labels, self._seed = photos, labels, seed

    def __len__(self) -> int:
        return len(self._photos)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        photo, random = self._photos[index], np.random.default_rng([self._seed, index])
        turns = random.integers(1, 4) if random.random() < TURNED else 0
        labels = read_mask(label_files(self._labels, photo)[0]) if self._labels else np.zeros(GRID, np.uint8)
        planes = read_image(Path(photo.file_name)), labels
        image, regions = (np.ascontiguousarray(np.rot90(plane, turns)) for plane in planes)
        small = cv2.resize(regions, GRID[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return resize(image, PATCH * GRID[0], PATCH * GRID[1]), small

    def encoded(self, device: torch.device, workers: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yield batches of B×n×d cells and their B×n regions."""
        torch.manual_seed(self._seed)
        for pixels, regions in tqdm(DataLoader(self, 16, num_workers=workers), "gathering", disable=None):
            yield encode(pixels.to(device)).flatten(1, 2), regions.flatten(1).long().to(device)


def gather_space(pictures: Pictures, device: torch.device, workers: int) -> tuple[Tensors, Tensors]:
    """Return the default network's embedding, and the prior."""
    batches = (cells for cells, _ in pictures.encoded(device, workers))
    cells = torch.cat([one[:, torch.randperm(one.shape[1])[:CELLS_A_PHOTO]].flatten(0, 1) for one in batches])
    cells -= (mean := cells.mean(0))
    variances, axes = (part.flip(-1)[..., : WIDTH - 1] for part in torch.linalg.eigh(cells.T @ cells / len(cells)))
    axes = functional.pad(axes / variances.sum().sqrt(), (0, 1)).T
    embedding = Embedding(axes, functional.pad(-axes[:-1] @ mean, (0, 1), value=1.0))
    return embedding._asdict(), _prior(embedding(cells + mean))


def gather_kinds(pictures: Pictures, embedding: Embedding, workers: int) -> Tensors:
    """Cluster the photos' regions. Returns each one's kind and its cosine to it, and the cosines between kinds."""
    sums = []
    for cells, regions in pictures.encoded(embedding.axes.device, workers):
        sums.append(functional.one_hot(regions, MOST_REGIONS + 1)[..., 1:].float().mT @ embedding(cells))
    looks, areas = directions(every := torch.cat(sums)), every[..., -1]
    large = looks[areas >= LEAST_CELLS]
    centres = directions(_k_means(large, min(KINDS, 1 + len(large) // 8))[0])
    likeness, kinds = (looks @ centres.T).max(2)
    return {"kinds": kinds.float(), "likeness": likeness, "between": centres @ centres.T}


def adapt(pictures: Pictures, backbone: Backbone, embedding: Embedding, count: int) -> Tensors:
    """Regress another network's cells on the default's embedded ones, so that the one head serves it too."""

    def pairs() -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for index in tqdm(range(min(count, len(pictures))), "adapting", disable=None):
            image = pictures[index][0]
            cells = cells_of(backbone(image)).float()
            target = embedding(encode(torch.from_numpy(image)[None].to(backbone.device))).permute(0, 3, 1, 2)
            target = functional.interpolate(target, cells.shape[:2], mode="bilinear")[0].flatten(1).T
            yield functional.pad(cells.flatten(0, 1), (0, 1), value=1.0), target[:, :-1]

    cells, targets = (torch.cat(parts) for parts in zip(*pairs(), strict=True))
    second = (cells.T @ cells).double()
    second.diagonal()[:-1] += 0.01 * second.diagonal()[:-1].mean()
    weights = torch.linalg.solve(second, (cells.T @ targets).double()).float()
    weights *= targets.norm() / (cells @ weights).norm()  # a regression shrinks, and the filters expect length 1
    return {"axes": functional.pad(weights[:-1], (0, 1)).T, "offset": functional.pad(weights[-1], (0, 1), value=1.0)}


def _prior(cells: torch.Tensor) -> Tensors:
    centres, nearest = _k_means(cells, CENTRES)
    residuals = cells - centres[nearest]
    variances, axes = torch.linalg.eigh(residuals.T @ residuals / len(cells))
    shares = torch.bincount(nearest, minlength=len(centres)) / len(cells)
    return {"centres": centres, "shares": shares, "spread": axes * variances.relu().sqrt()}


def _k_means(points: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    centres = points[torch.randperm(len(points))[:count]]
    for _ in range(10):
        halves = centres.square().sum(1) / 2
        nearest = torch.cat([(part @ centres.T - halves).argmax(1) for part in points.split(1 << 16)])
        sizes = torch.bincount(nearest, minlength=len(centres))[:, None]
        centres = torch.where(sizes > 0, torch.zeros_like(centres).index_add_(0, nearest, points) / sizes, centres)
    return centres, nearest
