"""What RViz and the browser draw: people, cameras, planned views, the fence and obstacles, as markers."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from avp.geometry.camera import Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import BONES, Skeletons
from avp.recordings.drawing import track_colour
from avp.ros import convert
from avp.ros.names import WORLD

_CAMERA_COLOUR = (235, 235, 235)
_PLAN_COLOUR = (90, 220, 120)
_FENCE_COLOUR = (200, 90, 80)
_OBSTACLE_COLOUR = (235, 170, 60)

# In metres: sizes that read well from across a room.
_BONE_WIDTH = 0.03
_JOINT_WIDTH = 0.055
_LINE_WIDTH = 0.015
_TEXT_HEIGHT = 0.18
_LABEL_OFFSET = np.array([0.0, 0.0, 0.35])
_FRUSTUM_EDGE = 0.5

# Corner 0 is the lens and 1 to 4 go round the image. 5 is the tip of a roof, which shows the way up.
_FRUSTUM_LINES = ((0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (2, 3), (3, 4), (4, 1), (1, 5), (2, 5))


def snapshot(markers: Iterable[Marker]) -> MarkerArray:
    """These markers in place of all earlier ones, so that a reader who misses a message keeps no ghost."""
    clear = Marker(action=Marker.DELETEALL)
    clear.header.frame_id = WORLD
    return MarkerArray(markers=[clear, *markers])


def people_markers(skeletons: Skeletons) -> list[Marker]:
    """Bones, joints and a number for each person. RViz refuses a marker with a NaN, so those are left out."""
    markers = []
    for track_id, joints in zip(skeletons.ids.tolist(), skeletons.joints, strict=True):
        known = np.isfinite(joints).all(axis=-1)
        if not known.any():
            continue
        colour = track_colour(track_id)
        number = track_id % 2**31  # a marker's id is signed
        points = {index: convert.to_point(joints[index]) for index in np.flatnonzero(known).tolist()}
        bones = [points[end] for bone in BONES if bone[0] in points and bone[1] in points for end in bone]
        above = np.append(joints[known, :2].mean(axis=0), joints[known, 2].max())
        markers += [
            _marker("bones", number, Marker.LINE_LIST, _BONE_WIDTH, colour, bones),
            _marker("joints", number, Marker.SPHERE_LIST, _JOINT_WIDTH, colour, list(points.values())),
            _label("ids", number, str(track_id), above, colour),
        ]
    return markers


def frustum(intrinsics: Intrinsics) -> list[Point]:
    """The ends of a frustum's lines, in optical axes."""
    left, top, right, bottom = intrinsics.bounds
    rays = np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]])
    corners = _FRUSTUM_EDGE * rays / np.linalg.norm(rays, axis=1, keepdims=True)
    roof = corners[:2].mean(axis=0) * (1, 1.5, 1)
    points = [convert.to_point(point) for point in (np.zeros(3), *corners, roof)]
    return [points[end] for line in _FRUSTUM_LINES for end in line]


def camera_markers(number: int, name: str, lines: list[Point], T_world_camera: np.ndarray) -> list[Marker]:
    marker = _marker("cameras", number, Marker.LINE_LIST, _LINE_WIDTH, _CAMERA_COLOUR, lines)
    marker.pose = convert.to_pose(T_world_camera)
    return [marker, _label("camera_names", number, name, T_world_camera[:3, 3], _CAMERA_COLOUR)]


def plan_marker(number: int, lines: list[Point], T_world_plan: np.ndarray) -> Marker:
    """Where a robot's camera is to go next."""
    marker = _marker("planned_views", number, Marker.LINE_LIST, _LINE_WIDTH, _PLAN_COLOUR, lines)
    marker.pose = convert.to_pose(T_world_plan)
    return marker


def fence_marker(fence: Fence) -> Marker:
    return _marker("fence", 0, Marker.LINE_LIST, _LINE_WIDTH, _FENCE_COLOUR, _edges(fence))


def obstacle_marker(number: int, box: Fence) -> Marker:
    return _marker("obstacles", number, Marker.LINE_LIST, _LINE_WIDTH, _OBSTACLE_COLOUR, _edges(box))


def _edges(box: Fence) -> list[Point]:
    corners = np.array(list(product(*zip(box.low, box.high, strict=True))))
    edges = [(start, end) for start, end in combinations(corners, 2) if (start != end).sum() == 1]
    return [convert.to_point(corner) for edge in edges for corner in edge]


def _label(namespace: str, number: int, text: str, below: np.ndarray, colour: Sequence[int]) -> Marker:
    marker = _marker(namespace, number, Marker.TEXT_VIEW_FACING, _TEXT_HEIGHT, colour, [])
    marker.text = text
    marker.pose.position = convert.to_point(below + _LABEL_OFFSET)
    return marker


def _marker(
    namespace: str, number: int, kind: int, size: float, colour: Sequence[int], points: list[Point]
) -> Marker:
    red, green, blue = (float(channel) / 255 for channel in colour)
    marker = Marker(
        ns=namespace,
        id=number,
        type=kind,
        scale=convert.to_vector((size, size, size)),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        points=points,
    )
    # The stamp stays zero, which RViz takes as "now": a replayed recording has stamps of its own.
    marker.header.frame_id = WORLD
    return marker
