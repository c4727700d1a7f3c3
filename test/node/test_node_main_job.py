"""The main job under default settings: the manual's example client, and a real video."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from node_tools import CUP, PATIENCE, PHOTO, iou, real_node

from amwi_ros.formats.image_files import read_image, read_mask
from amwi_ros.formats.ros_image import decode_mask

MANUAL = Path(__file__).parents[2] / "docs" / "ros.md"


@pytest.fixture(scope="module")
def module_node(tmp_path_factory):
    with real_node(tmp_path_factory.mktemp("default"), preset=None) as client:
        yield client


def test_the_manuals_example_teaches_and_reads_a_mask_through_cv_bridge(client, tmp_path):
    pytest.importorskip("cv_bridge", reason="cv_bridge is not installed")
    [example] = re.findall(r"```python\n(.*?CvBridge.*?)```", MANUAL.read_text(), re.DOTALL)
    for name, pixels in {
        "cup.png": PHOTO[..., ::-1],
        "cup_mask.png": CUP * 255,
        "table.png": PHOTO[:, ::-1, ::-1],
    }.items():
        cv2.imwrite(str(tmp_path / name), pixels)
    command = [sys.executable, "-c", example, "--ros-args", "-r", f"__ns:={client.namespace}"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=PATIENCE)
    assert iou(read_mask(tmp_path / "found.png"), CUP[:, ::-1]) > 0.6


def test_the_car_is_followed_from_one_lesson(client, data):
    def frame(number):
        [image], [mask] = (
            list((data / "davis" / folder).glob(f"**/car-shadow/{number:05d}.*"))
            for folder in ("JPEGImages", "Annotations")
        )
        return read_image(image), read_mask(mask)

    car = client.teach(*frame(0), {255: "car"}).labels[0].id
    scores = [iou(decode_mask(client.send_frame(image)) == car, truth) for image, truth in map(frame, (10, 20, 30))]
    print(f"IoU: {scores}")
    assert np.mean(scores) >= 0.8
