import onnxruntime
import pytest

from avp.errors import InputError
from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.session import Session


@pytest.fixture
def network():
    return Network.from_file(fetch(MODELS["full"]), 256)


@pytest.fixture
def broken_gpu(monkeypatch, network, tmp_path):
    """A GPU build with its libraries missing: it offers the providers, then silently takes the CPU."""
    monkeypatch.setenv("AVP_MODELS", str(tmp_path))  # for TensorRT's cache
    real = onnxruntime.InferenceSession
    offered = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda path, options, _, **__: real(path, options, offered[-1:])
    )


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_device_that_silently_fails_to_load_is_an_error(network, broken_gpu, device):
    with pytest.raises(InputError, match=f"'{device}'.*libraries are missing"):
        Session(network, device)


def test_auto_reports_the_device_that_loaded(network, broken_gpu, caplog):
    assert Session(network).device == "cpu"
    assert "'cuda'" in caplog.text


def test_a_device_that_the_build_lacks_is_an_error(network, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match="onnxruntime-gpu"):
        Session(network, "cuda")


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"device": "cdua"}, "'cuda'"), ({"threads": 0}, "threads")]
)
def test_bad_arguments_are_named(network, arguments, cause):
    with pytest.raises(InputError, match=cause):
        Session(network, **arguments)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"half a file")
    with pytest.raises(InputError, match=r"cut\.onnx"):
        Session(Network.from_file(tmp_path / "cut.onnx", 256), "cpu")
