from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from avp.errors import InputError
from avp.recordings.prepared.scene import Scene
from avp.sim.captured import Clip
from avp.sim.ring import ring
from avp.training.evaluation.dome import lineup as methods
from avp.training.evaluation.dome import scenes as sources
from avp.training.evaluation.dome.comparisons import comparisons
from avp.training.evaluation.dome.lineup import Lineup, line_up
from avp.training.evaluation.dome.results import Results
from avp.training.evaluation.dome.scenes import prepared_scenes, simulated_scenes
from avp.training.evaluation.dome.tables import tables
from support.scenes import modelled_scene

MM_AT_ONE_VIEW = {"scout": 120, "greedy": 150, "actor": 300, "pose_drl": 200, "pose_drl_single": 100}
AUTO_VIEWS = 2.25


def made_up(method, views):
    """On a scene of one person and two of three, with two seeds. One person is twice as easy."""
    views = AUTO_VIEWS if views == "auto" else views
    ones, mm = np.ones((3, 2)), MM_AT_ONE_VIEW.get(method.name, 400) / views * np.array([[0.5], [1], [1]])
    measures = {name: ones for name in ("frames", "recall", "limb_pcp", "identity_switches", "ghosts")}
    errors = {name: mm * ones for name in ("error_mm", "total_mm", "hip_aligned_mm")}
    return measures | errors | {"views": views * ones, "poses": ones * [[10], [30], [30]]}


def test_tables_and_ratios_are_of_the_right_trials():
    lineup = Lineup(methods._METHODS, {}, [])
    results = Results([modelled_scene(people, 2, 1) for people in (1, 3, 3)])
    results.trials |= {trial: made_up(*trial) for trial in lineup.first_trials()}
    results.trials |= {trial: made_up(*trial) for trial in lineup.later_trials(results)}

    rows = [each.row() for each in comparisons(lineup, results)]
    mixed = 0.75 / 2 + 0.25 / 3
    assert {(row["comparison"], row["people"], row["views"]): row["ratio"] for row in rows} == pytest.approx(
        {
            ("actor / max_azim, pairwise", "multi", "4"): 0.75,
            ("pose_drl_single auto / max_azim, monocular", "multi", "2.25 / 3"): 100 / 2.25 / (400 / 3),
            ("pose_drl auto / max_azim, monocular", "multi", "2.25 / 3"): 200 / 2.25 / (400 / 3),
            **{("scout, filter / actor, pairwise", "all", views): 0.4 for views in "234"},
            **{("scout / greedy, filter", "all", views): 0.8 for views in "234"},
            ("scout auto / scout fixed, filter", "all", "2.25"): 1 / 2.25 / mixed,
            ("scout auto / greedy fixed, filter", "all", "2.25"): 0.8 / 2.25 / mixed,
        }
    )
    pairwise, single, _, ours = tables(lineup, results)
    assert pairwise.rows[0][:5] == ["actor", "multi", "total", "133.3 ±0.0 (2.2)", "150.0 ±0.0"]
    assert single.rows[-1][:4] == ["oracle", "fixed", "133.3 ±0.0 (3)", "66.7 ±0.0 (3)"]
    assert ours.rows[0][3] == f"{120 * 65 / 70:.1f} ±0.0"  # pooled over poses, not over scenes


def test_methods_that_keypoints_cannot_serve_are_left_out(caplog):
    scene = modelled_scene(1, 3, 2)

    def bare(view):
        return replace(view, detections=replace(view.detections, monocular=None, features=None))

    frames = [replace(frame, views=[*map(bare, frame.views)]) for frame in scene.frames()]
    scenes = [Scene.of(scene.description, frames)]
    lineup = line_up(["pairwise", "monocular"], {}, scenes)
    assert [method.name for method in lineup.methods] == ["random", "max_azim", "oracle"]
    assert "Leaving out actor (pairwise)" in caplog.text and "2d keypoints only" in caplog.text
    with pytest.raises(InputError, match="serve no method"):
        line_up(["monocular"], {}, scenes)


def test_long_scenes_are_cut_and_only_labelled_held_out_frames_count(tmp_path):
    scene = modelled_scene(1, 2, 45)
    frames = [replace(each, labels=None) if 0 <= each.stamp < 6 else each for each in scene.frames()]
    Scene.of(scene.description, frames).write(tmp_path / "long")
    Scene.of(scene.description.model_copy(update={"split": "train"}), scene.frames()).write(tmp_path / "a")

    def cuts(most):
        return [(each.frames()[0].stamp, len(each)) for each in prepared_scenes([tmp_path], most).scenes]

    assert cuts(60) == [(6, 8), (10, 10), (15, 10), (20, 5)]
    assert cuts(2) == [(6, 8), (15, 10)]
    assert "not held out" in prepared_scenes([tmp_path / "a"], 1).source


def test_the_cache_follows_the_rig_the_motion_and_the_code(monkeypatch):
    clip = Clip(np.random.default_rng(0).normal(size=(9, 1, 17, 3)), 30.0)
    cases = [([], {}), (ring(3), {}), (ring(3, radius=9), {}), ([], {"a": clip})]
    cases.append(([], {"a": Clip(clip.joints + 0.01, 30.0)}))
    keys = [sources._key(*case, "auto") for case in cases]
    assert keys[1] == sources._key(ring(3), {}, "auto")
    package = sources.Path(sources.avp.__file__).parent
    assert all(any(package.glob(pattern)) for pattern in sources._SOURCES)
    monkeypatch.setattr(sources, "_SOURCES", sources._SOURCES[1:])
    assert len({*keys, sources._key([], {}, "auto")}) == 6


@pytest.mark.parametrize("captured", [False, True])
def test_simulated_scenes_are_held_out_and_say_where_their_motion_is_from(captured, monkeypatch, request):
    asked = []
    monkeypatch.setenv("AVP_DATA", str(request.getfixturevalue("shared_data")) if captured else "")
    monkeypatch.setattr(
        sources,
        "prepare_simulated",
        lambda scenes, *_: asked.extend(scenes) or SimpleNamespace(scenes=[]),
    )
    found = simulated_scenes(7, None, [], None, "auto", lambda *_: nullcontext())
    assert [(scene.split, scene.number) for scene in asked] == [("test", number) for number in range(7)]
    assert ("held-out CMU subjects" if captured else "built-in motion") in found.source
    assert bool(asked[0].clips) == captured
    assert not any(name.startswith(("09", "14")) for name in asked[0].clips or ())
