"""The rewrite driver: offers nodes to rules from a worklist, and makes the edits that they ask for."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from ..errors import Error
from ..graph import Graph, Node, Tensor, Unknown, dtypes
from ..ops.failures import PYTHON_ERRORS, failure_at
from ..symbolic import differ
from .accounting import lost_output, oversight
from .builder import Builder
from .declining import DECLINED
from .folding import should_fold
from .lineage import nameless, note_captures, note_fold, note_rewrite
from .passes import Pass, Replacement, Rule

# Rules should terminate. This many rewrites per node means that some undo each other.
_MAX_STEPS_PER_NODE = 200


def rewrite_pass(name: str, summary: str, rules: Sequence[Rule], infers: bool = True) -> Pass:
    return Pass(name, lambda: summary, lambda branch: rewrite(branch.graph, rules, infers), tuple(rules))


def rewrite(graph: Graph, rules: Sequence[Rule], infers: bool = True) -> None:
    """Removes dead nodes, folds constants and applies `rules`, in bodies too, until nothing changes.

    With `infers` off, for a graph that has no shapes yet, it only applies the rules.
    """
    _Rewriter(graph, graph.workspace.admitted(rules), infers).run()


def replace(new: Builder, pairs: Mapping[Tensor, Tensor]) -> None:
    """Puts each tensor in the place of an old one, whose producer is left for `Graph.remove_dead`.

    The old tensor lives on, with its name and facts, wherever the new one was built for it alone.
    """
    graph, built = new.graph, set(new.nodes)
    grafted: dict[Tensor, Tensor] = {}
    for old, tensor in pairs.items():
        tensor = grafted.get(tensor, tensor)
        if tensor.producer in built and not tensor.name and tensor not in grafted.values():
            if old.known_shape is None or (old.data is None and tensor.data is not None):
                old.set_like(tensor)
            if old.producer is not None and tensor.producer is new.nodes[-1]:
                new.nodes[-1].name = old.producer.name
            graph.graft(old, tensor)
            grafted[tensor] = old
        elif tensor is not old:
            if tensor.is_constant and not tensor.name:
                tensor.name = old.name
            graph.redirect(old, tensor)


class _Rewriter:
    def __init__(self, graph: Graph, rules: Sequence[Rule], infers: bool) -> None:
        self.graph = graph
        self.rules = rules
        self.infers = infers
        self.new = Builder(graph, infers=infers)
        self.rules_by_op: dict[str, list[Rule]] = {}
        self.pending: dict[Node, None] = {}  # a stack without duplicates
        self.fired: deque[str] = deque(maxlen=6)

    def run(self) -> None:
        graph = self.graph
        if self.infers:
            graph.remove_dead(graph.nodes)
        self.pending = dict.fromkeys(reversed(graph.ordered()))
        steps_left = _MAX_STEPS_PER_NODE * (len(self.pending) + 10)
        while self.pending:
            node = self.pending.popitem()[0]
            if node in graph.nodes and self._visit(node):
                steps_left -= 1
                if not steps_left:
                    raise Error(f"the rules {', '.join(self.fired)} keep undoing each other", node=node)

    def _visit(self, node: Node) -> bool:
        if node.bodies:
            self._rewrite_bodies(node)
        if self.infers and should_fold(node):
            self._queue_readers(node.outputs)
            inputs = node.inputs
            if inputs and not node.output.name:  # a weight that a rule has changed
                node.output.proto = inputs[0].proto
            note_fold(node)
            self.graph.remove(node)
            self._release(inputs)
            return True
        rules = self.rules_by_op.get(node.op)
        if rules is None:
            rules = self.rules_by_op[node.op] = [rule for rule in self.rules if node.op in rule.ops or not rule.ops]
        new, asked = self.new, self.graph.asked
        new.name = node.name
        for rule in rules:
            asked.clear()
            try:
                replacement = rule.function(node, new)
            except Unknown:
                replacement = None
            except PYTHON_ERRORS as error:  # in a branch, inference lets a malformed node pass
                raise failure_at(node, f"the rule {rule.name}", error) from error
            if replacement is not None:
                pairs = replaced_tensors(node, replacement)
                why = None if isinstance(replacement, Mapping) else lost_output(node, pairs)
                if why is None and rule.implied is not None:
                    why = oversight(node, new.nodes, pairs, rule.implied)
                if why is None:
                    self._apply(rule, node, new, pairs)
                    new.nodes = []
                    return True
                DECLINED.put(node, why)
            while new.nodes:
                self.graph.remove(new.nodes.pop())
        return False

    def _rewrite_bodies(self, node: Node) -> None:
        inputs = node.inputs
        for body in node.bodies.values():
            note_captures(node, body)
            rewrite(body, self.rules, self.infers)
        if self.infers:
            self.graph.drop_unused_captures(node)
            if len(node.inputs) < len(inputs):
                self._release([tensor for tensor in inputs if tensor not in node.inputs])

    def _apply(self, rule: Rule, node: Node, new: Builder, pairs: Mapping[Tensor, Tensor]) -> None:
        for old, tensor in pairs.items():
            if self.infers and _clash(old, tensor):
                raise Error(f"the rule {rule.name} would turn {old} into {tensor}", node=node)
        self.fired.append(rule.name)
        self._queue_readers(pairs)
        replaced = [old.producer for old in pairs if old.producer is not None]
        built = set(new.nodes)
        heir = next((tensor.producer for tensor in pairs.values() if tensor.producer in built), None)
        made = nameless([*pairs.values(), *(tensor for each in new.nodes for tensor in each.inputs)])
        replace(new, pairs)
        if self.infers:
            released = self.graph.remove_dead([*replaced, *new.nodes], heir)
            if made:
                note_rewrite(made, new.nodes, released)
            self._release(released)
        else:  # dead nodes stay, since a report describes them too
            self.graph.remove(node)
        self.pending.update(dict.fromkeys(reversed(new.nodes)))
        self.pending.setdefault(node)  # if the rule replaced only its readers, another rule may yet apply

    def _release(self, tensors: list[Tensor]) -> None:
        """Revisits tensors that lost a reader, since a rule may now apply to the remaining one."""
        producers = [tensor.producer for tensor in tensors if tensor.producer is not None]
        for tensor in (*tensors, *self.graph.remove_dead(producers)):
            if len(tensor.uses) == 1:
                self._queue_readers([tensor])
            if tensor.producer is not None:
                self.pending.setdefault(tensor.producer)

    def _queue_readers(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors:
            for reader, _ in tensor.uses:
                self.pending[reader] = None


def replaced_tensors(node: Node, replacement: Replacement) -> Mapping[Tensor, Tensor]:
    if isinstance(replacement, Tensor):
        return {node.output: replacement}
    if isinstance(replacement, Mapping):
        return replacement
    return {old: tensor for old, tensor in zip(node.outputs, replacement or ()) if tensor is not None}


def _clash(old: Tensor, new: Tensor) -> bool:
    if old.dtype != new.dtype and dtypes.UNDEFINED not in (old.dtype, new.dtype):
        return True
    before, after = old.known_shape, new.known_shape
    if before is None or after is None or before == after:
        return False
    return len(before) != len(after) or any(map(differ, before, after))
