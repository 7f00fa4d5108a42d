"""A Llama-style decoder as the stateful OpenVINO graph that GenAI turns into paged attention."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import openvino as ov
from openvino import opset14 as op
from openvino.op.util import Variable, VariableInfo

from chinwag.models.int8 import Node, Weights, int8_constant, int8_linear

Lookup = Callable[[str], Weights | None]
"""A tensor by its name in transformers, or None if the model has none."""


class DecoderGraph:
    def __init__(self, config: Any, lookup: Lookup) -> None:
        self._config = config
        self._lookup = lookup
        self._head_size = getattr(config, "head_dim", 0) or config.hidden_size // config.num_attention_heads
        self._ids = _input("input_ids", [-1, -1], np.int64)
        self._mask = _input("attention_mask", [-1, -1], np.int64)
        self._positions = _input("position_ids", [-1, -1], np.int64)
        self._beams = _input("beam_idx", [-1], np.int32)
        self._state_writes: list[Node] = []
        frequencies = np.tile(_rotary_frequencies(config.rope_parameters, self._head_size), 2)
        positions = op.unsqueeze(op.convert(self._positions, "f32"), [1, 3])
        angles = op.multiply(positions, frequencies[None, None, None])
        self._cos, self._sin = op.cos(angles), op.sin(angles)

    def build(self, layers: Iterable[int]) -> Any:
        """`layers` counts from 0, and may be a progress bar."""
        x = op.gather(int8_constant(self._weight("model.embed_tokens")), self._ids, 0)
        for index in layers:
            x = op.add(x, self._attention(x, index))
            x = op.add(x, self._feed_forward(x, f"model.layers.{index}"))
        head = "model.embed_tokens" if self._config.tie_word_embeddings else "lm_head"
        logits = self._project(x, [head], norm="model.norm")
        logits.output(0).set_names({"logits"})
        inputs = [self._ids, self._mask, self._positions, self._beams]
        return ov.Model([op.result(logits)], self._state_writes, inputs)

    def _weight(self, module: str) -> Weights:
        weights = self._lookup(f"{module}.weight")
        if weights is None:
            raise KeyError(f"{module}.weight")
        return weights

    def _normalise(self, x: Node, gain: Weights) -> Node:
        mean_square = op.reduce_mean(op.power(x, np.float32(2)), [-1], True)
        root = op.sqrt(op.add(mean_square, np.float32(self._config.rms_norm_eps)))
        return op.multiply(op.multiply(x, op.power(root, np.float32(-1))), gain)

    def _project(self, x: Node, modules: list[str], norm: str | None = None) -> Node:
        """Several linear layers on one input, as one product."""
        weights = np.concatenate([self._weight(module) for module in modules])
        if norm:
            # The norm's gain has outliers. Sharing it evenly between both sides rounds best.
            gain = self._weight(norm)
            share = np.sqrt(np.maximum(np.abs(gain), np.float32(1e-4)))
            x, weights = self._normalise(x, np.divide(gain, share)), weights * share
        y = int8_linear(x, weights)
        biases = [bias for module in modules if (bias := self._lookup(f"{module}.bias")) is not None]
        return op.add(y, np.concatenate(biases)[None, None]) if biases else y

    def _feed_forward(self, x: Node, layer: str) -> Node:
        modules = [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"]
        gate, up = op.split(self._project(x, modules, f"{layer}.post_attention_layernorm"), 2, 2).outputs()
        return self._project(op.multiply(op.swish(gate), up), [f"{layer}.mlp.down_proj"])

    def _attention(self, x: Node, index: int) -> Node:
        layer = f"model.layers.{index}"
        attention = f"{layer}.self_attn"
        heads = [self._config.num_attention_heads] + [self._config.num_key_value_heads] * 2
        joined = self._project(x, [f"{attention}.{part}_proj" for part in "qkv"], f"{layer}.input_layernorm")
        parts = op.variadic_split(joined, 2, [count * self._head_size for count in heads]).outputs()
        query, key, value = (
            self._split_heads(part, count, self._lookup(f"{attention}.{name}_norm.weight"))
            for part, count, name in zip(parts, heads, "qkv", strict=True)
        )
        # GenAI replaces this node and the state around it with paged attention, which is causal.
        attended = op.scaled_dot_product_attention(
            self._rotate(query),
            self._with_past(self._rotate(key), f"past_key_values.{index}.key"),
            self._with_past(value, f"past_key_values.{index}.value"),
            op.convert(op.unsqueeze(self._mask, [1, 2]), "boolean"),
        )
        merged = op.reshape(op.transpose(attended, [0, 2, 1, 3]), [0, 0, heads[0] * self._head_size], True)
        return self._project(merged, [f"{attention}.o_proj"])

    def _split_heads(self, x: Node, count: int, gain: Weights | None) -> Node:
        x = op.reshape(x, [0, 0, count, self._head_size], True)
        return op.transpose(x if gain is None else self._normalise(x, gain), [0, 2, 1, 3])

    def _rotate(self, x: Node) -> Node:
        half = self._head_size // 2
        first, second = op.slice(x, [0], [half], [1], [3]), op.slice(x, [half], [2**62], [1], [3])
        turned = op.concat([op.multiply(second, np.float32(-1)), first], -1)
        return op.add(op.multiply(x, self._cos), op.multiply(turned, self._sin))

    def _with_past(self, x: Node, name: str) -> Node:
        heads, shared = self._config.num_attention_heads, self._config.num_key_value_heads
        info = VariableInfo()
        info.data_shape = ov.PartialShape([-1, shared, -1, self._head_size])
        info.data_type, info.variable_id = ov.Type.f32, name
        state = Variable(info)
        batch = op.gather(op.shape_of(self._ids), [0], 0)
        empty = op.broadcast(np.float32(0), op.concat([batch, np.array([shared, 0, self._head_size])], 0))
        x = op.concat([op.gather(op.read_value(empty, state), self._beams, 0), x], 2)
        self._state_writes.append(op.assign(x, state))
        if heads == shared:
            return x
        copies = op.broadcast(op.unsqueeze(x, 2), [1, 1, heads // shared, 1, 1], None, "BIDIRECTIONAL")
        return op.reshape(copies, [0, heads, -1, self._head_size], True)


def _input(name: str, shape: list[int], dtype: type) -> Node:
    parameter = op.parameter(shape, dtype, name=name)
    parameter.output(0).set_names({name})
    return parameter


def _rotary_frequencies(rope: dict[str, Any], head_size: int) -> Weights:
    frequencies = float(rope["rope_theta"]) ** -(np.arange(0, head_size, 2) / head_size)
    if rope["rope_type"] == "llama3":
        # Waves too slow to turn within the original context are stretched; the band between is blended.
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        frequencies *= kept + (1 - kept) / rope["factor"]
    return frequencies.astype(np.float32)
