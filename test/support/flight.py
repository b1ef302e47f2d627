"""Helpers for tests of flight."""

import time

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.robots.people import PeopleMemory


def people_at(stamp, positions, velocities=None):
    """Everyone's joints in one point, a metre above (N, 2) positions."""
    positions = np.reshape(positions, (-1, 2)).astype(float)
    velocities = np.zeros_like(positions) if velocities is None else np.reshape(velocities, (-1, 2))
    centres = np.column_stack([positions, np.ones(len(positions))])
    joints = np.repeat(centres[:, None], JOINT_COUNT, axis=1)
    return Skeletons.exact(stamp, joints, np.column_stack([velocities, np.zeros(len(positions))]))


def crowd_at(positions, velocities=None):
    memory = PeopleMemory()
    memory.add(people_at(0.0, positions, velocities))
    return memory.crowd(0.0)


def wait_for(condition, timeout=60.0):
    """Wait for the condition to give something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition did not hold within {timeout} s."
        time.sleep(0.02)
    return result
