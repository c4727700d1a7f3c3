"""An episode before it is encoded: a few classes, their lessons, and frames to look for them in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amwi_ros.research.pretraining.corpus import FIRST_KIND, Corpus
from amwi_ros.research.pretraining.scenes import NOTHING, UNKNOWN, UNSURE, Random, Scene, Thing

CLASSES, LESSONS, CORRECTIONS, QUERIES = 5, 12, 2, 16  # in every world, so that worlds can be batched
DRAWS = 4  # memories of a world: from each class's first lesson, from any one, from some, and from all
DOUBTFUL, NEGATIVE, POSITIVE = -1, 0, 1


@dataclass
class Concept:
    """What a class's name stands for."""

    thing: Thing
    kind: bool  # all of its category, or this one thing
    ruled_out: set[int] = field(default_factory=set)  # identities that a lesson shows as not it
    category: int = 0  # the thing's own, unless the kind is centred on another cluster

    def __post_init__(self) -> None:
        self.category = self.category or self.thing.category

    def verdict(self, thing: Thing, corpus: Corpus) -> int:
        """A look-alike that no lesson rules out is doubtful: only the second look can be asked to tell."""
        if thing.identity in self.ruled_out:
            return NEGATIVE
        if thing == self.thing or (
            self.kind and corpus.same(thing.category, self.category) and thing.identity != UNSURE
        ):
            return POSITIVE
        unseen = thing == NOTHING and self.kind and self.category >= FIRST_KIND  # regions do not cover a photo
        return DOUBTFUL if unseen or corpus.near(thing.category, self.category) else NEGATIVE

    def verdicts(self, scene: Scene, corpus: Corpus) -> np.ndarray:
        """Return the verdict on each instance value."""
        table = np.full(UNKNOWN + 1, DOUBTFUL, np.int8)
        table[: len(scene.things)] = [self.verdict(thing, corpus) for thing in scene.things]
        return table


class World(NamedTuple):
    concepts: list[Concept]
    lessons: list[tuple[int, Scene]]  # with the class that each marks; each class's first comes first
    corrections: list[tuple[int, Scene]]  # "none here"
    queries: list[Scene]

    def draw_memories(self, random: Random) -> np.ndarray:
        """Return DRAWS×CLASSES×LESSONS: 1 where a memory holds a lesson."""
        draws = np.zeros((DRAWS, CLASSES, len(self.lessons)), np.float32)
        for number, concept in enumerate(self.concepts):
            own = [place for place, (marked, _) in enumerate(self.lessons) if marked == number]
            other = own[0] if concept.ruled_out else own[-1]  # the first lesson is what rules a look-alike out
            for draw, places in zip(draws, ([own[0]], [other], [other, *random.choice(own, 2)], own), strict=True):
                draw[number, places] = 1
        return draws


def lesson_order(random: Random) -> list[int]:
    """Deal out the lessons: one for each class, and many for some."""
    more = random.choice(CLASSES, LESSONS - CLASSES, p=random.dirichlet(np.full(CLASSES, 0.6)))
    return [*range(CLASSES), *more.tolist()]
