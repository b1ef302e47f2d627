"""The shortest way across the floor plan that stays in the fence and goes around people."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from avp.geometry.fence import Fence
from avp.robots.people import distance_to_segments

CORNERS = 12  # of the polygon that stands for a circle; its corners lie 3.5% outside
MOST_CIRCLES = 12  # the nearest ones; the cost grows with the cube of this

_ANGLES = 2 * np.pi * (np.arange(CORNERS) + 0.5) / CORNERS
_CORNER_DISTANCE = 1.001 / np.cos(np.pi / CORNERS)  # in radii


def shortest_route(
    start: np.ndarray, goal: np.ndarray, centres: np.ndarray, radii: np.ndarray, fence: Fence
) -> np.ndarray | None:
    """(M, 2) waypoints from `start` to `goal` around circles at (N, 2) `centres`, or None if there is no way.

    An end of the route that lies within a circle may lead out of it, but no deeper in.
    """
    ends = np.array([start, goal])
    nearest = np.argsort(np.linalg.norm(centres - start, axis=1))[:MOST_CIRCLES]
    centres = centres[nearest]
    allowed = np.minimum(np.linalg.norm(ends[:, None] - centres, axis=-1) - 1e-6, radii[nearest])
    if (distance_to_segments(centres, start, goal) >= allowed.min(axis=0)).all():
        return ends

    # Each polygon turns an edge to the start, and shrinks if need be to touch it. A route then sets off
    # sideways; if it first backed out of the circle, a walker could herd the robot across the room.
    radii = allowed[0]
    x, y = (start - centres).T
    angles = np.arctan2(y, x)[:, None] + _ANGLES
    spokes = _CORNER_DISTANCE * radii[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    corners = (centres[:, None] + spokes).reshape(-1, 2)
    inside = ((corners >= fence.low[:2]) & (corners <= fence.high[:2])).all(axis=1)
    free = (np.linalg.norm(corners[:, None] - centres, axis=-1) >= radii).all(axis=1)
    points = np.vstack([ends, corners[inside & free]])
    allowed = np.vstack([allowed, np.tile(radii, (len(points) - 2, 1))])

    gaps = distance_to_segments(centres, points[:, None, None], points[None, :, None])
    clear = (gaps >= np.minimum(allowed[:, None], allowed[None])).all(axis=-1)
    lengths = np.linalg.norm(points[:, None] - points, axis=-1)
    to_goal, towards_goal = dijkstra(np.where(clear, lengths, np.inf), indices=1, return_predecessors=True)
    if np.isinf(to_goal[0]):
        return None
    route = [0]
    while route[-1] != 1:
        route.append(towards_goal[route[-1]])
    return points[route]
