"""Builds TFLite files with LiteRT's own schema, and compares what is converted from them with LiteRT's results."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from litert import interpreter, litert
from mo.schemas.tflite_reading import FIRST_NEWER_CODE, OPTIONS
from support import _SCRATCH, assert_same, mo, onnxruntime, openvino

FIRST_CALL = "--skip", "refuse_lost_states"
_TABLES = [
    {tag: name for name, tag in vars(union).items() if isinstance(tag, int)}
    for union in (schema.BuiltinOptions, schema.BuiltinOptions2)
]


@dataclass(eq=False)
class T:
    """A tensor. One with a `value` is a constant, unless it is fed."""

    dtype: str = "float32"
    shape: tuple = ()
    value: np.ndarray | None = None
    is_fed: bool = False
    scale: object = None
    zero: object = 0
    fields: dict = field(default_factory=dict)  # of the schema's table


def const(value, scale=None, zero=0, axis=0, **fields):
    value = np.asarray(value)
    return T(value.dtype.name, value.shape, value, False, scale, zero, fields | {"axis": axis})


def fed(value, scale=None, zero=0, **fields):
    value = np.asarray(value)
    return T(value.dtype.name, value.shape, value, True, scale, zero, fields)


def state(*shape, dtype="float32", scale=None, zero=0):
    return T(dtype, shape, scale=scale, zero=zero, fields={"isVariable": True})


def out(dtype="float32", scale=None, zero=0, shape=()):
    return T(dtype, shape, scale=scale, zero=zero)


def codes(*shape, dtype="int8", seed=0, most=127):
    low = 0 if dtype == "uint8" else -most
    return np.random.default_rng([seed, *shape]).integers(low, low + 2 * most + 1, shape).astype(dtype)


class Net:
    """A subgraph. The first one makes the file, and `body()` adds others."""

    def __init__(self, model=None):
        self.model = model or schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.index, self.table = len(self.model.subgraphs), schema.SubGraphT([], [], [], [])
        self.model.subgraphs.append(self.table)
        self.indices, self.feed = {}, {}

    def body(self, *inputs):
        body = Net(self.model)
        body.table.inputs = list(map(body.tensor, inputs))
        return body

    def tensor(self, x):
        if x is None:
            return -1
        if not isinstance(x, T):
            x = const(
                np.asarray(x, {"i": np.int32, "f": np.float32}.get(np.asarray(x).dtype.kind)) if _is_plain(x) else x
            )
        if x not in self.indices:
            self.indices[x] = len(self.table.tensors)
            self.table.tensors.append(self._table(x, f"t{self.indices[x]}"))
        return self.indices[x]

    def _table(self, x, name):
        fields = {"name": name, "hasRank": x.value is not None} | x.fields
        kind = "STRING" if x.dtype == "object" else x.dtype.upper()
        table = schema.TensorT(list(x.shape), getattr(schema.TensorType, kind))
        if x.scale is not None:
            scale = np.ravel(x.scale).astype(np.float32)
            zero = np.broadcast_to(x.zero, scale.shape).astype(np.int64)
            table.quantization = schema.QuantizationParametersT(None, None, scale, zero, 0, None, fields.get("axis", 0))
        if x.is_fed:
            self.table.inputs.append(self.indices[x])
            self.feed[fields["name"]] = x.value
        elif x.value is not None:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(_content(x.value), np.uint8)))
        vars(table).update(fields)
        return table

    def op(self, name, /, *operands, to=None, between=(), custom=None, **options):
        """Options go by the schema's names. `to` describes the outputs, by default a single one of float32."""
        outputs = [out()] if to is None else to if isinstance(to, list) else [to]
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        operator = schema.OperatorT(len(self.model.operatorCodes), list(map(self.tensor, operands)))
        operator.outputs, operator.intermediates = list(map(self.tensor, outputs)), list(map(self.tensor, between))
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), name, 1 + (name == "BROADCAST_TO"), code))
        if custom is not None:
            operator.customOptions = list(custom if isinstance(custom, bytes) else flexbuffers.Dumps(custom))
        elif name in OPTIONS:
            union, tag = code >= FIRST_NEWER_CODE, OPTIONS[name].tag
            table, slot = getattr(schema, f"{_TABLES[union][tag]}T")(**options), "builtinOptions" + "2" * union
            vars(operator).update({slot: table, f"{slot}Type": tag})
        self.table.operators.append(operator)
        return outputs if isinstance(to, list) else outputs[0]

    def gives(self, *outputs):
        self.table.outputs = list(map(self.tensor, outputs))
        return self

    def signature(self, key, inputs, outputs):
        ends = ([schema.TensorMapT(name, self.tensor(x)) for name, x in side.items()] for side in (inputs, outputs))
        self.model.signatureDefs = [*(self.model.signatureDefs or ()), schema.SignatureDefT(*ends, key, self.index)]

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self):
        return saved(self.content())


def saved(content):
    path = Path(tempfile.mkdtemp(dir=_SCRATCH.name), "net.tflite")
    path.write_bytes(content)
    return path


def _is_plain(x):
    return not isinstance(x, np.ndarray | np.generic)


def _content(value):
    if value.dtype != object:
        return value.tobytes()
    texts = [text.encode() for text in value.flat]
    ends = np.cumsum([4 * len(texts) + 8, *map(len, texts)])
    return np.array([len(texts), *ends], np.int32).tobytes() + b"".join(texts)


def single(name, *operands, **options):
    """A file of one operator."""
    net = Net()
    outputs = net.op(name, *operands, **options)
    return net.gives(*(outputs if isinstance(outputs, list) else [outputs]))


def source_runner(path, kernels="plain"):
    """Runs the first subgraph. Its variables last from call to call."""
    running = interpreter(path, kernels)
    running.allocate_tensors()

    def run(feed):
        for details in running.get_input_details():
            running.set_tensor(details["index"], feed[details["name"]])
        running.invoke()
        return [running.get_tensor(details["index"]) for details in running.get_output_details()]

    return run


def converted(path, format, *flags):
    """Returns the written file, and a function that runs it."""
    run = mo(path, "--output_format", format, "--output_dir", path.parent / "out", "--model_name", "net", *flags)
    assert run.status == 0, run.err
    written = path.parent / "out" / f"net.{'xml' if format == 'ir' else format}"
    return written, {"onnx": onnxruntime, "ir": openvino, "tflite": litert}[format](written)


def assert_close(actual, expected, steps=0, tolerance=1e-4):
    """Integers may be off by `steps`."""
    for got, want in zip(actual, expected, strict=True):
        if want.dtype.kind in "OS":
            assert got.tolist() == [text.decode() for text in want.flat]
        elif steps and want.dtype.kind in "iu":
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            assert np.abs(got.astype(np.int64) - want).max() <= steps
        else:
            assert_same([got], [want], tolerance)


def check(net, *formats, kernels="plain", **limits):
    path = net.save()
    expected = source_runner(path, kernels)(net.feed)
    for format in formats or ["onnx"]:
        assert_close(converted(path, format, *FIRST_CALL)[1](net.feed), expected, **limits)
    return path


def refused(net, *flags):
    run = mo(net if isinstance(net, Path) else net.save(), *(flags or ["--output_format", "none"]))
    assert run.status == 1 and "internal error" not in run.err, run
    return run.err
