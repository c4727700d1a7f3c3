"""Whether a class is in the frame at all. The settings here were chosen on the development split."""

import torch

from amwi_ros.model.whitening.evidence import Evidence
from amwi_ros.model.whitening.filters import NOVELTY, STRICT, WHITENED_PROXY

CELLS = 3  # the best cells that speak for a class: few, so that a small object can
# The response expected of a class that is there. One lesson covers less of a class than many, so it is asked less.
EXPECTED, ALLOWANCE = 0.75, 0.58
STEEPNESS = 40.0
# The decoder learns on harder scenes than most, and so holds back: the more so, the fewer the lessons.
BIAS, NOVELTY_BIAS = 0.5, 0.7
HOPELESS = -10.0  # a class with this handicap is not worth decoding


def handicaps(evidence: Evidence) -> torch.Tensor:
    """Return what to add to each class's logits: a little where it is there, and minus a lot where it is not."""
    responses = (evidence.maps[..., STRICT] + evidence.maps[..., WHITENED_PROXY]).flatten(1)
    novelty = evidence.traits[:, NOVELTY]
    shortfall = EXPECTED - ALLOWANCE * novelty - responses.topk(CELLS).values.mean(1)
    return BIAS + NOVELTY_BIAS * novelty - STEEPNESS * shortfall.relu()
