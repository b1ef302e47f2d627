from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier, Event

import numpy as np
import onnxruntime
import pytest

from avp.errors import InputError
from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.ort_runners import BoundRunner, _tensorrt_options, open_session
from avp.inference.session import Session
from avp.inference.user_files import UserFile
from avp.perception.rtmo import Rtmo
from avp.perception.rtmpose import RtmPose
from support.marker_networks import MARKERS, draw, write_rtmo, write_rtmpose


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


def images(count, height=256, width=256):
    return np.random.default_rng(count).integers(0, 256, (count, height, width, 3), np.uint8)


class Echo:
    """A back end that gives each image's first value, and the size of the batch that it was in."""

    batch_sizes = (1, 8, 32)

    def run(self, images, batch_size):
        return [np.resize(images[:, 0, 0, 0], batch_size), np.full(batch_size, batch_size)]


@pytest.mark.parametrize(("count", "sizes"), [(1, [1]), (3, [8] * 3), (41, [32] * 41), (33, [32] * 32 + [1])])
def test_batches_take_the_smallest_size_that_fits_and_keep_their_order(network, monkeypatch, count, sizes):
    monkeypatch.setattr("avp.inference.session.CpuRunner", lambda network: Echo())
    session, batch = Session(network, "cpu", threads=3), images(count, 1, 1)
    expected = list(zip(batch[:, 0, 0, 0], sizes, strict=True))
    assert list(zip(*session.run(batch), strict=True)) == expected
    assert session.map(lambda part: list(zip(*session.run(part), strict=True)), batch) == expected


@pytest.mark.realtime
def test_a_caller_does_not_wait_for_helpers_that_another_keeps_busy(network):
    session, started, release = Session(network, "cpu", threads=2), Barrier(3), Event()

    def stuck(batch):
        started.wait(30)
        return [release.wait(30)]

    with ThreadPoolExecutor(1) as other:
        slow = other.submit(session.map, stuck, [0, 1])
        started.wait(30)
        assert session.map(list, range(5)) == [0, 1, 2, 3, 4]
        release.set()
        assert slow.result() == [True, True]


def test_large_inputs_and_fixed_axes_limit_the_batches(network):
    assert network.batch_sizes() == (1, 8, 32, 128)
    assert replace(network, height=640, width=640).batch_sizes() == (1, 8)
    assert replace(network, batch=2).batch_sizes() == (2,)


def bound_on_cpu(network):
    return BoundRunner(network, open_session(network.contents, [("CPUExecutionProvider", {})]), "cpu")


def test_bound_inputs_give_each_thread_its_own_results(tmp_path):
    network = RtmPose.recognise(UserFile(write_rtmpose(tmp_path / "a.onnx", height=32, width=24)))
    runner, plain = bound_on_cpu(network), Session(network, "cpu")
    batches = [images(count, 32, 24) // 8 + MARKERS[count].astype(np.uint8) - 15 for count in range(1, 9)]
    with ThreadPoolExecutor(3) as pool:
        for batch, (rows, _) in zip(
            batches, pool.map(lambda batch: runner.run(batch, 8), batches), strict=True
        ):
            assert rows[: len(batch), len(batch)].max() > 0.9
            assert rows[: len(batch)] == pytest.approx(plain.run(batch)[0], abs=1e-4)


def test_bound_outputs_may_change_their_size(tmp_path):
    runner = bound_on_cpu(Rtmo.recognise(UserFile(write_rtmo(tmp_path / "a.onnx", height=200, width=200))))
    person = draw(np.linspace((100, 20), (180, 180), 17), 200, 200)[None]
    assert [runner.run(image, 1)[0].shape[1] for image in (person, 0 * person, person)] == [2, 1, 2]


def test_tensorrt_gets_a_profile_and_a_cache_for_these_very_weights(network, tmp_path, monkeypatch):
    monkeypatch.setenv("AVP_MODELS", str(tmp_path))
    options = _tensorrt_options(replace(network, width=192))
    shapes = [options[f"trt_profile_{name}_shapes"] for name in ("min", "opt", "max")]
    assert shapes == [f"images:{size}x256x192x3" for size in (1, 8, 32)]
    other = _tensorrt_options(replace(network, contents=b"retrained", batch=1))
    assert other["trt_engine_cache_path"] != options["trt_engine_cache_path"]
    assert "trt_profile_min_shapes" not in other
