"""Complex tensors, each held as a real one with a last axis for the two parts.

Most operators are linear in each operand, so their translations for real tensors serve, once for each part.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mo.errors import Error
from mo.front.paddle.graphs import DOMAIN
from mo.graph import ABSENT, Node, Tensor, dtypes

from ..translate import MaybeComplex, is_complex
from ..translate.table import Translation
from .arithmetic import atan2
from .table import find_translation, translation
from .translator import Translator

Pairs: TypeAlias = dict[Tensor, Tensor]
Build: TypeAlias = Callable[[Translator, Translation], tuple[Pairs, Pairs]]


def parts(new: Translator, x: Tensor) -> tuple[Tensor, Tensor]:
    if not is_complex(x):
        return x, new.filled(0, x.dtype, new.sizes(x, range(x.rank)))
    if (join := x.made_by("Concat")) and join["axis"] in (-1, x.rank - 1) and len(join.inputs) == 2:
        first, second = (part.made_by("Unsqueeze") for part in join.inputs)
        if first and second and first.input(1).tolist() == second.input(1).tolist() == [-1]:
            return first.input(0), second.input(0)
    return new.Gather(x, 0, axis=-1), new.Gather(x, 1, axis=-1)


@translation("complex", legacy="(X, Y)")
def joined(new: Translator, real: Tensor, imaginary: Tensor) -> Tensor:
    if real.shape != imaginary.shape:
        real = new.Expand(real, new.Shape(imaginary))
        imaginary = new.Expand(imaginary, new.Shape(real))
    return new.Concat(new.Unsqueeze(real, [-1]), new.Unsqueeze(imaginary, [-1]), axis=-1)


@translation("as_real", "as_complex")
def reinterpret(new: Translator, x: MaybeComplex) -> Tensor:
    return new.Identity(x)


@translation("real")
def real(new: Translator, x: MaybeComplex) -> Tensor:
    return parts(new, x)[0]


@translation("imag")
def imag(new: Translator, x: MaybeComplex) -> Tensor:
    return parts(new, x)[1]


@translation("conj")
def conjugate(new: Translator, x: MaybeComplex) -> Tensor:
    return new.Mul(x, np.array([1, -1], x.dtype)) if is_complex(x) else x


@translation("abs")
def absolute(new: Translator, x: MaybeComplex) -> Tensor:
    return new.ReduceL2(x, [-1], keepdims=0) if is_complex(x) else new.Abs(x)


@translation("angle")
def angle(new: Translator, x: MaybeComplex) -> Tensor:
    return atan2(new, *reversed(parts(new, x)))


def _on(new: Translator, plain: Translation, operands: list[Tensor], is_imaginary: bool = False) -> Pairs:
    """Runs the translation for real tensors on other operands. The numbers that it adds or fills in are real."""
    zero = [new.constant(0.0)]
    numbers = ("bias", "pad_value", "value", "str_value")
    new.operands = operands
    new.overrides = {name: zero for name in numbers if is_imaginary and name in new.source.attrs}
    return plain.build(new)


def _moved(new: Translator, plain: Translation, has_real_terms: bool = False) -> tuple[Pairs, Pairs]:
    """Treats each part on its own. A real operand is a size, an index or a factor, unless it is a term."""
    split = [parts(new, x) if has_real_terms or is_complex(x) else (x, x) for x in new.source.inputs]
    return _on(new, plain, [a for a, _ in split]), _on(new, plain, [b for _, b in split], is_imaginary=True)


def _added(new: Translator, plain: Translation) -> tuple[Pairs, Pairs]:
    return _moved(new, plain, has_real_terms=True)


def _filled(new: Translator, plain: Translation) -> tuple[Pairs, Pairs]:
    """For operators that read only the shapes of their operands, and perhaps a value to fill in."""
    value = new.slot("ValueTensor" if new.is_legacy else int(not new.source.op.endswith("full_with_tensor")))
    if any(map(is_complex, value)):
        return _moved(new, plain)
    first = _on(new, plain, [parts(new, x)[0] if is_complex(x) else x for x in new.source.inputs])
    return first, {old: parts(new, x)[1] for old, x in first.items()}


def _multiplied(new: Translator, plain: Translation) -> tuple[Pairs, Pairs]:
    if sum(map(is_complex, new.source.inputs)) == 1:
        return _moved(new, plain)
    if len(new.source.inputs) != 2 or new.source.get("bias"):
        raise Error("it multiplies complex tensors, and has a third operand or a bias")
    (a, b), (c, d), out = *(parts(new, x) for x in new.source.inputs), new.source.output
    ac, bd, ad, bc = (_on(new, plain, list(pair))[out] for pair in ((a, c), (b, d), (a, d), (b, c)))
    return {out: new.Sub(ac, bd)}, {out: new.Add(ad, bc)}


def _divided(new: Translator, plain: Translation) -> tuple[Pairs, Pairs]:
    x, y = new.source.inputs
    if not is_complex(y):
        return _moved(new, plain)
    (a, b), (c, d), out = parts(new, x), parts(new, y), new.source.output
    # Scaling first keeps the squares from overflowing or vanishing.
    greatest = new.Max(new.Abs(c), new.Abs(d))
    c, d = new.Div(c, greatest), new.Div(d, greatest)
    norm = new.Mul(new.Add(new.Mul(c, c), new.Mul(d, d)), greatest)
    # The plain division aligns the operands' axes, so each factor goes in as its reciprocal.
    ac, bd, ad, bc = (_on(new, plain, [z, new.Div(norm, w)])[out] for z, w in ((a, c), (b, d), (a, d), (b, c)))
    return {out: new.Add(ac, bd)}, {out: new.Sub(bc, ad)}


def _exponential(new: Translator, plain: Translation) -> tuple[Pairs, Pairs]:
    (growth, turn), out = parts(new, new.source.input(0)), new.source.output
    length = new.Exp(growth)
    return {out: new.Mul(length, new.Cos(turn))}, {out: new.Mul(length, new.Sin(turn))}


_BUILDS: dict[str, Build] = {
    name: build
    for build, names in (
        (_moved, "assign share_data reshape reshape2 flatten flatten_contiguous_range squeeze squeeze2 unsqueeze"),
        (_moved, "unsqueeze2 concat stack split split_with_num unbind unstack expand expand_v2 tile flip roll slice"),
        (_moved, "strided_slice gather gather_nd index_select take_along_axis where set_value_with_tensor pad3d"),
        (_moved, "frame overlap_add sum reduce_sum mean reduce_mean cumsum add_n tril triu tril_triu diagonal"),
        (_added, "add elementwise_add subtract elementwise_sub pad cast"),
        (_filled, "full fill_constant full_with_tensor full_like fill_any_like shape shape64 numel size"),
        (_multiplied, "multiply elementwise_mul matmul matmul_v2 bmm mv einsum kron scale"),
        (_divided, "divide elementwise_div"),
        (_exponential, "exp"),
    )
    for name in names.split()
}


class _ByParts(Translation):
    def __init__(self, plain: Translation, of_parts: Build) -> None:
        self.plain, self.of_parts = plain, of_parts

    def build(self, new: Translator) -> Pairs:  # type: ignore[override]
        new.takes_parts = True
        reals, imaginaries = self.of_parts(new, self.plain)
        pairs = {}
        for old, x in reals.items():
            if is_complex(old):
                pairs[old] = joined(new, x, imaginaries[old])
            elif self.of_parts is not _filled and not new.source.op.endswith("cast"):
                raise Error("its result is complex, but the program declares it as real", hint="Cast its real operand.")
            else:  # a cast drops the imaginary part, unless it is to booleans
                pairs[old] = new.Or(x, imaginaries[old]) if x.dtype == dtypes.BOOL else x
        return pairs


def find_for_any_numbers(node: Node) -> Translation | None:
    """Looks up a translation, and adapts it if the node has complex operands or results."""
    plain, build = find_translation(node), _BUILDS.get(node.op.removeprefix(DOMAIN).removesuffix("_"))
    if plain and build and any(is_complex(x) for x in (*node.inputs, *node.outputs) if x is not ABSENT):
        return _ByParts(plain, build)
    return plain
