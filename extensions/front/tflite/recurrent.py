"""Simple recurrent layers, and what all recurrent layers share. Their last results are their states' next values."""

from collections.abc import Callable, Sequence

from mo.errors import Error
from mo.graph import Tensor
from mo.rewrite import Builder

from ..tf_common.slicing import reverse
from ..translate import one_of, scanned
from .quantization import rounded, transposed
from .translator import Translator, translation

_ACTIVATIONS: dict[int, Callable[[Builder, Tensor], Tensor]] = {
    0: lambda new, x: x,
    1: lambda new, x: new.Relu(x),
    2: lambda new, x: new.Clip(x, -1.0, 1.0),
    3: lambda new, x: new.Clip(x, 0.0, 6.0),
    4: lambda new, x: new.Tanh(x),
}
RELU, TANH = 1, 4


def activate(new: Builder, x: Tensor, activation: int) -> Tensor:
    y: Tensor = one_of("activation", activation, _ACTIVATIONS)(new, x)
    return y


def time_first(new: Translator, x: Tensor, time_major: bool | None) -> Tensor:
    """Gives `[steps, batch, features]`. None means a single step without an axis of its own."""
    if time_major is None:
        return new.Unsqueeze(x, [0])
    return x if time_major else new.Transpose(x, perm=[1, 0, 2])


def time_back(new: Translator, x: Tensor, time_major: bool | None) -> Tensor:
    return new.Squeeze(x, [0]) if time_major is None else time_first(new, x, time_major)


def is_zero(x: Tensor) -> bool:
    return x.data is not None and not x.array().any()


def first_state(new: Translator, port: int, batch: Tensor, *sizes: Tensor) -> Tensor:
    """Shapes a state for this batch size. Zeros fit any."""
    state, shape = new.real(port), new.vector(batch, *sizes)
    return new.filled(0, state.dtype, shape) if is_zero(state) else new.reshaped(state, shape)


def next_state(new: Translator, port: int, state: Tensor) -> Tensor:
    """Undoes `first_state`."""
    before = new.source.input(port)
    return new.Reshape(state, new.vector(-1, new.sizes(before, range(1, before.rank))))


def over_time(
    new: Translator, step: Callable[..., Sequence[Tensor]], states: list[Tensor], x: Tensor, shared: list[Tensor]
) -> list[Tensor]:
    """Runs `step(new, *states, item, *shared)` over `x`. Returns the last states, and the first state of every step."""
    if x.shape[0] == 1:
        lasts = step(new, *states, new.Squeeze(x, [0]), *shared)
        return [*lasts, new.Unsqueeze(lasts[0], [0])]

    def body(inner: Builder, *tensors: Tensor) -> list[Tensor]:
        lasts = step(inner, *tensors)
        return [*lasts, inner.Identity(lasts[0])]

    return scanned(new, body, states, [x], shared, stacks=1)


def directions(new: Translator, x: Tensor, extra: Tensor | None, has_extra_weights: bool) -> list[Tensor]:
    """Returns the forward and the backward input. An auxiliary input without weights replaces the backward one."""
    both = new.Concat(x, extra, axis=2) if extra and has_extra_weights else x
    return [both, reverse(new, extra if extra and not has_extra_weights else both, [0])]


def joined(new: Translator, forward: Tensor, backward: Tensor, time_major: bool, merges: bool) -> list[Tensor]:
    outputs = [forward, reverse(new, backward, [0])]
    return [time_back(new, y, time_major) for y in ([new.Concat(*outputs, axis=2)] if merges else outputs)]


def _rnn(new: Translator, x: Tensor, weights: Tensor, port: int, activation: int) -> tuple[Tensor, Tensor]:
    """The recurrent weights are at `port`, followed by the bias and the state."""
    recurrence, bias = new.weights(port), new.real(port + 1)
    first = first_state(new, port + 2, new.size(x, 1), new.size(recurrence, 0))
    if activation in (RELU, TANH) and x.shape[0] != 1:
        biases = new.Pad(bias, new.vector(0, new.size(bias, 0)))
        operands = [new.Unsqueeze(each, [0]) for each in (weights, recurrence, biases)]
        attrs = {"hidden_size": recurrence.shape[0], "activations": ["Relu" if activation == RELU else "Tanh"]}
        every, last = new.node("RNN", x, *operands, None, new.Unsqueeze(first, [0]), outputs=2, **attrs).outputs
        return new.Squeeze(every, [1]), next_state(new, port + 2, last)

    def step(inner: Builder, state: Tensor, item: Tensor, matrix: Tensor) -> list[Tensor]:
        return [activate(inner, inner.Gemm(state, matrix, item, transB=1), activation)]

    items = new.Add(new.MatMul(x, transposed(new, weights, [1, 0])), bias)
    last, every = over_time(new, step, [first], items, [recurrence])
    return every, next_state(new, port + 2, last)


@translation("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(
    new: Translator, x: Tensor, *others: Tensor, activation: int, time_major: bool | None = None
) -> tuple[Tensor, ...]:
    every, last = _rnn(new, time_first(new, x, time_major), new.weights(1), 2, activation)
    return time_back(new, every, time_major), last


@translation("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(
    new: Translator, x: Tensor, *others: Tensor, activation: int, time_major: bool, merge_outputs: bool
) -> tuple[Tensor, ...]:
    extra, has_extra_weights = new.real(9), bool(new.source.input(10))
    if extra and not (has_extra_weights or time_major):
        raise Error("its second direction has an input of its own, which LiteRT ignores unless it is time-major")
    inputs = directions(
        new, time_first(new, x, time_major), extra and time_first(new, extra, time_major), has_extra_weights
    )
    results = []
    for each, port, extra_port in zip(inputs, (1, 5), (10, 11)):
        weights = (
            new.Concat(new.weights(port), new.weights(extra_port), axis=1) if has_extra_weights else new.weights(port)
        )
        results.append(_rnn(new, each, weights, port + 1, activation))
    (forward, first), (backward, second) = results
    return *joined(new, forward, backward, time_major, merge_outputs), first, second


@translation("SVDF")
def svdf(new: Translator, x: Tensor, *others: Tensor, rank: int, activation: int) -> tuple[Tensor, Tensor]:
    """Each filter remembers its last responses, and weighs them. The integer kernel applies no activation."""
    timing, batch = new.weights(2), new.size(x, 0)
    memory = first_state(new, 4, batch, new.Shape(timing))
    newest = rounded(new, new.Gemm(x, new.weights(1), transB=1), new.quantizations.inputs[4])
    memory = new.Concat(new.part(memory, 2, 1), new.Unsqueeze(newest, [2]), axis=2)
    units = new.Div(new.size(timing, 0), rank)
    terms = new.reshaped(new.Mul(memory, timing), batch, units, new.Mul(new.size(timing, 1), rank))
    y = new.ReduceSum(terms, [2], keepdims=0)
    y = new.Add(y, new.real(3)) if new.source.input(3) else y
    return y if new.quantization(0) else activate(new, y, activation), next_state(new, 4, memory)
