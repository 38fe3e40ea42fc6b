"""--verify on Paddle sources, in real Paddle. scripts/test-frameworks runs these."""

import re

import pytest
from paddle_models import Pir, copy_of, new_folder, programs

from mo.extensions.front.paddle import driver  # noqa: F401 (importing it fills the tables)
from mo.extensions.front.paddle.table import LEGACY, PIR
from mo.schemas.paddle import message_class
from support import folder, mo

FORMS = pytest.mark.parametrize("is_legacy", [False, True])


def verify(path, *flags):
    return mo(path, "--verify", "--output_dir", new_folder(), *flags)


def findings(run):
    assert run.status == 1, run
    return dict(re.findall(r"^  (\w+): +(.*)", run.out, re.MULTILINE))


@FORMS
@pytest.mark.parametrize("case", ["normalizations", "counted_loop"])
def test_every_format_is_held_against_paddle(case, is_legacy):
    run = verify(copy_of(case, is_legacy), "--output_format", "onnx,ir,tflite")
    assert run.status == 0, run
    assert set(re.findall(r"model\.(\w+), '.*: ok", run.out)) == {"onnx", "xml", "tflite"}


def test_a_persistable_input_and_upper_case_names():
    path = copy_of("edge_persistable_data")
    for file in list(path.iterdir()):
        file.rename(file.with_name(file.name.upper()))
    run = verify(path)
    assert run.status == 0 and ": ok" in run.out, run


@FORMS
def test_a_model_may_be_cut_after_one_operator(is_legacy):
    path, op = copy_of("edge_open_squeeze", is_legacy), "squeeze2" if is_legacy else "squeeze"
    run = verify(path, "--output", f"{op}.1")
    assert run.status == 0 and ": ok" in run.out, run
    assert "those of one operator" in verify(path, "--output", f"{op}.0,{op}.1").err


@FORMS
def test_a_wrong_built_in_translation_is_named(is_legacy, monkeypatch):
    table = LEGACY if is_legacy else PIR
    monkeypatch.setitem(table, "log", table["sqrt"])
    found = findings(verify(copy_of("edge_softmax", is_legacy), "--output_format", "onnx"))
    assert found["Node"] == "the error arises at log node 'log.0'."
    assert found["Cause"] == "the rule translate_log, which computes something other than the source's operator."


def test_a_wrong_translation_of_an_extension_is_named():
    text = "import mo\n@mo.rule('paddle::log')\ndef root(node, new):\n    return new.Sqrt(node.input(0))"
    found = findings(verify(programs()["edge_softmax-3.3.1-0"], "--extensions", folder(rules=text)))
    assert found["Node"] == "the error arises at log node 'log.0'."
    assert found["Cure"] == "--skip root"


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_program_that_saves_a_file_is_not_run(is_legacy):
    mark = new_folder() / "saved"
    if is_legacy:
        (path,) = copy_of("edge_softmax", is_legacy).glob("*.pdmodel")
        program = message_class("Program").FromString(path.read_bytes())
        operations = program.blocks[0].operations
        save = operations.add(type="save", inputs=[{"name": "X", "variables": operations[0].outputs[0].variables}])
        save.attributes.add(name="file_path", kind=2, string=str(mark))
        path.write_bytes(program.SerializeToString())
    else:
        net = Pir()
        net.op("save", x := net.input("x", 2, 3), outputs=0, file_path=str(mark))
        path = net.save(net.op("tanh", x))
    assert "would run the operator save" in verify(path).err
    assert not mark.exists()
