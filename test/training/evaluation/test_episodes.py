from dataclasses import replace

import numpy as np
import pytest

from avp.fusion.papers.methods import FUSIONS, fusion_by_name
from avp.pipeline.measures import paired
from avp.training.evaluation.episodes import run_episode
from avp.training.evaluation.oracle import Oracle
from avp.training.evaluation.scoring import measures_of
from avp.viewpoint.policies import rig_policy
from support.scenes import modelled_scene
from support.tracking import standing

FRAMES = modelled_scene(people=3, cameras=6, frames=4).frames()


def error(estimate, truth):
    return paired(estimate, truth)[1]


@pytest.mark.parametrize("policy", ["greedy", "random", "max_azim"])
def test_an_episode_starts_at_the_given_camera_and_needs_no_labels(policy):
    labelled, blind = (
        run_episode(frames, rig_policy(policy), fusion_by_name("filter"), 3, first_camera=10)
        for frames in (FRAMES, [replace(frame, labels=None) for frame in FRAMES])
    )
    assert labelled.taken[0][0] == 4 and labelled.taken == blind.taken
    assert [len(set(taken)) for taken in labelled.taken] == [3] * 4 and labelled.mean_views == 3


def test_a_frame_with_no_view_still_has_an_estimate():
    frames = [*FRAMES[:2], replace(FRAMES[2], views=[])]
    episode = run_episode(frames, rig_policy("greedy"), fusion_by_name("filter"), 4)
    assert episode.taken[-1] == [] and episode.estimates[-1].stamp == 1 and len(episode.estimates[-1]) == 3


@pytest.mark.parametrize("name", FUSIONS)
def test_no_other_last_view_beats_the_oracles(name):
    fusion = fusion_by_name(name)
    episode = run_episode(FRAMES, Oracle(FRAMES, fusion, error), fusion, 3)
    *before, last = [
        frame.views[index] for frame, taken in zip(FRAMES, episode.taken, strict=True) for index in taken
    ]

    def error_after(view):  # replayed from the start, with no fork
        again = fusion_by_name(name)
        for each in [*before, view]:
            again.update([each])
        return error(again.skeletons(), FRAMES[-1].labels)

    errors = [error_after(view) for view in FRAMES[-1].views if view not in before]
    assert error(episode.estimates[-1], FRAMES[-1].labels) == error_after(last) == min(errors) < max(errors)


def test_a_neighbour_does_not_stand_in_for_a_missed_target():
    truth = standing([(0, 0), (0.3, 0)])
    found, missed = (measures_of([truth.select([0])], [truth], target) for target in (1, 2))
    assert (found["poses"], found["error_mm"], found["hip_aligned_mm"]) == (1, 0, 0)
    assert (missed["error_mm"], missed["recall"]) == (500, 0) and missed["hip_aligned_mm"] > 300
    assert np.isnan(measures_of([truth], [truth], target=9)["error_mm"])
