"""The real networks, on rendered people whose joints are known."""

import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.fusion.identities import Identities
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import ANKLES, LIMB_JOINTS, MIRROR, SHOULDERS, Skeletons, pelvis
from avp.geometry.transforms import look_at, rigid
from avp.inference.session import Session
from avp.perception.appearance import describe
from avp.perception.estimator import Frame, PoseEstimator
from avp.sim import aideck
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
SEED = 31
TRACK_FIELDS = ("serial", "stamp", "last_seen", "born")


def camera_at(x, y, roll=0.0):
    cos, sin = np.cos(roll), np.sin(roll)
    turn = rigid(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.zeros(3))
    return Camera("camera", LENS, look_at(np.array([x, y, 1.3]), np.array([0, 0, 1.0])) @ turn)


FRONT = camera_at(-3.0, 0.0)


def standing_at(*places):
    joints = open_motion("still", len(places), SEED).at(0.0).joints
    moves = np.array(places) - pelvis(joints)[:, :2]
    return Skeletons.exact(0.0, joints + np.pad(moves, ((0, 0), (0, 1)))[:, None])


PAIR = standing_at((0.0, 0.8), (0.0, -0.8))
FIRST_ALONE = Skeletons.exact(0.0, PAIR.joints[:1])


@pytest.fixture(scope="module")
def render():
    with Renderer(SEED) as renderer:
        yield renderer.render


@pytest.fixture
def estimator():
    return PoseEstimator(device="cpu")


def see(estimator, image, stamp=0.0, **fields):
    return estimator.estimate([Frame("camera", stamp, image, **fields)])[0]


def order(found, truth):
    """The detection nearest to each true person."""
    return np.linalg.norm(pelvis(truth)[:, None] - pelvis(found.keypoints), axis=-1).argmin(axis=1)


def test_joints_are_accurate_and_sigma_is_honest(estimator, render):
    ratios = []
    for stamp, camera in enumerate([FRONT, camera_at(3.0, 1.0), camera_at(-2.5, -2.0), camera_at(2.5, -2.0)]):
        found, truth = see(estimator, render(camera, PAIR), stamp), camera.project(PAIR.joints)
        assert len(found) == 2
        errors = np.linalg.norm(found.keypoints[order(found, truth)] - truth, axis=-1)
        assert errors.mean() < 6
        ratios.append(errors / found.sigma[order(found, truth)])
    assert 0.6 < np.median(ratios) < 2  # 1.18 for a Gaussian


def test_monocular_axes_follow_a_rolled_image(estimator, render):
    camera, person = camera_at(-3.0, 0.0, roll=0.6), standing_at((0.0, 0.0))
    found = see(estimator, render(camera, person), predicted=camera.project(person.joints))
    truth = (person.joints[0] - pelvis(person.joints[0])) @ camera.rotation
    assert np.linalg.norm(found.monocular[0] - truth, axis=-1)[LIMB_JOINTS].mean() < 0.15
    assert pelvis(found.monocular[0]) == pytest.approx(0, abs=1e-9)


def test_legs_below_the_image_get_a_large_sigma(estimator, render):
    camera, person = camera_at(-2.0, 0.0), standing_at((0.0, 0.0))
    found = see(estimator, render(camera, person)[:280])
    assert len(found) == 1
    assert found.sigma[0, ANKLES].min() > 5 * found.sigma[0, SHOULDERS].max()


def test_a_prediction_of_someone_gone_gives_no_pose(estimator, render):
    predicted = FRONT.project(PAIR.joints)
    assert len(see(estimator, render(FRONT, PAIR), predicted=predicted)) == 2
    for stamp in (0.1, 0.2, 0.3):
        assert len(see(estimator, render(FRONT, FIRST_ALONE), stamp, predicted=predicted)) == 1


def test_a_hidden_person_does_not_double_the_one_in_front(estimator, render):
    people = standing_at((-0.8, 0.0), (1.0, 0.0))
    image = render(FRONT, Skeletons.exact(0.0, people.joints[:1]))
    for stamp in (0.0, 0.1, 0.2):
        assert len(see(estimator, image, stamp, predicted=FRONT.project(people.joints))) == 1


def test_useless_predictions_do_no_harm(estimator, render):
    truth = FRONT.project(PAIR.joints)
    wild = truth[0].copy()
    wild[9] = 1e12
    predicted = np.stack([truth[0] * np.nan, truth[0] * 0 + 50, truth[0] + 5000, wild, truth[1] + (25, 10)])
    found = see(estimator, render(FRONT, PAIR), predicted=predicted)
    assert len(found) == 2
    assert np.linalg.norm(found.keypoints[order(found, truth)] - truth, axis=-1).mean() < 6


def test_people_are_followed_between_searches_and_newcomers_found_at_the_next(estimator, render):
    see(estimator, render(FRONT, FIRST_ALONE))
    counts = [len(see(estimator, render(FRONT, PAIR), stamp)) for stamp in (0.1, 0.2, 0.3, 0.4, 0.5)]
    assert counts == [1, 1, 1, 2, 2]


def test_a_newcomer_in_one_camera_is_soon_found_in_the_others(estimator, render):
    cameras = [FRONT, camera_at(3.0, 1.0), camera_at(-2.5, -2.0), camera_at(2.5, -2.0)]
    before, after = ([render(camera, people) for camera in cameras] for people in (FIRST_ALONE, PAIR))
    counts = []
    for step, images in enumerate([before, *[after] * 8]):
        found = estimator.estimate([Frame(str(n), step / 10, image) for n, image in enumerate(images)])
        counts.append([len(people) for people in found])
    assert counts[0] == [1] * 4
    assert counts[-1] == [2] * 4  # at their own pace, the first camera would search at 1.33 s


def test_losing_someone_starts_a_search_at_once(estimator, render):
    see(estimator, render(FRONT, FIRST_ALONE))
    assert len(see(estimator, render(FRONT, standing_at((0.0, -1.5))), 0.1)) == 1


def test_a_search_that_is_put_off_finds_the_newcomer_for_the_next_frame(estimator, render):
    def count(people, stamp):
        found = estimator.estimate([Frame("camera", stamp, render(FRONT, people))], search_later=True)[0]
        return len(found)

    assert count(FIRST_ALONE, 0.0) == 1 and not estimator.take_search()  # a first frame waits for its search
    assert count(PAIR, 0.4) == 1
    search = estimator.take_search()
    assert count(PAIR, 0.45) == 1  # frames go on while it runs
    search()
    assert [count(PAIR, stamp) for stamp in (0.5, 0.55)] == [2, 2]


def test_people_are_followed_through_a_quick_turn_in_an_aidecks_images(estimator, render):
    for stamp, aside in ((0.0, 0.5), (0.2, -0.5)):
        camera = Camera("camera", aideck.LENS, look_at(FRONT.position, np.array([0, aside, 1.0])))
        image = aideck.received(cv2.cvtColor(render(camera, PAIR), cv2.COLOR_RGB2GRAY))
        detecting = estimator.seconds["detect"]
        found = see(estimator, image, stamp, moving=camera)
    truth = camera.project(PAIR.joints)
    assert len(found) == 2 and estimator.seconds["detect"] == detecting
    assert np.linalg.norm(found.keypoints[order(found, truth)] - truth, axis=-1).mean() < 3


def test_warming_up_runs_both_networks_and_changes_no_result(estimator, render, monkeypatch):
    sides, run = set(), Session.run
    monkeypatch.setattr(Session, "run", lambda self, images: sides.add(images.shape[1]) or run(self, images))
    estimator.warm_up()
    assert sides == {256, 300}
    image = render(FRONT, PAIR)
    np.testing.assert_equal(vars(see(estimator, image)), vars(see(PoseEstimator(device="cpu"), image)))


def test_grey_looks_tell_people_apart_and_are_not_held_against_colour(render):
    def looks(camera, grey):
        image = render(camera, PAIR)
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) if grey else image
        return np.array([describe(image, joints, np.ones(17)) for joints in camera.project(PAIR.joints)])

    identities, tracks = Identities(), np.zeros(2, [(name, int) for name in TRACK_FIELDS])
    tracks["serial"] = 0, 1
    identities.learn(tracks["serial"], looks(FRONT, grey=True))
    identities.learn(tracks["serial"], looks(FRONT, grey=False))
    odds = identities.appearance_odds(looks(camera_at(-3.0, 1.0), grey=True), tracks)
    assert np.array_equal(odds > 0, np.eye(2))
    assert not identities.appearance_odds(looks(FRONT, grey=False), tracks).any()


def test_results_do_not_depend_on_threads(render):
    frames = [Frame(str(x), 0.0, render(camera_at(x, 1.0), PAIR)) for x in (-3.0, 3.0)]
    serial, parallel = (PoseEstimator(device="cpu", threads=threads).estimate(frames) for threads in (1, 3))
    for one, other in zip(serial, parallel, strict=True):
        assert len(one) == 2
        np.testing.assert_equal(vars(one), vars(other))


def test_appearance_survives_another_side_and_exposure(estimator, render):
    looks = []
    for stamp, (camera, gain) in enumerate([(FRONT, 1.0), (camera_at(3.0, 1.0), (0.8, 0.75, 0.7))]):
        found = see(estimator, (render(camera, PAIR) * np.array(gain)).astype(np.uint8), stamp)
        looks.append(found.appearance[order(found, camera.project(PAIR.joints))])
    distances = np.linalg.norm(looks[0][:, None] - looks[1], axis=-1)
    assert distances.diagonal().max() < distances[::-1].diagonal().min()


def test_appearance_ignores_left_and_right_and_is_at_most_one_long(render):
    image, keypoints = render(FRONT, PAIR), FRONT.project(PAIR.joints[0])
    evidence = np.linspace(0.2, 0.9, 17)
    features = describe(image, keypoints, evidence)
    assert describe(image, keypoints[MIRROR], evidence[MIRROR]) == pytest.approx(features)
    assert np.linalg.norm(features) == pytest.approx(1)
    assert not describe(image, keypoints + 1000, evidence).any()


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (480, 640)])
def test_nobody_is_found_in_noise(estimator, size):
    assert len(see(estimator, np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))) == 0


@pytest.mark.parametrize(
    "image", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8)]
)
def test_an_image_that_is_not_rgb_is_refused(image):
    with pytest.raises(InputError, match=r"'left'.*uint8 RGB"):
        Frame("left", 0.0, image)


def test_an_unknown_model_lists_the_choices():
    with pytest.raises(InputError, match="lite, full, heavy"):
        PoseEstimator("ssd")


@pytest.mark.parametrize(("camera", "people"), [("00_16", 5), ("00_19", 4)])
def test_everyone_in_a_panoptic_image_is_found(estimator, shared_data, camera, people):
    path = shared_data / f"panoptic/160422_ultimatum1/hdImgs/{camera}/{camera}_00010640.jpg"
    assert len(see(estimator, cv2.imread(str(path))[..., ::-1])) == people


def test_a_man_is_kept_while_a_clearer_figure_overlaps_him(estimator, shared_data):
    video, counts = cv2.VideoCapture(str(shared_data / "pose2sim_demo/videos/cam03.mp4")), []
    for frame in range(70):
        video.grab()
        if frame >= 40 and frame % 2 == 0:
            counts.append(len(see(estimator, video.retrieve()[1][..., ::-1], frame / 60)))
    assert counts.count(2) >= 13
