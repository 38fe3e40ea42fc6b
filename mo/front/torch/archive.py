"""Loads a .pt2 file so that it runs no code.

`torch.export.load` unpickles, evaluates formulas, imports modules and compiles names into Python source. So it gets a
new archive, which holds only raw tensors and a program whose every text has passed `vetting`.
"""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from ...errors import Error, WrongFormat
from .source import import_torch
from .vetting import vetted_program, vetted_text

_PROGRAM = "models/model.json"
_TABLES = "data/weights/model_weights_config.json", "data/constants/model_constants_config.json"
_PLAIN = "archive_format", "archive_version", "byteorder", ".data/version"
_AGAIN = "If you trust it, load it with torch.export.load, and give the program to mo.convert_model."


def load_program(path: Path) -> Any:
    with TemporaryDirectory(prefix="mo-torch-") as folder:
        try:
            with ZipFile(path) as archive, ZipFile(safe := Path(folder, "model.pt2"), "w") as copy:
                _copy_vetted(archive, copy)
        except (BadZipFile, LookupError, ValueError, TypeError, AttributeError, RecursionError, NotImplementedError):
            raise WrongFormat("it is not a file of torch.export.save, or it is cut short or damaged") from None
        except WrongFormat:
            raise
        except Error as error:
            raise Error(error.cause, hint=_AGAIN) from None
        import_torch()
        import torch

        from .exporting import quietly

        try:
            with quietly():
                return _with_symbols_solved(torch.export.load(safe))
        except Exception as error:
            cause = str(error.__context__ or error).strip().split("\n")[0][:300]
            raise Error(f"PyTorch {torch.__version__} does not load it: {cause}") from error


def _with_symbols_solved(program: Any) -> Any:
    """The loader keys sizes and bounds by formulas such as `2*s0`, where the exporter needs symbols."""
    import sympy

    from .guards import shape_environment

    environment = shape_environment(program)
    sizes, ranges = (getattr(environment, name, {}) for name in ("backed_var_to_val", "var_to_range"))
    for formula in [key for key in ranges if not key.is_Symbol]:
        del ranges[formula]
    for formula in [key for key in sizes if not key.is_Symbol]:
        size = sizes.pop(formula)
        if len(symbols := list(formula.free_symbols)) == 1 and symbols[0] not in sizes and formula.is_polynomial():
            sizes[symbols[0]] = max(sympy.solve(formula - size))
    return program


def _copy_vetted(archive: ZipFile, copy: ZipFile) -> None:
    root = archive.namelist()[0].partition("/")[0]
    names = {name.removeprefix(f"{root}/") for name in archive.namelist()}
    if "data.pkl" in names:
        raise WrongFormat("it is a pickle")
    if any(name.startswith("data/aotinductor/") for name in names):
        raise Error("it holds compiled code, which mo never loads")
    if names & {"data/weights/model.pt", "serialized_state_dict.pt"}:
        raise Error("an older PyTorch has pickled its weights, and a pickle can run code")
    copy.writestr(f"model/{_PROGRAM}", json.dumps(vetted_program(json.loads(archive.read(f"{root}/{_PROGRAM}")))))
    copy.writestr("model/data/sample_inputs/model.pt", b"")  # the original is a pickle
    raw = {name for name in _PLAIN if name in names}
    for name in _TABLES:
        table = json.loads(archive.read(f"{root}/{name}"))["config"]
        for weight, entry in table.items():
            if entry["use_pickle"] is not False or not re.fullmatch(r"(weight|tensor)_\d+", entry["path_name"]):
                raise Error(f"'{weight}' is pickled, and a pickle can run code")
            vetted_text(weight, "parameter_name")
            raw.add(f"{name.rpartition('/')[0]}/{entry['path_name']}")
        copy.writestr(f"model/{name}", json.dumps({"config": dict(zip(table, vetted_program([*table.values()])))}))
    for name in sorted(raw):
        with archive.open(f"{root}/{name}") as content, copy.open(f"model/{name}", "w", force_zip64=True) as target:
            shutil.copyfileobj(content, target)
