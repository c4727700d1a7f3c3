"""The one public class: it is shown objects, and segments them from then on."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from amwi_ros.memory import merging, purging
from amwi_ros.memory.learner import Knowledge, Learner, Progress
from amwi_ros.memory.lesson import Labels, Lesson, LessonInfo, Receipt, check_image, check_lesson
from amwi_ros.memory.store import Entry, Store
from amwi_ros.model.backbones import load_backbone
from amwi_ros.model.interfaces import Head
from amwi_ros.model.presets import choose_preset


class Segmentation(NamedTuple):
    """What `segment` found."""

    mask: np.ndarray  # H×W uint8 class ids; 0 is the background
    confidence: np.ndarray  # H×W uint8: 255 times the chance that the id is right
    classes: dict[int, str]  # id → name, as they stood when the mask was made


class _Snapshot(NamedTuple):
    """All that a frame needs. It is replaced whole, so a frame never sees half an update."""

    head: Head
    classes: dict[int, str]


class Segmenter:
    """Learns objects from a lesson or a few, and finds them in other images."""

    def __init__(
        self,
        memory: str | os.PathLike[str] | None = None,
        preset: str = "default",
        device: str = "auto",
        *,
        rule: str | None = None,
        alpha: float | None = None,
        finetune_steps: int | None = None,
        weights: str | None = None,
        engine: str = "auto",
        threads: int | None = None,
        cache_features: bool = False,
        read_only: bool = False,
        progress: Progress | None = None,
    ) -> None:
        settings = choose_preset(preset, rule=rule, alpha=alpha, finetune_steps=finetune_steps, weights=weights)
        self._preset, self._alpha = preset, settings.alpha
        self._lock = threading.RLock()
        self._store = Store(memory, read_only=read_only)
        self._close = weakref.finalize(self, self._store.close)
        self._backbone = load_backbone(settings, device, engine, threads)
        if cache_features:
            from amwi_ros.model.feature_cache import CachedBackbone

            self._backbone = CachedBackbone(self._backbone)
        self._learner = Learner(settings, self._backbone, self._store, progress)
        self._learner.keep(self._learner.catch_up())
        self._snapshot = self._solve(self._learner.current)

    def segment(self, image: np.ndarray) -> Segmentation:
        """Label every pixel of an H×W×3 uint8 RGB image. It never waits for teaching."""
        return self._segment(check_image(image), self._snapshot)

    def _segment(self, image: np.ndarray, snapshot: _Snapshot) -> Segmentation:
        features = self._backbone(image)
        mask, confidence = snapshot.head(features, (image.shape[0], image.shape[1]))
        return Segmentation(mask.cpu().numpy(), confidence.cpu().numpy(), dict(snapshot.classes))

    def teach(self, image: np.ndarray, mask: np.ndarray, labels: Labels, *, lesson_id: str | None = None) -> Receipt:
        lesson = check_lesson(image, mask, labels)
        with self._lock:
            with self._store.database.writing():
                receipt, knowledge = self._learn(lesson, lesson_id)
                snapshot = self._snapshot if receipt.repeated else self._solve(knowledge)
            self._learner.keep(knowledge)
            self._snapshot = snapshot
        return receipt

    def teach_many(self, lessons: Iterable[tuple[np.ndarray, np.ndarray, Labels, str | None]]) -> list[Receipt]:
        receipts = []
        with self._lock:
            try:
                for image, mask, labels, lesson_id in lessons:
                    with self._store.database.writing():
                        receipt, knowledge = self._learn(check_lesson(image, mask, labels), lesson_id)
                    self._learner.keep(knowledge)
                    receipts.append(receipt)
            finally:
                self._snapshot = self._solve(self._learner.current)
        return receipts

    def _learn(self, lesson, lesson_id):  # type: ignore[no-untyped-def]
        receipt, entry = self._store.teach(lesson, lesson_id, self._alpha)
        known = self._learner.current
        if receipt.repeated:
            return receipt, known
        if known.entries and entry.number <= known.entries[-1].number:
            return receipt, self._learner.catch_up()
        return receipt, self._learner.with_lesson(entry, lesson)

    def preview(self, image: np.ndarray, mask: np.ndarray, labels: Labels) -> Segmentation:
        lesson = check_lesson(image, mask, labels)
        with self._lock:
            class_ids = self._store.plan(lesson)
            entry = Entry(0, self._alpha, tuple((label.value, class_id) for label, class_id in class_ids.items()))
            head = self._learner.with_lesson(entry, lesson).rule.head()
            classes = {class_id: label.name for label, class_id in class_ids.items()} | self._store.classes()
        return self._segment(lesson.image, _Snapshot(head, classes))

    def undo(self) -> str:
        with self._changing():
            return self._store.undo()

    def forget(self, name: str) -> None:
        with self._changing():
            self._store.forget(name)

    def reset(self) -> None:
        with self._changing():
            self._store.reset()

    def rename(self, old: str, new: str) -> None:
        with self._changing():
            self._store.rename(old, new)

    def merge(self, path: str | os.PathLike[str]) -> int:
        with self._lock:
            offer = merging.fetch(self._store, path)
            with self._changing():
                return merging.adopt(self._store, offer, f"merging {path}")

    def purge(self) -> int:
        with self._lock:
            self._learner.drop_checkpoints()
            return purging.purge(self._store)

    @property
    def classes(self) -> dict[int, str]:
        return dict(self._snapshot.classes)

    @property
    def lessons(self) -> list[LessonInfo]:
        return self._store.lessons()

    def lesson(self, lesson_id: str) -> Lesson:
        return self._store.lesson(lesson_id)

    @property
    def alpha(self) -> float | None:
        return self._alpha

    @alpha.setter
    def alpha(self, alpha: float | None) -> None:
        self._alpha = choose_preset(self._preset, alpha=alpha).alpha

    @property
    def device(self) -> str:
        return str(self._backbone.device)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Segmenter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            with self._store.database.writing():
                yield
                knowledge = self._learner.catch_up()
                snapshot = self._solve(knowledge)
            self._learner.keep(knowledge)
            self._snapshot = snapshot

    def _solve(self, knowledge: Knowledge) -> _Snapshot:
        return _Snapshot(knowledge.rule.head(), self._store.classes())
