"""The graphs by name."""

from avp.ros.graphs.drone_pose import DRONE_POSE
from avp.ros.graphs.ground_pose import GROUND_POSE
from avp.ros.graphs.multiview_pose import MULTIVIEW_POSE
from avp.ros.graphs.train import TRAIN

GRAPHS = {
    "drone_pose": DRONE_POSE,
    "ground_pose": GROUND_POSE,
    "multiview_pose": MULTIVIEW_POSE,
    "train": TRAIN,
}
