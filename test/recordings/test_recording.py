from functools import partial
from threading import Event

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.recordings.recording import Stream, from_streams

FRAMES = 10


def recording_of(read):
    def stream(name):
        camera = Camera(name, Intrinsics.from_field_of_view(64, 48, 1.0), np.eye(4))
        return Stream(
            camera, FRAMES, 1.0, lambda: ((n, partial(read, name, n)) for n in range(FRAMES)), index=None
        )

    return from_streams([stream("a"), stream("b")], 1, True, [])


def test_views_are_fetched_ahead_and_once_when_all_are_read():
    fetched, last_fetched = [], Event()

    def read(name, number):
        fetched.append((name, number))
        if number == FRAMES - 1:
            last_fetched.set()
        return name, number

    for instant in recording_of(read).instants():
        if instant.stamp == FRAMES - 1:
            assert last_fetched.wait(60)
        assert [instant.read(name) for name in "ab"] == [("a", instant.stamp), ("b", instant.stamp)]
    assert len(fetched) == 2 * FRAMES


def test_views_that_nobody_chooses_are_not_fetched():
    fetched = []
    for instant in recording_of(lambda name, _: fetched.append(name)).instants():
        instant.read("a")
    assert fetched == ["a"] * FRAMES


def test_a_view_fetched_ahead_fails_only_when_it_is_read():
    def read(name, number):
        if (name, number) == ("b", 7):
            raise InputError("damaged")
        return number

    seen = []
    for instant in recording_of(read).instants():
        seen.append(instant.read("a"))
        if instant.stamp == 7:
            with pytest.raises(InputError, match="damaged"):
                instant.read("b")
        else:
            instant.read("b")
    assert seen == list(range(FRAMES))
