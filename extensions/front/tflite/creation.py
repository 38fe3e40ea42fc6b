"""Operators that make tensors from sizes and numbers."""

from mo.graph import Tensor, dtypes

from ..tf_common import creation
from ..translate import Integers, MaybeComplex, is_complex
from .translator import Translator, translation

translation("RANK")(creation.rank)
translation("BROADCAST_ARGS")(creation.broadcast_sizes)
translation("FILL")(creation.fill)
translation("RANGE")(creation.range_)


@translation("SHAPE", ignores="output_type")
def shape(new: Translator, x: MaybeComplex) -> Tensor:
    return new.Shape(x, end=-1 if is_complex(x) else None)


@translation("ZEROS_LIKE")
def zeros_like(new: Translator, x: Tensor) -> Tensor:
    return new.filled(0, x.dtype, new.Shape(x))


# No two runtimes draw the same numbers from a seed.
@translation("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", ignores="seed seed2")
def random(new: Translator, sizes: Integers) -> Tensor:
    op = "RandomUniformLike" if new.operator == "RANDOM_UNIFORM" else "RandomNormalLike"
    return new.call(op, new.filled(0, dtypes.FLOAT32, sizes))


@translation("MULTINOMIAL", ignores="seed seed2")
def multinomial(new: Translator, logits: Tensor, samples: int) -> Tensor:
    return new.Multinomial(logits, sample_size=samples)
