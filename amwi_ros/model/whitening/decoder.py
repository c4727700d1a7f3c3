"""A small network that turns any class's filter maps into a calibrated score for each cell. It knows no class."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from amwi_ros.model.whitening.evidence import MAPS, Evidence
from amwi_ros.model.whitening.filters import TRAITS

CHANNELS, SHARED = 24, 8


class Frame:
    """Which cells of a frame look alike: the same for every class."""

    def __init__(self, looks: torch.Tensor, grid: tuple[int, int]) -> None:
        self.grid = grid
        self.looks = functional.normalize(looks, dim=1)
        similarity = self.looks @ self.looks.T
        rows, columns = (torch.arange(length, device=looks.device) for length in grid)
        down, across = ((steps[:, None] - steps).square() / -8 for steps in (rows, columns))
        self.near = (down[:, None, :, None] + across[:, None]).clamp_(min=-30).view_as(similarity)
        self.near = self.near.add_(similarity, alpha=12).softmax(1)
        self.far = similarity.mul_(9).softmax(1)
        centred = self.looks - self.looks.mean(0)
        scatter = centred.T @ centred / len(centred)
        scatter.diagonal().add_(0.004)
        self.white = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(scatter).L, centred.T, upper=False)


class Round(nn.Module):
    """Lets each cell hear from its neighbours, from the cells that look like it, and from the whole frame."""

    def __init__(self) -> None:
        super().__init__()
        self.speak = nn.Linear(CHANNELS, SHARED)
        self.guess = nn.Linear(CHANNELS, 1)
        self.neighbours = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS)
        self.listen = nn.Linear(2 * SHARED + 2 + CHANNELS, CHANNELS)
        self.overall = nn.Linear(2 * CHANNELS, CHANNELS)
        self.update = nn.Linear(CHANNELS, CHANNELS)

    def forward(self, state: torch.Tensor, frame: Frame) -> torch.Tensor:
        classes, cells, _ = state.shape
        said = self.speak(state).transpose(0, 1).flatten(1)
        heard = [(affinity @ said).view(cells, classes, SHARED).transpose(0, 1) for affinity in (frame.near, frame.far)]
        # The class is imprinted once more from this frame's likeliest cells, plainly and whitened.
        likeliest = self.guess(state).transpose(1, 2).softmax(2)
        plain = functional.normalize(likeliest[:, 0] @ frame.looks, dim=1) @ frame.looks.T
        whitened = likeliest[:, 0] @ frame.white.T
        whitened = whitened / (whitened.square().sum(1, keepdim=True) + 0.1) @ frame.white
        around = self.neighbours(state.unflatten(1, frame.grid).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        mixed = self.listen(torch.cat([around, *heard, plain[..., None], whitened[..., None]], 2))
        overall = self.overall(torch.cat([state.amax(1, keepdim=True), likeliest @ state], 2))
        return state + self.update((mixed + overall).relu())


class Decoder(nn.Module):
    def __init__(self, rounds: int = 2) -> None:
        super().__init__()
        self.maps = nn.Linear(MAPS, CHANNELS)
        self.traits = nn.Linear(TRAITS + MAPS, CHANNELS)
        self.rounds = nn.ModuleList(Round() for _ in range(rounds))
        self.score = nn.Linear(CHANNELS, 1)
        nn.init.constant_(self.score.bias, -3.0)

    def forward(self, evidence: Evidence) -> torch.Tensor:
        """Return classes×h×w logits against the background."""
        frame = Frame(evidence.looks, (evidence.maps.shape[1], evidence.maps.shape[2]))
        maps = 3 * evidence.maps.flatten(1, 2)
        state = (self.maps(maps) + self.traits(torch.cat([evidence.traits, maps.amax(1)], 1))[:, None]).relu()
        for step in self.rounds:
            state = step(state, frame)
        return 3 * self.score(state).view(-1, *frame.grid)
