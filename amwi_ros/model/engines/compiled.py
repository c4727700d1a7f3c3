"""The encoder compiled by OpenVINO for this CPU, once for each shape."""

import threading

import numpy as np
import openvino
import torch

from amwi_ros.model.engines.graphs import graph_name, load_graph
from amwi_ros.model.grid import resize


class CompiledEngine:
    def __init__(self, network: str, int8: bool, threads: int) -> None:
        self.key = graph_name(network, int8)
        self.device = torch.device("cpu")
        self._core = openvino.Core()
        self._graph = load_graph(self._core, network, int8)
        self._settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._requests: dict[tuple[int, ...], openvino.InferRequest] = {}
        self._lock = threading.Lock()

    def __call__(self, image: np.ndarray, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = resize(image, height, width)
        with self._lock:
            if pixels.shape not in self._requests:
                self._graph.reshape(list(pixels.shape))
                compiled = self._core.compile_model(self._graph, "CPU", self._settings)
                self._requests[pixels.shape] = compiled.create_infer_request()
            cells = self._requests[pixels.shape].infer(pixels)[0]
        return torch.from_numpy(pixels), torch.from_numpy(cells)
