"""The graphs by name."""

from avp.ros.graphs.drone_pose import DRONE_POSE
from avp.ros.graphs.multiview_pose import MULTIVIEW_POSE
from avp.ros.graphs.train import TRAIN

GRAPHS = {
    "drone_pose": DRONE_POSE,
    "multiview_pose": MULTIVIEW_POSE,
    "train": TRAIN,
}
