"""LSTMs: ONNX's own where it computes the same, and otherwise a Scan."""

from __future__ import annotations

from math import floor
from typing import NamedTuple

from mo.errors import Error
from mo.graph import ABSENT, Tensor
from mo.ops import pinned
from mo.rewrite import Builder
from mo.symbolic import at_least

from ..translate import one_of
from .quantization import rounded, stacked, transposed
from .recurrent import (
    TANH,
    activate,
    directions,
    first_state,
    is_zero,
    joined,
    next_state,
    over_time,
    time_back,
    time_first,
)
from .translator import Translator, translation

_GATES = "ifco"  # in the file's order
_EPSILON = 1e-8  # of its layer normalisation
_INTEGER_GATE_LIMIT = 8.0  # the integer kernel adds a gate's terms in int16, with 12 fractional bits


class _Settings(NamedTuple):
    activation: int
    cell_clip: float
    projection_clip: float
    is_diagonal: bool = False


class _Direction:
    """The operands of one direction. `first` is the port of the input gate's weights, and `state` that of h."""

    def __init__(
        self, new: Translator, settings: _Settings, first: int, state: int, norms: int = 0, extra: int = 0
    ) -> None:
        def by_gate(port: int, gates: str = _GATES) -> dict[str, Tensor]:
            return {gate: x for at, gate in enumerate(gates, port) if port and (x := new.weights(at))}

        self.new, self.settings, self.state = new, settings, state
        self.inputs, self.recurrent, self.biases = by_gate(first), by_gate(first + 4), by_gate(first + 11)
        self.peepholes, self.norms = by_gate(first + 8, "ifo"), by_gate(norms)
        self.projection, self.projection_bias = new.weights(first + 15), new.real(first + 16)
        self.inputs |= {gate: new.Concat(self.inputs[gate], x, axis=1) for gate, x in by_gate(extra).items()}
        # Without weights of its own, the input gate is 1 minus the forget gate (CIFG).
        self.gates = "".join(self.inputs)
        if self.gates not in (_GATES, _GATES[1:]) or not self.recurrent.keys() == self.biases.keys() == set(self.gates):
            raise Error("it lacks the weights or the bias of a gate")
        self.is_integer = new.quantization(0) is not None

    def run(self, x: Tensor) -> list[Tensor]:
        """Returns the output at every step, and the last h and c."""
        new, hidden = self.new, self.new.size(self.inputs["o"], 0)
        widths = new.size(self.projection, 0) if self.projection else hidden, hidden
        firsts = [first_state(new, self.state + at, new.size(x, 1), width) for at, width in enumerate(widths)]
        every, *lasts = self._as_onnx_lstm(x, firsts) if self._fits_onnx_lstm(x) else self._as_scan(x, firsts)
        return [every, *(next_state(new, self.state + at, last) for at, last in enumerate(lasts))]

    def _fits_onnx_lstm(self, x: Tensor) -> bool:
        """From zero, the cell grows by at most 1 in a step, so a short sequence never reaches its limit."""
        activation, limit, _, is_diagonal = self.settings
        from_zero = is_zero(self.new.real(self.state + 1))
        is_unclipped = limit <= 0 or (from_zero and at_least(floor(min(limit, 2**31)), x.shape[0]))
        is_special = self.is_integer or is_diagonal or self.norms or self.projection or self.gates != _GATES
        return activation == TANH and is_unclipped and not is_special

    def _as_onnx_lstm(self, x: Tensor, firsts: list[Tensor]) -> list[Tensor]:
        new, hidden = self.new, pinned(self.new.source, self.inputs["o"].shape[0])
        weights, recurrence, bias, peepholes = (
            new.Unsqueeze(stacked(new, [table[gate] for gate in "iofc" if gate in table]), [0]) if table else ABSENT
            for table in (self.inputs, self.recurrent, self.biases, self.peepholes)
        )
        starts = [None if is_zero(new.real(self.state + at)) else new.Unsqueeze(x, [0]) for at, x in enumerate(firsts)]
        operands = x, weights, recurrence, new.Pad(bias, [0, 0, 0, 4 * hidden]), None, *starts, peepholes
        every, *lasts = new.node("LSTM", *operands, hidden_size=hidden, outputs=3).outputs
        return [new.Squeeze(every, [1]), *lasts]

    def _as_scan(self, x: Tensor, firsts: list[Tensor]) -> list[Tensor]:
        """The input's part of the gates is computed for all steps at once."""
        new = self.new
        weights, recurrence = (stacked(new, list(table.values())) for table in (self.inputs, self.recurrent))
        items = new.MatMul(x, transposed(new, weights, [1, 0]))
        if not self.norms:
            items = self._saturated(new, new.Add(items, stacked(new, list(self.biases.values()))))
        shared = {"recurrence": recurrence, "projection": self.projection, "projection bias": self.projection_bias}
        for kind, table in ("peephole", self.peepholes), ("norm", self.norms), ("bias", self.norms and self.biases):
            shared |= {f"{kind} {gate}": tensor for gate, tensor in table.items()}
        shared = {name: tensor for name, tensor in shared.items() if tensor}

        def step(inner: Builder, output: Tensor, cell: Tensor, item: Tensor, *captured: Tensor) -> list[Tensor]:
            return self._step(inner, output, cell, item, dict(zip(shared, captured)))

        *lasts, every = over_time(new, step, firsts, items, list(shared.values()))
        return [every, *lasts]

    def _step(
        self, new: Builder, output: Tensor, cell: Tensor, item: Tensor, shared: dict[str, Tensor]
    ) -> list[Tensor]:
        (activation, cell_clip, projection_clip, is_diagonal), count = self.settings, len(self.gates)
        if is_diagonal:
            total = new.Add(item, new.Mul(new.Tile(output, [1, count]), shared["recurrence"]))
        else:
            total = new.Gemm(output, shared["recurrence"], item, transB=1)
        total = total if self.norms else self._saturated(new, total)
        parts = dict(zip(self.gates, new.node("Split", total, axis=1, num_outputs=count, outputs=count).outputs))

        def gate(name: str, seen: Tensor) -> Tensor:
            x = (
                new.Add(parts[name], new.Mul(seen, shared[f"peephole {name}"]))
                if name in self.peepholes
                else parts[name]
            )
            if self.norms:
                x = new.LayerNormalization(x, shared[f"norm {name}"], shared[f"bias {name}"], epsilon=_EPSILON)
            return activate(new, x, activation) if name == "c" else new.Sigmoid(x)

        kept = gate("f", cell)
        taken = gate("i", cell) if "i" in parts else new.Sub(1.0, kept)
        of_output, of_cell = (
            self.new.quantizations.inputs[self.state : self.state + 2] if self.is_integer else (None, None)
        )
        cell = rounded(
            new, _clipped(new, new.Add(new.Mul(kept, cell), new.Mul(taken, gate("c", cell))), cell_clip), of_cell
        )
        output = new.Mul(gate("o", cell), activate(new, cell, activation))
        if self.projection:
            output = rounded(new, output, self.new.quantizations.intermediates[4] if self.is_integer else None)
            output = new.Gemm(output, shared["projection"], shared.get("projection bias"), transB=1)
            output = _clipped(new, output, projection_clip)
        return [rounded(new, output, of_output), cell]

    def _saturated(self, new: Builder, x: Tensor) -> Tensor:
        return _clipped(new, x, _INTEGER_GATE_LIMIT) if self.is_integer else x


def _clipped(new: Builder, x: Tensor, limit: float) -> Tensor:
    return new.Clip(x, -limit, limit) if limit > 0 else x


@translation("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(
    new: Translator,
    x: Tensor,
    *others: Tensor,
    cell_activation: int,
    cell_clip: float,
    proj_clip: float,
    time_major: bool | None = None,
    diagonal: bool = False,
    kernel_type: int = 0,
) -> tuple[Tensor, ...]:
    one_of("kernel_type", kernel_type, {0: None})
    if len(new.quantizations.intermediates) > 5:
        raise Error("its gates are quantised to 8 bits, which has no translation")
    time_major = None if x.rank == 2 else True if time_major is None else time_major
    direction = _Direction(new, _Settings(cell_activation, cell_clip, proj_clip, diagonal), 1, 18, norms=20)
    every, *lasts = direction.run(time_first(new, x, time_major))
    return time_back(new, every, time_major), *lasts


@translation("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(
    new: Translator,
    x: Tensor,
    *others: Tensor,
    cell_activation: int,
    cell_clip: float,
    proj_clip: float,
    merge_outputs: bool,
    time_major: bool,
) -> tuple[Tensor, ...]:
    settings, extra = _Settings(cell_activation, cell_clip, proj_clip), new.real(39)
    x, extra = time_first(new, x, time_major), extra and time_first(new, extra, time_major)
    inputs = directions(new, x, extra, has_extra_weights=bool(new.source.input(41)))
    forward, *firsts = _Direction(new, settings, 1, 35, extra=40).run(inputs[0])
    backward, *seconds = _Direction(new, settings, 18, 37, extra=44).run(inputs[1])
    return *joined(new, forward, backward, time_major, merge_outputs), *firsts, *seconds
