"""The flight policy that goes where it expects to learn most, soonest."""

from dataclasses import replace

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import look_at
from avp.viewpoint.flight import FlightPolicy, Viewpoint, aim, bearing, direction, floor_under
from avp.viewpoint.gain import Candidates, expected_gains

_HEADINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_TRAVEL_TIMES = (1.0, 2.0, 3.5)  # s at full speed
_HEIGHTS = (1.4, 1.9)  # m above the feet
_WAYPOINTS = (0.4, 1.0)  # shares of the way: the camera films while it travels
_DISCOUNT = 12.0  # s of travel that lower a gain to 1/e
_DRIFT = 0.06  # m by which a joint strays unseen, so that keeping a known person in view has a value
_LONGEST_DEVIATION = 0.3  # m; someone lost counts no more than this, or the rest would be lost in turn
_COMMITMENT = 0.12  # share of the value for keeping on, as turning about costs time
_CROWDING_COST = 0.3  # m of gain for each metre too near a person
_PITCH_SMOOTHING = 0.15  # the body tilts as it accelerates; the mount's pitch is the mean


class GreedyFlight(FlightPolicy):
    _pitch: float | None = None
    _course = np.zeros(3)

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        pitch = float(np.arcsin(camera.rotation[2, 2]))
        self._pitch = pitch if self._pitch is None else self._pitch + _PITCH_SMOOTHING * (pitch - self._pitch)
        here, people = camera.position, _bounded(people)
        goals = self._goals(here, people)
        way = np.concatenate([here + share * (goals - here) for share in _WAYPOINTS])

        # Everyone at once, or, where they do not fit, one of them.
        subjects = [people, *(people.select([row]) for row in range(len(people)) if len(people) > 1)]
        targets = np.array([aim(way, subject)[0] for subject in subjects])
        gains = np.array([self._gains(people, camera, way, each, self._pitch) for each in targets])
        values = gains.reshape(len(subjects), len(_WAYPOINTS), -1).mean(axis=1)

        distances = np.linalg.norm(goals - here, axis=-1)
        values *= np.exp(-distances / self.limits.speed / _DISCOUNT)
        values *= 1 + _COMMITMENT * ((goals - here) @ self._course) / (distances + 1e-6)
        crowding = np.maximum(-self.room(way, people), 0).reshape(len(_WAYPOINTS), -1).max(axis=0)
        subject, best = np.unravel_index(np.argmax(values - _CROWDING_COST * crowding), values.shape)
        self._course = (goals[best] - here) / (distances[best] + 1e-6)
        # The robot faces its target from the start, so aim for the first stretch.
        return Viewpoint(goals[best], aim(((here + way[best]) / 2)[None], subjects[subject])[0][0])

    def _goals(self, here: np.ndarray, people: Skeletons) -> np.ndarray:
        steps = [self.limits.speed * seconds * direction(_HEADINGS) for seconds in _TRAVEL_TIMES]
        spots = (here + np.concatenate([np.zeros((1, 3)), *steps]))[:, :2]
        floor = floor_under(people)
        return self.inside(np.array([[*spot, floor + height] for height in _HEIGHTS for spot in spots]))

    @staticmethod
    def _gains(
        people: Skeletons, camera: Camera, positions: np.ndarray, targets: np.ndarray, pitch: float
    ) -> np.ndarray:
        """Of the camera at each position, turned about z alone to face its target."""
        forward = direction(bearing(targets - positions))
        up = np.broadcast_to([0.0, 0.0, 1.0], forward.shape)
        body_axes = np.stack([forward, np.cross(up, forward), up], axis=1)
        mount = look_at(np.zeros(3), np.array([np.cos(pitch), 0, np.sin(pitch)]))[:3, :3]
        lens, count = camera.intrinsics, len(positions)
        views = Candidates(
            positions, mount.T @ body_axes, np.tile(lens.bounds, (count, 1)), np.full(count, lens.focal)
        )
        return expected_gains(people, views).sum(axis=1)


def _bounded(people: Skeletons) -> Skeletons:
    covariance = people.covariance + _DRIFT**2 * np.eye(3)
    variance = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None]
    return replace(people, covariance=covariance * np.minimum(_LONGEST_DEVIATION**2 / variance, 1))
