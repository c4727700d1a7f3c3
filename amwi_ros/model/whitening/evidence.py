"""Runs the 1×1 filters over a frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.whitening.filters import FILTERS, ClassFilters
from amwi_ros.model.whitening.prior import Prior

LOOKS = 64  # principal components by which a frame's cells are compared with each other
COLOUR, JOINT, RIVAL, MAPS = range(FILTERS, FILTERS + 4)  # the maps that follow a class's own filters, and the count


class Evidence(NamedTuple):
    """All that the decoder is told. Nothing in it says which class is which."""

    maps: torch.Tensor  # classes×h×w×MAPS
    traits: torch.Tensor  # classes×TRAITS
    looks: torch.Tensor  # cells×LOOKS

    def of(self, classes: torch.Tensor) -> Evidence:
        return Evidence(self.maps[classes], self.traits[classes], self.looks)


class FilterBank:
    """Every class's filters as one 1×1 convolution."""

    def __init__(self, classes: Sequence[ClassFilters], joint: torch.Tensor, prior: Prior) -> None:
        """`joint` has a column for each class, and may have one more for the background."""
        self.knows_background = joint.shape[1] > len(classes)
        looks = torch.cat([prior.axes, prior.offset[None]])[:, :LOOKS]
        weights = torch.cat([looks, *(solved.filters for solved in classes), joint], 1)
        self._weights, self._bias = weights[:-1], weights[-1]
        self._sections = [LOOKS, FILTERS * len(classes), joint.shape[1]]
        self._colours = torch.stack([solved.colours for solved in classes], 1)
        self._traits = torch.stack([solved.traits for solved in classes])

    def __call__(self, cells: torch.Tensor, bins: torch.Tensor) -> Evidence:
        """Read h×w×d cells, and the colour bins in each."""
        classes = len(self._traits)
        looks, own, joint = torch.addmm(self._bias, cells.flatten(0, 1), self._weights).split(self._sections, 1)
        own = own.unflatten(1, (classes, FILTERS))
        colour = functional.embedding_bag(bins, self._colours, mode="mean")
        extra = [colour, 2 * joint[:, :classes], 2 * _best_other(joint)[:, :classes]]
        maps = torch.cat([own, torch.stack(extra, 2)], 2).transpose(0, 1).unflatten(1, cells.shape[:2])
        return Evidence(maps, self._traits, looks)


def _best_other(scores: torch.Tensor) -> torch.Tensor:
    """For each column, the highest of the other columns. The floor makes classes that are not in sight invisible."""
    first, second = functional.pad(scores, (0, 2), value=0.1).topk(2, 1).values.split(1, 1)
    return torch.where(scores < first, first, second)
