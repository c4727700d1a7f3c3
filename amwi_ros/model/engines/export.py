"""Turns the encoder into an OpenVINO graph, and quantises it. It runs as a program."""

import sys
import tempfile
from pathlib import Path

import filelock
import nncf
import numpy as np
import openvino
import skimage
import torch
from nncf.quantization import advanced_parameters as advanced

from amwi_ros.model.encoder import Encoder
from amwi_ros.model.engines.graphs import GRAPH_FILE
from amwi_ros.model.grid import PATCH, resize
from amwi_ros.model.weights import pretrained

# These come with scikit-image, so that calibration needs neither a data set nor a network.
PHOTOS = (
    *("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry", "camera", "brick", "grass"),
    *("gravel", "coins", "hubble_deep_field", "page", "clock", "retina", "colorwheel"),
)


def calibration_images() -> list[np.ndarray]:
    photos = [skimage.data.stereo_motorcycle()[0], *(getattr(skimage.data, name)() for name in PHOTOS)]
    return [resize(p if p.ndim == 3 else np.dstack([p] * 3), 16 * PATCH, 21 * PATCH) for p in photos]


def export(network: str, int8: bool) -> openvino.Model:
    example = torch.zeros(2 * PATCH, 3 * PATCH, 3, dtype=torch.uint8)
    graph = openvino.convert_model(Encoder(pretrained(network)), example_input=example, input=[([-1, -1, 3], np.uint8)])
    if not int8:
        return graph
    images = calibration_images()
    return nncf.quantize(
        graph,
        nncf.Dataset(images),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(images),
        ignored_scope=nncf.Scope(patterns=[".*embed.*"], types=["Interpolate"]),
        advanced_parameters=advanced.AdvancedQuantizationParameters(
            overflow_fix=advanced.OverflowFix.DISABLE,
            smooth_quant_alphas=advanced.AdvancedSmoothQuantParameters(matmul=0.75),
        ),
    )


def main(network: str, arithmetic: str, destination: str) -> None:
    folder = Path(destination)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
            openvino.save_model(export(network, arithmetic == "int8"), draft / GRAPH_FILE, compress_to_fp16=False)
            draft.rename(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
