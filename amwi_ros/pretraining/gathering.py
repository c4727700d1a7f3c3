"""Gathers a network's prior from unlabelled photos."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from amwi_ros.model.interfaces import Backbone
from amwi_ros.model.whitening.prior import WIDTH, Prior, cells_of

CELLS_A_PHOTO = 400


def gather_prior(backbone: Backbone, photos: Sequence[np.ndarray], patches: int, seed: int) -> dict[str, torch.Tensor]:
    """Return the principal axes of the photos' cells, and `patches` of those cells, as `Prior` takes them."""
    random = torch.Generator().manual_seed(seed)
    samples = []
    for photo in tqdm(photos, "generic negatives", disable=None):
        cells = cells_of(backbone(photo)).flatten(0, 1).cpu()
        samples.append(cells[torch.randperm(len(cells), generator=random)[:CELLS_A_PHOTO]])
    cells = torch.cat(samples)
    mean = cells.mean(0)
    cells -= mean
    variances, axes = (part.flip(-1)[..., : WIDTH - 1] for part in torch.linalg.eigh(cells.T @ cells / len(cells)))
    axes = axes / variances.sum().sqrt()  # so that an embedded cell is about 1 long, whatever the network
    return Prior.pack(mean, axes, cells[torch.randperm(len(cells), generator=random)[:patches]] @ axes)
