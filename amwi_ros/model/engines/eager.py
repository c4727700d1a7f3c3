"""The encoder in plain PyTorch, in fp32: the reference that the other engines are held to."""

import numpy as np
import torch

from amwi_ros.model.encoder import Encoder
from amwi_ros.model.grid import resize
from amwi_ros.model.weights import pretrained


class EagerEngine:
    def __init__(self, network: str, device: torch.device) -> None:
        self.key = f"{network}/eager"
        self.device = device
        self._encoder = Encoder(pretrained(network)).to(device)

    def __call__(self, image: np.ndarray, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = torch.from_numpy(resize(image, height, width)).to(self.device)
        return pixels, self._encoder(pixels)
