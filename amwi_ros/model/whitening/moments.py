"""Masked pooling of features, their products and their colours: all that is kept of a lesson."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.interfaces import BACKGROUND, OTHER, Backbone, Example
from amwi_ros.model.pooling import cell_shares
from amwi_ros.model.views import views_of
from amwi_ros.model.whitening.colours import colour_bins, fine_pixels, histogram
from amwi_ros.model.whitening.prior import WIDTH, Prior, cells_of

# A class's own pixels, the others in the same lessons, and those of lessons that say "none here".
INSIDE, OUTSIDE, ABSENT = "inside", "outside", "absent"
Side = tuple[int, str]  # a class id, and one of these


class Moments(NamedTuple):
    """Averages over the lessons that had pixels on one side of a class."""

    second: torch.Tensor  # WIDTH×WIDTH
    colours: torch.Tensor
    lessons: float

    @property
    def mean(self) -> torch.Tensor:
        """The paper's masked average: the products with the constant 1."""
        return self.second[-1]

    @staticmethod
    def of(sums: torch.Tensor) -> Moments:
        lessons = lessons_in(sums)
        averages = sums.float() / lessons
        return Moments(averages[: WIDTH**2].view(WIDTH, WIDTH), averages[WIDTH**2 :], lessons)


def corrected(outside: Moments | None, absent: Moments | None) -> Moments | None:
    """Join what a class is not. One correction weighs as much as all its lessons, however many they are."""
    if outside is None or absent is None:
        return outside or absent
    share = 1 - 1 / (1 + absent.lessons**0.5)
    second, colours = outside.second.lerp(absent.second, share), outside.colours.lerp(absent.colours, share)
    return Moments(second, colours, outside.lessons + absent.lessons)


def lessons_in(sums: torch.Tensor) -> float:
    """Each lesson adds 1×1 to the last of the products."""
    return float(sums[WIDTH**2 - 1])


def pool_lesson(example: Example, backbone: Backbone, prior: Prior) -> dict[Side, torch.Tensor]:
    """Return a flat tensor, to be summed over lessons, for each side of a listed class that has pixels.

    Each has a total weight of 1, so that a small object, or a stroke, counts as much as a large one.
    """
    views: dict[Side, list[torch.Tensor]] = {}
    for view in views_of(example):
        for side, pooled in _pool_view(view, backbone, prior).items():
            views.setdefault(side, []).append(pooled)
    return {side: sum(pooled[1:], pooled[0]) / len(pooled) for side, pooled in views.items()}


def _pool_view(view: Example, backbone: Backbone, prior: Prior) -> dict[Side, torch.Tensor]:
    features = backbone(view.image)
    cells = cells_of(features)
    embedded = prior.embed(cells.flatten(0, 1))
    bins = colour_bins(fine_pixels(features.pixels, (cells.shape[0], cells.shape[1])))
    regions, marks_object = {}, view.target.max() > BACKGROUND
    for value in (OTHER, *view.listed):
        if (region := view.target == value).any():
            weights = cell_shares(region, cells).square()  # squared, to favour the cells that hold nothing else
            used = weights.nonzero()[:, 0]
            weights, rows = weights[used], embedded[used]
            if not marks_object:
                weights = weights / _commonness(rows, weights)
            regions[value] = torch.cat([((rows.T * weights) @ rows).flatten(), histogram(bins[used], weights)])
    pooled = {}
    for class_id in view.listed:
        if class_id in regions:
            pooled[class_id, INSIDE] = regions[class_id]
        if class_id != BACKGROUND and (others := [sums for value, sums in regions.items() if value != class_id]):
            pooled[class_id, OUTSIDE if class_id in regions else ABSENT] = sum(others[1:], others[0])
    return {side: sums / sums[WIDTH**2 - 1] for side, sums in pooled.items() if lessons_in(sums) > 0}


def _commonness(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """How much of the frame looks like each cell. Over this, a small false alarm counts as much as the wall behind."""
    looks = functional.normalize(rows[:, :-1], dim=1)
    return (6 * (looks @ looks.T - 1)).exp_() @ weights
