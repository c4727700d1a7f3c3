"""DINOv2 on a video. Patches' tokens move with the picture, and each frame only the stalest are computed anew."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
import torch

from amwi_ros.model.interfaces import Features
from amwi_ros.runtime.grid import ASPECTS, PATCH, grid_for, resize

if TYPE_CHECKING:
    from amwi_ros.runtime.openvino_program import Program, Tokens

SHARE, HEARD = 1 / 4, 1 / 6  # of the patches, in each frame: those computed anew, and the others that they attend to
URGENT = 0.75  # the share of the new ones that urgency has a say in. The rest watch for what is new
# What a patch gains in staleness: for each frame, each grey level of change, and each patch's width that it moves.
AGEING, CHANGING, MOVING = 1.0, 1.0, 4.0
UNSEEN = 40.0  # the staleness of what has just come into view
UPHEAVAL, UPHEAVAL_SHARE = 12.0, 0.45  # grey levels, and the share of patches, from which a frame is computed whole


class Changes(NamedTuple):
    """What has happened since the last frame. The planes cover the image, at any resolution."""

    flow: np.ndarray  # h×w×2 float32: from each of its pixels to where that was
    change: np.ndarray  # h×w float32: the grey levels of difference that flow does not explain
    urgency: np.ndarray  # float32, 1 or more: how much staleness matters there


class Refresher:
    """One camera's network. Unlike a backbone, it has state."""

    def __init__(self, program: Program, patches: int) -> None:
        self._program, self._patches = program, patches
        self._count, self._heard = round(SHARE * patches), round(HEARD * patches)
        self._tokens: Tokens | None = None
        self._staleness = np.empty(0, np.float32)
        self._offsets = np.empty((0, 2), np.float32)  # from each patch to what its token shows, in patches
        for aspect in ASPECTS:
            program.prepare_refresh(*grid_for(900, round(900 * aspect), patches), self._count, self._heard)

    def __call__(self, image: np.ndarray, changes: Changes | None) -> Features:
        """Describe the next frame. With no `changes`, it gives what the backbone would."""
        rows, columns = grid_for(image.shape[0], image.shape[1], self._patches)
        pixels = resize(image, rows * PATCH, columns * PATCH)
        tokens, self._tokens = self._tokens, None  # a failure leaves none that are half moved
        change = None if changes is None else _by_patch(changes.change, rows, columns)
        if tokens is None or changes is None or change is None or np.mean(change > UPHEAVAL) > UPHEAVAL_SHARE:
            tokens = self._program.tokens(pixels)
            self._offsets = np.zeros((rows * columns, 2), np.float32)
            self._staleness = np.zeros(rows * columns, np.float32)
        else:
            tokens = self._move(tokens, changes.flow, rows, columns)
            self._staleness += AGEING + CHANGING * change
            order = np.argsort(-self._staleness * _by_patch(changes.urgency, rows, columns), kind="stable")
            rest = order[round(URGENT * self._count) :]
            rest[:] = rest[np.argsort(-self._staleness[rest], kind="stable")]
            self._program.refresh(tokens, pixels, fresh := order[: self._count], self._heard)
            self._staleness[fresh] = self._offsets[fresh] = 0
        self._tokens = tokens
        return Features(torch.from_numpy(pixels).permute(2, 0, 1), (tokens.cells.view(rows, columns, -1),))

    def _move(self, tokens: Tokens, flow: np.ndarray, rows: int, columns: int) -> Tokens:
        """Return new tokens, in which each patch has the one that showed most nearly what it shows now."""
        size = np.array([columns, rows])
        steps = _by_patch(flow, rows, columns) * (size / flow.shape[1::-1])
        origins = np.stack(np.divmod(np.arange(rows * columns), columns)[::-1], 1) + steps

        def nearest(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            patches = np.rint(places).clip(0, size - 1).astype(int)
            return patches, patches[:, 1] * columns + patches[:, 0]

        patches, sources = nearest(origins - self._offsets[nearest(origins)[1]])
        self._offsets = (patches + self._offsets[sources] - origins).clip(-1, 1)
        unseen = ((origins < -0.5) | (origins > size - 0.5)).any(1)
        self._staleness = self._staleness[sources] + MOVING * np.hypot(*steps.T).clip(max=0.5) + UNSEEN * unseen
        return tokens.take(sources)


def _by_patch(plane: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA).reshape(rows * columns, *plane.shape[2:])
