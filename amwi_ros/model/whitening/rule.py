"""Whitened imprinting: the paper's masked means, divided by the second moments of the same features."""

from __future__ import annotations

import copy
from typing import NamedTuple

import torch

from amwi_ros.model.interfaces import BACKGROUND, Backbone, Example, Head
from amwi_ros.model.presets import Preset
from amwi_ros.model.whitening.evidence import bank_of
from amwi_ros.model.whitening.exemplars import modes_of
from amwi_ros.model.whitening.filters import ClassFilters, Taught, solve_classes, solve_joint
from amwi_ros.model.whitening.head import WhitenedHead
from amwi_ros.model.whitening.imprinting import ABSENT, INSIDE, OUTSIDE, imprint
from amwi_ros.model.whitening.moments import SUMS, Moments
from amwi_ros.model.whitening.pretrained_files import load_pretrained
from amwi_ros.model.whitening.prior import WIDTH, directions
from amwi_ros.model.whitening.second_look import References

# Sums of multiples of this are exact in float64, so the order of lessons, and taking one back, leave no trace.
QUANTUM = 2.0**-32
VERSION = 5  # of the tensors that are cached: raise it with any change to views, pooling or fine-tuning
MEANS, PATCHES = "means:", "patches:"  # before a lesson's digest
FADED = 0.25  # under `alpha`, a lesson is an exemplar no more once it weighs only this share of a new one

type Key = tuple[int, str]  # a class id, and which of its tensors


class Solved(NamedTuple):
    filters: ClassFilters
    references: References


class WhitenedRule:
    """Keeps running sums for each class, and solves a class's filters again only when its sums have changed."""

    def __init__(self, preset: Preset, backbone: Backbone) -> None:
        self._backbone, self._preset, self._alpha = backbone, preset, preset.alpha
        self._pretrained = load_pretrained(preset.network, backbone.device)
        self.key = f"whitened/{VERSION}/{self._pretrained.digest}"
        self._tensors: dict[Key, torch.Tensor] = {}  # the last number of a sum, or of means, counts its lessons
        self._solved: dict[int, Solved] = {}

    @property
    def reversible(self) -> bool:
        return self._alpha is None

    def add(self, example: Example) -> None:
        self._count(example, 1)

    def remove(self, example: Example) -> None:
        self._count(example, -1)

    def head(self) -> Head:
        ids = sorted(class_id for class_id, name in self._tensors if name == INSIDE and class_id != BACKGROUND)
        second = torch.zeros(1, WIDTH, WIDTH, device=self._backbone.device)
        means, lessons = second.new_zeros(1, len(ids), WIDTH), second.new_zeros(1, len(ids))
        for place, class_id in enumerate(ids):  # one at a time: a hundred would not fit in the cache
            inside = self._moments(class_id, INSIDE)
            second += inside.second
            means[:, place], lessons[:, place] = inside.mean, inside.lessons
        joint = solve_joint(second, means, lessons, self._moments(BACKGROUND, INSIDE), self._pretrained.prior)
        bank = bank_of([self._filters(class_id) for class_id in ids], joint, self._pretrained.prior)
        references = [self._solve(class_id).references for class_id in ids]
        return WhitenedHead(ids, bank, references, self._backbone, self._preset)

    def copy(self) -> WhitenedRule:
        twin = copy.copy(self)
        twin._tensors, twin._solved = dict(self._tensors), dict(self._solved)
        return twin

    def state(self) -> dict[str, torch.Tensor]:
        return {f"{class_id}/{name}": tensor for (class_id, name), tensor in self._tensors.items()}

    def load_state(self, state: dict[str, torch.Tensor]) -> None:
        named = ((name.split("/"), tensor.to(self._backbone.device)) for name, tensor in state.items())
        self._tensors, self._solved = {(int(class_id), name): tensor for (class_id, name), tensor in named}, {}

    def _count(self, example: Example, sign: int) -> None:
        taught, tensors = imprint(example, self._backbone, self._pretrained), dict(self._tensors)
        for key, sums in taught.sums.items():
            tensors[key] = self._adapt(tensors.get(key), sign * _quantised(sums))
            if tensors[key][-1] < 0.5:
                del tensors[key]
        for (class_id, digest), (means, patches) in taught.exemplars.items():
            weight, earlier = float(sign), _digests(tensors, class_id)
            if self._alpha is not None and earlier:
                weight = self._alpha
                for key in ((class_id, MEANS + other) for other in earlier):
                    tensors[key] = (1 - weight) * tensors[key]
            key = class_id, MEANS + digest
            tensors[key] = weight * _quantised(means) + tensors.get(key, 0)
            tensors.setdefault((class_id, PATCHES + digest), patches)
            self._drop_faded(tensors, class_id, digest)
        stale = {class_id for class_id, _ in taught.sums}
        self._tensors = tensors
        self._solved = {} if BACKGROUND in stale else {c: s for c, s in self._solved.items() if c not in stale}

    def _drop_faded(self, tensors: dict[Key, torch.Tensor], class_id: int, newest: str) -> None:
        for digest in [newest] if self._alpha is None else _digests(tensors, class_id):
            if tensors[class_id, MEANS + digest][0, -1] <= FADED * (1 if self._alpha is None else self._alpha):
                del tensors[class_id, MEANS + digest], tensors[class_id, PATCHES + digest]

    def _adapt(self, sums: torch.Tensor | None, term: torch.Tensor) -> torch.Tensor:
        if sums is None:
            return term
        if self._alpha is None:
            return sums + term
        # The paper's equation 2, on every moment. The count is how many equal lessons the mixture is worth.
        worth = 1 / ((1 - self._alpha) ** 2 / sums[-1] + self._alpha**2)
        return worth * torch.lerp(sums / sums[-1], term, self._alpha)

    def _filters(self, class_id: int) -> ClassFilters:
        return self._solve(class_id).filters

    def _solve(self, class_id: int) -> Solved:
        if class_id not in self._solved:
            digests = _digests(self._tensors, class_id)
            means = torch.stack([self._tensors[class_id, MEANS + digest] for digest in digests]).float()
            sides = [self._moments(class_id, side) for side in (INSIDE, OUTSIDE, ABSENT)]
            taught = Taught(sides[0], sides[1], sides[2], self._moments(BACKGROUND, INSIDE), modes_of(means[None]))
            patches = [self._tensors[class_id, PATCHES + digest] for digest in digests]
            references = References(directions(means.flatten(0, 1)), patches)
            self._solved[class_id] = Solved(solve_classes(taught, self._pretrained.prior), references)
        return self._solved[class_id]

    def _moments(self, class_id: int, side: str) -> Moments:
        sums = self._tensors.get((class_id, side))
        return Moments.of(torch.zeros(1, SUMS, device=self._backbone.device) if sums is None else sums[None])


def _quantised(sums: torch.Tensor) -> torch.Tensor:
    return (sums / QUANTUM).round_().mul_(QUANTUM).double()


def _digests(tensors: dict[Key, torch.Tensor], class_id: int) -> list[str]:
    return sorted(name.removeprefix(MEANS) for owner, name in tensors if owner == class_id and name.startswith(MEANS))
