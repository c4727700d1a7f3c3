"""Keeps an imprinting rule in line with the surviving lessons."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from amwi_ros.memory.lesson import VOID, CheckedLesson
from amwi_ros.memory.store import Entry, Store
from amwi_ros.model.interfaces import OTHER, UNLABELLED, Backbone, Example, Rule
from amwi_ros.model.presets import Preset
from amwi_ros.model.rules import base_classes, make_rule

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
CHECKPOINTS = 4  # recent states that `undo` returns to at no cost; they share every tensor that has not changed
LONG = 25  # lessons: relearning this many is a wait worth explaining


class Knowledge(NamedTuple):
    """A rule and the lessons that it holds. It is never changed: learning works on a copy."""

    rule: Rule
    alpha: float | None  # the one that `rule` was made with
    entries: tuple[Entry, ...]


class Learner:
    """Derives one `Knowledge` from another, by the shortest way. Nothing counts until it is given to `keep`."""

    def __init__(self, preset: Preset, backbone: Backbone, store: Store, progress: Progress | None) -> None:
        self._preset, self._backbone, self._store, self._progress = preset, backbone, store, progress
        store.reserve(base_classes(preset))
        self._blank = Knowledge(self._make_rule(preset.alpha), preset.alpha, ())
        self._recent = [self._blank]

    @property
    def current(self) -> Knowledge:
        return self._recent[-1]

    def keep(self, knowledge: Knowledge) -> None:
        self._recent = [*(other for other in self._recent if other is not knowledge), knowledge][-CHECKPOINTS - 1 :]

    def drop_checkpoints(self) -> None:
        self._recent = [self.current]

    def with_lesson(self, known: Knowledge, entry: Entry, lesson: CheckedLesson) -> Knowledge:
        rule = self._copy_for(entry.alpha, known)
        rule.add(_example(entry, lesson.image, lesson.mask))
        return Knowledge(rule, entry.alpha, (*known.entries, entry))

    def catch_up(self, wanted: tuple[Entry, ...], on_the_way: Callable[[Knowledge], None] | None = None) -> Knowledge:
        """What the `wanted` lessons teach. `on_the_way` sees each state between here and there."""
        routes = (route for start in (*reversed(self._recent), self._blank) for route in _routes(start, wanted))
        known, removals, additions = min(routes, key=lambda route: len(route[1]) + len(route[2]))
        steps = [*removals, *additions]
        for done, entry in enumerate(steps):
            self._report(done, len(steps))
            rule = self._copy_for(entry.alpha, known)
            example = _example(entry, *self._store.pictures(entry.number))
            if done < len(removals):
                rule.remove(example)
                place = known.entries.index(entry)
                known = Knowledge(rule, entry.alpha, known.entries[:place] + known.entries[place + 1 :])
            else:
                rule.add(example)
                known = Knowledge(rule, entry.alpha, (*known.entries, entry))
            if on_the_way:
                on_the_way(known)
        if steps:
            self._report(len(steps), len(steps))
        return known if known.entries == wanted else known._replace(entries=wanted)

    def rule_for(self, alpha: float | None) -> Rule:
        """A rule that has learnt nothing."""
        if alpha == self._blank.alpha:
            return self._blank.rule.copy()
        return self._make_rule(alpha)

    def _make_rule(self, alpha: float | None) -> Rule:
        return make_rule(replace(self._preset, alpha=alpha), self._backbone, tuple(self._store.base))

    def _copy_for(self, alpha: float | None, known: Knowledge) -> Rule:
        """Each lesson is learnt with the alpha that it was taught with, so a new alpha leaves the past alone."""
        if alpha == known.alpha:
            return known.rule.copy()
        rule = self.rule_for(alpha)
        rule.load_state(known.rule.state())
        return rule

    def _report(self, done: int, total: int) -> None:
        if self._progress:
            self._progress(done, total)
        elif total >= LONG and done % max(LONG, total // 10) == 0:
            # A warning, so that it shows where logging has not been set up.
            logger.warning("Relearning from %s: %d of %d lessons", self._store.database.name, done, total)


def _routes(start: Knowledge, wanted: tuple[Entry, ...]) -> Iterator[tuple[Knowledge, list[Entry], list[Entry]]]:
    """Yield the lessons to remove and to add to get from `start` to `wanted`, if there is a way."""
    if wanted[: len(start.entries)] == start.entries:
        yield start, [], list(wanted[len(start.entries) :])
    elif start.rule.reversible and all(entry.alpha == start.alpha for entry in (*start.entries, *wanted)):
        held, needed = set(start.entries), set(wanted)
        yield start, [e for e in start.entries if e not in needed], [e for e in wanted if e not in held]


def _example(entry: Entry, image: np.ndarray, mask: np.ndarray) -> Example:
    """The pixels of a forgotten class become OTHER, as if they had never been marked."""
    targets = np.full(256, OTHER, np.int16)
    targets[VOID] = UNLABELLED
    for value, class_id in entry.class_ids:
        targets[value] = class_id
    return Example(image, cv2.LUT(mask, targets), tuple(sorted({class_id for _, class_id in entry.class_ids})))
