"""The report's data. docs/report.md describes each field; users store these files, so none may change its meaning."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from ..graph import Graph, Node, Tensor, dtypes
from ..symbolic import Symbol, spell

VERSION = 1

Report: TypeAlias = dict[str, Any]


def describe_source(graph: Graph) -> Report:
    context = graph.context
    return {
        "version": VERSION,
        "model": {"file": context.source.path.name, "opset": context.source.opset, "operators": _operators(graph)},
        "inputs": [tensor.name for tensor in graph.inputs],
        "outputs": list(graph.output_names),
        "symbols": {name: _symbol(symbol) for name, symbol in context.scope.symbols.items()},
        "assumptions": context.assumptions,
        "constraints": [{"expr": str(item), **_node(item.origin)} for item in context.scope.constraints],
        **_contents(graph),
        "warnings": list(context.warnings),
    }


def describe_result(report: Report, graph: Graph, sizes: dict[Path, int]) -> None:
    """Adds what became of the model in one output format."""
    target = graph.context.target
    assert target is not None
    report.setdefault("result", {})[target.format] = {
        "files": {path.name: size for path, size in sizes.items()},
        "operators": _operators(graph),
        **graph.context.remarks,
    }
    report["warnings"] = list(dict.fromkeys([*report["warnings"], *graph.context.warnings]))


def _contents(graph: Graph) -> Report:
    @cache
    def entry(dtype: dtypes.DType, shape: Any) -> Report:
        return {
            "dtype": None if dtype == dtypes.UNDEFINED else dtype.name,
            "shape": shape and [dim if isinstance(dim, int) else spell(dim) for dim in shape],
        }

    return {
        "tensors": {name: entry(tensor.dtype, tensor.known_shape) for name, tensor in graph.source_tensors.items()},
        "bodies": [
            {**_node(node), "attribute": name, **_contents(body)}
            for node in graph.nodes
            for name, body in node.bodies.items()
        ],
    }


def _symbol(symbol: Symbol) -> Report:
    limits = {"min": symbol.low, "max": symbol.high}
    if not isinstance(symbol.origin, tuple):
        return {**_node(symbol.origin), **limits}
    tensor: Tensor = symbol.origin[0]
    axis = symbol.origin[1]
    declared = tensor.declared.shape[axis] if tensor.declared and tensor.declared.shape else None
    return {"input": tensor.name, "axis": axis, "dim_param": declared if isinstance(declared, str) else None, **limits}


def _node(node: object) -> Report:
    return {"node": node.label, "op": node.op} if isinstance(node, Node) else {}


def _operators(graph: Graph) -> dict[str, int]:
    counts = Counter(node.op for body in graph.with_bodies() for node in body.nodes)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
