"""What the default preset promises, on real weights and real photos."""

import cv2
import numpy as np
import pytest
import skimage.data

from amwi_ros import Segmenter
from amwi_ros.formats.image_files import read_image, read_mask


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def balls(*placed):
    """Shaded balls on gravel. Returns the image, and a mask for each (colour, x, y)."""
    image = np.dstack([cv2.resize(skimage.data.gravel(), (640, 480))] * 3)
    ys, xs = np.mgrid[:480, :640]
    masks = []
    for colour, x, y in placed:
        masks.append(np.hypot(xs - x, ys - y) < 45)
        shade = 1 - np.hypot(xs - x + 15, ys - y + 15) / 110
        image[masks[-1]] = (shade[..., None] * colour)[masks[-1]]
    return image, masks


RED, BLUE = (240, 50, 40), (40, 90, 240)


@pytest.fixture(scope="module")
def two_balls():
    """Each is taught in a scene where the other is in plain sight and unmarked."""
    segmenter = Segmenter()
    image, (red, blue) = balls((RED, 150, 150), (BLUE, 450, 300))
    segmenter.teach(image, red, {1: "red"})
    segmenter.teach(image, blue, {1: "blue"})
    return segmenter


def test_similar_objects_are_told_apart_and_the_second_does_not_erase_the_first(two_balls):
    image, (red, blue) = balls((RED, 500, 130), (BLUE, 210, 340))
    mask = two_balls.segment(image).mask
    assert iou(mask == 1, red) > 0.85
    assert iou(mask == 2, blue) > 0.85


def test_edges_are_much_finer_than_a_patch(two_balls):
    alone, (image, (red,)) = Segmenter(), balls((RED, 150, 150))
    alone.teach(image, red, {1: "red"})
    image, (red,) = balls((RED, 333, 247))
    # Pixels off, on average along the edge; a patch is 20. A look-alike's rim, taught as 0, thins a class's own.
    for segmenter, limit in ((alone, 1.5), (two_balls, 5)):
        assert ((segmenter.segment(image).mask == 1) != red).sum() / (2 * np.pi * 45) < limit


@pytest.mark.parametrize("photo", ["astronaut", "chelsea", "rocket"])
def test_frames_without_the_objects_stay_clean(two_balls, photo):
    assert not two_balls.segment(getattr(skimage.data, photo)()).mask.any()


def test_a_wide_region_is_found():
    def ground(level):
        image = cv2.resize(skimage.data.rocket(), (640, 480))
        region = np.arange(480)[:, None] > level + np.arange(640) / 8
        image[region] = (cv2.resize(skimage.data.grass(), (640, 480))[..., None] * (0.5, 0.9, 0.3))[region]
        return image, region

    segmenter = Segmenter()
    segmenter.teach(*ground(300), {1: "lawn"})
    image, region = ground(120)
    assert iou(segmenter.segment(image[:, ::-1]).mask == 1, region[:, ::-1]) > 0.95


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize(
    ("texture", "tint"), [("grass", (0.5, 0.9, 0.3)), ("gravel", (1, 1, 1)), ("brick", (1, 0.6, 0.5))]
)
def test_a_region_that_fills_the_frame_is_found(preset, texture, tint):
    ground = (cv2.resize(getattr(skimage.data, texture)(), (640, 480))[..., None] * tint).astype(np.uint8)
    image, region = cv2.resize(skimage.data.rocket(), (640, 480)), np.indices((480, 640))[0] > 260
    image[region] = ground[region]
    segmenter = Segmenter(preset=preset)
    segmenter.teach(image, region, {1: "ground"})
    assert segmenter.segment(ground[::-1]).mask.mean() > 0.95


def test_none_here_removes_a_false_alarm_and_keeps_the_class():
    segmenter = Segmenter()
    image, (red,) = balls((RED, 150, 150))
    segmenter.teach(image, red, {1: "red"})
    other, (orange,) = balls(((240, 140, 40), 400, 300))
    alarm = segmenter.segment(other).mask == 1
    assert iou(alarm, orange) > 0.5
    segmenter.teach(other, np.zeros_like(red), {1: "red"})
    assert (segmenter.segment(other).mask[alarm] == 0).mean() >= 0.9
    image, (red,) = balls((RED, 420, 310))
    assert iou(segmenter.segment(image).mask == 1, red) > 0.8


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"finetune_steps": 3}, {"alpha": 0.5}])
def test_the_rule_works_under_each_override(data, options):
    def frame(number):
        image = read_image(data / f"davis/JPEGImages/blackswan/{number:05}.jpg")
        return image, read_mask(data / f"davis/Annotations/blackswan/{number:05}.png") > 0

    segmenter = Segmenter(**options)
    segmenter.teach(*frame(0), {1: "swan"})
    image, truth = frame(25)
    assert iou(segmenter.segment(image).mask == 1, truth) > 0.75


def test_fine_tuning_changes_the_filters():
    image, (red,) = balls((RED, 150, 150))
    plain, tuned = Segmenter(preset="fast"), Segmenter(preset="fast", finetune_steps=5)
    for segmenter in (plain, tuned):
        segmenter.teach(image, red, {1: "red"})
    assert not np.array_equal(plain.segment(image).confidence, tuned.segment(image).confidence)


def test_the_gpu_finds_what_the_cpu_finds(cuda):
    lesson, (red,) = balls((RED, 150, 150))
    masks = []
    for device in ("cpu", cuda):
        segmenter = Segmenter(device=device)
        segmenter.teach(lesson, red, {1: "red"})
        masks.append(segmenter.segment(balls((RED, 500, 130))[0]).mask == 1)
    assert iou(*masks) > 0.95
