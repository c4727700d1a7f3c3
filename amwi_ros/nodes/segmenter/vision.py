"""Classes and objects as vision_msgs, where that package is installed."""

import importlib
import importlib.util
from collections.abc import Mapping
from typing import Any

from std_msgs.msg import Header

from amwi_ros.msg import Objects

TYPES: Any = importlib.import_module("vision_msgs.msg") if importlib.util.find_spec("vision_msgs") else None


def label_info(header: Header, classes: Mapping[int, str]) -> Any:
    entries = [TYPES.VisionClass(class_id=class_id, class_name=name) for class_id, name in sorted(classes.items())]
    return TYPES.LabelInfo(header=header, class_map=entries)


def detections(objects: Objects) -> Any:
    """Return a Detection2DArray. Its `class_id` is the class's name, and its pose is zero without depth."""
    found = TYPES.Detection2DArray(header=objects.header)
    for thing in objects.objects:
        result = TYPES.ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = thing.name, thing.score
        if thing.has_position:
            result.pose.pose.position = thing.position
        detection = TYPES.Detection2D(header=objects.header, results=[result])
        box, centre = thing.box, detection.bbox.center.position
        centre.x, centre.y = box.x_offset + box.width / 2, box.y_offset + box.height / 2
        detection.bbox.size_x, detection.bbox.size_y = float(box.width), float(box.height)
        found.detections.append(detection)
    return found
