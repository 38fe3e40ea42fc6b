"""The choice of a label per vertex that leaves the fewest labels on each net. It knows nothing of models."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

Label: TypeAlias = Hashable
Labelling: TypeAlias = dict[int, Label]

_SOURCE, _SINK = "source", "sink"


class Net(NamedTuple):
    """It costs `weight` for each kind of label among its ends, beyond the first."""

    vertices: Sequence[int]
    pinned: Sequence[Label]  # the labels of the ends that have no choice
    weight: int
    kind: Callable[[Label], Hashable] = lambda label: label


def cost(nets: Sequence[Net], labels: Mapping[int, Label]) -> int:
    kinds = ({*map(net.kind, net.pinned), *(net.kind(labels[vertex]) for vertex in net.vertices)} for net in nets)
    return sum(net.weight * max(len(found) - 1, 0) for net, found in zip(nets, kinds))


def best_labelling(
    nets: Sequence[Net], current: Labelling, choices: Sequence[Label], accepts: Callable[[int, Label], bool]
) -> Labelling:
    """The best there is for two labels. For more, one that no switch of any vertices to a single label improves."""
    best = current
    if len(choices) == 2:
        start = {vertex: choices[0] if accepts(vertex, choices[0]) else label for vertex, label in current.items()}
        return min(best, _expand(nets, start, choices[1], accepts), key=lambda labels: cost(nets, labels))
    while True:
        before = best
        for label in choices:
            best = min(best, _expand(nets, best, label, accepts), key=lambda labels: cost(nets, labels))
        if best is before:
            return best


def _expand(nets: Sequence[Net], labels: Labelling, new: Label, accepts: Callable[[int, Label], bool]) -> Labelling:
    """The best way for each vertex to keep its label or take `new`: a minimum cut, with the takers at the sink."""
    free = {vertex for vertex, label in labels.items() if label != new and accepts(vertex, new)}
    if len(free) <= 1:
        return min(labels, labels | dict.fromkeys(free, new), key=lambda labels: cost(nets, labels))
    import networkx

    flow: networkx.DiGraph[Hashable] = networkx.DiGraph()
    flow.add_nodes_from([_SOURCE, _SINK, *sorted(free)])
    for index, (vertices, pinned, weight, kind) in enumerate(nets):
        certain = {*map(kind, pinned), *(kind(labels[vertex]) for vertex in vertices if vertex not in free)}
        groups: dict[Hashable, list[int]] = {}
        for vertex in vertices:
            if vertex in free:
                groups.setdefault(kind(labels[vertex]), []).append(vertex)
        # Edges without a capacity cannot be cut. A kind that some ends have already is counted as if it stayed.
        if groups and kind(new) not in certain and kind(new) not in groups:
            flow.add_edge(_SOURCE, (index, "taken"), capacity=weight)
            flow.add_edges_from(((index, "taken"), vertex) for group in groups.values() for vertex in group)
        for number, (old, group) in enumerate(groups.items()):
            if old not in certain and old != kind(new):
                flow.add_edge((index, number), _SINK, capacity=weight)
                flow.add_edges_from((vertex, (index, number)) for vertex in group)
    _, (_, takers) = networkx.minimum_cut(flow, _SOURCE, _SINK, flow_func=networkx.algorithms.flow.boykov_kolmogorov)
    return {vertex: new if vertex in takers else label for vertex, label in labels.items()}
