"""Builds a graph from a model. Calls are inlined, branches and loops get bodies, and variables become values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...errors import Error
from ...graph import ABSENT, Declared, Graph, Mark, Node, Quantization, Tensor, Workspace, dtypes
from .model import Model, Operator, Subgraph
from .scopes import Block, Handle, Value, assigned_in, handle_of, state_name

# The writer has another prefix, which marks the nodes that are already lowered.
DOMAIN = "tflite::"


class Quantizations(NamedTuple):
    """The file's parameters for each port of a node."""

    inputs: list[Quantization | None]
    outputs: list[Quantization | None]
    intermediates: list[Quantization | None]


QUANTIZATIONS: Mark[Quantizations] = Mark()


def build_graph(model: Model, workspace: Workspace, name: str) -> tuple[Graph, dict[str, int]]:
    """Returns the graph, and the file's index of each tensor that has one in the main subgraph."""
    signature, main, graph = model.signature, model.main, Graph(workspace, name)
    block = Block(graph, reserved=[*signature.inputs, *signature.outputs])
    run = _Run(model, main, block)
    for label, index in signature.inputs.items():
        info = main.tensors[index]
        if info.dtype == dtypes.UNDEFINED or info.dtype.kind == "c":
            raise Error(f"the input '{label}' is complex, or is no tensor")
        tensor = run.values[index] = graph.source_tensors[label] = Tensor(label)
        tensor.declared = Declared(info.dtype, info.declared.shape or ())
        graph.inputs.append(tensor)
    run.labels = {index: label for label, index in reversed(signature.outputs.items()) if label not in signature.inputs}
    run.operators()
    indices = {x.name: index for index, x in reversed(run.values.items()) if isinstance(x, Tensor)}
    for label, index in signature.outputs.items():
        tensor = run.tensor(index)
        if tensor.name != label:
            is_taken = label in signature.inputs
            if is_taken:  # a signature may have one name on both sides
                label = block.unique(f"{label}_out")
                graph.warn(f"An output has an input's name, so it is called '{label}'.")
            tensor = block.copy(tensor, label)
        graph.add_output(tensor, label)
        indices[label] = index
    block.hold_variables()
    return graph, indices


class _Run:
    """One call of a subgraph, whose nodes go into a block."""

    def __init__(self, model: Model, subgraph: Subgraph, block: Block) -> None:
        self.model, self.subgraph, self.block = model, subgraph, block
        self.values: dict[int, Value] = {}
        self.labels: dict[int, str] = {}  # the signature's names for tensors
        self.carried: set[int] = set()  # the variable tensors that are read as the last call left them

    def call(self, index: int, block: Block, arguments: list[Value]) -> list[Value]:
        run = _Run(self.model, subgraph := self.model.subgraphs[index], block)
        if len(arguments) != len(subgraph.inputs):
            raise Error(f"subgraph {index} takes {len(subgraph.inputs)} inputs, but gets {len(arguments)}")
        run.values = dict(zip(subgraph.inputs, arguments))
        run.operators()
        return list(map(run.value, subgraph.outputs))

    def operators(self) -> None:
        prefix = "" if self.subgraph is self.model.main else f"subgraph{self.subgraph.index}/"
        for place, operator in enumerate(self.subgraph.operators):
            name = self.block.unique(f"{prefix}{operator.type}.{place}")
            try:
                results = self._results(operator, name)
            except (ValueError, IndexError):
                raise Error(f"the operator {name} has the wrong number of inputs or outputs") from None
            if len(results) != len(operator.outputs):
                raise Error(f"the operator {name} has {len(results)} results for {len(operator.outputs)} outputs")
            if not self.carried.isdisjoint(operator.outputs):
                raise Error(f"the operator {name} writes a variable tensor for the next call, which has no translation")
            self.values |= dict(zip(operator.outputs, results))

    def value(self, index: int) -> Value:
        if index < 0:
            return ABSENT
        if index in self.values:
            return self.values[index]
        info = self.subgraph.tensors[index]
        if info.is_variable:  # it holds real values, whatever its type in the file
            self.carried.add(index)
            zeros = np.broadcast_to(np.float32(0), info.shape)
            return self.block.variable(state_name(self.subgraph, index), info.name, zeros)
        if info.data is None and (all(info.shape) or info.dtype == dtypes.UNDEFINED):
            raise Error(f"nothing writes the tensor '{info.name}' before it is read")
        data = np.zeros(info.shape, info.dtype) if info.data is None else info.data
        self.values[index] = tensor = self.block.constant(data, info.name or f"tensor_{index}")
        if blocks := info.blocks:  # no operator sees the codes
            operator = Operator("DEQUANTIZE", [], [], [], {"block_size": blocks.size})
            operands = [tensor, self.tensor(blocks.scales), self.tensor(blocks.zero_points)]
            self.values[index] = self._add(
                operator, self.block.unique(f"{tensor.name}.real"), operands, [], [], 1
            ).output
        return self.values[index]

    def tensor(self, index: int) -> Tensor:
        if isinstance(value := self.value(index), Handle):
            raise Error(f"the resource '{value.name}' is used as a tensor")
        return value

    def _handle(self, index: int) -> str:
        if not isinstance(value := self.value(index), Handle):
            raise Error(f"the tensor '{value.name}' is used as a resource")
        return value.name

    def _results(self, operator: Operator, name: str) -> list[Value]:
        block, inputs = self.block, operator.inputs
        if handle := handle_of(operator):
            return [handle]
        match operator.type:
            case "IF":
                return self._if(operator, name)
            case "WHILE":
                return self._while(operator, name)
            case "STABLEHLO_COMPOSITE":
                return self.call(operator.callees[0], block, list(map(self.value, inputs)))
            case "CALL_ONCE":
                with block.initializing():
                    return self.call(operator.callees[0], block, [])
            case "READ_VARIABLE":
                declared = self.subgraph.tensors[operator.outputs[0]].declared
                return [block.variable(self._handle(inputs[0]), declared=declared)]
            case "ASSIGN_VARIABLE":
                block.variables[self._handle(inputs[0])] = self.tensor(inputs[1])
                return []
            case "HASHTABLE_IMPORT":
                block.fill_table(self._handle(inputs[0]), self.tensor(inputs[1]), self.tensor(inputs[2]))
                return []
            case "HASHTABLE_FIND" | "HASHTABLE_SIZE":
                operands = [*block.table(self._handle(inputs[0])), *map(self.tensor, inputs[1:])]
                return [*self._add(operator, name, operands, [-1, -1, *inputs[1:]], operator.outputs).outputs]
        # The last values of an operator's states are further outputs of its node.
        node = self._add(operator, name, list(map(self.tensor, inputs)), inputs, operator.outputs, len(operator.states))
        for index, after in zip(operator.states, node.outputs[len(operator.outputs) :]):
            if index in self.values:
                self.values[index] = after
            else:
                block.variables[state_name(self.subgraph, index)] = after
        return [*node.outputs[: len(operator.outputs)]]

    def _add(
        self, operator: Operator, name: str, operands: list[Tensor], ins: list[int], outs: list[int], more: int = 0
    ) -> Node:
        """`ins` and `outs` are the indices of its tensors. It gets `more` outputs that the file does not have."""
        infos, block = self.subgraph.tensors, self.block
        outputs = [
            block.named(self.labels.pop(at, "") or block.unique(infos[at].name or f"{name}.out"), infos[at].declared)
            for at in outs
        ]
        outputs += [block.named(block.unique(f"{name}.state{at}"), None) for at in range(more)]
        node = block.graph.add(DOMAIN + operator.type, operands, outputs, dict(operator.options), name)
        ports = ins, [*outs, *[-1] * more], operator.intermediates
        QUANTIZATIONS.put(
            node, Quantizations(*([infos[at].quantization if at >= 0 else None for at in x] for x in ports))
        )
        return node

    def _if(self, operator: Operator, name: str) -> list[Value]:
        condition, arguments = self.tensor(operator.inputs[0]), list(map(self.value, operator.inputs[1:]))
        assigned = self._assigned(operator, arguments)
        sides = {label: self.block.body(label) for label in ("then_branch", "else_branch")}
        for side, index in zip(sides.values(), operator.callees):
            results = self.call(index, side, list(map(side.captured, arguments)))
            if len(results) != len(operator.outputs):
                raise ValueError
            side.finish([*results, *map(side.variable, assigned)], name)
        node = self._add(operator, name, [condition], [], operator.outputs, len(assigned))
        self.block.attach(node, sides, assigned)
        return [*node.outputs[: len(operator.outputs)]]

    def _while(self, operator: Operator, name: str) -> list[Value]:
        """What a body passes on unchanged is captured instead, and so keeps its value and its sizes."""
        (test, step), firsts = operator.callees, list(map(self.value, operator.inputs))
        ends = zip(self.model.subgraphs[step].inputs, self.model.subgraphs[step].outputs, firsts, strict=True)
        carried = [port for port, (before, after, x) in enumerate(ends) if before != after and isinstance(x, Tensor)]
        assigned = self._assigned(operator, firsts)
        (go,) = self.call(test, self.block, firsts)
        body = self.block.body("body")
        states = [body.state(f"{name}.in{at}") if at in carried else body.captured(x) for at, x in enumerate(firsts)]
        body.variables = {variable: body.state(f"{name}.{variable}") for variable in assigned}
        nexts = self.call(step, body, states)
        (next_go,) = self.call(test, body, nexts)
        body.finish([next_go, *(nexts[port] for port in carried), *map(body.variable, assigned)], name)
        operands = self.block.tensors([go, *(firsts[port] for port in carried), *map(self.block.variable, assigned)])
        node = self._add(operator, name, operands, [], [operator.outputs[port] for port in carried], len(assigned))
        self.block.attach(node, {"body": body}, assigned)
        lasts = dict(zip(carried, node.outputs))
        return [lasts.get(port, first) for port, first in enumerate(firsts)]

    def _assigned(self, operator: Operator, arguments: list[Value]) -> list[str]:
        found = (name for index in operator.callees for name in assigned_in(self.model, index, arguments))
        return list(dict.fromkeys(found))
