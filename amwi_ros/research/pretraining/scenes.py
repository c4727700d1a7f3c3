"""Pictures in which every pixel's instance is known, and the ways to move a camera over them or paste into them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

UNKNOWN = 255  # an instance value: pixels that a view made up
UNSURE = -1  # an identity: something of the category is about here

type Size = tuple[int, int]  # height, width
type Random = np.random.Generator


class Thing(NamedTuple):
    category: int
    identity: int  # the same in every view of it


NOTHING = Thing(0, 0)


@dataclass
class Scene:
    image: np.ndarray  # H×W×3 uint8 RGB
    instances: np.ndarray  # H×W uint8: a place in `things`, or UNKNOWN
    things: list[Thing]  # NOTHING first; copies of one thing have a place each
    usable: bool = True

    @staticmethod
    def of(image: np.ndarray) -> Scene:
        return Scene(image, np.zeros(image.shape[:2], np.uint8), [NOTHING])

    def add(self, thing: Thing, mask: np.ndarray, window: tuple[slice, slice] = np.s_[:, :]) -> None:
        self.instances[window][mask] = len(self.things)
        self.things.append(thing)


class Piece(NamedTuple):
    """A thing cut out of a photo."""

    pixels: np.ndarray  # H×W×4 uint8 RGBA
    thing: Thing

    @staticmethod
    def cut(image: np.ndarray, mask: np.ndarray, thing: Thing) -> Piece:
        left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
        window = np.s_[top : top + down, left : left + across]
        return Piece(np.dstack([image[window], 255 * mask[window].view(np.uint8)]), thing)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def pick[T](random: Random, options: list[T]) -> T:
    return options[random.integers(len(options))]


def view_of(
    scene: Scene, size: Size, random: Random, focus: int | None = None, degrees: float = 0, nearest: float = 2.6
) -> Scene:
    """Return the scene from another distance and angle, with the instance `focus`, if any, in sight.

    `nearest` is the most that it is enlarged for that.
    """
    source, target = np.array(scene.instances.shape[::-1]), np.array(size[::-1])
    widest, centre, extent = (target / source).max(), source / 2, np.zeros(2)
    scale = widest * log_uniform(random, 1, 1.7)
    if focus is not None:
        left, top, *spans = cv2.boundingRect((scene.instances == focus).view(np.uint8))
        extent = np.maximum(spans, 1)
        centre = np.array([left, top]) + extent / 2
        scale = np.clip(random.uniform(0.15, 1.05) * (target / extent).min(), widest, max(widest, nearest))
    reach = target / 2 / scale
    centre = np.clip(centre + random.uniform(-0.8, 0.8, 2) * np.abs(reach - extent / 2), reach, source - reach)
    linear = _distortion(random, scale, degrees + random.normal(0, 4) * (random.random() < 0.4), 0.1)
    linear[:, 0] *= random.choice([-1, 1])
    warp = np.column_stack([linear, target / 2 - 0.5 - linear @ (centre - 0.5)])
    image = cv2.warpAffine(scene.image, warp, size[::-1], borderMode=cv2.BORDER_REFLECT)
    instances = cv2.warpAffine(scene.instances, warp, size[::-1], flags=cv2.INTER_NEAREST, borderValue=UNKNOWN)
    return Scene(image, instances, list(scene.things))


def surface_of(texture: np.ndarray, size: Size, random: Random) -> np.ndarray:
    """Return a picture filled with a texture, as a floor or a wall at a slant."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    spans = np.array(size[::-1]) / log_uniform(random, 1, 3.5)
    source = (corners + random.normal(0, 0.1, (4, 2))) * spans + random.uniform(0, 2 * len(texture), 2)
    warp = cv2.getPerspectiveTransform(source.astype(np.float32), (corners * size[::-1]).astype(np.float32))
    tiled = cv2.copyMakeBorder(texture, 0, len(texture), 0, len(texture), cv2.BORDER_REFLECT)
    return cv2.warpPerspective(tiled, warp, size[::-1], borderMode=cv2.BORDER_WRAP)


def paste(
    scene: Scene, piece: Piece, centre: np.ndarray, side: float, degrees: float, random: Random, change: float = 1
) -> None:
    """Lay a piece on the scene, about `side` pixels across, with a shadow.

    By `change` it is bent, cut and shaded, as a thing is that shows another side.
    """
    pixels, shape = piece.pixels, np.array(piece.pixels.shape[:2])
    kept = np.ceil(shape * (1 - change * random.uniform(0, 0.45, 2) * (random.random(2) < 0.5))).astype(int)
    top, left = random.integers(0, shape - kept + 1)
    shrink = side / np.sqrt(kept.prod())
    spans = np.maximum(2, np.rint(kept[::-1] * shrink)).astype(int)
    pixels = cv2.resize(
        pixels[top : top + kept[0], left : left + kept[1]], spans.tolist(), interpolation=cv2.INTER_AREA
    )
    linear = _distortion(random, 1, degrees, 0.25 * change)
    reach = np.abs(linear) @ spans * (0.5 + 0.1 * change) + 6
    low = np.maximum(0, centre - reach).astype(int)
    high = np.minimum(scene.instances.shape[::-1], centre + reach).astype(int)
    if (high - low).min() < 2:
        return
    grid = np.stack(np.meshgrid(*(np.arange(low[axis], high[axis], dtype=np.float32) for axis in range(2))), 2)
    source = cv2.transform(
        grid, cv2.invertAffineTransform(np.column_stack([linear, centre - linear @ (spans - 1) / 2]))
    )
    bend, shade = (
        cv2.resize(
            random.normal(0, spread, (3, 3, 2)).astype(np.float32), grid.shape[1::-1], None, 0, 0, cv2.INTER_CUBIC
        )
        for spread in (0.06 * change * spans.min(), 0.13 * change)
    )
    source = cv2.add(source, bend)
    colours = cv2.remap(pixels[..., :3], source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    opacity = cv2.GaussianBlur(cv2.remap(pixels[..., 3], source, None, cv2.INTER_LINEAR) / np.float32(255), (3, 3), 0.5)
    shadow = 1 - random.uniform(0, 0.5) * np.roll(cv2.blur(opacity, (7, 7)), (3, random.integers(-3, 4)), (0, 1))
    gains = np.exp(change * (random.normal(0, 0.12) + random.normal(0, 0.025, 3)))
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    lit = cv2.multiply(
        colours, cv2.merge([(1 + shade[..., 0]) * opacity * float(gain) for gain in gains]), dtype=cv2.CV_8U
    )
    behind = cv2.multiply(scene.image[window], cv2.merge(3 * [(1 - opacity) * shadow]), dtype=cv2.CV_8U)
    scene.image[window] = cv2.add(lit, behind)
    scene.add(piece.thing, opacity > 0.5, window)


def strip(piece: Piece, random: Random) -> Piece:
    """Return a long, thin piece, such as a cable or a finger."""
    colours = cv2.resize(piece.pixels[..., :3], (240, int(random.integers(8, 45))), interpolation=cv2.INTER_AREA)
    return Piece(np.dstack([colours, np.full(colours.shape[:2], 255, np.uint8)]), piece.thing)


def recoloured(piece: Piece, thing: Thing, random: Random, strength: float = 1) -> Piece:
    """Return the same shape in other colours, all over or on its lower part."""
    colours, pixels = _ycc(piece), piece.pixels.copy()
    angle, push = random.uniform(0, 2 * np.pi, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], np.float32)
    chroma = (colours[..., 1:] - 128) @ turn + random.uniform(18, 45) * np.array([np.cos(push), np.sin(push)])
    start = int(len(pixels) * random.uniform(0.2, 0.45) * (random.random() < 0.4))
    changed = np.dstack([colours[..., 0] * log_uniform(random, 0.55, 1.5), chroma + 128])
    pixels[start:, :, :3] = _rgb(strength * changed + (1 - strength) * colours)[start:]
    return Piece(pixels, thing)


def in_colours_of(piece: Piece, model: Piece) -> Piece:
    """Return a piece with the mean and spread of another's colours, to stand for another side of that one."""
    colours = _ycc(piece)
    (mean, spread), (wanted_mean, wanted_spread) = (
        (part[:, 0] for part in cv2.meanStdDev(_ycc(one), mask=one.pixels[..., 3].copy())) for one in (piece, model)
    )
    matched = (colours - mean) * np.minimum(wanted_spread / (spread + 1e-3), 3) + wanted_mean
    return Piece(np.dstack([_rgb(matched), piece.pixels[..., 3]]), model.thing)


def _ycc(piece: Piece) -> np.ndarray:
    return cv2.cvtColor(piece.pixels[..., :3], cv2.COLOR_RGB2YCrCb).astype(np.float32)


def _rgb(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours.clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2RGB)


def _distortion(random: Random, scale: float, degrees: float, stretch: float) -> np.ndarray:
    squash, shear = np.exp(random.uniform(-stretch, stretch)), random.uniform(-stretch, stretch) * (stretch > 0.1)
    return cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] @ np.array([[squash, shear], [0, 1 / squash]])
