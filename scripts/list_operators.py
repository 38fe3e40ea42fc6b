"""Prints docs/operators.md from the registry. A test checks that the page is current."""

from functools import cache
from textwrap import fill

from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import load_op
from onnx.reference.ops.aionnxml import load_op as load_ml_op

from mo.extensions.back.decomposition import lowered_operators
from mo.extensions.back.ir.lowering import ALL_RULES as IR_RULES
from mo.extensions.back.tflite.lowering import ALL_RULES as TFLITE_RULES
from mo.extensions.front.paddle import driver  # noqa: F401 (importing it fills the table)
from mo.extensions.front.paddle.table import LEGACY, PIR
from mo.extensions.front.tensorflow.driver import TABLE as TENSORFLOW
from mo.extensions.front.tflite.driver import TABLE as TFLITE
from mo.front.tflite.model import CALLS
from mo.graph.schemas import NEWEST_OPSET, find_schema, split_op
from mo.plugins.loader import Extensions
from mo.schemas.tflite_reading import NAMES as BUILTIN_NAMES

INTRODUCTION = f"""# Operators

`scripts/list_operators.py` writes this page from the registry. Every operator listed has its types and shapes
inferred and is written to ONNX. The default domain is supported at opsets 1 to {NEWEST_OPSET}.

- **Value**: on constant inputs, the operator is constant-folded, within the [limits](limits.md#folding).
- **IR** and **TFLite**: the operator has a lowering. Forms that the format cannot express are
  [refused](limits.md#what-an-ir-and-tflite-refuse). *Removed* means that it is supported only where
  simplification can replace it, as for a sequence of known items.

An operator that is not listed keeps the shapes that the model declares, passes through to ONNX and is refused for other
formats, unless an [extension](extensions.md) describes it.
"""
WITHOUT_VALUE = ("Random", "Bernoulli", "Multinomial", "ImageDecoder")
# These become other operators before anything else happens.
RENAMED = {"Scatter": "ScatterElements", "Upsample": "Resize"}


@cache
def has_value(op: str) -> bool:
    domain, name = split_op(op)
    if name.startswith(WITHOUT_VALUE) or find_schema(op) is None:
        return False
    try:
        if domain:
            load_ml_op(domain, name, find_schema(op).since_version)
        else:
            load_op(domain, name, find_schema(op).since_version, evaluator_cls=ReferenceEvaluator)
    except (NotImplementedError, ValueError):
        return name == "GlobalLpPool"
    except RuntimeError:  # it is defined as a function
        pass
    return True


def page() -> str:
    extensions = Extensions.load()
    removable = {op for step in extensions.passes("middle") for rule in step.rules for op in rule.ops}
    removable |= {op for op in extensions.operators if "Sequence" in op or "Optional" in op}
    in_ir, in_tflite = lowered_operators(IR_RULES), lowered_operators(TFLITE_RULES)
    by_domain: dict[str, list[str]] = {}
    for listed in sorted({*extensions.operators, *RENAMED, "Constant"}):
        (domain, name), op = split_op(listed), RENAMED.get(listed, listed)
        otherwise = "removed" if op in removable else "no"
        lowered = ("yes" if op in (*ops, "Constant") else otherwise for ops in (in_ir, in_tflite))
        cells = name, "yes" if has_value(op) else "no", *lowered
        by_domain.setdefault(domain, []).append(f"| {' | '.join(cells)} |")
    del by_domain["mo"]
    head = "| Operator | Value | IR | TFLite |\n| --- | --- | --- | --- |"
    tables = (
        f"\n## {domain or 'Default domain'}\n\n{head}\n" + "\n".join(rows) + "\n"
        for domain, rows in sorted(by_domain.items())
    )
    return INTRODUCTION + "".join(tables) + paddle_section() + tensorflow_section() + tflite_section()


def paddle_section() -> str:
    groups = {
        "Both forms": PIR.keys() & LEGACY.keys() | {"fetch", "while"},
        "PIR only": PIR.keys() - LEGACY.keys() | {"data", "if"},
        "Legacy only": LEGACY.keys() - PIR.keys() | {"conditional_block", "feed", "select_input"},
    }
    lists = (fill(f"**{title}:** {', '.join(sorted(names))}.", 120) for title, names in groups.items())
    lead = "These are [translated](sources.md#paddle), and in PIR so are their in-place forms (suffix `_`)."
    return "\n\n".join(["\n## Paddle", lead, *lists]) + "\n"


def tensorflow_section() -> str:
    structure = """Assert, Case, Const, DeviceIndex, Enter, Exit, IdentityN, If, LoopCond, Merge, NextIteration, NoOp,
        PartitionedCall, Placeholder, Switch, While, and their Stateless, Stateful and Ref forms"""
    lists = f"**Structure:** {' '.join(structure.split())}.", f"**Translated:** {', '.join(sorted(TENSORFLOW))}."
    lead = "[Sources](sources.md#tensorflow) describes their limits."
    return "\n\n".join(["\n## TensorFlow", lead, *(fill(text, 120) for text in lists)]) + "\n"


def tflite_section() -> str:
    structure = {*CALLS, "ASSIGN_VARIABLE", "HASHTABLE", "HASHTABLE_IMPORT", "READ_VARIABLE", "VAR_HANDLE"}
    builtins = set(BUILTIN_NAMES.values())
    groups = {
        "Structure": structure,
        "Translated": TFLITE.keys() & builtins,
        "Custom": TFLITE.keys() - builtins,
        "Refused": builtins - TFLITE.keys() - structure,
    }
    lists = (fill(f"**{title}:** {', '.join(sorted(names))}.", 120) for title, names in groups.items())
    lead = "[Sources](sources.md#tflite) describes their limits."
    return "\n\n".join(["\n## TFLite as a source", lead, *lists]) + "\n"


if __name__ == "__main__":
    print(page(), end="")
