"""Branches, loops and lists. Each is saved in both generations of control flow."""

import tensorflow as tf
from operators import Cases, weight

CASES = Cases()


@CASES.add(x="float32 N,4", k="int32 ", flag="bool ")
def branches(x, k, flag):
    first = tf.cond(flag, lambda: tf.sin(x), lambda: tf.cond(k > 1, lambda: x * 2, lambda: x - 1))
    # The same condition again, on the first one's result.
    second = tf.cond(flag, lambda: (first + 1, tf.constant(3)), lambda: (tf.concat([first, x], 0), k))
    return [*second, *(tf.switch_case(k - at, [lambda: x + 1, lambda: -x, lambda: x * x]) for at in (0, 1, 9))]


@CASES.add(x="float32 N,H,4", k="int32 ")
def loops(x, k):
    def nested(i, total):
        inner = tf.while_loop(lambda j, y: j <= i, lambda j, y: (j + 1, tf.tanh(y + x[:, j])), (1, total))[1]
        return i + 1, tf.cond(i % 2 > 0, lambda: inner * 2, lambda: inner + 1)

    def growing(y):
        return [tf.concat([y, y[:, -1:] * 0.5], 1)]

    open_shape = [tf.TensorShape([None, None, 4])]
    return [
        *tf.while_loop(lambda i, _: i < k, nested, (0, x[:, 0])),
        *tf.while_loop(lambda y: tf.shape(y)[1] < 9, growing, [x], open_shape),
        *tf.while_loop(lambda y: tf.reduce_max(y) < 50, lambda y: [y * 2], [tf.abs(x)], maximum_iterations=k + 3),
        *tf.while_loop(lambda i, y: i < k - 5, lambda i, y: (i + 1, y + 1), (0, x)),
    ]


@CASES.add(x="float32 H,N,4", k="int32 ")
def lists(x, k):
    steps = tf.shape(x)[0]

    def array(size, **more):
        return tf.TensorArray(tf.float32, size, clear_after_read=False, **more)

    def backwards(i, items):
        return i - 1, items.write(i, x[i] * 2)

    def recursive(i, items):
        return i + 1, items.write(i, items.read(i - 1) + x[i])

    def until_large(i, y, items):
        return i + 1, y * 2, items.write(i, y)

    grown = tf.while_loop(
        lambda i, y, _: tf.reduce_max(y) < 20, until_large, (0, tf.abs(x[0]), array(0, dynamic_size=True))
    )[2]
    scattered = array(3).scatter([2, 0, 1], x[:3])
    return [
        *(tf.map_fn(tf.nn.softmax, x), tf.scan(lambda a, b: a * 0.5 + b, x), tf.foldr(lambda a, b: a - b, x)),
        tf.while_loop(lambda i, _: i >= 0, backwards, (steps - 1, array(steps)))[1].stack(),
        tf.while_loop(lambda i, _: i < steps, recursive, (1, array(steps).write(0, x[0])))[1].stack(),
        tf.while_loop(lambda i, y, _: i < k, until_large, (0, x[0, 0], array(4, element_shape=[4])))[2].stack(),
        *(grown.stack(), grown.size(), scattered.gather([1, 2]), scattered.read(k), array(steps).unstack(x).concat()),
    ]


@CASES.add(x="float32 H,N,4", h="float32 N,3")
def cell_of_one_matrix(x, h):
    """The LSTM of TensorFlow 1, which multiplies the input and the state together."""

    def step(states, row):
        i, j, f, o = tf.split(tf.matmul(tf.concat([row, states[0]], 1), weight(7, 12)) + weight(12), 4, 1)
        c = states[1] * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
        return tf.tanh(c) * tf.sigmoid(o), c

    return [tf.scan(step, x, (h, h * 2))[0]]


@CASES.add(x="float32 H,4", k="int32 ")
def no_iterations(x, k):
    """In one of the runs, each loop gets an empty sequence."""
    rows = x[: 3 * (k - 1)]

    def step(i, h):
        return i + 1, tf.tanh(tf.gather(rows[:, None], i) @ weight(4, 4) + h @ weight(4, 4, seed=1))

    last = tf.while_loop(lambda i, _: i < tf.shape(rows)[0], step, (0, tf.ones([1, 4])))[1]
    return [tf.map_fn(tf.sin, rows), last]


@CASES.add(x="float32 N,1", k="int32 ", flag="bool ")
def empty_tensors(x, k, flag):
    """Tensors of the shape [n, 0] are not lists that wait for their first item."""
    shapes = tf.TensorShape([]), tf.TensorShape([None, None])
    grown = tf.while_loop(lambda i, _: i < k, lambda i, y: (i + 1, tf.concat([y, x], 1)), (0, x[:, :0]), shapes)[1]
    return [grown, tf.cond(flag, lambda: x[:, :0], lambda: x)]
