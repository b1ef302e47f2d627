import cv2
import numpy as np

from avp.perception.scenery import SceneryFollower

NOBODY = np.zeros((0, 17, 2))


def wall(width, height):
    tiles = np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8)
    return cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST)


def test_corners_keep_their_ids_and_are_given_in_the_images_own_pixels():
    follower, image = SceneryFollower(), wall(1280, 960)
    first = follower.follow(0.0, image, NOBODY)
    second = follower.follow(0.1, np.roll(image, 30, axis=1), NOBODY)
    _, before, after = np.intersect1d(first.ids, second.ids, return_indices=True)
    assert len(before) > 25
    assert np.abs(second.pixels[after] - first.pixels[before] - [30, 0]).max() < 0.5


def test_no_corner_is_taken_on_a_person_or_in_a_blank_image():
    person = np.linspace((250, 100), (400, 400), 17)[None]
    x, y = SceneryFollower().follow(0.0, wall(640, 480), person).pixels.T
    assert len(x) > 25 and not ((x > 250) & (x < 400) & (y > 100) & (y < 400)).any()
    for shape in ((480, 640, 3), (1, 1, 3), (2, 3000, 3)):
        assert len(SceneryFollower().follow(0.0, np.zeros(shape, np.uint8), NOBODY).ids) == 0
