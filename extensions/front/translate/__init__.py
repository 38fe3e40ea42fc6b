"""How every reader turns its format's operators into ONNX's: a table of translations, run during inference."""

from .arguments import NONE, Integers, MaybeComplex, Numbers, is_complex
from .checks import check_equal_sizes, check_size
from .control_flow import translate_if, translate_while
from .driver import Dialect
from .scans import scanned
from .table import Form, Table
from .translator import Translator, behind_copies, converted, one_of

__all__ = [
    "NONE",
    "Dialect",
    "Form",
    "Integers",
    "MaybeComplex",
    "Numbers",
    "Table",
    "Translator",
    "behind_copies",
    "check_equal_sizes",
    "check_size",
    "converted",
    "is_complex",
    "one_of",
    "scanned",
    "translate_if",
    "translate_while",
]
