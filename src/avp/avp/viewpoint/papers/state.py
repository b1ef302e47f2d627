"""The agents' state (paper 3, section 4.1; paper 4, section 4.2), in training and when they run."""

from dataclasses import dataclass

import numpy as np

from avp.compiled import kernel
from avp.viewpoint.papers.glimpse import JOINTS, TRAITS
from avp.viewpoint.papers.settings import ActorSettings, AgentSettings, PoseDrlSettings
from avp.viewpoint.papers.sphere import AZIMUTH_BINS, ELEVATION_BINS, canvas

GRID_HEIGHT, GRID_WIDTH = 6, 8
#: The channels that follow a person's traits: any joint, the target's, and the clarity of six kinds of joint.
COVER, _TARGET, _CLARITY = TRAITS, TRAITS + 1, TRAITS + 2
CHANNELS = _CLARITY + JOINTS // 2
HISTORY = 4  # fused poses of earlier instants
_JOINT_SHARE = 1 / 3  # about three joints fall in a cell
_USUAL_COUNT = 4.0  # of views and of people; it brings both to about 1
_USUAL_REACH = 0.5  # m from the hips to a joint

State = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What each of B agents has before it."""

    places: np.ndarray  # this and the next two: detections, of any number of views, as glimpse.py gives them
    clarity: np.ndarray
    traits: np.ndarray
    rows: np.ndarray  # (B, 2): where those of the agent's current view start and stop
    angles: np.ndarray  # this and the next two: as in sphere.py
    taken: np.ndarray
    here: np.ndarray
    #: ACTOR's. (B, 12): the joints that are triangulated for everybody.
    triangulated: np.ndarray | None = None
    #: Pose-DRL's, with one target. (B,): the row of the target's detection, or NOBODY.
    target: np.ndarray | None = None
    #: And (B, 2 + HISTORY, 12, 3), about the hips in the world's axes, NaN where there is none: the target's
    #: pose from the current view, as fused so far, and as fused at earlier instants, the latest first.
    poses: np.ndarray | None = None


def shapes(settings: AgentSettings) -> dict[str, tuple[int, ...]]:
    """The parts of one agent's state."""
    parts: dict[str, tuple[int, ...]] = {"features": (GRID_HEIGHT, GRID_WIDTH, CHANNELS)}
    if settings.state == "full":
        parts["rig"] = (2, ELEVATION_BINS, AZIMUTH_BINS)
        parts["auxiliary"] = (2 + JOINTS * isinstance(settings, ActorSettings),)
        if isinstance(settings, PoseDrlSettings) and settings.target == "one":
            parts["poses"] = (2 + HISTORY, JOINTS, 3)
    return parts


def state(known: Knowledge, settings: AgentSettings) -> State:
    """Float32 arrays with the `shapes`, a row for each agent."""
    target = np.full(len(known.rows), -1) if known.target is None else known.target
    parts = {"features": _paint(known.places, known.clarity, known.traits, known.rows, target)}  # B^t
    if settings.state == "features":
        return parts
    parts["rig"] = canvas(known.angles, known.taken, known.here)  # C^t
    counts = np.stack([known.taken.sum(axis=1) - 1, known.rows[:, 1] - known.rows[:, 0]], axis=1)
    joints = [] if known.triangulated is None else [known.triangulated]
    parts["auxiliary"] = np.concatenate([counts / _USUAL_COUNT, *joints], axis=1, dtype=np.float32)  # u^t
    if known.poses is not None:
        azimuths = known.angles[np.arange(len(known.here)), known.here, 0]
        parts["poses"] = _turned(known.poses, azimuths)  # X^t
    return parts


def mirrored(parts: State) -> State:
    """The state in a world seen in a mirror, where the best turn is the same but for its azimuth's sign."""
    image = {"features": parts["features"][:, :, ::-1].copy()}
    image["features"][..., TRAITS - 1] *= -1  # the heading's depth, from left shoulder to right
    if "rig" in parts:
        image["rig"] = parts["rig"][..., -np.arange(AZIMUTH_BINS)]
        columns = np.arange(parts["auxiliary"].shape[1])
        image["auxiliary"] = parts["auxiliary"][:, columns ^ (columns >= 2)]  # the joints' sides alternate
    if "poses" in parts:
        image["poses"] = parts["poses"][:, :, np.arange(JOINTS) ^ 1] * np.array([1, -1, 1], np.float32)
    return image


@kernel
def _paint(
    places: np.ndarray, clarity: np.ndarray, traits: np.ndarray, rows: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """A feature map of the whole image: each keypoint adds its person's traits to the cell it lies in."""
    maps = np.zeros((len(rows), GRID_HEIGHT, GRID_WIDTH, CHANNELS), np.float32)
    share = np.float32(_JOINT_SHARE)
    for agent in range(len(rows)):
        for row in range(rows[agent, 0], rows[agent, 1]):
            for joint in range(JOINTS):
                if np.isnan(places[row, joint, 0]):
                    continue
                x = min(int(places[row, joint, 0] * GRID_WIDTH), GRID_WIDTH - 1)
                y = min(int(places[row, joint, 1] * GRID_HEIGHT), GRID_HEIGHT - 1)
                for trait in range(TRAITS):
                    maps[agent, y, x, trait] += share * traits[row, trait]
                maps[agent, y, x, COVER] += share
                maps[agent, y, x, _TARGET] += share * (row == target[agent])
                maps[agent, y, x, _CLARITY + joint // 2] += clarity[row, joint]
    return maps


@kernel
def _turned(poses: np.ndarray, azimuths: np.ndarray) -> np.ndarray:
    """About the vertical, into each agent's own axes, as its actions are. A missing pose is zeros."""
    turned = np.zeros(poses.shape, np.float32)
    for agent in range(len(poses)):
        cosine, sine = np.cos(azimuths[agent]), np.sin(azimuths[agent])
        for pose in range(poses.shape[1]):
            for joint in range(JOINTS):
                x, y, z = poses[agent, pose, joint]
                if np.isfinite(x + y + z):
                    turned[agent, pose, joint, 0] = (cosine * x + sine * y) / _USUAL_REACH
                    turned[agent, pose, joint, 1] = (cosine * y - sine * x) / _USUAL_REACH
                    turned[agent, pose, joint, 2] = z / _USUAL_REACH
    return turned
