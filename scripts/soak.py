"""Run the node with a camera and steady teaching, and check that its memory and latency stay flat.

./run python scripts/soak.py --minutes 30
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from amwi_ros.msg import Objects
from photo_lessons import photo_lesson
from sensor_msgs.msg import CompressedImage

from amwi_ros.nodes.client import Client, private_segmenter

PERIODS = 6
SIZE = (640, 480)
WARM_UP_FRAMES = 100  # they fill the buffer of recent frames, whose size is fixed
ALLOWED_GROWTH_MB = 50
ALLOWED_SLOWING = 1.5


class Period(NamedTuple):
    frames: int
    lessons: int
    resident_mb: float
    file_mb: float
    latency_ms: float  # the median
    cpu_ms: float  # a frame, teaching included; unlike latency, it hardly depends on what else the machine does
    threads: int
    open_files: int


def run_period(client: Client, memory: Path, options: argparse.Namespace) -> Period:
    node = psutil.Process(client.process.pid)
    frames = [photo_lesson(10**6 + number, SIZE)[0] for number in range(10)]
    lessons, latencies, resident = client.call("describe").lessons, [], []
    cpu, now = sum(node.cpu_times()[:2]), time.monotonic()
    end, next_lesson = now + 60 * options.minutes / PERIODS, now
    while (now := time.monotonic()) < end:
        client.send_frame(frames[len(latencies) % len(frames)])
        latencies.append(time.monotonic() - now)
        resident.append(node.memory_info().rss)
        if now >= next_lesson:
            client.teach(*photo_lesson(lessons, SIZE))
            lessons, next_lesson = lessons + 1, next_lesson + options.teach_every
        time.sleep(max(0.0, now + 1 / options.rate - time.monotonic()))
    return Period(
        len(latencies),
        lessons,
        statistics.median(resident) / 2**20,
        memory.stat().st_size / 2**20,
        1000 * statistics.median(latencies),
        1000 * (sum(node.cpu_times()[:2]) - cpu) / len(latencies),
        node.num_threads(),
        node.num_fds(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=2, help="frames a second")
    parser.add_argument("--teach-every", type=float, default=10, help="seconds")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    periods = []
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(folder, "memory.sqlite")
        with private_segmenter(memory=memory, preset=options.preset, threads=options.threads) as client:
            for kind, topic in ((Objects, "objects"), (CompressedImage, "overlay/compressed")):
                client.node.create_subscription(kind, client.topic(topic), lambda _: None, 1)
            for number in range(WARM_UP_FRAMES):
                client.send_frame(photo_lesson(number, SIZE)[0])
            print(*(f"{name:>12}" for name in Period._fields))
            for _ in range(PERIODS):
                periods.append(run_period(client, memory, options))
                print(*(f"{value:12.0f}" for value in periods[-1]), flush=True)
    # The first period brings the classes.
    settled, last = periods[1], periods[-1]
    if last.resident_mb - settled.resident_mb > ALLOWED_GROWTH_MB or last.open_files > settled.open_files + 2:
        sys.exit("FAILED: the node grows")
    if last.latency_ms > ALLOWED_SLOWING * settled.latency_ms:
        sys.exit("FAILED: the node slows down")


if __name__ == "__main__":
    main()
