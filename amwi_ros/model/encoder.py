"""DINOv2's forward pass, from bytes to features, as one module that every engine runs."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from amwi_ros.model.grid import PATCH

LAYERS = 2


class Encoder(nn.Module):
    """H×W×3 uint8 RGB, whole patches → rows×columns×d float32.

    Each cell holds the last two layers' tokens, each of unit length, side by side, the last one last.
    It takes the timm network's layers and changes them.
    """

    mean: torch.Tensor
    deviation: torch.Tensor
    prefix: torch.Tensor
    positions: torch.Tensor

    def __init__(self, network: Any) -> None:
        super().__init__()
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(network.pretrained_cfg[key]).repeat(PATCH * PATCH))
        self.register_buffer("prefix", torch.cat([network.cls_token, network.reg_token], dim=1))
        self.register_buffer("positions", network.pos_embed.mT.unflatten(2, network.patch_embed.grid_size))
        self.embed = nn.Linear(3 * PATCH * PATCH, network.embed_dim, device="meta")
        self.embed.weight = nn.Parameter(network.patch_embed.proj.weight.permute(0, 2, 3, 1).flatten(1))
        self.embed.bias = network.patch_embed.proj.bias
        for block in network.blocks:
            _absorb(block.attn.proj, block.ls1.gamma)
            _absorb(block.mlp.fc2, block.ls2.gamma)
            block.ls1 = block.ls2 = nn.Identity()
        self.blocks, self.norm = network.blocks, network.norm
        self.eval().requires_grad_(False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        patches = pixels.reshape(rows, PATCH, columns, 3 * PATCH).transpose(1, 2).reshape(1, -1, 3 * PATCH * PATCH)
        positions = functional.interpolate(self.positions, (rows, columns), mode="bicubic", antialias=True)
        tokens = self.embed((patches.float() - self.mean) / self.deviation) + positions.flatten(2).transpose(1, 2)
        tokens = torch.cat([self.prefix, tokens], dim=1)
        layers = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index >= len(self.blocks) - LAYERS:
                layers.append(functional.normalize(self.norm(tokens[0, self.prefix.shape[1] :]), dim=-1))
        return torch.cat(layers, dim=-1).reshape(rows, columns, -1)


def _absorb(linear: nn.Linear, scale: torch.Tensor) -> None:
    linear.weight *= scale[:, None]
    linear.bias *= scale
