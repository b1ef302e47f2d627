import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import moderngl
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons, pelvis
from avp.geometry.transforms import look_at, rigid
from avp.perception.estimator import Frame, PoseEstimator
from avp.robots.limits import SIMULATOR_FENCE
from avp.sim.furniture import furnish
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from avp.sim.room import CLEAR_HALF_WIDTH, HALF_WIDTH, TAKEOFF_SPOT

PINHOLE = Intrinsics.from_field_of_view(640, 480, 1.4)
OFF_CENTRE = np.array([[380.0, 0, 290], [0, 400, 260], [0, 0, 1]])
LENSES = {
    "pinhole": Intrinsics(OFF_CENTRE, 641, 479),
    "barrel": Intrinsics(OFF_CENTRE, 640, 480, np.array([-0.28, 0.08, 0.002, -0.003, 0.0])),
    "folding": Intrinsics(OFF_CENTRE, 640, 480, np.array([-0.2, 0.0, 0.0, 0.0, 0.0])),
    "fisheye": Intrinsics(
        OFF_CENTRE * [[0.6, 1, 1], [1, 0.6, 1], [1, 1, 1]], 640, 480, np.full(4, 0.01), True
    ),
}
CAMERA = Camera("test", PINHOLE, look_at(np.array([-3.5, 0.0, 1.5]), np.array([0.0, 0.0, 1.0])))
NOBODY = Skeletons.nobody(0.0)


@pytest.fixture(scope="module")
def renderer():
    with Renderer(seed=5) as renderer:
        yield renderer


@pytest.mark.parametrize("lens", LENSES)
def test_a_mark_on_the_floor_appears_where_the_camera_projects_it(renderer, lens):
    spot = np.array([*TAKEOFF_SPOT, 0.0])
    pose = look_at(spot + np.array([0.0, 0.0, 3.0]), spot + np.array([1.3, 0.6, 0.0]))
    camera = Camera(
        lens, LENSES[lens], pose @ rigid(Rotation.from_rotvec([0, 0, 1.1]).as_matrix(), np.zeros(3))
    )
    image = renderer.render(camera, NOBODY).astype(int)
    assert image.shape == (camera.intrinsics.height, camera.intrinsics.width, 3)
    rows, columns = np.nonzero(image[..., 0] - image[..., 2] > 115)  # the orange ring
    rays = camera.rays(np.column_stack([columns, rows]).astype(float))
    from_spot = (camera.position - rays * camera.position[2] / rays[:, 2:] - spot)[:, :2]
    ring = from_spot[np.linalg.norm(from_spot, axis=1) < 0.6]
    assert len(ring) > 100
    np.testing.assert_allclose(np.linalg.norm(ring, axis=1), 0.25, atol=0.035)
    np.testing.assert_allclose(ring.max(axis=0) + ring.min(axis=0), 0, atol=0.025)


def test_an_image_repeats_whatever_was_rendered_between(renderer):
    people = open_motion(seed=5).at(3.0)
    first = renderer.render(CAMERA, people)
    renderer.render(Camera("large", PINHOLE.resized(900, 700), CAMERA.T_world_camera), people)
    with Renderer(seed=6) as other:
        assert (other.render(CAMERA, people) != first).any()
    assert np.abs(renderer.render(CAMERA, people).astype(int) - first).mean() < 0.01


def test_noise_changes_from_frame_to_frame(renderer):
    first, second = (renderer.render(CAMERA, Skeletons.nobody(stamp)).astype(float) for stamp in (0.0, 0.1))
    assert (first - second).std() / np.sqrt(2) == pytest.approx(2.0, abs=0.15)


def test_furniture_stands_between_the_fence_and_the_walls():
    assert max(np.abs(SIMULATOR_FENCE)) < CLEAR_HALF_WIDTH
    for piece in furnish():
        out = np.abs(piece.in_room()[:, :, 0, :2]).max(axis=-1)
        assert CLEAR_HALF_WIDTH <= out.min() <= out.max() <= HALF_WIDTH


def test_blazepose_finds_the_true_joints_from_every_side(renderer):
    estimator, motion, errors = PoseEstimator(device="cpu", threads=1), open_motion(people=1, seed=5), []
    for index, angle in enumerate(np.linspace(0, 2 * np.pi, 8, endpoint=False)):
        for time in (1.0, 6.0):
            joints = motion.at(time).joints
            people = Skeletons.exact(time, joints - pelvis(joints)[0] * [1, 1, 0])
            pose = look_at(np.array([3 * np.cos(angle), 3 * np.sin(angle), 1.5]), np.array([0, 0, 0.9]))
            camera = Camera(f"{index} {time}", PINHOLE, pose)
            frame = Frame(camera.name, time, renderer.render(camera, people), np.zeros((0, 17, 2)))
            (keypoints,) = estimator.estimate([frame])[0].keypoints
            errors.append(
                np.linalg.norm(keypoints - camera.project(people.joints[0]), axis=-1)[LIMB_JOINTS].mean()
            )
    assert np.mean(errors) < 4.5
    assert max(errors) < 10


def test_another_thread_gets_an_error_and_not_a_black_image(renderer):
    with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="thread"):
        pool.submit(renderer.render, CAMERA, NOBODY).result()


def test_a_huge_image_is_refused(renderer):
    with pytest.raises(InputError, match="at most 4096"):
        renderer.render(Camera("huge", PINHOLE.resized(64000, 48000), np.eye(4)), NOBODY)


def test_a_missing_egl_names_the_packages(monkeypatch):
    def fail(**_):
        raise Exception("libEGL.so not loaded")

    monkeypatch.setattr(moderngl, "create_context", fail)
    with pytest.raises(InputError, match=r"libEGL.so not loaded.*apt install libegl1 libegl-mesa0"):
        Renderer()


@pytest.mark.parametrize("order", [1, -1], ids=["renderer first", "torch first"])
def test_rendering_and_pytorch_share_a_process(order):
    pytest.importorskip("torch")
    steps = [
        "from avp.sim.renderer import open_context; context = open_context()",
        "import torch; torch.optim.Adam([torch.zeros(1, requires_grad=True)])",
    ]
    assert subprocess.run([sys.executable, "-c", "\n".join(steps[::order])], check=False).returncode == 0
