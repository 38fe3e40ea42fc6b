"""Declares the states that the analysis found in the model that is to be written."""

from mo.branch import Branch
from mo.branch.layouts import layouts_of
from mo.branch.states import BEAMS, Growing, InputAxis, State, batch_size
from mo.errors import Error
from mo.graph import Declared

_LISTED = 2  # pairs in the summary


def declare(branch: Branch, states: list[State]) -> None:
    _require_source_layouts(branch, states)
    branch.interface.states = states
    inputs = {tensor.name: tensor for tensor in branch.graph.inputs}
    declared = {name: tensor.declared for name, tensor in inputs.items() if tensor.declared}
    for state in states if branch.options.stateful else ():
        old = declared[state.input]
        shape = tuple(_declared_size(size, own, declared) for size, own in zip(state.start, old.shape or ()))
        if len(shape) == len(state.start):  # else --dynamic_batch has yet to add an axis
            inputs[state.input].declared = old._replace(shape=shape)
    _note(branch, states)
    _warn_of_bf16_logits(branch)


def _declared_size(
    start: int | InputAxis | Growing, own: int | str | range | None, declared: dict[str, Declared]
) -> int | str | range | None:
    if isinstance(start, Growing):
        return f"length of states {start.group}"
    if isinstance(start, int) or isinstance(own, int):
        return own
    name = (declared[start.input].shape or ())[start.axis]
    return name if isinstance(name, str) else own


def _require_source_layouts(branch: Branch, states: list[State]) -> None:
    names = {name for state in states for name in (state.input, state.output)}
    for name, layout in layouts_of(branch).items():
        if name in names and layout.source not in (None, layout.written):
            raise Error(f"'{name}' becomes a state, so its layout cannot change")


def _note(branch: Branch, states: list[State]) -> None:
    branch.notes.remarks["states"] = [
        {
            "input": state.input,
            "output": state.output,
            "start": [_spelt(size) for size in state.start],
            "batch_axis": state.batch_axis,
        }
        for state in states
    ]
    listed = ", ".join(f"'{state.input}' from '{state.output}'" for state in states[:_LISTED])
    others = f" and {len(states) - _LISTED} more, which --report lists" if len(states) > _LISTED else ""
    beams = f" The new input '{BEAMS}' reorders them." if batch_size(states) is not None else ""
    branch.notes.summary.append(f"States: {listed}{others}.{beams}")


def _warn_of_bf16_logits(branch: Branch) -> None:
    declared = dict(zip(branch.graph.output_names, branch.graph.output_declarations)).get("logits")
    if branch.options.stateful and declared and declared.dtype.name == "bfloat16":
        branch.notes.warn(
            "The logits stay BF16, which OpenVINO's pipelines do not take. For a model that computes in FP32, "
            "give mo the folder that holds model.onnx and its config.json."
        )


def _spelt(size: int | InputAxis | Growing) -> int | str:
    return 0 if isinstance(size, Growing) else size if isinstance(size, int) else str(size)
