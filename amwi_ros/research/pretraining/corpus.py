"""The labelled photos, read from disk as they are needed, and the cut-outs and textures in them."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch

from amwi_ros.formats.image_files import read_image, read_mask
from amwi_ros.research.pretraining.coco import Category, Photo
from amwi_ros.research.pretraining.labelling import Region, label_files
from amwi_ros.research.pretraining.scenes import NOTHING, UNSURE, Piece, Random, Scene, Thing, pick

FIRST_KIND = 1000  # the categories from here on are clusters of unnamed regions
PLAIN = FIRST_KIND - 1  # the category of surfaces that are painted, not photographed
TYPICAL = 0.55  # the least cosine of a region to its cluster
NEAR, SAME = 0.35, 0.65  # cosines of two clusters that may be one kind, and of two that are
LEAST_SHOWN, LEAST_CUT, LEAST_CORE = 900, 2000, 40  # pixels
LEAST_UNNAMED = 3000  # smaller regions are mostly scraps of a wall or a floor

type Place = tuple[int, int]  # a photo's index, and a value in its labels
type Index = dict[int, list[Place]]  # by category


class Corpus:
    def __init__(
        self, photos: list[Photo], categories: list[Category], labels: Path, kinds: dict[str, torch.Tensor]
    ) -> None:
        self._photos, self._labels = photos, labels
        self._families = {category.id: category.supercategory for category in categories}
        self._between = kinds["between"].numpy()
        self._things: list[list[Thing]] = []
        self._regions: list[list[Region]] = []
        shown, pieces, textures = (defaultdict[int, list[Place]](list) for _ in range(3))
        looks = defaultdict[int, list[int]](list)  # the clusters that a category's regions fall in
        for index, photo in enumerate(self._photos):
            regions = msgspec.json.decode(label_files(labels, photo)[1].read_bytes(), type=list[Region])
            things = [NOTHING]
            for value, region in enumerate(regions, 1):
                category = region.category or FIRST_KIND + int(kinds["kinds"][index, value - 1])
                if region.sure and index < len(kinds["kinds"]) and region.area >= LEAST_SHOWN:
                    looks[category].append(int(kinds["kinds"][index, value - 1]))
                things.append(Thing(category, index << 8 | value if region.sure else UNSURE))
                if region.sure and (region.category or kinds["likeness"][index, value - 1] > TYPICAL):
                    solid = region.area > 0.25 * region.box[2] * region.box[3] and max(region.box[2:]) < 400
                    for wanted, places in (
                        (region.area >= (LEAST_SHOWN if region.category else LEAST_UNNAMED), shown),
                        (region.area >= LEAST_CUT and solid, pieces),
                        (region.core[2] >= LEAST_CORE and not region.category, textures),
                    ):
                        if wanted:
                            places[category].append((index, value))
            self._things.append(things)
            self._regions.append(regions)
        # Large enough to be looked for. A common kind falls into many clusters, and each stands for them all.
        self.shown: Index = {
            one: [place for other in shown if self.same(one, other) for place in shown[other]] for one in shown
        }
        self.pieces: Index = dict(pieces)  # fit to be cut out
        self.textures: Index = dict(textures)
        self._looks, self._members = dict(looks), dict(shown)
        self.small = [
            (index, value)
            for places in shown.values()
            for index, value in places
            if self._regions[index][value - 1].area < 1.5 * LEAST_UNNAMED
        ]
        self._appeals = {one: self._appeal(places) for one, places in self.shown.items() if one >= FIRST_KIND}

    def __len__(self) -> int:
        return len(self._photos)

    def thing(self, place: Place) -> Thing:
        return self._things[place[0]][place[1]]

    def scene(self, index: int) -> Scene:
        photo = self._photos[index]
        instances = read_mask(label_files(self._labels, photo)[0])
        return Scene(read_image(Path(photo.file_name)), np.array(instances), list(self._things[index]))

    def piece(self, place: Place) -> Piece:
        scene = self.scene(place[0])
        return Piece.cut(scene.image, scene.instances == place[1], self.thing(place))

    def texture(self, place: Place) -> np.ndarray:
        x, y, half = self._regions[place[0]][place[1] - 1].core
        image = read_image(Path(self._photos[place[0]].file_name))
        return cv2.getRectSubPix(image, (2 * half - 1, 2 * half - 1), (x, y))

    def large(self, places: list[Place], random: Random) -> Place:
        """Draw a place, the larger of two: what a robot is taught is seldom as small as what COCO labels."""
        return max((pick(random, places) for _ in range(2)), key=lambda one: self._regions[one[0]][one[1] - 1].area)

    def categories(self, index: Index, count: int, named: float, random: Random) -> list[int]:
        """Draw different categories: a `named` share of them COCO's, and often of one family."""
        options = list(index)
        appeals = {} if index is self.textures else self._appeals
        weights = np.array([appeals.get(one, min(len(index[one]), 120) ** 0.6) for one in options])
        is_named = np.array(options) < FIRST_KIND
        weights *= np.where(
            is_named, named / weights[is_named].sum().clip(1), (1 - named) / weights[~is_named].sum().clip(1)
        )
        family = self._families.get(options[random.choice(len(options), p=weights / weights.sum())])
        if family and random.random() < 0.6:
            weights *= np.where([self._families.get(one) == family for one in options], 25, 1)
        weights += 1e-9
        chosen = []
        for _ in range(count):
            chosen.append(one := options[random.choice(len(options), p=weights / weights.sum())])
            weights *= np.where([self.same(one, other) for other in options], 1e-12, 1)
        return chosen

    def rival(self, category: int, random: Random) -> Place:
        """Draw a thing of another kind that looks like one of this category, as a horse looks like a zebra."""
        if category not in self._looks:
            return self.large(pick(random, list(self._members.values())), random)
        others = [one for one in self._members if one != category and one in self._looks]
        alike = self._between[self._looks[category]].mean(0)
        weights = np.exp([12 * alike[self._looks[one]].mean() for one in others])
        return self.large(self._members[others[random.choice(len(others), p=weights / weights.sum())]], random)

    def _appeal(self, places: list[Place]) -> float:
        """How often an unnamed kind is drawn. Common objects matter most: no named kind fills so much of the prior."""
        regions = (self._regions[index][value - 1] for index, value in places)
        whole = sum(
            min(one.box[:2]) > 0 and one.area > max(2 * LEAST_UNNAMED, 0.35 * one.box[2] * one.box[3])
            for one in regions
        )
        return len(places) + 100 * whole**2 / len(places)

    def same(self, one: int, other: int) -> bool:
        """Whether two categories are one kind."""
        return self._cosine(one, other) > SAME

    def near(self, one: int, other: int) -> bool:
        """Whether they may be."""
        return self._cosine(one, other) > NEAR

    def _cosine(self, one: int, other: int) -> float:
        return self._between[one - FIRST_KIND, other - FIRST_KIND] if min(one, other) >= FIRST_KIND else one == other
