"""What people do with their arms and trunk: each gesture is a posture as a function of time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, sin

import numpy as np

from avp.sim.vectors import unit

#: The directions of an upper arm and its forearm, in the chest's axes: forward, away from the body, up.
Arm = tuple[tuple[float, float, float], tuple[float, float, float]]

_HANGING: Arm = ((-0.04, 0.2, -1.0), (0.28, 0.1, -1.0))
_ON_HIP: Arm = ((-0.35, 0.7, -0.8), (0.45, -0.5, -0.75))


@dataclass(frozen=True, eq=False)
class Posture:
    arms: np.ndarray  # (2, 2, 3): the left `Arm`, then the right
    lean: float = 0.0  # rad, forward
    squat: float = 0.0  # the share of the legs' length by which the hips sink
    nod: float = 0.0  # rad, down

    @classmethod
    def of(cls, left: Arm, right: Arm, lean: float = 0.0, squat: float = 0.0, nod: float = 0.0) -> Posture:
        return cls(unit(np.array([left, right])), lean, squat, nod)

    def mirrored(self) -> Posture:
        return Posture(self.arms[::-1], self.lean, self.squat, self.nod)

    def towards(self, other: Posture, share: float) -> Posture:
        return Posture(
            unit(self.arms + share * (other.arms - self.arms)),
            self.lean + share * (other.lean - self.lean),
            self.squat + share * (other.squat - self.squat),
            self.nod + share * (other.nod - self.nod),
        )


Gesture = Callable[[float], Posture]


def stroll(swing: float, pace: float) -> Posture:
    """Walking at `pace` (0 stands, 1 is brisk), with the left arm `swing` radians forward."""

    def arm(angle: float) -> Arm:
        upper, fore = angle - 0.04, 1.5 * angle + 0.27 + 0.15 * pace
        return (sin(upper), _HANGING[0][1], -cos(upper)), (sin(fore), _HANGING[1][1], -cos(fore))

    return Posture.of(arm(swing), arm(-swing), lean=0.05 * pace)


def talk(time: float) -> Posture:
    beat, slow = sin(5.0 * time), sin(1.7 * time)
    left = (0.05, 0.25, -1.0), (1.0, 0.1 - 0.25 * slow, -0.45 + 0.4 * sin(2.3 * time))
    right = (0.2, 0.28, -1.0), (1.0, 0.25 + 0.3 * slow, 0.3 + 0.25 * beat)
    return Posture.of(left, right, nod=0.06 * sin(3.1 * time))


def wave(time: float) -> Posture:
    return Posture.of(_HANGING, ((0.4, 1.0, -0.05), (0.45, 0.15 + 0.4 * sin(8.0 * time), 1.0)))


def point(time: float) -> Posture:
    sweep = 0.55 + 0.3 * sin(1.2 * time)
    return Posture.of(_HANGING, ((1.0, sweep, -0.05), (1.0, sweep - 0.15, 0.2)))


def stretch(time: float) -> Posture:
    reach = 0.7 + 0.25 * sin(1.5 * time)
    arm = (0.3, 0.8, reach), (0.5, 0.15, 1.0)
    return Posture.of(arm, arm, lean=-0.07, nod=-0.15)


def hands_on_hips(time: float) -> Posture:
    return Posture.of(_ON_HIP, _ON_HIP, lean=0.03 * sin(time))


def crouch(time: float) -> Posture:
    resting = (0.65, 0.3, -0.8), (1.0, -0.2, 0.15)
    reaching = (0.9, 0.25, -0.7), (1.0, 0.1 + 0.2 * sin(2.0 * time), -0.3)
    return Posture.of(resting, reaching, lean=0.55, squat=0.42, nod=-0.2)


SOLO_GESTURES: tuple[Gesture, ...] = (wave, point, stretch, hands_on_hips, crouch)
