"""Scout's environment: choose views for the tracker, and be paid for agreeing with the others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import Skeletons
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import Scene
from avp.training.consensus import NOBODY, consensus
from avp.training.scout.agreement import Evidence, disagreement
from avp.viewpoint.rig import Situation
from avp.viewpoint.scout import ALONE, IN_COMPANY
from avp.viewpoint.scout_state import CAMERA_FEATURES, PAIR_FEATURES, ScoutState

MOST_CAMERAS, MOST_PEOPLE = 32, 16  # in an observation; an episode draws that many cameras from a larger rig
STOP = MOST_CAMERAS
_INSTANTS = 10
_SLOWEST_FPS = 2.0  # to which faster scenes are thinned
_WITNESSES = 2  # views that stay untaken, where the rig has enough
_SMALL_RIG_SHARE = 0.5  # of episodes, which offer a few of the cameras. All of them still judge
_PLAIN_KEYPOINTS_SHARE = 0.2  # of episodes, which lack monocular 3d and appearance, as OpenPose's files do
_KEPT_SEQUENCES = 300  # of about 0.7 MB


class ScoutEnv(gymnasium.Env):
    """An episode is up to ten instants. An action is a camera, or STOP for the next instant.

    The reward is the metres by which the view lowers the people's summed disagreement, less `price`.
    `info["gains"]` holds those metres for every camera: by person, then for those not yet found, and for
    the view ALONE and IN_COMPANY.
    """

    observation_space = spaces.Dict(
        pairs=spaces.Box(-np.inf, np.inf, (MOST_CAMERAS, MOST_PEOPLE, PAIR_FEATURES)),
        cameras=spaces.Box(-np.inf, np.inf, (MOST_CAMERAS, CAMERA_FEATURES)),
        free=spaces.MultiBinary(MOST_CAMERAS),
        people=spaces.Discrete(MOST_PEOPLE + 1),
        taken=spaces.Discrete(MOST_CAMERAS),
        last=spaces.Discrete(2),
    )

    def __init__(self, scenes: Sequence[Scene], price: float = 0.0) -> None:
        self.action_space = spaces.Discrete(MOST_CAMERAS + 1)
        self._scenes, self._price = scenes, price
        lengths = np.array([len(scene) * min(_SLOWEST_FPS / scene.description.fps, 1) for scene in scenes])
        self._chances = np.maximum(lengths, _INSTANTS) / np.maximum(lengths, _INSTANTS).sum()
        self._evidence = lru_cache(_KEPT_SEQUENCES)(self._weigh)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        """`options["views"]` is the most that an instant gets."""
        super().reset(seed=seed)
        random = self.np_random
        sequence = self._draw_sequence()
        self._instants = list(zip(self._frames(*sequence), self._evidence(*sequence), strict=True))
        # Playing backwards, and from a later start, makes more of little data.
        self._direction = int(random.choice([1, -1]))
        self._instants = self._instants[:: self._direction][random.integers(len(self._instants) // 2 + 1) :]
        names = sorted({view.camera.name for frame, _ in self._instants for view in frame.views})
        count = random.integers(4, 13) if random.random() < _SMALL_RIG_SHARE else MOST_CAMERAS
        self._offered = set(random.permutation(names)[:count])
        self._plain = random.random() < _PLAIN_KEYPOINTS_SHARE
        self._most_views = (options or {}).get("views", MOST_CAMERAS)
        self._tracker, self._state = Tracker(), ScoutState()
        self._views: list[Observation] = []
        self._taken: list[int] = []
        self._next_instant()
        return self._observe()

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        """A camera that is not free counts as STOP."""
        reward = 0.0
        if looks := action in self._outcomes:
            reward = float(self._gains[action, :, ALONE].sum()) - self._price
            self._tracker = self._outcomes[action]
            self._taken.append(action)
        if not looks or len(self._taken) >= self._budget:
            self._next_instant()
        observation, info = self._observe()
        return observation, reward, not self._views, False, info

    def _draw_sequence(self) -> tuple[int, int, int]:
        """A scene, its first frame and the stride."""
        number = int(self.np_random.choice(len(self._scenes), p=self._chances))
        scene = self._scenes[number]
        longest = max(min(scene.description.fps / _SLOWEST_FPS, len(scene) / _INSTANTS), 1)
        stride = round(longest ** self.np_random.random())
        starts = range(0, max(len(scene) - (_INSTANTS - 1) * stride, 1), _INSTANTS // 2)
        return number, int(self.np_random.choice(starts)), stride

    def _frames(self, number: int, start: int, stride: int) -> list[PreparedFrame]:
        scene = self._scenes[number]
        return [scene.frames(index, index + 1)[0] for index in range(len(scene))[start::stride][:_INSTANTS]]

    def _weigh(self, number: int, start: int, stride: int) -> list[Evidence]:
        frames = self._frames(number, start, stride)
        return [
            Evidence(frame.views, agreed) for frame, agreed in zip(frames, consensus(frames), strict=True)
        ]

    def _next_instant(self) -> None:
        """Leaves no views when the episode is over."""
        self._earlier, self._views, self._taken = [self._views[index] for index in self._taken], [], []
        while self._instants and not self._views:
            frame, self._judge = self._instants.pop(0)
            self._rows = [row for row, view in enumerate(frame.views) if view.camera.name in self._offered]
            self._views = [self._as_offered(frame.views[row]) for row in self._rows]
            self._budget = min(self._most_views, len(self._views), max(len(frame.views) - _WITNESSES, 1))

    def _as_offered(self, view: Observation) -> Observation:
        found = replace(view.detections, monocular=None, appearance=None) if self._plain else view.detections
        return Observation(self._direction * view.stamp, view.camera, found)

    def _observe(self) -> tuple[dict, dict]:
        pairs = np.zeros((MOST_CAMERAS, MOST_PEOPLE, PAIR_FEATURES), np.float32)
        cameras, free = np.zeros((MOST_CAMERAS, CAMERA_FEATURES), np.float32), np.zeros(MOST_CAMERAS, np.int8)
        self._gains = np.zeros((MOST_CAMERAS, MOST_PEOPLE + 1, 2), np.float32)
        self._outcomes: dict[int, Tracker] = {}
        count = 0
        if views := self._views:
            people = self._tracker.skeletons(views[0].stamp, unconfirmed=True)
            seen = [views[index] for index in self._taken]
            situation = Situation(people, [view.camera for view in views], self._taken, seen, self._earlier)
            its_pairs, cameras[: len(views)] = self._state.features(situation)
            count = min(its_pairs.shape[1], MOST_PEOPLE)
            pairs[: len(views), :count] = its_pairs[:, :count]
            self._try_each_view(people)
            free[list(self._outcomes)] = 1
        observation = {"pairs": pairs, "cameras": cameras, "free": free, "people": count}
        progress = {"taken": len(self._taken), "last": int(len(self._taken) + 1 == self._budget)}
        return observation | progress, {"gains": self._gains}

    def _try_each_view(self, people: Skeletons) -> None:
        free = [index for index in range(len(self._views)) if index not in self._taken]
        untaken = self._judge.without([self._rows[index] for index in self._taken])
        _, rows = disagreement(self._state.people, untaken)
        columns = np.where(rows == NOBODY, MOST_PEOPLE, rows.clip(max=MOST_PEOPLE))

        def gains(tracker: Tracker, before: Skeletons, witnesses: np.ndarray, index: int) -> np.ndarray:
            tracker.update([self._views[index]])
            # The same views judge before and after, and this one is not among them.
            witnesses = witnesses - self._judge.equations[self._rows[index]]
            after = tracker.skeletons(unconfirmed=True)
            drops = disagreement(before, witnesses)[0] - disagreement(after, witnesses)[0]
            return np.bincount(columns, drops, MOST_PEOPLE + 1)

        for index in free:
            self._outcomes[index] = self._tracker.fork()
            self._gains[index, :, ALONE] = gains(self._outcomes[index], people, untaken, index)

        # Each half of the cameras gets one view for company from the other half.
        spare = len(self._judge.equations) - len(self._taken) - 1 - _WITNESSES
        halves = np.array_split(self.np_random.permutation(free), 2)
        for half, others in (halves, halves[::-1]):
            company, tracker = others[: int(spare > 0)], self._tracker.fork()
            tracker.update([self._views[index] for index in company])
            witnesses = self._judge.without([self._rows[index] for index in [*self._taken, *company]])
            before = tracker.skeletons(people.stamp, unconfirmed=True)
            for index in half:
                self._gains[index, :, IN_COMPANY] = gains(tracker.fork(), before, witnesses, index)
