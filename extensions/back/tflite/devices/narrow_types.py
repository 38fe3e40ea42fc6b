"""Substitutes that compute in another type, since a device's kernels have few."""

import numpy as np

from mo.back.tflite.builtins import QUANTIZED, Quantized, builtin_node, name_of
from mo.graph import Node, Quantization, Recipe, Tensor, dtypes
from mo.ops import pinned
from mo.rewrite import Builder, Replacement

from ....building.basics import cast, number
from ..integers import fits_32_bits
from ..quantization import INT8, UINT8, quantized
from .operands import data_of
from .searches import EXACT_IN_FLOATS, fits_floats
from .substitution import ANY, on_other_data, substitute

MOVING = """BROADCAST_TO CONCATENATION DEPTH_TO_SPACE DYNAMIC_UPDATE_SLICE FILL GATHER GATHER_ND MIRROR_PAD PAD PADV2
    RESHAPE RESIZE_NEAREST_NEIGHBOR SELECT_V2 SPACE_TO_DEPTH SPLIT SPLIT_V STRIDED_SLICE TILE TRANSPOSE"""
_DIGIT = 2**11  # an int32 has three such digits, and float32 sums 2**13 of each exactly
_NOT_NARROWED = "CAST", "POW", "REDUCE_PROD", "UNIQUE"
_BYTES = Quantization.of(UINT8, 1)


def _real(new: Builder, codes: Tensor, given: Quantization) -> Tensor:
    if codes.data is None:
        return quantized(new, "DEQUANTIZE", dtypes.FLOAT32, codes.shape, [codes], Quantized([given], None))
    spread = [-1 if axis == given.axis else 1 for axis in range(codes.rank)]
    scale, zero = given.scale.reshape(spread), given.zero_point.reshape(spread)
    return Tensor.constant(
        Recipe(dtypes.FLOAT32, codes.data.shape, lambda x: (x - zero) * scale, [codes.data]), codes.name
    )


def _codes(new: Builder, real: Tensor, wanted: Quantization) -> Tensor:
    """Quantises by way of int8, because Micro makes uint8 from nothing else."""
    signed = wanted.as_type(INT8)
    codes = quantized(new, "QUANTIZE", INT8, real.shape, [real], Quantized([None], signed))
    if wanted == signed:
        return codes
    return quantized(new, "QUANTIZE", wanted.dtype, real.shape, [codes], Quantized([signed], wanted))


@substitute(ANY)
def dequantize_around(node: Node, new: Builder) -> Replacement:
    """Computes a quantised operator in floats, for which the other substitutes are written."""
    marked, name = QUANTIZED.of(node), name_of(node)
    if marked is None or any(x and x.block for x in marked.inputs):
        return None
    if name == "DEQUANTIZE":
        return _real(new, node.input(0), marked.inputs[0]) if node.input(0).is_constant and marked.inputs[0] else None
    if name == "QUANTIZE" and node.output.dtype == INT8:
        return None
    scales = dict(enumerate(marked.inputs))
    inputs = [_real(new, x, given) if x and (given := scales.get(port)) else x for port, x in enumerate(node.inputs)]
    results = [(dtypes.FLOAT32 if marked.outputs else x.dtype, x.shape) for x in node.outputs]
    reals = inputs if name == "QUANTIZE" else builtin_node(new, name, inputs, results, node.attrs).outputs
    return [_codes(new, real, marked.outputs) if marked.outputs else real for real in reals]


@substitute(ANY)
def compute_in_32_bits(node: Node, new: Builder) -> Replacement:
    """Narrows int64, unless a constant or a product needs its width. `refuse_overflows` has seen to the rest."""
    data = data_of(node)
    if node.bodies or not data or name_of(node) in _NOT_NARROWED or any(x.dtype != dtypes.INT64 for x in data):
        return None
    if not all(fits_32_bits(x) for x in data if x.data is not None):
        return None
    if name_of(node) == "MUL" and not (fits_32_bits(node.output) or any(map(_is_zero_or_one, data))):
        return None
    dtype = dtypes.INT32 if node.output.dtype == dtypes.INT64 else None
    results = on_other_data(node, new, lambda x: cast(new, x, dtypes.INT32), dtype)
    return [cast(new, y, old.dtype) for y, old in zip(results, node.outputs)]


def _is_zero_or_one(x: Tensor) -> bool:
    while widening := x.made_by("tfl::CAST"):
        x = widening.input(0)
    return x.dtype == dtypes.BOOL


@substitute("CAST")
def skip_a_wide_type(node: Node, new: Builder) -> Replacement:
    """Casts directly. Like the kernels, that leaves out a rounding to float16."""
    x, dtype = node.input(0), node.output.dtype
    inner = x.made_by("tfl::CAST")
    if inner is None or x.dtype.name not in ("int64", "float16", "bfloat16", "float64"):
        return None
    return cast(new, cast(new, inner.input(0), dtypes.FLOAT32 if dtypes.is_float(x.dtype) else dtypes.INT32), dtype)


@substitute("CAST")
def cast_by_way_of_floats(node: Node, new: Builder) -> Replacement:
    """Treats bytes as quantised with a scale of 1, which every device takes."""
    x, dtype = node.input(0), node.output.dtype
    if x.dtype == UINT8 and _is_unscaled(x):
        return cast(new, _real(new, x, _BYTES), dtype)
    if dtype == UINT8 and _is_unscaled(node.output) and _adds_integers(new):
        whole = cast(new, x, dtypes.INT32)
        return _codes(new, cast(new, new.Mod(whole, np.int32(256)), dtypes.FLOAT32), _BYTES)
    if x.dtype == dtypes.BOOL and dtype == dtypes.FLOAT32:
        return new.Where(x, new.constant(1, dtype), new.constant(0, dtype))
    return None


def _is_unscaled(x: Tensor) -> bool:
    marks = (QUANTIZED.of(node) for node in (x.producer, *x.readers) if node)
    return all(marked is None or _BYTES in (*marked.inputs, marked.outputs) for marked in marks)


@substitute(MOVING)
def move_before_casting(node: Node, new: Builder) -> Replacement:
    casts = {x: x.made_by("tfl::CAST") for x in data_of(node)}
    sources = {x: made.input(0) for x, made in casts.items() if made and made.input(0).dtype == dtypes.FLOAT32}
    if len(sources) < len(casts):
        return None
    return [cast(new, y, node.output.dtype) for y in on_other_data(node, new, sources.__getitem__, dtypes.FLOAT32)]


@substitute(MOVING, "SUM CUMSUM REDUCE_MAX REDUCE_MIN ARG_MAX ARG_MIN")
def compute_in_floats(node: Node, new: Builder) -> Replacement:
    """Computes on floats that hold the integers exactly, digit by digit if they may be large."""
    name, data = name_of(node), data_of(node)
    dtype = data[0].dtype
    if dtypes.is_float(dtype) or dtype.itemsize > 4 or dtype.name == "uint32" or _lacks_floats_too(node):
        return None
    is_summing, is_search = name.endswith("SUM"), name.startswith("ARG")
    if all(map(fits_floats, data)) and not is_summing:
        results = on_other_data(
            node, new, lambda x: cast(new, x, dtypes.FLOAT32), None if is_search else dtypes.FLOAT32
        )
        return [_converted_back(new, y, old) for y, old in zip(results, node.outputs)]
    terms = max(pinned(node, data[0].shape[axis]) for axis in node.input(1).tolist()) if name == "CUMSUM" else 1
    terms = pinned(node, data[0].size) // max(pinned(node, node.output.size), 1) if name == "SUM" else terms
    if is_search or name.startswith("REDUCE") or terms * _DIGIT > EXACT_IN_FLOATS or not _adds_integers(new):
        return None
    digits = {x: _digits(new, cast(new, x, dtypes.INT32)) for x in data}
    parts = [on_other_data(node, new, lambda x, at=at: digits[x][at], dtypes.FLOAT32) for at in range(3)]  # type: ignore[misc]
    return [cast(new, _number(new, own), dtype) for own in zip(*parts)]


def _lacks_floats_too(node: Node) -> bool:
    """Whether floats would not help, since the device lacks the operator or its form, and not the type."""
    return name_of(node) in ("TILE", "CONCATENATION") and node.output.dtype == dtypes.INT32


def _adds_integers(new: Builder) -> bool:
    one, why_not = new.constant([1], dtypes.INT32), new.target.node_fault
    return why_not is None or not why_not(builtin_node(new, "ADD", [one, one], [(one.dtype, one.shape)], {}))


def _converted_back(new: Builder, y: Tensor, old: Tensor) -> Tensor:
    if old.dtype == dtypes.BOOL:
        return new.Greater(y, 0.5)
    return _codes(new, y, _BYTES) if old.dtype == UINT8 and _is_unscaled(old) else cast(new, y, old.dtype)


def _digits(new: Builder, x: Tensor) -> list[Tensor]:
    found, base = [], number(new, _DIGIT, x)
    for _ in range(2):
        x, whole = new.Div(x, base), x
        found.append(new.Sub(whole, new.Mul(x, base)))
    return [cast(new, digit, dtypes.FLOAT32) for digit in (*found, x)]


def _number(new: Builder, digits: tuple[Tensor, ...]) -> Tensor:
    total, *lower = (cast(new, digit, dtypes.INT32) for digit in reversed(digits))
    for digit in lower:
        total = new.Add(new.Mul(total, number(new, _DIGIT, total)), digit)
    return total


@substitute("NEG")
def subtract_from_zero(node: Node, new: Builder) -> Replacement:
    x = node.input(0)
    return new.Sub(number(new, 0, x), x) if x.dtype == dtypes.INT32 else None


@substitute("FLOOR_MOD")
def remainder_by_division(node: Node, new: Builder) -> Replacement:
    a, b = node.inputs
    if a.dtype != dtypes.INT32 or not _adds_integers(new):
        return None
    rest, zero = new.Sub(a, new.Mul(new.Div(a, b), b)), number(new, 0, a)
    signs = new.Mul(rest, new.Sign(b))
    return new.Add(rest, new.Mul(cast(new, new.Less(signs, zero), a.dtype), b))
