"""The image topics of ROS 2 bags (MCAP, sqlite3) and ROS 1 bags."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from amwi_ros.formats.recordings.recording import Frame, Recording
from amwi_ros.formats.ros_image import decode_image

log = logging.getLogger(__name__)

SUFFIXES = frozenset({".bag", ".mcap", ".db3"})
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
DEPTH = re.compile("16UC1|32FC1|compressedDepth")
_typestore = cache(get_typestore)


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(SUFFIXES & set(file.suffixes) for file in path.iterdir())
    return path.suffix.lower() in SUFFIXES


@contextmanager
def _naming(source: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rosbags lets through whatever its parsers and decompressors raise
        raise ValueError(f"{source}: cannot be read as a bag ({error})") from error


def _reader(path: Path) -> Any:
    return rosbag1.Reader(path) if path.suffix.lower() == ".bag" and path.is_file() else rosbag2.Reader(path)


def _messages(reader: Any, topic: str) -> Iterator[partial[Any]]:
    """Each message's deserialiser. The two image types never changed, so the bag's own definitions are not needed."""
    ros1 = isinstance(reader, rosbag1.Reader)
    decode = _typestore(Stores.ROS1_NOETIC).deserialize_ros1 if ros1 else _typestore(Stores.ROS2_JAZZY).deserialize_cdr
    connections = [each for each in reader.connections if each.topic == topic and each.msgtype in IMAGE_TYPES]
    return (partial(decode, raw, connection.msgtype) for connection, _, raw in reader.messages(connections))


def open_bag(path: Path, name: Path, topics: Collection[str] = ()) -> list[Recording]:
    """One recording for each of `topics`, or with none named, for each image topic but those of depth."""
    counts: dict[str, int] = {}
    with _naming(path), _reader(path) as reader:
        for connection in reader.connections:
            if connection.msgtype in IMAGE_TYPES and connection.msgcount:
                counts[connection.topic] = counts.get(connection.topic, 0) + connection.msgcount
        depth = [topic for topic in counts if not topics and _is_depth(next(_messages(reader, topic)))]
    for topic in depth:
        log.warning("%s: %s holds depth, so it is left out (--topic takes it all the same)", path, topic)
    spelt = {topic.lstrip("/"): topic for topic in counts}
    missing = [topic for topic in topics if topic.lstrip("/") not in spelt]
    chosen = [spelt.get(topic.lstrip("/"), "") for topic in topics] or [topic for topic in counts if topic not in depth]
    if missing or not chosen:
        wanted = missing[0] if missing else "a camera's topic"
        raise ValueError(f"{path}: has no images on {wanted}; its image topics are: {', '.join(counts) or 'none'}")
    folders = {topic: name.joinpath(*re.findall(r"[\w-]+", topic)) for topic in chosen}
    return [
        Recording(f"{path} {topic}", folder, counts[topic], partial(_frames, path, topic, folder))
        for topic, folder in folders.items()
    ]


def _is_depth(deserialise: partial[Any]) -> bool:
    message = deserialise()
    return bool(DEPTH.search(message.format if hasattr(message, "format") else message.encoding))


def _frames(path: Path, topic: str, folder: Path) -> Iterator[Frame]:
    with _naming(path), _reader(path) as reader:
        for number, deserialise in enumerate(_messages(reader, topic)):
            message = deserialise()
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            yield Frame(folder / f"{number:06}_{stamp}", partial(_pixels, message, f"{path} {topic}, message {number}"))


def _pixels(message: Any, source: str) -> np.ndarray:
    try:
        return np.require(decode_image(message), requirements=["C", "W"])
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
