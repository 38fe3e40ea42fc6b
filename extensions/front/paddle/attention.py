"""Fused attention, as plain products. The middle phase fuses it again where the format has an operator for it."""

from mo.graph import ABSENT, Tensor, dtypes
from mo.symbolic import same

from ..translate import check_equal_sizes
from .table import translation
from .translator import Translator, refuse_training


@translation("flash_attn", legacy="(q, k, v, fixed_seed_offset, attn_mask) -> out", ignores="return_softmax rng_name")
def flash_attention(
    new: Translator,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    seed: Tensor = ABSENT,
    mask: Tensor = ABSENT,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    is_test: bool = False,
) -> Tensor:
    return attention(new, queries, keys, values, mask, causal=causal, dropout_p=dropout, is_test=is_test)


@translation(
    "memory_efficient_attention", legacy="(query, key, value, bias) -> output", ignores="max_seqlen_q max_seqlen_k 8 9"
)
def attention(
    new: Translator,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    bias: Tensor = ABSENT,
    *,
    causal: bool = False,
    dropout_p: float = 0.0,
    scale: float = -1.0,
    is_test: bool = False,
) -> Tensor:
    """The operands are `[batch, length, heads, width]`. A negative scale stands for the usual one.

    The greatest lengths, operands 8 and 9 in PIR, matter only for packed sequences.
    """
    if dropout_p and not is_test:
        refuse_training("it drops weights at random")
    if not same(queries.shape[2], keys.shape[2]):
        heads = new.size(queries, 2)
        shared = new.Div(new.count_to(heads), new.Div(heads, new.size(keys, 2)))
        keys, values = (new.Gather(x, shared, axis=2) for x in (keys, values))
    usual = new.Pow(new.cast(new.size(queries, 3), dtypes.FLOAT32), -0.5)
    scaled = new.Mul(new.Transpose(queries, perm=[0, 2, 1, 3]), new.number(usual if scale < 0 else scale, keys.dtype))
    scores = new.MatMul(scaled, new.Transpose(keys, perm=[0, 2, 3, 1]))
    scores = new.Add(scores, new.cast(bias, scores.dtype)) if bias else scores
    scores = new.Add(scores, _causal_bias(new, scores)) if causal else scores
    result = new.MatMul(new.Softmax(scores, axis=-1), new.Transpose(values, perm=[0, 2, 1, 3]))
    return new.Transpose(result, perm=[0, 2, 1, 3])


def _causal_bias(new: Translator, scores: Tensor) -> Tensor:
    rows, columns = (new.size(scores, axis) for axis in (2, 3))
    if not same(*scores.shape[2:]):
        why = "the corner at which the causal mask starts depends on the GPU kernel"
        check_equal_sizes(new, rows, columns, why, "the difference between its numbers of queries and keys")
    is_later = new.Greater(new.count_to(columns), new.Unsqueeze(new.count_to(rows), [1]))
    return new.Where(is_later, new.number(float("-inf"), scores.dtype), 0.0)


@translation("fused_softmax_mask", legacy="(X, Mask)")
def masked_softmax(new: Translator, x: Tensor, mask: Tensor) -> Tensor:
    return new.Softmax(new.Add(x, new.cast(mask, x.dtype)), axis=-1)


@translation("fused_softmax_mask_upper_triangle")
def causal_softmax(new: Translator, x: Tensor) -> Tensor:
    return masked_softmax(new, x, _causal_bias(new, x))
