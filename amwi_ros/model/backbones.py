"""Picks the device, the backbone and its engine."""

import functools

import torch

from amwi_ros.model.dino import Dino
from amwi_ros.model.interfaces import Backbone
from amwi_ros.model.presets import Preset


def choose_device(name: str) -> torch.device:
    """Turn "auto", "cpu", "cuda" or "cuda:N" into a device that exists, or raise ValueError."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise ValueError(f"device {name!r} was asked for, but PyTorch finds no CUDA GPU: use 'cpu' or 'auto'")
    return torch.device(name)


def load_backbone(preset: Preset, device: str = "auto", engine: str = "auto", threads: int | None = None) -> Backbone:
    """Return the preset's backbone. Segmenters in one process share it."""
    return _shared(Preset(preset.network, preset.patches, weights=preset.weights), choose_device(device))


@functools.lru_cache(maxsize=2)
def _shared(preset: Preset, device: torch.device) -> Backbone:
    return Dino(preset, device)
