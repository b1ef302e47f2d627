import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.perception.crops import Box, Crop
from avp.perception.search import SearchPace, SearchPlan, newcomer_boxes


def blank(width, height):
    return np.broadcast_to(np.uint8(0), (height, width, 3))


@given(st.integers(1, 8000), st.integers(1, 8000))
def test_a_search_covers_any_image_with_few_tiles(width, height):
    plan, image = SearchPlan(SearchPace()), blank(width, height)
    first, later = plan.next_tiles(0.0, image), plan.next_tiles(1.0, image)
    corners = np.array([[0, 0], [width - 1, height - 1]])
    assert (np.abs(corners - later[0].centre) <= later[0].side / 2).all()
    assert len(later) <= 10
    assert len(first) <= 24


def test_far_tiles_take_turns_until_all_are_seen():
    plan, image = SearchPlan(SearchPace()), blank(1920, 1080)
    every = {tuple(tile.centre) for tile in plan.next_tiles(0.0, image)}
    assert {tuple(tile.centre) for stamp in range(4) for tile in plan.next_tiles(stamp, image)} == every


def searches_of(camera_count, newcomer_at=None):
    """Whether each camera searches, in each frame of four seconds after the first."""
    pace = SearchPace()
    plans, searches = [SearchPlan(pace) for _ in range(camera_count)], np.zeros((121, camera_count), bool)
    for frame, camera in np.ndindex(searches.shape):
        stamp = 1.8e9 + 0.01 + frame / 30
        if frame == newcomer_at:
            pace.hurry(stamp)
        if plans[camera].is_due(stamp):
            searches[frame, camera] = bool(plans[camera].next_tiles(stamp, blank(640, 480)))
    return searches[1:]


@pytest.mark.parametrize(("cameras", "each"), [(1, 12), (2, 6), (4, 3), (12, 3)])
def test_cameras_take_turns_to_search(cameras, each):
    searches = searches_of(cameras)
    assert searches.sum(axis=0).tolist() == [each] * cameras
    assert searches.sum(axis=1).max() == 1


def test_a_newcomer_hurries_every_camera_for_a_while():
    searches = searches_of(4, newcomer_at=20)
    assert searches[19:30].any(axis=0).all()
    assert searches[19:79].sum(axis=0).min() >= 6
    assert searches[80:].sum(axis=0).max() <= 2


def test_boxes_cut_by_a_tile_or_seen_twice_are_dropped():
    def box(left, right):
        return Box(np.array([left, 100.0]), np.array([right, 399.5]))

    left, right = Crop(np.array([199.5, 199.5]), 400), Crop(np.array([499.5, 199.5]), 400)
    found = [(left, [box(-0.5, 80), box(310, 380), box(390, 399.5)]), (right, [box(312, 382), box(390, 470)])]
    assert [box.high[0] for box in newcomer_boxes(blank(700, 400), found, [])] == [80, 380, 470]
