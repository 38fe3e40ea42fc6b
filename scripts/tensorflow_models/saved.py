"""SavedModels. A case writes one to a folder, and returns its inputs' types and shapes."""

import keras
import tensorflow as tf
from keras import layers
from operators import weight

CASES = {}
v1 = tf.compat.v1


def case(function):
    return CASES.setdefault(function.__name__, function)


def export(path, inputs, outputs):
    model = keras.Model(inputs, {f"y{at}": y for at, y in enumerate(outputs)})
    for at, variable in enumerate(model.trainable_weights):
        variable.assign(weight(*variable.shape, seed=at))
    model.export(str(path), verbose=False)


@case
def keras_image(path):
    image = keras.Input((None, None, 3), name="image")
    x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(4, 3, 2, "same", name="first")(image)))
    x = layers.DepthwiseConv2D(3, padding="same", dilation_rate=2, activation="gelu")(x)
    x = layers.Conv2DTranspose(4, 3, 2, "same")(x)
    export(path, image, [x, layers.Dense(3, "softmax")(layers.GlobalAveragePooling2D()(x))])
    return {"image": "float32 N,H,W,3"}


@case
def keras_recurrent(path):
    ids = keras.Input((None,), dtype="int32", name="ids")
    masked, plain = layers.Embedding(5, 4, mask_zero=True)(ids), layers.Embedding(5, 4)(ids)
    outputs = [
        *layers.LSTM(3, return_sequences=True, return_state=True)(masked),
        layers.Bidirectional(layers.GRU(3, return_sequences=True))(masked),
        layers.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid")(plain),
        layers.SimpleRNN(3, "relu", go_backwards=True)(masked),
    ]
    export(path, ids, outputs)
    return {"ids": "int32 N,H"}


@case
def keras_attention(path):
    x, ids = keras.Input((None, 8), name="x"), keras.Input((None,), dtype="int32", name="ids")
    y = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    y = layers.MultiHeadAttention(2, 4)(y, y, attention_mask=(ids >= keras.ops.max(ids, 1, True) - 2)[:, None])
    export(path, [x, ids], [y, layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)])
    return {"x": "float32 N,H,8", "ids": "int32 N,H"}


@case
def sharded(path):
    """Two signatures, and variables that are sliced across shards."""
    module, spec = tf.Module(), tf.TensorSpec([None, 70], name="x")
    module.rows, module.wide = tf.Variable(weight(70, 3)), tf.Variable(weight(2, 3, 90))
    signatures = {
        "serving_default": tf.function(lambda x: {"y": x @ module.rows, "z": module.wide * x[0, 0]}),
        "other": tf.function(lambda x: {"x": x + 1}),
    }
    policy = tf.train.experimental.MaxShardSizePolicy(500)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(module, str(path), {k: f.get_concrete_function(spec) for k, f in signatures.items()}, options)
    return {"x": "float32 N,70"}


@case
def session(path):
    """TensorFlow 1: partitioned and reference variables, a branch for training, and two meta graphs."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, training = (
            v1.placeholder(tf.float32, [None, 4], "pixels"),
            v1.placeholder_with_default(False, [], "training"),
        )
        parts = v1.fixed_size_partitioner(2, axis=1)
        matrix = v1.get_variable("matrix", [4, 6], partitioner=parts, initializer=v1.random_normal_initializer(seed=1))
        hidden = tf.nn.relu(tf.matmul(x, matrix) + v1.Variable(weight(6), use_resource=False), "hidden")
        y = tf.cond(training, lambda: tf.math.lgamma(hidden), lambda: hidden * 2)
        session.run(v1.global_variables_initializer())
        builder, signature = v1.saved_model.Builder(str(path)), v1.saved_model.predict_signature_def
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature({"x": x}, {"y": y})})
        builder.add_meta_graph(["serve", "inner"], {"features": signature({"x": x}, {"hidden": hidden})})
        builder.save()
    return {"x": "float32 N,4"}


@case
def counter(path):
    """It writes a variable, and must be refused."""
    module = tf.Module()
    module.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([], name="x")])
    def add(x):
        before = module.total.read_value()
        module.total.assign_add(x)
        return before

    tf.saved_model.save(module, str(path), add)
    return {"x": "float32 "}


@case
def initialized(path):
    """Its main op overwrites a restored variable, and it must be refused."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, gain = v1.placeholder(tf.float32, [], "x"), v1.Variable(1.0)
        session.run(gain.initializer)
        builder, signature = v1.saved_model.Builder(str(path)), v1.saved_model.predict_signature_def
        signatures = {"serving_default": signature({"x": x}, {"y": x * gain})}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=tf.group(gain.assign(2.0)))
        builder.save()
    return {"x": "float32 "}
