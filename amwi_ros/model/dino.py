"""DINOv2 as a frozen backbone."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from amwi_ros.model.grid import grid_for
from amwi_ros.model.interfaces import Features
from amwi_ros.model.presets import Preset

PATCH = 14
LAYERS = 2


class Dino:
    """One map: the last two layers' patch tokens, each of unit length, side by side, the last one last."""

    def __init__(self, preset: Preset, device: torch.device) -> None:
        import timm

        self.key = f"{preset.network}/{preset.patches}/eager"
        self.device = device
        self._patches = preset.patches
        self._network = timm.create_model(preset.network, pretrained=True, dynamic_img_size=True).eval().to(device)
        self._mean, self._std = (
            255 * torch.tensor(self._network.pretrained_cfg[name], device=device).view(3, 1, 1)
            for name in ("mean", "std")
        )

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> Features:
        rows, columns = grid_for(*image.shape[:2], self._patches)
        resized = cv2.resize(image, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy(resized).to(self.device).permute(2, 0, 1)
        layers = self._network.forward_intermediates(
            ((pixels - self._mean) / self._std)[None], LAYERS, norm=True, output_fmt="NLC", intermediates_only=True
        )
        tokens = torch.cat([functional.normalize(layer[0], dim=-1) for layer in layers], dim=-1)
        return Features(pixels, (tokens.view(rows, columns, -1),))
