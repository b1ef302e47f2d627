"""The standard normal numbers behind the modelled detector's errors, and how long each of them lasts."""

import math

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, Skeletons
from avp.sim.keypoint_errors import KeypointErrors

# Kernels are compiled with these, so this file names avp.compiled, whose cache then follows its changes.
LOOK_SIZE = 8  # numbers in an appearance; few, so that some people happen to look alike
#: A person's numbers are in rows of one for each joint...
X, Y, DOUBT, SURPRISE, FAR_OFF, MISSING, ACROSS, DOWN, DEPTH, OF_POSE = range(10)
#: ...but the last row, which holds these for the whole pose. `LOOK` is the first of `LOOK_SIZE`.
FINDING, TROUBLE, LEANING, SWAP, CHANGE, ORDER, LOOK = range(7)
_SHAPE = OF_POSE + 1, JOINT_COUNT
_WAVES = 64  # in a field; a mean over any number of views keeps about this fraction of its variance
_LIMB_NUMBERS = 3 * (LIMB_JOINTS.stop - LIMB_JOINTS.start)


class Luck:
    def __init__(self, errors: KeypointErrors, random: np.random.Generator) -> None:
        self._random, self._memory = random, errors.memory
        self._latest: dict[tuple[str, int], tuple[float, np.ndarray]] = {}
        self._fields: dict[int, np.ndarray] = {}
        self._waves: np.ndarray | None = None
        lasting = np.zeros(_SHAPE)
        if errors.reach is None:
            lasting[[X, Y]] = errors.lasting_share
            lasting[DOUBT] = lasting[OF_POSE, [FINDING, TROUBLE, LEANING]] = 1.0
        else:
            lasting[:] = 1.0
            lasting[[X, Y, ACROSS, DOWN, DEPTH]] = errors.lasting_share
            lasting[OF_POSE, [FINDING, ORDER]] = 0.0  # `refound` makes a loss last
            # Frequencies of Cauchy's distribution give the correlation exp(-change / reach).
            lengths = (
                errors.reach * math.sqrt(_LIMB_NUMBERS / 3) * np.abs(random.standard_normal(_WAVES // 2))
            )
            self._waves = random.standard_normal((_LIMB_NUMBERS, _WAVES // 2)) / lengths
        self._lasting, self._fresh = np.sqrt(lasting), np.sqrt(1 - lasting)

    def draw(self, camera: str, truth: Skeletons, poses: np.ndarray) -> np.ndarray:
        """(people, rows, 17) for one image, in which they are seen with these `Viewing.pose`s."""
        lasting = self._in_time(camera, truth) if self._waves is None else self._in_view(truth, poses)
        return self._lasting * lasting + self._fresh * self._random.standard_normal(lasting.shape)

    def _in_time(self, camera: str, truth: Skeletons) -> np.ndarray:
        noise = self._random.standard_normal((len(truth), *_SHAPE))
        for row, person in enumerate(truth.ids.tolist()):
            if (camera, person) in self._latest:
                then, before = self._latest[camera, person]
                kept = math.exp(-abs(truth.stamp - then) / self._memory)
                noise[row] = kept * before + math.sqrt(1 - kept**2) * noise[row]
            self._latest[camera, person] = truth.stamp, noise[row]
        return noise

    def _in_view(self, truth: Skeletons, poses: np.ndarray) -> np.ndarray:
        """Each person has a random function of the pose as seen, so the same view always errs alike."""
        phases = poses[:, LIMB_JOINTS].reshape(len(poses), _LIMB_NUMBERS) @ self._waves
        waves = np.exp(1j * phases).view(float)  # cosines and sines
        noise = np.empty((len(truth), *_SHAPE))
        for row, person in enumerate(truth.ids.tolist()):
            if person not in self._fields:
                weights = self._random.standard_normal((math.prod(_SHAPE), _WAVES))
                self._fields[person] = weights / math.sqrt(_WAVES / 2)
            np.dot(self._fields[person], waves[row], noise[row].reshape(-1))
        return noise
