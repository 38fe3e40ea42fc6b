import numpy as np

from mo.graph import Node, dtypes
from mo.ops import Op, compute, fresh
from mo.symbolic import Dim

from .repeat import uniform_value


class NonZero(Op):
    """The indices of the elements that are not zero, one row per axis. As in ONNX Runtime, a scalar has one axis."""

    @staticmethod
    def infer(node: Node) -> None:
        data, output = node.input(0), node.output
        if data.known_shape is None:
            output.set(dtypes.INT64, [fresh(node), fresh(node)])
            return
        count: Dim
        if data.data is not None:
            count = int(np.count_nonzero(data.array()))
        elif (value := uniform_value(data)) is not None:  # how older exporters spell a Range
            count = data.size if value else 0
        else:
            count = fresh(node, 0, data.size)
        output.set(dtypes.INT64, [max(data.rank, 1), count])
        compute(output, lambda x: np.stack(np.nonzero(np.atleast_1d(x))), data)
