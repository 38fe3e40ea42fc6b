"""The order of all passes. Each phase imports its own, so that a report does not pay for importing the rules."""

from dataclasses import replace

from mo.formats import READERS, WRITERS
from mo.graph import Graph
from mo.rewrite import Pass, Phase, Rule, graph_pass, lazy_pass, rewrite_pass, rules_in

_PACKAGE = __name__.rpartition(".")[0]


def front() -> list[Pass]:
    from .front.batching import open_batch
    from .front.cutting import cut_model
    from .front.input_sizes import set_input_sizes
    from .front.preprocessing import preprocess_inputs
    from .front.states import declare_states, find_states
    from .middle.layout.ports import change_input_layouts

    return [
        cut_model.required(),  # first, because the cut points refer to the source model
        set_input_sizes.required(),
        preprocess_inputs.required(),
        declare_states.required(),
        change_input_layouts.required(),  # after the others, whose sizes and channels are those of the source's layout
        *(replace(step, format=name) for name, reader in READERS.items() for step in reader.passes()),
        open_batch.required().after_inference(),
        find_states.required().after_inference(),
    ]


def middle() -> list[Pass]:
    from .compress.tied import tie_transposed_weights
    from .decompose.driver import decompose
    from .decompose.image.pools import settle_short_average
    from .front.input_types import check_input_types
    from .middle import (
        activations,
        assignment,
        broadcasts,
        control_flow,
        linear,
        lookups,
        no_ops,
        normalizations,
        padding,
        resizing,
        siblings,
        slices,
        views,
    )
    from .middle.attention import einsums, heads, products, rotary
    from .middle.layout import absorbing, chains, dilations, groups, upsampling
    from .middle.layout.placement import place_transposes
    from .middle.layout.ports import change_output_layouts
    from .middle.layout.remaining_transposes import note_transposes
    from .middle.recurrence import layers
    from .middle.shapes import arguments
    from .middle.shapes.rebuild import compute_sizes_from_inputs, compute_sizes_once
    from .middle.sharing import share_subexpressions

    cleaning = [*rules_in(no_ops, control_flow, arguments), chains.merge_transposes, views.merge_views]
    clean = rewrite_pass("clean", "Folds constants, and removes dead nodes and those that do nothing.", cleaning)
    # Fusions come before the folds, which would take their constants apart.
    rules = [
        *rules_in(
            no_ops, control_flow, arguments, dilations, groups, upsampling, views, broadcasts, slices, assignment
        ),
        *rules_in(normalizations, activations, linear, lookups, padding, resizing, chains, absorbing, layers),
    ]

    join_siblings = rewrite_pass("join_siblings", "Merges parallel operations on one tensor.", rules_in(siblings))

    recognise_attention = rewrite_pass(
        "recognise_attention",
        "Fuses attention and rotary embedding patterns.",
        [
            *rules_in(rotary, einsums, products, heads, no_ops),
            chains.merge_transposes,
            chains.shorten_shuffle,
            views.merge_views,
        ],
    )

    @graph_pass
    def settle_short_averages(graph: Graph) -> None:
        """Keeps the divisor of an AveragePool whose input may be shorter than its window."""
        decompose(graph, [settle_short_average])

    def simplify(*without: Rule) -> Pass:
        return rewrite_pass("simplify", "Merges, folds and fuses nodes.", [x for x in rules if x not in without])

    return [
        check_input_types.required(),
        _of_devices("require_fixed_inputs").only_where(lambda target: target.needs_fixed_sizes),
        lazy_pass(_PACKAGE, "back.tflite.devices.overflow.refuse_overflows").only_where(lambda x: not x.has_wide_types),
        _of_devices("narrow_the_interface").only_where(lambda target: not target.has_wide_types),
        change_output_layouts.required(),
        settle_short_averages.required(),  # before any rule drops the mark of the source's opset
        *_of_writers("middle"),
        clean,
        tie_transposed_weights,  # before a scale is folded into one of the tied weights
        compute_sizes_from_inputs,  # early, because a Shape node is a second consumer, which blocks many rules
        share_subexpressions,
        # Until the layout is chosen, a Transpose of axes of size 1 may still cancel with another.
        simplify(chains.reshape_instead_of_transposing, normalizations.fuse_normalization),
        place_transposes,
        share_subexpressions,
        simplify(normalizations.fuse_settled_normalization),
        recognise_attention.only_where(lambda target: target.fuses_attention),
        control_flow.hoist_loop_invariants,
        join_siblings.only_where(lambda target: not (target.joins_siblings or target.is_calibrated)),
        compute_sizes_once,
        share_subexpressions,
        clean,
        note_transposes.required(),
    ]


def back() -> list[Pass]:
    from .compress.named import keep_named_weights
    from .middle.layout.remaining_transposes import forget_removed_transposes

    renaming = lazy_pass(_PACKAGE, "back.renaming.rename_ports")
    return [
        *_of_writers("back"),
        keep_named_weights.required(),
        forget_removed_transposes.required(),
        renaming.only_if(lambda options: options.rename).required(),
    ]


def _of_writers(phase: Phase) -> list[Pass]:
    """Returns every writer's passes, so that a user's pass can be placed next to any. Each runs only for its writer."""
    return [replace(step, format=name) for name, writer in WRITERS.items() for step in writer.passes(phase)]


def _of_devices(name: str) -> Pass:
    return lazy_pass(_PACKAGE, f"back.device_interface.{name}").required()
