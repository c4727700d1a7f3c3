"""Where a class is and is not, whatever the decoder makes of it. The settings are from the development split."""

import torch

from amwi_ros.model.whitening.evidence import JOINT, RIVAL, Evidence
from amwi_ros.model.whitening.filters import CLOSE, NOVELTY, STRICT, WHITENED_PROXY

FEW_CELLS = 3  # the best cells that speak for a class: few, so that a small object can
# The response expected of a class that is there. One lesson covers less of a class than many, so it is asked less.
EXPECTED, ALLOWANCE = 0.7, 0.72
STEEPNESS = 40.0
# The decoder learns on harder scenes than most, and so holds back: the more so, the fewer the lessons.
BIAS, NOVELTY_BIAS = 0.8, 0.5
RULED_OUT = 0.55  # of the likeness to the class, the least that the filter which heeds the lessons' 0s must allow
# A class fills the frame if all but the SPARED share of the cells answer above FILLING. Any lower, and a faint
# likeness floods a cluttered table.
SPARED, FILLING = 0.05, -0.3
UNRELATED, FLOOR_GAIN = -1.0, 6.0  # the response to other things, and logits for each unit of response
JOINT_SAY = 2.5  # logits for each unit by which a class's joint filter leads its rival's
HOPELESS = -10.0  # a class with this handicap is not worth decoding


def strongest(evidence: Evidence) -> torch.Tensor:
    """Return each class's mean response in the cells where it answers most."""
    return _responses(evidence).flatten(1).topk(FEW_CELLS).values.mean(1)


def floors(evidence: Evidence) -> torch.Tensor:
    """Return the least that each cell's logit may be. It matters only for a class that fills the frame.

    The decoder looks for what stands out, so it would miss a floor or a wall with nothing else in sight.
    """
    responses, cells = _responses(evidence), len(evidence.looks)
    least, usual = (responses.flatten(1).kthvalue(1 + int(share * cells)).values for share in (SPARED, 0.5))
    offsets = FLOOR_GAIN * (usual + UNRELATED) / 2 + 4 * STEEPNESS * (FILLING - least).relu()
    return FLOOR_GAIN * responses - offsets[:, None, None]


def handicaps(evidence: Evidence, caution: float) -> torch.Tensor:
    """Return what to add to each class's logits: a little where it is there, and minus a lot where it is not."""
    novelty = evidence.traits[:, NOVELTY]
    shortfall = EXPECTED - (ALLOWANCE - caution) * novelty - strongest(evidence)
    return BIAS + NOVELTY_BIAS * novelty - STEEPNESS * shortfall.relu()


def leads(evidence: Evidence) -> torch.Tensor:
    """Return what to add to each cell's logit by the joint filter.

    Only where the background has been taught: without it, clutter has no filter and goes to the nearest class.
    """
    return JOINT_SAY * (evidence.maps[..., JOINT] - evidence.maps[..., RIVAL])


def vetoes(evidence: Evidence) -> torch.Tensor:
    """Return what to take off each cell's logit where it looks like the class, yet a lesson has ruled it out.

    Only for classes that have been corrected: it also nibbles at the edges of small objects.
    """
    allowed = (evidence.maps[..., CLOSE] + 1).relu()
    return 2 * STEEPNESS * (RULED_OUT * evidence.maps[..., WHITENED_PROXY] - allowed).relu()


def _responses(evidence: Evidence) -> torch.Tensor:
    return evidence.maps[..., STRICT] + evidence.maps[..., WHITENED_PROXY]
