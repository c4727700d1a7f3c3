"""Encodes a batch of episodes, and imprints their lessons with the product's own pooling and solves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from amwi_ros.model.views import TURNS
from amwi_ros.model.whitening.evidence import FilterBank, apply_filters
from amwi_ros.model.whitening.exemplars import CELL, modes_of, sample_patches
from amwi_ros.model.whitening.filters import ClassFilters, Taught, solve_classes, solve_joint
from amwi_ros.model.whitening.imprinting import Marked, pool_marked
from amwi_ros.model.whitening.judge import REFERENCES, compare
from amwi_ros.model.whitening.moments import Moments, emphasis, pool, pool_rare
from amwi_ros.model.whitening.prior import Embedding, Prior, directions
from amwi_ros.model.whitening.scoring import describe
from amwi_ros.model.whitening.view import View, take
from amwi_ros.research.pretraining.gathering import encode
from amwi_ros.research.pretraining.world import CLASSES, DRAWS

COMPANIES = CLASSES + 2  # of a memory's classes: each alone, all together, and some together


class Queries(NamedTuple):
    """Each is worlds×pictures×…"""

    cells: torch.Tensor
    fine: torch.Tensor
    instances: torch.Tensor
    verdicts: torch.Tensor
    usable: torch.Tensor
    shown: torch.Tensor  # …×CLASSES


class Trials(NamedTuple):
    """For the judge, one candidate against one class in each row."""

    comparisons: torch.Tensor
    descriptions: torch.Tensor
    labels: torch.Tensor  # …×2 verdicts


class Memories(NamedTuple):
    own: ClassFilters  # worlds×DRAWS×CLASSES×…
    joint: torch.Tensor  # worlds×DRAWS×COMPANIES×…
    active: torch.Tensor  # worlds×COMPANIES×CLASSES

    def bank(self, worlds: torch.Tensor, draws: torch.Tensor, companies: torch.Tensor) -> FilterBank:
        own = ClassFilters(*(part[worlds, draws] for part in self.own))
        return FilterBank(own, self.joint[worlds, draws, companies], self.active[worlds, companies])


class Recording(NamedTuple):
    memories: Memories
    queries: Queries
    close_ups: Queries
    trials: Trials


def map_tensors(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function to the tensors at each place of nested named tuples."""
    if isinstance(trees[0], tuple):
        return type(trees[0])(*(map_tensors(function, *parts) for parts in zip(*trees, strict=True)))
    return function(*trees)


@torch.no_grad()
def record(episodes: Any, embedding: Embedding, prior: Prior) -> Recording:
    """`episodes` is a batch of `Episode`, as tensors on the device."""

    def see(pixels: torch.Tensor) -> View:
        pixels = pixels.flatten(0, -4)
        return View.of(pixels.permute(0, 3, 1, 2), encode(pixels), embedding)

    lessons, corrections = episodes.lessons, episodes.corrections
    frames, shares = see(lessons.pixels), lessons.shares.flatten(0, 1)
    turns = see(torch.stack([lessons.close_ups.rot90(turn, (2, 3)) for turn in range(TURNS)], 2))
    marked = pool_marked(
        frames, turns, shares[:, :2], lessons.close_shares.flatten(0, 1), lessons.areas.flatten(), prior
    )
    marked = map_tensors(lambda part: part.unflatten(0, lessons.classes.shape), marked)
    rest = pool(frames, emphasis(shares[:, 2].flatten(1))).unflatten(0, lessons.classes.shape)
    absent = pool_rare(see(corrections.pixels), corrections.shares.flatten(2).flatten(0, 1))
    absent = _members(corrections.classes) @ absent.unflatten(0, corrections.classes.shape)
    memories = _memories(marked, absent, rest, episodes.draws, prior)
    close_ups = see(episodes.close_ups.pixels)
    trials = _trials(close_ups, episodes.candidates, marked, episodes.draws, memories, prior)
    queries = _queries(see(episodes.queries.pixels), episodes.queries)
    return Recording(memories, queries, _queries(close_ups, episodes.close_ups), trials)


def _members(classes: torch.Tensor) -> torch.Tensor:
    return (classes[:, None] == torch.arange(CLASSES, device=classes.device)[:, None]).float()


def _memories(
    marked: Marked, absent: torch.Tensor, rest: torch.Tensor, weights: torch.Tensor, prior: Prior
) -> Memories:
    """`weights` is worlds×DRAWS×CLASSES×lessons."""

    def chance(*shape: int) -> torch.Tensor:
        return torch.rand(shape, device=weights.device)

    worlds, shape = len(weights), weights.shape[:3]
    # A class with several lessons sometimes counts each several times, to stand for a long stream.
    repeats = 1 + (weights.sum(3) > 3) * (chance(*shape) < 0.4) * 7 * chance(*shape)
    counted = (weights * repeats[..., None]).flatten(1, 2)
    background = (chance(worlds, DRAWS, 1) < 0.22) * weights.sum(2) @ rest
    sides = counted @ marked.inside, counted @ marked.outside, absent.repeat(1, DRAWS, 1)
    inside, outside, ruled_out = (Moments.of(side.flatten(0, 1)) for side in sides)
    modes = modes_of((counted[..., None, None] * marked.means[:, None]).flatten(0, 1))
    taught = Taught(
        inside, outside, ruled_out, Moments.of(background.flatten(0, 1).repeat_interleave(CLASSES, 0)), modes
    )
    own = map_tensors(lambda part: part.unflatten(0, shape), solve_classes(taught, prior))
    alone = torch.eye(CLASSES, device=weights.device).expand(worlds, -1, -1)
    some = chance(worlds, 1, CLASSES).argsort(2) < 2 + 2 * chance(worlds, 1, 1).round()
    active = torch.cat([alone, torch.ones_like(alone[:, :1]), some], 1)
    present = active[:, None].expand(-1, DRAWS, -1, -1).flatten(0, 1)
    second = (present @ inside.second.reshape(-1, CLASSES, inside.second[0].numel())).view(-1, *inside.second.shape[1:])
    means, counts = (
        present[..., None] * part.reshape(len(present), 1, CLASSES, -1) for part in (inside.mean, inside.lessons)
    )
    shared = Moments.of(background.flatten(0, 1).repeat_interleave(COMPANIES, 0))
    joint = solve_joint(second, means.flatten(0, 1), counts.flatten(0, 1)[..., 0], shared, prior)
    return Memories(own, joint.unflatten(0, (worlds, DRAWS, COMPANIES)), active > 0)


def _trials(
    view: View, candidates: Any, marked: Marked, weights: torch.Tensor, memories: Memories, prior: Prior
) -> Trials:
    """Try each candidate as its own class, taught alone, and as one class among all, in each draw."""
    shares, proposed = candidates.shares.flatten(2).flatten(0, 1), candidates.classes.flatten()
    worlds = torch.arange(len(weights), device=weights.device).repeat_interleave(candidates.classes.shape[1])
    patches = sample_patches(view, shares, candidates.areas.flatten(), prior)
    looks = directions(patches[..., CELL].mean(1, keepdim=True))
    likeness = (directions(marked.means.flatten(1, 2))[worlds] * looks).sum(2)
    any_class = torch.where(torch.rand_like(shares[:, 0]) < 0.5, proposed, torch.randint_like(proposed, CLASSES))
    tables, rows = torch.cat([candidates.same_kind[:, :, None], candidates.same_thing], 2).flatten(0, 1).mT, []
    for draw in range(DRAWS):
        for classes, company in ((proposed, proposed), (any_class, torch.full_like(proposed, CLASSES))):
            taught = weights[worlds, draw, classes].repeat_interleave(TURNS, 1) > 0
            ranked, order = likeness.masked_fill(~taught, -torch.inf).topk(REFERENCES)
            order = torch.where(ranked.isfinite(), order, order[:, :1])
            references = marked.patches.flatten(1, 2)[worlds[:, None], order].float()
            bank = memories.bank(worlds, torch.full_like(worlds, draw), company)
            description = describe(view, apply_filters(view, bank), bank.own, classes[:, None], shares[:, None], prior)
            kind, once, often = take(tables, classes[:, None])[:, 0].T
            labels = torch.stack([kind, torch.where(taught.sum(1) > TURNS, often, once)], 1)
            rows.append(Trials(compare(patches, references, prior), description[:, 0], labels))
    return map_tensors(lambda *parts: torch.cat(parts), *rows)


def _queries(view: View, frames: Any) -> Queries:
    cells, fine = (
        part.unflatten(0, frames.usable.shape) for part in (view.cells.half(), (255 * view.fine).round().byte())
    )
    seen = functional.one_hot(frames.instances[:, :, 3::7, 3::7].flatten(2).long(), 256).any(2)
    shown = ((frames.verdicts > 0) & seen[:, :, None]).any(3)
    return Queries(cells, fine, frames.instances, frames.verdicts, frames.usable, shown)
