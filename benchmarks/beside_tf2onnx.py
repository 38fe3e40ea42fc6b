"""mo, tf2onnx and ovc on Keras's own networks, as SavedModels and as TFLite files. Each writes float32 weights."""

import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import keras
import tensorflow as tf
from meter import cost, head, row
from run import OVC

NETWORKS = "MobileNetV3Large", "ResNet50"
MO, FP32 = shutil.which("mo"), "--compress_to_fp16=False"

head("Model", "mo to ONNX", "tf2onnx", "mo to IR", "ovc")
for name in NETWORKS:
    network = getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3))
    with tempfile.TemporaryDirectory() as folder:
        network.export(saved := f"{folder}/net", verbose=False)
        with redirect_stdout(None):  # it lists every variable
            content = tf.lite.TFLiteConverter.from_keras_model(network).convert()
        (lite := Path(folder, "net.tflite")).write_bytes(content)
        for kind, flag, model in ("SavedModel", "--saved-model", saved), ("TFLite", "--tflite", lite):
            commands = (
                [MO, model, "--output_format", "onnx", "-o", folder],
                [sys.executable, "-m", "tf2onnx.convert", flag, model, "--output", f"{folder}/peer.onnx"],
                [MO, model, FP32, "-o", folder],
                [sys.executable, "-c", OVC, model, FP32, "--output_model", f"{folder}/peer.xml"],
            )
            row(f"{kind}, {name}", *(cost(command, 3) for command in commands))
