import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from avp.cli.main import app
from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import look_at
from avp.recordings.bag_reader import BagReader
from avp.ros.flight_bag import read_flight
from avp.ros.simulated_bag import record_flight
from avp.sim.flight.loop import fly
from avp.sim.flight.measured_errors import IN_FLIGHT
from avp.sim.flight.setup import Setup
from avp.sim.flight_summary import summarise
from avp.sim.motion import open_motion
from avp.sim.mount import camera_mount
from avp.training.flight_bags import is_flight_bag, world_from_bag
from avp.training.flight_bags_motion import FPS, steady_cast
from avp.training.job import Job
from avp.training.run import train
from support.bags import Bag
from support.tracking import standing


def world_of(bag):
    return world_from_bag(bag, lambda done, total: None)


def test_a_recorded_flight_trains_a_policy_that_flies(tmp_path):
    bag = tmp_path / "my bag"
    arguments = [
        "simulate",
        "flight",
        "-o",
        str(bag),
        "--modelled",
        "--seconds",
        "8",
        "--seed",
        "100",
        "--json",
    ]
    written = json.loads(CliRunner().invoke(app, arguments).stdout)
    with BagReader(bag) as reader:
        assert summarise(read_flight(reader)).error_mm == pytest.approx(written["error_mm"], rel=0.05)
    again = CliRunner().invoke(app, arguments)
    assert again.exit_code == 2 and "never overwrites" in again.stderr

    effort = {"flights": 1, "seconds": 3, "held_out": 1}
    result = train(Job("scout", [bag], tmp_path / "policy", start_from="scout", steps=2, settings=effort))
    flown = summarise(fly(open_motion("builtin", 2, seed=101), str(result.policy), 6))
    assert result.steps == 2 and result.against == "replayed motion"
    assert flown.error_mm < 250 and flown.recall > 0.8 and flown.closest_approach_m > 1.0


def test_a_bag_gives_the_people_the_camera_and_the_detector_without_its_truth(tmp_path, monkeypatch):
    lens, motion = Intrinsics.from_field_of_view(800, 450, 1.5), open_motion("builtin", 2, seed=102)
    errors = replace(IN_FLIGHT, sigma=2 * IN_FLIGHT.sigma)
    setup = Setup(lens=lens, mount=camera_mount(0.3), frame_rate=8, delay=0.15, errors=errors)
    flight = record_flight(tmp_path / "bag", motion, "orbit", 12, setup)
    asked, entries = set(), BagReader.entries

    def spy(reader, *topics):
        asked.update(topics)
        return entries(reader, *topics)

    monkeypatch.setattr(BagReader, "entries", spy)
    assert is_flight_bag(tmp_path / "bag")
    world = world_of(tmp_path / "bag")
    assert "/tf" in asked and not any(topic.startswith("/sim") for topic in asked)

    found = world.setup
    np.testing.assert_allclose(found.lens.K, lens.K)
    np.testing.assert_allclose(found.mount, setup.mount, atol=0.04)
    np.testing.assert_allclose(found.limits.fence.high, setup.limits.fence.high, atol=0.06)
    assert (found.frame_rate, found.delay) == pytest.approx((8, 0.15), abs=0.05)
    assert found.errors.sigma == pytest.approx(errors.sigma, rel=0.3)
    lead = flight.shots[-1].view.stamp - world.seconds
    ours, true = (pelvis(people.joints) for people in (world.motion.at(8.0), motion.at(8.0 + lead)))
    assert len(ours) == 2 and np.linalg.norm(ours[:, None] - true, axis=-1).min(axis=0).max() < 0.6


@pytest.mark.parametrize(
    ("moves", "message"), [(False, "none of its cameras moves"), (True, "Nobody is in view")]
)
def test_a_bag_with_nothing_to_learn_from_is_refused(tmp_path, moves, message):
    camera = Camera("camera", Setup().lens, look_at(np.array([-3.0, 0, 1]), np.array([0, 0, 1.0])))
    with Bag(tmp_path / "bag") as bag:
        for stamp in np.arange(1, 3, 0.1):
            camera.T_world_camera[1, 3] += 0.02 * moves
            bag.place(camera, stamp if moves else None)
            bag.poses(stamp, camera, np.zeros((0, 17, 3)))
    assert is_flight_bag(tmp_path / "bag") == moves and not is_flight_bag(tmp_path / "absent")
    with pytest.raises(InputError, match=message):
        world_of(tmp_path / "bag")


THREE = standing([(0, 0), (0, 3), (5, 5)])


@settings(max_examples=20)
@given(lost=st.integers(15, 40), gap=st.integers(1, 30))
def test_someone_who_is_lost_and_found_under_another_id_stays_one_person(lost, gap):
    frames = []
    for tenth in range(100):
        joints, ids = THREE.joints.copy(), np.array([1 if tenth < lost else 4, 2, 3])
        joints[0, :, 0] += 0.05 * tenth
        present = [not lost <= tenth < lost + gap, True, 50 < tenth < 55]  # the third is a ghost
        frames.append(replace(THREE, stamp=tenth / 10, ids=ids, joints=joints).select(present))
    places = pelvis(steady_cast(frames))
    walker = places[:, places[-1, :, 0].argmax(), 0]
    assert places.shape[1] == 2
    np.testing.assert_allclose(np.diff(walker), 0.5 / FPS, atol=1e-6)
