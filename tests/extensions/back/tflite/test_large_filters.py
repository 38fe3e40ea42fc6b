"""XNNPACK's depthwise kernels take 25 taps at most."""

import pytest

from litert import KERNELS, builtins, litert, tflite
from support import assert_same, feed, model, onnxruntime, weight


def depthwise(kernel, attributes, channels=4, outputs=4):
    sizes = ",".join("HW"[: len(kernel)])
    text = f"""(float[N,{channels},{sizes}] x) => (float[] y) {{
        c = Conv<group={channels}, {attributes}>(x, w, b) y = Relu(c)
    }}"""
    return model(text, w=weight(outputs, 1, *kernel), b=weight(outputs))


@pytest.mark.parametrize(
    ("kernel", "attributes", "parts", "pads"),
    [
        ((7, 7), "pads=[3,3,3,3], kernel_shape=[7,7]", 3, 0),
        ((7, 7), 'auto_pad="SAME_UPPER"', 3, 0),
        ((9, 9), "pads=[4,4,4,4]", 4, 0),
        ((7, 7), "pads=[6,3,6,3], dilations=[2,1]", 3, 0),
        ((7, 7), "pads=[3,3,3,3], strides=[2,2]", 3, 3),
        ((4, 7), "pads=[0,1,3,5]", 2, 2),
        ((31,), "pads=[15,15]", 2, 0),
        ((5, 5), "pads=[2,2,2,2]", 1, 0),
        ((6, 6), "pads=[3,3,3,3]", 1, 1),
        ((13, 13), "pads=[6,6,6,6]", 1, 0),
        ((31,), "pads=[30,0]", 1, 1),
        ((7, 7), 'auto_pad="SAME_UPPER", strides=[2,2]', 1, 0),
    ],
)
def test_the_parts_sum_to_the_convolution(kernel, attributes, parts, pads):
    proto = depthwise(kernel, attributes)
    path, source = tflite(proto), onnxruntime(proto)
    assert (builtins(path)["DEPTHWISE_CONV_2D"], builtins(path)["PAD"]) == (parts, pads)
    for kernels in KERNELS:
        run = litert(path, kernels)
        for height, width in (1, 1), (2, 9), (16, 5):
            inputs = feed(proto, N=2, H=height, W=width)
            assert_same(run(inputs), source(inputs))


def test_a_filter_stays_whole_where_parts_would_be_no_faster():
    window = (7, 7), "pads=[3,3,3,3]"
    assert builtins(tflite(depthwise(*window, outputs=8)))["DEPTHWISE_CONV_2D"] == 1
    for_a_gpu = tflite(depthwise(*window), "--device", "tflite-gpu", "--input_shape", "[1,4,8,8]")
    assert builtins(for_a_gpu)["DEPTHWISE_CONV_2D"] == 1
