"""Each derivative against finite differences in ONNX Runtime."""

import numpy as np
import pytest

from mo.extensions.quantize.gradients import Backward
from mo.extensions.quantize.slopes import Operand
from support import inferred, model, onnxruntime, weight

CONSTANTS = {
    "w": weight(6, 2, 3, 3), "depthwise": weight(4, 1, 3, 3), "transposed": weight(4, 3, 2, 3), "m": weight(6, 5),
    "c": weight(4), "positive": np.abs(weight(4)) + 1, "row": weight(6), "other": weight(2, 4, 6, 6, seed=5),
    "left": weight(3, 6), "at": [1, 1, 3], "one": [1], "five": [5], "two": [2], "by": np.float32([1, 1, 2, 2]),
    "pads": [0, 0, 1, 2, 0, 0, 0, 1], "flags": weight(6) > 0, "three": 3.0, "flat": [2, -1],
}  # fmt: skip
NODES = """Conv<group=2,strides=[2,1],pads=[1,0,0,1]>(x,w) Conv<group=4,dilations=[2,1],pads=[1,1,1,1]>(x,depthwise)
    ConvTranspose<strides=[2,2],pads=[0,1,0,0]>(x,transposed) MatMul(x,m) MatMul(left,x) MatMul(x,other)
    MaxPool<kernel_shape=[3,3],strides=[2,2],ceil_mode=1>(x) AveragePool<kernel_shape=[2,2]>(x) GlobalAveragePool(x)
    ReduceSum<keepdims=0>(x,one) ReduceMax(x,two) ReduceL2(x,one) Softmax<axis=1>(x) LogSoftmax(x)
    LayerNormalization(x,row) RMSNormalization(x,row) InstanceNormalization(x,c,c) BatchNormalization(x,c,c,c,positive)
    GroupNormalization<num_groups=2>(x,c,c) Attention(x,other,other) Attention<is_causal=1>(other,x,other)
    Attention(other,other,x) Resize(x,,by) Gather<axis=1>(x,at) Slice(x,one,five,two) Concat<axis=1>(other,x)
    Pad(x,pads) Transpose<perm=[0,2,3,1]>(x) Reshape(x,flat) Sub(other,x) Mul(x,row) Div(x,other) Where(flags,other,x)
    Pow(x,three) Relu(x) LeakyRelu(x) PRelu(x,row) Elu(x) HardSwish(x) HardSigmoid(x) Sigmoid(x) Tanh(x) Erf(x)
    Exp(x) Abs(x) Softplus(x) Max(x,other) Gelu(x)""".split()  # noqa: SIM905


@pytest.mark.parametrize("text", NODES)
def test_a_derivative(text):
    opset = 23 if text.startswith(("Attention", "RMS")) else 21
    constants = {name: value for name, value in CONSTANTS.items() if name in text}
    proto = model(f"(float[2,4,6,6] x) => (float[] y) {{ y = {text} }}", opset, **constants)
    graph, run, x = inferred(proto), onnxruntime(proto), weight(2, 4, 6, 6)
    (node,), (y,) = graph.nodes, run({"x": x})
    values, direction = {graph.inputs[0]: x, node.output: y}, weight(*y.shape, seed=1)
    operand = Operand(
        node, node.inputs.index(graph.inputs[0]), lambda each: values[each] if each in values else each.array()
    )
    gradient = Backward(graph, {}, graph.inputs)._by_derivative(operand, {node.output: direction})
    changes = [weight(*x.shape, seed=seed) * 3e-4 for seed in range(10, 16)]
    measured = [((run({"x": x + each})[0] - run({"x": x - each})[0]) * direction).sum() / 2 for each in changes]
    predicted = [(gradient * each).sum() for each in changes]
    assert np.linalg.norm(np.subtract(predicted, measured)) < 0.05 * np.linalg.norm(measured)
