"""The domain `ai.onnx.ml`: classical models and their preprocessing, on one sample `[C]` or a batch `[N, C]`."""

from collections.abc import Collection
from typing import ClassVar

from mo.graph import DType, Node, dtypes
from mo.ops import Op
from mo.symbolic import Dim, product

from .bodies import infer_types_by_declaration


class _Ml(Op):
    names: ClassVar[Collection[str]] = ()
    domain = "ai.onnx.ml"


class PerElement(_Ml):
    """Maps each element by itself."""

    names = ("Binarizer", "CategoryMapper", "Imputer", "LabelEncoder", "Normalizer", "Scaler")

    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(_mapped_type(node), node.input(0).known_shape)


def _mapped_type(node: Node) -> DType:
    kind, given = node.op.rpartition(":")[2], node.input(0).dtype
    if kind in ("Binarizer", "Imputer"):
        return given
    if "values_tensor" in node.attrs:
        dtype: DType = node["values_tensor"].dtype
        return dtype
    if kind == "CategoryMapper" or "classes_strings" in node.attrs:
        return dtypes.INT64 if given == dtypes.STRING else dtypes.STRING
    by_attribute = {"values_int64s": dtypes.INT64, "values_strings": dtypes.STRING}
    return next((dtype for name, dtype in by_attribute.items() if name in node.attrs), dtypes.FLOAT32)


class Classifier(_Ml):
    """A label per sample, and the scores."""

    names = ("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")

    @staticmethod
    def infer(node: Node) -> None:
        strings = node.get("classlabels_strings")
        count = len(strings or node.get("classlabels_ints") or node.get("classlabels_int64s") or ())
        if node.get("vectors_per_class") and not node.get("prob_a") and count > 2:
            count = count * (count - 1) // 2  # one score per pair of classes
        node.outputs[0].set(dtypes.STRING if strings else dtypes.INT64, [_samples(node)])
        for scores in node.outputs[1:]:
            scores.set(dtypes.FLOAT32, [_samples(node), count])


class Regressor(_Ml):
    names = ("LinearRegressor", "SVMRegressor", "TreeEnsemble", "TreeEnsembleRegressor")

    @staticmethod
    def infer(node: Node) -> None:
        dtype = node.input(0).dtype if node.op.endswith("Ensemble") else dtypes.FLOAT32
        node.output.set(dtype, [_samples(node), node.get("targets") or node.get("n_targets") or 1])


class ArrayFeatureExtractor(_Ml):
    """Picks along the last axis. A single sample becomes a batch of one."""

    @staticmethod
    def infer(node: Node) -> None:
        data, indices = node.inputs
        node.output.set(data.dtype, (*(data.shape[:-1] or (1,)), indices.size))


class OneHotEncoder(_Ml):
    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.FLOAT32, (*node.input(0).shape, len(node.get("cats_int64s") or node["cats_strings"])))


class FeatureVectorizer(_Ml):
    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.FLOAT32, (_samples(node), sum(node["inputdimensions"])))


class OnMaps(_Ml):
    """Turns a map into a row, or rows into maps."""

    names = ("CastMap", "DictVectorizer", "ZipMap")

    @staticmethod
    def infer(node: Node) -> None:
        infer_types_by_declaration(node)
        declared = node.input(0).declared
        if node.op.endswith("CastMap"):
            dtype = {"TO_FLOAT": dtypes.FLOAT32, "TO_INT64": dtypes.INT64}.get(node["cast_to"], dtypes.STRING)
            node.output.set(dtype, (1, node["max_map"]) if node["map_form"] == "SPARSE" else None)
        elif node.op.endswith("DictVectorizer") and declared and declared.proto:
            dtype = dtypes.from_onnx(declared.proto.type.map_type.value_type.tensor_type.elem_type)
            node.output.set(dtype, (1, len(node.get("int64_vocabulary") or node["string_vocabulary"])))


def _samples(node: Node) -> Dim:
    return product(node.input(0).shape[:-1][:1])
