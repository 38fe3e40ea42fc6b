from openvino.tools.mo.front.common.partial_infer.elemental import copy_shape_infer
from openvino.tools.mo.ops.op import Op


class ScaledTanh(Op):
    """`alpha * tanh(x)`. Without the front replacement, it is written to the IR as a custom layer."""

    op = "ScaledTanh"

    def __init__(self, graph, attrs):
        fixed = {"op": self.op, "type": self.op, "version": "extension", "infer": copy_shape_infer}
        super().__init__(graph, {**fixed, "in_ports_count": 1, "out_ports_count": 1}, attrs)

    def supported_attrs(self):
        return ["alpha"]
