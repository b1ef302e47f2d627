"""The device `torch` against the CPU: emulated on any machine, and for real where there is a GPU."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import islice

import av
import numpy as np
import onnx
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at
from avp.inference.catalog import HEATMAP_SIDE, HEATMAP_WINDOW, MODELS
from avp.inference.download import fetch
from avp.inference.half import with_half_trunk
from avp.inference.network import Network
from avp.inference.session import Session, available_devices
from avp.inference.user_files import Colours, UserFile
from avp.perception.blazepose import BlazePose
from avp.perception.crops import Crop
from avp.perception.detector import PersonDetector
from avp.perception.estimator import Frame, PoseEstimator
from avp.perception.heatmaps import find_peaks
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from support.marker_networks import write_rtmo

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

from avp.inference.torch_program import Program  # noqa: E402
from support.emulated_gpu import emulated_gpu  # noqa: E402
from support.exported_networks import MiniRtmPose, MiniYolox, export  # noqa: E402

SIDES = {"ssd": 300, "lite": 256, "full": 256}


def on_gpu(device):
    usable = torch.cuda.is_available() and device in ("torch", *available_devices())
    return pytest.param(device, marks=[pytest.mark.gpu, pytest.mark.skipif(not usable, reason="No GPU.")])


@pytest.fixture(params=["emulated", on_gpu("torch"), on_gpu("cuda")])
def device(request, monkeypatch):
    if request.param == "emulated":
        monkeypatch.setattr("avp.inference.network.GPU_BATCHES", (1, 8))  # larger ones only take longer
    with emulated_gpu() if request.param == "emulated" else nullcontext():
        yield request.param.replace("emulated", "torch")


@pytest.fixture(scope="module")
def renders():
    """Images of one person from all round, with their true joints."""
    lens, motion = Intrinsics.from_field_of_view(640, 480, 1.4), open_motion(people=1, seed=3)
    views = []
    with Renderer(3) as renderer:
        for angle in np.linspace(0, 6, 8):
            people = motion.at(angle)
            centre = people.joints[0].mean(axis=0)
            place = centre + np.array([2.5 * np.cos(angle), 2.5 * np.sin(angle), 0.4])
            camera = Camera("camera", lens, look_at(place, centre))
            views.append((renderer.render(camera, people), camera.project(people.joints[0])))
    return views


def listed(name):
    return Network.from_file(fetch(MODELS[name]), SIDES[name])


def noise(network, count=2):
    return np.random.default_rng(0).integers(0, 256, (count, network.height, network.width, 3), np.uint8)


def assert_program_matches(network):
    torch.set_num_threads(1)
    images = torch.from_numpy(noise(network))
    outputs = Program(onnx.load_from_string(network.contents), images)(images)
    for output, expected in zip(outputs, Session(network, "cpu").run(images.numpy()), strict=True):
        np.testing.assert_allclose(
            output.numpy(), expected, rtol=1e-4, atol=1e-4 * np.abs(expected).max(initial=1)
        )


@pytest.mark.parametrize("name", SIDES)
def test_in_float32_the_listed_networks_match_onnx_runtime(name):
    assert_program_matches(listed(name))


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("module", [MiniRtmPose, MiniYolox])
def test_so_do_the_layers_of_rtmpose_and_yolox_as_pytorch_exports_them(module, opset, tmp_path):
    file = UserFile(export(module, tmp_path / "model.onnx", opset))
    network = file.network(Colours(True, (120, 110, 100), (58, 57, 56)), dict.fromkeys(file.samples, (1, 6)))
    assert_program_matches(network)

    half, images = with_half_trunk(network.contents), noise(network)
    assert any(name.endswith("/half") for node in half.graph.node for name in node.output)
    onnx.shape_inference.infer_shapes(half, check_type=True, strict_mode=True)
    with emulated_gpu():
        outputs = Session(network, "torch").run(images)
    for output, expected in zip(outputs, Session(network, "cpu").run(images), strict=True):
        np.testing.assert_allclose(output, expected, atol=0.01 * np.abs(expected).max())


class DeviceOnly(TorchDispatchMode):
    """Fails on a tensor in the host's memory. Reading a value back fails on the "meta" device anyway."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert all(each.is_meta for each in tree_leaves((args, result)) if torch.is_tensor(each)), function
        return result


@pytest.mark.parametrize("name", ["ssd", "full"])
def test_a_program_asks_nothing_of_the_host_and_returns_little(name):
    network = listed(name)
    images = torch.from_numpy(noise(network, 1)).to("meta")
    program = Program(with_half_trunk(network.contents), images)
    with DeviceOnly():
        outputs = program(images)
    assert sum(output.nbytes for output in outputs) < {"ssd": 40_000, "full": 8_000}[name]


def gaps(device, views):
    """Pixels from each of the device's joints to the CPU's, and the CPU's sigmas."""
    cpu, other = (BlazePose("full", each, 1) for each in ("cpu", device))
    crops = [(image, cpu.crop_for_keypoints(keypoints)) for image, keypoints in views]
    expected = cpu.estimate(crops)
    found = [pose for start in range(0, len(crops), 8) for pose in other.estimate(crops[start : start + 8])]
    differences = [ours.keypoints - theirs.keypoints for ours, theirs in zip(found, expected, strict=True)]
    return np.linalg.norm(differences, axis=-1), np.array([pose.sigma for pose in expected])


def test_in_float16_every_rendered_joint_is_within_a_pixel(device, renders):
    assert 0 < gaps(device, renders)[0].max() < 1


def test_in_float16_nearly_every_real_joint_is_within_a_pixel(device, shared_data):
    """The crops are about 1,000 px a side. A limb that the network is torn about can move further."""
    estimator, views = PoseEstimator(device="cpu"), []
    for path in sorted((shared_data / "pose2sim_demo").rglob("*.mp4"))[:4]:
        with av.open(str(path)) as video:
            for frame in islice(video.decode(video=0), 0, 60, 20):
                image = frame.to_ndarray(format="rgb24")
                (people,) = estimator.estimate([Frame(path.name, frame.time, image)])
                views += [(image, keypoints) for keypoints in people.keypoints]
    distances, sigma = gaps(device, views)
    assert len(views) > 15 and np.median(distances) < 0.15
    assert (distances < 1).mean() > 0.98 and (distances < sigma).all()


def test_in_float16_the_detector_finds_the_same_boxes(device, renders):
    tiles = [(image, Crop(np.array([320.0, 240.0]), 480.0)) for image, _ in renders]
    expected, found = (PersonDetector(each, 1).detect(tiles) for each in ("cpu", device))
    pairs = [(ours[0], theirs[0]) for ours, theirs in zip(found, expected, strict=True) if theirs]
    assert len(pairs) > 4
    assert max(np.abs([ours.low - theirs.low, ours.high - theirs.high]).max() for ours, theirs in pairs) < 1


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    file = UserFile(export(MiniYolox, tmp_path_factory.mktemp("yolox") / "model.onnx", 11))
    return file.network(Colours(False, deviation=(60, 60, 60)), dict.fromkeys(file.samples))


def test_threads_and_later_runs_leave_a_result_alone(device, network):
    batches = np.split(noise(network, 160), [1, 2, 5, 10, 18, 27])
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(Session(network, device).run, batches))
    (expected,) = Session(network, "cpu").run(np.concatenate(batches))
    nearest = [np.abs(expected - row).max(axis=(1, 2)).argmin() for (rows,) in results for row in rows]
    assert nearest == list(range(160))


def test_joints_do_not_jump_as_a_window_moves_or_a_peak_fades():
    def joint(x, top):
        centre = np.rint([[x, 20.0]])
        columns, rows = np.meshgrid(*centre.T + np.array(HEATMAP_WINDOW))
        logits = top - 0.1 * ((columns - 33) ** 2 + (rows - 20) ** 2)
        return HEATMAP_SIDE * find_peaks(np.array([[x, 20]]) / HEATMAP_SIDE, logits[None], centre).points

    assert joint(30.499, 2.0) == pytest.approx(joint(30.501, 2.0), abs=0.01)
    assert joint(31.0, -0.001) == pytest.approx(joint(31.0, 0.001), abs=0.01)
    assert joint(31.0, 2.0)[0, 0] > 31.5


def test_a_graph_that_suppresses_boxes_is_sent_to_another_device(tmp_path):
    with emulated_gpu(), pytest.raises(InputError, match=r"NonMaxSuppression.*'cuda'"):
        PoseEstimator(write_rtmo(tmp_path / "rtmo.onnx"), "torch")


def test_what_is_missing_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(InputError, match=r"no NVIDIA GPU with a driver for CUDA 13\.0"):
        PoseEstimator(device="torch")
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(InputError, match="built without"):
        PoseEstimator(device="torch")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="`torch` extra"):
        PoseEstimator(device="torch")
