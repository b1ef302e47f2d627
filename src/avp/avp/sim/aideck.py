"""What an AI-deck does to a camera's images and to their timing, with no socket and no clock.

The order of events and the buffer are those of Bitcraze's WiFi streamer. The times and the odds are ours.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.recordings.aideck_clock import USUAL_DELAY, ExposureClock
from avp.recordings.aideck_tears import is_torn

if TYPE_CHECKING:
    from avp.sim.renderer import Renderer

WIDTH, HEIGHT = 324, 244  # px
FRAME_BYTES = WIDTH * HEIGHT
#: The Himax HM01B0's: 0.66 mm over pixels of 3.6 µm, with the barrel distortion that gives its 87 degrees.
LENS = Intrinsics(
    np.array([[183.0, 0, (WIDTH - 1) / 2], [0, 183.0, (HEIGHT - 1) / 2], [0, 0, 1]]),
    WIDTH,
    HEIGHT,
    np.array([-0.088, 0, 0, 0, 0]),
)
FRAME_RATE = 5.0  # Hz
SHUTTER = 0.02  # s, indoors
GLIMPSES = 3  # renders within the shutter's time; in the fastest turn they lie 1.5 px apart
NOISE = 3.0  # grey levels, a standard deviation
VIGNETTE = 0.35  # the share of light that the corners lose

SENDING = 0.1  # s in which the deck hands a frame to its radio
DRAINING = 0.06  # s in which the link carries a frame that waited
PACE_JITTER = 0.004  # s, the standard deviation of the deck's own period
LINK_JITTER = 0.015  # s, the mean of an exponential wait on the link
SEND_BUFFER = 65_535  # bytes
STALL, STALL_EVERY = 2.0, 15.0  # s that the link stops, and the mean of the s that it then works
TORN_SHARE = 0.03  # of frames, whose bytes slip on their way from the sensor
SHORT_SHARE = 0.02  # of frames, which lose packets inside the deck


@dataclass(frozen=True)
class Shot:
    """One frame's fate. Times are in seconds."""

    exposed: float  # the middle of the exposure: the truth
    began: float  # its first packet reaches the host
    arrived: float  # its last one does
    stamp: float | None  # the host's estimate of `exposed`; None if the host drops the frame unseen
    tear: tuple[int, int] | None  # where its bytes slip, and by how many
    short: bool  # whether it lacks packets
    seed: int  # of its noise


def shots(seed: int, start: float = 0.0, stalls: bool = True) -> Iterator[Shot]:
    """One deck's frames, without end. Exposures and arrivals are both in order."""
    random, clock = np.random.default_rng([seed, 0]), ExposureClock()
    link = _Link(np.random.default_rng([seed, 1]), start, stalls)
    exposed, arrived = start + random.uniform(0, 1 / FRAME_RATE), start
    while True:
        offered = exposed + USUAL_DELAY
        began = link.after(max(offered + random.exponential(LINK_JITTER), arrived), 0.0)
        arrived = link.after(began, max(DRAINING, offered + SENDING - began))
        torn, short = random.random(2) < (TORN_SHARE, SHORT_SHARE)
        tear = int(random.integers(FRAME_BYTES)), int(random.integers(1, WIDTH))
        stamp = clock.stamp(began, arrived, FRAME_BYTES)
        noise = int(random.integers(2**31))
        yield Shot(exposed, began, arrived, None if short else stamp, tear if torn else None, short, noise)
        # The deck captures again once the rest of this frame fits in its send buffer.
        handed_over = max(offered + SENDING, link.after(began, DRAINING * (1 - SEND_BUFFER / FRAME_BYTES)))
        exposed = handed_over + 1 / FRAME_RATE - SENDING - USUAL_DELAY + random.normal(0, PACE_JITTER)


class _Link:
    """A radio link that now and then carries nothing."""

    def __init__(self, random: np.random.Generator, start: float, stalls: bool) -> None:
        self._random = random
        self._stalls = [start + self._working_time() if stalls else math.inf]

    def after(self, start: float, busy: float) -> float:
        """When the link has worked for `busy` seconds since `start`."""
        while self._stalls[-1] < start + busy + STALL:
            self._stalls = [*self._stalls[-2:], self._stalls[-1] + STALL + self._working_time()]
        end = start + busy
        for stall in self._stalls:
            if start < stall + STALL and stall <= end:
                end += stall + STALL - max(stall, start)
        return end

    def _working_time(self) -> float:
        return STALL_EVERY * self._random.uniform(1 / 3, 5 / 3)


def photograph(
    shot: Shot, renderer: Renderer, now: tuple[Camera, Skeletons], before: tuple[Camera, Skeletons]
) -> np.ndarray:
    """The (HEIGHT, WIDTH) grey frame that the deck sends.

    `now` is the true camera and people at the exposure. `before` is the same a few hundredths of a second
    earlier, by the people's stamps; it gives the speeds that blur the image.
    """
    light = np.zeros((HEIGHT, WIDTH), np.float32)
    for offset in (np.arange(GLIMPSES) - (GLIMPSES - 1) / 2) * SHUTTER / GLIMPSES:
        light += cv2.cvtColor(renderer.render(*_moved_on(now, before, offset)), cv2.COLOR_RGB2GRAY)
    noise = np.random.default_rng(shot.seed).standard_normal(light.shape, np.float32)
    grey = np.rint(light * _shading() / GLIMPSES + NOISE * noise).clip(0, 255).astype(np.uint8)
    if shot.tear:
        place, slip = shot.tear
        grey.flat[place:] = np.roll(grey.ravel()[place:], -slip)
    return grey


def received(grey: np.ndarray) -> np.ndarray | None:
    """The RGB image that the host makes of a photograph. None if it finds a tear, and drops the frame."""
    return None if is_torn(grey) else cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _moved_on(
    now: tuple[Camera, Skeletons], before: tuple[Camera, Skeletons], seconds: float
) -> tuple[Camera, Skeletons]:
    (camera, people), (earlier_camera, earlier_people) = now, before
    elapsed = people.stamp - earlier_people.stamp
    share = seconds / elapsed if elapsed > 0 else 0.0
    turn = Rotation.from_matrix(camera.rotation @ earlier_camera.rotation.T).as_rotvec()
    pose = rigid(
        Rotation.from_rotvec(share * turn).as_matrix() @ camera.rotation,
        camera.position + share * (camera.position - earlier_camera.position),
    )
    joints = people.joints
    if np.array_equal(people.ids, earlier_people.ids):
        joints = joints + share * (joints - earlier_people.joints)
    return Camera(camera.name, LENS, pose), replace(people, stamp=people.stamp + seconds, joints=joints)


@cache
def _shading() -> np.ndarray:
    x, y = np.meshgrid(np.arange(WIDTH) - LENS.K[0, 2], np.arange(HEIGHT) - LENS.K[1, 2])
    squared = x**2 + y**2
    return (1 - VIGNETTE * squared / squared.max()).astype(np.float32)
