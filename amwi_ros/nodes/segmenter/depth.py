"""Aligned depth and a camera's calibration, turned into points."""

import array
from typing import NamedTuple

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from amwi_ros.formats.ros_image import decode_depth
from amwi_ros.nodes.segmenter.recent import Recent
from amwi_ros.nodes.subscription import MatchingSubscription

DEPTH_BUDGET = 64 << 20  # bytes: a frame's depth must still be there when its mask is ready
# PCL's PointXYZRGBL, which keeps a colour's bytes in a float.
_FIELDS = {**dict.fromkeys(("x", "y", "z", "rgb"), PointField.FLOAT32), "label": PointField.UINT32}


class Surface(NamedTuple):
    """What a rectified camera sees, in its optical frame."""

    depth: np.ndarray  # H×W float32 metres along the axis; NaN where unknown
    across: np.ndarray  # W: x over z for each column
    down: np.ndarray  # H: y over z for each row

    def points_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return 3×N: x, y and z of those pixels."""
        z = self.depth[rows, columns]
        return np.stack([self.across[columns] * z, self.down[rows] * z, z])

    def cloud(self, header: Header, image: np.ndarray, mask: np.ndarray) -> PointCloud2:
        """Return one point for each pixel, with its RGB colour and its class id."""
        height, width = mask.shape
        fields = [
            PointField(name=name, offset=4 * index, datatype=kind, count=1)
            for index, (name, kind) in enumerate(_FIELDS.items())
        ]
        step = 4 * len(fields)
        cloud = PointCloud2(
            header=header, height=height, width=width, fields=fields, point_step=step, row_step=step * width
        )
        # Filled in place: fresh buffers of this size cost more than the arithmetic.
        cloud.data = array.array("B", [0]) * (height * cloud.row_step)
        floats = np.frombuffer(cloud.data, np.float32).reshape(height, width, len(fields))
        np.multiply(self.depth, self.across, out=floats[..., 0])
        np.multiply(self.depth, self.down[:, None], out=floats[..., 1])
        floats[..., 2] = self.depth
        words = floats.view(np.uint32)
        # No alpha, which would make some colours NaN when read as a float.
        np.bitwise_and(cv2.cvtColor(image, cv2.COLOR_RGB2BGRA).view(np.uint32)[..., 0], 0xFFFFFF, out=words[..., 3])
        words[..., 4] = mask
        return cloud


def make_surface(depth: np.ndarray, info: CameraInfo) -> Surface:
    """Pair depth with its calibration, binning and region of interest included, or raise ValueError."""
    matrix = np.reshape(info.p, (3, 4)) if info.p[0] else np.reshape(info.k, (3, 3))
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError("the CameraInfo has no focal length: the camera is not calibrated")
    bin_x, bin_y, roi = info.binning_x or 1, info.binning_y or 1, info.roi
    height, width = depth.shape
    described = ((roi.width or info.width) // bin_x, (roi.height or info.height) // bin_y)
    if described != (width, height):
        raise ValueError(f"the CameraInfo is for {described[0]}×{described[1]} pixels, not {width}×{height}")
    across = (np.arange(width) * bin_x + roi.x_offset - matrix[0, 2]) / matrix[0, 0]
    down = (np.arange(height) * bin_y + roi.y_offset - matrix[1, 2]) / matrix[1, 1]
    return Surface(depth, across.astype(np.float32), down.astype(np.float32))


class DepthInput:
    """A camera's `depth` and `camera_info`, subscribed to only while they are wanted."""

    def __init__(self, node: Node, prefix: str) -> None:
        self._recent = Recent(DEPTH_BUDGET)
        self._info: CameraInfo | None = None
        self._depths = MatchingSubscription(node, f"{prefix}depth", [Image], self._recent.add)
        self._infos = MatchingSubscription(node, f"{prefix}camera_info", [CameraInfo], self._keep_info)

    @property
    def offered(self) -> bool:
        return bool(self._depths.offered)

    def review(self, wanted: bool, reliability: str) -> None:
        if wanted:
            self._depths.review(reliability)
            self._infos.review()
        else:
            self._depths.close()
            self._infos.close()
            self._recent.clear()

    def surface(self, header: Header, shape: tuple[int, ...], tolerance: float) -> Surface:
        """Return the surface under the frame with this header and H×W shape, or raise ValueError with the cause."""
        message = self._recent.nearest(header, tolerance)
        if message is None:
            raise ValueError(f"no depth on {self._depths.topic_name} is stamped within {tolerance:g} s of the frame")
        if self._info is None:
            raise ValueError(f"no CameraInfo on {self._infos.topic_name}: {self._infos.why_silent()}")
        if (message.height, message.width) != shape:
            raise ValueError(
                f"the depth is {message.width}×{message.height} and the image {shape[1]}×{shape[0]}: it must be aligned"
            )
        return make_surface(decode_depth(message), self._info)

    def _keep_info(self, info: CameraInfo) -> None:
        self._info = info
