"""How many nodes of each operator a model has. Constants are not counted; nodes in bodies are."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..branch import Branch
from ..branch.source import Source
from ..formats import READERS
from ..graph import Graph

_ROWS = 8
_WIDEST_NAME = 56

Counts = dict[str, int]


def count_source_operators(source: Source) -> Counts:
    return _ranked(source.operators())


def source_bytes(source: Source) -> int:
    return sum(size for size, _ in source.files.values())


def count_operators(graph: Graph) -> Counts:
    domain = graph.target.domain if graph.target else ""
    return _ranked(node.op.removeprefix(domain) for body in graph.with_bodies() for node in body.nodes)


def _ranked(ops: Iterable[str]) -> Counts:
    return dict(sorted(Counter(ops).items(), key=lambda item: (-item[1], item[0])))


def before_and_after(branch: Branch, new_bytes: int) -> Iterator[str]:
    """A short table of the counts that changed most, and of the files' size."""
    source, target = branch.source, branch.graph.target
    old, new = count_source_operators(source), count_operators(branch.graph)
    old_bytes = source_bytes(source)
    has_same_names = target is not None and target.keeps_operators and READERS[source.format].translate is None
    before, after = (old, new) if has_same_names else map(_transposes, (old, new))
    changed = [op for op in {**before, **after} if before.get(op) != after.get(op)]
    changed.sort(key=lambda op: -abs(before.get(op, 0) - after.get(op, 0)))
    rows: list[tuple[str, object, object]] = [("", "source", str(branch.format).upper())]
    rows += [(op, before.get(op, 0), after.get(op, 0)) for op in changed[:_ROWS]]
    rows += [("all nodes", sum(old.values()), sum(new.values())), ("size", in_bytes(old_bytes), in_bytes(new_bytes))]
    width = min(max(24, *(len(name) for name, _, _ in rows)), _WIDEST_NAME)
    return (f"{name:{width}.{width}} {left:>10} {right:>10}" for name, left, right in rows)


def _transposes(counts: Counts) -> Counts:
    """The one operator that every format has under nearly the same name."""
    return {"Transpose": sum(count for op, count in counts.items() if op.lower() in ("transpose", "transpose2"))}


def in_bytes(count: float) -> str:
    for unit in "B", "KiB", "MiB", "GiB":
        if count < 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
