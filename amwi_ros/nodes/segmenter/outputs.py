"""All that is published for one camera's frames. Only the mask is made when nobody listens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from amwi_ros.formats.drawing import overlay
from amwi_ros.msg import Objects
from amwi_ros.nodes.messages import image_message, jpeg_message
from amwi_ros.nodes.segmenter import vision
from amwi_ros.nodes.segmenter.depth import DepthInput, Surface
from amwi_ros.nodes.segmenter.health import Health
from amwi_ros.nodes.segmenter.objects import find_objects
from amwi_ros.nodes.segmenter.parameters import Parameters
from amwi_ros.nodes.transport import FRAMES

if TYPE_CHECKING:
    from amwi_ros.segmenter import Segmentation

_TOPICS = {
    "mask": Image,
    "confidence": Image,
    "overlay": Image,
    "overlay/compressed": CompressedImage,
    "objects": Objects,
    "cloud": PointCloud2,
    **({"detections": vision.TYPES.Detection2DArray} if vision.TYPES else {}),
}
_DRAWN = {"overlay", "overlay/compressed", "cloud"}
_LISTED = {"objects", "detections"}
_SPATIAL = {"cloud", *_LISTED}


class Outputs:
    def __init__(self, node: Node, prefix: str, parameters: Parameters, health: Health) -> None:
        self._prefix, self._parameters, self._health = prefix, parameters, health
        self._publishers = {
            name: node.create_publisher(kind, f"~/{prefix}{name}", FRAMES) for name, kind in _TOPICS.items()
        }
        self._depth = DepthInput(node, prefix)

    def review(self, active: bool) -> None:
        self._depth.review(active and bool(self._heard() & _SPATIAL), self._parameters["reliability"])

    def publish_mask(self, header: Header, found: Segmentation) -> None:
        self._publish("mask", image_message(found.mask, header))

    def publish_the_rest(self, header: Header, image: np.ndarray, found: Segmentation) -> None:
        heard = self._heard()
        if "confidence" in heard:
            self._publish("confidence", image_message(found.confidence, header))
        surface = self._surface(header, found.mask.shape, "cloud" in heard) if heard & _SPATIAL else None
        if heard & _LISTED:
            objects = Objects(header=header, objects=find_objects(found, self._parameters["min_object_area"], surface))
            self._publish("objects", objects)
            if "detections" in heard:
                self._publish("detections", vision.detections(objects))
        if heard & _DRAWN:
            drawn = overlay(image, found.mask)
            if "overlay" in heard:
                self._publish("overlay", image_message(drawn, header))
            if "overlay/compressed" in heard:
                self._publish("overlay/compressed", jpeg_message(drawn, header, self._parameters["jpeg_quality"]))
            if "cloud" in heard and surface is not None:
                self._publish("cloud", surface.cloud(header, drawn, found.mask))

    def _surface(self, header: Header, shape: tuple[int, ...], needed: bool) -> Surface | None:
        try:
            return self._depth.surface(header, shape, self._parameters["depth_tolerance"])
        except ValueError as error:
            if needed or self._depth.offered:  # objects from a camera without depth are nothing to warn of
                self._health.warn(f"{self._prefix}depth", f"no 3D: {error}", seconds=2.0)
            return None

    def _heard(self) -> set[str]:
        return {name for name, publisher in self._publishers.items() if publisher.get_subscription_count()}

    def _publish(self, name: str, message: Any) -> None:
        self._publishers[name].publish(message)
