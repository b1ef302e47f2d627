"""Unsynchronised, late and looping views, and the smoother."""

from dataclasses import replace

import numpy as np

from avp.fusion.clocks import LATEST_VIEW
from avp.fusion.smoother import Smoother
from avp.fusion.tracker import Tracker
from avp.pipeline.measures import score
from avp.sim.modelled_detector import KeypointErrors
from avp.sim.ring import ring
from support.scenes import modelled_scene
from support.tracking import ids_in, observe, standing, track, walking


def smooth(instants):
    tracker = Tracker()
    smoother, frames = Smoother(tracker.tuning), []
    for views in instants:
        tracker.update(views)
        frames += smoother.add(tracker.stamp, tracker.tracks)
    return frames + smoother.finish()


def test_a_camera_that_is_always_late_gives_the_same_result_as_in_order():
    views = [each[frame % 3] for frame, each in enumerate(observe(ring(3), walking()))]
    arrival = sorted(views, key=lambda view: view.stamp + 0.2 * (view.camera.name == "cam2"))
    late, in_order = track([[view] for view in arrival]), track([[view] for view in views])
    assert score(late[-1:], in_order[-1:]).error_mm < 1
    assert ids_in(late) == [1, 2]


def test_a_view_that_is_too_late_changes_nothing():
    instants, tracker = observe(ring(3), walking()), Tracker()
    for views in instants:
        tracker.update(views[:2])
    before = tracker.skeletons()
    tracker.update([instants[-1 - round(50 * LATEST_VIEW)][2]])
    np.testing.assert_array_equal(tracker.skeletons().joints, before.joints)


def test_a_clock_that_jumps_back_starts_afresh():
    truths = walking()
    estimates = track(observe(ring(4), truths) * 2)[len(truths) :]
    result = score(estimates, truths)
    assert result.error_mm < 30
    assert result.ghosts == 0


def test_the_smoother_beats_the_filter_and_gives_every_frame_once():
    truths = walking(2, seconds=10)
    instants = [[views[frame % 3]] for frame, views in enumerate(observe(ring(3), truths))]
    smoothed = smooth(instants)
    assert [people.stamp for people in smoothed] == [truth.stamp for truth in truths]
    assert (
        score(smoothed[10:], truths[10:]).error_mm < 0.85 * score(track(instants)[10:], truths[10:]).error_mm
    )


def test_hindsight_knows_when_someone_came_and_went():
    truths = [standing([(0, 0)] if 10 <= frame < 40 else [], frame / 25) for frame in range(150)]
    instants = [[views[frame % 4]] for frame, views in enumerate(observe(ring(4), truths))]
    assert [len(people) for people in smooth(instants)] == [len(truth) for truth in truths]


def test_hindsight_undoes_a_start_with_left_and_right_swapped():
    truths, cameras = walking(1), ring(4)
    instants = observe(cameras, truths[:3], errors=KeypointErrors(swapped=1.0)) + observe(cameras, truths[3:])
    assert score(track(instants)[:3], truths[:3]).error_mm > 150
    assert score(smooth(instants)[:3], truths[:3]).error_mm < 40


def dressed(instants, looks):
    return [
        [
            replace(
                view,
                detections=replace(view.detections, appearance=np.tile(looks, (len(view.detections), 1))),
            )
            for view in views
        ]
        for views in instants
    ]


def test_who_returns_gets_their_id_back_and_who_looks_different_does_not():
    cameras, (red, blue) = ring(3), np.eye(2)

    def visit(start, place, looks):
        truths = [standing([place] if frame < 20 else [], start + frame / 10) for frame in range(80)]
        return dressed(observe(cameras, truths), looks)

    estimates = track(visit(0, (0, 0), red) + visit(8, (0, 0), blue) + visit(16, (1, 1), red))
    assert [ids_in(estimates[start : start + 80]) for start in (0, 80, 160)] == [[1], [2], [1]]


def test_one_view_a_second_still_finds_someone():
    truths = [standing([(0, 0)], float(second)) for second in range(8)]
    instants = [[views[frame % 4]] for frame, views in enumerate(observe(ring(4), truths))]
    assert score(track(instants)[3:], truths[3:]).recall == 1


def test_two_absent_people_who_look_alike_pass_on_neither_id():
    cameras, looks = ring(3), np.ones(2) / 2
    truths = [standing([(0, 1), (0, -1)] if frame < 20 else [], frame / 10) for frame in range(100)]
    truths += [standing([(0, 0)], frame / 10) for frame in range(100, 110)]
    assert ids_in(track(dressed(observe(cameras, truths), looks))[100:]) == [3]


def test_a_stranger_does_not_inherit_the_track_of_someone_who_has_just_left():
    cameras, (red, blue) = ring(4), np.eye(2)
    first = [standing([(0, 0)] if frame < 20 else [], frame / 10) for frame in range(40)]
    second = [standing([(1, 0)], frame / 10) for frame in range(40, 60)]
    smoothed = smooth(dressed(observe(cameras, first), red) + dressed(observe(cameras, second), blue))
    assert [ids_in(smoothed[start : start + 20]) for start in (0, 20, 40)] == [[1], [], [2]]


def test_newcomers_keep_their_ids_while_a_camera_is_always_late():
    truths = [standing([(0, 0.6), (0, -0.6)] if frame >= 25 else [], frame / 25) for frame in range(100)]
    views = [view for each in dressed(observe(ring(3), truths), np.ones(2) / 2) for view in each]
    arrival = sorted(views, key=lambda view: view.stamp + 0.2 * (view.camera.name == "cam1"))
    assert ids_in(track([[view] for view in arrival])) == [1, 2]


def test_one_wild_stamp_is_named_and_does_not_silence_the_other_cameras_for_good(caplog):
    truths = walking(seconds=6)
    first, *rest = observe(ring(4), truths)
    estimates = track([[replace(first[0], stamp=1e9)], *(views[1:] for views in rest)])
    assert score(estimates[-25:], truths[-25:]).recall == 1
    assert caplog.text.count("Views of camera cam2 are dropped") == 1


def test_a_camera_whose_stamp_is_stuck_is_named_and_ignored(caplog):
    estimates = track([[replace(view, stamp=0.0) for view in views] for views in observe(ring(3), walking())])
    np.testing.assert_array_equal(estimates[-1].covariance, estimates[0].covariance)
    assert "cam1 are dropped: its stamp 0.0 does not advance" in caplog.text


def test_the_last_camera_alive_finds_people_alone():
    cameras, truths = ring(2), walking(1, seconds=6)
    assert len(track(observe(cameras, [standing([], -1.0)]) + observe(cameras[:1], truths))[-1]) == 1


def test_a_fork_goes_on_as_the_tracker_would_and_leaves_it_alone():
    frames = modelled_scene(people=3, cameras=5, frames=4).frames()
    plain, forked = Tracker(), Tracker()
    for frame in frames:
        for view in frame.views:
            forked.fork().update(frame.views[::-1][: len(frame.views) - frame.views.index(view)])
            forked = forked.fork()
            plain.update([view])
            forked.update([view])
            np.testing.assert_array_equal(forked.skeletons().ids, plain.skeletons().ids)
            np.testing.assert_array_equal(forked.skeletons().joints, plain.skeletons().joints)
    assert len(plain.skeletons()) == 3
