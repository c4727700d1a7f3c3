"""Time the teaching page from a stroke's end to its preview, in Chromium against a real node with a running camera.

./run python scripts/measure_page.py [--camera WIDTH HEIGHT HZ]... [--stroke MS] [--screenshot FILE]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys

import cv2
import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

from amwi_ros import demo
from amwi_ros.nodes.client import Client, private_segmenter
from amwi_ros.nodes.messages import image_message
from amwi_ros.nodes.process import ros_arguments

PHOTO_SIZE = (741, 500)
# The page marks its stage busy until the preview is drawn.
STOPWATCH = """() => {
  window.lap = 0;
  const stage = document.getElementById("stage");
  addEventListener("pointerup", ({ timeStamp }) => new MutationObserver((_, observer) => {
    if (stage.ariaBusy !== "false") return;
    window.lap = performance.now() - timeStamp;
    observer.disconnect();
  }).observe(stage, { attributeFilter: ["aria-busy"] }), { once: true });
}"""


def draw(page: Page, points: list[tuple[int, int]], duration: int, button: str = "left") -> float:
    """Draw a stroke given in pixels of the demo's photo, and return the milliseconds until its preview."""
    box = page.locator("#canvas").bounding_box()
    shown = np.array(page.evaluate("[canvas.width, canvas.height]"))
    size = np.array([box["width"], box["height"]])
    places = (box["x"], box["y"]) + size / 2 + (np.array(points) / PHOTO_SIZE - 0.5) * shown * min(size / shown)
    page.evaluate(STOPWATCH)
    page.mouse.move(*places[0].tolist())
    page.mouse.down(button=button)
    for place in places[1:]:
        page.wait_for_timeout(duration / len(places[1:]))
        page.mouse.move(*place.tolist(), steps=4)
    page.mouse.up(button=button)
    return page.wait_for_function("() => window.lap", polling=50).json_value()


def sketch(page: Page, value: int, duration: int) -> list[float]:
    """Draw the demo's strokes for one class, then those off it."""
    page.fill("#name", demo.LABELS[value])
    laps = [draw(page, points, duration) for marked, points in demo.STROKES if marked == value]
    return [*laps, *(draw(page, points, duration, "right") for marked, points in demo.STROKES if not marked)]


def measure(
    page: Page, client: Client, size: tuple[int, int], rate: int, duration: int, screenshot: str | None
) -> None:
    frame = image_message(cv2.resize(demo.lesson()[0], size))
    camera = client.node.create_publisher(type(frame), client.wait_until_active().image_topics[0], 1)

    def publish() -> None:
        frame.header = client.header()
        camera.publish(frame)

    timer = client.node.create_timer(1 / rate, publish)
    page.wait_for_timeout(3000)
    first, later = [], []
    for value in (3, 2, 1):
        expect(page.locator("#freeze")).to_be_enabled()
        laps = sketch(page, value, duration)
        first, later = [*first, laps[0]], [*later, *laps[1:]]
        if value == 1 and screenshot:
            page.mouse.move(0, 0)
            expect(page.locator("#toast")).to_be_hidden()
            page.screenshot(path=screenshot)
        page.click("#teach")
        expect(page.locator("#mode")).to_have_text("Live")
    timer.cancel()
    client.call("reset")
    print(
        f"{size[0]}×{size[1]} at {rate} Hz: first stroke {statistics.median(first):.0f} ms, "
        f"later strokes {statistics.median(later):.0f} ms (worst {max(later):.0f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", help="write one of the page")
    parser.add_argument("--stroke", type=int, default=0, metavar="MS", help="how long a stroke takes to draw")
    parser.add_argument("--camera", nargs=3, type=int, action="append", metavar=("WIDTH", "HEIGHT", "HZ"))
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    expect.set_options(timeout=60_000)
    with private_segmenter(log=subprocess.DEVNULL) as client, sync_playwright() as playwright:
        options = ros_arguments({"segmenter": client.segmenter, "port": 0}, {})
        server = subprocess.Popen([sys.executable, "-m", "amwi_ros.nodes.teach_ui", *options], stdout=subprocess.PIPE)
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 740})
            page.goto(server.stdout.readline().split()[-1].decode())
            for width, height, rate in arguments.camera or [(*PHOTO_SIZE, 30)]:
                measure(page, client, (width, height), rate, arguments.stroke, arguments.screenshot)
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
