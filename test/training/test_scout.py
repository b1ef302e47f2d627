from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from avp.geometry.skeleton import Skeletons
from avp.pipeline.measures import ERROR_CAP
from avp.training.consensus import NOBODY, consensus
from avp.training.scout.agreement import Evidence, disagreement
from avp.training.scout.env import MOST_PEOPLE, STOP, ScoutEnv
from avp.training.scout.episodes import Experience, play, predicted_gains
from avp.training.scout.network import ScoutNetwork, scout_loss
from avp.viewpoint.scout import ALONE
from avp.viewpoint.scout_state import CAMERA_FEATURES, PAIR_FEATURES
from support.scenes import modelled_scene


@pytest.fixture(scope="module")
def scene():
    return modelled_scene(people=3, cameras=8, seed=4)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return ScoutNetwork()


def test_the_consensus_finds_everyone_and_whose_each_detection_is(scene):
    frames = scene.frames()
    frame, agreed = frames[-1], consensus(frames)[-1]
    assert len(agreed.people) == 3
    owners = np.concatenate(agreed.owners)
    assert (owners != NOBODY).mean() > 0.9
    for view, rows in zip(frame.views, agreed.owners, strict=True):
        misses = view.camera.project(agreed.people.joints[rows]) - view.detections.keypoints
        assert (np.nanmedian(np.linalg.norm(misses[rows != NOBODY], axis=-1), axis=1) < 40).all()


def test_disagreement_follows_the_true_error(scene):
    frame = scene.frames()[3]
    witnesses = Evidence(frame.views, consensus(scene.frames(0, 4))[-1]).without([0, 1])
    off = replace(frame.labels, joints=frame.labels.joints + np.array([0.2, 0, 0]))
    assert disagreement(frame.labels, witnesses)[0].max() < 0.05
    np.testing.assert_allclose(disagreement(off, witnesses)[0], 0.2, atol=0.03)
    assert (disagreement(Skeletons.nobody(0.0), witnesses)[0] == ERROR_CAP).all()


def test_a_taken_view_has_no_say_in_the_reward(scene):
    frames = scene.frames(0, 4)
    views, agreed = frames[-1].views, consensus(frames)[-1]
    moved = replace(views[0].detections, keypoints=views[0].detections.keypoints + 9)
    others = [replace(views[0], detections=moved), *views[1:]]
    assert not np.allclose(Evidence(views, agreed).without([]), Evidence(others, agreed).without([]))
    np.testing.assert_allclose(Evidence(views, agreed).without([0]), Evidence(others, agreed).without([0]))


def test_labels_change_nothing(scene, network):
    unlabelled = modelled_scene(people=3, cameras=8, seed=4, labels=False)
    (one, total), (other, same) = (
        play(ScoutEnv([each]), network.layers(), 0.01, 5) for each in (scene, unlabelled)
    )
    assert total == same
    np.testing.assert_array_equal(one.pair_gains, other.pair_gains)
    np.testing.assert_array_equal(one.pairs, other.pairs)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_is_a_gymnasium_environment_that_batches(scene):
    check_env(ScoutEnv([scene]), skip_render_check=True)
    batch = gymnasium.vector.SyncVectorEnv([lambda: ScoutEnv([scene], price=0.01)] * 2)
    observation, info = batch.reset(seed=0)
    assert observation["pairs"].shape[::2] == (2, MOST_PEOPLE)
    best = info["gains"][..., ALONE].sum(axis=-1).argmax(axis=1)
    _, rewards, *_ = batch.step([best[0], STOP])
    assert rewards[0] == pytest.approx(info["gains"][0, best[0], :, ALONE].sum() - 0.01)
    assert rewards[0] > 0.02
    assert rewards[1] == 0


@pytest.mark.parametrize("cameras", [2, 40])
def test_the_smallest_and_a_larger_rig_give_experience(network, cameras):
    env = ScoutEnv([modelled_scene(people=1, cameras=cameras, frames=3)])
    experience = Experience.joined([play(env, network.layers(), 0.01, seed)[0] for seed in range(8)])
    assert np.isfinite(experience.pairs).all()
    assert experience.newcomer_gains.max() > 0.01


def test_the_workers_network_is_the_trained_one(network):
    pairs, cameras = torch.randn(5, 3, PAIR_FEATURES), torch.randn(5, CAMERA_FEATURES)
    expected = network(pairs, cameras).numpy(force=True)
    np.testing.assert_allclose(
        predicted_gains(network.layers(), pairs.numpy(), cameras.numpy()), expected, atol=1e-6
    )


def test_a_batch_costs_the_mean_of_its_decisions_and_can_be_learned(scene, network):
    experience = play(ScoutEnv([scene]), network.layers(), 0.01, 1)[0]
    order = np.random.default_rng(0).permutation(len(experience))
    first = scout_loss(network, experience.select(order), "cpu").item()
    each = [scout_loss(network, experience.select(order[[row]]), "cpu").item() for row in order]
    assert first == pytest.approx(np.mean(each), rel=1e-4)
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(60):
        optimizer.zero_grad()
        (loss := scout_loss(network, experience, "cpu")).backward()
        optimizer.step()
    assert loss.item() < first - 0.5 * abs(first)
