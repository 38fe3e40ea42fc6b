"""The protobuf messages of TensorFlow's graphs, SavedModels and checkpoints, as far as inference needs them.

The fields have TensorFlow's names, because its text format uses them. A map is a list of pairs.
"""

from functools import cache
from typing import Any

from .protobuf import Messages, message_classes
from .wire import Routes

_MESSAGES: Messages = {
    "SavedModel": {1: "saved_model_schema_version int64", 2: "meta_graphs MetaGraph*"},
    "MetaGraph": {
        1: "meta_info_def MetaInfo",
        2: "graph_def Graph",
        3: "saver_def Saver",
        4: "collection_def Collected*",
        5: "signature_def Signed*",
    },
    "Collected": {1: "key string", 2: "value Collection"},
    "Collection": {1: "node_list NodeList"},
    "NodeList": {1: "value string*"},
    "MetaInfo": {2: "stripped_op_list OpList", 4: "tags string*"},
    "OpList": {1: "op Op*"},
    "Saver": {1: "filename_tensor_name string", 3: "restore_op_name string"},
    "Signed": {1: "key string", 2: "value Signature"},
    "Signature": {1: "inputs Port*", 2: "outputs Port*"},
    "Port": {1: "key string", 2: "value TensorInfo"},
    "TensorInfo": {1: "name string", 2: "dtype DataType", 3: "tensor_shape Shape"},
    "Graph": {1: "node Node*", 2: "library Library", 4: "versions Versions"},
    "Versions": {1: "producer int32"},
    "Library": {1: "function Function*"},
    "Function": {1: "signature Op", 3: "node_def Node*", 4: "ret Result*", 6: "control_ret Result*"},
    "Result": {1: "key string", 2: "value string"},
    "Op": {1: "name string", 2: "input_arg Argument*", 3: "output_arg Argument*"},
    "Argument": {1: "name string", 3: "type DataType", 5: "number_attr string", 6: "type_list_attr string"},
    "Node": {1: "name string", 2: "op string", 3: "input string*", 5: "attr Attribute*"},
    "Attribute": {1: "key string", 2: "value Value"},
    "Value": {
        1: "list List",
        2: "s bytes",
        3: "i int64",
        4: "f float",
        5: "b bool",
        6: "type DataType",
        7: "shape Shape",
        8: "tensor Tensor",
        10: "func Callee",
    },
    "List": {
        2: "s bytes*",
        3: "i int64*",
        4: "f float*",
        5: "b bool*",
        6: "type DataType*",
        7: "shape Shape*",
        8: "tensor Tensor*",
        9: "func Callee*",
    },
    "Callee": {1: "name string"},
    "Shape": {2: "dim Size*", 3: "unknown_rank bool"},
    "Size": {1: "size int64"},
    "Tensor": {
        1: "dtype DataType",
        2: "tensor_shape Shape",
        4: "tensor_content bytes",
        5: "float_val float*",
        6: "double_val double*",
        7: "int_val int32*",
        8: "string_val bytes*",
        9: "scomplex_val float*",
        10: "int64_val int64*",
        11: "bool_val bool*",
        12: "dcomplex_val double*",
        13: "half_val int32*",
        16: "uint32_val uint32*",
        17: "uint64_val uint64*",
        1000: "place Extent",  # ours: where large content lies in the file
    },
    "BundleHeader": {1: "num_shards int32", 2: "endianness int32"},
    "BundleEntry": {
        1: "dtype DataType",
        2: "shape Shape",
        3: "shard_id int32",
        4: "offset int64",
        5: "size int64",
        6: "crc32c fixed32",
        7: "slices Slice*",
    },
    "Slice": {1: "extent Extent*"},
    "Extent": {1: "start int64", 2: "length int64"},
}

# By their codes. A reference to a variable has its type's code plus 100.
TYPE_NAMES = """invalid float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16
    qint16 quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2 float8_e4m3fn float8_e4m3fnuz
    float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 float4_e2m1fn""".split()  # noqa: SIM905


@cache
def _classes() -> dict[str, Any]:
    forms = ((0, ""), (100, "_REF"))
    types = {f"DT_{name.upper()}{end}": code + more for more, end in forms for code, name in enumerate(TYPE_NAMES)}
    return message_classes(_MESSAGES, {"DataType": types})


def message_class(name: str) -> Any:
    return _classes()[name]


def _place(start: int, length: int) -> bytes:
    return bytes(message_class("Tensor")(place={"start": start, "length": length}).SerializeToString())


ROUTES: Routes = {
    "SavedModel": {2: "MetaGraph"},
    "MetaGraph": {2: "Graph"},
    "Graph": {1: "Node", 2: "Library"},
    "Library": {1: "Function"},
    "Function": {3: "Node"},
    "Node": {5: "Attribute"},
    "Attribute": {2: "Value"},
    "Value": {8: "Tensor"},
    "Tensor": {4: _place},
}
