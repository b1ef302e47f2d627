"""From a script to 17 joints: footsteps that stay planted, legs by inverse kinematics, then the trunk."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.records import Record
from avp.geometry.skeleton import ANKLES, FACE, HIPS, JOINT_COUNT, LIMBS, SHOULDERS, neck, pelvis
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add,
    dot,
    length,
    row_of,
    scale,
    store_vector,
    subtract,
    times_vector,
    unit,
    vector_at,
)
from avp.sim.gestures import stroll
from avp.sim.routes import TICK, TOP_SPEED
from avp.sim.script import Script
from avp.sim.vectors import smoothstep

_SHOULDER, _ELBOW, _WRIST, _HIP, _KNEE, _ANKLE = range(5, JOINT_COUNT, 2)  # the left one; the right follows

_CYCLE = 1.14  # s for two steps with legs of 1 m; as with a pendulum, it goes with the length's root
# Shares of the cycle, from the heel's landing:
_UNDER_HIP, _HEEL_OFF, _TOE_OFF = 0.235, 0.33, 0.6
_FOOT_LIFT = 0.15  # m at the top of a long step
_LONG_STRIDE = 1.2  # m
_STANCE_WIDTH = 1.05  # of the hips' width
_STRAIGHT = 0.997  # of a leg's length: knees never lock
_GLANCE_AHEAD = 0.35  # s by which the head turns before the body
_INSTANT = 0.05  # s on either side, over which the velocity is measured
_smoothstep = helper(smoothstep)
_BUILD = np.dtype(
    [
        *(
            (name, float)
            for name in ("upper_arm", "forearm", "thigh", "shin", "ankle_height", "cycle", "phase")
        ),
        ("hips", float, (2, 3)),  # from the pelvis
        ("spine", float, 3),
        ("shoulders", float, (2, 3)),  # from the neck
        ("skull", float, 3),  # from the neck to its middle, about which the head turns
        ("face", float, (FACE.stop, 3)),  # from there
    ]
)


class Gait:
    """Moves one body, whose bones keep the lengths that they have in `rest`."""

    def __init__(self, rest: np.ndarray, phase: float) -> None:
        lengths = [np.linalg.norm(rest[start] - rest[end]) for start, end in LIMBS[::2]]
        self._cycle, self._phase = _CYCLE * math.sqrt(lengths[2] + lengths[3]), phase
        hips, top = pelvis(rest), neck(rest)
        skull = (rest[3:5].mean(axis=0) - top) / 2
        sizes = *lengths, rest[ANKLES, 2].mean(), self._cycle, phase
        shapes = rest[HIPS] - hips, top - hips, rest[SHOULDERS] - top, skull, rest[FACE] - top - skull
        self._build = np.array([(*sizes, *shapes)], _BUILD)

    def pose(self, script: Script, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The (17, 3) joints and the (3,) velocity, `time` seconds into the script."""
        time = float(time)
        velocity = _velocity(script.track, time, TICK)
        pace = math.hypot(*velocity) / TOP_SPEED
        # The left leg is furthest forward as the cycle starts, and the left arm furthest back.
        angle = 2 * math.pi * (time / self._cycle + self._phase)
        stride, sway = pace * math.cos(angle), pace * math.sin(angle)
        posture = stroll(-0.32 * stride, pace)
        idling = 0.0
        if cue := script.cue(time):
            gesture, strength = cue.gesture(time - cue.start), cue.strength(time)
            posture = posture.towards(gesture.mirrored() if cue.mirrored else gesture, strength)
            idling = strength * math.sin(0.9 * time + 20 * self._phase)
        manner = pace, stride, sway, idling, float(posture.lean), float(posture.squat), float(posture.nod)
        return _joints(self._build, script.track, time, TICK, manner, posture.arms), np.array(velocity)


@kernel
def _velocity(track: np.ndarray, time: float, tick: float) -> Vector:
    x, y, _ = subtract(_place(track, (time + _INSTANT) / tick), _place(track, (time - _INSTANT) / tick))
    return x / (2 * _INSTANT), y / (2 * _INSTANT), 0.0


@kernel
def _joints(
    builds: np.ndarray, track: np.ndarray, time: float, tick: float, manner: tuple, arms: np.ndarray
) -> np.ndarray:
    build, joints = builds[0], np.empty((JOINT_COUNT, 3))
    pace, stride, sway, idling, lean, squat, nod = manner
    x, y, heading = _place(track, time / tick)
    turn = _place(track, (time + _GLANCE_AHEAD) / tick)[2] - heading
    ground, hips = _turned(heading, 0.0), _turned(heading - 0.09 * stride, 0.0)
    centre = add((x, y, 0.0), times_vector(ground, (-0.4 * squat, 0.018 * (sway + idling), 0.0)), 1.0)
    for side in range(2):
        store_vector(joints[_ANKLE + side], 0, _ankle(build, track, time, tick, side))
        store_vector(joints[_HIP + side], 0, add(centre, times_vector(hips, row_of(build.hips, side)), 1.0))
    joints[_HIP, 2] = joints[_HIP + 1, 2] = _hip_height(build, joints, pace, squat)
    for side in range(2):
        bend = times_vector(ground, (1.0, 0.15 * (1 - 2 * side), 0.0))
        knee = _knee(build, row_of(joints, _HIP + side), row_of(joints, _ANKLE + side), bend)
        store_vector(joints[_KNEE + side], 0, knee)
    chest = _turned(heading + 0.07 * stride + 0.25 * turn, lean)
    _add_upper_body(
        build, joints, chest, _turned(heading + 0.7 * turn + 0.25 * idling, 0.6 * lean + nod), arms
    )
    return joints


@helper
def _place(track: np.ndarray, ticks: float) -> Vector:
    """The x, y and heading between two of a script's samples."""
    ticks = min(max(ticks, 0.0), len(track) - 1.0)
    before = min(int(ticks), len(track) - 2)
    return add(
        row_of(track, before), subtract(row_of(track, before + 1), row_of(track, before)), ticks - before
    )


@helper
def _turned(yaw: float, pitch: float) -> Matrix:
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    return (cy * cp, -sy, cy * sp), (sy * cp, cy, sy * sp), (-sp, 0.0, cp)


@helper
def _ankle(build: Record, track: np.ndarray, time: float, tick: float, side: int) -> Vector:
    """A foot lands where its hip will pass over it, and stays there until it swings to the next place."""
    step, share = divmod(time / build.cycle + build.phase - side / 2, 1.0)
    passes = (step + _UNDER_HIP + side / 2 - build.phase) * build.cycle
    offset = _STANCE_WIDTH * build.hips[side, 1]
    here = _beside(_place(track, passes / tick), offset)
    move = subtract(_beside(_place(track, (passes + build.cycle) / tick), offset), here)
    rolled = max(0.0, (share - _HEEL_OFF) / (1 - _HEEL_OFF))
    lift = _FOOT_LIFT * min(length(move) / _LONG_STRIDE, 1.0) ** 0.7 * math.sin(math.pi * rolled**0.85) ** 2
    # As the heel rises over the toes, the ankle starts forward a little before the foot swings.
    swung = 0.9 * _smoothstep((share - _TOE_OFF) / (1 - _TOE_OFF)) + 0.1 * _smoothstep(rolled)
    x, y, _ = add(here, move, swung)
    return x, y, build.ankle_height + lift


@helper
def _beside(place: Vector, left: float) -> Vector:
    x, y, heading = place
    return x - left * math.sin(heading), y + left * math.cos(heading), 0.0


@helper
def _hip_height(build: Record, joints: np.ndarray, pace: float, squat: float) -> float:
    """As high as both legs reach, less a little at speed, which flattens the bounce."""
    leg = build.thigh + build.shin
    softness = 0.002 + 0.008 * pace  # m; a soft minimum hands over from leg to leg without a jolt
    lowest = -(build.ankle_height + leg * (1 - 0.015 * pace - squat)) / softness
    for side in range(2):
        x, y, _ = subtract(row_of(joints, _HIP + side), row_of(joints, _ANKLE + side))
        reach = joints[_ANKLE + side, 2] + math.sqrt((_STRAIGHT * leg) ** 2 - x**2 - y**2)
        lowest = np.logaddexp(lowest, -reach / softness)
    return -softness * lowest


@helper
def _knee(build: Record, hip: Vector, ankle: Vector, bend: Vector) -> Vector:
    span = length(subtract(ankle, hip))
    down = scale(subtract(ankle, hip), 1 / span)
    along = (span**2 + build.thigh**2 - build.shin**2) / (2 * span)
    return add(
        add(hip, down, along), unit(add(bend, down, -dot(bend, down))), math.sqrt(build.thigh**2 - along**2)
    )


@helper
def _add_upper_body(build: Record, joints: np.ndarray, chest: Matrix, head: Matrix, arms: np.ndarray) -> None:
    hips = scale(add(row_of(joints, _HIP), row_of(joints, _HIP + 1), 1.0), 0.5)
    top = add(hips, times_vector(chest, vector_at(build.spine, 0)), 1.0)
    for side in range(2):
        place = add(top, times_vector(chest, row_of(build.shoulders, side)), 1.0)
        store_vector(joints[_SHOULDER + side], 0, place)
        for part, (joint, size) in enumerate(((_ELBOW, build.upper_arm), (_WRIST, build.forearm))):
            forward, away, up = row_of(arms[side], part)
            place = add(place, times_vector(chest, (forward, away * (1 - 2 * side), up)), size)
            store_vector(joints[joint + side], 0, place)
    skull = add(top, times_vector(chest, vector_at(build.skull, 0)), 1.0)
    for joint in range(len(build.face)):
        store_vector(joints[joint], 0, add(skull, times_vector(head, row_of(build.face, joint)), 1.0))
