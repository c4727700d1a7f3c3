"""What runs the encoder: PyTorch as it is, OpenVINO on a CPU, or CUDA graphs."""

import os
from typing import Protocol

import numpy as np
import torch

# Here, so that it comes before any import of OpenVINO or NNCF, which send usage data unless told not to.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"


class Engine(Protocol):
    """The encoder of one network. It may be called from several threads, and never reuses what it returned."""

    key: str  # covers the weights, the arithmetic and the library's version
    device: torch.device

    def __call__(self, image: np.ndarray, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the image resized to height×width×3, and the encoder's cells for that, both on the device."""
