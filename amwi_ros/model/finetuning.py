"""Gradient steps on the 1×1 filters, with the features held fixed."""

from collections.abc import Callable

import torch

RATE = 2e-3  # for filters of unit length; chosen on VOC train
# With the usual 1e-8, a new optimiser moves every weight as far, and so wipes out the classes that a lesson lacks.
EPSILON = 1e-2


def descend(
    filters: torch.Tensor, loss: Callable[[torch.Tensor], torch.Tensor], steps: int, rate: float = RATE
) -> torch.Tensor:
    """Return the filters after `steps` of RMSProp on `loss`, with a new optimiser as in the authors' code."""
    # Written out, since the first use of torch.optim imports PyTorch's compiler, which stalls a lesson for seconds.
    mean_square = torch.zeros_like(filters)
    for _ in range(steps):
        with torch.enable_grad():
            trial = filters.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(loss(trial), trial)
        mean_square = mean_square.lerp(gradient.square(), 0.01)
        filters = filters - rate * gradient / (mean_square.sqrt() + EPSILON)
    return filters


def cross_entropy(logits: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Return the mean loss of a labelled pixel. `shares` is C×h×w like `logits`: how much of each cell a class has."""
    return -(shares * logits.log_softmax(0)).sum() / shares.sum().clamp(min=1e-9)
