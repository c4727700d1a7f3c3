"""The `segmenter` executable. `node.py` wires the parts together."""

from amwi_ros.nodes.executable import executable


@executable
def main() -> int:
    # Imported here, so that a Ctrl-C during the imports is handled too.
    from amwi_ros.nodes.segmenter.node import run

    return run()
