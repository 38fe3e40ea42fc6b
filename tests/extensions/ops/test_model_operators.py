"""Squeeze, Shape, Slice and GatherElements, in every form."""

from itertools import product

import numpy as np
import pytest

from support import check_ir, check_onnx, check_shapes, check_values, model, refusal, shape, weight

MAX, MIN = 2**63 - 1, -(2**63)


def everywhere(inputs, node, *runs, opset=18, **constants):
    proto = model(f"({inputs}) => ({'int64' if 'Shape' in node else 'float'}[] y) {{ y = {node} }}", opset, **constants)
    check_onnx(proto, *runs)
    check_ir(proto, *runs)
    return check_shapes(proto, *runs)["tensors"]["y"]["shape"]


@pytest.mark.parametrize(
    ("node", "opset", "axes", "expected"),
    [
        ("Squeeze<axes=[1,-1]>(x)", 11, [], ["N", 3]),
        ("Squeeze(x, axes)", 13, [-3], ["N", 3, 1]),
        ("Squeeze(x, axes)", 13, [3, 0], [1, 3]),
    ],
)
def test_squeeze(node, opset, axes, expected):
    assert everywhere("float[N,1,3,1] x", node, {"N": 1}, opset=opset, axes=np.int64(axes)) == expected


def test_squeeze_with_a_scalar_axis_or_none():
    assert shape(model("(float[N,1] x) => (float[] y) { y = Squeeze(x, axis) }", axis=1)) == ["N"]
    assert everywhere("float[1,3,1] x", "Squeeze(x)") == [3]
    assert shape(model("(float[N,1] x) => (float[] y) { y = Squeeze(x) }")) is None


@pytest.mark.parametrize(
    ("attrs", "length"), [("start=1", 2), ("start=-1", 1), ("start=-9, end=9", 3), ("end=-1", 2), ("start=2, end=1", 0)]
)
def test_shape(attrs, length):
    assert everywhere("float[N,3,M] x", f"Shape<{attrs}>(x)", {"N": 2, "M": 5}) == [length]


def test_the_value_of_shape_is_the_symbolic_shape():
    assert shape(model("(float[N,3,M] x) => (float[] y) { s = Shape<start=1>(x) y = ConstantOfShape(s) }")) == [3, "M"]


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_every_slice_of_a_symbolic_axis(step):
    bounds = list(product([MIN, -7, -2, -1, 0, 1, 3, MAX], repeat=2))
    constants = {f"{side}{index}": [pair[side == "e"]] for index, pair in enumerate(bounds) for side in "se"}
    nodes = " ".join(f"y{index} = Slice(x, s{index}, e{index}, axis, step)" for index in range(len(bounds)))
    outputs = ", ".join(f"float[] y{index}" for index in range(len(bounds)))
    constants |= {"axis": [-1], "step": [step]}
    proto, runs = model(f"(float[2,N] x) => ({outputs}) {{ {nodes} }}", **constants), [{"N": n} for n in range(9)]
    check_shapes(proto, *runs)
    check_onnx(proto, *runs)
    check_ir(proto, *runs[1:])
    check_values(model(f"() => ({outputs}) {{ {nodes} }}", x=weight(2, 5), **constants))


def test_slice_with_attributes_defaults_and_symbolic_bounds():
    assert everywhere("float[N,6] x", "Slice<starts=[1,-4], ends=[1000,-1]>(x)", {"N": 4}, opset=9)[1] == 3
    assert everywhere("float[N,6] x", "Slice(x, one, end)", {"N": 4}, one=[1], end=[MAX]) == ["max(N, 1) - 1", 6]
    text = """(float[P] past, float[S] new) => (float[] y) {
        c = Concat<axis=0>(past, new) p = Shape(past) t = Shape(c) y = Slice(c, p, t) }"""
    assert shape(model(text)) == ["S"]


@pytest.mark.parametrize(("axis", "indices"), [(1, [[2, -1]]), (-2, [[1, -2], [0, 0], [1, 1]])])
def test_gather_elements(axis, indices):
    node = f"GatherElements<axis={axis}>(x, i)"
    assert everywhere("float[N,3] x", node, {"N": 2}, {"N": 4}, i=indices) == list(np.shape(indices))
    check_values(model(f"() => (float[] y) {{ y = {node} }}", x=weight(2, 3), i=indices))


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("Squeeze(x, one)", "Squeeze node 'it': the size of axis 1 is 3, but must be 1"),
        ("Slice(x, zero, one, zero, zero)", "Slice node 'it': the step along axis 0 is 0"),
        ("GatherElements<axis=1>(x, far)", "GatherElements node 'it': the index 3 is out of bounds"),
    ],
)
def test_errors_name_the_node(node, cause):
    proto = model(f"(float[N,3] x) => (float[] y) {{ [it] y = {node} }}", zero=[0], one=[1], far=[[3]])
    assert cause in refusal(proto)


@pytest.mark.parametrize("kind", [1, 16, 17])  # float32, bfloat16 and a float8
def test_the_bounds_of_a_slice_are_integers(kind):
    text = f"(float[N] x) => (float[] y) {{ end = Cast<to={kind}>(number) y = Slice(x, start, end) }}"
    assert "must hold integers" in refusal(model(text, 19, start=[0], number=[1.5]))
