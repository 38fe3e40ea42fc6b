"""Prepares a program's file for Paddle's inference engine, whole or up to one operation."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...errors import Error
from ...schemas.paddle import message_class
from .pir import is_persistable
from .program import Operation

# Paddle runs every operator of a program, also one that no output needs. These reach beyond their tensors.
_EFFECTS = re.compile(
    r"(save|load|pull|push|distributed|listen|heter|fl_listen|checkpoint|c_gen|c_comm|comm_init|gen_\w+_id)(_\w*)?"
    r"|(p_|partial_)?(send|recv)(_v2|_array|_and_recv|_save|_barrier)?|\w*(_file|_reader|_engine|barrier)"
    r"|py_func\w*|pylayer\w*|run_program\w*|prefetch|read"
)


class End(NamedTuple):
    """The last operation to run, and those of its results that become the outputs."""

    operation: Operation
    ports: list[int]


def runnable_pir(content: bytes, end: End | None) -> bytes:
    def checked(entry: dict[str, Any]) -> dict[str, Any]:
        _refuse_effects([str(entry.get("#", "")).rpartition(".")[2]])
        return entry

    document = json.loads(content, object_hook=checked)
    (block,) = document["program"]["regions"][0]["blocks"]
    # The engine loads a record only for a parameter.
    for place, entry in enumerate(block["ops"]):
        if entry["#"] == "1.data" and is_persistable(entry):
            (name,) = (attribute["AT"]["D"] for attribute in entry["A"] if attribute["N"] == "name")
            parameter = {"#": "p", "A": [0, 1, 1, name], "O": entry["O"][0], "OA": [1, 1, 0], "DA": [], "QA": []}
            block["ops"][place] = parameter
    if end is not None:
        entries, count = block["ops"], _count(end)
        results = entries[count - 1]["O"]
        if any(result["TT"]["#"] == "0.t_vec" for result in results):
            raise Error("cannot verify, since Paddle fetches no part of a tuple")
        block["ops"] = [*entries[:count], *(entry for entry in entries[count:] if entry["#"] == "p")]
        block["ops"] = [entry for entry in block["ops"] if entry["#"] != "1.fetch"]
        for col, port in enumerate(end.ports):
            attrs = [("name", "0.a_str", f"mo_output_{col}"), ("col", "0.a_i32", col)]
            fetched = {"%": 2**30 + col, "TT": results[port]["TT"]}
            listed = [{"N": name, "AT": {"#": kind, "D": value}} for name, kind, value in attrs]
            block["ops"].append(
                {"#": "1.fetch", "I": [{"%": results[port]["%"]}], "O": [fetched], "A": listed, "OA": []}
            )
    return json.dumps(document).encode()


def runnable_legacy(content: bytes, end: End | None) -> bytes:
    program = message_class("Program").FromString(content)  # it keeps the fields that it does not know
    _refuse_effects(str(operation.type) for block in program.blocks for operation in block.operations)
    if end is None:
        return content
    operations = program.blocks[0].operations
    pattern = next(operation for operation in operations if operation.type == "fetch").SerializeToString()
    del operations[_count(end) :]
    for place in reversed(range(len(operations))):
        if operations[place].type == "fetch":
            del operations[place]
    for col, port in enumerate(end.ports):
        fetch = operations.add()
        fetch.ParseFromString(pattern)
        fetch.inputs[0].variables[:] = [end.operation.results[port].name]
        next(attribute for attribute in fetch.attributes if attribute.name == "col").int = col
    return bytes(program.SerializeToString())


def _refuse_effects(operators: Iterable[str]) -> None:
    if name := next(filter(_EFFECTS.fullmatch, operators), None):
        raise Error(f"cannot verify, since Paddle would run the operator {name}, which may touch files or run code")


def _count(end: End) -> int:
    assert end.operation.place is not None
    return end.operation.place + 1
