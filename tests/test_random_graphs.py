"""Seeded random graphs on symbolic inputs, held against ONNX Runtime: shapes, constraints, ONNX output and IR.

MO_RANDOM_GRAPHS sets how many.
"""

import os
from contextlib import suppress

import numpy as np
import pytest

from growing import SIZES, Grower
from support import assert_same, check_ir, check_onnx, check_shapes, feed, made_by, onnxruntime, with_outputs

COUNT = int(os.environ.get("MO_RANDOM_GRAPHS", "120"))
CRASH_ON_NOTHING = {"Einsum", "InstanceNormalization", "ConvTranspose"}  # in ONNX Runtime, the whole process


@pytest.mark.parametrize("seed", range(COUNT))
def test_random_graph(seed):
    check(Grower(seed).grow(10))


def check(proto):
    source, runs = onnxruntime(proto), []
    is_dynamic = bool(proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param)
    for sizes in (dict(zip("NHW", numbers)) for numbers in (SIZES if is_dynamic else SIZES[:1])):
        with suppress(Exception):
            if not runs or is_safe_to_run(proto, sizes):  # the graph grew at the first sizes
                source(feed(proto, **sizes))
                runs.append(sizes)
    check_shapes(proto, *runs, exact=False)
    # On nothing, both runtimes leave some results unwritten, so only the shapes count there.
    full = [sizes for sizes in runs if all(x.size for x in every_tensor(proto, sizes))]
    if not full:
        return
    written = onnxruntime(check_onnx(proto, *full, tolerance=1e-3))
    for inputs in (feed(proto, **sizes) for sizes in runs):
        assert_same(*([np.zeros_like(value) for value in run(inputs)] for run in (written, source)))
    check_ir(proto, *full, tolerance=1e-3)


def is_safe_to_run(proto, sizes):
    risky = [index for index, node in enumerate(proto.graph.node) if node.op_type in CRASH_ON_NOTHING]
    return all(x.size for index in risky for x in every_tensor(proto, sizes, before=index))


def every_tensor(proto, sizes, before=None):
    nodes = proto.graph.node[:before]
    probe = with_outputs(proto, ["x", *made_by(nodes)])
    del probe.graph.node[len(nodes) :]
    return onnxruntime(probe)(feed(proto, **sizes))
