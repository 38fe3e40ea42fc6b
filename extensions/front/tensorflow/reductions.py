"""Reductions, running sums and softmaxes."""

from mo.graph import DType, Tensor, dtypes

from ..tf_common import arithmetic
from ..translate import Translator
from .table import translation

_REDUCTIONS = {name: f"Reduce{name}" for name in ("Sum", "Mean", "Prod", "Max", "Min")}
_REDUCTIONS |= {"All": "ReduceMin", "Any": "ReduceMax", "EuclideanNorm": "ReduceL2"}


@translation(*_REDUCTIONS)
def reduce(new: Translator, x: Tensor, axes: list[int], *, keep_dims: bool = False) -> Tensor:
    op = _REDUCTIONS[new.operator]
    return new.Abs(x) if op == "ReduceL2" and not axes else arithmetic.reduce(new, op, x, axes, keep_dims)


@translation("ArgMax", "ArgMin")
def arg_extreme(new: Translator, x: Tensor, axis: int, *, output_type: DType = dtypes.INT64) -> Tensor:
    return arithmetic.arg_extreme(new, new.operator, x, axis, output_type)


@translation("Cumsum", "Cumprod")
def running(new: Translator, x: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    op = "CumSum" if new.operator == "Cumsum" else "CumProd"
    return new.call(op, x, new.source.axis(x.rank, axis), exclusive=int(exclusive), reverse=int(reverse))


@translation("L2Loss")
def l2_loss(new: Translator, x: Tensor) -> Tensor:
    return new.Mul(new.ReduceSum(new.Mul(x, x), keepdims=0), 0.5)


@translation("Softmax", "LogSoftmax")
def softmax(new: Translator, x: Tensor) -> Tensor:
    return new.call(new.operator, x, axis=-1)


@translation("SoftmaxCrossEntropyWithLogits")
def cross_entropy(new: Translator, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    loss = new.Neg(new.ReduceSum(new.Mul(new.LogSoftmax(logits, axis=-1), labels), [-1], keepdims=0))
    return loss, new.Sub(new.Softmax(logits, axis=-1), labels)


@translation("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(new: Translator, logits: Tensor, labels: Tensor) -> Tensor:
    places = new.Unsqueeze(new.cast(labels, dtypes.INT64), [1])
    return new.Neg(new.Squeeze(new.GatherElements(new.LogSoftmax(logits, axis=-1), places, axis=1), [1]))
