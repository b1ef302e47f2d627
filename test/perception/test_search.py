import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from avp.perception.crops import Box, Crop
from avp.perception.search import SearchPlan, newcomer_boxes


def blank(width, height):
    return np.broadcast_to(np.uint8(0), (height, width, 3))


@given(st.integers(1, 8000), st.integers(1, 8000))
def test_a_search_covers_any_image_with_few_tiles(width, height):
    plan, image = SearchPlan(0), blank(width, height)
    first, later = plan.next_tiles(0.0, image), plan.next_tiles(1.0, image)
    corners = np.array([[0, 0], [width - 1, height - 1]])
    assert (np.abs(corners - later[0].centre) <= later[0].side / 2).all()
    assert len(later) <= 7
    assert len(first) <= 24


def test_far_tiles_take_turns_until_all_are_seen():
    plan, image = SearchPlan(0), blank(1920, 1080)
    every = {tuple(tile.centre) for tile in plan.next_tiles(0.0, image)}
    assert {tuple(tile.centre) for stamp in range(8) for tile in plan.next_tiles(stamp, image)} == every


def test_cameras_search_three_times_a_second_and_not_together():
    plans, searches = [SearchPlan(number) for number in range(4)], np.zeros((61, 4), bool)
    for frame, camera in np.ndindex(searches.shape):
        if plans[camera].is_due(stamp := 1.8e9 + frame / 30):
            searches[frame, camera] = bool(plans[camera].next_tiles(stamp, blank(640, 480)))
    assert searches[1:].sum(axis=0).tolist() == [6] * 4
    assert searches[1:].sum(axis=1).max() == 1


def test_boxes_cut_by_a_tile_or_seen_twice_are_dropped():
    def box(left, right):
        return Box(np.array([left, 100.0]), np.array([right, 399.5]))

    left, right = Crop(np.array([199.5, 199.5]), 400), Crop(np.array([499.5, 199.5]), 400)
    found = [(left, [box(-0.5, 80), box(310, 380), box(390, 399.5)]), (right, [box(312, 382), box(390, 470)])]
    assert [box.high[0] for box in newcomer_boxes(blank(700, 400), found, [])] == [80, 380, 470]
