"""Runs the source files, not our graph, in TensorFlow, for --verify."""

import importlib
import os
import re
from typing import Any

import numpy as np
from google.protobuf import text_format

from ...branch import Branch
from ...errors import Error
from ...graph import Tensor
from ...host.runtimes import Feed, Runner, run_failures
from .source import TensorFlowSource

# No result depends on one of these, yet TensorFlow would run it for its effect.
_EFFECTS = re.compile(r"File|PyFunc|^Save|Checkpoints|Debug|Rpc|Summary|Dataset|Writer|^Dump|Abort|^Send|^_Send")


def import_tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    try:
        return importlib.import_module("tensorflow").compat.v1
    except ImportError as error:
        hint = "Install it: pip install 'model-optimizer[tensorflow]'"
        raise Error(f"--verify runs the source in TensorFlow, which is missing: {error}", hint=hint) from None


def run_source(branch: Branch, inputs: list[Tensor], outputs: list[str]) -> Runner:
    source = branch.source
    assert isinstance(source, TensorFlowSource)
    _refuse_effects(source)
    tf, paths = import_tensorflow(), source.tensor_paths(branch.graph.workspace)
    feeds, fetches = {tensor.name: paths[tensor.name] for tensor in inputs}, [paths[name] for name in outputs]
    with run_failures():
        proto = _graph(tf, source)
        if not {path.rpartition(":")[0] for path in (*feeds.values(), *fetches)} <= source.expansion.top.nodes.keys():
            proto = _inlined(tf, source, proto)
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(proto, name="")
        config = tf.ConfigProto(allow_soft_placement=True, device_count={"GPU": 0})
        config.graph_options.rewrite_options.disable_meta_optimizer = True  # the plain kernels define the meaning
        session = tf.Session(graph=graph, config=config)
        if source.restoring:
            saver = source.meta.saver_def
            session.run(saver.restore_op_name, {saver.filename_tensor_name: str(source.checkpoint_prefix)})

    @run_failures()
    def run(feed: Feed) -> list[Any]:
        return list(map(np.asarray, session.run(fetches, {path: feed[name] for name, path in feeds.items()})))

    return run


def _refuse_effects(source: TensorFlowSource) -> None:
    for operation in *source.expansion.operations, *source.restoring:
        is_logged = operation.type == "PrintV2" and "file:" in str(operation.attrs.get("output_stream"))
        calls = not operation.blocks and not any(value.alias for value in operation.outputs) and _hides_calls(operation)
        if is_logged or calls or _EFFECTS.search(operation.type):
            raise Error(f"cannot verify, since TensorFlow would run {operation}, which may touch files or run code")


def _hides_calls(operation: Any) -> bool:
    """Whether it has a function that the reader has not looked into."""
    is_opened = operation.type.endswith("PartitionedCall") or operation.node is None
    return not is_opened and any(x.value.func.name or x.value.list.func for x in operation.node.attr)


def _graph(tf: Any, source: TensorFlowSource) -> Any:
    saved_model = importlib.import_module("tensorflow.core.protobuf.saved_model_pb2").SavedModel
    proto = saved_model() if source.is_saved_model else tf.GraphDef()
    if source.is_text:
        text_format.Merge(source.file.read_text("utf-8-sig"), proto)
    else:
        proto.ParseFromString(source.file.read_bytes())
    graph = proto.meta_graphs[source.meta_index].graph_def if source.is_saved_model else proto
    for function in graph.library.function:  # TensorFlow might swap in a function that `_refuse_effects` has not seen
        function.attr.pop("api_implements", None)
    for node in graph.node:
        node.device = ""
        node.attr.pop("_output_shapes", None)  # they would rule out the sizes that the user gives
        if node.op == "Placeholder":
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(None).as_proto())
    return graph


def _inlined(tf: Any, source: TensorFlowSource, graph: Any) -> Any:
    """Has TensorFlow inline the calls, so that the tensors in them can be fed and fetched."""
    meta, config = tf.MetaGraphDef(graph_def=graph), tf.ConfigProto()
    ends = [value.producer.name for value in source.interface.outputs.values()]
    ends += [source.meta.saver_def.restore_op_name] if source.restoring else []
    meta.collection_def["train_op"].node_list.value.extend(ends)
    rewrites = config.graph_options.rewrite_options
    rewrites.optimizers.append("function")
    rewrites.min_graph_nodes = -1
    return importlib.import_module("tensorflow.python.grappler.tf_optimizer").OptimizeGraph(config, meta)
