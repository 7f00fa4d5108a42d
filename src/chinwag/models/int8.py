"""Integer matrix products for OpenVINO graphs.

OpenVINO's own weight compression multiplies in floating point on processors without VNNI. Here both
sides are integers, which is about three times as fast on AVX2:

- Each token gets its own scale, so nothing needs calibrating.
- A Hadamard rotation of both sides spreads the few huge activations that would swamp that scale.
- Activations use 7 bits, because AVX2 adds pairs of products in 16 bits and 8 would overflow.
- The product is a 1x1 convolution, whose kernel packs the weights once rather than at each call.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openvino import opset14 as op

Node = Any
Weights = NDArray[np.float32]

_ROTATION_BLOCK = 64
_PEAK = np.float32(64)


def int8_constant(weights: Weights) -> Node:
    """The weights as 8-bit integers with a scale for each row."""
    peak = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scale = np.maximum(peak, np.float32(1e-12)) / np.float32(127)
    integers = op.constant(np.rint(weights / scale).astype(np.int8))
    return op.multiply(op.convert(integers, "f32"), op.constant(scale))


def int8_linear(x: Node, weights: Weights) -> Node:
    """`x @ weights.T`."""
    outputs, inputs = weights.shape
    block = math.gcd(inputs, _ROTATION_BLOCK)
    rotation = _hadamard(block)
    rotated = op.matmul(op.reshape(x, [-1, block], False), rotation, False, False)
    rows = op.reshape(rotated, [1, 1, -1, inputs], False)
    peak = op.maximum(op.reduce_max(op.abs(rows), [-1], True), np.float32(1e-12))
    scaled = op.transpose(op.multiply(rows, op.divide(_PEAK, peak)), [0, 3, 1, 2])
    grid = (-_PEAK, 255 - _PEAK)
    integers = op.fake_quantize(scaled, *grid, *grid, 256)
    kernel = int8_constant((weights.reshape(-1, block) @ rotation).reshape(outputs, inputs, 1, 1))
    product = op.convolution(integers, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    leading = op.gather(op.shape_of(x), list(range(len(op.convert(x, "f32").get_output_partial_shape(0)) - 1)), 0)

    def by_token(values: Node, width: int) -> Node:
        return op.reshape(values, op.concat([leading, np.array([width])], 0), False)

    # Scaled in four dimensions, the product may keep the convolution's layout, where that is 30 times slower.
    unscaled = by_token(op.transpose(product, [0, 2, 3, 1]), outputs)
    return op.multiply(unscaled, by_token(op.multiply(peak, 1 / _PEAK), 1))


def _hadamard(size: int) -> Weights:
    index = np.arange(size)
    signs = (-1.0) ** np.bitwise_count(index[:, None] & index)
    return np.asarray(signs / math.sqrt(size), np.float32)


def quantise_linear_layers(graph: Any) -> None:
    """Swap each large product with constant weights for `int8_linear`. Small output heads stay exact."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "MatMul" or node.get_transpose_a():
            continue
        source = node.input_value(1).get_node()
        if source.get_type_name() == "Constant" and len(source.shape) == 2 and min(source.shape) >= _ROTATION_BLOCK:
            weights = source.data if node.get_transpose_b() else source.data.T
            node.output(0).replace(int8_linear(node.input_value(0), weights.astype(np.float32)).output(0))
    graph.validate_nodes_and_infer_types()
