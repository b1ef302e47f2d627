"""The compiled model against rotorpy's own."""

import subprocess
import sys

import numpy as np
import pytest
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.vehicles.crazyflie_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor, quat_dot
from scipy.spatial.transform import Rotation

from avp.robots.robot import pose_from_angles
from avp.sim.crazyflie import dynamics


@pytest.fixture(scope="module")
def states():
    """Each as rotorpy holds it, and as we do."""
    random, pairs = np.random.default_rng(0), []
    for _ in range(30):
        theirs = {
            "x": random.normal(size=3) + np.array([0, 0, 5]),
            "v": random.normal(size=3),
            "q": Rotation.from_rotvec(random.normal(size=3) * [0.2, 0.2, 1.5]).as_quat(),
            "w": random.normal(size=3),
            "rotor_speeds": random.uniform(1200, 2400, 4),
        }
        pairs.append((theirs | {"wind": np.zeros(3)}, np.concatenate(list(theirs.values()))))
    return pairs


def test_the_forces_are_rotorpys(states):
    for theirs, ours in states:
        commands = theirs["rotor_speeds"]
        rates = Multirotor(quad_params).statedot(theirs, {"cmd_motor_speeds": commands}, dynamics.STEP)
        linear, angular = dynamics.accelerations(ours)
        assert linear == pytest.approx(rates["vdot"]) and angular == pytest.approx(rates["wdot"])
        moved = ours.copy()
        dynamics.move(moved, commands)
        turned = theirs["q"] + dynamics.STEP * quat_dot(theirs["q"], moved[dynamics.SPIN : dynamics.ROTORS])
        assert moved[dynamics.ATTITUDE : dynamics.SPIN] == pytest.approx(turned / np.linalg.norm(turned))


def test_the_rotor_commands_are_rotorpys(states):
    controller, commands = SE3Control(quad_params), np.zeros(4)
    controller.kp_pos, controller.kd_pos = np.zeros(3), np.array(dynamics.VELOCITY_GAIN)
    for theirs, ours in states:
        way, yaw = np.array([0.3, -0.9, 0.1]), dynamics.angles(ours)[2] + 0.1
        wanted = {"x": theirs["x"], "x_dot": [0.6, -1.1, 0.2], "x_ddot": 0.0, "yaw": yaw, "yaw_dot": 0.0}
        speeds = controller.update(0.0, theirs, wanted)["cmd_motor_speeds"]
        force = dynamics.position_force(ours, np.zeros(6), tuple(theirs["x"] + way))
        dynamics.steer(ours, force, yaw, commands)
        assert commands == pytest.approx(np.clip(speeds, 0, quad_params["rotor_speed_max"]))


def test_angles_give_the_attitude_back(states):
    for theirs, ours in states:
        pose = pose_from_angles(0, 0, 0, *dynamics.angles(ours))
        assert pose[:3, :3] == pytest.approx(Rotation.from_quat(theirs["q"]).as_matrix())


def test_the_simulated_drone_does_not_load_pytorch():
    code = "import sys, avp.sim.crazyflie.vehicle; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
