"""--weight_format: replaces float weights by integers, in the encoding that each writer defines."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from mo.branch import Branch
from mo.calibrate.moments import Moments
from mo.graph import Data, DType, Graph, Node, Stream, Tensor
from mo.ops import inverse
from mo.rewrite import Builder
from mo.rewrite.driver import replace
from mo.rewrite.lineage import names_of

from ..building.basics import cast
from .choice import Choice, Kernels, choose, choose_tables
from .readers import Use

_NAMES_IN_A_LINE = 3


class WeightEncoding:
    """How a format stores and reads one quantised weight. Each writer has a subclass."""

    kernels: Kernels

    def __init__(self, choice: Choice, model: Graph) -> None:
        assert choice.rounded is not None
        self.model = model
        self.weight, self.uses = choice.weight, choice.uses
        self.rounded, self.grid = choice.rounded, choice.rounded.grid
        axis, shape = self.rounded.axis, self.rounded.data.shape
        self.order = [axis, *(other for other in range(len(shape)) if other != axis)]
        self.shape = tuple(shape[axis] for axis in self.order)  # with the channels first, as the codes lie
        self._data: dict[str, Data] = {}
        self._reals: dict[Graph, Tensor] = {}

    def decode(self, new: Builder) -> Tensor:
        """Returns the weights as floats, with the channels first. 4-bit weights are read only by `product`."""
        raise NotImplementedError

    def reals(self, new: Builder) -> Tensor:
        if new.graph not in self._reals:
            self._reals[new.graph] = self.decode(new)
        return self._reals[new.graph]

    def permuted(self, new: Builder, order: list[int]) -> Tensor:
        """Returns the weights as floats, with their axes in another order."""
        return self.reals(new) if order == sorted(order) else new.Transpose(self.reals(new), perm=order)

    def product(self, new: Builder, x: Tensor) -> Tensor:
        """Multiplies each row of `x` with each channel."""
        return new.MatMul(x, new.Transpose(cast(new, self.reals(new), x.dtype), perm=[1, 0]))

    def lookup(self, new: Builder, indices: Tensor) -> Tensor:
        """Gathers some channels, as floats."""
        return new.Gather(self.reals(new), indices, axis=0)

    def codes(self, dtype: DType, shape: tuple[int, ...]) -> Tensor:
        """Returns the integer weights. Every call must give the same type and shape."""
        return self.stored("codes", Stream(dtype, shape, partial(self.rounded.packed, dtype.name[0] != "u")))

    def stored(self, part: str, data: Data) -> Tensor:
        """Returns a constant that is neither folded nor rounded. Those of one `part` share their data in the file."""
        tensor = Tensor.constant(self._data.setdefault(part, data), f"{names_of(self.weight)[0]}/{part}")
        tensor.made_of, tensor.must_stay = names_of(self.weight), True
        return tensor


def compress(branch: Branch, encoding: type[WeightEncoding], moments: Mapping[Node, Moments]) -> None:
    """`moments` are those of the layers' data, where they are known."""
    choices = choose(branch, encoding.kernels, moments)
    _store(branch, encoding, choices)
    _note(branch, choices)


def compress_tables(branch: Branch, encoding: type[WeightEncoding]) -> None:
    """Stores the embedding tables as int8, beside calibrated layers."""
    if choices := choose_tables(branch, encoding.kernels):
        for table in (encoding(x, branch.graph) for x in choices):
            for use in table.uses:
                _replace_use(use, table)
        names = [names_of(choice.weight)[0] for choice in choices]
        branch.notes.compressed |= dict.fromkeys(names, "int8")
        branch.notes.summary.append(f"Embedding tables stored as int8: {listed(names)}")


def _store(branch: Branch, encoding: type[WeightEncoding], choices: list[Choice]) -> None:
    uses = [
        (use, weight) for weight in (encoding(x, branch.graph) for x in choices if x.rounded) for use in weight.uses
    ]
    # A dense layer is rebuilt, so a weight that is its left operand must be replaced first.
    for use, weight in sorted(uses, key=lambda pair: pair[0].is_dense):
        _replace_use(use, weight)
    for body in reversed(list(branch.graph.with_bodies())):
        for node in [node for node in body.nodes if node.bodies]:
            body.drop_unused_captures(node)
        body.remove_dead(body.nodes)


def _replace_use(use: Use, weight: WeightEncoding) -> None:
    node, dtype = use.node, use.node.inputs[use.port].dtype
    new = Builder(node.graph, node.name)
    if use.is_dense:
        x = new.Transpose(node.input(0), perm=[1, 0]) if node.get("transA") else node.input(0)
        is_vector = x.known_shape is not None and x.rank == 1
        result = new.Squeeze(weight.product(new, new.Unsqueeze(x, [0])), [0]) if is_vector else weight.product(new, x)
        result = _scaled(new, cast(new, result, dtype), node.get("alpha", 1))
        if node.input(2) and node["beta"]:
            result = new.Add(result, _scaled(new, node.input(2), node["beta"]))
    elif use.is_lookup and list(use.order) == weight.order:
        result = cast(new, weight.lookup(new, node.input(1)), dtype)
    else:
        order = [inverse(weight.order)[axis] for axis in use.order]
        node.graph.set_input(node, use.port, cast(new, weight.permuted(new, order), dtype))
        return
    replace(new, {node.output: result})


def _scaled(new: Builder, x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else new.Mul(x, factor)


def _note(branch: Branch, choices: list[Choice]) -> None:
    notes, asked = branch.notes, branch.options.weight_format or "int8"
    flag = "--quantize dynamic" if branch.options.quantize else f"--weight_format {asked}"
    entries = list(map(_entry, choices))
    for entry in entries:
        if entry["type"] in ("int4", "int8"):
            notes.compressed[entry["name"]] = entry["type"]
    notes.remarks["weights"] = {"format": asked, "tensors": entries}
    notes.summary += _summary(entries)
    if not any(choice.rounded for choice in choices):
        why = "each weight has a reason to stay" if choices else "the model has no matrices or filters of floats"
        notes.warn(f"{flag} compresses nothing: {why}.")
    elif all(entry["type"] != asked for entry in entries):
        notes.warn(f"--weight_format {asked} gives what int8 does: each weight has a reason to stay wider.")


def _entry(choice: Choice) -> dict[str, Any]:
    weight, result = choice.weight, choice.rounded
    return {
        "name": names_of(weight)[0],
        "shape": list(weight.shape),
        "type": f"int{result.grid.bits}" if result else "float",
        "group_size": result.grid.group if result and result.grid.bits == 4 else None,
        "error": float(f"{result.error:.3g}") if result else None,
        "reason": choice.why_wider or None,
    }


def _summary(entries: list[dict[str, Any]]) -> Iterator[str]:
    counts = Counter(entry["type"] for entry in entries)
    groups = " or ".join(map(str, sorted({entry["group_size"] for entry in entries} - {None})))
    nibbles = f"int4, in groups of {groups}: {counts['int4']}. As " if groups else ""
    yield f"Weights stored as {nibbles}int8: {counts['int8']}. Left as floats: {counts['float']}."
    wider: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        if entry["reason"]:
            wider.setdefault((entry["type"], entry["reason"]), []).append(entry["name"])
    for (kind, reason), names in wider.items():
        yield f"  {kind}, since {reason}: {listed(names)}"


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMES_IN_A_LINE} more" if len(names) > _NAMES_IN_A_LINE else ""
    return ", ".join(f"'{name}'" for name in names[:_NAMES_IN_A_LINE]) + rest
