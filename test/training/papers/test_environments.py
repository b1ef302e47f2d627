from dataclasses import fields, replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.fusion.papers.methods import fusion_by_name
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons, pelvis
from avp.perception.detections import Detections
from avp.recordings.prepared.scene import Scene
from avp.training.papers.actor_env import ActorEnv
from avp.training.papers.pose_drl_env import FIRST_ERROR, PoseDrlEnv
from avp.training.papers.tables import Tables
from avp.viewpoint.papers.actor import Actor
from avp.viewpoint.papers.glimpse import JOINT_BITS
from avp.viewpoint.papers.pose_drl import PoseDrl
from avp.viewpoint.papers.settings import ActorSettings, PoseDrlSettings
from avp.viewpoint.rig import Situation
from support.paper_agents import ScriptedFile
from support.scenes import modelled_scene

TURN = (1.0, 0.1)
ENVIRONMENTS = [
    (ActorEnv, ActorSettings()),
    (PoseDrlEnv, PoseDrlSettings()),
    (PoseDrlEnv, PoseDrlSettings(target="one")),
    (PoseDrlEnv, PoseDrlSettings(target="one", state="features")),
]


@pytest.fixture(scope="module")
def scene():
    return modelled_scene(people=2, cameras=12, frames=6)


@pytest.fixture(scope="module")
def tables(scene):
    return Tables.of([scene], labels=True)


def at_first_frame(env):
    return next(states for seed in range(99) if (states := env.reset(seed=seed)[0]) and env.frames[0] == 0)


@pytest.mark.parametrize("kind, settings", ENVIRONMENTS)
def test_random_agents_on_mixed_rigs_keep_to_the_spaces_and_the_budget(scene, kind, settings):
    small = modelled_scene(people=1, cameras=2, frames=3, labels=False)
    env = kind(Tables.of([scene, small], labels=True), settings, 24, copies=3)
    env.action_space.seed(0)
    for instant in range(8):
        states, _ = env.reset(seed=None if instant else 0)
        assert all((part[::3] == part[2::3]).all() for part in states.values())
        total = np.zeros(24)
        for _ in range(settings.budget - 1):
            assert states in env.observation_space
            states, rewards, over, _, _ = env.step(env.action_space.sample())
            total += rewards
        assert over.all() and np.isfinite(total).all()
        np.testing.assert_allclose(total, env.rewards.sum(axis=(0, 2)), atol=1e-12)
        assert not env.taken[env.frames >= len(scene), 2:].any()


@pytest.mark.parametrize("kind, settings", ENVIRONMENTS)
def test_a_running_agent_sees_the_state_that_it_trained_on(kind, settings):
    scene = modelled_scene(people=5, cameras=12, frames=2)
    env, file = (
        kind(Tables.of([scene], labels=True), settings, 1),
        ScriptedFile(TURN, **settings.model_dump()),
    )
    agent, frame = (Actor if kind is ActorEnv else PoseDrl)(file, 0), scene.frames()[0]
    states, people = at_first_frame(env), frame.labels
    taken, one_target = [int(env.here[0])], getattr(settings, "target", None) == "one"
    while not env.over[0]:
        if one_target:  # whom the environment believes in, where they are
            target = frame.labels.select(env._targets[0])
            joints, others = target.joints.copy(), frame.labels.ids != target.ids
            joints[:, LIMB_JOINTS] = pelvis(target.joints) + env.fused[0, 0]
            people = Skeletons.joined(0, [replace(target, joints=joints), frame.labels.select(others)])
        taken.append(agent.choose(Situation(people, frame.cameras, taken, [frame.views[i] for i in taken])))
        for name, part in states.items():
            np.testing.assert_allclose(file.states[-1][name], part, atol=0.03 if name == "poses" else 1e-6)
        states = env.step([[*TURN, 0][: 2 + env.stops]])[0]
        assert env.here[0] == taken[-1]
    assert len(taken) > 2


def test_the_environments_median_is_the_real_fusions():
    scene = modelled_scene(people=1, cameras=6, frames=4)
    env, fusion = PoseDrlEnv(Tables.of([scene], True), PoseDrlSettings(), 1), fusion_by_name("monocular")
    at_first_frame(env)
    for frame in scene.frames():
        for stop in (0, 0, 1):
            fusion.update([frame.views[env.here[0]]])
            env.step([[*TURN, stop]])
        joints, ours = fusion.skeletons().joints[0], env.fused[0, 0]
        assert np.ptp(joints[LIMB_JOINTS] - ours, axis=0).max() < 0.02  # the same but for a shift
        ended = env.here[0]
        env.reset()
        assert env.here[0] == ended or frame.stamp == 1.5


def test_actors_rewards_are_equation_4_4(tables):
    detected = np.full_like(tables.detected, JOINT_BITS[3:].sum())
    env = ActorEnv(replace(tables, detected=detected), ActorSettings(revisit_penalty=2.5), 1)
    env.reset(seed=0)
    rewards = [env.step([turn])[1][0] for turn in [TURN, *[(0, 0)] * 8]]
    np.testing.assert_allclose(rewards, [-0.2 / 2, *[-0.2 / 2 - 2.5] * 7, 9 / 12])

    env = ActorEnv(replace(tables, detected=detected | 0b111), env.settings, 1)
    env.reset(seed=0)
    _, (reward,), (over,), _, _ = env.step([TURN])
    assert reward == 1 and over


@pytest.mark.parametrize("look_ahead", [True, False])
@pytest.mark.parametrize("target, tau", [("one", 0.07), ("all", 0.04)])
def test_pose_drls_rewards_are_equations_5_7_and_5_8(tables, target, tau, look_ahead):
    settings = PoseDrlSettings(target=target, tau=tau, look_ahead=look_ahead, revisit_penalty=2.5)
    env = PoseDrlEnv(tables, settings, 1)
    env.reset(seed=1)
    for action in [(*TURN, 0), (0, 0, 0), (*TURN, 1)]:
        env.step([action])
    first, second, third = env.errors[:3, 0]
    gain = np.mean(1 - third / first)
    ahead = np.mean([1 - np.minimum(second, third) / first, 1 - third / second], axis=1) * look_ahead
    np.testing.assert_allclose(env.rewards[:3, 0].T, [[0, -2.5, gain], [*(ahead - tau), gain]])
    assert not env.rewards[3:].any() and env.taken.sum() == 3


@pytest.mark.parametrize("target", ["one", "all"])
def test_pose_drls_gains_foretell_the_error_that_goes(tables, target):
    env, agents = PoseDrlEnv(tables, PoseDrlSettings(target=target), 16), np.arange(16)
    for instant in range(2):
        env.reset(seed=None if instant else 0)
        foretold = 0
        while not env.over.all():
            gains = env.gains(agents)
            env.step([[*TURN, 0]] * 16)
            foretold += gains[agents, env.here]
        gone = env.errors[0] - env.errors[env.taken.sum(axis=1) - 1, agents]
        np.testing.assert_allclose(foretold * FIRST_ERROR, gone.mean(axis=1), atol=1e-5)


def test_actor_gains_more_from_a_view_that_crosses_its_own(tables):
    env = ActorEnv(replace(tables, detected=tables.detected | JOINT_BITS.sum()), ActorSettings(), 1)
    env.reset(seed=0)
    gains = np.roll(env.gains(np.array([0]))[0], -env.here[0])
    assert gains[[0, 3, 9]] == pytest.approx([0.15, 0.6, 0.6])


def test_without_labels_the_consensus_stands_in_and_labels_are_not_read(scene, tables):
    unlabelled = Tables.of([modelled_scene(people=2, cameras=12, frames=6, labels=False)], labels=True)
    unread = Tables.of([scene], labels=False)
    for field in fields(Tables):
        np.testing.assert_array_equal(getattr(unread, field.name), getattr(unlabelled, field.name))
    gaps = np.linalg.norm(unread.truth[:, :, None] - tables.truth[:, None], axis=-1).mean(axis=-1)
    assert 0 < gaps.min(axis=1).mean() < 0.04


def test_an_empty_frame_breaks_a_sequence_and_an_empty_scene_is_refused(scene):
    frames = scene.frames()
    blind = [replace(view, detections=Detections.nobody()) for view in frames[2].views]
    frames[2] = replace(frames[2], views=blind)
    assert list(Tables.of([Scene.of(scene.description, frames)], True).follows) == [0, 1, 0, 1, 1]
    with pytest.raises(InputError, match="nothing to learn from"):
        Tables.of([Scene.of(scene.description, frames[2:3] * 6)], True)
