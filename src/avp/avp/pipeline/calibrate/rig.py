"""A rig's extrinsics, refined from the people in it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.pipeline.calibrate.bundle import Adjusted, adjust_cameras
from avp.pipeline.scale import settle
from avp.pipeline.survey import Survey, take_survey
from avp.pipeline.survey_matching import match_people
from avp.recordings.names import listed
from avp.recordings.recording import Recording
from avp.recordings.world import World

_log = logging.getLogger(__name__)

#: rad by which cameras may miss each other when people are matched, in each round of matching and adjusting.
_TOLERANCES = np.radians([6.0, 3.0, 1.0])
_MOST_INSTANTS = 200
_IMAGES = 1200  # for the networks: about a minute on a CPU
_MOST_SIGHTINGS = 100_000  # points times cameras: 0.1 s and 60 MB a step
_FEWEST_SIGHTINGS = 200  # of joints, that tie a camera to another: a dozen poses
_WORST_MISS = 0.06  # of a person's size in the image; right keypoints miss by a third of that
_LEAST_TRAVEL = 0.1  # of a person's size in the image: the spread of their places there, in some camera
_SAME_PLACE = 0.03  # rad, or 13 cm across a room. A joint that stays there is seen with the same error again
_SAME_ERROR = 2.0  # places that share an error, as neighbouring joints do
_LOOSE, _TOO_LOOSE = np.radians([0.5, 1.5])  # sigmas of a camera's turn: for a warning, and for a refusal


@dataclass(frozen=True)
class CameraChange:
    name: str
    moved: float  # in the cameras' unit
    turned: float  # rad
    before: float  # px; the median miss of its keypoints
    after: float


@dataclass(frozen=True, eq=False)
class RigFit:
    cameras: list[Camera]
    changes: list[CameraChange]
    poses: int  # of people, each seen by two or more cameras


def refine_recording(
    recording: Recording,
    model: str = "full",
    detector: Path | None = None,
    device: str = "auto",
    on_frame: Callable[[], None] | None = None,
) -> tuple[RigFit, World]:
    """In metres with z up, as `reconstruct` has the given rig. The world tells how that was read."""
    _require_rig(recording)
    estimator = None
    if recording.has_images:
        from avp.perception.estimator import PoseEstimator

        estimator = PoseEstimator(model, device, detector=detector)
    survey = take_survey(recording, estimator, on_frame, _IMAGES)
    fit, old = refine_rig(survey), recording.world
    world = settle(recording, survey.with_cameras(fit.cameras))  # now that the rays meet
    changes = [replace(each, moved=each.moved * world.scale / old.scale) for each in fit.changes]
    return RigFit([world.moved(camera, old) for camera in fit.cameras], changes, fit.poses), world


def _require_rig(recording: Recording) -> None:
    if moving := [stream.camera.name for stream in recording.streams if stream.camera_at]:
        raise InputError(
            f"A rig's cameras stand still, and these move: {listed(moving)}. Choose the others with "
            "--cameras, or see `avp calibrate mount`."
        )
    if len(recording.cameras) < 2:
        raise InputError("A rig needs at least two cameras.")


def refine_rig(survey: Survey) -> RigFit:
    """People fix no frame or scale, so those stay the ones that move the cameras least."""
    given = cameras = survey.cameras
    for tolerance in _TOLERANCES:
        matches = match_people(survey.with_cameras(cameras), _MOST_INSTANTS, tolerance)
        every = max(-(-matches.sigma.size // _MOST_SIGHTINGS), 1)
        people = matches.pixels[::every]
        pixels = people.swapaxes(1, 2).reshape(-1, len(given), 2)
        sigma = matches.sigma[::every].swapaxes(1, 2).reshape(-1, len(given))
        _require_ties(given, np.isfinite(sigma))
        adjusted = adjust_cameras(given, pixels, sigma)
        cameras = adjusted.cameras

    focals = np.array([camera.intrinsics.focal for camera in given])
    before = focals * np.nanmedian(adjust_cameras(given, pixels, sigma, free=()).misses, axis=0)
    after = focals * np.nanmedian(adjusted.misses, axis=0)
    lowest, highest = np.fmin.reduce(people, axis=2), np.fmax.reduce(people, axis=2)
    sizes = np.nanmedian(np.linalg.norm(highest - lowest, axis=-1), axis=0)
    travel = np.nanstd((lowest + highest) / 2, axis=0).max(axis=1)
    if (travel < _LEAST_TRAVEL * sizes).all():
        raise InputError("Someone who keeps to one spot cannot fix a rig. Have them walk all over the room.")
    if wrong := [given[index].name for index in np.flatnonzero(after > _WORST_MISS * sizes)]:
        raise InputError(
            f"No pose near the given one makes these cameras agree with the rest: {listed(wrong)}. Their "
            "lens or timing may be wrong, or their images another camera's: see `avp check`."
        )
    _require_firm(adjusted, pixels / focals[:, None])
    changes = [
        CameraChange(
            old.name,
            float(np.linalg.norm(new.position - old.position)),
            float(Rotation.from_matrix(new.rotation @ old.rotation.T).magnitude()),
            *misses,
        )
        for old, new, *misses in zip(given, cameras, before.tolist(), after.tolist(), strict=True)
    ]
    return RigFit(cameras, changes, len(people))


def _require_ties(cameras: list[Camera], seen: np.ndarray) -> None:
    _, groups = connected_components(seen.T.astype(float) @ seen >= _FEWEST_SIGHTINGS)
    if not groups.any():
        return
    if np.bincount(groups).max() == 1:
        raise InputError(
            "Too few people were matched between any two cameras. Someone must walk about in view of "
            "several, and the given poses be right to about 5 degrees."
        )
    apart = [cameras[index].name for index in np.flatnonzero(groups != np.bincount(groups).argmax())]
    raise InputError(
        f"Too few people were matched between the rest and {listed(apart)}, which saw nobody with them or "
        "are over about 5 degrees off. See `avp check`, or choose the rest with --cameras."
    )


def _require_firm(adjusted: Adjusted, angles: np.ndarray) -> None:
    """By the error of each camera's turn against the others', which the choice of frame does not touch.

    `angles` is (P, C, 2): the keypoints over their cameras' focal lengths.
    """
    seen = np.isfinite(angles[..., 0])
    places = np.column_stack([np.nonzero(seen)[1], np.round(angles[seen] / _SAME_PLACE)])
    repeats = len(places) / len(np.unique(places, axis=0))
    turns = adjusted.covariance[:, 3:, :, 3:].trace(axis1=1, axis2=3)
    variances = (turns.diagonal() - 2 * turns.mean(axis=1) + turns.mean()).clip(0)
    sigmas = np.sqrt(_SAME_ERROR * repeats * variances)
    if loose := [adjusted.cameras[index].name for index in np.flatnonzero(sigmas > _LOOSE)]:
        text = (
            f"The people fix these cameras only to {np.degrees(sigmas.max()):.1f} degrees: {listed(loose)}. "
            "Have someone walk all over the room."
        )
        if sigmas.max() > _TOO_LOOSE:
            raise InputError(text)
        _log.warning(text)
