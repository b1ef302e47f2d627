"""The flight policy that goes where it expects to learn most, soonest, beyond what the other cameras see."""

from dataclasses import replace

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.viewpoint.flight import (
    FlightPolicy,
    Mate,
    Viewpoint,
    aim,
    bearing,
    direction,
    field_of_view,
    floor_under,
    pitch_of,
)
from avp.viewpoint.gain import Candidates, after_views, expected_gains

_HEADINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_TRAVEL_TIMES = (1.0, 2.0, 3.5)  # s at full speed
_HEIGHTS = (1.4, 1.9)  # m above the feet
_WAYPOINTS = (0.4, 1.0)  # shares of the way: the camera films while it travels
_DISCOUNT = 12.0  # s of travel that lower a gain to 1/e
_DRIFT = 0.06  # m by which a joint strays unseen, so that keeping a known person in view has a value
_MATE_AHEAD = 1.0  # s along its way, at which another robot is taken to film
_LONGEST_DEVIATION = 0.3  # m; someone lost counts no more than this, or the rest would be lost in turn
_COMMITMENT = 0.12  # share of the value for keeping on, as turning about costs time
_CROWDING_COST = 0.3  # m of gain for each metre too near a person, an obstacle or a robot


class GreedyFlight(FlightPolicy):
    _course = np.zeros(3)

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        here, unknown = camera.position, self._left_to_learn(people)
        goals = self._goals(here, people)
        ways = here + np.multiply.outer(_WAYPOINTS, goals - here)
        room = self.room(ways, people)
        # The robot finds a way around, but cannot stay where there is no room.
        roomy = room[-1] >= min(room[-1].max(), 0)
        goals, way, room = goals[roomy], ways[:, roomy].reshape(-1, 3), room[:, roomy]

        # Everyone at once, or, where they do not fit, one of them.
        target, spans = aim(way, people)
        subjects = [people]
        if len(people) > 1 and (spans > field_of_view(camera)).any():
            subjects += [people.select([row]) for row in range(len(people))]
        targets = np.array([target, *(aim(way, subject)[0] for subject in subjects[1:])])
        positions = np.tile(way, (len(subjects), 1))
        views = _views(camera, positions, targets.reshape(-1, 3), self.pitch)
        gains = expected_gains(unknown, views).sum(axis=1)
        values = gains.reshape(len(subjects), len(_WAYPOINTS), -1).mean(axis=1)

        distances = np.linalg.norm(goals - here, axis=-1)
        values *= np.exp(-distances / self.limits.speed / _DISCOUNT)
        values *= 1 + _COMMITMENT * ((goals - here) @ self._course) / (distances + 1e-6)
        crowding = np.maximum(-room.min(axis=0), 0)
        subject, best = np.unravel_index(np.argmax(values - _CROWDING_COST * crowding), values.shape)
        self._course = (goals[best] - here) / (distances[best] + 1e-6)
        # The robot faces its target from the start, so aim for the first stretch.
        return Viewpoint(goals[best], aim(((here + way[best]) / 2)[None], subjects[subject])[0][0])

    def _left_to_learn(self, people: Skeletons) -> Skeletons:
        """The people, as uncertain as they will be once the other cameras have seen them."""
        company = self.company
        covariance = people.covariance + _DRIFT**2 * np.eye(3)
        variance = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None]
        people = replace(people, covariance=covariance * np.minimum(_LONGEST_DEVIATION**2 / variance, 1))
        for mate in company.robots:
            people = after_views(people, self._expected_view(mate))
        return after_views(people, Candidates.of(company.fixed)) if company.fixed else people

    def _expected_view(self, mate: Mate) -> Candidates:
        camera, goal = mate.camera, mate.goal
        if goal is None:
            return Candidates.of([camera])
        way, reach = goal.position - camera.position, _MATE_AHEAD * self.limits.speed
        position = camera.position + way * reach / max(float(np.linalg.norm(way)), reach)
        return _views(camera, position[None], goal.look_at[None], pitch_of(camera))

    def _goals(self, here: np.ndarray, people: Skeletons) -> np.ndarray:
        steps = np.multiply.outer(_TRAVEL_TIMES, self.limits.speed * direction(_HEADINGS)).reshape(-1, 3)
        goals = np.tile(np.vstack([here, here + steps]), (len(_HEIGHTS), 1, 1))
        goals[..., 2] = floor_under(people) + np.array(_HEIGHTS)[:, None]
        return self.inside(goals.reshape(-1, 3))


def _views(camera: Camera, positions: np.ndarray, targets: np.ndarray, pitch: float) -> Candidates:
    """The camera at each position, turned about z alone to face its target."""
    forward = direction(bearing(targets - positions))
    up, sine, cosine = np.array([0.0, 0.0, 1.0]), np.sin(pitch), np.cos(pitch)
    right = forward[:, [1, 0, 2]] * (1, -1, 0)
    axes = np.stack([right, sine * forward - cosine * up, cosine * forward + sine * up], axis=1)
    lens, count = camera.intrinsics, len(positions)
    return Candidates(
        positions, np.ascontiguousarray(axes), np.tile(lens.bounds, (count, 1)), np.full(count, lens.focal)
    )
