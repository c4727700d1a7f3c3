"""Picks the device, the backbone and its engine."""

import functools

import torch

from amwi_ros.model.dino import Dino
from amwi_ros.model.engines import Engine
from amwi_ros.model.interfaces import Backbone
from amwi_ros.model.presets import ENGINES, VGG16, Preset


def choose_device(name: str) -> torch.device:
    """Turn "auto", "cpu", "cuda" or "cuda:N" into a device that exists, or raise ValueError."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise ValueError(f"device {name!r} was asked for, but PyTorch finds no CUDA GPU: use 'cpu' or 'auto'")
    return torch.device(name)


def load_backbone(preset: Preset, device: str = "auto", engine: str = "auto", threads: int | None = None) -> Backbone:
    """Return the preset's backbone. Segmenters in one process share its network."""
    if engine not in ENGINES:
        raise ValueError(f"unknown engine {engine!r}: choose from {', '.join(ENGINES)}")
    if threads:
        torch.set_num_threads(threads)
    if preset.network == VGG16:
        return _vgg(Preset(preset.network, preset.patches, weights=preset.weights), choose_device(device))
    return Dino(_engine(preset.network, choose_device(device), engine, torch.get_num_threads()), preset.patches)


@functools.lru_cache(maxsize=1)
def _vgg(preset: Preset, device: torch.device) -> Backbone:
    from amwi_ros.model.vgg import Vgg

    return Vgg(preset, device)


@functools.lru_cache(maxsize=3)
def _engine(network: str, device: torch.device, engine: str, threads: int) -> Engine:
    if engine == "eager" or device.type == "cuda":
        from amwi_ros.model.engines.eager import EagerEngine

        return EagerEngine(network, device)
    from amwi_ros.model.engines.compiled import CompiledEngine

    return CompiledEngine(network, engine != "float", threads)
