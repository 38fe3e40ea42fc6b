"""The report as plain text."""

from collections.abc import Iterator

from ..terminal import printable
from .model import Report

_NAME_WIDTH = 40


def render_text(report: Report) -> str:
    return "\n".join(printable(line).rstrip() for line in _lines(report))


def _lines(report: Report) -> Iterator[str]:
    model, tensors = report["model"], report["tensors"]
    yield f"{model['file']}: opset {model['opset']}, {sum(model['operators'].values())} nodes, {len(tensors)} tensors"
    for title, names in ("Inputs", report["inputs"]), ("Outputs", report["outputs"]):
        yield from _section(title, _table({name: tensors[name] for name in names}))
    yield from _section("Assumptions", iter(report["assumptions"]))
    yield from _section("Constraints", (f"{c['expr']}  ({c['op']} '{c['node']}')" for c in report["constraints"]))
    yield from _section("Tensors", _contents(report))
    for format, result in report.get("result", {}).items():
        files = (f"{name}: {size:,} bytes" for name, size in result["files"].items())
        yield from _section(f"Result: {format}, {sum(result['operators'].values())} nodes", files)


def _contents(graph: Report) -> Iterator[str]:
    yield from _table(graph["tensors"])
    for body in graph["bodies"]:
        yield from _section(f"{body['attribute']} of {body['op']} '{body['node']}'", _contents(body))


def _section(title: str, lines: Iterator[str]) -> Iterator[str]:
    indented = [f"  {line}" for line in lines]
    if indented:
        yield from ("", title, *indented)


def _table(tensors: Report) -> Iterator[str]:
    width = min(max(map(len, tensors), default=0), _NAME_WIDTH)
    for name, entry in tensors.items():
        shape = "unknown rank" if entry["shape"] is None else f"[{', '.join(map(str, entry['shape']))}]"
        yield f"{name:{width}}  {entry['dtype'] or '?':8} {shape}"
