"""The lowerings to TFLite's builtins. Each case runs with open sizes and with fixed ones."""

import numpy as np
import pytest

from litert import builtins, check_tflite, litert, tflite, with_fixed_sizes
from support import feed, model, weight

from .running import RUNS, built


def lite(nodes, opset=20, tolerance=1e-4, has="", lacks="", **constants):
    """LiteRT computes what ONNX Runtime does. At fixed sizes, the file `has` some builtins and `lacks` others."""

    def check():
        proto = built(nodes, opset, **constants)
        check_tflite(proto, *RUNS, tolerance=tolerance)
        found = builtins(check_tflite(with_fixed_sizes(proto, RUNS[0]), RUNS[0], tolerance=tolerance))
        assert set(has.split()) <= found.keys()
        assert found.keys().isdisjoint(lacks.split())

    return check


def random_numbers():
    proto = model("(float[20000] x) => (float[] y, float[] z) { y = RandomNormalLike<mean=3.0, scale=2.0>(x)"
                  " z = RandomNormalLike<mean=3.0, scale=2.0>(x) }")  # fmt: skip
    y, z = litert(tflite(proto))(feed(proto))
    assert (y.mean(), y.std(), np.corrcoef(y, z)[0, 1]) == pytest.approx((3, 2, 0), abs=0.1)


def loop(operands, go, nodes):
    body = f"(int64 i, bool c, float[?,?] s) => (bool on, float[?,?] t, float[?] r) {{ on = {go} {nodes} }}"
    return f"y, z = Loop({operands}) <body = l {body}>"


def phases(*offsets):
    parts = " ".join(f"p{y}{x} = Slice(even, at{y}{x}, far, pixels, twos)" for y, x in sorted(set(offsets)))
    return (
        f"even = Concat<axis=2>(image, image) {parts} y = Concat<axis=1>({', '.join(f'p{y}{x}' for y, x in offsets)})"
    )


PHASES = {f"at{y}{x}": [y, x] for y in (0, 1) for x in (0, 1)} | {"far": [99, 99], "pixels": [2, 3], "twos": [2, 2]}
SIGNED = "t = Sub(ints, three) s = Mul(t, large)"  # negative too, and beyond 32 bits
LARGE = {"large": 3**30, "odd": -(7**9)}
WIDE = "e = Reshape(image, five)"
FIVE = {"five": [0, 2, 2, -1, 6], "factor": weight(2, 1, 1, 6), "grown": [1, 1, 1, 3, 1, 1], "ends": [0] * 8 + [1, 2]}
BOXES = np.float32([[[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 5, 1, 6], [0, 5.5, 1, 6.5], [3, 3, 4, 4], [0, 0, 2, 2]]])
REGIONS = {"regions": np.float32([[0, 0, 5, 4], [1.5, 0.5, 2.5, 3], [2, 2, 2, 2]]), "samples": [0, 1, 1]}
LSTM = {"lstm": weight(2, 16, 8), "state": weight(2, 16, 4), "biases": weight(2, 32)}
SCALES = {"twice": [1.0, 1, 2, 2], "uneven": [1, 1, 1.5, 0.6]}
STEPS = {"low": np.int8(0), "qb": np.int32(weight(4) * 99), "fine": 0.0025, "taps": np.int8(weight(4, 4, 3, 3) * 15)}
BYTES = "a = QuantizeLinear(image, step, mid) d = DequantizeLinear(a, step, mid)"
BACK = "e = QuantizeLinear(r, k, mid) y = DequantizeLinear(e, k, mid)"

CASES = {
    "lower_if": lite(
        "s = Shape<start=0, end=1>(x) c = Equal(s, l2) y = If(c) <then_branch = t () => (r) { r = Reshape(x, pairs) },"
        " else_branch = e () => (n) { n = Neg(x) }>",
        pairs=[4, 4],
    ),
    "lower_loop": lite(
        loop("count, flag, x", "Identity(c)", "t = Sin(s) r = ReduceSum<keepdims=0>(s, l0)"), has="WHILE"
    ),
    "lower_loop lower_concat": lite(
        "m = ReduceMax<keepdims=1>(x, l0) n = Slice(m, l0, l0) "
        + loop(
            "count, yes, n",
            "Less(i, one)",
            "t = Concat<axis=0>(s, m) a = ReduceMax<keepdims=0>(m) r = Unsqueeze(a, l0)",
        )
    ),
    "lower_non_max_suppression": lite(
        "s = ReduceMean<keepdims=0>(image, l2) a = Slice(s, l0, l1) y = NonMaxSuppression(boxes, a, l3, half_, zero)",
        boxes=BOXES,
        half_=0.4,
    ),
    "store_constant": lite("t = Tile(w, many) y = MatMul(x, t)", many=[1, 40], has="FULLY_CONNECTED", lacks="TILE"),
    "lower_conv fuse_activation": lite(
        'c = Conv<group=2, strides=[2,2], auto_pad="SAME_LOWER">(image, kernel, b4) y = Relu(c)'
        " z = Conv<group=4, dilations=[2,1], pads=[2,1,2,1]>(image, depth)",
        depth=weight(8, 1, 3, 3),
        has="CONV_2D DEPTHWISE_CONV_2D",
        lacks="RELU",
    ),
    "split_even_and_odd_taps": lite(
        "y = Conv<group=4, pads=[3,3,3,3]>(image, depth, b4)", depth=weight(4, 1, 7, 7), has="ADD", lacks="PAD"
    ),
    "lower_conv lower_view": lite(
        "e = Unsqueeze(image, l2) y = Conv<group=2, pads=[1,0,1,0,1,1]>(e, cube)",
        cube=weight(4, 2, 2, 2, 3),
        has="CONV_3D",
    ),
    "lower_conv_transpose": lite(
        "y = ConvTranspose<strides=[2,3], pads=[1,0,0,2], output_padding=[1,0]>(image, kernel)"
        " z = ConvTranspose<group=2, dilations=[1,2]>(image, kernel)",
        has="TRANSPOSE_CONV",
    ),
    "squeeze_last": lite("c = Conv(square, line) t = Tanh(c) y = Conv(t, line)", line=weight(4, 4, 2)),
    "lower_inequality lower_plain lower_cast": lite(
        "e = Equal(ints, one) y = Not(e) z = Cast<to=9>(ints) z2 = Cast<to=6>(ints) z3 = Cast<to=10>(ints)",
        has="NOT_EQUAL",
    ),
    "multiply_by_inverse_root": lite("y = LayerNormalization(v, b, b)", has="RSQRT"),
    "lower_clip lower_elu lower_gelu lower_leaky_relu lower_prelu": lite(
        'y = Clip(x, zero, step) z = Elu(x) z2 = Gelu<approximate="tanh">(x) z3 = LeakyRelu<alpha=0.3>(x)'
        " z4 = PRelu(v, b)"
    ),
    "expand_power lower_power lower_arc": lite("a = Abs(x) y = Pow(x, three) z = Pow(a, u) z2 = Atan(x) z3 = Acos(a)"),
    "lower_remainder divide_iteratively expand_by_limits": lite(
        f"{SIGNED} y = Div(s, odd) z = Mod(s, odd) z2 = Abs(s) z3 = Sign(t) z4 = Mod<fmod=1>(x, step)", **LARGE
    ),
    "expand_complement xor_by_halves expand_by_xor": lite(
        f"{SIGNED} y = BitwiseAnd(s, odd) z = BitwiseOr(s, t) z2 = BitwiseXor(s, odd) z3 = BitwiseNot(s)"
        " z4 = Cast<to=9>(s)",
        **LARGE,
    ),
    "expand_shift": lite('y = BitShift<direction="LEFT">(bytes, by)', by=np.uint8([0, 1, 2, 3, 4, 5, 6, 7])),
    "lower_bit_cast": lite("n = Neg(small) y = BitCast<to=12>(n)", 26),
    "lower_gemm lower_dense_layer fuse_bias": lite(
        "m = MatMul(v, w) y = Add(m, b) z = Gemm<transB=1, beta=0.5>(x, w)", has="FULLY_CONNECTED", lacks="ADD"
    ),
    "lower_matmul": lite(
        "t = Transpose<perm=[0,2,1]>(v) y = MatMul(v, t) z = MatMul(b, t) n = Transpose(ints) z2 = MatMul(ints, n)"
    ),
    "lower_resize": lite(
        'y = Resize<mode="linear">(image, , twice) z2 = Resize<mode="cubic">(image, , uneven)'
        ' z = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(image, , twice)',
        has="RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
        lacks="GATHER",
        **SCALES,
    ),
    "order_blocks_in_weights lower_blocks": lite(
        'c = Conv<group=1>(image, mix) y = DepthToSpace<blocksize=2, mode="CRD">(c)',
        mix=weight(8, 4, 1, 1),
        lacks="GATHER",
    ),
    "join_phases": lite(phases((0, 0), (1, 0), (0, 1), (1, 1)), has="SPACE_TO_DEPTH", lacks="STRIDED_SLICE", **PHASES),
    "lower_slice": lite(phases((0, 0), (1, 0), (1, 0), (1, 1)), has="STRIDED_SLICE", lacks="SPACE_TO_DEPTH", **PHASES),
    "lower_gather expand_gather_elements expand_gather_nd": lite(
        "t = Sub(ints, three) y = Gather(w, t) z = GatherElements<axis=1>(x, t) e = Unsqueeze(t, last)"
        " z2 = GatherND<batch_dims=1>(x, e)"
    ),
    "gather_whole_rows": lite(
        "e = Unsqueeze(ints, last) i = Expand(e, rows) y = GatherElements<axis=1>(v, i)",
        rows=[1, 1, 8],
        lacks="BROADCAST_TO",
    ),
    "expand_scatter": lite(
        'y = ScatterElements<axis=1, reduction="add">(x, ints, u) z = ScatterElements<axis=1>(x, ints, u)'
        ' z2 = ScatterElements<axis=1, reduction="max">(x, ints, u)'
    ),
    "lower_non_zero expand_one_hot expand_unique": lite(
        "y = NonZero(marks) z = OneHot(ints, three, pair) z2, z3, z4, z5 = Unique(ints)", pair=[0.5, 2.0]
    ),
    "dequantize_signed compute_on_bytes lower_quantize lower_dequantize store_as_floats": lite(
        f"{BYTES} f = DequantizeLinear(taps, step) o = DequantizeLinear(qb, fine) r = Conv(d, f, o) {BACK}",
        **STEPS | {"k": 0.5},
        tolerance=0.05,
    ),
    "join_plain_constants": lite(
        "f = DequantizeLinear(edge, step) y = Concat<axis=0>(x, f)", edge=np.int8(weight(64, 8) * 15)
    ),
    "dequantize_first move_bytes": lite(
        "a = QuantizeLinear(image, step, mid) t = Transpose<perm=[0,1,3,2]>(a) y = DequantizeLinear(t, step, mid)"
    ),
    "move_stored_integers": lite(
        "c = Conv<group=2>(image, kernel) d = DequantizeLinear(per_channel, step)"
        " m = Mul(c, d) y = Conv<group=2>(m, dots)",
        per_channel=np.int8([3, -9, 100, 7]).reshape(1, 4, 1, 1),
        dots=weight(4, 2, 1, 1),
        lacks="RESHAPE",
    ),
    "lower_softmax lower_top_k lower_local_response_norm": lite(
        "y = Softmax<axis=1>(v) z = LogSoftmax(v) z2, z3 = TopK<axis=1, largest=0>(v, l2) z4 = LRN<size=3>(image)"
    ),
    "lower_shape lower_transpose lower_split lower_expand": lite(
        "s = Shape(v) y = Expand(b, s) z = Transpose(v) z2, z3 = Split<axis=1, num_outputs=2>(v)"
    ),
    "lower_constant_of_shape lower_tile lower_range": lite(
        "s = Shape(v) y = ConstantOfShape(s) z = Tile(x, times) z2 = Range(three, count, one)", times=[2, 3]
    ),
    "normalize_groups_channels_last": lite(
        "g = Reshape(image, groups) n = InstanceNormalization(g, two, two) s = Shape(image) y = Reshape(n, s)",
        groups=[0, 2, -1],
        two=weight(2),
    ),
    "expand_dft": lite("e = Unsqueeze(x, last) y = DFT<onesided=1>(e)"),
    "lower_max_pool": lite(
        "y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(image)"
        " z, z2 = MaxPool<kernel_shape=[2,3], strides=[2,2], ceil_mode=1, pads=[1,0,0,1]>(image)"
    ),
    "lower_average_pool": lite(
        "y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1>(image)"
        " z = AveragePool<kernel_shape=[2,3], pads=[1,0,0,2]>(image)"
    ),
    "lower_random": random_numbers,
    "merge_broadcast_axes merge_idle_axes merge_rows merge_unpadded_axes": lite(
        f"{WIDE} m = Mul(e, factor) y = ReduceMax<keepdims=0>(m, l3) z = Softmax(e) z2 = Pad(e, ends)", **FIVE
    ),
    "merge_repeated_axes merge_axes_that_move_together": lite(
        f"{WIDE} a = Unsqueeze(e, l3) y = Expand(a, grown) z = Transpose<perm=[0,3,4,2,1]>(e)", **FIVE
    ),
    "lower_lstm": lite(
        'y, z, z2 = LSTM<hidden_size=4, direction="bidirectional">(v, lstm, state, biases)',
        has="UNIDIRECTIONAL_SEQUENCE_LSTM",
        **LSTM,
    ),
    "expand_norm lower_reduction lower_cumulative_sum lower_arg_extreme": lite(
        "y = ReduceL2(v, l1) z = ReduceMin(marks, l1) z2 = CumSum<reverse=1, exclusive=1>(v, one)"
        " z3 = ArgMax<axis=1, select_last_index=1>(ints)"
    ),
    "expand_roi_align": lite("y = RoiAlign<output_height=2, output_width=3>(image, regions, samples)", **REGIONS),
    "gather_stacked_matrices pad_axis_by_axis": lite(
        "a = Reshape(image, odd) r = Reshape(b, even) p = Pad(a, around) y = MatMul(p, r)",
        odd=[-1, 2, 3, 2, 1, 2],
        even=[1, 2, 1, 2, 2, 1],
        around=[1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0],
    ),
    "expand_grid_sample": lite(
        "g = Slice(image, l0, l2, last) z = GridSample(image, g) "
        "o = Conv<pads=[1,0,1,0]>(image, shifts) m = Conv<pads=[1,0,1,0]>(image, gates)"
        " y = DeformConv<group=2, offset_group=2, pads=[1,0,1,0]>(image, kernel, o, b4, m)",
        22,
        shifts=weight(36, 4, 3, 3) / 4,
        gates=weight(18, 4, 3, 3),
    ),
    "expand_pad lower_pad": lite(
        'y = Pad(image, mixed, k) z = Pad<mode="reflect">(image, grows) z2 = Pad<mode="wrap">(image, grows)',
        mixed=[0, 0, 2, -1, 0, 0, 1, 3],
        grows=[0, 0, 2, 1, 0, 0, 1, 3],
    ),
}
