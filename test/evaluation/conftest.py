"""A VOC small enough to reason about, and the real one."""

import json

import numpy as np
import pytest

from amwi_ros.cli.main import main
from amwi_ros.formats.image_files import write_image, write_palette_mask


@pytest.fixture
def tiny_voc(tmp_path):
    """VOCdevkit, in which `train07` and `val07` show class 7 on the left and class 8 on the right, and so on."""
    root = tmp_path / "VOCdevkit" / "VOC2012"
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)
    for shade, split in enumerate(("train", "val")):
        names = [f"{split}{value:02}" for value in range(1, 21)]
        (root / "ImageSets" / "Segmentation" / f"{split}.txt").write_text("\n".join(names))
        for value, name in enumerate(names, 1):
            mask = np.zeros((24, 32), np.uint8)
            mask[8:16, :8], mask[8:16, 24:], mask[0] = value, value % 20 + 1, 255
            write_palette_mask(root / "SegmentationClass" / f"{name}.png", mask)
            write_image(
                root / "JPEGImages" / f"{name}.jpg", np.full((24, 32, 3), (12 * value, 200 * shade, 0), "uint8")
            )
    return root.parent


@pytest.fixture(scope="session")
def voc_folder(data):
    return data / "VOCdevkit"


@pytest.fixture(scope="session")
def amwi_eval(tmp_path_factory):
    """Runs `amwi eval` on the fast preset, and returns its report and its folder."""

    def run(protocol, folder, options=""):
        out = tmp_path_factory.mktemp(protocol)
        assert main(["eval", protocol, f"--data={folder}", f"--out={out}", "--preset=fast", *options.split()]) == 0
        return json.loads((out / "report.json").read_text()), out

    return run
