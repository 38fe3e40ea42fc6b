"""Imports run one way between the folders. docs/architecture.md has the same order."""

import ast
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent

# Each may import those before it, and those on its own line.
LAYERS = [
    {"symbolic", "errors", "hints", "terminal", "collector"},
    {"layouts", "options", "runtimes", "graph"},
    {"ops", "context", "target"},
    {"front", "middle"},
    {"back"},
    {"extensions", "report", "classic", "folders", "loader"},
    {"pipeline"},
    {"verify"},
    {"cli"},
    {"api"},
    {"backend", "__main__", "__init__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """Pairs of an importing and an imported part. What only a type checker imports does not count."""
    for package, base in ("mo", ROOT / "mo"), ("mo.extensions", ROOT / "extensions"):
        for path in base.rglob("*.py"):
            parts = [*package.split("."), *path.relative_to(base).with_suffix("").parts]
            tree = ast.parse(path.read_text())
            tree.body = [x for x in tree.body if not (isinstance(x, ast.If) and ast.unparse(x.test) == "TYPE_CHECKING")]
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom):
                    module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                    names = [f"{module}.{alias.name}" for alias in node.names]
                else:
                    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                for name in names:
                    if name.startswith("mo.") and name != "mo.__version__":
                        yield parts[1], name.split(".")[1]


def test_no_folder_imports_a_later_one():
    assert {(a, b) for a, b in imports() if LEVELS[b] > LEVELS[a]} == set()


def test_the_algebra_stands_alone_and_nothing_imports_the_operators_or_the_adapter():
    pairs = {(a, b) for a, b in imports() if a != b}
    assert ("extensions", "graph") in pairs
    assert {(a, b) for a, b in pairs if a == "symbolic" or b in ("extensions", "classic")} == set()


def test_every_package_is_installed():
    listed = (ROOT / "setup.cfg").read_text().split()
    for package, base in ("mo", ROOT / "mo"), ("mo.extensions", ROOT / "extensions"):
        for path in base.rglob("__init__.py"):
            assert ".".join([package, *path.relative_to(base).parts[:-1]]) in listed
