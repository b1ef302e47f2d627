"""Scout's input, the same in training and in use: the belief, and a memory of where it has looked."""

from collections.abc import Sequence

import numpy as np

from avp.compiled import kernel
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, aim_of
from avp.geometry.occlusion import clear_share
from avp.geometry.skeleton import ANKLES, Skeletons
from avp.geometry.small_algebra import matrix_at, row_of, subtract, times_vector
from avp.viewpoint.gain import Candidates, in_image
from avp.viewpoint.missing import Missing
from avp.viewpoint.rig import Situation
from avp.viewpoint.scout_features import GEOMETRY_FEATURES, OF_THE_VIEW, pair_features
from avp.viewpoint.scout_record import RECORD_FEATURES, LookRecord

PAIR_FEATURES = GEOMETRY_FEATURES + RECORD_FEATURES
CAMERA_FEATURES = 12 + len(OF_THE_VIEW)
_FOUND = 0.7  # the chance that someone in plain sight is detected
_ARRIVAL_TIME = 10.0  # s in which a place that was empty becomes unknown again
_GAPS = (1 / 30, 0.5)  # s between instants; others count as the nearest that training had

# Places where someone unknown might stand: a sunflower of points, which covers a disc evenly.
_PLACES = 40
_TURNS = np.arange(_PLACES) * np.pi * (3 - np.sqrt(5))
_DISC = np.sqrt((np.arange(_PLACES) + 0.5) / _PLACES)[:, None] * np.transpose(
    [np.cos(_TURNS), np.sin(_TURNS), np.zeros(_PLACES)]
)
_STAGE_SHARE = 0.6  # of the cameras' distance from where they aim


class ScoutState:
    def __init__(self) -> None:
        self._cameras: Sequence[Camera] = ()
        self._unknown = np.ones(_PLACES)  # the chance that someone there would not have been found
        self._stamp, self._gap = -np.inf, _GAPS[1]
        self.people = Skeletons.nobody(0.0)  # whom the last features were of
        self.rested = np.zeros(0)  # for their cameras: views from its last to the next
        self._missing, self._record = Missing(), LookRecord()
        self._views = 0
        self._counted: Sequence[Observation] = ()
        self._last_used: dict[str, tuple[int, float]] = {}  # at which view, and when

    def features(self, situation: Situation) -> tuple[np.ndarray, np.ndarray]:
        """(cameras, people, PAIR_FEATURES) and (cameras, CAMERA_FEATURES), as float32."""
        people = self.people = self._missing.added_to(situation.people)
        cameras = situation.cameras
        self._follow(cameras, people.stamp)
        views = self._candidates
        earlier = np.array([view.camera.position for view in situation.earlier]).reshape(-1, 3)
        pairs = pair_features(people, views, views.positions[list(situation.taken)], earlier)

        believed = situation.people.joints
        feet, heads = believed[:, ANKLES].mean(axis=1), np.array(believed[:, 0], order="C")
        shown = _shown(self._places, feet, heads, views.positions, views.axes, views.bounds)
        self._remember(situation, shown)
        used = np.array([self._last_used.get(camera.name, (-np.inf, -np.inf)) for camera in cameras])
        self.rested = 1 + self._views - used[:, 0]
        columns = np.empty((len(cameras), CAMERA_FEATURES), np.float32)
        columns[:, 0] = np.sqrt(shown @ self._unknown / _PLACES)
        columns[:, 1] = shown.mean(axis=1)
        columns[:, 2] = np.exp((used[:, 0] - self._views) / 3)
        columns[:, 3] = np.exp(-abs(people.stamp - used[:, 1]) / 0.2)
        columns[:, 4] = np.exp(-abs(people.stamp - used[:, 1]) / 2.0)
        columns[:, 5] = 2 * views.axes[:, 2, 2]
        columns[:, 12:] = pairs[..., OF_THE_VIEW].sum(axis=1) / max(len(people), 1)
        columns[:, 6:12] = [
            np.sqrt(self._unknown.mean()),
            np.log(self._gap / _GAPS[1]) / 2,
            not situation.taken,
            np.log1p(min(len(situation.taken), 8)),
            min(int((people.ids > 0).sum()), 8) / 4,
            min(int((people.ids == 0).sum()), 4) / 2,
        ]
        return np.concatenate([pairs, self._record.features(people, views.positions)], axis=-1), columns

    def _remember(self, situation: Situation, shown: np.ndarray) -> None:
        """Count the views that were taken since the last decision."""
        rows = {camera.name: row for row, camera in enumerate(situation.cameras)}
        views = [*situation.earlier, *situation.seen]
        for view in views:
            if view not in self._counted:
                self._record.add(view, self.people)
                self._views += 1
                self._last_used[view.camera.name] = self._views, view.stamp
                if view.camera.name in rows:
                    self._unknown *= 1 - _FOUND * shown[rows[view.camera.name]]
        self._counted = views

    def _follow(self, cameras: Sequence[Camera], stamp: float) -> None:
        if cameras != self._cameras:
            self._cameras, self._candidates = list(cameras), Candidates.of(cameras)
            aim = aim_of(cameras)
            reach = np.linalg.norm((self._candidates.positions - aim)[:, :2], axis=1).mean()
            self._places = aim + _STAGE_SHARE * reach * _DISC
        if gap := abs(stamp - self._stamp):
            self._unknown = 1 - (1 - self._unknown) * np.exp(-gap / _ARRIVAL_TIME)
            self._stamp, self._gap = stamp, min(max(gap, _GAPS[0]), _GAPS[1])


@kernel
def _shown(
    places: np.ndarray,
    feet: np.ndarray,
    heads: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """(cameras, places): the chance that a place is in the image, and behind nobody."""
    shown = np.empty((len(positions), len(places)))
    for view in range(len(positions)):
        eye = row_of(positions, view)
        for place in range(len(places)):
            point = row_of(places, place)
            x, y, depth = times_vector(matrix_at(axes[view], 0, 0), subtract(point, eye))
            chance = in_image(x, y, depth, bounds[view])
            for person in range(len(feet)):
                chance *= clear_share(eye, point, row_of(feet, person), row_of(heads, person))
            shown[view, place] = chance
    return shown
