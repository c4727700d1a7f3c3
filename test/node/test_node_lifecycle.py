"""Starting, stopping, transitions and parameters, on the real node."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from amwi_ros.msg import Support, SupportResult
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from node_tools import (
    CUP,
    PATIENCE,
    PHOTO,
    diagnosis,
    listening,
    new_namespace,
    publishing,
    real_node,
    request,
    set_parameter,
    stays_quiet,
    streaming,
    wait_for_more,
)
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import Image

from amwi_ros.nodes.messages import support_message
from amwi_ros.nodes.process import segmenter_process
from amwi_ros.nodes.segmenter.parameters import SETTINGS

DEFAULTS = Path(__file__).parents[2] / "config" / "amwi.yaml"


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifecycle")
    with real_node(folder, active=False, autostart=False, memory=None) as client:
        yield client
    assert "Traceback" not in client.log()


@pytest.fixture
def client(managed):
    """A node that waits for a manager, unconfigured."""
    change(managed, "deactivate")
    change(managed, "cleanup")
    assert state(managed) == "unconfigured"
    return managed


def change(client, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
    return request(client, ChangeState, "change_state", transition=transition).success


def state(client):
    return request(client, GetState, "get_state").current_state.label


def test_illegal_and_repeated_transitions_fail_and_the_node_lives(client):
    steps = [
        ("activate", False, "unconfigured"),
        ("configure", True, "inactive"),
        ("configure", False, "inactive"),
        ("activate", True, "active"),
        ("activate", False, "active"),
        ("cleanup", False, "active"),
        ("deactivate", True, "inactive"),
        ("deactivate", False, "inactive"),
    ]
    assert [(name, change(client, name), state(client)) for name, *_ in steps] == steps
    with pytest.raises(ValueError, match="not active"):
        client.teach(PHOTO, CUP, {1: "cup"})
    with pytest.raises(ValueError, match="not active"):
        client.segment(PHOTO)


def test_deactivation_and_cleanup_under_load_answer_every_support_and_keep_the_accepted(client):
    assert change(client, "configure") and change(client, "activate")
    with (
        publishing(client, Image, "image") as camera,
        publishing(client, Support, "amwi/support") as supports,
        listening(client, SupportResult, "support_result") as results,
        listening(client, Image, "mask") as masks,
        streaming(client, camera, 30),
    ):
        for number in range(60):
            supports.publish(support_message(PHOTO[number:], CUP[number:], {1: "cup"}, str(number)))
        client.wait_until(lambda: results and masks, "work to start")
        assert change(client, "deactivate") and change(client, "cleanup")
        client.wait_until(lambda: len(results) == 60, "every result")
        assert stays_quiet(masks)
        assert change(client, "configure") and change(client, "activate")
        assert any(wait_for_more(client, masks).data)
    assert {result.message for result in results if not result.accepted} == {"the node is not active"}
    stored = {lesson.id for lesson in client.call("list_lessons").lessons}
    assert stored == {result.id for result in results if result.accepted}


def test_a_failed_configuration_shows_in_diagnostics_and_can_be_mended(client):
    assert set_parameter(client, "device", "cuda:99").successful
    assert not change(client, "configure")
    status, values = diagnosis(client, lambda status: status.level == status.ERROR)
    assert "cuda:99" in status.message and values["state"] == "unconfigured"
    assert set_parameter(client, "device", "cpu").successful and change(client, "configure")
    assert "only while the node is unconfigured" in set_parameter(client, "device", "auto").reason


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", 1.5),
        ("alpha", -1),
        ("alpha", float("nan")),
        ("alpha", True),
        ("alpha", None),
        ("max_rate", "auto"),
        ("threads", 1.5),
        ("preset", "../other"),
        ("device", "tpu"),
        ("memory", "elsewhere.sqlite"),
        ("memory", None),
        ("weights", "weights.safetensors"),
    ],
)
def test_bad_values_and_any_path_are_refused_over_the_network(client, name, value):
    result = set_parameter(client, name, value)
    assert not result.successful and name in result.reason


def test_every_parameter_is_described_and_stands_in_the_config_file_at_its_default(client):
    in_file = yaml.safe_load(DEFAULTS.read_text())["/**"]["ros__parameters"]
    assert in_file == {name: setting.default for name, setting in SETTINGS.items()}
    descriptors = request(client, DescribeParameters, "describe_parameters", names=list(in_file)).descriptors
    assert [descriptor.name for descriptor in descriptors if descriptor.description] == list(in_file)


def failed_start(**parameters):
    with segmenter_process(new_namespace(), log=subprocess.PIPE, **parameters) as process:
        output = b"".join(process.communicate(timeout=PATIENCE)).decode()
    assert process.returncode == 1 and "Traceback" not in output
    return output


@pytest.mark.parametrize(
    ("name", "value"), [("alpha", 2.0), ("preset", "best"), ("memory", 5), ("cameras", ["a", "a"])]
)
def test_a_bad_parameter_ends_the_start_with_its_name(name, value):
    assert f"the parameter {name}" in failed_start(**{name: value})


def test_a_foreign_memory_file_ends_the_start_and_is_left_alone(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("not a memory")
    assert str(file) in failed_start(memory=file)
    assert file.read_text() == "not a memory"


@pytest.mark.parametrize("moment", ["while loading", "under load"])
def test_ctrl_c_again_and_again_exits_0_without_a_traceback(tmp_path, moment):
    with real_node(tmp_path, active=False) as client:
        if moment == "while loading":
            client.wait_until(lambda: "memory:" in client.log(), "it to load")
        else:
            with publishing(client, Support, "amwi/support") as supports:
                assert client.teach(PHOTO, CUP, {1: "cup"}).accepted  # sent while it loads, so it waits
                for number in range(30):
                    supports.publish(support_message(PHOTO[number:], CUP[number:], {1: "cup"}))
        while client.process.poll() is None:
            client.process.send_signal(signal.SIGINT)
            time.sleep(0.02)
    assert client.process.returncode == 0 and "Traceback" not in client.log()
