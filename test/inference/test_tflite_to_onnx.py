import numpy as np
import pytest

from avp.inference.catalog import MODELS, model_folder
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.session import Session
from avp.inference.tflite_to_onnx import convert

# Five evenly spaced values of each output, as Google's LiteRT computes them from the original files.
LITERT = {
    "ssd": [[-2.6419, 0.2352, 0.3424, 0.4328, 0.0943], [0.8916, -5.932, -5.9971, -6.8386, -2.4442]],
    "full": [
        [134.4975, -3.0812, -67.716, 143.5024, -1.198],
        [0.1901, 0.1901, 0.1901, 0.1901, 0.1901],
        [-23.7141, -9.2656, -7.1589, -7.9298, -7.046],
        [0.0067, -0.2151, -0.0813, 0.1351, 0.0056],
    ],
}


@pytest.mark.parametrize(("name", "side"), [("ssd", 300), ("full", 256)])
def test_outputs_match_litert_anywhere_in_a_batch(name, side, tmp_path):
    model, path = MODELS[name], tmp_path / "model.onnx"
    fetch(model)
    original = (model_folder() / model.file).read_bytes()
    path.write_bytes(convert(original, model.input_range, model.outputs).SerializeToString())
    y, x, channel = np.indices((side, side, 3))
    pattern = ((3 * x + y * y // 40 + 70 * channel) % 256).astype(np.uint8)

    outputs = Session(Network.from_file(path, side), "cpu").run(np.stack([255 - pattern, pattern]))

    for (_, output), expected in zip(outputs, LITERT[name], strict=True):
        values = (output.transpose(1, 2, 0) if output.ndim == 3 else output).ravel()
        assert values[np.linspace(0, values.size - 1, 5).astype(int)] == pytest.approx(expected, abs=0.005)
