import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.recordings.prepared.room import CELL, FREE, LAYERS, OCCUPIED, ROOM_FILE, UNSEEN, Room, read_rooms

SIDE = 40
POINTS = st.tuples(*[st.floats(0.0, SIDE * CELL - 0.01)] * 3).map(np.array)


def room_with(kind=OCCUPIED):
    """A diagonal wall, whose cells touch only at their edges."""
    cells = np.full((SIDE, SIDE, LAYERS), FREE, np.uint8)
    cells[range(SIDE), range(SIDE)] = kind
    return Room("diagonal", cells, np.ones((SIDE, SIDE), bool), np.zeros(2), np.eye(4))


@given(POINTS, POINTS, st.sampled_from([OCCUPIED, UNSEEN]))
def test_no_line_of_sight_crosses_a_thin_slanted_wall(eye, target, kind):
    sides = [(x - y) / CELL for x, y, _ in (eye, target)]
    in_sight = room_with(kind).in_sight(eye, target)
    if sides[0] * sides[1] < 0:
        assert not in_sight
    elif min(np.abs(sides)) > 1.01:
        assert in_sight


def test_nothing_outside_the_grid_is_free():
    room, points = room_with(), np.array([[-0.01, 1, 1], [1, 9, 1], [1, 0.5, -0.01], [np.nan, 1, 1]])
    assert not room.is_free(points).any() and not room.in_sight(np.array([1, 0.5, 1]), points).any()
    assert not room.clearance(points[[0, 1, 3], :2]).any()


def test_nobody_stands_where_there_is_no_floor():
    room = room_with()
    room.ground[:, :20] = False
    assert room.standing_places(0.2)[:, 1].min() > 1.15


def test_a_written_room_is_found_once_and_read_back(tmp_path):
    room_with().write(tmp_path / "flat")
    (read,) = read_rooms([tmp_path, tmp_path / "flat"])
    assert read.name == "diagonal" and read.floor_area == pytest.approx((SIDE**2 - SIDE) * CELL**2)
    np.testing.assert_array_equal(read.cells, room_with().cells)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"cells": np.zeros((SIDE, SIDE), np.uint8)}, "64 layers"),
        ({"cells": np.full((SIDE, SIDE, LAYERS), 3, np.uint8)}, "0, 1 and 2"),
        ({"ground": np.ones((2, 2), bool)}, "ground"),
        ({"corner": np.full(2, np.nan)}, "finite"),
        ({"name": np.array([{}])}, "Cannot read"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, change, message):
    room_with().write(tmp_path)
    with np.load(tmp_path / ROOM_FILE) as stored:
        arrays = {**stored, **change}
    np.savez(tmp_path / ROOM_FILE, **arrays)
    with pytest.raises(InputError, match=message):
        Room.read(tmp_path)


def test_a_cut_file_is_refused(tmp_path):
    room_with().write(tmp_path)
    (tmp_path / ROOM_FILE).write_bytes((tmp_path / ROOM_FILE).read_bytes()[:300])
    with pytest.raises(InputError, match="avp prepare"):
        Room.read(tmp_path)
