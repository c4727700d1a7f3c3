"""demo.launch.py, under ROS's own launch tools."""

import time
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest", reason="ROS's launch packages are not installed")

from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402


@launch_pytest.fixture
def demo(tmp_path):
    path = Path(__file__).parents[2] / "launch/demo.launch.py"
    arguments = {"out": str(tmp_path / "demo.png"), "preset": "fast"}
    included = IncludeLaunchDescription(str(path), launch_arguments=arguments.items())
    return LaunchDescription([included, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=demo)
def test_the_launch_file_writes_the_picture(launch_context, tmp_path):
    deadline = time.monotonic() + 600
    while not (tmp_path / "demo.png").exists() and not launch_context.is_shutdown and time.monotonic() < deadline:
        time.sleep(0.2)
    assert (tmp_path / "demo.png").exists()
