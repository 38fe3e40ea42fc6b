"""Seeded random graphs on symbolic inputs, held against ONNX Runtime: shapes, constraints, ONNX output and IR.

MO_RANDOM_GRAPHS sets how many.
"""

import os
import random
from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import assert_same, check_ir, check_onnx, check_shapes, feed, model, onnxruntime

COUNT = int(os.environ.get("MO_RANDOM_GRAPHS", "120"))
SIZES = [(2, 8, 6), (1, 1, 1), (3, 5, 7), (2, 0, 4), (0, 4, 4), (1, 12, 2), (4, 4, 4)]  # N, H and W
FAR = 2**63 - 1


class Grower:
    """Adds one step at a time, and keeps it only if the model still runs at the first sizes."""

    def __init__(self, seed):
        self.rng, opset = random.Random(seed), (13, 18, 20)[seed % 3]
        self.proto = model("(float[N,4,H,W] x, float[N,H,W,4] u) => () {}", opset)
        self.inputs = feed(self.proto, **dict(zip("NHW", SIZES[0])))
        self.shapes = {name: value.shape for name, value in self.inputs.items()}

    def add(self, op, *inputs, outputs=1, **attrs):
        graph, names = self.proto.graph, []
        for item in inputs:
            names.append(item if isinstance(item, str) else f"c{len(graph.initializer)}")
            if not isinstance(item, str):
                value = np.asarray(item)
                graph.initializer.append(
                    numpy_helper.from_array(value.astype("f") if value.dtype == float else value, names[-1])
                )
        made = [f"t{len(graph.node)}_{port}" for port in range(outputs)]
        graph.node.append(helper.make_node(op, names, made, **attrs))
        return made[0] if outputs == 1 else made

    def numbers(self, *shape):
        return np.random.default_rng(self.rng.randrange(99)).uniform(0.5, 1.5, shape) * self.rng.choice([1, -1])

    def size(self, x, axis):
        return self.add("Gather", self.add("Shape", x), [axis])

    def reduce(self, op, x, axes, keepdims):
        if op == "ReduceSum" or self.proto.opset_import[0].version >= 18:
            return self.add(op, x, axes, keepdims=keepdims)
        return self.add(op, x, axes=axes, keepdims=keepdims)

    def step(self):
        rng, add, pick = self.rng, self.add, self.rng.choice
        x, other = pick(list(self.shapes)[-3:]), pick(list(self.shapes))
        shape = self.shapes[x]
        rank, axis = len(shape), rng.randrange(len(shape))
        per_axis = self.numbers(shape[axis] if shape[axis] == 4 else 1, *[1] * (rank - 1 - axis))
        window = {"strides": [pick([1, 2])] * (rank - 2), "pads": [pick([0, 1]) for _ in range(2 * rank - 4)]}
        # ONNX Runtime pools an input that is smaller than the window, and OpenVINO does not.
        padded = window | {"pads": [*window["pads"][: rank - 2], *[1] * (rank - 2)]}
        kept = [self.size(x, index) for index in range(rank - 1)] if rng.random() < 0.3 else [[0]] * (rank - 1)
        steps = [
            lambda: add(pick(["Relu", "Tanh", "Neg", "Abs", "Identity", "Sigmoid"]), x),
            lambda: add(pick(["Add", "Sub", "Mul", "Div", "Max"]), x, pick([per_axis, 1.0, 2.0])),
            lambda: add(pick(["Add", "Sub", "Mul", "Min"]), x, other),
            lambda: add("Transpose", x, perm=rng.sample(range(rank), rank)),
            lambda: add("Transpose", x, perm=pick([[0, 2, 3, 1], [0, 3, 1, 2]])),
            lambda: add("Slice", x, [pick([0, 1, -1, -3])], [pick([FAR, 2, -1, -FAR])], [axis], [pick([1, 1, 2, -1])]),
            lambda: add("Slice", x, [0], add("Div", self.size(other, -1), [2]), [axis]),
            lambda: add("Concat", x, pick([x, other]), axis=axis),
            lambda: add("Concat", *add("Split", x, [1, 3], axis=axis, outputs=2)[:: pick([1, -1])], axis=axis),
            lambda: add("Reshape", x, pick([[0, -1], [0, 0, -1], [-1, 4], [0, 2, -1], [-1]])),
            lambda: add("Reshape", x, add("Concat", *kept, pick([[-1], [2, -1], [-1, 1]]), axis=0)),
            lambda: add("Reshape", x, add("Shape", other)),
            lambda: add("Unsqueeze", x, [rng.randint(-rank - 1, rank)]),
            lambda: add("Squeeze", x, [axis]),
            lambda: add("Flatten", x, axis=axis),
            lambda: add("Expand", x, add("Shape", other)),
            lambda: add("Tile", x, [pick([1, 1, 2]) for _ in shape]),
            lambda: add("Pad", x, [pick([0, 0, 1, 2]) for _ in range(2 * rank)], mode=pick(["constant", "edge"])),
            lambda: add("Gather", x, pick([0, -1, [0], [1, 0], [[0, 1]]]), axis=axis),
            lambda: self.reduce(pick(["ReduceSum", "ReduceMean", "ReduceMax"]), x, [axis], pick([0, 1])),
            lambda: add("Softmax", x, axis=axis),
            lambda: add("MatMul", x, pick([other, self.numbers(shape[-1], 4)])),
            lambda: add("Conv", x, self.numbers(4, 4, *[pick([1, 3])] * (rank - 2)) / 9, **window),
            lambda: add("ConvTranspose", x, self.numbers(4, 4, *[3] * (rank - 2)) / 9, **window),
            lambda: add(pick(["MaxPool", "AveragePool"]), x, kernel_shape=[2] * (rank - 2), **padded),
            lambda: add("Resize", x, "", [1.0, 1.0, *(pick([0.5, 2.0]) for _ in shape[2:])], mode="linear"),
            lambda: add("BatchNormalization", x, *np.abs(self.numbers(4, 4))),
            lambda: add("DepthToSpace", x, blocksize=2, mode=pick(["DCR", "CRD"])),
            lambda: add("Where", add("Greater", add("Shape", x), 2), 1.0, 2.0),
            lambda: add("Add", x, add("Cast", add("Range", 0, add("Squeeze", self.size(x, -1)), 1), to=1)),
        ]
        return pick(steps)()

    def grow(self, count):
        while len(self.shapes) < count + 2:
            before = self.proto.SerializeToString()
            with suppress(Exception):
                name = self.step()
                self.set_outputs([name])
                (value,) = onnxruntime(self.proto)(self.inputs)
                if 0 < value.size < 5000 and 0 < value.ndim < 6:
                    self.shapes[name] = value.shape
                    continue
            self.proto.ParseFromString(before)
        read = {name for node in self.proto.graph.node if node.op_type != "Shape" for name in node.input}
        self.set_outputs([name for name in list(self.shapes)[2:] if name not in read or self.rng.random() < 0.1])
        return self.proto

    def set_outputs(self, names):
        del self.proto.graph.output[:]
        self.proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)


@pytest.mark.parametrize("seed", range(COUNT))
def test_random_graph(seed):
    proto, runs = Grower(seed).grow(10), []
    source = onnxruntime(proto)
    for sizes in (dict(zip("NHW", numbers)) for numbers in SIZES):
        with suppress(Exception):
            source(feed(proto, **sizes))
            runs.append(sizes)
    check_shapes(proto, *runs, exact=False)
    # On nothing, both runtimes leave some results unwritten, so only the shapes count there.
    full = [sizes for sizes in runs if all(sizes.values()) and all(x.size for x in every_tensor(proto, sizes))]
    written = onnxruntime(check_onnx(proto, *full, tolerance=1e-3))
    for inputs in (feed(proto, **sizes) for sizes in runs):
        assert_same(*([np.zeros_like(value) for value in run(inputs)] for run in (written, source)))
    check_ir(proto, *full, tolerance=1e-3)


def every_tensor(proto, sizes):
    probe = onnx.ModelProto.FromString(proto.SerializeToString())
    probe.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in probe.graph.node)
    return onnxruntime(probe)(feed(proto, **sizes))
