"""The order of all passes."""

from mo.middle import Pass, rewrite_pass

from .back.opset import restore_opset
from .front.input_shapes import override_input_shapes
from .front.opset import upgrade_opset

FRONT: list[Pass] = [
    override_input_shapes,
    upgrade_opset,
]

MIDDLE: list[Pass] = [
    rewrite_pass("fold_constants", "Folds constants and removes dead nodes.", []),
]

BACK: list[Pass] = [
    restore_opset.only_for("onnx"),
]
