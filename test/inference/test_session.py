import onnxruntime
import pytest

from avp.errors import InputError
from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.session import Session


@pytest.fixture
def path():
    return fetch(MODELS["full"])


@pytest.fixture
def broken_gpu(monkeypatch):
    """A GPU build with its libraries missing: it offers the providers, then silently takes the CPU."""
    real = onnxruntime.InferenceSession
    offered = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda path, options, _, **__: real(path, options, offered[-1:])
    )


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_device_that_silently_fails_to_load_is_an_error(path, broken_gpu, device):
    with pytest.raises(InputError, match=f"'{device}'.*libraries are missing"):
        Session(path, 256, device)


def test_auto_reports_the_device_that_loaded(path, broken_gpu, caplog):
    assert Session(path, 256).device == "cpu"
    assert "'cuda'" in caplog.text


def test_a_device_that_the_build_lacks_is_an_error(path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match="onnxruntime-gpu"):
        Session(path, 256, "cuda")


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"device": "cdua"}, "'cuda'"), ({"threads": 0}, "threads")]
)
def test_bad_arguments_are_named(path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        Session(path, 256, **arguments)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"half a file")
    with pytest.raises(InputError, match=r"cut\.onnx"):
        Session(tmp_path / "cut.onnx", 256, "cpu")


@pytest.mark.parametrize(("device", "sizes"), [("cpu", [1] * 40), ("cuda", [32] * 32 + [8] * 8)])
def test_batches_suit_the_device_and_keep_their_order(path, device, sizes):
    session = Session(path, 256, "cpu", threads=3)
    session.device = device
    results = session.map(lambda batch: [(item, len(batch)) for item in batch], range(40))
    assert results == list(enumerate(sizes))
