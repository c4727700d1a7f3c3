"""The 1×1 filters, each solved in closed form from moments. Every function takes a batch of classes."""

from __future__ import annotations

from typing import NamedTuple

import torch

from amwi_ros.model.whitening.colours import colour_filters
from amwi_ros.model.whitening.moments import Moments
from amwi_ros.model.whitening.prior import Prior, directions, products

REGRESSIONS = 5  # the first filters, which answer from -1 to 1: RIDGES, and the EXPANSIONS
WIDE = 1  # of RIDGES
PLAIN = REGRESSIONS + 4  # with the proxies; after these come the turned filters and the modes'
TRAITS = 15
NEAREST = 1024  # of the prior's centres, which may be the class itself


class Ridge(NamedTuple):
    """The weights of a regression, against a weight of 1 on the class's own patches."""

    outside: float  # on the 0s of the class's lessons
    background: float  # on pixels that any lesson called background
    generic: float  # on the prior
    pruned: float  # the share of the prior, that most like the class, which is left out
    scatter: float  # how much the spread of the class's own patches counts against a direction
    penalty: float
    fading: float  # the prior and the penalty shrink as lessons to this power


RIDGES = (
    # Is the class there at all? What is like it in the prior counts against it.
    Ridge(outside=2, background=6, generic=30, pruned=0.015, scatter=1, penalty=0.004, fading=0.4),
    # How far does it reach?
    Ridge(outside=10, background=1, generic=6, pruned=0.2, scatter=0.3, penalty=0.005, fading=1),
    # What did the lessons rule out? For clutter and corrections.
    Ridge(outside=30, background=5, generic=2, pruned=0.015, scatter=0.3, penalty=0.002, fading=1),
)
CORRECTION = 150.0  # the weight of one "none here" lesson
JOINT_GENERIC, JOINT_BACKGROUND, JOINT_PENALTY = 3.0, 8.0, 0.004
# Query expansion, twice over: centres to which the last filter answers over DOUBTFUL are no negatives, and over a
# bar, positives. Each expansion has its bar, and how many lessons those centres are worth.
EXPANSIONS = (-0.65, 1), (-0.45, 2)
DOUBTFUL, FAINT = -0.75, 0.002


class Taught(NamedTuple):
    """All that the lessons say of each class."""

    inside: Moments
    outside: Moments  # the other labelled pixels of its lessons
    absent: Moments  # its "none here" lessons
    background: Moments
    modes: torch.Tensor  # B×MODES×TURNS×WIDTH


class ClassFilters(NamedTuple):
    """What each class needs, whatever other classes there are."""

    filters: torch.Tensor  # …×F×WIDTH
    colours: torch.Tensor  # …×2×BINS
    traits: torch.Tensor  # …×TRAITS: how far the filters can be trusted
    prototypes: torch.Tensor  # …×(1+TURNS·MODES)×WIDTH directions: the mean, then the modes, upright first
    neighbours: torch.Tensor  # …×N: the mean's cosine to each of the prior's centres


def solve_classes(taught: Taught, prior: Prior) -> ClassFilters:
    inside, negatives, mean = taught.inside, _negatives(taught.outside, taught.absent), taught.inside.mean
    modes = taught.modes.transpose(1, 2).flatten(1, 2)
    others = torch.cat([taught.modes[:, :, 1:].mean(1), modes], 1)
    nearest = (mean @ prior.centres.T).topk(NEAREST).indices
    centres, shares = prior.centres[nearest], prior.shares[nearest]

    def without(left_out: torch.Tensor) -> torch.Tensor:
        return prior.moments - products(centres, shares * left_out)

    def regress(ridge: Ridge, second: torch.Tensor, generic: torch.Tensor) -> torch.Tensor:
        return _regress(ridge, inside._replace(second=second), negatives, taught.background, generic, others)

    generic = {share: without(shares.cumsum(1) < share) for share in {ridge.pruned for ridge in RIDGES}}
    strict, wide, close = (regress(ridge, inside.second, generic[ridge.pruned]) for ridge in RIDGES)
    expanded = list[torch.Tensor]()
    for bar, worth in EXPANSIONS:
        answers = (centres @ (expanded[-1] if expanded else wide[:, 0])[..., None])[..., 0]
        alike = (answers - bar).relu() * shares
        weights = worth * alike / (alike.sum(1, keepdim=True) + FAINT) / inside.lessons[:, None]
        second = (inside.second + products(centres, weights)) / (1 + weights.sum(1))[:, None, None]
        expanded.append(regress(RIDGES[WIDE], second, without(answers > DOUBTFUL))[:, 0])
    regressions = torch.stack([strict[:, 0], wide[:, 0], close[:, 0], *expanded], 1)
    turned = others.shape[1] - modes.shape[1]
    filters = [regressions, _proxies(mean, negatives, taught.absent, prior), wide[:, 1:][:, :turned]]
    prototypes = directions(torch.cat([mean[:, None], modes], 1))
    neighbours = prototypes[:, 0] @ prior.directions.T
    # People or sky are drowned by their own kind in the prior, so the network is told how much of it a class may be.
    commonness = [(((centres @ one[..., None])[..., 0] + 0.3).relu() * shares).sum(1) for one in expanded]
    commonness += [((20 * (neighbours - bar)).sigmoid() * prior.shares).sum(1) for bar in (0.4, 0.6)]
    traits = [
        1 / inside.lessons,
        inside.lessons.clamp(max=20).log() / 3,
        *(regressions[:, :3] @ mean[..., None])[..., 0].T,
        *((side.lessons > 0).float().expand(len(mean)) for side in (taught.outside, taught.absent, taught.background)),
        *((share + 1e-4).log() / 4 + 1.5 for share in commonness),
        neighbours.amax(1),
        mean[:, :-1].norm(dim=1),
        (prototypes[:, 1 : 1 + taught.modes.shape[1]] @ prototypes[:, 0, :, None]).amin((1, 2)),
    ]
    around = torch.where(negatives.lessons[:, None] > 0, negatives.colours, taught.background.colours)
    colours = colour_filters(inside.colours, around)
    every = torch.cat([*filters, strict[:, 1 + turned :]], 1)
    return ClassFilters(every, colours, torch.stack(traits, 1), prototypes, neighbours)


def solve_joint(
    second: torch.Tensor, means: torch.Tensor, lessons: torch.Tensor, background: Moments, prior: Prior
) -> torch.Tensor:
    """Regress each class to 1 and all the others to 0, which tells similar classes apart.

    `second` is the sum of C classes' second moments, `means` is B×C×WIDTH and `lessons` is B×C, with zeros for any
    class that takes no part. Returns B×(C+1)×WIDTH, the background's filter last.
    """
    fading = ((lessons > 0).sum(1) / lessons.sum(1).clamp(min=1e-6)).clamp(1e-3, 1)[:, None, None]
    second = second + JOINT_BACKGROUND * background.second + JOINT_GENERIC * fading * prior.moments
    targets = torch.cat([means, JOINT_BACKGROUND * background.mean[:, None]], 1)
    return _solve(second, targets, JOINT_PENALTY * fading[:, 0].sqrt())


def _negatives(outside: Moments, absent: Moments) -> Moments:
    """Join what a class is not. A correction must cure its false alarm, so it far outweighs the lessons' 0s.

    Many "none here" lessons are a data set's routine, not corrections, and together weigh only about as much as those.
    """
    share = torch.where(outside.lessons > 0, 1 - 1 / (1 + absent.lessons.sqrt()), 1)[:, None]
    second, colours = outside.second.lerp(absent.second, share[..., None]), outside.colours.lerp(absent.colours, share)
    second += CORRECTION / absent.lessons.clamp(min=1)[:, None, None] ** 2 * absent.second
    return Moments(second, colours, outside.lessons + absent.lessons)


def _proxies(mean: torch.Tensor, negatives: Moments, absent: Moments, prior: Prior) -> torch.Tensor:
    """The paper's masked mean: plain, less the 0s' mean, and whitened. Last, the whitened mean of the corrections."""
    means = torch.stack([mean, absent.mean], 1)
    whitened = directions(means / prior.variances)
    whitened = whitened / (whitened * means).sum(2, keepdim=True).clamp(min=0.05)
    return torch.cat([directions(torch.stack([mean, mean - negatives.mean], 1)), whitened], 1)


def _regress(
    ridge: Ridge, inside: Moments, outside: Moments, background: Moments, generic: torch.Tensor, others: torch.Tensor
) -> torch.Tensor:
    """Regress the class to +1, and all that it is not to -1.

    A discriminant for each of the B×E×WIDTH `others` follows, from the same matrix: 1 at itself, 0 at the negatives.
    """
    mean, fading = inside.mean[:, None], (inside.lessons**-ridge.fading)[:, None, None]
    stand_in = ridge.outside * (outside.lessons <= 0)[:, None, None]
    negatives = ((ridge.generic * fading + stand_in) * generic).add_(outside.second, alpha=ridge.outside)
    negatives.add_(background.second, alpha=ridge.background)
    second = torch.baddbmm(inside.second, mean.mT, mean, beta=ridge.scatter, alpha=1 - ridge.scatter).add_(negatives)
    centre = negatives[:, -1:] / negatives[:, -1:, -1:]
    targets = torch.cat([mean - negatives[:, -1:], others - centre], 1)
    solved = _solve(second, targets, ridge.penalty * fading[:, 0])
    solved[:, 1:] /= (solved[:, 1:] * targets[:, 1:]).sum(2, keepdim=True).clamp(min=1e-6)
    return solved


def _solve(second: torch.Tensor, targets: torch.Tensor, penalty: torch.Tensor) -> torch.Tensor:
    """W = B (A + λI)⁻¹, the bias unpenalised. It overwrites `second`."""
    second.diagonal(dim1=1, dim2=2)[:, :-1] += penalty.clamp(min=1e-4)
    root = torch.linalg.cholesky_ex(second).L
    halfway = torch.linalg.solve_triangular(root, targets.mT, upper=False)
    return torch.linalg.solve_triangular(root.mT, halfway, upper=True).mT
