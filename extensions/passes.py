"""The order of all passes."""

from mo.middle import Pass, rewrite_pass

from .back.opset import restore_opset
from .front.cutting import cut_model
from .front.input_sizes import set_input_sizes
from .front.input_types import check_input_types
from .front.opset import upgrade_opset
from .front.preprocessing import preprocess_inputs

FRONT: list[Pass] = [
    cut_model,  # first, since places are those of the source
    set_input_sizes,
    preprocess_inputs,
    upgrade_opset,
]

MIDDLE: list[Pass] = [
    check_input_types,
    rewrite_pass("fold_constants", "Folds constants and removes dead nodes.", []),
]

BACK: list[Pass] = [
    restore_opset.only_for("onnx"),
]
