"""The order of all passes."""

from mo.middle import Pass, rewrite_pass, rules_in

from .back.ir import decompose_for_ir, lower_to_layers
from .back.ir.int8 import use_int8_kernels
from .back.opset import restore_opset
from .front.cutting import cut_model
from .front.input_sizes import set_input_sizes
from .front.input_types import check_input_types
from .front.opset import upgrade_opset
from .front.preprocessing import preprocess_inputs
from .middle import (
    activations,
    assignment,
    broadcasts,
    control_flow,
    linear,
    no_ops,
    normalizations,
    siblings,
    slices,
    views,
)
from .middle.layout import absorbing, chains
from .middle.layout.holders import note_transposes
from .middle.layout.placement import place_transposes
from .middle.layout.ports import change_input_layouts, change_output_layouts
from .middle.shapes import arguments
from .middle.shapes.rebuild import compute_sizes_from_inputs, compute_sizes_once
from .middle.sharing import share_constants, share_subexpressions

FRONT: list[Pass] = [
    cut_model.required(),  # first, since places are those of the source
    set_input_sizes.required(),
    preprocess_inputs.required(),
    change_input_layouts.required(),  # after the others, whose sizes and channels are those of the source's layout
    upgrade_opset.required(),
]

_CLEANING = [*rules_in(no_ops, control_flow, arguments), chains.merge_transposes, views.merge_views]
# Fusions come before the folds, which would take their constants apart.
_RULES = rules_in(
    no_ops,
    control_flow,
    arguments,
    views,
    broadcasts,
    slices,
    assignment,
    normalizations,
    activations,
    linear,
    chains,
    absorbing,
)
# Until the layout is settled, a Transpose of axes of size 1 may yet cancel with another.
_BEFORE_LAYOUT = [
    x for x in _RULES if x not in (chains.reshape_instead_of_transposing, normalizations.fuse_normalization)
]
_AFTER_LAYOUT = [x for x in _RULES if x is not normalizations.fuse_settled_normalization]

MIDDLE: list[Pass] = [
    check_input_types.required(),
    change_output_layouts.required(),
    decompose_for_ir.required().only_for("ir"),
    rewrite_pass("clean", "Folds constants, and removes dead nodes and those that do nothing.", _CLEANING),
    compute_sizes_from_inputs,  # early, since a Shape node counts as a second reader and so stops many rules
    share_subexpressions,
    rewrite_pass("simplify", "Merges, folds and fuses nodes.", _BEFORE_LAYOUT),
    place_transposes,
    share_subexpressions,
    rewrite_pass("simplify", "Merges, folds and fuses nodes.", _AFTER_LAYOUT),
    control_flow.hoist_loop_invariants,
    # OpenVINO joins these by itself, and only finds its fused kernels where they are apart.
    rewrite_pass("join_siblings", "Does once what is done side by side.", rules_in(siblings)).only_for("onnx"),
    compute_sizes_once,
    share_subexpressions,
    rewrite_pass("clean", "Folds constants, and removes dead nodes and those that do nothing.", _CLEANING),
    note_transposes.required(),
]

BACK: list[Pass] = [
    use_int8_kernels.only_for("ir"),
    lower_to_layers.required().only_for("ir"),
    restore_opset.required().only_for("onnx"),
    share_constants.only_for("onnx"),
]
