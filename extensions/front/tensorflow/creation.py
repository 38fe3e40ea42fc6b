"""Operators that make a tensor from sizes, or pass one on."""

from mo.errors import Error
from mo.graph import DType, Tensor, dtypes

from ..tf_common import creation
from ..translate import Integers, MaybeComplex, Translator
from .table import translation

_COPIES = """Identity RefIdentity StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst DebugGradientIdentity
    PlaceholderWithDefault ReadVariableOp EnsureShape CheckNumerics CheckNumericsV2"""

translation("Rank")(creation.rank)
translation("BroadcastArgs")(creation.broadcast_sizes)
translation("Fill")(creation.fill)
translation("Range")(creation.range_)


@translation(*_COPIES.split(), ignores="T dtype shape message")
def copy(new: Translator, x: MaybeComplex) -> Tensor:
    return x


@translation("Print", ignores="U message first_n summarize")
def print_(new: Translator, x: Tensor, *shown: Tensor) -> Tensor:
    return x


@translation("VarHandleOp", "VariableV2", "Variable", ignores="shape container shared_name debug_name allowed_devices")
def variable(new: Translator, *, is_written: bool = False) -> Tensor:
    """The reader has made every other variable a constant."""
    if is_written:
        hint = "Export that value as an input and an output, and use --stateful to keep it inside an IR."
        raise Error("the model writes this variable as it loads or runs, so it is not a constant", hint=hint)
    raise Error("no checkpoint holds this variable's value", hint="Freeze the graph, or export it as a SavedModel.")


@translation("Shape", "VariableShape")
def shape(new: Translator, x: Tensor, *, out_type: DType = dtypes.INT32) -> Tensor:
    return new.cast(new.Shape(x), out_type)


@translation("ShapeN")
def shapes(new: Translator, *tensors: Tensor, out_type: DType = dtypes.INT32) -> tuple[Tensor, ...]:
    return tuple(shape(new, x, out_type=out_type) for x in tensors)


@translation("Size")
def size(new: Translator, x: Tensor, *, out_type: DType = dtypes.INT32) -> Tensor:
    return new.cast(new.Size(x), out_type)


@translation("ZerosLike", "OnesLike")
def filled_like(new: Translator, x: Tensor) -> Tensor:
    return new.filled(int(new.operator == "OnesLike"), x.dtype, new.Shape(x))


@translation("Empty", ignores="init")
def empty(new: Translator, shape: Integers, *, dtype: DType) -> Tensor:
    return new.filled(0, dtype, shape)


@translation("LinSpace")
def linspace(new: Translator, start: Tensor, stop: Tensor, count: Tensor) -> Tensor:
    step = new.Div(new.Sub(stop, start), new.Max(new.Sub(new.cast(count, start.dtype), 1.0), 1.0))
    return new.Add(new.Mul(new.cast(new.count_to(new.cast(count, dtypes.INT64)), start.dtype), step), start)


@translation("RandomUniform", "RandomStandardNormal", ignores="seed seed2")
def random(new: Translator, shape: Integers, *, dtype: DType) -> Tensor:
    op = "RandomUniformLike" if new.operator == "RandomUniform" else "RandomNormalLike"
    return new.call(op, new.filled(0, dtype, shape))


@translation("RandomUniformInt", ignores="seed seed2")
def random_integers(new: Translator, shape: Integers, low: Tensor, high: Tensor) -> Tensor:
    span = new.Sub(high, low)
    drawn = new.Mul(new.RandomUniformLike(new.filled(0, dtypes.FLOAT32, shape)), new.cast(span, dtypes.FLOAT32))
    return new.Add(new.Mod(new.cast(drawn, low.dtype), span), low)


@translation("Multinomial", ignores="seed seed2")
def multinomial(new: Translator, logits: Tensor, count: int, *, output_dtype: DType = dtypes.INT64) -> Tensor:
    return new.Multinomial(logits, sample_size=count, dtype=dtypes.to_onnx(output_dtype))
