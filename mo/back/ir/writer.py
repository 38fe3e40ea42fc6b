"""Writes a graph of layers as .xml and .bin. It knows no operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from ...branch import Branch
from ...graph import Data, DType, Graph, Node, Tensor, dtypes
from ...host.threads import Background
from ...rewrite.lineage import names_of
from ...symbolic import MAX_SIZE, Dim, Shape, default_of
from ..files import Staging
from ..half import LARGE, DoesNotFit, is_per_channel
from . import DOMAIN
from .layers import PRECISE, VERSION, WIRING, Link, Wiring
from .metadata import net_info
from .names import LayerNames, tensor_names
from .spelling import attributes, escape, precision
from .weights import Span, WeightsFile

Port: TypeAlias = tuple[int, int]  # the ids of a layer and of one of its ports


def write_ir(branch: Branch, path: Path, staging: Staging) -> list[Path]:
    paths = [path, path.with_suffix(".bin")]
    with (
        TextIOWrapper(staging.open(paths[0]), "utf-8", newline="\n") as xml,
        staging.open(paths[1]) as binary,
        Background(backlog=4) as background,
    ):
        net = _Net(branch, xml, WeightsFile(binary, background))
        xml.write(f'<?xml version="1.0"?>\n<net name="{escape(branch.options.stem)}" version="11">\n')
        _GraphWriter(net, branch.graph, tensor_names(branch.graph, branch.interface.aliases)).write()
        xml.write(f"{net_info(branch.source.metadata(), branch.notes.warn)}</net>\n")
        net.finish()
    return paths


class _Net:
    """State shared by a graph and its bodies."""

    def __init__(self, branch: Branch, xml: TextIO, weights: WeightsFile) -> None:
        self.branch = branch
        self.xml = xml
        self.weights = weights
        self.layer_names = LayerNames(branch.graph)
        self.halved = self.narrowed = 0
        self.kept: list[dict[str, Any]] = []
        self.size = cache(default_of)
        self.dims = cache(self._dims)

    def _dims(self, shape: Shape) -> str:
        return "".join([f"<dim>{-1 if (size := self.size(dim)) is None else size}</dim>" for dim in shape])

    def store(self, tensor: Tensor, name: str) -> tuple[DType, Span]:
        """Puts a constant into the .bin: rounded to FP16 on request, and by default in 16 bits if that is exact."""
        data: Data = tensor.data  # type: ignore[assignment]
        rounds, reason = self.branch.options.compress_to_fp16, tensor.why_exact
        if data.dtype != dtypes.FLOAT32 or not data.size or tensor.must_stay:
            return data.dtype, self.weights.add(data)
        if rounds is None and not reason and data.size >= LARGE and not is_per_channel(data):
            dtype, span = self.weights.add_narrowest(data)
            self.narrowed += dtype != data.dtype
            return dtype, span
        name = (*names_of(tensor), name)[0]  # as --keep_precision takes it
        if rounds and not reason:
            try:
                span = self.weights.add_halved(data)
                self.halved += 1
                self.branch.notes.compressed.setdefault(name, "fp16")
                return dtypes.FLOAT16, span
            except DoesNotFit as misfit:
                reason = str(misfit)
        if rounds:
            self.kept.append({"name": name, "shape": list(data.shape), "reason": reason})
        return data.dtype, self.weights.add(data)

    def finish(self) -> None:
        self.weights.finish()
        if self.narrowed:
            self.branch.notes.summary.append(f"Weights that 16 bits hold exactly, and are stored so: {self.narrowed}.")
        if self.halved or self.kept:
            self.branch.notes.remarks["fp16"] = {"compressed": self.halved, "kept": self.kept}
            self.branch.notes.summary.append(
                f"Constants stored as FP16: {self.halved}. Kept in FP32: {len(self.kept)}."
            )


class _GraphWriter:
    def __init__(self, net: _Net, graph: Graph, names: Mapping[Tensor, Sequence[str]]) -> None:
        self.net = net
        self.graph = graph
        self.names = names
        self.count = 0  # of layers so far, and so the id of the next
        self.ports: dict[Tensor, Port] = {}
        self.edges: list[str] = []
        self.results: list[int] = []
        self.layouts = {} if graph.is_body else net.branch.interface.layouts

    def write(self) -> None:
        """The Parameters get the first ids: those of the inputs, then those of the captures."""
        graph, xml = self.graph, self.net.xml
        xml.write("<layers>\n")
        for tensor in (*graph.inputs, *graph.captures):
            data = {"shape": self._parameter_shape(tensor), "element_type": tensor.dtype}
            self._layer("Parameter", tensor.name, data, [], [tensor])
        for node in graph.ordered():
            self._layer(node.op.removeprefix(DOMAIN), node.name, node.attrs, node.inputs, node.outputs, node)
        for tensor, name in zip(graph.outputs, graph.output_names):
            self.results.append(self._layer("Result", f"{name}/sink_port_0", {}, [tensor], [], output=name))
        xml.write("</layers>\n<edges>\n")
        xml.writelines(self.edges)
        xml.write("</edges>\n")

    def _parameter_shape(self, tensor: Tensor) -> list[str]:
        declared = None if self.graph.is_body or tensor.declared is None else tensor.declared.shape
        if declared is None or len(declared) != tensor.rank:
            return ["?" if (size := self.net.size(dim)) is None else str(size) for dim in tensor.shape]
        limits = self.net.branch.interface.size_limits
        sizes = (limits.get(size) if isinstance(size, str) else size for size in declared)
        return list(map(_input_size, sizes, tensor.shape, map(self.graph.scope.checked.get, tensor.shape)))

    def _constant(self, tensor: Tensor, reader: str) -> Port:
        name = tensor.name or f"{reader}/Const_{self.count}"
        dtype, (offset, size) = self.net.store(tensor, name)
        data = {"element_type": dtype, "shape": tensor.shape, "offset": offset, "size": size}
        if dtype == tensor.dtype:
            self._layer("Const", name, data, [], [tensor])
        else:
            stored = Tensor()
            stored.set(dtype, tensor.shape)
            self._layer("Const", f"{name}_compressed", data, [], [stored])
            convert = {"destination_type": tensor.dtype}
            self._layer("Convert", name, convert, [stored], [tensor], rt_info="decompression")
        return self.ports[tensor]

    def _layer(
        self,
        kind: str,
        name: str,
        attrs: Mapping[str, Any],
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        node: Node | None = None,
        rt_info: str = "",
        output: str | None = None,
    ) -> int:
        """`output` is the name of the model's output, for a Result."""
        sources = [self.ports.get(tensor) or self._constant(tensor, name or kind) for tensor in inputs]
        own, dims = self.count, self.net.dims
        self.count += 1
        owner = outputs[0] if kind == "Parameter" else node
        label = escape(self.net.layer_names.take(name or f"{kind}_{own}", kind, owner))
        version = (node and VERSION.of(node)) or "opset1"
        text = [f'\t<layer id="{own}" name="{label}" type="{escape(kind)}" version="{version}">\n']
        if data := attributes(attrs):
            text.append(f"\t\t<data{data}/>\n")
        if rt_info := rt_info or ("precise" if node and PRECISE.of(node) else ""):
            text.append(f'\t\t<rt_info><attribute name="{rt_info}" version="0"/></rt_info>\n')
        if inputs:
            text.append("\t\t<input>\n")
            layout = "" if output is None else self._layout(output)
            for port, (tensor, (layer, source)) in enumerate(zip(inputs, sources)):
                text.append(f'\t\t\t<port id="{port}">{dims(tensor.shape)}{layout}</port>\n')
                self.edges.append(
                    f'\t<edge from-layer="{layer}" from-port="{source}" to-layer="{own}" to-port="{port}"/>\n'
                )
            text.append("\t\t</input>\n")
        if outputs:
            text.append("\t\t<output>\n")
            for port, tensor in enumerate(outputs, len(inputs)):
                self.ports[tensor] = own, port
                text.append(self._output_port(port, tensor))
            text.append("\t\t</output>\n")
        self.net.xml.write("".join(text))
        if node is not None:
            for tag in node.bodies:
                self._body(node, tag)
        self.net.xml.write("\t</layer>\n")
        return own

    def _output_port(self, port: int, tensor: Tensor) -> str:
        names = ",".join([escape(name).replace(",", "\\,") for name in self.names.get(tensor, ())])
        head = f'\t\t\t<port id="{port}" precision="{precision(tensor.dtype)}"' + (
            f' names="{names}">' if names else ">"
        )
        layout = self._layout(tensor.name) if self.layouts and tensor in self.graph.inputs else ""
        return f"{head}{self.net.dims(tensor.shape)}{layout}</port>\n"

    def _layout(self, name: str) -> str:
        if name not in self.layouts:
            return ""
        return f'<rt_info><attribute name="layout" version="0" layout="{escape(self.layouts[name])}"/></rt_info>'

    def _body(self, node: Node, tag: str) -> None:
        xml, body = self.net.xml, node.bodies[tag]
        wiring: Wiring = node.marks[WIRING][tag]
        xml.write(f"<{tag}>\n")
        inner = _GraphWriter(self.net, body, {})
        inner.write()
        xml.write(f"</{tag}>\n<{wiring.tag}>\n")
        earlier = list(node.bodies.values())[: list(node.bodies).index(tag)]
        first = len(node.operands) + sum(len(other.captures) for other in earlier)
        captured = [Link(first + index, len(body.inputs) + index) for index in range(len(body.captures))]
        for port, index, attrs in (*wiring.inputs, *captured):
            xml.write(f'\t<input external_port_id="{port}" internal_layer_id="{index}"{attributes(attrs)}/>\n')
        for output, index, attrs in wiring.outputs:
            port, result = -1 if output < 0 else len(node.inputs) + output, inner.results[index]
            xml.write(f'\t<output external_port_id="{port}" internal_layer_id="{result}"{attributes(attrs)}/>\n')
        xml.write(f"</{wiring.tag}>\n")
        if wiring.back_edges is not None:
            edges = (f'\t<edge from-layer="{inner.results[a]}" to-layer="{b}"/>\n' for a, b in wiring.back_edges)
            xml.write(f"<back_edges>\n{''.join(edges)}</back_edges>\n")


def _input_size(declared: int | range | None, known: Dim, checked: range | None) -> str:
    """Returns the declared dimension, unless the graph allows only one size or checks narrower bounds."""
    if isinstance(known, int) or isinstance(declared, int):
        return str(known if isinstance(known, int) else declared)
    if checked:
        given = declared or checked
        declared = range(max(given.start, checked.start), min(given.stop, checked.stop)) or declared
    if not isinstance(declared, range):
        return "?"
    return f"{declared[0]}..{declared[-1] if declared[-1] < MAX_SIZE else ''}"
