"""What scout reads in flight: how each person would be seen along each plan. All of it is belief."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from avp.geometry.camera import Camera
from avp.geometry.skeleton import ANKLES, HIPS, LIMB_JOINTS, SHOULDERS, Skeletons, pelvis

WAYPOINT_TIMES = np.array([1.5, 4.0])  # s from now, at which a plan's views are judged
FEATURES = 1 + 15 * len(WAYPOINT_TIMES) + 7 + 9  # the prior, then of views, of the plan and of the person

_WALK_MEMORY = 1.2  # s for which people keep their velocity, on average
_STRAY = 0.1 + 0.07 * WAYPOINT_TIMES  # m from where they are expected, sideways
_BODY_WIDTH = 0.4  # m between two lines of sight, below which one person hides much of the other
_EDGE_BLUR = 0.035  # rad by which the image's top and bottom move, as the body tilts
_USUAL_RANGE = 3.5  # m
_USUAL_SCALE = 110.0  # px a metre

# The prior: a rough account of the error, from which training starts. All in metres.
_ERROR_A_METRE = 0.01  # of range
_FLOOR_ERROR = 0.003  # rad: depth told by the floor is off by this times the squared range over the height
_PARALLAX_SHARE = 0.15  # of that error, which a quarter turn around the person removes
_STILL_GAIN, _STILL_SPEED = 0.06, 0.03  # what it removes besides, for someone slower than these m/s
_COMPANY_SHARE = 0.6  # the same, for another camera at a right angle
_CUT_OFF_COST, _HIDDEN_COST, _UNSEEN_COST = 0.025, 0.05, 0.12
_CROWDING_COST = 0.025  # for each metre too near someone on the way


@dataclass(frozen=True)
class Plans:
    """P things to do next. Places on the floor plan are complex numbers, so that turning is a product."""

    goals: np.ndarray  # (P, 3)
    sides: np.ndarray  # (P,) -1, 0 or 1: towards which end of the group, right or left, the camera turns
    ways: np.ndarray  # (P, waypoints, 3)
    facings: np.ndarray  # (P, waypoints) complex, of length 1
    room: np.ndarray  # (P, waypoints) m to spare from people, obstacles and robots
    leeway: np.ndarray  # (P,) m from the goal to the side of the fence, in which to back away


@dataclass(frozen=True)
class Outlook:
    """What one robot knows of N people, of itself, and of the M other cameras."""

    people: Skeletons
    lost: np.ndarray  # (N,) bool: without a track, and taken to be where they last were
    ages: np.ndarray  # (N,) s since each was first known
    bearings: np.ndarray  # (N,) complex: the mean of the squared directions from which each was lately seen
    camera: Camera
    pitch: float  # of the mount, upwards
    velocity: complex
    others: np.ndarray  # (M,) complex: where the other cameras will be in a moment
    others_facings: np.ndarray  # (M,) complex, of length 1
    others_half_angles: np.ndarray  # (M,) rad


def on_plan(points: np.ndarray) -> np.ndarray:
    """(..., 2 or 3) as complex numbers."""
    return points[..., 0] + 1j * points[..., 1]


def unit(offsets: np.ndarray) -> np.ndarray:
    return offsets / np.maximum(np.abs(offsets), 1e-9)


def expected_places(people: Skeletons) -> np.ndarray:
    """(waypoints, N) complex. `people` are a moment ahead already, and slow down from there."""
    walked = _WALK_MEMORY * (1 - np.exp(-WAYPOINT_TIMES / _WALK_MEMORY)) / 2
    return on_plan(pelvis(people.joints)) + walked[:, None] * on_plan(people.velocity)


def features(plans: Plans, outlook: Outlook) -> np.ndarray:
    """(P, N, FEATURES). The first is the prior, in metres, and the rest are of about unit size."""
    views, prior = _of_views(plans, outlook)
    columns = [
        prior.mean(axis=1) + _CROWDING_COST * np.maximum(-plans.room.min(axis=1, keepdims=True), 0),
        *(view[:, waypoint] for view in views for waypoint in range(len(WAYPOINT_TIMES))),
        *(column[:, None] for column in _of_plans(plans, outlook)),
        *_of_people(outlook),
    ]
    table = np.empty((FEATURES, len(plans.goals), len(outlook.people)), np.float32)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return np.ascontiguousarray(table.transpose(1, 2, 0))


def _of_views(plans: Plans, outlook: Outlook) -> tuple[list[np.ndarray], np.ndarray]:
    """Features and the prior, each (P, waypoints, N)."""
    people, lens = outlook.people, outlook.camera.intrinsics
    places = expected_places(people)
    offsets = places - on_plan(plans.ways)[..., None]
    ranges, sights = np.maximum(np.abs(offsets), 1.0), unit(offsets)
    left, top, right, bottom = np.arctan(lens.bounds)
    aside = np.angle(sights / plans.facings[..., None])
    inside = ((right - left) / 2 - np.abs(aside)) * ranges
    in_view = expit(inside / _STRAY[:, None])

    # A flat sensor reaches less far down and up towards its sides, so these angles are over the depth.
    depths, heights = ranges * np.maximum(np.cos(aside), 0.5), plans.ways[..., 2:]
    above_feet = heights - people.joints[:, ANKLES, 2].min(axis=1)
    down_to_head = np.arctan((heights - people.joints[..., 2].max(axis=1)) / depths)
    feet_margin = bottom - outlook.pitch - np.arctan(above_feet / depths)
    feet_in = expit(feet_margin / _EDGE_BLUR)
    head_in = expit((down_to_head + outlook.pitch - top) / _EDGE_BLUR)
    hidden, backdrop = _overlaps(sights, ranges)

    turned = sights / unit(places - on_plan(outlook.camera.position))
    sweep = np.abs(np.angle(turned))
    novelty = (1 - (sights**2 * outlook.bearings.conj()).real) / 2
    shoulders = unit(on_plan(np.diff(people.joints[:, SHOULDERS], axis=1)[:, 0]))
    watched, crossing = _of_company(outlook, places, sights)

    unseen = (1 - in_view) * (1 - watched)
    clear = in_view * (1 - hidden)
    error = ranges * (_ERROR_A_METRE + _FLOOR_ERROR * ranges / np.maximum(above_feet, 0.5))
    quarter_turns = np.minimum(sweep / (np.pi / 2), 1)
    error *= 1 - _PARALLAX_SHARE * quarter_turns
    error -= (
        _STILL_GAIN * np.exp(-np.abs(on_plan(people.velocity)) / _STILL_SPEED) * (quarter_turns + novelty / 2)
    )
    error += _CUT_OFF_COST * (2 - feet_in - head_in) + _HIDDEN_COST * hidden
    prior = error * (1 - _COMPANY_SHARE * crossing * clear) + _UNSEEN_COST * unseen
    views = [
        np.minimum(ranges, 3 * _USUAL_RANGE) - _USUAL_RANGE,
        4 * (np.arctan(above_feet / ranges) - 0.5),  # the steeper, the better the floor tells depth
        2 * np.log(lens.focal / ranges / _USUAL_SCALE),
        3 * (1 - in_view),
        3 * unseen,
        np.tanh(inside) - 1,
        2 * (1 - feet_in),
        np.clip(5 * feet_margin, -2, 1),
        2 * (1 - head_in),
        3 * hidden,
        2 * backdrop,
        2 * sweep,
        3 * novelty - 1,
        (sights / shoulders).imag,  # 1 or -1 from the front or back, 0 in profile
        3 * crossing * clear,
    ]
    return views, prior


def _overlaps(sights: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1: how much each person overlaps in the image with someone nearer, and someone farther."""
    own, other = ranges[..., None], ranges[..., None, :]
    miss = np.abs(sights[..., None] - sights[..., None, :]) * np.minimum(own, other)
    overlap = np.exp(-((miss / (_BODY_WIDTH + _STRAY[:, None, None] / 2)) ** 2))
    return (overlap * (other < own)).max(axis=-1), (overlap * (other > own)).max(axis=-1)


def _of_company(outlook: Outlook, places: np.ndarray, sights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance that another camera shows each person, and how squarely its sight crosses ours, 0 to 1."""
    offsets = places[..., None] - outlook.others
    aside = np.abs(np.angle(offsets / outlook.others_facings))
    shown = expit((outlook.others_half_angles - aside) * np.abs(offsets) / _STRAY[:, None, None])
    crossing = shown * (sights[..., None] * unit(offsets).conj()).imag ** 2
    return shown.max(axis=-1, initial=0.0), crossing.max(axis=-1, initial=0.0)


def _of_plans(plans: Plans, outlook: Outlook) -> list[np.ndarray]:
    """Each (P,). A robot slows where it has not looked, and tilts as it changes course."""
    camera = outlook.camera
    move = plans.ways[:, 0] - camera.position
    velocity = on_plan(move) / WAYPOINT_TIMES[0]
    ahead = velocity / plans.facings[:, 0]
    return [
        np.abs(velocity) + np.abs(on_plan(plans.ways[:, -1] - camera.position)) / 3,
        2 * ahead.real,
        2 * np.abs(velocity - outlook.velocity),
        2 * move[:, 2],
        2 * np.abs(np.angle(plans.facings[:, 0] * on_plan(camera.rotation[:, 2]).conj())),
        2 * np.clip(plans.room.min(axis=1), -1, 1),
        np.minimum(plans.leeway, 1.5),
    ]


def _of_people(outlook: Outlook) -> list[np.ndarray]:
    """Each (N,)."""
    people, camera = outlook.people, outlook.camera
    offsets = on_plan(pelvis(people.joints) - camera.position)
    variances = np.trace(people.covariance, axis1=-2, axis2=-1)
    deviations = np.sqrt(np.clip([variances[:, part].mean(axis=1) for part in (HIPS, LIMB_JOINTS)], 1e-4, 1))
    return [
        2.0 * outlook.lost,
        np.exp(-outlook.ages / 8) * 2,
        *(2 * np.log(deviations / 0.12)),
        3 * (1 - np.abs(outlook.bearings)),
        2 * np.minimum(np.abs(on_plan(people.velocity)), 2),
        np.minimum(np.abs(offsets), 3 * _USUAL_RANGE) - _USUAL_RANGE,
        2 * (1 - camera.sees(people.joints).mean(axis=1)),
        np.full(len(people), 2.0 * min(len(outlook.others), 1)),
    ]
