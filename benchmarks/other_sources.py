"""Chains of dense layers as TensorFlow and TFLite files, and samples for them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from models import Net, saved

WIDTH = 32


def dense_layers(count: int) -> onnx.ModelProto:
    """Each has three nodes."""
    net = Net()
    x = net.input(1, WIDTH)
    for _ in range(count):
        x = net("Tanh", net("Add", net("MatMul", x, net.weight(WIDTH, WIDTH)), net.weight(WIDTH)))
    return net.model(x, rank=2)


def with_samples(count: int, folder: Path) -> Path:
    np.savez(folder / "samples.npz", x0=np.random.default_rng(0).standard_normal((8, 1, WIDTH), np.float32))
    return saved(dense_layers(count), folder)


def tflite(count: int, folder: Path) -> Path:
    source = saved(dense_layers(count), folder)
    command = [sys.executable, "-m", "mo", source, "--output_format", "tflite", "-o", folder]
    subprocess.run(command, check=True, capture_output=True)
    return source.with_suffix(".tflite")


def frozen_graph(count: int, folder: Path) -> Path:
    lines, random = [], np.random.default_rng(0)

    def node(op: str, *inputs: str, **attrs: str) -> str:
        fields = [f'name: "n{len(lines)}" op: "{op}"', *(f'input: "{name}"' for name in inputs)]
        fields += (f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items())
        lines.append(f"node {{ {' '.join(fields)} }}")
        return f"n{len(lines) - 1}"

    def dims(*shape: int) -> str:
        return " ".join(f"dim {{ size: {size} }}" for size in shape)

    def constant(*shape: int) -> str:
        values = random.standard_normal(shape).round(3).ravel().tolist()
        tensor = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {dims(*shape)} }} float_val: {values} }}"
        return node("Const", dtype=floats, value=tensor)

    floats = "type: DT_FLOAT"
    x = node("Placeholder", dtype=floats, shape=f"shape {{ {dims(-1, 4)} }}")
    for _ in range(count):
        x = node("Tanh", node("BiasAdd", node("MatMul", x, constant(4, 4), T=floats), constant(4), T=floats), T=floats)
    (folder / "graph.pbtxt").write_text("\n".join(lines))
    return folder / "graph.pbtxt"
