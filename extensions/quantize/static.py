"""--quantize int8, from the float graph to one with QuantizeLinear and DequantizeLinear."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from mo.branch import Branch
from mo.errors import Error
from mo.formats import target_of
from mo.graph import Node, Target, Tensor
from mo.rewrite import rewrite

from ..compress.exact import exact_constants
from ..compress.integers import WeightEncoding, compress_tables
from ..compress.named import NAMED, named_constants, named_nodes
from ..middle.sharing import share_constants
from .floats import Group, Price, errors_of, float_groups, price_of_an_element, times_of
from .layers import FILTERS, Layer, expose_layers, find_layers
from .measuring import Measurements
from .pixels import PIXELS, fold_means
from .placement import Placement, has_kernel
from .remarks import NO_KERNEL, note_layers
from .scaling import Scaling
from .sources import refuse_quantized
from .weights import WeightCost, may_saturate
from .work import work_of
from .writing import Writing

_SENSITIVE = "it costs the most error for its work"


def quantize(branch: Branch, encoding: type[WeightEncoding]) -> None:
    graph, target = branch.graph, branch.graph.target
    assert target is not None
    refuse_quantized(branch)
    expose_layers(graph)
    pixels = fold_means(branch)
    share_constants.run(branch)
    layers = find_layers(graph)
    reasons = {node: NO_KERNEL for node, layer in layers.items() if not has_kernel(layer, target.integers)}
    exact = exact_constants(graph)  # such as the frequencies that multiply positions, whose range no sample shows
    reasons |= {node: exact[layer.weights] for node, layer in layers.items() if layer.weights in exact}
    kept = named_constants(branch)
    named = named_nodes(branch) | {node for node, layer in layers.items() if layer.weights in kept}
    reasons |= dict.fromkeys((node for node in graph.ordered_with_bodies() if node in named), NAMED)
    if layers and named >= layers.keys():
        branch.notes.warn("--quantize int8 quantises nothing, since --keep_precision names every layer.")
        return
    _require_layers(layers, reasons)

    measured = Measurements(branch, layers)
    for x in pixels:  # without a channel axis, they get no factors
        measured.axes.pop(x, None)
    others = [target_of(format, branch.options, branch.source.opset) for format in branch.options.output_formats]
    measured.gather([Placement(graph, layers, each.integers, named) for each in (target, *others)])
    placement = Placement(graph, layers, target.integers, reasons)
    reasons |= dict(_unfit(placement, measured, target))
    weights = {node: WeightCost(layer, measured) for node, layer in layers.items() if node not in reasons}
    reasons |= {node: "its weights are not finite" for node, cost in weights.items() if not cost.is_finite}
    _require_layers(layers, reasons)
    work = work_of(measured)

    def planned() -> tuple[Placement, Scaling]:
        placement = Placement(graph, layers, target.integers, reasons)
        measured.gather([placement])
        scaling = Scaling(placement, measured, weights, named)
        scaling.ranges |= dict.fromkeys(pixels & scaling.ranges.keys(), PIXELS)
        scaling.rescale(price_of_an_element(times_of(scaling, work)))
        return placement, scaling

    placement, scaling = first = planned()
    groups = [] if target.integers.throughout else _groups_in_floats(branch, scaling, work)
    if groups:
        reasons |= {node: _SENSITIVE for nodes in groups for node in nodes}
        placement, scaling = planned()
    note_layers(branch, work, reasons, first[1], scaling, len(groups))
    has_fp16 = not (target.needs_fixed_sizes or branch.options.compress_to_fp16 is False)  # small devices lack it
    writing = Writing(placement, scaling, in_fp16=layers.keys() - named if has_fp16 else ())
    compress_tables(branch, encoding)
    writing.write()
    rewrite(graph, [])


def _require_layers(layers: dict[Node, Layer], reasons: dict[Node, str]) -> None:
    if not layers:
        hint = "It needs a convolution or a matrix product with constant float32 weights. Try --weight_format int8."
        raise Error("--quantize int8 finds no layer to quantise", hint=hint)
    if all(node in reasons for node in layers):
        first = next(iter(layers))
        why = f"The first, '{first.label}', stays in floats since {reasons[first]}."
        raise Error(f"--quantize int8 can quantise no layer. {why}")


def _unfit(placement: Placement, measured: Measurements, target: Target) -> Iterator[tuple[Node, str]]:
    """Yields the nodes that the samples show to be unfit for integers, each with the reason."""

    def fault(x: Tensor) -> str:
        extremes = measured.extremes(x)
        if not extremes.samples:
            return "no sample reaches it"
        if not extremes.is_finite:
            return "its values are NaN or infinite on the samples"
        return "" if extremes.expected.any() else "its values are all zero on the samples"

    for node, kernel in placement.kernels.items():
        tensors = (x for x in (*kernel.operands, *kernel.results) if x in placement.sites and x.data is None)
        if why := next(filter(None, map(fault, tensors)), ""):
            yield node, why
        elif (
            kernel.layer
            and node.op in FILTERS
            and node.op in target.integers.float_results
            and may_saturate(kernel.layer)
        ):
            is_rare_form = node.op == "ConvTranspose" or node.output.rank > 4
            if is_rare_form and measured.extremes(kernel.layer.data).expected[0].any():
                yield node, "without VNNI its kernel halves the weights for data with negative values"


def _groups_in_floats(branch: Branch, scaling: Scaling, work: dict[Node, float]) -> list[Group]:
    times, layers = times_of(scaling, work), scaling.measured.layers
    totals = [
        max(total, 1) for total in (sum(work.values()), sum(times.values()), sum(x.size for x in layers.values()))
    ]
    prices = {
        node: Price(
            work.get(node, 0) / totals[0], time / totals[1], (layers[node].size if node in layers else 0) / totals[2]
        )
        for node, time in times.items()
    }
    in_floats = [Price(0, 0, 0), *(price for node, price in prices.items() if node not in scaling.kernels)]
    count = branch.options.float_steps
    spent = Price(*map(sum, zip(*in_floats))) if count is None else None
    return list(islice(float_groups(errors_of(scaling), prices, spent), count))
