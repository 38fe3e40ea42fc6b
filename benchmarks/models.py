"""The models that the benchmarks run on. Each is built here, at a given scale."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Net:
    def __init__(self, stem: str = "t") -> None:
        self.stem = stem
        self.nodes, self.weights, self.inputs = [], [], []
        self.random = np.random.default_rng(0)

    def input(self, *shape: int | str, kind: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(f"x{len(self.inputs)}", kind, shape))
        return self.inputs[-1].name

    def weight(self, *shape: int) -> np.ndarray:
        return self.random.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape) / min(shape)))

    def __call__(self, op: str, *inputs: object, **attrs: object) -> str:
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [name := f"{self.stem}{len(self.nodes)}"], name, **attrs))
        return name

    def _constant(self, value: np.ndarray) -> str:
        value = value.astype(np.float32) if value.dtype == np.float64 else value
        self.weights.append(numpy_helper.from_array(value, f"{self.stem}_w{len(self.weights)}"))
        return self.weights[-1].name

    def graph(self, *outputs: str, rank: int) -> onnx.GraphProto:
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank) for name in outputs]
        return helper.make_graph(self.nodes, self.stem, self.inputs, ends, self.weights)

    def model(self, *outputs: str, rank: int) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(self.graph(*outputs, rank=rank), opset_imports=opsets, ir_version=8)


def transformer(layers: int, width: int, batch: int | str = "batch") -> onnx.ModelProto:
    """With the shape arithmetic and the normalisation in pieces, as PyTorch's TorchScript exporter writes them."""
    net = Net()

    def view(x: str, *sizes: int) -> str:
        kept = (net("Unsqueeze", net("Gather", net("Shape", x), axis), [0]) for axis in (0, 1))
        return net("Reshape", x, net("Concat", *kept, sizes, axis=0))

    def dense(x: str, before: int, after: int) -> str:
        return net("Add", net("MatMul", x, net.weight(before, after)), net.weight(after))

    def norm(x: str) -> str:
        centred = net("Sub", x, net("ReduceMean", x, axes=[-1]))
        spread = net("Sqrt", net("Add", net("ReduceMean", net("Pow", centred, 2.0), axes=[-1]), 1e-5))
        return net("Add", net("Mul", net("Div", centred, spread), net.weight(width)), net.weight(width))

    x = net.input(batch, "seq", width)
    for _ in range(layers):
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        q, k, v = (net("Transpose", view(dense(x, width, width), 4, width // 4), perm=order) for order in orders)
        mixed = net("MatMul", net("Softmax", net("Div", net("MatMul", q, k), 8.0)), v)
        x = norm(net("Add", x, dense(view(net("Transpose", mixed, perm=[0, 2, 1, 3]), width), width, width)))
        x = norm(net("Add", x, dense(net("Relu", dense(x, width, 4 * width)), 4 * width, width)))
    return net.model(x, rank=3)


def decoder(layers: int) -> onnx.ModelProto:
    """Attention over a cache of keys and values, which it takes and gives."""
    net, presents = Net(), []
    x = net.input("batch", 2, "seq", 4)
    for _ in range(layers):
        k, v = (
            net("Concat", net.input("batch", 2, "past", 4), net("MatMul", x, net.weight(4, 4)), axis=2) for _ in "kv"
        )
        scores = net("Div", net("MatMul", x, net("Transpose", k, perm=[0, 1, 3, 2])), 2.0)
        x = net("Tanh", net("Add", x, net("MatMul", net("MatMul", net("Softmax", scores), v), net.weight(4, 4))))
        presents += k, v
    return net.model(x, *presents, rank=4)


def image_classifier() -> onnx.ModelProto:
    """ResNet-18's stages, with a depthwise block as in MobileNet after each."""
    net = Net()

    def conv(x: str, before: int, after: int, size: int, stride: int = 1, group: int = 1) -> str:
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": group}
        return net("Relu", net("Conv", x, net.weight(after, before // group, size, size), net.weight(after), **window))

    x, width = conv(net.input(1, 3, 224, 224), 3, 32, 7, 2), 32
    for _ in range(4):
        x, width = conv(x, width, 2 * width, 3, 2), 2 * width
        x = net("Add", x, conv(conv(x, width, width, 3), width, width, 3))
        wide = conv(conv(x, width, 4 * width, 1), 4 * width, 4 * width, 7, group=4 * width)
        x = net("Add", x, conv(wide, 4 * width, width, 1))
    return net.model(net("Gemm", net("Flatten", net("GlobalAveragePool", x)), net.weight(width, 1000)), rank=2)


def language_model(tokens: int, past: int, layers: int = 6, heads: int = 9, words: int = 16384) -> onnx.ModelProto:
    """One call of a decoder with SmolLM2's layers: gated, with a cache and a tied embedding."""
    net, width, presents = Net(), 64 * heads, []

    def norm(x: str) -> str:
        spread = net("Sqrt", net("Add", net("ReduceMean", net("Mul", x, x), axes=[-1]), 1e-5))
        return net("Mul", net("Div", x, spread), 1 + net.weight(width) / 8)

    def by_head(x: str) -> str:
        projected = net("Reshape", net("MatMul", x, net.weight(width, width)), [1, tokens, heads, 64])
        return net("Transpose", projected, perm=[0, 2, 1, 3])

    table = net("Identity", net.weight(words, width))
    x = net("Gather", table, net.input(1, tokens, kind=TensorProto.INT64))
    for _ in range(layers):
        y = norm(x)
        k, v = (net("Concat", net.input(1, heads, past, 64), by_head(y), axis=2) for _ in "kv")
        scores = net("Div", net("MatMul", by_head(y), net("Transpose", k, perm=[0, 1, 3, 2])), 8.0)
        mixed = net("Transpose", net("MatMul", net("Softmax", scores), v), perm=[0, 2, 1, 3])
        x = net("Add", x, net("MatMul", net("Reshape", mixed, [1, tokens, width]), net.weight(width, width)))
        gate, up = (net("MatMul", norm(x), net.weight(width, 1536)) for _ in "gu")
        gated = net("Mul", net("Mul", gate, net("Sigmoid", gate)), up)
        x = net("Add", x, net("MatMul", gated, net.weight(1536, width)))
        presents += k, v
    logits = net("Unsqueeze", net("MatMul", norm(x), net("Transpose", table, perm=[1, 0])), [0])
    return net.model(logits, *presents, rank=4)


def with_sizes(model: onnx.ModelProto, *sizes: int) -> onnx.ModelProto:
    """Fixes the first input's leading dimensions."""
    for dim, size in zip(model.graph.input[0].type.tensor_type.shape.dim, sizes):
        dim.dim_value = size
    return model


def heavy_layers(count: int, width: int, folder: Path) -> Path:
    """Each is a product with a square matrix, and a Tanh. The weights go straight to their file."""
    net, size = Net(), 4 * width * width
    x = net.input("N", width)
    with (folder / "weights").open("wb") as file:
        for index in range(count):
            net.weights.append(TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT, dims=[width, width]))
            net.weights[-1].data_location = TensorProto.EXTERNAL
            for key, value in ("location", "weights"), ("offset", index * size), ("length", size):
                net.weights[-1].external_data.add(key=key, value=str(value))
            file.write(net.weight(width, width))
            x = net("Tanh", net("MatMul", x, f"w{index}"))
    return saved(net.model(x, rank=2), folder)


def channels_last_resnet(blocks: int, width: int) -> onnx.ModelProto:
    """With a pair of Transposes round each convolution, as TensorFlow's exports have."""
    net = Net()
    x = net.input("batch", "H", "W", width)
    for _ in range(blocks):
        y = net("Conv", net("Transpose", x, perm=[0, 3, 1, 2]), net.weight(width, width, 3, 3), pads=[1] * 4)
        y = net("Add", net("Mul", net("Transpose", y, perm=[0, 2, 3, 1]), net.weight(width)), net.weight(width))
        x = net("Relu", net("Add", x, y))
    return net.model(x, rank=4)


def chain(count: int) -> onnx.ModelProto:
    net = Net()
    x = net.input("N", 4)
    for index in range(count):
        x = net("Add", x, net.weight(4)) if index % 2 else net("Tanh", x)
    return net.model(x, rank=2)


def fan(count: int) -> onnx.ModelProto:
    net = Net()
    x = net.input("N", 4)
    parts = [net("Mul", net("Slice", x, [i % 4], [i % 4 + 1], [1]), net.weight(1)) for i in range(count // 2)]
    return net.model(net("Concat", *parts, axis=1), rank=2)


def bodies(count: int) -> onnx.ModelProto:
    net = Net()
    x, flag = net.input("N", 4), net.input(kind=TensorProto.BOOL)
    for index in range(count // 3):
        sides = {side: Net(f"{side}{index}_") for side in ("then", "else")}
        made = {f"{side}_branch": b.graph(b(op, x), rank=2) for (side, b), op in zip(sides.items(), ("Tanh", "Neg"))}
        x = net("If", flag, **made)
    return net.model(x, rank=2)


def symbols(count: int) -> onnx.ModelProto:
    net = Net()
    inputs = [net.input(f"n{index}", 4) for index in range(count // 4)]
    outputs = (net("Reshape", net("Relu", net("Concat", x, x, x, axis=0)), [-1, 8]) for x in inputs)
    return net.model(*(net("Neg", y) for y in list(outputs)), rank=2)


def own_sizes(count: int) -> onnx.ModelProto:
    """A sum of inputs whose dynamic dimensions all have names of their own, as Paddle's do."""
    net = Net()
    x, *others = (net.input(f"n{index}", f"w{index}") for index in range(count))
    for other in others:
        x = net("Add", x, other)
    return net.model(x, rank=2)


def forest(count: int) -> onnx.ModelProto:
    """One node, with full trees of 255 nodes each."""
    net, (trees, ids) = Net(), np.divmod(np.arange(count // 255 * 255), 255)
    is_leaf = ids >= 127
    columns = {
        "nodes_treeids": trees,
        "nodes_nodeids": ids,
        "nodes_featureids": net.random.integers(0, 32, len(ids)),
        "nodes_values": net.random.standard_normal(len(ids)),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * ids + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * ids + 2),
        "target_treeids": trees[is_leaf],
        "target_nodeids": ids[is_leaf],
        "target_ids": 0 * ids[is_leaf],
        "target_weights": net.random.standard_normal(is_leaf.sum()),
    }
    attrs = {name: column.tolist() for name, column in columns.items()}
    model = net.model(
        net("TreeEnsembleRegressor", net.input("N", 32), domain="ai.onnx.ml", n_targets=1, **attrs), rank=2
    )
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    return model


SIDE_BY_SIDE: dict[str, Callable[[], onnx.ModelProto]] = {
    "transformer, 12 x 768": lambda: transformer(12, 768),
    "transformer, 100 x 32": lambda: transformer(100, 32),
    "channels-last ResNet, 32 x 256": lambda: channels_last_resnet(32, 256),
}

# Each takes about the number of nodes.
SCALED: dict[str, Callable[[int], onnx.ModelProto]] = {
    "chain": chain,
    "fan": fan,
    "bodies": bodies,
    "symbols": symbols,
    "own sizes": lambda count: own_sizes(count // 30),
    "trees": lambda count: forest(count * 10),
    "transformer": lambda count: transformer(count // 76, 8),
    "channels-last": lambda count: channels_last_resnet(count // 7, 4),
}


def saved(model: onnx.ModelProto, folder: Path) -> Path:
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"
