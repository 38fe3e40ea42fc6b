"""Translations of TFLite's operators to ONNX, one module per family."""

from mo.rewrite import Pass, lazy_pass


def passes() -> list[Pass]:
    return [
        lazy_pass(__name__, "variables.refuse_lost_states"),
        lazy_pass(__name__, "variables.keep_variables").required(),
    ]
