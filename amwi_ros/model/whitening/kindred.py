"""Things in the prior's unlabelled photos that look like a class. They stand in for lessons that it has not had."""

from __future__ import annotations

from typing import NamedTuple

import torch

from amwi_ros.model.whitening.moments import Moments
from amwi_ros.model.whitening.prior import Prior

# Responses of a filter that regresses the class to +1 and all else to -1.
DOUBTFUL, ALIKE, SURE = -0.75, -0.65, 0.2
RISE = 0.2  # what learning from the kindred adds to a filter's responses
FAINT = 0.002  # kindred of this much area times likeness count half as much as any number of them can
RARE, EVERYDAY = 0.2, 0.3  # shares of the photos that hold a class


class Kindred(NamedTuple):
    inside: Moments  # the class's own, with its kindred as one more lesson at most
    generic: torch.Tensor  # the prior's second moments without anything that may be the class


def find_kindred(inside: Moments, responses: torch.Tensor, prior: Prior) -> Kindred:
    """Sort the prior's regions by a filter's `responses` to them."""
    likeness = (responses - ALIKE).relu() * prior.shares
    weights = likeness / (likeness.sum() + FAINT) / inside.lessons
    second = (inside.second + prior.moments_of(responses > ALIKE, weights)) / (1 + weights.sum())
    return Kindred(inside._replace(second=second), prior.moments - prior.moments_of(responses > DOUBTFUL, prior.shares))


def commonness(responses: torch.Tensor, prior: Prior) -> float:
    """Return 0 for a class that few photos hold, up to 1 for one like people or sky, which they are full of."""
    found = (responses > SURE) & (prior.shares > 0)
    photos = float(found.view(prior.photos, -1).any(1).float().mean())
    return min(max((photos - RARE) / (EVERYDAY - RARE), 0), 1)
