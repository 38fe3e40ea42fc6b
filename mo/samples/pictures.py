"""Reads pictures with Pillow, as RGB from 0 to 255, and fits them to a model's input."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..branch.preprocessing import plan_preprocessing
from ..constraints import constrain, nearest_sizes, within
from ..errors import Error
from ..graph import Array, dtypes
from ..host.runtimes import Feed
from ..symbolic import evaluate, symbols_of
from .arrays import Inputs, converted

try:
    from PIL import Image, ImageOps, UnidentifiedImageError
except ImportError as missing:
    raise Error(f"pictures need the package Pillow: {missing}", hint="Install it: pip install pillow") from None

LONGEST_SIDE = 1024  # where the input's size is open. A camera's picture would take gigabytes of activations.
_FORMATS = "AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"  # Pillow starts other programs for some others
_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}
_ORDERS = {2: ["HW"], 3: ["CHW", "HWC", "NHW"], 4: ["NCHW", "NHWC"], 5: ["NNCHW"]}
_NAME_THE_AXES = "--layout says which axis is which, as in --layout nchw."


def is_picture(path: Path) -> bool:
    try:
        _opened(path).close()
    except UnidentifiedImageError:
        return False
    except Exception:  # a damaged picture, which is reported when it is read
        return True
    return True


def _opened(path: Path) -> Any:
    Image.init()
    return Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])


class PictureInput:
    """The one input of a model that takes pictures."""

    def __init__(self, inputs: Inputs) -> None:
        analyzed = inputs.analyzed
        if len(inputs.tensors) != 1:
            raise Error(
                f"pictures fill one input, and the model has {len(inputs.tensors)}: {', '.join(inputs.tensors)}",
                hint="Give .npz files, or fix the other inputs with --freeze_placeholder_with_value.",
            )
        (self.tensor,) = inputs.tensors.values()
        name, plan = self.tensor.name, plan_preprocessing(analyzed).get(self.tensor)
        if self.tensor.known_shape is None:
            raise Error(f"pictures cannot be fitted to '{name}', which has no shape", hint="Give --input_shape.")
        self.axes = self._axes(inputs)
        if dtypes.is_float(self.tensor.dtype) and not (plan and (plan.mean or plan.scale)):
            raise Error(
                f"pictures are read as numbers from 0 to 255, and no mean or scale is given for the input '{name}'",
                hint="Give those of the model's training, as in --mean_values [124,116,104] --scale 58, or --scale 255."
                " --scale 1 says that it takes 0 to 255.",
            )
        self.permutation = inputs.permutation(self.tensor)
        self.clauses, self.symbols = constrain(analyzed.graph)
        self.shape_for = cache(self._shape_for)

    def feeds(self, paths: Sequence[Path]) -> Iterator[Feed]:
        """Yields a feed per picture, or per batch if the model has a fixed one. The first pictures fill up the last."""
        done, order = 0, [axis for axis, letter in enumerate(self.axes) if letter == "N"]
        order += [self.axes.index(letter) for letter in "HWC" if letter in self.axes]
        while done < len(paths):
            first = _read(paths[done])
            shape = self.shape_for(*first.size)
            sizes = {"C": 1} | dict(zip(self.axes, shape))
            count = int(np.prod([size for letter, size in zip(self.axes, shape) if letter == "N"]))
            pictures = [first, *(_read(paths[(done + index) % len(paths)]) for index in range(1, count))]
            batch = np.stack([_fitted(picture, sizes["W"], sizes["H"], sizes["C"]) for picture in pictures])
            array = batch.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
            yield {self.tensor.name: converted(array.transpose(self.permutation), self.tensor.dtype, str(paths[done]))}
            done += count

    def _axes(self, inputs: Inputs) -> str:
        """Returns a letter per axis of the source's input. N stands for all but the height, width and channels."""
        tensor = self.tensor
        if layout := inputs.layouts.get(tensor.name):
            named = {layout.source_axis(letter, tensor.rank): letter for letter in "CHW"}
            given = "".join(named.get(axis, "N") for axis in range(tensor.rank))
            if "H" in given and "W" in given:
                size = tensor.shape[given.index("C")] if "C" in given else 1
                if isinstance(size, int) and size not in _CHANNELS:
                    raise Error(f"a picture has 1, 3 or 4 channels, and the input {tensor} has {size}")
                return given
        orders = _ORDERS.get(tensor.rank, [])
        for channels in 3, 1, 4:
            for axes in orders:
                if "C" in axes and tensor.shape[axes.index("C")] == channels:
                    return axes
        if grey := [axes for axes in orders if "C" not in axes and (tensor.rank > 2 or tensor.shape[0] != 1)]:
            return grey[0]
        raise Error(f"cannot tell how a picture fits the input {tensor}", hint=_NAME_THE_AXES)

    def _shape_for(self, width: int, height: int) -> tuple[int, ...]:
        """Returns the valid input shape that is nearest to the picture's, with its proportions if a side is open."""
        dims = dict(zip(self.axes, self.tensor.shape))
        zoom = min(1, LONGEST_SIDE / max(width, height))
        for dim, side in (dims["H"], height), (dims["W"], width):
            zoom = dim / side if isinstance(dim, int) else zoom
        sizes = {"N": 1, "C": 3, "H": max(round(height * zoom), 1), "W": max(round(width * zoom), 1)}
        asked = {x.name: sizes[letter] for letter, dim in zip(self.axes, self.tensor.shape) for x in symbols_of(dim)}
        wanted = {symbol: within(symbol, asked.get(symbol.name, 1)) for symbol in self.symbols}
        if (found := nearest_sizes(self.clauses, wanted)) is None:
            raise Error(f"no size of the input {self.tensor} is found at which the model runs", hint="Give --dim.")
        chosen = asked | {symbol.name: size for symbol, size in found.items()}
        shape = tuple(int(evaluate(dim, {x: chosen[x.name] for x in symbols_of(dim)})) for dim in self.tensor.shape)
        if "C" in self.axes and shape[self.axes.index("C")] not in _CHANNELS:
            raise Error(f"a picture has 1, 3 or 4 channels, and the model needs {shape[self.axes.index('C')]}")
        return shape


def _read(path: Path) -> Any:
    """Returns the picture upright, as 8-bit RGBA."""
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
                picture = _in_8_bits(picture)
            return picture.convert("RGBA")
    except Exception as error:  # the decoders' errors share no narrower class
        raise Error(f"cannot read the picture {path}: {error}") from None


def _in_8_bits(picture: Any) -> Any:
    values = np.asarray(picture, np.float64)
    low, high = values.min(), values.max()
    white = 65535 if picture.mode != "F" else 1 if high <= 1 else 255
    if not 0 <= low <= high <= white:
        raise ValueError(
            f"its values run from {low:g} to {high:g}, which is no range of pixels. Give it as an .npz file"
        )
    return Image.fromarray((values * 255 / white).round().astype(np.uint8))


def _fitted(picture: Any, width: int, height: int, channels: int) -> Array:
    """Scales the picture to cover the size, and crops its middle. What is transparent becomes white."""
    if channels != 4:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return np.asarray(ImageOps.fit(picture.convert(_CHANNELS[channels]), (width, height), Image.Resampling.BILINEAR))
