"""One mask file of any depth, read as runs of marks, with no meaning given to them yet."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from amwi_ros.formats.annotations.legend import Colour
from amwi_ros.formats.image_files import open_picture, orientation

Mark = int | Colour  # what a pixel holds: a grey file's number, or the colour that a colour or palette file shows
WHITE = 0xFFFFFF
MOST_MARKS = 4096


@dataclass(frozen=True)
class MaskFile:
    """Masks are mostly long runs, so finding and renaming marks run by run is far quicker than pixel by pixel."""

    size: tuple[int, ...]
    marks: list[Mark]
    indices: dict[Mark, int]  # each colour's place in the palette, if there is one
    run_marks: np.ndarray  # each run's place in `marks`
    run_lengths: np.ndarray
    turned: bool  # by an EXIF tag of its own

    def paint(self, values: Mapping[Mark, int]) -> np.ndarray:
        """Return H×W uint8, with each mark's value in its place."""
        table = np.array([values[mark] for mark in self.marks], np.uint8)
        return np.repeat(table[self.run_marks], self.run_lengths).reshape(self.size)


def read_mask_file(path: Path) -> MaskFile:
    with open_picture(path) as picture:
        if picture.mode.startswith("RGB") and ";16" in str(picture.tile):  # Pillow would drop the low bytes
            raise ValueError(f"{path}: a colour mask of 16 bits a channel; save it as grey, or with 8 bits")
        turned = orientation(picture) != 1
        ImageOps.exif_transpose(picture, in_place=True)
        coloured = len(picture.getbands()) > 1
        pixels = (
            _packed_colours(picture)
            if coloured
            else np.asarray(picture.convert("L") if picture.mode == "1" else picture)
        )
        palette = picture.getpalette() if picture.mode == "P" else None

    flat = pixels.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    found, run_marks = np.unique(flat[starts], return_inverse=True)
    if not np.isfinite(found).all() or (found % 1).any():
        raise ValueError(f"{path}: holds fractions, and a mask holds whole numbers")
    if len(found) > MOST_MARKS:
        raise ValueError(f"{path}: holds {len(found):,} different values, as a photo does, so it is no mask")
    numbers = [int(number) for number in found]
    marks: list[Mark] = [(n & 255, n >> 8 & 255, n >> 16) if coloured else n for n in numbers]
    indices: dict[Mark, int] = {}
    if palette and 3 * numbers[-1] < len(palette):
        shown: dict[Mark, int] = {(palette[3 * n], palette[3 * n + 1], palette[3 * n + 2]): n for n in numbers}
        if len(shown) == len(numbers):  # a palette that shows two indices alike is no guide to them
            marks, indices = list(shown), shown
    return MaskFile(pixels.shape, marks, indices, run_marks, np.diff(starts, append=flat.size), turned)


def _packed_colours(picture: Image.Image) -> np.ndarray:
    """Each pixel's colour as one number. Where there is transparency, what is clear is black, as background is."""
    rgba = np.asarray(picture.convert("RGBA"))
    colours, alpha = rgba.view("<u4")[..., 0] & WHITE, rgba[..., 3]
    if alpha.min() == alpha.max():
        return colours
    painted = alpha > alpha.max() // 2
    return painted * (colours if colours[painted].any() else np.uint32(WHITE))
