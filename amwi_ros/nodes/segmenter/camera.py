"""One camera: its subscription, its newest frame and its figures."""

import collections
import math
import statistics
import threading
import time
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from amwi_ros.nodes.segmenter.health import Health
from amwi_ros.nodes.segmenter.outputs import Outputs
from amwi_ros.nodes.segmenter.parameters import Parameters
from amwi_ros.nodes.segmenter.recent import Recent
from amwi_ros.nodes.subscription import MatchingSubscription

PATIENCE = 3.0  # seconds without a frame before the node says so
WINDOW = 5.0  # seconds that rate and latency are taken over


class Frame(NamedTuple):
    message: Image | CompressedImage
    arrived: float  # by time.monotonic, as every time here is: ROS time may stop or jump


class Camera:
    """`arrival` guards `newest`, and is notified when that is set."""

    def __init__(
        self, node: Node, name: str, parameters: Parameters, health: Health, arrival: threading.Condition
    ) -> None:
        self.prefix = f"{name}/" if name else ""
        self.newest: Frame | None = None
        self.taken = -math.inf
        self.recent = Recent((parameters["recent_frames_mb"] << 20) // len(parameters["cameras"]))
        self.outputs = Outputs(node, self.prefix, parameters, health)
        self._images = MatchingSubscription(node, f"{self.prefix}image", [Image, CompressedImage], self._on_image)
        self.topic_name = self._images.topic_name
        self._parameters, self._health, self._arrival = parameters, health, arrival
        self._quiet_since: float | None = None
        self._frames = self._masks = self._drops = 0
        self._latencies: collections.deque[tuple[float, float]] = collections.deque(maxlen=1000)

    def review(self, active: bool) -> None:
        """Follow the node's state and the publishers, and say so if no frames come."""
        self.outputs.review(active)
        if not active:
            self._images.close()
            self.recent.clear()
            self._quiet_since = None
            return
        self._images.review(self._parameters["reliability"])
        now = time.monotonic()
        self._quiet_since = self._quiet_since or now
        if (quiet := now - self._quiet_since) > PATIENCE:
            text = f"waiting for images on {self.topic_name} for {quiet:.0f} s: {self._images.why_silent()}"
            self._health.warn(f"{self.prefix}silence", text, seconds=1.0)

    def count_mask(self, frame: Frame) -> None:
        now = time.monotonic()
        with self._arrival:
            self._masks += 1
            self._latencies.append((now, now - frame.arrived))

    def figures(self) -> dict[str, Any]:
        since = time.monotonic() - WINDOW
        with self._arrival:
            lately = [entry for entry in self._latencies if entry[0] > since]
            frames, masks, drops = self._frames, self._masks, self._drops
        latencies = [1000 * latency for _, latency in lately] or [0.0]
        values = {
            "topic": self.topic_name,
            "rate_hz": round((len(lately) - 1) / (lately[-1][0] - lately[0][0]) if len(lately) > 1 else 0.0, 1),
            "latency_ms": round(statistics.median(latencies), 1),
            "worst_latency_ms": round(max(latencies), 1),
            "frames": frames,
            "masks": masks,
            "drops": drops,
        }
        return {f"{self.prefix}{key}": value for key, value in values.items()}

    def _on_image(self, message: Image | CompressedImage) -> None:
        self._quiet_since = time.monotonic()
        self.recent.add(message)
        with self._arrival:
            self._frames += 1
            self._drops += self.newest is not None
            self.newest = Frame(message, self._quiet_since)
            self._arrival.notify()
