"""Decoders of tag and token sequences, on batches that are padded to one length."""

from mo.errors import Error
from mo.graph import ABSENT, DType, Tensor, dtypes
from mo.rewrite import Builder

from ..translate import scanned
from .table import translation
from .translator import Translator


@translation("sequence_mask", legacy="(X, MaxLenTensor|maxlen) -> Y")
def sequence_mask(new: Translator, lengths: Tensor, max_len: Tensor, *, out_dtype: DType = dtypes.INT64) -> Tensor:
    """A negative `max_len` stands for the greatest length."""
    width = new.number(max_len, dtypes.INT64)
    if not new.is_at_least(width, 0):
        longest = new.cast(new.ReduceMax(lengths, keepdims=0), dtypes.INT64)
        width = longest if width.is_constant else new.Where(new.Less(width, 0), longest, width)
    return new.cast(new.Less(new.cast(new.count_to(width), lengths.dtype), new.Unsqueeze(lengths, [-1])), out_dtype)


def _traced_back(new: Translator, pointers: Tensor, last: Tensor) -> Tensor:
    """Follows `[time, batch, choices]` pointers to the step before, and returns the choices made at each time."""

    def step(inner: Builder, choice: Tensor, row: Tensor) -> list[Tensor]:
        return [inner.GatherElements(row, choice, axis=1), choice]

    return scanned(new, step, [last], [pointers], stacks=1, backwards=True)[1]


@translation("gather_tree", legacy="(Ids, Parents)")
def gather_tree(new: Translator, ids: Tensor, parents: Tensor) -> Tensor:
    beams = new.Expand(new.count_to(new.size(ids, 2)), new.sizes(ids, [1, 2]))
    pointers = new.reshaped(new.cast(parents, dtypes.INT64), new.Shape(ids))
    return new.GatherElements(ids, _traced_back(new, pointers, beams), axis=2)


def _column(new: Translator, lengths: Tensor, batch: Tensor) -> Tensor:
    return new.reshaped(new.cast(lengths, dtypes.INT64), new.size(batch, 0), 1)


def _best_paths(
    new: Translator, emissions: Tensor, transitions: Tensor, lengths: Tensor, start: Tensor, stop: Tensor
) -> tuple[Tensor, Tensor]:
    """Runs the Viterbi algorithm. It returns each sequence's best score, and its tags padded with 0."""

    def step(inner: Builder, scores: Tensor, row: Tensor, is_on: Tensor, moves: Tensor, tags: Tensor) -> list[Tensor]:
        sums = inner.Add(inner.Unsqueeze(scores, [1]), moves)
        grown = inner.Add(inner.ReduceMax(sums, [2], keepdims=0), row)
        return [inner.Where(is_on, grown, scores), inner.Where(is_on, inner.ArgMax(sums, axis=2, keepdims=0), tags)]

    rows, lengths = new.Transpose(emissions, perm=[1, 0, 2]), _column(new, lengths, emissions)
    times = new.along(new.count_to(new.size(rows, 0)), 0, 3)
    is_inside, first = new.Less(times, lengths), new.Gather(rows, 0)
    # The first step changes nothing. It keeps the loops from being empty for a sequence of one item.
    steps = [rows, new.And(is_inside, new.Greater(times, 0))]
    tables = [new.Transpose(transitions, perm=[1, 0]), new.count_to(new.size(rows, 2))]
    scores, pointers = scanned(new, step, [new.Add(first, start) if start else first], steps, tables, stacks=1)
    if stop:
        scores = new.Where(new.Greater(lengths, 0), new.Add(scores, stop), scores)
    tags = new.Where(is_inside, _traced_back(new, pointers, new.ArgMax(scores, axis=1)), 0)
    return new.ReduceMax(scores, [1], keepdims=0), new.Transpose(new.Squeeze(tags, [2]), perm=[1, 0])


@translation("viterbi_decode", legacy="(Input, Transition, Length) -> Scores, Path")
def viterbi_decode(
    new: Translator, emissions: Tensor, transitions: Tensor, lengths: Tensor, *, include_bos_eos_tag: bool = True
) -> tuple[Tensor, Tensor]:
    """The paths are only as long as the longest sequence."""
    start, stop = (new.Gather(transitions, row) if include_bos_eos_tag else ABSENT for row in (-1, -2))
    scores, paths = _best_paths(new, emissions, transitions, lengths, start, stop)
    return scores, new.part(paths, 1, 0, new.ReduceMax(lengths, keepdims=0))


@translation("crf_decoding", legacy="(Emission, Transition, Label, Length) -> ViterbiPath")
def crf_decoding(
    new: Translator, emissions: Tensor, transitions: Tensor, label: Tensor = ABSENT, lengths: Tensor = ABSENT
) -> Tensor:
    """With labels, it marks the tags that equal them."""
    _require_padded(lengths)
    start, stop = (new.Gather(transitions, row) for row in (0, 1))
    paths = _best_paths(new, emissions, new.part(transitions, 0, 2), lengths, start, stop)[1]
    if not label:
        return paths
    is_inside = new.Less(new.count_to(new.size(paths, 1)), _column(new, lengths, paths))
    return new.cast(new.And(is_inside, new.Equal(paths, new.reshaped(label, new.Shape(paths)))), dtypes.INT64)


@translation("ctc_align", legacy="(Input, InputLength) -> Output, OutputLength")
def ctc_align(
    new: Translator,
    tokens: Tensor,
    lengths: Tensor = ABSENT,
    *,
    blank: int = 0,
    merge_repeated: bool = True,
    padding_value: int = 0,
) -> tuple[Tensor, Tensor]:
    _require_padded(lengths)
    places = new.count_to(new.size(tokens, 1))
    is_token = new.Not(new.Equal(tokens, new.number(blank, tokens.dtype)))
    is_kept = new.And(is_token, new.Less(places, _column(new, lengths, tokens)))
    if merge_repeated:
        before = new.Gather(tokens, new.Max(new.Sub(places, 1), 0), axis=1)
        is_kept = new.And(is_kept, new.Or(new.Equal(places, 0), new.Not(new.Equal(tokens, before))))
    # A stable partition: the kept tokens go to the front, and the others fill the row from its end.
    counts = new.CumSum(new.cast(is_kept, dtypes.INT64), 1)
    targets = new.Sub(new.Where(is_kept, counts, new.Add(new.Sub(new.size(tokens, 1), places), counts)), 1)
    padded = new.Where(is_kept, tokens, new.number(padding_value, tokens.dtype))
    return new.ScatterElements(tokens, targets, padded, axis=1), new.cast(new.part(counts, 1, -1), tokens.dtype)


def _require_padded(lengths: Tensor) -> None:
    if not lengths:
        hint = "Export it with padded sequences and their lengths."
        raise Error("it has no lengths, and Paddle would read the sequence offsets (LoD) of its input", hint=hint)
