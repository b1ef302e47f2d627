from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import Description, Scene
from avp.training.split import split


@cache
def scene(number, frames, part=None):
    """Its stamps tell every frame of every scene apart."""
    description = Description(name=f"take {number}", model=None, fps=1, frames=frames, split=part)
    return Scene.of(description, [PreparedFrame(1000 * number + index, []) for index in range(frames)])


def stamps(scenes):
    return {frame.stamp for each in scenes for frame in each.frames()}


@given(
    st.lists(
        st.tuples(st.integers(4, 60), st.sampled_from([None, "train", "val", "test"])),
        min_size=1,
        max_size=12,
    ).filter(lambda kinds: any(part != "test" for _, part in kinds))
)
def test_nothing_held_out_trains(kinds):
    scenes = [scene(number, *kind) for number, kind in enumerate(kinds)]
    parts = split(scenes)
    train, validation, report = map(stamps, (parts.train, parts.validation, parts.report))
    assert train and validation and report
    assert all(len(each) >= 2 for each in (*parts.train, *parts.validation, *parts.report))
    assert not train & (validation | report)
    assert bool(validation & report) == parts.shares_held_out
    test = stamps(each for each in scenes if each.description.split == "test")
    assert test <= report - validation
    assert stamps(split(scenes[::-1]).train) == train


def test_given_splits_are_followed():
    scenes = [scene(number, 10, part) for number, part in enumerate(["train", "val", "test"])]
    parts = split(scenes)
    assert [*parts.train, *parts.validation, *parts.report] == scenes


def test_whole_scenes_are_held_out_where_there_are_three():
    parts = split([scene(0, 10), scene(1, 50), scene(2, 10)])
    assert parts.train == [scene(1, 50)]
    assert not parts.cut and not parts.shares_held_out


def test_one_recording_is_cut_in_time_with_gaps():
    parts = split([scene(0, 100)])
    assert stamps(parts.train) == set(range(58))
    assert stamps(parts.validation) == set(range(60, 78))
    assert stamps(parts.report) == set(range(80, 100))


@pytest.mark.parametrize(("only", "cause"), [((0, 50, "test"), "never trains"), ((0, 3), "has 3 frames")])
def test_refusals(only, cause):
    with pytest.raises(InputError, match=cause):
        split([scene(*only)])
