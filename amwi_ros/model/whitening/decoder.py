"""A small network that turns any class's filter maps into a score for each cell. It knows no class."""

from __future__ import annotations

import functools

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
        similarity = 10 * self.looks @ self.looks.T
        self.anywhere = similarity.softmax(1)
        self.nearby = similarity.add_(_nearness(grid, looks.device)).softmax(1)
        centred = self.looks - self.looks.mean(0)
        scatter = centred.T @ centred / len(centred)
        scatter.diagonal().add_(0.004)
        self.white = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(scatter).L, centred.T, upper=False)


@functools.lru_cache(maxsize=4)
def _nearness(grid: tuple[int, int], device: torch.device) -> torch.Tensor:
    """The log of a Gaussian, two cells wide, between every pair of cells. The floor keeps clear of slow denormals."""
    places = torch.cartesian_prod(*(torch.arange(float(length), device=device) for length in grid))
    return (torch.cdist(places, places).square() / -8).clamp(min=-30)


class Mix(nn.Linear):
    """A linear layer across the channels of classes×channels×cells."""

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.baddbmm(self.bias[:, None], self.weight.expand(len(planes), -1, -1), planes)


class Round(nn.Module):
    """Lets each cell hear from its neighbours, from the cells that look like it, and from the whole frame."""

    def __init__(self) -> None:
        super().__init__()
        self.speak = Mix(CHANNELS, SHARED + 1)
        self.neighbours = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS)
        self.listen = Mix(CHANNELS + SHARED + 2, CHANNELS)
        self.overall = Mix(2 * CHANNELS, CHANNELS)
        self.update = Mix(CHANNELS, CHANNELS)

    def forward(self, state: torch.Tensor, frame: Frame, affinity: torch.Tensor) -> torch.Tensor:
        said, guess = self.speak(state).split([SHARED, 1], 1)
        heard = (said.flatten(0, 1) @ affinity.T).view_as(said)
        # The class is imprinted once more from this frame's likeliest cells, plainly and whitened.
        likeliest = guess[:, 0].softmax(1)
        plain = functional.normalize(likeliest @ frame.looks, dim=1) @ frame.looks.T
        whitened = likeliest @ frame.white.T
        whitened = whitened / (whitened.square().sum(1, keepdim=True) + 0.1) @ frame.white
        around = self.neighbours(state.unflatten(2, frame.grid)).flatten(2)
        mixed = self.listen(torch.cat([around, heard, plain[:, None], whitened[:, None]], 1))
        overall = self.overall(torch.cat([state.amax(2, keepdim=True), state @ likeliest[..., None]], 1))
        return state + self.update(mixed.add_(overall).relu_())


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.maps = Mix(MAPS, CHANNELS)
        self.traits = Mix(TRAITS + MAPS, CHANNELS)
        self.wide, self.local = Round(), Round()
        self.score = Mix(CHANNELS, 1)
        nn.init.constant_(self.score.bias, -1.0)

    def forward(self, evidence: Evidence) -> torch.Tensor:
        """Return classes×h×w logits against the background."""
        frame = Frame(evidence.looks, (evidence.maps.shape[1], evidence.maps.shape[2]))
        maps = 3 * evidence.maps.flatten(1, 2).transpose(1, 2).contiguous()
        overall = self.traits(torch.cat([evidence.traits, maps.amax(2)], 1)[..., None])
        state = self.maps(maps).add_(overall).relu_()
        state = self.wide(state, frame, frame.anywhere)
        state = self.local(state, frame, frame.nearby)
        return 3 * self.score(state).view(-1, *frame.grid)
