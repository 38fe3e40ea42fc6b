"""Graphs of many operators each. A case has its inputs' types and shapes, and returns a list of results.

A letter in a shape is a dynamic dimension.
"""

import numpy as np
import tensorflow as tf

raw, v1 = tf.raw_ops, tf.compat.v1


class Cases(dict):
    """Functions by name, each with its inputs."""

    def add(self, **inputs):
        return lambda function: self.setdefault(function.__name__, (function, inputs))


CASES = Cases()


def weight(*shape, seed=0):
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) / 2).astype(np.float32)


@CASES.add(x="float32 N,5")
def unary(x):
    anywhere = """Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Neg Rint Round Sigmoid Sign Sin Sinh Square Tan
        Tanh OnesLike ZerosLike Reciprocal Inv"""
    special = tf.where(x > 1, np.inf, tf.where(x < -1, np.nan, x))
    return [
        *(getattr(raw, op)(x=x) for op in anywhere.split()),
        *(
            getattr(raw, op)(features=x * 4)
            for op in ("Elu", "Selu", "Relu", "Relu6", "LeakyRelu", "Softplus", "Softsign")
        ),
        *(getattr(raw, op)(x=tf.tanh(x) / 2) for op in ("Acos", "Asin", "Atanh", "Log1p")),
        *(getattr(raw, op)(x=x * x + 1.5) for op in ("Acosh", "Log", "Sqrt", "Rsqrt")),
        *(test(special) for test in (tf.math.is_inf, tf.math.is_nan, tf.math.is_finite)),
        *(tf.nn.gelu(x), tf.nn.gelu(x, approximate=True), tf.nn.silu(x), tf.math.log(tf.math.erfc(tf.abs(x) + 4))),
        *(
            tf.nn.softmax(x),
            tf.nn.log_softmax(x, axis=0),
            tf.nn.l2_loss(x),
            tf.cast(x * 3, tf.int32),
            tf.cast(x, tf.bool),
        ),
        *(
            tf.stop_gradient(x),
            tf.debugging.check_numerics(x, ""),
            tf.ensure_shape(x, [None, 5]),
            raw.Snapshot(input=x),
        ),
    ]


@CASES.add(x="float32 N,5", y="float32 N,1", i="int32 N,5")
def binary(x, y, i):
    both = (
        "AddV2 Sub Mul Div Maximum Minimum FloorDiv FloorMod Mod TruncateDiv SquaredDifference Less LessEqual Greater"
    )
    j, holes = tf.constant([3, -2, 1, -4, 5]), tf.nn.relu(x)
    return [
        *(getattr(raw, op)(x=a, y=b) for op in both.split() for a, b in ((x, y), (i - 2, j))),
        *(
            getattr(raw, op)(x=i - 2, y=tf.abs(j))
            for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift")
        ),
        *(
            getattr(raw, op)(x=holes, y=holes * 2)
            for op in ("DivNoNan", "Xdivy", "Xlogy", "Xlog1py", "MulNoNan", "Pow")
        ),
        *(
            tf.atan2(x, y),
            tf.atan2(holes, y),
            tf.equal(i, j),
            tf.not_equal(i, j),
            x >= y,
            x / y,
            tf.add_n([x, x, holes]),
        ),
        *(tf.logical_or(x > 0, y > 0), tf.logical_and(x > 0, ~(y > 0)), tf.bitwise.invert(i), tf.where(x > 0, x, y)),
        *(raw.Select(condition=y[:, 0] > 0, x=x, y=holes), tf.where(x > 0, i > 1, y > 0)),
        *(raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=0.7), raw.ApproximateEqual(x=x, y=holes)),
    ]


@CASES.add(x="float32 N,H,4", i="int32 N,H")
def reductions(x, i):
    reducers = (
        tf.reduce_sum,
        tf.reduce_mean,
        tf.reduce_prod,
        tf.reduce_max,
        tf.reduce_min,
        tf.math.reduce_euclidean_norm,
    )
    return [
        *(reduce(x, axis, keep) for reduce in reducers for axis, keep in ((None, False), ([-1, 0], True), ([], False))),
        *(
            tf.reduce_all(x > -1, 1),
            tf.reduce_any(x > 1, [0, 2]),
            tf.reduce_mean(i - 3, 1),
            tf.reduce_prod(tf.shape(x)),
        ),
        *(tf.argmax(x, 1), tf.argmin(i, 1, tf.int32), tf.cumsum(x, 1, True, True), tf.math.cumprod(x, -1, True)),
        *raw.SoftmaxCrossEntropyWithLogits(features=x[:, 0], labels=tf.nn.softmax(x[:, 1])),
        tf.nn.sparse_softmax_cross_entropy_with_logits(i[:, 0] % 4, x[:, 0]),
    ]


@CASES.add(x="float32 N,H,W,4", k="int32 ")
def movement(x, k):
    pads, shape = [[0, 0], [2, 1], [0, 3], [1, 0]], tf.shape(x)
    return [
        *(
            x[:, ::-1, 1:-1:2],
            x[..., None, -1],
            x[0, None, k:, ..., 1:3],
            x[:, -99::-1],
            x[:, k::-2, k],
            x[:, :, 5:1:-1],
        ),
        *(tf.slice(x, [0, 1, k, 0], [-1, 2, -1, k]), tf.reverse(x, [1, -1]), tf.roll(x, [k, -7], [1, 2])),
        *(tf.pad(x, pads, constant_values=2), tf.pad(x, pads, "REFLECT"), tf.pad(x, pads, "SYMMETRIC")),
        *(*tf.split(x, 2, -1), *tf.split(x, [1, -1, 2], 1), *tf.unstack(x, axis=3), tf.stack([x, -x], -2)),
        *(tf.concat([x, x * 2], -3), tf.tile(x, [1, 2, 1, k]), tf.broadcast_to(x[:, :1], shape), tf.transpose(x)),
        *(
            tf.reshape(x, [shape[0], -1, 2]),
            tf.squeeze(x[:, :, :, :1], -1),
            tf.expand_dims(x, -2),
            tf.fill(shape[:2], k),
        ),
        *(
            tf.size(x),
            *tf.shape_n([x, x[0]]),
            tf.range(k, shape[1] * 3, 2),
            raw.LinSpace(start=1.0, stop=x[0, 0, 0, 0], num=4),
        ),
        *(tf.broadcast_dynamic_shape(shape[:3], [1, 1]), tf.math.invert_permutation(tf.argsort(x[0, :, 0, 0]))),
        raw.TensorStridedSliceUpdate(
            input=x, begin=[0, 1], end=[1, 4], strides=[1, 2], value=x[0, :2], shrink_axis_mask=1
        ),
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x[:, :4, :4], 2),
        tf.space_to_batch(x[:, :5, :4], [2, 3], [[1, 0], [0, 2]]),
        tf.batch_to_space(tf.tile(x, [6, 1, 1, 1]), [2, 3], [[1, 0], [0, 2]]),
    ]


@CASES.add(x="float32 N,5,3", i="int32 N,H")
def indexing(x, i):
    ids, rows, sorted_ids = i[0, :5], x[0], tf.constant([0, 0, 2, 2, 3])
    kinds = "sum", "prod", "max", "min"
    updates = tf.tensor_scatter_nd_add, tf.tensor_scatter_nd_sub, tf.tensor_scatter_nd_max, tf.tensor_scatter_nd_min
    return [
        *(tf.gather(x, i, axis=1), tf.gather(x, i, batch_dims=1), tf.gather(x, i % 3, axis=2, batch_dims=1)),
        *(tf.gather(x[..., 0], i, batch_dims=1), tf.gather_nd(rows, tf.stack([i, i % 3], -1)), tf.where(i > 2)),
        *(tf.one_hot(i - 1, 3), tf.one_hot(i, 4, 5, -1, axis=0), *tf.math.top_k(x, 2), tf.sort(x, 1)),
        *(tf.scatter_nd(ids[:, None], rows, [6, 3]), tf.tensor_scatter_nd_update(rows, [[3], [1]], rows[:2])),
        *(update(rows, ids[:, None], -rows) for update in updates),
        *(getattr(tf.math, f"unsorted_segment_{kind}")(rows, ids - 1, 4)[1:3] for kind in kinds[:2]),
        *(tf.clip_by_value(getattr(tf.math, f"unsorted_segment_{kind}")(rows, ids, 5), -9, 9) for kind in kinds[2:]),
        *(getattr(tf.math, f"segment_{kind}")(rows, sorted_ids) for kind in (*kinds, "mean")),
        *(
            tf.sparse.segment_sqrt_n(rows, ids, sorted_ids),
            tf.sparse.segment_mean(rows, ids, sorted_ids, num_segments=6),
        ),
        *(tf.math.in_top_k(ids % 3, rows, 2), tf.reverse_sequence(x, i[:, 0], 1, 0), *tf.unique_with_counts(i[0])),
        *(tf.searchsorted(tf.sort(i), i, side=side) for side in ("left", "right")),
        *(raw.Bucketize(input=x, boundaries=[-1.0, 0.0, 0.5]), tf.math.bincount(i, maxlength=4)),
        raw.DenseBincount(input=i, size=4, weights=tf.zeros([0]), binary_output=True),
        *(*raw.ListDiff(x=i[0], y=[1, 2]), *tf.dynamic_partition(rows, ids % 2, 2), tf.boolean_mask(rows, ids > 1)),
        tf.dynamic_stitch([[4, 0], [[1, 2, 3, 0, 5]]], [rows[:2], x[:1]]),
        raw.SparseToDense(
            sparse_indices=[[0, 1], [2, 0]], output_shape=[3, 2], sparse_values=rows[0, :2], default_value=7.0
        ),
    ]


@CASES.add(x="float32 N,3,3", y="float32 N,H,3")
def matrices(x, y):
    return [
        *(
            tf.matmul(x[0], y[0], True, True),
            tf.matmul(y, x, adjoint_b=True),
            tf.matmul(y, weight(3, 2)),
            tf.linalg.det(x),
        ),
        *(tf.einsum("nij,nhj->hin", x, y), tf.tensordot(y, weight(3, 2), 1), tf.linalg.cross(y, y[::-1] + 1)),
        *(tf.linalg.band_part(y, 1, 0), tf.linalg.band_part(y, -1, 1), tf.linalg.diag(y), tf.linalg.diag_part(y)),
        *(tf.linalg.set_diag(y, x[:, 0]), tf.linalg.tensor_diag(y[0, :, 0]), tf.linalg.tensor_diag_part(x[0])),
    ]


@CASES.add(x="float32 N,H,W,4")
def windows(x):
    filters, (n, h, w, _) = weight(3, 2, 4, 6), tf.unstack(tf.shape(x))
    small = tf.nn.conv2d(x, filters, [2, 3], "SAME")
    norm = {"scale": weight(4), "offset": weight(4, seed=1), "mean": weight(4, seed=2), "variance": np.ones(4, "f")}
    return [
        *(
            small,
            tf.nn.conv2d(x, filters, 5, "SAME"),
            tf.nn.conv2d(x, filters, 2, "VALID"),
            tf.nn.bias_add(x, weight(4)),
        ),
        tf.nn.conv2d(x, filters, 1, [[0, 0], [2, 1], [0, 3], [0, 0]], dilations=2),
        tf.nn.conv2d(x, filters, 2, "SAME", dilations=2),
        tf.nn.conv2d(x, weight(1, 3, 2, 6), 1, "SAME"),
        tf.nn.depthwise_conv2d(x, weight(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
        tf.nn.depthwise_conv2d(x, weight(3, 2, 4, 1), [1, 1, 1, 1], "SAME", dilations=[2, 3]),
        *(tf.nn.atrous_conv2d(x, filters, 2, padding) for padding in ("SAME", "VALID")),
        tf.nn.convolution(x[:, 0], weight(3, 4, 2), padding="SAME", dilations=3),
        tf.nn.conv2d_transpose(small, filters, tf.shape(x), [2, 3], "SAME"),
        tf.nn.conv2d_transpose(x, weight(3, 3, 2, 4), [n, h * 2, w * 2, 2], 2, "SAME"),
        tf.nn.conv2d_transpose(x, weight(2, 2, 2, 4), [n, h * 3 + 1, w * 3 - 1, 2], 3, "VALID"),
        tf.nn.depthwise_conv2d_backprop_input([n, h, w, 2], weight(3, 3, 2, 2), x, [1, 1, 1, 1], "SAME"),
        tf.nn.conv3d(x[..., None], weight(2, 3, 2, 1, 2), [1, 2, 1, 2, 1], "SAME"),
        *(
            pool(x, size, stride, "SAME")
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
            for size, stride in ((3, 2), (2, 5), (2, 1))
        ),
        tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.nn.avg_pool3d(x[..., None], 2, 2, "VALID"),
        tf.nn.local_response_normalization(x, 1, 1.5, 0.3, 0.75),
        *(raw.FusedBatchNormV3(x=x, **norm, is_training=flag)[0] for flag in (False, True)),
        tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"),
        tf.image.extract_patches(x, [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"),
        tf.nn.dilation2d(x, weight(2, 2, 4), [1, 1, 2, 1], "SAME", "NHWC", [1, 2, 1, 1]),
    ]


@CASES.add(x="float32 N,H,W,2")
def resizes(x):
    size, flags = tf.shape(x)[1:3], ({}, {"align_corners": True}, {"half_pixel_centers": True})
    kinds = raw.ResizeBilinear, raw.ResizeNearestNeighbor
    return [
        *(resize(images=x, size=to, **flag) for resize in kinds for flag in flags for to in ([66, 2], size * 3)),
        *(raw.ResizeBicubic(images=x, size=[11, 4], **flag) for flag in flags),
        *(
            tf.image.resize(x, [4, 13], how, antialias=True)
            for how in ("bilinear", "lanczos3", "gaussian", "mitchellcubic")
        ),
        tf.image.resize(x, [4, 13], "area"),
        tf.image.resize(tf.concat([x, x], 1), size * [3, 1], "nearest"),
        tf.image.adjust_contrast(x, 0.6),
    ]


@CASES.add(x="float32 2,H,W,2", corners="float32 2,12,3,4", scores="float32 2,12,3")
def boxes(x, corners, scores):
    corners = tf.sigmoid(corners) * 1.4 - 0.2
    one, its = corners[0, :, 0], scores[0, :, 0]
    combined = tf.image.combined_non_max_suppression
    return [
        tf.image.non_max_suppression(one, its, 5, 0.2, -0.5),
        *raw.NonMaxSuppressionV4(
            boxes=one,
            scores=its,
            max_output_size=11,
            iou_threshold=0.1,
            score_threshold=0.0,
            pad_to_max_output_size=True,
        ),
        *tf.image.non_max_suppression_with_scores(one, its, 4, 0.3),
        *combined(corners[:, :, :1], scores, 3, 12, 0.2, 0.1),
        *combined(corners, scores, 2, 9, 0.3, pad_per_class=True, clip_boxes=False),
        *(
            tf.image.crop_and_resize(x, one, [0, 1] * 6, size, how, 0.5)
            for how in ("bilinear", "nearest")
            for size in ([3, 4], [1, 2])
        ),
    ]


@CASES.add(x="float32 N,4,24")
def signals(x):
    spectrum, both = tf.signal.rfft(x, [16]), tf.complex(x[..., :8], x[..., 8:16])
    return [
        *(
            tf.abs(spectrum),
            tf.signal.irfft(spectrum),
            tf.math.real(tf.signal.fft2d(both)),
            tf.math.angle(tf.math.conj(both)),
        ),
        *(tf.math.imag(tf.signal.ifft(tf.cast(x, tf.complex64))), tf.abs(tf.signal.stft(x[:, 0], 6, 3, 8))),
        tf.signal.irfft2d(tf.signal.rfft2d(x[..., :8])),
    ]


@CASES.add(x="float32 N,6")
def quantization(x):
    q, low = tf.quantization, -np.arange(6, dtype="f") / 4
    codes = np.arange(0, 252, 42, dtype=np.uint8)
    return [
        *(q.fake_quant_with_min_max_args(x, -1, 2), q.fake_quant_with_min_max_vars(x, -0.3, 1.0, 4, True)),
        q.fake_quant_with_min_max_vars_per_channel(x, low, low * -2),
        *(q.quantize_and_dequantize_v2(x, -1.0, 1.5, range_given=given) for given in (True, False)),
        *(
            x + q.dequantize(tf.constant(codes, tf.quint8), -1.1, 3.0, mode)
            for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        ),
    ]


@CASES.add(x="float32 N,H,6")
def older_layers(x):
    """The layer normalisation of Keras 2, mixed precision, and constants of other types."""
    shape = tf.shape(x)
    rows = shape[0] * shape[1]
    flat, ones = tf.reshape(x, [1, rows, 6, 1]), tf.fill([rows], 1.0)
    y = v1.nn.fused_batch_norm(flat, ones, tf.fill([rows], 0.0), epsilon=1e-3, data_format="NCHW")[0]
    table = tf.cast(tf.constant([0.5, -2.0] * 3, tf.bfloat16), tf.float32) + tf.cast(
        tf.constant(3, tf.half, [6]), "float32"
    )
    return [
        tf.reshape(y, shape) * weight(6) + weight(6, seed=1),
        x * table,
        tf.cast(x > 0, tf.uint8) + tf.constant(200, tf.uint8),
    ]


@CASES.add(x="float32 N,H,W,1", i="int32 N")
def corners(x, i):
    rows, zero = tf.reshape(x, [tf.shape(x)[0], -1])[:, :4], tf.reduce_sum(x * 0)
    return [
        *(tf.math.in_top_k(i * 0 + target, rows, 4) for target in (-1, 1, 4)),
        tf.math.in_top_k(i * 0, tf.concat([rows * np.nan, rows], 1), 2),
        tf.searchsorted(tf.sort(rows), rows * np.nan, "right"),
        *(tf.range(zero, 0.3, 0.1), tf.linspace(zero, 3.0, 4), tf.nn.max_pool2d(x, 2, 3, "SAME")),
    ]
