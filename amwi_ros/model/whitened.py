"""Whitened imprinting: masked means divided by the second moments of the same features."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import torch
from torch.nn import functional

from amwi_ros.model.interfaces import BACKGROUND, UNLABELLED, Backbone, Example, Features
from amwi_ros.model.pooling import cell_shares
from amwi_ros.model.presets import Preset


@dataclass(frozen=True)
class LinearHead:
    ids: torch.Tensor
    filters: torch.Tensor | None

    def __call__(self, features: Features, size: tuple[int, int]) -> tuple[torch.Tensor, torch.Tensor]:
        if self.filters is None:
            return torch.zeros(size, dtype=torch.uint8), torch.full(size, 255, dtype=torch.uint8)
        scores = 8 * (_cells(features) @ self.filters + 0.3)
        scores = functional.pad(scores, (1, 0)).T.view(1, -1, *features.maps[0].shape[:2])
        chance, best = functional.interpolate(scores, size, mode="bilinear")[0].softmax(0).max(0)
        return self.ids[best], (255 * chance).byte()


def _cells(features: Features) -> torch.Tensor:
    return functional.pad(features.maps[0].flatten(0, 1)[:, -384:], (0, 1), value=1.0)


class WhitenedRule:
    def __init__(self, preset: Preset, backbone: Backbone) -> None:
        self.key = f"whitened/0/{preset.alpha}"
        self.reversible = not preset.alpha
        self._keep = 1 - (preset.alpha or 0)
        self._backbone = backbone
        self._sums: dict[str, torch.Tensor] = {}

    def add(self, example: Example, sign: int = 1) -> None:
        features = self._backbone(example.image)
        cells = _cells(features)
        for class_id in set(example.listed) - {BACKGROUND}:
            inside = cell_shares(example.target == class_id, features.maps[0])
            outside = cell_shares((example.target != class_id) & (example.target != UNLABELLED), features.maps[0])
            inside, outside = inside / inside.sum().clamp(min=1e-9), 5 * outside / outside.sum().clamp(min=1e-9)
            sums = torch.cat([(cells.T * (inside + outside)) @ cells, ((inside - outside) @ cells)[None]]).double()
            total = self._keep * self._sums.pop(str(class_id), torch.zeros(())) + sign * sums
            if total[-2, -1] > 1e-3:
                self._sums[str(class_id)] = total

    def remove(self, example: Example) -> None:
        self.add(example, -1)

    def head(self) -> LinearHead:
        ids = sorted(map(int, self._sums))
        sums = [self._sums[str(class_id)] for class_id in ids]
        filters = [torch.linalg.solve(s[:-1] + 0.01 * torch.eye(len(s) - 1), s[-1]).float() for s in sums]
        return LinearHead(torch.tensor([0, *ids], dtype=torch.uint8), torch.stack(filters, 1) if ids else None)

    def copy(self) -> WhitenedRule:
        twin = copy.copy(self)
        twin._sums = dict(self._sums)
        return twin

    def state(self) -> dict[str, torch.Tensor]:
        return dict(self._sums)

    def load_state(self, state: dict[str, torch.Tensor]) -> None:
        self._sums = dict(state)
