"""ImageNet's VGG-16, made fully convolutional as in FCN-8s, up to the three maps that the heads read."""

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from amwi_ros.model.grid import grid_for
from amwi_ros.model.weights import weights_file

STRIDES = (32, 16, 8)  # the last layer, pool4 and pool3
WIDTHS = (256, 512, 256)
# The length of each map's cells, and so its share of the summed score. Chosen on VOC train.
SHARES = (1 / 3, 1 / 3, 1 / 3)
_BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
_POOL3, _POOL4 = 17, 24  # where those blocks end in the list of layers
_WINDOW = 7  # of fc6
_IMAGENET_COLOURS = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # mean and deviation


def fit_image(image: np.ndarray, patches: int) -> torch.Tensor:
    """Resize H×W×3 to 3×h×w, a whole number of coarse cells, so that the finest map has about `patches` cells."""
    coarse, _, fine = STRIDES
    rows, columns = grid_for(*image.shape[:2], patches * fine**2 // coarse**2)
    resized = cv2.resize(image, (columns * coarse, rows * coarse), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(resized).permute(2, 0, 1)


class VggNetwork(nn.Module):
    """The convolutions, fc6 and fc7 slid over the image, and a reduction of fc7 to 256 channels."""

    def __init__(self, tensors: dict[str, torch.Tensor]) -> None:
        """`tensors` is a state dict: from `imagenet_tensors`, or from base training."""
        super().__init__()
        with torch.device("meta"):  # drawing 135 million random weights takes seconds
            self.features = nn.Sequential()
            inputs = 3
            for block in _BLOCKS:
                for outputs in block:
                    self.features.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)])
                    inputs = outputs
                self.features.append(nn.MaxPool2d(2))
            self.fc6 = nn.Linear(inputs * _WINDOW**2, 4096)
            self.fc7 = nn.Linear(4096, 4096)
            self.reduction = nn.Linear(4096, WIDTHS[0], bias=False)
        self.load_state_dict(tensors, assign=True)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Turn 3×H×W uint8 RGB, with sides divisible by 32, into h×w×d float32 maps, coarsest first."""
        mean, deviation = torch.tensor(_IMAGENET_COLOURS, device=pixels.device).view(2, 3, 1, 1)
        inputs = ((pixels / 255 - mean) / deviation)[None].to(self.fc6.weight.dtype, memory_format=torch.channels_last)
        pool3 = self.features[:_POOL3](inputs)
        pool4 = self.features[_POOL3:_POOL4](pool3)
        pool5 = self.features[_POOL4:](pool4)
        # As a product, since a convolution would lay out fc6's hundred million weights anew for each image.
        windows = functional.unfold(pool5, _WINDOW, padding=_WINDOW // 2)[0].T
        last = self.reduction(self.fc7(self.fc6(windows).relu()).relu()).view(*pool5.shape[2:], -1)
        maps = last, pool4[0].permute(1, 2, 0), pool3[0].permute(1, 2, 0)
        return tuple(share * functional.normalize(m.float(), dim=-1) for share, m in zip(SHARES, maps, strict=True))


def imagenet_tensors(name: str) -> dict[str, torch.Tensor]:
    """Return the state dict of a VggNetwork that has timm's weights of that name."""
    stored = load_file(weights_file(name))
    tensors = {key: tensor for key, tensor in stored.items() if key.startswith("features.")}
    for ours, theirs in (("fc6", "pre_logits.fc1"), ("fc7", "pre_logits.fc2")):
        tensors |= {f"{ours}.weight": stored[f"{theirs}.weight"].flatten(1), f"{ours}.bias": stored[f"{theirs}.bias"]}
    return tensors | {"reduction.weight": _main_directions(stored["head.fc.weight"], WIDTHS[0])}


def _main_directions(classifier: torch.Tensor, count: int) -> torch.Tensor:
    """Return the directions of fc7 that ImageNet's classifier leans on most: a reduction that needs no training."""
    rows = (classifier - classifier.mean(0)).double()
    mixtures = torch.linalg.eigh(rows @ rows.T).eigenvectors[:, -count:]
    # An eigenvector's sign is arbitrary, and stored filters must fit on every machine.
    mixtures = mixtures * mixtures.gather(0, mixtures.abs().argmax(0, keepdim=True)).sign()
    return functional.normalize(mixtures.T @ rows, dim=1).float()
