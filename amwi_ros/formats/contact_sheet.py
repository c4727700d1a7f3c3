"""One picture of what a memory has been taught."""

from collections import defaultdict

import numpy as np

from amwi_ros.formats.drawing import sheet, thumbnail
from amwi_ros.formats.masks import translate
from amwi_ros.memory.lesson import Lesson
from amwi_ros.memory.store import Store

COLUMNS = 6
CELL = (240, 180)


def contact_sheet(store: Store) -> np.ndarray:
    """Return an RGB picture with a row for each class: its newest lessons, with that class's pixels tinted."""
    lessons_of = defaultdict(list)
    for info in store.lessons():
        for name in info.classes:
            lessons_of[name].append(info.id)
    rows, captions = [], []
    for class_id, name in store.classes().known.items():
        if class_id and (newest := lessons_of[name][-COLUMNS:]):
            cells = [_cell(store.lesson(lesson_id), name, class_id) for lesson_id in newest]
            rows.append([picture for picture, _ in cells])
            captions.append([caption for _, caption in cells])
    if not rows:
        raise ValueError(f"{store.database.name} has no class to draw")
    return sheet(rows, captions, CELL)


def _cell(lesson: Lesson, name: str, class_id: int) -> tuple[np.ndarray, str]:
    marks = translate(lesson.mask, {value: class_id for value, listed in lesson.labels.items() if listed == name})
    picture = thumbnail(lesson.image, marks, min(CELL[0] / marks.shape[1], CELL[1] / marks.shape[0]))
    return picture, f"{name}{'' if marks.any() else ' (none here)'}: {lesson.id}"
