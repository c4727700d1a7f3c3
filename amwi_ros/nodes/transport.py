"""Middleware set-up: a context whose transport carries large pictures, and the qualities of service."""

import contextlib
import fcntl
import os
import shutil
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_share_path
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from amwi_ros import limits

# All are reliable, which best-effort subscribers can hear too.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FRAMES = QoSProfile(depth=2)
SUPPORTS = QoSProfile(depth=2 * limits.MAX_QUEUED_SUPPORTS)

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_OWN_SETTINGS = (PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
_SHARED_MEMORY = Path("/dev/shm")
_SEGMENT_BYTES = 32 << 20  # as in config/fastdds.xml


def prepare_transport(any_camera: bool = False) -> None:
    """Have Fast DDS use a file of config/, unless the user has settings of their own. Call before any node exists.

    `any_camera` is for a process that hears cameras whose settings are not ours. Child processes inherit the choice.
    """
    if not _SHARED_MEMORY.is_dir():
        return
    _remove_abandoned_segments()
    if any(os.environ.get(name) for name in _OWN_SETTINGS) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return
    # A container's /dev/shm is 64 MB by default: room for one node's segment, but not for a client's and its child's.
    name, segments = ("fastdds_any_camera.xml", 1.5) if any_camera else ("fastdds.xml", 4)
    if shutil.disk_usage(_SHARED_MEMORY).free > segments * _SEGMENT_BYTES:
        os.environ[PROFILE_VARIABLE] = str(get_package_share_path("amwi_ros") / "config" / name)


def _remove_abandoned_segments() -> None:
    """A killed process leaves its large segment in RAM. Its owner held the `_el` file's lock while it lived."""
    for lock in _SHARED_MEMORY.glob("fastrtps_" + "[0-9a-f]" * 16 + "_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with contextlib.suppress(OSError):
            status = segment.stat()
            if status.st_uid == os.getuid() and 0 <= status.st_size - _SEGMENT_BYTES < 4 << 20:  # Fast DDS adds its own
                with lock.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    segment.unlink()
                    lock.unlink()


@contextlib.contextmanager
def ros_context(
    arguments: list[str] | None = None, domain_id: int | None = None, any_camera: bool = False
) -> Iterator[Context]:
    """Yield a context of its own that leaves signals alone. `arguments` default to the command line's."""
    prepare_transport(any_camera)
    context = Context()
    rclpy.init(args=arguments, context=context, domain_id=domain_id, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield context
    finally:
        context.try_shutdown()


@contextlib.contextmanager
def spinning(node: Node) -> Iterator[threading.Thread]:
    """Run the node's callbacks in a thread, and destroy the node afterwards."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    stopped = threading.Event()

    def spin() -> None:
        while not stopped.is_set():
            try:
                executor.spin_once()
            except Exception:  # one bad callback must not leave the node deaf
                node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5.0)

    thread = threading.Thread(target=spin, name="executor", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        executor.create_task(stopped.set)
        thread.join()
        executor.shutdown()
        node.destroy_node()
