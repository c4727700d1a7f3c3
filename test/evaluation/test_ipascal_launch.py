"""ipascal.launch.py, under ROS's own launch tools."""

import json
from pathlib import Path

import pytest

pytest.importorskip("launch_pytest", reason="ROS's launch packages are not installed")

from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription


def launch(**arguments):
    """Run the file to its end, as `ros2 launch` does, and return the exit status."""
    path = Path(__file__).parents[2] / "launch/ipascal.launch.py"
    included = IncludeLaunchDescription(str(path), launch_arguments=[(k, str(v)) for k, v in arguments.items()])
    service = LaunchService()
    service.include_launch_description(LaunchDescription([included]))
    return service.run()


def test_it_goes_from_a_voc_folder_to_a_report(tiny_voc, tmp_path):
    assert launch(data=tiny_voc, out=tmp_path / "a report", preset="fast", order=3, tasks=1, base_shots=1) == 0
    assert list(json.loads((tmp_path / "a report/report.json").read_text())["orders"]) == ["3"]


def test_it_fails_when_the_replay_does(tmp_path):
    assert launch(bag=tmp_path / "absent", out=tmp_path) == 1
    assert launch(out=tmp_path) == 1
