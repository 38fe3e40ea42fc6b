"""Checks each text in the JSON of an exported program against what its field may hold."""

import ast
import json
import re
from typing import Any

from ...errors import Error

_NAME = r"(?!.*__\w+__)\w*"
_PATH = r"(?!.*__\w+__)[\w.-]*"
_OPERATOR = (
    r"torch\.ops\.(aten|prims|quantized_decomposed|torchvision)\.(?!from_file|save|_print)\w+\.(?!__)\w+"
    r"|torch\.ops\.higher_order\.(cond|while_loop|scan|map_impl|wrap_with_set_grad_enabled|wrap_with_autocast)"
    r"|torch\.(sym_(int|float|ite|max|min|not|sum)|_sym_sqrt)|math\.(trunc|floor|ceil)"
    r"|_operator\.(getitem|add|sub|mul|floordiv|truediv|mod|pow|neg|pos|abs|eq|ne|lt|le|gt|ge|and_|or_|[lr]shift)"
)
_PATTERNS = {
    "target": _OPERATOR,
    "as_operator": _OPERATOR,
    "as_float": r"-?Infinity|NaN",
    "as_floats": r"-?Infinity|NaN",
    "torch_version": r"[\w.+<=-]*",
    **dict.fromkeys(("parameter_name", "buffer_name", "tensor_constant_name"), _PATH),
}
_DROPPED = {"metadata": dict, "guards_code": list, "treespec_namedtuple_fields": dict}
_FUNCTIONS = frozenset(
    """Symbol Integer Rational Float Add Mul Pow Max Min Abs Mod PythonMod FloorDiv CleanDiv CeilDiv IntTrueDiv
    FloatTrueDiv FloatPow PowByNatural ToFloat TruncToInt TruncToFloat FloorToInt CeilToInt RoundToInt RoundDecimal
    floor ceiling Equality Unequality StrictLessThan LessThan StrictGreaterThan GreaterThan Eq Ne And Or Not
    Identity""".split()  # noqa: SIM905
)
_SYMBOL = r"(s|u|zf|zuf)\d+|true|false"
_SEQUENCES = "builtins.tuple", "builtins.list", "collections.namedtuple"


def vetted_program(value: Any, field: str = "") -> Any:
    """Returns a copy without the parts that only PyTorch's tools read, or raises `Error`."""
    if field in _DROPPED:
        return _DROPPED[field]()
    if isinstance(value, list):
        return [vetted_program(item, field) for item in (value[:1] if field == "module_call_graph" else value)]
    if isinstance(value, dict):
        if field == "arg" and set(value) == {"as_string"} and isinstance(value["as_string"], str):
            return {"as_string": re.sub(r"[^\w .,:<>=+*/()-]", " ", value["as_string"])}  # an equation or a message
        if field == "range_constraints":  # its keys are formulas, which are only looked up
            if any(re.match(r"(u|zuf)(?!\d{1,6}\b)", key) for key in value):
                raise ValueError  # the loader counts up to such a symbol's number
            return {key: vetted_program(item) for key, item in value.items()}
        return {vetted_text(key, ""): vetted_program(item, key) for key, item in value.items()}
    return vetted_text(value, field) if isinstance(value, str) else value


def vetted_text(text: str, field: str) -> str:
    if field in ("in_spec", "out_spec"):
        version, nesting = json.loads(text)
        return json.dumps([int(version), _plain_nesting(nesting)])
    if not (_is_formula(text) if field == "expr_str" else re.fullmatch(_PATTERNS.get(field, _NAME), text, re.ASCII)):
        kind = {"target": "operator", "expr_str": "formula"}.get(field, "name")
        raise Error(f"it has the {kind} {text[:100]!r}, which is not known to run no code")
    return text


def _plain_nesting(node: dict[str, Any]) -> dict[str, Any]:
    """Rewrites the nesting of the inputs or outputs with dicts and tuples, so that no class is imported."""
    children = list(map(_plain_nesting, node["children_spec"]))
    if node["type"] is None:
        return {"type": None, "context": None, "children_spec": []}
    keys = None if node["type"] in _SEQUENCES or not isinstance(node["context"], str) else json.loads(node["context"])
    if isinstance(keys, list) and len(keys) == len(children) and all(isinstance(key, str | int) for key in keys):
        names = [re.sub(r"\W", "_", str(key), flags=re.ASCII) for key in keys]
        return {"type": "builtins.dict", "context": json.dumps(names), "children_spec": children}
    return {"type": "builtins.tuple", "context": "null", "children_spec": children}


def _is_formula(text: str) -> bool:
    try:
        return text.isascii() and text.isprintable() and _is_arithmetic(ast.parse(text, mode="eval").body)
    except SyntaxError:
        return False


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str(text)):  # sympy evaluates a string that it finds among arguments
            return bool(re.fullmatch(rf"{_SYMBOL}|-?[\d.]+(e[+-]?\d+)?", text))
        case ast.Constant(value=value):
            return isinstance(value, int | float)
        case ast.Name(id=name):
            return bool(re.fullmatch(_SYMBOL, name))
        case ast.UnaryOp(operand=operand):
            return _is_arithmetic(operand)
        case ast.BinOp(left=left, right=right):
            return _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            return name in _FUNCTIONS and all(map(_is_arithmetic, [*arguments, *(x.value for x in keywords)]))
    return False
