"""Edits the graph: new weights and biases, the channels' factors, and QuantizeLinear with DequantizeLinear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from itertools import count

import numpy as np

from mo.calibrate.moments import Moments
from mo.graph import Array, Node, Quantization, Tensor, dtypes
from mo.rewrite import Builder
from mo.rewrite.lineage import names_of

from ..building.matching import constant_last
from .layers import Layer
from .placement import Placement, Site
from .ranges import Range
from .scaling import Scaling
from .weights import LARGEST_BIAS, RoundedLayer, rescaled, rounded_layer

_FEWEST_FOR_FP16 = 4096  # weights of a float layer
_FP16_ERROR = 1e-3  # of a channel's largest weight


class Writing:
    """`in_fp16` are the float layers whose weights may be stored as FP16."""

    def __init__(self, placement: Placement, scaling: Scaling, in_fp16: Collection[Node]) -> None:
        self.placement, self.scaling, self.in_fp16 = placement, scaling, in_fp16
        self.rules, self.measured = placement.rules, scaling.measured
        self.numbers = count()
        self.inputs: dict[Node, Array] = {}  # the factors that each layer's weights absorb
        self.outputs: dict[Node, Array] = {}
        self.parameters = {x: self._parameters(site) for x, site in placement.sites.items()}
        self._shared: dict[object, RoundedLayer] = {}
        self._scalars = defaultdict[object, dict[object, Tensor]](dict)

    def _parameters(self, site: Site) -> Quantization:
        if site.tensor.data is not None:
            values = site.tensor.array()
            whole = Range(float(values.min(initial=0)), float(values.max(initial=0)), 0)
            return whole.quantization(self.rules.data_type)
        leader = self.scaling.leader(site.tensor)
        writer = self.placement.sites[leader].writer
        if writer and writer.node.op in self.rules.fixed_results:
            return self.rules.fixed_results[writer.node.op].as_type(self.rules.data_type)
        return self.scaling.ranges[leader].quantization(self.rules.data_type)

    def write(self) -> None:
        # All is looked up before the first edit, which changes readers and names.
        moments = {node: self.measured.moments(layer) for node, layer in self.measured.layers.items()}
        sites, factors = self.placement.sites, self.scaling.factors
        absorbers = {x: self.scaling.absorber(sites[x]) for x in factors if not sites[x].writer}
        float_uses = {x: site.float_uses for x, site in sites.items()}
        for x, site in sites.items():
            self._round(site, float_uses[x], absorbers.get(x))
        for done, (node, layer) in enumerate(self.measured.layers.items()):
            self.measured.branch.on_progress("rounding weights", done, len(moments))
            if node in self.placement.kernels:
                self._quantize_layer(layer, moments[node])
            elif node in self.inputs or node in self.outputs or self._gets_fp16(layer):
                self._store_floats(layer)

    def _round(self, site: Site, float_uses: list[tuple[Node, int]], absorber: Node | None) -> None:
        x, graph, factors = site.tensor, site.graph, self.scaling.factors.get(site.tensor)
        new, real = Builder(graph), x
        if factors is not None:
            spread = factors.reshape(-1, *[1] * (x.rank - 1 - self.measured.axes[x]))
            self.inputs |= {kernel.node: factors for kernel, _ in site.readers if kernel.layer}
            if maker := site.writer.node if site.writer else absorber:
                self._absorb(maker, x, spread)
            else:
                real = new.Mul(x, self._constant(spread, "f"))
        rounded = self._dequantized(new, real, self.parameters[x])
        for kernel, port in site.readers:
            graph.set_input(kernel.node, port, rounded)
        restored = None
        for node, port in float_uses if site.writer else ():
            if factors is not None and self.scaling.takes_inverse(node, x):
                self.inputs[node] = factors
            elif factors is not None:
                restored = restored or new.Mul(rounded, self._constant(1 / spread, "f"))
                graph.set_input(node, port, restored)
                continue
            graph.set_input(node, port, rounded)

    def _absorb(self, maker: Node, x: Tensor, factors: Array) -> None:
        """Makes a node scale its result. The tensors from there to `x` lose their names, since their values change."""
        if maker in self.measured.layers:
            self.outputs[maker] = factors.ravel()
        elif maker not in self.placement.kernels:
            for port, constant in enumerate(maker.inputs):
                if constant.data is not None:
                    maker.graph.set_input(maker, port, _like(constant, constant.array() * factors))
        while x.producer and x.producer is not maker:
            x.name, x = "", constant_last(x.producer)[0] if x.producer.op == "Add" else x.producer.input(0)
        x.name = ""

    def _dequantized(self, new: Builder, real: Tensor, parameters: Quantization) -> Tensor:
        scalars = self._scalars[new.graph]
        scale, zero = parameters.scale.reshape(()), parameters.zero_point.astype(parameters.dtype).reshape(())
        pair = [
            scalars.setdefault((name, x.item()), self._constant(x, name)) for name, x in (("s", scale), ("z", zero))
        ]
        codes = self._named(new.QuantizeLinear(real, *pair), "q")
        return self._named(
            new.DequantizeLinear(new.constant(codes.array()) if real.data is not None else codes, *pair), "r"
        )

    def _quantize_layer(self, layer: Layer, moments: Moments | None) -> None:
        node, new, inputs = layer.node, Builder(layer.node.graph), self.inputs.get(layer.node)
        matrix, bias = rescaled(layer, inputs, self.outputs.get(node))
        data_scale, has_bias = self.parameters[layer.data].scale, layer.bias is not None or node.op != "MatMul"
        key = (id(layer.weights.data), layer.shape, layer.output_axis) if layer.is_shared else node
        found = self._shared.get(key)
        if found is None or np.abs(bias / (data_scale * found.scale)).max() > LARGEST_BIAS:
            own = None if layer.is_shared else moments  # codes that suit one layer's data would harm the others
            found = self._shared[key] = rounded_layer(layer, matrix, bias / data_scale, own, inputs, has_bias)
        codes, scale = _like(layer.weights, found.codes), self._constant(found.scale, "s")
        node.graph.set_input(node, 1, self._named(new.DequantizeLinear(codes, scale, axis=layer.output_axis), "w"))
        if has_bias:
            _set_bias(layer, self._bias(new, layer, bias + found.shift, data_scale * found.scale))

    def _bias(self, new: Builder, layer: Layer, values: Array, scale: Array) -> Tensor:
        if not self.rules.integer_bias:
            return _like(layer.bias, values)
        codes = _like(layer.bias, np.rint(values / scale.astype(np.float64)).astype(np.int32))
        return self._named(new.DequantizeLinear(codes, self._constant(scale, "s"), axis=0), "b")

    def _gets_fp16(self, layer: Layer) -> bool:
        return layer.node in self.in_fp16 and layer.size >= _FEWEST_FOR_FP16 and not layer.is_shared

    def _store_floats(self, layer: Layer) -> None:
        node = layer.node
        matrix, bias = rescaled(layer, self.inputs.get(node), self.outputs.get(node))
        with np.errstate(over="ignore"):
            narrow = matrix.astype(np.float16)
        peaks = np.abs(matrix).max((2, 3))
        fits = (np.abs(narrow - matrix).max((2, 3)) <= _FP16_ERROR * peaks + 1e-7 * peaks.max()).all()
        if self._gets_fp16(layer) and fits:
            weights = Builder(node.graph).Cast(
                _like(layer.weights, layer.stored(narrow)), to=dtypes.to_onnx(dtypes.FLOAT32)
            )
            weights.must_stay = True
        else:
            weights = _like(layer.weights, layer.stored(matrix))
        node.graph.set_input(node, 1, weights)
        if layer.bias is not None:
            _set_bias(layer, _like(layer.bias, bias))

    def _constant(self, value: Array, letter: str) -> Tensor:
        return self._named(Tensor.constant(value), letter)

    def _named(self, tensor: Tensor, letter: str) -> Tensor:
        """Gives a short name. In a small model, long ones would take more room than the weights."""
        tensor.name = f"{letter}{next(self.numbers)}"
        return tensor


def _like(original: Tensor | None, value: Array) -> Tensor:
    """Returns a constant that goes by the names of the one that it replaces."""
    names = names_of(original) if original else ()
    tensor = Tensor.constant(value, names[0] if names else "")
    tensor.made_of = names
    return tensor


def _set_bias(layer: Layer, bias: Tensor) -> None:
    adding = layer.result.producer
    assert adding is not None
    port = 2 if adding is layer.node else 1 - adding.inputs.index(layer.node.output)
    adding.graph.set_input(adding, port, bias)
