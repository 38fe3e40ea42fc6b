"""Fourier transforms and casts. A complex tensor has a further, last axis for its two parts.

Any other operator refuses a complex type, since its attribute `T` names it.
"""

import numpy as np

from mo.errors import Error
from mo.front.tensorflow.graphs import DOMAIN
from mo.graph import Tensor, dtypes

from ..tf_common import slicing
from ..translate import MaybeComplex, Translator, elementwise
from .table import translation

_TYPES = "T Tout Treal Tcomplex"
_TRANSFORMS = {
    f"{kind}{end}": count for kind in ("FFT", "IFFT", "RFFT", "IRFFT") for count, end in enumerate(("", "2D", "3D"), 1)
}


def is_complex(x: Tensor) -> bool:
    """Whether a tensor of the source is complex. It must not be translated yet."""
    while (node := x.producer) is not None:
        op = node.op.removeprefix(DOMAIN)
        if node.bodies:
            port = node.outputs.index(x)
            return any(is_complex(body.outputs[port]) for side, body in node.bodies.items() if side != "cond")
        if op != "Identity" or "T" in node.attrs:
            dtype = node.attrs.get("DstT") or node.attrs.get("Tout") or node.attrs.get("T")
            gives_parts = op in ("Real", "Imag", "ComplexAbs", "Angle") or op.startswith("IRFFT")
            return not gives_parts and (op in (*_TRANSFORMS, "Complex") or _is_complex_type(dtype))
        x = node.input(0)
    return x.dtype.kind == "c"


def _is_complex_type(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind == "c"


def _paired(new: Translator, x: Tensor) -> Tensor:
    """A constant is still of a complex type."""
    return new.constant(np.stack([x.array().real, x.array().imag], -1)) if x.dtype.kind == "c" else x


def _parts(new: Translator, x: Tensor) -> list[Tensor]:
    return slicing.unstack(new, _paired(new, x), -1, 2)


@translation("Cast", ignores="SrcT DstT")
def cast(new: Translator, x: MaybeComplex, *, Truncate: bool = False) -> Tensor:
    source, wanted = (new.source.attrs.get(name) for name in ("SrcT", "DstT"))
    if _is_complex_type(wanted):
        dtype = np.finfo(wanted).dtype
        if _is_complex_type(source):
            return new.cast(_paired(new, x), dtype)
        return new.Pad(new.Unsqueeze(new.cast(x, dtype), [-1]), [*[0] * (2 * x.rank + 1), 1])
    dtype = new.element_type(wanted)
    if Truncate and dtypes.is_float(dtype) and dtype.itemsize < x.dtype.itemsize:
        raise Error("its 'Truncate' rounds towards zero, which has no translation")
    return new.cast(_parts(new, x)[0] if _is_complex_type(source) else x, dtype)


@translation("Complex", ignores=_TYPES)
def complex_(new: Translator, real: Tensor, imaginary: Tensor) -> Tensor:
    both = [new.Expand(real, new.Shape(imaginary)), new.Expand(imaginary, new.Shape(real))]
    return slicing.stack(new, both, -1)


@translation("Real", "Imag", ignores=_TYPES)
def part(new: Translator, x: MaybeComplex) -> Tensor:
    return _parts(new, x)[new.operator == "Imag"]


@translation("ComplexAbs", ignores=_TYPES)
def magnitude(new: Translator, x: MaybeComplex) -> Tensor:
    return new.ReduceL2(_paired(new, x), [-1], keepdims=0)


@translation("Angle", ignores=_TYPES)
def angle(new: Translator, x: MaybeComplex) -> Tensor:
    return elementwise.atan2(new, *reversed(_parts(new, x)))


@translation("Conj", ignores=_TYPES)
def conjugate(new: Translator, x: MaybeComplex) -> Tensor:
    return new.Mul(_paired(new, x), [1.0, -1.0])


@translation(*(op for op in _TRANSFORMS if "R" not in op), ignores=_TYPES)
def fft(new: Translator, x: MaybeComplex) -> Tensor:
    x, op = _paired(new, x), new.operator
    for axis in range(x.rank - 1 - _TRANSFORMS[op], x.rank - 1):
        x = new.DFT(x, None, axis, inverse=int(op.startswith("I")))
    return x


def _unless_whole(x: Tensor, axis: int, length: Tensor | int) -> Tensor | int | None:
    return None if length == x.shape[axis] else length


@translation("RFFT", "RFFT2D", "RFFT3D", ignores=_TYPES)
def real_fft(new: Translator, x: Tensor, lengths: Tensor) -> Tensor:
    axes, x = range(x.rank - 1, -1, -1), new.Unsqueeze(x, [-1])
    for at, (axis, length) in enumerate(zip(axes, reversed(slicing.items(new, lengths)))):
        x = new.DFT(x, _unless_whole(x, axis, length), axis, onesided=int(not at))
    return x


@translation("IRFFT", "IRFFT2D", "IRFFT3D", ignores=_TYPES)
def inverse_real_fft(new: Translator, x: MaybeComplex, lengths: Tensor) -> Tensor:
    x, (*others, last) = _paired(new, x), slicing.items(new, lengths)
    for axis, length in enumerate(others, x.rank - 2 - len(others)):
        x = new.DFT(x, _unless_whole(x, axis, length), axis, inverse=1)
    # The upper half of the spectrum mirrors the lower, conjugated.
    places = new.count_to(last)
    mirrored = new.Min(places, new.Sub(last, places))
    signs = new.Where(new.Unsqueeze(new.Equal(places, mirrored), [1]), np.ones(2, x.dtype), np.array([1, -1], x.dtype))
    whole = new.Mul(new.Gather(x, mirrored, axis=x.rank - 2), signs)
    return new.Gather(new.DFT(whole, None, x.rank - 2, inverse=1), 0, axis=-1)
