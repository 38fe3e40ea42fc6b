"""Imports run one way, between files and between folders. docs/architecture.md has the same order."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import networkx
import pytest

from mo.extensions.back.decomposition import is_rare, rare_rules
from mo.formats import READERS, WRITERS
from mo.plugins.loader import Extensions
from support import model, save

ROOT = Path(__file__).parent.parent
FILES = {
    ".".join([package, *path.relative_to(base).with_suffix("").parts]): path
    for package, base in (("mo", ROOT / "mo"), ("mo.extensions", ROOT / "extensions"))
    for path in base.rglob("*.py")
}
FORMATS = {*READERS, *WRITERS}

# Each may import only those before it.
FOLDERS = """symbolic errors formats host request schemas graph ops constraints branch samples measures front
    rewrite back calibrate extensions report plugins pipeline verify assessment job bundle cli api backend
    __main__ __init__""".split()  # noqa: SIM905
EXTENSIONS = "opsets", "ops", "building", "middle", "decompose", "compress", "quantize", "front", "back", "passes"


def imports():
    """Pairs of an importing and an imported file. Late imports count, and so do those for the type checker."""
    for name, path in FILES.items():
        tree = ast.parse(path.read_text())
        # The table of formats names the later folders' functions as text, and their types for the type checker.
        for node in tree.body if name == "mo.formats" else ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                wanted = [(f"{module}.{alias.name}", module) for alias in node.names if alias.name != "__version__"]
            else:
                wanted = [(alias.name,) for alias in node.names] if isinstance(node, ast.Import) else []
            for modules in wanted:
                files = [file for module in modules for file in (module, f"{module}.__init__") if file in FILES]
                yield from ((name, file) for file in files[:1])


IMPORTS = set(imports())
BETWEEN_FOLDERS = {(a.split(".")[1], b.split(".")[1]) for a, b in IMPORTS}


def own_formats(name):
    return FORMATS.intersection(name.split("."))


def test_no_files_import_each_other_in_a_circle():
    graph = networkx.DiGraph(IMPORTS)
    assert graph.has_edge("mo.job", "mo.pipeline")
    assert [circle for circle in networkx.strongly_connected_components(graph) if len(circle) > 1] == []


def test_no_folder_of_the_extensions_imports_a_later_one():
    pairs = {(a.split(".")[2], b.split(".")[2]) for a, b in IMPORTS if b.startswith("mo.extensions.")}
    assert ("back", "decompose") in pairs
    assert {(a, b) for a, b in pairs if EXTENSIONS.index(b) > EXTENSIONS.index(a)} == set()


def test_no_folder_imports_a_later_one():
    assert {(a, b) for a, b in BETWEEN_FOLDERS if FOLDERS.index(b) > FOLDERS.index(a)} == set()


def test_the_graph_knows_neither_the_request_nor_the_source_and_nothing_imports_the_operators():
    assert {b for a, b in BETWEEN_FOLDERS if a == "graph"} == {"graph", "symbolic", "errors"}
    assert {a for a, b in BETWEEN_FOLDERS if b == "extensions"} == {"extensions"}


def test_outside_its_folders_nothing_compares_the_name_of_a_format():
    quoted = "|".join(f'"{name}"' for name in FORMATS)
    comparison = re.compile(rf"format\w* (?:==|!=|in|not in) \(?(?:{quoted})|(?:{quoted}) (?:==|!=|in|not in) ")
    assert comparison.search('if format == "ir":')
    assert [name for name, path in FILES.items() if not own_formats(name) and comparison.search(path.read_text())] == []


@pytest.mark.parametrize("format", ["none", *WRITERS])
def test_a_job_loads_no_more_of_another_format_than_its_list_of_passes(format):
    source = save(model("(float[N] x) => (float[] y) { y = Relu(x) }"))
    script = "import sys, mo.cli; assert mo.cli.main(sys.argv[1:]) == 0; print(*sys.modules)"
    command = [sys.executable, "-c", script, source, "--output_format", format, "-o", source.parent / "out"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "mo.front.onnx.reader" in loaded
    # The folder's own module has the target or the list of passes, and a reader needs one more to know its files.
    deep = [name for name in loaded if name in FILES and not name.endswith(".recognition")]
    assert [name for name in deep if own_formats(name) - {format, "onnx"}] == []
    assert {"networkx", "onnxruntime", "openvino"}.isdisjoint(loaded)


def test_a_plain_model_waits_for_no_rare_operator():
    source = save(model("(float[N] x) => (float[] y) { y = Relu(x) }"))
    script = "import sys, mo.cli; assert mo.cli.main(sys.argv[1:]) == 0; print(*sys.modules)"
    command = [sys.executable, "-c", script, source, "-o", source.parent / "out"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "mo.extensions.back.decomposition" in loaded
    assert {"mo.extensions.ops.microsoft", "mo.extensions.ops.text", "mo.extensions.decompose.contrib"}.isdisjoint(
        loaded
    )
    assert [op for rule in rare_rules() for op in rule.ops if not is_rare(op)] == []


def test_the_command_loads_the_rest_of_onnx_only_on_demand():
    source = save(model("(float[N] x) => (float[] y) { y = Relu(x) }"))
    script = """
import sys, mo.cli
assert mo.cli.main(sys.argv[1:]) == 0
assert "onnx.helper" in sys.modules and {"onnx.compose", "google.protobuf.text_format"}.isdisjoint(sys.modules)
import onnx.parser
assert onnx.load(sys.argv[1]).graph.node[0].op_type == "Relu"
assert not hasattr(onnx, "absent") and all(hasattr(onnx, name) for name in onnx.__all__)
"""
    subprocess.run([sys.executable, "-c", script, source, "-o", source.parent / "out"], check=True)


def test_each_operator_is_found_when_it_is_the_first_that_is_asked_for():
    everything = Extensions.load().operators
    assert {"Relu", "Loop", "mo::BatchedScan", "com.microsoft::Gelu", "ai.onnx.ml::Scaler"} <= set(everything)
    assert [op for op in everything if Extensions.load().operators[op] is not everything[op]] == []


def test_every_package_is_installed():
    packages = {name.removesuffix(".__init__") for name in FILES if name.endswith(".__init__")}
    assert packages - set((ROOT / "setup.cfg").read_text().split()) == set()


def test_only_a_command_that_fills_its_process_freezes_the_collector():
    source = save(model("(float[N] x) => (float[] y) { y = Relu(x) }"))
    script = """
import gc, sys, mo.cli
for is_frozen in True, False:
    assert mo.cli.main(sys.argv[1:]) == 0
    assert bool(gc.get_freeze_count()) == is_frozen and gc.isenabled()
"""
    subprocess.run([sys.executable, "-c", script, source, "--output_format", "none"], check=True)
