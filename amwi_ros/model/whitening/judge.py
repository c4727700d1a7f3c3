"""The second look's verdict: is this close-up of the kind that the lessons show, and is it the very same thing?"""

from __future__ import annotations

import torch
from torch import nn

from amwi_ros.model.whitening.exemplars import CELL, COLOUR, GENERIC, SAMPLES, SIZE
from amwi_ros.model.whitening.prior import Prior, directions
from amwi_ros.model.whitening.scoring import DESCRIPTION

REFERENCES = 6  # of a class's close-ups, the most like the candidate, that it is compared with
KIND, EXACT = 0, 1
COMPARISON = 33


def compare(candidate: torch.Tensor, references: torch.Tensor, prior: Prior) -> torch.Tensor:
    """Match B×SAMPLES×columns patches with B×R×SAMPLES×columns, both ways. Returns B×R×COMPARISON.

    Where a patch matches is left out: from another side, an object keeps its parts and colours, not their layout.
    """
    pair = candidate[:, None].expand_as(references), references
    colours = [side[..., COLOUR] for side in pair]
    shade, *chroma = (colours[0][..., None, :] - colours[1][..., None, :, :]).unbind(4)
    gaps = torch.stack([shade.abs(), torch.hypot(*chroma)], 2)
    figures = []
    for scale in (1, prior.variances**-0.4):  # plain, and nearly whitened
        looks = [directions(side[..., CELL] * scale) for side in pair]
        likeness = looks[0] @ looks[1].mT
        for best in (likeness.amax(2), likeness.amax(3)):
            ranked = best.sort(2).values
            figures += [best.mean(2), ranked[..., : SAMPLES // 4].mean(2)]
        means = [look.mean(2) for look in looks]
        figures.append(torch.cosine_similarity(means[0], means[1], dim=2))
    for axis in (2, 3):
        matched = (gaps * (20 * likeness).softmax(axis)[:, :, None]).sum(axis + 1)
        nearest = (gaps[:, :, 1] + gaps[:, :, 0] / 3).amin(axis)
        figures += [*(3 * matched.mean(3)).unbind(2), 5 * nearest.mean(2), 3 * nearest.std(2)]
    shade_gap, *chroma_gap = (colours[0].mean(2) - colours[1].mean(2)).unbind(2)
    figures += [
        2 * shade_gap.abs(),
        4 * torch.hypot(*chroma_gap),
        3 * (colours[0].std(2) - colours[1].std(2)).norm(dim=2),
    ]
    for side, colour, mean in zip(pair, colours, means, strict=True):
        figures += [side[..., GENERIC].mean(2), side[:, :, 0, SIZE] / 2 + 0.5, mean.norm(dim=2)]
        figures += [colour[..., 0].mean(2), 2 * colour[..., 1:].norm(dim=3).mean(2), 3 * colour.std(2).norm(dim=2)]
    return 5 * torch.stack(figures, 2) - 2.5


class Judge(nn.Module):
    """It is linear, since a perceptron learns how pasted things differ, and misses more of the real ones."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict = nn.Linear(2 * COMPARISON + DESCRIPTION, 2)

    def forward(self, comparisons: torch.Tensor, description: torch.Tensor) -> torch.Tensor:
        """Return B×2 logits, KIND and EXACT. The references come in order of likeness, and may repeat."""
        return 2 * self.verdict(torch.cat([comparisons[:, 0], comparisons.amax(1), description], 1))
