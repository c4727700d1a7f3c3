"""One node that a file's tests share, because each takes seconds to start."""

import contextlib
import importlib.util

import pytest

# Without ROS these files cannot be imported. test_messages.py skips, and gives the reason.
if importlib.util.find_spec("rclpy") is None:
    collect_ignore_glob = ["test_node_*.py"]


@pytest.fixture(scope="module")
def module_node(tmp_path_factory):
    """A node with its default memory, under a ROS_HOME of its own."""
    from node_tools import real_node

    home = tmp_path_factory.mktemp("ros_home")
    with real_node(home, memory=None) as client:
        client.home = home
        yield client
    assert "Traceback" not in client.log()


@pytest.fixture
def client(module_node):
    """That node, with nothing taught."""
    with contextlib.suppress(ValueError):  # it had nothing to forget
        module_node.call("reset")
    return module_node
