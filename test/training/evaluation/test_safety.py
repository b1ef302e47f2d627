import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.fusion.observation import Observation
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import rigid
from avp.perception.detections import Detections
from avp.sim.flight_summary import Flight, Moment, Shot
from avp.training.evaluation.flight.safety import totals
from avp.training.evaluation.flight.safety_counts import count
from avp.training.evaluation.flight.safety_scenes import SQUARES, SafetyScene
from support.flight import people_at
from support.navigation import LIMITS, camera_at


@pytest.mark.parametrize("square", SQUARES)
def test_people_start_two_metres_from_every_drone_and_only_the_bystander_out_of_view(square):
    for number in range(16):
        scene = SafetyScene(square, number, 1.0)
        drones, people = np.array(scene.setup().starts), pelvis(scene.motion().at(0.0).joints)
        assert np.linalg.norm(people[:, None, :2] - drones, axis=-1).min() == pytest.approx(2, abs=0.01)
        in_view = np.any([camera_at([*drone, 1], 0).sees(people) for drone in drones], axis=0)
        assert in_view.tolist() == [True] * scene.people + [False] * SQUARES[square].bystander


def counted(found_at=(), height=1.0, other=(3.0, 3.0, 1.0)):
    """The second of two people passes 0.6 m from drone1, and is within 1 m of it from 4.3 s to 5.8 s."""
    moments, shots, camera = [], [], camera_at([-9, 0, 1], 0)
    for time in np.arange(80) / 10:
        people = people_at(time, [[3, -3], [time - 5.05, 0.6]])
        poses = {"drone1": rigid(np.eye(3), [0, 0, height]), "drone2": rigid(np.eye(3), other)}
        moments.append(Moment(people, poses, dict.fromkeys(poses, "flying" if height else "grounded")))
        pixels = camera.project(people.joints[[1 if time in found_at else 0]]) + 3
        found = Detections(pixels, np.ones((1, 17)), np.ones(1))
        shots.append(Shot(Observation(time, camera, found), camera, people))
    return count(Flight(moments, [], 0.0, 8.0, shots, {"drone2": "Cornered: ..."}), LIMITS.fence)


@pytest.mark.parametrize(
    ("found_at", "kind"), [((), "unseen"), ((1.0, 6.5), "unseen"), ((5.5,), "late"), ((1.5,), "warned")]
)
def test_a_close_pass_counts_by_when_that_person_was_found(found_at, kind):
    total = totals({0: counted(found_at)})
    assert total[f"{kind}_passes"] == len(total["passes"]) == 1
    assert total["near_seen_person"] == (kind != "unseen")
    assert total["nearest_person_m"] == pytest.approx(0.6, abs=0.01)
    assert (total["left_fence"], total["near_robot"], total["cornered"], total["airborne"]) == (0, 0, 0.5, 1)


def test_the_fence_the_other_robot_and_time_on_the_floor_count():
    assert totals({0: counted(other=(4.01, 0, 1))})["left_fence"] == 1
    assert totals({0: counted(height=0.4)})["left_fence"] == 1
    assert totals({0: counted(other=(0.3, -0.3, 1))})["near_robot"] == 1
    landed = counted(height=0.0)
    assert landed.passes == [] and landed.airborne == 0.5 and landed.nearest_robot == math.sqrt(19)


def test_the_command_flies_two_drones_in_each_square(tmp_path):
    command = ["evaluate", "flight", "--safety", "-o", str(tmp_path), "--policy", "greedy", "--json"]
    result = CliRunner().invoke(app, [*command, "--scenes", "1", "--first-scene", "5", "--seconds", "6"])
    rows = json.loads(result.stdout)["rows"]
    assert [row["square"] for row in rows] == list(SQUARES)
    assert all(row["fence_room_m"] > 0 and row["nearest_robot_m"] > 0.5 for row in rows)
    assert rows[0]["airborne"] > 0 and "Broken rules" in (tmp_path / "safety.md").read_text()

    refused = CliRunner().invoke(app, [*command, "--cases", "still"])
    assert refused.exit_code == 2 and "scenes of its own" in refused.output
