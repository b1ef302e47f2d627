"""People whom fusion has lately dropped. Many are still there, and a policy should look for them."""

from dataclasses import replace

import numpy as np

from avp.geometry.skeleton import Skeletons, pelvis

MISSING = -1  # their id
_REMEMBERED_FOR = 3.0  # s
_REPLACED_WITHIN = 0.6  # m between the hips of someone who was believed and someone who is
_FIRST_GUESS_WITHIN = 1.0  # m; the same for someone whom one view had placed
_DRIFT = 0.05  # m^2/s by which their joints grow less certain


class Missing:
    def __init__(self) -> None:
        self._people = Skeletons.nobody(0.0)
        self._last_believed = np.zeros(0)

    def added_to(self, believed: Skeletons) -> Skeletons:
        """The believed people, and then the missing."""
        before, stamp = self._people, believed.stamp
        apart = np.linalg.norm(pelvis(before.joints)[:, None] - pelvis(believed.joints), axis=-1)
        reach = np.where(before.ids == 0, _FIRST_GUESS_WITHIN, _REPLACED_WITHIN)[:, None]
        same = (apart < reach) | ((before.ids[:, None] == believed.ids) & (believed.ids > 0))
        gone = ~same.any(axis=1) & (abs(stamp - self._last_believed) < _REMEMBERED_FOR)
        self._last_believed = np.append(np.full(len(believed), stamp), self._last_believed[gone])
        self._people = believed
        if gone.any():
            lost = before.select(gone)
            covariance = lost.covariance + _DRIFT * abs(stamp - before.stamp) * np.eye(3)
            lost = replace(lost, ids=np.full(len(lost), MISSING), covariance=covariance)
            self._people = Skeletons.joined(stamp, [believed, lost])
        return self._people
