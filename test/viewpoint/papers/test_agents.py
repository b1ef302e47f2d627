from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.fusion.papers.methods import fusion_by_name
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons, pelvis
from avp.perception.detections import Detections
from avp.training.evaluation.episodes import run_episode
from avp.viewpoint.papers.actor import Actor
from avp.viewpoint.papers.pose_drl import PoseDrl
from avp.viewpoint.papers.triangulated import UntilTriangulated, triangulated
from avp.viewpoint.policies import rig_policy
from avp.viewpoint.rig import RandomCamera, Situation
from support.paper_agents import ScriptedFile
from support.scenes import modelled_scene

AGENTS = [(Actor, {}), (PoseDrl, {}), (PoseDrl, {"target": "one"}), (Actor, {"state": "features"})]


@pytest.fixture(scope="module")
def frames():
    return modelled_scene(people=2, cameras=12, frames=6).frames()


def perfect(view, people, hidden=()):
    keypoints = view.camera.project(people.joints)
    sigma = np.ones(keypoints.shape[:2])
    sigma[-1, list(hidden)] = np.inf
    return replace(view, detections=Detections(keypoints, sigma, np.ones(len(people))))


@pytest.mark.parametrize("cameras", [2, 3, 12])
@pytest.mark.parametrize("kind, settings", AGENTS)
def test_an_agent_that_points_at_its_own_camera_takes_none_twice(frames, kind, settings, cameras):
    frames = [replace(frame, views=frame.views[:cameras]) for frame in frames]
    agent = kind(ScriptedFile(turn=(0, 0), stop=10.0, **settings), 0)
    taken = run_episode(frames, agent, fusion_by_name("monocular"), cameras).taken
    assert all(sorted(each) == list(range(cameras)) for each in taken)
    assert [each[0] for each in taken[1:]] == [each[-1] for each in taken[:-1]]


def test_with_one_view_an_instant_it_does_not_stay_put(frames):
    taken = run_episode(frames, Actor(ScriptedFile(), 0), fusion_by_name("filter"), 1).taken
    assert len({each[0] for each in taken}) > 2


@pytest.mark.parametrize(
    "chance, target, views", [(0.9, "all", 1), (0.25, "all", 3), (1e-3, "all", 10), (1e-3, "one", 8)]
)
def test_pose_drl_stops_at_the_median_count_or_at_its_budget(frames, chance, target, views):
    agent = PoseDrl(ScriptedFile(stop=np.log(chance / (1 - chance)), target=target), 0)
    assert run_episode(frames, agent, fusion_by_name("monocular"), "auto").mean_views == views


def test_the_stop_waits_for_two_views_of_everyones_every_joint(frames):
    frame = frames[0]
    people, views = (
        frame.labels,
        [view for view in frame.views if view.camera.sees(frame.labels.joints).all()],
    )
    seen = [perfect(views[0], people), perfect(views[3], people, hidden=[9]), perfect(views[9], people)]
    policy = UntilTriangulated(RandomCamera(0))

    def after(count):
        return Situation(people, frame.cameras, range(count), seen[:count], may_stop=True)

    assert not triangulated(after(1)).any()
    assert not triangulated(replace(after(2), seen=[seen[0], seen[0]])).any()  # rays that do not cross
    assert list(np.flatnonzero(~triangulated(after(2)))) == [9 - LIMB_JOINTS.start]
    assert policy.choose(after(2)) is not None
    assert policy.choose(after(3)) is None
    assert policy.choose(replace(after(3), may_stop=False)) is not None
    assert policy.choose(replace(after(3), people=Skeletons.nobody(0))) is not None


@pytest.mark.parametrize("person", [0, 1])
def test_pose_drl_follows_the_person_it_was_pointed_to(frames, person):
    file = ScriptedFile(target="one")
    agent = PoseDrl(file, 0)
    agent.follow(pelvis(frames[0].labels.joints[person]) + 0.1)
    run_episode(frames, agent, fusion_by_name("monocular"), 5)
    heights = file.states[-1]["poses"][0, :, :, 2] / 2
    joints = frames[-1].labels.joints
    true_heights = (joints[:, LIMB_JOINTS] - pelvis(joints)[:, None])[..., 2]
    assert np.abs(true_heights - heights[1]).mean(axis=1).argmin() == person
    assert heights[2:].any(axis=1).all()  # four instants of history


@pytest.mark.parametrize("features", [None, np.zeros((1, 16))])
@pytest.mark.parametrize("kind, settings", AGENTS)
def test_detections_without_the_networks_features_are_refused(frames, kind, settings, features):
    view = frames[0].views[0]
    view = replace(view, detections=replace(view.detections, features=features))
    with pytest.raises(InputError, match="BlazePose's 32 features"):
        kind(ScriptedFile(**settings), 0).choose(Situation(frames[0].labels, frames[0].cameras, (0,), [view]))


@pytest.mark.parametrize("kind, settings", AGENTS)
def test_an_unreadable_image_shows_nobody(frames, kind, settings):
    file, frame = ScriptedFile(**settings), frames[0]
    assert kind(file, 0).choose(Situation(frame.labels, frame.cameras, (0, 1), frame.views[:1])) > 1
    assert not file.states[0]["features"].any()


@pytest.mark.parametrize("name", ["actor", "actor_ob", "pose_drl", "pose_drl_single", "pose_drl_single_ob"])
def test_a_shipped_agent_runs_on_a_rig_it_never_saw_and_only_with_its_own_network(frames, name):
    taken = run_episode(frames, rig_policy(name, model="full"), fusion_by_name("monocular"), "auto").taken
    assert all(1 <= len(set(each)) == len(each) <= 10 for each in taken)
    with pytest.raises(InputError, match="'full', not of 'lite'"):
        rig_policy(name, model="lite")


def test_a_file_with_unknown_settings_is_refused():
    with pytest.raises(InputError, match="'target' in scripted"):
        PoseDrl(ScriptedFile(target="two"), 0)
