"""Objects, 3D positions and the cloud, on the Middlebury motorcycle and its measured disparity."""

import contextlib

import cv2
import numpy as np
import pytest
from amwi_ros.msg import Objects
from node_tools import diagnosis, listening, publishing
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, RegionOfInterest
from skimage import data

from amwi_ros.formats.ros_image import decode_mask
from amwi_ros.nodes.messages import image_message
from amwi_ros.nodes.segmenter.depth import make_surface
from amwi_ros.nodes.segmenter.objects import find_objects
from amwi_ros.nodes.transport import LATCHED
from amwi_ros.segmenter import Segmentation

# The calibration that scikit-image gives for its copy.
FOCAL, CENTRE_X, CENTRE_Y, SHIFT, BASELINE = 994.978, 311.193, 254.877, 31.086, 0.193001
IMAGE, _, DISPARITY = data.stereo_motorcycle()
METRES = (FOCAL * BASELINE / (DISPARITY + SHIFT)).astype(np.float32)
METRES[~np.isfinite(DISPARITY)] = np.nan
INFO = CameraInfo(width=741, height=500, k=[FOCAL, 0.0, CENTRE_X, 0.0, FOCAL, CENTRE_Y, 0.0, 0.0, 1.0])
WHEEL = cv2.ellipse(np.zeros((500, 741), np.uint8), (597, 372), (80, 76), 0, 0, 360, 1, -1)


def true_points():
    rows, columns = np.indices(METRES.shape)
    return np.dstack([(columns - CENTRE_X) * METRES / FOCAL, (rows - CENTRE_Y) * METRES / FOCAL, METRES])


@contextlib.contextmanager
def depth_camera(client):
    """Yield a function that sends depth and then its frame, and returns the mask."""
    with publishing(client, Image, "depth") as depths, publishing(client, CameraInfo, "camera_info", LATCHED) as infos:
        infos.publish(INFO)

        def send(depth):
            header = client.header("optical")
            depths.publish(image_message(depth, header))
            return client.send_frame(image_message(IMAGE, header))

        yield send


def answer_to(client, heard, mask):
    return client.wait_until(lambda: next((m for m in list(heard) if m.header == mask.header), None), "its answer")


def test_regions_are_measured_exactly():
    mask = np.zeros((20, 30), np.uint8)
    mask[2:6, 3:13] = mask[6:8, 13:15] = mask[15, 0] = 1  # joined at a corner, and a speck
    mask[10:20, 20:30] = mask[10:12, 5:8] = 7
    confidence = np.where(mask == 7, 51, 255).astype(np.uint8)
    objects = find_objects(Segmentation(mask, confidence, {0: "background", 1: "cup", 7: "box"}), min_area=2)
    assert [(thing.id, thing.name, thing.area) for thing in objects] == [(7, "box", 100), (1, "cup", 44), (7, "box", 6)]
    box, cup, _ = objects
    assert cup.box == RegionOfInterest(x_offset=3, y_offset=2, width=12, height=6)
    assert (cup.centroid_x, cup.centroid_y) == pytest.approx(((40 * 7.5 + 4 * 13.5) / 44, (40 * 3.5 + 4 * 6.5) / 44))
    assert (box.score, cup.score) == pytest.approx((0.2, 1.0))
    assert not cup.has_position and np.isnan(cup.position.z)


def test_binning_and_a_region_of_interest_give_the_same_points():
    region = RegionOfInterest(x_offset=100, y_offset=40, width=400, height=300)
    info = CameraInfo(width=741, height=500, k=INFO.k, binning_x=2, binning_y=2, roi=region)
    part = np.s_[40:340:2, 100:500:2]
    points = make_surface(METRES[part], info).points_at(*np.indices((150, 200)))
    np.testing.assert_allclose(np.moveaxis(points, 0, -1), true_points()[part], atol=1e-5)
    with pytest.raises(ValueError, match="is for 741×500 pixels, not 200×150"):
        make_surface(METRES[part], INFO)
    with pytest.raises(ValueError, match="not calibrated"):
        make_surface(METRES, CameraInfo(width=741, height=500))


def test_depth_is_subscribed_to_only_while_someone_listens(client):
    def subscribers():
        return client.node.count_subscribers(f"{client.namespace}/depth")

    client.wait_until(lambda: subscribers() == 0, "no subscription")
    with listening(client, Objects, "objects"):
        client.wait_until(lambda: subscribers() == 1, "a subscription")
    client.wait_until(lambda: subscribers() == 0, "no subscription again")


@pytest.mark.parametrize(
    "depth", [METRES, np.nan_to_num(METRES * 1000).round().astype(np.uint16)], ids=["32FC1", "16UC1"]
)
def test_a_taught_wheel_is_found_in_space(client, depth):
    wheel = client.teach(IMAGE, WHEEL, {1: "wheel"}).labels[0].id
    with (
        listening(client, Objects, "objects") as lists,
        listening(client, PointCloud2, "cloud") as clouds,
        depth_camera(client) as send,
    ):
        client.wait_until(lambda: send(depth) and clouds, "a cloud")
        mask = send(depth)
        objects, cloud = answer_to(client, lists, mask).objects, answer_to(client, clouds, mask)

    front = min(objects, key=lambda thing: np.hypot(thing.centroid_x - 597, thing.centroid_y - 372))
    position = [front.position.x, front.position.y, front.position.z]
    assert (front.id, front.name, front.has_position) == (wheel, "wheel", True)
    assert position == pytest.approx(np.nanmedian(true_points()[WHEEL == 1], axis=0), abs=0.06)

    assert (cloud.height, cloud.width, cloud.row_step) == (500, 741, 741 * cloud.point_step)
    layout = {
        "names": [field.name for field in cloud.fields],
        "formats": [{field.FLOAT32: "<f4", field.UINT32: "<u4"}[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
    }
    points = np.frombuffer(cloud.data, np.dtype(layout)).reshape(500, 741)
    np.testing.assert_allclose(np.dstack([points[axis] for axis in "xyz"]), true_points(), atol=0.001)
    assert np.array_equal(points["label"], decode_mask(mask))
    red, green, blue = IMAGE[0, 0].tolist()
    assert points["rgb"][0, 0].view(np.uint32) == red << 16 | green << 8 | blue


def test_depth_that_is_not_aligned_gives_no_position_and_a_warning(client):
    client.teach(IMAGE, WHEEL, {1: "wheel"})
    with listening(client, Objects, "objects") as lists, depth_camera(client) as send:
        client.wait_until(lambda: send(METRES[::2, ::2]) and "must be aligned" in diagnosis(client)[0].message, "it")
    assert lists[-1].objects and not any(thing.has_position for thing in lists[-1].objects)


def test_vision_msgs_say_the_same(client):
    vision_msgs = pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
    wheel = client.teach(IMAGE, WHEEL, {1: "wheel"}).labels[0].id
    with (
        listening(client, vision_msgs.LabelInfo, "label_info", LATCHED) as infos,
        listening(client, vision_msgs.Detection2DArray, "detections") as arrays,
        listening(client, Objects, "objects") as lists,
        depth_camera(client) as send,
    ):
        client.wait_until(lambda: send(METRES) and infos and arrays and lists[-1].objects[0].has_position, "them")
        mask = send(METRES)
        thing, detection = answer_to(client, lists, mask).objects[0], answer_to(client, arrays, mask).detections[0]
    assert {entry.class_id: entry.class_name for entry in infos[-1].class_map} == {0: "background", wheel: "wheel"}
    [result], box = detection.results, detection.bbox
    assert (result.hypothesis.class_id, result.pose.pose.position) == ("wheel", thing.position)
    assert (box.center.position.x - box.size_x / 2, box.size_y) == (thing.box.x_offset, thing.box.height)
