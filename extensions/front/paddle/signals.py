"""Frames and Fourier transforms."""

import numpy as np

from mo.errors import Error
from mo.graph import Tensor
from mo.ops import require

from ..translate import MaybeComplex, is_complex, one_of
from .table import translation
from .translator import Translator


@translation("frame")
def frame(new: Translator, x: Tensor, *, frame_length: int, hop_length: int, axis: int = -1) -> Tensor:
    """Along the first axis it gives `[frames, length, ...]`, and along the last `[..., length, frames]`."""
    is_first = one_of("axis", axis, {0: True, -1: False})
    require(new.source, x.shape[axis], ">=", frame_length, "the length of the signal")
    starts = new.Range(0, new.Sub(new.size(x, axis), frame_length - 1), hop_length)
    places = new.Add(new.Unsqueeze(starts, [1]), new.count_to(frame_length))
    frames = new.Gather(x, places, axis=axis)
    # Paddle's own callers transpose it back, and the two cancel.
    return frames if is_first else new.Transpose(frames, perm=[*range(x.rank - 1), x.rank, x.rank - 1])


@translation("overlap_add")
def overlap_add(new: Translator, x: Tensor, *, hop_length: int, axis: int = -1) -> Tensor:
    """Cuts the frames into pieces of one hop. Rereading padded rows as shorter ones delays piece `i` by `i` hops."""
    is_first = one_of("axis", axis, {0: True, -1: False})
    rest = [*range(2, x.rank)] if is_first else [*range(x.rank - 2)]
    x = new.Transpose(x, perm=[*rest, 0, 1] if is_first else [*rest, x.rank - 1, x.rank - 2])
    front, count, length = new.sizes(x, range(len(rest))), new.size(x, -2), new.size(x, -1)
    batch = new.ReduceProd(front) if rest else 1
    pieces = new.Div(new.Add(length, hop_length - 1), hop_length)
    missing, hops = new.Sub(new.Mul(pieces, hop_length), length), new.Add(count, pieces)
    padded = new.Pad(new.reshaped(x, batch, count, length), new.vector(0, 0, 0, 0, pieces, missing))
    rows = new.Transpose(new.reshaped(padded, batch, hops, pieces, hop_length), perm=[0, 2, 1, 3])
    width = new.Mul(new.Sub(hops, 1), hop_length)
    delayed = new.reshaped(new.part(new.Flatten(rows, axis=1), 1, 0, new.Mul(pieces, width)), batch, pieces, width)
    total = new.Sub(width, missing)
    signal = new.reshaped(new.part(new.ReduceSum(delayed, [1], keepdims=0), 1, 0, total), front, total)
    return new.Transpose(signal, perm=[len(rest), *range(len(rest))]) if is_first else signal


def _axes(new: Translator, rank: int, axes: list[int]) -> list[int]:
    """Counts the axes behind an added first one, since DFT does not transform that."""
    if not axes:
        raise Error("it has no axes")
    return [axis + 1 for axis in new.source.axes(rank, axes)]


def _conjugate(new: Translator, x: Tensor) -> Tensor:
    return new.Mul(x, np.array([1, -1], x.dtype))


def _normalized(new: Translator, x: Tensor, sizes: Tensor, normalization: str, forward: bool, inverse: bool) -> Tensor:
    """Scales the result of DFTs over these sizes. ONNX's inverse has divided by them already."""
    powers = {"backward": float(not forward), "forward": float(forward), "ortho": 0.5}
    power = inverse - one_of("normalization", normalization, powers)
    return new.Mul(x, new.Pow(new.cast(new.ReduceProd(sizes, keepdims=0), x.dtype), power)) if power else x


@translation("fft_r2c")
def fft_r2c(
    new: Translator, x: Tensor, *, axes: list[int], normalization: str, forward: bool, onesided: bool
) -> Tensor:
    *others, last = axes = _axes(new, x.rank, axes)
    signal = new.Unsqueeze(x, [0, -1])
    spectrum = new.DFT(signal, None, last, onesided=int(onesided))
    for axis in others:
        spectrum = new.DFT(spectrum, None, axis)
    spectrum = new.Squeeze(spectrum if forward else _conjugate(new, spectrum), [0])
    return _normalized(new, spectrum, new.sizes(signal, axes), normalization, forward, inverse=False)


@translation("fft_c2c")
def fft_c2c(new: Translator, x: MaybeComplex, *, axes: list[int], normalization: str, forward: bool) -> Tensor:
    x = _with_batch(new, x)
    axes = _axes(new, x.rank - 2, axes)
    for axis in axes:
        x = new.DFT(x, None, axis, inverse=int(not forward))
    return _normalized(new, new.Squeeze(x, [0]), new.sizes(x, axes), normalization, forward, not forward)


@translation("fft_c2r")
def fft_c2r(
    new: Translator, x: MaybeComplex, *, axes: list[int], normalization: str, forward: bool, last_dim_size: int = 0
) -> Tensor:
    """The last of the axes holds one side of a symmetric spectrum."""
    x = _with_batch(new, x)
    *others, last = axes = _axes(new, x.rank - 2, axes)
    x = _conjugate(new, x) if forward else x
    for axis in others:
        x = new.DFT(x, None, axis, inverse=1)
    x = new.DFT(x, last_dim_size if last_dim_size > 0 else None, last, inverse=1, onesided=1)
    return _normalized(new, new.Squeeze(x, [0, -1]), new.sizes(x, axes), normalization, forward, inverse=True)


def _with_batch(new: Translator, x: Tensor) -> Tensor:
    if not is_complex(x):
        raise Error("its input is not complex")
    return new.Unsqueeze(x, [0])


@translation("stft", legacy="(X, Window)")
def stft(
    new: Translator, x: Tensor, window: Tensor, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool
) -> Tensor:
    frames = new.Transpose(frame(new, x, frame_length=n_fft, hop_length=hop_length), perm=[0, 2, 1])
    how = "ortho" if normalized else "backward"
    spectra = fft_r2c(new, new.Mul(frames, window), axes=[2], normalization=how, forward=True, onesided=onesided)
    return new.Transpose(spectra, perm=[0, 2, 1, 3])
