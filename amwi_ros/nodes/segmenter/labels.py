"""The latched lists of classes."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from rclpy.node import Node
from std_msgs.msg import Header

from amwi_ros.msg import Labels
from amwi_ros.nodes.messages import label_messages
from amwi_ros.nodes.segmenter import vision
from amwi_ros.nodes.transport import LATCHED

if TYPE_CHECKING:
    from amwi_ros.segmenter import Segmenter


class LabelTopics:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._labels = node.create_publisher(Labels, "~/labels", LATCHED)
        self._info = vision.TYPES and node.create_publisher(vision.TYPES.LabelInfo, "~/label_info", LATCHED)
        self._published: dict[int, str] | None = None
        self._lock = threading.Lock()

    def refresh(self, segmenter: Segmenter) -> None:
        """Publish the classes if they have changed. Call it before sending anything that may hold a new id."""
        with self._lock:
            if (classes := segmenter.classes) == self._published:
                return
            header = Header(stamp=self._clock.now().to_msg())
            self._labels.publish(Labels(header=header, labels=label_messages(classes)))
            if self._info:
                self._info.publish(vision.label_info(header, classes))
            self._published = classes
