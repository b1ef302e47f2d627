"""How a robot's camera is turned on it, and how late its stamps are, from the corners of the room.

The corners tell how the camera moved. The mount and the delay are those under which the robot's own poses,
with their drifting error, tell the same. The camera's few centimetres of offset are lost in that error.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.fusion.adjustment import CORNER, USUAL_NEARNESS, reduce_to_poses
from avp.fusion.odometry import VIEW, corrected_poses, error_prior
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import R_BODY_OPTICAL, rigid
from avp.perception.detections import Scenery
from avp.pipeline.calibrate.stretch import (
    EARLIEST,
    FEWEST_IMAGES,
    LATEST,
    BodyAt,
    Stretch,
    lasting,
    stretches,
)
from avp.recordings.messages import ANGLE_SIGMA, POSITION_SIGMA

#: What is sought: turns about the camera's own forward, left and up axes in rad, and the delay in s.
UNKNOWNS = ("roll", "pitch", "yaw", "delay")
#: The sigmas above which a flight has not shown them. Each misplaces someone 3 m away by about 5 cm.
SHOWN_BELOW = np.array([*np.radians([1.0, 1.0, 1.0]), 0.02])
#: px of error that a corner is allowed in each step: wide at first, when the poses are degrees off.
_PIXEL_SIGMAS = (30, 20, 12, 8, 5, 3, 2, 1.5, 1, 1, 1, 1, 1, 1)
_PRIOR = np.array(
    [*np.radians([20.0, 20.0, 20.0]), 0.5]
)  # sigmas; they hold only what the flight leaves open
_LONGEST_STEP = np.array([*np.radians([10.0, 10.0, 10.0]), 0.05])
_SEARCH_STEP = 0.05  # s between the delays that are tried for a start
_CLEARLY_BETTER = 0.8  # share of the misfit with no delay that another must get under, to be the start
_WORST_MISFIT = np.radians(3.0)  # between the images and the robot's poses; an estimate in flight has a third
_WORST_MISS = np.radians(0.5)  # of the median corner: 3 px at 640x480, where a right fit has under one


@dataclass(frozen=True, eq=False)
class MountFit:
    T_body_camera: np.ndarray  # optical axes
    changes: np.ndarray  # (4,) of UNKNOWNS, 0 where not shown. A positive delay means late stamps
    sigmas: np.ndarray  # (4,)
    seconds: float  # of flight that were used

    @property
    def shown(self) -> np.ndarray:
        return self.sigmas < SHOWN_BELOW

    @property
    def parameter(self) -> list[float]:
        """x, y, z, roll, pitch and yaw, as the camera node's `mount`."""
        angles = Rotation.from_matrix(self.T_body_camera[:3, :3] @ R_BODY_OPTICAL.T).as_euler("xyz")
        return [*self.T_body_camera[:3, 3].tolist(), *angles.tolist()]


def fit_mount(
    images: Iterable[tuple[float, Scenery]],
    lens: Intrinsics,
    body_at: BodyAt,
    T_body_camera: np.ndarray,
) -> MountFit:
    """`images` are stamps, rising, with the corners followed there. `T_body_camera` is the mount so far."""
    parts = list(stretches(images, lens, body_at))
    changes = np.array([0.0, 0.0, 0.0, _rough_delay(parts, T_body_camera)])
    fits = [
        _StretchFit(part, posed, T_body_camera, changes)
        for part in parts
        if (posed := part.posed(changes[3])).sum() >= FEWEST_IMAGES and len(lasting(part.seen[:, posed]))
    ]
    if not fits:
        raise InputError(
            "No corners of the room could be followed for two seconds while the robot reported its pose. "
            "It needs a lit room with some texture, and at least 2 images a second."
        )
    prior = np.diag(_PRIOR**-2.0)
    for pixels in _PIXEL_SIGMAS:
        equations = [fit.linearise(changes, (pixels / lens.focal) ** 2) for fit in fits]
        informations, slopes, pulls = map(np.array, zip(*equations, strict=True))
        information, slope = informations.sum(axis=0) + prior, slopes.sum(axis=0) + prior
        slope[3, 3] = max(slope[3, 3], information[3, 3])  # in a hover it is noise, of either sign
        step = np.linalg.solve(slope, pulls.sum(axis=0) - prior @ changes)
        step /= max(np.abs(step / _LONGEST_STEP).max(), 1)
        changes = changes + step
        for fit in fits:
            fit.follow(step)

    misfit = np.median(np.concatenate([fit.misfits for fit in fits]))
    miss = np.median(np.concatenate([fit.misses for fit in fits]))
    if not (misfit < _WORST_MISFIT and miss < _WORST_MISS):
        raise InputError(
            "The images and the robot's poses disagree under any mount near the given one. Check that "
            "`mount` is roughly right, that the lens is this camera's, that the image is neither upside down "
            f"nor mirrored, and that the delay is under {LATEST:g} s."
        )
    # The noise that is assumed, or the stretches' own scatter where that is more.
    covariance = np.linalg.inv(information)
    sigmas = np.sqrt(np.maximum(covariance.diagonal(), ((pulls @ covariance) ** 2).sum(axis=0)))
    changes = np.where(sigmas < SHOWN_BELOW, changes, 0.0)
    seconds = sum(float(np.ptp(fit.views["stamp"])) for fit in fits)
    return MountFit(_turned(T_body_camera, changes), changes, sigmas, seconds)


def _turned(T_body_camera: np.ndarray, changes: np.ndarray) -> np.ndarray:
    return T_body_camera @ rigid(Rotation.from_rotvec(changes[:3] @ R_BODY_OPTICAL).as_matrix(), np.zeros(3))


def _rough_delay(parts: Sequence[Stretch], T_body_camera: np.ndarray) -> float:
    """That at which the robot's turns are most like the images'."""
    delays = np.arange(EARLIEST, LATEST + _SEARCH_STEP / 2, _SEARCH_STEP)
    misfits = np.zeros(len(delays))
    for part in parts:
        seen = part.seen_turns() @ T_body_camera[:3, :3].T
        posed = np.all([part.posed(delay) for delay in delays], axis=0)
        for index, delay in enumerate(delays):
            turns = Rotation.from_matrix(part.bodies(delay)[:, :3, :3])
            misses = np.linalg.norm((turns[:-1].inv() * turns[1:]).as_rotvec() - seen, axis=1)
            misfits[index] += np.nansum(misses[posed[:-1] & posed[1:]])
    clear = misfits.min() < _CLEARLY_BETTER * misfits[np.abs(delays).argmin()]
    return float(delays[misfits.argmin()]) if clear else 0.0


def _between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(K, 6) shifts and turns in world axes that take K poses to K others."""
    turns = Rotation.from_matrix(ends[:, :3, :3] @ starts[:, :3, :3].swapaxes(1, 2))
    return np.hstack([ends[:, :3, 3] - starts[:, :3, 3], turns.as_rotvec()])


class _StretchFit:
    """The camera's true poses in one stretch and its corners, which are eliminated to leave the UNKNOWNS."""

    def __init__(self, part: Stretch, posed: np.ndarray, mount: np.ndarray, changes: np.ndarray) -> None:
        self._part, self._posed, self._mount = part, posed, mount
        self._seen = np.ascontiguousarray(lasting(part.seen[:, posed]))
        self.views = np.zeros(posed.sum(), VIEW)
        self.views["stamp"], self.views["reported"] = part.stamps[posed], self._reported(changes)
        first = np.isfinite(self._seen[..., 0]).argmax(axis=1)
        self._corners = np.zeros(len(first), CORNER)
        self._corners["anchor"], self._corners["place"] = self.views["reported"][first], USUAL_NEARNESS
        self._corners["place"][:, :2] = self._seen[np.arange(len(first)), first]

    @property
    def misfits(self) -> np.ndarray:
        return np.linalg.norm(self.views["error"][:, 3:], axis=1)

    @property
    def misses(self) -> np.ndarray:
        """Between each sighting and its corner, on the plane z = 1."""
        poses, anchors, places = corrected_poses(self.views), self._corners["anchor"], self._corners["place"]
        rays = np.einsum("mij,mj->mi", anchors[:, :3, :3], np.insert(places[:, :2], 2, 1, axis=1))
        rays = rays[:, None] + places[:, None, 2:] * (anchors[:, None, :3, 3] - poses[:, :3, 3])
        rays = np.einsum("mki,kij->mkj", rays, poses[:, :3, :3])
        misses = np.linalg.norm(rays[..., :2] / rays[..., 2:] - self._seen, axis=-1)
        return misses[np.isfinite(self._seen[..., 0])]

    def linearise(self, changes: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (4, 4) information on the UNKNOWNS, and the slope and value of their pull."""
        views, poses, reported = self.views, corrected_poses(self.views), self._reported(changes)
        views["reported"], views["error"] = reported, _between(reported, poses)
        prior, errors = error_prior(views, POSITION_SIGMA, ANGLE_SIGMA), views["error"].ravel()

        nudge = np.array([0.0, 0.0, 0.0, 0.01])
        slopes = np.zeros((len(views), 6, 4))  # of the reported poses
        slopes[:, 3:, :3] = reported[:, :3, :3] @ R_BODY_OPTICAL.T
        slopes[..., 3] = _between(self._reported(changes - nudge), self._reported(changes + nudge)) / (
            2 * nudge[3]
        )
        # The reports' noise looks like motion, and would pass for knowledge of the delay. So the pull is
        # weighed by the motion that the images show: an instrumental variable.
        travelled = np.vstack([np.zeros(6), np.cumsum(_between(poses[:-1], poses[1:]), axis=0)])
        shown = slopes.copy()
        shown[..., 3] = -np.gradient(travelled, views["stamp"] - views["stamp"][0], axis=0)
        both = np.concatenate([slopes, shown], axis=-1).reshape(-1, 8)

        information, pull, steps, couplings = reduce_to_poses(poses, self._corners, self._seen, noise, True)
        factor = cho_factor(information + prior, check_finite=False)
        moves = cho_solve(factor, np.column_stack([pull - prior @ errors, prior @ both]), check_finite=False)
        # The steps of poses and corners: one column if the UNKNOWNS stay, and one for each that changes.
        self._pose_steps, self._corner_steps = moves[:, :5], -couplings @ moves[:, :5]
        self._corner_steps[..., 0] += steps
        weights = (prior @ both[:, 4:]).T
        products = weights @ (both - moves[:, 1:])
        return products[:, 4:], products[:, :4], weights @ (errors + moves[:, 0])

    def follow(self, step: np.ndarray) -> None:
        self.views["error"] += (self._pose_steps @ np.append(1.0, step)).reshape(-1, 6)
        self._corners["place"] += self._corner_steps @ np.append(1.0, step)

    def _reported(self, changes: np.ndarray) -> np.ndarray:
        return self._part.bodies(changes[3])[self._posed] @ _turned(self._mount, changes)
