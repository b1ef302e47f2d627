import threading
import time
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from avp.geometry.camera import Camera
from avp.geometry.transforms import look_at
from avp.recordings.aideck_clock import USUAL_DELAY
from avp.recordings.live import LiveSource
from avp.sim import aideck
from avp.sim.aideck import LENS, photograph, received, shots
from avp.sim.aideck_server import SimulatedAiDeck
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer

PEOPLE = open_motion("still", 2, 0).at(0.0)
CLEAN = replace(next(shots(0)), tear=None)


@pytest.fixture(scope="module")
def renderer():
    with Renderer() as renderer:
        yield renderer


def scene(stamp, yaw=0.0):
    place = np.array([-3.0, 0.0, 1.4])
    pose = look_at(place, place + np.array([np.cos(yaw), np.sin(yaw), -0.1]))
    return Camera("deck", LENS, pose), replace(PEOPLE, stamp=stamp)


def test_the_lens_spans_the_sensors_87_degrees():
    left, _, right, _ = np.degrees(np.arctan(LENS.bounds))
    assert right - left == pytest.approx(87, abs=1)


def test_frames_come_five_a_second_in_order_with_stalls_and_faults():
    frames = list(islice(shots(1, start=10.0), 2000))
    assert frames[:50] == list(islice(shots(1, start=10.0), 50))
    exposed, began, arrived = np.array([(shot.exposed, shot.began, shot.arrived) for shot in frames]).T
    assert exposed[0] >= 10 and np.median(np.diff(exposed)) == pytest.approx(0.2, abs=0.002)
    assert (exposed < began).all() and (began < arrived).all() and (arrived[:-1] <= began[1:]).all()
    gaps = np.diff(arrived)
    assert 15 < (gaps > 1).sum() < 40 and gaps[gaps > 1] == pytest.approx(2.15, abs=0.15)
    assert 0.02 < np.mean([shot.tear is not None for shot in frames]) < 0.04
    waited = [shot for shot in frames if shot.short or shot.arrived - shot.exposed > 1]
    assert len(waited) > 50 and all(shot.stamp is None for shot in waited)


def test_a_turn_blurs_the_image(renderer):
    def sharpness(rate):
        grey = photograph(CLEAN, renderer, scene(1.0), scene(0.98, -0.02 * rate))
        return np.mean(np.diff(cv2.blur(grey, (1, 5)).astype(float)) ** 2)

    assert sharpness(1.2) < 0.7 * sharpness(0.0)


def test_tears_are_found_and_whole_frames_pass(renderer):
    random, found = np.random.default_rng(0), []
    for yaw in np.linspace(0, 6, 15):
        moments = scene(1.0, yaw), scene(0.98, yaw)
        assert received(photograph(CLEAN, renderer, *moments)).shape == (244, 324, 3)
        tear = random.integers(5 * 324, 239 * 324), random.integers(10, 314)
        found.append(received(photograph(replace(CLEAN, tear=tear), renderer, *moments)) is None)
    assert sum(found) >= 13


@pytest.mark.realtime
def test_the_real_reader_gets_the_servers_pictures(renderer):
    frames, exposures = [], []
    with SimulatedAiDeck(seed=0) as deck, LiveSource(deck.url) as source:
        reader = threading.Thread(target=lambda: frames.extend(islice(source, 2)))
        reader.start()
        deadline = time.monotonic() + 60
        while reader.is_alive() and time.monotonic() < deadline:
            exposures.append(deck.expose(renderer, scene))
            time.sleep(0.01)
    reader.join()
    expected = photograph(CLEAN, renderer, scene(1.0), scene(0.98))
    assert len(frames) == 2
    for stamp, image in frames:
        assert np.abs(image[..., 0].astype(int) - expected).mean() < 2 * aideck.NOISE
        assert min(filter(None, exposures)) < stamp < time.time() - USUAL_DELAY
