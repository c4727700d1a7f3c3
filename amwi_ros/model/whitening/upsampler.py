"""Brings cell scores to a finer grid, so that edges follow the picture and not the patches."""

import torch
from torch import nn

from amwi_ros.model.whitening.colours import FINE

WINDOW, CHANNELS = 3, 8


class Upsampler(nn.Module):
    """Each fine pixel takes its score from the cells about it that look like it. The weights serve every class."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels = nn.Sequential(
            nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(inplace=True), nn.Conv2d(16, CHANNELS, 3, padding=1)
        )
        self.shape = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1, padding_mode="replicate"), nn.ReLU(inplace=True), nn.Conv2d(16, 1, 1)
        )
        distances = ((torch.arange(WINDOW) - WINDOW // 2)[:, None] - (torch.arange(FINE) - FINE // 2) / FINE).square()
        self.nearness = nn.Parameter(-1.5 * (distances[:, None, :, None] + distances[:, None]).reshape(WINDOW**2, -1))

    def forward(self, logits: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
        """Turn classes×h×w logits into classes×H×W, guided by the 1×3×H×W picture from `fine_pixels`."""
        classes, rows, columns = logits.shape
        looks = self.pixels(12 * fine - 5.4)[0].permute(1, 2, 0)
        pixels = looks.reshape(rows, FINE, columns, FINE, CHANNELS).transpose(1, 2).reshape(-1, FINE**2, CHANNELS)
        window = _windows(rows, columns, logits.device)
        cells = pixels.mean(1)[window]
        # Minus half the squared distance between a pixel and a cell, less a term that the softmax ignores.
        likeness = (self.nearness - cells.square().sum(2, keepdim=True) / 2).baddbmm_(cells, pixels.transpose(1, 2))
        # Bounded, so that a cell that is very sure does not outvote those that look more like the pixel.
        logits = 8 * (logits / 8).tanh() + 2 * self.shape(4 * logits[:, None].sigmoid() - 2)[:, 0]
        spread = logits.flatten(1).T[window].transpose(1, 2) @ likeness.softmax(1)
        return spread.view(rows, columns, classes, FINE, FINE).permute(2, 0, 3, 1, 4).reshape(classes, *fine.shape[2:])


def _windows(rows: int, columns: int, device: torch.device) -> torch.Tensor:
    """Return the flat indices of the cells about each cell, cells×WINDOW². The border repeats."""
    steps = torch.arange(WINDOW, device=device) - WINDOW // 2
    down, across = ((torch.arange(n, device=device)[:, None] + steps).clamp(0, n - 1) for n in (rows, columns))
    return (columns * down[:, None, :, None] + across[:, None]).view(rows * columns, -1)
