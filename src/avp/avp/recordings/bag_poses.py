"""Where a bag's cameras were: by tf, or by a topic of poses."""

import logging
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import R_BODY_OPTICAL, rigid
from avp.recordings.bag_reader import BagReader
from avp.recordings.bag_tracks import Carrier, Track, append_pose
from avp.recordings.body_frames import holds_people
from avp.recordings.messages import WORLD
from avp.recordings.names import listed
from avp.recordings.transform_tree import TransformTree

_log = logging.getLogger(__name__)

_TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
    "nav_msgs/msg/Odometry",
)
_NOT_MEASURED = ("/sim/", "plan", "goal", "setpoint", "target", "initialpose")  # in a pose topic's name
_BODIES = ("link", "base_footprint", "body", "imu")  # how the name of a frame that can move ends
_SAMPLES = 100  # poses that show which of a frame's axes is up


class BagPoses:
    """`frames` has each camera's frame by its name. Only the transforms that lead to those are kept."""

    def __init__(self, bag: BagReader, frames: Mapping[str, str]) -> None:
        self._bag, self._tree = bag, TransformTree()
        self._frames = {name: frame.lstrip("/") or name for name, frame in frames.items()}
        self._tracks: dict[str, Track] = {}  # by child
        self._followed: set[str] = set()  # frames that a pose topic places
        self._passed: set[str] = set()  # frames whose moving transforms were of no use when they came
        self._invalid: set[str] = set()
        self._lacks: dict[str, str] = {}
        static = [topic for topic in bag.topics(*_TF_TYPES) if topic.endswith("tf_static")]
        for record in bag.messages(*static):
            self._invalid.update(self._tree.add(record.message, static=True))
        self._moving = [topic for topic in bag.topics(*_TF_TYPES) if topic not in static]
        self._read_moving()

    def follow(self, topic: str) -> None:
        """The topic moves the cameras that tf does not fix in the world."""
        topic, topics = "/" + topic.lstrip("/"), self._bag.topics(*_POSE_TYPES)
        if not topics:
            raise InputError(f"--pose-topic: the bag {self._bag.path} has no poses, transforms or odometry.")
        if topic not in topics:
            raise unknown_name("pose topic", topic, topics)
        free = [name for name, frame in self._frames.items() if self._tree.moves(frame) or self._floats(name)]
        if len({self._body(name) for name in free}) != 1:
            raise InputError(
                f"--pose-topic needs cameras on one body, and tf leaves {listed(free) or 'none'} free to "
                "move. Choose with --cameras."
            )
        self._follow(topic, free[0])

    def find_topics(self) -> None:
        """Give the cameras that tf does not place their own pose topics."""
        users = Counter(self._frames.values())
        for name, frame in self._frames.items():
            if users[frame] > 1 and self._tree.lineage(frame) == [frame]:  # a driver's default name
                self._frames[name] = name
        for name in self._frames:
            if self._floats(name) and (topic := self._own_topic(name)):
                self._follow(topic, name)

    def placements(self) -> dict[str, np.ndarray | Carrier | str]:
        """By name: a fixed camera's pose, a moving one's carrier, or why it has neither."""
        while self._leading_to_cameras() & self._passed:  # above a pose topic's frame
            self._read_moving()
        if self._invalid:
            _log.warning("%s: ignoring invalid poses of %s.", self._bag.path, listed(sorted(self._invalid)))
        self._tree.world = self._world()
        return {name: self._placement(name, frame) for name, frame in self._frames.items()}

    def _placement(self, name: str, frame: str) -> np.ndarray | Carrier | str:
        tree = self._tree
        if tree.moves(frame):
            if (body := self._body(name)) in self._tracks:
                mount = np.asarray(tree.lookup(frame, within=body))
                return Carrier(body, partial(tree.lookup, body), self._tracks[body].stamps, mount)
            return Carrier(frame, partial(tree.lookup, frame), np.zeros(0), np.eye(4))  # the world moves
        if (pose := tree.lookup(frame)) is not None:
            return pose
        lack = self._lacks.get(name, "no pose topic is its own")
        return f"tf has no pose of {name}'s frame {frame!r} in {tree.world}, and {lack}"

    def _world(self) -> str:
        """`map` if a camera is joined to it, else the root that most cameras have."""
        placed = Counter(self._root(frame) for name, frame in self._frames.items() if not self._floats(name))
        if self._root(WORLD) in placed:
            return WORLD
        if placed:
            return placed.most_common(1)[0][0]
        frames = set(self._frames.values())
        for body, count in Counter(map(self._root, frames)).most_common(1):
            if count > 1 and body not in frames and not self._lacks:
                _log.warning("Nothing says where %s is: it is taken to stand still, with z up.", body)
                return body
        return WORLD

    def _root(self, frame: str) -> str:
        return self._tree.lineage(frame)[-1]

    def _floats(self, name: str) -> bool:
        """Whether tf says no more than where the camera is on its robot, or in its own housing."""
        lineage = self._tree.lineage(self._frames[name])
        if lineage[-1] == self._root(WORLD) or (self._tracks.keys() | self._followed) & set(lineage):
            return False
        return lineage[-1] in self._frames.values() or lineage[-1].endswith(_BODIES)

    def _body(self, name: str) -> str:
        """The farthest frame that the camera is fixed to."""
        lineage = self._tree.lineage(self._frames[name])
        return next((frame for frame in lineage if frame in self._tracks), lineage[-1])

    def _own_topic(self, name: str) -> str | None:
        """The one in the camera's namespace or its robot's; or the only one, for the only body."""
        topics = self._bag.topics(*_POSE_TYPES)
        topics = [topic for topic in topics if not any(word in topic for word in _NOT_MEASURED)]
        spaces = {topic: topic.rpartition("/")[0] for topic in topics}
        own = (
            [topic for topic in topics if f"/{name}/" in f"{topic}/"]
            or [topic for topic in topics if spaces[topic] and f"/{name}".startswith(f"{spaces[topic]}/")]
            or (topics if len(set(map(self._body, self._frames))) == 1 else [])
        )
        own = [topic for topic in own if topic.endswith("/pose")] or own
        if len(own) != 1 and topics:
            self._lacks[name] = f"--pose-topic must say which of {listed(own or topics)} is its own"
        return own[0] if len(own) == 1 else None

    def _follow(self, topic: str, name: str) -> None:
        numbers, frame, body = array("d"), self._frames[name], self._body(name)
        for record in self._bag.messages(topic):
            if not append_pose(numbers, last := record.message):
                self._invalid.add(topic)
        if not numbers:
            self._lacks[name] = f"{topic} has no valid pose"
            return
        if (child := getattr(last, "child_frame_id", "").lstrip("/")) in self._tree.lineage(frame):
            body = child
        elif body == frame:
            body = topic.lstrip("/")
            self._tree.link(frame, body, _assumed_mount(Track(numbers), topic, name))
        elif not body.endswith("base_link"):
            _log.warning("%s is taken to be the pose of the frame %s.", topic, body)
        parent = last.header.frame_id.lstrip("/")
        self._followed.add(body)
        self._link(body, WORLD if parent in ("", *self._tree.lineage(frame)[:-1], body) else parent, numbers)

    def _read_moving(self) -> None:
        while not self._read_moving_once():
            pass

    def _read_moving_once(self) -> bool:
        """False as soon as a frame that was passed over turns out to matter."""
        numbers: dict[str, array] = defaultdict(partial(array, "d"))
        parents: dict[str, str] = {}
        wanted, self._passed = self._leading_to_cameras(), set()
        for topic, _, address in self._bag.entries(*self._moving):
            if holds_people(self._bag.serialized(topic, address)):
                continue
            for stamped in self._bag.message(topic, address).transforms:
                parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
                if child not in wanted:
                    self._passed.add(child)
                elif child not in self._followed:
                    if child not in parents:
                        parents[child] = parent
                        self._tree.link(child, parent, PoseHistory())  # until its track is known
                        if (wanted := self._leading_to_cameras()) & self._passed:
                            return False
                    if parent != parents[child] or not append_pose(numbers[child], stamped):
                        self._invalid.add(child)
        for child, parent in parents.items():
            if numbers[child]:
                self._link(child, parent, numbers[child])
        return True

    def _leading_to_cameras(self) -> set[str]:
        return {each for frame in (WORLD, *self._frames.values()) for each in self._tree.lineage(frame)}

    def _link(self, child: str, parent: str, numbers: array) -> None:
        track = Track(numbers)
        self._tree.link(child, parent, track.pose(0) if track.still else track)
        self._tracks.pop(child, None)
        if not track.still:
            self._tracks[child] = track


def _assumed_mount(track: Track, topic: str, camera: str) -> np.ndarray:
    """A robot's frame has z up. An upright camera's optical frame has y down, and z towards the people."""
    rows = range(0, len(track.stamps), len(track.stamps) // _SAMPLES + 1)
    _, y_up, z_up = np.median([track.pose(row)[2, :3] for row in rows], axis=0)
    of_body = z_up > abs(y_up)
    taken = "of a body whose camera looks along x, level" if of_body else "of its optical frame"
    _log.warning("tf does not say how %s is mounted: %s is taken to be the pose %s.", camera, topic, taken)
    return rigid(R_BODY_OPTICAL, np.zeros(3)) if of_body else np.eye(4)
