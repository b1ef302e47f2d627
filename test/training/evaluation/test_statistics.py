import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import sem

from avp.training.evaluation.report import Table
from avp.training.evaluation.statistics import Samples

GRIDS = arrays(float, (6, 4), elements=st.floats(1, 500))


@given(GRIDS)
def test_equal_weights_give_the_textbook_errors(values):
    mean = Samples(values, np.ones_like(values)).mean()
    expected = values.mean(), values.mean(0).std(ddof=1) / 2, values.mean(1).std(ddof=1) / 6**0.5
    assert (mean.value, mean.se_seeds, mean.se_scenes) == pytest.approx(expected, abs=1e-9)


@given(GRIDS, GRIDS)
def test_a_ratio_that_holds_on_every_scene_has_no_error(values, weights):
    ratio = Samples(values / 2, weights).over(Samples(values, weights))
    assert (ratio.value, ratio.se_seeds, ratio.se_scenes) == pytest.approx((0.5, 0, 0), abs=1e-9)


def test_errors_over_scenes_are_the_bootstraps():
    random = np.random.default_rng(0)
    weights = np.repeat(random.integers(1, 7, (80, 1)), 5, axis=1).astype(float)
    ours = Samples(10 * weights + random.normal(50, 10, (80, 1)), weights)
    theirs = Samples(ours.values * random.uniform(1, 2, (80, 1)), weights)
    draws = random.integers(80, size=(1000, 80))
    means, others = (
        np.array([each.of_scenes(rows).mean().value for rows in draws]) for each in (ours, theirs)
    )
    assert ours.mean().se_scenes == pytest.approx(means.std(), rel=0.1)
    assert ours.over(theirs).se_scenes == pytest.approx((means / others).std(), rel=0.1)
    assert ours.mean().se_scenes != pytest.approx(sem(ours.values[:, 0]), rel=0.01)


def test_one_seed_has_no_error_over_seeds_and_a_weightless_value_is_ignored():
    mean = Samples(np.array([[1.0], [4.0], [np.nan]]), np.array([[2.0], [1.0], [0.0]])).mean()
    assert mean.value == 2 and np.isnan(mean.se_seeds) and mean.se_scenes > 0


def test_a_name_cannot_break_a_table():
    text = Table("T", "C", ["method", "mm"], [["a|b", "1"]]).markdown()
    assert text.splitlines()[-3:] == ["| method | mm  |", "| ------ | --- |", "| a\\|b   | 1   |"]
