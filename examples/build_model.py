"""Builds a small channels-last U-Net with open sizes, as a TensorFlow export has it: python build_model.py FILE"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LEVELS = 3


def build() -> onnx.ModelProto:
    random, nodes, weights = np.random.default_rng(0), [], []

    def add(op: str, *inputs: str | np.ndarray, **attrs: object) -> str:
        name = f"{op.lower()}_{sum(node.op_type == op for node in nodes) + 1}"
        names = [x if isinstance(x, str) else f"{name}/{port}" for port, x in enumerate(inputs)]
        weights.extend(numpy_helper.from_array(x, key) for x, key in zip(inputs, names) if not isinstance(x, str))
        nodes.append(helper.make_node(op, names, [name], name, **attrs))
        return name

    def channels_first(op: str, x: str, *inputs: str | np.ndarray, **attrs: object) -> str:
        return add("Transpose", add(op, add("Transpose", x, perm=[0, 3, 1, 2]), *inputs, **attrs), perm=[0, 2, 3, 1])

    def conv(x: str, before: int, after: int) -> str:
        kernel = random.normal(0, (9 * before) ** -0.5, (after, before, 3, 3)).astype(np.float32)
        scale, shift = random.uniform(0.5, 1.5, (2, after)).astype(np.float32)
        return add("Relu", add("Add", add("Mul", channels_first("Conv", x, kernel, pads=[1] * 4), scale), shift))

    x, width, skips = conv("image", 3, 16), 16, []
    for _ in range(LEVELS):
        skips.append(x)
        x, width = conv(channels_first("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), width, 2 * width), 2 * width
    for skip in reversed(skips):
        larger = channels_first("Resize", x, "", np.float32([1, 1, 2, 2]))
        x, width = conv(add("Concat", larger, skip, axis=3), width + width // 2, width // 2), width // 2
    nodes.append(helper.make_node("Softmax", [conv(x, width, 4)], ["classes"], "softmax"))

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", "H", "W", 3])
    classes = helper.make_tensor_value_info("classes", TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, "unet", [image], [classes], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(build(), path)
