"""Runs docs/api.md, on recordings of one person who stands at the origin."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import avp
from avp.sim.mount import camera_mount
from support.recording_files import (
    PERSON,
    number_of,
    numbered_image,
    ring,
    write_openpose,
    write_toml,
    write_video,
)

PAGE = (Path(__file__).resolve().parents[2] / "docs/api.md").read_text()
RIG = ring(["a", "b", "c"], (320, 240))
FRAMES = 12
KEYPOINTS = np.tile(
    [[np.insert(camera.project(PERSON), 2, 0.9, axis=1)] for camera in RIG], (FRAMES, 1, 1, 1, 1)
)
AHEAD = np.array([3.0, 0.5, 0.0])  # where the drone finds them


def my_model(image):
    """Each camera's video has a grey of its own."""
    return KEYPOINTS[0, number_of(image)]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder, track = tmp_path_factory.mktemp("api"), []
    for index, camera in enumerate(RIG):
        write_openpose(folder / "session" / camera.name, camera, dict.fromkeys(range(FRAMES), ((0, 0, 0),)))
        write_video(folder / f"videos/{camera.name}.mp4", [numbered_image(index, (320, 240))] * FRAMES)
    for name in ("session", "videos"):
        write_toml(folder / name / "calibration.toml", RIG)
    np.save(folder / "keypoints.npy", KEYPOINTS)

    def my_camera(now, pose):
        track.append(pose[:3, 3])
        lens = avp.Intrinsics.from_field_of_view(640, 480, 1.4)
        camera = avp.Camera("eye", lens, pose @ camera_mount(0.175), 0.02, 0.02)
        pixels = camera.project(PERSON + AHEAD)
        return camera, np.where(lens.contains(pixels)[:, None], pixels, np.nan)[None]

    names = {"my_model": my_model, "my_camera": my_camera, "track": track, "folder": folder}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
            exec(example, names)
    return names


@pytest.mark.parametrize("name", ["result", "from_array", "with_network", "with_policy"])
def test_each_way_in_finds_the_person(page, name):
    assert page[name].joints.shape == (FRAMES, 1, 17, 3)
    assert np.linalg.norm(page[name].joints[-1, 0] - PERSON, axis=-1).mean() < 0.03


def test_the_users_parts_did_the_work(page):
    assert page["with_network"].details.device == "user"
    assert page["with_policy"].details.chosen.sum(axis=1).tolist() == [2] * FRAMES
    assert page["summary"].recall > 0.8
    assert all((page["folder"] / name).stat().st_size for name in ("poses.trc", "poses.c3d", "report.html"))


def test_the_users_robot_takes_off_goes_where_the_policy_says_and_lands(page):
    track, pilot = np.array(page["track"]), page["autopilot"].pilot
    assert not track[:21].any()
    assert track[160, 2] > 1.3
    assert np.linalg.norm((track[160] - AHEAD)[:2]) == pytest.approx(3.5, abs=0.3)
    assert (pilot.state.value, pilot.fault) == ("grounded", "")


def test_one_person_needs_no_axis_and_no_scores():
    result = avp.reconstruct(avp.from_keypoints(KEYPOINTS[:, :, 0, :, :2].tolist(), RIG, 25))
    assert result.stamps == pytest.approx(np.arange(FRAMES) / 25)
    assert np.abs(result.joints[-1, 0] - PERSON).mean() < 0.02


def test_a_networks_missing_joints_do_not_pull_the_person(page):
    class Partial:
        def find_people(self, image):
            people = my_model(image).copy()
            people[:, 13:] *= np.nan if number_of(image) == 0 else 1
            return people

    joints = avp.reconstruct(page["folder"] / "videos", model=Partial()).joints
    assert np.linalg.norm(joints[-1, 0] - PERSON, axis=-1)[13:].max() < 0.03


@pytest.mark.parametrize(
    ("keypoints", "cameras", "fps", "cause"),
    [
        (KEYPOINTS.swapaxes(0, 1), RIG, 25, r"must be \(frames, 3,"),
        (KEYPOINTS[..., :15, :], RIG, 25, "JOINT_NAMES"),
        (KEYPOINTS / [320, 240, 1], RIG, 25, "fractions of the image"),
        (KEYPOINTS * [4, 4, 1], RIG, 25, "another size"),
        ([[[1], [1, 2]]], RIG, 25, "Fill them up"),
        (KEYPOINTS, [RIG[0]] * 3, 25, "a name of its own"),
        (KEYPOINTS, RIG, 0, "fps"),
    ],
)
def test_bad_keypoints_are_refused(keypoints, cameras, fps, cause):
    with pytest.raises(avp.InputError, match=cause):
        avp.from_keypoints(keypoints, cameras, fps)


@pytest.mark.parametrize("choice", [0, -1, 3, None, "a"])
def test_a_wrong_choice_of_camera_is_refused(choice):
    class Stubborn:
        def choose(self, situation):
            return choice

    with pytest.raises(avp.InputError, match="not yet taken"):
        avp.reconstruct(avp.from_keypoints(KEYPOINTS, RIG, 25), views=2, policy=Stubborn())


def test_importing_avp_loads_nothing():
    code = "import sys, avp.cli.main; from avp import errors; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert all(hasattr(avp, name) for name in dir(avp))
    assert not hasattr(avp, "nothing")
