"""What scenes in general look like: the space that cells are embedded in, and a bank of generic patches in it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.interfaces import Features

WIDTH = 384  # of an embedded cell: its principal components, then a 1 that gives every filter a bias


def cells_of(features: Features) -> torch.Tensor:
    """Return one h×w×d map. Several resolutions are put side by side, on the middle one's grid."""
    if len(features.maps) == 1:
        return features.maps[0]
    grid = features.maps[len(features.maps) // 2].shape[:2]
    planes = [functional.interpolate(m.permute(2, 0, 1)[None], grid, mode="bilinear") for m in features.maps]
    return torch.cat(planes, 1)[0].permute(1, 2, 0).contiguous()


def directions(embedded: torch.Tensor) -> torch.Tensor:
    """Return unit vectors, whose products are cosines. The constant becomes 0."""
    return functional.pad(functional.normalize(embedded[..., :-1], dim=-1), (0, 1))


class Embedding(NamedTuple):
    """An affine map from one network's cells to WIDTH numbers. An embedded cell is about 1 long."""

    axes: torch.Tensor  # WIDTH×d
    offset: torch.Tensor  # WIDTH

    def __call__(self, cells: torch.Tensor) -> torch.Tensor:
        return functional.linear(cells, self.axes, self.offset)


class Prior(NamedTuple):
    """Cluster centres of the patches of everyday photos. They stand in for the scenes that no lesson has shown."""

    centres: torch.Tensor  # N×WIDTH
    directions: torch.Tensor  # N×WIDTH
    shares: torch.Tensor  # N: of all patches, in each cluster
    moments: torch.Tensor  # WIDTH×WIDTH: the patches' mean products
    variances: torch.Tensor  # WIDTH

    @staticmethod
    def of(centres: torch.Tensor, shares: torch.Tensor, spread: torch.Tensor) -> Prior:
        """`spread` is a square root of the covariance within clusters, which rounding cannot make indefinite."""
        moments = spread @ spread.T + products(centres, shares)
        return Prior(centres, directions(centres), shares, moments, moments.diagonal().clone())


def products(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Return the weighted sum of the outer products of …×n×WIDTH rows."""
    return (rows * weights[..., None]).mT @ rows
