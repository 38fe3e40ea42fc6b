"""What the user asked for, whether on the command line or not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Format: TypeAlias = Literal["ir", "onnx"]
# A dimension is a size, a range of sizes, or None for any size.
GivenShape: TypeAlias = tuple[int | range | None, ...]


@dataclass(frozen=True)
class Options:
    """One field per flag of mo/cli/flags.py, in its groups, with the flag's default."""

    input_model: Path = Path("model.onnx")  # the default names a model that is given in memory
    output_dir: Path = Path()
    model_name: str | None = None
    output_formats: tuple[Format, ...] = ("ir",)

    input_shapes: tuple[GivenShape, ...] = ()

    compress_to_fp16: bool = True
    static_shape: bool = False

    report: str | None = None  # a path, or "-" for the terminal

    @property
    def stem(self) -> str:
        return self.model_name or self.input_model.stem
