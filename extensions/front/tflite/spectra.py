"""The real Fourier transform. A complex tensor has a last axis for its two parts."""

from mo.errors import Error
from mo.graph import Tensor
from mo.ops import require

from ..translate import MaybeComplex, is_complex
from .translator import Translator, translation


@translation("RFFT2D")
def rfft2d(new: Translator, x: Tensor, lengths: list[int]) -> Tensor:
    """The last two axes are cut or padded with zeros to the lengths."""
    require(new.source, x.rank, ">=", 2, "the rank of its input")
    for axis, length in zip((x.rank - 2, x.rank - 1), lengths, strict=True):
        x = new.part(x, axis, 0, length)
        x = new.Pad(x, new.vector(0, new.Sub(length, new.size(x, axis))), None, [axis])
    # DFT needs a batch axis.
    y = new.DFT(new.Unsqueeze(x, [0, x.rank + 1]), None, x.rank, onesided=1)
    return new.Squeeze(y if lengths[0] == 1 else new.DFT(y, None, x.rank - 1), [0])


@translation("REAL", "IMAG", "COMPLEX_ABS")
def real_result(new: Translator, x: MaybeComplex) -> Tensor:
    if not is_complex(x) or x.dtype.kind == "c":
        raise Error("its input does not come from a Fourier transform")
    if new.operator == "COMPLEX_ABS":
        return new.ReduceL2(x, [x.rank - 1], keepdims=0)
    return new.Gather(x, int(new.operator == "IMAG"), axis=x.rank - 1)
