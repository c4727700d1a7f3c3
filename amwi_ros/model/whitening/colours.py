"""Colour as a second, small feature. The network all but ignores it, yet it tells one mug from the next."""

import torch
from torch.nn import functional

FINE = 7  # fine pixels along a cell's side
SHADES, HUES = 6, 12
BINS = SHADES * HUES * HUES
_FROM_RGB = ((0.299, 0.5, -0.169), (0.587, -0.419, -0.331), (0.114, -0.081, 0.5))  # to Y, Cr, Cb


def fine_pixels(pixels: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    """Turn 3×H×W uint8 into 1×3×h×w floats from 0 to 1, with FINE×FINE pixels in each cell of the grid."""
    size = grid[0] * FINE, grid[1] * FINE
    planes = pixels[None].to(torch.float32, memory_format=torch.channels_last)
    return functional.interpolate(planes, size, mode="bilinear") / 255


def colour_bins(fine: torch.Tensor) -> torch.Tensor:
    """Return the colour bins of nine pixels in each cell, cells×9."""
    rows, columns = (length // FINE for length in fine.shape[2:])
    samples = fine[0].permute(1, 2, 0).reshape(rows, FINE, columns, FINE, 3)[:, 1::2, :, 1::2].transpose(1, 2)
    luma, *chroma = (samples.reshape(-1, 3) @ fine.new_tensor(_FROM_RGB)).T
    # Chroma over luma stays the same when the light dims.
    red, blue = ((14 * part / (luma + 0.12) + HUES / 2 + 0.5).clamp(0, HUES - 1).long() for part in chroma)
    shade = (SHADES * luma.sqrt()).clamp(max=SHADES - 1).long()
    return ((shade * HUES + red) * HUES + blue).view(rows * columns, -1)


def histogram(bins: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Pool cells×9 bins under a weight for each cell."""
    spread = (weights.double() / bins.shape[1]).repeat_interleave(bins.shape[1])
    return torch.bincount(bins.flatten(), spread, BINS).float()


def colour_filter(inside: torch.Tensor, outside: torch.Tensor) -> torch.Tensor:
    """Return, from -1 to 1, how much more usual each colour is inside the class than outside it."""
    counts = torch.stack([inside, outside]).view(2, SHADES, HUES, HUES)
    for axis, leak in ((1, 0.5), (2, 0.25), (3, 0.25)):  # a change of light moves a colour to the next bin
        steps = torch.arange(counts.shape[axis], device=counts.device)
        blur = leak ** (steps[:, None] - steps).square()
        counts = (counts.movedim(axis, -1) @ (blur / blur.sum(1, keepdim=True))).movedim(-1, axis)
    inside, outside = counts.flatten(1)
    return (inside - outside - 2 / BINS) / (inside + outside + 2 / BINS)
