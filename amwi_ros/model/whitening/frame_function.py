"""Runs the frame function on one picture, and brings what it found to the host in one copy."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
import torch

from amwi_ros.model.interfaces import Features
from amwi_ros.model.whitening.evidence import FilterBank
from amwi_ros.model.whitening.filters import ClassFilters
from amwi_ros.model.whitening.pretrained_files import Pretrained, load_pretrained
from amwi_ros.model.whitening.prior import cells_of
from amwi_ros.model.whitening.view import FINE, View
from amwi_ros.runtime.cuda import Replayed

FIRST_ODDS = -0.1  # added to the logit of an instance's score: a wrong object costs more than a missed one


class Found(NamedTuple):
    """One picture's `Findings`, as arrays."""

    logits: np.ndarray  # on the fine grid
    owners: np.ndarray
    background: np.ndarray  # uint8: the confidence that a pixel is of no class
    classes: list[int]
    scores: list[float]  # 0 where a place holds no instance
    usable: float  # a chance

    def logits_of(self, instances: list[int]) -> np.ndarray:
        """Return logits that are over 0 in these instances alone."""
        own = functools.reduce(np.logical_or, (self.owners == number for number in instances))
        return np.where(own, self.logits, -np.abs(self.logits))


class FrameFunction:
    def __init__(self, pretrained: Pretrained, device: torch.device) -> None:
        self.pretrained, self._on_gpu = pretrained, device.type == "cuda"
        self._run = Replayed(self.packed) if self._on_gpu else self.packed

    def __call__(self, features: Features, bank: FilterBank, bias: torch.Tensor) -> Found:
        cells = cells_of(features)
        packed = self._run(features.pixels, cells, bias, *bank.own, bank.joint, bank.active).cpu().numpy()
        size = FINE * cells.shape[0], FINE * cells.shape[1]
        planes, rest = np.split(packed, [3 * size[0] * size[1]])
        logits, owners, background = planes.reshape(3, *size)
        classes, scores = rest[1:].reshape(2, -1)
        return Found(
            logits, owners, background.astype(np.uint8), classes.astype(int).tolist(), scores.tolist(), rest[0]
        )

    def packed(
        self, pixels: torch.Tensor, cells: torch.Tensor, bias: torch.Tensor, *filters: torch.Tensor
    ) -> torch.Tensor:
        embedding, prior, networks, _ = self.pretrained
        view, bank = (
            View.of(pixels[None], cells[None], embedding),
            FilterBank(ClassFilters(*filters[:-2]), *filters[-2:]),
        )
        bias = bias.expand(1, bank.active.shape[1], view.cells.shape[1])
        logits, owners, classes, scores, usable = (
            part[0] for part in networks(view, bank, prior, bias, not self._on_gpu)
        )
        scores = (scores + FIRST_ODDS).sigmoid()
        chances = logits.sigmoid() * torch.where(owners < 0, 0.5, scores[owners].clamp(min=0.02))
        background = 255.5 - 255 * chances.clamp(max=0.5)
        parts = logits, owners, background, usable.sigmoid(), classes, scores
        return torch.cat([part.flatten().float() for part in parts])


@functools.lru_cache
def frame_function(network: str, device: torch.device) -> FrameFunction:
    """Heads come and go with every lesson, and share this, with its CUDA graphs."""
    return FrameFunction(load_pretrained(network, device), device)
