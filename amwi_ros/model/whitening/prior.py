"""What scenes in general look like to a network: the axes of its features, and a bank of unlabelled regions."""

from __future__ import annotations

import copy
import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

import safetensors.torch
import torch
from torch.nn import functional

from amwi_ros.model.interfaces import Features

PRETRAINED = Path(__file__).with_name("pretrained")
WIDTH = 384  # of an embedded cell: its principal components, then a 1 that gives every filter a bias


def cells_of(features: Features) -> torch.Tensor:
    """Return one h×w×d map. Several resolutions are put side by side, on the middle one's grid."""
    if len(features.maps) == 1:
        return features.maps[0]
    grid = features.maps[len(features.maps) // 2].shape[:2]
    planes = [functional.interpolate(m.permute(2, 0, 1)[None], grid, mode="bilinear") for m in features.maps]
    return torch.cat(planes, 1)[0].permute(1, 2, 0).contiguous()


class Prior:
    """An affine map from a network's cells to WIDTH numbers, and the regions of everyday photos in that space."""

    def __init__(self, tensors: dict[str, torch.Tensor]) -> None:
        """`tensors` is what `pack` returns."""
        self.digest = hashlib.sha256(tensors["axes"].cpu().numpy().data).hexdigest()[:12]  # names the moments' space
        axes, regions = (tensors[name] * tensors[f"{name}_scale"] for name in ("axes", "regions"))
        self.axes = functional.pad(axes, (0, 1))  # d×WIDTH
        self.offset = functional.pad(-tensors["mean"] @ axes, (0, 1), value=1.0)
        self.regions = functional.pad(regions, (0, 1), value=1.0)  # each one's mean cell, photo after photo
        self.photos = len(tensors["areas"])
        spread = functional.pad(tensors["spread"].float(), (0, 0, 0, 1))
        self._within = spread @ spread.T
        self._weigh(tensors["areas"].flatten())

    @staticmethod
    def pack(
        mean: torch.Tensor, axes: torch.Tensor, regions: torch.Tensor, areas: torch.Tensor, within: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        """Return the tensors to store, the large ones in 8 bits with a scale for each column.

        `areas` is photos×regions, and `within` the covariance of cells about their region's mean. That is kept as
        a square root, so that rounding cannot make it indefinite.
        """
        variances, directions = torch.linalg.eigh(within)
        tensors = {"mean": mean, "areas": areas, "spread": (directions * variances.relu().sqrt()).half().contiguous()}
        for name, matrix in {"axes": axes, "regions": regions}.items():
            tensors[f"{name}_scale"] = scale = matrix.abs().amax(0) / 127
            tensors[name] = (matrix / scale).round().to(torch.int8).contiguous()
        return tensors

    def embed(self, cells: torch.Tensor) -> torch.Tensor:
        """Turn n×d cells into n×WIDTH."""
        return torch.addmm(self.offset, cells, self.axes)

    def fold(self, filters: torch.Tensor) -> torch.Tensor:
        """Turn WIDTH×n filters into (d+1)×n that read the network's own cells, the bias last."""
        return torch.cat([self.axes @ filters, self.offset[None] @ filters])

    def unlike(self, mean: torch.Tensor, share: float) -> torch.Tensor:
        """Return the cells' second moments without the `share` most like `mean`, which may well be that class."""
        order = (self.regions @ mean).argsort(descending=True)
        return self.moments - self.moments_of(order[self.shares[order].cumsum(0) < share], self.shares)

    def moments_of(self, chosen: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Return the weighted sum of products of the chosen regions' means."""
        regions = self.regions[chosen]
        return (regions.T * weights[chosen]) @ regions

    def without(self, photos: Iterable[int]) -> Prior:
        """Return the prior as it would be had these photos not been gathered."""
        twin, areas = copy.copy(self), self.shares.clone()
        areas.view(self.photos, -1)[list(photos)] = 0
        twin._weigh(areas)
        return twin

    def _weigh(self, areas: torch.Tensor) -> None:
        self.shares = areas / areas.sum()  # of all cells, in each region
        self.moments = torch.addmm(self._within, self.regions.T * self.shares, self.regions)


def prior_file(network: str, folder: Path = PRETRAINED) -> Path:
    return folder / f"{network}.safetensors"


@functools.lru_cache
def load_prior(network: str, device: torch.device) -> Prior:
    return Prior(safetensors.torch.load_file(prior_file(network), device=str(device)))
