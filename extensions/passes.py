"""The order of all passes. Each phase imports its own, so that a report does not wait for the rules."""

from mo.middle import Pass, Rule, rewrite_pass, rules_in


def front() -> list[Pass]:
    from .front.cutting import cut_model
    from .front.input_sizes import set_input_sizes
    from .front.opset import upgrade_opset
    from .front.preprocessing import preprocess_inputs
    from .middle.layout.ports import change_input_layouts

    return [
        cut_model.required(),  # first, since places are those of the source
        set_input_sizes.required(),
        preprocess_inputs.required(),
        change_input_layouts.required(),  # after the others, whose sizes and channels are those of the source's layout
        upgrade_opset.required(),
    ]


def middle() -> list[Pass]:
    from .back.ir import decompose_for_ir
    from .front.input_types import check_input_types
    from .middle import (
        activations,
        assignment,
        broadcasts,
        control_flow,
        linear,
        no_ops,
        normalizations,
        padding,
        siblings,
        slices,
        views,
    )
    from .middle.layout import absorbing, chains, dilations, upsampling
    from .middle.layout.holders import note_transposes
    from .middle.layout.placement import place_transposes
    from .middle.layout.ports import change_output_layouts
    from .middle.shapes import arguments
    from .middle.shapes.rebuild import compute_sizes_from_inputs, compute_sizes_once
    from .middle.sharing import share_subexpressions

    cleaning = [*rules_in(no_ops, control_flow, arguments), chains.merge_transposes, views.merge_views]
    clean = rewrite_pass("clean", "Folds constants, and removes dead nodes and those that do nothing.", cleaning)
    # Fusions come before the folds, which would take their constants apart.
    rules = [
        *rules_in(no_ops, control_flow, arguments, dilations, upsampling, views, broadcasts, slices, assignment),
        *rules_in(normalizations, activations, linear, padding, chains, absorbing),
    ]

    def simplify(*without: Rule) -> Pass:
        return rewrite_pass("simplify", "Merges, folds and fuses nodes.", [x for x in rules if x not in without])

    return [
        check_input_types.required(),
        change_output_layouts.required(),
        decompose_for_ir.required().only_for("ir"),
        clean,
        compute_sizes_from_inputs,  # early, since a Shape node counts as a second reader and so stops many rules
        share_subexpressions,
        # Until the layout is settled, a Transpose of axes of size 1 may yet cancel with another.
        simplify(chains.reshape_instead_of_transposing, normalizations.fuse_normalization),
        place_transposes,
        share_subexpressions,
        simplify(normalizations.fuse_settled_normalization),
        control_flow.hoist_loop_invariants,
        # OpenVINO joins these by itself, and only finds its fused kernels where they are apart.
        rewrite_pass("join_siblings", "Does once what is done side by side.", rules_in(siblings)).only_for("onnx"),
        compute_sizes_once,
        share_subexpressions,
        clean,
        note_transposes.required(),
    ]


def back() -> list[Pass]:
    from .back.ir import lower_to_layers
    from .back.ir.int8 import use_int8_kernels
    from .back.opset import restore_opset
    from .middle.sharing import share_constants

    return [
        use_int8_kernels.only_for("ir"),
        lower_to_layers.required().only_for("ir"),
        restore_opset.required().only_for("onnx"),
        share_constants.only_for("onnx"),
    ]
