"""Small TFLite files, at least one for each translation. A case is a `Net` and the keywords for `check`."""

import struct
from functools import partial
from itertools import count

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_models import Net, T, codes, const, fed, out, single, state

from support import weight

CASES = {}
_SEEDS = count(1)
I32, I64, BOOL = "int32", "int64", "bool"
SAME, VALID = 0, 1


def add(net, label, **limits):
    CASES[next(f"{label}-{at}" for at in count() if f"{label}-{at}" not in CASES)] = net, limits


def case(name, *operands, limits=None, **options):
    add(single(name, *operands, **options), name, **limits or {})


def w(*shape, gain=1.0):
    return weight(*shape, seed=next(_SEEDS)) * np.float32(gain)


def x(*shape):
    return fed(w(*shape))


def ints(*values):
    return fed(np.array(values, np.int32))


def marks(*shape):
    return fed(w(*shape) > 0)


def q(*shape, scale=0.05, zero=3, dtype="int8"):
    return fed(codes(*shape, dtype=dtype, seed=next(_SEEDS)), scale, zero)


def qw(*shape, scale=0.01, zero=0, axis=0, dtype="int8"):
    return const(codes(*shape, dtype=dtype, seed=next(_SEEDS)), scale, zero, axis)


def bias(size, scale, dtype="int32"):
    return const(codes(size, dtype=dtype, seed=next(_SEEDS), most=3000), scale)


def window(stride_h=1, stride_w=1, **others):
    return {"strideH": stride_h, "strideW": stride_w, **others}


for name in """ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG ROUND SIGN SIN TANH SQUARE RELU RELU6 RELU_0_TO_1
    RELU_N1_TO_1 LOG_SOFTMAX ZEROS_LIKE L2_NORMALIZATION GELU MATRIX_DIAG""".split():  # noqa: SIM905
    case(name, fed(w(2, 3, 4, gain=4)))
for name in "LOG", "SQRT", "RSQRT":
    case(name, fed(np.abs(w(5)) + 0.1))
for name in "MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD PRELU".split():  # noqa: SIM905
    case(name, x(2, 3, 4), w(3, 1))
for name in "ATAN2", "ADD_N", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM":
    case(name, x(3, 4), x(3, 4))
for name, activation in ("ADD", 1), ("SUB", 2), ("MUL", 3), ("DIV", 0):
    case(name, x(2, 3), w(3, gain=4), fusedActivationFunction=activation)
    case(name, ints(-7, 7, 9), [2, -3, 1], to=out(I32), fusedActivationFunction=activation)
for name in "FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "STABLEHLO_AND":
    case(name, ints(-7, 7, 9), [2, -3, 3], to=out(I32))
for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():  # noqa: SIM905
    case(name, ints(1, 2, 3), 2, to=out(BOOL))
for name in "LOGICAL_AND", "LOGICAL_OR":
    case(name, marks(8), marks(8), to=out(BOOL))
case("LOGICAL_NOT", marks(4), to=out(BOOL))
case("POW", fed(np.abs(w(4))), 1.5)
case("RIGHT_SHIFT", ints(-7, 7, 900, -5), [1, 0, 4, 20], to=out(I32))
case("BUCKETIZE", fed(np.float32([-3, 0, 0.5, 1, 7])), to=out(I32), boundaries=[0, 1, 2])
case("LEAKY_RELU", x(6), alpha=0.3)
case("GELU", x(6), approximate=True)
case("SOFTMAX", x(2, 5), beta=0.5)
case("L2_NORMALIZATION", fed(np.zeros((1, 3), np.float32)))
case("LOCAL_RESPONSE_NORMALIZATION", x(1, 2, 2, 6), radius=2, bias=1.5, alpha=0.3, beta=0.6)
case("FAKE_QUANT", x(40), min=-0.7, max=1.1, numBits=4)
case("CAST", fed(w(6, gain=5)), to=out(I32))
case("CAST", q(6), to=out())
case("BITCAST", ints(-1, 5), to=out("uint32"))
case("DEQUANTIZE", fed(w(4).astype(np.float16)))

for name in "SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN":
    case(name, x(2, 3, 4), [0, -1, 2], keepDims=name == "MEAN")
for name in "REDUCE_ANY", "REDUCE_ALL":
    case(name, marks(6, 2), [1], to=out(BOOL))
case("SUM", x(2, 3), np.zeros(0, np.int32))
case("ARG_MAX", x(3, 4), -1, to=out(I32), outputType=2)
case("ARG_MIN", x(3, 4), [0], to=out(I64), outputType=4)
case("CUMSUM", x(3, 4), 1, exclusive=True, reverse=True)
case("TOPK_V2", x(2, 6), 3, to=[out(), out(I32)])

case("SHAPE", x(2, 3), to=out(I32), outType=2)
case("RANK", x(2, 3), to=out(I32))
case("BROADCAST_ARGS", ints(2, 1, 3), [4, 1], to=out(I32))
case("FILL", [2, 3], fed(np.float32(1.5)))
case("RANGE", fed(np.int32(7)), -2, -3, to=out(I32))
case("RESHAPE", x(2, 6), [3, -1])
case("RESHAPE", x(2, 6), newShape=[-1, 3])
case("RESHAPE", x(1, 1), newShape=[0])
case("SQUEEZE", x(1, 3, 1))
case("SQUEEZE", x(1, 3, 1), squeezeDims=[-1])
case("EXPAND_DIMS", x(2, 3), -1)
case("TRANSPOSE", x(2, 3, 4), [1, -1, 0])
case("BROADCAST_TO", x(3, 1), [2, 3, 4])
case("TILE", x(2, 3), [2, 1])
case("CONCATENATION", x(2, 3), w(2, 1), x(2, 2), axis=-1)
case("PACK", x(2, 3), w(2, 3), valuesCount=2, axis=-2)
case("UNPACK", x(3, 2), to=[out(), out()], num=2, axis=-1)
case("SPLIT", 1, x(2, 6), to=[out(), out()], numSplits=2)
case("SPLIT_V", x(2, 6), [1, -1], 1, to=[out(), out()], numSplits=2)
case("SLICE", x(4, 5), ints(1, 2), [2, -1])
case(
    "STRIDED_SLICE",
    x(4, 5, 6),
    [0, 0, 4, 1],
    [0, 0, 0, 2],
    [1, 1, -2, 1],
    ellipsisMask=1,
    newAxisMask=2,
    shrinkAxisMask=8,
)
case("STRIDED_SLICE", x(4, 5), [1, 1], [2, 3], [1, 1], offset=True)
case("REVERSE_V2", x(2, 3, 4), [1, 2])
case("REVERSE_SEQUENCE", x(4, 2, 3), ints(2, 4, 1), seqDim=0, batchDim=2)
case("PAD", x(2, 3), [[0, 1], [2, 0]])
case("PADV2", x(2, 3), [[0, 1], [2, 0]], 2.5)
for mode in 0, 1:
    case("MIRROR_PAD", x(3, 4), [[2, 1], [0, 2]], mode=mode)
case("SPACE_TO_BATCH_ND", x(2, 3, 5, 2), [2, 3], [[1, 0], [0, 1]])
case("BATCH_TO_SPACE_ND", x(6, 2, 2, 2), [2, 3], [[1, 0], [0, 1]])
case("DEPTH_TO_SPACE", x(1, 2, 3, 8), blockSize=2)
case("SPACE_TO_DEPTH", x(1, 2, 4, 3), blockSize=2)
case("DILATE", x(3, 4), [2, 3], 7.0)
case("STABLEHLO_PAD", x(3, 4), 7.0, edgePaddingLow=[1, -1], edgePaddingHigh=[-2, 2], interiorPadding=[1, 0])
case("REDUCE_WINDOW", x(5, 7), 0.5, *np.array([[2, 3], [2, 1], [1, 2]]), reduceFunction=4)

case("GATHER", x(2, 5, 3), fed(np.int32([[4, 0], [1, 1]])), axis=1, batchDims=1)
case("GATHER_ND", x(2, 5, 3), fed(np.int32([[1, 4], [0, 2]])))
case("EMBEDDING_LOOKUP", ints(3, 0), w(4, 5))
case("EMBEDDING_LOOKUP", ints(3, 0), qw(4, 6))
case("EMBEDDING_LOOKUP", ints(3, 0), qw(4, 6, scale=[0.1, 0.2, 0.3, 0.4]))
case("SCATTER_ND", fed(np.int32([[2], [0], [2]])), x(3, 2), [4, 2])
case("SPARSE_TO_DENSE", fed(np.int32([[0, 1], [2, 0]])), [3, 2], x(2), -1.0)
case("SPARSE_TO_DENSE", ints(1, 3), [5], 2.0, 0.0)
case("DYNAMIC_UPDATE_SLICE", x(2, 5, 3), x(2, 2, 3), ints(1, 4, 0))
case("DYNAMIC_UPDATE_SLICE", x(3, 4), x(2, 1), ints(-1, 2))
case("SELECT", marks(4), x(4, 4), x(4, 4))
case("SELECT_V2", marks(4), x(4, 1), 0.5)
case("WHERE", marks(3, 4), to=out(I64))
case("ONE_HOT", ints(2, -1, 0), 3, 5.0, 1.0, axis=0)
case("UNIQUE", ints(5, 1, 5, 3, 1), to=[out(I32), out(I32)])
for name in "SUM", "PROD", "MAX", "MIN":
    case(f"UNSORTED_SEGMENT_{name}", x(4, 2), ints(2, -1, 0, 2), 4)
case("SEGMENT_SUM", x(4, 2), ints(0, 0, 1, 1))
case("MATRIX_SET_DIAG", x(2, 3, 4), x(2, 3))
case("MATRIX_SET_DIAG", x(4, 2), x(2))
case("HASHTABLE_LOOKUP", ints(7, 4, 1), [1, 5, 7], w(3, 2), to=[out(), out("uint8")])

case("CONV_2D", x(2, 7, 8, 4), w(6, 3, 2, 2), w(6), **window(2, 3, fusedActivationFunction=3))
case("CONV_2D", x(1, 7, 8, 2), w(3, 2, 3, 2), w(3), **window(padding=VALID, dilationHFactor=2))
case("DEPTHWISE_CONV_2D", x(1, 7, 8, 2), w(1, 3, 3, 4), w(4), **window(2, 1, depthMultiplier=2, dilationWFactor=2))
case("CONV_3D", x(1, 4, 5, 6, 2), w(2, 3, 1, 2, 3), w(3), **window(1, 2, strideD=2, dilationHFactor=2))
case("TRANSPOSE_CONV", [1, 5, 8, 3], w(3, 3, 2, 2), x(1, 3, 4, 2), w(3), **window(2, 2, fusedActivationFunction=1))
case("TRANSPOSE_CONV", [1, 8, 5, 3], w(3, 3, 2, 2), x(1, 3, 4, 2), **window(2, 1, padding=VALID))
case("CONV_3D_TRANSPOSE", [1, 4, 3, 6, 3], w(2, 1, 3, 3, 2), x(1, 2, 3, 3, 2), w(3), **window(1, 2, strideD=2))
for padding, kernel, sizes in (1, 2, (6, 8)), (1, 3, (6, 8)), (2, 3, (7, 9)):
    how = {
        "to": out(shape=(1, *sizes, 3)),
        "custom": struct.pack("<3i", padding, 2, 2),
        "limits": {"kernels": "xnnpack"},
    }
    case("Convolution2DTransposeBias", x(1, 3, 4, 2), w(3, kernel, kernel, 2), w(3), **how)
case("FULLY_CONNECTED", x(2, 3, 4), w(5, 6), w(5), fusedActivationFunction=1)
case("FULLY_CONNECTED", x(2, 3, 4), w(5, 4), None, keepNumDims=True)
case("BATCH_MATMUL", x(2, 4, 3), x(1, 5, 4), adjX=True, adjY=True)
for name in "MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D":
    case(name, x(1, 5, 6, 2), **window(2, 1, filterHeight=3, filterWidth=2))
for name in "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR":
    for how in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
        case(name, x(1, 4, 6, 2), [6, 5], **how)

STEP, HYBRID = {"steps": 1}, {"tolerance": 0.03}
ROWS = np.array([0.01, 0.004, 0.02])
case("QUANTIZE", x(20), to=out("uint8", 0.01, 100), limits=STEP)
case("QUANTIZE", q(20), to=out("uint8", 0.07, 120), limits=STEP)
case("DEQUANTIZE", q(20, dtype="int16", zero=0))
case("ADD", q(20), q(20, scale=0.02), to=out("int8", 0.1, -20), fusedActivationFunction=1, limits=STEP)
case("RESHAPE", q(2, 6), [3, 4], to=out("int8", 0.3, 1))
case("PAD", q(2, 3), [[1, 0], [0, 2]], to=out("int8", 0.05, 3))
case("GREATER", q(20), q(20, scale=0.02, zero=-50), to=out(BOOL))
case("SOFTMAX", q(2, 8), to=out("int8", 1 / 256, -128), beta=1, limits=STEP)
case(
    "CONV_2D",
    q(1, 5, 5, 2),
    qw(3, 2, 2, 2, scale=ROWS),
    bias(3, ROWS / 20),
    to=out("int8", 0.2, 5),
    **window(),
    limits=STEP,
)
case(
    "DEPTHWISE_CONV_2D",
    q(1, 5, 5, 3),
    qw(1, 2, 2, 3, scale=ROWS, axis=3),
    bias(3, ROWS / 20),
    to=out("int8", 0.05, -128),
    **window(fusedActivationFunction=3),
    limits=STEP,
)
case(
    "TRANSPOSE_CONV",
    [1, 6, 6, 3],
    qw(3, 2, 2, 2, scale=ROWS),
    q(1, 3, 3, 2),
    bias(3, ROWS / 20),
    to=out("int8", 0.2),
    **window(2, 2),
    limits=STEP,
)
case(
    "FULLY_CONNECTED",
    q(2, 8, dtype="uint8", zero=120),
    qw(3, 8, dtype="uint8", zero=140),
    bias(3, 5e-4),
    to=out("uint8", 0.2, 128),
    limits=STEP,
)
case(
    "FULLY_CONNECTED", q(2, 8, dtype="int16", zero=0), qw(3, 8), bias(3, 5e-4, I64), to=out("int16", 0.01), limits=STEP
)
case(
    "FULLY_CONNECTED",
    q(2, 2, 8),
    qw(3, 8, scale=ROWS),
    bias(3, ROWS / 20),
    to=out("int8", 0.3),
    keepNumDims=True,
    limits=STEP,
)
case("BATCH_MATMUL", q(2, 3, 4), q(2, 5, 4), to=out("int8", 0.5), adjY=True, limits=STEP)
case("FULLY_CONNECTED", x(2, 16), qw(3, 16, scale=ROWS), w(3), limits=HYBRID)
case("FULLY_CONNECTED", x(2, 16), const(codes(3, 16).view(np.uint8), 0.01), w(3), limits=HYBRID)
case("CONV_2D", x(1, 4, 4, 4), qw(3, 2, 2, 4, scale=ROWS), w(3), **window(), limits=HYBRID)

for dtype, zero in ("int8", 3), ("int16", 0):
    net, same = Net(), partial(out, dtype, 0.05, zero)
    y = net.op("DEPTH_TO_SPACE", q(1, 2, 2, 8), to=same(), blockSize=2) if zero else q(1, 4, 4, 2, dtype=dtype, zero=0)
    y = net.op(
        "MIRROR_PAD",
        net.op("RESIZE_NEAREST_NEIGHBOR", y, [6, 8], to=same()),
        [[0, 0], [1, 1], [0, 2], [0, 0]],
        to=same(),
    )
    y = net.op("SPLIT", 1, net.op("REVERSE_V2", y, [2], to=same()), to=[same(), same()], numSplits=2)
    y = net.op("SELECT_V2", marks(2), *y, to=same())
    add(net.gives(net.op("GATHER", net.op("TRANSPOSE", y, [0, 2, 1, 3], to=same()), [3, 0], to=same(), axis=1)), dtype)
_packed = const(codes(3, 4), ROWS * 16, type=schema.TensorType.INT4, shape=[3, 2, 2, 2])
case("CONV_2D", q(1, 5, 5, 2), _packed, bias(3, ROWS * 0.8), to=out("int8", 0.5), **window(), limits=STEP)

NIBBLES = {"type": schema.TensorType.INT4, "shape": [4, 64]}
BLOCKS = Net()
_scales = BLOCKS.tensor(const(np.abs(w(4, 2)).astype(np.float16)))
_details = schema.QuantizationParametersT(detailsType=2, details=schema.BlockwiseQuantizationT(_scales, -1, 32))
_filters = const(codes(4, 32), quantization=_details, **NIBBLES)
add(BLOCKS.gives(BLOCKS.op("FULLY_CONNECTED", x(1, 64), _filters, None)), "blocks", **HYBRID)


def sparse(dense, block):
    """Stores the blocks of columns that are not all zero."""
    parts = dense.reshape(len(dense), -1, block)
    is_kept = parts.any(2)
    segments, indices = np.cumsum([0, *is_kept.sum(1)]), np.nonzero(is_kept)[1]
    columns = schema.DimensionMetadataT(
        1, 0, 1, schema.Int32VectorT(segments.tolist()), 3, schema.Uint8VectorT(indices.tolist())
    )
    levels = [schema.DimensionMetadataT(0, len(dense)), columns, schema.DimensionMetadataT(0, block)]
    return const(parts[is_kept], shape=list(dense.shape), sparsity=schema.SparsityParametersT([0, 1, 2], [1], levels))


SPARSE = Net()
_dense = SPARSE.op(
    "DENSIFY", sparse((w(5, 4, 2) * (w(5, 4, 1) > 0)).reshape(5, 8).astype(np.float16), 2), to=out("float16")
)
add(SPARSE.gives(SPARSE.op("ADD", x(5, 8), SPARSE.op("DEQUANTIZE", _dense))), "DENSIFY")

for name, lengths in ("COMPLEX_ABS", [1, 8]), ("REAL", [4, 4]), ("IMAG", [2, 16]):
    net = Net()
    spectrum = net.op(
        "EXPAND_DIMS", net.op("RFFT2D", x(2, 3, 6), lengths, to=out("complex64")), -2, to=out("complex64")
    )
    add(net.gives(net.op(name, spectrum)), name)

_corners = np.abs(w(12, 2, gain=0.3))
_boxes = np.concatenate([_corners, _corners + 0.5], axis=1)
case("NON_MAX_SUPPRESSION_V4", fed(_boxes), x(12), 8, 0.4, -0.5, to=[out(I32), out(I32)])
case("NON_MAX_SUPPRESSION_V5", fed(_boxes), x(12), 8, 0.4, -0.5, 0.0, to=[out(I32), out(), out(I32)])
case(
    "NON_MAX_SUPPRESSION_V4", fed(np.float32([[0, 0, 1, 1], [0, 0, 1, 2]])), x(2), 2, 0.5, -9.0, to=[out(I32), out(I32)]
)
for regular, classes, least in (False, 1, -9.0), (False, 2, -9.0), (True, 1, 0.0), (True, 1, 1.5), (True, 1, 9.0):
    options = {"max_detections": 4, "max_classes_per_detection": classes, "use_regular_nms": regular, "num_classes": 3}
    options |= {"nms_score_threshold": least, "nms_iou_threshold": 0.5, "detections_per_class": 2}
    options |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    anchors = np.abs(w(20, 4)) + np.float32(0.3)
    case(
        "TFLite_Detection_PostProcess", x(1, 20, 6), x(1, 20, 4), anchors, to=[out() for _ in range(4)], custom=options
    )


def lstm_operands(gates="ifco", peepholes=False, width=5, weights=w):
    """Those from the input gate's weights to the projection's bias, for 3 features and 5 cells."""

    def each(make, names="ifco"):
        return [make() if name in gates else None for name in names]

    looks = each(lambda: w(5) if peepholes else None, "ifo")
    projection = [weights(width, 5), w(width)] if width != 5 else [None, None]
    return *each(lambda: weights(5, 3)), *each(lambda: weights(5, width)), *looks, *each(lambda: w(5)), *projection


# Kernels that do not rescale, with another scale on their output.
_window = {"strideH": 1, "strideW": 1, "filterHeight": 1, "filterWidth": 2}
case("MAX_POOL_2D", q(1, 2, 2, 1), **_window, to=out("int8", 0.2, -3))
case("PAD", q(3), [[1, 1]], to=out("int8", 0.2, -3))
case("MAXIMUM", q(2, 3), q(3, scale=0.3), to=out("int8", 0.2, -3))
case("SCATTER_ND", [[1], [1]], q(2), [3], to=out("int8", 0.2, -3))
case("WHERE", fed(np.int8([0, 5, 1]), 0.1, 5), to=out("int64"))
case("STRIDED_SLICE", x(3, 2), [1], [2], [1], beginMask=1, shrinkAxisMask=1)
case("STRIDED_SLICE", x(6), [2], [3], [1], beginMask=1, offset=True)
case("RANGE", fed(np.float32(0)), 0.3, 0.1)
case("SELECT", fed(np.array([True])), fed(np.float32(1)), 2.0)

TANH, SEQUENCE = {"fusedActivationFunction": 4}, "UNIDIRECTIONAL_SEQUENCE_LSTM"
case(SEQUENCE, x(2, 6, 3), *lstm_operands(peepholes=True), state(2, 5), state(2, 5), **TANH, cellClip=10)
case(SEQUENCE, x(6, 2, 3), *lstm_operands(), state(2, 5), state(2, 5), **TANH, cellClip=0.5, timeMajor=True)
case(
    SEQUENCE,
    x(2, 6, 3),
    *lstm_operands("fco", True, 4),
    state(2, 4),
    state(2, 5),
    fusedActivationFunction=3,
    projClip=0.8,
)
case(SEQUENCE, x(2, 6, 3), *lstm_operands(), state(2, 5), state(2, 5), *(w(5) for _ in range(4)), **TANH)
case(SEQUENCE, x(2, 6, 3), *lstm_operands(weights=qw), state(2, 5), state(2, 5), **TANH, limits=HYBRID)
case("LSTM", x(2, 3), *lstm_operands(), state(2, 5), state(2, 5), *[None] * 4, **TANH)
_integer = (
    *(qw(5, size) for size in (3, 5) for _ in range(4)),
    *[None] * 3,
    *(bias(5, 2e-4) for _ in range(4)),
    None,
    None,
)
_states = state(2, 5, dtype="int8", scale=1 / 128, zero=2), state(2, 5, dtype="int16", scale=2**-12), *[None] * 4
_between = *(T(shape=(0,)) for _ in range(4)), T("int8", (0,), scale=1 / 128, zero=2)
case(
    SEQUENCE,
    q(2, 6, 3, scale=0.02),
    *_integer,
    *_states,
    to=out("int8", 1 / 128, 2),
    between=_between,
    **TANH,
    limits={"steps": 3},
)
# With merged outputs and the batch first, LiteRT's LSTM reads past the end of its states.
for extra, merges in (None, False), ("own", True), ("weighted", False):
    how = {"to": [out() for _ in range(2 - merges)], "mergeOutputs": merges, "timeMajor": merges, **TANH}
    sizes, weighted = (4, 2, 3) if merges else (2, 4, 3), [w(5, 3) if extra == "weighted" else None for _ in range(8)]
    both = *lstm_operands(), *lstm_operands(), *(state(2, 5) for _ in range(4))
    case("BIDIRECTIONAL_SEQUENCE_LSTM", x(*sizes), *both, extra and x(*sizes), *weighted, **how)
    both = [each for _ in range(2) for each in (w(5, 3), w(5, 5, gain=0.4), w(5), state(2, 5))]
    case("BIDIRECTIONAL_SEQUENCE_RNN", x(*sizes), *both, extra and x(*sizes), *weighted[:2], **how)
case("RNN", x(2, 3), w(5, 3), w(5, 5), w(5), state(2, 5), fusedActivationFunction=1)
case(
    "UNIDIRECTIONAL_SEQUENCE_RNN",
    x(6, 2, 3),
    w(5, 3),
    w(5, 5),
    w(5),
    state(2, 5),
    timeMajor=True,
    fusedActivationFunction=2,
)
case("SVDF", x(2, 3), w(6, 3), w(6, 4), w(3), state(2, 24), rank=2, fusedActivationFunction=1)
_integer = qw(6, 3), qw(6, 4, dtype="int16"), bias(3, 1e-5), state(2, 24, dtype="int16", scale=1e-3)
case("SVDF", q(2, 3), *_integer, to=out("int8", 0.2), rank=2, fusedActivationFunction=1, limits=STEP)


def branch():
    net, a, b = Net(), out(), out()
    then, otherwise = net.body(a), net.body(b)
    then.gives(then.op("TANH", a)), otherwise.gives(b)
    return net.gives(net.op("IF", fed(np.array([True])), x(2, 3), thenSubgraphIndex=1, elseSubgraphIndex=2))


def list_loop():
    """Two counters and a list that is written by slices, as from Keras's recurrent layers."""
    net, ends = Net(), lambda: [out(I32), out(I32), out(shape=(4, 2)), out(shape=(4, 2))]
    test, step = net.body(*(seen := ends())), net.body(*(given := ends()))
    test.gives(test.op("LOGICAL_AND", *(test.op("LESS", n, 4, to=out(BOOL)) for n in seen[:2]), to=out(BOOL)))
    (_, at, rows, source), nexts = given, [step.op("ADD", n, 1, to=out(I32)) for n in given[:2]]

    def vector(first, last):
        return step.op("CONCATENATION", step.op("RESHAPE", first, [1], to=out(I32)), [last], to=out(I32))

    row = step.op("RESHAPE", step.op("TANH", step.op("GATHER", source, at)), [1, 2])
    head, tail = step.op("SLICE", rows, [0, 0], vector(at, -1)), step.op("SLICE", rows, vector(nexts[1], 0), [-1, -1])
    step.gives(*nexts, step.op("CONCATENATION", head, row, tail), source)
    firsts = 0, 0, np.zeros((4, 2), np.float32), x(4, 2)
    return net.gives(net.op("WHILE", *firsts, to=ends(), condSubgraphIndex=1, bodySubgraphIndex=2)[2])


def composite():
    net, a = Net(), out()
    body = net.body(a)
    body.gives(body.op("MUL", a, a))
    how = {"name": "square", "decompositionSubgraphIndex": 1, "compositeAttributes": [0]}
    first = net.op("STABLEHLO_COMPOSITE", x(3), **how)
    return net.gives(net.op("STABLEHLO_COMPOSITE", first, **how))


def lookup(keys, values, wanted, default):
    net, kinds = Net(), [5 if each.dtype == object else 4 for each in (keys, values)]
    init = net.body()
    net.op("CALL_ONCE", to=[], initSubgraphIndex=1)
    tables = [
        each.op("HASHTABLE", to=out("resource", shape=(1,)), tableId=1, keyDtype=kinds[0], valueDtype=kinds[1])
        for each in (init, net)
    ]
    init.op("HASHTABLE_IMPORT", tables[0], keys, values, to=[])
    found = net.op("HASHTABLE_FIND", tables[1], fed(wanted), default, to=out(values.dtype.name))
    return net.gives(found, net.op("HASHTABLE_SIZE", tables[1], to=out(I64)))


add(branch(), "IF")
add(list_loop(), "WHILE")
add(composite(), "STABLEHLO_COMPOSITE")
add(
    lookup(np.array([3, 8, 3]), np.array(["a", "bé", "c"], object), np.array([8, 3, 1]), np.array(["?"], object)),
    "strings",
)
