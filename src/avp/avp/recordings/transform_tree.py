"""tf's tree of frames, from live messages or a bag's."""

from typing import Protocol

import numpy as np

from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import invert
from avp.recordings.messages import WORLD, Message, from_stamp, from_transform


class Motion(Protocol):
    """A frame's changing pose in its parent."""

    @property
    def newest_stamp(self) -> float: ...

    def at(self, stamp: float) -> np.ndarray | None: ...


Link = np.ndarray | Motion


class TransformTree:
    """Where frames are in the world, now and over the last `keep` seconds."""

    def __init__(self, keep: float = 5.0) -> None:
        self._keep = keep
        self._links: dict[str, tuple[str, Link]] = {}  # child: (parent, pose in it)
        self.world = WORLD

    def link(self, child: str, parent: str, pose: Link) -> None:
        self._links[child] = parent, pose

    def forget_motion(self) -> None:
        """For when time starts again."""
        for child, (parent, link) in self._links.items():
            if not isinstance(link, np.ndarray):
                self._links[child] = parent, PoseHistory(self._keep)

    def add(self, message: Message, static: bool) -> list[str]:
        """Take a TFMessage. Returns the frames whose transforms were invalid, and so ignored."""
        invalid = []
        for stamped in message.transforms:
            parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
            pose = _valid_pose(stamped)
            if pose is None:
                invalid.append(child)
            elif static:
                self._links[child] = parent, pose
            else:
                known_parent, history = self._links.get(child, (None, None))
                if known_parent != parent or not isinstance(history, PoseHistory):
                    history = PoseHistory(self._keep)
                    self._links[child] = parent, history
                history.add(from_stamp(stamped.header.stamp), pose)
        return invalid

    def lookup(self, frame: str, stamp: float | None = None, within: str = "") -> np.ndarray | None:
        """`T_world_frame` at `stamp`, or the newest. None if tf does not have it; it never extrapolates.

        `within` names another frame to take for the world.
        """
        branches = self._branches(frame, within or self.world)
        if branches is None:
            return None
        T_root_world, T_root_frame = (_compose(branch, stamp) for branch in branches)
        return None if T_root_world is None or T_root_frame is None else invert(T_root_world) @ T_root_frame

    def moves(self, frame: str) -> bool:
        """Whether any transform between the world and `frame` is not static."""
        links = (link for branch in self._branches(frame, self.world) or () for link in branch)
        return any(not isinstance(link, np.ndarray) for link in links)

    def _branches(self, frame: str, world: str) -> list[list[Link]] | None:
        """The links from the world, and from `frame`, up to their nearest common ancestor."""
        lineages = self.lineage(world), self.lineage(frame.lstrip("/"))
        root = next((name for name in lineages[0] if name in lineages[1]), None)
        if root is None:
            return None
        return [[self._links[name][1] for name in names[: names.index(root)]] for names in lineages]

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        names = [frame]
        while names[-1] in self._links and (parent := self._links[names[-1]][0]) not in names:
            names.append(parent)
        return names


def _valid_pose(stamped: Message) -> np.ndarray | None:
    try:
        pose = from_transform(stamped.transform)
    except ValueError:  # a quaternion of length zero
        return None
    return pose if np.isfinite(pose).all() else None


def _compose(links: list[Link], stamp: float | None) -> np.ndarray | None:
    transform = np.eye(4)
    for link in links:
        if not isinstance(link, np.ndarray):
            pose = link.at(link.newest_stamp if stamp is None else stamp)
            if pose is None:
                return None
            transform = pose @ transform
        else:
            transform = link @ transform
    return transform
