"""What LiteRT keeps from call to call, over several calls."""

import numpy as np
import pytest
from tflite_cases import BOOL, CASES, I32, SEQUENCE, TANH, lstm_operands, out, w, x
from tflite_models import Net, assert_close, const, converted, fed, refused, single, source_runner, state

from support import layers, mo


def handle(net, name="history"):
    return net.op("VAR_HANDLE", to=out("resource"), sharedName=name)


def with_variable(first, name="history", through=None):
    net = Net()
    init = net.body()
    init.op("ASSIGN_VARIABLE", handle(init, name), init.op(through, first) if through else first, to=[])
    net.op("CALL_ONCE", to=[], initSubgraphIndex=init.index)
    return net


def streaming(first, through=None):
    net = with_variable(first, through=through)
    window = net.op("CONCATENATION", net.op("READ_VARIABLE", handle(net), to=out(shape=(1, 2, 3))), x(1, 1, 3), axis=1)
    net.op("ASSIGN_VARIABLE", handle(net), net.op("SLICE", window, [0, 1, 0], [1, 2, 3]), to=[])
    return net.gives(net.op("TANH", window))


def in_a_loop():
    net, before, seen = with_variable(w(3)), out(I32), out(I32)
    test, step = net.body(seen), net.body(before)
    test.gives(test.op("LESS", seen, 3, to=out(BOOL)))
    step.op("ASSIGN_VARIABLE", handle(step), step.op("SIN", step.op("READ_VARIABLE", handle(step))), to=[])
    step.gives(step.op("ADD", before, 1, to=out(I32)))
    net.op("WHILE", fed(np.int32(1)), to=out(I32), condSubgraphIndex=test.index, bodySubgraphIndex=step.index)
    return net.gives(net.op("NEG", net.op("READ_VARIABLE", handle(net))))


def in_a_branch():
    net, (a, b) = with_variable(w(3)), (out("resource") for _ in range(2))
    then, otherwise = net.body(a), net.body(b)
    then.op("ASSIGN_VARIABLE", a, y := then.op("COS", then.op("READ_VARIABLE", a)), to=[])
    then.gives(y), otherwise.gives(otherwise.op("READ_VARIABLE", b))
    sides = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": otherwise.index}
    return net.gives(net.op("IF", fed(np.array([True])), handle(net), **sides))


STATEFUL = {
    "from zeros": (streaming(np.zeros((1, 2, 3), np.float32)), {}),
    "from values": (streaming(w(1, 2, 3)), {}),
    "from computed values": (streaming(const(np.ones((1, 2, 3), np.int8), 0.5), "DEQUANTIZE"), {}),
    "in a loop": (in_a_loop(), {}),
    "in a branch": (in_a_branch(), {}),
    **{name: CASES[name] for name in ("UNIDIRECTIONAL_SEQUENCE_LSTM-0", "UNIDIRECTIONAL_SEQUENCE_LSTM-5", "SVDF-0")},
}


@pytest.mark.parametrize("name", STATEFUL)
def test_an_ir_has_states(name):
    net, limits = STATEFUL[name]
    source, (_, run) = source_runner(path := net.save()), converted(path, "ir")
    for _ in range(3):
        assert_close(run(net.feed), source(net.feed), **limits)


@pytest.mark.parametrize("format", ["onnx", "tflite"])
def test_other_formats_have_an_input_and_an_output(format):
    net = streaming(history := np.full((1, 2, 3), 0.5, np.float32))
    source, (_, run) = source_runner(path := net.save()), converted(path, format)
    for _ in range(3):
        y, history = run(net.feed | {"history": history})
        assert_close([y], source(net.feed))
    said = mo(path, "--output_format", format, "-o", path.parent / "again").err
    assert "Feed the new input 'history' with 0.5 at first, and then with 'history.next'" in said


def keras_lstm(steps):
    return single(SEQUENCE, x(2, steps, 3), *lstm_operands(), state(2, 5), state(2, 5), **TANH, cellClip=10)


@pytest.mark.parametrize("net", [CASES["RNN-0"][0], CASES["SVDF-0"][0], keras_lstm(steps=1)])
def test_a_streaming_layer_is_refused_where_it_would_forget(net):
    for flags in ["--output_format", "onnx"], ["--output_format", "tflite"], ["--dynamic_batch"]:
        assert "keep their states from call to call" in refused(net, *flags)


def test_a_keras_lstm_starts_each_sequence_from_zeros():
    path = (net := keras_lstm(steps=4)).save()
    _, run = converted(path, "onnx")
    for _ in range(2):
        assert_close(run(net.feed), source_runner(path)(net.feed))


def test_recurrent_states_are_inputs_on_request():
    net, _ = CASES["RNN-0"]
    source, path = source_runner(net.save()), net.save()
    assert "--input t4 adds" in refused(path, "--output_format", "onnx")
    (_, run), state = converted(path, "onnx", "--input", "t4"), np.zeros((2, 5), np.float32)
    for _ in range(3):
        y, state = run(net.feed | {"t4": state})
        assert_close([y], source(net.feed))


def test_a_frozen_variable_is_a_constant():
    net = streaming(np.zeros((1, 2, 3), np.float32))
    _, run = converted(net.save(), "ir", "--input", "history->[1 1 1 1 1 1]")
    for _ in range(2):
        assert_close([run(net.feed)[0][0, :2]], [np.full((2, 3), np.tanh(np.float32(1)))])


def test_a_variable_tensor_that_is_an_operators_output_is_refused():
    net, total = Net(), state(3)
    y = net.op("ADD", x(3), total)
    net.op("NEG", y, to=total)
    assert "writes a variable tensor for the next call" in refused(net.gives(y))


def test_a_variable_that_is_only_read_is_a_weight():
    net = with_variable(w(3))
    net.gives(net.op("ADD", x(3), net.op("READ_VARIABLE", handle(net))))
    written, run = converted(path := net.save(), "ir")
    assert "ReadValue" not in layers(written)
    assert_close(run(net.feed), source_runner(path)(net.feed))


def test_a_cut_keeps_the_update_and_flags_leave_variables_alone():
    path, flags = streaming(np.ones((1, 2, 3), np.float32)).save(), ("--scale", "2", "--layout", "nwc->ncw", "--verify")
    run = mo(path, "--output_format", "onnx", "-o", path.parent, "--output", "CONCATENATION.3", *flags)
    assert run.status == 0 and "'history.next': largest difference" in run.out, run


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output_format", "onnx"], "starts with values that this format cannot hold"),
        (["--stateful"], "its states already"),
        (["--dynamic_batch"], "cannot batch the variable 'history'"),
    ],
)
def test_refusals(flags, message):
    assert message in refused(streaming(w(1, 2, 3)), *flags)


def test_a_variable_without_a_value():
    net = Net()
    assert "'history' is read" in refused(net.gives(net.op("READ_VARIABLE", handle(net))))
