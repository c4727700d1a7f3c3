"""The 1×1 filters, each solved in closed form from moments."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.whitening.colours import BINS, colour_filter
from amwi_ros.model.whitening.kindred import RISE, commonness, find_kindred
from amwi_ros.model.whitening.moments import Moments
from amwi_ros.model.whitening.prior import Prior

FILTERS, TRAITS = 7, 3  # of each class
STRICT, WIDE, CLOSE, WIDEST, WHITENED_PROXY = 0, 1, 2, 3, 6  # places among the filters
REGRESSIONS = 4  # the first filters, which answer from -1 to 1
NOVELTY = 0  # the trait that is one over the number of lessons


class Ridge(NamedTuple):
    """The weights of a regression, against a weight of 1 on the class's own patches."""

    outside: float  # on the 0s of the class's lessons
    background: float  # on pixels that any lesson called background
    generic: float
    pruned: float  # the share of the generic negatives, those most like the class, that is left out
    scatter: float  # how much the spread of the class's own patches counts against a direction
    penalty: float
    fading: float  # generic negatives and the penalty shrink as lessons to this power


RIDGES = (
    # Is the class there at all? Its kin among the generic negatives count against it.
    Ridge(outside=2, background=6, generic=30, pruned=0.015, scatter=1, penalty=0.004, fading=0.4),
    # How far does it reach?
    Ridge(outside=10, background=1, generic=6, pruned=0.2, scatter=0.3, penalty=0.005, fading=1),
    # What did the lessons rule out? For clutter and corrections.
    Ridge(outside=30, background=5, generic=2, pruned=0.015, scatter=0.3, penalty=0.002, fading=1),
)
JOINT_GENERIC, JOINT_BACKGROUND, JOINT_PENALTY = 3.0, 8.0, 0.004


class ClassFilters(NamedTuple):
    """What one class needs, whatever other classes there are."""

    filters: torch.Tensor  # (d+1)×FILTERS, the bias last
    colours: torch.Tensor  # BINS
    traits: torch.Tensor  # TRAITS: how far the filters can be trusted


def solve_class(inside: Moments, outside: Moments | None, background: Moments | None, prior: Prior) -> ClassFilters:
    """Regress the class in each way of RIDGES, and once more with its kindred. Add three plain proxies."""

    def regress(place: int, inside: Moments, generic: torch.Tensor) -> torch.Tensor:
        return _regress(RIDGES[place], inside, outside, background, generic)

    generic = {share: prior.unlike(inside.mean, share) for share in {ridge.pruned for ridge in RIDGES}}
    wide = regress(WIDE, inside, generic[RIDGES[WIDE].pruned])
    widest = regress(WIDE, *find_kindred(inside, prior.regions @ wide, prior))
    if common := commonness(responses := prior.regions @ widest, prior):
        # As generic negatives, its own kind would drown such a class. So every filter learns from them instead.
        kindred = find_kindred(inside, responses - RISE, prior)
        inside = inside._replace(second=inside.second.lerp(kindred.inside.second, common))
        generic = {share: moments.lerp(kindred.generic, common) for share, moments in generic.items()}
        wide = regress(WIDE, inside, generic[RIDGES[WIDE].pruned])
        widest = widest.lerp(regress(WIDE, *kindred), common)
    strict, close = (regress(place, inside, generic[RIDGES[place].pruned]) for place in (STRICT, CLOSE))
    filters, mean = [strict, wide, close, widest], inside.mean
    whitened = mean / prior.moments.diagonal()
    proxies = torch.stack([mean, mean - outside.mean if outside else mean, whitened], 1)[:-1]
    proxies = functional.pad(functional.normalize(proxies, dim=0), (0, 0, 0, 1))
    proxies[:, 2] /= (mean @ proxies[:, 2]).clamp(min=0.05)
    around = outside or background
    colours = colour_filter(inside.colours, around.colours if around else mean.new_zeros(BINS))
    novelty, contrasted = mean.new_tensor([1 / inside.lessons, bool(outside)])
    traits = torch.stack([novelty, strict @ mean, contrasted])
    return ClassFilters(prior.fold(torch.cat([torch.stack(filters, 1), proxies], 1)), colours, traits)


def solve_joint(insides: Iterable[Moments], background: Moments | None, prior: Prior) -> torch.Tensor:
    """Regress each class to 1 and all the others to 0, which tells similar classes apart.

    Returns (d+1)×classes, and one more column for the background if there is one.
    """
    second, means, lessons = torch.zeros_like(prior.moments), [], 0.0
    weighted = ((moments, 1.0) for moments in insides)  # one at a time: a hundred would not fit in the cache
    for moments, weight in itertools.chain(weighted, [(background, JOINT_BACKGROUND)] if background else []):
        second.add_(moments.second, alpha=weight)
        means.append(weight * moments.mean)
        lessons += moments.lessons
    fading = len(means) / lessons
    second.add_(prior.moments, alpha=JOINT_GENERIC * fading)
    return prior.fold(_solve(second, torch.stack(means, 1), JOINT_PENALTY * fading**0.5))


def _regress(
    ridge: Ridge, inside: Moments, outside: Moments | None, background: Moments | None, generic: torch.Tensor
) -> torch.Tensor:
    """Regress the class to +1, and all that it is not to -1."""
    mean, fading = inside.mean, inside.lessons**-ridge.fading
    negatives = (ridge.generic * fading * generic).add_(outside.second if outside else generic, alpha=ridge.outside)
    if background:
        negatives.add_(background.second, alpha=ridge.background)
    second = torch.addr(inside.second, mean, mean, beta=ridge.scatter, alpha=1 - ridge.scatter).add_(negatives)
    return _solve(second, (mean - negatives[-1])[:, None], ridge.penalty * fading)[:, 0]


def _solve(second: torch.Tensor, targets: torch.Tensor, penalty: float) -> torch.Tensor:
    """W = (A + λI)⁻¹ B, the bias unpenalised. It overwrites `second`."""
    second.diagonal()[:-1] += max(penalty, 1e-4)
    return torch.cholesky_solve(targets, torch.linalg.cholesky(second))
