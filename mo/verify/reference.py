"""What the written model has to compute. It comes from the source file, ONNX Runtime and numpy, not from our passes."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ValueInfoProto, helper

from ..front.functions import with_nested
from ..front.places import requested_inputs
from ..front.preprocessing import plan_preprocessing
from ..graph import Array, Graph, Tensor, dtypes
from ..layouts import layouts_of
from ..ops import inverse
from .runners import Feed, run_onnx


class Reference:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.layouts = layouts_of(graph)
        self.plans = plan_preprocessing(graph)
        named = [graph.source_tensors[name] for name in requested_inputs(graph) if name in graph.source_tensors]
        frozen = [tensor for tensor in named if tensor.is_constant]
        self.frozen = {tensor.name: tensor.array() for tensor in frozen}
        path = graph.context.source.path
        model = onnx.load(path, "protobuf", load_external_data=False)
        _cut(model.graph, [*graph.inputs, *frozen], graph.output_names)
        self._run = run_onnx(model.SerializeToString(), path.parent)

    def run(self, feed: Feed) -> list[Any]:
        """From the written model's inputs to its outputs."""
        inputs = {tensor.name: self._as_read(tensor, feed[tensor.name]) for tensor in self.graph.inputs}
        names = self.graph.output_names
        results = dict(zip(dict.fromkeys(names), self._run(inputs | self.frozen)))
        return [self._in_target_layout(name, results[name]) for name in names]

    def as_written(self, tensor: Tensor, array: Array) -> Array:
        """What to give the written model, for the source to receive about `array`."""
        if (plan := self.plans.get(tensor)) is not None:
            scale, mean = (self._per_channel(tensor, values) for values in (plan.scale or (1,), plan.mean or (0,)))
            array = (array * scale + mean).astype(array.dtype)
            array = np.flip(array, plan.channel_axis) if plan.reverses else array
        return np.array(self._in_target_layout(tensor.name, array), order="C")

    def _as_read(self, tensor: Tensor, array: Array) -> Array:
        if tensor.name in self.layouts:
            array = array.transpose(inverse(self.layouts[tensor.name].permutation(array.ndim)))
        if (plan := self.plans.get(tensor)) is not None:
            scale, mean = (self._per_channel(tensor, values) for values in (plan.scale or (1,), plan.mean or (0,)))
            array = np.flip(array, plan.channel_axis) if plan.reverses else array
            array = ((array - mean) / scale).astype(array.dtype)
        return np.array(array, order="C")

    def _per_channel(self, tensor: Tensor, values: tuple[float, ...]) -> Array:
        axis = self.plans[tensor].channel_axis
        return np.reshape(values, () if axis is None else (-1, *[1] * (tensor.rank - axis - 1)))

    def _in_target_layout(self, name: str, value: Any) -> Any:
        return value.transpose(self.layouts[name].permutation(value.ndim)) if name in self.layouts else value


def _cut(proto: GraphProto, inputs: list[Tensor], outputs: list[str]) -> None:
    """Leaves what lies between these ends, and none of the declared sizes, which the flags may have changed."""
    given = {tensor.name for tensor in inputs}
    makers = {name: index for index, node in enumerate(proto.node) for name in node.output if name not in given}
    needed, pending = set(), list(outputs)
    while pending:
        name = pending.pop()
        if name and name in makers and makers[name] not in needed:
            needed.add(makers[name])
            for node in with_nested([proto.node[makers[name]]]):
                pending += [*node.input, *(value.name for body in node.attribute for value in body.g.output)]
    kept = [proto.node[index] for index in sorted(needed)]
    for node in kept:
        node.output[:] = [f"{name} (cut off)" if name in given else name for name in node.output]
    weights = [weight for weight in proto.initializer if weight.name not in given]
    ends = [helper.make_tensor_value_info(x.name, dtypes.to_onnx(x.dtype), None) for x in inputs]
    results = [ValueInfoProto(name=name) for name in dict.fromkeys(outputs)]
    proto.CopyFrom(helper.make_graph(kept, "source", ends, results, weights, None, None, proto.sparse_initializer))
