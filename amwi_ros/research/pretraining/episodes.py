"""Draws seeded worlds, and lays each out as arrays of fixed shapes. This is the part that runs on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from amwi_ros.model.pooling import grid_shares
from amwi_ros.model.views import SIDE, Window, close_up, window_about, window_on
from amwi_ros.model.whitening.view import FINE
from amwi_ros.research.pretraining import cameras, drill_worlds, photo_worlds, region_worlds, table_worlds
from amwi_ros.research.pretraining.corpus import Corpus
from amwi_ros.research.pretraining.scenes import UNKNOWN, UNSURE, Random, Scene, Size, pick
from amwi_ros.research.pretraining.world import CLASSES, CORRECTIONS, DOUBTFUL, NEGATIVE, POSITIVE, Concept, World
from amwi_ros.runtime.grid import PATCH, resize

WORLDS_AT_ONCE = 4  # that share a grid, and are recorded together
CANDIDATES = 12  # close-ups of a world's queries
CROP = SIDE // PATCH


class Mix(NamedTuple):
    """Worlds that have as many lessons as each other, and so can be recorded together."""

    worlds: dict[Callable[[Corpus, Size, Random], World], float]  # with their shares
    corrections: int  # at most, in a world


GENERAL = Mix(
    {photo_worlds.kinds: 0.52, photo_worlds.viewpoints: 0.1, table_worlds.tables: 0.28, region_worlds.regions: 0.1},
    CORRECTIONS,
)
DRILLS = Mix({drill_worlds.copies: 0.75, drill_worlds.floors: 0.25}, CLASSES)
ONE_SHOT = Mix({photo_worlds.rivals: 0.65, photo_worlds.distances: 0.35}, 1)
# Batches of worlds take these in turn.
MIXES = (*5 * (GENERAL,), ONE_SHOT, DRILLS)
GRIDS = (*3 * ((24, 32), (15, 20), (24, 32)), (21, 37), (32, 24), (33, 44))
BLIND = 0.05  # of the queries


class Frames(NamedTuple):
    """Pictures to segment."""

    pixels: np.ndarray  # …×H×W×3
    instances: np.ndarray  # on the fine grid
    verdicts: np.ndarray  # …×CLASSES×256, by instance value
    usable: np.ndarray


class Lessons(NamedTuple):
    classes: np.ndarray
    pixels: np.ndarray
    shares: np.ndarray  # …×3×h×w: inside, outside, and of no class
    close_ups: np.ndarray
    close_shares: np.ndarray  # …×2×CROP×CROP
    areas: np.ndarray


class Corrections(NamedTuple):
    classes: np.ndarray  # -1 where there is none
    pixels: np.ndarray
    shares: np.ndarray


class Candidates(NamedTuple):
    """Something in each close-up, for the judge."""

    classes: np.ndarray  # that it is proposed for
    shares: np.ndarray
    areas: np.ndarray
    same_kind: np.ndarray  # …×CLASSES verdicts
    same_thing: np.ndarray  # …×2×CLASSES: after one lesson, and after several


class Episode(NamedTuple):
    lessons: Lessons
    corrections: Corrections
    queries: Frames
    close_ups: Frames
    candidates: Candidates
    draws: np.ndarray


class Episodes(Dataset):
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._seed = corpus, seed

    def __getitem__(self, index: int) -> Episode:
        random, batch = np.random.default_rng([self._seed, index]), index // WORLDS_AT_ONCE
        (worlds, most), grid = MIXES[batch % len(MIXES)], GRIDS[batch % len(GRIDS)]
        scale = 500 / np.sqrt(grid[0] * grid[1])
        draw = list(worlds)[random.choice(len(worlds), p=list(worlds.values()))]
        world = draw(self._corpus, (round(scale * grid[0]), round(scale * grid[1])), random)
        return self.lay_out(world, grid, most, random)

    def lay_out(self, world: World, grid: tuple[int, int], most_corrections: int, random: Random) -> Episode:
        lessons = [self._lesson(world, number, scene, grid, random) for number, scene in world.lessons]
        corrections = [self._correction(world, number, scene, grid, random) for number, scene in world.corrections]
        corrections += [Corrections(np.array(-1), lessons[0].pixels, lessons[0].shares[0])] * (
            most_corrections - len(corrections)
        )
        scenes = [
            (cameras.blinded if random.random() < BLIND else cameras.photographed)(one, random) for one in world.queries
        ]
        verdicts = [np.stack([concept.verdicts(scene, self._corpus) for concept in world.concepts]) for scene in scenes]
        queries = [_frame(scene, own, np.s_[:, :], grid) for scene, own in zip(scenes, verdicts, strict=True)]
        close_ups, candidates = zip(*self._candidates(world, scenes, verdicts, queries, random), strict=True)
        return Episode._make(
            [*map(_stacked, (lessons, corrections, queries, close_ups, candidates)), world.draw_memories(random)]
        )

    def _lesson(self, world: World, number: int, scene: Scene, grid: tuple[int, int], random: Random) -> Lessons:
        image = cameras.photographed(scene, random).image
        tables = np.stack([concept.verdicts(scene, self._corpus) for concept in world.concepts])
        inside, outside, rest = (
            cv2.LUT(scene.instances, table.view(np.uint8)).view(bool)
            for table in (tables[number] == POSITIVE, tables[number] == NEGATIVE, (tables == NEGATIVE).all(0))
        )
        if not inside.any():  # hidden by what was laid over it; rare enough to pass as a careless lesson
            inside = scene.instances == scene.instances[scene.instances.shape[0] // 2, scene.instances.shape[1] // 2]
        inside, outside = _as_marked(inside, outside, random)
        window = window_on(inside)
        shares = np.stack([grid_shares(region, *grid) for region in (inside, outside, rest & outside)])
        close_shares = np.stack([grid_shares(region[window], CROP, CROP) for region in (inside, outside)])
        pixels = resize(image, PATCH * grid[0], PATCH * grid[1])
        return Lessons(np.array(number), pixels, shares, close_up(image, window), close_shares, _area(window))

    def _correction(
        self, world: World, number: int, scene: Scene, grid: tuple[int, int], random: Random
    ) -> Corrections:
        absent = world.concepts[number].verdicts(scene, self._corpus)[scene.instances] == NEGATIVE
        pixels = resize(cameras.photographed(scene, random).image, PATCH * grid[0], PATCH * grid[1])
        return Corrections(np.array(number if absent.any() else -1), pixels, grid_shares(absent, *grid))

    def _candidates(
        self, world: World, scenes: list[Scene], verdicts: list[np.ndarray], queries: list[Frames], random: Random
    ) -> list[tuple[Frames, Candidates]]:
        """Choose things of a class, look-alikes and others, and crop them as a second look would."""
        options: dict[str, list[tuple[int, int, int]]] = {"own": [], "alike": [], "other": []}
        for place, scene in enumerate(scenes):
            areas = np.bincount(queries[place].instances.ravel(), minlength=UNKNOWN + 1)
            for value in np.flatnonzero((areas[: len(scene.things)] > 40) & scene.usable).tolist():
                if (thing := scene.things[value]).identity != UNSURE:
                    options["other"].append((place, value, int(random.integers(CLASSES))))
                    for number, concept in enumerate(world.concepts):
                        if self._corpus.same(thing.category, concept.category):
                            options["own" if verdicts[place][number, value] == POSITIVE else "alike"].append(
                                (place, value, number)
                            )
        chosen = []
        for group in random.choice(list(options), CANDIDATES, p=[0.5, 0.27, 0.23]):
            place, value, number = pick(random, options[group] or options["own"] or options["other"] or [(0, 0, 0)])
            scene, mask = scenes[place], _as_found(scenes[place].instances == value, random)
            left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
            window = window_about((left - 2, top - 2, left + across + 2, top + down + 2), mask.shape)
            labels = np.array([self._labels(concept, scene, value) for concept in world.concepts], np.int8).T
            candidate = Candidates(
                np.array(number), grid_shares(mask[window], CROP, CROP), _area(window), labels[0], labels[1:]
            )
            chosen.append((_frame(scene, verdicts[place], window, (CROP, CROP)), candidate))
        return chosen

    def _labels(self, concept: Concept, scene: Scene, value: int) -> tuple[int, int, int]:
        """Whether an instance is of the class's kind, and whether it is its very thing after one lesson and several."""
        thing = scene.things[value]
        verdict = concept.verdict(thing, self._corpus)
        if concept.kind:  # an exact class is never taught with several things
            return verdict, int(thing == concept.thing), NEGATIVE if verdict == NEGATIVE else DOUBTFUL
        # Two of a category in one photo are often copies, or two parts of one floor.
        sibling = thing.identity >> 8 == concept.thing.identity >> 8
        same = DOUBTFUL if verdict == DOUBTFUL and sibling else int(verdict == POSITIVE)
        return verdict, same, same


def _frame(scene: Scene, verdicts: np.ndarray, window: Window, grid: tuple[int, int]) -> Frames:
    fine = FINE * grid[1], FINE * grid[0]
    instances = cv2.resize(scene.instances[window], fine, interpolation=cv2.INTER_NEAREST_EXACT)
    return Frames(
        resize(scene.image[window], PATCH * grid[0], PATCH * grid[1]), instances, verdicts, np.array(scene.usable)
    )


def _as_marked(inside: np.ndarray, outside: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Return a lesson's marks as people make them: mostly whole, but also strokes, or nothing about the rest."""
    style = random.random()
    if style < 0.12:
        field = random.normal(size=random.integers(4, 12, 2)).astype(np.float32)
        lines = np.abs(cv2.resize(field, inside.shape[::-1], interpolation=cv2.INTER_CUBIC)) < 0.2
        own, others = (
            lines & cv2.erode(one.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool) for one in (inside, outside)
        )
        return own if own.any() else inside, others
    return inside, outside & (style > 0.14)


def _as_found(mask: np.ndarray, random: Random) -> np.ndarray:
    """Return a mask as a first look may give it: with a part missing, or spilling over."""
    left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
    found, fault = mask.copy(), random.random()
    own = found[top : top + down, left : left + across]
    if fault < 0.2:
        np.rot90(own, random.integers(4))[: int(random.uniform(0.1, 0.45) * min(across, down))] = False
    elif fault < 0.35:
        found = cv2.dilate(found.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    return found if found.any() else mask


def _area(window: Window) -> np.ndarray:
    return np.array(np.prod([span.stop - span.start for span in window]), np.float32)


def _stacked(rows: Any) -> Any:
    return type(rows[0])(*map(np.stack, zip(*rows, strict=True)))
