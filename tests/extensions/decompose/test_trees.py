"""Tree ensembles against ONNX Runtime. MO_ALL_FORMS=1 tries every case in both formats."""

import os
from functools import partial

import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper
from trees import MODES, by_index, classifier, regressor, samples

from litert import check_tflite
from mo.host.runtimes import import_openvino
from support import assert_same, check_ir, convert, layers, onnxruntime, openvino, refusal, weight

RUNS = {"x": samples()}, {"x": samples(1)}
SHARES = {"weights": (0.01, 0.16)}


def only(*targets):
    return lambda tree, random: targets


def in_turn(tree, random):
    return [tree % 3]


def some(tree, random):
    return random.choice(3, random.integers(1, 3), replace=False)


CASES = {
    **{mode: partial(regressor, 1, only(0), {"modes": [mode], "missing": False}) for mode in MODES},
    **{
        f"{how} of {votes.__name__}": partial(regressor, 4, votes, aggregate_function=how, base_values=[1.0, 2, 3, 4])
        for how in ("SUM", "AVERAGE", "MIN", "MAX")
        for votes in (in_turn, some)
    },
    **{
        f"{name}, {transform}": partial(case, post_transform=transform)
        for transform in ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT")
        for name, case in {
            "one target": partial(regressor, 1, only(0, 0), SHARES),
            "one class": partial(classifier, [4], only(0), SHARES),
            "three classes": partial(classifier, [7, 2, 5], only(0, 1, 2), SHARES),
            "two classes": partial(classifier, [7, 2], only(0, 1), SHARES),
        }.items()
    },
    **{
        f"votes for {targets}, {how}, {transform}, {base}": partial(
            classifier, [7, 2], only(*targets), how, post_transform=transform, base_values=base
        )
        for targets in ([0], [1], [0, 1])
        for how, transform in ((SHARES, "NONE"), ({}, "LOGISTIC"), ({}, "NONE"), (SHARES, "LOGISTIC"))
        for base in (None, [0.1], [-0.3, 0.2])
    },
    "boosted classes": partial(classifier, [7, 2, 5], in_turn, {"trees": 7}, base_values=[0.1, 0.2, 0.3]),
    "classes without votes": partial(classifier, [7, 2, 5], some, {"trees": 2, "weights": (-1, 0.2)}),
    "zeros in a softmax": partial(classifier, [7, 2, 5, 1], some, post_transform="SOFTMAX_ZERO"),
    "tied classes": partial(classifier, [7, 2, 5], some, {"trees": 40, "weights": (0.01, 0.01)}),
    "only leaves": partial(regressor, 3, some, {"depth": 0}),
    "leaves without votes": partial(regressor, 1, lambda _, random: [0] * random.integers(2), aggregate_function="MIN"),
    **{f"by index, {how}": partial(by_index, 3, aggregate_function=how, post_transform=how) for how in range(4)},
    "by index, one target": partial(by_index, 1),
}
CHECKS = {"ir": check_ir, "tflite": check_tflite}
TRIALS = [(name, writer) for name in CASES for writer in CHECKS]


@pytest.mark.parametrize(("name", "writer"), TRIALS if os.environ.get("MO_ALL_FORMS") else TRIALS[::7])
def test_the_results_are_onnx_runtimes(name, writer):
    runs = [{"x": np.trunc(samples())}] if "by index" in name else RUNS  # ONNX Runtime truncates for some sets only
    CHECKS[writer](CASES[name](), *runs, tolerance=1e-3 if "PROBIT" in name else 1e-5)


@pytest.mark.parametrize("writer", CHECKS)
def test_a_deep_tree_is_walked_in_a_loop(writer):
    proto = regressor(
        1, only(0), {"depth": 300, "trees": 2, "is_chain": True, "modes": ["BRANCH_EQ"], "missing": False}
    )
    path = CHECKS[writer](proto, *RUNS)
    assert writer != "ir" or layers(path)["Loop"] == 1


def test_integer_features():
    proto = classifier([7, 2, 5], some, dtype=TensorProto.INT64)
    check_ir(proto, {"N": 50})


@pytest.mark.parametrize("precision", ["bf16", "f16"])
def test_thresholds_stay_exact_where_openvino_computes_in_16_bits(precision):
    proto, x = regressor(3, some, {"trees": 30}), {"x": samples()}
    proto.graph.node.append(helper.make_node("MatMul", ["y", "w"], ["z"]))  # without it, OpenVINO keeps float32 anyway
    proto.graph.initializer.append(numpy_helper.from_array(weight(3, 8), "w"))
    proto.graph.output[0].name = "z"
    compiled = (
        import_openvino()
        .Core()
        .compile_model(
            convert(proto, "--compress_to_fp16") / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": precision}
        )
    )
    assert_same([compiled(x)[0]], onnxruntime(proto)(x), 1e-2)


def test_string_labels_are_refused_unless_they_are_cut_off():
    proto = classifier(["cat", "dog", "eel"], some)
    assert "--output scores" in refusal(proto, "--output_format", "tflite")
    assert_same(openvino(convert(proto, "--output", "scores") / "model.xml")(RUNS[0]), onnxruntime(proto)(RUNS[0])[1:])


def test_a_zip_map_is_refused_with_the_tensor_to_take():
    proto = classifier([1, 2, 3], some)
    proto.graph.node.append(
        helper.make_node("ZipMap", ["scores"], ["maps"], domain="ai.onnx.ml", classlabels_int64s=[1, 2, 3])
    )
    proto.graph.output[1].CopyFrom(ValueInfoProto(name="maps"))
    assert "'scores' in --output" in refusal(proto, "--output_format", "ir")


def changed(name, change):
    proto = regressor(1, only(0))
    values = next(attribute.ints for attribute in proto.graph.node[0].attribute if attribute.name == name)
    change(values)
    return proto


@pytest.mark.parametrize(
    ("words", "proto"),
    [
        ("a cycle", changed("nodes_truenodeids", lambda ids: ids.__setitem__(0, 0))),
        ("tree 0 has no node 99", changed("nodes_truenodeids", lambda ids: ids.__setitem__(0, 99))),
        ("differ in length", changed("nodes_featureids", lambda ids: ids.pop())),
        ("number of features", changed("nodes_featureids", lambda ids: ids.__setitem__(0, 9))),
        ("a target other than", changed("target_ids", lambda ids: ids.__setitem__(0, 1))),
        ("only 1 to 65536", regressor(2 * 10**9, only(0))),
        ("PROBIT", classifier([0, 1], only(0), post_transform="PROBIT")),
        ("no vote", classifier([0, 1], lambda _, random: [random.integers(2)], {"trees": 1})),
        ("float64", regressor(1, only(0), dtype=TensorProto.DOUBLE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_malformed_or_undefined_is_refused(words, proto):
    assert words in refusal(proto, "--output_format", "ir")
