import tracemalloc

import numpy as np
import pytest
from PIL import Image

from mo import Error
from mo.api.request import begin
from mo.samples import Samples
from support import model, weight

PAIR = "(float[N,2] x, int32 k) => (float[] y, int32 z) { y = Relu(x) z = Neg(k) }"


def samples(data, text=PAIR, **flags):
    proto = model(text)
    return Samples(data, begin(proto, flags).analyzed, "data")


def pictures(folder, shape, dtype="float", **flags):
    text = f"({dtype}[{shape}] x) => ({dtype}[] y) {{ y = Identity(x) }}"
    return [feed["x"] for feed in samples(folder, text, **({"scale": 1} if dtype == "float" else {}) | flags)]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_a_stack_is_split_and_a_plain_array_is_shared(tmp_path, write, order):
    x = np.asarray(np.arange(24.0).reshape(4, 3, 2), order=order)
    write(tmp_path / "a.npz", x=x, k=7, labels=np.array([{}], object))
    found = list(samples(tmp_path / "a.npz"))
    np.testing.assert_array_equal([feed["x"] for feed in found], x)
    assert {(feed["x"].dtype.name, feed["k"].dtype.name, int(feed["k"])) for feed in found} == {("float32", "int32", 7)}


def test_samples_may_be_joined_along_a_batch_of_one():
    found = samples({"x": np.eye(3)}, "(float[1,3] x) => (float[] y) { y = Relu(x) }")
    assert [feed["x"].tolist() for feed in found] == np.eye(3)[:, None].tolist()


def test_a_folder_has_samples_of_several_sizes(tmp_path):
    np.savez(tmp_path / "b.npz", x=np.ones((2, 5, 2)), k=[1, 2])
    np.savez(tmp_path / "a.npz", x=np.ones((3, 2)), k=0)
    (tmp_path / "notes.txt").touch()
    found = samples(tmp_path)
    assert [(len(feed["x"]), feed["k"].shape, feed["k"]) for feed in found] == [(3, (), 0), (5, (), 1), (5, (), 2)]
    assert found.passed_over == 1


def test_a_generator_that_reuses_its_buffer_can_be_read_again():
    def generate(x=np.zeros((1, 2), np.float32)):  # noqa: B008
        for k in range(3):
            x[:] = k
            yield {"x": x, "k": k}

    found = samples(generate())
    assert next(iter(found))["k"] == 0
    assert [[feed["x"][0, 0] for feed in list(found)] for _ in range(2)] == [[0, 1, 2]] * 2


def test_memory_does_not_grow_with_a_stack(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros((100, 10_000, 2), np.float32), k=0)
    found = samples(tmp_path / "a.npz")
    tracemalloc.start()
    count, peak = sum(1 for _ in found), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 100
    assert peak < 800_000


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [[1, 2]], "k": 2**40}, "holds 1099511627776, which does not fit the input's type, int32"),
        ({"x": [[1e300, 2]], "k": 0}, "holds 1e\\+300"),
        ({"x": [[1, 2]], "k": 0.5}, "is float64, which does not fit"),
        ({"x": [["a", "b"]], "k": 0}, "is <U1, which does not fit"),
        ({"x": [[1, 2, 3]], "k": 0}, r"\[1, 3\] in item 1 does not fit the input 'x', which is float32\[N, 2\]"),
        ({"x": [[1, 2], [3]], "k": 0}, "is not an array"),
        ({"x": [[1, 2]]}, "no array named 'k'"),
        ({"x": np.ones((2, 1, 2)), "k": [1, 2, 3]}, "2 for 'x', 3 for 'k'"),
        ({"x": np.ones((0, 1, 2)), "k": 0}, "no sample"),
        ([], "no sample"),
        ([np.ones(2)], "item 1 is ndarray, not a dict"),
        (7, "not int"),
        ("nowhere.npz", "cannot read nowhere.npz"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(Error, match=f"^data.*{message}"):
        list(samples(data))


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(Error, match=r"has no \.npz file and no picture"):
        samples(tmp_path)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_damage_anywhere_in_an_archive_is_an_error_or_harmless(tmp_path, write):
    path, x = tmp_path / "a.npz", weight(3, 4, 2)
    write(path, x=x, k=1)
    content, refused = path.read_bytes(), 0
    analyzed = begin(model(PAIR), {}).analyzed
    for at in range(len(content)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        try:
            np.testing.assert_array_equal([feed["x"] for feed in Samples(path, analyzed, "data")], x)
        except Error:
            refused += 1
    assert refused > len(content) / 2


def test_grey_transparent_and_16_bit_pictures_are_rgb_from_0_to_255(tmp_path):
    Image.new("RGB", (9, 7), (10, 20, 30)).save(tmp_path / "a.png")
    Image.new("L", (3, 3), 77).save(tmp_path / "b.bmp")
    Image.new("RGBA", (3, 3), (0, 0, 255, 51)).save(tmp_path / "c.png")
    Image.fromarray(np.full((3, 3), 257 * 100, np.uint16)).save(tmp_path / "d.PNG")
    (tmp_path / "e.jpg").write_text("Not found")
    (tmp_path / "labels.csv").touch()
    colours = [[10, 20, 30], [77] * 3, [204, 204, 255], [100] * 3]
    assert [x[0, :, 1, 1].tolist() for x in pictures(tmp_path, "N,3,4,5")] == colours
    assert [x[0, 1, 1].tolist() for x in pictures(tmp_path, "1,4,5,3", "uint8")] == colours
    assert [x.shape for x in pictures(tmp_path, "3,1,4,5")] == [(3, 1, 4, 5)] * 2
    assert pictures(tmp_path, "1,3,4,5", layout="nchw->nhwc")[0][0, 3, 4].tolist() == colours[0]
    assert samples(tmp_path).passed_over == 2


def test_a_picture_is_turned_as_its_exif_says(tmp_path):
    exif, stored = Image.Exif(), np.arange(6, dtype=np.uint8).reshape(2, 3)
    exif[0x0112] = 6
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(pictures(tmp_path, "1,1,H,W")[0][0, 0], np.rot90(stored, -1))


def test_open_sizes_follow_the_picture_and_the_constraints(tmp_path):
    Image.new("RGB", (2048, 68)).save(tmp_path / "a.png")
    text = """(float[N,3,H,W] x) => (float[] y) {
        small = MaxPool<kernel_shape=[8,8], strides=[8,8]>(x) zoom = Constant<value_floats=[1.0,1.0,8.0,8.0]>()
        large = Resize(small, , zoom) y = Concat<axis=1>(x, large)
    }"""
    assert [feed["x"].shape for feed in samples(tmp_path, text, scale=255)] == [(1, 3, 32, 1024)]
    assert pictures(tmp_path, "N,3,17,W")[0].shape == (1, 3, 17, 512)


def test_pictures_that_cannot_be_used_say_why(tmp_path):
    Image.fromarray((weight(40, 40) * 99).astype(np.int32).astype(np.uint8)).save(path := tmp_path / "a.png")
    with pytest.raises(Error, match=r"(?s)no mean or scale.*--scale 1"):
        pictures(tmp_path, "1,3,4,4", scale=None)
    with pytest.raises(Error, match="cannot tell how a picture fits"):
        pictures(tmp_path, "1,7,8,9")
    with pytest.raises(Error, match="pictures fill one input"):
        list(samples(tmp_path))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(Error, match=r"cannot read the picture .*a\.png"):
        pictures(tmp_path, "1,3,4,4")


def test_renamed_inputs_go_by_their_new_names():
    text = "(float[1] a, float[1] b, float[1] c) => (float[] y) { y = Sum(a, b, c) }"
    for name in "cd":
        (feed,) = samples({"a": [1], "b": [2], name: [3]}, text, rename="a=b,b=a,c=d")
        assert [feed[name][0] for name in "abc"] == [2, 1, 3]


def test_linked_folders_are_read_once(tmp_path):
    for name in "given", "elsewhere":
        (tmp_path / name).mkdir()
        np.savez(tmp_path / name / "a.npz", x=np.ones((1, 2)), k=len(name))
    (tmp_path / "given/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "given/loop").symlink_to(tmp_path / "given")
    assert [feed["k"] for feed in samples(tmp_path / "given")] == [5, 9]


@pytest.mark.parametrize("value", [np.int32(-1000), np.int32(70000), np.float32(4095), np.float32("nan")])
def test_a_picture_is_not_clipped_to_the_range_of_pixels(tmp_path, value):
    Image.fromarray(np.full((3, 3), value)).save(tmp_path / "scan.tif")
    with pytest.raises(Error, match="no range of pixels"):
        pictures(tmp_path, "1,1,3,3")
