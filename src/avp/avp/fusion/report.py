"""From tracks to the skeletons that users see."""

import numpy as np

from avp.compiled import kernel
from avp.fusion.existence import is_believed
from avp.fusion.face import face_joint
from avp.fusion.state import FACE_COUNT, SHOULDER, VELOCITY, trunk_mean
from avp.geometry.skeleton import JOINT_COUNT
from avp.geometry.small_algebra import add_matrix, diagonal, matrix_at, store_matrix, store_vector, vector_at

_SETTING_OFF, _BLINK = 0.3, 0.3  # m/s, once unseen for this many seconds

#: Ids, joints, covariances and trunk velocities, as `Skeletons` holds them.
Description = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def describe_believed(tracks: np.ndarray, unconfirmed_since: float, tunings: np.ndarray) -> Description:
    """Of the people, and of the unconfirmed tracks that were born after `unconfirmed_since`."""
    keep = np.empty(len(tracks), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        keep[index] = is_believed(track) and (track.id != 0 or track.born > unconfirmed_since)
    return describe(tracks, np.flatnonzero(keep), tunings)


@kernel
def describe(tracks: np.ndarray, chosen: np.ndarray, tunings: np.ndarray) -> Description:
    ids = np.empty(len(chosen), np.int64)
    joints = np.empty((len(chosen), JOINT_COUNT, 3))
    covariances = np.empty((len(chosen), JOINT_COUNT, 3, 3))
    velocities = np.empty((len(chosen), 3))
    for row in range(len(chosen)):
        track = tracks[chosen[row]]
        tuning = tunings[track.from_robot]
        ids[row] = track.id
        store_vector(velocities[row], 0, trunk_mean(track.mean, VELOCITY))
        unaveraged = tuning.lasting_share * track.disagreement / max(track.view_count, 1.0)
        # The filter expects someone still to stay so, but unwatched they may have left.
        unseen = track.stamp - max(track.last_seen, track.born)
        strayed = (1 - track.activity.max()) * _SETTING_OFF * max(unseen - _BLINK, 0.0)
        lasting = diagonal(tuning.bias_sigma**2 + unaveraged + track.camera_variance + strayed**2)
        for joint in range(JOINT_COUNT):
            if joint < FACE_COUNT:
                point, covariance = face_joint(track, joint)
                for shoulder in (3 * SHOULDER, 3 * SHOULDER + 3):
                    covariance = add_matrix(covariance, matrix_at(track.covariance, shoulder, shoulder), 0.5)
            else:
                start = 3 * (joint - FACE_COUNT)
                point, covariance = vector_at(track.mean, start), matrix_at(track.covariance, start, start)
            store_vector(joints[row, joint], 0, point)
            store_matrix(covariances[row, joint], 0, 0, add_matrix(covariance, lasting, 1.0))
    return ids, joints, covariances, velocities
