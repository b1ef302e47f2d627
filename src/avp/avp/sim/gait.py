"""From a script to 17 joints: footsteps that stay planted, legs by inverse kinematics, then the trunk."""

import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.skeleton import ANKLES, FACE, HIPS, JOINT_COUNT, LIMBS, SHOULDERS, neck, pelvis
from avp.sim.gestures import Posture, stroll
from avp.sim.routes import TOP_SPEED
from avp.sim.script import Script
from avp.sim.vectors import FORWARD, LEFT, UP, across, smoothstep, unit

_ELBOWS, _WRISTS, _KNEES = slice(7, 9), slice(9, 11), slice(13, 15)
_SIDES = np.array([[1.0, 1.0, 1.0], [1.0, -1.0, 1.0]])  # takes a left-hand vector to the left and the right

_CYCLE = 1.14  # s for two steps with legs of 1 m; as with a pendulum, it goes with the length's root
# Shares of the cycle, from the heel's landing:
_UNDER_HIP, _HEEL_OFF, _TOE_OFF = 0.235, 0.33, 0.6
_FOOT_LIFT = 0.15  # m at the top of a long step
_LONG_STRIDE = 1.2  # m
_STANCE_WIDTH = 1.05  # of the hips' width
_STRAIGHT = 0.997  # of a leg's length: knees never lock
_GLANCE_AHEAD = 0.35  # s by which the head turns before the body


class Gait:
    """Moves one body, whose bones keep the lengths that they have in `rest`."""

    def __init__(self, rest: np.ndarray, phase: float) -> None:
        lengths = np.array([np.linalg.norm(rest[start] - rest[end]) for start, end in LIMBS[::2]])
        self._upper_arm, self._forearm, self._thigh, self._shin = lengths
        self._leg = self._thigh + self._shin
        self._cycle = _CYCLE * np.sqrt(self._leg)
        self._phase = phase
        self._ankle_height = rest[ANKLES, 2].mean()
        self._hips = rest[HIPS] - pelvis(rest)
        self._spine = neck(rest) - pelvis(rest)
        self._shoulders = rest[SHOULDERS] - neck(rest)
        self._skull = (rest[3:5].mean(axis=0) - neck(rest)) / 2  # the head turns about the neck's middle
        self._face = rest[FACE] - neck(rest) - self._skull

    def pose(self, script: Script, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The (17, 3) joints and the (3,) velocity, `time` seconds into the script."""
        before, now, after, soon = script.place(time + np.array([-0.05, 0.0, 0.05, _GLANCE_AHEAD]))
        velocity = np.append((after - before)[:2] / 0.1, 0.0)
        pace = float(np.linalg.norm(velocity)) / TOP_SPEED
        cycles = time / self._cycle + self._phase
        ankles = np.array([self._ankle(script, cycles, side) for side in range(2)])

        # The left leg is furthest forward as the cycle starts, and the left arm furthest back.
        stride, sway = pace * np.cos(2 * np.pi * cycles), pace * np.sin(2 * np.pi * cycles)
        posture = stroll(-0.32 * stride, pace)
        idling = 0.0
        if cue := script.cue(time):
            gesture = cue.gesture(time - cue.start)
            posture = posture.towards(gesture.mirrored() if cue.mirrored else gesture, cue.strength(time))
            idling = cue.strength(time) * np.sin(0.9 * time + 20 * self._phase)

        heading = now[2]
        turns = [
            (heading, 0.0),
            (heading - 0.09 * stride, 0.0),
            (heading + 0.07 * stride + 0.25 * (soon[2] - heading), posture.lean),
            (heading + 0.7 * (soon[2] - heading) + 0.25 * idling, 0.6 * posture.lean + posture.nod),
        ]
        ground, hips, chest, head = Rotation.from_euler("ZY", turns).as_matrix()
        centre = np.append(now[:2], 0.0) + ground @ [-0.4 * posture.squat, 0.018 * (sway + idling), 0.0]

        joints = np.empty((JOINT_COUNT, 3))
        joints[ANKLES] = ankles
        joints[HIPS] = centre + self._hips @ hips.T
        joints[HIPS, 2] = self._hip_height(joints[HIPS], ankles, pace, posture.squat)
        joints[_KNEES] = self._knees(joints[HIPS], ankles, (_SIDES * (FORWARD + 0.15 * LEFT)) @ ground.T)
        self._add_upper_body(joints, chest, head, posture)
        return joints, velocity

    def _ankle(self, script: Script, cycles: float, side: int) -> np.ndarray:
        """A foot lands where its hip will pass over it, and stays there until it swings to the next place."""
        step, share = divmod(cycles - side / 2, 1.0)
        passes = (step + np.arange(2) + _UNDER_HIP + side / 2 - self._phase) * self._cycle
        x, y, heading = script.place(passes).T
        offset = _STANCE_WIDTH * self._hips[side, 1]
        here, there = np.stack([x - offset * np.sin(heading), y + offset * np.cos(heading), np.zeros(2)], -1)
        length = np.linalg.norm(there - here) / _LONG_STRIDE
        rolled = max(0.0, (share - _HEEL_OFF) / (1 - _HEEL_OFF))
        lift = _FOOT_LIFT * min(length, 1.0) ** 0.7 * np.sin(np.pi * rolled**0.85) ** 2
        # As the heel rises over the toes, the ankle starts forward a little before the foot swings.
        swung = 0.9 * smoothstep((share - _TOE_OFF) / (1 - _TOE_OFF)) + 0.1 * smoothstep(rolled)
        return here + swung * (there - here) + (self._ankle_height + lift) * UP

    def _hip_height(self, hips: np.ndarray, ankles: np.ndarray, pace: float, squat: float) -> float:
        """As high as both legs reach, less a little at speed, which flattens the bounce."""
        apart = ((hips - ankles)[:, :2] ** 2).sum(axis=-1)
        reach = ankles[:, 2] + np.sqrt((_STRAIGHT * self._leg) ** 2 - apart)
        wanted = self._ankle_height + self._leg * (1 - 0.015 * pace - squat)
        softness = 0.002 + 0.008 * pace  # m; a soft minimum hands over from leg to leg without a jolt
        return float(-softness * np.logaddexp.reduce(-np.append(reach, wanted) / softness))

    def _knees(self, hips: np.ndarray, ankles: np.ndarray, bend: np.ndarray) -> np.ndarray:
        span = np.linalg.norm(ankles - hips, axis=-1, keepdims=True)
        down = (ankles - hips) / span
        along = (span**2 + self._thigh**2 - self._shin**2) / (2 * span)
        return hips + along * down + np.sqrt(self._thigh**2 - along**2) * unit(across(bend, down))

    def _add_upper_body(
        self, joints: np.ndarray, chest: np.ndarray, head: np.ndarray, posture: Posture
    ) -> None:
        top = pelvis(joints) + chest @ self._spine
        arms = (posture.arms * _SIDES[:, None]) @ chest.T
        joints[SHOULDERS] = top + self._shoulders @ chest.T
        joints[_ELBOWS] = joints[SHOULDERS] + self._upper_arm * arms[:, 0]
        joints[_WRISTS] = joints[_ELBOWS] + self._forearm * arms[:, 1]
        joints[FACE] = top + chest @ self._skull + self._face @ head.T
