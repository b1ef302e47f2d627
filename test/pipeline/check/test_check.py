import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from avp.cli.main import app
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.perception.detections import Detections
from avp.pipeline.check.comparison import Comparison, Footage
from avp.pipeline.check.diagnosis import shows_timing
from avp.pipeline.check.recording import check_recording
from avp.pipeline.check.reference import Triangulation
from avp.pipeline.check.rig import check_survey
from avp.pipeline.measures import score
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.pipeline.survey import take_survey
from avp.pipeline.survey_matching import match_people
from avp.recordings.calibration.write import write_rig
from avp.recordings.recording import Instant, Recording
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.ring import ring
from support.bags import Bag
from support.recording_files import PERSON

RIG, FPS, FRAMES = ring(4, seed=100), 25, 60


@cache
def scene():
    """The truth, and each frame's detections by camera."""
    motion, detector = open_motion("builtin", 3, 100), ModelledDetector(100)
    truths = [replace(motion.at(8 + frame / FPS), stamp=frame / FPS) for frame in range(FRAMES)]
    return truths, [[detector.detect(camera, truth) for camera in RIG] for truth in truths]


def recording_of(cameras=RIG, found=None, lag=0, has_images=False):
    """The second camera is `lag` frames late."""
    found = found or scene()[1]

    def instant(frame):
        rows = [frame - lag * (index == 1) for index in range(len(cameras))]
        views = {cameras[i]: found[row][i] for i, row in enumerate(rows) if 0 <= row < len(found)}
        return Instant(frame / FPS, list(views), {c.name: lambda v=v: v for c, v in views.items()})

    return Recording(list(cameras), len(found), FPS, has_images, lambda: map(instant, range(len(found))))


def spoiled(shift=(0, 0, 0), degrees=(0, 0, 0), **changes):
    pose = RIG[1].T_world_camera @ rigid(Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift)
    return [RIG[0], replace(RIG[1], T_world_camera=pose, **changes), *RIG[2:]]


def checked(*arguments, **options):
    return check_survey(take_survey(recording_of(*arguments, **options)))


LENS = RIG[1].intrinsics


@pytest.mark.parametrize(
    ("options", "kind", "measure", "size"),
    [
        ({"cameras": spoiled(shift=(0.1, 0, 0.11))}, "displaced", "shift", 0.15),
        ({"cameras": spoiled(degrees=(0, 0, 2))}, "turned", "turn", np.radians(2)),
        ({"cameras": spoiled((1, 0, 0), (0, 20, 0))}, "displaced_and_turned", "shift", 1),
        ({"cameras": spoiled(degrees=(0, 0, 180))}, "upside_down", "turn", np.pi),
        ({"cameras": spoiled(intrinsics=LENS.resized(1920, 1080))}, "resolution", "scale", 2 / 3),
        ({"cameras": spoiled(intrinsics=replace(LENS, K=LENS.K * [2, 2, 1]))}, "focal_length", "scale", 0.5),
        ({"lag": 2}, "out_of_step", "delay", 2 / FPS),
        ({"lag": -15}, "out_of_step", "delay", -15 / FPS),
    ],
)
def test_the_camera_its_fault_and_the_size_are_named(options, kind, measure, size):
    faults = checked(**options).faults
    assert {name: fault.kind for name, fault in faults.items()} == {"cam2": kind}
    assert getattr(faults["cam2"], measure) == pytest.approx(size, rel=0.2)


def test_a_sound_rig_is_clean_at_any_scale():
    grown = [replace(each, T_world_camera=rigid(each.rotation, 1000 * each.position)) for each in RIG]
    assert checked().verdict == checked(grown).verdict == "clean"


def test_swapped_cameras_name_each_other():
    cameras = [replace(RIG[1], name="cam1"), replace(RIG[0], name="cam2"), *RIG[2:]]
    assert {name: each.other for name, each in checked(cameras).faults.items()} == {
        "cam1": "cam2",
        "cam2": "cam1",
    }


def test_what_cannot_be_told_is_not_called_clean():
    still = Skeletons.exact(0.0, PERSON + np.array([[[0, 0, 0]], [[1, 1, 0]]]))
    detector = ModelledDetector(100)
    views = [[detector.detect(each, replace(still, stamp=n / FPS)) for each in RIG] for n in range(30)]
    blind = [[*views[:3], Detections.nobody()] for views in scene()[1]]
    for findings, cause in [
        (checked(RIG[:1]), "One fixed camera"),
        (checked(RIG[:2]), "Two cameras"),
        (checked(found=[[Detections.nobody()] * 4] * 30), "Nobody was seen"),
        (checked(found=views), "Timing not checked"),
        (checked(found=blind), "Not checked: cam4"),
        (checked(spoiled(position_sigma=0.02)), "moves"),
    ]:
        assert findings.verdict == "inconclusive"
        assert cause in " ".join(findings.untold)


@pytest.mark.parametrize("lag", [0, 3, -3])
def test_a_camera_that_fits_better_a_moment_away_never_counts_as_in_step(lag):
    survey = take_survey(recording_of(lag=lag))
    start = Comparison(Footage(survey, "cam2", RIG[1]), Triangulation(match_people(survey)).without("cam2"))
    assert shows_timing(start, FPS) == (lag == 0)


def test_of_two_cameras_that_disagree_neither_is_left_out():
    result = reconstruct(recording_of(spoiled(degrees=(3, 0, 0))[:2]), ReconstructSettings())
    assert (list(result.findings.faults), result.left_out) == (["cam1", "cam2"], [])
    assert "do not trust" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("options", "settings", "left_out", "shifted"),
    [
        ({}, {}, [], {}),
        ({"lag": 3}, {}, [], {"cam2": 3 / FPS}),
        ({"lag": 3}, {"causal": True}, ["cam2"], {}),
        ({"lag": -3}, {"causal": True}, [], {"cam2": -3 / FPS}),
        ({"lag": 4}, {"views": 2}, [], {"cam2": 4 / FPS}),
        ({"cameras": spoiled(degrees=(0, 2, 0))}, {"views": 1, "causal": True}, ["cam2"], {}),
    ],
)
def test_reconstruct_shifts_a_camera_or_leaves_it_out(options, settings, left_out, shifted, caplog):
    result = reconstruct(recording_of(**options), ReconstructSettings(**settings))
    assert (result.left_out, result.shifted) == (left_out, shifted)
    assert ("Camera cam2" in caplog.text) == bool(options)
    assert result.chosen.shape == (FRAMES, 4)
    assert result.chosen[:, 1].any() != bool(left_out)
    assert score(result.frames[5:], scene()[0][5:]).error_mm < (70 if "views" in settings else 40)


class UprightOnly:
    """Stands in for networks that find nobody upside down. An image's first pixel says what it shows."""

    def estimate(self, frames):
        return self.estimate_apart([frame.image for frame in frames])

    def estimate_apart(self, images):
        return [self._find(*image[0, 0]) for image in images]

    def _find(self, frame, camera, upright):
        return scene()[1][frame][camera] if upright else Detections.nobody()


@pytest.mark.parametrize("mounted", [False, True])
def test_images_that_show_nobody_are_tried_upside_down(mounted):
    def image(frame, camera):
        upright = np.array([[[frame, camera, 1], [frame, camera, 0]]], np.uint8)
        return upright[:, ::-1] if camera == 1 else upright

    images = [[image(frame, camera) for camera in range(4)] for frame in range(FRAMES)]
    cameras = spoiled(degrees=(0, 0, 180 * mounted))
    faults = check_recording(recording_of(cameras, images, has_images=True), UprightOnly())[1].faults
    assert {name: fault.kind for name, fault in faults.items()} == {"cam2": "upside_down"}
    assert ("mounted" in faults["cam2"].text) == mounted


def test_a_survey_of_a_long_recording_is_bounded_and_spread():
    survey = take_survey(recording_of(found=scene()[1] * 100))
    assert len(survey.instants) <= 400
    assert survey.instants[-1][0].stamp > 0.8 * 100 * FRAMES / FPS


def test_the_commands_say_so(tmp_path):
    for index, camera in enumerate(RIG):
        (tmp_path / camera.name).mkdir()
        for frame, views in enumerate(scene()[1]):
            people = np.insert(np.nan_to_num(views[index].keypoints), 2, 0.7, axis=-1)
            entries = [{"pose_keypoints_2d": person.ravel().tolist()} for person in people]
            (tmp_path / camera.name / f"{frame}.json").write_text(json.dumps({"people": entries}))

    def run(*words):
        return CliRunner().invoke(app, [*words, str(tmp_path), "--fps", "25"])

    write_rig(tmp_path / "rig.toml", RIG)
    clean = run("check")
    assert (clean.exit_code, "The cameras agree" in clean.stdout) == (0, True)
    write_rig(tmp_path / "rig.toml", spoiled(shift=(0.2, 0, 0)))
    suspect = run("check", "--json")
    assert (suspect.exit_code, json.loads(suspect.stdout)["suspects"]) == (1, ["cam2"])
    mended = run("reconstruct", "--json", "-o", str(tmp_path / "poses.npz"))
    assert (mended.exit_code, json.loads(mended.stdout)["left_out"]) == (0, ["cam2"])
    assert "cm from its calibrated place. It was left out." in mended.stderr
    assert "Reconstructing again" in mended.stderr


def test_a_few_frames_of_people_in_few_places_cost_no_camera_for_a_small_fault():
    few = scene()[1][:6]
    assert not checked(spoiled(shift=(0.1, 0, 0.11)), few).faults
    assert list(checked(spoiled(degrees=(0, 5, 0)), few).faults) == ["cam2"]


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bag_is_checked(tmp_path, storage):
    def verdict(name, rig, lag=0):
        with Bag(tmp_path / name, storage) as bag:
            for index, camera in enumerate(rig):
                bag.place(camera)
                for truth in scene()[0]:
                    bag.poses(10 + truth.stamp + lag * (index == 1) / FPS, RIG[index], truth.joints)
        found = json.loads(CliRunner().invoke(app, ["check", str(tmp_path / name), "--json"]).stdout)
        return found["verdict"], [
            (each["name"], each["fault"]["kind"]) for each in found["cameras"] if each["fault"]
        ]

    assert verdict("clean", RIG) == ("clean", [])
    assert verdict("turned", spoiled(degrees=(0, 2, 0))) == ("suspect", [("cam2", "turned")])
    assert verdict("late", RIG, lag=3) == ("suspect", [("cam2", "out_of_step")])
