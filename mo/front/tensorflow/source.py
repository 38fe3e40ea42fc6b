"""A TensorFlow source model: the operations that its outputs need, and the locations of their weights."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...branch.source import Files, Source, SourceNode
from ...errors import Error
from ...graph import Graph, Workspace
from ...request.options import Options
from ..recognition import reading
from . import files, interface
from .functions import Expansion, Library
from .graphs import GraphBuilder, reads_constant
from .program import Operation, live_values
from .recognition import SAVED_MODELS, first_bytes, is_text
from .variables import VARIABLES, constant_data, restore, written_variables

# The oldest that has every operator which a translation builds.
DEFAULT_OPSET = 21


def read_model(path: Path, options: Options) -> "TensorFlowSource":
    file = next(path / name for name in SAVED_MODELS if (path / name).is_file()) if path.is_dir() else path
    with reading(file):
        return TensorFlowSource(file.absolute(), options)


class TensorFlowSource(Source):
    format = "tensorflow"

    def __init__(self, file: Path, options: Options) -> None:
        start = first_bytes(file)
        self.is_saved_model = file.name in SAVED_MODELS and not start.startswith((b"\n", b"node"))
        super().__init__(file.parent.resolve() if self.is_saved_model else file, Files(), DEFAULT_OPSET)
        self.files.add(file)
        self.file, self.is_text = file, options.input_model_is_text or is_text(start)
        self.temporary_folder: object = None  # of a model that was in memory
        self.meta: Any = None
        self.meta_index = 0
        self.restoring: list[Operation] = []
        if self.is_saved_model:
            saved = files.parse(file, "SavedModel", self.is_text)
            self.meta = files.meta_graph(saved, options.saved_model_tags)
            self.meta_index = list(saved.meta_graphs).index(self.meta)
            self.proto, signature = self.meta.graph_def, files.signature(self.meta, options.signature)
        elif options.signature or options.saved_model_tags:
            raise Error("it is a bare graph, which has no signatures or tags")
        else:
            self.proto, signature = files.parse(file, "Graph", self.is_text), None
        self.library = Library(self.proto, self.meta.meta_info_def.stripped_op_list.op if self.meta else ())
        self.expansion = Expansion(self.proto, self.library)
        if signature is None:
            self.interface = interface.of_graph(self.expansion, self.proto, self._named_outputs(options))
        else:
            self.interface = interface.of_signature(self.expansion, signature)
        if not self.interface.outputs:
            raise Error("it has no outputs", hint="Name them with --output.")
        self.live = live_values(self.interface.outputs.values(), (x.value for x in self.interface.inputs.values()))
        self._give_data()
        self._builder: GraphBuilder | None = None

    def _named_outputs(self, options: Options) -> list[str]:
        """Finds the nodes of --output, so that the training nodes of a graph that is not pruned do not count."""
        nodes = self.expansion.top.nodes
        names = [next((part for part in place.split(":") if part in nodes), "") for place in options.outputs]
        if self.is_saved_model and not (names and all(names)):
            hint = "Save it with one, as in tf.saved_model.save(module, path, signatures=function), or give --output."
            raise Error("it has no signature", hint=hint)
        return names if self.is_saved_model else []

    @property
    def checkpoint_prefix(self) -> Path:
        return self.file.parent / "variables" / "variables"

    def _give_data(self) -> None:
        fed = {x.value for x in self.interface.inputs.values()}
        firsts = [x for x in self.live if x.port == 0 and x.data is None and x.alias is None and x not in fed]
        for value in firsts:
            if value.producer.type in ("Const", "HostConst"):
                value.data = constant_data(value.producer, self.file)
        variables = [value for value in firsts if value.producer.type in VARIABLES]
        if not variables or self.meta is None or not self.meta.saver_def.restore_op_name:
            return
        written = written_variables([*self.expansion.operations, *self._needed_by(files.initializers(self.meta))])
        for variable in variables:
            variable.producer.attrs["is_written"] = variable.producer.name in written
        self.restoring = self._needed_by([self.meta.saver_def.restore_op_name])
        constants = (variable for variable in variables if variable.producer.name not in written)
        restore(constants, self.restoring, self.checkpoint_prefix, self.file, self.files)

    def _needed_by(self, names: Iterable[str]) -> list[Operation]:
        expansion = Expansion(self.proto, self.library)
        expansion.values(names)
        return expansion.operations

    def build_graph(self, workspace: Workspace) -> Graph:
        with reading(self.file):
            builder = GraphBuilder(self.interface, self.expansion.region, self.live, workspace, self.path.stem)
        self._builder = self._builder or builder
        return builder.graph

    def tensor_paths(self, workspace: Workspace) -> dict[str, str]:
        """Returns TensorFlow's name for each tensor of the main graph, as it would be with all calls inlined."""
        if self._builder is None:
            self.build_graph(workspace)
        assert self._builder is not None
        values = {tensor.name: value for value, tensor in self._builder.main.tensors.items()} | self.interface.outputs
        return {name: f"{x.producer.scope}{x.producer.name}:{x.port}" for name, x in values.items()}

    def operators(self) -> Iterable[str]:
        fed = {x.value for x in self.interface.inputs.values()}
        made = dict.fromkeys(x.producer for x in self.live if x.alias is None and x.data is None and x not in fed)
        return (operation.type for operation in made if not reads_constant(operation))

    def nodes(self) -> Iterable[SourceNode]:
        return self._builder.source_nodes(self.expansion.operations) if self._builder else []

    def input_sizes(self) -> dict[str, list[str]]:
        return {name: [] for name in self.interface.inputs}
