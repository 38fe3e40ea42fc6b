"""Infers a graph of a format's own nodes. Each is replaced by its translation once its inputs' facts are known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mo.errors import Error
from mo.graph import Graph, Node, Origin, Tensor, Unknown, dtypes
from mo.ops import infer_node
from mo.ops.failures import PYTHON_ERRORS, failure_at
from mo.rewrite import Builder, Replacement, Rule
from mo.rewrite.driver import replaced_tensors

from .arguments import is_complex
from .checks import after_checks
from .control_flow import Translate
from .table import Translation
from .translator import Translator


@dataclass(frozen=True)
class Dialect:
    """A format's operators. Its reader gives their nodes the `domain` as a prefix, and may mix in ONNX's own."""

    title: str  # as in "these Paddle operators"
    domain: str
    find: Callable[[Node], Translation | None]
    translator: type[Translator] = Translator
    with_bodies: Mapping[str, Callable[[Translator, Translate], Replacement]] = field(default_factory=dict)
    is_complex: Callable[[Tensor], bool] = is_complex  # of a tensor that is not translated yet

    def infer(self, graph: Graph, rules: Sequence[Rule]) -> None:
        """Implements a reader's `translate`. `rules` come from the user's extensions, and precede the built-in ones."""
        for tensor, name in zip(graph.outputs, graph.output_names):
            if self.is_complex(tensor):
                raise Error(f"the output '{name}' is complex", hint="Export its real and imaginary parts.")
        _Driver(self, graph, rules).translate(graph)


class _Driver:
    def __init__(self, dialect: Dialect, graph: Graph, own_rules: Sequence[Rule]) -> None:
        self.dialect = dialect
        self.own_rules = own_rules
        self.rules: dict[str, list[Rule]] = {}
        for rule in (*own_rules, *graph.workspace.admitted(self._built_in_rules(graph))):
            for op in rule.ops:
                self.rules.setdefault(op, []).append(rule)

    def _built_in_rules(self, graph: Graph) -> list[Rule]:
        """Builds a rule per operator in the graph. All unsupported operators are reported in one error."""
        domain, taken = self.dialect.domain, {op for rule in self.own_rules for op in rule.ops}
        rules: dict[str, Rule] = {}
        missing: Counter[str] = Counter()
        for node in (node for body in graph.with_bodies() for node in body.nodes if node.op.startswith(domain)):
            name = node.op.removeprefix(domain)
            if name in self.dialect.with_bodies or self.dialect.find(node):
                rules[name] = Rule(f"translate_{name}", (node.op,), self._built_in)
            elif node.op not in taken and node.op not in graph.operators:
                missing[name] += 1
        if missing:
            listed = ", ".join(f"{op} ({count})" for op, count in sorted(missing.items()))
            hint = f"Cut them off with --input and --output, or translate them in --extensions, as '{domain}NAME'."
            raise Error(f"these {self.dialect.title} operators have no translation: {listed}", hint=hint)
        return list(rules.values())

    def _built_in(self, node: Node, new: Builder) -> Replacement:
        assert isinstance(new, Translator)
        if node.bodies:
            return self.dialect.with_bodies[node.op.removeprefix(self.dialect.domain)](new, self.translate)
        translation = self.dialect.find(node)
        return translation.build(new) if translation else None

    def translate(self, graph: Graph) -> None:
        domain = self.dialect.domain
        checks: list[Tensor] = []
        for node in graph.ordered():
            if node.op.startswith(domain):
                node.origin = Origin(node.op.removeprefix(domain), node.name, node.inputs, list(node.outputs))
            if not node.op.startswith(domain) or node.op in graph.operators:
                infer_node(node)
                continue
            try:
                self._replace(node, checks)
            except Error as error:
                if error.node in (None, node.label):  # the inputs to show are this node's, and not those of a part
                    error.node = None
                    error.locate(node)
                raise
        graph.source_tensors = {
            name: tensor
            for name, tensor in graph.source_tensors.items()
            if tensor.producer or tensor.data is not None or tensor in graph.inputs
        }

    def _replace(self, node: Node, checks: list[Tensor]) -> None:
        """`checks` are those of the graph so far, and gain the node's own."""
        new = self.dialect.translator(node)
        try:
            pairs = self._translation(node, new)
        except Unknown:
            raise Error("its translation needs a rank or a value that is known only at run time") from None
        except PYTHON_ERRORS as error:
            raise failure_at(node, "its translation", error) from error
        if missing := [tensor for tensor in node.outputs if tensor.uses and tensor not in pairs]:
            raise Error(f"its output '{missing[0].name}' has no translation")
        checks += new.checks
        for old, tensor in pairs.items():
            # Outputs depend on the checks too, because a result is simplified away if only its shape is read. In a
            # body, a single number may be a counter, which must keep its formula.
            is_end = old.is_output and not tensor.container and not (node.graph.is_body and _is_one_number(tensor))
            _take_place(new, old, after_checks(new, tensor, checks if is_end else new.checks))
        node.graph.remove(node)
        named = set(pairs)
        for made in reversed(new.nodes):
            if not any(tensor.uses or tensor in named for tensor in made.outputs):
                node.graph.remove(made)

    def _translation(self, node: Node, new: Translator) -> Mapping[Tensor, Tensor]:
        for rule in self.rules.get(node.op, ()):
            if (replacement := rule.function(node, new)) is not None:
                pairs = replaced_tensors(node, replacement)
                for old, tensor in pairs.items() if rule in self.own_rules else ():
                    _require_as_declared(old, tensor, rule)
                return pairs
        raise Error("no rule of the extensions translates it")


def _is_one_number(tensor: Tensor) -> bool:
    return tensor.known_shape is not None and tensor.size == 1


def _require_as_declared(old: Tensor, tensor: Tensor, rule: Rule) -> None:
    """Only the type can be checked, since a source's declared shapes are not always true."""
    if old.declared and old.declared.dtype not in (tensor.dtype, dtypes.UNDEFINED) and not tensor.container:
        wanted = f"the program has {old.declared.dtype.name}"
        raise Error(f"the rule {rule.name} gives {tensor.dtype.name} for '{old.name}', where {wanted}")


def _take_place(new: Translator, old: Tensor, tensor: Tensor) -> None:
    """Keeps the old tensor and its name, as the output of a new node or as a constant."""
    declared, tensor = old.declared, new.as_declared(old, tensor)
    if tensor.name or not (tensor.is_constant or tensor.producer in new.nodes):
        tensor = new.Identity(tensor)
    old.set_like(tensor)
    # A declared shape may be that of a later value of the same variable.
    old.declared = declared and declared._replace(shape=None)
    if tensor.producer is not None:
        new.graph.graft(old, tensor)
        old.producer.name = new.source.name  # type: ignore[union-attr]
