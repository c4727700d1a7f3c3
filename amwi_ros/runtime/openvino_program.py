"""OpenVINO's runtime, set up for a process that has other work too."""

import contextlib
import functools
import threading
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import openvino
import torch

from amwi_ros.runtime.folding import Tensors
from amwi_ros.runtime.graph import Graph, Layout
from amwi_ros.runtime.grid import PATCH
from amwi_ros.runtime.tokens import as_cells

VERSION = openvino.get_version().partition("-")[0]
_TYPES = {"bf16": torch.bfloat16, "f32": torch.float32}


@functools.cache
def core() -> openvino.Core:
    return openvino.Core()


def processor_name() -> str:
    return core().get_property("CPU", "FULL_DEVICE_NAME").strip()


def float_precision() -> str:
    """Return "bf16" where the processor computes in it, and else "f32", also on ARM, where OpenVINO would take f16."""
    return "bf16" if core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16 else "f32"


def compile_model(model: openvino.Model, precision: str, threads: int) -> openvino.CompiledModel:
    # Pinned threads would stay on cores that the robot's other work is using.
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    return core().compile_model(model, "CPU", settings)


class Tokens(NamedTuple):
    """A frame's patches, row by row, with all that is needed to compute some of them anew."""

    cells: torch.Tensor  # patches×d
    states: np.ndarray  # blocks×patches×width
    homes: np.ndarray  # the patch at which each was computed

    def take(self, patches: np.ndarray) -> "Tokens":
        cells = torch.from_numpy(self.cells.numpy().take(patches, 0))
        return Tokens(cells, self.states.take(patches, 1), self.homes[patches])


class Program:
    """The network, compiled for each size of image when it first meets it. Any thread may call it."""

    def __init__(self, tensors: Tensors, precision: str, threads: int) -> None:
        self._tensors, self._precision, self._threads = tensors, precision, threads
        self._layouts: dict[tuple[int, ...], Layout] = {}
        self._requests: dict[Hashable, openvino.InferRequest] = {}
        self._locks: dict[Hashable, threading.Lock] = {}  # one a graph, so that a stream never waits for a lesson

    def __call__(self, pixels: np.ndarray) -> torch.Tensor:
        """Turn H×W×3 uint8 RGB, of whole patches, into cells."""
        layout = self._layout(pixels)
        # In bf16, results of another type would keep the whole residual stream in f32. Elsewhere one graph does.
        with self._request(layout.counts, states=self._precision != "bf16") as request:
            return self._cells(_infer(request, layout.inputs(pixels))[0]).view(layout.rows, layout.columns, -1)

    def tokens(self, pixels: np.ndarray) -> Tokens:
        """Return the same cells, and the states that `refresh` needs."""
        layout = self._layout(pixels)
        with self._request(layout.counts) as request:
            layers, *states = _infer(request, layout.inputs(pixels))
            count = layout.rows * layout.columns
            return Tokens(self._cells(layers), np.stack([state[0, -count:] for state in states]), np.arange(count))

    def prepare_refresh(self, rows: int, columns: int, fresh: int, heard: int) -> None:
        """Compile `refresh` ahead for this grid, if it has been met."""
        if (rows * PATCH, columns * PATCH, 3) in self._layouts:
            with self._request((fresh, heard), context=rows * columns - fresh):
                pass

    def refresh(self, tokens: Tokens, pixels: np.ndarray, fresh: np.ndarray, heard: int) -> None:
        """Compute the `fresh` patches anew, in place. They attend to an even sample of the rest, as those stand."""
        layout, count, rest = self._layout(pixels), len(fresh), np.delete(np.arange(len(tokens.homes)), fresh)
        context = rest[np.arange(1, 2 * heard, 2) * len(rest) // (2 * heard)]
        inputs = [layout.patches(pixels).take(fresh, 1), layout.positions.take(fresh, 1)]
        inputs.append((layout.places[context] - layout.places[tokens.homes[context]])[None])
        with self._request((count, heard), context=len(rest)) as request:
            layers, *states = _infer(request, [*inputs, *tokens.states.take(context, 1)[:, None]])
            tokens.homes[fresh] = fresh
            tokens.cells.numpy()[fresh] = self._cells(layers).numpy()
            for kept, state in zip(tokens.states, states, strict=True):
                kept[fresh] = state[0, -count:]

    def _layout(self, pixels: np.ndarray) -> Layout:
        if pixels.shape not in self._layouts:
            self._layouts[pixels.shape] = Layout(self._tensors, pixels.shape[0], pixels.shape[1])
        return self._layouts[pixels.shape]

    def _cells(self, layers: np.ndarray) -> torch.Tensor:
        return as_cells(torch.from_numpy(layers).view(_TYPES[self._precision]))[0]  # NumPy has no bf16 to call it by

    @contextlib.contextmanager
    def _request(
        self, counts: tuple[int, int], states: bool = True, context: int = 0
    ) -> Iterator[openvino.InferRequest]:
        key = counts, states, context
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._requests:
                graph = Graph(self._tensors, *counts, context)
                layers = openvino.opset13.convert(graph.layers, self._precision)
                model = graph.model([layers, *(graph.states if states else ())])
                self._requests[key] = compile_model(model, self._precision, self._threads).create_infer_request()
            yield self._requests[key]


def _infer(request: openvino.InferRequest, inputs: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    return request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()
