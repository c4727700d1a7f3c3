"""DINOv2 as an OpenVINO graph, laid out so that the CPU plugin fuses it.

A graph converted from PyTorch splits one wide product into queries, keys and values, and copies each of them twice.
Here each has its own product, which ends in its own rounding, and attention reads them where they lie.
"""

import functools

import numpy as np
import openvino
import torch
from openvino import Node
from openvino import opset13 as ops

from amwi_ros.runtime.folding import HEAD_WIDTH, Tensors, depth_of
from amwi_ros.runtime.grid import PATCH
from amwi_ros.runtime.tokens import LAYERS, PIXEL_DEVIATION, PIXEL_MEAN, positions_for

SIGNED = ("queries", "keys")  # the other activations become unsigned bytes


class Layout:
    """How one size of image becomes the graph's inputs."""

    def __init__(self, tensors: Tensors, height: int, width: int) -> None:
        self._tensors = tensors
        self.rows, self.columns = height // PATCH, width // PATCH
        self.positions = positions_for(torch.tensor(tensors["positions"]), self.rows, self.columns).numpy()
        prefix = tensors["prefix"].shape[1]  # the class token and the registers
        patches = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        self._sample = np.concatenate([np.arange(prefix), prefix + patches[::2, ::2].ravel()], dtype=np.int32)
        # Layouts with equal counts, such as portrait and landscape, share a graph: a compiled one takes 100 MB.
        self.counts = patches.size, len(self._sample)

    @functools.cached_property
    def places(self) -> np.ndarray:
        """Each patch's position, in the terms that drift is given in."""
        return self.positions[0] @ self._tensors["drift.axes"]

    def inputs(self, pixels: np.ndarray) -> list[np.ndarray]:
        return [self.patches(pixels), self.positions, self._sample]

    def patches(self, pixels: np.ndarray) -> np.ndarray:
        return pixels.reshape(self.rows, PATCH, self.columns, 3 * PATCH).swapaxes(1, 2).reshape(1, -1, 3 * PATCH**2)


class Graph:
    """The network for a layout's `counts`, in int8 if the tensors are quantised.

    With a `context`, it computes only some of a frame's patches, and leaves that many. They attend to each other and to
    a sample of those, which is given as the `states` of an earlier run, with how far each has drifted since.
    """

    def __init__(self, tensors: Tensors, patches: int, sampled: int, context: int = 0) -> None:
        self._tensors, self._int8 = tensors, "0.attention_input.range" in tensors
        self._convolved = tensors["0.query.weight"].ndim == 4
        _, prefix, width = tensors["prefix"].shape
        pixels = ops.parameter([1, patches, 3 * PATCH**2], np.uint8)
        positions = ops.parameter([1, patches, width], np.float32)
        state_type = np.uint8 if self._int8 else np.float32
        self._context = [ops.parameter([1, sampled, width], state_type) for _ in range(depth_of(tensors)) if context]
        self._left = context
        self._sample = ops.parameter([sampled], np.int32)
        self._drift = ops.parameter([1, sampled, tensors["drift.axes"].shape[1] if context else 0], np.float32)
        self._inputs = [pixels, positions, *([self._drift, *self._context] if context else [self._sample])]
        self.activations: dict[str, Node] = {}  # those that int8 rounds, each 1×tokens×channels
        self.states: list[Node] = []  # what each block makes its keys and values of, each 1×tokens×channels

        tokens = ops.concat([tensors["prefix"], ops.add(self._embed(pixels), positions)], 1)
        layers = []
        for block in range(depth_of(tensors)):
            normed = self._round(_layer_norm(tokens), block, "attention_input")
            self.states.append(ops.convert(normed, state_type))
            tokens = ops.add(tokens, self._attend(normed, block))
            tokens = ops.add(tokens, self._feed_forward(tokens, block))
            layers.append(tokens)
        last = ops.concat([self._final_norm(layer) for layer in layers[-LAYERS:]], 2)
        self.layers = ops.slice(last, [prefix], [prefix + patches], [1], [1])

    def model(self, outputs: list[Node]) -> openvino.Model:
        return openvino.Model(outputs, self._inputs)

    def _embed(self, pixels: Node) -> Node:
        mean, deviation = (np.tile(np.array(rgb, np.float32), PATCH**2) for rgb in (PIXEL_MEAN, PIXEL_DEVIATION))
        return self._linear(ops.divide(ops.subtract(ops.convert(pixels, np.float32), mean), deviation), "embed")

    def _attend(self, normed: Node, block: int) -> Node:
        queries = self._round(self._linear(normed, f"{block}.query"), block, "queries")
        bias = None
        if self._context:
            low, high = self._tensors.get(f"{block}.attention_input.range", (0, 255))
            drift = ops.matmul(self._drift, self._tensors["drift.states"][block] * (255 / (high - low)), False, False)
            context = ops.add(ops.convert(self._context[block], np.float32), drift)
            heard = ops.concat([normed, as_bytes(context) if self._int8 else context], 1)
            bias = _standing_for(self._left, normed.shape[1], heard)
        elif block == 0 and self._int8:  # it takes broad averages, which one patch in four gives all but exactly
            heard = ops.gather(normed, self._sample, 1)
            prefix = self._tensors["prefix"].shape[1]
            bias = _standing_for(normed.shape[1] - prefix, prefix, heard)
        else:
            heard = normed
        keys = self._round(self._linear(heard, f"{block}.key"), block, "keys")
        values = self._linear(heard, f"{block}.value")
        scores = ops.matmul(_heads(queries), _heads(keys), False, True)
        scores = self._rescale(scores, f"{block}.scores")
        scores = scores if bias is None else ops.add(scores, bias)
        # The attention weights stay in floating point: most are smaller than one step of a byte.
        mixed = ops.matmul(ops.softmax(scores, 3), _heads(values), False, False)
        mixed = ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, -1], True)
        return self._linear(self._round(mixed, block, "mixed"), f"{block}.project")

    def _feed_forward(self, tokens: Node, block: int) -> Node:
        normed = self._round(_layer_norm(tokens), block, "feed_forward_input")
        if self._convolved:  # as planes throughout, so that GELU and the rounding fuse with the convolution
            hidden = ops.gelu(self._convolve(as_planes(normed), f"{block}.expand"), "erf")
            return as_tokens(self._convolve(self._round(hidden, block, "hidden"), f"{block}.contract"))
        hidden = ops.gelu(self._linear(normed, f"{block}.expand"), "erf")
        return self._linear(self._round(hidden, block, "hidden"), f"{block}.contract")

    def _final_norm(self, tokens: Node) -> Node:
        return ops.add(ops.multiply(_layer_norm(tokens), self._tensors["norm.weight"]), self._tensors["norm.bias"])

    def _linear(self, tokens: Node, name: str) -> Node:
        if self._convolved and name != "embed":
            return as_tokens(self._convolve(as_planes(tokens), name))
        return ops.add(ops.matmul(tokens, self._weight(name), False, True), self._tensors[f"{name}.bias"][None, None])

    def _convolve(self, planes: Node, name: str) -> Node:
        product = convolve(planes, self._weight(name))
        return ops.add(product, self._tensors[f"{name}.bias"][None, :, None, None])

    def _weight(self, name: str) -> Node:
        weight = openvino.op.Constant(self._tensors[f"{name}.weight"], shared_memory=True)
        return self._rescale(ops.convert(weight, np.float32), name)

    def _rescale(self, levels: Node, name: str) -> Node:
        step = self._tensors.get(f"{name}.step")
        return levels if step is None else ops.multiply(levels, step)

    def _round(self, tokens: Node, block: int, activation: str) -> Node:
        """Map each channel's own range to the 256 levels of a byte. The next layer's weights undo the mapping."""
        name = f"{block}.{activation}"
        self.activations[name] = tokens
        if f"{name}.range" not in self._tensors:
            return tokens
        low, high = self._tensors[f"{name}.range"]
        if len(tokens.shape) == 4:
            low, high = low[None, :, None, None], high[None, :, None, None]
        first = -128 if activation in SIGNED else 0
        gain = 255 / (high - low)
        # Not FakeQuantize's own ranges: the plugin fuses those into a layer norm along the wrong axis.
        return as_bytes(ops.add(ops.multiply(tokens, gain), first - low * gain), first)


def as_bytes(levels: Node, first: int = 0) -> Node:
    ends = [np.array(end, np.float32) for end in (first, first + 255)]
    return ops.fake_quantize(levels, *ends, *ends, 256)


def convolve(planes: Node, weight: Node) -> Node:
    return ops.convolution(planes, weight, [1, 1], [0, 0], [0, 0], [1, 1])


def as_planes(tokens: Node) -> Node:
    """1×channels×tokens×1. The plugin keeps channels last in memory, so neither this nor its inverse copies."""
    return ops.transpose(ops.unsqueeze(tokens, 2), [0, 3, 1, 2])


def as_tokens(planes: Node) -> Node:
    return ops.squeeze(ops.transpose(planes, [0, 2, 3, 1]), 2)


def _standing_for(count: int, first: int, heard: Node) -> np.ndarray:
    """Return the bias on attention by which the tokens from `first` on weigh as `count` would."""
    bias = np.zeros((1, 1, 1, heard.shape[1]), np.float32)
    bias[..., first:] = np.log(count / (heard.shape[1] - first))
    return bias


def _layer_norm(tokens: Node) -> Node:
    return ops.mvn(tokens, [2], True, 1e-6, "inside_sqrt")


def _heads(tokens: Node) -> Node:
    return ops.transpose(ops.reshape(tokens, [0, 0, -1, HEAD_WIDTH], True), [0, 2, 1, 3])
