"""Which class each mark of a set of masks stands for. One mask alone often cannot tell, so the set decides."""

from __future__ import annotations

import logging
from collections.abc import Container, Sequence
from pathlib import Path

import cv2
import numpy as np

from amwi_ros.formats.annotations.legend import Legend
from amwi_ros.formats.annotations.lesson import IGNORE, is_background
from amwi_ros.formats.annotations.mask_file import Mark, read_mask_file
from amwi_ros.formats.drawing import VOC_PALETTE
from amwi_ros.memory.lesson import VOID
from amwi_ros.memory.names import BACKGROUND_NAME

log = logging.getLogger(__name__)

VOC_NUMBERS: dict[Mark, int] = {(r, g, b): number for number, (r, g, b) in enumerate(VOC_PALETTE.tolist())}
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
EIGHT_TO_SIXTEEN_BITS = 257
SOFT_EDGES = "Soft edges and JPEG compression leave such values: save masks as PNG, with hard edges"


class MaskSet:
    """The marks that a set of mask files holds."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.first_in: dict[Mark, Path] = {}
        self.together: set[frozenset[Mark]] = set()
        pairs = set[tuple[Mark, int]]()
        for path in paths:
            mask = read_mask_file(path)
            for mark in mask.marks:
                self.first_in.setdefault(mark, path)
            self.together.add(frozenset(mask.marks))
            pairs.update(mask.indices.items())
        # Editors and PNG optimisers renumber each file's palette. Indices mean something only where they agree.
        agree = len({colour for colour, _ in pairs}) == len({index for _, index in pairs}) == len(pairs)
        self.indices = dict(pairs) if agree else {}

    def named_by(self, legend: Legend) -> dict[Mark, str]:
        """Each mark's name in a legend."""
        shown = {mark: (mark, mark, mark) if isinstance(mark, int) else mark for mark in self.first_in}
        if all(colour in legend.colours for colour in shown.values()):
            for colour in shown.values():
                if len(legend.colours[colour]) > 1:
                    raise ValueError(f"{legend.path}: {' and '.join(legend.colours[colour])} share the colour {colour}")
            return {mark: legend.colours[colour][0] for mark, colour in shown.items()}
        classes = [name for name in legend.names.values() if not is_background(name) and name != IGNORE]
        if len(classes) == 1 and is_background(legend.names[0]) and self._is_two_tone(any_colour=not legend.colours):
            return self._two_tone(classes[0])
        numbers = self.numbers(legend.names, voc_colours=not legend.colours)
        if numbers is None:
            known = legend.colours or VOC_NUMBERS
            stray = next(
                (mark for mark in shown if shown[mark] not in known and _grey(mark, legend.names) is None),
                max(shown, key=shown.__getitem__),
            )
            raise ValueError(
                f"{self.first_in[stray]}: holds {_describe(stray)}, which {legend.path} does not name. "
                + (SOFT_EDGES if isinstance(stray, int) or legend.colours else "Name colours in a labelmap.txt")
            )
        if set(numbers.values()) - {0} == {VOID} and VOID not in legend.names:
            raise ValueError(
                f"{self.paths[0]}: the masks hold only 0 and 255, and {legend.path} names {len(classes)} classes: "
                "say which with --name"
            )
        legend.refuse_if_ambiguous({0} | (set(numbers.values()) & legend.names.keys()))
        return {mark: legend.names.get(number, IGNORE) for mark, number in numbers.items()}

    def of_one_class(self, name: str) -> dict[Mark, str]:
        """Each mark's name, where the user has said that the masks mark one class."""
        if self._is_two_tone(any_colour=True):
            return self._two_tone(name)
        numbers = self.numbers(range(1 << 16)) or {}
        if len(set(numbers.values()) - {0, VOID}) != 1:
            crowded = max(self.together, key=len)
            marks = sorted(crowded if len(crowded) > 2 else self.first_in, key=str)
            raise ValueError(
                f"{self.first_in[marks[-1]]}: holds {', '.join(map(_describe, marks[:5]))}{'...' * (len(marks) > 5)}: "
                f"which is {name!r}? Several classes need a folder with class_names.txt. {SOFT_EDGES}"
            )
        return {mark: {0: BACKGROUND_NAME, VOID: IGNORE}.get(number, name) for mark, number in numbers.items()}

    def named_after(self, folder: str) -> dict[Mark, str]:
        """Each mark's name where nothing names it. The folder's name keeps two sets' first classes apart."""
        numbers = self.numbers(range(1 << 16))
        if self._is_two_tone(any_colour=True) or (numbers and set(numbers.values()) <= {0, 1, VOID}):
            names = self.of_one_class(folder)
        elif numbers:
            special = {0: BACKGROUND_NAME, VOID: IGNORE}
            names = {mark: special.get(number, f"{folder}_{number}") for mark, number in numbers.items()}
        elif any(map(_is_black, self.first_in)):
            names = {mark: BACKGROUND_NAME if _is_black(mark) else f"{folder}_{_hex(mark)}" for mark in self.first_in}
        else:
            raise ValueError(f"{self.paths[0]}: no colour is black, so which is background? Add a labelmap.txt")
        classes = {mark for mark, name in names.items() if name not in (BACKGROUND_NAME, IGNORE)}
        if len({names[mark] for mark in classes}) > 1:
            self._refuse_soft_edges(classes)
        if classes:
            log.warning("No class_names.txt names masks such as %s, so they are named after %r", self.paths[0], folder)
        return names

    def numbers(self, valid: Container[int], *, voc_colours: bool = True) -> dict[Mark, int] | None:
        """The first way to read the marks as numbers under which all are `valid`, 0 or 255."""
        greys = {mark: _grey(mark, valid) for mark in self.first_in}
        by_index = {mark: self.indices.get(mark, grey) for mark, grey in greys.items()}
        by_voc = {mark: greys[mark] if isinstance(mark, int) else VOC_NUMBERS.get(mark) for mark in greys}
        if WHITE in by_voc and any(not isinstance(mark, int) and len(set(mark)) > 1 for mark in greys):
            by_voc[WHITE] = VOID if BLACK in greys else None
        ways = [greys, by_voc, by_index] if voc_colours else [greys, by_index]
        if self.indices and (by_index == by_voc or BLACK not in greys):
            ways.insert(0, by_index)
        for way in ways:
            numbers = {mark: n for mark, n in way.items() if n is not None and (n in valid or n in (0, VOID))}
            if len(numbers) == len(greys):
                return numbers
        return None

    def _is_two_tone(self, *, any_colour: bool) -> bool:
        """Whether every mask is black and one other tone: 1, white at any depth, or the same colour throughout."""
        tones = {mark for mark in self.first_in if not _is_black(mark)}
        if any(len(marks & tones) > 1 for marks in self.together):
            return False
        colour = any_colour and len(tones) == 1 and not isinstance(min(tones, key=str), int)
        return colour or all(_grey(mark, (1,)) is not None for mark in tones)

    def _two_tone(self, name: str) -> dict[Mark, str]:
        return {mark: BACKGROUND_NAME if _is_black(mark) else name for mark in self.first_in}

    def _refuse_soft_edges(self, classes: set[Mark]) -> None:
        """Blended edges would each become a class. They give themselves away by never filling 3×3 pixels."""
        thin = set(classes)
        for path in self.paths if len(classes) < VOID else ():
            mask = read_mask_file(path)
            places = mask.paint({mark: place for place, mark in enumerate(mask.marks)})
            flat = cv2.morphologyEx(places, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
            thin -= {mask.marks[place] for place in np.flatnonzero(np.bincount(places[flat]))}
            if not thin:
                return
        mark = min(thin, key=str)
        raise ValueError(
            f"{self.first_in[mark]}: is {_describe(mark)} a class? If so, name it in class_names.txt. {SOFT_EDGES}"
        )


def _is_black(mark: Mark) -> bool:
    return mark in (0, BLACK)


def _grey(mark: Mark, valid: Container[int]) -> int | None:
    """The mark's number, if it is a grey that is `valid`, 0 or 255, perhaps stretched to 16 bits."""
    if not isinstance(mark, int):
        return _grey(mark[0], valid) if len(set(mark)) == 1 else None
    if mark % EIGHT_TO_SIXTEEN_BITS == 0 and (mark not in valid or isinstance(valid, range)):
        mark //= EIGHT_TO_SIXTEEN_BITS
    return mark if mark in valid or mark in (0, VOID) else None


def _hex(mark: Mark) -> str:
    return str(mark) if isinstance(mark, int) else bytes(mark).hex()


def _describe(mark: Mark) -> str:
    return f"the value {mark}" if isinstance(mark, int) else f"the colour {mark}"
