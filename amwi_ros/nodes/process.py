"""A segmenter node in a process of its own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

IN_RAM = ":memory:"


def ros_arguments(parameters: Mapping[str, Any], remaps: Mapping[str, str]) -> list[str]:
    """Return the command line that sets the parameters which are not None, and the remappings."""
    arguments = ["--ros-args"]
    for name, value in parameters.items():
        if value is not None:
            # JSON is YAML, and its quotes keep a path such as `1.0` or `a: b` a string.
            arguments += ["-p", f"{name}:={json.dumps(value, default=os.fspath, ensure_ascii=False)}"]
    for name, target in remaps.items():
        arguments += ["-r", f"{name}:={target}"]
    return arguments


@contextlib.contextmanager
def segmenter_process(
    namespace: str = "/",
    *,
    remaps: Mapping[str, str] | None = None,
    environment: Mapping[str, str] | None = None,
    log: IO | None = None,
    command: Sequence[str] = (sys.executable, "-m", "amwi_ros.nodes.segmenter"),
    **parameters: Any,
) -> Iterator[subprocess.Popen]:
    """Run the node as NAMESPACE/amwi, reading NAMESPACE/image, and stop it afterwards.

    Its memory is empty and in RAM unless `memory` is given, so it never touches what a robot has learnt.
    `environment` adds to this process's own. Its output goes to `log`, or else to this process's.
    """
    arguments = ros_arguments({"memory": IN_RAM, **parameters}, {"__ns": namespace, **(remaps or {})})
    process = subprocess.Popen(
        [*command, *arguments], env={**os.environ, **(environment or {})}, stdout=log, stderr=log
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
