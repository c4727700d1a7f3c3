"""What each part of the frame function is trained towards."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.whitening.decoder import Decoded
from amwi_ros.model.whitening.evidence import FilterBank, apply_filters
from amwi_ros.model.whitening.grouping import Groups, Votes, group, rank_seeds
from amwi_ros.model.whitening.network import Networks
from amwi_ros.model.whitening.prior import Prior
from amwi_ros.model.whitening.scoring import describe
from amwi_ros.model.whitening.view import View, by_cell, neighbourhoods, places, take
from amwi_ros.research.pretraining.recording import Queries
from amwi_ros.research.pretraining.scenes import UNKNOWN
from amwi_ros.research.pretraining.world import DOUBTFUL, POSITIVE

SEEDS, RANDOM_SEEDS = 32, 16
NOISE = 0.25  # on what the scorer is told, since it sees few objects
SMALL = 1200  # fine pixels: a smaller thing of no class weighs as if it were this large, up to 20 times its size

type Losses = dict[str, torch.Tensor]


class Truth(NamedTuple):
    pixels: torch.Tensor  # B×n×FINE²: instance values
    shares: torch.Tensor  # B×n×256: of each cell, by instance value
    positive: torch.Tensor  # B×256×C
    judged: torch.Tensor  # B×256×C: whether a class's logit counts on an instance
    instances: torch.Tensor  # B×n: each cell's main instance, where those of a class count double

    @staticmethod
    def of(queries: Queries, active: torch.Tensor) -> Truth:
        pixels = by_cell(queries.instances[:, None])[..., 0].long()
        shares = active.new_zeros(*pixels.shape[:2], UNKNOWN + 1, dtype=torch.float32)
        shares.scatter_add_(2, pixels, torch.full_like(pixels, 1 / pixels.shape[2], dtype=torch.float32))
        counted = (active & queries.usable[:, None])[:, None]
        positive = (queries.verdicts.mT == POSITIVE) & counted
        positive &= positive.cumsum(2) == 1
        owned = positive.any(2, keepdim=True)
        judged = ((queries.verdicts.mT != DOUBTFUL) | owned) & counted
        return Truth(pixels, shares, positive, judged, (shares * (1 + owned.mT)).argmax(2))


def frame_losses(networks: Networks, queries: Queries, bank: FilterBank, prior: Prior) -> Losses:
    view = View(queries.cells.float(), (queries.fine / 255).contiguous(memory_format=torch.channels_last))
    truth, maps = Truth.of(queries, bank.active), apply_filters(view, bank)
    positive, judged = ((truth.shares @ table.float()).mT for table in (truth.positive, truth.judged))
    presence, summary = networks.decoder.survey(maps, bank.own.traits)
    decoded = networks.decoder(view, maps, summary, bank.active, maps.new_zeros(1))
    votes = networks.grouper(view, decoded)
    seeds, valid = rank_seeds(votes, view.grid, SEEDS)
    with torch.no_grad():
        groups = group(votes, seeds, valid)
        classes = take(votes.classes, seeds)
        description = describe(view, maps, bank.own, classes, groups.members, prior)
        description += NOISE * torch.randn_like(description)
    shown = positive.sum(2) > 0.5
    certain = (shown | ((1 - judged).sum(2) < 0.2 * judged.shape[2])) & (judged.amax(2) > 0)
    targets = positive / judged.clamp(min=1e-6)
    return {
        **_edge_losses(networks.upsampler(view, votes.trunk), decoded, truth, view.grid),
        **_instance_losses(votes, seeds, valid, truth, view.grid),
        "guesses": 2
        * torch.stack([entropy(one, targets, judged) for one in (*decoded.guesses, decoded.logits)]).mean(),
        "presence": 0.1 * entropy(presence, shown, certain * (1 + 4 * shown)),
        "scores": 0.5 * _score_loss(networks.scorer(description, decoded, classes, groups), classes, groups, truth),
        "usable": 0.5
        * entropy(networks.usability(view, maps, bank.active), queries.usable, 2 - queries.usable.float()),
    }


def _edge_losses(weights: torch.Tensor, decoded: Decoded, truth: Truth, grid: tuple[int, int]) -> Losses:
    """Cross-entropy among the classes and the background, and soft IoU, on the fine grid."""
    logits = decoded.logits[:, :, neighbourhoods(grid, weights.device)].transpose(1, 2) @ weights
    positive, judged = (
        take(table, truth.pixels.flatten(1)).unflatten(1, truth.pixels.shape[1:]).mT for table in truth[2:4]
    )
    odds = logits.exp() * judged
    totals = 1 + odds.sum(2)
    areas, owned = truth.shares.sum(1) * truth.pixels.shape[2], truth.positive.any(2)
    emphasis = torch.where(owned, 1, (SMALL / areas.clamp(min=1)).clamp(1, 20)) * truth.judged.any(2)
    emphasis = take(emphasis, truth.pixels.flatten(1)).view_as(totals)
    surprise = ((totals.log() - (logits * positive).sum(2)) * emphasis).sum() / emphasis.sum().clamp(min=1)
    chances, wanted = odds / totals[:, :, None], (areas[:, None] @ truth.positive.float())[:, 0]
    shared = (chances * positive).sum((1, 3))
    misses = 1 - shared / (chances.sum((1, 3)) + wanted - shared).clamp(min=1)
    counted = (wanted / 100).clamp(max=1)
    return {"entropy": 3 * surprise, "iou": (misses * counted).sum() / counted.sum().clamp(min=1)}


def _instance_losses(
    votes: Votes, seeds: torch.Tensor, valid: torch.Tensor, truth: Truth, grid: tuple[int, int]
) -> Losses:
    """Each seed's affinity should cover its own instance, and none of the rest of what its class claims."""
    of_class = take(truth.positive, truth.instances)
    owned = of_class.any(2)
    sizes = take(truth.shares.sum(1), truth.instances).clamp(min=1)
    luck, drawn = (torch.rand_like(sizes) ** sizes.sqrt() * owned).topk(RANDOM_SEEDS)
    seeds, valid = torch.cat([seeds, drawn], 1), torch.cat([valid, luck > 0], 1)
    own = take(truth.instances, seeds)
    valid = valid & (own > 0) & (own != UNKNOWN) & take(truth.judged.any(2), own)
    classes = torch.where(owned, of_class.byte().argmax(2), votes.classes)
    claimed = torch.where(owned, 1, 0.02 + votes.logits.sigmoid()) * (truth.instances != UNKNOWN)
    weights = (take(classes, seeds)[..., None] == classes[:, None]) * claimed[:, None]
    affinity, same = votes.affinity(seeds), own[..., None] == truth.instances[:, None]
    chances = affinity.sigmoid() * weights
    shared = (chances * same).sum(2)
    iou = shared / (chances.sum(2) + (weights * same).sum(2) - shared).clamp(min=1e-3)
    surprise = functional.binary_cross_entropy_with_logits(
        affinity.clamp(min=-12), same.float(), weights, reduction="none"
    )
    counted = valid * torch.where(take(owned, seeds), 1, 0.3)
    missed = 1 - iou + surprise.sum(2) / weights.sum(2).clamp(min=1)
    where = places(grid, seeds.device).float()
    centres = take(truth.shares.mT @ where / truth.shares.sum(1)[..., None].clamp(min=1e-3), truth.instances)
    astray = (votes.centres - centres).abs().sum(2) / sizes.sqrt()
    return {
        "affinity": (missed * counted).sum() / counted.sum().clamp(min=1),
        "quality": 0.3 * entropy(take(votes.quality, seeds), iou.detach(), counted),
        "centres": (astray * owned / sizes.sqrt()).sum() / (owned / sizes.sqrt()).sum().clamp(min=1),
    }


def _score_loss(logits: torch.Tensor, classes: torch.Tensor, groups: Groups, truth: Truth) -> torch.Tensor:
    """An instance is right if most of it is of its class, unless it is a mere speck of a large object."""
    positive, judged = (take(take(table, truth.instances).mT, classes) for table in (truth.positive, truth.judged))
    areas, known = groups.members.sum(2), (groups.members * judged).sum(2)
    whole = take(truth.shares.sum(1), take(truth.instances, groups.seeds))
    right = ((groups.members * positive).sum(2) > 0.5 * known) & ((areas > 4) | (areas > 0.1 * whole))
    return entropy(logits, right, (known > 0.5 * areas) * areas.sqrt().clamp(max=6))


def entropy(logits: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    weights = weights.float()
    total = functional.binary_cross_entropy_with_logits(logits, targets.float(), weights, reduction="sum")
    return total / weights.sum().clamp(min=1)
