"""Calibrated quantisation: where QuantizeLinear and DequantizeLinear go, and with which scales.

`encoding` names a writer's `WeightEncoding` subclass, as `module:name`. All else is imported only when it is asked for.
"""

from mo.branch import Branch
from mo.request.options import Options
from mo.rewrite import Pass, branch_pass, lazy_pass


def quantize_layers(encoding: str) -> Pass:
    """Returns the pass for --quantize int8, which comes before any lowering."""

    def quantize_to_int8(branch: Branch) -> None:
        """Calibrates on samples, and quantises the layers' weights and activations, under --quantize int8."""
        if branch.options.quantize == "int8":
            from pkgutil import resolve_name

            from .static import quantize

            quantize(branch, resolve_name(encoding))

    return branch_pass(quantize_to_int8).required()


def integer_weights(encoding: str, dynamic: str = "") -> Pass:
    """Returns the pass that rounds weights alone. `dynamic` is the encoding for --quantize dynamic, if it differs."""

    def compress_weights(branch: Branch) -> None:
        """Stores matrices and filters as integers, under --weight_format or --quantize dynamic."""
        is_dynamic = branch.options.quantize == "dynamic"
        if is_dynamic or branch.options.weight_format is not None:
            from pkgutil import resolve_name

            from .weights_only import compress_weights

            compress_weights(branch, resolve_name(dynamic if is_dynamic and dynamic else encoding))

    return branch_pass(compress_weights).required()


def has_integer_ports(options: Options) -> bool:
    return bool(options.io_type) or any(item.type in ("uint8", "int8") for item in options.inputs)


def port_scales() -> list[Pass]:
    """Returns the passes that choose the scales of inputs and outputs, which follow `quantize_layers`."""
    return [
        lazy_pass(__name__, "ports.dequantize_pixels").only_if(has_integer_ports),
        lazy_pass(__name__, "io_scales.choose_port_scales").only_if(lambda options: options.io_type).required(),
    ]


def integer_ports() -> Pass:
    """Returns the pass that applies those scales with QuantizeLinear and DequantizeLinear."""
    return lazy_pass(__name__, "ports.quantize_ports").only_if(has_integer_ports).required()
