from openvino.tools.mo.front.extractor import FrontExtractorOp
from openvino.tools.mo.front.onnx.extractors.utils import onnx_attr

from ...ops.scaled_tanh import ScaledTanh


class ScaledTanhExtractor(FrontExtractorOp):
    op = "ScaledTanh"
    enabled = True

    @classmethod
    def extract(cls, node):
        ScaledTanh.update_node_stat(node, {"alpha": onnx_attr(node, "alpha", "f", default=1.0)})
        return cls.enabled
