import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from mo.cli.arguments import parse_arguments
from mo.request.flags import FLAGS
from mo.request.options import Options
from mo.request.reading import make_options
from support import mo, model, save


def options(*words):
    return make_options(parse_arguments(words))


def settings(options):
    return vars(options) | {"given": None}


def test_every_flag_fills_a_field():
    assert {flag.field or name for name, flag in FLAGS.items()} <= {field.name for field in fields(Options)}


@pytest.mark.parametrize(
    "words",
    [
        ["net.onnx"],
        ["-m", "net.onnx"],
        ["--input_model=net.onnx"],
        ["--input_m", "net.onnx"],
        ["--compress_to_fp16", "net.onnx"],
        ["--compress", "TRUE", "--", "net.onnx"],
    ],
)
def test_ways_to_name_the_model(words):
    expected = Options(Path("net.onnx"), compress_to_fp16=words[0].startswith("--compress") or None)
    assert settings(options(*words)) == settings(expected)


def test_a_classic_prefix_beats_a_newer_flag():
    assert options("--output_", "out").output_dir == Path("out")
    assert options("--output_f", "onnx").output_formats == ("onnx",)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--input_shpe", "[1]"], "Did you mean '--input_shape'"),
        (["--input_", "x"], "ambiguous"),
        (["--compress_to_fp16", "0"], "True or False"),
        (["-m", "a.onnx", "--input_shape", "[1,", "3]"], "'3]' belongs to no flag"),
    ],
)
def test_a_wrong_call_exits_with_2(words, message):
    run = mo(*words)
    assert run.status == 2
    assert message in run.err


def test_help_and_version_import_no_large_library():
    for flag in "--help", "--version":
        run = subprocess.run([sys.executable, "-X", "importtime", "-m", "mo", flag], capture_output=True, text=True)
        imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
        assert run.returncode == 0
        assert "mo.cli" in imported
        assert not imported & {"numpy", "onnx", "networkx"}


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [
        ("--layout", "x(nhwc->nchw)", "y(nc)"),
        ("--input", "x[1,2]", "k->2.5"),
        ("--dim", "n=1", "s=2..4"),
        ("--mean_values", "x[1,2,3]", "y[4]"),
        ("--output_format", "onnx", "ir"),
        ("--skip", "clean", "simplify"),
    ],
)
def test_a_repeated_list_adds_up(flag, first, second):
    repeated, joined = options(flag, first, flag, second), options(flag, f"{first},{second}")
    assert settings(repeated) == settings(joined) != settings(options(flag, second))


def test_any_other_repeat_is_warned_of(capsys):
    assert options("-b", "2", "--batch", "2", "--compress_to_fp16", "--compress_to_fp16", "True").batch == 2
    assert capsys.readouterr().err == ""
    assert options("-b", "2", "--batch", "3").batch == 3
    assert "--batch is given twice, and '3' takes the place of '2'" in capsys.readouterr().err
    assert options("--output_format", "onnx", "--output_format", "none").output_formats == ()
    assert "--output_format is given twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (["onnx", "--compress_to_fp16", "True"], "--compress_to_fp16 is for --output_format ir"),
        (["ir,onnx", "--data_type", "FP16"], "has no effect on the onnx output"),
        (["none", "--static_shape"], "--static_shape has no effect, since no model is written"),
        (["none"], "--output_dir has no effect, since no model is written"),
        (["none", "-n", "net"], "--model_name has no effect"),
        (["none", "--precision", "fp16"], "--precision has no effect"),
        (["none", "--keep_precision", "w"], "--keep_precision has no effect"),
        (["none", "--weight_format", "int4", "--group_size", "32"], "--group_size has no effect"),
        (["none", "--device", "x86-vnni"], "--device has no effect"),
        (["none", "--skip", "simplify"], "--skip simplify has no effect"),
        (["ir", "--skip", "pick_fast_kernels"], "--skip pick_fast_kernels has no effect"),
        (["onnx", "--precision", "fp32"], "--precision fp32 is for --output_format ir or tflite"),
        (["tflite", "--device", "x86-vnni"], "--device x86-vnni is for --output_format ir or onnx"),
        (["ir,onnx", "--device", "x86-vnni", "--skip", "pick_fast_kernels,merge_transposes"], ""),
        (["ir,tflite", "--precision", "fp32"], ""),
        (["ir", "--precision", "fp16"], ""),
        (["onnx", "--compress_to_fp16", "False"], ""),
        (["ir", "--compress_to_fp16", "--static_shape"], ""),
    ],
)
def test_a_flag_that_a_writer_does_not_honour_is_named(flags, warning):
    source = save(model("(float[2] x) => (float[] y) { y = Relu(x) }"))
    run = mo(source, "-o", source.parent / "out", "--output_format", *flags)
    assert run.status == 0
    assert warning in run.err if warning else run.err == ""
