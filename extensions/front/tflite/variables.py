"""What LiteRT keeps from call to call: an IR's states, and in other formats pairs of an input and an output."""

import shlex

from mo.branch import Branch
from mo.branch.states import State
from mo.errors import Error
from mo.front.tflite.graphs import DOMAIN
from mo.front.tflite.scopes import VARIABLES, Variable
from mo.front.tflite.source import TfliteSource
from mo.graph import Array, Declared, Graph, Node, Tensor
from mo.request.options import Options
from mo.rewrite import branch_pass

_NAMES_SHOWN = 4
_KERAS_CELL_CLIP = 10  # what TensorFlow's converter writes for a Keras LSTM


@branch_pass
def refuse_lost_states(branch: Branch) -> None:
    """Refuses a TFLite model whose recurrent layers would forget their states between calls."""
    needed = (variable for variable, _ in _needed(branch.graph) if _restarts(branch, variable))
    names = [variable.before.name for variable in needed if not _is_of_a_keras_sequence(variable.before)]
    if names and (target := branch.graph.target) is not None:
        obstacle = "they fit only the file's batch size" if target.has_states else "this format cannot"
        raise Error(
            f"its recurrent layers keep their states from call to call in LiteRT, and {obstacle}",
            hint="Write an IR at the file's batch size, or carry them yourself: "
            f"--input {shlex.quote(','.join(names))} adds an input and an output for each.\n"
            "If you reset the variables before every call, add --skip refuse_lost_states.",
        )


@branch_pass
def keep_variables(branch: Branch) -> None:
    """Carries a TFLite model's variables from call to call, as far as the output format can."""
    graph, needed = branch.graph, _needed(branch.graph)
    if (held := VARIABLES.take(graph.sink)) is None:
        return
    if needed and branch.options.wants_states:
        raise Error("the model's variables are its states already", hint="Leave out --stateful and MakeStateful.")
    lasts, restarted = list(held.holder.inputs), []
    for variable, last in needed:
        if _restarts(branch, variable):
            restarted.append(variable.before.name)
        elif variable.before in graph.inputs:  # the user has cut there
            _add_next(graph, variable.before, last)
        else:
            _carry(branch, variable, last)
    graph.set_inputs(held.holder, [])
    graph.remove_dead(tensor.producer for tensor in lasts if tensor.producer)
    _note(branch, restarted)


def _needed(graph: Graph) -> list[tuple[Variable, Tensor]]:
    """Finds the variables on which an output depends, in this call or in a later one, each with its last value."""
    if (held := VARIABLES.of(graph.sink)) is None:
        return []
    pairs = zip(held.assigned, held.holder.inputs)
    lasts = {x: last for x, last in pairs if x.before.data is x.first or x.before in graph.inputs}  # not frozen
    updates = {variable.before: last for variable, last in lasts.items()}
    reached, seen = list(graph.outputs), set(graph.outputs)
    for tensor in reached:  # which grows
        sources = [*(tensor.producer.inputs if tensor.producer else ()), updates.get(tensor, tensor)]
        reached += (x for x in dict.fromkeys(sources) if x not in seen)
        seen.update(sources)
    return [(variable, last) for variable, last in lasts.items() if variable.before in seen]


def _restarts(branch: Branch, variable: Variable) -> bool:
    """Whether it is a recurrent layer's state that the result would start from zeros in every call."""
    is_fed = variable.before in branch.graph.inputs
    return variable.resource is None and not is_fed and not _keeps_recurrent_states(branch)


def _is_of_a_keras_sequence(state: Tensor) -> bool:
    """Keras starts each sequence from zeros. A layer of one step is for streaming, and is useless without its state."""

    def takes_a_sequence(node: Node) -> bool:
        if node.op != f"{DOMAIN}UNIDIRECTIONAL_SEQUENCE_LSTM" or node.attrs["cell_clip"] != _KERAS_CELL_CLIP:
            return False
        declared = node.input(0).declared
        shape = (declared and declared.shape) or ()
        return len(shape) == 3 and shape[0 if node.attrs["time_major"] else 1] != 1

    return all(map(takes_a_sequence, state.readers))


def _keeps_recurrent_states(branch: Branch) -> bool:
    """A recurrent operator's states have the file's batch size, and fit no other."""
    source, target = branch.source, branch.graph.target
    assert isinstance(source, TfliteSource)
    shapes = {name: source.model.main.tensors[index].shape for name, index in source.model.signature.inputs.items()}
    batches = {name: size for (name, axis), size in branch.interface.given_sizes.items() if not axis and name in shapes}
    is_rebatched = branch.options.dynamic_batch or any((size,) != shapes[name][:1] for name, size in batches.items())
    return target is not None and target.has_states and not is_rebatched


def _carry(branch: Branch, variable: Variable, last: Tensor) -> None:
    graph, before, first = branch.graph, variable.before, _first_value(branch, variable.before)
    if branch.options.dynamic_batch:
        raise Error(f"--dynamic_batch cannot batch the variable '{before.name}'")
    if graph.target and not graph.target.has_states and first.size and (first != first.flat[0]).any():
        hint = f"Write an IR, or make it an input with --input '{before.name}' and give its first value yourself."
        raise Error(f"the variable '{before.name}' starts with values that this format cannot hold for it", hint=hint)
    if before.producer:
        graph.detach(before)
    sizes = variable.declared.shape
    before.set(first.dtype, None)
    before.declared = Declared(first.dtype, sizes if sizes and len(sizes) == first.ndim else first.shape)
    graph.inputs.append(before)
    state = State(before.name, _add_next(graph, before, last), first.shape, None, first if first.any() else None)
    branch.interface.variables.append(state.input)
    if graph.target is None or graph.target.has_states:
        branch.interface.states.append(state)
    else:
        start = first.flat[0] if first.size else 0
        graph.warn(f"Feed the new input '{state.input}' with {start:g} at first, and then with '{state.output}'.")


def _first_value(branch: Branch, before: Tensor) -> Array:
    if before.data is not None:
        return before.array()
    assert before.producer is not None
    computed = Options(branch.options.input_model, outputs=(before.producer.input(0).name,))
    value = branch.analyze(computed).graph.outputs[0].value
    if value is None:
        raise Error(f"the first value of the variable '{before.name}' is not a constant")
    return value


def _add_next(graph: Graph, before: Tensor, last: Tensor) -> str:
    name = f"{before.name}.next"
    while name in graph.source_tensors:
        name += "_"
    graph.source_tensors[name] = graph.add("Identity", [last], [Tensor(name)], name=name).output
    graph.add_output(graph.source_tensors[name], name)
    return name


def _note(branch: Branch, restarted: list[str]) -> None:
    if branch.graph.target is None:
        if restarted:
            branch.notes.assume("Recurrent operators start from zeros, as in LiteRT's first call.")
        return
    if restarted:
        branch.graph.warn(
            "Recurrent layers start from zeros in every call, as they do in Keras, and in LiteRT after "
            f"reset_all_variables(). To carry their states yourself, name them in --input: {_listed(restarted)}."
        )
    if names := [state.input for state in branch.interface.states]:
        branch.notes.summary.append(
            f"States, kept from call to call as in LiteRT until reset_state(): {_listed(names)}."
        )


def _listed(names: list[str]) -> str:
    others = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(f"'{name}'" for name in names[:_NAMES_SHOWN]) + others
