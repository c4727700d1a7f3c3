"""Turns each class's filter maps into a logit for each cell.

It sees features only as likenesses, to a class or between cells, and so cannot favour the classes it was trained on.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from amwi_ros.model.whitening.evidence import MAPS, best_other
from amwi_ros.model.whitening.filters import TRAITS
from amwi_ros.model.whitening.layers import Depthwise, perceptron
from amwi_ros.model.whitening.view import View, places

CHANNELS, HIDDEN, MESSAGE = 48, 96, 12
LOOKS, KEYS = 96, 48  # principal components by which a frame's cells are compared, and what a round makes of them
REACHES = 30.0, 5.0, 1.5  # in cells, for each round, before training
SUREST = 8.0  # bounds a logit, so that in upsampling no cell outvotes all its neighbours


class Context(NamedTuple):
    """How the cells of a frame stand to each other: the same for every class."""

    grid: tuple[int, int]
    looks: torch.Tensor  # B×n×LOOKS, of unit length
    centred: torch.Tensor  # the same, less the frame's mean
    precision: torch.Tensor  # B×LOOKS×LOOKS: the inverse of their covariance
    down: torch.Tensor  # n×rows×1: from each cell to each row, squared
    across: torch.Tensor  # n×1×columns

    @staticmethod
    def of(view: View) -> Context:
        looks = functional.normalize(view.cells[..., :LOOKS], dim=2)
        centred = looks - looks.mean(1, keepdim=True)
        identity = torch.eye(LOOKS, device=looks.device)
        covariance = centred.mT @ centred / centred.shape[1] + 0.004 * identity
        precision = identity / torch.linalg.matrix_norm(covariance, keepdim=True)
        for _ in range(8):  # Newton-Schulz: unlike a solver, products export anywhere
            precision = torch.baddbmm(precision, precision @ covariance, precision, beta=2, alpha=-1)
        down, across = places(view.grid, looks.device).T.float()
        down, across = (
            (down[:, None] - down[:: view.grid[1]]).square(),
            (across[:, None] - across[: view.grid[1]]).square(),
        )
        return Context(view.grid, looks, centred, precision, down[..., None], across[:, None])


class Decoded(NamedTuple):
    logits: torch.Tensor  # B×C×n, against the background
    state: torch.Tensor  # B×C×n×CHANNELS
    guesses: list[torch.Tensor]  # the logits after each earlier round, for training


class Round(nn.Module):
    """Lets each cell hear from its neighbours, the cells that look like it, the whole frame and the rival classes."""

    def __init__(self, reach: float) -> None:
        super().__init__()
        self.keys = nn.Parameter(torch.eye(LOOKS, KEYS))
        self.scales = nn.Parameter(torch.tensor([10, 0.5 / reach**2]).log() / 4)
        self.speak = nn.Linear(CHANNELS, MESSAGE + 2)
        self.neighbours = Depthwise(CHANNELS, 3)
        self.listen = nn.Linear(2 * CHANNELS + MESSAGE + 4, HIDDEN)
        self.overall = nn.Linear(3 * CHANNELS, HIDDEN)
        self.update = nn.Linear(HIDDEN, CHANNELS)

    def forward(self, state: torch.Tensor, active: torch.Tensor, context: Context) -> tuple[torch.Tensor, torch.Tensor]:
        spoken = self.speak(state)
        said, guess, likeliest = spoken[..., :MESSAGE], 3 * spoken[..., -2] - 2, (2 * spoken[..., -1]).softmax(2)
        heard = self._attend(said.transpose(1, 2).flatten(2), context).unflatten(2, (-1, MESSAGE)).transpose(1, 2)
        # The class is imprinted once more from this frame's likeliest cells, plainly and whitened.
        plain = functional.normalize(likeliest @ context.looks, dim=2) @ context.looks.mT
        mean = likeliest @ context.centred
        whitened = mean @ context.precision
        whitened = whitened / ((whitened * mean).sum(2, keepdim=True) + 0.1) @ context.centred.mT
        rival = best_other(guess.masked_fill(~active[..., None], -2), -2) / 2 + 1
        hints = torch.stack([plain, whitened, rival, guess.sigmoid()], 3)
        mixed = self.listen(torch.cat([state, self.neighbours.over(state, context.grid), heard, hints], 3))
        summary = torch.cat([state.amax(2), state.mean(2), (likeliest[:, :, None] @ state)[:, :, 0]], 2)
        return state + self.update((mixed + self.overall(summary)[:, :, None]).relu_()), guess

    def _attend(self, said: torch.Tensor, context: Context) -> torch.Tensor:
        """Average B×n×k over the cells that are near and alike.

        It is a softmax, spelt out in place, which halves its time. No cell is more like another than itself.
        """
        keys = functional.normalize(context.looks @ self.keys, dim=2)
        sharpness, falloff = (4 * self.scales).exp() / math.log(2)
        # The floor keeps clear of slow denormals.
        down, across = ((-falloff * part).clamp(min=-24) for part in (context.down, context.across))
        nearness = ((down - sharpness).expand(len(keys), -1, -1, -1) + across).flatten(2)
        affinity = nearness.baddbmm_(sharpness * keys, keys.mT).exp2_()
        return affinity @ said / affinity.sum(2, keepdim=True)


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.overall = perceptron(2 * MAPS + TRAITS, HIDDEN, 2 * HIDDEN + 1)
        self.maps = nn.Linear(MAPS, HIDDEN)
        self.start = nn.Linear(HIDDEN, CHANNELS)
        self.rounds = nn.ModuleList(map(Round, REACHES))
        self.score = nn.Linear(CHANNELS, 1)

    def survey(self, maps: torch.Tensor, traits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the B×C logits that each class is in the frame at all, and a summary for `forward`."""
        overall = self.overall(2 * torch.cat([maps.amax(3), maps.mean(3), traits], 2))
        return 3 * overall[..., 0], overall[..., 1:]

    def forward(
        self, view: View, maps: torch.Tensor, summary: torch.Tensor, active: torch.Tensor, bias: torch.Tensor
    ) -> Decoded:
        shift, gain = summary[:, :, None].chunk(2, 3)  # which filters to trust depends on the class
        state = self.start(torch.addcmul(shift, self.maps(3 * maps.mT), 1 + gain).relu_())
        context, guesses = Context.of(view), []
        for one in self.rounds:
            state, guess = one(state, active, context)
            guesses.append(guess)
        logits = SUREST * ((3 * self.score(state)[..., 0] - 2 + bias) / SUREST).tanh()
        return Decoded(logits.masked_fill(~active[..., None], -2 * SUREST), state, guesses)
