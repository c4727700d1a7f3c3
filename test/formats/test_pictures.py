"""Image files, overlays and sheets."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from amwi_ros.formats.drawing import CLASS_COLOURS, GAP, OPACITY, VOC_PALETTE, class_colour, overlay, sheet, thumbnail
from amwi_ros.formats.image_files import read_image, read_mask, write_palette_mask


def test_every_class_has_a_colour_of_its_own():
    assert len(set(map(class_colour, range(256)))) == 256
    assert VOC_PALETTE[[1, 15, 255]].tolist() == [[128, 0, 0], [192, 128, 128], [224, 224, 192]]


def test_overlay_tints_and_outlines_the_classes_alone(scene):
    before = scene.image.copy()
    drawn = overlay(scene.image, scene.mask)
    np.testing.assert_array_equal(scene.image, before)
    np.testing.assert_array_equal(drawn[scene.mask == 0], before[scene.mask == 0])
    assert [tuple(drawn[4, 10]), tuple(drawn[27, 25])] == [class_colour(1), class_colour(2)]
    np.testing.assert_allclose(drawn[22, 28], (1 - OPACITY) * before[22, 28] + OPACITY * CLASS_COLOURS[2], atol=1)
    np.testing.assert_array_equal(overlay(before, 0 * scene.mask), before)


def test_sheet_puts_each_image_in_its_cell():
    red, blue = (np.full((6, 8, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255)))
    page = sheet([[red, blue], [blue]], cell=(40, 30))
    centres = page[GAP + 15 :: 30 + GAP, GAP + 20 :: 40 + GAP]
    assert centres.tolist() == [[[255, 0, 0], [0, 0, 255]], [[0, 0, 255], [255, 255, 255]]]


@pytest.mark.parametrize("scale", [0.1, 0.23, 0.7, 1.5])
def test_a_thumbnail_loses_no_thin_stroke(scale):
    for column in range(20, 40):
        mask = np.zeros((40, 100), np.uint8)
        mask[:, column] = 3
        small = thumbnail(np.zeros((40, 100, 3), np.uint8), mask, scale)
        assert small.shape == (round(40 * scale), round(100 * scale), 3)
        assert (small == CLASS_COLOURS[3]).all(2).any(1).all()


def test_a_palette_mask_keeps_its_ids_and_shows_their_colours(tmp_path):
    mask = np.array([[0, 3, 200, 255]], np.uint8)
    write_palette_mask(tmp_path / "m.png", mask)
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), mask)
    np.testing.assert_array_equal(read_image(tmp_path / "m.png"), CLASS_COLOURS[mask])


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_images_are_scaled_not_clipped(scene, bits):
    grey = np.rint(np.array([[0, 0.2, 1]]) * (2**bits - 1)).astype(np.uint16)
    assert read_image(scene.write("g.png", grey))[0].tolist() == [[0] * 3, [51] * 3, [255] * 3]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_small_file_that_declares_a_huge_picture_is_refused(scene, side):
    content = scene.write("a.png", scene.mask).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path = scene.write("a.png", content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(ValueError, match=r"a\.png is too large"):
        read_image(path)


@pytest.mark.parametrize("name", ["a.gif", "a.tif"])
def test_later_pages_are_not_dropped_in_silence(scene, name):
    path = scene.write(name, scene.image, save_all=True, append_images=[Image.fromarray(255 - scene.image)])
    with pytest.raises(ValueError, match="holds several pictures"):
        read_image(path)
