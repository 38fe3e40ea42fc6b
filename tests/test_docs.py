import re
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest

import mo
from mo.formats import READERS, WRITERS
from mo.request.flags import FLAGS
from support import convert, example_model, folder, model, onnxruntime, openvino, refusal, report

ROOT = Path(__file__).parent.parent
FILES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
PAGES = {path.name: path.read_text() for path in FILES}


def python_in(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)


def test_the_table_of_operators_is_current():
    assert PAGES["operators.md"] == runpy.run_path(str(ROOT / "scripts" / "list_operators.py"))["page"]()


def test_every_flag_and_public_name_is_described():
    assert [name for name, flag in FLAGS.items() if flag.help and f"--{name}" not in PAGES["command-line.md"]] == []
    manual = PAGES["python.md"] + PAGES["extensions.md"]
    assert [name for name in mo.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []


@pytest.mark.parametrize("page", ["python.md", "classic.md"])
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(example_model(), "unet.onnx")
    names = {}
    exec(python_in(page)[0], names)
    assert names["model"].input().any_name == "image"


def test_the_networkx_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(example_model(), "unet.onnx")
    names = {"mo": mo}
    exec(python_in("python.md")[1], names)
    assert ("batch", "H", "W", 16) in names["splits"].values()
    assert "relu_2" not in names["splits"]  # a skip connection goes round it


def test_the_example_of_a_new_reader_runs(tmp_path, monkeypatch):
    names, path = {}, tmp_path / "net.txt"
    exec(python_in("architecture.md")[-2], names)
    monkeypatch.setitem(READERS, "listing", names["LISTING"])
    monkeypatch.setitem(READERS, "onnx", READERS["onnx"]._replace(recognizes=lambda path: False))  # it takes any file
    path.write_text("a = scale x 0.5\ny = scale a 6")
    result, inputs = mo.convert_model(path), {"x": np.float32([1, 2])}
    assert result.report["tensors"]["y"]["shape"] == ["N"]
    for run in onnxruntime(result.to_onnx()), openvino(result.to_openvino()):
        assert run(inputs)[0].tolist() == [3, 6]
    assert onnxruntime(mo.convert_model(path, output="a").to_onnx())(inputs)[0].tolist() == [0.5, 1]
    path.write_text("y = shift x 1")
    with pytest.raises(mo.Error, match="no translation: shift"):
        mo.convert_model(path)


def test_the_example_of_a_new_writer_runs(tmp_path, monkeypatch):
    names = {}
    exec(python_in("architecture.md")[-1], names)
    monkeypatch.setitem(WRITERS, "dot", names["DOT"])
    proto = model("(float[N] x) => (float[] y) { a = Sin(x) b = Identity(a) y = Relu(b) }")
    drawing = 'digraph { "0 Sin"; "1 Relu"; "0 Sin" -> "1 Relu" }'
    assert (convert(proto, "--output_format", "dot,onnx") / "model.dot").read_text() == drawing
    result = mo.convert_model(proto, output_format="dot")
    result.save(tmp_path / "net.dot")
    assert (tmp_path / "net.dot").read_text() == drawing
    assert result.report["result"]["dot"]["operators"] == {"Relu": 1, "Sin": 1}
    assert "no runtime for this format" in refusal(proto, "--output_format", "dot", "--verify")


def test_the_extensions_run():
    flags = "--extensions", folder(**dict(zip("abcde", python_in("extensions.md"), strict=True)))
    assert report(model("(float[N] x) => (float[] y) { y = example.SwapHalves(x) }"), *flags)["constraints"]
    body = "b (int64 i, bool go, float s) => (bool go, float t) { t = Sin(s) }"
    looping = model(f"(float x, int64 n) => (float y) {{ y = Loop(n, , x) <body = {body}> }}")
    assert "no loops" in refusal(looping, *flags)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for path in FILES:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[path.name]):
            target = path.parent / file if file else path
            assert target.exists(), (path.name, file)
            assert not anchor or anchor in anchors_in(target.name), (path.name, file, anchor)
