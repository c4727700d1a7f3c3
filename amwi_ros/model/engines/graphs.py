"""The cache of exported graphs. One graph serves every shape and every preset of its network."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import openvino

from amwi_ros.folders import cache_folder

RECIPE = 1  # raise it when the encoder or its export changes
GRAPH_FILE = "graph.xml"
logger = logging.getLogger(__name__)


def graph_name(network: str, int8: bool) -> str:
    version = openvino.get_version().partition("-")[0]
    return f"{network}-{'int8' if int8 else 'float'}-recipe{RECIPE}-openvino{version}"


def load_graph(core: openvino.Core, network: str, int8: bool) -> openvino.Model:
    folder = cache_folder() / "engines" / graph_name(network, int8)
    if not folder.is_dir():
        _export(network, int8, folder)
    return core.read_model(folder / GRAPH_FILE)


def _export(network: str, int8: bool, folder: Path) -> None:
    logger.info("Preparing the engine for %s, once; this takes about half a minute", network)
    # In a process of its own, so that the exporters' memory is given back.
    command = [sys.executable, "-m", "amwi_ros.model.engines.export", network, "int8" if int8 else "float", str(folder)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise OSError(f"could not prepare the engine in {folder}: {result.stderr[-2000:]}")
