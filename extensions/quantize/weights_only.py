"""--weight_format and --quantize dynamic, which round weights alone. With samples, they use GPTQ."""

from mo.branch import Branch

from ..compress.integers import WeightEncoding, compress
from ..middle.sharing import share_constants
from .sources import refuse_quantized


def compress_weights(branch: Branch, encoding: type[WeightEncoding]) -> None:
    if branch.options.quantize:
        refuse_quantized(branch)
    share_constants.run(branch)
    moments = {}
    if branch.options.calibration_data is not None:
        from .layers import find_layers
        from .measuring import Measurements

        layers = {node: x for node, x in find_layers(branch.graph).items() if x.shape[0] == 1 and x.has_columns}
        measured = Measurements(branch, layers)
        measured.gather_moments(layers.values())
        moments = {node: found for node, layer in layers.items() if (found := measured.moments(layer))}
        said = f"Layers rounded with the data in view: {len(moments)}, on {len(measured.calibration.samples)} samples."
        branch.notes.summary.append(said)
    compress(branch, encoding, moments)
