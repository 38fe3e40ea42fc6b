from openvino.tools.mo.front.common.replacement import FrontReplacementOp
from openvino.tools.mo.front.tf.graph_utils import create_op_with_const_inputs
from openvino.tools.mo.ops.activation_ops import Tanh
from openvino.tools.mo.ops.elementwise import Mul


class ExpandScaledTanh(FrontReplacementOp):
    """Builds ScaledTanh from Tanh and Mul."""

    op = "ScaledTanh"
    enabled = True

    def replace_op(self, graph, node):
        tanh = Tanh(graph, {"name": node.name + "/tanh"}).create_node()
        node.in_port(0).get_connection().set_destination(tanh.in_port(0))
        return [create_op_with_const_inputs(graph, Mul, {1: node.alpha}, {"name": node.name + "/scale"}, tanh).id]
