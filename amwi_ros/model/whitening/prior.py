"""What scenes in general look like to a network: the axes of its features, and a bank of unlabelled patches."""

from __future__ import annotations

import functools
import hashlib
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
    """An affine map from a network's cells to WIDTH numbers, and generic negatives in that space."""

    def __init__(self, tensors: dict[str, torch.Tensor]) -> None:
        """`tensors` is what `pack` returns."""
        self.digest = hashlib.sha256(tensors["axes"].cpu().numpy().data).hexdigest()[
            :12
        ]  # names the space of the moments
        axes, bank = (tensors[name] * tensors[f"{name}_scale"] for name in ("axes", "bank"))
        self.axes = functional.pad(axes, (0, 1))  # d×WIDTH
        self.offset = functional.pad(-tensors["mean"] @ axes, (0, 1), value=1.0)
        self.bank = functional.pad(bank, (0, 1), value=1.0)  # patches×WIDTH
        self.bank_moments = self.bank.T @ self.bank / len(bank)

    @staticmethod
    def pack(mean: torch.Tensor, axes: torch.Tensor, bank: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return the tensors to store, the large ones in 8 bits with a scale for each column."""
        tensors = {"mean": mean}
        for name, matrix in {"axes": axes, "bank": bank}.items():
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
        """Return the bank's second moments without the `share` most like `mean`, which may well be that class."""
        alike = self.bank[(self.bank @ mean).topk(round(share * len(self.bank)), sorted=False).indices]
        return torch.addmm(self.bank_moments, alike.T, alike, alpha=-1 / len(self.bank))


def prior_file(network: str, folder: Path = PRETRAINED) -> Path:
    return folder / f"{network}.safetensors"


@functools.lru_cache
def load_prior(network: str, device: torch.device) -> Prior:
    return Prior(safetensors.torch.load_file(prior_file(network), device=str(device)))
