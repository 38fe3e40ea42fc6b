"""The passes for TFLite."""

from functools import partial

from mo.graph import Target
from mo.rewrite import Pass, Phase, lazy_pass

from ...compress import choose_fp16_weights
from ...middle.sharing import share_constants
from ...quantize import has_integer_ports, integer_weights, port_scales, quantize_layers
from ..narrowing import refuse_float64

_pass = partial(lazy_pass, __name__)
_WEIGHTS = f"{__name__}.dynamic_range:DynamicRange"


def _has_device(target: Target) -> bool:
    return target.node_fault is not None


def passes(phase: Phase) -> list[Pass]:
    if phase == "middle":
        return [_pass("lowering.decompose_for_tflite").required()]
    return [
        refuse_float64.required(),
        _pass("large_filters.split_large_depthwise_filters").only_where(lambda target: not _has_device(target)),
        quantize_layers(_WEIGHTS),
        *port_scales(),
        integer_weights(_WEIGHTS),
        share_constants,
        choose_fp16_weights,
        _pass("weights.store_shared_weights_once"),
        _pass("empty_batches.fill_empty_batches"),
        _pass("lowering.put_channels_last").required(),
        _pass("lowering.move_transposes_to_the_edges"),
        _pass("lowering.lower_to_builtins").required(),
        _pass("fusion.fuse_builtins"),  # before the integer kernels, which absorb a fused activation
        _pass("ports.quantize_the_interface").only_if(has_integer_ports).required(),
        _pass("int8.compute_in_int8"),
        _pass("scale_limits.guard_quantizers").required(),
        _pass("types.choose_kernel_types").required(),
        _pass("devices.fitting.replace_what_the_device_lacks").only_where(_has_device).required(),
        _pass("lowering.suit_the_interpreter").required(),
        _pass("devices.fitting.refuse_for_the_device").only_where(_has_device).required(),
        _pass("delegates.note_float_operators"),
        _pass("devices.arena.note_arena").only_where(lambda target: target.has_arena),
        _pass("devices.keeping_out.keep_micro_from_misreading").only_where(lambda target: not target.has_arena),
        _pass("delegates.note_delegates").only_where(lambda target: not target.has_arena),
        # Last, since delegates treat such weights as constants too.
        _pass("fp16_weights.store_fp16_weights").only_if(lambda options: options.wants_fp16).required(),
    ]
